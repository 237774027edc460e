//! The instances of the kernels. The build script compiles all of them into fatbins; the library
//! looks them up by their parameters, and gives NVRTC the same source when it has no fatbin.
//!
//! Plain kernels and families are found in the headers. Only templates with other parameters are
//! listed here.

#[path = "shapes.rs"]
mod shapes;

pub use shapes::*;

/// A kernel that is no template, and is written out in its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plain {
    pub header: &'static str,
    pub name: &'static str,
}

/// A kernel whose only compile-time parameter is the element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    pub header: &'static str,
    pub function: &'static str,
    pub argument: &'static str,
    pub threads: usize,
    /// The thread blocks that must fit a multiprocessor's registers, if the declaration says.
    pub resident_blocks: Option<usize>,
}

impl Family {
    /// Solvers and subdomains take no 16-bit types, and factors hold only doubles. Copies of x
    /// pay only for floats.
    fn takes(self, value: Value) -> bool {
        if self.header.starts_with("direct/") {
            return [Value::F64, Value::C64].contains(&value);
        }
        if self.header == "spmv/expanded_x" {
            return value == Value::F32;
        }
        let folders = ["solvers/", "multigrid/", "subdomains/"];
        value.bytes > 2 || !folders.iter().any(|folder| self.header.starts_with(folder))
    }
}

/// The name of the struct that a kernel takes, and its element type. A plain kernel gives its own
/// name.
pub type Argument = (&'static str, Option<Value>);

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
    argument: Argument,
    body: String,
    launch_bounds: String,
}

impl Kernel {
    /// What the fatbins hold: everything but merge-path policies of the caller's own.
    pub fn embedded(plain: &[Plain], families: &[Family]) -> Vec<Self> {
        let mut all: Vec<_> = plain.iter().copied().map(Self::Plain).collect();
        all.extend((0..LOADS.len() as u8).map(Self::FindTiles));
        all.extend(
            [Value::I32, Value::I64]
                .into_iter()
                .chain(Value::ALL)
                .map(Self::ReduceSegments),
        );
        for value in Value::ALL {
            let families = families.iter().filter(|family| family.takes(value));
            all.extend(families.map(|&family| Self::Typed(family, value)));
            all.extend(MergeShape::BUILT_IN.map(|shape| Self::SpmvMergePath(shape, value)));
            all.extend([false, true].map(|narrow| Self::SpmvEvenRows { value, narrow }));
            all.extend(TensorShape::all(value).map(Self::SpmmTensor));
            // An element of 16 bytes is always wide.
            for wide in [true, false]
                .into_iter()
                .filter(|&wide| wide || value.bytes < 16)
            {
                all.extend(
                    strip_heights(value, wide)
                        .iter()
                        .map(|&rows| Self::SpmmStrips { value, rows, wide }),
                );
                all.push(Self::Sddmm { value, wide });
            }
            for column_major in [false, true] {
                all.extend([false, true].map(|wide| Self::SpmvStreaming {
                    value,
                    wide,
                    column_major,
                }));
                let shapes = (1..=8).flat_map(|height| (1..=8).map(move |width| (height, width)));
                all.extend(
                    shapes
                        .filter_map(|(height, width)| {
                            FixedShape::find(value, height, width, column_major)
                        })
                        .filter(|shape| shape.column_major == column_major)
                        .map(Self::SpmvFixedShape),
                );
            }
        }
        all
    }

    /// The fatbin that would hold this kernel. A program loads only those of the types and
    /// operations that it uses.
    pub fn unit(self) -> &'static str {
        let header = self.definition().header;
        match header.split_once('/').map_or(header, |(folder, _)| folder) {
            "spmm" if matches!(self, Self::SpmmTensor(_)) => return "tensor",
            folder @ ("triangles" | "spgemm" | "spmm" | "sddmm" | "vectors" | "trisolve"
            | "solvers" | "multigrid" | "direct" | "algebra" | "dense" | "subdomains"
            | "locality") => {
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
                | Self::Typed(
                    Family {
                        threads: RESIDENT_THREADS,
                        ..
                    } | Family {
                        header: "dense/inner"
                            | "dense/combine"
                            | "subdomains/product"
                            | "subdomains/values",
                        ..
                    },
                    _
                )
        )
    }

    /// The symbol in the compiled module.
    pub fn name(self) -> String {
        format!("ashlar_{}", self.definition().name)
    }

    pub fn argument(self) -> Argument {
        self.definition().argument
    }

