//! Orders and components of the graph of a square matrix.
//!
//! Vertices i and j are neighbours if either of the entries (i, j) and (j, i) is stored, even as a
//! zero. Results are on the host, and are the same on every device.

pub(crate) mod adjacency;
mod components;
mod cuthill_mckee;
pub(crate) mod dissection;
pub(crate) mod elimination_tree;
pub(crate) mod minimum_degree;
mod search;

pub(crate) use components::components;
pub(crate) use cuthill_mckee::order;

use crate::device::Stream;
use crate::error::Result;
use crate::matrix::SparseMatrix;
use crate::scalar::Scalar;

/// An order of the rows and columns that brings the entries near the diagonal. Element i is the row
/// that goes to place i, as [`submatrix`](crate::algebra::submatrix) takes it. The rows of a square
/// block stay together.
pub fn reverse_cuthill_mckee<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    stream: Option<&Stream>,
) -> Result<Vec<i32>> {
    order(a.storage(), stream)
}

/// An order of the rows and columns that keeps a factorisation sparse, as the direct solver finds it.
/// Element i is the row that goes to place i. It is found on the host's threads.
pub fn nested_dissection<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    stream: Option<&Stream>,
) -> Result<Vec<i32>> {
    dissection::order(a.storage(), stream)
}

/// For each vertex, the lowest vertex of its connected component.
pub fn connected_components<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    stream: Option<&Stream>,
) -> Result<Vec<i32>> {
    components(a.storage(), stream)
}
