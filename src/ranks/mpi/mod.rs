//! The few functions of MPI that the library calls, as a table.
//!
//! `standard_abi.rs` fills the table from a library with MPI 5's standard ABI. For any other MPI,
//! bindings/ashlar_mpi.h does, in the caller's own code.

mod discovery;
mod standard_abi;

use std::ffi::c_void;
use std::sync::Mutex;

pub(super) use discovery::{Launch, installed};

use crate::device::lock;
use crate::error::{Error, Result};

/// A communicator or a request, as an integer.
pub(super) type Handle = isize;

/// In place of a rank or a tag.
pub(super) const ANY: i32 = -1;

/// It mirrors `AshlarMpi` in bindings/ashlar_mpi.h, which says what each function does. Each gives
/// MPI's error code.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Mpi {
    struct_size: u64,
    state: unsafe extern "C" fn(*mut i32, *mut i32) -> i32,
    initialize: unsafe extern "C" fn() -> i32,
    finalize: unsafe extern "C" fn() -> i32,
    world: unsafe extern "C" fn(*mut Handle) -> i32,
    duplicate: unsafe extern "C" fn(Handle, *mut Handle) -> i32,
    split_by_host: unsafe extern "C" fn(Handle, *mut Handle) -> i32,
    place: unsafe extern "C" fn(Handle, *mut i32, *mut i32) -> i32,
    release: unsafe extern "C" fn(Handle) -> i32,
    send: unsafe extern "C" fn(*const c_void, i32, i32, i32, Handle, *mut Handle) -> i32,
    receive: unsafe extern "C" fn(*mut c_void, i32, i32, i32, Handle, *mut Handle) -> i32,
    test: unsafe extern "C" fn(*mut Handle, *mut i32, *mut i32) -> i32,
    cancel: unsafe extern "C" fn(*mut Handle) -> i32,
    probe: unsafe extern "C" fn(i32, i32, Handle, *mut i32, *mut i32) -> i32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Uninitialized,
    Running,
    Finalized,
}

/// A rank among so many.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub rank: usize,
    pub size: usize,
}

/// A message that has arrived, and has not been received yet.
pub(super) struct Envelope {
    pub tag: i32,
    pub bytes: usize,
}

/// One thread at a time calls MPI, so MPI_THREAD_SERIALIZED is enough.
fn checked(name: &str, call: impl FnOnce() -> i32) -> Result<()> {
    static SERIAL: Mutex<()> = Mutex::new(());
    let _guard = lock(&SERIAL);
    match call() {
        0 => Ok(()),
        code => Err(Error::InvalidOperation(format!(
            "{name} failed with MPI's error code {code}"
        ))),
    }
}

/// Calls a function of the table whose pointers are all to locals.
macro_rules! with_locals {
    ($name:literal, $function:expr, $($argument:expr),*) => {
        // SAFETY: the table's functions are MPI's, and handles are those that they gave.
        checked($name, || unsafe { ($function)($($argument),*) })
    };
}

impl Mpi {
    /// # Safety
    /// `table` must come from `ashlar_mpi_table()` of the header, whose code stays loaded.
    pub unsafe fn from_header(table: *const c_void) -> Result<Self> {
        // SAFETY: every version of the table starts with its size.
        let size = unsafe { table.cast::<u64>().read_unaligned() };
        if size < size_of::<Self>() as u64 {
            let problem = "is not the table that ashlar_mpi.h fills in";
            return Err(Error::argument("functions", problem));
        }
        // SAFETY: the caller's promise. A later version only adds to the end.
        Ok(unsafe { table.cast::<Self>().read_unaligned() })
    }

    pub fn state(&self) -> Result<State> {
        let mut is_initialized = 0;
        let mut is_finalized = 0;
        with_locals!(
            "MPI_Initialized",
            self.state,
            &mut is_initialized,
            &mut is_finalized
        )?;
        Ok(match (is_initialized, is_finalized) {
            (0, _) => State::Uninitialized,
            (_, 0) => State::Running,
            _ => State::Finalized,
        })
    }

