//! One triangle of canonical rows, analysed for substitution. Plain calls and the ILU preconditioner share it.

use num_complex::Complex64;

use super::{cpu, cuda};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::RawDense;
use crate::ops::canonical::Canonical;
use crate::scalar::with_scalar;

pub(crate) struct Sweep {
    is_upper: bool,
    /// On the CPU, each row's entries strictly within the triangle.
    spans: Vec<[u32; 2]>,
    schedule: Option<cuda::Schedule>,
}

/// T C = alpha B.
pub(crate) struct System<'a> {
    pub rows: &'a Canonical,
    pub is_unit: bool,
    pub conjugates: bool,
    pub alpha: Complex64,
    pub b: &'a RawDense,
    pub c: &'a RawDense,
}

impl Sweep {
    pub const TICKET_BYTES: usize = size_of::<[u64; 2]>();

    /// The triangle leaves out diagonal blocks with the side `diagonal`, which is 1 or that of the rows' own blocks.
    pub fn new(rows: &Canonical, is_upper: bool, diagonal: usize, work: &Work<'_>) -> Result<Self> {
        let (spans, schedule) = match work.queue() {
            Some(queue) => (Vec::new(), Some(cuda::Schedule::new(rows, is_upper, diagonal, work, queue)?)),
            // SAFETY: the turn is on the CPU.
            None => (cpu::spans(unsafe { rows.on_host() }, is_upper, diagonal)?, None),
        };
        Ok(Self { is_upper, spans, schedule })
    }

    /// On a GPU, the address and the number of the `RowTask`s of kernels/trisolve/levels.cuh.
    pub fn tasks(&self) -> [usize; 2] {
        self.schedule.as_ref().map_or([0; 2], |schedule| [schedule.tasks.address(), schedule.task_count])
    }

    /// # Safety
    /// The rows have the pattern that was analysed. Unless the diagonal is unit, it is stored and has the side 1. The
    /// operands fit, C is apart from the rest, and the turn covers them all and the tickets.
    pub unsafe fn run(&self, system: &System<'_>, tickets: &RawBuffer, work: &Work<'_>) -> Result<()> {
        // SAFETY: the caller's promises.
        unsafe {
            match self.schedule.as_ref().zip(work.queue()) {
                Some((schedule, queue)) => schedule.run(system, self.is_upper, tickets, queue)?,
                None => {
                    with_scalar!(system.rows.values.element(), T => cpu::run::<T>(system, self.is_upper, &self.spans))
                }
            }
        }
        Ok(())
    }
}
