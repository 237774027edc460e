//! Copies a matrix's values into a subdomain on the CPU, and compares each pair of blocks that is
//! stored once.

use std::ops::Range;

use super::layout::Subdomain;
use crate::arithmetic::{conjugate, magnitude};
use crate::error::{Result, collected, filled};
use crate::matrix::BlockRows;
use crate::ops::locality::{HostRow, Nodes};
use crate::ops::spmv::Symmetry;
use crate::ops::spmv::subdomains::SAMPLES;
use crate::scalar::Scalar;

/// The ways in which twins may follow from the stored blocks.
#[derive(Clone, Copy)]
pub(super) struct Mirrors {
    transpose: bool,
    conjugate_transpose: bool,
}

impl Mirrors {
    const NONE: Self = Self {
        transpose: false,
        conjugate_transpose: false,
    };

    /// Those that are possible before any value is compared. What is declared is Hermitian.
    pub fn of(symmetry: Option<Symmetry>) -> Self {
        Self {
            transpose: symmetry != Some(Symmetry::Declared),
            conjugate_transpose: true,
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            transpose: self.transpose && other.transpose,
            conjugate_transpose: self.conjugate_transpose && other.conjugate_transpose,
        }
    }

    pub fn exist(self) -> bool {
        self.transpose || self.conjugate_transpose
    }

    pub fn are_conjugate(self) -> bool {
        !self.transpose
    }
}

/// How far some values of a row lie from their twins. A NaN counts as a difference.
#[derive(Default)]
struct Asymmetry {
    size: f64,
    from_symmetric: f64,
    from_hermitian: f64,
}

impl Asymmetry {
    #[inline(always)]
    fn weigh<T: Scalar>(&mut self, values: &[T]) {
        self.size += values.iter().map(|&value| magnitude(value)).sum::<f64>();
    }

    #[inline(always)]
    fn compare<T: Scalar>(&mut self, value: T, twin: T) {
        self.from_symmetric += magnitude(value - twin);
        self.from_hermitian += magnitude(value - conjugate(twin));
    }

    fn mirrors<T: Scalar>(&self, symmetry: Option<Symmetry>) -> Mirrors {
        let allowed = match symmetry {
            None | Some(Symmetry::Declared) => return Mirrors::of(symmetry),
            Some(Symmetry::Exact) => 0.0,
            Some(symmetry) => symmetry.slack(T::TYPE) * self.size,
        };
        Mirrors {
            transpose: self.from_symmetric <= allowed,
            conjugate_transpose: self.from_hermitian <= allowed,
        }
    }
}

/// Whether a sample of the blocks have twins and, unless that is declared, equal ones. It takes the
/// last block of every so many rows, and compares one value of it.
pub(in crate::ops::spmv) fn seems_symmetric<T: Scalar>(
    stored: BlockRows<'_, T>,
    symmetry: Symmetry,
) -> bool {
    let nodes = Nodes::as_stored(stored.pattern());
    let values = stored.values.host();
    let mirrors_of = |node: usize| {
        let row = nodes.host_row(node);
        let mut asymmetry = Asymmetry::default();
        if let Some(column) = row.columns().last().filter(|&column| column != node) {
            let twin_row = nodes.host_row(column);
            let Some(twin) = twin_row.columns().position(|column| column == node) else {
                return Mirrors::NONE;
            };
            asymmetry.compare(
                values[row.corner(row.len - 1)],
                values[twin_row.corner(twin)],
            );
            (0..row.len).for_each(|k| asymmetry.weigh(&[values[row.corner(k)]]));
        }
        asymmetry.mirrors::<T>(Some(symmetry))
    };
    let samples = (0..nodes.count()).step_by(nodes.count().div_ceil(SAMPLES) | 1);
    let mirrors = samples.map(mirrors_of).reduce(Mirrors::and);
    mirrors.is_some_and(Mirrors::exist)
}

pub(super) struct Filling<'a, T> {
    pub nodes: Nodes<'a>,
    pub stored: &'a [T],
    /// Whole storage has none.
    pub symmetry: Option<Symmetry>,
}

