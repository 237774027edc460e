//! What a product needs to know about a checked pattern. Plain calls and plans both run through this.

use super::select::{self, Statistics};
use super::{Operands, SpmvAlgorithm, SpmvOptions, cpu, cuda};
use crate::device::{RawBuffer, Use, Work};
use crate::error::{Error, Result};
use crate::matrix::{Storage, check};
use crate::ops::rearrange::{Pattern, Values};

enum Schedule {
    Cpu(cpu::Schedule),
    Cuda(Box<cuda::Schedule>),
}

pub(super) struct Analysis {
    pub values: Values,
    schedule: Schedule,
    /// Of its own buffers.
    bytes: usize,
    pub description: String,
}

impl Analysis {
    /// Checks and prepares a matrix that `work` covers, and waits for that. `old` may lend its memory.
    pub fn new(matrix: &Storage, options: &SpmvOptions, work: &Work<'_>, old: Option<Self>) -> Result<Self> {
        if let SpmvAlgorithm::MergePath(policy) = options.algorithm {
            policy.check()?;
        }
        if options.algorithm != SpmvAlgorithm::Auto && matrix.shape.block_size() != 1 {
            return Err(Error::argument(
                "options",
                "names an algorithm for single entries, but the matrix has blocks",
            ));
        }
        let longest_row = check::pattern(matrix, work)?;
        let repack = options.repack
            && options.algorithm == SpmvAlgorithm::Auto
            && select::worth_repacking(matrix.value_count());
        let pattern = Pattern::new(matrix, options.operation, longest_row, repack, work);
        pattern
            .and_then(|pattern| Self::schedule(matrix, pattern, options.algorithm, repack, work, old))
            .map_err(|error| match error {
                Error::OutOfMemory { bytes, place } if repack => Error::OutOfMemory {
                    bytes,
                    place: format!("{place}, to repack the matrix; a plan with Repack = false needs less"),
                },
                other => other,
            })
    }

    fn schedule(
        matrix: &Storage,
        mut pattern: Pattern,
        algorithm: SpmvAlgorithm,
        repack: bool,
        work: &Work<'_>,
        old: Option<Self>,
    ) -> Result<Self> {
        let element = matrix.element();
        let Pattern { shape, blocks, longest_row, .. } = pattern;
        let scatter = cuda::scatter(&pattern, element, work)?;
        let statistics = Statistics { shape, element, blocks, longest_row, scatter };
        let (schedule, method, bytes) = if work.queue().is_some() {
            let (schedule, method) = cuda::Schedule::new(
                &pattern,
                &statistics,
                algorithm,
                repack,
                work,
                old.and_then(Self::into_table),
            )?;
            let bytes = schedule.bytes();
            (Schedule::Cuda(schedule.into()), method, bytes)
        } else {
            // SAFETY: the pattern is on the CPU, and `work` covers it.
            let (schedule, method) =
                unsafe { cpu::Schedule::new(&mut pattern, &statistics, algorithm, repack, work)? };
            let bytes = schedule.bytes();
            (Schedule::Cpu(schedule), method, bytes)
        };
        pattern.steps.push(method);
        let description = format!("{statistics}: {}", pattern.steps.join("; "));

        let gather = pattern.gather.take();
        // Whatever the schedule did not keep is freed before the values are copied.
        drop(pattern);
        let values = Values::new(matrix, gather, work)?;
        Ok(Self { bytes: bytes + values.bytes(), values, schedule, description })
    }

    /// The table of tiles, once no run uses it.
    fn into_table(self) -> Option<RawBuffer> {
        self.values.token.synchronize().ok()?;
        match self.schedule {
            Schedule::Cpu(_) => None,
            Schedule::Cuda(schedule) => schedule.into_table(),
        }
    }

    /// The workspace that a run needs, if any.
    pub fn workspace_bytes(&self) -> Option<usize> {
        let bytes = match &self.schedule {
            Schedule::Cpu(schedule) => schedule.workspace_bytes(),
            Schedule::Cuda(schedule) => schedule.workspace_bytes(),
        };
        Some(bytes).filter(|&bytes| bytes > 0)
    }

    /// All the memory that the product needs beside its operands.
    pub fn extra_bytes(&self) -> usize {
        self.bytes + self.workspace_bytes().unwrap_or(0)
    }

    /// Runs the product and ends the turn. `work` comes from `operands`, this analysis and its values are
    /// current, and `workspace` has [`Self::workspace_bytes`].
    pub fn run<'a>(
        &'a self,
        operands: &Operands<'_>,
        workspace: Option<&'a RawBuffer>,
        mut work: Work<'a>,
    ) -> Result<()> {
        for private in std::iter::once(Use::read(&self.values.token)).chain(workspace.map(Use::write)) {
            work.add_private(private)?;
        }
        // SAFETY: the operands and the pattern are checked, and the turn covers every buffer.
        unsafe { self.launch(operands, workspace.map_or(0, RawBuffer::address), &work)? };
        work.finish()
    }

    /// # Safety
    /// The operands fit, `workspace` is the address of enough memory, and `work` covers all that is used.
    pub unsafe fn launch(&self, operands: &Operands<'_>, workspace: usize, work: &Work<'_>) -> Result<()> {
        match (&self.schedule, work.queue()) {
            // SAFETY: the caller's promises.
            (Schedule::Cpu(schedule), _) => unsafe { schedule.run(&self.values.buffer, operands, workspace) },
            // SAFETY: as above.
            (Schedule::Cuda(schedule), Some(queue)) => unsafe {
                schedule.run(&self.values.buffer, operands, workspace, queue)?
            },
            (Schedule::Cuda(_), None) => unreachable!("the stream is on the matrix's device"),
        }
        Ok(())
    }
}
