//! CSR from a list of entries.

use std::borrow::Cow;
use std::sync::Arc;

use crate::device::{Buffer, Device, Stream, Work};
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, CooMatrix, CsrMatrix, Format, Parts, Storage, Stored};
use crate::ops::convert::{Rows, reading};
use crate::scalar::Scalar;

impl<T: Scalar> CsrMatrix<T> {
    /// The matrix with these entries, which may come in any order. Repeats are summed in the order given, and
    /// zeros are kept. The three slices have one length.
    pub fn from_triplets(
        device: Device,
        rows: usize,
        cols: usize,
        row_indices: &[i32],
        col_indices: &[i32],
        values: &[T],
    ) -> Result<Self> {
        from_host(device, BsrShape::csr(rows, cols), (row_indices.into(), col_indices.into(), values.into()))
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
    let work = reading(list, stream)?;
    Rows::of(list, false, &work)?.publish(Format::Csr, &work)
}

/// Triplets that are owned are freed as soon as they have been sorted.
pub(crate) fn from_host<T: Scalar>(
    device: Device,
    shape: BsrShape,
    triplets: HostTriplets<'_, T>,
) -> Result<Arc<Storage>> {
    let (rows, columns, values) = (&*triplets.0, &*triplets.1, &*triplets.2);
    let count = values.len();
    expect_length("row_indices", rows.len(), "values", count)?;
    expect_length("col_indices", columns.len(), "values", count)?;
    let (list, mut triplets_kept);
    let work = Work::begin(device.default_stream()?, [])?;
    // SAFETY: the list is only read, and the triplets stay until the sort says that it is done with it.
    let lent = unsafe { [work.lend(rows)?, work.lend(columns)?, work.lend(values)?] };
    let parts = Parts { offsets: &*lent[0], columns: &*lent[1], values: &*lent[2] };
    list = Storage::new(Format::Coo, shape, Some(count), parts)?;
    triplets_kept = Some(triplets);
    Rows::releasing(&list, false, &work, || drop(triplets_kept.take()))?.publish(Format::Csr, &work)
}

/// Refuses lists that should go together and differ in length.
pub(crate) fn expect_length(
    parameter: &'static str,
    length: usize,
    other: &str,
    expected: usize,
) -> Result<()> {
    if length != expected {
        return Err(Error::argument(parameter, format!("has {length} elements, but {other} has {expected}")));
    }
    Ok(())
}
