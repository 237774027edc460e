//! Block triplets, sorted once, whose values change from step to step.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::triplets::expect_length;
use crate::device::cuda::table::Plain;
use crate::device::{Buffer, Device, RawBuffer, Stream, Temporary, Use, Work};
use crate::error::{Error, Result};
use crate::matrix::{BsrMatrix, BsrShape, Format, Storage, check_size};
use crate::ops::convert::Rows;
use crate::primitives::combine::Combine;
use crate::primitives::compress::{Entries, SortedRows};
use crate::primitives::sort::Cargo;
use crate::scalar::ElementType::{self, I32};
use crate::scalar::Scalar;

/// The pattern of a list of blocks, and where each of them goes in it.
///
/// A triplet is a block row, a block column and a block of values. Triplets come in any order, and repeats are
/// summed in the order given. One with a negative index is skipped.
#[derive(Clone)]
pub struct AssemblyPlan<T> {
    raw: Arc<RawAssembly>,
    element: PhantomData<T>,
}

impl<T: Scalar> AssemblyPlan<T> {
    /// A plan for one triplet at each pair of indices.
    pub fn new(device: Device, shape: BsrShape, row_indices: &[i32], col_indices: &[i32]) -> Result<Self> {
        RawAssembly::from_host(device, T::TYPE, shape, row_indices, col_indices).map(Self::from_raw)
    }

    /// The same from buffers, without leaving their device.
    pub fn from_buffers(
        shape: BsrShape,
        row_indices: &Buffer<i32>,
        col_indices: &Buffer<i32>,
    ) -> Result<Self> {
        RawAssembly::from_device(T::TYPE, shape, row_indices.raw(), col_indices.raw()).map(Self::from_raw)
    }

    fn from_raw(raw: RawAssembly) -> Self {
        Self { raw: Arc::new(raw), element: PhantomData }
    }

    /// The matrix that the plan writes. Its values are zero until the first assembly.
    pub fn matrix(&self) -> BsrMatrix<T> {
        BsrMatrix::from_storage(Arc::clone(&self.raw.matrix))
    }

    /// Queues one pass that replaces the matrix's values with the sums of `blocks`. That has a block for each
    /// triplet, skipped ones too, in the matrix's block order. It allocates nothing.
    pub fn assemble(&self, blocks: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.raw.assemble(blocks.raw(), stream)
    }

    /// The same from the host. It waits.
    pub fn assemble_from_host(&self, blocks: &[T]) -> Result<()> {
        self.raw.assemble_from_host(blocks)
    }
}

impl<T> fmt::Debug for AssemblyPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "AssemblyPlan({} triplets into {:?})", self.raw.triplets, self.raw.matrix)
    }
}

pub(crate) struct RawAssembly {
    pub matrix: Arc<Storage>,
    triplets: usize,
    /// The triplets, sorted by the block that they belong to.
    order: RawBuffer,
    /// Where each block's triplets start in that order.
    starts: RawBuffer,
}

impl RawAssembly {
    pub fn from_host(
        device: Device,
        element: ElementType,
        shape: BsrShape,
        rows: &[i32],
        columns: &[i32],
    ) -> Result<Self> {
        expect_length("col_indices", columns.len(), "row_indices", rows.len())?;
        let work = Work::begin(device.default_stream()?, [])?;
        // SAFETY: the indices are only read, during this call.
        let lent = unsafe { [work.lend(rows)?, work.lend(columns)?] };
        Self::new(&work, element, shape, [&lent[0], &lent[1]], rows.len())
    }

    pub fn from_device(
        element: ElementType,
        shape: BsrShape,
        rows: &RawBuffer,
        columns: &RawBuffer,
    ) -> Result<Self> {
        rows.expect("row_indices", rows.device(), I32, 0)?;
        columns.expect("col_indices", rows.device(), I32, 0)?;
        expect_length("col_indices", columns.len(), "row_indices", rows.len())?;
        let work = Work::begin(rows.device().default_stream()?, [rows, columns].map(Use::read))?;
        Self::new(&work, element, shape, [rows, columns], rows.len())
    }

    fn new(
        work: &Work<'_>,
        element: ElementType,
        shape: BsrShape,
        indices: [&RawBuffer; 2],
        count: usize,
    ) -> Result<Self> {
        Format::Bsr.check_shape(&shape)?;
        check_size("the number of triplets", count, 0)?;
        if count.saturating_mul(shape.block_size()) > isize::MAX as usize / element.size() {
            return Err(Error::range("row_block_dim", "is too large: no buffer could hold the blocks"));
        }
        let BsrShape { block_rows, block_cols, .. } = shape;
        let [rows, columns] = &skip_negative(work, indices, count, [block_rows, block_cols])?;
        let entries = Entries {
            rows,
            columns,
            count,
            row_count: block_rows + 1,
            col_count: block_cols,
            columns_rise: false,
        };
        let sorted = entries.sort(work, Cargo::Positions)?;
        let [kept] = work.read_words(&sorted.offsets, block_rows)?;
        let sorted = SortedRows { row_count: block_rows, count: kept as usize, ..sorted };
        let runs = sorted.runs(work)?;
        let values = work.result(element, runs.count * shape.block_size())?;
        // SAFETY: the range is the new buffer.
        unsafe { work.zero(values.address(), values.bytes())? };
        Ok(Self {
            matrix: Rows::made(shape, runs.count, [runs.offsets, runs.columns, values])
                .publish(Format::Bsr, work)?,
            triplets: count,
            order: sorted.cargo.expect("the sort had a cargo").keep(),
            starts: runs.starts.keep(),
        })
    }

