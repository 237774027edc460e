//! Products in which a thread block takes one tile, with the matrix's columns or narrow ones.

use super::prepare;
use crate::device::cuda::kernels::{self, TileStart};
use crate::device::cuda::table::{Kernel, WARP};
use crate::device::cuda::{Launch, Shape};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::ops::spmv::select::{self, GpuChoice, Statistics};
use crate::primitives::sort;
use crate::scalar::Scalar;

/// 16-bit columns, as kernels/spmv/product.cuh describes them.
struct Narrow {
    codes: Array<u16>,
    pages: Array<i32>,
    /// Tiles that span too many pages, and read the matrix's own columns.
    wide_tiles: usize,
}

pub(super) struct Tiled {
    choice: GpuChoice,
    table: Option<Array<TileStart>>,
    /// The order in which tiles run, if not their own.
    order: Option<Array<i32>>,
    narrow: Option<Narrow>,
    lookahead: kernels::Lookahead,
    product: Launch,
    carries: Option<Launch>,
    pub workspace_bytes: usize,
}

impl Tiled {
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        is_copy: bool,
        statistics: &Statistics,
        mut choice: GpuChoice,
        tries_narrow: bool,
    ) -> Result<Self> {
        let tiling = choice.tiling;
        let table = (tiling.table_bytes() > 0)
            .then(|| find_tiles(cx, pattern, &choice))
            .transpose()?;
        let mut order = None;
        let mut narrow = None;
        if let Some(table) = &table {
            if choice.orders_tiles {
                order = Some(order_by_columns(cx, pattern, table.view())?);
            }
            if let Some((narrowed, most_wide_tiles)) = choice.narrowed().filter(|_| tries_narrow) {
                // A copy's own columns are worth dropping, which needs every tile narrow.
                let allowed = if is_copy { 0 } else { most_wide_tiles };
                narrow = Some(Narrow::new(cx, pattern, table.view())?)
                    .filter(|narrow| narrow.wide_tiles <= allowed);
                choice = if narrow.is_some() { narrowed } else { choice };
            }
        }

        let GpuChoice {
            kernel,
            threads,
            shared_bytes,
            shared_percent,
            slab,
            ..
        } = choice;
        let height = pattern.shape.row_block_dim;
        let thread_blocks = tiling.count * height.div_ceil(slab.0);
        let shape = Shape::new(thread_blocks.saturating_mul(threads), threads)
            .with_shared_bytes(shared_bytes);
        let product = Launch {
            shared_percent,
            ..cx.prepare(kernel, shape)?.overlapping()
        };
        let mut carries = None;
        if tiling.cuts_rows() {
            let launch = prepare(
                cx,
                kernels::SPMV_CARRIES,
                statistics.element,
                tiling.count * height,
            )?;
            carries = Some(Launch {
                shared_percent,
                ..launch
            });
        }
        Ok(Self {
            choice,
            table,
            order,
            narrow,
            lookahead: select::lookahead(statistics, &choice),
            product,
            carries,
            workspace_bytes: tiling.carry_bytes(statistics),
        })
    }

    /// Where each tile starts, and then where the last one ends.
    pub fn table(&self) -> View<'_, TileStart> {
        self.table.view()
    }

    pub fn reads_columns(&self) -> bool {
        self.narrow
            .as_ref()
            .is_none_or(|narrow| narrow.wide_tiles > 0)
    }

    pub fn bytes(&self) -> usize {
        self.choice.tiling.table_bytes()
            + self.order.bytes()
            + self
                .narrow
                .as_ref()
                .map_or(0, |narrow| narrow.codes.bytes() + narrow.pages.bytes())
    }

    pub fn describe(&self) -> String {
        let GpuChoice {
            kernel,
            why,
            tiling,
            lanes,
            ..
        } = self.choice;
        let lanes = if lanes > 0 {
            format!(" with {lanes} lane(s) a row")
        } else {
            String::new()
        };
        let order = if self.order.is_some() {
            ", run in the order of their columns"
        } else {
            ""
        };
        let narrow = self.narrow.as_ref().map_or(String::new(), |narrow| {
            format!(
                "; 16-bit columns in {} of them",
                tiling.count - narrow.wide_tiles
            )
        });
        format!("{}{lanes}, {why}; {tiling}{order}{narrow}", kernel.name())
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        product: kernels::Product<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let GpuChoice {
            tiling,
            slab: (slab_rows, slab_columns),
            lanes,
            ..
        } = self.choice;
        let (codes, pages) = self
            .narrow
            .as_ref()
            .map_or((product.codes, product.pages), |narrow| {
                (narrow.codes.view(), narrow.pages.view())
            });
        let arguments = kernels::Product {
            codes,
            pages,
            tiles: self.table.view(),
            tile_order: self.order.view(),
            // Kernels cut rows only if there are carries.
            carries: if tiling.cuts_rows() {
                workspace.cast()
            } else {
                ViewMut::default()
            },
            tile_length: tiling.length,
            tile_count: tiling.count,
            block_length: tiling.block_length,
            rows_per_tile: if self.table.is_none() {
                tiling.length
            } else {
                0
            },
            allow_bulk_copy: self.product.function.uses_hopper(),
            slab_rows,
            slab_columns,
            lanes,
            lookahead: self.lookahead,
            ..product
        };
        std::iter::once(&self.product)
            .chain(&self.carries)
            .try_for_each(|launch| cx.launch_prepared(launch, &arguments))
    }
}

