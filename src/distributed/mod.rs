//! Matrices whose rows are spread over the ranks of a communicator.

mod layout;
mod raw;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

pub(crate) use layout::Given;
pub(crate) use raw::RawDistributedMatrix;

use crate::device::Device;
use crate::error::Result;
use crate::operator::LinearOperator;
use crate::ranks::Communicator;
use crate::scalar::Scalar;

/// A square matrix, of which each rank owns a range of rows. The ranges follow the order of the
/// ranks, and may be empty. A rank holds the same range of every vector.
///
/// With a `block_dim` above 1, offsets, indices and `local_rows` count blocks, and each block's
/// values are row-major. All ranks must make each call together, except those that give a size.
#[derive(Clone)]
pub struct DistributedMatrix<T> {
    raw: Arc<RawDistributedMatrix>,
    product: LinearOperator<T>,
}

impl<T: Scalar> DistributedMatrix<T> {
    /// From this rank's rows, with global columns. Those may be in any order, and repeats are summed.
    pub fn new(
        communicator: &Communicator,
        device: Device,
        row_offsets: &[i32],
        global_columns: &[i64],
        values: &[T],
        block_dim: usize,
    ) -> Result<Self> {
        let given = Given::Rows {
            offsets: row_offsets,
            columns: global_columns,
        };
        RawDistributedMatrix::new(&communicator.ranks, device, given, values, block_dim)
            .map(Self::from_raw)
    }

    /// From triplets with global indices, each of which any rank may give. Repeats are summed in a
    /// fixed order. This rank is to own `local_rows`.
    pub fn from_triplets(
        communicator: &Communicator,
        device: Device,
        local_rows: usize,
        row_indices: &[i64],
        col_indices: &[i64],
        values: &[T],
        block_dim: usize,
    ) -> Result<Self> {
        let given = Given::Triplets {
            local_rows,
            rows: row_indices,
            columns: col_indices,
        };
        RawDistributedMatrix::new(&communicator.ranks, device, given, values, block_dim)
            .map(Self::from_raw)
    }

    fn from_raw(raw: RawDistributedMatrix) -> Self {
        Self {
            product: LinearOperator::from_shared(Arc::clone(&raw.operator)),
            raw: Arc::new(raw),
        }
    }

    /// The product, which solvers take. Its sizes and vectors are this rank's part.
    pub fn operator(&self) -> &LinearOperator<T> {
        &self.product
    }

    /// The rows of all ranks, counted singly.
    pub fn global_rows(&self) -> u64 {
        self.raw.part.total as u64
    }

    /// The global number of this rank's first row, counted singly.
    pub fn first_row(&self) -> u64 {
        self.raw.part.first as u64
    }

    /// Replaces the values. They come as they did when the matrix was made, even those for other ranks.
    pub fn set_values(&self, values: &[T]) -> Result<()> {
        self.raw.set_values(values)
    }
}

impl<T> fmt::Debug for DistributedMatrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = &self.raw.part;
        let (first, total) = (part.first, part.total);
        write!(
            formatter,
            "DistributedMatrix({:?} from row {first} of {total})",
            self.raw.operator
        )
    }
}
