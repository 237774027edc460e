//! The choices for GPUs are checked here against what the kernels assume, with no GPU.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::device::cuda::kernels;
use crate::matrix::BlockOrder;
use crate::ops::spmv::MergePathPolicy;

const HOPPER: Limits = Limits {
    memory_bytes: 80 << 30,
    l2_bytes: 50 << 20,
    architecture: 90,
    multiprocessors: 132,
    shared_bytes: 227 << 10,
};

fn automatic(statistics: &Statistics) -> GpuChoice {
    for_gpu(statistics, SpmvAlgorithm::Auto, HOPPER).unwrap()
}

fn on_cpu(statistics: &Statistics) -> Tiling {
    for_cpu(statistics, SpmvAlgorithm::Auto)
}

const SCALARS: [ElementType; 6] = {
    use ElementType::*;
    [F32, F64, ComplexF32, ComplexF64, F16, BF16]
};

fn mesh(
    block_dim: usize,
    element: ElementType,
    block_rows: usize,
    longest_row: usize,
) -> Statistics {
    Statistics {
        shape: BsrShape::new(block_rows, block_rows, block_dim, block_dim),
        element,
        blocks: 27 * block_rows,
        scatter: 0,
        longest_row,
    }
}

#[test]
fn each_kind_of_matrix_gets_its_kernel() {
    let choose =
        |block_dim, longest_row| automatic(&mesh(block_dim, ElementType::F32, 50_000, longest_row));
    assert!(matches!(choose(3, 27).kernel, Kernel::SpmvFixedShape(_)));
    assert!(matches!(
        choose(11, 27).kernel,
        Kernel::Typed(kernels::SPMV_ANY_SHAPE, _)
    ));
    assert!(matches!(
        choose(32, 27).kernel,
        Kernel::SpmvStreaming { wide: true, .. }
    ));
    assert!(matches!(
        choose(101, 27).kernel,
        Kernel::SpmvStreaming { wide: false, .. }
    ));
    for block_dim in [3, 32] {
        assert!(!choose(block_dim, 27).tiling.cuts_rows());
        assert!(choose(block_dim, 40_000).tiling.cuts_rows());
    }
}

#[test]
fn single_entries_are_chosen_for_by_rows_and_columns() {
    let csr = |rows: usize, cols, mean: usize, longest_row, scatter| Statistics {
        shape: BsrShape::csr(rows, cols),
        element: ElementType::F32,
        blocks: rows * mean,
        longest_row,
        scatter,
    };
    let stencil = csr(1 << 20, 1 << 20, 27, 27, 5);
    let graph = csr(1 << 20, 1 << 20, 30, 90_000, 90);
    let wide = csr(4096, 1 << 20, 9000, 9100, 98);
    assert!(matches!(
        automatic(&stencil).kernel,
        Kernel::SpmvEvenRows { .. }
    ));
    assert!(matches!(
        automatic(&graph).kernel,
        Kernel::SpmvFixedShape(_)
    ));
    assert!(matches!(
        automatic(&wide).kernel,
        Kernel::Typed(kernels::SPMV_LIGHT, _)
    ));
    assert_eq!(packings(&stencil, HOPPER), [Packing::Narrow]);
    let rays = csr(40_000, 1 << 20, 750, 780, 34);
    assert_eq!(automatic(&rays).kernel, automatic(&wide).kernel);
    let huge = csr(1 << 24, 1 << 24, 6, 6, 98);
    assert_eq!(
        packings(&huge, HOPPER).last(),
        Some(&Packing::Bands { count: 3 })
    );
    assert!(matches!(
        packings(&graph, HOPPER)[..],
        [Packing::HotColumns { .. }]
    ));
    let uniform = csr(1 << 22, 1 << 22, 16, 16, 98);
    assert!(matches!(
        packings(&uniform, HOPPER).last(),
        Some(Packing::ExpandedX { .. })
    ));
    assert!(matches!(packings(&wide, HOPPER)[0], Packing::Panels { .. }));

    let turing = Limits {
        memory_bytes: 8 << 30,
        l2_bytes: 8 << 20,
        architecture: 75,
        multiprocessors: 40,
        shared_bytes: 64 << 10,
    };
    assert_eq!(
        packings(&graph, turing),
        [Packing::HotColumns { count: 16 << 10 }]
    );
    let policy = MergePathPolicy {
        block_threads: 1024,
        items_per_thread: 16,
        ..MergePathPolicy::default()
    };
    assert!(for_gpu(&graph, SpmvAlgorithm::MergePath(policy), HOPPER).is_ok());
    let refusal = for_gpu(&graph, SpmvAlgorithm::MergePath(policy), turing)
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("needs 73732 bytes of shared memory for f32, and this GPU has 65536"),
        "{refusal}"
    );
}

