//! The storage behind every format, with its element type erased.

use std::fmt;
use std::sync::Arc;

use super::cache::Cache;
use super::shape::{BsrShape, check_size};
use crate::device::{Access, Device, RawBuffer};
use crate::error::{Error, Result};
use crate::scalar::{ElementType, Scalar};

/// How a matrix's two index arrays are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Csr,
    Bsr,
    /// Stored as the CSR of its transpose.
    Csc,
    /// Has a row for each entry in place of offsets.
    Coo,
}

impl Format {
    /// Checks a stored shape.
    pub fn check_shape(self, shape: &BsrShape) -> Result<()> {
        let (rows, cols, least) = match self {
            Self::Csr | Self::Coo => ("rows", "cols", 0),
            Self::Csc => ("cols", "rows", 0),
            Self::Bsr => ("block_rows", "block_cols", 1),
        };
        check_size(rows, shape.block_rows, least)?;
        check_size(cols, shape.block_cols, least)?;
        BsrShape::check_block_dims(shape.row_block_dim, shape.col_block_dim)
    }

    /// What a stored item is called, and what the second index array counts.
    pub fn nouns(self) -> (&'static str, &'static str) {
        match self {
            Self::Csr | Self::Coo => ("entries", "columns"),
            Self::Csc => ("entries", "rows"),
            Self::Bsr => ("blocks", "block columns"),
        }
    }

    /// The names of the two index arrays.
    pub fn arrays(self) -> [&'static str; 2] {
        match self {
            Self::Csr | Self::Bsr => ["row_offsets", "col_indices"],
            Self::Csc => ["col_offsets", "row_indices"],
            Self::Coo => ["row_indices", "col_indices"],
        }
    }

    /// The used length of the first index array.
    fn first_length(self, shape: &BsrShape, blocks: usize) -> usize {
        if self == Self::Coo {
            blocks
        } else {
            shape.block_rows + 1
        }
    }
}

/// The three arrays of a matrix.
pub(crate) struct Parts<Indices, Values> {
    pub offsets: Indices,
    pub columns: Indices,
    pub values: Values,
}

impl<'a, T> Parts<&'a [i32], &'a [T]> {
    /// The used part of host arrays, for a matrix of so many blocks.
    pub fn trimmed(self, format: Format, shape: BsrShape, blocks: usize) -> Result<Self> {
        format.check_shape(&shape)?;
        check_size(
            if format == Format::Bsr {
                "block_nnz"
            } else {
                "nnz"
            },
            blocks,
            0,
        )?;
        let [first_name, second_name] = format.arrays();
        Ok(Self {
            offsets: prefix(
                first_name,
                self.offsets,
                format.first_length(&shape, blocks),
            )?,
            columns: prefix(second_name, self.columns, blocks)?,
            values: prefix(
                "values",
                self.values,
                blocks.saturating_mul(shape.block_size()),
            )?,
        })
    }
}

pub(crate) fn prefix<'a, T>(
    parameter: &'static str,
    all: &'a [T],
    needed: usize,
) -> Result<&'a [T]> {
    let short = || {
        Error::argument(
            parameter,
            format!("has {} elements, but needs {needed}", all.len()),
        )
    };
    all.get(..needed).ok_or_else(short)
}

/// Its buffers are long enough for its sizes. Their contents are unchecked, and may change.
pub(crate) struct Storage {
    pub format: Format,
    /// As stored, which for CSC is transposed.
    pub shape: BsrShape,
    pub blocks: usize,
    /// For COO, the row of each entry.
    pub offsets: RawBuffer,
    pub columns: RawBuffer,
    pub values: RawBuffer,
    pub cache: Cache,
}

impl Storage {
    /// Without a count of `blocks`, BSR has one for each column index, and the others one for each
    /// value.
    pub fn new(
        format: Format,
        shape: BsrShape,
        blocks: Option<usize>,
        parts: Parts<&RawBuffer, &RawBuffer>,
    ) -> Result<Arc<Self>> {
        let Parts {
            offsets,
            columns,
            values,
        } = parts;
        format.check_shape(&shape)?;
        let (blocks, count_name) = match format {
            Format::Bsr => (blocks.unwrap_or(columns.len()), "block_nnz"),
            _ => (blocks.unwrap_or(values.len()), "nnz"),
        };
        check_size(count_name, blocks, 0)?;
        let device = values.device();
        let element = values.element();
        if !element.is_scalar() {
            return Err(Error::argument(
                "values",
                format!("holds {element}, but must hold real or complex numbers"),
            ));
        }
        offsets.expect(
            format.arrays()[0],
            device,
            ElementType::I32,
            format.first_length(&shape, blocks),
        )?;
        columns.expect(format.arrays()[1], device, ElementType::I32, blocks)?;
        values.expect(
            "values",
            device,
            element,
            blocks.saturating_mul(shape.block_size()),
        )?;
        let [offsets, columns, values] = [offsets, columns, values].map(RawBuffer::clone);
        Ok(Arc::new(Self {
            format,
            shape,
            blocks,
            offsets,
            columns,
            values,
            cache: Cache::default(),
        }))
    }

