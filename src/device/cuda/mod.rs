//! The CUDA backend: thin, checked wrappers over the driver. Nothing else in the crate names cudarc.

#[macro_use]
mod driver;

mod fence;
mod gpu;
mod kernels;
mod memory;
mod nvrtc;
mod queue;
mod stream;
#[path = "../../../kernels/table.rs"]
pub(crate) mod table;
#[path = "../../../kernels/target.rs"]
mod target;
pub(crate) mod time_slice;
mod value;

use driver::failed_with;
pub(super) use fence::{Fence, History};
pub(crate) use gpu::{Gpu, Limits};
pub(super) use gpu::{discover, driver_version};
pub(super) use kernels::ARCHITECTURES;
pub(crate) use kernels::Function;
#[cfg(test)]
pub(crate) use kernels::ptx;
pub(super) use memory::GpuMemory;
pub(crate) use queue::{Launch, Queue};
pub(super) use stream::{NativeEvent, NativeStream};
pub(crate) use value::{Factor, kernel_value};
