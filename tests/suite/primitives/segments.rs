//! The light segmented reduction.

use std::sync::Mutex;

use ashlar::SegmentReduction::{self, *};
use ashlar::{
    Backend, Complex64, CsrLightKernel, CudaFunctions, Element, Error, LightThreadsMapping, Scalar,
};

use crate::ops::spmv::algorithms::light;
use crate::support::shapes;
use crate::support::{Random, assert_fails, buffer, device, for_each_scalar, require_gpu};

const ALL: [SegmentReduction; 7] = [Sum, Product, Min, Max, AbsSum, AbsMax, SumOfSquares];

/// They need not start at 0.
fn offsets(lengths: &[usize]) -> Vec<i32> {
    std::iter::once(&3)
        .chain(lengths)
        .scan(0, |end, &length| {
            Some(*end + length as i32).inspect(|&next| *end = next)
        })
        .collect()
}

fn oracle(reduction: SegmentReduction, values: &[Complex64]) -> Complex64 {
    let reals = values.iter().map(|value| value.re);
    match reduction {
        Sum => values.iter().sum(),
        Product => values.iter().product(),
        Min => reals.fold(f64::INFINITY, f64::min).into(),
        Max => reals.fold(f64::NEG_INFINITY, f64::max).into(),
        AbsSum => values.iter().map(|value| value.norm()).sum::<f64>().into(),
        AbsMax => values
            .iter()
            .map(|value| value.norm())
            .fold(0.0, f64::max)
            .into(),
        _ => values.iter().map(Complex64::norm_sqr).sum::<f64>().into(),
    }
}

/// Values lie on an axis, so that magnitudes are whole; for products they are units.
fn check<T: Element + PartialEq>(convert: fn(Complex64) -> T, is_complex: bool) {
    let mut random = Random(28);
    for (name, lengths) in shapes::row_lengths(3000) {
        let offsets = offsets(&lengths);
        for reduction in ALL
            .into_iter()
            .filter(|reduction| !is_complex || !matches!(reduction, Min | Max))
        {
            let mut draw = |_| {
                let size = if reduction == Product {
                    1.0
                } else {
                    random.below(4) as f64
                };
                size * Complex64::I.powu(random.below(4) as u32 * if is_complex { 1 } else { 2 })
            };
            let exact: Vec<_> = (0..offsets[lengths.len()]).map(&mut draw).collect();
            let expected: Vec<_> = offsets
                .windows(2)
                .map(|ends| {
                    convert(oracle(
                        reduction,
                        &exact[ends[0] as usize..ends[1] as usize],
                    ))
                })
                .collect();
            let offsets = buffer(&offsets);
            let values = buffer(&exact.into_iter().map(convert).collect::<Vec<_>>());
            let results = buffer(&expected);
            let stale = vec![convert(77.0.into()); lengths.len()];
            for power in 0..8 {
                results.copy_from_host(&stale, None).unwrap();
                light(1 << power)
                    .reduce_all_segments(&offsets, &values, &results, reduction, None)
                    .unwrap();
                assert!(
                    results.to_vec().unwrap() == expected,
                    "{reduction:?} of {name} with {} lanes",
                    1 << power
                );
            }
        }
    }
}

fn built_in_reductions<T: Scalar>() {
    check(T::from_complex, T::from_complex(Complex64::I) != T::zero());
}
for_each_scalar!(built_in_reductions);

#[test]
fn built_in_reductions_on_integers() {
    check(|value| value.re as i32, false);
    check(|value| value.re as i64, false);
    let results = buffer(&[0]);
    light(2)
        .reduce_all_segments(
            &buffer(&[0, 2]),
            &buffer(&[i32::MAX, 2]),
            &results,
            Sum,
            None,
        )
        .unwrap();
    assert_eq!(results.to_vec().unwrap(), [i32::MIN + 1]);
}

