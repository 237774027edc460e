//! The terms of a product that come from other ranks.
//!
//! Columns are sorted, and ghosts have the highest numbers, so those terms end their rows. The rows
//! that have any are the boundary.

use crate::device::cpu::{map_parts, split_at_offsets};
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, append};
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::indices::span;
use crate::ranks::Ghosts;
use crate::scalar::Scalar;

/// Those that share a line of a row on a GPU. Mirrors `kBoundaryLanes`.
const LANES: usize = 8;

/// The rows of one CPU task.
const TASK_ROWS: usize = 1024;

pub(crate) struct Boundary {
    /// In any order.
    rows: Array<i32>,
    first_ghost: usize,
}

/// y += factor (the ghosts' columns of a matrix) (their values), for so many vectors.
pub(crate) struct BoundaryTerms<'a, T> {
    /// Its blocks are row-major.
    pub matrix: BlockRows<'a, T>,
    /// Whether a GPU has the first value of every block, then the second, and so on.
    pub is_in_planes: bool,
    pub ghosts: Ghosts<'a, T>,
    pub factor: f64,
    pub vectors: usize,
}

impl Boundary {
    /// The columns from `first_ghost` on are ghosts. It waits.
    pub fn new(cx: &Context<'_>, pattern: Pattern<'_>, first_ghost: usize) -> Result<Self> {
        let count = pattern.shape.block_rows;
        if !cx.is_gpu() {
            let (offsets, columns) = pattern.host();
            let mut rows = Vec::new();
            for row in 0..count {
                if columns[span(offsets, row)].last() >= Some(&(first_ghost as i32)) {
                    append(&mut rows, &[row as i32])?;
                }
            }
            let rows = cx.upload(&rows)?;
            return Ok(Self { rows, first_ghost });
        }
        let list_in = |list: ViewMut<'_, i32>| {
            let [found] = cx.counters(|found| {
                let arguments = kernels::ListBoundaryRows {
                    offsets: pattern.offsets,
                    columns: pattern.columns,
                    rows: count,
                    first_ghost,
                    list,
                    count: found,
                };
                cx.launch(count, arguments)
            })?;
            Result::Ok(found as usize)
        };
        let mut rows = cx.array(list_in(ViewMut::default())?)?;
        list_in(rows.view_mut())?;
        Ok(Self { rows, first_ghost })
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes()
    }

    /// The vectors of y are evenly spaced.
    pub fn add<T: Scalar>(
        &self,
        cx: &Context<'_>,
        terms: BoundaryTerms<'_, T>,
        y: ViewMut<'_, T>,
    ) -> Result<()> {
        if !cx.is_gpu() {
            self.add_on_cpu(terms, y.host());
            return Ok(());
        }
        let arguments = kernels::BoundaryProduct {
            y_step: y.len() / terms.vectors,
            y,
            ..self.arguments(&terms)
        };
        self.launch(cx, &arguments)
    }

    /// The same on a GPU for a y in double precision. Each vector's terms are scaled by `unit`, and by
    /// the size that its key stands for.
    pub fn add_widened<T: Scalar>(
        &self,
        cx: &Context<'_>,
        terms: BoundaryTerms<'_, T>,
        y: ViewMut<'_, f64>,
        (keys, unit): (View<'_, u32>, f64),
    ) -> Result<()> {
        let parts = if T::TYPE.is_complex() { 2 } else { 1 };
        let arguments = kernels::BoundaryProduct {
            y_step: y.len() / parts / terms.vectors,
            wide_y: y,
            keys,
            unit,
            ..self.arguments(&terms)
        };
        self.launch(cx, &arguments)
    }

    fn arguments<'a, T: Scalar>(
        &'a self,
        terms: &BoundaryTerms<'a, T>,
    ) -> kernels::BoundaryProduct<'a, T> {
        let matrix = terms.matrix;
        let (block_step, value_step) = match terms.is_in_planes {
            true => (1, matrix.blocks()),
            false => (matrix.shape.block_size(), 1),
        };
        kernels::BoundaryProduct {
            offsets: matrix.offsets,
            columns: matrix.columns,
            values: matrix.values,
            block_step,
            value_step,
            rows: self.rows.view(),
            row_count: self.rows.len(),
            first_ghost: self.first_ghost,
            height: matrix.shape.row_block_dim,
            width: matrix.shape.col_block_dim,
            vectors: terms.vectors,
            arrivals: terms.ghosts.arrivals,
            ghosts: terms.ghosts.values,
            factor: terms.factor,
            ..Default::default()
        }
    }

    fn launch<T: Scalar>(
        &self,
        cx: &Context<'_>,
        arguments: &kernels::BoundaryProduct<'_, T>,
    ) -> Result<()> {
        let threads = LANES * self.rows.len() * arguments.height * arguments.vectors;
        cx.launch_kernel(
            instance::<T>(kernels::ADD_BOUNDARY_TERMS),
            threads,
            arguments,
        )
    }

    /// The CPU's rows are sorted, so each task has a range of y to itself.
    fn add_on_cpu<T: Scalar>(&self, terms: BoundaryTerms<'_, T>, y: &mut [T]) {
        let shape = terms.matrix.shape;
        let (height, width) = (shape.row_block_dim, shape.col_block_dim);
        let (offsets, columns, values) = terms.matrix.host();
        let ghosts = terms.ghosts.values.host();
        let arrivals = terms.ghosts.arrivals.host();
        let factor = T::from_complex(terms.factor.into());
        let line_sum = |row: usize, line: usize, vector: usize| {
            let mut sum = T::zero();
            for block in span(offsets, row).rev() {
                let Some(ghost) = (columns[block] as usize).checked_sub(self.first_ghost) else {
                    break;
                };
                let x = &ghosts[(arrivals[ghost] as usize * terms.vectors + vector) * width..];
                let own = &values[(block * height + line) * width..][..width];
                sum = own.iter().zip(x).fold(sum, |sum, (&a, &x)| sum + a * x);
            }
            sum
        };
        let y_step = (y.len() / terms.vectors).max(1);
        for (vector, y) in y.chunks_mut(y_step).enumerate().take(terms.vectors) {
            let tasks = || self.rows.host().chunks(TASK_ROWS);
            let ends = tasks().map(|rows| (rows[rows.len() - 1] as usize + 1) * height);
            map_parts(tasks().zip(split_at_offsets(y, ends)), |(rows, y)| {
                let top = rows[rows.len() - 1] as usize + 1 - y.len() / height;
                for row in rows.iter().map(|&row| row as usize) {
                    for (line, y) in y[(row - top) * height..][..height].iter_mut().enumerate() {
                        *y = *y + factor * line_sum(row, line, vector);
                    }
                }
            })
            .for_each(drop);
        }
    }
}
