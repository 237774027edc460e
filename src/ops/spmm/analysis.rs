//! What a product needs to know about a checked pattern, whatever the number of columns.

use std::ops::Range;
use std::sync::Arc;

use super::{Operands, SpmmOptions, cpu, cuda};
use crate::device::{RawBuffer, Use, Work};
use crate::error::Result;
use crate::matrix::{Storage, check};
use crate::ops::dense::RowAccess;
use crate::ops::rearrange::{Pattern, Values};
use crate::primitives::indices::row_parts;

enum Schedule {
    /// The block rows of each task.
    Cpu(Vec<Range<usize>>),
    Cuda(cuda::Schedule),
}

pub(super) struct Analysis {
    values: Values,
    pattern: Pattern,
    schedule: Schedule,
}

/// What one run keeps in its workspace: any copy of B, and then the sums of the pieces of long rows.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    b: RowAccess,
    partial_bytes: usize,
}

impl Layout {
    pub fn bytes(self) -> usize {
        self.b.bytes + self.partial_bytes
    }
}

impl Analysis {
    fn new(matrix: &Storage, options: SpmmOptions, work: &Work<'_>) -> Result<Self> {
        let mut pattern =
            Pattern::new(matrix, options.operation, check::pattern(matrix, work)?, false, work)?;
        let values = Values::new(matrix, pattern.gather.take(), work)?;
        let schedule = match work.queue() {
            Some(queue) => Schedule::Cuda(cuda::Schedule::new(
                &pattern,
                &values.buffer,
                options.allow_tf32,
                work,
                queue,
            )?),
            // SAFETY: the turn is on the CPU.
            None => Schedule::Cpu(row_parts(unsafe { pattern.on_host() }.0)),
        };
        Ok(Self { values, pattern, schedule })
    }

    /// The analysis in `kept`, brought up to date with the library's writes and, if `unseen`, with any others.
    pub fn renew(
        kept: &mut Option<Arc<Self>>,
        matrix: &Storage,
        options: SpmmOptions,
        unseen: bool,
        work: &Work<'_>,
    ) -> Result<Arc<Self>> {
        if let Some(current) = kept
            .as_ref()
            .filter(|kept| kept.values.is_current(matrix) && !(unseen && matrix.pattern_is_exposed()))
        {
            return current
                .values
                .update(matrix, unseen && matrix.values.is_exposed(), work)
                .map(|()| Arc::clone(current));
        }
        work.forbid_capture("run a plan whose matrix has changed; refresh it first")?;
        // A pattern that turns out to be malformed must leave nothing to run.
        *kept = None;
        Ok(Arc::clone(kept.insert(Arc::new(Self::new(matrix, options, work)?))))
    }

    /// Of its own buffers.
    pub fn bytes(&self) -> usize {
        let Pattern { offsets, columns, is_copy, .. } = &self.pattern;
        let tables = if let Schedule::Cuda(schedule) = &self.schedule { schedule.bytes() } else { 0 };
        tables + self.values.bytes() + if *is_copy { offsets.bytes() + columns.bytes() } else { 0 }
    }

    pub fn description(&self) -> String {
        let Pattern { shape, blocks, steps, .. } = &self.pattern;
        let method = match &self.schedule {
            Schedule::Cpu(parts) => format!("{} tasks of whole rows", parts.len()),
            Schedule::Cuda(schedule) => schedule.description(),
        };
        format!(
            "{blocks} blocks of {}x{}: {}",
            shape.row_block_dim,
            shape.col_block_dim,
            [&steps[..], &[method]].concat().join("; ")
        )
    }

    pub fn layout(&self, operands: &Operands<'_>) -> Layout {
        let (aligned, partial_bytes) = match &self.schedule {
            Schedule::Cpu(_) => (false, 0),
            Schedule::Cuda(schedule) => schedule.needs(&self.pattern, &self.values.buffer, operands.b.cols),
        };
        Layout { b: RowAccess::new(operands.b, aligned), partial_bytes }
    }

    /// Runs the product and ends the turn. `work` comes from `operands`, this analysis is current, and the workspace
    /// has the bytes of their layout.
    pub fn run<'a>(
        &'a self,
        operands: &Operands<'_>,
        layout: Layout,
        workspace: Option<&'a RawBuffer>,
        mut work: Work<'a>,
    ) -> Result<()> {
        work.add_private(Use::read(&self.values.token))?;
        workspace.map_or(Ok(()), |workspace| work.add_private(Use::write(workspace)))?;
        if operands.c.extent() > 0 {
            // SAFETY: the operands were checked against the pattern, and the turn covers everything.
            unsafe {
                let b = (layout.b.prepare(operands.b, workspace, 0, &work)?, layout.b.stride);
                let product = Product { pattern: &self.pattern, values: &self.values.buffer, operands, b };
                match (&self.schedule, work.queue()) {
                    (Schedule::Cpu(parts), _) => cpu::run(&product, parts),
                    (Schedule::Cuda(schedule), Some(queue)) => schedule.run(
                        &product,
                        workspace.map_or(0, RawBuffer::address) + layout.b.bytes,
                        queue,
                    )?,
                    (Schedule::Cuda(_), None) => unreachable!("the stream is on the matrix's device"),
                }
            }
        }
        work.finish()
    }
}

/// One run, with a C that is not empty.
pub(super) struct Product<'a> {
    pub pattern: &'a Pattern,
    pub values: &'a RawBuffer,
    pub operands: &'a Operands<'a>,
    /// The address of B's contiguous rows, and their stride.
    pub b: (usize, usize),
}
