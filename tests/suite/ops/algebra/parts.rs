//! Submatrices, triangles and the dropping of small entries.

use ashlar::algebra::{drop_below, submatrix, triangle};
use ashlar::{Scalar, SparseMatrix, Triangle};

use super::{full, matrix, samples};
use crate::support::entries::{Entries, assert_holds};
use crate::support::{Random, assert_fails, bits, for_each_scalar, require_gpu};

/// Lists of indices below `bound`: all, none, rising, shuffled, and with repeats.
fn index_lists(bound: usize, random: &mut Random) -> [Vec<i32>; 5] {
    let all = Vec::from_iter(0..bound as i32);
    let rising = Vec::from_iter(all.iter().copied().filter(|_| random.below(3) > 0));
    let mut shuffled = all.clone();
    (1..bound).for_each(|i| shuffled.swap(i, random.below(i + 1)));
    let repeating = Vec::from_iter((0..2 * bound).map(|_| random.below(bound) as i32));
    [all, vec![], rising, shuffled, repeating]
}

fn chosen(entries: &Entries, rows: &[i32], cols: &[i32]) -> Entries {
    let mut places = std::collections::HashMap::<usize, Vec<usize>>::new();
    for (place, &column) in cols.iter().enumerate() {
        places.entry(column as usize).or_default().push(place);
    }
    let mut result = Entries::new();
    for (i, &row) in rows.iter().enumerate() {
        for ((_, column), &value) in entries.range((row as usize, 0)..(row as usize + 1, 0)) {
            result.extend(
                places
                    .get(column)
                    .into_iter()
                    .flatten()
                    .map(|&j| ((i, j), value)),
            );
        }
    }
    result
}

fn check<T: Scalar>(budget: usize) {
    let mut random = Random(310);
    for (number, (name, sample)) in samples::<T>(budget).into_iter().enumerate() {
        let entries = sample.entries();
        let kept = |keeps: &dyn Fn(usize, usize, f64) -> bool| {
            let all = entries.clone().into_iter();
            Vec::from_iter(all.filter(|&((row, column), value)| keeps(row, column, value.norm())))
        };
        for (format, a) in sample.in_every_format().into_iter().enumerate() {
            let rows = &index_lists(a.rows(), &mut random)[(number + format) % 5];
            let cols = &index_lists(a.cols(), &mut random)[(number / 5 + 2 * format) % 5];
            let part = submatrix(&a, rows, cols, None).unwrap();
            assert_eq!((part.rows(), part.cols()), (rows.len(), cols.len()));
            assert_holds(&part, chosen(&entries, rows, cols), &name);

            let has_diagonal = (number + format) % 2 == 0;
            let lower = triangle(&a, Triangle::Lower, has_diagonal, None).unwrap();
            assert_holds(
                &lower,
                kept(&|i, j, _| j < i + usize::from(has_diagonal)),
                &name,
            );
            let upper = triangle(&a, Triangle::Upper, has_diagonal, None).unwrap();
            assert_holds(
                &upper,
                kept(&|i, j, _| i < j + usize::from(has_diagonal)),
                &name,
            );

            let magnitude = format as f64;
            let large = drop_below(&a, magnitude, None).unwrap();
            assert_holds(&large, kept(&|_, _, size| size >= magnitude), &name);
        }
    }
}

fn parts_hold_the_chosen_entries<T: Scalar>() {
    check::<T>(4000);
}
for_each_scalar!(parts_hold_the_chosen_entries);

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_parts() {
    require_gpu();
    check::<f32>(300);
}

#[test]
fn dropping_keeps_nans_and_compares_in_double_precision() {
    let a = matrix(
        1,
        4,
        &[(0, 0, f32::NAN), (0, 1, 0.1), (0, 2, -0.7), (0, 3, 0.0)],
    );
    let kept = |magnitude| {
        bits(
            &drop_below(&a, magnitude, None)
                .unwrap()
                .values()
                .to_vec()
                .unwrap(),
        )
    };
    assert_eq!(kept(1e-300), bits(&[f32::NAN, 0.1, -0.7]));
    assert_eq!(kept(0.7), bits(&[f32::NAN]));
    assert_fails(drop_below(&a, f64::NAN, None), "must be at least 0");
}

#[test]
fn bad_indices_and_results_that_are_too_large_are_refused() {
    let a = full(2, 3);
    assert_fails(
        submatrix(&a, &[0, 2], &[0], None),
        "has 2 at 1, but the matrix has 2 rows",
    );
    assert_fails(
        submatrix(&a, &[0], &[-1], None),
        "has -1 at 0, but the matrix has 3 columns",
    );
    assert_fails(
        submatrix(&a, &vec![0; 70_000], &vec![1; 70_000], None),
        "more than 2147483647 entries",
    );
}
