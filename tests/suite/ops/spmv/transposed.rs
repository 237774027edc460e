//! Every operation on every format.

use ashlar::{
    BlockOrder, Buffer, Complex64, CooMatrix, CscMatrix, CsrMatrix, Operation, Scalar,
    SparseMatrix, SpmvPlan, spmv,
};

use crate::ops::spmv::products::placed;
use crate::support::oracle::Dense;
use crate::support::shapes::{self, Sample};
use crate::support::{
    Random, assert_fails, buffer, check_plan, device, for_each_scalar, multiply_into, nan, options,
    product,
};

const OPERATIONS: [Operation; 3] = [
    Operation::None,
    Operation::Transpose,
    Operation::ConjugateTranspose,
];

fn apply(operation: Operation, a: &Dense) -> Dense {
    match operation {
        Operation::None => Dense::from_fn(a.rows, a.cols, |row, column| a.at(row, column)),
        Operation::Transpose => Dense::from_fn(a.cols, a.rows, |row, column| a.at(column, row)),
        _ => Dense::from_fn(a.cols, a.rows, |row, column| a.at(column, row).conj()),
    }
}

fn plain<T: Scalar>(a: &impl SparseMatrix<T>, operation: Operation, x: &[T]) -> Vec<T> {
    let y = buffer(&vec![
        nan();
        if operation == Operation::None {
            a.rows()
        } else {
            a.cols()
        }
    ]);
    spmv(
        a,
        &buffer(x),
        &y,
        T::one().widen(),
        T::zero().widen(),
        operation,
        None,
    )
    .unwrap();
    y.to_vec().unwrap()
}

fn check<T: Scalar>(a: &impl SparseMatrix<T>, dense: &Dense, operations: &[Operation], what: &str) {
    for &operation in operations {
        let dense = apply(operation, dense);
        let x = Random(19).integers::<T>(dense.cols);
        let exact = dense.times(&x);
        check_plan(
            &SpmvPlan::new(a, &options(|options| options.operation = operation)).unwrap(),
            &buffer(&x),
            &exact,
            what,
        );
        assert!(
            plain(a, operation, &x)
                .into_iter()
                .eq(exact.into_iter().map(T::from_complex)),
            "{operation:?} of {what}"
        );
    }
}

fn every_format<T: Scalar>() {
    let mut random = Random(20);
    for (name, lengths) in shapes::row_lengths(5000) {
        let sample = Sample::<T>::new((1, 1, BlockOrder::RowMajor), &lengths, &mut random);
        let dense = sample.dense();
        let count = Some(sample.values.len());
        let offsets = placed(&sample.offsets, 1);
        let columns = placed(&sample.columns, 1);
        let values = placed(&sample.values, 1);
        check(
            &CsrMatrix::new(dense.rows, dense.cols, &offsets, &columns, &values, count).unwrap(),
            &dense,
            &OPERATIONS,
            name,
        );
        let csc =
            CscMatrix::new(dense.cols, dense.rows, &offsets, &columns, &values, count).unwrap();
        check(
            &csc,
            &apply(Operation::Transpose, &dense),
            &OPERATIONS,
            name,
        );

        let rows = lengths
            .iter()
            .zip(0..)
            .flat_map(|(&length, row)| std::iter::repeat_n(row, length));
        let mut entries: Vec<(i32, (i32, T))> = rows
            .zip(sample.columns.into_iter().zip(sample.values))
            .collect();
        (1..entries.len()).for_each(|place| entries.swap(place, random.below(place + 1)));
        let (rows, (columns, values)): (Vec<_>, (Vec<_>, Vec<_>)) = entries.into_iter().unzip();
        let coo = CooMatrix::new(
            dense.rows,
            dense.cols,
            &placed(&rows, 0),
            &placed(&columns, 0),
            &placed(&values, 0),
            count,
        )
        .unwrap();
        check(&coo, &dense, &OPERATIONS, name);
    }
}
for_each_scalar!(every_format);

fn blocks_transposed<T: Scalar>() {
    let mut random = Random(21);
    for block in shapes::blocks() {
        let mut table = shapes::row_lengths((6000 / (block.0 * block.1)).clamp(6, 2000));
        let (name, lengths) = table.swap_remove(random.below(table.len()));
        let sample = Sample::<T>::new(block, &lengths, &mut random);
        check(
            &sample.upload(),
            &sample.dense(),
            &[OPERATIONS[1 + random.below(2)]],
            name,
        );
    }
}
for_each_scalar!(blocks_transposed);

