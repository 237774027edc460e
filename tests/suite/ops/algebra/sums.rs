//! Sums of unlike patterns, and their plans.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::algebra::{MatrixSum, add, add_bsr, is_hermitian};
use ashlar::{AnyMatrix, Complex64, Scalar, vectors};

use super::{full, matrix, samples};
use crate::support::entries::{Entries, assert_holds, assert_holds_blocks, summed};
use crate::support::shapes::{Sample, row_lengths};
use crate::support::{Random, assert_fails, device, for_each_scalar, require_gpu};

fn factors<T: Scalar>() -> [T::Sum; 2] {
    [Complex64::new(2.0, 1.0), Complex64::new(-3.0, 2.0)].map(T::Sum::from_complex)
}

fn oracle<T: Scalar>(factors: [T::Sum; 2], terms: [&Sample<T>; 2]) -> Entries {
    summed(terms.into_iter().zip(factors).flat_map(|(term, factor)| {
        term.entries()
            .into_iter()
            .map(move |(at, value)| (at, factor.to_complex() * value))
    }))
}

/// A matrix with the same sizes and blocks, the other block order, and the rows' lengths reversed.
fn partner<T: Scalar>(a: &Sample<T>, extra: usize, random: &mut Random) -> Sample<T> {
    let shape = a.shape;
    let order = if shape.order == RowMajor {
        ColumnMajor
    } else {
        RowMajor
    };
    let lengths = a
        .offsets
        .windows(2)
        .rev()
        .map(|ends| (ends[1] - ends[0]) as usize / 2 + extra);
    Sample::new(
        (shape.row_block_dim, shape.col_block_dim, order),
        &Vec::from_iter(lengths),
        random,
    )
    .spread(shape.block_cols, random)
}

fn check<T: Scalar>(budget: usize) {
    let mut random = Random(301);
    let [alpha, beta] = factors::<T>();
    for (number, (name, a)) in samples::<T>(budget).into_iter().enumerate() {
        let b = partner(&a, number % 2, &mut random);
        for [a, b] in [[&a, &b], [&b, &a], [&a, &a]] {
            let expected = oracle([alpha, beta], [a, b]);
            let sum = add_bsr(alpha, &a.upload(), beta, &b.upload(), None).unwrap();
            assert_eq!(sum.shape(), a.shape);
            assert_holds_blocks(&sum, expected.clone(), &name);
            let sum = add(alpha, &a.upload(), beta, &b.upload(), None).unwrap();
            assert_holds(&sum, expected, &name);
        }
    }
}

fn a_sum_has_the_union_of_the_patterns<T: Scalar>() {
    check::<T>(5000);
}
for_each_scalar!(a_sum_has_the_union_of_the_patterns);

/// Each kind of row lengths, beside short rows in blocks of another shape.
fn check_unlike_blocks<T: Scalar>(budget: usize) {
    let mut random = Random(305);
    let [alpha, beta] = factors::<T>();
    let pairs = [
        [(3, 3, RowMajor), (1, 1, RowMajor)],
        [(2, 3, ColumnMajor), (3, 2, RowMajor)],
        [(1, 1, ColumnMajor), (6, 1, ColumnMajor)],
    ];
    for [own, other] in pairs {
        for (number, (name, mut lengths)) in row_lengths(budget).into_iter().enumerate() {
            lengths.resize(lengths.len().next_multiple_of(6), 0);
            let cols = 6 * lengths.iter().max().unwrap().div_ceil(3).max(1);
            let a = Sample::<T>::new(own, &lengths, &mut random).spread(cols / own.1, &mut random);
            let other_rows = lengths.len() * own.0 / other.0;
            let lengths = Vec::from_iter((0..other_rows).map(|row| row * number % 7));
            let b = Sample::new(other, &lengths, &mut random).spread(cols / other.1, &mut random);
            for [a, b] in [[&a, &b], [&b, &a]] {
                let sum = add(alpha, &a.upload(), beta, &b.upload(), None).unwrap();
                assert_holds(&sum, oracle([alpha, beta], [a, b]), name);
            }
        }
    }
}

fn unlike_blocks_give_single_entries<T: Scalar>() {
    check_unlike_blocks::<T>(1200);
}
for_each_scalar!(unlike_blocks_give_single_entries);

