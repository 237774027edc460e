//! The cycle's matrices on the CPU.

use super::super::nodes::{LARGEST_NODE, for_each_row, from_real, sum_of};
use super::matrix::{Scaled, Step};
use crate::device::cpu::{Spans, for_each_part};
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::indices::{row_parts, span};
use crate::scalar::Scalar;

/// Evaluates `$body` with the height and the width of a shape's blocks, as constants if they are common.
macro_rules! with_known_shape {
    ($shape:expr, |$sizes:ident| $body:expr) => {
        with_known_shape!(@arms $shape, $sizes, $body, [1, 1], [3, 3], [3, 6], [6, 3], [6, 6])
    };
    (@arms $shape:expr, $sizes:ident, $body:expr, $([$height:literal, $width:literal]),*) => {
        match [$shape.row_block_dim, $shape.col_block_dim] {
            $([$height, $width] => {
                let $sizes = [$height, $width];
                $body
            })*
            $sizes => $body,
        }
    };
}

/// Where each task's outputs start, and the last one's end.
pub(super) fn task_bounds(pattern: Pattern<'_>) -> Vec<usize> {
    let parts = row_parts(pattern.offsets.host()).into_iter();
    let ends = parts.map(|part| part.end * pattern.shape.row_block_dim);
    [0].into_iter().chain(ends).collect()
}

pub(super) fn convert<T: Scalar, W: Scalar>(source: Scaled<'_, T>, target: &mut [W]) {
    let shape = source.matrix.shape;
    let offsets = source.matrix.offsets.host();
    for_each_row(target, offsets, shape.block_size(), |row, target| {
        with_known_shape!(shape, |sizes| convert_row(&source, sizes, row, target));
    });
}

#[inline(always)]
fn convert_row<T: Scalar, W: Scalar>(
    source: &Scaled<'_, T>,
    [h, w]: [usize; 2],
    row: usize,
    target: &mut [W],
) {
    let (offsets, columns, values) = source.matrix.host();
    let left = source.left.host().get(row * h * h..(row + 1) * h * h);
    for (block, target) in span(offsets, row).zip(target.chunks_exact_mut(h * w)) {
        let own = &values[block * h * w..][..h * w];
        let corner = columns[block] as usize * w * w;
        let right = source.right.host().get(corner..corner + w * w);
        for (r, target) in target.chunks_exact_mut(w).enumerate() {
            let mut line = [T::zero(); LARGEST_NODE];
            for (c, value) in line[..w].iter_mut().enumerate() {
                *value = match left {
                    Some(left) => sum_of(h, |q| left[r * h + q] * own[q * w + c]),
                    None => own[r * w + c],
                };
            }
            for (c, target) in target.iter_mut().enumerate() {
                let value = match right {
                    Some(right) => sum_of(w, |q| line[q] * right[q * w + c]),
                    None => line[c],
                };
                *target = W::from_complex(value.to_complex());
            }
        }
    }
}

pub(super) fn step<W: Scalar>(
    matrix: BlockRows<'_, W>,
    bounds: &[usize],
    step: Step<'_, W>,
    y: &mut [W],
) {
    let shape = matrix.shape;
    let y_step = (y.len() / step.vectors).max(1);
    for (vector, y) in y.chunks_mut(y_step).enumerate().take(step.vectors) {
        let [u, v, x] = [step.u, step.v, step.x].map(|(factor, all)| {
            let len = all.len() / step.vectors;
            (from_real::<W>(factor), &all.host()[vector * len..][..len])
        });
        for_each_part(bounds.len() - 1, Spans::new(y, bounds), |part, y| {
            let first = bounds[part];
            let top = first / shape.row_block_dim;
            with_known_shape!(shape, |sizes| multiply(matrix, sizes, top, x, y));
            for (factor, addend) in [u, v] {
                for (y, &term) in y.iter_mut().zip(addend.get(first..).unwrap_or_default()) {
                    *y = *y + factor * term;
                }
            }
        });
    }
}

/// y = factor M x, for the block rows from `top` on.
#[inline(always)]
fn multiply<W: Scalar>(
    matrix: BlockRows<'_, W>,
    [height, width]: [usize; 2],
    top: usize,
    (factor, x): (W, &[W]),
    y: &mut [W],
) {
    let (offsets, columns, values) = matrix.host();
    let size = height * width;
    for (row, y) in (top..).zip(y.chunks_exact_mut(height)) {
        let blocks = span(offsets, row);
        let values = values[blocks.start * size..blocks.end * size].chunks_exact(size);
        let mut sums = [W::zero(); LARGEST_NODE];
        for (&column, block) in columns[blocks].iter().zip(values) {
            let Some(x) = x.get(column as usize * width..(column as usize + 1) * width) else {
                break;
            };
            for (sum, line) in sums[..height].iter_mut().zip(block.chunks_exact(width)) {
                *sum = *sum + (1..width).fold(line[0] * x[0], |dot, c| dot + line[c] * x[c]);
            }
        }
        for (y, sum) in y.iter_mut().zip(sums) {
            *y = factor * sum;
        }
    }
}
