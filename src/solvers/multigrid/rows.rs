//! What the rows of a level say about their unknowns.
//!
//! A row's coupling is the sum of the moduli of its entries for the same component of other nodes.
//! That does not depend on the units of the components. A row whose coupling is small beside its
//! diagonal is left to the smoother: Dirichlet conditions, penalties and unused nodes give such rows.
//!
//! Unknowns of very different scales, or blocks that are not truly nodes, can make a coupling small
//! too. So such a row stays if all its entries add up to enough once the matrix has a unit diagonal.

use super::aggregates::UNCOUPLED;
use super::ghosts::LevelRows;
use super::nodes::{HostRows, TASK_NODES, size_key, size_of_key, with_known_size};
use crate::arithmetic::modulus;
use crate::device::cpu::map_parts;
use crate::device::cuda::instance;
use crate::device::cuda::kernels::{self, RowSummary};
use crate::device::{Array, Context, View};
use crate::error::{Error, Result};
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The share of its diagonal that a row's coupling must pass.
const LEAST_COUPLING: f64 = 0.1;

/// Each array has an element for each of the rank's unknowns, and the weights for its ghosts' too. All
/// ranks have the same summary.
pub(super) struct RowMeasures {
    pub couplings: Array<f64>,
    /// One over the root of the diagonal's modulus, or zero if the row is not coupled.
    pub weights: Array<f64>,
    /// What a pivot is small beside: on the finest level the diagonal's modulus, and on the others
    /// the sum of those that the unknown stands for.
    pub sizes: Array<f64>,
    /// In blocks, on the rank that has the longest.
    pub mean_row_length: usize,
    summary: RowSummary,
}

impl RowMeasures {
    /// The finest level comes without sizes. The labels are absent unless the level has aggregates.
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        a: LevelRows<'_, T>,
        sizes: Option<Array<f64>>,
        labels: View<'_, i32>,
    ) -> Result<Self> {
        let is_finest = sizes.is_none();
        let unknowns = a.own.shape.rows();
        let mut measures = Self {
            couplings: cx.array(unknowns)?,
            weights: cx.array(unknowns)?,
            sizes: sizes.map_or_else(|| cx.array(unknowns), Ok)?,
            mean_row_length: a.ranks().max(a.own.pattern().mean_row_length())?,
            summary: RowSummary::default(),
        };
        let own = match cx.is_gpu() {
            true => measures.measure_on_gpu(cx, a, labels, is_finest)?,
            false => measures.measure_on_cpu(a, labels.host(), is_finest),
        };
        measures.summary = RowSummary {
            zero_pivot: own.zero_pivot,
            ..a.ranks().combined(own, merge)?
        };
        measures.weights = a.with_ghosts(cx, measures.weights, 1)?;
        if !(measures.dominance().is_finite() && measures.diagonal_range()[1].is_finite()) {
            return Err(not_finite());
        }
        Ok(measures)
    }

    /// The largest ratio of a row's coupling to its diagonal. It leaves out the dense rows.
    pub fn dominance(&self) -> f64 {
        size_of_key(self.summary.dominance)
    }

    /// The least and the largest modulus on the diagonal, other than zero. Without any they are 1.
    pub fn diagonal_range(&self) -> [f64; 2] {
        match self.summary.largest_diagonal {
            0 => [1.0; 2],
            largest => [!self.summary.least_diagonal, largest].map(size_of_key),
        }
    }

    /// On the finest level, the rank's first row that has entries but none on the diagonal.
    pub fn zero_pivot(&self) -> Option<usize> {
        (self.summary.zero_pivot != 0).then_some(!self.summary.zero_pivot as usize)
    }

    /// The sign of the coupled rows' diagonal, unless they have both.
    pub fn sign(&self) -> Option<f64> {
        match (self.summary.has_positive, self.summary.has_negative) {
            (_, 0) => Some(1.0),
            (0, _) => Some(-1.0),
            _ => None,
        }
    }

    pub fn has_dense_rows(&self) -> bool {
        self.summary.has_dense != 0
    }

    /// Whether a node is coupled that was not when the aggregates were made.
    pub fn has_released_nodes(&self) -> bool {
        self.summary.has_released != 0
    }

    pub fn longest_row(&self) -> usize {
        self.summary.length as usize
    }

    fn measure_on_gpu<T: Scalar>(
        &mut self,
        cx: &Context<'_>,
        a: LevelRows<'_, T>,
        labels: View<'_, i32>,
        is_finest: bool,
    ) -> Result<RowSummary> {
        let (threads, rows) = a.own_nodes().shared(8);
        let [summary] = cx.counters(|summary| {
            let arguments = kernels::RowCouplings {
                rows,
                values: a.all.values,
                labels,
                block_dim: a.block_dim(),
                least_coupling: LEAST_COUPLING,
                couplings: self.couplings.view_mut(),
                weights: self.weights.view_mut(),
                sizes: if is_finest {
                    self.sizes.view_mut()
                } else {
                    Default::default()
                },
                summary,
            };
            cx.launch_kernel(
                instance::<T>(kernels::MEASURE_COUPLINGS),
                threads,
                &arguments,
            )
        })?;
        Ok(summary)
    }

    fn measure_on_cpu<T: Scalar>(
        &mut self,
        a: LevelRows<'_, T>,
        labels: &[i32],
        is_finest: bool,
    ) -> RowSummary {
        let n = a.block_dim();
        let rows = a.own_nodes().host();
        let values = a.all.values.host();
        let task = TASK_NODES * n;
        let [couplings, weights, sizes] = [&mut self.couplings, &mut self.weights, &mut self.sizes]
            .map(|array| array.host_mut().chunks_mut(task));
        let parts = couplings.zip(weights).zip(sizes).enumerate();
        let summaries = map_parts(parts, |(part, ((couplings, weights), sizes))| {
            let mut summary = RowSummary::default();
            for (i, unknown) in (part * task..).take(sizes.len()).enumerate() {
                let row = with_known_size!(n, measure_row(rows, values, n, unknown));
                couplings[i] = row.coupling;
                weights[i] = row.weight;
                if is_finest {
                    sizes[i] = row.size;
                }
                summary = merge(summary, row.summary);
                if row.weight != 0.0 && !labels.is_empty() && labels[unknown / n] == UNCOUPLED {
                    summary.has_released = 1;
                }
            }
            summary
        });
        summaries.fold(RowSummary::default(), merge)
    }
}

