//! The host's side of kernels/subdomains/nodes.cuh.

use crate::device::cuda::kernels;
use crate::matrix::Pattern;

/// A pattern of square blocks, as a graph of nodes with `dim` unknowns each.
#[derive(Clone, Copy)]
pub(super) struct Nodes<'a> {
    pub pattern: Pattern<'a>,
    pub dim: usize,
}

impl<'a> Nodes<'a> {
    pub fn count(self) -> usize {
        self.pattern.shape.rows() / self.dim
    }

    pub fn blocks(self) -> usize {
        self.pattern.entries() / (self.dim * self.dim)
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
