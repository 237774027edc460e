//! Products in which a thread block takes one tile, with the matrix's columns or narrow ones.

use super::{Arguments, WARP, launch};
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain};
use crate::device::cuda::{Launch, Queue};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::rearrange::Pattern;
use crate::ops::spmv::select::{GpuChoice, Statistics};
use crate::primitives::sort;
use crate::scalar::ElementType;

/// Mirrors `TileSearch` in kernels/spmv/find_tiles.cuh.
#[repr(C)]
struct Search {
    offsets: usize,
    tiles: usize,
    tile_length: usize,
    block_length: i32,
    block_rows: i32,
    tile_count: i32,
    cut_rows: i32,
}

/// 16-bit columns, as kernels/spmv/product.cuh describes them.
struct Narrow {
    codes: RawBuffer,
    pages: RawBuffer,
    /// Tiles that span too many pages, and read the matrix's own columns.
    wide_tiles: usize,
}

pub(super) struct Tiled {
    choice: GpuChoice,
    pub table: Option<RawBuffer>,
    /// The order in which tiles run, if not their own.
    order: Option<RawBuffer>,
    narrow: Option<Narrow>,
    product: Launch,
    carries: Option<Launch>,
    pub workspace_bytes: usize,
}

impl Tiled {
    pub fn new(
        pattern: &Pattern,
        statistics: &Statistics,
        mut choice: GpuChoice,
        try_narrow: bool,
        work: &Work<'_>,
        spare: Option<RawBuffer>,
    ) -> Result<Self> {
        let (queue, tiling, height) =
            (work.queue().expect("the turn is on a GPU"), choice.tiling, pattern.shape.row_block_dim);
        let table = match (tiling.table_bytes(), spare) {
            (0, _) => None,
            (bytes, Some(spare)) if spare.bytes() >= bytes => Some(spare),
            (bytes, _) => Some(RawBuffer::private(work.stream().device(), bytes)?),
        };
        let (mut order, mut narrow) = (None, None);
        if let Some(table) = &table {
            let search = Search {
                offsets: pattern.offsets.address(),
                tiles: table.address(),
                tile_length: tiling.length,
                block_length: tiling.block_length as i32,
                block_rows: pattern.shape.block_rows as i32,
                tile_count: tiling.count as i32,
                cut_rows: tiling.cuts_rows().into(),
            };
            let function = queue.function(Kernel::FindTiles(choice.search_load))?;
            // SAFETY: the offsets are checked, and the table has a place for each thread.
            unsafe { queue.launch(&Launch::new(function, tiling.count + 1, MAX_THREADS)?, &search)? };

            if choice.orders_tiles {
                order = Some(order_by_columns(pattern, table, tiling.count, work, queue)?);
            }
            if let Some((narrowed, most_wide_tiles)) = choice.narrowed().filter(|_| try_narrow) {
                // A copy's own columns are worth dropping, which needs every tile narrow.
                let allowed = if pattern.is_copy { 0 } else { most_wide_tiles };
                narrow = Some(Narrow::new(pattern, table, tiling.count, work, queue)?)
                    .filter(|narrow| narrow.wide_tiles <= allowed);
                choice = if narrow.is_some() { narrowed } else { choice };
            }
        }

        let GpuChoice { kernel, threads, shared_bytes, shared_percent, slab, .. } = choice;
        let items = (tiling.count * height.div_ceil(slab.0)).saturating_mul(threads);
        let product = Launch {
            shared_bytes,
            shared_percent,
            overlaps: true,
            ..Launch::new(queue.function(kernel)?, items, threads)?
        };
        let carries = tiling
            .cuts_rows()
            .then(|| launch(queue, Family::Carries, statistics.element, tiling.count * height, MAX_THREADS));
        let carries = carries.transpose()?.map(|carries| Launch { shared_percent, ..carries });
        Ok(Self {
            choice,
            table,
            order,
            narrow,
            product,
            carries,
            workspace_bytes: tiling.carry_bytes(statistics),
        })
    }