    pub fn expect_running(&self) -> Result<()> {
        let problem = match self.state()? {
            State::Running => return Ok(()),
            State::Uninitialized => {
                "MPI has not been initialised. If the handle is from an MPI without the standard \
                 ABI, use ashlar_mpi.h"
            }
            State::Finalized => "MPI has been finalised",
        };
        Err(Error::InvalidOperation(problem.into()))
    }

    pub fn initialize(&self) -> Result<()> {
        with_locals!("MPI_Init_thread", self.initialize,)
    }

    pub fn finalize(&self) -> Result<()> {
        with_locals!("MPI_Finalize", self.finalize,)
    }

    pub fn world(&self) -> Result<Handle> {
        let mut world = 0;
        with_locals!("MPI_COMM_WORLD", self.world, &mut world).map(|()| world)
    }

    /// The copy returns its errors.
    pub fn duplicate(&self, communicator: Handle) -> Result<Handle> {
        let mut copy = 0;
        with_locals!("MPI_Comm_dup", self.duplicate, communicator, &mut copy).map(|()| copy)
    }

    pub fn place(&self, communicator: Handle) -> Result<Place> {
        let mut rank = 0;
        let mut size = 0;
        with_locals!(
            "MPI_Comm_rank",
            self.place,
            communicator,
            &mut rank,
            &mut size
        )?;
        Ok(Place {
            rank: rank as usize,
            size: size as usize,
        })
    }

    /// The ranks that share this host.
    pub fn split_by_host(&self, communicator: Handle) -> Result<Handle> {
        let mut host = 0;
        with_locals!(
            "MPI_Comm_split_type",
            self.split_by_host,
            communicator,
            &mut host
        )
        .map(|()| host)
    }

    pub fn release(&self, communicator: Handle) -> Result<()> {
        with_locals!("MPI_Comm_free", self.release, communicator)
    }

    /// # Safety
    /// The bytes must stay until the request is done.
    pub unsafe fn send(&self, bytes: &[u8], rank: i32, tag: i32, on: Handle) -> Result<Handle> {
        let mut request = 0;
        let len = bytes.len() as i32;
        // SAFETY: the caller's promise.
        checked("MPI_Isend", || unsafe {
            (self.send)(bytes.as_ptr().cast(), len, rank, tag, on, &mut request)
        })?;
        Ok(request)
    }

    /// # Safety
    /// The bytes must stay, and nothing else may use them, until the request is done.
    pub unsafe fn receive(
        &self,
        bytes: &mut [u8],
        rank: i32,
        tag: i32,
        on: Handle,
    ) -> Result<Handle> {
        let mut request = 0;
        let len = bytes.len() as i32;
        // SAFETY: the caller's promise.
        checked("MPI_Irecv", || unsafe {
            (self.receive)(bytes.as_mut_ptr().cast(), len, rank, tag, on, &mut request)
        })?;
        Ok(request)
    }

    /// Whether a send, or a cancelled receive, is done. An error ends the request too.
    pub fn is_done(&self, request: &mut Handle) -> Result<bool> {
        let mut is_done = 0;
        with_locals!(
            "MPI_Test",
            self.test,
            request,
            &mut is_done,
            std::ptr::null_mut()
        )?;
        Ok(is_done != 0)
    }

    /// The bytes that a receive has got, once it is done. An error ends the request too.
    pub fn received(&self, request: &mut Handle) -> Result<Option<usize>> {
        let mut is_done = 0;
        let mut bytes = 0;
        with_locals!("MPI_Test", self.test, request, &mut is_done, &mut bytes)?;
        Ok((is_done != 0).then_some(bytes as usize))
    }

    pub fn cancel(&self, request: &mut Handle) -> Result<()> {
        with_locals!("MPI_Cancel", self.cancel, request)
    }

    pub fn probe(&self, rank: i32, tag: i32, on: Handle) -> Result<Option<Envelope>> {
        let mut found = ANY;
        let mut bytes = 0;
        with_locals!(
            "MPI_Iprobe",
            self.probe,
            rank,
            tag,
            on,
            &mut found,
            &mut bytes
        )?;
        Ok((found != ANY).then_some(Envelope {
            tag: found,
            bytes: bytes as usize,
        }))
    }
}
