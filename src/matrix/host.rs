//! Matrices in host vectors, for code that does not run on the device.

use std::sync::Arc;

use super::{BsrShape, Format, Parts, Storage, check};
use crate::device::{Device, RawBuffer};
use crate::error::{Result, filled};
use crate::primitives::indices::fill_rows;
use crate::scalar::{Element, Scalar};

/// Compressed rows with a valid pattern.
pub(crate) struct HostMatrix<T> {
    pub shape: BsrShape,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> HostMatrix<T> {
    pub fn upload(&self, device: Device, format: Format) -> Result<Arc<Storage>> {
        let first = if format == Format::Coo { &rows_of(&self.offsets)? } else { &self.offsets };
        let parts = Parts {
            offsets: &RawBuffer::upload(device, first)?,
            columns: &RawBuffer::upload(device, &self.columns)?,
            values: &RawBuffer::upload(device, &self.values)?,
        };
        Storage::new(format, self.shape, Some(self.columns.len()), parts)
    }
}

/// The stored blocks of a matrix of any format, each with its row and column as stored, all in range.
pub(crate) struct HostBlocks<T> {
    pub shape: BsrShape,
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> HostBlocks<T> {
    pub fn download(matrix: &Storage) -> Result<Self> {
        let (first, columns) = download_pattern(matrix)?;
        let rows = if matrix.format == Format::Coo { first } else { rows_of(&first)? };
        Ok(Self { shape: matrix.shape, rows, columns, values: prefix(&matrix.values, matrix.value_count())? })
    }

    pub fn transposed(self) -> Self {
        Self { shape: self.shape.transposed(), rows: self.columns, columns: self.rows, values: self.values }
    }
}

/// Copies and checks a matrix's two index arrays.
pub(crate) fn download_pattern(matrix: &Storage) -> Result<(Vec<i32>, Vec<i32>)> {
    let (offsets, columns) =
        (prefix(&matrix.offsets, matrix.offset_count())?, prefix(&matrix.columns, matrix.blocks)?);
    check::copy_of(matrix, &offsets, &columns)?;
    Ok((offsets, columns))
}

fn rows_of(offsets: &[i32]) -> Result<Vec<i32>> {
    let mut rows = filled(0, offsets[offsets.len() - 1] as usize)?;
    fill_rows(offsets, &mut rows);
    Ok(rows)
}

fn prefix<T: Element>(buffer: &RawBuffer, len: usize) -> Result<Vec<T>> {
    if len == 0 { Ok(Vec::new()) } else { buffer.slice(0, len)?.to_vec() }
}
