//! Finds an MPI library, and tells whether a launcher started this process.

use std::env;
use std::ffi::{OsString, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

use libloading::Library;

use super::{Mpi, standard_abi};
use crate::error::{Error, Result};

/// It names a library with the standard ABI, or one that was compiled from ashlar_mpi.h.
const VARIABLE: &str = "ASHLAR_MPI_LIBRARY";

const STANDARD_NAME: &str = if cfg!(windows) {
    "mpi_abi.dll"
} else if cfg!(target_os = "macos") {
    "libmpi_abi.1.dylib"
} else {
    "libmpi_abi.so.1"
};

const ADVICE: &str = "Install MPICH 5 or another MPI with the standard ABI, and use its mpiexec. \
    For any other MPI, compile ashlar_mpi.h as that header says, and set ASHLAR_MPI_LIBRARY";

/// The MPI that is installed, if there is one.
pub(in crate::ranks) fn installed() -> Result<Option<Mpi>> {
    static INSTALLED: OnceLock<Result<Option<Mpi>, String>> = OnceLock::new();
    let find = || match env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        Some(path) => load(&path).map(Some).map_err(|why| {
            let path = path.display();
            format!("{VARIABLE} is `{path}`, which cannot be used: {why}")
        }),
        None if has_other_mpi() => Ok(None),
        None => Ok(candidates().find_map(|path| load(&path).ok())),
    };
    let found = INSTALLED.get_or_init(find).clone();
    found.map_err(Error::InvalidOperation)
}

/// Whether the program has linked an MPI without the standard ABI. A second one would mix with that.
fn has_other_mpi() -> bool {
    #[cfg(unix)]
    {
        let program = Library::from(libloading::os::unix::Library::this());
        // SAFETY: the symbol is not used.
        unsafe { program.get::<*const c_void>("MPI_Initialized") }.is_ok()
            && !has_standard_abi(&program)
    }
    #[cfg(not(unix))]
    false
}

/// The system's own, and then that of the first mpiexec on the path, as in a conda environment.
fn candidates() -> impl Iterator<Item = OsString> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mpiexec =
        env::split_paths(&folders).find_map(|bin| bin.join("mpiexec").canonicalize().ok());
    let beside =
        |mpiexec: PathBuf| Some(mpiexec.parent()?.parent()?.join("lib").join(STANDARD_NAME));
    [STANDARD_NAME.into()]
        .into_iter()
        .chain(mpiexec.and_then(beside).map(PathBuf::into_os_string))
}

fn load(path: &OsString) -> Result<Mpi, String> {
    let library = open(path).map_err(|error| match std::error::Error::source(&error) {
        Some(cause) => cause.to_string(),
        None => error.to_string(),
    })?;
    // MPI cannot be unloaded.
    let library = &*Box::leak(Box::new(library));
    // SAFETY: the signature is that of ashlar_mpi.h.
    if let Ok(table) = unsafe { library.get::<extern "C" fn() -> *const c_void>("ashlar_mpi") } {
        // SAFETY: the table is the header's, and the library stays loaded.
        return unsafe { Mpi::from_header(table()) }.map_err(|error| error.to_string());
    }
    if !has_standard_abi(library) {
        return Err(format!("it lacks the standard ABI. {ADVICE}"));
    }
    standard_abi::table(library).map_err(|error| error.to_string())
}

/// MPI's own plug-ins need its symbols to be global.
#[cfg(unix)]
fn open(path: &OsString) -> Result<Library, libloading::Error> {
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
    // SAFETY: an MPI library's initialisers have no preconditions.
    unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }.map(Into::into)
}

#[cfg(not(unix))]
fn open(path: &OsString) -> Result<Library, libloading::Error> {
    // SAFETY: an MPI library's initialisers have no preconditions.
    unsafe { Library::new(path) }
}

fn has_standard_abi(library: &Library) -> bool {
    type Version = unsafe extern "C" fn(*mut i32, *mut i32) -> i32;
    let mut major = 0;
    // SAFETY: the signature is the standard's, which allows this call before MPI is initialised.
    let code = unsafe {
        let version = library.get::<Version>("MPI_Abi_get_version");
        version.map(|version| version(&mut major, &mut 0))
    };
    matches!(code, Ok(0)) && major == 1
}

/// How a launcher started this process.
pub(in crate::ranks) struct Launch {
    variable: &'static str,
    /// The processes, if the launcher says.
    size: Option<usize>,
}

impl Launch {
    pub fn of_this_process() -> Option<Self> {
        let size_in = |variable: &'static str| {
            let size = Some(env::var(variable).ok()?.parse().ok()?);
            Some(Self { variable, size })
        };
        let by_pmix = || {
            let variable = "PMIX_RANK";
            env::var_os(variable).map(|_| Self {
                variable,
                size: None,
            })
        };
        // Slurm starts ordinary programs too, so a step of one task says nothing.
        let by_slurm = || size_in("SLURM_STEP_NUM_TASKS").filter(|own| own.size > Some(1));
        size_in("PMI_SIZE")
            .or_else(|| size_in("OMPI_COMM_WORLD_SIZE"))
            .or_else(by_slurm)
            .or_else(by_pmix)
    }

    /// Under another MPI's launcher, each process would take itself for the whole world.
    pub fn expect_world_of(&self, size: usize) -> Result<()> {
        match self.size {
            Some(started) if size == 1 && started > 1 => Err(Error::InvalidOperation(format!(
                "{} says that {started} processes were started, but MPI sees only this one, so \
                 the launcher belongs to another MPI. {ADVICE}",
                self.variable
            ))),
            _ => Ok(()),
        }
    }
}

impl Mpi {
    /// The error for a process that needs MPI, and has none.
    pub(in crate::ranks) fn missing(launch: Option<&Launch>) -> Error {
        let reason = launch.map_or("a handle needs MPI".into(), |launch| {
            format!("mpiexec started this process, as {} shows", launch.variable)
        });
        let lack = match has_other_mpi() {
            true => "the program's MPI lacks the standard ABI".into(),
            false => format!("{STANDARD_NAME} was not found"),
        };
        Error::InvalidOperation(format!("{reason}, but {lack}. {ADVICE}"))
    }
}
