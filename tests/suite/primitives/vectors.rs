//! Operations on whole vectors.

use ashlar::vectors::{axpby, convert, divide, dot, fill, gather, multiply, norm, scale, sum};
use ashlar::{Complex32, Complex64, Scalar, f16};

use crate::support::{Random, assert_fails, buffer, for_each_scalar, nan};

fn every_operation_matches_plain_arithmetic<T: Scalar>() {
    let mut random = Random(200);
    for len in [1, 2, 255, 1024, 1025, 40_001] {
        let xs = random.integers::<T>(len + 1);
        let ys = random.integers::<T>(len + 1);
        let x = buffer(&xs).slice(1, len).unwrap();
        let y = buffer(&ys);
        let result = buffer(&vec![T::one(); len + 1]);
        let pairs = || {
            xs[1..]
                .iter()
                .zip(&ys)
                .map(|(x, y)| (x.to_complex(), y.to_complex()))
        };
        let expect = |value: &dyn Fn(Complex64, Complex64) -> Complex64| {
            let expected: Vec<_> = pairs()
                .map(|(x, y)| T::from_complex(value(x, y)))
                .chain([T::one()])
                .collect();
            assert!(result.to_vec().unwrap() == expected, "{len} elements");
        };
        assert_eq!(
            dot(&x, &y, None).unwrap().to_complex(),
            pairs().map(|(x, y)| x.conj() * y).sum()
        );
        assert_eq!(
            sum(&x, None).unwrap().to_complex(),
            pairs().map(|(x, _)| x).sum()
        );
        assert_eq!(
            norm(&x, None).unwrap(),
            pairs().map(|(x, _)| x.norm_sqr()).sum::<f64>().sqrt()
        );

        let factor = T::from_complex(Complex64::new(2.0, -2.0));
        let part = result.slice(0, len).unwrap();
        let alpha = factor.widen();
        let zero = T::zero().widen();
        let wide = factor.to_complex();
        fill(&part, nan(), None).unwrap();
        axpby(alpha, &x, zero, &result, None).unwrap();
        expect(&|x, _| wide * x);
        axpby(alpha, &x, alpha, &result, None).unwrap();
        expect(&|x, _| wide * x + wide * wide * x);
        multiply(&x, &y, &result, None).unwrap();
        scale(alpha, &part, None).unwrap();
        expect(&|x, y| wide * x * y);
        fill(&part, factor, None).unwrap();
        divide(&x, &result, &result, None).unwrap();
        expect(&|x, _| x / wide);

        let doubles = buffer(&vec![Complex64::ZERO; len]);
        convert(&x, &doubles, None).unwrap();
        assert!(
            doubles
                .to_vec()
                .unwrap()
                .into_iter()
                .eq(pairs().map(|(x, _)| x))
        );
        gather(
            &buffer(&xs),
            &buffer(&(1..=len as i32).collect::<Vec<_>>()),
            &result,
            None,
        )
        .unwrap();
        expect(&|x, _| x);
    }
}
for_each_scalar!(every_operation_matches_plain_arithmetic);

#[test]
fn norms_and_quotients_neither_overflow_nor_underflow() {
    for size in [2f64.powi(-1060), 2f64.powi(-600), 2f64.powi(1000)] {
        assert_eq!(
            norm(&buffer(&[3.0 * size, 0.0, -4.0 * size]), None).unwrap(),
            5.0 * size
        );
        let z = buffer(&[Complex64::new(size, 2.0 * size)]);
        divide(&z, &z, &z, None).unwrap();
        assert_eq!(z.to_vec().unwrap(), [Complex64::ONE]);
    }
    assert!(norm(&buffer(&[1.0, f64::NAN]), None).unwrap().is_nan());
    assert_eq!(
        norm(&buffer(&[1.0, f32::NEG_INFINITY]), None).unwrap(),
        f64::INFINITY
    );
}

