//! What a product needs to know about a checked pattern. Plain calls and plans both run through this.

use std::sync::Mutex;

use super::rearrange::Pattern;
use super::select::{self, Statistics};
use super::{Operands, SpmvAlgorithm, SpmvOptions, cpu, cuda};
use crate::device::{RawBuffer, Use, Work, lock};
use crate::error::{Error, Result};
use crate::matrix::{Storage, check};
use crate::primitives::indices::Gather;

enum Schedule {
    Cpu(cpu::Schedule),
    Cuda(Box<cuda::Schedule>),
}

/// A copy of the matrix's values in another order.
struct Copied {
    gather: Gather,
    /// The count of writes to the matrix's values when they were copied.
    version: Mutex<u64>,
}

pub(super) struct Analysis {
    /// Stands for all of the analysis's own buffers in a turn. It is dropped first, which waits for
    /// every run that uses them.
    token: RawBuffer,
    version: [u64; 2],
    values: RawBuffer,
    copied: Option<Copied>,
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
        let (schedule, method, mut bytes) = if work.queue().is_some() {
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

        let (mut values, gather) = (matrix.values.clone(), pattern.gather.take());
        // Whatever the schedule did not keep is freed before the values are copied.
        drop(pattern);
        if let Some(gather) = &gather {
            let copy = work.temporary(element, gather.count * gather.unit)?;
            // SAFETY: the order names the matrix's values, and the copy has room for them all.
            unsafe { gather.run(work, &matrix.values, &copy)? };
            values = copy.keep();
            bytes += values.bytes() + gather.order.as_ref().map_or(0, RawBuffer::bytes);
        }
        // Products read their tables before they wait for earlier kernels, so those must be finished now.
        work.stream().synchronize()?;
        let copied = gather.map(|gather| Copied { gather, version: Mutex::new(matrix.values.writes()) });
        let (token, version) = (RawBuffer::token(matrix.device())?, matrix.pattern_version());
        Ok(Self { token, version, values, copied, schedule, bytes, description })
    }

    /// The table of tiles, once no run uses it.
    fn into_table(self) -> Option<RawBuffer> {
        self.token.synchronize().ok()?;
        match self.schedule {
            Schedule::Cpu(_) => None,
            Schedule::Cuda(schedule) => schedule.into_table(),
        }
    }

    /// Whether the library has left the pattern alone since the analysis.
    pub fn is_current(&self, matrix: &Storage) -> bool {
        self.version == matrix.pattern_version()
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

    /// Copies the matrix's values again, in one pass, if they were written or `suspect` that they were.
    pub fn update_values(&self, matrix: &Storage, suspect: bool, work: &Work<'_>) -> Result<()> {
        let Some(Copied { gather, version }) = &self.copied else { return Ok(()) };
        let mut version = lock(version);
        if suspect || *version != matrix.values.writes() {
            work.forbid_capture("run a plan whose matrix has changed; refresh it first")?;
            let own = Work::begin(work.stream(), [Use::write(&self.token)])?;
            // SAFETY: as when the values were first copied; the token stands for the copy.
            unsafe { gather.run(&own, &matrix.values, &self.values)? };
            own.finish()?;
            *version = matrix.values.writes();
        }
        Ok(())
    }

    /// Runs the product and ends the turn. `work` comes from `operands`, this analysis and its values are
    /// current, and `workspace` has [`Self::workspace_bytes`].
    pub fn run<'a>(
        &'a self,
        operands: &Operands<'_>,
        workspace: Option<&'a RawBuffer>,
        mut work: Work<'a>,
    ) -> Result<()> {
        for private in std::iter::once(Use::read(&self.token)).chain(workspace.map(Use::write)) {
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
            (Schedule::Cpu(schedule), _) => unsafe { schedule.run(&self.values, operands, workspace) },
            // SAFETY: as above.
            (Schedule::Cuda(schedule), Some(queue)) => unsafe {
                schedule.run(&self.values, operands, workspace, queue)?
            },
            (Schedule::Cuda(_), None) => unreachable!("the stream is on the matrix's device"),
        }
        Ok(())
    }
}
