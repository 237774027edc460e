//! The Kronecker product.

use std::sync::Arc;

use super::{expect_fits, numbered_rows, reading};
use crate::device::cpu::map_parts;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, Stream};
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape, Format, Storage};
use crate::ops::canonical::{HostEntries, gpu_entries};
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{row_parts, split_by_rows, tile_threads};
use crate::scalar::{Scalar, with_scalar};

pub(crate) fn kronecker(a: &Storage, b: &Storage, stream: Option<&Stream>) -> Result<Arc<Storage>> {
    let rows = expect_fits("b", a.rows() as u128 * b.rows() as u128, "rows")?;
    let cols = expect_fits("b", a.cols() as u128 * b.cols() as u128, "columns")?;
    reading(&[("a", a), ("b", b)], stream, |cx| {
        with_scalar!(a.element(), |T| {
            let a = numbered_rows::<T>(cx, ("a", a), false)?;
            let b = numbered_rows(cx, ("b", b), false)?;
            product(cx, a.view(), b.view(), BsrShape::csr(rows, cols))?.publish(cx, Format::Csr)
        })
    })
}

fn product<T: Scalar>(
    cx: &Context<'_>,
    a: BlockRows<'_, T>,
    b: BlockRows<'_, T>,
    shape: BsrShape,
) -> Result<CanonicalRows<'static, T>> {
    let rows = shape.rows();
    let entries = expect_fits(
        "b",
        a.values.len() as u128 * b.values.len() as u128,
        "entries",
    )?;
    let mut pattern = Compressed {
        offsets: cx.result(rows + 1)?,
        columns: cx.result(entries)?,
    };
    let mut values = cx.result(entries)?;
    if cx.is_gpu() {
        let arguments = kernels::KroneckerProduct {
            a: gpu_entries(a),
            b: gpu_entries(b),
            offsets: pattern.offsets.view_mut(),
            columns: pattern.columns.view_mut(),
            values: values.view_mut(),
            b_entries: b.values.len(),
            entries,
            b_rows: b.shape.rows(),
            b_cols: b.shape.cols(),
            rows,
        };
        cx.launch_kernel(
            instance::<T>(kernels::KRONECKER_OFFSETS),
            rows + 1,
            &arguments,
        )?;
        cx.launch_kernel(
            instance::<T>(kernels::KRONECKER_ENTRIES),
            tile_threads(entries),
            &arguments,
        )?;
    } else {
        product_on_host(
            HostEntries::new(a),
            HostEntries::new(b),
            &mut pattern,
            values.host_mut(),
        );
    }
    Ok(CanonicalRows::owned(shape, pattern, values))
}

fn product_on_host<T: Scalar>(
    a: HostEntries<'_, T>,
    b: HostEntries<'_, T>,
    pattern: &mut Compressed,
    values: &mut [T],
) {
    let b_rows = b.shape.rows();
    let b_cols = b.shape.cols();
    let offsets = pattern.offsets.host_mut();
    offsets[0] = 0;
    for row in 0..offsets.len() - 1 {
        offsets[row + 1] = offsets[row] + (a.length(row / b_rows) * b.length(row % b_rows)) as i32;
    }
    let parts = row_parts(offsets);
    let columns = split_by_rows(pattern.columns.host_mut(), offsets, &parts, 1);
    let targets = columns.zip(split_by_rows(values, offsets, &parts, 1));
    map_parts(
        parts.iter().cloned().zip(targets),
        |(part, (columns, values))| {
            let mut end = 0;
            for (a_row, b_row) in part.map(|row| (row / b_rows, row % b_rows)) {
                a.visit(a_row, 0..a.length(a_row), |a_column, a_value| {
                    b.visit(b_row, 0..b.length(b_row), |b_column, b_value| {
                        columns[end] = (a_column * b_cols + b_column) as i32;
                        values[end] = T::narrow(a_value.widen() * b_value.widen());
                        end += 1;
                    });
                });
            }
        },
    )
    .for_each(drop);
}
