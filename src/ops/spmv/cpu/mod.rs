//! Prepares and runs the product on the CPU.

mod diagonals;
mod entries;
mod rows;
mod tiles;

use num_traits::Zero;

use diagonals::Diagonals;
use tiles::Tiles;

use super::select::Statistics;
use super::{Operands, SpmvAlgorithm};
use crate::device::cpu::simd::InstructionSet;
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::rearrange::Pattern;
use crate::scalar::Scalar;

enum Method {
    Tiles(Tiles),
    Diagonals(Diagonals),
}

pub(super) struct Schedule(Method);

impl Schedule {
    /// Also says what was chosen and why. Repacking may change the pattern's gather.
    ///
    /// # Safety
    /// The pattern is on the CPU, under `work`.
    pub unsafe fn new(
        pattern: &mut Pattern,
        statistics: &Statistics,
        algorithm: SpmvAlgorithm,
        repack: bool,
        work: &Work<'_>,
    ) -> Result<(Self, String)> {
        // SAFETY: the caller's promise.
        let (why, method) = match if repack { unsafe { Diagonals::new(pattern, work)? } } else { None } {
            Some(diagonals) => (diagonals.describe(), Method::Diagonals(diagonals)),
            // SAFETY: as above.
            None => unsafe { Tiles::new(pattern, statistics, algorithm) }
                .map(|(tiles, why)| (why, Method::Tiles(tiles)))?,
        };
        Ok((Self(method), format!("{}; {why}", InstructionSet::best().name())))
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        match &self.0 {
            Method::Tiles(tiles) => tiles.bytes(),
            Method::Diagonals(diagonals) => diagonals.bytes(),
        }
    }

    pub fn workspace_bytes(&self) -> usize {
        if let Method::Tiles(tiles) = &self.0 { tiles.workspace_bytes } else { 0 }
    }

    /// # Safety
    /// The pattern is as analysed, the operands are checked, `workspace` has its bytes, and a turn covers
    /// them all.
    pub unsafe fn run(&self, values: &RawBuffer, operands: &Operands<'_>, workspace: usize) {
        // SAFETY: the caller's promises.
        unsafe {
            match &self.0 {
                Method::Tiles(tiles) => tiles.run(values, operands, workspace),
                Method::Diagonals(diagonals) => diagonals.run(values, operands),
            }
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
    fn new(operands: &Operands<'_>) -> Self {
        let [alpha, beta] = [operands.alpha, operands.beta].map(T::Sum::from_complex);
        Self { y: operands.y.address() as *mut T, alpha, beta: Some(beta).filter(|beta| !beta.is_zero()) }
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
        let pairs =
            unsafe { std::slice::from_raw_parts_mut(self.y.add(first), sums.len()) }.iter_mut().zip(sums);
        match self.beta {
            None => pairs.for_each(|(y, &sum)| *y = T::narrow(self.alpha * sum)),
            Some(beta) => pairs.for_each(|(y, &sum)| *y = T::narrow(self.alpha * sum + beta * y.widen())),
        }
    }
}
