//! Both kinds of minimum degree, from faer.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::{amd, colamd};
use faer::sparse::{FaerError, SymbolicSparseColMatRef};

use super::adjacency::{Adjacency, Groups};
use super::dissection::Watcher;
use crate::device::cpu::zeros;
use crate::error::{Error, Result, collected};

/// A pattern with fewer entries is ordered too soon for anyone to cancel.
const LEAST_WATCHED_ENTRIES: usize = 100_000;

const WATCH_PERIOD: Duration = Duration::from_millis(20);

/// The vertices in the order of approximate minimum degree.
pub(crate) fn minimum_degree(graph: &Adjacency, watcher: Watcher<'_>) -> Result<Vec<u32>> {
    // It reads A + A', so one triangle is enough. Listing it by its other index sorts it.
    let len = graph.len();
    let later = |vertex: usize| {
        let neighbours = graph.neighbours(vertex).iter().map(|&other| other as usize);
        neighbours.filter(move |&other| other > vertex)
    };
    let triangle = Groups::from_pairs(len, || {
        (0..len).flat_map(|vertex| later(vertex).map(move |other| (other, vertex as u32)))
    })?;
    watched(triangle.members.len(), watcher, move || {
        let pattern = SymbolicSparseColMatRef::new_checked(
            len,
            len,
            &triangle.offsets,
            None,
            &triangle.members,
        );
        let memory = amd::order_scratch::<u32>(len, triangle.members.len());
        with_faer(len, memory, |order, inverse, stack| {
            amd::order(order, inverse, pattern, Default::default(), stack).map(drop)
        })
    })
}

/// The columns of a square pattern in the order of COLAMD. It is given by columns.
pub(crate) fn by_colamd(offsets: &[i32], rows: &[i32], watcher: Watcher<'_>) -> Result<Vec<u32>> {
    let len = offsets.len() - 1;
    let offsets = collected(offsets.iter().map(|&offset| offset as u32))?;
    let rows = collected(rows.iter().map(|&row| row as u32))?;
    watched(rows.len(), watcher, move || {
        let pattern = SymbolicSparseColMatRef::new_checked(len, len, &offsets, None, &rows);
        let memory = colamd::order_scratch::<u32>(len, len, rows.len());
        with_faer(len, memory, |order, inverse, stack| {
            colamd::order(order, inverse, pattern, Default::default(), stack)
        })
    })
}

/// faer cannot be interrupted, so a long ordering gets a thread of its own. If the watcher stops the call, that
/// thread is left to finish, and drops its result.
fn watched(
    entries: usize,
    watcher: Watcher<'_>,
    order: impl FnOnce() -> Result<Vec<u32>> + Send + 'static,
) -> Result<Vec<u32>> {
    if entries < LEAST_WATCHED_ENTRIES {
        return order();
    }
    let (sender, receiver) = mpsc::channel();
    let worker = thread::Builder::new()
        .spawn(move || drop(sender.send(order())))
        .map_err(|error| {
            Error::InvalidOperation(format!(
                "no thread could be started for the ordering: {error}"
            ))
        })?;
    loop {
        match receiver.recv_timeout(WATCH_PERIOD) {
            Ok(order) => return order,
            Err(RecvTimeoutError::Timeout) => watcher(0.0)?,
            Err(RecvTimeoutError::Disconnected) => {
                panic::resume_unwind(worker.join().expect_err("only a panic sends nothing"))
            }
        }
    }
}

/// These routines allocate nothing themselves, so running out of memory is an error.
fn with_faer(
    len: usize,
    memory: StackReq,
    run: impl FnOnce(&mut [u32], &mut [u32], &mut MemStack) -> Result<(), FaerError>,
) -> Result<Vec<u32>> {
    let mut buffer =
        MemBuffer::try_new(memory).map_err(|_| Error::host_memory(memory.size_bytes()))?;
    let mut order = zeros(len)?;
    run(&mut order, &mut zeros(len)?, MemStack::new(&mut buffer))
        .map_err(|_| Error::argument("matrix", "has too many entries for minimum degree"))?;
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watcher_stops_the_wait_for_a_long_ordering() {
        let (release, blocked) = mpsc::channel();
        let order = move || blocked.recv().map_err(|_| Error::host_memory(0));
        let outcome = watched(LEAST_WATCHED_ENTRIES, &|_| Err(Error::Cancelled), order);
        assert!(matches!(outcome, Err(Error::Cancelled)));
        release.send(Vec::new()).expect("the ordering still runs");
    }
}
