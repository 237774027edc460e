//! Finds a kernel: in the embedded fatbins, or else by compiling the embedded source.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::CString;
use std::io::Read;
use std::ptr::null_mut;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute, CUresult};

use super::driver::version_name;
use super::nvrtc::Nvrtc;
use super::table::{Argument, Kernel};
use super::target::Target;
use super::{Gpu, driver_version, failed_with, kernels};
use crate::device::lock;
use crate::device::settings::{KernelChoice, Settings};
use crate::error::{Error, Result};

mod embedded {
    use super::Target;

    /// The driver reads a fatbin's header in place.
    #[repr(C, align(16))]
    pub struct Aligned<Bytes: ?Sized>(pub Bytes);

    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

pub(in crate::device) use embedded::ARCHITECTURES;

/// The best of the embedded kernels' targets that runs on a GPU of this compute capability.
pub(super) fn embedded_target(capability: u32) -> Option<Target> {
    let targets = embedded::FATBINS.iter().map(|(target, ..)| *target);
    targets
        .filter(|target| target.runs_on(capability, embedded::TOOLKIT, driver_version()))
        .max()
}

/// A kernel loaded on one GPU. It is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    handle: usize,
    uses_hopper: bool,
    pub(super) argument: Argument,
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
    /// The callers' own kernels, by their source.
    sources: HashMap<String, Function>,
}

impl Gpu {
    /// Why no kernel can run on this GPU, if none can.
    pub(in crate::device) fn lack_of_kernels(&self) -> Option<String> {
        if self.target.is_some() {
            return None;
        }
        let why_not_compiled = Nvrtc::choose(self.capability, driver_version()).err()?;
        let built = match ARCHITECTURES {
            [] => "has no kernels".into(),
            all => format!(
                "has kernels for {all:?} from CUDA {}",
                version_name(embedded::TOOLKIT)
            ),
        };
        let gpu = self.introduction();
        let driver = version_name(driver_version());
        Some(format!(
            "{gpu} and a driver for CUDA {driver}, but this build {built}, and {why_not_compiled}"
        ))
    }

    pub(super) fn function(&self, kernel: Kernel) -> Result<Function> {
        static EMBEDDED: LazyLock<Vec<Kernel>> = LazyLock::new(kernels::embedded);
        let mut modules = lock(&self.modules);
        if let Some(&function) = modules.functions.get(&kernel) {
            return Ok(function);
        }
        let _context = self.enter()?;
        let is_embedded = EMBEDDED.contains(&kernel);
        let use_fatbin = is_embedded && Settings::get()?.kernels != KernelChoice::Nvrtc;
        let target = self.target.filter(|_| use_fatbin);
        let module =
            match target.map_or(Ok(None), |target| modules.fatbin(target, kernel.unit()))? {
                Some(module) => module,
                None => self.compile(&kernel.source()).map_err(|why| match why {
                    Error::NoKernel(why) | Error::Compile(why) => {
                        let built = if is_embedded { ARCHITECTURES } else { &[] };
                        let name = kernel.name();
                        let wanted = self.capability;
                        Error::NoKernel(format!(
                            "{name} is needed for sm_{wanted}, is built in for {built:?}, and {why}"
                        ))
                    }
                    other => other,
                })?,
            };
        let function = find(module, &kernel.name(), kernel.argument())?;
        if kernel.takes_all_shared_memory() {
            let most = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe {
                driver!(cuFuncSetAttribute(
                    function.handle(),
                    most,
                    self.limits.shared_bytes as i32
                ))?
            };
        }
        Ok(*modules.functions.entry(kernel).or_insert(function))
    }

    pub(super) fn function_from_source(
        &self,
        source: &str,
        name: &str,
        argument: Argument,
    ) -> Result<Function> {
        let mut modules = lock(&self.modules);
        if let Some(&function) = modules.sources.get(source) {
            return Ok(function);
        }
        let _context = self.enter()?;
        let function = find(self.compile(source)?, name, argument)?;
        Ok(*modules.sources.entry(source.into()).or_insert(function))
    }

    fn compile(&self, source: &str) -> Result<usize> {
        let (nvrtc, target) =
            Nvrtc::choose(self.capability, driver_version()).map_err(Error::NoKernel)?;
        load(&nvrtc.compile(source, embedded::HEADERS, target)?)
    }
}

fn find(module: usize, name: &str, argument: Argument) -> Result<Function> {
    let name = CString::new(name).expect("kernel names are identifiers");
    let mut handle = null_mut();
    let mut compiled_for = 0;
    // SAFETY: the module is loaded, and the pointers are to locals.
    unsafe {
        driver!(cuModuleGetFunction(
            &mut handle,
            module as sys::CUmodule,
            name.as_ptr()
        ))?;
        driver!(cuFuncGetAttribute(
            &mut compiled_for,
            Attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION,
            handle
        ))?;
    }
    let uses_hopper = compiled_for >= 90 && Settings::get()?.kernels != KernelChoice::Portable;
    Ok(Function {
        handle: handle as usize,
        uses_hopper,
        argument,
    })
}

