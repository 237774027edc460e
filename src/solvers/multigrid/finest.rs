//! The finest level: the caller's matrix in canonical rows of square, row-major blocks.

use std::ops::Range;

use super::nodes::LARGEST_NODE;
use super::recipe::Recipe;
use crate::device::{Context, View};
use crate::error::Result;
use crate::matrix::{BlockOrder, BlockRows, BsrShape, Pattern, Storage};
use crate::ops::algebra::sum::sum_rows;
use crate::ops::canonical::square_rows;
use crate::ops::convert::{CanonicalRows, expand, form};
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// Blocks are looked for in so many rows from the middle of a matrix. Every size divides it.
const SAMPLE_ROWS: usize = 840;

/// Rows that are this long on average are not worth the look.
const LONGEST_SAMPLE: usize = 1 << 18;

/// Blocks may hold so many times the entries. Elasticity on cubes has 1.6 if its zeros are not stored,
/// and a scalar stencil at least 1.8.
const MOST_FILL: f64 = 1.7;

/// That holds if a node has so many neighbours. Short rows, as in circuits, half fill blocks by chance,
/// and coarsening those together took memplus 471 iterations in place of 8.
const LEAST_NEIGHBOURS: usize = 5;

/// Blocks that are nodes hold at least so many times as much if they are shifted by one unknown. Those
/// that a scalar problem fills by chance do not, and took discontinuous elements 218 iterations, not 22.
const LEAST_SHIFTED_FILL: f64 = 1.15;

/// Larger blocks are preferred unless they hold so many times what smaller ones do.
const FILL_TOLERANCE: f64 = 1.1;

/// Unless the recipe has a block size, it takes the matrix's own, or that which the modes show, or that
/// of the blocks that the entries nearly fill.
pub(super) fn finest_rows<'a, T: Scalar>(
    cx: &'a Context<'_>,
    matrix: &Storage,
    recipe: &Recipe<T>,
) -> Result<CanonicalRows<'a, T>> {
    let rows = square_rows::<T>(cx, matrix, false)?;
    let shape = rows.shape;
    let own_dim = Some(shape.row_block_dim)
        .filter(|&dim| dim == shape.col_block_dim && (2..=LARGEST_NODE).contains(&dim));
    let block_dim = match (recipe.block_dim.or(own_dim), &recipe.modes) {
        (None, Some((modes, _))) => translation_period(cx, modes.view(), shape.rows())?,
        (known, _) => known,
    };
    if own_dim.is_some() && block_dim == own_dim && shape.order == BlockOrder::RowMajor {
        return Ok(rows);
    }
    let entries = expand(cx, rows)?;
    let csr = entries.view().pattern();
    let is_system = recipe.mode_count(csr) > 1;
    match block_dim.map_or_else(|| likely_block_dim(cx, csr, is_system), Ok)? {
        1 => Ok(entries),
        dim => {
            let nodes = shape.rows() / dim;
            form(cx, entries.view(), BsrShape::new(nodes, nodes, dim, dim))
        }
    }
}

/// The same rows with a block of zeros wherever only the mirror image is stored.
pub(super) fn with_symmetric_pattern<T: Scalar>(
    cx: &Context<'_>,
    a: BlockRows<'_, T>,
) -> Result<CanonicalRows<'static, T>> {
    let transpose = CanonicalRows::borrowed(a).transposed(cx)?;
    let zeros = cx.zeros(a.values.len())?;
    let mirror_images = transpose.view().pattern().with_values(zeros.view());
    sum_rows(cx, [a, mirror_images])
}

/// The first row of the sample.
fn sample_start(rows: usize) -> usize {
    rows / SAMPLE_ROWS / 2 * SAMPLE_ROWS
}

/// The unknowns of a node, if the first mode moves only the first of each, as a translation does.
fn translation_period<T: Scalar>(
    cx: &Context<'_>,
    modes: View<'_, T>,
    rows: usize,
) -> Result<Option<usize>> {
    if modes.is_empty() {
        return Ok(None);
    }
    let count = modes.len() / rows;
    let first = sample_start(rows);
    let sample = cx.download(modes.slice(first * count..rows.min(first + SAMPLE_ROWS) * count))?;
    let is_period = |dim: usize| {
        let mut first_mode = sample.iter().step_by(count).enumerate();
        rows.is_multiple_of(dim)
            && first_mode.all(|(row, value)| row.is_multiple_of(dim) != value.is_zero())
    };
    Ok((2..=LARGEST_NODE).find(|&dim| is_period(dim)))
}

/// A matrix with several modes `is_system`. Blocks pay there even if they straddle nodes, as they do
/// once some fixed unknowns have been removed.
fn likely_block_dim(cx: &Context<'_>, csr: Pattern<'_>, is_system: bool) -> Result<usize> {
    let rows = csr.shape.block_rows;
    let first = sample_start(rows);
    let offsets = cx.download(csr.offsets.slice(first..=rows.min(first + SAMPLE_ROWS)))?;
    let entries = offsets[0] as usize..offsets[offsets.len() - 1] as usize;
    if entries.is_empty() || entries.len() > LONGEST_SAMPLE {
        return Ok(1);
    }
    let sample = Sample {
        columns: cx.download(csr.columns.slice(entries))?,
        offsets: offsets.iter().map(|offset| offset - offsets[0]).collect(),
    };
    let dims = (2..=LARGEST_NODE).filter(|&dim| rows.is_multiple_of(dim));
    let mean_length = sample.columns.len() / (offsets.len() - 1);
    let is_plausible = |&(dim, fill): &(usize, f64)| {
        let is_full_enough = mean_length >= LEAST_NEIGHBOURS * dim && fill <= MOST_FILL;
        let is_aligned = || sample.fill(dim, 1) >= LEAST_SHIFTED_FILL * fill;
        fill == 1.0 || is_full_enough && (is_system || is_aligned())
    };
    let fills = dims
        .map(|dim| (dim, sample.fill(dim, 0)))
        .filter(is_plausible);
    let fills = Vec::from_iter(fills);
    let least = fills.iter().map(|&(_, fill)| fill).fold(f64::MAX, f64::min);
    let limit = MOST_FILL.min(FILL_TOLERANCE * least);
    let best = fills.into_iter().rfind(|&(_, fill)| fill <= limit);
    Ok(best.map_or(1, |(dim, _)| dim))
}

struct Sample {
    offsets: Vec<i32>,
    columns: Vec<i32>,
}

impl Sample {
    /// The values that blocks of this size would hold, for each entry, if they started `shift` unknowns early.
    fn fill(&self, dim: usize, shift: usize) -> f64 {
        let mut nodes = Vec::new();
        let mut count_blocks = |rows: Range<usize>| {
            let columns = rows.flat_map(|row| &self.columns[span(&self.offsets, row)]);
            nodes.clear();
            nodes.extend(columns.map(|&column| (column as u32 + shift as u32) / dim as u32));
            nodes.dedup();
            nodes.sort_unstable();
            nodes.dedup();
            nodes.len()
        };
        let rows = self.offsets.len() - 1;
        let tops = (0..rows + shift).step_by(dim);
        let own_rows = |top: usize| top.saturating_sub(shift)..rows.min(top + dim - shift);
        let blocks: usize = tops.map(|top| count_blocks(own_rows(top))).sum();
        (blocks * dim * dim) as f64 / self.columns.len() as f64
    }
}
