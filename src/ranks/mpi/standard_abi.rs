//! The table of functions for a library with the standard ABI of MPI 5, whose handles are
//! constants. Each function does what its namesake in bindings/ashlar_mpi.h does.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use libloading::Library;

use super::{ANY, Handle, Mpi};

const COMM_WORLD: Handle = 0x101;
const INFO_NULL: Handle = 0x130;
const ERRORS_RETURN: Handle = 0x143;
const BYTE: Handle = 0x247;
const ANY_SOURCE: i32 = -1;
const ANY_TAG: i32 = -2;
const COMM_TYPE_SHARED: i32 = 221;
const THREAD_SERIALIZED: i32 = 2048;

#[repr(C)]
#[derive(Default)]
struct Status {
    source: i32,
    tag: i32,
    error: i32,
    internal: [i32; 5],
}

macro_rules! entries {
    ($($field:ident: $name:ident($($parameter:ty),*);)*) => {
        struct Entries {
            $($field: unsafe extern "C" fn($($parameter),*) -> i32,)*
        }

        impl Entries {
            fn of(library: &Library) -> Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the standard.
                Ok(Self { $($field: *unsafe { library.get(stringify!($name)) }?,)* })
            }
        }
    };
}

entries! {
    initialized: MPI_Initialized(*mut i32);
    finalized: MPI_Finalized(*mut i32);
    init_thread: MPI_Init_thread(*mut i32, *mut c_void, i32, *mut i32);
    finalize: MPI_Finalize();
    dup: MPI_Comm_dup(Handle, *mut Handle);
    set_errhandler: MPI_Comm_set_errhandler(Handle, Handle);
    split_type: MPI_Comm_split_type(Handle, i32, i32, Handle, *mut Handle);
    rank: MPI_Comm_rank(Handle, *mut i32);
    size: MPI_Comm_size(Handle, *mut i32);
    free: MPI_Comm_free(*mut Handle);
    isend: MPI_Isend(*const c_void, i32, Handle, i32, i32, Handle, *mut Handle);
    irecv: MPI_Irecv(*mut c_void, i32, Handle, i32, i32, Handle, *mut Handle);
    test: MPI_Test(*mut Handle, *mut i32, *mut Status);
    cancel: MPI_Cancel(*mut Handle);
    iprobe: MPI_Iprobe(i32, i32, Handle, *mut i32, *mut Status);
    get_count: MPI_Get_count(*const Status, Handle, *mut i32);
}

static ENTRIES: OnceLock<Entries> = OnceLock::new();

/// Calls MPI, and returns its code from the function around this if that is an error.
macro_rules! mpi {
    ($entry:ident($($argument:expr),*)) => {{
        let entry = ENTRIES.get().expect("the table was made from them").$entry;
        // SAFETY: the arguments are valid for MPI if those of the table's function are.
        match unsafe { entry($($argument),*) } {
            0 => 0,
            code => return code,
        }
    }};
}

/// A process has one such library, which must stay loaded.
pub(super) fn table(library: &Library) -> Result<Mpi, libloading::Error> {
    let entries = Entries::of(library)?;
    ENTRIES.get_or_init(|| entries);
    Ok(Mpi {
        struct_size: size_of::<Mpi>() as u64,
        state,
        initialize,
        finalize,
        world,
        duplicate,
        split_by_host,
        place,
        release,
        send,
        receive,
        test,
        cancel,
        probe,
    })
}

unsafe extern "C" fn state(is_initialized: *mut i32, is_finalized: *mut i32) -> i32 {
    mpi!(initialized(is_initialized));
    mpi!(finalized(is_finalized))
}

unsafe extern "C" fn initialize() -> i32 {
    mpi!(init_thread(
        null_mut(),
        null_mut(),
        THREAD_SERIALIZED,
        &mut 0
    ))
}

unsafe extern "C" fn finalize() -> i32 {
    mpi!(finalize())
}

unsafe extern "C" fn world(communicator: *mut Handle) -> i32 {
    // SAFETY: the table's callers give a pointer to a local.
    unsafe { communicator.write(COMM_WORLD) };
    0
}

unsafe extern "C" fn duplicate(communicator: Handle, copy: *mut Handle) -> i32 {
    mpi!(dup(communicator, copy));
    mpi!(set_errhandler(*copy, ERRORS_RETURN))
}

unsafe extern "C" fn split_by_host(communicator: Handle, host: *mut Handle) -> i32 {
    mpi!(split_type(
        communicator,
        COMM_TYPE_SHARED,
        0,
        INFO_NULL,
        host
    ))
}

unsafe extern "C" fn place(communicator: Handle, rank: *mut i32, size: *mut i32) -> i32 {
    mpi!(rank(communicator, rank));
    mpi!(size(communicator, size))
}

unsafe extern "C" fn release(mut communicator: Handle) -> i32 {
    mpi!(free(&mut communicator))
}

unsafe extern "C" fn send(
    data: *const c_void,
    bytes: i32,
    rank: i32,
    tag: i32,
    communicator: Handle,
    request: *mut Handle,
) -> i32 {
    mpi!(isend(data, bytes, BYTE, rank, tag, communicator, request))
}

unsafe extern "C" fn receive(
    data: *mut c_void,
    bytes: i32,
    rank: i32,
    tag: i32,
    communicator: Handle,
    request: *mut Handle,
) -> i32 {
    let rank = if rank == ANY { ANY_SOURCE } else { rank };
    mpi!(irecv(data, bytes, BYTE, rank, tag, communicator, request))
}

unsafe extern "C" fn test(request: *mut Handle, is_done: *mut i32, bytes: *mut i32) -> i32 {
    let mut status = Status::default();
    let mut done = 0;
    mpi!(test(request, &mut done, &mut status));
    // SAFETY: the table's callers give a pointer to a local.
    unsafe { is_done.write(done) };
    if done == 0 || bytes.is_null() {
        return 0;
    }
    mpi!(get_count(&status, BYTE, bytes))
}

unsafe extern "C" fn cancel(request: *mut Handle) -> i32 {
    mpi!(cancel(request))
}

unsafe extern "C" fn probe(
    rank: i32,
    tag: i32,
    communicator: Handle,
    found_tag: *mut i32,
    bytes: *mut i32,
) -> i32 {
    let rank = if rank == ANY { ANY_SOURCE } else { rank };
    let tag = if tag == ANY { ANY_TAG } else { tag };
    let mut status = Status::default();
    let mut is_found = 0;
    mpi!(iprobe(rank, tag, communicator, &mut is_found, &mut status));
    if is_found == 0 {
        return 0;
    }
    // SAFETY: the table's callers give a pointer to a local.
    unsafe { found_tag.write(status.tag) };
    mpi!(get_count(&status, BYTE, bytes))
}
