//! The kernels' arguments as Rust types. The build script writes them from the declarations in
//! kernels/, which is where to look for what a field means.

use super::launch::{Arguments, PlainKernel, kernel_value, put};
use super::table::{Family, Kernel, Plain, Value};
use crate::device::{Pod, View, ViewMut};
use crate::scalar::{Element, Scalar};

include!(concat!(env!("OUT_DIR"), "/declarations.rs"));

/// Every kernel that the fatbins hold.
pub(crate) fn embedded() -> Vec<Kernel> {
    Kernel::embedded(PLAIN, FAMILIES)
}

impl Divisor {
    pub fn new(value: usize) -> Self {
        Self {
            value: value as i32,
            reciprocal: (1u32 << 31).div_ceil(value as u32),
        }
    }
}
