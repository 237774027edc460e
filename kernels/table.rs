//! The one list of kernel instantiations. The build script compiles all of them into fatbins; the
//! library looks them up by their parameters, and gives NVRTC the same source when it has no fatbin.

#[path = "shapes.rs"]
mod shapes;

pub use shapes::*;

macro_rules! plain_kernels {
    ($($header:literal: $($variant:ident $name:literal),+;)+) => {
        /// A kernel that is no template, and is written out in its header. See kernels/common/items.cuh.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Plain { $($($variant,)+)+ }

        const PLAIN: &[(Plain, &str, &str)] = &[$($((Plain::$variant, $header, $name),)+)+];
    };
}

plain_kernels! {
    "primitives/check": Check "check", CountFalls "count_falls";
    "primitives/scan": ScanTotals "scan_totals", ScanTiles "scan_tiles";
    "primitives/sort": SortCount "sort_count", SortScatter0 "sort_scatter_0", SortScatter4 "sort_scatter_4", SortScatter8 "sort_scatter_8";
    "primitives/indices": RowsFromOffsets "rows_from_offsets", OffsetsFromRows "offsets_from_rows", Gather "gather";
    "primitives/runs": MarkRuns "mark_runs", ListRuns "list_runs", RankOffsets "rank_offsets";
    "primitives/combine": Combine "combine";
    "convert/blocks": MarkLeaders "mark_leaders", PlaceLeaders "place_leaders", Coarsen "coarsen", FillBlocks "fill_blocks",
        ExpandOffsets "expand_offsets", ExpandBlocks "expand_blocks";
    "convert/block_size": CountBlocks "count_blocks";
    "convert/dense": LookUp "look_up", MarkNonzeros "mark_nonzeros", ListNonzeros "list_nonzeros";
    "assembly/skip": SkipNegative "skip_negative";
    "assembly/dirichlet": ClaimFixed "claim_fixed", FindDiagonal "find_diagonal", SpreadFixed "spread_fixed", ClearFixed "clear_fixed";
    "primitives/pack": PackRows "pack_rows";
    "vectors/vectors": ConvertVector "convert_vector";
    "trisolve/levels": FindLevels "find_levels", ListRowTasks "list_row_tasks";
    "spmm/product": CountPieces "count_pieces";
    "spgemm/bins": BinRows "bin_rows", TotalCounts "total_counts", CutRows "cut_rows";
    "spgemm/light": CountLight "count_light", ListLight "list_light";
    "spgemm/heavy": HeavyRows "heavy_rows";
    "triangles/prepare": IdBounds "id_bounds", FlagIds "flag_ids", ListFlagged "list_flagged", RankByTable "rank_by_table",
        SplitIds "split_ids", FlagNewIds "flag_new_ids", ListNewIds "list_new_ids", RankBySearch "rank_by_search",
        DropZeros "drop_zeros", FoldEdges "fold_edges", CountDegrees "count_degrees", DegreeKeys "degree_keys",
        InvertOrder "invert_order";
    "triangles/count": CountBusy "count_busy", CountQuiet "count_quiet", CountTasks "count_tasks", SumAtMask "sum_at_mask";
    "repack/blocks": TestBlocks "test_blocks", FormBlocks "form_blocks";
    "repack/columns": SampleSectors "sample_sectors", NarrowColumns "narrow_columns", TileKeys "tile_keys", CountUses "count_uses",
        UseKeys "use_keys", RankHot "rank_hot", HotCodes "hot_codes", MarkRowEnds "mark_row_ends",
        ChunkRanks "chunk_ranks", SplitPanels "split_panels";
}

/// A kernel whose only parameter is the element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    AnyShape,
    Carries,
    Light,
    HotGather,
    HotSums,
    HotFinish,
    PanelParts,
    PanelFinish,
    SpgemmValues,
    SpgemmTiny,
    SpmmFinish,
    VectorMap,
    VectorReduce,
    CheckDiagonal,
    Trisolve,
    TrisolveBlank,
    InvertDiagonal,
    Ilu,
    KrylovUpdate,
    KrylovProject,
    KrylovSubtract,
}

