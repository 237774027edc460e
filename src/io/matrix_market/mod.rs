//! Matrix Market files.

mod entries;
mod header;
mod write;

use std::sync::Arc;

use entries::Triplets;
pub use header::MatrixMarketSymmetry;
pub(super) use header::has_banner;
use header::{Field, Header};
use num_complex::Complex64;
pub use write::{
    MatrixMarketField, MatrixMarketOptions, write_matrix_market, write_matrix_market_dense,
};
pub(crate) use write::{write_dense, write_sparse};

use super::Source;
use super::limit::matrix_bytes;
use super::text::Text;
use crate::device::{Buffer, Device, RawBuffer};
use crate::error::{Result, filled};
use crate::matrix::{BsrShape, CsrMatrix, DenseLayout, DenseView, RawDense, Storage};
use crate::ops::assembly::triplets;
use crate::scalar::Scalar;

/// Reads a Matrix Market file of any format, field and symmetry. It may be gzipped, or be a tar
/// archive from the SuiteSparse collection.
///
/// A stored triangle is mirrored and its diagonal kept as it is. Repeated entries are summed, and a
/// pattern's entries are 1. Zeros are kept from a coordinate file, and left out of an array. A
/// vector is one column.
///
/// # Errors
/// [`Error::InvalidFile`](crate::Error::InvalidFile) names the line and the cause when the file is
/// malformed or ambiguous, or has a value that `T` cannot hold.
pub fn read_matrix_market<'a, T: Scalar>(
    device: Device,
    source: impl Into<Source<'a>>,
) -> Result<CsrMatrix<T>> {
    read_sparse::<T>(device, source.into()).map(CsrMatrix::from_storage)
}

/// Reads a Matrix Market file as a dense matrix, column by column with nothing between.
pub fn read_matrix_market_dense<'a, T: Scalar>(
    device: Device,
    source: impl Into<Source<'a>>,
) -> Result<DenseView<T>> {
    read_dense::<T>(device, source.into(), false).map(DenseView::from_raw)
}

/// Reads a Matrix Market file of one column or one row, such as a right-hand side.
pub fn read_matrix_market_vector<'a, T: Scalar>(
    device: Device,
    source: impl Into<Source<'a>>,
) -> Result<Buffer<T>> {
    read_dense::<T>(device, source.into(), true).map(|dense| Buffer::from_raw(dense.buffer))
}

pub(crate) fn read_sparse<T: Scalar>(device: Device, source: Source<'_>) -> Result<Arc<Storage>> {
    let (
        header,
        Triplets {
            rows,
            columns,
            values,
        },
    ) = read_text(source, |text| {
        let header = Header::read(text, T::TYPE.is_complex())?;
        let beside = matrix_bytes::<T>(header.rows, 0);
        Ok((header, Triplets::<T>::read(text, &header, false, beside)?))
    })?;
    triplets::from_host(
        device,
        BsrShape::csr(header.rows, header.cols),
        (rows.into(), columns.into(), values.into()),
    )
}

pub(crate) fn read_dense<T: Scalar>(
    device: Device,
    source: Source<'_>,
    as_vector: bool,
) -> Result<RawDense> {
    let (Header { rows, cols, .. }, triplets) = read_text(source, |text| {
        let header @ Header { rows, cols, .. } = Header::read(text, T::TYPE.is_complex())?;
        if as_vector && rows.min(cols) != 1 {
            return Err(text.invalid(format!(
                "the matrix is {rows} x {cols}, but a vector is one column or one row"
            )));
        }
        let beside = (rows * cols) as u128 * size_of::<T>() as u128;
        Ok((header, Triplets::<T>::read(text, &header, true, beside)?))
    })?;
    let mut values = filled(T::zero(), rows * cols)?;
    for (row, column, value) in triplets.iter() {
        // A value that stands alone keeps its bits, even a negative zero.
        let sum = &mut values[column as usize * rows + row as usize];
        *sum = if sum.is_zero() { value } else { *sum + value };
    }
    drop(triplets);
    RawDense::new(
        &RawBuffer::upload(device, &values)?,
        rows,
        cols,
        DenseLayout::ColumnMajor,
        None,
    )
}

fn read_text<R>(source: Source<'_>, body: impl FnOnce(&mut Text<'_>) -> Result<R>) -> Result<R> {
    source.read(|input, origin| Text::read(input, origin, body))
}

/// The graph that a square matrix describes.
pub(crate) struct Graph {
    pub vertices: usize,
    /// The rows and the columns of its entries.
    pub ends: [Vec<i32>; 2],
    /// Their values, unless those are complex.
    pub weights: Option<Vec<f64>>,
}

pub(super) fn read_graph(text: &mut Text<'_>) -> Result<Graph> {
    let header @ Header { rows, cols, .. } = Header::read(text, true)?;
    if rows != cols {
        return Err(text.invalid(format!(
            "the matrix is {rows} x {cols}, but that of a graph is square"
        )));
    }
    let ids = rows as u128 * size_of::<i64>() as u128;
    let (ends, weights) = if header.field == Field::Complex {
        let all = Triplets::<Complex64>::read(text, &header, false, ids)?;
        ([all.rows, all.columns], None)
    } else {
        let all = Triplets::<f64>::read(text, &header, false, ids)?;
        ([all.rows, all.columns], Some(all.values))
    };
    Ok(Graph {
        vertices: rows,
        ends,
        weights,
    })
}