impl<T: Scalar> Filling<'_, T> {
    /// Writes the subdomain's blocks, and leaves the padding as it is. No mirror exists if a block lacks its twin.
    pub fn fill(&self, subdomain: &Subdomain, target: &mut [T]) -> Result<Mirrors> {
        // This spares the library the code for 16-bit types.
        if const { size_of::<T>() != size_of::<T::Sum>() } {
            unreachable!("subdomains hold only types that are their own sums");
        }
        match self.nodes.dim {
            1 => self.fill_blocks::<1>(subdomain, target),
            2 => self.fill_blocks::<2>(subdomain, target),
            3 => self.fill_blocks::<3>(subdomain, target),
            _ => self.fill_blocks::<4>(subdomain, target),
        }
    }

    /// Rows are taken in the order of their nodes. So the twins in any one row are met from left to
    /// right, and a cursor finds them.
    fn fill_blocks<const B: usize>(
        &self,
        subdomain: &Subdomain,
        target: &mut [T],
    ) -> Result<Mirrors> {
        let own_nodes = &subdomain.nodes[..subdomain.own_count];
        let places = row_places(subdomain)?;
        let rows = collected(
            own_nodes
                .iter()
                .map(|&node| self.nodes.host_row(node as usize)),
        )?;
        let mut cursors = filled(0, rows.len())?;
        let is_half = self.symmetry.is_some();
        let target = target.as_chunks_mut::<B>().0.as_chunks_mut::<B>().0;
        // Twins are read in no order, so all the rows are asked for first.
        rows.iter().for_each(|row| row.prefetch(self.stored));

        let mut mirrors = Mirrors::of(self.symmetry);
        let mut left_out = 0;
        let mut paired = 0;
        for ((row, places), &node) in rows.iter().zip(places).zip(own_nodes) {
            let mut asymmetry = Asymmetry::default();
            let mut place = places.start + usize::from(is_half) * subdomain.lanes;
            for (k, column) in row.columns().enumerate() {
                // The diagonal is not weighed, since a penalty there would excuse any difference.
                if is_half && column == node as usize {
                    target[places.start] = self.block(row, k);
                    continue;
                }
                let code = usize::from(subdomain.codes[place]);
                if place >= places.end || subdomain.nodes.get(code) != Some(&(column as i32)) {
                    left_out += 1;
                    continue;
                }
                let block = self.block(row, k);
                target[place] = block;
                place += subdomain.lanes;
                asymmetry.weigh(block.as_flattened());
                let Some(twin_row) = rows.get(code).filter(|_| is_half) else {
                    continue;
                };
                let is_twin = |&k: &usize| twin_row.column(k) == node as usize;
                let Some(twin_k) = (cursors[code]..twin_row.len).find(is_twin) else {
                    return Ok(Mirrors::NONE);
                };
                cursors[code] = twin_k + 1;
                paired += 1;
                let twin = self.block::<B>(twin_row, twin_k);
                for i in 0..B * B {
                    asymmetry.compare(block[i / B][i % B], twin[i % B][i / B]);
                }
            }
            mirrors = mirrors.and(asymmetry.mirrors::<T>(self.symmetry));
        }
        Ok(if paired == left_out {
            mirrors
        } else {
            Mirrors::NONE
        })
    }

    #[inline(always)]
    fn block<const B: usize>(&self, row: &HostRow<'_>, k: usize) -> [[T; B]; B] {
        let corner = row.corner(k);
        let (down, across) = row.steps;
        let mut block = [[T::zero(); B]; B];
        for i in 0..B * B {
            block[i / B][i % B] = self.stored[corner + i / B * down + i % B * across];
        }
        block
    }
}

/// For each own node, the blocks from its row's first to the end of its slice.
fn row_places(subdomain: &Subdomain) -> Result<Vec<Range<usize>>> {
    let mut places = filled(0..0, subdomain.own_count)?;
    let mut first = 0;
    for (slice, &steps) in subdomain
        .ranked
        .chunks(subdomain.lanes)
        .zip(&subdomain.steps)
    {
        let end = first + usize::from(steps) * subdomain.lanes;
        for (lane, &code) in slice.iter().enumerate() {
            if let Some(place) = places.get_mut(usize::from(code)) {
                *place = first + lane..end;
            }
        }
        first = end;
    }
    Ok(places)
}
