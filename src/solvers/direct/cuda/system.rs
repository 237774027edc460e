//! The scaled copy of the matrix on a GPU, with kernels/direct/system.cuh.

use crate::dense::number::Number;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::solvers::direct::analysis::{Analysis, COLUMNS, ROWS, Side};
use crate::solvers::direct::engine::{Faults, SCALING_ROUNDS};
use crate::solvers::direct::host::System;
use crate::solvers::direct::pattern::Lines;

/// A lane takes about so many entries of a line. If any line is longer than the second, each gets a warp.
const ENTRIES_PER_LANE: usize = 4;
const LONG_LINE: usize = 4096;

struct GpuLines {
    offsets: Array<i32>,
    indices: Array<i32>,
    sources: Option<Array<i32>>,
}

impl GpuLines {
    fn new(cx: &Context<'_>, lines: &Lines) -> Result<Self> {
        Ok(Self {
            offsets: cx.upload(&lines.offsets)?,
            indices: cx.upload(&lines.indices)?,
            sources: (!lines.sources.is_empty())
                .then(|| cx.upload(&lines.sources))
                .transpose()?,
        })
    }
}

struct GpuPattern {
    rows: GpuLines,
    /// Uploaded for the first transposed solve.
    columns: Option<GpuLines>,
    lanes_log2: usize,
}

impl GpuPattern {
    fn lines(&self, side: Side) -> kernels::SystemLines<'_> {
        let columns = self.columns.as_ref().filter(|_| side == COLUMNS);
        let lines = columns.unwrap_or(&self.rows);
        kernels::SystemLines {
            offsets: lines.offsets.view(),
            indices: lines.indices.view(),
            sources: columns
                .map(|columns| columns.sources.view())
                .unwrap_or_default(),
            size: lines.offsets.len() - 1,
            lanes_log2: self.lanes_log2,
        }
    }
}

impl kernels::SystemLines<'_> {
    pub(super) fn threads(&self) -> usize {
        self.size << self.lanes_log2
    }
}

pub(super) struct GpuSystem<N> {
    pub is_single: bool,
    pattern: GpuPattern,
    pub values: Array<N>,
    /// Those of the rows, then those of the columns.
    scales: Array<f64>,
}

impl<N: Number> GpuSystem<N> {
    pub fn new(cx: &Context<'_>, analysis: &Analysis, is_single: bool) -> Result<Self> {
        let entries = analysis.rows.indices.len();
        let lanes = match analysis.longest_line > LONG_LINE {
            true => 32,
            false => (entries / analysis.size() / ENTRIES_PER_LANE).clamp(1, 32),
        };
        Ok(Self {
            is_single,
            pattern: GpuPattern {
                rows: GpuLines::new(cx, &analysis.rows)?,
                columns: None,
                lanes_log2: lanes.ilog2() as usize,
            },
            values: cx.array(entries)?,
            scales: cx.array(2 * analysis.size())?,
        })
    }

    /// The rows, or the columns once they have been prepared.
    pub fn lines(&self, side: Side) -> kernels::SystemLines<'_> {
        self.pattern.lines(side)
    }

    pub fn prepare_columns(&mut self, cx: &Context<'_>, analysis: &Analysis) -> Result<()> {
        if self.pattern.columns.is_none() {
            self.pattern.columns = Some(GpuLines::new(cx, analysis.lines(COLUMNS))?);
        }
        Ok(())
    }

    pub fn scales(&self, side: Side) -> View<'_, f64> {
        let size = self.scales.len() / 2;
        self.scales.view().slice(side * size..).slice(..size)
    }

    /// `keys` is room for a key for each row, and for each column. It waits.
    pub fn take_values(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        stored: View<'_, u8>,
        [mut row_keys, column_keys]: [ViewMut<'_, u64>; 2],
    ) -> Result<()> {
        let gather = kernels::SystemValues {
            stored,
            sources: self.pattern.rows.sources.view(),
            count: self.values.len(),
            is_single: self.is_single,
            is_hermitian: analysis.options.is_hermitian(),
            values: self.values.view_mut(),
        };
        cx.launch_kernel(instance::<N>(kernels::GATHER_SYSTEM), gather.count, &gather)?;
        let mut column_keys = if analysis.is_lu() {
            column_keys
        } else {
            ViewMut::default()
        };
        let rounds = |mut changes: ViewMut<'_, u32>| {
            (0..SCALING_ROUNDS).try_for_each(|round| {
                cx.zero(column_keys.by_ref())?;
                let scaling = kernels::SystemScaling {
                    rows: self.pattern.lines(ROWS),
                    values: self.values.view_mut(),
                    row_keys: row_keys.by_ref(),
                    column_keys: column_keys.by_ref(),
                    scales: self.scales.view_mut(),
                    changes: changes.by_ref(),
                    round,
                };
                let threads = scaling.rows.threads();
                cx.launch_kernel(instance::<N>(kernels::MEASURE_SYSTEM), threads, &scaling)?;
                cx.launch_kernel(instance::<N>(kernels::SCALE_SYSTEM), threads, &scaling)
            })
        };
        cx.counters::<_, SCALING_ROUNDS>(rounds).map(drop)
    }

    pub fn check(&self, cx: &Context<'_>, analysis: &Analysis, slack: f64) -> Result<Faults> {
        let complements: [u64; 2] = cx.counters(|firsts| {
            let check = kernels::SystemCheck {
                rows: self.lines(ROWS),
                values: self.values.view(),
                slack,
                needs_symmetry: analysis.options.needs_symmetry_check(N::TYPE.is_complex()),
                is_hermitian: analysis.options.is_hermitian(),
                firsts,
            };
            cx.launch_kernel(
                instance::<N>(kernels::CHECK_SYSTEM),
                check.rows.threads(),
                &check,
            )
        })?;
        Ok(Faults::from_firsts(complements.map(|first| !first)))
    }

    pub fn download(&self, cx: &Context<'_>, system: &mut System<N>) -> Result<()> {
        cx.copy_to_host(self.values.view(), &mut system.values)?;
        let mut scales = system.scales.iter_mut().enumerate();
        scales.try_for_each(|(side, scales)| cx.copy_to_host(self.scales(side), scales))
    }
}
