//! Both kinds of minimum degree, from faer.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::{amd, colamd};
use faer::sparse::{FaerError, SymbolicSparseColMatRef};

use super::adjacency::{Adjacency, Groups};
use crate::device::cpu::zeros;
use crate::error::{Error, Result, collected};

/// The vertices in the order of approximate minimum degree.
pub(crate) fn minimum_degree(graph: &Adjacency) -> Result<Vec<u32>> {
    // It reads A + A', so one triangle is enough. Listing it by its other index sorts it.
    let len = graph.len();
    let later = |vertex: usize| {
        let neighbours = graph.neighbours(vertex).iter().map(|&other| other as usize);
        neighbours.filter(move |&other| other > vertex)
    };
    let triangle = Groups::from_pairs(len, || {
        (0..len).flat_map(|vertex| later(vertex).map(move |other| (other, vertex as u32)))
    })?;
    let pattern =
        SymbolicSparseColMatRef::new_checked(len, len, &triangle.offsets, None, &triangle.members);
    let memory = amd::order_scratch::<u32>(len, triangle.members.len());
    with_faer(len, memory, |order, inverse, stack| {
        amd::order(order, inverse, pattern, Default::default(), stack).map(drop)
    })
}

/// The columns of a square pattern in the order of COLAMD. It is given by columns.
pub(crate) fn by_colamd(offsets: &[i32], rows: &[i32]) -> Result<Vec<u32>> {
    let len = offsets.len() - 1;
    let offsets = collected(offsets.iter().map(|&offset| offset as u32))?;
    let rows = collected(rows.iter().map(|&row| row as u32))?;
    let pattern = SymbolicSparseColMatRef::new_checked(len, len, &offsets, None, &rows);
    let memory = colamd::order_scratch::<u32>(len, len, rows.len());
    with_faer(len, memory, |order, inverse, stack| {
        colamd::order(order, inverse, pattern, Default::default(), stack)
    })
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
