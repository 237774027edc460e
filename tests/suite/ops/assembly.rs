//! Triplets, assembly plans and boundary conditions.

use std::collections::BTreeMap;

use ashlar::{
    AssemblyPlan, BlockOrder, BsrShape, Complex64, CsrMatrix, Scalar, SparseMatrix, apply_dirichlet,
};
use proptest::prelude::*;

use crate::support::oracle::Dense;
use crate::support::shapes::Sample;
use crate::support::{
    Random, assert_fails, bits, buffer, device, for_each_scalar, product, seeded,
};

/// Checks both ways of passing triplets against sums taken in the order given, to the bit.
fn check_triplets<T: Scalar>(rows: usize, cols: usize, triplets: &[(i32, i32, T)]) {
    let mut sums = BTreeMap::new();
    for &(row, column, value) in triplets {
        sums.entry((row, column))
            .and_modify(|sum: &mut T::Sum| *sum = *sum + value.widen())
            .or_insert(value.widen());
    }
    let (row_indices, col_indices, values): (Vec<_>, Vec<_>, Vec<_>) =
        triplets.iter().copied().collect();
    let mut results = vec![
        CsrMatrix::from_triplets(device(), rows, cols, &row_indices, &col_indices, &values)
            .unwrap(),
    ];
    if !triplets.is_empty() {
        let row_indices = buffer(&row_indices);
        let col_indices = buffer(&col_indices);
        results.push(
            CsrMatrix::from_triplet_buffers(
                rows,
                cols,
                &row_indices,
                &col_indices,
                &buffer(&values),
                None,
            )
            .unwrap(),
        );
    }
    for a in results {
        let list = a.to_coo().unwrap();
        let count = sums.len();
        assert_eq!(
            (a.rows(), a.cols(), a.nnz(), a.values().len()),
            (rows, cols, count, count.max(1))
        );
        let places = list
            .row_indices()
            .to_vec()
            .unwrap()
            .into_iter()
            .zip(a.col_indices().to_vec().unwrap());
        assert!(places.take(count).eq(sums.keys().copied()));
        assert_eq!(
            bits(&a.values().to_vec().unwrap()[..count]),
            bits(&sums.values().map(|&sum| T::narrow(sum)).collect::<Vec<_>>())
        );
    }
}

fn repeats_sum_in_the_order_given<T: Scalar>() {
    let mut random = Random(20);
    for (rows, cols, count) in [
        (0, 0, 0),
        (5, 5, 0),
        (1, 1, 5000),
        (60, 70, 4096),
        (3, 100_000, 8192),
        (200_000, 300, 150_001),
    ] {
        let values = random.fractions(2 * count);
        let value = |i: usize| {
            T::from_complex(Complex64::new(
                values[2 * i].into(),
                values[2 * i + 1].into(),
            ))
        };
        let triplets: Vec<_> = (0..count)
            .map(|i| {
                (
                    random.below(rows) as i32,
                    random.below(cols) as i32,
                    value(i),
                )
            })
            .collect();
        check_triplets(rows, cols, &triplets);
    }
    check_triplets(2, 2, &[(1, 1, -T::zero()), (0, 1, T::one())]);
}
for_each_scalar!(repeats_sum_in_the_order_given);

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_triplets_sum_in_order(mut triplets in prop::collection::vec((0..9, 0..300,
        -1e9f32..1e9), 0..200), sorted: bool) {
        if sorted {
            triplets.sort_by_key(|&(row, column, _)| (row, column));
        }
        check_triplets(9, 300, &triplets);
    }
}

#[test]
fn bad_triplets_are_named() {
    let from = |rows: &[i32], columns: &[i32]| {
        CsrMatrix::from_triplets(device(), 2, 3, rows, columns, &[1.0, 2.0])
    };
    assert_fails(
        from(&[0, 2], &[0, 0]),
        "row_indices[1] is 2, which is out of range for 2 rows",
    );
    assert_fails(from(&[0, 1], &[-1, 0]), "col_indices[0] is -1");
    assert_fails(
        from(&[0, 1, 1], &[0, 0]),
        "row_indices has 3 elements, but values has 2",
    );
}

fn a_plan_reassembles_new_values<T: Scalar>() {
    let mut random = Random(21);
    for (height, width, order) in [
        (1, 1, BlockOrder::RowMajor),
        (3, 3, BlockOrder::RowMajor),
        (2, 5, BlockOrder::ColumnMajor),
    ] {
        let shape = BsrShape::new(256, 9, height, width).with_order(order);
        let size = height * width;
        let (rows, columns): (Vec<_>, Vec<_>) = (0..5000)
            .map(|_| (random.below(260) as i32 - 4, random.below(10) as i32 - 1))
            .unzip();
        let plans = [
            AssemblyPlan::<T>::new(device(), shape, &rows, &columns),
            AssemblyPlan::from_buffers(shape, &buffer(&rows), &buffer(&columns)),
        ];
        for plan in plans.map(Result::unwrap) {
            let a = plan.matrix();
            let x = random.integers::<T>(9 * width);
            assert!(product(&a, &x).iter().all(T::is_zero));
            for from_host in [true, false] {
                let blocks = random.integers::<T>(rows.len() * size);
                if from_host {
                    plan.assemble_from_host(&blocks)
                } else {
                    plan.assemble(&buffer(&blocks), None)
                }
                .unwrap();
                let mut kept: Vec<_> = (0..rows.len())
                    .filter(|&i| rows[i] >= 0 && columns[i] >= 0)
                    .collect();
                kept.sort_by_key(|&i| rows[i]);
                let expected = Sample {
                    shape,
                    offsets: (0..=256)
                        .map(|row| kept.partition_point(|&i| rows[i] < row) as i32)
                        .collect(),
                    columns: kept.iter().map(|&i| columns[i]).collect(),
                    values: kept
                        .iter()
                        .flat_map(|&i| &blocks[i * size..][..size])
                        .copied()
                        .collect(),
                };
                assert_eq!(Dense::from_bsr(&a), expected.dense());
                assert_eq!(product(&a, &x), expected.times(&x));
                assert_eq!(a.col_indices().len(), a.block_nnz());
            }
        }
    }
}
for_each_scalar!(a_plan_reassembles_new_values);

