//! A subdomain's rows of blocks, in half storage. A vector holds a row of a block.
//!
//! Where a vector holds a whole piece, it is loaded whole. Its last lanes then hold other values, and
//! what they give is never read.

use num_traits::Zero;

use super::product::{LocalElement, PIECE, Product};
use crate::device::cpu::prefetch;
use crate::device::cpu::simd::Vector;
use crate::ops::spmv::cpu::rows::{CACHE_LINE, Prefetcher};
use crate::scalar::Scalar;

impl<T: Scalar> Product<'_, T> {
    /// # Safety
    /// `V` is usable, and `local` has an element for each code.
    #[inline(always)]
    pub unsafe fn add_blocks<V: Vector<Element = T>, const B: usize>(
        &self,
        local: &mut [LocalElement<T, PIECE>],
    ) {
        let subdomain = self.subdomain;
        assert!(self.values.len() >= subdomain.blocks() * B * B + PIECE);
        let mut block = self.values.as_ptr();
        let mut ahead = Prefetcher::before(block, 0);
        let mut code = subdomain.codes[0];
        let mut later_codes = &subdomain.codes[1..];
        for (rank, &node) in subdomain.ranked.iter().enumerate() {
            self.look_ahead(rank);
            prefetch(later_codes, 2 * CACHE_LINE);
            let next_codes;
            (next_codes, later_codes) = later_codes.split_at(subdomain.steps[rank].into());
            // SAFETY: the caller's promises, and a piece follows the last block.
            unsafe {
                let mut own_x = [V::zero(); B];
                for (r, own_x) in own_x.iter_mut().enumerate() {
                    *own_x = V::splat(self.as_kept(local[usize::from(node)][0][r]));
                }
                let mut sums = [V::zero(); B];
                for (step, &next_code) in next_codes.iter().enumerate() {
                    ahead.advance::<V>(B * B);
                    let code = std::mem::replace(&mut code, next_code);
                    let element = local.get_unchecked_mut(usize::from(code));
                    add_block(block, element, &own_x, &mut sums, step > 0);
                    block = block.add(B * B);
                }

                let [_, own_sums] = &mut local[usize::from(node)];
                for r in 0..B {
                    let lanes = sums[r].lanes();
                    let mut total = T::Sum::zero();
                    for &lane in &lanes[..B.min(V::LANES)] {
                        total = total + lane;
                    }
                    own_sums[r] = own_sums[r] + self.as_kept(T::narrow(total));
                }
            }
        }
    }
}

/// Adds a block's terms to its row's `sums` and, if it has a twin, the twin's to its column's element.
///
/// # Safety
/// `V` is usable, and a piece can be read from the start of each of the block's rows.
#[inline(always)]
unsafe fn add_block<V: Vector, const B: usize>(
    block: *const V::Element,
    [x, twin_sums]: &mut LocalElement<V::Element, PIECE>,
    own_x: &[V; B],
    sums: &mut [V; B],
    has_twin: bool,
) {
    for part in 0..B.div_ceil(V::LANES) {
        let first = part * V::LANES;
        let count = match V::LANES >= PIECE {
            true => PIECE,
            false => V::LANES.min(B - first),
        };
        // SAFETY: the caller's promises, and no load goes past a piece.
        unsafe {
            let x = V::load(x[first..].as_ptr(), count);
            let mut twin = V::load(twin_sums[first..].as_ptr(), count);
            for r in 0..B {
                let a = V::load(block.add(r * B + first), count);
                sums[r] = sums[r].multiply_add(a, x);
                twin = twin.multiply_add(a, own_x[r]);
            }
            if has_twin {
                let lanes = twin.lanes();
                // The type is its own sum.
                let target = twin_sums[first..].as_mut_ptr();
                target.copy_from_nonoverlapping(lanes.as_ptr().cast(), count);
            }
        }
    }
}
