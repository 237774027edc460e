//! A compressed matrix in host vectors, for code that does not run on the device.

use std::sync::Arc;

use super::{BsrShape, Compressed, Format, Parts, check};
use crate::device::{Device, RawBuffer};
use crate::error::{Result, reserve};
use crate::scalar::{Element, Scalar};

/// Its pattern is valid, and its vectors have no spare length.
pub(crate) struct HostMatrix<T> {
    pub shape: BsrShape,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> HostMatrix<T> {
    /// Copies and checks a matrix.
    pub fn download(matrix: &Compressed) -> Result<Self> {
        let Self { shape, offsets, columns, .. } = Self::download_pattern(matrix)?;
        Ok(Self { shape, offsets, columns, values: prefix(&matrix.values, matrix.value_count())? })
    }

    /// The same, with no values.
    pub fn download_pattern(matrix: &Compressed) -> Result<Self> {
        let offsets = prefix(&matrix.offsets, matrix.shape.block_rows + 1)?;
        let columns = prefix(&matrix.columns, matrix.blocks)?;
        check::copy_of(matrix, &offsets, &columns)?;
        Ok(Self { shape: matrix.shape, offsets, columns, values: Vec::new() })
    }

    pub fn upload(&self, device: Device, format: Format) -> Result<Arc<Compressed>> {
        let parts = Parts { offsets: &*self.offsets, columns: &*self.columns, values: &*self.values };
        Compressed::upload(device, format, self.shape, parts)
    }

    /// The block row of each stored block.
    pub fn block_rows(&self) -> Result<Vec<i32>> {
        let mut rows = Vec::new();
        reserve(&mut rows, self.columns.len())?;
        for (row, &end) in self.offsets[1..].iter().enumerate() {
            rows.resize(end as usize, row as i32);
        }
        Ok(rows)
    }
}

fn prefix<T: Element>(buffer: &RawBuffer, len: usize) -> Result<Vec<T>> {
    if len == 0 { Ok(Vec::new()) } else { buffer.slice(0, len)?.to_vec() }
}
