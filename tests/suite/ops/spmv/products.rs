//! The product against the oracle, on the table of shapes.

use ashlar::{
    BlockOrder, BsrMatrix, Buffer, CsrMatrix, Element, Operation, Scalar, SpmvOptions, SpmvPlan,
    spmv,
};
use num_traits::{One, Zero};

use crate::support::shapes::{self, Sample};
use crate::support::{
    Random, buffer, check_plan, device, for_each_scalar, multiply_into, nan, product, require_gpu,
};

/// `values` at the very end of an allocation, after `lead` other elements.
pub fn placed<T: Element>(values: &[T], lead: usize) -> Buffer<T> {
    let values = if values.is_empty() {
        &[T::default()]
    } else {
        values
    };
    buffer(&[&vec![T::default(); lead], values].concat())
        .slice(lead, values.len())
        .unwrap()
}

/// Tries a plan and a plain call. Bits 0 and 1 of `variant` misalign the matrix
/// and the vectors.
fn check<T: Scalar>(name: &str, sample: &Sample<T>, variant: usize, random: &mut Random) {
    let matrix_lead = variant & 1;
    let vector_lead = variant >> 1 & 1;
    let dense = sample.dense();
    let offsets = placed(&sample.offsets, matrix_lead);
    let columns = placed(&sample.columns, matrix_lead);
    let a = BsrMatrix::new(
        sample.shape,
        &offsets,
        &columns,
        &placed(&sample.values, matrix_lead),
        Some(sample.columns.len()),
    )
    .unwrap();
    let x = random.integers::<T>(dense.cols);
    let exact = dense.times(&x);
    let x = placed(&x, vector_lead);
    let y = placed(&vec![nan(); dense.rows], vector_lead);
    let what = format!("{name}, {:?}, variant {variant}", sample.shape);
    check_plan(
        &SpmvPlan::new(&a, &SpmvOptions::default()).unwrap(),
        &x,
        &exact,
        &what,
    );
    multiply_into(&a, &x, &y).unwrap();
    assert!(
        y.to_vec()
            .unwrap()
            .into_iter()
            .eq(exact.into_iter().map(T::from_complex)),
        "{what}"
    );
}

fn every_shape<T: Scalar>() {
    let mut random = Random(1);
    for block in shapes::blocks() {
        for (name, lengths) in shapes::row_lengths((24_000 / (block.0 * block.1)).clamp(6, 5000)) {
            let sample = Sample::<T>::new(block, &lengths, &mut random);
            check(
                name,
                &sample,
                random.below(6).saturating_sub(2),
                &mut random,
            );
        }
    }
}
for_each_scalar!(every_shape);

/// Each way that a kernel uses shared memory, once: few enough launches for a race checker.
#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths() {
    use BlockOrder::{ColumnMajor, RowMajor};
    require_gpu();
    fn paths<T: Scalar>(blocks: &[(usize, usize, BlockOrder)]) {
        let mut random = Random(14);
        for &block in blocks {
            let giant = 3 + (52 << 10) / (block.0 * block.1 * size_of::<T>()).max(20);
            for (variant, lengths) in [vec![2, 0, 3, 1], vec![1, giant, 0, 2]]
                .into_iter()
                .enumerate()
            {
                check(
                    "rows",
                    &Sample::<T>::new(block, &lengths, &mut random),
                    (variant + block.0) % 2,
                    &mut random,
                );
            }
        }
    }
    paths::<f32>(&[
        (1, 1, RowMajor),
        (3, 3, RowMajor),
        (4, 4, ColumnMajor),
        (5, 7, RowMajor),
        (48, 48, RowMajor),
    ]);
    paths::<f64>(&[
        (2, 2, RowMajor),
        (12, 12, ColumnMajor),
        (35, 35, ColumnMajor),
    ]);
    check(
        "even rows",
        &Sample::<f32>::new((1, 1, RowMajor), &[25; 2800], &mut Random(1)),
        0,
        &mut Random(2),
    );
    paths::<ashlar::f16>(&[(3, 3, ColumnMajor)]);
}