/// Where each tile starts, and then where the last one ends.
fn find_tiles(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    choice: &GpuChoice,
) -> Result<Array<TileStart>> {
    let tiling = choice.tiling;
    let mut table = cx.array(tiling.count + 1)?;
    let search = kernels::TileSearch {
        offsets: pattern.offsets,
        tiles: table.view_mut(),
        tile_length: tiling.length,
        block_length: tiling.block_length,
        block_rows: pattern.shape.block_rows,
        tile_count: tiling.count,
        cut_rows: tiling.cuts_rows(),
    };
    cx.launch_kernel(
        Kernel::FindTiles(choice.search_load),
        tiling.count + 1,
        &search,
    )?;
    Ok(table)
}

/// Tiles that use the same stretch of x run together in this order, and find it in L2. No sum
/// changes.
fn order_by_columns(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    tiles: View<'_, TileStart>,
) -> Result<Array<i32>> {
    const STRETCHES: usize = 256;
    let tile_count = tiles.len() - 1;
    let shift = pattern
        .shape
        .block_cols
        .div_ceil(STRETCHES)
        .next_power_of_two()
        .ilog2() as usize;
    let mut keys = cx.array(tile_count)?;
    cx.launch(
        tile_count * WARP,
        kernels::TileKeys {
            tiles,
            tile_count,
            columns: pattern.columns,
            shift,
            keys: keys.view_mut(),
        },
    )?;
    Ok(sort::stable(cx, keys.view(), STRETCHES)?.partners)
}

impl Narrow {
    fn new(cx: &Context<'_>, pattern: Pattern<'_>, tiles: View<'_, TileStart>) -> Result<Self> {
        let tile_count = tiles.len() - 1;
        let mut codes = cx.array(pattern.blocks())?;
        let mut pages = cx.array(tile_count * WARP)?;
        let [wide_tiles] = cx.counters(|wide_tiles| {
            let narrow = kernels::NarrowColumns {
                tiles,
                tile_count,
                columns: pattern.columns,
                codes: codes.view_mut(),
                pages: pages.view_mut(),
                wide_tiles,
            };
            cx.launch(tile_count * WARP, narrow)
        })?;
        Ok(Self {
            codes,
            pages,
            wide_tiles: wide_tiles as usize,
        })
    }
}
