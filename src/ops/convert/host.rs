//! Canonical rows in host vectors, for files.

use super::{CanonicalRows, converting, entry_rows};
use crate::device::{Context, Stream};
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape, Format, Storage};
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
        converting(matrix, stream, |cx| Self::download_entries(cx, matrix))
    }

    /// The same within a call that has locked the matrix.
    pub fn download_entries(cx: &Context<'_>, matrix: &Storage) -> Result<Self> {
        Self::download(cx, entry_rows(cx, matrix, false)?.view())
    }

    /// The matrix in its own blocks. The rows of CSC are its columns.
    pub fn as_stored(matrix: &Storage) -> Result<Self> {
        converting(matrix, None, |cx| {
            Self::download(
                cx,
                CanonicalRows::of(cx, matrix, matrix.format == Format::Csc)?.view(),
            )
        })
    }

    fn download(cx: &Context<'_>, rows: BlockRows<'_, T>) -> Result<Self> {
        Ok(Self {
            shape: rows.shape,
            offsets: cx.download(rows.offsets)?,
            columns: cx.download(rows.columns)?,
            values: cx.download(rows.values)?,
        })
    }
}
