//! The one list of kernel instantiations. The build script compiles all of them into fatbins; the
//! library looks them up by their parameters, and gives NVRTC the same source when it has no fatbin.

/// An element type as the kernels know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub name: &'static str,
    pub cpp: &'static str,
    pub bytes: usize,
}

impl Value {
    pub const F32: Self = Self::new("f32", "float", 4);
    pub const F64: Self = Self::new("f64", "double", 8);
    pub const C32: Self = Self::new("c32", "Complex<float>", 8);
    pub const C64: Self = Self::new("c64", "Complex<double>", 16);
    pub const F16: Self = Self::new("f16", "Half", 2);
    pub const BF16: Self = Self::new("bf16", "BFloat16", 2);
    const ALL: [Self; 6] = [Self::F32, Self::F64, Self::C32, Self::C64, Self::F16, Self::BF16];

    const fn new(name: &'static str, cpp: &'static str, bytes: usize) -> Self {
        Self { name, cpp, bytes }
    }
}

/// A block shape with a kernel of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FixedShape {
    value: Value,
    height: usize,
    width: usize,
    column_major: bool,
}

impl FixedShape {
    /// The specialised kernel for this shape, if there is one.
    pub fn find(value: Value, height: usize, width: usize, column_major: bool) -> Option<Self> {
        let square = height == width && height <= 8 && height * width * value.bytes <= 512;
        let small = height <= 4 && width <= 4 && [Value::F32, Value::F64].contains(&value);
        // A single row or column is the same in both orders.
        let column_major = column_major && height > 1 && width > 1;
        (square || small).then_some(Self { value, height, width, column_major })
    }

    /// The blocks that one thread takes. On an H100, 48 to 72 bytes a thread was best for every shape.
    pub fn depth(self) -> usize {
        match self.height * self.width * self.value.bytes {
            ..=4 => 8,
            5..=16 => 4,
            17..=36 => 2,
            _ => 1,
        }
    }
}

/// No kernel is launched with more threads to a block.
pub const MAX_THREADS: usize = 256;

/// A kernel and its compile-time parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    CheckPattern,
    FindTiles,
    SpmvFixedShape(FixedShape),
    SpmvAnyShape(Value),
    /// `wide` threads load 16 bytes at a time, others one element.
    SpmvStreaming {
        value: Value,
        wide: bool,
        column_major: bool,
    },
    SpmvCarries(Value),
}

impl Kernel {
    /// Everything that the library can ask for.
    #[allow(dead_code, reason = "the library itself needs the list only in its tests")]
    pub fn all() -> Vec<Self> {
        let mut all = vec![Self::CheckPattern, Self::FindTiles];
        for value in Value::ALL {
            all.extend([Self::SpmvAnyShape(value), Self::SpmvCarries(value)]);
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

    /// The fatbin that holds this kernel. A program loads only those of the types it uses.
    pub fn unit(self) -> &'static str {
        match self {
            Self::CheckPattern | Self::FindTiles => "indices",
            Self::SpmvFixedShape(FixedShape { value, .. })
            | Self::SpmvAnyShape(value)
            | Self::SpmvStreaming { value, .. }
            | Self::SpmvCarries(value) => value.name,
        }
    }

    /// The symbol in the compiled module.
    pub fn name(self) -> String {
        let order = |column_major| if column_major { "col" } else { "row" };
        match self {
            Self::CheckPattern => "ashlar_check_pattern".into(),
            Self::FindTiles => "ashlar_find_tiles".into(),
            Self::SpmvFixedShape(FixedShape { value, height, width, column_major }) => {
                format!("ashlar_spmv_{height}x{width}_{}_{}", order(column_major), value.name)
            }
            Self::SpmvAnyShape(value) => format!("ashlar_spmv_any_shape_{}", value.name),
            Self::SpmvStreaming { value, wide, column_major } => {
                let loads = if wide { "wide" } else { "narrow" };
                format!("ashlar_spmv_streaming_{loads}_{}_{}", order(column_major), value.name)
            }
            Self::SpmvCarries(value) => format!("ashlar_spmv_carries_{}", value.name),
        }
    }

    /// CUDA C++ that defines this kernel. Several can be joined into one file.
    pub fn source(self) -> String {
        let product = |value: Value| format!("Product<{}>", value.cpp);
        let (header, arguments, body) = match self {
            Self::CheckPattern => ("pattern/check", "PatternCheck".into(), "check_pattern".into()),
            Self::FindTiles => ("spmv/find_tiles", "TileSearch".into(), "find_tiles".into()),
            Self::SpmvFixedShape(shape @ FixedShape { value, height, width, column_major }) => {
                let (cpp, depth) = (value.cpp, shape.depth());
                let body = match height * width {
                    1 => format!("spmv_entries<{cpp}, {depth}>"),
                    _ => format!("spmv_fixed_shape<{cpp}, {height}, {width}, {column_major}, {depth}>"),
                };
                ("spmv/fixed_shape", product(value), body)
            }
            Self::SpmvAnyShape(value) => ("spmv/any_shape", product(value), "spmv_any_shape".into()),
            Self::SpmvStreaming { value, wide, column_major } => {
                let width = if wide { 16 / value.bytes } else { 1 };
                let in_flight = if width * value.bytes <= 4 { 8 } else { 4 };
                let body = format!("spmv_streaming<{}, {width}, {column_major}, {in_flight}>", value.cpp);
                ("spmv/streaming", product(value), body)
            }
            Self::SpmvCarries(value) => ("spmv/carries", product(value), "spmv_carries".into()),
        };
        // Left alone, the streaming kernel takes over 100 registers a thread and starves its loads.
        let resident = if matches!(self, Self::SpmvStreaming { .. }) { ", 4" } else { "" };
        format!(
            "#include \"{header}.cuh\"\nusing namespace ashlar;\n\
             extern \"C\" __global__ __launch_bounds__({MAX_THREADS}{resident})\n\
             void {}(const __grid_constant__ {arguments} arguments) {{ {body}(arguments); }}\n",
            self.name()
        )
    }
}
