//! The product on the CPU's threads, which share out the tiles. One then adds up the carries.

use num_traits::Zero;

use super::Output;
use super::entries::Entries;
use super::rows::{Block, BlockRow};
use crate::device::RawBuffer;
use crate::device::cpu::for_each_task;
use crate::device::cpu::simd::{self, Lane, Vector, Vectorised};
use crate::error::{Result, reserve};
use crate::matrix::BsrShape;
use crate::ops::rearrange::Pattern;
use crate::ops::spmv::select::{self, Statistics};
use crate::ops::spmv::tiling::TileStart;
use crate::ops::spmv::{Operands, SpmvAlgorithm};
use crate::scalar::{Scalar, with_scalar};

pub(super) struct Tiles {
    shape: BsrShape,
    blocks: usize,
    offsets: RawBuffer,
    columns: RawBuffer,
    is_copy: bool,
    starts: Vec<TileStart>,
    cuts_rows: bool,
    pub workspace_bytes: usize,
}

impl Tiles {
    /// Also says what was chosen.
    ///
    /// # Safety
    /// The pattern is on the CPU, and a turn covers it.
    pub unsafe fn new(
        pattern: &Pattern,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
    ) -> Result<(Self, String)> {
        let (&Pattern { shape, blocks, .. }, tiling) = (pattern, select::for_cpu(statistics, algorithm));
        // SAFETY: the caller's promise, and a pattern has this many offsets.
        let offsets = unsafe { pattern.offsets.host_slice(shape.block_rows + 1) };
        let mut starts = Vec::new();
        reserve(&mut starts, tiling.count + 1)?;
        starts.extend((0..=tiling.count).map(|tile| tiling.start(offsets, tile)));

        let why = match algorithm {
            SpmvAlgorithm::MergePath(_) => "on the merge path, as asked",
            SpmvAlgorithm::Light(_) => "as the light kernel has them",
            SpmvAlgorithm::Auto if tiling.cuts_rows() => "as one row is a large part of the work",
            SpmvAlgorithm::Auto => "as no row is a large part of the work",
        };
        let (offsets, columns, is_copy) = (pattern.offsets.clone(), pattern.columns.clone(), pattern.is_copy);
        let (cuts_rows, workspace_bytes) = (tiling.cuts_rows(), tiling.carry_bytes(statistics));
        let tiles = Self { shape, blocks, offsets, columns, is_copy, starts, cuts_rows, workspace_bytes };
        Ok((tiles, format!("{tiling}, {why}")))
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..])
            + if self.is_copy { self.offsets.bytes() + self.columns.bytes() } else { 0 }
    }

    /// # Safety
    /// The pattern is as analysed, the operands are checked, `carries` has the workspace's bytes, and a
    /// turn covers them all.
    pub unsafe fn run(&self, values: &RawBuffer, operands: &Operands<'_>, carries: usize) {
        // SAFETY: the caller's promises.
        let product = unsafe {
            Product {
                tiles: self,
                shape: self.shape,
                offsets: self.offsets.host_slice(self.shape.block_rows + 1),
                columns: self.columns.host_slice(self.blocks),
                values: values.address(),
                operands,
                carries,
            }
        };
        let element = values.element();
        for_each_task(self.starts.len() - 1, &|tile| simd::run(element, &Tile { product: &product, tile }));
        if self.cuts_rows {
            // SAFETY: every tile has left its carries.
            with_scalar!(element, T => unsafe { product.add_carries::<T>() });
        }
    }
}

/// One run. It exists only while the promises of [`Tiles::run`] hold.
struct Product<'a> {
    tiles: &'a Tiles,
    shape: BsrShape,
    offsets: &'a [i32],
    columns: &'a [i32],
    values: usize,
    operands: &'a Operands<'a>,
    carries: usize,
}

