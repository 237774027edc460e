//! Products of two matrices in blocks.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::{BsrSpgemmPlan, Complex64, Scalar, spgemm_bsr, vectors};
use num_traits::One;

use crate::support::entries::{Entries, assert_holds_blocks, summed};
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, for_each_scalar, require_gpu};

fn oracle(a: &Entries, b: &Entries) -> Entries {
    summed(a.iter().flat_map(|(&(i, k), x)| {
        b.range((k, 0)..(k + 1, 0))
            .map(move |(&(_, j), y)| ((i, j), x * y))
    }))
}

fn check<T: Scalar>(a: &Sample<T>, b: &Sample<T>) {
    let what = format!("{:?} times {:?}", a.shape, b.shape);
    let alpha = T::Sum::from_complex(Complex64::new(-2.0, 1.0));
    let mut expected = oracle(&a.entries(), &b.entries());
    expected
        .values_mut()
        .for_each(|value| *value *= alpha.to_complex());
    let a = a.upload();
    let b = b.upload();
    let product = spgemm_bsr(&a, &b, alpha, None).unwrap();
    assert_eq!(product.shape().order, a.shape().order);
    assert_holds_blocks(&product, expected.clone(), &what);

    let plan = BsrSpgemmPlan::new(&a, &b).unwrap();
    vectors::scale(alpha, &b.values(), None).unwrap();
    plan.execute(One::one(), None).unwrap();
    assert_holds_blocks(&plan.matrix(), expected, &what);
}

/// A has rows of the first lengths, and B of the second.
fn check_lengths<T: Scalar>(
    [height, depth, width]: [usize; 3],
    orders: usize,
    lengths: [&[usize]; 2],
    cols: usize,
) {
    let random = &mut Random(340 + orders as u64);
    let order = |bit: usize| [RowMajor, ColumnMajor][orders >> bit & 1];
    let a = Sample::<T>::new((height, depth, order(0)), lengths[0], random)
        .spread(lengths[1].len(), random);
    let b = Sample::<T>::new((depth, width, order(1)), lengths[1], random).spread(cols, random);
    check(&a, &b);
}

const SIDES: [[usize; 3]; 14] = [
    [3, 3, 3],
    [6, 3, 3],
    [3, 3, 6],
    [6, 3, 6],
    [6, 6, 6],
    [2, 2, 2],
    [4, 4, 4],
    [1, 1, 1],
    [1, 3, 1],
    [3, 1, 5],
    [5, 7, 2],
    [17, 4, 33],
    [1, 70, 40],
    [32, 32, 32],
];

fn any_conforming_blocks_multiply<T: Scalar>() {
    for sides in SIDES {
        for orders in 0..4 {
            let lengths: &[usize] = if sides[2] < 32 {
                &[3, 0, 12, 1, 5, 2]
            } else {
                &[2, 0, 1]
            };
            check_lengths::<T>(sides, orders, [lengths, lengths], 11);
        }
    }
}
for_each_scalar!(any_conforming_blocks_multiply);

#[test]
fn rows_of_any_lengths_multiply() {
    let short = Vec::from_iter((0..400).map(|row| row % 4));
    for (number, (_, lengths)) in shapes::row_lengths(700).into_iter().enumerate() {
        for sides in [[3, 3, 3], [6, 3, 6], [2, 1, 5]] {
            check_lengths::<f64>(sides, number, [&lengths, &short], 900);
            check_lengths::<f32>(sides, number, [&[2, 40, 0, 3], &lengths], 900);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_block_products() {
    require_gpu();
    for (orders, sides) in SIDES.into_iter().enumerate().take(12) {
        check_lengths::<f64>(sides, orders, [&[40, 0, 2], &[9; 30]], 400);
    }
}

#[test]
fn blocks_that_do_not_conform_are_refused() {
    let random = &mut Random(341);
    let a = Sample::<f32>::new((3, 2, RowMajor), &[1], random)
        .spread(3, random)
        .upload();
    let b = Sample::<f32>::new((3, 2, RowMajor), &[1, 1], random).upload();
    assert_fails(spgemm_bsr(&a, &b, 1.0, None), "blocks");
    assert_fails(BsrSpgemmPlan::new(&a, &a), "rows");
}
