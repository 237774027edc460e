//! Canonical rows in host vectors, for writing to files.

use super::{Rows, entry_rows, reading};
use crate::device::Work;
use crate::error::Result;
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
    pub fn entries(matrix: &Storage) -> Result<Self> {
        let work = reading(matrix, None)?;
        Self::download(&entry_rows(matrix, false, &work)?, &work)
    }

    /// The matrix in its own blocks. The rows of CSC are its columns.
    pub fn as_stored(matrix: &Storage) -> Result<Self> {
        let work = reading(matrix, None)?;
        Self::download(&Rows::of(matrix, matrix.format == Format::Csc, &work)?, &work)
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
