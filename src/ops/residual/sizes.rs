//! The sizes of a matrix's rows, and which of them only fix an unknown.
//!
//! The size of a row is that of its largest entry. A row is decoupled if that is on the diagonal and
//! all others are zero, and it is coupled if any other is not. A coupled row is penalised if its
//! diagonal dwarfs the others, and otherwise free.

use super::{SplitRows, cpu, lanes_of_a_row};
use crate::arithmetic::{Precision, quotient};
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::ops::canonical::gpu_entries;
use crate::ranks::Ranks;
use crate::scalar::Scalar;

/// The elements that one CPU task takes.
const CHUNK: usize = 1 << 14;

/// A diagonal above so many times every other entry is a penalty. A 27-point stencil has 26.
pub(super) const LEAST_PENALTY: f64 = 100.0;

pub(crate) struct RowSizes<T> {
    /// The reciprocal of each coupled row's size, and zero elsewhere.
    pub weights: Array<T>,
    pub decoupled: FixedRows<T>,
    pub penalised: FixedRows<T>,
    /// The extreme weights of the coupled rows. Without such rows, both are 1.
    pub least_weight: f64,
    pub greatest_weight: f64,
    summary: Summary,
}

/// Rows of one kind that fix their unknowns. It holds their diagonals and zeros elsewhere, unless
/// there is no such row.
pub(crate) struct FixedRows<T>(Option<Array<T>>);

/// What one pass over the rows finds. A largest size is zero if there is no such row.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// These two are of the coupled rows.
    pub largest: f64,
    pub smallest: f64,
    pub largest_free: f64,
    /// The least diagonal of a coupled row that is not zero.
    pub least_diagonal: f64,
    /// A bit for each kind of row that there is.
    pub kinds: u64,
}

/// kernels/solvers/residual.cuh mirrors these bits.
impl Summary {
    pub const DECOUPLED: u64 = 1;
    pub const PENALISED: u64 = 2;
    pub const COUPLED_WITHOUT_DIAGONAL: u64 = 4;
    pub const EMPTY: u64 = 8;

    fn over(self, ranks: &Ranks) -> Result<Self> {
        let mut sizes = [
            self.largest,
            -self.smallest,
            self.largest_free,
            -self.least_diagonal,
        ];
        ranks.reduce(&mut sizes, f64::max)?;
        Ok(Self {
            largest: sizes[0],
            smallest: -sizes[1],
            largest_free: sizes[2],
            least_diagonal: -sizes[3],
            kinds: ranks.combined(self.kinds, |a, b| a | b)?,
        })
    }

    fn has(self, kinds: u64) -> bool {
        self.kinds & kinds != 0
    }
}

impl<T: Scalar> RowSizes<T> {
    /// Its vectors are padded with zeros to `len`. The rest of it is the same on all ranks. It waits
    /// for the device.
    pub fn new(
        cx: &Context<'_>,
        split: SplitRows<'_, T>,
        len: usize,
        ranks: &Ranks,
    ) -> Result<Self> {
        let rows = split.local;
        let precision = Precision::of::<T>();
        let count = rows.shape.rows();
        let mut weights = cx.zeros(len)?;
        let mut decoupled = cx.zeros(len)?;
        let mut penalised = cx.zeros(len)?;
        let summary = if cx.is_gpu() {
            let lanes = lanes_of_a_row(rows);
            let [largest, smallest, largest_free, least_diagonal, kinds] =
                cx.counters(|summary| {
                    let arguments = kernels::RowSizes {
                        matrix: gpu_entries(rows),
                        outside: split.outside.map(gpu_entries).unwrap_or_default(),
                        weights: weights.view_mut(),
                        decoupled: decoupled.view_mut(),
                        penalised: penalised.view_mut(),
                        summary,
                        least_size: precision.least_normal,
                        greatest_size: 1.0 / precision.least_normal,
                        least_penalty: LEAST_PENALTY,
                        rows: count,
                        lanes,
                    };
                    cx.launch_kernel(instance::<T>(kernels::ROW_SIZES), count * lanes, &arguments)
                })?;
            let least = |complement: u64| match complement {
                0 => f64::INFINITY,
                _ => f64::from_bits(!complement),
            };
            Summary {
                largest: f64::from_bits(largest),
                smallest: least(smallest),
                largest_free: f64::from_bits(largest_free),
                least_diagonal: least(least_diagonal),
                kinds,
            }
        } else {
            let outputs = [&mut weights, &mut decoupled, &mut penalised];
            cpu::row_sizes(split, outputs.map(|output| &mut output.host_mut()[..count]))
        };
        let summary = summary.over(ranks)?;
        let weight = |size| match summary.largest > 0.0 {
            true => 1.0 / precision.bounded(size),
            false => 1.0,
        };
        Ok(Self {
            weights,
            decoupled: FixedRows(summary.has(Summary::DECOUPLED).then_some(decoupled)),
            penalised: FixedRows(summary.has(Summary::PENALISED).then_some(penalised)),
            least_weight: weight(summary.largest),
            greatest_weight: weight(summary.smallest),
            summary,
        })
    }