/// The terms cancel to a millionth of their size, so a sum in single precision would get no digit
/// right.
#[test]
fn sums_of_floats_keep_what_cancels() {
    let mut random = Random(201);
    for half in [3, 700, 3_000_000] {
        let u = random.fractions(half);
        let v = random.fractions(half);
        let small = half as f32 / 1048576.0;
        let x: Vec<_> = u
            .iter()
            .copied()
            .chain([small])
            .chain(u.iter().rev().map(|u| -u))
            .collect();
        let y: Vec<_> = v
            .iter()
            .copied()
            .chain([1.0])
            .chain(v.iter().rev().copied())
            .collect();
        assert_eq!(dot(&buffer(&x), &buffer(&y), None).unwrap(), small);
        assert_eq!(sum(&buffer(&x), None).unwrap(), small);
        let exact_norm = x.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>().sqrt();
        assert!((norm(&buffer(&x), None).unwrap() / exact_norm - 1.0).abs() < 1e-12);

        let times = |values: &[f32], factor: Complex32| {
            buffer(
                &values
                    .iter()
                    .map(|value| factor * value)
                    .collect::<Vec<_>>(),
            )
        };
        let found = dot(
            &times(&x, Complex32::new(1.0, 2.0)),
            &times(&y, Complex32::new(4.0, -1.0)),
            None,
        )
        .unwrap();
        assert_eq!(found, Complex32::new(2.0, -9.0) * small);
    }
}

#[test]
fn products_of_floats_may_leave_their_range() {
    for exponent in [-149, -110, -70, -50, 44, 70, 125] {
        let size = 2f64.powi(exponent);
        let mut values = vec![0.0; 5000];
        (values[3], values[4000]) = ((3.0 * size) as f32, (-4.0 * size) as f32);
        assert_eq!(norm(&buffer(&values), None).unwrap(), 5.0 * size);
    }
    assert_eq!(sum(&buffer(&[3e38f32, 3e38, -3e38]), None).unwrap(), 3e38);
    // Each product underflows, and their sum does not.
    let tiny = buffer(&vec![2f32.powi(-80); 1 << 16]);
    assert_eq!(f64::from(dot(&tiny, &tiny, None).unwrap()), 2f64.powi(-144));
    assert!(sum(&buffer(&[f32::NAN, 0.0]), None).unwrap().is_nan());
    assert!(
        dot(&buffer(&[f32::INFINITY, 1.0]), &buffer(&[0.0, 1.0]), None)
            .unwrap()
            .is_nan()
    );
}

#[test]
fn conversions_round_and_integers_are_gathered() {
    let halves = buffer(&[f16::ZERO; 2]);
    let longs = buffer(&[0i64; 2]);
    convert(&buffer(&[0.1f64, 1e9]), &halves, None).unwrap();
    assert_eq!(
        halves.to_vec().unwrap(),
        [f16::from_f32(0.1), f16::INFINITY]
    );
    gather(&buffer(&[i64::MIN, 7]), &buffer(&[1, 0]), &longs, None).unwrap();
    assert_eq!(longs.to_vec().unwrap(), [7, i64::MIN]);
}

#[test]
fn bad_vectors_are_refused() {
    let x = buffer(&[1.0; 4]);
    let short = buffer(&[1.0; 3]);
    let indices = buffer(&[3, 0]);
    assert_fails(dot(&x, &short, None), "y has 3 elements, but needs 4");
    assert_fails(
        axpby(
            1.0,
            &x.slice(0, 3).unwrap(),
            1.0,
            &x.slice(1, 3).unwrap(),
            None,
        ),
        "y overlaps x",
    );
    assert_fails(
        convert(&buffer(&[Complex64::I]), &x, None),
        "would lose the imaginary parts",
    );
    gather(&x, &indices, &short, None).unwrap();
    assert_fails(
        gather(&short, &indices, &x, None),
        "indices has 3 at 0, but source has 3 elements",
    );
    indices.copy_from_host(&[0, -1], None).unwrap();
    assert_fails(gather(&x, &indices, &short, None), "indices has -1 at 1");
}