    /// Copies a CSR or BSR matrix from the host. The last offset says how much of the other arrays
    /// is used.
    pub fn upload<T: Scalar>(
        device: Device,
        format: Format,
        shape: BsrShape,
        parts: Parts<&[i32], &[T]>,
    ) -> Result<Arc<Self>> {
        format.check_shape(&shape)?;
        let offsets = prefix("row_offsets", parts.offsets, shape.block_rows + 1)?;
        let last = shape.block_rows;
        let end = offsets[shape.block_rows];
        let negative =
            |_| Error::InvalidMatrix(format!("row_offsets[{last}] is {end}, which is negative"));
        let blocks = usize::try_from(end).map_err(negative)?;
        let Parts {
            columns, values, ..
        } = parts.trimmed(format, shape, blocks)?;
        let parts = Parts {
            offsets: &RawBuffer::upload(device, offsets)?,
            columns: &RawBuffer::upload(device, columns)?,
            values: &RawBuffer::upload(device, values)?,
        };
        Self::new(format, shape, Some(blocks), parts)
    }

    pub fn device(&self) -> Device {
        self.values.device()
    }

    pub fn element(&self) -> ElementType {
        self.values.element()
    }

    pub fn rows(&self) -> usize {
        if self.format == Format::Csc {
            self.shape.cols()
        } else {
            self.shape.rows()
        }
    }

    pub fn cols(&self) -> usize {
        if self.format == Format::Csc {
            self.shape.rows()
        } else {
            self.shape.cols()
        }
    }

    /// The used length of `offsets`.
    pub fn offset_count(&self) -> usize {
        self.format.first_length(&self.shape, self.blocks)
    }

    pub fn value_count(&self) -> usize {
        self.blocks * self.shape.block_size()
    }

    /// What a call that only reads the matrix uses.
    pub fn reads(&self) -> [Access; 3] {
        [&self.offsets, &self.columns, &self.values].map(Access::read)
    }

    pub fn is_exposed(&self) -> bool {
        self.offsets.is_exposed() || self.columns.is_exposed() || self.values.is_exposed()
    }

    /// Refuses sizes that differ by more than padding to whole blocks can make them.
    pub fn expect_square(&self, parameter: &'static str) -> Result<()> {
        self.expect_sizes_within(
            parameter,
            self.shape.row_block_dim.max(self.shape.col_block_dim) - 1,
        )
    }

    pub fn expect_exactly_square(&self, parameter: &'static str) -> Result<()> {
        self.expect_sizes_within(parameter, 0)
    }

    fn expect_sizes_within(&self, parameter: &'static str, difference: usize) -> Result<()> {
        let (rows, cols) = (self.rows(), self.cols());
        if rows.abs_diff(cols) > difference {
            return Err(Error::argument(
                parameter,
                format!("is {rows} x {cols}, but must be square"),
            ));
        }
        Ok(())
    }

    /// Refuses an output whose first `len` elements overlap this matrix.
    pub fn expect_apart(
        &self,
        parameter: &'static str,
        output: &RawBuffer,
        len: usize,
    ) -> Result<()> {
        let used = [
            (self.format.arrays()[0], &self.offsets, self.offset_count()),
            (self.format.arrays()[1], &self.columns, self.blocks),
            ("values", &self.values, self.value_count()),
        ];
        match used
            .iter()
            .find(|(_, array, used)| output.overlaps(len, array, *used))
        {
            Some((name, ..)) => Err(Error::argument(
                parameter,
                format!("overlaps the matrix's {name}"),
            )),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows();
        let cols = self.cols();
        let noun = self.format.nouns().0;
        write!(
            formatter,
            "{rows} x {cols} of {}, {} {noun}, on {}",
            self.element(),
            self.blocks,
            self.device()
        )
    }
}
