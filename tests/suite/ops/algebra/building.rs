//! Diagonal matrices, matrices of blocks and Kronecker products.

use ashlar::algebra::{block, from_diagonal, identity, kronecker};
use ashlar::{BlockOrder, Complex64, Scalar, SparseMatrix};

use super::{full, samples};
use crate::support::entries::{Entries, assert_holds};
use crate::support::shapes::Sample;
use crate::support::{Random, assert_fails, buffer, device, for_each_scalar};

fn diagonal_matrices_store_every_value<T: Scalar>() {
    for n in [0, 1, 5000] {
        let ones = identity::<T>(device(), n, None).unwrap();
        assert_eq!((ones.rows(), ones.cols()), (n, n));
        assert_holds(&ones, (0..n).map(|i| ((i, i), Complex64::ONE)), "identity");
    }
    let values = Random(320).integers::<T>(777);
    let expected = values
        .iter()
        .enumerate()
        .map(|(i, value)| ((i, i), value.to_complex()));
    assert_holds(
        &from_diagonal(&buffer(&values), None).unwrap(),
        expected,
        "diagonal",
    );
}
for_each_scalar!(diagonal_matrices_store_every_value);

fn blocks_take_their_places<T: Scalar>() {
    for (number, (name, sample)) in samples::<T>(3000).into_iter().enumerate() {
        let formats = sample.in_every_format();
        let [a, b] = [&formats[number % 5], &formats[(number + 2) % 5]];
        let (rows, cols) = (a.rows(), a.cols());
        let ones = identity::<T>(device(), cols, None).unwrap();
        let whole = block(
            &[&[Some(a), Some(b)], &[None, Some(&ones)], &[Some(b), None]],
            None,
        )
        .unwrap();
        assert_eq!((whole.rows(), whole.cols()), (2 * rows + cols, 2 * cols));
        let mut expected =
            Entries::from_iter((0..cols).map(|i| ((rows + i, cols + i), Complex64::ONE)));
        for (top, left) in [(0, 0), (0, cols), (rows + cols, 0)] {
            expected.extend(
                sample
                    .entries()
                    .into_iter()
                    .map(|((i, j), value)| ((top + i, left + j), value)),
            );
        }
        assert_holds(&whole, expected, &name);
    }
}
for_each_scalar!(blocks_take_their_places);

fn a_kronecker_product_has_every_pair<T: Scalar>() {
    let small = Sample::<T>::new(
        (2, 1, BlockOrder::ColumnMajor),
        &[2, 0, 3],
        &mut Random(321),
    );
    for (number, (name, large)) in samples::<T>(600).into_iter().enumerate() {
        for [a, b] in [[&small, &large], [&large, &small]] {
            let first = &a.in_every_format()[number % 5];
            let second = &b.in_every_format()[number / 5];
            let of_b = b.entries();
            let mut expected = Entries::new();
            for ((i, j), x) in a.entries() {
                let place = |k, l| (i * second.rows() + k, j * second.cols() + l);
                expected.extend(of_b.iter().map(|(&(k, l), y)| (place(k, l), x * y)));
            }
            assert_holds(&kronecker(first, second, None).unwrap(), expected, &name);
        }
    }
}
for_each_scalar!(a_kronecker_product_has_every_pair);

#[test]
fn blocks_that_do_not_fit_are_refused() {
    let a = full(2, 3);
    let b = full(4, 3);
    assert_fails(
        block(&[&[Some(&a), Some(&b)]], None),
        "4 rows at [0][1], but one of 2 at [0][0]",
    );
    assert_fails(block(&[&[Some(&a), None]], None), "no matrix in column 1");
    assert_fails(
        block(&[&[Some(&a)], &[Some(&a), None]], None),
        "2 items in row 1",
    );
    assert_fails(block::<f32>(&[], None), "has no matrix");
}

#[test]
fn results_past_the_limit_are_refused() {
    let square = full(250, 250);
    assert_fails(kronecker(&square, &square, None), "3906250000 entries");
    let row = full(1, 50_000);
    assert_fails(kronecker(&row, &row, None), "2500000000 columns");
    assert_fails(identity::<f32>(device(), 1 << 31, None), "2147483648");
    let line = vec![Some(&square as &dyn SparseMatrix<f32>); 200];
    assert_fails(block(&vec![&line[..]; 200], None), "2500000000 entries");
}
