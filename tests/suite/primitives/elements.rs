//! Element-wise functions, extremes, scatter, random values, and vectors of integers.

use ashlar::vectors::{
    abs, convert, fill, fill_random, max, maximum, min, minimum, norm1, reciprocal, scatter, sqrt,
};
use ashlar::{Buffer, Complex64, Device, Scalar, bf16, f16};

use crate::support::{Random, assert_fails, bits, buffer, for_each_scalar};

fn functions_match_plain_arithmetic<T: Scalar>() {
    let mut xs = Random(210).integers::<T>(5001);
    xs.retain(|x| *x != T::zero());
    let x = buffer(&xs);
    let result = buffer(&xs);
    let expect = |function: fn(Complex64) -> Complex64| {
        let rounding = (T::from_complex(0.1.into()).to_complex().re - 0.1)
            .abs()
            .max(1e-17);
        for (x, found) in xs.iter().zip(result.to_vec().unwrap()) {
            let exact = T::from_complex(function(x.to_complex())).to_complex();
            assert!(
                (found.to_complex() - exact).norm() <= 200.0 * rounding * exact.norm(),
                "{x:?} gives {found:?}"
            );
        }
    };
    reciprocal(&x, &result, None).unwrap();
    expect(|x| x.inv());
    abs(&x, &result, None).unwrap();
    expect(|x| x.norm().into());
    sqrt(&result, &result, None).unwrap();
    expect(|x| x.norm().sqrt().into());
    assert_fails(abs(&x.slice(0, 9).unwrap(), &result, None), "but x has 9");
    let exact: f64 = xs.iter().map(|x| x.to_complex().norm()).sum();
    assert!((norm1(&x, None).unwrap() - exact).abs() < 1e-7 * exact);
}
for_each_scalar!(functions_match_plain_arithmetic);

#[test]
fn complex_functions_take_the_principal_branch_and_do_not_overflow() {
    let of = |parts: [(f64, f64); 4]| parts.map(|(re, im)| Complex64::new(re, im));
    let huge = 2f64.powi(1000);
    let x = buffer(&of([
        (-4.0, 0.0),
        (-4.0, -0.0),
        (0.0, 0.0),
        (3.0 * huge, -4.0 * huge),
    ]));
    let result = buffer(&[Complex64::ZERO; 4]);
    sqrt(&x, &result, None).unwrap();
    assert_eq!(
        result.to_vec().unwrap(),
        of([
            (0.0, 2.0),
            (0.0, -2.0),
            (0.0, 0.0),
            (2.0 * huge.sqrt(), -huge.sqrt())
        ])
    );
    abs(&x, &result, None).unwrap();
    assert_eq!(result.to_vec().unwrap()[3], (5.0 * huge).into());
    assert_fails(min(&x, None), "no order");
    assert_fails(maximum(&x, &x, &result, None), "no order");
}

fn extremes_are_found_anywhere_and_show_nans<T: Scalar>() {
    let value = |re: f64| T::from_complex(re.into());
    let mut random = Random(211);
    for len in [2, 33, 70_001] {
        let mut xs = random.integers::<T>(len);
        let ys = random.integers::<T>(len);
        let place = random.below(len - 1);
        (xs[place], xs[len - 1]) = (value(-9.0), value(8.0));
        let x = buffer(&xs);
        let y = buffer(&ys);
        let result = buffer(&xs);
        assert_eq!(
            (min(&x, None).unwrap(), max(&x, None).unwrap()),
            (value(-9.0), value(8.0))
        );
        let each = |pick: fn(f64, f64) -> f64| {
            Vec::from_iter(
                xs.iter()
                    .zip(&ys)
                    .map(|(x, y)| value(pick(x.to_complex().re, y.to_complex().re))),
            )
        };
        minimum(&x, &y, &result, None).unwrap();
        assert!(result.to_vec().unwrap() == each(f64::min));
        maximum(&x, &y, &result, None).unwrap();
        assert!(result.to_vec().unwrap() == each(f64::max));

        fill(&x.slice(place, 1).unwrap(), value(f64::NAN), None).unwrap();
        minimum(&x, &y, &result, None).unwrap();
        maximum(&y, &result, &result, None).unwrap();
        let found = [
            min(&x, None).unwrap(),
            max(&x, None).unwrap(),
            result.to_vec().unwrap()[place],
        ];
        assert_eq!(bits(&found), bits(&[value(f64::NAN); 3]));
    }
}
for_each_scalar!(extremes_are_found_anywhere_and_show_nans: f32 f32, f64 f64, f16 ashlar::f16, bf16 ashlar::bf16);

