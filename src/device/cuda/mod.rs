//! The CUDA backend: thin, checked wrappers over the driver. Nothing else in the crate names
//! cudarc.

#[macro_use]
mod driver;

mod fence;
mod gpu;
pub(crate) mod kernels;
mod launch;
mod memory;
mod modules;
mod nvrtc;
#[allow(dead_code, reason = "the build script uses the rest")]
#[path = "../../../kernels/ptx_names.rs"]
mod ptx_names;
mod queue;
mod stream;
#[path = "../../../kernels/table.rs"]
pub(crate) mod table;
#[path = "../../../kernels/target.rs"]
mod target;
pub(crate) mod time_slice;

use driver::failed_with;
pub(super) use fence::{Fence, History};
pub(crate) use gpu::{Gpu, Limits};
pub(super) use gpu::{discover, driver_version};
pub(crate) use launch::{Launch, PlainKernel, Shape, instance, kernel_value};
pub(super) use memory::GpuMemory;
pub(super) use modules::ARCHITECTURES;
pub(crate) use modules::Function;
#[cfg(test)]
pub(crate) use modules::ptx;
pub(super) use queue::Queue;
pub(super) use stream::{NativeEvent, NativeStream};
