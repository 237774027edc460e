//! The engine on the host: multifrontal, with threshold pivoting and delays.
//!
//! It serves the CPU, and a GPU's matrices that are small, too large, or in need of delays.

mod assembly;
mod elimination;
mod factors;
mod in_order;
mod packed;
mod pivoting;
mod slots;
mod substitution;
mod system;
mod update;

use std::sync::Arc;

pub(super) use system::System;

use super::DirectSolverOptions;
use super::analysis::{Analysis, COLUMNS, ROWS};
use super::engine::{BATCH, Batch, Breakdown, Engine, Faults, Pivoting, Sizes, Vectors};
use super::pattern::Lines;
use super::pivots::PivotSummary;
use super::progress::Watch;
use crate::dense::number::Number;
use crate::device::cpu::{expect_memory, for_each_chunk, zeros};
use crate::device::{Context, Pod, View, ViewMut};
use crate::error::Result;
use crate::reorder::adjacency::scramble;
use crate::scalar::Scalar;
use factors::Factors;
use slots::Slot;
use substitution::Substitution;
use system::CHUNK;

pub(super) struct HostEngine<N: Number> {
    /// Others borrow it while they use this engine, but never past a change of values.
    pub system: Arc<System<N>>,
    /// Made by the first factorisation.
    factors: Option<Factors<N>>,
    /// One vector after another.
    b: Vec<N>,
    x: Vec<N>,
    r: Vec<N>,
    work: Vec<N>,
    /// Room for copies from and to a GPU, in each precision.
    doubles: Vec<N>,
    singles: Vec<N::Single>,
}

/// The memory of a factorisation and of a solve for one vector, if no pivot is delayed.
pub(super) fn bytes_needed<N: Number>(analysis: &Analysis) -> usize {
    let vectors = 4 * analysis.size() + analysis.tree.borders.len();
    let numbers = factors::planned_lengths(analysis).iter().sum::<usize>()
        + analysis.rows.indices.len()
        + vectors;
    numbers * size_of::<N>() + analysis.size() * size_of::<Slot<N>>()
}

/// Makes an array at least so long. It does not keep the contents.
fn room<T: Pod>(array: &mut Vec<T>, len: usize) -> Result<&mut [T]> {
    if array.len() < len {
        *array = Vec::new();
        *array = zeros(len)?;
    }
    Ok(&mut array[..len])
}

/// The elements of a view, copied to `staging` if they are on a GPU.
fn on_host<'a, T: Pod>(
    cx: &Context<'_>,
    view: View<'a, T>,
    staging: &'a mut Vec<T>,
) -> Result<&'a [T]> {
    if !cx.is_gpu() {
        return Ok(view.host());
    }
    let copy = room(staging, view.len())?;
    cx.copy_to_host(view, copy).map(|()| &*copy)
}

fn unshared<N>(system: &mut Arc<System<N>>) -> &mut System<N> {
    Arc::get_mut(system).expect("the system is lent only for a moment")
}

/// Evaluates `$body` with the room for copies that has the caller's precision.
macro_rules! with_staging {
    ($engine:expr, |$staging:ident| $body:expr) => {
        if $engine.system.is_single {
            let $staging = &mut $engine.singles;
            $body
        } else {
            let $staging = &mut $engine.doubles;
            $body
        }
    };
}

impl<N: Number> HostEngine<N> {
    pub fn new(system: System<N>) -> Self {
        Self {
            system: Arc::new(system),
            factors: None,
            b: Vec::new(),
            x: Vec::new(),
            r: Vec::new(),
            work: Vec::new(),
            doubles: Vec::new(),
            singles: Vec::new(),
        }
    }

    /// As [`Engine::take_values`], before there is an analysis.
    pub fn read(
        &mut self,
        cx: &Context<'_>,
        rows: &Lines,
        stored: View<'_, u8>,
        options: &DirectSolverOptions,
    ) -> Result<()> {
        with_staging!(self, |staging| {
            let stored = on_host(cx, stored.cast(), staging)?;
            unshared(&mut self.system).take_values(rows, stored, options);
        });
        Ok(())
    }

    pub fn system_mut(&mut self) -> &mut System<N> {
        unshared(&mut self.system)
    }

    pub fn delays(&self) -> usize {
        self.factors.as_ref().map_or(0, Factors::delays)
    }

    fn size(&self) -> usize {
        self.system.scales[ROWS].len()
    }
}

impl<N: Number> Engine<N> for HostEngine<N> {
    fn take_values(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        stored: View<'_, u8>,
    ) -> Result<()> {
        self.read(cx, &analysis.rows, stored, &analysis.options)
    }

    fn check_values(&mut self, _: &Context<'_>, analysis: &Analysis, slack: f64) -> Result<Faults> {
        Ok(self.system.check(&analysis.rows, &analysis.options, slack))
    }

