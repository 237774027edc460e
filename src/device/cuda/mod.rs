//! The CUDA backend: thin, checked wrappers over the driver. Nothing else in the crate names cudarc.

/// Calls a driver function and turns its failure into an error that names it. Use it in an `unsafe` block.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::check(stringify!($function), cudarc::driver::sys::$function($($argument),*))
    };
}

mod fence;
mod gpu;
mod kernels;
mod memory;
mod nvrtc;
mod queue;
mod stream;
#[path = "../../../kernels/table.rs"]
pub(crate) mod table;
mod value;

use std::ffi::CStr;

use cudarc::driver::sys;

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

use crate::error::{Error, Result};

fn check(call: &'static str, result: sys::CUresult) -> Result<()> {
    if result == sys::CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = std::ptr::null();
    // SAFETY: the driver stores null or a pointer to a static string.
    let description = unsafe {
        sys::cuGetErrorString(result, &mut text);
        if text.is_null() {
            "unknown error".into()
        } else {
            CStr::from_ptr(text).to_string_lossy().into_owned()
        }
    };
    Err(Error::Cuda { call, code: result as u32, description })
}

/// Whether the driver failed in this particular way.
fn failed_with<T>(result: &Result<T>, expected: sys::CUresult) -> bool {
    matches!(result, Err(Error::Cuda { code, .. }) if *code == expected as u32)
}
