//! Loads the NVIDIA driver, and calls it.
//!
//! cudarc gives the types and each function's signature, but does not make the calls, for two
//! reasons. It prefers `libcuda.so`, which is often a toolkit's stub. And it returns an enum that
//! lacks the codes of newer drivers, so receiving one of those would be undefined behaviour.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{LazyLock, OnceLock};

use cudarc::driver::sys::CUresult;
use libloading::Library;

use crate::error::{Error, Result};

/// Calls a driver function and turns its failure into an error that names it. Use it in an `unsafe`
/// block.
macro_rules! driver {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::driver::check(
            stringify!($function),
            driver!(@code $function($($argument),*)),
        )
    };
    // The same, giving the driver's own code.
    (@code $function:ident($($argument:expr),*)) => {{
        static ENTRY: $crate::device::cuda::driver::Entry =
            $crate::device::cuda::driver::Entry::new(stringify!($function));
        let declared: unsafe fn($(driver!(@type $argument)),*) -> _ = cudarc::driver::sys::$function;
        match ENTRY.like(declared) {
            Some(function) => function($($argument),*),
            None => cudarc::driver::sys::CUresult::CUDA_ERROR_NOT_FOUND as u32,
        }
    }};
    (@type $argument:expr) => { _ };
}

/// The driver installs the first name on Linux. A toolkit's stub has the second.
const NAMES: &[&str] = if cfg!(windows) {
    &["nvcuda.dll"]
} else {
    &["libcuda.so.1", "libcuda.so"]
};

struct Driver {
    library: Library,
    version: u32,
}

/// The first library that answers as a driver, or why there is none.
static DRIVER: LazyLock<Result<Driver, String>> = LazyLock::new(|| {
    let mut problem = String::from("no NVIDIA driver was found");
    for name in NAMES {
        // SAFETY: the driver's initialisers have no preconditions.
        let Ok(library) = (unsafe { Library::new(*name) }) else {
            continue;
        };
        let mut version = 0;
        // SAFETY: the signature is that of cuda.h, and the function needs no initialisation.
        let answer = unsafe {
            library
                .get::<unsafe extern "C" fn(*mut c_int) -> u32>("cuDriverGetVersion")
                .map(|get| get(&mut version))
        };
        problem = match answer {
            Ok(0) => {
                return Ok(Driver {
                    library,
                    version: version as u32,
                });
            }
            Ok(code) if code == CUresult::CUDA_ERROR_STUB_LIBRARY as u32 => {
                format!("no NVIDIA driver was found: {name} is a CUDA toolkit's stub")
            }
            _ => format!("no NVIDIA driver was found: {name} does not answer as one"),
        };
    }
    Err(problem)
});

/// The newest CUDA version that the driver supports, as 1000 major + 10 minor; or why there is no
/// driver.
pub(super) fn version() -> Result<u32, String> {
    DRIVER
        .as_ref()
        .map(|driver| driver.version)
        .map_err(String::clone)
}

/// A version of CUDA as people write it.
pub(super) fn version_name(version: u32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

/// The type of one of cudarc's functions.
pub(super) trait Declared {
    /// The type of the driver's function of that name.
    type Exported: Copy;
}

macro_rules! declare_for_arguments {
    ($(($($argument:ident),*))*) => {
        $(impl<$($argument),*> Declared for unsafe fn($($argument),*) -> CUresult {
            type Exported = unsafe extern "C" fn($($argument),*) -> u32;
        })*
    };
}

declare_for_arguments!(()(A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E, F));

/// A function of the driver, which is looked up on first use.
pub(super) struct Entry {
    name: &'static str,
    address: OnceLock<Option<unsafe extern "C" fn()>>,
}

impl Entry {
    pub const fn new(name: &'static str) -> Self {
        Self {
            name,
            address: OnceLock::new(),
        }
    }

    /// The function, if there is a driver and it has it.
    ///
    /// # Safety
    /// The argument must be cudarc's function of the same name.
    pub unsafe fn like<F: Declared>(&self, _declared: F) -> Option<F::Exported> {
        // SAFETY: the caller's promise.
        unsafe { self.with_type() }
    }

    /// # Safety
    /// `F` must be the type of a pointer to the function.
    unsafe fn with_type<F: Copy>(&self) -> Option<F> {
        // SAFETY: the library is never unloaded, and the pointer is called only with its true type.
        let look_up = || unsafe {
            DRIVER
                .as_ref()
                .ok()?
                .library
                .get(self.name)
                .ok()
                .map(|symbol| *symbol)
        };
        // SAFETY: the caller's promise.
        self.address
            .get_or_init(look_up)
            .map(|address| unsafe { std::mem::transmute_copy(&address) })
    }
}

#[inline]
pub(super) fn check(call: &'static str, code: u32) -> Result<()> {
    if code == 0 {
        Ok(())
    } else {
        Err(Error::Cuda {
            call,
            code,
            description: describe(code),
        })
    }
}

#[cold]
fn describe(code: u32) -> String {
    static ENTRY: Entry = Entry::new("cuGetErrorString");
    let mut text = std::ptr::null();
    // SAFETY: the signature is that of cuda.h. The driver stores null or a pointer to a static
    // string.
    unsafe {
        if let Some(get) = ENTRY.with_type::<unsafe extern "C" fn(u32, *mut *const c_char) -> u32>()
        {
            get(code, &mut text);
        }
        if text.is_null() {
            "unknown error".into()
        } else {
            CStr::from_ptr(text).to_string_lossy().into_owned()
        }
    }
}

/// Whether the driver failed in this particular way.
pub(super) fn failed_with<T>(result: &Result<T>, expected: CUresult) -> bool {
    matches!(result, Err(Error::Cuda { code, .. }) if *code == expected as u32)
}
