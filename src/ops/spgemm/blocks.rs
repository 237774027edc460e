//! The numeric phase for blocks, on the CPU. A row's sums lie in the order of its columns, and a
//! table gives each column's place.

use std::ops::Range;
use std::sync::Mutex;

use num_traits::Zero;

use super::Operands;
use crate::arithmetic::times;
use crate::device::cpu::{Spans, TaskArrays, for_each_part};
use crate::device::lock;
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape, Pattern};
use crate::primitives::indices::{row_parts, span};
use crate::scalar::Scalar;

pub(super) struct Schedule<T: Scalar> {
    /// The rows of each task, and where the tasks' values start and end.
    parts: Vec<Range<usize>>,
    bounds: Vec<usize>,
    places: TaskArrays<i32>,
    sums: TaskArrays<T::Sum>,
}

impl<T: Scalar> Schedule<T> {
    pub fn new(product: Pattern<'_>) -> Self {
        let offsets = product.offsets.host();
        let size = product.shape.block_size();
        let parts = row_parts(offsets);
        let ends = parts.iter().map(|part| offsets[part.end] as usize * size);
        let longest = offsets
            .windows(2)
            .map(|row| row[1] - row[0])
            .fold(1, i32::max);
        Self {
            bounds: [0].into_iter().chain(ends).collect(),
            parts,
            places: TaskArrays::new(product.shape.block_cols),
            sums: TaskArrays::new(longest as usize * size),
        }
    }

    pub fn run(
        &self,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
        values: &mut [T],
        alpha: T::Sum,
    ) -> Result<()> {
        let (offsets, columns) = product.host();
        let size = product.shape.block_size();
        let fill_rows = |part: usize, values: &mut [T]| {
            let mut places = self.places.take()?;
            let mut sums = self.sums.take()?;
            let mut values = values.iter_mut();
            for row in self.parts[part].clone() {
                let own = &columns[span(offsets, row)];
                own.iter()
                    .zip(0..)
                    .for_each(|(&column, place)| places[column as usize] = place);
                let sums = &mut sums[..own.len() * size];
                sums.fill(Zero::zero());
                add_row(operands, row, &places, sums);
                sums.iter()
                    .zip(&mut values)
                    .for_each(|(&sum, value)| *value = T::narrow(times(alpha, sum)));
            }
            Ok(())
        };
        let outcome = Mutex::new(Ok(()));
        for_each_part(
            self.parts.len(),
            Spans::new(values, &self.bounds),
            |part, values| {
                if let Err(error) = fill_rows(part, values) {
                    *lock(&outcome) = Err(error);
                }
            },
        );
        std::mem::replace(&mut lock(&outcome), Ok(()))
    }
}

/// Adds up the products of a row. The shapes of multigrid's blocks get code of their own.
fn add_row<T: Scalar>(operands: Operands<'_, T>, row: usize, places: &[i32], sums: &mut [T::Sum]) {
    let [a, b] = [operands.a.shape, operands.b.shape];
    let are_row_major = a.order == BlockOrder::RowMajor && b.order == BlockOrder::RowMajor;
    let rows_of = |height, depth, width| {
        [
            BsrShape::new(0, 0, height, depth),
            BsrShape::new(0, 0, depth, width),
        ]
    };
    match (
        are_row_major,
        a.row_block_dim,
        a.col_block_dim,
        b.col_block_dim,
    ) {
        (true, 3, 3, 3) => add_products(operands, rows_of(3, 3, 3), row, places, sums),
        (true, 3, 3, 6) => add_products(operands, rows_of(3, 3, 6), row, places, sums),
        (true, 6, 3, 6) => add_products(operands, rows_of(6, 3, 6), row, places, sums),
        _ => add_products(operands, [a, b], row, places, sums),
    }
}

/// The shapes give the sizes and the order of the factors' blocks.
#[inline(always)]
fn add_products<T: Scalar>(
    operands: Operands<'_, T>,
    [a_shape, b_shape]: [BsrShape; 2],
    row: usize,
    places: &[i32],
    sums: &mut [T::Sum],
) {
    let (a_offsets, a_columns, a_values) = operands.a.host();
    let (b_offsets, b_columns, b_values) = operands.b.host();
    let shape = BsrShape {
        col_block_dim: b_shape.col_block_dim,
        ..a_shape
    };
    for a_block in span(a_offsets, row) {
        let a = &a_values[a_block * a_shape.block_size()..][..a_shape.block_size()];
        for b_block in span(b_offsets, a_columns[a_block] as usize) {
            let b = &b_values[b_block * b_shape.block_size()..][..b_shape.block_size()];
            let place = places[b_columns[b_block] as usize] as usize;
            let sums = &mut sums[place * shape.block_size()..][..shape.block_size()];
            for r in 0..shape.row_block_dim {
                for k in 0..a_shape.col_block_dim {
                    let factor = a[a_shape.place(r, k)].widen();
                    for c in 0..shape.col_block_dim {
                        let sum = &mut sums[shape.place(r, c)];
                        *sum = *sum + factor * b[b_shape.place(k, c)].widen();
                    }
                }
            }
        }
    }
}
