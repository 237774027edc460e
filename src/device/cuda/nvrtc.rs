//! Run-time compilation. NVRTC is loaded by hand because cudarc looks for one major version only.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use super::driver::version_name;
use super::target::Target;
use crate::error::{Error, Result};

const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_120_0.dll", "nvrtc64_130_0.dll"]
} else {
    &["libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so"]
};

const OLDEST_VERSION: u32 = 12000;

/// Every one that loads. A machine may have several, of which only some suit its GPU and its
/// driver.
static INSTALLED: LazyLock<Vec<Nvrtc>> =
    LazyLock::new(|| NAMES.iter().filter_map(|name| Nvrtc::load(name)).collect());

type GetVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
type GetIntegers = unsafe extern "C" fn(*mut c_int) -> c_int;
type Program = *mut c_void;
type Strings = *const *const c_char;
type Create = unsafe extern "C" fn(
    *mut Program,
    *const c_char,
    *const c_char,
    c_int,
    Strings,
    Strings,
) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

pub(super) struct Nvrtc {
    library: Library,
    support: Support,
}

/// What one NVRTC can compile for.
struct Support {
    /// 1000 major + 10 minor.
    version: u32,
    architectures: Vec<u32>,
}

impl Support {
    /// The best code that it can make for a GPU under a driver.
    fn best_target(&self, gpu: u32, driver: u32) -> Option<Target> {
        let targets = self
            .architectures
            .iter()
            .flat_map(|&number| [Target::Ptx(number), Target::Machine(number)]);
        targets
            .filter(|target| {
                self.version >= OLDEST_VERSION && target.runs_on(gpu, self.version, driver)
            })
            .max()
    }
}

impl Nvrtc {
    fn load(name: &str) -> Option<Self> {
        // SAFETY: NVRTC's initialisers have no preconditions. The signatures are those of nvrtc.h,
        // and the list of architectures has the length that NVRTC gave for it.
        unsafe {
            let library = Library::new(name).ok()?;
            let succeeded = |code: c_int| (code == 0).then_some(());
            let mut major = 0;
            let mut minor = 0;
            let mut count = 0;
            succeeded(library.get::<GetVersion>("nvrtcVersion").ok()?(
                &mut major, &mut minor,
            ))?;
            succeeded(library
                .get::<GetIntegers>("nvrtcGetNumSupportedArchs")
                .ok()?(&mut count))?;
            let mut architectures = vec![0u32; count as usize];
            succeeded(library.get::<GetIntegers>("nvrtcGetSupportedArchs").ok()?(
                architectures.as_mut_ptr().cast(),
            ))?;
            Some(Self {
                library,
                support: Support {
                    version: (1000 * major + 10 * minor) as u32,
                    architectures,
                },
            })
        }
    }

    /// The NVRTC that makes the best code for a GPU of this compute capability under this driver,
    /// and that code's target; or why there is none.
    pub fn choose(gpu: u32, driver: u32) -> Result<(&'static Self, Target), String> {
        let usable = INSTALLED
            .iter()
            .filter_map(|nvrtc| Some((nvrtc, nvrtc.support.best_target(gpu, driver)?)));
        // Among equals, the first of the names wins.
        usable
            .rev()
            .max_by_key(|(_, target)| *target)
            .ok_or_else(|| {
                if INSTALLED.is_empty() {
                    return format!("NVRTC ({}) was not found", NAMES.join(", "));
                }
                let versions: BTreeSet<_> = INSTALLED
                    .iter()
                    .map(|nvrtc| version_name(nvrtc.support.version))
                    .collect();
                format!(
                    "NVRTC {} cannot compile for that GPU and driver",
                    Vec::from_iter(versions).join(" and ")
                )
            })
    }

