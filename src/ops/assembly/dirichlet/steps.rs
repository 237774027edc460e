//! The passes of a boundary condition, on both devices. Rows and columns play the same part, so CSC needs no
//! special case.

use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape, Storage};
use crate::scalar::{ElementType, Scalar, with_scalar};

/// The values that one CPU task clears.
const CHUNK: usize = 1 << 16;

/// For each unknown, 0 if it is free.
pub(super) struct Fixed<'a> {
    /// Its last place in the list, plus one.
    claims: Temporary<'a>,
    /// The last stored block that holds its diagonal, plus one; 0 if there is none.
    diagonals: Temporary<'a>,
    size: usize,
}

impl<'a> Fixed<'a> {
    /// # Safety
    /// The pattern and the unknowns are checked, `rows` has each block's row, and the turn covers all.
    pub unsafe fn find(
        matrix: &Storage,
        rows: &RawBuffer,
        unknowns: &RawBuffer,
        work: &Work<'a>,
    ) -> Result<Self> {
        let (size, count, blocks) = (matrix.rows().max(matrix.cols()), unknowns.len(), matrix.blocks);
        let BsrShape { row_block_dim: height, col_block_dim: width, .. } = matrix.shape;
        let fixed = Self {
            claims: work.zeros(ElementType::I32, size)?,
            diagonals: work.zeros(ElementType::I32, size)?,
            size,
        };
        // SAFETY: the caller's promises.
        unsafe {
            if let Some(queue) = work.queue() {
                let (claims, diagonals) = (fixed.claims.address(), fixed.diagonals.address());
                queue.run(Plain::ClaimFixed, count, [unknowns.address(), count, claims])?;
                let arguments =
                    [rows.address(), matrix.columns.address(), blocks, height, width, claims, diagonals];
                return queue.run(Plain::FindDiagonal, blocks * height, arguments).map(|()| fixed);
            }
            let (claims, diagonals) =
                (fixed.claims.host_slice_mut(size), fixed.diagonals.host_slice_mut(size));
            for (place, &unknown) in unknowns.host_slice::<i32>(count).iter().enumerate() {
                claims[unknown as usize] = place as i32 + 1;
            }
            let corners = rows.host_slice::<i32>(blocks).iter().zip(matrix.columns.host_slice::<i32>(blocks));
            for (block, (&row, &column)) in corners.enumerate() {
                let (top, left) = (row as usize * height, column as usize * width);
                (top.max(left)..(top + height).min(left + width))
                    .for_each(|i| diagonals[i] = block as i32 + 1);
            }
        }
        Ok(fixed)
    }

    /// Writes the fixed unknowns' values to their places in `target`. Gives the first that has no diagonal.
    ///
    /// # Safety
    /// `values` goes with the list of unknowns, `target` has a place for each, and the turn covers both.
    pub unsafe fn spread(
        &self,
        values: &RawBuffer,
        target: &RawBuffer,
        work: &Work<'_>,
    ) -> Result<Option<usize>> {
        let bytes = values.element().size();
        // SAFETY: the caller's promises.
        unsafe {
            if let Some(queue) = work.queue() {
                let [claims, diagonals, values, target] =
                    [&self.claims, &self.diagonals, values, target].map(RawBuffer::address);
                let arguments = |missing| [claims, diagonals, self.size, values, bytes, target, missing];
                let [complement] =
                    work.count(|missing| queue.run(Plain::SpreadFixed, self.size, arguments(missing)))?;
                return Ok((complement != 0).then_some(!complement as usize));
            }
            let (claims, diagonals) = self.on_host();
            let mut fixed = (0..self.size).filter(|&unknown| claims[unknown] != 0);
            for unknown in fixed.clone() {
                work.copy(
                    target.address() + unknown * bytes,
                    values.address() + (claims[unknown] as usize - 1) * bytes,
                    bytes,
                )?;
            }
            Ok(fixed.find(|&unknown| diagonals[unknown] == 0))
        }
    }

    /// Makes the fixed rows and columns those of the identity.
    ///
    /// # Safety
    /// As for `find`, and the turn may write the values.
    pub unsafe fn clear(&self, matrix: &Storage, rows: &RawBuffer, work: &Work<'_>) -> Result<()> {
        let BsrShape { row_block_dim: height, col_block_dim: width, order, .. } = matrix.shape;
        // SAFETY: the caller's promises.
        unsafe {
            let Some(queue) = work.queue() else {
                with_scalar!(matrix.element(), T => self.clear_on_host::<T>(matrix, rows));
                return Ok(());
            };
            let [rows, columns, claims, diagonals, values] =
                [rows, &matrix.columns, &self.claims, &self.diagonals, &matrix.values]
                    .map(RawBuffer::address);
            let (column_major, element) =
                (usize::from(order == BlockOrder::ColumnMajor), matrix.element() as usize);
            let arguments = [
                rows,
                columns,
                matrix.blocks,
                height,
                width,
                column_major,
                claims,
                diagonals,
                element,
                values,
            ];
            queue.run(Plain::ClearFixed, matrix.value_count(), arguments)
        }
    }

    /// # Safety
    /// As for `clear`, on the CPU.
    unsafe fn clear_on_host<T: Scalar>(&self, matrix: &Storage, rows: &RawBuffer) {
        let (shape, blocks, size) = (matrix.shape, matrix.blocks, matrix.shape.block_size());
        // SAFETY: the caller's promises.
        let ((claims, diagonals), [rows, columns], values) = unsafe {
            let indices = [rows, &matrix.columns].map(|array| array.host_slice::<i32>(blocks));
            (self.on_host(), indices, matrix.values.host_slice_mut::<T>(blocks * size))
        };
        let task_blocks = CHUNK.div_ceil(size);
        map_parts(
            ranges(blocks, task_blocks).zip(values.chunks_mut(task_blocks * size)),
            |(part, values)| {
                for (block, values) in part.zip(values.chunks_mut(size)) {
                    let (top, left) = (
                        rows[block] as usize * shape.row_block_dim,
                        columns[block] as usize * shape.col_block_dim,
                    );
                    for (r, c) in
                        (0..shape.row_block_dim).flat_map(|r| (0..shape.col_block_dim).map(move |c| (r, c)))
                    {
                        if claims[top + r] != 0 || claims[left + c] != 0 {
                            let is_one = top + r == left + c && diagonals[top + r] as usize == block + 1;
                            values[shape.place(r, c)] = if is_one { T::one() } else { T::zero() };
                        }
                    }
                }
            },
        )
        .for_each(drop);
    }

    /// # Safety
    /// The turn is on the CPU.
    unsafe fn on_host(&self) -> (&[i32], &[i32]) {
        // SAFETY: the caller's promise.
        unsafe { (self.claims.host_slice(self.size), self.diagonals.host_slice(self.size)) }
    }
}
