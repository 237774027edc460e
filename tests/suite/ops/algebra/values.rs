//! Scaling, norms and the test of symmetry.

use ashlar::algebra::{MatrixNorm, add, identity, is_hermitian, norm, scale};
use ashlar::{BlockOrder, Complex64, Scalar, SparseMatrix};

use super::{full, matrix, samples};
use crate::support::entries::{assert_holds, summed};
use crate::support::{Random, assert_fails, buffer, device, for_each_scalar, product};

const NORMS: [MatrixNorm; 4] = [
    MatrixNorm::Frobenius,
    MatrixNorm::One,
    MatrixNorm::Infinity,
    MatrixNorm::Max,
];

fn scaling_reaches_every_entry<T: Scalar>() {
    let mut random = Random(330);
    for (number, (name, sample)) in samples::<T>(5000).into_iter().enumerate() {
        for (format, a) in sample.in_every_format().into_iter().enumerate() {
            let sides = (number + format) % 4;
            let rows = (sides & 1 == 0).then(|| random.integers::<T>(a.rows()));
            let cols = (sides & 2 == 0).then(|| random.integers::<T>(a.cols()));
            let factor = |all: &Option<Vec<T>>, i: usize| {
                all.as_ref()
                    .map_or(Complex64::ONE, |all| all[i].to_complex())
            };
            let expected = sample
                .entries()
                .into_iter()
                .map(|((i, j), value)| ((i, j), factor(&rows, i) * value * factor(&cols, j)));
            let [left, right] = [&rows, &cols].map(|side| side.as_deref().map(buffer));
            scale(&a, left.as_ref(), right.as_ref(), None).unwrap();
            assert_holds(&a.to_csr().unwrap(), expected, &name);
        }
    }
}
for_each_scalar!(scaling_reaches_every_entry);

#[test]
fn a_product_sees_the_scaled_values() {
    let a = full(2, 2).to_csc().unwrap();
    assert_eq!(product(&a, &[1.0, 1.0]), [2.0, 2.0]);
    scale(
        &a,
        Some(&buffer(&[2.0, 3.0])),
        Some(&buffer(&[1.0, 10.0])),
        None,
    )
    .unwrap();
    assert_eq!(product(&a, &[1.0, 1.0]), [22.0, 33.0]);
}

#[test]
fn scaling_both_sides_alike_keeps_symmetry_to_the_bit() {
    let mut random = Random(331);
    let a = full(50, 50);
    a.values()
        .copy_from_host(&random.fractions(2500), None)
        .unwrap();
    let a = add(1.0, &a, 1.0, &a.transpose().unwrap(), None).unwrap();
    let factors = buffer(&random.fractions(50));
    scale(&a, Some(&factors), Some(&factors), None).unwrap();
    assert!(is_hermitian(&a, 0.0, None).unwrap());
}

#[test]
fn factors_of_the_wrong_length_are_refused_and_nothing_is_written() {
    let a = full(2, 3);
    let two = buffer(&[5.0; 2]);
    assert_fails(
        scale(&a, Some(&two), Some(&two), None),
        "has 2 elements, but the matrix has 3 columns",
    );
    assert_fails(
        scale(&a, Some(&a.values().slice(0, 2).unwrap()), None, None),
        "overlap",
    );
    assert_eq!(a.values().to_vec().unwrap(), [1.0; 6]);
}

fn norms_match_their_definitions<T: Scalar>() {
    for (name, sample) in samples::<T>(5000) {
        let entries = sample.entries();
        let largest_sum = |group: fn((usize, usize)) -> (usize, usize)| {
            let sums = summed(
                entries
                    .iter()
                    .map(|(&at, value)| (group(at), value.norm().into())),
            );
            sums.values().fold(0.0, |most, sum| sum.re.max(most))
        };
        let expected = [
            entries
                .values()
                .map(Complex64::norm_sqr)
                .sum::<f64>()
                .sqrt(),
            largest_sum(|(_, column)| (0, column)),
            largest_sum(|(row, _)| (row, 0)),
            largest_sum(|at| at),
        ];
        for a in sample.in_every_format() {
            for (kind, expected) in NORMS.into_iter().zip(expected) {
                let found = norm(&a, kind, None).unwrap();
                assert!(
                    (found - expected).abs() <= 1e-12 * expected,
                    "{name}, {kind:?}: {found}, not {expected}"
                );
            }
        }
    }
}
for_each_scalar!(norms_match_their_definitions);

#[test]
fn norms_survive_extreme_values_and_show_nans() {
    for size in [1e-300, 1e300] {
        let a = matrix(
            1,
            2,
            &[
                (0, 0, Complex64::new(3.0, 4.0) * size),
                (0, 1, (12.0 * size).into()),
            ],
        );
        for (kind, expected) in NORMS.into_iter().zip([13.0, 12.0, 17.0, 12.0]) {
            assert!(
                (norm(&a, kind, None).unwrap() / size - expected).abs() < 1e-13,
                "{kind:?}"
            );
        }
    }
    let a = matrix(2, 2, &[(0, 0, f64::NAN), (1, 1, 7.0)]);
    assert!(
        NORMS
            .iter()
            .all(|&kind| norm(&a, kind, None).unwrap().is_nan())
    );
    assert!(!is_hermitian(&a, 1.0, None).unwrap());
}

fn symmetry_is_of_values_and_not_of_patterns<T: Scalar>() {
    let value = |re, im| T::from_complex(Complex64::new(re, im));
    let entries = [
        (0, 0, value(8.0, 0.0)),
        (0, 3, value(2.0, 1.0)),
        (3, 0, value(2.0, -1.0)),
        (1, 2, value(0.0, 0.0)),
    ];
    let in_formats = |extra: &[(i32, i32, T)], tolerance: f64, expected: bool| {
        let a = matrix(4, 4, &[&entries, extra].concat());
        let formats: [&dyn SparseMatrix<T>; 5] = [
            &a,
            &a.to_csc().unwrap(),
            &a.to_coo().unwrap(),
            &a.to_bsr(2, 2, BlockOrder::ColumnMajor).unwrap(),
            &a.to_bsr(1, 2, BlockOrder::RowMajor).unwrap(),
        ];
        for a in formats {
            assert_eq!(
                is_hermitian(a, tolerance, None).unwrap(),
                expected,
                "{extra:?} {tolerance}"
            );
        }
    };
    in_formats(&[], 0.0, true);
    for (row, column) in [(3, 0), (0, 3), (1, 3), (3, 2)] {
        let extra = [(row, column, value(1.0, 0.0))];
        in_formats(&extra, 0.12, false);
        in_formats(&extra, 0.125, true);
    }
    let is_real = value(0.0, 1.0) == value(0.0, 0.0);
    in_formats(&[(1, 1, value(0.0, 1.0))], 0.0, is_real);
    assert!(is_hermitian(&identity::<T>(device(), 0, None).unwrap(), 0.0, None).unwrap());
    assert!(!is_hermitian(&matrix::<T>(2, 3, &[]), 0.0, None).unwrap());
}
for_each_scalar!(symmetry_is_of_values_and_not_of_patterns);
