//! Block triplets, sorted once, whose values change from step to step.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use super::batch::{Batch, block_of_each_triplet};
use super::triplets::expect_length;
use crate::device::cuda::kernels;
use crate::device::{Access, Array, Buffer, Context, Device, RawBuffer, Shared, Stream, View};
use crate::error::{Error, Result};
use crate::matrix::{BsrMatrix, BsrShape, Format, Storage, check_size, prefix};
use crate::ops::convert::CanonicalRows;
use crate::primitives::check::first_reported;
use crate::primitives::combine::Combine;
use crate::primitives::compress::{Entries, runs};
use crate::scalar::ElementType::{self, I32};
use crate::scalar::{Scalar, with_scalar};

/// The pattern of a list of blocks, and where each of them goes in it.
///
/// A triplet is a block row, a block column and a block of values. Triplets come in any order, and
/// repeats are summed in the order given. One with a negative index is skipped.
#[derive(Clone)]
pub struct AssemblyPlan<T> {
    raw: Arc<RawAssembly>,
    element: PhantomData<T>,
}

impl<T: Scalar> AssemblyPlan<T> {
    /// A plan for one triplet at each pair of indices.
    pub fn new(
        device: Device,
        shape: BsrShape,
        row_indices: &[i32],
        col_indices: &[i32],
    ) -> Result<Self> {
        RawAssembly::from_host(device, T::TYPE, shape, row_indices, col_indices).map(Self::from_raw)
    }

    /// The same from buffers, without leaving their device.
    pub fn from_buffers(
        shape: BsrShape,
        row_indices: &Buffer<i32>,
        col_indices: &Buffer<i32>,
    ) -> Result<Self> {
        RawAssembly::from_device(T::TYPE, shape, row_indices.raw(), col_indices.raw())
            .map(Self::from_raw)
    }

    fn from_raw(raw: RawAssembly) -> Self {
        Self {
            raw: Arc::new(raw),
            element: PhantomData,
        }
    }

    /// The matrix that the plan writes. Its values are zero until the first assembly.
    pub fn matrix(&self) -> BsrMatrix<T> {
        BsrMatrix::from_storage(Arc::clone(&self.raw.matrix))
    }

    /// Queues one pass that replaces the matrix's values with the sums of `blocks`. That has a
    /// block for each triplet, skipped ones too, in the matrix's block order. It allocates nothing.
    pub fn assemble(&self, blocks: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.raw.assemble(blocks.raw(), stream)
    }

    /// The same from the host. It waits.
    pub fn assemble_from_host(&self, blocks: &[T]) -> Result<()> {
        self.raw.assemble_from_host(blocks)
    }

    /// Queues the setting of the matrix's values to zero, to start an assembly in batches.
    pub fn clear(&self, stream: Option<&Stream>) -> Result<()> {
        self.raw.clear(stream)
    }

    /// Queues the adding of `blocks` to the matrix. They are those of the triplets from number
    /// `first` on, skipped ones too. The first batch makes a table of four bytes for each triplet.
    pub fn add(&self, first: usize, blocks: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.raw.add(first, blocks.raw(), stream)
    }

    /// The same from the host. It waits.
    pub fn add_from_host(&self, first: usize, blocks: &[T], stream: Option<&Stream>) -> Result<()> {
        self.raw.add_from_host(first, blocks, stream)
    }
}

impl<T> fmt::Debug for AssemblyPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "AssemblyPlan({} triplets into {:?})",
            self.raw.triplets, self.raw.matrix
        )
    }
}

pub(crate) struct RawAssembly {
    pub matrix: Arc<Storage>,
    triplets: usize,
    tables: Shared<Tables>,
    /// The first batch makes it.
    block_of_triplet: Shared<Option<Array<i32>>>,
}

