//! Tall, thin products and orthonormalisation.

use ashlar::DenseLayout::{ColumnMajor, RowMajor};
use ashlar::dense::{multiply, multiply_adjoint, orthonormalize};
use ashlar::{Complex64, DenseView, ElementType, Scalar};

use crate::support::oracle::Dense;
use crate::support::{Random, assert_fails, bits, buffer, for_each_scalar, nan, require_gpu};

/// One of four ways to lay out a matrix, with NaNs around it: by columns or by rows, and aligned or
/// not.
fn upload<T: Scalar>(matrix: &Dense, way: usize) -> DenseView<T> {
    let (layout, lines, length) = match way % 2 {
        0 => (ColumnMajor, matrix.cols, matrix.rows),
        _ => (RowMajor, matrix.rows, matrix.cols),
    };
    let offset = way / 2 % 2;
    let step = if offset == 0 {
        (length + 1).next_multiple_of(8)
    } else {
        length + 3
    };
    let value = |i: usize| match (i / step, i % step) {
        (_, along) if along >= length => nan(),
        (line, along) if layout == RowMajor => T::from_complex(matrix.at(line, along)),
        (line, along) => T::from_complex(matrix.at(along, line)),
    };
    let values = Vec::from_iter(
        (0..offset)
            .map(|_| nan())
            .chain((0..=lines * step).map(value)),
    );
    let shifted = buffer(&values)
        .slice(offset, values.len() - offset)
        .unwrap();
    DenseView::new(&shifted, matrix.rows, matrix.cols, layout, Some(step)).unwrap()
}

fn download<T: Scalar>(view: &DenseView<T>) -> Dense {
    let values = view.buffer().to_vec().unwrap();
    let step = view.leading_dimension();
    Dense::from_fn(view.rows(), view.cols(), |i, j| {
        values[if view.layout() == RowMajor {
            i * step + j
        } else {
            j * step + i
        }]
        .to_complex()
    })
}

fn integers<T: Scalar>(rows: usize, cols: usize, random: &mut Random) -> Dense {
    let values = random.integers::<T>(rows * cols);
    Dense::from_fn(rows, cols, |i, j| values[i * cols + j].to_complex())
}

fn times(a: &Dense, b: &Dense) -> Dense {
    Dense::from_fn(a.rows, b.cols, |i, j| {
        (0..a.cols).map(|k| a.at(i, k) * b.at(k, j)).sum()
    })
}

fn adjoint(a: &Dense) -> Dense {
    Dense::from_fn(a.cols, a.rows, |i, j| a.at(j, i).conj())
}

/// Checks both products of a tall matrix, once over NaNs and once with factors.
fn check<T: Scalar>([rows, cols, others]: [usize; 3], ways: usize) {
    let random = &mut Random(370);
    let a = integers::<T>(rows, cols, random);
    let tall = upload::<T>(&a, ways);
    let small = integers::<T>(cols, others, random);
    let other = integers::<T>(rows, others, random);
    let cases = [
        (false, upload(&small, ways / 4), times(&a, &small)),
        (
            true,
            upload(&other, ways + ways / 4),
            times(&adjoint(&a), &other),
        ),
        (true, tall.clone(), times(&adjoint(&a), &a)),
    ];
    for (takes_adjoint, b, exact) in cases {
        let start = integers::<T>(exact.rows, exact.cols, random);
        let nans = Dense::from_fn(exact.rows, exact.cols, |_, _| nan());
        let alpha = T::Sum::from_complex(Complex64::new(-2.0, 1.0));
        for (beta, before) in [
            (Complex64::ZERO, &nans),
            (Complex64::new(3.0, -1.0), &start),
        ] {
            let beta = T::Sum::from_complex(beta);
            let c = upload::<T>(before, ways + ways / 8);
            let call = if takes_adjoint {
                multiply_adjoint
            } else {
                multiply
            };
            call(&tall, &b, &c, alpha, beta, None).unwrap();
            let expected = Dense::from_fn(exact.rows, exact.cols, |i, j| {
                alpha.to_complex() * exact.at(i, j) + beta.to_complex() * start.at(i, j)
            });
            let [found, expected] = [c, upload(&expected, ways + ways / 8)].map(|view| {
                let values = view.buffer().to_vec().unwrap();
                bits(&Vec::from_iter(
                    values.into_iter().map(|value| value + T::zero()),
                ))
            });
            assert!(
                found == expected,
                "{rows} x {cols} with {others}, ways {ways}, adjoint {takes_adjoint}"
            );
        }
    }
}

const SIZES: [[usize; 3]; 16] = [
    [1, 1, 1],
    [0, 3, 2],
    [5, 0, 2],
    [5, 2, 0],
    [9001, 1, 1],
    [4099, 2, 3],
    [3000, 4, 4],
    [2050, 8, 8],
    [1031, 9, 7],
    [1025, 16, 16],
    [700, 17, 24],
    [640, 32, 32],
    [301, 33, 5],
    [131, 70, 65],
    [20, 300, 9],
    [9, 600, 2],
];

fn products_are_exact_on_whole_numbers<T: Scalar>() {
    for (number, sizes) in SIZES.into_iter().enumerate() {
        for ways in [0, 1, 2 + number % 14] {
            check::<T>(sizes, ways);
        }
    }
}
for_each_scalar!(products_are_exact_on_whole_numbers);

