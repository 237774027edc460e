//! Runs the product on the CPU: threads share out the tiles, and one then adds up the carries.

mod rows;

use num_complex::Complex64;
use num_traits::Zero;

use super::Operands;
use super::tiling::{TileStart, Tiling};
use crate::device::cpu::for_each_task;
use crate::device::cpu::simd::{self, InstructionSet, Lane, Vector, Vectorised};
use crate::error::{Result, reserve};
use crate::matrix::{BsrShape, Compressed};
use crate::scalar::{Scalar, with_scalar};
use rows::{Block, BlockRow};

pub(super) struct Schedule {
    starts: Vec<TileStart>,
    cuts_rows: bool,
}

pub(super) fn describe(shape: &BsrShape) -> String {
    let walk = if shape.walks_columns() { "columns" } else { "rows" };
    format!("{} along the {walk} of each block", InstructionSet::best().name())
}

impl Schedule {
    /// # Safety
    /// The matrix is on the CPU, and a turn covers its pattern.
    pub unsafe fn new(matrix: &Compressed, tiling: Tiling) -> Result<Self> {
        // SAFETY: the caller's promise, and a matrix has this many offsets.
        let offsets = unsafe { matrix.offsets.host_slice(matrix.shape.block_rows + 1) };
        let mut starts = Vec::new();
        reserve(&mut starts, tiling.count + 1)?;
        starts.extend((0..=tiling.count).map(|tile| tiling.start(offsets, tile)));
        Ok(Self { starts, cuts_rows: tiling.cuts_rows() })
    }

    /// # Safety
    /// The pattern is the one analysed, the operands are checked, `carries` has the tiling's bytes, and a
    /// turn covers them all.
    pub unsafe fn run(&self, matrix: &Compressed, operands: &Operands<'_>, carries: usize) {
        // SAFETY: the caller's promises.
        let product = unsafe {
            Product {
                schedule: self,
                shape: matrix.shape,
                offsets: matrix.offsets.host_slice(matrix.shape.block_rows + 1),
                columns: matrix.columns.host_slice(matrix.blocks),
                values: matrix.values.address(),
                x: operands.x.address(),
                y: operands.y.address(),
                carries,
                alpha: operands.alpha,
                beta: operands.beta,
            }
        };
        let element = matrix.element();
        for_each_task(self.starts.len() - 1, &|tile| simd::run(element, &Tile { product: &product, tile }));
        if self.cuts_rows {
            // SAFETY: every tile has left its carries.
            with_scalar!(element, T => unsafe { product.add_carries::<T>() });
        }
    }
}

/// One run. It exists only while the promises of [`Schedule::run`] hold.
struct Product<'a> {
    schedule: &'a Schedule,
    shape: BsrShape,
    offsets: &'a [i32],
    columns: &'a [i32],
    values: usize,
    x: usize,
    y: usize,
    carries: usize,
    alpha: Complex64,
    beta: Complex64,
}

/// y, with the factors as sums.
#[derive(Clone, Copy)]
struct Output<T: Scalar> {
    y: *mut T,
    alpha: T::Sum,
    beta: Option<T::Sum>,
}

impl<T: Scalar> Output<T> {
    /// # Safety
    /// `index` is a row of the matrix that no other thread writes.
    #[inline(always)]
    unsafe fn update(&self, index: usize, sum: T::Sum) {
        // SAFETY: the caller's promise.
        unsafe {
            let (y, scaled) = (self.y.add(index), self.alpha * sum);
            *y = T::narrow(self.beta.map_or(scaled, |beta| scaled + beta * (*y).widen()));
        }
    }
}

impl Product<'_> {
    fn output<T: Scalar>(&self) -> Output<T> {
        let [alpha, beta] = [self.alpha, self.beta].map(T::Sum::from_complex);
        Output { y: self.y as *mut T, alpha, beta: Some(beta).filter(|beta| !beta.is_zero()) }
    }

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
        let (output, height) = (self.output::<T>(), self.shape.row_block_dim);
        // The first tile whose tail belongs to the row that is open.
        let mut first = 0;
        for (tile, ends) in
            self.schedule.starts.windows(2).enumerate().filter(|(_, ends)| ends[0].row < ends[1].row)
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
        let (product, output) = (self.product, self.product.output::<V::Element>());
        let [start, end] = [self.tile, self.tile + 1].map(|tile| product.schedule.starts[tile]);
        let (open_row, mut begin) = (end.row as usize, start.block as usize);
        for row in start.row as usize..open_row + usize::from(product.schedule.cuts_rows) {
            let (finish, carry): (_, *mut Lane<V>) = if row == open_row {
                (end.block, product.tail(self.tile))
            } else if begin > product.offsets[row] as usize {
                (product.offsets[row + 1], product.head(self.tile))
            } else {
                (product.offsets[row + 1], std::ptr::null_mut())
            };
            let blocks = BlockRow::<V> {
                block,
                columns: &product.columns[begin..finish as usize],
                values: (product.values as *const V::Element)
                    .wrapping_add(begin * block.height * block.width),
                x: product.x as *const V::Element,
            };
            // SAFETY: the columns are checked, and only this tile writes its carries and its whole rows.
            unsafe {
                blocks.multiply(
                    #[inline(always)]
                    |r, sum| {
                        if carry.is_null() {
                            output.update(row * block.height + r, sum)
                        } else {
                            *carry.add(r) = sum
                        }
                    },
                );
            }
            begin = finish as usize;
        }
    }
}