struct Tables {
    /// The triplets, sorted by the block that they belong to.
    order: Array<i32>,
    /// Where each block's triplets start in that order.
    starts: Array<i32>,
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
        Context::run_and_wait(device.default_stream()?, [], |cx| {
            Self::new(
                cx,
                element,
                shape,
                cx.import(rows)?.view(),
                cx.import(columns)?.view(),
            )
        })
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
        Context::run_and_wait(
            rows.device().default_stream()?,
            [rows, columns].map(Access::read),
            |cx| {
                Self::new(
                    cx,
                    element,
                    shape,
                    cx.read(rows, rows.len())?,
                    cx.read(columns, columns.len())?,
                )
            },
        )
    }

    fn new(
        cx: &Context<'_>,
        element: ElementType,
        shape: BsrShape,
        rows: View<'_, i32>,
        columns: View<'_, i32>,
    ) -> Result<Self> {
        let count = rows.len();
        Format::Bsr.check_shape(&shape)?;
        check_size("the number of triplets", count, 0)?;
        if count.saturating_mul(shape.block_size()) > isize::MAX as usize / element.size() {
            return Err(Error::range(
                "row_block_dim",
                "is too large: no buffer could hold the blocks",
            ));
        }
        let [rows, columns] = skip_negative(cx, rows, columns, shape)?;
        let entries = Entries {
            rows: rows.view(),
            columns: columns.view(),
            row_count: shape.block_rows + 1,
            col_count: shape.block_cols,
            has_sorted_columns: false,
        };
        let (sorted, order) = entries.sort_with_positions(cx)?;
        let kept_offsets = sorted.offsets.view().slice(..=shape.block_rows);
        let kept = cx.get(kept_offsets, shape.block_rows)? as usize;
        let runs = runs(cx, kept_offsets, sorted.columns.view().slice(..kept))?;
        let value_count = runs.pattern.columns.len() * shape.block_size();
        let matrix = with_scalar!(element, |T| {
            CanonicalRows::<T>::owned(shape, runs.pattern, cx.result_of_zeros(value_count)?)
                .publish(cx, Format::Bsr)?
        });
        cx.synchronize()?;
        Ok(Self {
            matrix,
            triplets: count,
            block_of_triplet: Shared::new(cx.device(), None)?,
            tables: Shared::new(
                cx.device(),
                Tables {
                    order,
                    starts: runs.starts,
                },
            )?,
        })
    }

    /// The values that an assembly reads.
    fn input_length(&self) -> usize {
        self.triplets * self.matrix.shape.block_size()
    }

    pub fn assemble(&self, blocks: &RawBuffer, stream: Option<&Stream>) -> Result<()> {
        let matrix = &*self.matrix;
        blocks.expect(
            "blocks",
            matrix.device(),
            matrix.element(),
            self.input_length(),
        )?;
        matrix.expect_apart("blocks", blocks, self.input_length())?;
        let accesses = [Access::read(blocks), Access::write(&matrix.values)];
        Context::run(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
            with_scalar!(matrix.element(), |T| self
                .sum::<T>(cx, cx.read(blocks, self.input_length())?))
        })
    }

    pub fn assemble_from_host<T: Scalar>(&self, blocks: &[T]) -> Result<()> {
        let matrix = &*self.matrix;
        let blocks = prefix("blocks", blocks, self.input_length())?;
        if matrix.values.overlaps_host(matrix.value_count(), blocks) {
            return Err(Error::argument("blocks", "overlaps the matrix's values"));
        }
        Context::run_and_wait(
            matrix.device().default_stream()?,
            [Access::write(&matrix.values)],
            |cx| self.sum(cx, cx.import(blocks)?.view()),
        )
    }

    pub fn clear(&self, stream: Option<&Stream>) -> Result<()> {
        self.matrix.values.clear(stream)
    }

    /// The triplets of a batch of so many values.
    fn batch_triplets(&self, first: usize, length: usize) -> Result<Range<usize>> {
        let size = self.matrix.shape.block_size();
        if !length.is_multiple_of(size) {
            let problem =
                format!("has {length} elements, which is no whole number of blocks of {size}");
            return Err(Error::argument("blocks", problem));
        }
        let count = length / size;
        if first.saturating_add(count) > self.triplets {
            let problem = format!(
                "is {first} for a batch of {count} triplets, but the plan has {}",
                self.triplets
            );
            return Err(Error::range("first", problem));
        }
        Ok(first..first + count)
    }

    pub fn add(&self, first: usize, blocks: &RawBuffer, stream: Option<&Stream>) -> Result<()> {
        let matrix = &*self.matrix;
        blocks.expect("blocks", matrix.device(), matrix.element(), 0)?;
        matrix.expect_apart("blocks", blocks, blocks.len())?;
        let triplets = self.batch_triplets(first, blocks.len())?;
        let accesses = [Access::read(blocks), Access::write(&matrix.values)];
        Context::run(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
            with_scalar!(matrix.element(), |T| self.add_batch::<T>(
                cx,
                triplets,
                cx.read(blocks, blocks.len())?
            ))
        })
    }

    pub fn add_from_host<T: Scalar>(
        &self,
        first: usize,
        blocks: &[T],
        stream: Option<&Stream>,
    ) -> Result<()> {
        let matrix = &*self.matrix;
        let triplets = self.batch_triplets(first, blocks.len())?;
        if matrix.values.overlaps_host(matrix.value_count(), blocks) {
            return Err(Error::argument("blocks", "overlaps the matrix's values"));
        }
        Context::run_and_wait(
            Stream::resolve(stream, matrix.device())?,
            [Access::write(&matrix.values)],
            |cx| {
                cx.forbid_capture("copy from the host")?;
                self.add_batch(cx, triplets, cx.import(blocks)?.view())
            },
        )
    }

    fn add_batch<T: Scalar>(
        &self,
        cx: &Context<'_>,
        triplets: Range<usize>,
        blocks: View<'_, T>,
    ) -> Result<()> {
        let Tables { order, starts } = self.tables.read(cx)?;
        let block_of_triplet = match self.block_of_triplet.write(cx)? {
            Some(known) => known,
            none => {
                cx.forbid_capture("add a plan's first batch")?;
                none.insert(block_of_each_triplet(cx, order.view(), starts.view())?)
            }
        };
        let batch = Batch {
            triplets,
            block_size: self.matrix.shape.block_size(),
            block_of_triplet: block_of_triplet.view(),
            order: order.view(),
            starts: starts.view(),
        };
        batch.add(
            cx,
            blocks,
            cx.write(&self.matrix.values, self.matrix.value_count())?,
        )
    }

    fn sum<T: Scalar>(&self, cx: &Context<'_>, blocks: View<'_, T>) -> Result<()> {
        let Tables { order, starts } = self.tables.read(cx)?;
        let combine = Combine {
            order: order.view(),
            starts: starts.view(),
            unit: self.matrix.shape.block_size(),
            minor: 1,
        };
        combine.run(
            cx,
            blocks,
            cx.write(&self.matrix.values, self.matrix.value_count())?,
        )
    }
}