#[test]
fn a_plan_reads_sorted_terms_of_unlike_blocks_as_they_are_now() {
    let mut random = Random(306);
    let mut a = Sample::<f64>::new((3, 2, ColumnMajor), &[4, 0, 9, 1], &mut random);
    let b = Sample::<f64>::new((1, 1, RowMajor), &[3; 12], &mut random).spread(14, &mut random);
    let first = a.upload().to_csr().unwrap();
    let first = first.to_bsr(3, 2, ColumnMajor).unwrap();
    let plan = MatrixSum::new(&first, &b.upload().to_csr().unwrap()).unwrap();
    vectors::scale(5.0, &first.values(), None).unwrap();
    a.values.iter_mut().for_each(|value| *value *= 5.0);
    plan.execute(2.0, -3.0, None).unwrap();
    let sum = plan.matrix().to_csr().unwrap();
    assert_holds(&sum, oracle([2.0, -3.0], [&a, &b]), "new values");
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_sums() {
    require_gpu();
    check::<f64>(3000);
    check_unlike_blocks::<f64>(600);
}

#[test]
fn large_blocks_are_summed() {
    let mut random = Random(302);
    for block in [
        (67, 35, RowMajor),
        (3, 1100, ColumnMajor),
        (136, 144, RowMajor),
    ] {
        let a = Sample::<f32>::new(block, &[2, 0, 1], &mut random);
        let b = partner(&a, 1, &mut random);
        let sum = add_bsr(2.0, &a.upload(), -1.0, &b.upload(), None).unwrap();
        assert_holds_blocks(&sum, oracle([2.0, -1.0], [&a, &b]), "large blocks");
    }
}

fn a_plan_follows_new_values_in_every_format<T: Scalar>() {
    let mut random = Random(303);
    let [alpha, beta] = factors::<T>();
    let a = Sample::<T>::new((3, 2, RowMajor), &[4, 0, 9, 1, 2], &mut random);
    let mut b = partner(&a, 1, &mut random);
    let terms = b.in_every_format();
    let minus_one = T::Sum::from_complex((-1.0).into());
    b.values
        .iter_mut()
        .for_each(|value| *value = T::from_complex(-value.to_complex()));
    let expected = oracle([alpha, beta], [&a, &b]);
    for second in &terms {
        let plans = a.in_every_format().into_iter().map(|first| {
            let both_have_blocks =
                matches!((&first, second), (AnyMatrix::Bsr(_), AnyMatrix::Bsr(_)));
            (MatrixSum::new(&first, second).unwrap(), both_have_blocks)
        });
        let plans = Vec::from_iter(plans);
        let values = match second {
            AnyMatrix::Bsr(b) => b.values(),
            AnyMatrix::Csr(b) => b.values(),
            AnyMatrix::Csc(b) => b.values(),
            AnyMatrix::Coo(b) => b.values(),
            other => panic!("{other:?}"),
        };
        vectors::scale(minus_one, &values, None).unwrap();
        for (plan, both_have_blocks) in plans {
            plan.execute(alpha, beta, None).unwrap();
            match (plan.matrix(), both_have_blocks) {
                (AnyMatrix::Bsr(sum), true) => {
                    assert_holds_blocks(&sum, expected.clone(), "blocks")
                }
                (AnyMatrix::Csr(sum), false) => assert_holds(&sum, expected.clone(), "entries"),
                other => panic!("{other:?}"),
            }
        }
    }
}
for_each_scalar!(a_plan_follows_new_values_in_every_format);

#[test]
fn a_multiple_of_a_matrix_and_its_transpose_is_exactly_symmetric() {
    let mut random = Random(304);
    let mut sample =
        Sample::<f32>::new((1, 1, RowMajor), &[30; 40], &mut random).spread(40, &mut random);
    sample.values = random.fractions(sample.values.len());
    let a = sample.upload().to_csr().unwrap();
    let sum = add(0.3, &a, 0.3, &a.transpose().unwrap(), None).unwrap();
    assert!(is_hermitian(&sum, 0.0, None).unwrap());
}

#[test]
fn terms_that_do_not_fit_are_refused() {
    assert_fails(
        add(1.0, &full(2, 3), 1.0, &full(3, 2), None),
        "is 3 x 2, but a is 2 x 3",
    );
    assert_fails(
        MatrixSum::new(&full(2, 3), &full(2, 4)),
        "is 2 x 4, but a is 2 x 3",
    );
    let [a, b] = [2, 3].map(|side| full(6, 6).to_bsr(side, side, RowMajor).unwrap());
    assert_fails(
        add_bsr(1.0, &a, 1.0, &b, None),
        "blocks of 3 x 3 and a has blocks of 2 x 2",
    );
    assert_eq!(
        add(1.0, &a, 1.0, &b, None)
            .unwrap()
            .values()
            .to_vec()
            .unwrap(),
        [2.0; 36]
    );
}

#[test]
fn a_plan_refuses_a_changed_pattern_and_writes_nothing() {
    let a = matrix(2, 2, &[(0, 0, 1.0), (1, 0, 2.0)]);
    let plan = MatrixSum::new(&a, &ashlar::algebra::identity(device(), 2, None).unwrap()).unwrap();
    a.col_indices().copy_from_host(&[1, 1], None).unwrap();
    assert_fails(plan.execute(5.0, 5.0, None), "since the plan was made");
    assert_eq!(
        plan.matrix().to_csr().unwrap().values().to_vec().unwrap(),
        [2.0, 2.0, 1.0]
    );
}
