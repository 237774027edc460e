//! Products of two sparse matrices.

use ashlar::{
    BlockOrder, Complex64, CsrMatrix, Scalar, SparseMatrix, SpgemmPlan, masked_spgemm, spgemm,
};
use num_traits::One;
use proptest::prelude::*;

use crate::support::entries::{Entries, assert_holds, stored};
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, bits, device, for_each_scalar, require_gpu, seeded};

/// Every product, added to a map.
fn oracle<T: Scalar>(a: &CsrMatrix<T>, b: &CsrMatrix<T>) -> Entries {
    let mut rows_of_b = vec![Vec::new(); b.rows()];
    let mut product = Entries::new();
    stored(b)
        .into_iter()
        .for_each(|((k, column), value)| rows_of_b[k].push((column, value)));
    for ((row, k), value) in stored(a) {
        rows_of_b[k].iter().for_each(|&(column, other)| {
            *product.entry((row, column)).or_default() += value * other
        });
    }
    product
}

/// Small whole numbers in rows of the given lengths, unsorted and with repeats.
fn matrix<T: Scalar>(lengths: &[usize], cols: usize, random: &mut Random) -> CsrMatrix<T> {
    let mut sample = Sample::<T>::new((1, 1, BlockOrder::RowMajor), lengths, random);
    sample
        .columns
        .iter_mut()
        .for_each(|column| *column = random.below(cols) as i32);
    CsrMatrix::from_slices(
        device(),
        lengths.len(),
        cols,
        &sample.offsets,
        &sample.columns,
        &sample.values,
    )
    .unwrap()
}

/// Checks the plain product, a plan and a mask.
fn check<T: Scalar>(a: &CsrMatrix<T>, b: &CsrMatrix<T>, what: &str) {
    let expected = oracle(a, b);
    let alpha = T::Sum::from_complex(Complex64::new(-2.0, 1.0));
    let c = spgemm(a, b, alpha, None).unwrap();
    assert_eq!((c.rows(), c.cols()), (a.rows(), b.cols()));
    assert_holds(
        &c,
        expected
            .iter()
            .map(|(&at, &value)| (at, alpha.to_complex() * value)),
        what,
    );
    let plan = SpgemmPlan::new(a, b).unwrap();
    plan.execute(One::one(), None).unwrap();
    assert_holds(&plan.matrix(), expected.clone(), what);

    // Two of every three positions, and their neighbours, which the product mostly lacks.
    let kept = expected
        .keys()
        .enumerate()
        .filter(|(i, _)| i % 3 != 0)
        .flat_map(|(_, &(row, column))| [(row, column), (row, column / 2)]);
    let positions: Entries = kept
        .map(|at| (at, expected.get(&at).copied().unwrap_or_default()))
        .collect();
    let (rows, columns): (Vec<_>, Vec<_>) = positions
        .keys()
        .map(|&(row, column)| (row as i32, column as i32))
        .unzip();
    let mask = CsrMatrix::from_triplets(
        device(),
        a.rows(),
        b.cols(),
        &rows,
        &columns,
        &vec![T::zero(); rows.len()],
    )
    .unwrap();
    assert_holds(&masked_spgemm(a, b, &mask, None).unwrap(), positions, what);
}

fn every_shape_of_rows<T: Scalar>() {
    let mut random = Random(80);
    for (name, lengths) in shapes::row_lengths(300) {
        let other = matrix::<T>(&[0, 3, 40, 1, 0, 9, 2].repeat(9), 500, &mut random);
        let b = matrix::<T>(&lengths, 900, &mut random);
        check(&matrix(&lengths, other.rows(), &mut random), &other, name);
        check(&matrix(&[5, 0, 33, 1, 70], b.rows(), &mut random), &b, name);
    }
}
for_each_scalar!(every_shape_of_rows);

/// One row of A for each size of result, on both sides of the sizes at which methods change.
fn check_sizes(sizes: &[usize], cols: usize) {
    let mut random = Random(81);
    for per_row in [1, 8, 100] {
        let b = matrix::<f32>(&vec![per_row; 6000 / per_row], cols, &mut random);
        let lengths: Vec<_> = sizes.iter().map(|size| size.div_ceil(per_row)).collect();
        check(
            &matrix(&lengths, b.rows(), &mut random),
            &b,
            &format!("{per_row} of {cols} columns"),
        );
    }
}