/// Checks the indices, and moves triplets with a negative one to a spare row after the last.
fn skip_negative(
    cx: &Context<'_>,
    rows: View<'_, i32>,
    columns: View<'_, i32>,
    shape: BsrShape,
) -> Result<[Array<i32>; 2]> {
    let BsrShape {
        block_rows: row_bound,
        block_cols: column_bound,
        ..
    } = shape;
    let count = rows.len();
    let mut kept_rows = cx.array(count)?;
    let mut kept_columns = cx.array(count)?;
    let [bad_row, bad_column] = if cx.is_gpu() {
        let complements = cx.counters(|too_large| {
            let skip = kernels::SkipNegative {
                rows,
                columns,
                count,
                row_bound,
                column_bound,
                kept_rows: kept_rows.view_mut(),
                kept_columns: kept_columns.view_mut(),
                too_large,
            };
            cx.launch(count, skip)
        })?;
        complements.map(first_reported)
    } else {
        let kept = kept_rows.host_mut().iter_mut().zip(kept_columns.host_mut());
        for ((&row, &column), (kept_row, kept_column)) in
            rows.host().iter().zip(columns.host()).zip(kept)
        {
            (*kept_row, *kept_column) = if row.min(column) < 0 {
                (row_bound as i32, 0)
            } else {
                (row, column)
            };
        }
        [(rows, row_bound), (columns, column_bound)].map(|(indices, bound)| {
            indices
                .host()
                .iter()
                .position(|&index| index >= bound as i32)
        })
    };
    let refuse = |name: &str, indices, place: Option<usize>, bound: usize, noun: &str| {
        let Some(place) = place else { return Ok(()) };
        let index: i32 = cx.get(indices, place)?;
        Err(Error::InvalidMatrix(format!(
            "{name}[{place}] is {index}, which is out of range for {bound} {noun}"
        )))
    };
    refuse("row_indices", rows, bad_row, row_bound, "block rows")?;
    refuse(
        "col_indices",
        columns,
        bad_column,
        column_bound,
        "block columns",
    )?;
    Ok([kept_rows, kept_columns])
}
