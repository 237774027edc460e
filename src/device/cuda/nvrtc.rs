//! Run-time compilation. NVRTC is loaded by hand because cudarc looks for one major version only.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use super::table::machine_name;
use crate::error::{Error, Result};

const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_120_0.dll", "nvrtc64_130_0.dll"]
} else {
    &["libnvrtc.so.12", "libnvrtc.so.13", "libnvrtc.so"]
};

// SAFETY: NVRTC's initialisers have no preconditions.
static NVRTC: LazyLock<Option<Library>> =
    LazyLock::new(|| NAMES.iter().find_map(|name| unsafe { Library::new(*name) }.ok()));

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;

pub(super) enum Output {
    Cubin,
    #[cfg(test)]
    Ptx,
}

/// Fails with [`Error::Compile`] and the compiler's log, or with [`Error::NoKernel`] if NVRTC is unusable.
pub(super) fn compile(
    source: &str,
    headers: &[(&str, &str)],
    architecture: u32,
    wanted: Output,
) -> Result<Vec<u8>> {
    let library = NVRTC
        .as_ref()
        .ok_or_else(|| Error::NoKernel(format!("NVRTC ({}) was not found", NAMES.join(", "))))?;
    let source = CString::new(source).map_err(|_| Error::Compile("the source holds a zero byte".into()))?;
    let getter = match wanted {
        Output::Cubin => "nvrtcGetCUBIN",
        #[cfg(test)]
        Output::Ptx => "nvrtcGetPTX",
    };
    let (_names, names) = c_strings(headers.iter().map(|header| header.0));
    let (_texts, texts) = c_strings(headers.iter().map(|header| header.1));
    let target = format!("--gpu-architecture=sm_{}", machine_name(architecture));
    // Without the last, NVRTC takes a generic lambda for host code.
    let (_options, options) =
        c_strings([target.as_str(), "--std=c++17", "--device-as-default-execution-space"].into_iter());

    let missing = |error| Error::NoKernel(format!("NVRTC is not usable: {error}"));
    // SAFETY: the signatures are those of nvrtc.h, the strings outlive the calls, and each output is
    // read into a vector of the size that NVRTC gave for it.
    unsafe {
        let create = library.get::<Create>("nvrtcCreateProgram").map_err(missing)?;
        let compile = library.get::<Compile>("nvrtcCompileProgram").map_err(missing)?;
        let destroy = library.get::<Destroy>("nvrtcDestroyProgram").map_err(missing)?;
        let (mut program, count) = (null_mut(), headers.len() as c_int);
        match create(
            &mut program,
            source.as_ptr(),
            c"kernel.cu".as_ptr(),
            count,
            texts.as_ptr(),
            names.as_ptr(),
        ) {
            0 => {}
            code => return Err(Error::NoKernel(format!("nvrtcCreateProgram failed with code {code}"))),
        }
        let output = |getter: &str| {
            let mut size = 0;
            library.get::<GetSize>(&format!("{getter}Size")).map_err(missing)?(program, &mut size);
            let mut bytes = vec![0; size];
            match library.get::<GetBytes>(getter).map_err(missing)?(program, bytes.as_mut_ptr()) {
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

/// The strings, and pointers to them.
fn c_strings<'a>(texts: impl Iterator<Item = &'a str>) -> (Vec<CString>, Vec<*const c_char>) {
    let owned: Vec<_> =
        texts.map(|text| CString::new(text).expect("embedded text has no zero byte")).collect();
    let pointers = owned.iter().map(|text| text.as_ptr()).collect();
    (owned, pointers)
}
