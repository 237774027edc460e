//! Messages between the ranks of one communicator, and the way out when one of them fails.
//!
//! Nothing here blocks in MPI, and no collective of MPI's is used, since a rank cannot leave those.
//! A rank that fails sends every other an alarm, and a rank that waits looks for one. It answers
//! with alarms of its own. Messages between two ranks keep their order, so all that comes before an
//! alarm can be thrown away. The communicator is then as good as new.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::Traffic;
use super::calls::Fault;
use super::mpi::{ANY, Handle, Mpi, Place, State};
use super::turns::Turns;
use crate::device::lock;
use crate::error::{Error, Result};

/// The tags of data from a known rank, and from any. Alarms have the next two in turn, since one
/// rank may fail in the next epoch while another is still ending this one.
const DATA: i32 = 0;
const NOTICE: i32 = 1;
const FIRST_ALARM: i32 = 2;

/// Longer data go in parts, since MPI counts in 32 bits.
const LONGEST_MESSAGE: usize = 1 << 26;

/// After so many tests, a rank looks for an alarm and lets others have its core.
const TESTS_BETWEEN_LOOKS: usize = 16;

/// Communicators that nothing uses any more. A finalizer's thread may drop one while the caller is
/// in MPI, so they are freed only when the next is made.
static RETIRED: Mutex<Vec<(Mpi, Handle)>> = Mutex::new(Vec::new());

/// A private copy of a communicator.
pub(super) struct Link {
    pub mpi: Mpi,
    communicator: Handle,
    pub rank: usize,
    pub size: usize,
    pub turns: Turns,
    /// The public calls that have begun.
    pub calls: AtomicU64,
    /// An epoch is a stretch of work that succeeds or fails on all ranks.
    epoch: AtomicU64,
    /// The lowest rank that has failed in this epoch, and why. Nothing is sent after that.
    failure: Mutex<Option<(usize, Fault)>>,
    pub traffic: Mutex<Traffic>,
}

