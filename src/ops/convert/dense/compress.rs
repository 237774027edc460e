//! The nonzeros of a dense matrix, with a row for each of its lines.

use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::kernels;
use crate::device::{Context, View};
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, MAX_INDEX, RawDense};
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::split_by_rows;
use crate::primitives::marks::Marks;
use crate::primitives::scan::exclusive_on_host;
use crate::scalar::Scalar;

/// The values that one CPU task reads.
const CHUNK: usize = 1 << 16;

pub(super) fn nonzeros<T: Scalar>(
    cx: &Context<'_>,
    dense: &RawDense,
) -> Result<CanonicalRows<'static, T>> {
    let (lines, length) = dense.lines();
    let all = dense.read(cx)?.values;
    let shape = BsrShape::csr(lines, length);
    if cx.is_gpu() {
        on_gpu(cx, all, shape, dense.stride)
    } else {
        on_host(cx, all.host(), shape, dense.stride)
    }
}

fn too_many() -> Error {
    Error::argument(
        "dense",
        format!("has more than {MAX_INDEX} values that are not zero"),
    )
}

fn on_gpu<T: Scalar>(
    cx: &Context<'_>,
    dense: View<'_, T>,
    shape: BsrShape,
    stride: usize,
) -> Result<CanonicalRows<'static, T>> {
    let BsrShape {
        block_rows: lines,
        block_cols: length,
        ..
    } = shape;
    let count = lines * length;
    let marks = Marks::new(cx, count, |bits, counts| {
        cx.launch(
            count + 1,
            kernels::MarkNonzeros {
                dense,
                count,
                length,
                stride,
                bits,
                counts,
            },
        )
    })?;
    let nonzeros = marks.count.ok_or_else(too_many)?;
    let mut columns = cx.result(nonzeros)?;
    let mut values = cx.result(nonzeros)?;
    let list = kernels::ListNonzeros {
        dense,
        count,
        length,
        stride,
        bits: marks.bits.view(),
        starts: marks.starts.view(),
        columns: columns.view_mut(),
        values: values.view_mut(),
    };
    cx.launch(count, list)?;
    let offsets = marks.offsets(cx, View::default(), length, lines)?;
    Ok(CanonicalRows::owned(
        shape,
        Compressed { offsets, columns },
        values,
    ))
}

fn on_host<T: Scalar>(
    cx: &Context<'_>,
    all: &[T],
    shape: BsrShape,
    stride: usize,
) -> Result<CanonicalRows<'static, T>> {
    let BsrShape {
        block_rows: lines,
        block_cols: length,
        ..
    } = shape;
    let mut line_offsets = cx.result(lines + 1)?;
    let offsets = line_offsets.host_mut();
    let kept = |line: usize| {
        let values = if length == 0 {
            &[]
        } else {
            &all[line * stride..][..length]
        };
        values
            .iter()
            .zip(0i32..)
            .filter(|(value, _)| !value.is_zero())
    };
    let task_lines = CHUNK.div_ceil(length.max(1));
    let parts: Vec<_> = ranges(lines, task_lines).collect();
    let count: usize = map_parts(
        parts.iter().zip(offsets.chunks_mut(task_lines)),
        |(part, counts)| {
            part.clone()
                .zip(counts)
                .map(|(line, count)| {
                    *count = kept(line).count() as i32;
                    *count as usize
                })
                .sum::<usize>()
        },
    )
    .sum();
    if count > MAX_INDEX {
        return Err(too_many());
    }
    offsets[lines] = 0;
    exclusive_on_host(offsets);

    let mut columns = cx.result(count)?;
    let mut values = cx.result(count)?;
    let column_parts = split_by_rows(columns.host_mut(), offsets, &parts, 1);
    let targets = column_parts.zip(split_by_rows(values.host_mut(), offsets, &parts, 1));
    map_parts(parts.iter().zip(targets), |(part, (columns, values))| {
        for (entry, (&value, column)) in part.clone().flat_map(kept).enumerate() {
            (columns[entry], values[entry]) = (column, value);
        }
    })
    .for_each(drop);
    Ok(CanonicalRows::owned(
        shape,
        Compressed {
            offsets: line_offsets,
            columns,
        },
        values,
    ))
}
