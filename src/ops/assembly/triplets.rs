//! CSR from a list of entries.

use std::borrow::Cow;
use std::sync::Arc;

use crate::device::{Buffer, Context, CowArray, Device, OptionalArray, Stream};
use crate::error::{Error, Result};
use crate::matrix::check::Valid;
use crate::matrix::{BlockRows, BsrShape, CooMatrix, CsrMatrix, Format, Parts, Storage, Stored};
use crate::ops::convert::{CanonicalRows, SortedBlocks, Sorting, to_entries};
use crate::scalar::Scalar;

impl<T: Scalar> CsrMatrix<T> {
    /// The matrix with these entries, which may come in any order. Repeats are summed in the order
    /// given, and zeros are kept. The three slices have one length.
    pub fn from_triplets(
        device: Device,
        rows: usize,
        cols: usize,
        row_indices: &[i32],
        col_indices: &[i32],
        values: &[T],
    ) -> Result<Self> {
        from_host(
            device,
            BsrShape::csr(rows, cols),
            (row_indices.into(), col_indices.into(), values.into()),
        )
        .map(Self::from_storage)
    }

    /// The same from buffers, without leaving their device. There is an entry for each value.
    pub fn from_triplet_buffers(
        rows: usize,
        cols: usize,
        row_indices: &Buffer<i32>,
        col_indices: &Buffer<i32>,
        values: &Buffer<T>,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let list = CooMatrix::new(rows, cols, row_indices, col_indices, values, None)?;
        from_device(list.storage(), stream).map(Self::from_storage)
    }
}

/// Rows, columns and values.
type HostTriplets<'a, T> = (Cow<'a, [i32]>, Cow<'a, [i32]>, Cow<'a, [T]>);

/// `list` is COO.
pub(crate) fn from_device(list: &Storage, stream: Option<&Stream>) -> Result<Arc<Storage>> {
    to_entries(list, Format::Csr, stream)
}

/// Triplets that are owned are freed as soon as they have been sorted.
pub(crate) fn from_host<T: Scalar>(
    device: Device,
    shape: BsrShape,
    triplets: HostTriplets<'_, T>,
) -> Result<Arc<Storage>> {
    let count = triplets.2.len();
    expect_length("row_indices", triplets.0.len(), "values", count)?;
    expect_length("col_indices", triplets.1.len(), "values", count)?;
    Context::run_and_wait(device.default_stream()?, [], move |cx| {
        let parts = Parts {
            offsets: &*triplets.0,
            columns: &*triplets.1,
            values: &*triplets.2,
        }
        .trimmed(Format::Coo, shape, count)?;
        let rows = cx.import(parts.offsets)?;
        let columns = cx.import(parts.columns)?;
        let values = cx.import(parts.values)?;
        let list = BlockRows {
            shape,
            offsets: rows.view(),
            columns: columns.view(),
            values: values.view(),
        };
        let valid = Valid::new(cx, Format::Coo, list.pattern())?;
        if valid.is_canonical {
            return CanonicalRows::from_stored(cx, Format::Coo, list, valid, false)?
                .publish(cx, Format::Csr);
        }
        let sorting = Sorting {
            transposes: false,
            has_sorted_rows: false,
            has_no_repeats: false,
        };
        let sorted = SortedBlocks::new(cx, list, CowArray::Borrowed(list.offsets), sorting)?;
        // Only a GPU may still need the values, and it has a copy of them.
        let uploaded = values.into_copy();
        drop((rows, columns));
        drop(triplets);
        sorted
            .sum_repeats(cx, uploaded.view())?
            .publish(cx, Format::Csr)
    })
}

/// Refuses lists that should go together and differ in length.
pub(crate) fn expect_length(
    parameter: &'static str,
    length: usize,
    other: &str,
    expected: usize,
) -> Result<()> {
    if length != expected {
        return Err(Error::argument(
            parameter,
            format!("has {length} elements, but {other} has {expected}"),
        ));
    }
    Ok(())
}
