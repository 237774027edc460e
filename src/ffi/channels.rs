//! Where files are read from and written to: a path, or the caller's callbacks.

use std::ffi::{c_char, c_void};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;

use interoptopus::ffi;

use super::arguments::{self, is_start_of, passed_as_pointer, sized_struct};
use super::guard::{Failure, Outcome};
use crate::error::Error;
use crate::io::{Progress, Source, Target, names};

/// Source flag: lift the default limit on a read's memory, which is 128 MiB and 256 bytes for each
/// byte of the file as it is stored.
pub const ASHLAR_SOURCE_TRUST_SIZES: i32 = 1;
/// Source flag: messages name options as the .NET package spells them.
pub const ASHLAR_SOURCE_DOTNET_NAMES: i32 = 256;

/// Puts up to `capacity` bytes in `buffer`, and returns how many: 0 at the end, or -1 for a
/// failure.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarRead(
    Option<unsafe extern "C" fn(context: *mut c_void, buffer: *mut c_void, capacity: i64) -> i64>,
);

/// Takes all of `length` bytes, and returns 0, or anything else for a failure.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarWrite(
    Option<unsafe extern "C" fn(context: *mut c_void, bytes: *const c_void, length: i64) -> i32>,
);

/// Hears how far a read has come; `total_bytes` is -1 if unknown. Returning other than 0 ends the
/// read with ASHLAR_ERROR_STOPPED.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarProgress(
    Option<unsafe extern "C" fn(context: *mut c_void, bytes_read: i64, total_bytes: i64) -> i32>,
);

passed_as_pointer!(AshlarRead, AshlarWrite, AshlarProgress);

/// A file or a stream to read. Zero it, then set `struct_size` and either `path` or `on_read`.
/// Callbacks run on the calling thread.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSource {
    pub struct_size: u64,
    /// UTF-8.
    pub path: *const c_char,
    pub context: *mut c_void,
    pub on_read: AshlarRead,
    /// Optional. It is called at the start, after every 256 KiB, and at the end.
    pub on_progress: AshlarProgress,
    /// The bytes that `on_read` will give; 0 if unknown.
    pub length: i64,
    /// ASHLAR_SOURCE_ flags.
    pub flags: i64,
}

/// A source with a limit of its own. Set `source.struct_size` to the size of this whole struct, and
/// pass the address of `source`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarLimitedSource {
    pub source: AshlarSource,
    /// The most memory that the read may take, even if sizes are trusted; 0 for the default.
    pub max_bytes: i64,
}

/// A file or a stream to write. Zero it, then set `struct_size` and either `path` or `on_write`. If
/// writing to a path fails, an existing file stays as it was.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarTarget {
    pub struct_size: u64,
    /// UTF-8.
    pub path: *const c_char,
    pub context: *mut c_void,
    pub on_write: AshlarWrite,
}

/// Refuses both a path and a callback, and neither.
fn expect_one(parameter: &'static str, path: *const c_char, has_callback: bool) -> Outcome {
    match (path.is_null(), has_callback) {
        (true, false) => Err(Failure::null("path")),
        (false, true) => Err(Error::argument(parameter, "has both a path and a callback").into()),
        _ => Ok(()),
    }
}

pub(super) unsafe fn source<'a>(pointer: *const AshlarSource) -> Outcome<Source<'a>> {
    let is_limited = unsafe { is_start_of::<AshlarLimitedSource>(pointer.cast()) };
    let AshlarLimitedSource {
        source: given,
        max_bytes,
    } = match is_limited {
        true => unsafe { sized_struct("source", pointer.cast()) }?,
        false => AshlarLimitedSource {
            source: unsafe { sized_struct("source", pointer) }?,
            max_bytes: 0,
        },
    };
    expect_one("source", given.path, given.on_read.0.is_some())?;
    let mut source = match given.on_read.0 {
        Some(_) => Source::reader(
            given,
            Some(arguments::size("length", given.length)? as u64).filter(|&length| length > 0),
        ),
        None => unsafe { arguments::text("path", given.path) }?.into(),
    };
    if let Some(on_progress) = given.on_progress.0 {
        source = source.with_progress(
            move |Progress {
                      bytes_read,
                      total_bytes,
                  }| {
                match unsafe {
                    on_progress(
                        given.context,
                        bytes_read as i64,
                        total_bytes.map_or(-1, |total| total as i64),
                    )
                } {
                    0 => ControlFlow::Continue(()),
                    _ => ControlFlow::Break(()),
                }
            },
        );
    }
    let flags = given.flags;
    if flags & !i64::from(ASHLAR_SOURCE_TRUST_SIZES | ASHLAR_SOURCE_DOTNET_NAMES) != 0 {
        let problem = format!("is {flags}, which is not made of the ASHLAR_SOURCE_ constants");
        return Err(Error::range("flags", problem).into());
    }
    let has = |flag: i32| flags & i64::from(flag) != 0;
    if has(ASHLAR_SOURCE_TRUST_SIZES) {
        source = source.trusting_sizes();
    }
    if max_bytes != 0 {
        source = source.with_max_bytes(arguments::size("max_bytes", max_bytes)? as u64);
    }
    Ok(source.with_names(if has(ASHLAR_SOURCE_DOTNET_NAMES) {
        &names::CSHARP
    } else {
        &names::C
    }))
}

pub(super) unsafe fn target<'a>(pointer: *const AshlarTarget) -> Outcome<Target<'a>> {
    let given = unsafe { sized_struct("target", pointer) }?;
    expect_one("target", given.path, given.on_write.0.is_some())?;
    Ok(if given.path.is_null() {
        Target::writer(given)
    } else {
        unsafe { arguments::text("path", given.path) }?.into()
    })
}

impl Read for AshlarSource {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.on_read.0.map(|on_read| unsafe {
            on_read(
                self.context,
                buffer.as_mut_ptr().cast(),
                buffer.len() as i64,
            )
        });
        count
            .map(|count| count as usize)
            .filter(|&count| count <= buffer.len())
            .ok_or_else(|| io::Error::other("on_read failed"))
    }
}

impl Write for AshlarTarget {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.on_write.0.map(|on_write| unsafe {
            on_write(self.context, bytes.as_ptr().cast(), bytes.len() as i64)
        }) {
            Some(0) => Ok(bytes.len()),
            _ => Err(io::Error::other("on_write failed")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
