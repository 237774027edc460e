//! Prepares and launches the product on a GPU.

mod arguments;
mod hot_columns;
mod panels;
mod tiled;

use arguments::Arguments;
use hot_columns::HotColumns;
use panels::Panels;
use tiled::Tiled;

use super::select::{self, Packing, Statistics};
use super::{Operands, SpmvAlgorithm};
use crate::device::cuda::table::WARP;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain};
use crate::device::cuda::{Launch, Queue, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::BsrShape;
use crate::ops::rearrange::Pattern;
use crate::scalar::ElementType;

enum Method {
    Tiled(Tiled),
    HotColumns(HotColumns),
    Panels(Panels),
}

pub(super) struct Schedule {
    shape: BsrShape,
    blocks: usize,
    /// Each is kept only if the method reads it.
    offsets: Option<RawBuffer>,
    columns: Option<RawBuffer>,
    is_copy: bool,
    method: Method,
}

/// Of adjacent stored blocks, the percentage whose piece of x lies in a sector of its own, from samples
/// across the matrix. It is 0 on the CPU, and for a matrix too small for it to matter.
pub(super) fn scatter(pattern: &Pattern, element: ElementType, work: &Work<'_>) -> Result<usize> {
    const SAMPLE: usize = 2048;
    const SAMPLES: usize = 127;
    let Some(queue) = work.queue().filter(|_| pattern.blocks >= SAMPLES * SAMPLE) else { return Ok(0) };
    let (columns, piece_bytes) = (pattern.columns.address(), pattern.shape.col_block_dim * element.size());
    let arguments = |total| [columns, pattern.blocks / SAMPLES, piece_bytes, total];
    // SAFETY: the samples are at least their length apart, and so end within the columns.
    let [sectors] = work
        .count(|total| unsafe { queue.run(Plain::SampleSectors, SAMPLES * MAX_THREADS, arguments(total)) })?;
    Ok(100 * sectors as usize / (SAMPLES * SAMPLE))
}

/// A launch of one of the product's kernels, which all may overlap the kernel before them.
fn launch(
    queue: &Queue<'_>,
    family: Family,
    element: ElementType,
    items: usize,
    threads: usize,
) -> Result<Launch> {
    Ok(Launch {
        overlaps: true,
        ..Launch::new(queue.function(Kernel::Typed(family, kernel_value(element)))?, items, threads)?
    })
}

impl Schedule {
    /// Also says what was chosen and why. `spare` is a table that nothing else will use again.
    pub fn new(
        pattern: &Pattern,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
        repack: bool,
        work: &Work<'_>,
        spare: Option<RawBuffer>,
    ) -> Result<(Self, String)> {
        let queue = work.queue().expect("the turn is on a GPU");
        let packings = if repack { select::packings(statistics, queue.limits()) } else { Vec::new() };
        let schedule = |method, keeps_offsets: bool, keeps_columns: bool| Self {
            shape: pattern.shape,
            blocks: pattern.blocks,
            offsets: keeps_offsets.then(|| pattern.offsets.clone()),
            columns: keeps_columns.then(|| pattern.columns.clone()),
            is_copy: pattern.is_copy,
            method,
        };
        for &packing in &packings {
            match packing {
                Packing::Panels { width } => {
                    if let Some((panels, why)) = Panels::new(pattern, statistics.element, width, work, queue)?
                    {
                        return Ok((schedule(Method::Panels(panels), false, false), why));
                    }
                }
                Packing::HotColumns { count } => {
                    if let Some((hot, why)) =
                        HotColumns::new(pattern, statistics.element, count, work, queue)?
                    {
                        return Ok((schedule(Method::HotColumns(hot), true, false), why));
                    }
                }
                Packing::Narrow => {}
            }
        }
        let choice = select::for_gpu(statistics, algorithm, queue.limits())?;
        let tiled =
            Tiled::new(pattern, statistics, choice, packings.contains(&Packing::Narrow), work, spare)?;
        let (why, keeps_columns) = (tiled.describe(), tiled.reads_columns());
        Ok((schedule(Method::Tiled(tiled), true, keeps_columns), why))
    }

    /// The memory of its own buffers.
    pub fn bytes(&self) -> usize {
        let copied = self.offsets.iter().chain(&self.columns).filter(|_| self.is_copy).map(RawBuffer::bytes);
        copied.sum::<usize>()
            + match &self.method {
                Method::Tiled(tiled) => tiled.bytes(),
                Method::HotColumns(hot) => hot.bytes(),
                Method::Panels(panels) => panels.bytes(),
            }
    }

    pub fn workspace_bytes(&self) -> usize {
        match &self.method {
            Method::Tiled(tiled) => tiled.workspace_bytes,
            Method::HotColumns(hot) => hot.workspace_bytes,
            Method::Panels(panels) => panels.workspace_bytes,
        }
    }

    pub fn into_table(self) -> Option<RawBuffer> {
        if let Method::Tiled(tiled) = self.method { tiled.table } else { None }
    }

    /// # Safety
    /// The pattern is as analysed, the operands are checked, `workspace` has its bytes, and a turn on
    /// `queue` covers them all.
    pub unsafe fn run(
        &self,
        values: &RawBuffer,
        operands: &Operands<'_>,
        workspace: usize,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let arguments = Arguments::new(self, values, operands);
        // SAFETY: the caller's promises.
        unsafe {
            match &self.method {
                Method::Tiled(tiled) => tiled.run(arguments, workspace, queue),
                Method::HotColumns(hot) => hot.run(arguments, workspace, queue),
                Method::Panels(panels) => panels.run(arguments, workspace, queue),
            }
        }
    }
}