#[test]
fn the_cpu_shares_out_a_giant_row() {
    assert!(!on_cpu(&mesh(3, ElementType::F64, 50_000, 27)).cuts_rows());
    assert!(on_cpu(&mesh(3, ElementType::F64, 50_000, 500_000)).cuts_rows());
}

fn block_dim() -> impl Strategy<Value = usize> {
    prop_oneof![3 => Just(1), 4 => 1..10usize, 2 => 10..70usize, 1 => 70..3000usize]
}

/// Runs of rows of one length: empty, short, long or giant.
fn offsets() -> impl Strategy<Value = Vec<i32>> {
    let run = prop_oneof![
        (1..9000usize, Just(0)),
        (1..9000usize, 1..30),
        (1..9usize, 30..700),
        (Just(1), 700..90_000)
    ];
    prop::collection::vec(run, 1..5).prop_map(|runs| {
        let lengths = runs
            .into_iter()
            .flat_map(|(rows, length)| std::iter::repeat_n(length, rows));
        std::iter::once(0)
            .chain(lengths)
            .scan(0, |end, length| {
                Some(*end + length).inspect(|&next| *end = next)
            })
            .collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1),
        failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn choices_meet_the_kernels_assumptions(
        offsets in offsets(),
        (height, width) in (block_dim(), block_dim()),
        element in prop::sample::select(&SCALARS[..]),
        order in prop::sample::select(&[BlockOrder::RowMajor, BlockOrder::ColumnMajor][..]),
    ) {
        let rows = offsets.len() - 1;
        let statistics = Statistics {
            shape: BsrShape::new(rows, 1000, height, width).with_order(order),
            element,
            scatter: 0,
            blocks: offsets[rows] as usize,
            longest_row: offsets.windows(2).map(|row| (row[1] - row[0]) as usize).max().unwrap(),
        };
        let choice = automatic(&statistics);
        for tiling in [choice.tiling, on_cpu(&statistics)] {
            let extra = tiling.table_bytes() + tiling.carry_bytes(&statistics);
            prop_assert!(extra <= 1024 || extra * 50 < statistics.matrix_bytes(), "{tiling:?}");
            if tiling.edges != Edges::RowCount {
                prop_assert_eq!(tiling.start(&offsets, 0), TileStart::default());
                prop_assert_eq!(tiling.start(&offsets, tiling.count), TileStart { row: rows as i32,
                    block: offsets[rows] });
            }
        }
        check_launch(&statistics, &choice, &offsets);
    }
}

fn check_launch(statistics: &Statistics, choice: &GpuChoice, offsets: &[i32]) {
    static COMPILED: std::sync::LazyLock<Vec<Kernel>> = std::sync::LazyLock::new(kernels::embedded);
    assert!(COMPILED.contains(&choice.kernel));
    assert!(choice.threads.is_power_of_two() && (WARP..=MAX_THREADS).contains(&choice.threads));
    assert!(choice.shared_bytes <= SHARED_BYTES);
    let Statistics { shape, element, .. } = *statistics;
    let (height, width) = (shape.row_block_dim, shape.col_block_dim);
    if let Kernel::SpmvStreaming { wide, .. } = choice.kernel {
        let per_thread = if wide { 16 / element.size() } else { 1 };
        assert!(
            choice.slab.0 <= choice.threads
                && choice.slab.0 * choice.slab.1 <= choice.threads * per_thread
        );
        return;
    }
    for tile in 0..choice.tiling.count {
        let [start, end] = [tile, tile + 1].map(|tile| choice.tiling.start(offsets, tile));
        let rows = (end.row - start.row) as usize;
        let blocks = (end.block - start.block) as usize;
        if let Kernel::SpmvEvenRows { .. } = choice.kernel {
            let needed = |column: usize| {
                128 + (256 + blocks * column).next_multiple_of(128)
                    + 256
                    + (blocks * element.size()).next_multiple_of(16)
            };
            assert!(
                needed(4) <= choice.shared_bytes
                    && needed(2) <= choice.narrowed().unwrap().0.shared_bytes
            );
            continue;
        }
        let staged = 256 + (blocks * statistics.block_bytes()).next_multiple_of(16);
        let before_sums = match choice.kernel {
            Kernel::SpmvFixedShape(fixed) => {
                assert!(
                    blocks + if height * width == 1 { WARP - 1 } else { 0 }
                        <= choice.threads * fixed.depth()
                );
                if height * width == 1 { 0 } else { staged }
            }
            _ => staged + (blocks * width * element.size()).next_multiple_of(16),
        };
        assert!(
            before_sums + blocks * height * element.sum_size() + (rows + 2) * 4
                <= choice.shared_bytes
        );
        // The limit of `Divisor`.
        assert!(
            ((rows + 1).max(blocks) * height * height.max(width)).max(blocks * width * width)
                < 1 << 31
        );
    }
}
