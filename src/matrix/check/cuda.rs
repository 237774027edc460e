//! The pattern check on a GPU.

use super::Findings;
use crate::device::cuda::Launch;
use crate::device::cuda::table::{Kernel, MAX_THREADS};
use crate::device::{Stream, Use, Work};
use crate::error::Result;
use crate::matrix::Compressed;

/// Enough threads to fill a large GPU twice. Each strides over the rest.
const MOST_THREADS: usize = 1 << 19;

/// Mirrors `PatternCheck` in kernels/pattern/check.cuh.
#[repr(C)]
struct Arguments {
    offsets: usize,
    columns: usize,
    findings: usize,
    block_rows: i32,
    block_cols: i32,
    block_count: i32,
}

/// The caller holds a turn on the pattern, on this stream.
pub(super) fn inspect(matrix: &Compressed, stream: &Stream) -> Result<Findings> {
    const FINDINGS_BYTES: usize = size_of::<[u32; 3]>();
    let findings = stream.scratch(FINDINGS_BYTES)?;
    let work = Work::begin(stream, [Use::write(&findings)])?;
    let queue = work.queue().expect("the stream is a GPU's");
    let threads = (matrix.shape.block_rows + 1).max(matrix.blocks / 8).min(MOST_THREADS);
    let launch = Launch::new(queue.function(Kernel::CheckPattern)?, threads, MAX_THREADS)?;
    let arguments = Arguments {
        offsets: matrix.offsets.address(),
        columns: matrix.columns.address(),
        findings: findings.address(),
        block_rows: matrix.shape.block_rows as i32,
        block_cols: matrix.shape.block_cols as i32,
        block_count: matrix.blocks as i32,
    };
    // SAFETY: the kernel reads only these lengths of the arrays, which a matrix always has.
    unsafe {
        queue.zero(findings.address(), FINDINGS_BYTES)?;
        queue.launch(&launch, &arguments)?;
    }
    let [bad_offset, bad_column, longest_row] = work.read_words(&findings, 0)?;
    work.finish()?;
    let index = |complement: i32| (complement != 0).then_some(!complement as usize);
    Ok(Findings {
        bad_offset: index(bad_offset),
        bad_column: index(bad_column),
        longest_row: longest_row as usize,
    })
}