    /// Fails with [`Error::Compile`] and the compiler's log, or with [`Error::NoKernel`] if NVRTC
    /// is unusable.
    pub fn compile(
        &self,
        source: &str,
        headers: &[(&str, &str)],
        target: Target,
    ) -> Result<Vec<u8>> {
        let library = &self.library;
        let source = CString::new(source)
            .map_err(|_| Error::Compile("the source holds a zero byte".into()))?;
        let getter = match target {
            Target::Machine(_) => "nvrtcGetCUBIN",
            Target::Ptx(_) => "nvrtcGetPTX",
        };
        let (_names, names) = c_strings(headers.iter().map(|header| header.0));
        let (_texts, texts) = c_strings(headers.iter().map(|header| header.1));
        let target = format!("--gpu-architecture={}", target.name());
        // Without the last, NVRTC takes a generic lambda for host code.
        let (_options, options) = c_strings(
            [
                target.as_str(),
                "--std=c++17",
                "--device-as-default-execution-space",
            ]
            .into_iter(),
        );

        let missing = |error| Error::NoKernel(format!("NVRTC is not usable: {error}"));
        // SAFETY: the signatures are those of nvrtc.h, the strings outlive the calls, and each
        // output is read into a vector of the size that NVRTC gave for it.
        unsafe {
            let create = library
                .get::<Create>("nvrtcCreateProgram")
                .map_err(missing)?;
            let compile = library
                .get::<Compile>("nvrtcCompileProgram")
                .map_err(missing)?;
            let destroy = library
                .get::<Destroy>("nvrtcDestroyProgram")
                .map_err(missing)?;
            let mut program = null_mut();
            let count = headers.len() as c_int;
            match create(
                &mut program,
                source.as_ptr(),
                c"kernel.cu".as_ptr(),
                count,
                texts.as_ptr(),
                names.as_ptr(),
            ) {
                0 => {}
                code => {
                    return Err(Error::NoKernel(format!(
                        "nvrtcCreateProgram failed with code {code}"
                    )));
                }
            }
            let output = |getter: &str| {
                let mut size = 0;
                library
                    .get::<GetSize>(&format!("{getter}Size"))
                    .map_err(missing)?(program, &mut size);
                let mut bytes = vec![0; size];
                match library.get::<GetBytes>(getter).map_err(missing)?(program, bytes.as_mut_ptr())
                {
                    0 => Ok(bytes),
                    code => Err(Error::NoKernel(format!("{getter} failed with code {code}"))),
                }
            };
            let result = match compile(program, options.len() as c_int, options.as_ptr()) {
                0 => output(getter),
                _ => output("nvrtcGetProgramLog").and_then(|log| {
                    Err(Error::Compile(format!(
                        "NVRTC failed:\n{}",
                        String::from_utf8_lossy(&log).trim_end_matches('\0')
                    )))
                }),
            };
            destroy(&mut program);
            result
        }
    }
}

/// The strings, and pointers to them.
fn c_strings<'a>(texts: impl Iterator<Item = &'a str>) -> (Vec<CString>, Vec<*const c_char>) {
    let owned: Vec<_> = texts
        .map(|text| CString::new(text).expect("embedded text has no zero byte"))
        .collect();
    let pointers = owned.iter().map(|text| text.as_ptr()).collect();
    (owned, pointers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compiler_serves_only_the_gpus_and_drivers_that_can_run_its_code() {
        let older = Support {
            version: 12040,
            architectures: vec![75, 80, 86, 87, 89, 90],
        };
        let newer = Support {
            version: 13000,
            architectures: vec![75, 80, 86, 87, 89, 90, 100, 120],
        };
        assert_eq!(older.best_target(86, 12000), Some(Target::Machine(86)));
        assert_eq!(newer.best_target(86, 12090), None);
        assert_eq!(older.best_target(120, 13000), Some(Target::Ptx(90)));
        assert_eq!(newer.best_target(121, 13000), Some(Target::Machine(120)));
        assert_eq!(
            Support {
                version: 11080,
                ..older
            }
            .best_target(86, 12000),
            None
        );
    }
}
