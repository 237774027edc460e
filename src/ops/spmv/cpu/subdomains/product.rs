//! The product of one subdomain on the CPU.
//!
//! It gathers x beside a sum for each listed node. A row adds its blocks to its own sum and, in half
//! storage, their twins to the sums of their columns. What that leaves in the halo and the padding is
//! never read. The order of every sum depends on the subdomain alone.
//!
//! For a Hermitian matrix the sums are kept conjugated, so that a twin's value needs no conjugate.

use super::layout::Subdomain;
use super::values::Mirrors;
use crate::arithmetic::conjugate;
use crate::device::cpu::prefetch;
use crate::device::cpu::simd::{Vector, Vectorised};
use crate::ops::spmv::cpu::{Operands, Output};
use crate::scalar::Scalar;

/// The places of a piece of x or of sums, if a node has several unknowns.
pub(super) const PIECE: usize = 4;

/// A listed node's piece of x, and its sums.
pub(super) type LocalElement<T, const PLACES: usize> = [[T; PLACES]; 2];

/// The values of an element, for nodes of `dim` unknowns.
pub(super) fn element_values(dim: usize) -> usize {
    if dim == 1 { 2 } else { 2 * PIECE }
}

/// Running it is sound only if y has the subdomain's own nodes, no other thread writes those, and `local`
/// is this thread's and has an element for each code.
pub(super) struct Product<'a, T: Scalar> {
    pub subdomain: &'a Subdomain,
    pub dim: usize,
    /// From its first value on. At least a piece follows its last.
    pub values: &'a [T],
    /// Only half storage has them.
    pub mirrors: Option<Mirrors>,
    pub operands: &'a Operands<'a, T>,
    /// Those of the subdomain that this thread takes next.
    pub next_nodes: &'a [i32],
    pub local: *mut [T],
}

impl<T: Scalar> Vectorised<T> for Product<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Element = T>>(&self) {
        // This spares the library the code for 16-bit types.
        if const { size_of::<T>() != size_of::<T::Sum>() } {
            unreachable!("subdomains hold only types that are their own sums");
        }
        // SAFETY: the caller has checked for the instructions, and `Subdomains::run` meets the type's conditions.
        unsafe {
            match self.dim {
                1 => self.multiply_entries(),
                2 => self.multiply_blocks::<V, 2>(),
                3 => self.multiply_blocks::<V, 3>(),
                _ => self.multiply_blocks::<V, 4>(),
            }
        }
    }
}

impl<'a, T: Scalar> Product<'a, T> {
    /// # Safety
    /// The type's conditions hold, and a node has one unknown.
    #[inline(always)]
    unsafe fn multiply_entries(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            let local = self.gather::<1, 1>();
            match self.mirrors {
                Some(_) => self.add_entries::<true>(local),
                None => self.add_entries::<false>(local),
            }
            self.deliver::<1, 1>(local);
        }
    }

    /// # Safety
    /// The type's conditions hold, `V` is usable, and a node has `B` unknowns.
    #[inline(always)]
    unsafe fn multiply_blocks<V: Vector<Element = T>, const B: usize>(&self) {
        // SAFETY: the caller's promises.
        unsafe {
            let local = self.gather::<B, PIECE>();
            self.add_blocks::<V, B>(local);
            self.deliver::<B, PIECE>(local);
        }
    }

    /// Gives an element for each code.
    ///
    /// # Safety
    /// Nothing else uses `local` while the result lives.
    #[inline(always)]
    unsafe fn gather<const B: usize, const PLACES: usize>(
        &self,
    ) -> &'a mut [LocalElement<T, PLACES>] {
        let nodes = &self.subdomain.nodes[..];
        // SAFETY: the caller's promise.
        let local = unsafe { &mut *self.local };
        let local = &mut local.as_chunks_mut().0.as_chunks_mut().0[..=nodes.len()];
        let x = self.operands.x.as_chunks::<B>().0;
        for place in 0..nodes.len() {
            local[place] = [[T::zero(); PLACES]; 2];
            local[place][0][..B].copy_from_slice(&x[nodes[place] as usize]);
        }
        local[nodes.len()] = [[T::zero(); PLACES]; 2];
        local
    }

    /// # Safety
    /// y has the subdomain's own nodes, and no other thread writes them.
    #[inline(always)]
    unsafe fn deliver<const B: usize, const PLACES: usize>(
        &self,
        local: &[LocalElement<T, PLACES>],
    ) {
        let output = Output::new(self.operands);
        let nodes = &self.subdomain.nodes[..self.subdomain.own_count];
        for place in 0..nodes.len() {
            for (r, &sum) in local[place][1][..B].iter().enumerate() {
                // SAFETY: the caller's promise.
                unsafe { output.update(nodes[place] as usize * B + r, self.as_kept(sum).widen()) };
            }
        }
    }

    /// Conjugates a value if the sums are kept so.
    #[inline(always)]
    pub fn as_kept(&self, value: T) -> T {
        match self.mirrors.is_some_and(Mirrors::are_conjugate) {
            true => conjugate(value),
            false => value,
        }
    }

    /// Asks for one row's share of this subdomain's y and of the next one's x. They are scattered, and
    /// took a third of the time when nothing overlapped their loads.
    #[inline(always)]
    pub fn look_ahead(&self, rank: usize) {
        let subdomain = self.subdomain;
        if rank < subdomain.own_count {
            Output::new(self.operands).prefetch(subdomain.nodes[rank] as usize * self.dim);
        }
        for place in [rank, rank + subdomain.own_count] {
            if let Some(&node) = self.next_nodes.get(place) {
                prefetch(self.operands.x, node as usize * self.dim);
            }
        }
    }
}