/// Each family's header, function, argument and threads.
const FAMILIES: [(Family, &str, &str, &str, usize); 21] = [
    (Family::AnyShape, "spmv/any_shape", "spmv_any_shape", "Product", MAX_THREADS),
    (Family::Carries, "spmv/carries", "spmv_carries", "Product", MAX_THREADS),
    (Family::Light, "spmv/light", "spmv_light", "Product", MAX_THREADS),
    (Family::HotGather, "spmv/hot_columns", "spmv_hot_gather", "HotProduct", MAX_THREADS),
    (Family::HotSums, "spmv/hot_columns", "spmv_hot_sums", "HotProduct", RESIDENT_THREADS),
    (Family::HotFinish, "spmv/hot_columns", "spmv_hot_finish", "HotProduct", MAX_THREADS),
    (Family::PanelParts, "spmv/panels", "spmv_panel_parts", "PanelProduct", RESIDENT_THREADS),
    (Family::PanelFinish, "spmv/panels", "spmv_panel_finish", "PanelProduct", MAX_THREADS),
    (Family::SpgemmValues, "spgemm/values", "spgemm_values", "SparseProduct", MAX_THREADS),
    (Family::SpgemmTiny, "spgemm/tiny", "spgemm_tiny", "SparseProduct", MAX_THREADS),
    (Family::SpmmFinish, "spmm/product", "spmm_finish", "DenseProduct", MAX_THREADS),
    (Family::VectorMap, "vectors/vectors", "vector_map", "Vectors", MAX_THREADS),
    (Family::VectorReduce, "vectors/vectors", "vector_reduce", "Vectors", MAX_THREADS),
    (Family::CheckDiagonal, "trisolve/levels", "check_diagonal", "DiagonalCheck", MAX_THREADS),
    (Family::Trisolve, "trisolve/solve", "trisolve", "Substitution", TRISOLVE_THREADS),
    (Family::TrisolveBlank, "trisolve/solve", "trisolve_blank", "Substitution", MAX_THREADS),
    (Family::InvertDiagonal, "krylov/factors", "invert_diagonal", "Factoring", MAX_THREADS),
    (Family::Ilu, "krylov/factors", "factor_incompletely", "Factoring", MAX_THREADS),
    (Family::KrylovUpdate, "krylov/passes", "krylov_update", "Pass", MAX_THREADS),
    (Family::KrylovProject, "krylov/passes", "krylov_project", "Pass", MAX_THREADS),
    (Family::KrylovSubtract, "krylov/passes", "krylov_subtract", "Pass", MAX_THREADS),
];

/// A kernel and its compile-time parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    Plain(Plain),
    /// With the number of the load for offsets.
    FindTiles(u8),
    ReduceSegments(Value),
    Typed(Family, Value),
    SpmvFixedShape(FixedShape),
    SpmvMergePath(MergeShape, Value),
    SpmvEvenRows {
        value: Value,
        narrow: bool,
    },
    /// `wide` threads load 16 bytes at a time, others one element.
    SpmvStreaming {
        value: Value,
        wide: bool,
        column_major: bool,
    },
    SpmmStrips {
        value: Value,
        rows: usize,
        wide: bool,
    },
    SpmmTensor(TensorShape),
    Sddmm {
        value: Value,
        wide: bool,
    },
}

/// How a kernel is written: `ashlar_<name>` calls `body` on one argument.
struct Definition {
    header: &'static str,
    name: String,
    argument: String,
    body: String,
    launch_bounds: String,
}