    /// CUDA C++ that defines this kernel. Several can be joined into one file.
    pub fn source(self) -> String {
        let Definition {
            header,
            name,
            argument,
            body,
            launch_bounds,
        } = self.definition();
        let include = format!("#include \"{header}.cuh\"\nusing namespace ashlar;\n");
        if matches!(self, Self::Plain(_)) {
            return include;
        }
        let argument = match argument {
            (name, Some(value)) => format!("{name}<{}>", value.cpp),
            (name, None) => name.into(),
        };
        format!(
            "{include}extern \"C\" __global__ __launch_bounds__({launch_bounds})\n\
             void ashlar_{name}(const __grid_constant__ {argument} argument) {{ {body}(argument); }}\n"
        )
    }

    fn definition(self) -> Definition {
        let define = |header, name: String, argument, body: String| Definition {
            header,
            name,
            argument,
            body,
            launch_bounds: MAX_THREADS.to_string(),
        };
        let typed = |header, stem: &str, value: Value, argument, body| {
            define(
                header,
                format!("{stem}_{}", value.name),
                (argument, Some(value)),
                body,
            )
        };
        let order = |column_major| if column_major { "col" } else { "row" };
        match self {
            Self::Plain(plain) => define(
                plain.header,
                plain.name.into(),
                (plain.name, None),
                String::new(),
            ),
            Self::FindTiles(load) => {
                let body = format!("find_tiles<Load::{}>", LOADS[usize::from(load)]);
                define(
                    "spmv/find_tiles",
                    format!("find_tiles_{load}"),
                    ("TileSearch", None),
                    body,
                )
            }
            Self::ReduceSegments(value) => typed(
                "segments/built_in",
                "reduce_segments",
                value,
                "Segments",
                "reduce_built_in".into(),
            ),
            Self::Typed(family, value) => {
                let Family {
                    header,
                    function,
                    argument,
                    threads,
                    resident_blocks,
                } = family;
                Definition {
                    launch_bounds: match resident_blocks {
                        // The direct solver's tiles are in registers, and complex ones need more of those.
                        Some(blocks) if header.starts_with("direct/") && value == Value::C64 => {
                            format!("{threads}, resident_blocks({threads}, {})", blocks * 2 / 3)
                        }
                        Some(blocks) => format!("{threads}, resident_blocks({threads}, {blocks})"),
                        None => threads.to_string(),
                    },
                    ..typed(header, function, value, argument, function.into())
                }
            }
            Self::SpmvFixedShape(
                shape @ FixedShape {
                    value,
                    height,
                    width,
                    column_major,
                },
            ) => {
                let cpp = value.cpp;
                let depth = shape.depth();
                let narrow = shape.takes_narrow_columns();
                let body = match height * width {
                    1 => format!("spmv_entries<{cpp}, {depth}, {narrow}>"),
                    _ => format!(
                        "spmv_fixed_shape<{cpp}, {height}, {width}, {column_major}, {depth}, \
                         {narrow}>"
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
            Self::SpmvMergePath(
                MergeShape {
                    threads,
                    items,
                    direct,
                    scan,
                    loads,
                },
                value,
            ) => {
                let modifiers = loads
                    .map(|load| format!("Load::{}", LOADS[usize::from(load)]))
                    .join(", ");
                let cpp = value.cpp;
                let algorithm = SCANS[usize::from(scan)];
                let body = format!(
                    "spmv_merge_path<{cpp}, {threads}, {items}, {direct}, Scan::{algorithm}, \
                     {modifiers}>"
                );
                let staging = if direct { "direct" } else { "staged" };
                let loads = loads.map(|load| load.to_string()).concat();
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
                typed(
                    "spmm/strips",
                    &format!("spmm_strips_{rows}x{width}"),
                    value,
                    "DenseProduct",
                    body,
                )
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
                    launch_bounds: format!(
                        "{MAX_THREADS}, {}",
                        if value.bytes <= 4 { 3 } else { 2 }
                    ),
                    ..typed(
                        "sddmm/samples",
                        &format!("sddmm_{width}"),
                        value,
                        "Samples",
                        body,
                    )
                }
            }
            Self::SpmvStreaming {
                value,
                wide,
                column_major,
            } => {
                let (loads, width) = if wide {
                    ("wide", 16 / value.bytes)
                } else {
                    ("single", 1)
                };
                let in_flight = if width * value.bytes <= 4 { 8 } else { 4 };
                let body = format!(
                    "spmv_streaming<{}, {width}, {column_major}, {in_flight}>",
                    value.cpp
                );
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