#[test]
fn the_last_of_equal_indices_is_scattered() {
    let mut random = Random(212);
    let indices = Vec::from_iter((0..50_000).map(|_| 2 * random.below(500) as i32));
    let mut expected = vec![-1i64; 1000];
    (0..)
        .zip(&indices)
        .for_each(|(value, &index)| expected[index as usize] = value);
    let result = buffer(&[-1i64; 1000]);
    scatter(
        &buffer(&Vec::from_iter(0..50_000)),
        &buffer(&indices),
        &result,
        None,
    )
    .unwrap();
    assert!(result.to_vec().unwrap() == expected);
    assert_fails(
        scatter(&buffer(&[5, 6]), &buffer(&[0, 1000]), &result, None),
        "1000",
    );
    assert!(result.to_vec().unwrap() == expected);

    let halves = buffer(&[f16::ZERO; 3]);
    scatter(
        &buffer(&[f16::ONE, f16::MAX]),
        &buffer(&[2, 0]),
        &halves,
        None,
    )
    .unwrap();
    assert_eq!(halves.to_vec().unwrap(), [f16::MAX, f16::ZERO, f16::ONE]);
}

fn random_values_are_uniform_and_the_same_on_every_device<T: Scalar>() {
    let drawn = |device: Device, len: usize, seed: u64| {
        let x = Buffer::<T>::zeros(device, len).unwrap();
        fill_random(&x, seed, None).unwrap();
        x.to_vec().unwrap()
    };
    let values = drawn(crate::support::device(), 40_000, 1);
    assert!(values[..999] == drawn(Device::cpu(), 999, 1));
    let shifted = drawn(Device::cpu(), 999, 2);
    assert!((0..3).all(|shift| values[shift..][..9] != shifted[..9]));
    let mut counts = [0; 4];
    values
        .iter()
        .for_each(|value| counts[(4.0 * value.to_complex().re) as usize] += 1);
    assert!(
        counts.iter().all(|count| (9600..10_400).contains(count)),
        "{counts:?}"
    );
}
for_each_scalar!(random_values_are_uniform_and_the_same_on_every_device);

#[test]
fn integers_are_filled_and_converted() {
    let longs = buffer(&[0i64; 3]);
    fill(&longs, i64::MAX - 1, None).unwrap();
    assert_eq!(longs.to_vec().unwrap(), [i64::MAX - 1; 3]);
    let ints = buffer(&[0i32; 6]);
    fill(&ints, -7, None).unwrap();
    convert(&longs, &ints, None).unwrap();
    assert_eq!(
        ints.to_vec().unwrap(),
        [i32::MAX, i32::MAX, i32::MAX, -7, -7, -7]
    );
    convert(
        &buffer(&[2.5, 3.5, -0.6, f64::NAN, -1e30, 16_777_217.0]),
        &ints,
        None,
    )
    .unwrap();
    assert_eq!(ints.to_vec().unwrap(), [2, 4, -1, 0, i32::MIN, 16_777_217]);
    let short = buffer(&[bf16::ZERO; 6]);
    convert(&ints, &short, None).unwrap();
    assert_eq!(
        short.to_vec().unwrap()[..3],
        [2.0, 4.0, -1.0].map(bf16::from_f32)
    );
    assert_fails(
        convert(&buffer(&[Complex64::ONE]), &ints, None),
        "imaginary parts",
    );
    assert_fails(fill(&buffer(&[0u8]), 1, None), "holds bytes");
}
