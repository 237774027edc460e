//! Chooses by timing, for plans that ask for it.

use super::planned::PlanAnalysis;
use super::{MergePathPolicy, SpmvAlgorithm, SpmvOptions, Vectors};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, Event};
use crate::error::Result;
use crate::matrix::Storage;
use crate::primitives::segments::CsrLightKernel;

/// A candidate's time is the least of so many runs, after one to warm up.
const RUNS: usize = 5;

/// Prepares and times each candidate, and keeps the fastest.
pub(super) fn fastest<T: SimdScalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    options: &SpmvOptions,
) -> Result<PlanAnalysis<T>> {
    let with = |algorithm, repack| SpmvOptions {
        algorithm,
        repack,
        ..options.clone()
    };
    let mut others = Vec::new();
    if options.repack {
        others.push(("unpacked", with(SpmvAlgorithm::Auto, false)));
    }
    if matrix.shape.block_size() == 1 {
        others.push((
            "merge path",
            with(SpmvAlgorithm::MergePath(MergePathPolicy::default()), false),
        ));
        others.push((
            "light",
            with(SpmvAlgorithm::Light(CsrLightKernel::default()), false),
        ));
    }

    let (rows, cols) = options.operation.dimensions(matrix);
    let stored = matrix.view(cx)?;
    let x = cx.zeros(cols)?;
    let mut y = cx.array(rows)?;
    let start = Event::with_timing(cx.device())?;
    let end = Event::with_timing(cx.device())?;
    let mut timed = |analysis: PlanAnalysis<T>| -> Result<(PlanAnalysis<T>, f32)> {
        let mut workspace = cx.array(analysis.workspace_bytes())?;
        let mut least = f32::INFINITY;
        for run in 0..=RUNS {
            start.record(Some(cx.stream()))?;
            analysis.run(
                cx,
                stored,
                Vectors::plain(x.view(), y.view_mut()),
                workspace.view_mut(),
            )?;
            end.record(Some(cx.stream()))?;
            least = if run > 0 {
                least.min(end.elapsed_ms(&start)?)
            } else {
                least
            };
        }
        Ok((analysis, least))
    };

    let mut best = timed(PlanAnalysis::new(cx, matrix.format, stored, options)?)?;
    if best.0.has_subdomains() {
        others.insert(0, ("by rows", options.clone()));
    }
    let mut times = format!("automatic {:.4}", best.1);
    for (name, options) in others {
        let candidate = timed(PlanAnalysis::by_rows(cx, matrix.format, stored, &options)?)?;
        times += &format!(", {name} {:.4}", candidate.1);
        best = if candidate.1 < best.1 {
            candidate
        } else {
            best
        };
    }
    best.0.description += &format!("; the fastest when measured, in ms: {times}");
    Ok(best.0)
}
