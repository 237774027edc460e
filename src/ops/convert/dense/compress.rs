//! The nonzeros of a dense matrix, with a row for each of its lines.

use crate::device::Work;
use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::Queue;
use crate::device::cuda::table::Plain;
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, MAX_INDEX, RawDense};
use crate::ops::convert::Rows;
use crate::primitives::indices::split_by_rows;
use crate::primitives::marks::Marks;
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::ElementType::I32;
use crate::scalar::{Scalar, with_scalar};

/// The values that one CPU task reads.
const CHUNK: usize = 1 << 16;

pub(super) fn nonzeros<'a>(dense: &RawDense, work: &Work<'a>) -> Result<Rows<'a>> {
    match work.queue() {
        Some(queue) => on_gpu(dense, work, queue),
        None => with_scalar!(dense.buffer.element(), T => on_host::<T>(dense, work)),
    }
}

fn too_many() -> Error {
    Error::argument("dense", format!("has more than {MAX_INDEX} values that are not zero"))
}

fn on_gpu<'a>(dense: &RawDense, work: &Work<'a>, queue: &Queue<'a>) -> Result<Rows<'a>> {
    let ((lines, length), element) = (dense.lines(), dense.buffer.element());
    let (from, all, stride) = (dense.buffer.address(), lines * length, dense.stride);
    // SAFETY: the buffer holds the lines, and the new arrays have a place for each mark.
    unsafe {
        let marks = Marks::new(work, all, |bits, counts| {
            queue.run(
                Plain::MarkNonzeros,
                all + 1,
                [from, all, length, stride, element as usize, bits, counts],
            )
        })?;
        let count = marks.count.ok_or_else(too_many)?;
        let (columns, values) = (work.result(I32, count)?, work.result(element, count)?);
        let to = [&marks.bits, &marks.starts, &columns, &values].map(|array| array.address());
        queue.run(
            Plain::ListNonzeros,
            all,
            [from, all, length, stride, element.size(), to[0], to[1], to[2], to[3]],
        )?;
        let offsets = marks.offsets((work, queue), None, length, lines)?;
        Ok(Rows::made(BsrShape::csr(lines, length), count, [offsets, columns, values]))
    }
}

fn on_host<'a, T: Scalar>(dense: &RawDense, work: &Work<'a>) -> Result<Rows<'a>> {
    let ((lines, length), line_offsets) = (dense.lines(), work.result(I32, dense.lines().0 + 1)?);
    // SAFETY: the turn is on the CPU, and the arrays have these lengths.
    let (all, offsets) = unsafe {
        (dense.buffer.host_slice::<T>(dense.extent()), line_offsets.host_slice_mut::<i32>(lines + 1))
    };
    let kept = |line: usize| {
        let values = if length == 0 { &[] } else { &all[line * dense.stride..][..length] };
        values.iter().zip(0i32..).filter(|(value, _)| !value.is_zero())
    };
    let task_lines = CHUNK.div_ceil(length.max(1));
    let parts: Vec<_> = ranges(lines, task_lines).collect();
    let count: usize = map_parts(parts.iter().zip(offsets.chunks_mut(task_lines)), |(part, counts)| {
        part.clone()
            .zip(counts)
            .map(|(line, count)| {
                *count = kept(line).count() as i32;
                *count as usize
            })
            .sum::<usize>()
    })
    .sum();
    if count > MAX_INDEX {
        return Err(too_many());
    }
    offsets[lines] = 0;
    exclusive_on_host(offsets);

    let (columns, values) = (work.result(I32, count)?, work.result(T::TYPE, count)?);
    // SAFETY: as above.
    let targets = unsafe {
        split_by_rows(columns.host_slice_mut(count), offsets, &parts, 1).zip(split_by_rows(
            values.host_slice_mut(count),
            offsets,
            &parts,
            1,
        ))
    };
    map_parts(parts.iter().zip(targets), |(part, (columns, values))| {
        for (entry, (&value, column)) in part.clone().flat_map(kept).enumerate() {
            (columns[entry], values[entry]) = (column, value);
        }
    })
    .for_each(drop);
    Ok(Rows::made(BsrShape::csr(lines, length), count, [line_offsets, columns, values]))
}
