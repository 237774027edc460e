//! The product on the CPU's threads, which share out the tiles. One then adds up the carries.

use num_traits::Zero;

use super::entries::Entries;
use super::rows::{Block, BlockRow};
use super::{Operands, Output};
use crate::device::cpu::simd::{Lane, SimdScalar, Vector, Vectorised};
use crate::device::cpu::{Scattered, for_each_task};
use crate::error::{Result, reserve};
use crate::matrix::{BlockRows, BsrShape, Pattern};
use crate::ops::spmv::SpmvAlgorithm;
use crate::ops::spmv::select::{self, Statistics};
use crate::ops::spmv::tiling::TileStart;
use crate::scalar::Scalar;

pub(super) struct Tiles {
    starts: Vec<TileStart>,
    cuts_rows: bool,
    pub workspace_bytes: usize,
}

impl Tiles {
    /// Also says what was chosen.
    pub fn new(
        pattern: Pattern<'_>,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
    ) -> Result<(Self, String)> {
        let tiling = select::for_cpu(statistics, algorithm);
        let offsets = pattern.offsets.host();
        let mut starts = Vec::new();
        reserve(&mut starts, tiling.count + 1)?;
        starts.extend((0..=tiling.count).map(|tile| tiling.start(offsets, tile)));

        let why = match algorithm {
            SpmvAlgorithm::MergePath(_) => "on the merge path, as asked",
            SpmvAlgorithm::Light(_) => "as the light kernel has them",
            SpmvAlgorithm::Auto if tiling.cuts_rows() => "as one row is a large part of the work",
            SpmvAlgorithm::Auto => "as no row is a large part of the work",
        };
        let tiles = Self {
            starts,
            cuts_rows: tiling.cuts_rows(),
            workspace_bytes: tiling.carry_bytes(statistics),
        };
        Ok((tiles, format!("{tiling}, {why}")))
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.starts[..])
    }

    /// The rows are those that were analysed, and the operands and the carries are long enough.
    pub fn run<T: SimdScalar>(
        &self,
        rows: BlockRows<'_, T>,
        operands: &Operands<'_, T>,
        carries: &mut [T::Sum],
    ) {
        let (offsets, columns, values) = rows.host();
        let carries = Scattered::new(carries);
        let product = Product {
            tiles: self,
            shape: rows.shape,
            offsets,
            columns,
            values,
            operands,
            carries,
        };
        for_each_task(self.starts.len() - 1, &|tile| {
            T::run(&Tile {
                product: &product,
                tile,
            })
        });
        if self.cuts_rows {
            product.add_carries();
        }
    }
}

/// One run.
struct Product<'a, T: Scalar> {
    tiles: &'a Tiles,
    shape: BsrShape,
    offsets: &'a [i32],
    columns: &'a [i32],
    values: &'a [T],
    operands: &'a Operands<'a, T>,
    carries: Scattered<'a, T::Sum>,
}

impl<T: Scalar> Product<'_, T> {
    /// A tile's head: its part of a row that began earlier. Its tail, of the row left open,
    /// follows.
    fn head(&self, tile: usize) -> *mut T::Sum {
        self.carries
            .as_mut_ptr()
            .wrapping_add(2 * tile * self.shape.row_block_dim)
    }

    fn tail(&self, tile: usize) -> *mut T::Sum {
        self.head(tile).wrapping_add(self.shape.row_block_dim)
    }

    /// It takes the product, since no tile may be running.
    fn add_carries(self) {
        let output = Output::new(self.operands);
        let height = self.shape.row_block_dim;
        // The first tile whose tail belongs to the row that is open.
        let mut first = 0;
        for (tile, ends) in self
            .tiles
            .starts
            .windows(2)
            .enumerate()
            .filter(|(_, ends)| ends[0].row < ends[1].row)
        {
            let row = ends[0].row as usize;
            for r in (0..height).filter(|_| self.offsets[row] < ends[0].block) {
                // SAFETY: these tiles wrote their tails, this one its head, and the row is the
                // matrix's.
                unsafe {
                    let tails = (first..tile)
                        .fold(T::Sum::zero(), |sum, tile| sum + *self.tail(tile).add(r));
                    output.update(row * height + r, tails + *self.head(tile).add(r));
                }
            }
            first = tile;
        }
    }
}

struct Tile<'a, T: Scalar> {
    product: &'a Product<'a, T>,
    tile: usize,
}

impl<T: Scalar> Vectorised<T> for Tile<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Element = T>>(&self) {
        let shape = self.product.shape;
        let block = Block {
            height: shape.row_block_dim,
            width: shape.col_block_dim,
            by_columns: shape.walks_columns(),
        };
        // Each arm inlines the same code with constant sizes, which unrolls its loops.
        macro_rules! specialise {
            ($($dim:literal)*) => {
                match (block.height, block.width, block.by_columns) {
                    (1, 1, _) => self.multiply::<V>(Block { height: 1, width: 1,
                        by_columns: false }),
                    $(($dim, $dim, false) => self.multiply::<V>(Block { height: $dim, width: $dim,
                        by_columns: false }),
                    ($dim, $dim, true) => self.multiply::<V>(Block { height: $dim, width: $dim,
                        by_columns: true }),)*
                    _ => self.multiply::<V>(block),
                }
            };
        }
        // SAFETY: the caller has checked for the instructions, and `block` is the matrix's.
        unsafe { specialise!(2 3 4 5 6 8) }
    }
}

impl<T: Scalar> Tile<'_, T> {
    /// # Safety
    /// `V` is usable, and `block` is the matrix's shape.
    #[inline(always)]
    unsafe fn multiply<V: Vector<Element = T>>(&self, block: Block) {
        let product = self.product;
        let output = Output::new(product.operands);
        let [start, end] = [self.tile, self.tile + 1].map(|tile| product.tiles.starts[tile]);
        let open_row = end.row as usize;
        let mut begin = start.block as usize;
        let values = product.values.as_ptr();
        let x = product.operands.x.as_ptr();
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
            // SAFETY: the columns are checked, and only this tile writes its carries and its whole
            // rows.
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
                    let columns = &product.columns[begin..finish as usize];
                    let values = values.add(begin * block.height * block.width);
                    BlockRow::<V> {
                        block,
                        columns,
                        values,
                        x,
                    }
                    .multiply(deliver);
                }
            }
            begin = finish as usize;
        }
    }
}
