//! The smoothed prolongator P = (I - omega D^-1 A) T.
//!
//! A row of P has the node's own aggregate, and those to which it has a connection that matters. A
//! neighbour in any other aggregate counts as if it lay in the node's own. So weak connections cause no
//! fill, and P still holds the modes that A annihilates. A neighbour in no aggregate counts as zero.

use super::ghosts::LevelRows;
use super::nodes::{
    LARGEST_NODE, NodeRows, OwnedPattern, for_each_node, for_each_row, from_real, sum_of,
};
use super::strength::TOP_GRADE;
use super::tentative::Modes;
use crate::arithmetic::conjugate;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::BsrShape;
use crate::ops::block_lanes::BlockLanes;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::span;
use crate::primitives::scan;
use crate::scalar::Scalar;

/// The most blocks of a row. With only one, P is T but for its boundaries.
pub(super) const LONGEST_ROW: usize = 16;

/// A connection matters from a tenth of its row's strongest. With a quarter, jumps in the coefficients
/// took a fifth more iterations.
const LEAST_GRADE: u8 = TOP_GRADE / 10 + 1;

const NO_SLOT: u8 = u8::MAX;

pub(super) struct ProlongatorPattern {
    pub pattern: OwnedPattern,
    /// For each block of A, the block of P's row to which it adds. Those of dense rows are not set.
    pub slots: Array<u8>,
}

/// The aggregates around the nodes of a level.
pub(super) struct Neighbourhoods<'a> {
    pub rows: NodeRows<'a>,
    pub grades: View<'a, u8>,
    pub labels: View<'a, i32>,
    /// With those of other ranks that the labels name.
    pub aggregates: usize,
    pub longest_row: usize,
}

impl Neighbourhoods<'_> {
    pub fn pattern(&self, cx: &Context<'_>, mode_count: usize) -> Result<ProlongatorPattern> {
        let nodes = self.rows.count();
        let mut offsets = cx.array(nodes + 1)?;
        if cx.is_gpu() {
            let count = kernels::CountProlongator {
                nearby: self.on_gpu(),
                counts: offsets.view_mut(),
            };
            cx.launch(nodes + 1, count)?;
        } else {
            for_each_node(offsets.host_mut(), 1, |node, count| {
                let list = || self.list(node, &mut [0; LONGEST_ROW]) as i32;
                count[0] = if node < nodes { list() } else { 0 };
            });
        }
        // A row of P has no more blocks than that of A, so the total fits.
        scan::exclusive(cx, offsets.view_mut())?;
        let mut columns = cx.array(cx.get(offsets.view(), nodes)? as usize)?;
        let mut slots = cx.array(self.rows.pattern.blocks())?;
        if cx.is_gpu() {
            let list = kernels::ListProlongator {
                nearby: self.on_gpu(),
                offsets: offsets.view(),
                columns: columns.view_mut(),
                slots: slots.view_mut(),
            };
            cx.launch(nodes, list)?;
        } else {
            self.list_on_cpu(offsets.host(), columns.host_mut(), slots.host_mut());
        }
        let height = self.rows.pattern.shape.row_block_dim;
        let shape = BsrShape::new(nodes, self.aggregates, height, mode_count);
        let rows = Compressed { offsets, columns };
        Ok(ProlongatorPattern {
            pattern: OwnedPattern { shape, rows },
            slots,
        })
    }

    fn on_gpu(&self) -> kernels::NearbyAggregates<'_> {
        kernels::NearbyAggregates {
            rows: self.rows.with_lanes(1).1,
            grades: self.grades,
            labels: self.labels,
            least_grade: LEAST_GRADE.into(),
            most: self.longest_row,
        }
    }

    /// Writes the columns of a row of P, and gives their number.
    fn list(&self, node: usize, sorted: &mut [i32; LONGEST_ROW]) -> usize {
        let labels = self.labels.host();
        let grades = self.grades.host();
        if labels[node] < 0 {
            return 0;
        }
        sorted[0] = labels[node];
        let mut count = 1;
        for (block, column) in self.rows.host().blocks(node) {
            let label = labels[column];
            let matters = label >= 0 && grades[block] >= LEAST_GRADE;
            if matters && count < self.longest_row && !sorted[..count].contains(&label) {
                sorted[count] = label;
                count += 1;
            }
        }
        sorted[..count].sort_unstable();
        count
    }

    fn list_on_cpu(&self, offsets: &[i32], columns: &mut [i32], slots: &mut [u8]) {
        for_each_row(columns, offsets, 1, |node, own| {
            let mut sorted = [0; LONGEST_ROW];
            let count = self.list(node, &mut sorted);
            own.copy_from_slice(&sorted[..count]);
        });
        let rows = self.rows.host();
        let labels = self.labels.host();
        for_each_row(slots, &rows.offsets[..offsets.len()], 1, |node, slots| {
            let own = &columns[span(offsets, node)];
            let slot_of = |node: usize| own.iter().position(|&label| label == labels[node]);
            let own_slot = slot_of(node).unwrap_or(0);
            for (slot, (_, column)) in slots.iter_mut().zip(rows.blocks(node)) {
                *slot = match labels[column] {
                    ..0 => NO_SLOT,
                    _ => slot_of(column).unwrap_or(own_slot) as u8,
                };
            }
        });
    }
}

