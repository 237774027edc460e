//! Rough times of the ways to treat a matrix, by which `solve` and the eigensolvers choose among them.
//!
//! They follow from the matrix and the kind of device alone, never from a clock or a number of threads. The
//! constants were fitted to the benchmarks on an H100 and its host. All times are in seconds.

use std::cell::OnceCell;

use crate::device::Context;
use crate::error::{Result, filled, reserve};
use crate::matrix::Storage;
use crate::operator::with_solvable;
use crate::ops::convert::{CanonicalRows, expand};
use crate::primitives::indices::span;
use crate::reorder::dissection::densest_row;
use crate::reorder::elimination_tree::Fill;

const ORDERING_PER_ROW: f64 = 8e-7;
const ORDERING_PER_ENTRY: f64 = 3e-8;

/// What nested dissection leaves of a mesh whose typical level has w unknowns, in units of w^2 and w^3.
const ENTRIES_PER_SQUARE: f64 = 25.0;
const MULTIPLICATIONS_PER_CUBE: f64 = 8.0;

pub(super) struct Costs<'a> {
    cx: &'a Context<'a>,
    matrix: &'a Storage,
    launch: f64,
    bytes_per_second: f64,
    multiplications_per_second: f64,
    likely_fill: OnceCell<Fill>,
    analysed_fill: OnceCell<Fill>,
}

impl<'a> Costs<'a> {
    /// The matrix is square and valid.
    pub fn new(cx: &'a Context<'a>, matrix: &'a Storage) -> Self {
        let (launch, bytes_per_second, multiplications_per_second) = match cx.is_gpu() {
            true if cx.limits().has_fast_doubles() => (4e-6, 2.5e12, 1e13),
            true => (4e-6, 6e11, 3e11),
            false => (0.0, 4e10, 1e11),
        };
        Self {
            cx,
            matrix,
            launch,
            bytes_per_second,
            multiplications_per_second,
            likely_fill: OnceCell::new(),
            analysed_fill: OnceCell::new(),
        }
    }

    /// So many launches, which read the matrix and a vector so many times.
    pub fn of_passes(&self, launches: usize, products: usize, vectors: usize) -> f64 {
        let size = self.matrix.element().size();
        let matrix_bytes = self.matrix.value_count() * size + self.matrix.blocks * size_of::<i32>();
        let bytes = products * matrix_bytes + vectors * self.matrix.rows() * size;
        launches as f64 * self.launch + bytes as f64 / self.bytes_per_second
    }

    /// Tall, thin products with so many multiplications in each row. A CPU does those at a quarter of its peak.
    pub fn of_dense_products(&self, multiplications: usize) -> f64 {
        4.0 * (multiplications * self.matrix.rows()) as f64 / self.multiplications_per_second
    }

    pub fn jacobi_iteration(&self) -> f64 {
        self.of_passes(4, 1, 8)
    }

    pub fn multigrid_iteration(&self) -> f64 {
        self.of_passes(28, 5, 24)
    }

    pub fn multigrid_set_up(&self) -> f64 {
        self.of_passes(700, 60, 200)
    }

    /// Those of incomplete factors, which wait for one row after another.
    pub fn triangular_solves(&self) -> f64 {
        self.of_passes(100, 6, 4)
    }

    fn ordering(&self) -> f64 {
        ORDERING_PER_ROW * self.matrix.rows() as f64
            + ORDERING_PER_ENTRY * self.matrix.value_count() as f64
    }

    /// Whether factors and so many passes through them take less than this time. The fill is estimated only if the
    /// ordering alone does.
    pub fn are_factors_within(&self, seconds: f64, solves: usize) -> Result<bool> {
        let (ordering, fill) = match self.analysed_fill.get() {
            Some(&fill) => (0.0, fill),
            None if self.ordering() > seconds => return Ok(false),
            None => (self.ordering(), self.likely_fill()?),
        };
        let factorization = fill.multiplications / self.multiplications_per_second;
        let solve = 4.0 * size_of::<f64>() as f64 * fill.entries / self.bytes_per_second;
        Ok(ordering + factorization + solves as f64 * solve <= seconds)
    }

    /// Whether an iteration that has `spent` so long, and has so long `left`, should give way to factors.
    ///
    /// The likely fill is far too large for a graph that is unlike a mesh. So once the iteration has cost as much as
    /// an analysis, and will again, `analyze` is asked for the true one.
    pub fn should_factorize(
        &self,
        [spent, left]: [f64; 2],
        solves: usize,
        analyze: impl FnOnce() -> Result<Fill>,
    ) -> Result<bool> {
        if self.are_factors_within(left, solves)? {
            return Ok(true);
        }
        if self.analysed_fill.get().is_some() || spent.min(left) < self.ordering() {
            return Ok(false);
        }
        let fill = analyze()?;
        self.analysed_fill.get_or_init(|| fill);
        self.are_factors_within(left, solves)
    }

    fn likely_fill(&self) -> Result<Fill> {
        if let Some(&fill) = self.likely_fill.get() {
            return Ok(fill);
        }
        let cx = self.cx;
        let (offsets, columns, node) = with_solvable!(self.matrix.element(), |T| {
            let mut rows = CanonicalRows::<T>::of(cx, self.matrix, false)?;
            if rows.shape.row_block_dim != rows.shape.col_block_dim {
                rows = expand(cx, rows)?;
            }
            let offsets = cx.download(rows.offsets.view())?;
            (
                offsets,
                cx.download(rows.columns.view())?,
                rows.shape.row_block_dim,
            )
        });
        let width = (node * typical_level(&offsets, &columns)?) as f64;
        let size = self.matrix.rows() as f64;
        Ok(*self.likely_fill.get_or_init(|| Fill {
            entries: self.matrix.value_count() as f64
                + (ENTRIES_PER_SQUARE * width * width).min(size * width),
            multiplications: (MULTIPLICATIONS_PER_CUBE * width.powi(3)).min(size.powi(3) / 6.0),
        }))
    }
}

/// The size of the median vertex's level in a breadth-first search, which is about that of the largest separator.
/// Dense rows are ordered last, so the search does not pass through them.
fn typical_level(offsets: &[i32], columns: &[i32]) -> Result<usize> {
    let len = offsets.len() - 1;
    let mut is_reached = filled(false, len)?;
    let mut queue = Vec::new();
    reserve(&mut queue, len)?;
    let mut widths = Vec::new();
    reserve(&mut widths, len)?;
    for root in 0..len {
        let mut level = queue.len()..queue.len();
        if !std::mem::replace(&mut is_reached[root], true) {
            queue.push(root);
            level.end += 1;
        }
        while !level.is_empty() {
            widths.push(level.len());
            for place in level.clone() {
                let neighbours = &columns[span(offsets, queue[place])];
                if neighbours.len() <= densest_row(len) {
                    let new = neighbours.iter().map(|&neighbour| neighbour as usize);
                    queue.extend(
                        new.filter(|&other| !std::mem::replace(&mut is_reached[other], true)),
                    );
                }
            }
            level = level.end..queue.len();
        }
    }
    widths.sort_unstable();
    let mut narrower = 0;
    let median = widths.into_iter().find(|width| {
        narrower += width;
        2 * narrower >= len
    });
    Ok(median.unwrap_or(0))
}