impl Product<'_> {
    /// A tile's head: its part of a row that began earlier. Its tail, of the row left open, follows.
    fn head<S>(&self, tile: usize) -> *mut S {
        (self.carries as *mut S).wrapping_add(2 * tile * self.shape.row_block_dim)
    }

    fn tail<S>(&self, tile: usize) -> *mut S {
        self.head::<S>(tile).wrapping_add(self.shape.row_block_dim)
    }

    /// # Safety
    /// Every tile has run, and `T` is the element type.
    unsafe fn add_carries<T: Scalar>(&self) {
        let (output, height) = (Output::<T>::new(self.operands), self.shape.row_block_dim);
        // The first tile whose tail belongs to the row that is open.
        let mut first = 0;
        for (tile, ends) in
            self.tiles.starts.windows(2).enumerate().filter(|(_, ends)| ends[0].row < ends[1].row)
        {
            let row = ends[0].row as usize;
            for r in (0..height).filter(|_| self.offsets[row] < ends[0].block) {
                // SAFETY: these tiles wrote their tails, this one its head, and the row is the matrix's.
                unsafe {
                    let tails = (first..tile)
                        .fold(T::Sum::zero(), |sum, tile| sum + *self.tail::<T::Sum>(tile).add(r));
                    output.update(row * height + r, tails + *self.head::<T::Sum>(tile).add(r));
                }
            }
            first = tile;
        }
    }
}

struct Tile<'a> {
    product: &'a Product<'a>,
    tile: usize,
}

impl Vectorised for Tile<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self) {
        let shape = self.product.shape;
        let block = Block {
            height: shape.row_block_dim,
            width: shape.col_block_dim,
            by_columns: shape.walks_columns(),
        };
        // Each arm inlines the same code with constant sides, which unrolls its loops.
        macro_rules! specialise {
            ($($side:literal)*) => {
                match (block.height, block.width, block.by_columns) {
                    (1, 1, _) => self.multiply::<V>(Block { height: 1, width: 1, by_columns: false }),
                    $(($side, $side, false) => self.multiply::<V>(Block { height: $side, width: $side, by_columns: false }),
                    ($side, $side, true) => self.multiply::<V>(Block { height: $side, width: $side, by_columns: true }),)*
                    _ => self.multiply::<V>(block),
                }
            };
        }
        // SAFETY: the caller vouches for the instructions, and `block` is the matrix's.
        unsafe { specialise!(2 3 4 5 6 8) }
    }
}

impl Tile<'_> {
    /// # Safety
    /// `V` is usable and of the matrix's type, and `block` is its shape.
    #[inline(always)]
    unsafe fn multiply<V: Vector>(&self, block: Block) {
        let (product, output) = (self.product, Output::<V::Element>::new(self.product.operands));
        let [start, end] = [self.tile, self.tile + 1].map(|tile| product.tiles.starts[tile]);
        let (open_row, mut begin) = (end.row as usize, start.block as usize);
        let (values, x) =
            (product.values as *const V::Element, product.operands.x.address() as *const V::Element);
        let mut entries = (block.height * block.width == 1)
            .then(|| Entries::<V>::new(&product.columns[..end.block as usize], values, x, begin));
        for row in start.row as usize..open_row + usize::from(product.tiles.cuts_rows) {
            let (finish, carry): (_, *mut Lane<V>) = if row == open_row {
                (end.block, product.tail(self.tile))
            } else if begin > product.offsets[row] as usize {
                (product.offsets[row + 1], product.head(self.tile))
            } else {
                (product.offsets[row + 1], std::ptr::null_mut())
            };
            // SAFETY: the columns are checked, and only this tile writes its carries and its whole rows.
            unsafe {
                let deliver = |r: usize, sum| {
                    if carry.is_null() {
                        output.update(row * block.height + r, sum)
                    } else {
                        *carry.add(r) = sum
                    }
                };
                if let Some(entries) = &mut entries {
                    deliver(0, entries.sum(begin, finish as usize));
                } else {
                    let (columns, values) = (
                        &product.columns[begin..finish as usize],
                        values.add(begin * block.height * block.width),
                    );
                    BlockRow::<V> { block, columns, values, x }.multiply(deliver);
                }
            }
            begin = finish as usize;
        }
    }
}
