//! The pivots of a front, and where pivoting has moved its rows and columns.

use crate::dense::number::Number;

/// One of the rows and columns of a front that are fully summed.
#[derive(Clone, Copy)]
pub(super) struct Slot<N> {
    /// D's entry, and the one below it.
    pub diagonal: N,
    pub below: N,
    /// For each side: where this slot's line was assembled, and where the line that was assembled here is.
    pub origins: [u32; 2],
    pub places: [u32; 2],
}

impl<N: Number> Slot<N> {
    pub fn new(number: usize) -> Self {
        Self {
            diagonal: N::zero(),
            below: N::zero(),
            origins: [number as u32; 2],
            places: [number as u32; 2],
        }
    }

    #[inline(always)]
    pub fn starts_pair(&self) -> bool {
        !self.below.is_zero()
    }
}

/// A 2x2 pivot.
pub(super) struct Pair<N> {
    pub first: N,
    pub second: N,
    pub below: N,
    pub above: N,
}

impl<N: Number> Pair<N> {
    pub fn new(first: N, below: N, second: N, is_hermitian: bool) -> Self {
        Self {
            first,
            second,
            below,
            above: below.conjugate_if(is_hermitian),
        }
    }

    pub fn determinant(&self) -> N {
        self.first * self.second - self.below * self.above
    }

    pub fn inverse(&self) -> Self {
        let unit = self.determinant().reciprocal();
        Self {
            first: self.second * unit,
            second: self.first * unit,
            below: -self.below * unit,
            above: -self.above * unit,
        }
    }
}
