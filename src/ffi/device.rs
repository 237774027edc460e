//! The library and its devices.

use std::ffi::c_char;

use interoptopus::ffi;

use super::arguments::{self, Output};
use super::guard::{guard, lend};
use crate::device::Device;

/// The version of the CUDA driver interface that the library is written against.
const CUDA_INTERFACE: i32 = 12000;

/// Gives the library's version, such as "0.1.0".
#[ffi]
pub unsafe fn ashlar_version(version: *mut *const c_char) -> i32 {
    guard(|| unsafe { Output::new("version", version) }?.set(lend(env!("CARGO_PKG_VERSION"))))
}

/// Gives the GPU architectures that this build has kernels for, such as "80,90"; "" if it has none.
#[ffi]
pub unsafe fn ashlar_compiled_architectures(architectures: *mut *const c_char) -> i32 {
    guard(|| {
        let numbers: Vec<_> = Device::compiled_architectures()
            .iter()
            .map(u32::to_string)
            .collect();
        unsafe { Output::new("architectures", architectures) }?.set(lend(&numbers.join(",")))
    })
}

/// Gives the newest CUDA version that the driver supports, and the version that the library uses,
/// as 1000 major + 10 minor. Both are 0 with no driver.
#[ffi]
pub unsafe fn ashlar_cuda_versions(driver: *mut i32, used: *mut i32) -> i32 {
    guard(|| {
        let (driver, used) =
            unsafe { (Output::new("driver", driver)?, Output::new("used", used)?) };
        driver.set(Device::driver_version() as i32)?;
        used.set(if Device::driver_version() == 0 {
            0
        } else {
            CUDA_INTERFACE
        })
    })
}

/// Gives the number of GPUs: 0 with no usable driver, or when ASHLAR_DEVICE asks for the CPU.
#[ffi]
pub unsafe fn ashlar_gpu_count(count: *mut i32) -> i32 {
    guard(|| unsafe { Output::new("count", count) }?.set(Device::gpu_count() as i32))
}

/// Gives 1 if the GPU with this ordinal exists and the library has kernels that run on it, and
/// else 0.
#[ffi]
pub unsafe fn ashlar_gpu_is_usable(ordinal: i32, usable: *mut i32) -> i32 {
    guard(|| {
        let usable = unsafe { Output::new("usable", usable) }?;
        usable.set(
            Device::gpu_with_kernels(arguments::size("ordinal", ordinal.into())?)
                .is_ok()
                .into(),
        )
    })
}

/// Gives the device that the environment variable ASHLAR_DEVICE names; without it, the first GPU
/// that has kernels, or else the CPU. `reason`, which may be null, receives why.
#[ffi]
pub unsafe fn ashlar_device_preferred(device: *mut i32, reason: *mut *const c_char) -> i32 {
    guard(|| {
        let device = unsafe { Output::new("device", device) }?;
        let preferred = Device::preferred()?;
        if let Ok(reason) = unsafe { Output::new("reason", reason) } {
            reason.set(lend(Device::selection_reason()?))?;
        }
        device.set(arguments::device_code(preferred))
    })
}

/// Gives a device's model name.
#[ffi]
pub unsafe fn ashlar_device_name(device: i32, name: *mut *const c_char) -> i32 {
    guard(|| unsafe { Output::new("name", name) }?.set(lend(arguments::device(device)?.name())))
}

/// Waits for all work on a device, the library's or not.
#[ffi]
pub fn ashlar_device_synchronize(device: i32) -> i32 {
    guard(|| Ok(arguments::device(device)?.synchronize()?))
}

/// Gives 1 if `device` is a GPU that can reach the memory of `peer`, another GPU, and else 0. If it
/// can and `enable` is nonzero, it may from now on, and copies between the two bypass the host.
#[ffi]
pub unsafe fn ashlar_device_peer_access(
    device: i32,
    peer: i32,
    enable: i32,
    possible: *mut i32,
) -> i32 {
    guard(|| {
        let possible = unsafe { Output::new("possible", possible) }?;
        possible.set(
            arguments::device(device)?
                .peer_access(arguments::device(peer)?, enable != 0)?
                .into(),
        )
    })
}
