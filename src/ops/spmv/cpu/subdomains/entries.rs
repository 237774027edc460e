//! A subdomain's rows of single entries. Those of a slice go in step, so that their sums overlap.

use super::layout::ENTRY_LANES as LANES;
use super::product::{LocalElement, Product};
use crate::device::cpu::prefetch;
use crate::ops::spmv::cpu::rows::PREFETCH_DISTANCE;
use crate::scalar::Scalar;

impl<T: Scalar> Product<'_, T> {
    /// # Safety
    /// `local` has an element for each code.
    #[inline(always)]
    pub unsafe fn add_entries<const IS_HALF: bool>(&self, local: &mut [LocalElement<T, 1>]) {
        let subdomain = self.subdomain;
        let mut values = self.values.as_chunks::<LANES>().0;
        let all_codes = subdomain.codes.as_chunks::<LANES>().0;
        let mut codes = all_codes[0];
        let mut later_codes = &all_codes[1..];
        let slices = subdomain.ranked.as_chunks::<LANES>().0;
        let ahead = PREFETCH_DISTANCE / size_of::<[T; LANES]>();
        let local = local.as_mut_ptr();
        // SAFETY: the caller's promise.
        let element = |code: u16| unsafe { &mut *local.add(usize::from(code)) };
        for (slice, nodes) in slices.iter().enumerate() {
            let steps = usize::from(subdomain.steps[slice]);
            let (own_values, next_codes);
            (own_values, values) = values.split_at(steps);
            (next_codes, later_codes) = later_codes.split_at(steps);
            let mut own_x = [T::zero(); LANES];
            for lane in 0..LANES {
                self.look_ahead(slice * LANES + lane);
                own_x[lane] = self.as_kept(element(nodes[lane])[0][0]);
            }

            let mut sums = [T::zero(); LANES];
            for step in 0..steps {
                prefetch(own_values, step + ahead);
                prefetch(next_codes, step + ahead);
                // Some processors let no load pass a store to an unknown address. So the next codes
                // are read before this step's stores.
                let codes = std::mem::replace(&mut codes, next_codes[step]);
                let a = own_values[step];
                for lane in 0..LANES {
                    sums[lane] = sums[lane] + a[lane] * element(codes[lane])[0][0];
                }
                if IS_HALF && step > 0 {
                    for lane in 0..LANES {
                        let [_, [sum]] = element(codes[lane]);
                        *sum = *sum + a[lane] * own_x[lane];
                    }
                }
            }
            for lane in 0..LANES {
                let [_, [sum]] = element(nodes[lane]);
                *sum = *sum + self.as_kept(sums[lane]);
            }
        }
    }
}