#[test]
fn a_plan_checks_its_input_and_may_be_empty() {
    let plan = |rows: &[i32], columns: &[i32]| {
        AssemblyPlan::<f64>::new(device(), BsrShape::new(2, 3, 2, 2), rows, columns)
    };
    assert_fails(
        plan(&[0, 2], &[0, 0]),
        "row_indices[1] is 2, which is out of range for 2 block rows",
    );
    assert_fails(plan(&[-1], &[3]), "col_indices[0] is 3");
    assert_fails(plan(&[0], &[]), "col_indices has 0 elements");
    let one = plan(&[1], &[2]).unwrap();
    assert_fails(
        one.assemble_from_host(&[1.0; 3]),
        "blocks has 3 elements, but needs 4",
    );
    assert_fails(
        one.assemble(&one.matrix().values(), None),
        "blocks overlaps the matrix's values",
    );
    for empty in [plan(&[], &[]), plan(&[-1], &[0])].map(Result::unwrap) {
        empty.assemble_from_host(&[1.0; 4]).unwrap();
        assert_eq!(
            (
                empty.matrix().block_nnz(),
                product(&empty.matrix(), &[1.0; 6])
            ),
            (0, vec![0.0; 4])
        );
    }
}

fn fixed_unknowns_become_the_identity<T: Scalar>() {
    let mut random = Random(22);
    for (height, width, block_rows, order) in [
        (1, 1, 7, BlockOrder::RowMajor),
        (3, 3, 7, BlockOrder::RowMajor),
        (7, 2, 2, BlockOrder::ColumnMajor),
    ] {
        // Every block is stored, some of them twice.
        let mut sample =
            Sample::<T>::new((height, width, order), &vec![10; block_rows], &mut random);
        sample
            .columns
            .iter_mut()
            .zip(0..)
            .for_each(|(column, i)| *column = i * 3 % 7);
        let dense = sample.dense();
        let unknowns = [5, 0, 2, 5];
        let size = 7 * width;
        let values = random.integers::<T>(4);
        let rhs = random.integers::<T>(size);
        let fixed = |i: usize| {
            unknowns
                .iter()
                .rposition(|&unknown| unknown as usize == i)
                .map(|k| values[k])
        };
        let moved = dense.times(
            &(0..size)
                .map(|i| fixed(i).unwrap_or(T::zero()))
                .collect::<Vec<_>>(),
        );
        for a in sample.in_every_format() {
            let b = buffer(&rhs);
            apply_dirichlet(&a, &buffer(&unknowns), &buffer(&values), &b, None).unwrap();
            let entry = |r, c| {
                if fixed(r).or(fixed(c)).is_some() {
                    f64::from(r == c).into()
                } else {
                    dense.at(r, c)
                }
            };
            assert_eq!(
                Dense::from_csr(&a.to_csr().unwrap()),
                Dense::from_fn(size, size, entry),
                "{a:?}"
            );
            let expected: Vec<_> = (0..size)
                .map(|i| fixed(i).unwrap_or(T::from_complex(rhs[i].to_complex() - moved[i])))
                .collect();
            assert_eq!(b.to_vec().unwrap(), expected, "{a:?}");
            assert_eq!(product(&a, &vec![T::one(); size])[5], T::one());
        }
    }
}
for_each_scalar!(fixed_unknowns_become_the_identity);

#[test]
fn a_refused_boundary_condition_changes_nothing() {
    let a =
        CsrMatrix::from_triplets(device(), 2, 2, &[0, 0, 1], &[0, 1, 0], &[1.0, 2.0, 3.0]).unwrap();
    let values = buffer(&[7.0, 8.0]);
    let rhs = buffer(&[4.0, 5.0]);
    let fix = |unknowns: &[i32]| apply_dirichlet(&a, &buffer(unknowns), &values, &rhs, None);
    assert_fails(
        fix(&[0, 1]),
        "matrix stores no diagonal value for the fixed unknown 1",
    );
    assert_fails(fix(&[0, 2]), "unknowns has 2 at 1");
    assert_fails(fix(&[0, 0, 0]), "values has 2 elements, but needs 3");
    assert_fails(
        apply_dirichlet(&a, &buffer(&[0]), &rhs, &rhs, None),
        "rhs overlaps values",
    );
    assert_eq!(
        (a.values().to_vec().unwrap(), rhs.to_vec().unwrap()),
        (vec![1.0, 2.0, 3.0], vec![4.0, 5.0])
    );
    let wide = CsrMatrix::from_triplets(device(), 1, 2, &[0], &[0], &[1.0]).unwrap();
    assert_fails(
        apply_dirichlet(&wide, &buffer(&[0]), &values, &rhs, None),
        "is 1 x 2, but must be square",
    );
}