/// What the values of P are made from.
#[derive(Clone, Copy)]
pub(super) struct Smoothing<'a, T> {
    pub a: LevelRows<'a, T>,
    /// If they are present, the adjoints of A and D take their places.
    pub mirrors: View<'a, i32>,
    pub inverses: View<'a, T>,
    pub labels: View<'a, i32>,
    pub modes: &'a Modes<T>,
    pub combinations: View<'a, T>,
    pub damping: f64,
    pub target: &'a ProlongatorPattern,
}

impl<T: Scalar> Smoothing<'_, T> {
    pub fn values(&self, cx: &Context<'_>) -> Result<Array<T>> {
        let pattern = self.target.pattern.view();
        let mut values = cx.array(pattern.entries())?;
        let n = self.a.block_dim();
        let k = self.modes.count;
        if !cx.is_gpu() {
            let offsets = pattern.offsets.host();
            for_each_row(values.host_mut(), offsets, n * k, |node, row| {
                match (n, k) {
                    (1, 1) => self.smooth_row(node, [1, 1], row),
                    (3, 6) => self.smooth_row(node, [3, 6], row),
                    _ => self.smooth_row(node, [n, k], row),
                }
            });
            return Ok(values);
        }
        let (row_threads, rows) = self.a.own_nodes().shared(8);
        let block_lanes = (n * k > 1)
            .then(|| BlockLanes::new(cx, pattern, 1))
            .transpose()?;
        let arguments = kernels::Smoothing {
            rows,
            values: self.a.all.values,
            mirrors: self.mirrors,
            slots: self.target.slots.view(),
            inverses: self.inverses,
            labels: self.labels,
            modes: self.modes.values.view(),
            combinations: self.combinations,
            lanes: block_lanes
                .as_ref()
                .map(BlockLanes::on_gpu)
                .unwrap_or_default(),
            damping: self.damping,
            offsets: pattern.offsets,
            columns: pattern.columns,
            prolongator: values.view_mut(),
        };
        let (family, threads) = match &block_lanes {
            None => (kernels::SMOOTH_ENTRIES, row_threads),
            Some(lanes) if (n, k) == (3, 6) => (kernels::SMOOTH_BLOCKS_OF_SOLIDS, lanes.threads()),
            Some(lanes) => (kernels::SMOOTH_BLOCKS, lanes.threads()),
        };
        cx.launch_kernel(instance::<T>(family), threads, &arguments)
            .map(|()| values)
    }

    /// Blocks of the row have n x k values.
    #[inline(always)]
    fn smooth_row(&self, node: usize, [n, k]: [usize; 2], row: &mut [T]) {
        if row.is_empty() {
            return;
        }
        let mirrors = self.mirrors.host();
        let modes_of = |node: usize| &self.modes.values.host()[node * n * k..][..n * k];
        let entry = |block: &[T], r: usize, c: usize| match mirrors.is_empty() {
            true => block[r * n + c],
            false => conjugate(block[c * n + r]),
        };

        // Each block first gathers its part of A B.
        row.fill(T::zero());
        let slots = self.target.slots.host();
        for (block, column) in NodeRows::whole(self.a.all.pattern()).host().blocks(node) {
            let source = mirrors.get(block).map_or(block as i32, |&mirror| mirror);
            if slots[block] == NO_SLOT || source < 0 {
                continue;
            }
            let a = &self.a.all.values.host()[source as usize * n * n..][..n * n];
            let sums = &mut row[usize::from(slots[block]) * n * k..][..n * k];
            let modes = modes_of(column);
            for r in 0..n {
                for inner in 0..n {
                    let factor = entry(a, r, inner);
                    for c in 0..k {
                        sums[r * k + c] = sums[r * k + c] + factor * modes[inner * k + c];
                    }
                }
            }
        }

        let (offsets, columns) = self.target.pattern.view().host();
        let inverse = &self.inverses.host()[node * n * n..][..n * n];
        let damping = from_real::<T>(self.damping);
        let mut room = [T::zero(); LARGEST_NODE * LARGEST_NODE];
        let smoothed = &mut room[..n * k];
        for (block, &aggregate) in row.chunks_mut(n * k).zip(&columns[span(offsets, node)]) {
            for (place, value) in smoothed.iter_mut().enumerate() {
                let (r, c) = (place / k, place % k);
                let step = sum_of(n, |inner| entry(inverse, r, inner) * block[inner * k + c]);
                let is_own = self.labels.host()[node] == aggregate;
                let start = if is_own {
                    modes_of(node)[place]
                } else {
                    T::zero()
                };
                *value = start - damping * step;
            }
            let combination = &self.combinations.host()[aggregate as usize * k * k..][..k * k];
            for (place, value) in block.iter_mut().enumerate() {
                let (r, c) = (place / k, place % k);
                *value = sum_of(k, |inner| {
                    smoothed[r * k + inner] * combination[inner * k + c]
                });
            }
        }
    }
}
