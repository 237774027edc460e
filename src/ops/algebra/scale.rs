//! Scaling rows and columns, in place and in any format.

use num_complex::Complex64;

use crate::arithmetic::magnitude;
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::{instance, kernels};
use crate::device::{Access, Context, RawBuffer, Stream, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::check::validate_once;
use crate::matrix::{BlockOrder, Format, Pattern, Storage};
use crate::primitives::indices::tile_threads;
use crate::scalar::{Scalar, with_scalar};

/// The values that one CPU task takes.
const CHUNK: usize = 1 << 14;

/// On a GPU, each thread block takes about so many values of each block of a tile.
const VALUES_OF_A_BLOCK: usize = 16;

pub(crate) fn scale(
    a: &Storage,
    rows: Option<&RawBuffer>,
    cols: Option<&RawBuffer>,
    stream: Option<&Stream>,
) -> Result<()> {
    for (parameter, factors, count, noun) in [
        ("rows", rows, a.rows(), "rows"),
        ("cols", cols, a.cols(), "columns"),
    ] {
        let Some(factors) = factors else { continue };
        factors.expect(parameter, a.device(), a.element(), 0)?;
        if factors.len() != count {
            let problem = format!(
                "has {} elements, but the matrix has {count} {noun}",
                factors.len()
            );
            return Err(Error::argument(parameter, problem));
        }
        factors.expect_apart(
            parameter,
            count,
            ("the matrix's values", &a.values, a.value_count()),
        )?;
    }
    let stored = if a.format == Format::Csc {
        [cols, rows]
    } else {
        [rows, cols]
    };
    let reads = a
        .reads()
        .into_iter()
        .chain(stored.into_iter().flatten().map(Access::read));
    let accesses = reads.chain([Access::write(&a.values)]);
    Context::run(Stream::resolve(stream, a.device())?, accesses, |cx| {
        validate_once(cx, a)?;
        if a.blocks == 0 || rows.or(cols).is_none() {
            return Ok(());
        }
        with_scalar!(a.element(), |T| {
            let read = |factors: Option<&RawBuffer>| {
                factors.map_or(Ok(View::default()), |all| cx.read(all, all.len()))
            };
            let factors = [read(stored[0])?, read(stored[1])?];
            let values = cx.write::<T>(&a.values, a.value_count())?;
            let are_rows_listed = a.format == Format::Coo;
            if cx.is_gpu() {
                return scale_on_gpu(cx, a.pattern(cx)?, are_rows_listed, factors, values);
            }
            scale_on_host(a.pattern(cx)?, are_rows_listed, factors, values.host());
            Ok(())
        })
    })
}

fn scale_on_gpu<T: Scalar>(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    are_rows_listed: bool,
    [row_factors, column_factors]: [View<'_, T>; 2],
    values: ViewMut<'_, T>,
) -> Result<()> {
    let shape = pattern.shape;
    let mut launch = cx.prepare(
        instance::<T>(kernels::SCALE_VALUES),
        tile_threads(pattern.blocks()),
    )?;
    launch.grid.num_blocks.y = shape.block_size().div_ceil(VALUES_OF_A_BLOCK).min(1 << 12) as u32;
    let scaling = kernels::Scaling {
        offsets: pattern.offsets,
        columns: pattern.columns,
        values,
        row_factors,
        column_factors,
        blocks: pattern.blocks(),
        height: shape.row_block_dim,
        width: shape.col_block_dim,
        block_rows: shape.block_rows,
        are_rows_listed,
        column_major: shape.order == BlockOrder::ColumnMajor,
    };
    cx.launch_prepared(&launch, &scaling)
}

fn scale_on_host<T: Scalar>(
    pattern: Pattern<'_>,
    are_rows_listed: bool,
    factors: [View<'_, T>; 2],
    values: &mut [T],
) {
    let shape = pattern.shape;
    let (offsets, columns) = pattern.host();
    let factors = factors.map(|factors| factors.present().map(View::host));
    let size = shape.block_size();
    for_each_chunk(values, CHUNK.next_multiple_of(size), |range, chunk| {
        let first = range.start / size;
        let mut row = if are_rows_listed {
            0
        } else {
            offsets.partition_point(|&start| start as usize <= first) - 1
        };
        for (block, values) in (first..).zip(chunk.chunks_mut(size)) {
            if are_rows_listed {
                row = offsets[block] as usize;
            } else {
                row += offsets[row + 1..]
                    .iter()
                    .take_while(|&&end| end as usize <= block)
                    .count();
            }
            let top = row * shape.row_block_dim;
            let left = columns[block] as usize * shape.col_block_dim;
            for r in 0..shape.row_block_dim {
                for c in 0..shape.col_block_dim {
                    let value = &mut values[shape.place(r, c)];
                    *value = scaled(
                        *value,
                        factors[0].map(|all| all[top + r]),
                        factors[1].map(|all| all[left + c]),
                    );
                }
            }
        }
    });
}

/// The two factors meet first, so that a symmetric scaling keeps a symmetry exactly.
#[inline(always)]
fn scaled<T: Scalar>(value: T, row_factor: Option<T>, column_factor: Option<T>) -> T {
    let times = |a: Complex64, b: Complex64| {
        if T::TYPE.is_complex() {
            a * b
        } else {
            (a.re * b.re).into()
        }
    };
    let value = value.to_complex();
    T::from_complex(
        match [row_factor, column_factor].map(|factor| factor.map(T::to_complex)) {
            [Some(row), Some(column)] if magnitude(times(row, column)).is_normal() => {
                times(value, times(row, column))
            }
            factors => factors.into_iter().flatten().fold(value, times),
        },
    )
}
