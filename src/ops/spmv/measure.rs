//! Chooses by timing, for plans that ask for it.

use super::analysis::Analysis;
use super::{MergePathPolicy, Operands, SpmvAlgorithm, SpmvOptions};
use crate::device::{Event, Work};
use crate::error::Result;
use crate::matrix::Storage;
use crate::primitives::segments::CsrLightKernel;
use crate::scalar::ElementType;

/// A candidate's time is the least of so many runs, after one to warm up.
const RUNS: usize = 5;

/// Prepares and times each candidate on a matrix that `work` covers, and keeps the fastest.
pub(super) fn fastest(matrix: &Storage, options: &SpmvOptions, work: &Work<'_>) -> Result<Analysis> {
    let with = |algorithm, repack| SpmvOptions { algorithm, repack, ..options.clone() };
    let mut others = Vec::new();
    if options.repack {
        others.push(("unpacked", with(SpmvAlgorithm::Auto, false)));
    }
    if matrix.shape.block_size() == 1 {
        others.push(("merge path", with(SpmvAlgorithm::MergePath(MergePathPolicy::default()), false)));
        others.push(("light", with(SpmvAlgorithm::Light(CsrLightKernel::default()), false)));
    }

    let (rows, cols) = options.operation.dimensions(matrix);
    let (x, y) = (work.temporary(matrix.element(), cols)?, work.temporary(matrix.element(), rows)?);
    // SAFETY: the range is the new buffer.
    unsafe { work.zero(x.address(), x.bytes())? };
    let operands = Operands { x: &x, y: &y, alpha: 1.0.into(), beta: 0.0.into() };
    let (start, end) = (Event::with_timing(matrix.device())?, Event::with_timing(matrix.device())?);
    let timed = |options: &SpmvOptions| -> Result<(Analysis, f32)> {
        let analysis = Analysis::new(matrix, options, work, None)?;
        let workspace = work.temporary(ElementType::U8, analysis.workspace_bytes().unwrap_or(0))?;
        let mut least = f32::INFINITY;
        for run in 0..=RUNS {
            start.record(Some(work.stream()))?;
            // SAFETY: the operands were made to fit, and nothing else knows them or the analysis.
            unsafe {
                analysis.launch(
                    &operands,
                    analysis.workspace_bytes().map_or(0, |_| workspace.address()),
                    work,
                )?
            };
            end.record(Some(work.stream()))?;
            least = if run > 0 { least.min(end.elapsed_ms(&start)?) } else { least };
        }
        Ok((analysis, least))
    };

    let mut best = timed(options)?;
    let mut times = format!("automatic {:.4}", best.1);
    for (name, options) in others {
        let candidate = timed(&options)?;
        times += &format!(", {name} {:.4}", candidate.1);
        best = if candidate.1 < best.1 { candidate } else { best };
    }
    best.0.description += &format!("; the fastest when measured, in ms: {times}");
    Ok(best.0)
}
