//! Approximate inverses of a matrix. Each starts with the inverse of a block diagonal D.
//!
//! ILU(0) writes A ~ D (I + L) (I + U) on A's own pattern. Block row i subtracts `a(i,k) u(k,j)` from each stored
//! `a(i,j)`, for its blocks `k < i` in order and `j > k`. What is then on its diagonal is `d(i)`, and the rest of the
//! row, times the inverse of that, is its part of L and U. A row of zeros gets a 1 on the diagonal of D.

mod cpu;
mod cuda;

use num_complex::Complex64;

use super::with_solvable;
use crate::device::{RawBuffer, Work};
use crate::error::{Error, Result, reserve};
use crate::matrix::{BsrShape, DenseLayout, Format, Parts, RawDense, Storage};
use crate::ops::canonical::Canonical;
use crate::ops::convert::entry_rows;
use crate::ops::spmv::{Operator, SpmvOptions};
use crate::ops::trisolve::{Sweep, System};

/// What an iterative solver applies to speed its convergence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preconditioner {
    /// Nothing.
    #[default]
    None,
    /// The inverse of the diagonal.
    Jacobi,
    /// The inverses of the diagonal blocks.
    BlockJacobi,
    /// LU factors on the matrix's own pattern, by blocks if it has square ones.
    Ilu0,
}

/// The arrays that a factorisation fills. `pivots` and `remainder` are scratch.
struct Factoring<'a> {
    rows: &'a Canonical,
    side: usize,
    pivots: &'a RawBuffer,
    inverses: &'a RawBuffer,
    /// For ILU: a copy of the values, room for the factors, and the order of the rows.
    incomplete: Option<(&'a RawBuffer, &'a RawBuffer, &'a Sweep)>,
}

/// Its runs must have finished before it is dropped.
pub(super) struct Inverse {
    /// The blocks of D's inverse, and then zeros up to the length of a vector.
    inverses: RawBuffer,
    /// Their product with a vector, unless they are Jacobi's.
    blocks: Option<Operator>,
    factors: Option<Factors>,
    /// The elements that vectors need.
    pub len: usize,
}

struct Factors {
    rows: Canonical,
    sweeps: [Sweep; 2],
    tickets: RawBuffer,
}

impl Inverse {
    /// `block_size` is for block Jacobi, and vectors have at least `len` elements, in multiples of `grain`. `earlier`
    /// was made for the same pattern.
    pub fn new(
        matrix: &Storage,
        kind: Preconditioner,
        block_size: Option<usize>,
        [len, grain]: [usize; 2],
        earlier: Option<Self>,
        work: &Work<'_>,
    ) -> Result<Self> {
        let sweeps = earlier.and_then(|earlier| earlier.factors).map(|factors| factors.sweeps);
        let (mut rows, element) = (Canonical::of(matrix, false, work)?, matrix.element());
        if kind == Preconditioner::Ilu0 && rows.shape.row_block_dim != rows.shape.col_block_dim {
            rows = Canonical::keep(&entry_rows(matrix, false, work)?);
        }
        let side = match kind {
            Preconditioner::BlockJacobi => {
                block_size.map_or_else(|| rows.natural_side(work), Ok)?.min(rows.size)
            }
            Preconditioner::Ilu0 => rows.shape.row_block_dim,
            _ => 1,
        };
        let (count, value_count) = (rows.size.div_ceil(side), rows.blocks * rows.shape.block_size());
        let len = len.max(count * side).next_multiple_of(grain);
        let (pivots, inverses) = (
            work.temporary(element, count * side * side)?,
            work.zeros(element, len.max(count * side * side))?,
        );
        let mut incomplete = None;
        if kind == Preconditioner::Ilu0 {
            let sweeps = match sweeps {
                Some(sweeps) => sweeps,
                None => [Sweep::new(&rows, false, side, work)?, Sweep::new(&rows, true, side, work)?],
            };
            incomplete = Some((
                work.duplicate(&rows.values, value_count)?,
                work.temporary(element, value_count)?,
                sweeps,
            ));
        }
        let arrays =
            incomplete.as_ref().map(|(remainder, factors, sweeps)| (&**remainder, &**factors, &sweeps[0]));
        let factoring =
            Factoring { rows: &rows, side, pivots: &pivots, inverses: &inverses, incomplete: arrays };
        // SAFETY: the arrays were made for these rows, under the turn.
        let failed_row = unsafe {
            match work.queue() {
                Some(queue) => cuda::factor(&factoring, work, queue)?,
                None => with_solvable!(element, T => cpu::factor::<T>(&factoring)),
            }
        };
        if let Some(row) = failed_row {
            return Err(Error::InvalidMatrix(format!(
                "the {kind:?} preconditioner meets a zero or missing pivot in row {row}"
            )));
        }

        let inverses = inverses.keep();
        let is_plain = side == 1 && incomplete.is_none();
        let blocks = (!is_plain).then(|| block_diagonal(&inverses, count, side, work)).transpose()?;
        let tickets = RawBuffer::private(matrix.device(), Sweep::TICKET_BYTES)?;
        let factors = incomplete.map(|(_, factors, sweeps)| Factors {
            rows: Canonical { values: factors.keep(), ..rows },
            sweeps,
            tickets,
        });
        Ok(Self { inverses, blocks, factors, len })
    }

    /// The vector that it multiplies by, if that is all that it does.
    pub fn diagonal(&self) -> Option<&RawBuffer> {
        self.blocks.is_none().then_some(&self.inverses)
    }

    /// z = M^-1 r, where that is more than a diagonal. ILU overwrites `spare`.
    ///
    /// # Safety
    /// The three are apart, have the matrix's type and `len` elements, and the turn covers them and the matrix.
    pub unsafe fn apply(
        &self,
        r: &RawBuffer,
        z: &RawBuffer,
        spare: &RawBuffer,
        work: &Work<'_>,
    ) -> Result<()> {
        if let Some(blocks) = &self.blocks {
            // SAFETY: the caller's promises.
            unsafe { blocks.apply(r, z, [Complex64::ONE, Complex64::ZERO], work)? };
        }
        let Some(Factors { rows, sweeps, tickets }) = &self.factors else { return Ok(()) };
        let column = |vector| RawDense::new(vector, rows.size, 1, DenseLayout::ColumnMajor, None);
        let (z, spare) = (&column(z)?, &column(spare)?);
        sweeps.iter().zip([(z, spare), (spare, z)]).try_for_each(|(sweep, (b, c))| {
            // SAFETY: as above.
            unsafe {
                sweep.run(
                    &System { rows, is_unit: true, conjugates: false, alpha: Complex64::ONE, b, c },
                    tickets,
                    work,
                )
            }
        })
    }
}

fn block_diagonal(blocks: &RawBuffer, count: usize, side: usize, work: &Work<'_>) -> Result<Operator> {
    let mut numbers = Vec::new();
    reserve(&mut numbers, count + 1)?;
    numbers.extend(0..=count as i32);
    let numbers = &work.upload(&numbers)?.keep();
    let parts = Parts { offsets: numbers, columns: numbers, values: blocks };
    let matrix = Storage::new(Format::Bsr, BsrShape::new(count, count, side, side), Some(count), parts)?;
    Operator::new(&matrix, &SpmvOptions { repack: false, ..SpmvOptions::default() }, work)
}
