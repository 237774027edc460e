//! The communicator that callers hold, and the start and the end of MPI.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::link::Link;
use super::mpi::{self, Handle, Launch, Mpi, State};
use super::{Fault, Purpose, Ranks};
use crate::device::{Device, cpu, lock};
use crate::error::{Error, FaultKind, Result};

/// The processes that share a [`DistributedMatrix`](crate::DistributedMatrix). A clone is the same
/// communicator.
///
/// All ranks must make the same calls on it, and on what is made from it, in the same order. Such a
/// call succeeds on all of them or fails on all, with [`Error::OnOtherRank`](crate::Error) on those
/// that were not at fault. It can be used again after that.
#[derive(Clone)]
pub struct Communicator {
    pub(crate) ranks: Ranks,
    rank_on_host: usize,
}

/// What one rank has sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Those of reductions too.
    pub messages: u64,
    /// In those messages.
    pub bytes: u64,
    /// The times that all ranks have combined values.
    pub reductions: u64,
}

static WORLD: Mutex<Option<Communicator>> = Mutex::new(None);

/// The MPI that this library has initialised, and so must finalise.
static INITIALIZED: Mutex<Option<Mpi>> = Mutex::new(None);

impl Communicator {
    /// All processes that `mpiexec` started. It initialises MPI unless the caller has, and then
    /// finalises it when the process exits. With no MPI it is a world of one.
    ///
    /// # Errors
    /// If `mpiexec` started the process and no MPI is found. The message says what to install.
    pub fn world() -> Result<Self> {
        let mut world = lock(&WORLD);
        if let Some(world) = &*world {
            return Ok(world.clone());
        }
        let launch = Launch::of_this_process();
        let made = match (mpi::installed()?, &launch) {
            (Some(mpi), _) => Self::world_of(mpi)?,
            (None, Some(launch)) => return Err(Mpi::missing(Some(launch))),
            (None, None) => Self {
                ranks: Ranks::default(),
                rank_on_host: 0,
            },
        };
        launch.map_or(Ok(()), |launch| launch.expect_world_of(made.size()))?;
        Ok(world.insert(made).clone())
    }

    /// The ranks of the caller's own `MPI_Comm`. They talk on a copy of it.
    ///
    /// # Safety
    /// The handle must be a live communicator of the MPI that [`world`](Self::world) would load.
    pub unsafe fn from_handle(handle: isize) -> Result<Self> {
        let mpi = mpi::installed()?.ok_or_else(|| Mpi::missing(None))?;
        Self::new(mpi, handle)
    }

    /// # Safety
    /// The table must be that of ashlar_mpi.h, and the handle a live communicator of its MPI.
    pub(crate) unsafe fn from_table(table: *const c_void, handle: isize) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::new(unsafe { Mpi::from_header(table) }?, handle)
    }

    fn world_of(mpi: Mpi) -> Result<Self> {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> i32;
        }
        if mpi.state()? == State::Uninitialized {
            mpi.initialize()?;
            *lock(&INITIALIZED) = Some(mpi);
            atexit(finalize);
        }
        Self::new(mpi, mpi.world()?)
    }

    fn new(mpi: Mpi, handle: Handle) -> Result<Self> {
        if handle == 0 {
            return Err(Error::argument("handle", "is null"));
        }
        mpi.expect_running()?;
        let copy = mpi.duplicate(handle)?;
        let ranks = Ranks::of(mpi, copy)?;
        let host = Ranks::of(mpi, mpi.split_by_host(copy)?)?;
        let own_core = cpu::first_core() as u64;
        let cores = host.call(|| host.gather(&[own_core], host.own(), host.count()))?;
        cpu::share_cores(cores.iter().filter(|&&core| core == own_core).count());
        Ok(Self {
            // One rank sends nothing.
            ranks: if ranks.count() > 1 {
                ranks
            } else {
                Ranks::default()
            },
            rank_on_host: host.own(),
        })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.ranks.own()
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.ranks.count()
    }

    /// This rank's device. The ranks of a host take its GPUs in turn, unless `ASHLAR_DEVICE` names
    /// one or the CPU.
    pub fn device(&self) -> Result<Device> {
        Device::of_rank_on_host(self.rank_on_host)
    }

    /// Takes the place of a call that this rank cannot make. The other ranks' call fails with this
    /// message, where it would have waited for ever.
    pub fn fail(&self, message: &str) {
        self.ranks.fail(Fault {
            kind: FaultKind::Other,
            message: message.into(),
        });
    }

    /// All that this rank has sent so far.
    pub fn traffic(&self) -> Traffic {
        let link = self.ranks.0.as_ref();
        link.map_or(Traffic::default(), |link| *lock(&link.traffic))
    }
}

impl Ranks {
    /// It takes over the communicator.
    fn of(mpi: Mpi, communicator: Handle) -> Result<Self> {
        let link = Link::new(mpi, communicator, mpi.place(communicator)?);
        Ok(Self(Some(link.into())))
    }
}

/// MPI_Finalize waits for all ranks. So a rank that exits early makes the others' calls fail until
/// they exit too.
extern "C" fn finalize() {
    let Some(mpi) = lock(&INITIALIZED).take() else {
        return;
    };
    let world = lock(&WORLD).clone();
    let ranks = world.map(|world| world.ranks).unwrap_or_default();
    let is_in_a_call = |link: &Arc<Link>| link.turns.is_this_thread_in_a_call();
    if !matches!(mpi.state(), Ok(State::Running)) || ranks.0.as_ref().is_some_and(is_in_a_call) {
        return;
    }
    while ranks.call(|| ranks.agree(Purpose::Exit, &[])).is_err() {}
    // Nothing is left that could be told of a failure.
    let _ = mpi.finalize();
}

impl fmt::Debug for Communicator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Communicator(rank {} of {})",
            self.rank(),
            self.size()
        )
    }
}
