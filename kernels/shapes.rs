//! The compile-time parameters of kernels, and the sizes that the host shares with them.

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
    pub const I32: Self = Self::new("i32", "int", 4);
    pub const I64: Self = Self::new("i64", "long long", 8);
    pub const U8: Self = Self::new("u8", "unsigned char", 1);
    /// The types that matrices hold.
    pub(super) const ALL: [Self; 6] = [
        Self::F32,
        Self::F64,
        Self::C32,
        Self::C64,
        Self::F16,
        Self::BF16,
    ];

    const fn new(name: &'static str, cpp: &'static str, bytes: usize) -> Self {
        Self { name, cpp, bytes }
    }
}

/// A block shape with a kernel of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FixedShape {
    pub(super) value: Value,
    pub(super) height: usize,
    pub(super) width: usize,
    pub(super) column_major: bool,
}

impl FixedShape {
    /// The specialised kernel for this shape, if there is one.
    pub fn find(value: Value, height: usize, width: usize, column_major: bool) -> Option<Self> {
        let square = height == width && height <= 8 && height * width * value.bytes <= 512;
        let small = height <= 4 && width <= 4 && [Value::F32, Value::F64].contains(&value);
        // A single row or column is the same in both orders.
        let column_major = column_major && height > 1 && width > 1;
        (square || small).then_some(Self {
            value,
            height,
            width,
            column_major,
        })
    }

    /// Two bytes a block are worth saving while they are a twentieth of it. For the very smallest,
    /// decoding costs more than it saves.
    pub fn takes_narrow_columns(self) -> bool {
        (5..=36).contains(&(self.height * self.width * self.value.bytes))
    }

    /// The blocks that one thread takes. On an H100, 48 to 72 bytes a thread was best for every
    /// shape.
    pub fn depth(self) -> usize {
        match self.height * self.width * self.value.bytes {
            ..=4 => 8,
            5..=16 => 4,
            17..=36 => 2,
            _ => 1,
        }
    }
}

/// The threads to a block that kernels are compiled for, unless they say otherwise.
pub const MAX_THREADS: usize = 256;

pub const WARP: usize = 32;

/// The entries that a thread takes in kernels/common/entry_tile.cuh.
pub const ENTRIES_PER_THREAD: usize = 8;

/// The threads to a block of kernels that keep part of x in shared memory.
pub const RESIDENT_THREADS: usize = 1024;

/// What a thread block takes at a time on tensor cores. The sizes mirror
/// kernels/spmm/tensor_stages.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TensorShape {
    pub(super) value: Value,
    pub rows: usize,
    pub depth: usize,
}

impl TensorShape {
    /// The best first.
    pub fn all(value: Value) -> impl Iterator<Item = Self> {
        let sizes: &[(usize, usize)] = match value {
            Value::F16 | Value::BF16 => {
                &[(64, 64), (64, 32), (64, 16), (32, 32), (32, 16), (16, 16)]
            }
            Value::F32 | Value::F64 => &[(32, 16), (16, 16)],
            _ => &[],
        };
        sizes
            .iter()
            .map(move |&(rows, depth)| Self { value, rows, depth })
    }

    pub fn warp_columns(self) -> usize {
        128 / self.value.bytes
    }

    pub fn shared_bytes(self, warps: usize) -> usize {
        let padding = if self.value.bytes == 2 { 0 } else { 4 };
        let stages = if self.depth == 16 { 4 } else { 3 };
        let slice = ((self.rows + padding) * (self.depth + padding) * self.value.bytes)
            .next_multiple_of(1024);
        1024 + stages * (slice + warps * 128 * self.depth)
    }
}

/// The rows of a block that a lane can take at once in a product with a dense matrix.
pub fn strip_heights(value: Value, wide: bool) -> &'static [usize] {
    if wide && [Value::F32, Value::F64].contains(&value) {
        &[1, 2, 3, 4, 6, 8]
    } else {
        &[1, 4]
    }
}

/// `Load` and `Scan` in kernels/common, by number.
pub(super) const LOADS: [&str; 7] = ["Default", "Ca", "Cg", "Cs", "Cv", "Ldg", "Volatile"];
pub(super) const SCANS: [&str; 3] = ["Raking", "RakingMemoize", "WarpScans"];

/// The compile-time parameters of the merge-path kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MergeShape {
    pub threads: usize,
    pub items: usize,
    pub direct: bool,
    pub scan: u8,
    /// For a tile's offsets, columns, values and x.
    pub loads: [u8; 4],
}

impl MergeShape {
    /// The default policy, and one with smaller tiles that suits doubles.
    pub const BUILT_IN: [Self; 2] = [Self::plain(128, 7), Self::plain(64, 5)];

    const fn plain(threads: usize, items: usize) -> Self {
        Self {
            threads,
            items,
            direct: false,
            scan: 2,
            loads: [0; 4],
        }
    }
}