/// Only a matrix of several megabytes gets tiles of full size.
fn full_tiles<T: Scalar>() {
    use BlockOrder::{ColumnMajor, RowMajor};
    let mut random = Random(2);
    let blocks = [
        (1, 1, RowMajor),
        (2, 2, ColumnMajor),
        (3, 3, RowMajor),
        (4, 4, ColumnMajor),
        (8, 8, RowMajor),
        (5, 7, RowMajor),
        (32, 32, ColumnMajor),
    ];
    for block in blocks {
        let count = (9 << 20) / (block.0 * block.1 * size_of::<T>() + 4);
        let uneven = [
            vec![40; count / 80],
            vec![count / 4, 0, 0],
            vec![9; count / 36],
        ]
        .concat();
        for (name, lengths) in [("even rows", vec![27; count / 27]), ("uneven rows", uneven)] {
            check(
                name,
                &Sample::<T>::new(block, &lengths, &mut random),
                0,
                &mut random,
            );
        }
    }
}
for_each_scalar!(full_tiles);

fn rows_of_like_lengths<T: Scalar>() {
    let mut random = Random(15);
    for (variant, longest) in [1, 7, 8, 11, 12, 27, 32, 64, 81, 170, 352, 600, 900]
        .into_iter()
        .enumerate()
    {
        let lengths: Vec<_> = (0..140_000 / longest)
            .map(|_| longest - random.below(longest / 2 + 1) * random.below(2))
            .collect();
        let lengths = [vec![0; 2], lengths, vec![0]].concat();
        check(
            "like rows",
            &Sample::<T>::new((1, 1, BlockOrder::RowMajor), &lengths, &mut random),
            variant,
            &mut random,
        );
    }
}
for_each_scalar!(rows_of_like_lengths);

/// An infinity or a NaN in x reaches only the block rows that store its column.
fn bad_x_stays_in_its_rows<T: Scalar>() {
    let mut random = Random(3);
    for block in shapes::blocks() {
        let mut sample = Sample::<T>::new(block, &[3, 0, 5, 1, 2], &mut random);
        sample
            .columns
            .iter_mut()
            .for_each(|column| *column = 1 + *column % 2 * 2);
        sample.columns[8] = 0;
        let mut x = random.integers::<T>(sample.shape.block_cols * block.1);
        let expected = sample.times(&x);
        for (column, piece) in x
            .chunks_mut(block.1)
            .enumerate()
            .filter(|(column, _)| column % 2 == 0)
        {
            piece.fill(if column == 0 {
                nan()
            } else {
                T::from_complex(f64::INFINITY.into())
            });
        }
        for (row, value) in product(&sample.upload(), &x).into_iter().enumerate() {
            assert!(
                if row / block.0 == 3 {
                    value.to_complex().is_nan()
                } else {
                    value == expected[row]
                },
                "row {row}, {block:?}"
            );
        }
    }
}
for_each_scalar!(bad_x_stays_in_its_rows);

fn csr_with_longer_buffers<T: Scalar>() {
    let mut random = Random(4);
    for (name, lengths) in shapes::row_lengths(9000) {
        let sample = Sample::<T>::new((1, 1, BlockOrder::RowMajor), &lengths, &mut random);
        let offsets = buffer(&[&sample.offsets[..], &[-1]].concat());
        let columns = buffer(&[&sample.columns[..], &[-1]].concat());
        let values = buffer(&[&sample.values[..], &[nan()]].concat());
        let a = CsrMatrix::new(
            lengths.len(),
            sample.shape.block_cols,
            &offsets,
            &columns,
            &values,
            Some(sample.values.len()),
        )
        .unwrap();
        let x = random.integers::<T>(sample.shape.block_cols);
        let y = buffer(&vec![T::one(); lengths.len() + 2]);
        multiply_into(&a, &buffer(&[&x[..], &[nan()]].concat()), &y).unwrap();
        assert_eq!(
            y.to_vec().unwrap(),
            [sample.times(&x), vec![T::one(); 2]].concat(),
            "{name}"
        );
    }
}
for_each_scalar!(csr_with_longer_buffers);

#[test]
fn halves_are_summed_in_single_precision() {
    use ashlar::f16;
    // In half precision the sum would stop growing at 2048, and the first two terms would overflow.
    let values = [
        vec![f16::MAX; 2],
        vec![-f16::MAX; 2],
        vec![f16::ONE; 40_000],
    ]
    .concat();
    let a = CsrMatrix::from_slices(
        device(),
        1,
        1,
        &[0, values.len() as i32],
        &vec![0; values.len()],
        &values,
    )
    .unwrap();
    let y = buffer(&[f16::ZERO]);
    spmv(
        &a,
        &buffer(&[f16::ONE]),
        &y,
        One::one(),
        Zero::zero(),
        Operation::None,
        None,
    )
    .unwrap();
    assert_eq!(y.to_vec().unwrap(), [f16::from_f32(40_000.0)]);
}
