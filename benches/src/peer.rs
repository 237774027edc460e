//! Peers are loaded at run time, so the benchmark builds and runs without them.

use libloading::Library;

use crate::Result;

pub const CUBLAS: [&str; 3] = ["libcublas.so.13", "libcublas.so.12", "libcublas.so"];

/// Loads the first of `names` that the system can find.
pub fn load(names: &[&str]) -> Result<Library> {
    // SAFETY: these libraries' initialisers have no preconditions.
    let library = names
        .iter()
        .find_map(|name| unsafe { Library::new(*name) }.ok());
    Ok(library.ok_or_else(|| format!("none of {} was found", names.join(", ")))?)
}

/// Calls a C function that returns an `int`, given as `library, name, argument => type, ...`. Use
/// it in an `unsafe` block, with the types of the peer's header.
macro_rules! call {
    ($library:expr, $name:expr $(, $argument:expr => $type:ty)* $(,)?) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> i32>($name)?($($argument),*)
    };
}
pub(crate) use call;

/// Both peers return 0 for success.
pub fn check(what: &str, status: i32) -> Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(format!("{what} failed with status {status}").into())
    }
}
