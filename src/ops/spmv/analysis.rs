//! What a product needs to know about a checked pattern. Plain calls and plans both run through this.

use super::select::{self, Statistics};
use super::tiling::Tiling;
use super::{Operands, cpu, cuda};
use crate::device::{RawBuffer, Use, Work};
use crate::error::Result;
use crate::matrix::{Compressed, check};

enum Schedule {
    Cpu(cpu::Schedule),
    Cuda(Box<cuda::Schedule>),
}

pub(super) struct Analysis {
    version: [u64; 2],
    statistics: Statistics,
    tiling: Tiling,
    schedule: Schedule,
}

impl Analysis {
    /// Checks and tiles a pattern that `work` covers. `old` may lend its memory.
    pub fn new(matrix: &Compressed, work: &Work<'_>, old: Option<Self>) -> Result<Self> {
        let longest_row = check::pattern(matrix, work)?;
        let statistics =
            Statistics { shape: matrix.shape, element: matrix.element(), blocks: matrix.blocks, longest_row };
        let (tiling, schedule) = if work.queue().is_some() {
            let choice = select::for_gpu(&statistics);
            let spare = old.and_then(|old| old.table().cloned());
            (choice.tiling, Schedule::Cuda(cuda::Schedule::new(matrix, choice, work.stream(), spare)?.into()))
        } else {
            let tiling = select::for_cpu(&statistics);
            // SAFETY: the matrix is on the CPU, and `work` covers its pattern.
            (tiling, Schedule::Cpu(unsafe { cpu::Schedule::new(matrix, tiling)? }))
        };
        Ok(Self { version: matrix.pattern_version(), statistics, tiling, schedule })
    }

    /// Whether the library has left the pattern alone since the analysis.
    pub fn is_current(&self, matrix: &Compressed) -> bool {
        self.version == matrix.pattern_version()
    }

    /// The workspace that a run needs, if any.
    pub fn carry_bytes(&self) -> Option<usize> {
        Some(self.tiling.carry_bytes(&self.statistics)).filter(|&bytes| bytes > 0)
    }

    /// All the memory that the product needs beside its operands.
    pub fn extra_bytes(&self) -> usize {
        self.tiling.extra_bytes(&self.statistics)
    }

    pub fn describe(&self) -> String {
        let Statistics { shape, element, longest_row, .. } = self.statistics;
        let method = match &self.schedule {
            Schedule::Cpu(_) => cpu::describe(&shape),
            Schedule::Cuda(schedule) => schedule.describe(),
        };
        let rows = if self.tiling.cuts_rows() { "that cut rows" } else { "of whole rows" };
        format!(
            "{}x{} blocks of {element}: {method}; {} tile(s) {rows}, as the longest row has {longest_row} block(s)",
            shape.row_block_dim, shape.col_block_dim, self.tiling.count
        )
    }

    fn table(&self) -> Option<&RawBuffer> {
        match &self.schedule {
            Schedule::Cpu(_) => None,
            Schedule::Cuda(schedule) => schedule.table(),
        }
    }

    /// Runs the product and ends the turn. `work` comes from `operands`, this analysis is current, and
    /// `carries` has [`Self::carry_bytes`].
    pub fn run<'a>(
        &'a self,
        matrix: &Compressed,
        operands: &Operands<'_>,
        carries: Option<&'a RawBuffer>,
        mut work: Work<'a>,
    ) -> Result<()> {
        for private in self.table().map(Use::read).into_iter().chain(carries.map(Use::write)) {
            work.add_private(private)?;
        }
        let carries = carries.map_or(0, RawBuffer::address);
        match (&self.schedule, work.queue()) {
            // SAFETY: the operands and the pattern are checked, and the turn covers every buffer.
            (Schedule::Cpu(schedule), _) => unsafe { schedule.run(matrix, operands, carries) },
            // SAFETY: as above.
            (Schedule::Cuda(schedule), Some(queue)) => unsafe {
                schedule.run(matrix, operands, carries, queue)?
            },
            (Schedule::Cuda(_), None) => unreachable!("the stream is on the matrix's device"),
        }
        work.finish()
    }
}