struct Row {
    coupling: f64,
    weight: f64,
    size: f64,
    summary: RowSummary,
}

#[inline(always)]
fn measure_row<T: Scalar>(rows: HostRows<'_>, values: &[T], n: usize, unknown: usize) -> Row {
    let (node, r) = (unknown / n, unknown % n);
    let line = |block: usize| &values[(block * n + r) * n..][..n];
    let others = rows.blocks(node).filter(|&(_, column)| column != node);
    let coupling: f64 = others.map(|(block, _)| modulus(line(block)[r])).sum();
    let diagonal = rows.find(node, node).map_or(T::zero(), |own| line(own)[r]);
    let size = modulus(diagonal);
    let is_coupled = size > 0.0
        && (coupling > LEAST_COUPLING * size
            || scaled_sum(rows, values, n, unknown) > LEAST_COUPLING * size.sqrt());
    let mut summary = RowSummary {
        has_positive: (is_coupled && diagonal.to_complex().re > 0.0).into(),
        has_negative: (is_coupled && diagonal.to_complex().re < 0.0).into(),
        has_dense: rows.is_dense(node).into(),
        length: span(rows.offsets, node).len() as u32,
        ..RowSummary::default()
    };
    if size != 0.0 {
        summary.dominance = size_key(coupling / size);
        summary.largest_diagonal = size_key(size);
        summary.least_diagonal = !size_key(size);
    } else if (span(rows.offsets, node).flat_map(line)).any(|value| !value.is_zero()) {
        summary.zero_pivot = !(unknown as u32);
    }
    Row {
        coupling,
        weight: if is_coupled { size.sqrt().recip() } else { 0.0 },
        size,
        summary,
    }
}

/// The sum of the moduli off a row's diagonal, each over the root of its column's diagonal.
fn scaled_sum<T: Scalar>(rows: HostRows<'_>, values: &[T], n: usize, unknown: usize) -> f64 {
    let (node, r) = (unknown / n, unknown % n);
    let size = |block: usize, r: usize, c: usize| modulus(values[(block * n + r) * n + c]);
    let mut sum = 0.0;
    for (block, other) in rows.blocks(node) {
        let Some(diagonal) = rows.find(other, other) else {
            continue;
        };
        for c in (0..n).filter(|&c| other * n + c != unknown && size(diagonal, c, c) > 0.0) {
            sum += size(block, r, c) / size(diagonal, c, c).sqrt();
        }
    }
    sum
}

fn merge(a: RowSummary, b: RowSummary) -> RowSummary {
    RowSummary {
        dominance: a.dominance.max(b.dominance),
        largest_diagonal: a.largest_diagonal.max(b.largest_diagonal),
        least_diagonal: a.least_diagonal.max(b.least_diagonal),
        zero_pivot: a.zero_pivot.max(b.zero_pivot),
        has_positive: a.has_positive | b.has_positive,
        has_negative: a.has_negative | b.has_negative,
        has_dense: a.has_dense | b.has_dense,
        has_released: a.has_released | b.has_released,
        length: a.length.max(b.length),
    }
}

pub(super) fn not_finite() -> Error {
    Error::InvalidMatrix(
        "multigrid meets an infinity or a NaN: the matrix or its near-null space holds one, or \
         values whose products overflow"
            .into(),
    )
}