    pub fn reads_columns(&self) -> bool {
        self.narrow.as_ref().is_none_or(|narrow| narrow.wide_tiles > 0)
    }

    pub fn bytes(&self) -> usize {
        self.choice.tiling.table_bytes()
            + self.order.as_ref().map_or(0, RawBuffer::bytes)
            + self.narrow.as_ref().map_or(0, |narrow| narrow.codes.bytes() + narrow.pages.bytes())
    }

    pub fn describe(&self) -> String {
        let GpuChoice { kernel, why, tiling, lanes, .. } = self.choice;
        let lanes = if lanes > 0 { format!(" with {lanes} lane(s) a row") } else { String::new() };
        let order = if self.order.is_some() { ", run in the order of their columns" } else { "" };
        let narrow = self.narrow.as_ref().map_or(String::new(), |narrow| {
            format!("; 16-bit columns in {} of them", tiling.count - narrow.wide_tiles)
        });
        format!("{}{lanes}, {why}; {tiling}{order}{narrow}", kernel.name())
    }

    /// # Safety
    /// As for `Schedule::run`.
    pub unsafe fn run(&self, mut arguments: Arguments, workspace: usize, queue: &Queue<'_>) -> Result<()> {
        let GpuChoice { tiling, slab, lanes, .. } = self.choice;
        if let Some(narrow) = &self.narrow {
            (arguments.codes, arguments.pages) = (narrow.codes.address(), narrow.pages.address());
        }
        match &self.table {
            Some(table) => arguments.tiles = table.address(),
            None => arguments.rows_per_tile = tiling.length as i32,
        }
        arguments.tile_order = self.order.as_ref().map_or(0, RawBuffer::address);
        (arguments.carries, arguments.tile_length) = (workspace, tiling.length);
        (arguments.tile_count, arguments.block_length) = (tiling.count as i32, tiling.block_length as i32);
        (arguments.slab, arguments.lanes) = ([slab.0 as i32, slab.1 as i32], lanes as i32);
        arguments.allow_bulk_copy = self.product.function.uses_hopper().into();
        // SAFETY: the caller's promises, and the choice meets the kernels' assumptions.
        std::iter::once(&self.product)
            .chain(&self.carries)
            .try_for_each(|launch| unsafe { queue.launch(launch, &arguments) })
    }
}

/// Tiles that use the same stretch of x run together in this order, and find it in L2. No sum changes.
fn order_by_columns(
    pattern: &Pattern,
    table: &RawBuffer,
    tiles: usize,
    work: &Work<'_>,
    queue: &Queue<'_>,
) -> Result<RawBuffer> {
    const STRETCHES: usize = 256;
    let (keys, shift) =
        (work.indices(tiles)?, pattern.shape.block_cols.div_ceil(STRETCHES).next_power_of_two().ilog2());
    // SAFETY: the table covers the checked columns, and there is a key for each tile.
    unsafe {
        queue.run(
            Plain::TileKeys,
            tiles * WARP,
            [table.address(), tiles, pattern.columns.address(), shift as usize, keys.address()],
        )?
    };
    Ok(sort::stable(work, &keys, tiles, STRETCHES)?.order.keep())
}

impl Narrow {
    fn new(
        pattern: &Pattern,
        table: &RawBuffer,
        tiles: usize,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<Self> {
        let (codes, pages) =
            (work.temporary(ElementType::U8, 2 * pattern.blocks)?, work.indices(tiles * WARP)?);
        let arguments = |wide| {
            [table.address(), tiles, pattern.columns.address(), codes.address(), pages.address(), wide]
        };
        // SAFETY: the table covers the checked columns, with a code for each and a warp of pages for each tile.
        let [wide_tiles] =
            work.count(|wide| unsafe { queue.run(Plain::NarrowColumns, tiles * WARP, arguments(wide)) })?;
        Ok(Self { codes: codes.keep(), pages: pages.keep(), wide_tiles: wide_tiles as usize })
    }
}