#[test]
fn a_range_of_segments_is_reduced_and_a_nan_is_kept() {
    let offsets = buffer(&[0, 1, 3, 5, 6]);
    let values = buffer(&[1.0, f32::NAN, 3.0, 4.0, 5.0, 6.0]);
    let results = buffer(&[9.0; 4]);
    light(64)
        .reduce_segments(&offsets, 1..3, &values, &results, Max, None)
        .unwrap();
    light(64)
        .reduce_segments(&offsets, 4..4, &values, &results, Max, None)
        .unwrap();
    let results = results.to_vec().unwrap();
    assert!(results[1].is_nan() && [results[0], results[2], results[3]] == [9.0, 5.0, 9.0]);
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths() {
    require_gpu();
    a_range_of_segments_is_reduced_and_a_nan_is_kept();
}

#[test]
fn init_follows_the_mapping_and_reset_leaves_a_working_kernel() {
    let mut kernel = CsrLightKernel::default();
    assert_eq!(
        (kernel.to_string().as_str(), CsrLightKernel::KERNEL_TYPE),
        ("Automatic mapping, 32 threads per segment", "Light")
    );
    for mapping in [
        LightThreadsMapping::Automatic,
        LightThreadsMapping::AutomaticLightSpmv,
    ] {
        kernel.threads_mapping = mapping;
        for (positions, lanes) in [
            (0, 2),
            (4, 2),
            (5, 4),
            (16, 8),
            (17, 16),
            (33, 32),
            (999, 32),
            (7, 4),
        ] {
            kernel.init(&buffer(&[0, 0, positions])).unwrap();
            assert_eq!(kernel.threads_per_segment(), lanes);
        }
    }
    kernel.set_threads_per_segment(128).unwrap();
    kernel.init(&buffer(&[0])).unwrap();
    assert_eq!(
        kernel.to_string(),
        "AutomaticLightSpMV mapping, 128 threads per segment"
    );
    kernel.threads_mapping = LightThreadsMapping::Constant;
    kernel.init(&buffer(&[0, 1])).unwrap();
    assert_eq!(kernel.threads_per_segment(), 128);
    for lanes in [0, 3, 256] {
        assert_fails(
            kernel.set_threads_per_segment(lanes),
            "threads_per_segment is",
        );
    }

    kernel.reset();
    let results = buffer(&[0]);
    kernel
        .reduce_all_segments(&buffer(&[0, 2]), &buffer(&[2, 3]), &results, Product, None)
        .unwrap();
    assert_eq!(
        (kernel, results.to_vec().unwrap()),
        (CsrLightKernel::default(), vec![6])
    );
}

#[test]
fn bad_offsets_and_buffers_are_refused() {
    let offsets = buffer(&[0, 1, 2]);
    let values = buffer(&[1.0; 2]);
    let results = buffer(&[0.0; 2]);
    let reduce = |segments, results| {
        light(4).reduce_segments(&offsets, segments, &values, results, Sum, None)
    };
    reduce(0..2, &results).unwrap();
    assert_fails(reduce(0..3, &results), "end is 3, but there are 2 segments");
    assert_fails(reduce(0..2, &values), "results overlaps");
    let short = results.slice(0, 1).unwrap();
    assert_fails(reduce(1..2, &short), "results has 1 elements, but needs 2");
    for (bad, message) in [
        ([0, 1, 3], "values has 2 elements, but needs 3"),
        ([0, 2, 1], "offsets[2] is 1"),
        ([-1, 1, 2], "offsets[0] is -1"),
    ] {
        offsets.copy_from_host(&bad, None).unwrap();
        assert_fails(reduce(0..2, &results), message);
    }
    assert_fails(
        light(4).reduce_all_segments_with(&offsets, |_, _, _| 0, |a, _| a, |_, _| (), 0),
        "offsets[0] is -1",
    );
    let complex = buffer(&[Complex64::ONE]);
    assert_fails(
        light(4).reduce_all_segments(&buffer(&[0, 0]), &complex, &complex, Min, None),
        "Min is not defined on complex",
    );
}

/// The place of each segment's largest value, the first on a tie, plus the segment's number.
const ARGMAX: &str = "
    struct Best { double value; int place; };
    __device__ Best identity() { return {-1e300, -1}; }
    __device__ Best fetch(int segment, int local, int global, const double* values, int*) {
        return {values[global], segment + local};
    }
    __device__ Best reduce(Best a, Best b) {
        return a.value > b.value || (a.value == b.value && a.place < b.place) ? a : b;
    }
    __device__ void keep(int segment, Best best, const double*, int* places) { places[segment] += 1 + best.place; }";

#[test]
fn the_callers_own_functions_find_each_argmax() {
    for (name, lengths) in shapes::row_lengths(9000) {
        let bounds = offsets(&lengths);
        let values = Random(29).integers::<f64>(bounds[lengths.len()] as usize);
        let argmax = |(segment, ends): (usize, &[i32])| {
            let part = values[ends[0] as usize..ends[1] as usize]
                .iter()
                .enumerate()
                .rev();
            part.max_by(|a, b| a.1.total_cmp(b.1))
                .map_or(0, |(local, _)| (1 + segment + local) as i32)
        };
        let expected: Vec<_> = bounds.windows(2).enumerate().map(argmax).collect();

        let offsets = buffer(&bounds);
        let kept = Mutex::new(vec![0; lengths.len()]);
        let fetch = |segment, local, global: usize| (values[global], (segment + local) as i32);
        let reduce = |a: (f64, i32), b: (f64, i32)| {
            if a.0 > b.0 || a.0 == b.0 && a.1 < b.1 {
                a
            } else {
                b
            }
        };
        let keep = |segment: usize, best: (f64, i32)| kept.lock().unwrap()[segment] += 1 + best.1;
        light(8)
            .reduce_all_segments_with(&offsets, fetch, reduce, keep, (f64::MIN, -1))
            .unwrap();
        assert_eq!(kept.into_inner().unwrap(), expected, "{name}");

        for power in 0..8 {
            let places = buffer(&vec![0; lengths.len()]);
            let functions = CudaFunctions::new(ARGMAX)
                .input(&buffer(&values))
                .output(&places);
            // SAFETY: the functions touch one value for each position and one place for each
            // segment.
            let outcome =
                unsafe { light(1 << power).reduce_all_segments_cuda(&offsets, &functions, None) };
            match device().backend() {
                Backend::Cpu => assert_fails(outcome, "CUDA source cannot run on the CPU"),
                _ => assert_eq!(
                    outcome.and_then(|()| places.to_vec()).unwrap(),
                    expected,
                    "{name}"
                ),
            }
        }
    }
    // SAFETY: it does not compile.
    let broken = unsafe {
        light(1).reduce_all_segments_cuda(&buffer(&[0, 1]), &CudaFunctions::new("nonsense;"), None)
    };
    assert!(
        device().backend() == Backend::Cpu
            || matches!(&broken, Err(Error::Compile(log)) if log.contains("source(1)")),
        "{broken:?}"
    );
}
