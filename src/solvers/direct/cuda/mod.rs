//! The engine on a GPU: multifrontal on a fixed structure, with pivoting inside each diagonal tile.
//!
//! It cannot delay a pivot. It perturbs one that vanishes, and refinement then shows whether that will do.

mod factors;
mod layout;
mod schedule;
mod system;

use super::analysis::{Analysis, COLUMNS, ROWS};
use super::engine::{BATCH, Batch, Breakdown, Engine, Faults, Pivoting, Sizes, Vectors};
use super::host::System;
use super::pivots::PivotSummary;
use super::progress::Watch;
use crate::dense::number::Number;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use factors::{GpuFactors, Solve};
use layout::Lengths;
use system::GpuSystem;

/// The memory of a factorisation and of a solve for one vector. It leaves out the lists of tiles, which
/// are under 1% of it.
pub(super) fn bytes_needed<N: Number>(analysis: &Analysis) -> usize {
    let Lengths {
        factors,
        updates,
        rows,
    } = Lengths::new(&analysis.tree);
    let size = analysis.size();
    let entries = analysis.rows.indices.len();
    let numbers = analysis.sides() * (factors + updates) + entries + rows + 5 * size;
    let indices =
        entries + analysis.rows.sources.len() + 2 * analysis.tree.borders.len() + 10 * size;
    numbers * size_of::<N>()
        + indices * size_of::<i32>()
        + analysis.tree.fronts.len() * size_of::<kernels::FrontLayout>()
}

/// Whether a GPU would be faster than the host. A long chain of small fronts is not for it.
pub(super) fn pays(analysis: &Analysis) -> bool {
    const HOST_MULTIPLICATIONS_A_SECOND: f64 = 5e9;
    schedule::latency(&analysis.tree)
        < analysis.fill().multiplications / HOST_MULTIPLICATIONS_A_SECOND
}

pub(super) struct GpuEngine<N> {
    system: GpuSystem<N>,
    factors: GpuFactors<N>,
    vectors: Room<N>,
}

/// Room for a solve of so many right-hand sides.
struct Room<N> {
    width: usize,
    b: Array<N>,
    x: Array<N>,
    r: Array<N>,
    work: Array<N>,
}

impl<N: Number> Room<N> {
    fn new(cx: &Context<'_>, factors: &GpuFactors<N>, width: usize) -> Result<Self> {
        let len = width * factors.inverse_pivots().len();
        Ok(Self {
            width,
            b: cx.array(len)?,
            x: cx.array(len)?,
            r: cx.array(len)?,
            work: cx.array(factors.room_len(width))?,
        })
    }
}

impl<N: Number> GpuEngine<N> {
    pub fn new(cx: &Context<'_>, analysis: &Analysis, is_single: bool) -> Result<Self> {
        let factors = GpuFactors::new(cx, analysis)?;
        Ok(Self {
            system: GpuSystem::new(cx, analysis, is_single)?,
            vectors: Room::new(cx, &factors, 1)?,
            factors,
        })
    }

    pub fn perturbed_pivots(&self) -> usize {
        self.factors.report.perturbed as usize
    }

    pub fn download(&self, cx: &Context<'_>, system: &mut System<N>) -> Result<()> {
        self.system.download(cx, system)
    }

    fn size(&self) -> usize {
        self.factors.inverse_pivots().len()
    }
}

impl<N: Number> Engine<N> for GpuEngine<N> {
    fn take_values(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        stored: View<'_, u8>,
    ) -> Result<()> {
        let Room { x, r, .. } = &mut self.vectors;
        let keys = [x, r].map(|room| room.view_mut().cast().slice(..analysis.size()));
        self.system.take_values(cx, analysis, stored, keys)
    }

    fn check_values(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        slack: f64,
    ) -> Result<Faults> {
        self.system.check(cx, analysis, slack)
    }

