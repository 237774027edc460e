//! Element types and single values, as kernels take them.

use num_complex::Complex64;

use super::table::Value;
use crate::scalar::ElementType;

pub(crate) fn kernel_value(element: ElementType) -> Value {
    match element {
        ElementType::F32 => Value::F32,
        ElementType::F64 => Value::F64,
        ElementType::ComplexF32 => Value::C32,
        ElementType::ComplexF64 => Value::C64,
        ElementType::F16 => Value::F16,
        ElementType::BF16 => Value::BF16,
        ElementType::I32 => Value::I32,
        ElementType::I64 => Value::I64,
        ElementType::U8 => Value::U8,
    }
}

/// One value of a kernel's type of sums, in a field of 16 bytes.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) union Factor {
    single: [f32; 2],
    double: [f64; 2],
    int: i32,
    long: i64,
}

impl Factor {
    /// An integer type takes the nearest value, so an infinity gives its end.
    pub fn new(value: Complex64, element: ElementType) -> Self {
        match element {
            ElementType::F64 | ElementType::ComplexF64 => Self { double: [value.re, value.im] },
            ElementType::I32 => Self { int: value.re as i32 },
            ElementType::I64 => Self { long: value.re as i64 },
            _ => Self { single: [value.re as f32, value.im as f32] },
        }
    }
}