impl Kernel {
    /// What the fatbins hold: everything but merge-path policies of the caller's own.
    pub fn embedded() -> Vec<Self> {
        let mut all: Vec<_> = PLAIN.iter().map(|plain| Self::Plain(plain.0)).collect();
        all.extend((0..LOADS.len() as u8).map(Self::FindTiles));
        all.extend([Value::I32, Value::I64].into_iter().chain(Value::ALL).map(Self::ReduceSegments));
        for value in Value::ALL {
            let families =
                FAMILIES.iter().filter(|family| value.bytes > 2 || !family.1.starts_with("krylov"));
            all.extend(families.map(|family| Self::Typed(family.0, value)));
            all.extend(MergeShape::BUILT_IN.map(|shape| Self::SpmvMergePath(shape, value)));
            all.extend([false, true].map(|narrow| Self::SpmvEvenRows { value, narrow }));
            all.extend(TensorShape::all(value).map(Self::SpmmTensor));
            // An element of 16 bytes is always wide.
            for wide in [true, false].into_iter().filter(|&wide| wide || value.bytes < 16) {
                all.extend(strip_heights(value, wide).iter().map(|&rows| Self::SpmmStrips {
                    value,
                    rows,
                    wide,
                }));
                all.push(Self::Sddmm { value, wide });
            }
            for column_major in [false, true] {
                all.extend([false, true].map(|wide| Self::SpmvStreaming { value, wide, column_major }));
                let shapes = (1..=8).flat_map(|height| (1..=8).map(move |width| (height, width)));
                all.extend(
                    shapes
                        .filter_map(|(height, width)| FixedShape::find(value, height, width, column_major))
                        .filter(|shape| shape.column_major == column_major)
                        .map(Self::SpmvFixedShape),
                );
            }
        }
        all
    }

