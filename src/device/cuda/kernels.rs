//! Finds a kernel: in the embedded fatbins, or else by compiling the embedded source.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUresult};

use super::table::Kernel;
use super::{Gpu, failed_with, nvrtc};
use crate::device::lock;
use crate::device::settings::{KernelChoice, Settings};
use crate::error::{Error, Result};

mod embedded {
    /// The driver reads a fatbin's header in place.
    #[repr(C, align(16))]
    pub struct Aligned<Bytes: ?Sized>(pub Bytes);

    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

pub(in crate::device) use embedded::ARCHITECTURES;

/// A kernel loaded on one GPU. It is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    handle: usize,
    uses_hopper: bool,
}

impl Function {
    pub(super) fn handle(self) -> sys::CUfunction {
        self.handle as sys::CUfunction
    }

    /// Whether the kernel has bulk copies and overlapped launches compiled in, and is allowed them.
    pub fn uses_hopper(self) -> bool {
        self.uses_hopper
    }
}

#[derive(Default)]
pub(super) struct Modules {
    /// `None` for a fatbin that has no code for this GPU.
    fatbins: HashMap<&'static str, Option<usize>>,
    functions: HashMap<Kernel, Function>,
}

impl Gpu {
    /// The context must be current.
    pub(super) fn function(&self, kernel: Kernel) -> Result<Function> {
        let mut modules = lock(&self.modules);
        if let Some(&function) = modules.functions.get(&kernel) {
            return Ok(function);
        }
        let choice = Settings::get()?.kernels;
        let embedded = if choice == KernelChoice::Nvrtc { None } else { modules.fatbin(kernel.unit())? };
        let module = embedded.map_or_else(|| load(&self.compile(kernel)?), Ok)?;

        let name = CString::new(kernel.name()).expect("kernel names are identifiers");
        let (mut handle, mut compiled_for) = (null_mut(), 0);
        // SAFETY: the module is loaded, and the pointers are to locals.
        unsafe {
            driver!(cuModuleGetFunction(&mut handle, module as sys::CUmodule, name.as_ptr()))?;
            driver!(cuFuncGetAttribute(&mut compiled_for, Attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION, handle))?;
        }
        let uses_hopper = compiled_for >= 90 && choice != KernelChoice::Portable;
        Ok(*modules.functions.entry(kernel).or_insert(Function { handle: handle as usize, uses_hopper }))
    }

    fn compile(&self, kernel: Kernel) -> Result<Vec<u8>> {
        nvrtc::compile(&kernel.source(), embedded::HEADERS, self.architecture).map_err(|why| {
            let (name, architecture) = (kernel.name(), self.architecture);
            Error::NoKernel(format!(
                "{name} is needed for sm_{architecture}, this library was built for {ARCHITECTURES:?}, and {why}"
            ))
        })
    }
}

impl Modules {
    fn fatbin(&mut self, unit: &'static str) -> Result<Option<usize>> {
        if let Some(&module) = self.fatbins.get(unit) {
            return Ok(module);
        }
        let image = embedded::FATBINS.iter().find(|(name, _)| *name == unit);
        let loaded = image.map(|(_, image)| load(&image.0)).transpose();
        let unsuited = [CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU, CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION];
        let module = if unsuited.into_iter().any(|code| failed_with(&loaded, code)) { None } else { loaded? };
        Ok(*self.fatbins.entry(unit).or_insert(module))
    }
}

fn load(image: &[u8]) -> Result<usize> {
    let mut module = null_mut();
    // SAFETY: the image is a whole fatbin or cubin, and the pointer is to a local.
    unsafe { driver!(cuModuleLoadData(&mut module, image.as_ptr().cast()))? };
    Ok(module as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_kernel_has_its_own_name() {
        let names: HashSet<_> = Kernel::all().into_iter().map(Kernel::name).collect();
        assert_eq!(names.len(), Kernel::all().len());
    }

    #[test]
    #[ignore = "needs NVRTC; scripts/test runs it"]
    fn nvrtc_compiles_every_family_from_the_embedded_source() {
        let sample = Kernel::all().into_iter().filter(|kernel| match kernel {
            Kernel::SpmvFixedShape(_) => {
                ["_1x1_", "_4x4_col"].iter().any(|shape| kernel.name().contains(shape))
            }
            _ => true,
        });
        let source: String = sample.filter(|kernel| kernel.unit() != "c32").map(Kernel::source).collect();
        let cubin = nvrtc::compile(&source, embedded::HEADERS, 90).unwrap();
        let name = b"ashlar_spmv_4x4_col_f16";
        assert!(cubin.starts_with(b"\x7fELF") && cubin.windows(name.len()).any(|window| window == name));

        let log = nvrtc::compile("int broken = undeclared;", &[], 90).unwrap_err();
        assert!(log.contains("undeclared"), "{log}");
    }
}
