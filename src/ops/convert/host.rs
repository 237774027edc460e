//! Canonical rows in host vectors, for files and factorisations.

use super::{Rows, entry_rows, reading};
use crate::device::{Stream, Work};
use crate::error::{Result, collected};
use crate::matrix::{BsrShape, Format, Storage};
use crate::scalar::Scalar;

pub(crate) struct HostRows<T> {
    pub shape: BsrShape,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> HostRows<T> {
    /// The matrix as CSR.
    pub fn entries(matrix: &Storage, stream: Option<&Stream>) -> Result<Self> {
        let work = reading(matrix, stream)?;
        Self::download(&entry_rows(matrix, false, &work)?, &work)
    }

    /// The matrix in its own blocks. The rows of CSC are its columns.
    pub fn as_stored(matrix: &Storage) -> Result<Self> {
        let work = reading(matrix, None)?;
        Self::download(&Rows::of(matrix, matrix.format == Format::Csc, &work)?, &work)
    }

    pub fn map<U>(self, change: impl Fn(T) -> U) -> Result<HostRows<U>> {
        let Self { shape, offsets, columns, values } = self;
        Ok(HostRows { shape, offsets, columns, values: collected(values.into_iter().map(change))? })
    }

    fn download(rows: &Rows<'_>, work: &Work<'_>) -> Result<Self> {
        Ok(Self {
            shape: rows.shape,
            offsets: work.download(&rows.offsets, rows.shape.block_rows + 1)?,
            columns: work.download(&rows.columns, rows.blocks)?,
            values: work.download(&rows.values, rows.blocks * rows.shape.block_size())?,
        })
    }
}
