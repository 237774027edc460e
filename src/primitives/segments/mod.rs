//! The light segmented reduction.
//!
//! Offsets of n + 1 elements describe n segments: segment s is the positions from `offsets[s]` to
//! below `offsets[s + 1]`. Those in use are checked not to be negative or to decrease. Each segment
//! is folded from the identity, in an order that depends only on the device and the lane count.

mod built_in;
mod custom;

use std::fmt;
use std::ops::Range;

pub use built_in::SegmentReduction;
pub use custom::CudaFunctions;

use super::check::inspect_offsets;
use crate::device::cpu::for_each_task;
use crate::device::{Access, Buffer, Context, IndexCheck, RawBuffer};
use crate::error::{Error, Result};

/// How [`CsrLightKernel::init`] sets the number of threads on a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LightThreadsMapping {
    /// It keeps the number.
    Constant,
    /// It takes the least of 2, 4, 8, 16 and 32 that is at least the mean length, or else 32.
    #[default]
    Automatic,
    /// The same rule, under the name that LightSpMV gave it.
    AutomaticLightSpmv,
}

/// Reduces segments with a group of GPU threads on each, after TNL's kernel of the same name. On
/// the CPU one thread folds a segment, whatever the settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CsrLightKernel {
    /// How `init` sets the number of threads. Setting that number leaves this as it is.
    pub threads_mapping: LightThreadsMapping,
    threads_per_segment: usize,
}

impl Default for CsrLightKernel {
    fn default() -> Self {
        Self {
            threads_mapping: LightThreadsMapping::Automatic,
            threads_per_segment: 32,
        }
    }
}

impl CsrLightKernel {
    /// The name of this kind of kernel.
    pub const KERNEL_TYPE: &str = "Light";

    /// The threads on each segment; 32 at first.
    pub fn threads_per_segment(self) -> usize {
        self.threads_per_segment
    }

    /// Sets the threads on each segment: a power of two from 1 to 128.
    pub fn set_threads_per_segment(&mut self, threads: usize) -> Result<()> {
        if !threads.is_power_of_two() || threads > 128 {
            return Err(Error::range(
                "threads_per_segment",
                format!("is {threads}; it must be 1, 2, 4, 8, 16, 32, 64 or 128"),
            ));
        }
        self.threads_per_segment = threads;
        Ok(())
    }

    /// Fits the threads to the segments under an automatic mapping. With no segments it changes
    /// nothing.
    pub fn init(&mut self, offsets: &Buffer<i32>) -> Result<()> {
        let offsets = offsets.raw();
        let all = all_segments(offsets);
        let used = offsets_of(offsets, &all)?;
        let stream = offsets.device().default_stream()?;
        let positions = Context::run(stream, [Access::read(offsets)], |cx| {
            check_offsets(cx, &used, 0)
        })?;
        *self = self.fitted(positions.len(), all.len());
        Ok(())
    }

    /// Restores a new kernel's state.
    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// This kernel as `init` would leave it for so many positions in so many segments.
    pub(crate) fn fitted(self, positions: usize, segments: usize) -> Self {
        if segments == 0 || self.threads_mapping == LightThreadsMapping::Constant {
            return self;
        }
        Self {
            threads_per_segment: positions
                .div_ceil(segments)
                .clamp(2, 32)
                .next_power_of_two(),
            ..self
        }
    }
}

/// The mapping and the number of threads.
impl fmt::Display for CsrLightKernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mapping = match self.threads_mapping {
            LightThreadsMapping::Constant => "Constant",
            LightThreadsMapping::Automatic => "Automatic",
            LightThreadsMapping::AutomaticLightSpmv => "AutomaticLightSpMV",
        };
        write!(
            formatter,
            "{mapping} mapping, {} threads per segment",
            self.threads_per_segment
        )
    }
}

fn all_segments(offsets: &RawBuffer) -> Range<usize> {
    0..offsets.len() - 1
}

/// The offsets that bound `segments`.
fn offsets_of(offsets: &RawBuffer, segments: &Range<usize>) -> Result<RawBuffer> {
    let Range { start, end } = segments;
    let count = all_segments(offsets).end.min(i32::MAX as usize);
    if *end > count {
        return Err(Error::range(
            "end",
            format!("is {end}, but there are {count} segments"),
        ));
    }
    if start > end {
        return Err(Error::range(
            "begin",
            format!("is {start}, which is after the end, {end}"),
        ));
    }
    offsets.slice(*start, end - start + 1)
}

/// Checks the offsets of the segments from `begin` on, unless they are known to be good, and gives
/// the positions that they cover.
fn check_offsets(cx: &Context<'_>, used: &RawBuffer, begin: usize) -> Result<Range<usize>> {
    used.check_once(IndexCheck::Offsets, || {
        cx.forbid_capture("check offsets; reduce over them once before the capture")?;
        let offsets = cx.read(used, used.len())?;
        let findings = inspect_offsets(cx, offsets)?;
        findings.expect_sorted("offsets", begin, |place| cx.get(offsets, place))?;
        Ok(findings.first_offset as usize..findings.last_offset as usize)
    })
}

/// Folds on the CPU's threads the segments that valid `offsets` bound, numbered from `begin`.
fn fold_on_host<V: Clone + Sync>(
    offsets: &[i32],
    begin: usize,
    fetch: impl Fn(usize, usize, usize) -> V + Sync,
    reduce: impl Fn(V, V) -> V + Sync,
    keep: impl Fn(usize, V) + Sync,
    identity: V,
) {
    /// The positions and segments that one task takes, unless a segment is longer.
    const TASK: usize = 1 << 13;
    let segments = offsets.len() - 1;
    let work_before = |segment: usize| (offsets[segment] - offsets[0]) as usize + segment;
    let first_of = |task: usize| {
        let (mut low, mut high) = (0, segments);
        while low < high {
            let middle = low.midpoint(high);
            if work_before(middle) < task * TASK {
                low = middle + 1
            } else {
                high = middle
            }
        }
        low
    };
    for_each_task(work_before(segments).div_ceil(TASK), &|task| {
        for segment in first_of(task)..first_of(task + 1) {
            let positions = (offsets[segment] as usize..offsets[segment + 1] as usize).enumerate();
            let values = positions.map(|(local, global)| fetch(begin + segment, local, global));
            keep(begin + segment, values.fold(identity.clone(), &reduce));
        }
    });
}