    /// The values that an assembly reads.
    fn input_length(&self) -> usize {
        self.triplets * self.matrix.shape.block_size()
    }

    pub fn assemble(&self, blocks: &RawBuffer, stream: Option<&Stream>) -> Result<()> {
        let matrix = &*self.matrix;
        blocks.expect("blocks", matrix.device(), matrix.element(), self.input_length())?;
        matrix.expect_apart("blocks", blocks, self.input_length())?;
        let [order, starts, source] = [&self.order, &self.starts, blocks].map(Use::read);
        let work = Work::begin(
            Stream::resolve(stream, matrix.device())?,
            [order, starts, source, Use::write(&matrix.values)],
        )?;
        // SAFETY: the blocks were checked.
        unsafe { self.sum(&work, blocks)? };
        work.finish()
    }

    pub fn assemble_from_host<T: Scalar>(&self, blocks: &[T]) -> Result<()> {
        let (matrix, needed) = (&*self.matrix, self.input_length());
        assert_eq!(T::TYPE, matrix.element());
        let short =
            || Error::argument("blocks", format!("has {} elements, but needs {needed}", blocks.len()));
        let blocks = blocks.get(..needed).ok_or_else(short)?;
        let uses = [Use::read(&self.order), Use::read(&self.starts), Use::write(&matrix.values)];
        let work = Work::begin(matrix.device().default_stream()?, uses)?;
        // SAFETY: the blocks were checked, and are only read, during this call.
        unsafe {
            let lent = work.lend(blocks)?;
            matrix.expect_apart("blocks", &lent, needed)?;
            self.sum(&work, &lent)?;
        }
        work.complete()
    }

    /// # Safety
    /// `blocks` has a block for each triplet, apart from the matrix. The turn covers it and the plan.
    unsafe fn sum(&self, work: &Work<'_>, blocks: &RawBuffer) -> Result<()> {
        let (order, starts, unit) = (Some(&self.order), Some(&self.starts), self.matrix.shape.block_size());
        // SAFETY: the caller's promises.
        unsafe {
            Combine { order, starts, blocks: self.matrix.blocks, unit, minor: 1 }.run(
                work,
                blocks,
                &self.matrix.values,
            )
        }
    }
}

/// Checks the indices, and moves triplets with a negative one to a spare row after the last.
fn skip_negative<'a>(
    work: &Work<'a>,
    indices: [&RawBuffer; 2],
    count: usize,
    bounds: [usize; 2],
) -> Result<[Temporary<'a>; 2]> {
    let kept = [work.indices(count)?, work.indices(count)?];
    // SAFETY: all four arrays have `count` elements, under the turn.
    let too_large = unsafe {
        if let Some(queue) = work.queue() {
            let [rows, columns, kept_rows, kept_columns] =
                [indices[0], indices[1], &kept[0], &kept[1]].map(RawBuffer::address);
            let arguments =
                |found| [rows, columns, count, bounds[0], bounds[1], kept_rows, kept_columns, found];
            work.count(|found| queue.run(Plain::SkipNegative, count, arguments(found)))?
                .map(|complement| (complement != 0).then_some(!complement as usize))
        } else {
            let given = indices.map(|array| array.host_slice::<i32>(count));
            let (rows, columns) = (kept[0].host_slice_mut(count), kept[1].host_slice_mut(count));
            for (triplet, (&row, &column)) in given[0].iter().zip(given[1]).enumerate() {
                (rows[triplet], columns[triplet]) =
                    if row.min(column) < 0 { (bounds[0] as i32, 0) } else { (row, column) };
            }
            [0, 1].map(|side| given[side].iter().position(|&index| index >= bounds[side] as i32))
        }
    };
    for (side, (name, noun)) in
        [("row_indices", "block rows"), ("col_indices", "block columns")].into_iter().enumerate()
    {
        if let Some(place) = too_large[side] {
            let ([index], bound) = (work.read_words(indices[side], place)?, bounds[side]);
            return Err(Error::InvalidMatrix(format!(
                "{name}[{place}] is {index}, which is out of range for {bound} {noun}"
            )));
        }
    }
    Ok(kept)
}
