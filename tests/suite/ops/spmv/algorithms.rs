//! The merge path and the light kernel as products, on the table of shapes.

use ashlar::{
    BlockOrder, BlockScanAlgorithm, CacheLoadModifier, CsrLightKernel, LightThreadsMapping,
    MergePathPolicy, Scalar, SpmvAlgorithm, SpmvPlan,
};

use crate::support::shapes::{self, Sample};
use crate::support::{
    Random, assert_fails, buffer, check_plan, for_each_scalar, options, require_gpu,
};

const SCANS: [BlockScanAlgorithm; 3] = [
    BlockScanAlgorithm::Raking,
    BlockScanAlgorithm::RakingMemoize,
    BlockScanAlgorithm::WarpScans,
];

pub fn light(lanes: usize) -> CsrLightKernel {
    let mut kernel = CsrLightKernel::default();
    kernel.threads_mapping = LightThreadsMapping::Constant;
    kernel.set_threads_per_segment(lanes).unwrap();
    kernel
}

fn check<T: Scalar>(algorithms: &[SpmvAlgorithm], tables: Vec<(&str, Vec<usize>)>) {
    let mut random = Random(16);
    for (name, lengths) in tables {
        let sample = Sample::<T>::new((1, 1, BlockOrder::RowMajor), &lengths, &mut random);
        let a = sample.upload();
        let x = random.integers::<T>(sample.shape.block_cols);
        let exact = sample.dense().times(&x);
        let x = buffer(&x);
        for &algorithm in algorithms {
            check_plan(
                &SpmvPlan::new(&a, &options(|options| options.algorithm = algorithm)).unwrap(),
                &x,
                &exact,
                name,
            );
        }
    }
}

/// Each scan, staged and direct, on tiles of several shapes.
fn scans_and_stagings() -> Vec<SpmvAlgorithm> {
    let tiles = [(32, 1), (96, 4), (128, 7), (256, 3), (1024, 2), (160, 11)];
    let policy = |(number, (block_threads, items_per_thread)): (usize, _)| {
        let scan_algorithm = SCANS[number % 3];
        let direct_load_nonzeros = number % 2 == 1;
        SpmvAlgorithm::MergePath(MergePathPolicy {
            block_threads,
            items_per_thread,
            scan_algorithm,
            direct_load_nonzeros,
            ..Default::default()
        })
    };
    tiles.into_iter().enumerate().map(policy).collect()
}

fn every_algorithm<T: Scalar>() {
    let mut algorithms = scans_and_stagings();
    algorithms.push(SpmvAlgorithm::MergePath(MergePathPolicy {
        block_threads: 64,
        items_per_thread: 5,
        ..Default::default()
    }));
    algorithms.push(SpmvAlgorithm::Light(CsrLightKernel::default()));
    algorithms.extend((0..8).map(|power| SpmvAlgorithm::Light(light(1 << power))));
    check::<T>(&algorithms, shapes::row_lengths(9000));
}
for_each_scalar!(every_algorithm);

#[test]
fn every_load_modifier_gives_the_product() {
    use CacheLoadModifier::*;
    let policies = [Ca, Cg, Cs, Cv, Ldg, Volatile].map(|load| {
        SpmvAlgorithm::MergePath(MergePathPolicy {
            row_offsets_search_load_modifier: load,
            row_offsets_load_modifier: load,
            column_indices_load_modifier: load,
            values_load_modifier: load,
            vector_values_load_modifier: load,
            ..MergePathPolicy::default()
        })
    });
    check::<ashlar::Complex64>(&policies, shapes::row_lengths(3000));
    check::<ashlar::f16>(&policies[3..], shapes::row_lengths(3000));
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths() {
    require_gpu();
    let algorithms = [scans_and_stagings(), vec![SpmvAlgorithm::Light(light(128))]].concat();
    check::<f32>(&algorithms, vec![("rows", vec![3, 0, 2500, 1, 0, 40])]);
}

#[test]
fn what_cannot_run_is_refused_with_the_reason() {
    let plan = |block_dim, algorithm| {
        let a = Sample::<f32>::new(
            (block_dim, block_dim, BlockOrder::RowMajor),
            &[1],
            &mut Random(1),
        )
        .upload();
        SpmvPlan::new(&a, &options(|options| options.algorithm = algorithm))
    };
    let tiles = |block_threads, items_per_thread| {
        SpmvAlgorithm::MergePath(MergePathPolicy {
            block_threads,
            items_per_thread,
            ..Default::default()
        })
    };
    assert_fails(
        plan(1, tiles(100, 7)),
        "block_threads is 100; it must be a multiple of 32",
    );
    assert_fails(plan(1, tiles(2048, 7)), "block_threads is 2048");
    assert_fails(plan(1, tiles(128, 0)), "items_per_thread is 0");
    assert_fails(plan(2, tiles(128, 7)), "the matrix has blocks");
    assert_fails(
        plan(2, SpmvAlgorithm::Light(light(4))),
        "the matrix has blocks",
    );
}

#[test]
fn measuring_times_each_candidate_and_keeps_a_right_one() {
    for (block_dim, last_candidate) in [(1, "light"), (3, "unpacked")] {
        let sample = Sample::<f64>::new(
            (block_dim, block_dim, BlockOrder::RowMajor),
            &[vec![9; 500], vec![9000]].concat(),
            &mut Random(17),
        );
        let plan =
            SpmvPlan::new(&sample.upload(), &options(|options| options.measure = true)).unwrap();
        let x = Random(18).integers::<f64>(7 * block_dim);
        check_plan(&plan, &buffer(&x), &sample.dense().times(&x), "measured");
        assert!(
            plan.description()
                .split_once("when measured")
                .unwrap()
                .1
                .contains(last_candidate),
            "{plan:?}"
        );
    }
}