    fn factorize(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<Option<Breakdown>> {
        self.factors
            .factorize(cx, analysis, &self.system, pivoting, watch)?;
        let first = !self.factors.report.breakdown;
        Ok((first != u64::MAX).then(|| Breakdown {
            position: (first >> 32) as usize,
            pivot: f32::from_bits(first as u32).into(),
        }))
    }

    fn pivots(&self, cx: &Context<'_>, analysis: &Analysis) -> Result<PivotSummary> {
        let scales = [
            cx.download(self.system.scales(ROWS))?,
            cx.download(self.system.scales(COLUMNS))?,
        ];
        let is_odd = analysis.is_matching_odd != (self.factors.report.row_exchanges % 2 == 1);
        let mut summary = PivotSummary::new(scales.into_iter().flatten(), is_odd);
        for inverse in cx.download(self.factors.inverse_pivots())? {
            summary.add(inverse.reciprocal().to_complex());
        }
        Ok(summary)
    }

    fn load(&mut self, cx: &Context<'_>, b: Vectors<View<'_, u8>>, batch: Batch) -> Result<()> {
        if batch.count > self.vectors.width {
            self.vectors = Room::new(cx, &self.factors, BATCH)?;
        }
        let load = kernels::SystemVectors {
            given: b.bytes,
            results: ViewMut::default(),
            stride: b.stride,
            scales: self.system.scales(usize::from(batch.is_transposed)),
            size: self.size(),
            scaled_vectors: self.vectors.b.view_mut(),
            count: batch.count,
            is_single: self.system.is_single,
            is_conjugated: batch.is_conjugated,
        };
        cx.launch_kernel(instance::<N>(kernels::LOAD_RIGHT_SIDES), load.size, &load)
    }

    fn load_scaled(&mut self, cx: &Context<'_>, b: Option<&[N]>) -> Result<()> {
        let absent = Vectors {
            bytes: View::default(),
            stride: 0,
        };
        match b {
            Some(b) => cx.copy_from_host(b, self.vectors.b.view_mut()),
            None => self.load(cx, absent, Batch::single(false)),
        }
    }

    fn step(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        batch: Batch,
        corrected: Option<u32>,
    ) -> Result<[Sizes; BATCH]> {
        if batch.is_transposed {
            self.system.prepare_columns(cx, analysis)?;
        }
        let Room { b, x, r, work, .. } = &mut self.vectors;
        let width = if batch.count > 1 { BATCH } else { 1 };
        let sides = analysis.sides_in_turn(batch.is_transposed);
        let solve = Solve {
            right_sides: if corrected.is_some() {
                r.view()
            } else {
                b.view()
            },
            count: batch.count,
            width,
            sides,
            room: work.view_mut().slice(..self.factors.room_len(width)),
        };
        let correction = kernels::SystemCorrection {
            solved: self.factors.solve(cx, analysis, solve)?,
            positions: self.factors.positions(sides[1]),
            size: analysis.size(),
            width,
            columns: corrected.unwrap_or((1 << batch.count) - 1) as usize,
            is_first: corrected.is_none(),
            x: x.view_mut(),
        };
        cx.launch_kernel(
            instance::<N>(kernels::CORRECT_SOLUTIONS),
            correction.size,
            &correction,
        )?;

        let keys = cx.counters(|sizes: ViewMut<'_, [u64; Sizes::COUNT]>| {
            let residual = kernels::SystemResidual {
                lines: self.system.lines(usize::from(batch.is_transposed)),
                values: self.system.values.view(),
                b: b.view(),
                x: x.view(),
                scales: self.system.scales(usize::from(!batch.is_transposed)),
                count: batch.count,
                r: r.view_mut(),
                sizes: sizes.cast(),
            };
            cx.launch_kernel(
                instance::<N>(kernels::FIND_RESIDUALS),
                residual.lines.threads(),
                &residual,
            )
        })?;
        Ok(keys.map(Sizes::from_keys))
    }

    fn store(&mut self, cx: &Context<'_>, x: Vectors<ViewMut<'_, u8>>, batch: Batch) -> Result<()> {
        let store = kernels::SystemVectors {
            given: View::default(),
            results: x.bytes,
            stride: x.stride,
            scales: self.system.scales(usize::from(!batch.is_transposed)),
            size: self.size(),
            scaled_vectors: self.vectors.x.view_mut(),
            count: batch.count,
            is_single: self.system.is_single,
            is_conjugated: batch.is_conjugated,
        };
        cx.launch_kernel(instance::<N>(kernels::STORE_SOLUTIONS), store.size, &store)?;
        cx.synchronize()
    }

    fn store_scaled(&self, cx: &Context<'_>, x: &mut [N]) -> Result<()> {
        cx.copy_to_host(self.vectors.x.view().slice(..x.len()), x)
    }
}