    fn factorize(
        &mut self,
        _: &Context<'_>,
        analysis: &Analysis,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<Option<Breakdown>> {
        let factors = match &mut self.factors {
            Some(factors) => factors,
            None => {
                expect_memory(bytes_needed::<N>(analysis))?;
                self.factors.insert(Factors::new(analysis)?)
            }
        };
        factors.factorize(analysis, &self.system, pivoting, watch)
    }

    fn pivots(&self, _: &Context<'_>, analysis: &Analysis) -> Result<PivotSummary> {
        Ok(self
            .factors
            .as_ref()
            .expect("the factors come first")
            .pivots(analysis, &self.system))
    }

    fn load(&mut self, cx: &Context<'_>, b: Vectors<View<'_, u8>>, batch: Batch) -> Result<()> {
        let size = self.size();
        let scales = &self.system.scales[usize::from(batch.is_transposed)];
        let scaled = room(&mut self.b, batch.count * size)?;
        with_staging!(self, |staging| {
            let given = on_host(cx, b.bytes.cast(), staging)?;
            for (scaled, given) in scaled.chunks_mut(size).zip(given.chunks(b.stride)) {
                for ((scaled, given), &scale) in scaled.iter_mut().zip(given).zip(scales) {
                    let given = Some(given.to_complex()).filter(|value| value.is_finite());
                    let value = N::from_complex(given.unwrap_or(f64::NAN.into()));
                    *scaled = value.conjugate_if(batch.is_conjugated).scaled(scale);
                }
            }
        });
        Ok(())
    }

    fn load_scaled(&mut self, _: &Context<'_>, b: Option<&[N]>) -> Result<()> {
        let size = self.size();
        let noise = |row: usize| {
            N::from_complex((scramble(row as u64) as i64 as f64 / i64::MAX as f64).into())
        };
        for (row, value) in room(&mut self.b, size)?.iter_mut().enumerate() {
            *value = b.map_or_else(|| noise(row), |b| b[row]);
        }
        Ok(())
    }

    fn step(
        &mut self,
        _: &Context<'_>,
        analysis: &Analysis,
        batch: Batch,
        corrected: Option<u32>,
    ) -> Result<[Sizes; BATCH]> {
        let size = self.size();
        let factors = self.factors.as_ref().expect("the factors come first");
        let x = room(&mut self.x, batch.count * size)?;
        let r = room(&mut self.r, batch.count * size)?;
        let takes_part = |column: &usize| corrected.is_none_or(|bits| bits >> column & 1 == 1);
        let columns = || (0..batch.count).filter(takes_part).enumerate();
        let substitution = Substitution {
            analysis,
            factors,
            sides: analysis.sides_in_turn(batch.is_transposed),
            count: columns().count(),
        };
        let work = room(&mut self.work, substitution.count * factors.rows())?;
        let known = if corrected.is_some() { &*r } else { &self.b };
        let mut right_sides = [&[][..]; BATCH];
        columns().for_each(|(place, column)| right_sides[place] = &known[column * size..]);
        substitution.run(&right_sides, work);
        for (place, column) in columns() {
            for_each_chunk(&mut x[column * size..][..size], CHUNK, |unknowns, x| {
                for (unknown, x) in unknowns.zip(x) {
                    let before = if corrected.is_some() { *x } else { N::zero() };
                    *x = before + substitution.solution(work, unknown, place);
                }
            });
        }

        let [equations, unknowns] = if batch.is_transposed {
            [COLUMNS, ROWS]
        } else {
            [ROWS, COLUMNS]
        };
        let mut sizes = [Sizes::default(); BATCH];
        for (column, r) in r.chunks_mut(size).enumerate() {
            let operands = [&self.b[column * size..], &x[column * size..]];
            sizes[column] = self
                .system
                .residual(analysis.lines(equations), unknowns, operands, r);
        }
        Ok(sizes)
    }

    fn store(&mut self, cx: &Context<'_>, x: Vectors<ViewMut<'_, u8>>, batch: Batch) -> Result<()> {
        let size = self.size();
        let scales = &self.system.scales[usize::from(!batch.is_transposed)];
        with_staging!(self, |staging| {
            let mut results = x.bytes.cast();
            for (column, scaled) in self.x.chunks(size).take(batch.count).enumerate() {
                let result = results.by_ref().slice(column * x.stride..).slice(..size);
                let unscale = |values: &mut [_]| {
                    for ((value, scaled), &scale) in values.iter_mut().zip(scaled).zip(scales) {
                        let unscaled = scaled.conjugate_if(batch.is_conjugated).scaled(scale);
                        *value = Scalar::from_complex(unscaled.to_complex());
                    }
                };
                if cx.is_gpu() {
                    unscale(room(staging, size)?);
                    cx.copy_from_host(&staging[..size], result)?;
                } else {
                    unscale(result.host());
                }
            }
        });
        Ok(())
    }

    fn store_scaled(&self, _: &Context<'_>, x: &mut [N]) -> Result<()> {
        x.copy_from_slice(&self.x[..x.len()]);
        Ok(())
    }
}
