//! The sum of two matrices. The union of their patterns is found first, and then its values.

mod cpu;
mod cuda;
mod cuda_entries;
pub(crate) mod plan;

use std::sync::Arc;

use num_complex::Complex64;

use super::{expect_fits, numbered_rows, reading};
use crate::device::{Context, Stream, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{BlockRows, BsrShape, Format, Pattern, Storage};
use crate::ops::convert::{CanonicalRows, expand};
use crate::primitives::compress::Compressed;
use crate::scalar::{Scalar, with_scalar};

/// alpha A + beta B, as CSR or BSR.
pub(crate) fn add(
    [a, b]: [&Storage; 2],
    factors: [Complex64; 2],
    format: Format,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    expect_factors(a, factors)?;
    expect_same_sizes(a, b)?;
    if format == Format::Bsr && !have_same_blocks(a, b) {
        let [of_a, of_b] = [a, b].map(|matrix| match matrix.format {
            Format::Bsr => format!(
                "blocks of {} x {}",
                matrix.shape.row_block_dim, matrix.shape.col_block_dim
            ),
            _ => "no blocks".into(),
        });
        let problem = format!(
            "has {of_b} and a has {of_a}, but a sum in blocks needs them to have one shape"
        );
        return Err(Error::argument("b", problem));
    }
    reading(&[("a", a), ("b", b)], stream, |cx| {
        with_scalar!(a.element(), |T| {
            let [a, b] = terms::<T>(cx, a, b)?;
            let sum = sum(cx, [a.view(), b.view()], factors.map(Scalar::from_complex))?.1;
            drop((a, b));
            match format {
                Format::Bsr => sum.publish(cx, format),
                _ => expand(cx, sum)?.publish(cx, format),
            }
        })
    })
}

fn expect_factors(a: &Storage, [alpha, beta]: [Complex64; 2]) -> Result<()> {
    a.element().expect_factor("alpha", alpha)?;
    a.element().expect_factor("beta", beta)
}

fn expect_same_sizes(a: &Storage, b: &Storage) -> Result<()> {
    if (a.rows(), a.cols()) != (b.rows(), b.cols()) {
        let problem = format!(
            "is {} x {}, but a is {} x {}",
            b.rows(),
            b.cols(),
            a.rows(),
            a.cols()
        );
        return Err(Error::argument("b", problem));
    }
    Ok(())
}

fn have_same_blocks(a: &Storage, b: &Storage) -> bool {
    [a.format, b.format] == [Format::Bsr; 2] && are_alike([a.shape, b.shape])
}

/// Whether blocks have one shape. A format without blocks has those of 1 x 1.
fn are_alike([a, b]: [BsrShape; 2]) -> bool {
    a.row_block_dim == b.row_block_dim && a.col_block_dim == b.col_block_dim
}

/// Blocks that are alike are kept, in the first term's order. Others give single entries.
fn shape_of_sum(shapes: [BsrShape; 2]) -> BsrShape {
    match are_alike(shapes) {
        true => shapes[0],
        false => BsrShape::csr(shapes[0].rows(), shapes[0].cols()),
    }
}

/// Both matrices in canonical rows, each in its own blocks.
fn terms<'a, T: Scalar>(
    cx: &'a Context<'_>,
    a: &Storage,
    b: &Storage,
) -> Result<[CanonicalRows<'a, T>; 2]> {
    let term = |parameter, matrix| {
        if are_alike([a.shape, b.shape]) {
            return CanonicalRows::in_little_memory(cx, matrix, false);
        }
        let rows = numbered_rows(cx, (parameter, matrix), false)?;
        let entries = rows.values.view().len() as u128;
        expect_fits(parameter, entries, "or more entries").map(|_| rows)
    };
    Ok([term("a", a)?, term("b", b)?])
}

/// A + B, for inner code.
pub(crate) fn sum_rows<T: Scalar>(
    cx: &Context<'_>,
    terms: [BlockRows<'_, T>; 2],
) -> Result<CanonicalRows<'static, T>> {
    sum(cx, terms, [Scalar::from_complex(Complex64::ONE); 2]).map(|(_, rows)| rows)
}

/// The sum, and the union that gives its values again.
fn sum<T: Scalar>(
    cx: &Context<'_>,
    terms: [BlockRows<'_, T>; 2],
    factors: [T::Sum; 2],
) -> Result<(Union, CanonicalRows<'static, T>)> {
    let shape = shape_of_sum(terms.map(|term| term.shape));
    let patterns = terms.map(|term| term.pattern());
    let mut offsets = cx.result(shape.block_rows + 1)?;
    let (union, blocks) = Union::new(cx, patterns, offsets.view_mut())?;
    let mut pattern = Compressed {
        offsets,
        columns: cx.result(blocks)?,
    };
    let mut values = cx.result(blocks.saturating_mul(shape.block_size()))?;
    union.run(
        cx,
        terms,
        factors,
        pattern.columns.view_mut(),
        values.view_mut(),
    )?;
    Ok((union, CanonicalRows::owned(shape, pattern, values)))
}

/// How two patterns make up that of their sum.
enum Union {
    Cpu(cpu::Union),
    Cuda(cuda::Union),
    CudaEntries(cuda_entries::Union),
}

impl Union {
    /// Writes the sum's offsets, and gives the number of its blocks.
    fn new(
        cx: &Context<'_>,
        patterns: [Pattern<'_>; 2],
        offsets: ViewMut<'_, i32>,
    ) -> Result<(Self, usize)> {
        let shapes = patterns.map(|pattern| pattern.shape);
        let block_size = shape_of_sum(shapes).block_size();
        let noun = if block_size == 1 { "entries" } else { "blocks" };
        let check = |blocks: usize| expect_fits("b", blocks as u128, noun);
        if cx.is_gpu() && !are_alike(shapes) {
            let (union, entries) = cuda_entries::Union::new(cx, patterns, offsets)?;
            return Ok((Self::CudaEntries(union), check(entries)?));
        }
        if cx.is_gpu() {
            let (union, blocks) = cuda::Union::new(cx, patterns, offsets)?;
            return Ok((Self::Cuda(union), check(blocks)?));
        }
        let counts = offsets.host();
        let blocks = check(cpu::count(patterns, counts))?;
        Ok((Self::Cpu(cpu::Union::new(counts, block_size)), blocks))
    }

    /// Writes the sum's values, and its columns unless they are absent. It allocates nothing.
    fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        terms: [BlockRows<'_, T>; 2],
        factors: [T::Sum; 2],
        columns: ViewMut<'_, i32>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        match self {
            Self::Cuda(union) => union.run(cx, terms, factors, columns, values),
            Self::CudaEntries(union) => union.run(cx, terms, factors, columns, values),
            Self::Cpu(union) => {
                union.run(terms, factors, columns.host(), values.host());
                Ok(())
            }
        }
    }
}
