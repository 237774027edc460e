//! Prepares and launches the product on a GPU.

mod bands;
mod expanded_x;
mod hot_columns;
mod panels;
mod subdomains;
mod tiled;

use bands::Bands;
use expanded_x::ExpandedX;
use hot_columns::HotColumns;
use panels::Panels;
pub(super) use subdomains::{Subdomains, seems_symmetric};
use tiled::Tiled;

use super::select::{self, Packing, Statistics};
use super::{SpmvAlgorithm, Vectors};
use crate::device::cuda::kernels::{self, Divisor};
use crate::device::cuda::table::{Family, Kernel};
use crate::device::cuda::{Launch, Shape, kernel_value};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::rearrange::Arrangement;
use crate::scalar::{ElementType, Scalar};

pub(super) struct Schedule(Method);

enum Method {
    Tiled(Tiled),
    HotColumns(HotColumns),
    Panels(Panels),
    ExpandedX(Box<ExpandedX>),
    Bands(Bands),
}

/// A launch of one of the product's kernels, which all may overlap the kernel before them.
fn prepare(
    cx: &Context<'_>,
    family: Family,
    element: ElementType,
    shape: impl Into<Shape>,
) -> Result<Launch> {
    cx.prepare(Kernel::Typed(family, kernel_value(element)), shape)
        .map(Launch::overlapping)
}

/// Each method fills in the fields that are its own.
fn product_arguments<'a, T: Scalar>(
    rows: BlockRows<'a, T>,
    vectors: Vectors<'a, T>,
) -> kernels::Product<'a, T> {
    kernels::Product {
        alpha: vectors.alpha,
        beta: vectors.beta,
        offsets: rows.offsets,
        columns: rows.columns,
        values: rows.values,
        x: vectors.x,
        y: vectors.y,
        value_count: rows.values.len(),
        height: Divisor::new(rows.shape.row_block_dim),
        width: Divisor::new(rows.shape.col_block_dim),
        block_rows: rows.shape.block_rows,
        column_major: rows.shape.walks_columns(),
        ..Default::default()
    }
}

impl Schedule {
    /// Also says what was chosen and why. It drops the arrangement's copies that the method does
    /// not read.
    pub fn new(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
        repack: bool,
    ) -> Result<(Self, String)> {
        let (method, why) = Self::choose(cx, arrangement, stored, statistics, algorithm, repack)?;
        if let Some(copy) = &mut arrangement.copy {
            copy.offsets
                .take_if(|_| matches!(method, Method::Panels(_)));
            copy.columns.take_if(|_| match &method {
                Method::Tiled(tiled) => !tiled.reads_columns(),
                Method::Bands(_) => false,
                _ => true,
            });
        }
        Ok((Self(method), why))
    }

    fn choose(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
        repack: bool,
    ) -> Result<(Method, String)> {
        let pattern = arrangement.pattern(stored);
        let packings = if repack {
            select::packings(statistics, cx.limits())
        } else {
            Vec::new()
        };
        for &packing in &packings {
            let packed = match packing {
                Packing::Panels { width } => Panels::new(cx, pattern, statistics.element, width)?
                    .map(|(panels, why)| (Method::Panels(panels), why)),
                Packing::HotColumns { count } => {
                    HotColumns::new(cx, pattern, statistics.element, count)?
                        .map(|(hot, why)| (Method::HotColumns(hot), why))
                }
                Packing::ExpandedX { width } => ExpandedX::new(cx, pattern, statistics, width)?
                    .map(|(expanded, why)| (Method::ExpandedX(expanded.into()), why)),
                Packing::Bands { count } => {
                    let (bands, why) = Bands::new(cx, arrangement, stored, statistics, count)?;
                    return Ok((Method::Bands(bands), why));
                }
                Packing::Narrow => None,
            };
            if let Some(packed) = packed {
                return Ok(packed);
            }
        }
        let choice = select::for_gpu(statistics, algorithm, cx.limits())?;
        let tiled = Tiled::new(
            cx,
            pattern,
            arrangement.copy.is_some(),
            statistics,
            choice,
            packings.contains(&Packing::Narrow),
        )?;
        let why = tiled.describe();
        Ok((Method::Tiled(tiled), why))
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Method::Tiled(tiled) => tiled.bytes(),
            Method::HotColumns(hot) => hot.bytes(),
            Method::Panels(panels) => panels.bytes(),
            Method::ExpandedX(expanded) => expanded.bytes(),
            Method::Bands(bands) => bands.bytes(),
        }
    }

    pub fn workspace_bytes(&self) -> usize {
        match &self.0 {
            Method::Tiled(tiled) => tiled.workspace_bytes,
            Method::HotColumns(hot) => hot.workspace_bytes(),
            Method::Panels(panels) => panels.workspace_bytes,
            Method::ExpandedX(expanded) => expanded.workspace_bytes(),
            Method::Bands(bands) => bands.workspace_bytes(),
        }
    }

    /// The rows are those that were analysed, and the vectors and the workspace are long enough.
    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        rows: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let product = |vectors| product_arguments(rows, vectors);
        match &self.0 {
            Method::Tiled(tiled) => tiled.run(cx, product(vectors), workspace),
            Method::HotColumns(hot) => hot.run(cx, product(vectors), workspace),
            Method::Panels(panels) => panels.run(cx, product(vectors), workspace),
            Method::ExpandedX(expanded) => expanded.run(cx, product(vectors), workspace),
            Method::Bands(bands) => bands.run(cx, rows, vectors, workspace),
        }
    }
}