/// The PTX that NVRTC makes of a source that may include the library's headers. It needs no GPU.
#[cfg(test)]
pub(crate) fn ptx(source: &str) -> Result<String> {
    let (nvrtc, _) = Nvrtc::choose(90, u32::MAX).map_err(Error::NoKernel)?;
    let bytes = nvrtc.compile(source, embedded::HEADERS, Target::Ptx(90))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Modules {
    fn fatbin(&mut self, target: Target, unit: &'static str) -> Result<Option<usize>> {
        if let Some(&module) = self.fatbins.get(unit) {
            return Ok(module);
        }
        let image = embedded::FATBINS
            .iter()
            .find(|fatbin| (fatbin.0, fatbin.1) == (target, unit));
        let loaded = image
            .map(|(.., image)| load(&unpacked(target, &image.0)?))
            .transpose();
        let unsuited = [
            CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU,
            CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
        ];
        let module = if unsuited.into_iter().any(|code| failed_with(&loaded, code)) {
            None
        } else {
            loaded?
        };
        Ok(*self.fatbins.entry(unit).or_insert(module))
    }
}

const FATBIN_MAGIC: [u8; 4] = 0xba55_ed50u32.to_le_bytes();

/// A fatbin as it was embedded, or from the LZMA stream that stands in its place.
fn unpacked(target: Target, image: &[u8]) -> Result<Cow<'_, [u8]>> {
    if image.starts_with(&FATBIN_MAGIC) {
        return Ok(image.into());
    }
    let mut fatbin = Vec::new();
    lzma_rust2::LzmaReader::new_mem_limit(image, u32::MAX, None)
        .and_then(|mut reader| reader.read_to_end(&mut fatbin))
        .map_err(|error| {
            Error::NoKernel(format!("the embedded kernels cannot be unpacked: {error}"))
        })?;
    Ok(match target {
        Target::Ptx(_) => super::ptx_names::from_relative(&fatbin).into(),
        Target::Machine(_) => fatbin.into(),
    })
}

fn load(image: &[u8]) -> Result<usize> {
    let mut module = null_mut();
    // SAFETY: the image is a whole fatbin, a cubin or PTX that ends in a zero byte, and the pointer
    // is to a local.
    unsafe { driver!(cuModuleLoadData(&mut module, image.as_ptr().cast()))? };
    Ok(module as usize)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_kernel_has_its_own_name() {
        let names: HashSet<_> = kernels::embedded().into_iter().map(Kernel::name).collect();
        assert_eq!(names.len(), kernels::embedded().len());
    }

    #[test]
    fn each_gpu_gets_the_best_code_that_it_can_run() {
        use Target::{Machine, Ptx};
        let best = |targets: &[Target], gpu, toolkit, driver| {
            targets
                .iter()
                .copied()
                .filter(|target| target.runs_on(gpu, toolkit, driver))
                .max()
        };
        let x64 = [
            Machine(75),
            Machine(80),
            Machine(90),
            Machine(100),
            Machine(120),
            Ptx(90),
        ];
        for (gpu, expected) in [
            (75, 75),
            (86, 80),
            (89, 80),
            (90, 90),
            (103, 100),
            (121, 120),
        ] {
            assert_eq!(best(&x64, gpu, 12090, 12000), Some(Machine(expected)));
        }
        // Orin runs no other GPU's code, and no other GPU runs Orin's.
        assert_eq!(best(&x64, 87, 12090, 13000), None);
        assert_eq!(
            best(&[Machine(80), Machine(87)], 87, 12090, 12020),
            Some(Machine(87))
        );
        assert_eq!(
            best(&[Machine(80), Machine(87)], 89, 12090, 12020),
            Some(Machine(80))
        );
        // PTX needs a driver as new as its compiler, and machine code one of the same major
        // version.
        assert_eq!(best(&x64, 110, 12090, 13000), Some(Ptx(90)));
        assert_eq!(best(&x64, 101, 12090, 12080), None);
        assert_eq!(best(&x64, 90, 13000, 12090), None);
    }

    #[test]
    #[ignore = "needs a build with nvcc; scripts/test runs it"]
    fn nvcc_made_a_fatbin_for_every_unit() {
        let units: HashSet<_> = kernels::embedded().into_iter().map(Kernel::unit).collect();
        assert_eq!(
            units,
            embedded::FATBINS.iter().map(|fatbin| fatbin.1).collect()
        );
        assert!(embedded::FATBINS.iter().all(|(target, _, image)| {
            unpacked(*target, &image.0)
                .unwrap()
                .starts_with(&FATBIN_MAGIC)
        }));
    }

    #[test]
    #[ignore = "needs NVRTC; scripts/test runs it"]
    fn nvrtc_compiles_every_family_from_the_embedded_source() {
        let sample = kernels::embedded()
            .into_iter()
            .filter(|kernel| match kernel {
                Kernel::SpmvFixedShape(_) => ["_1x1_", "_4x4_col"]
                    .iter()
                    .any(|shape| kernel.name().contains(shape)),
                _ => true,
            });
        let sample: Vec<_> = sample
            .filter(|kernel| {
                ["primitives", "f16", "c64"].contains(&kernel.unit())
                    || kernel.name().ends_with("_c64")
            })
            .collect();
        let compiled = ptx(&sample
            .iter()
            .map(|kernel| kernel.source())
            .collect::<String>())
        .unwrap();
        for kernel in sample {
            assert!(
                compiled.contains(&format!(".entry {}(", kernel.name())),
                "{kernel:?}"
            );
        }
        assert!(matches!(ptx("int broken = undeclared;"),
                Err(Error::Compile(log)) if log.contains("undeclared")));
    }
}