#[test]
fn rows_of_every_size_over_narrow_and_wide_columns() {
    for cols in [1, 70, 3000, 262_145, 20_000_000, i32::MAX as usize] {
        check_sizes(
            &[
                31,
                32,
                33,
                64,
                65,
                128,
                129,
                256,
                257,
                270,
                1000,
                1024,
                1025,
                1150,
                2500,
                if cols < 1 << 20 { 30_000 } else { 0 },
            ],
            cols,
        );
    }
}

#[test]
fn rows_of_every_length_and_repeated_columns_are_summed() {
    let mut random = Random(82);
    let b = matrix::<f32>(&[1, 20].repeat(150), 300_000, &mut random);
    check(&matrix(&[2, 9, 40, 700], 300, &mut random), &b, "every bin");
    check(
        &matrix::<f32>(&[40], 30, &mut random),
        &matrix(&[2, 2, 2, 30, 30, 30].repeat(5), 9, &mut random),
        "collisions",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_spgemm() {
    require_gpu();
    rows_of_every_length_and_repeated_columns_are_summed();
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_small_product(first in prop::collection::vec(0..12usize, 1..12),
        second in prop::collection::vec(0..50usize, 1..12), cols in 1..80usize, seed: u64) {
        let mut random = Random(seed);
        check(&matrix::<f64>(&first, second.len(), &mut random), &matrix(&second, cols,
            &mut random), "random");
    }
}

#[test]
fn inexact_sums_repeat_to_the_bit_and_a_plan_follows_new_values() {
    let mut random = Random(83);
    let a = matrix::<f32>(&[vec![9; 1500], vec![900; 4]].concat(), 1504, &mut random)
        .transpose()
        .unwrap();
    let plan = SpgemmPlan::new(&a, &a).unwrap();
    for _ in 0..2 {
        a.values()
            .copy_from_host(&random.fractions(a.nnz()), None)
            .unwrap();
        plan.execute(1.0, None).unwrap();
        let first = bits(&plan.matrix().values().to_vec().unwrap());
        (0..3).for_each(|_| {
            assert!(
                bits(
                    &spgemm(&a, &a, 1.0, None)
                        .unwrap()
                        .values()
                        .to_vec()
                        .unwrap()
                ) == first
            )
        });
    }
    a.col_indices().clear(None).unwrap();
    assert_fails(plan.execute(1.0, None), "make a new plan");
}

#[test]
fn factors_are_checked_and_may_be_empty() {
    let empty =
        |rows, cols| CsrMatrix::<f64>::from_triplets(device(), rows, cols, &[], &[], &[]).unwrap();
    for (rows, inner, cols) in [(0, 0, 0), (0, 2, 3), (2, 0, 3), (2, 3, 0), (2, 3, 4)] {
        check(&empty(rows, inner), &empty(inner, cols), "empty");
    }
    assert_fails(
        spgemm(&empty(2, 3), &empty(2, 3), 1.0, None),
        "b has 2 rows, but a has 3 columns",
    );
    assert_fails(
        masked_spgemm(&empty(2, 3), &empty(3, 4), &empty(2, 3), None),
        "mask is 2 x 3, but the product is 2 x 4",
    );
    let bad = CsrMatrix::from_slices(device(), 1, 2, &[0, 1], &[2], &[1.0]).unwrap();
    assert_fails(spgemm(&bad, &empty(2, 2), 1.0, None), "col_indices[0] is 2");
}

#[test]
fn too_large_a_result_is_refused() {
    let (all, zeros, ones): (Vec<_>, _, _) =
        ((0..50_000).collect(), vec![0; 50_000], vec![1f32; 50_000]);
    let column = CsrMatrix::from_triplets(device(), 50_000, 1, &all, &zeros, &ones).unwrap();
    assert_fails(
        spgemm(&column, &column.transpose().unwrap(), 1.0, None),
        "gives a product of 2500000000 entries",
    );
}

/// Taken product by product, this would need 10^10 steps.
#[test]
fn the_masked_square_of_an_arrow_is_found() {
    const N: usize = 100_000;
    let places = Vec::from_iter(
        (1..N as i32)
            .flat_map(|i| [(0, i), (i, 0), (i, i)])
            .chain([(0, 0)]),
    );
    let (rows, columns): (Vec<_>, Vec<_>) = places.iter().copied().unzip();
    let a =
        CsrMatrix::from_triplets(device(), N, N, &rows, &columns, &vec![1f32; rows.len()]).unwrap();
    let value = |at| Complex64::from(if at == (0, 0) { N as f64 } else { 2.0 });
    let expected = stored(&a).into_iter().map(|(at, _)| (at, value(at)));
    assert_holds(&masked_spgemm(&a, &a, &a, None).unwrap(), expected, "arrow");
}