#[test]
fn known_faults_are_absent() {
    let zero = Complex64::ZERO;
    let one = Complex64::ONE;
    let i = Complex64::I;
    let a = CsrMatrix::from_slices(device(), 2, 2, &[0, 1, 1], &[1], &[i]).unwrap();
    assert_eq!(plain(&a, Operation::Transpose, &[one; 2]), [zero, i]);
    assert_eq!(
        plain(&a, Operation::ConjugateTranspose, &[one; 2]),
        [zero, -i]
    );
    let a = CsrMatrix::from_slices(device(), 2, 2, &[0, 2, 2], &[0, 1], &[1.0, 2.0]).unwrap();
    assert_eq!(plain(&a, Operation::Transpose, &[1.0; 2]), [1.0, 2.0]);
    let no_rows = CsrMatrix::from_slices(device(), 0, 2, &[0], &[], &[]).unwrap();
    assert_eq!(plain(&no_rows, Operation::Transpose, &[1.0]), [0.0, 0.0]);
    let by_columns = CooMatrix::new(
        3,
        3,
        &buffer(&[0, 1, 2, 1, 2, 2]),
        &buffer(&[0, 0, 0, 1, 1, 2]),
        &buffer(&[1.0; 6]),
        None,
    )
    .unwrap();
    assert_eq!(product(&by_columns, &[1.0; 3]), [1.0, 2.0, 3.0]);
}

#[test]
fn sorted_copies_follow_every_kind_of_write() {
    let a = CooMatrix::new(
        2,
        2,
        &buffer(&[1, 0]),
        &buffer(&[0, 0]),
        &buffer(&[1.0, 2.0]),
        None,
    )
    .unwrap();
    let both = || {
        [Operation::None, Operation::Transpose].map(|operation| plain(&a, operation, &[1.0, 10.0]))
    };
    assert_eq!(both(), [[2.0, 1.0], [12.0, 0.0]]);
    a.values().copy_from_host(&[3.0], None).unwrap();
    assert_eq!(both(), [[2.0, 3.0], [32.0, 0.0]]);
    a.col_indices().copy_from_host(&[1], None).unwrap();
    assert_eq!(both(), [[2.0, 30.0], [2.0, 30.0]]);
    // SAFETY: the matrix outlives the aliases, and every copy through them waits.
    unsafe {
        Buffer::wrap(device(), a.values().expose(), 2)
            .unwrap()
            .copy_from_host(&[4.0], None)
            .unwrap();
        assert_eq!(both(), [[2.0, 40.0], [2.0, 40.0]]);
        Buffer::wrap(device(), a.row_indices().expose(), 2)
            .unwrap()
            .copy_from_host(&[0], None)
            .unwrap();
    }
    assert_eq!(both(), [[42.0, 0.0], [2.0, 4.0]]);
}

#[test]
fn transposed_bits_repeat() {
    let mut sample = Sample::<f32>::uneven(&mut Random(22));
    sample.values = Random(23).fractions(sample.values.len());
    let x = Random(24).fractions(sample.shape.block_rows * 3);
    let bits = || {
        plain(&sample.upload(), Operation::Transpose, &x)
            .into_iter()
            .map(f32::to_bits)
            .collect::<Vec<_>>()
    };
    assert!((0..4).all(|_| bits() == bits()));
}

#[test]
fn csc_and_coo_convert_and_name_their_own_arrays() {
    let csr = Sample::<f64>::new((1, 1, BlockOrder::RowMajor), &[4, 0, 9], &mut Random(25))
        .upload()
        .to_csr()
        .unwrap();
    assert_eq!(
        Dense::from_csr(&csr.to_csc().unwrap().to_csr().unwrap()),
        Dense::from_csr(&csr)
    );
    assert_eq!(
        Dense::from_csr(&csr.to_coo().unwrap().to_csr().unwrap()),
        Dense::from_csr(&csr)
    );

    let x = buffer(&[1.0; 3]);
    let y = buffer(&[1.0; 3]);
    let values = buffer(&[1.0; 2]);
    let csc = |offsets: &[i32], rows: &[i32]| {
        CscMatrix::new(3, 1, &buffer(offsets), &buffer(rows), &values, None)
    };
    let coo = |rows: &[i32], columns: &[i32]| {
        CooMatrix::new(3, 2, &buffer(rows), &buffer(columns), &values, None)
    };
    assert_fails(
        csc(&[0], &[0, 1]),
        "col_offsets has 1 elements, but needs 2",
    );
    assert_fails(
        multiply_into(&csc(&[0, 2], &[0, 3]).unwrap(), &x, &y),
        "row_indices[1] is 3, which is out of range for 3 rows",
    );
    assert_fails(
        coo(&[0], &[0, 1]),
        "row_indices has 1 elements, but needs 2",
    );
    assert_fails(
        multiply_into(&coo(&[2, -1], &[0, 1]).unwrap(), &x, &y),
        "row_indices[1] is -1",
    );
    assert_fails(
        coo(&[2, 0], &[2, 1]).unwrap().to_csr(),
        "col_indices[0] is 2, which is out of range for 2 columns",
    );
}