    /// The fatbin that would hold this kernel. A program loads only those of the types and operations that it uses.
    pub fn unit(self) -> &'static str {
        let header = self.definition().header;
        match header.split_once('/').map_or(header, |(folder, _)| folder) {
            "spmm" if matches!(self, Self::SpmmTensor(_)) => return "tensor",
            folder @ ("triangles" | "spgemm" | "spmm" | "sddmm" | "vectors" | "trisolve" | "krylov") => {
                return folder;
            }
            _ => {}
        }
        match self {
            Self::SpmvFixedShape(FixedShape { value, .. })
            | Self::Typed(_, value)
            | Self::SpmvMergePath(_, value)
            | Self::SpmvEvenRows { value, .. }
            | Self::SpmvStreaming { value, .. } => value.name,
            _ => "primitives",
        }
    }

    /// Whether a launch may ask for more shared memory than every GPU gives unasked.
    pub fn takes_all_shared_memory(self) -> bool {
        matches!(
            self,
            Self::SpmvMergePath(..)
                | Self::SpmmTensor(_)
                | Self::Typed(Family::HotSums | Family::PanelParts, _)
        )
    }

    /// The symbol in the compiled module.
    pub fn name(self) -> String {
        format!("ashlar_{}", self.definition().name)
    }

    /// CUDA C++ that defines this kernel. Several can be joined into one file.
    pub fn source(self) -> String {
        let Definition { header, name, argument, body, launch_bounds } = self.definition();
        let include = format!("#include \"{header}.cuh\"\nusing namespace ashlar;\n");
        if matches!(self, Self::Plain(_)) {
            return include;
        }
        format!(
            "{include}extern \"C\" __global__ __launch_bounds__({launch_bounds})\n\
             void ashlar_{name}(const __grid_constant__ {argument} argument) {{ {body}(argument); }}\n"
        )
    }

    fn definition(self) -> Definition {
        let define = |header, name: String, argument: &str, body: String| Definition {
            header,
            name,
            argument: argument.into(),
            body,
            launch_bounds: MAX_THREADS.to_string(),
        };
        let typed = |header, stem: &str, value: Value, argument: &str, body| {
            define(header, format!("{stem}_{}", value.name), &format!("{argument}<{}>", value.cpp), body)
        };
        let order = |column_major| if column_major { "col" } else { "row" };
        match self {
            Self::Plain(plain) => {
                define(PLAIN[plain as usize].1, PLAIN[plain as usize].2.into(), "", String::new())
            }
            Self::FindTiles(load) => {
                let body = format!("find_tiles<Load::{}>", LOADS[usize::from(load)]);
                define("spmv/find_tiles", format!("find_tiles_{load}"), "TileSearch", body)
            }
            Self::ReduceSegments(value) => {
                typed("segments/built_in", "reduce_segments", value, "Segments", "reduce_built_in".into())
            }
            Self::Typed(family, value) => {
                let (_, header, function, argument, threads) = FAMILIES[family as usize];
                // Left alone, the passes over complex floats take too many registers for the blocks that are launched.
                let is_crowded = value == Value::C32 && header == "krylov/passes";
                Definition {
                    launch_bounds: if is_crowded { format!("{threads}, 3") } else { threads.to_string() },
                    ..typed(header, function, value, argument, function.into())
                }
            }
            Self::SpmvFixedShape(shape @ FixedShape { value, height, width, column_major }) => {
                let (cpp, depth, narrow) = (value.cpp, shape.depth(), shape.takes_narrow_columns());
                let body = match height * width {
                    1 => format!("spmv_entries<{cpp}, {depth}, {narrow}>"),
                    _ => format!(
                        "spmv_fixed_shape<{cpp}, {height}, {width}, {column_major}, {depth}, {narrow}>"
                    ),
                };
                typed(
                    "spmv/fixed_shape",
                    &format!("spmv_{height}x{width}_{}", order(column_major)),
                    value,
                    "Product",
                    body,
                )
            }
            Self::SpmvMergePath(MergeShape { threads, items, direct, scan, loads }, value) => {
                let modifiers = loads.map(|load| format!("Load::{}", LOADS[usize::from(load)])).join(", ");
                let (cpp, algorithm) = (value.cpp, SCANS[usize::from(scan)]);
                let body = format!(
                    "spmv_merge_path<{cpp}, {threads}, {items}, {direct}, Scan::{algorithm}, {modifiers}>"
                );
                let (staging, loads) =
                    (if direct { "direct" } else { "staged" }, loads.map(|load| load.to_string()).concat());
                let stem = format!("spmv_merge_path_{threads}x{items}_{staging}_{scan}_{loads}");
                Definition {
                    launch_bounds: threads.to_string(),
                    ..typed("spmv/merge_path", &stem, value, "Product", body)
                }
            }
            Self::SpmvEvenRows { value, narrow } => {
                let (stem, column) = if narrow {
                    ("spmv_even_rows_narrow", "unsigned short")
                } else {
                    ("spmv_even_rows", "int")
                };
                typed(
                    "spmv/even_rows",
                    stem,
                    value,
                    "Product",
                    format!("spmv_even_rows<{}, {column}>", value.cpp),
                )
            }
            Self::SpmmStrips { value, rows, wide } => {
                let width = if wide { 16 / value.bytes } else { 1 };
                let body = format!("spmm_strips<{}, {rows}, {width}>", value.cpp);
                typed("spmm/strips", &format!("spmm_strips_{rows}x{width}"), value, "DenseProduct", body)
            }
            Self::SpmmTensor(TensorShape { value, rows, depth }) => {
                let body = format!("spmm_tensor<{}, {rows}, {depth}>", value.cpp);
                Definition {
                    launch_bounds: format!("{MAX_THREADS}, {}", (64 / rows).min(3)),
                    ..typed(
                        "spmm/tensor",
                        &format!("spmm_tensor_{rows}x{depth}"),
                        value,
                        "DenseProduct",
                        body,
                    )
                }
            }
            Self::Sddmm { value, wide } => {
                let width = if wide { 16 / value.bytes } else { 1 };
                let body = format!("sddmm<{}, {width}>", value.cpp);
                // Left alone, it takes 120 registers a thread even for floats.
                Definition {
                    launch_bounds: format!("{MAX_THREADS}, {}", if value.bytes <= 4 { 3 } else { 2 }),
                    ..typed("sddmm/samples", &format!("sddmm_{width}"), value, "Samples", body)
                }
            }
            Self::SpmvStreaming { value, wide, column_major } => {
                let (loads, width) = if wide { ("wide", 16 / value.bytes) } else { ("single", 1) };
                let in_flight = if width * value.bytes <= 4 { 8 } else { 4 };
                let body = format!("spmv_streaming<{}, {width}, {column_major}, {in_flight}>", value.cpp);
                let stem = format!("spmv_streaming_{loads}_{}", order(column_major));
                // Left alone, it takes over 100 registers a thread and starves its loads.
                Definition {
                    launch_bounds: format!("{MAX_THREADS}, 4"),
                    ..typed("spmv/streaming", &stem, value, "Product", body)
                }
            }
        }
    }
}
