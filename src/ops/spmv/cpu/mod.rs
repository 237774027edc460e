//! Prepares and runs the product on the CPU.

mod diagonals;
mod entries;
mod rows;
mod subdomains;
mod tiles;

use num_traits::Zero;

pub(super) use diagonals::Diagonals;
pub(super) use subdomains::{Subdomains, seems_symmetric};
use tiles::Tiles;

use super::select::Statistics;
use super::{SpmvAlgorithm, Vectors};
use crate::device::cpu::simd::{InstructionSet, SimdScalar};
use crate::device::cpu::{Scattered, prefetch_address};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::rearrange::Arrangement;
use crate::scalar::Scalar;

enum Method {
    Tiles(Tiles),
    Diagonals(Diagonals),
}

pub(super) struct Schedule(Method);

impl Schedule {
    /// Also says what was chosen and why. Repacking changes the arrangement.
    pub fn new(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
        repack: bool,
    ) -> Result<(Self, String)> {
        let diagonals = if repack {
            Diagonals::new(cx, arrangement, stored)?
        } else {
            None
        };
        let (why, method) = match diagonals {
            Some(diagonals) => (diagonals.describe(), Method::Diagonals(diagonals)),
            None => {
                let (tiles, why) = Tiles::new(arrangement.pattern(stored), statistics, algorithm)?;
                (why, Method::Tiles(tiles))
            }
        };
        Ok((
            Self(method),
            format!("{}; {why}", InstructionSet::best().name()),
        ))
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Method::Tiles(tiles) => tiles.bytes(),
            Method::Diagonals(diagonals) => diagonals.bytes(),
        }
    }

    pub fn workspace_bytes(&self) -> usize {
        if let Method::Tiles(tiles) = &self.0 {
            tiles.workspace_bytes
        } else {
            0
        }
    }

    /// The rows are those that were analysed, and the vectors and the workspace are long enough.
    pub fn run<T: SimdScalar>(
        &self,
        rows: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) {
        let operands = Operands::new(vectors);
        match &self.0 {
            Method::Tiles(tiles) => tiles.run(rows, &operands, workspace.cast().host()),
            Method::Diagonals(diagonals) => diagonals.run(rows.values.host(), &operands),
        }
    }
}

/// The vectors as the threads share them.
struct Operands<'a, T: Scalar> {
    x: &'a [T],
    y: Scattered<'a, T>,
    alpha: T::Sum,
    beta: T::Sum,
}

impl<'a, T: Scalar> Operands<'a, T> {
    fn new(vectors: Vectors<'a, T>) -> Self {
        Self {
            x: vectors.x.host(),
            y: Scattered::new(vectors.y.host()),
            alpha: vectors.alpha,
            beta: vectors.beta,
        }
    }
}

/// y, with the factors as sums.
#[derive(Clone, Copy)]
struct Output<T: Scalar> {
    y: *mut T,
    alpha: T::Sum,
    beta: Option<T::Sum>,
}

impl<T: Scalar> Output<T> {
    fn new(operands: &Operands<'_, T>) -> Self {
        Self {
            y: operands.y.as_mut_ptr(),
            alpha: operands.alpha,
            beta: Some(operands.beta).filter(|beta| !beta.is_zero()),
        }
    }

    #[inline(always)]
    fn prefetch(&self, row: usize) {
        prefetch_address(self.y.wrapping_add(row));
    }

    /// # Safety
    /// `row` is a row of the matrix that no other thread writes.
    #[inline(always)]
    unsafe fn update(&self, row: usize, sum: T::Sum) {
        // SAFETY: the caller's promise.
        unsafe { self.update_run(row, &[sum]) }
    }

    /// # Safety
    /// As for `update`, for as many rows as there are sums.
    #[inline(always)]
    unsafe fn update_run(&self, first: usize, sums: &[T::Sum]) {
        // SAFETY: the caller's promise.
        let pairs = unsafe { std::slice::from_raw_parts_mut(self.y.add(first), sums.len()) }
            .iter_mut()
            .zip(sums);
        match self.beta {
            None => pairs.for_each(|(y, &sum)| *y = T::narrow(self.alpha * sum)),
            Some(beta) => {
                pairs.for_each(|(y, &sum)| *y = T::narrow(self.alpha * sum + beta * y.widen()))
            }
        }
    }
}