#[test]
fn products_of_many_tiles_are_exact() {
    for ways in [0, 1, 2] {
        check::<f64>([700_001, 3, 2], ways);
        check::<f32>([60_003, 20, 9], ways);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_dense_products() {
    require_gpu();
    for (ways, sizes) in SIZES.into_iter().enumerate() {
        check::<f64>(sizes, ways);
        check::<f32>(sizes, ways + 1);
    }
    check::<f64>([70_000, 32, 3], 0);
}

#[test]
fn operands_that_do_not_fit_are_refused_and_nothing_is_written() {
    let ones = |rows, cols| upload::<f32>(&Dense::from_fn(rows, cols, |_, _| Complex64::ONE), 0);
    let a = ones(5, 2);
    let c = ones(5, 2);
    assert_fails(multiply(&a, &ones(3, 2), &c, 1.0, 0.0, None), "3 x 2");
    assert_fails(multiply_adjoint(&a, &a, &c, 1.0, 0.0, None), "5 x 2");
    assert_fails(multiply(&c, &ones(2, 2), &c, 1.0, 0.0, None), "overlap");
    assert_fails(
        orthonormalize(&ones(2, 3), None),
        "no more columns than rows",
    );
    assert_fails(orthonormalize(&ones(513, 513), None), "at most 512");
    assert_eq!(download(&c), download(&a));

    let broken = Dense::from_fn(9, 3, |i, j| [0.0, i as f64, f64::INFINITY][j].into());
    let view = upload::<f64>(&broken, 1);
    assert_fails(
        orthonormalize(&view, None),
        "not finite, or too large, in column 2",
    );
    assert_eq!(download(&view), broken);
}

/// Checks that Q is orthonormal, and that A = Q R for an upper triangular R with no negative
/// diagonal.
fn check_factor<T: Scalar>(a: &Dense, way: usize, what: &str) {
    let tolerance = match T::TYPE {
        ElementType::F64 | ElementType::ComplexF64 => 1e-13,
        ElementType::F16 => 5e-3,
        ElementType::BF16 => 4e-2,
        _ => 2e-5,
    };
    let view = upload::<T>(a, way);
    let a = download(&view);
    orthonormalize(&view, None).unwrap();
    let q = download(&view);
    let gram = times(&adjoint(&q), &q);
    let r = times(&adjoint(&q), &a);
    let r = Dense::from_fn(a.cols, a.cols, |i, j| match i.cmp(&j) {
        std::cmp::Ordering::Less => r.at(i, j),
        std::cmp::Ordering::Equal => r.at(i, j).re.max(0.0).into(),
        std::cmp::Ordering::Greater => Complex64::ZERO,
    });
    let again = times(&q, &r);
    for j in 0..a.cols {
        let worst = (0..a.cols)
            .map(|i| (gram.at(i, j) - f64::from(i == j)).norm())
            .fold(0.0, f64::max);
        assert!(
            worst < tolerance && gram.at(j, j).is_finite(),
            "{what}: column {j} is off by {worst}"
        );
        let length = |column: &dyn Fn(usize) -> Complex64| {
            (0..a.rows).fold(0.0, |sum, i| column(i).norm().hypot(sum))
        };
        let lost = length(&|i| again.at(i, j) - a.at(i, j));
        assert!(
            lost <= 10.0 * tolerance * length(&|i| a.at(i, j)),
            "{what}: column {j} has lost {lost}"
        );
    }
}

fn any_columns_become_orthonormal<T: Scalar>() {
    let random = &mut Random(371);
    for (way, (rows, cols)) in [(1, 1), (7, 7), (3000, 5), (500, 33), (150, 130)]
        .into_iter()
        .enumerate()
    {
        check_factor::<T>(&integers::<T>(rows, cols, random), way, "whole numbers");
    }
    let base = integers::<T>(200, 3, random);
    let powers = Dense::from_fn(200, 24, |i, j| (i as f64 / 200.0).powi(j as i32).into());
    let repeats = Dense::from_fn(200, 9, |i, j| base.at(i, j % 4) * j as f64);
    let step = if size_of::<T>() < 8 { 1e-2 } else { 1e-6 };
    let near = Dense::from_fn(200, 3, |i, j| {
        base.at(i, 0) * [0.3, 0.3, 0.0][j] + base.at(i, 1) * [0.0, step, 0.7][j]
    });
    let zeros = Dense::from_fn(6, 6, |_, _| Complex64::ZERO);
    let ones = Dense::from_fn(8, 8, |_, _| Complex64::ONE);
    for (what, a) in [
        ("powers", powers),
        ("repeats", repeats),
        ("near", near),
        ("zeros", zeros),
        ("ones", ones),
    ] {
        check_factor::<T>(&a, 0, what);
        check_factor::<T>(&a, 3, what);
    }
}
for_each_scalar!(any_columns_become_orthonormal);

#[test]
fn columns_of_any_scale_become_orthonormal() {
    let base = integers::<f64>(50, 4, &mut Random(372));
    let scaled = |scales: [f64; 4]| Dense::from_fn(50, 4, |i, j| base.at(i, j) * scales[j]);
    check_factor::<f64>(&scaled([1e300, 1e-300, 1.0, 1e-160]), 0, "double");
    check_factor::<f32>(&scaled([1e-35, 1e35, 1e20, 1.0]), 1, "float");
}