/// What a rank sends and receives at once. No buffer is empty.
#[derive(Default)]
pub(super) struct Messages<'a> {
    pub sends: SmallVec<[(usize, &'a [u8]); 8]>,
    pub receives: SmallVec<[(usize, &'a mut [u8]); 8]>,
    /// Whether they are notices, which are received from any rank.
    pub are_notices: bool,
}

/// The requests that MPI still works on.
#[derive(Default)]
struct Requests {
    sends: SmallVec<[Handle; 8]>,
    /// With the bytes that each must get.
    receives: SmallVec<[(Handle, usize); 8]>,
}

enum Wait {
    Done,
    Alarmed,
}

impl Link {
    /// It takes over a communicator that returns its errors.
    pub fn new(mpi: Mpi, communicator: Handle, place: Place) -> Self {
        for (mpi, retired) in lock(&RETIRED).drain(..) {
            if matches!(mpi.state(), Ok(State::Running)) {
                // A failure only leaves it until MPI is finalised.
                let _ = mpi.release(retired);
            }
        }
        Self {
            mpi,
            communicator,
            rank: place.rank,
            size: place.size,
            turns: Turns::default(),
            calls: AtomicU64::new(0),
            epoch: AtomicU64::new(0),
            failure: Mutex::default(),
            traffic: Mutex::default(),
        }
    }

    /// Sends and receives, and runs `meanwhile` while the messages travel.
    pub fn transfer(
        &self,
        mut messages: Messages<'_>,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.expect_no_failure()?;
        let mut requests = Requests::default();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: every path below ends the requests while the messages are still borrowed.
            unsafe { self.post(&mut messages, &mut requests) }?;
            meanwhile()?;
            self.wait(&mut requests)
        }));
        match outcome {
            Ok(Ok(Wait::Done)) => Ok(()),
            Ok(Ok(Wait::Alarmed)) => {
                self.recover(None, requests);
                self.expect_no_failure()
            }
            Ok(Err(error)) => {
                self.recover(Some(Fault::of(&error)), requests);
                Err(error)
            }
            Err(panic) => {
                self.recover(Some(Fault::of_panic()), requests);
                resume_unwind(panic)
            }
        }
    }

    /// Tells the other ranks of a fault, unless this epoch has failed already.
    pub fn raise(&self, fault: Fault) {
        if lock(&self.failure).is_none() {
            self.recover(Some(fault), Requests::default());
        }
    }

    /// Gives the fault that all ranks have learnt of in the epoch, if there was one.
    pub fn end_epoch(&self) -> Option<Fault> {
        self.epoch.fetch_add(1, Relaxed);
        lock(&self.failure).take().map(|(_, fault)| fault)
    }

    pub fn failure(&self) -> Option<Fault> {
        lock(&self.failure).as_ref().map(|(_, fault)| fault.clone())
    }

    fn expect_no_failure(&self) -> Result<()> {
        match &*lock(&self.failure) {
            Some((rank, fault)) => Err(fault.on_rank(*rank)),
            None => Ok(()),
        }
    }

    fn alarm_tag(&self) -> i32 {
        FIRST_ALARM + (self.epoch.load(Relaxed) % 2) as i32
    }

    /// # Safety
    /// The buffers must stay borrowed until the requests have ended.
    unsafe fn post(&self, messages: &mut Messages<'_>, requests: &mut Requests) -> Result<()> {
        let tag = if messages.are_notices { NOTICE } else { DATA };
        for (rank, bytes) in &mut messages.receives {
            let rank = if tag == NOTICE { ANY } else { *rank as i32 };
            for part in bytes.chunks_mut(LONGEST_MESSAGE) {
                // SAFETY: the caller's promise.
                let request = unsafe { self.mpi.receive(part, rank, tag, self.communicator) }?;
                requests.receives.push((request, part.len()));
            }
        }
        let mut traffic = lock(&self.traffic);
        for &(rank, bytes) in &messages.sends {
            for part in bytes.chunks(LONGEST_MESSAGE) {
                // SAFETY: the caller's promise.
                let request = unsafe { self.mpi.send(part, rank as i32, tag, self.communicator) }?;
                requests.sends.push(request);
                traffic.messages += 1;
                traffic.bytes += part.len() as u64;
            }
        }
        Ok(())
    }

    /// Testing one request lets MPI work on all.
    fn wait(&self, requests: &mut Requests) -> Result<Wait> {
        for tests in 1.. {
            if let Some((mut request, expected)) = requests.receives.pop() {
                // MPI reports a message that is too long as an error of its own.
                match self.mpi.received(&mut request).map_err(out_of_step)? {
                    None => requests.receives.push((request, expected)),
                    Some(bytes) if bytes == expected => {}
                    Some(_) => return Err(out_of_step("a message is too short")),
                }
            } else if let Some(mut request) = requests.sends.pop() {
                if !self.mpi.is_done(&mut request)? {
                    requests.sends.push(request);
                }
            } else {
                break;
            }
            if tests % TESTS_BETWEEN_LOOKS == 0 {
                let alarm = self.mpi.probe(ANY, self.alarm_tag(), self.communicator)?;
                if alarm.is_some() {
                    return Ok(Wait::Alarmed);
                }
                std::thread::yield_now();
            }
        }
        Ok(Wait::Done)
    }

    /// If MPI itself fails now, it may still write to memory that is about to be freed. So that ends
    /// the process, as MPI's errors do by default.
    fn recover(&self, own: Option<Fault>, requests: Requests) {
        match self.exchange_alarms(own, requests) {
            Ok(first) => *lock(&self.failure) = first,
            Err(error) => {
                eprintln!("Ashlar cannot tell the other ranks of a fault: {error}");
                std::process::abort();
            }
        }
    }

    /// Ends the requests, and gives the first rank that has a fault.
    fn exchange_alarms(
        &self,
        own: Option<Fault>,
        mut requests: Requests,
    ) -> Result<Option<(usize, Fault)>> {
        for (mut request, _) in requests.receives {
            self.mpi.cancel(&mut request)?;
            self.finish(request);
        }
        let alarm = Fault::encode(own.as_ref());
        let others = || (0..self.size).filter(|&rank| rank != self.rank);
        for rank in others() {
            let tag = self.alarm_tag();
            // SAFETY: the request is finished below, or else the process ends.
            let request = unsafe { self.mpi.send(&alarm, rank as i32, tag, self.communicator) }?;
            requests.sends.push(request);
        }
        let mut faults = Vec::from_iter(own.map(|fault| (self.rank, fault)));
        for rank in others() {
            let alarm = self.discard_until_alarm(rank as i32)?;
            faults.extend(Fault::decode(&alarm).map(|fault| (rank, fault)));
        }
        requests
            .sends
            .into_iter()
            .for_each(|send| self.finish(send));
        Ok(faults.into_iter().min_by_key(|&(rank, _)| rank))
    }

    fn discard_until_alarm(&self, rank: i32) -> Result<Vec<u8>> {
        loop {
            let Some(envelope) = self.mpi.probe(rank, ANY, self.communicator)? else {
                std::thread::yield_now();
                continue;
            };
            let mut bytes = crate::error::filled(0, envelope.bytes)?;
            // SAFETY: the request is finished at once.
            self.finish(unsafe {
                (self.mpi).receive(&mut bytes, rank, envelope.tag, self.communicator)
            }?);
            if envelope.tag == self.alarm_tag() {
                return Ok(bytes);
            }
        }
    }

    /// Waits for a request whose outcome no longer matters.
    fn finish(&self, mut request: Handle) {
        while matches!(self.mpi.is_done(&mut request), Ok(false)) {
            std::thread::yield_now();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        lock(&RETIRED).push((self.mpi, self.communicator));
    }
}

fn out_of_step(sign: impl Display) -> Error {
    Error::InvalidOperation(format!("the ranks seem not to make the same calls: {sign}"))
}
