//! A matrix read as a graph of nodes, as kernels/locality/nodes.cuh describes it.

use crate::device::cpu::prefetch;
use crate::device::cuda::kernels;
use crate::matrix::Pattern;
use crate::primitives::indices::span;

/// A pattern of square blocks, as a graph of nodes with `dim` unknowns each.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Nodes<'a> {
    pub pattern: Pattern<'a>,
    pub dim: usize,
}

impl<'a> Nodes<'a> {
    /// With a node for each stored block row.
    pub fn as_stored(pattern: Pattern<'a>) -> Self {
        Self {
            pattern,
            dim: pattern.shape.row_block_dim,
        }
    }

    pub fn count(self) -> usize {
        self.pattern.shape.rows() / self.dim
    }

    pub fn blocks(self) -> usize {
        self.pattern.entries() / (self.dim * self.dim)
    }

    /// Rounded up.
    pub fn mean_row(self) -> usize {
        self.blocks().div_ceil(self.count())
    }

    /// The stored row that holds a node, or its first unknown.
    #[inline(always)]
    fn stored_row(self, node: usize) -> usize {
        match self.pattern.shape.row_block_dim {
            stored_dim if stored_dim == self.dim => node,
            1 => node * self.dim,
            stored_dim => node * self.dim / stored_dim,
        }
    }

    #[inline(always)]
    pub fn host_row(self, node: usize) -> HostRow<'a> {
        let (offsets, columns) = self.pattern.host();
        let shape = self.pattern.shape;
        let dim = self.dim;
        let stored = span(offsets, self.stored_row(node));
        let (down, across) = shape.steps();
        let as_stored = HostRow {
            len: stored.len(),
            first_value: stored.start * shape.block_size(),
            columns: &columns[stored],
            steps: (down, across),
            dim,
            stored_dim: shape.row_block_dim,
        };
        match shape.row_block_dim {
            stored_dim if stored_dim == dim => as_stored,
            1 => HostRow {
                len: as_stored.len / dim,
                steps: (as_stored.len, 1),
                ..as_stored
            },
            stored_dim => HostRow {
                len: as_stored.len * stored_dim / dim,
                first_value: as_stored.first_value + node * dim % stored_dim * down,
                ..as_stored
            },
        }
    }

    /// Asks for what a walk through the rows of `nodes` will read a few steps after the first.
    #[inline(always)]
    pub fn prefetch_rows(self, nodes: &[i32]) {
        // A row's offsets must have arrived before its columns can be asked for.
        const COLUMNS_AHEAD: usize = 6;
        const OFFSETS_AHEAD: usize = 2 * COLUMNS_AHEAD;
        if let Some(&node) = nodes.get(OFFSETS_AHEAD) {
            prefetch(self.pattern.offsets.host(), self.stored_row(node as usize));
        }
        if let Some(&node) = nodes.get(COLUMNS_AHEAD) {
            let (offsets, columns) = self.pattern.host();
            prefetch_ends(&columns[span(offsets, self.stored_row(node as usize))]);
        }
    }

    pub fn on_gpu(self) -> kernels::MeshRows<'a> {
        let shape = self.pattern.shape;
        let (row_step, col_step) = shape.steps();
        kernels::MeshRows {
            offsets: self.pattern.offsets,
            columns: self.pattern.columns,
            nodes: self.count(),
            dim: self.dim,
            parts: shape.row_block_dim / self.dim,
            stored_dim: shape.row_block_dim,
            row_step,
            col_step,
        }
    }
}

/// A node's row on the CPU.
#[derive(Clone, Copy)]
pub(in crate::ops) struct HostRow<'a> {
    /// In nodes.
    pub len: usize,
    /// From a value of a block to the one below it, and to the one on its right.
    pub steps: (usize, usize),
    /// As they are stored.
    columns: &'a [i32],
    first_value: usize,
    dim: usize,
    stored_dim: usize,
}

impl HostRow<'_> {
    /// The node of block `k`.
    #[inline(always)]
    pub fn column(&self, k: usize) -> usize {
        match (self.stored_dim, self.dim) {
            (stored_dim, dim) if stored_dim == dim => self.columns[k] as usize,
            (1, 2) => self.columns[2 * k] as usize / 2,
            (1, 3) => self.columns[3 * k] as usize / 3,
            (1, dim) => self.columns[dim * k] as usize / dim,
            (stored_dim, dim) => {
                let parts = stored_dim / dim;
                self.columns[k / parts] as usize * parts + k % parts
            }
        }
    }

    #[inline(always)]
    pub fn columns(self) -> impl Iterator<Item = usize> {
        (0..self.len).map(move |k| self.column(k))
    }

    /// The place of the first value of block `k`.
    #[inline(always)]
    pub fn corner(&self, k: usize) -> usize {
        let Self {
            dim, stored_dim, ..
        } = *self;
        self.first_value
            + match stored_dim {
                1 => k * dim,
                _ if stored_dim == dim => k * dim * dim,
                _ => {
                    k * dim / stored_dim * stored_dim * stored_dim
                        + k * dim % stored_dim * self.steps.1
                }
            }
    }

    /// Asks for the ends of its columns, and for the start, middle and end of its `values`.
    #[inline(always)]
    pub fn prefetch<T>(&self, values: &[T]) {
        prefetch_ends(self.columns);
        for share in 0..=2 {
            prefetch(values, self.corner(self.len * share / 2));
        }
    }
}

#[inline(always)]
fn prefetch_ends(columns: &[i32]) {
    prefetch(columns, 0);
    prefetch(columns, columns.len());
}