    pub fn is_finite(&self) -> bool {
        self.summary.largest.is_finite()
    }

    /// The size of the largest coupled row over that of the smallest.
    pub fn spread(&self) -> f64 {
        self.greatest_weight / self.least_weight
    }

    pub fn largest_free(&self) -> f64 {
        self.summary.largest_free
    }

    /// Whether a column could be all zeros.
    pub fn lacks_a_diagonal(&self) -> bool {
        self.summary
            .has(Summary::COUPLED_WITHOUT_DIAGONAL | Summary::EMPTY)
    }

    /// An estimate of the least pivot, as a fraction of the smallest coupled row's size. It is far
    /// below 1 where unknowns are in other units than those that they are coupled to.
    pub fn least_pivot(&self) -> f64 {
        // Where the diagonal is zero, elimination leaves a coupling squared over another row's size.
        let unseen = match self.summary.has(Summary::COUPLED_WITHOUT_DIAGONAL) {
            true => 1.0 / self.spread(),
            false => 1.0,
        };
        unseen.min(self.summary.least_diagonal * self.greatest_weight)
    }

    /// The first row that is all zeros, though b is not zero there. It waits.
    pub fn first_loaded_empty_row(
        &self,
        cx: &Context<'_>,
        b: View<'_, T>,
    ) -> Result<Option<usize>> {
        if !self.summary.has(Summary::EMPTY) {
            return Ok(None);
        }
        let mut loads = cx.duplicate(b)?;
        self.decoupled.clear(cx, loads.view_mut())?;
        let loads = cx.download(loads.view())?;
        let weights = cx.download(self.weights.view())?;
        let mut rows = loads.iter().zip(&weights);
        Ok(rows.position(|(load, weight)| !load.is_zero() && weight.is_zero()))
    }

    /// Fills `result` with the weights, each brought within two bounds. A row that is not penalised
    /// has `free_low` for its lower one.
    pub fn clamp_weights(
        &self,
        cx: &Context<'_>,
        [low, high]: [f64; 2],
        free_low: f64,
        result: ViewMut<'_, T>,
    ) -> Result<()> {
        let length = result.len();
        let weights = self.weights.view().slice(..length);
        let penalised = self.penalised.0.view();
        if cx.is_gpu() {
            let arguments = kernels::ClampWeights {
                weights,
                penalised,
                result,
                low,
                free_low,
                high,
                length,
            };
            return cx.launch_kernel(instance::<T>(kernels::CLAMP_WEIGHTS), length, &arguments);
        }
        let penalised = penalised.present().map(View::host);
        for_each_chunk(result.host(), CHUNK, |range, result| {
            for (row, result) in range.zip(result) {
                let is_penalised = penalised.is_some_and(|diagonals| !diagonals[row].is_zero());
                let low = if is_penalised { low } else { free_low };
                let weight = weights.host()[row].to_complex().re;
                *result = T::from_complex(weight.max(low).min(high).into());
            }
        });
        Ok(())
    }
}

impl<T: Scalar> FixedRows<T> {
    pub fn exist(&self) -> bool {
        self.0.is_some()
    }

    /// Sets x to b over the diagonal in these rows, and leaves the rest.
    pub fn solve(&self, cx: &Context<'_>, b: View<'_, T>, x: ViewMut<'_, T>) -> Result<()> {
        let Some(diagonals) = self.0.as_ref().map(Array::view) else {
            return Ok(());
        };
        let rows = x.len().min(diagonals.len());
        if cx.is_gpu() {
            let arguments = kernels::FixedRows {
                diagonals,
                b,
                x,
                rows,
            };
            return cx.launch_kernel(instance::<T>(kernels::SOLVE_FIXED_ROWS), rows, &arguments);
        }
        for_each_chunk(x.slice(..rows).host(), CHUNK, |range, x| {
            for (row, x) in range.zip(x) {
                let diagonal = diagonals.host()[row];
                if !diagonal.is_zero() {
                    *x = b
                        .host()
                        .get(row)
                        .map_or(T::zero(), |&b| quotient(b, diagonal));
                }
            }
        });
        Ok(())
    }

    /// Sets these rows of r to zero.
    pub fn clear(&self, cx: &Context<'_>, r: ViewMut<'_, T>) -> Result<()> {
        self.solve(cx, View::default(), r)
    }
}
