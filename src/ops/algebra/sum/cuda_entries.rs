//! The launches of kernels/algebra/sum_entries.cuh, for terms whose blocks differ in shape.

use super::cuda::larger_first;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::canonical::{gpu_entries, gpu_pattern};
use crate::primitives::indices::tile_threads;
use crate::primitives::marks::Marks;
use crate::scalar::Scalar;

pub(super) struct Union {
    is_first_larger: bool,
    /// The smaller term's entries that the larger has too.
    common: Marks,
}

impl Union {
    /// Writes the sum's offsets, and gives the number of its entries. If those are too many, the
    /// offsets mean nothing. Each term's entries fit an index.
    pub fn new(
        cx: &Context<'_>,
        patterns: [Pattern<'_>; 2],
        offsets: ViewMut<'_, i32>,
    ) -> Result<(Self, usize)> {
        let is_first_larger = patterns[0].entries() >= patterns[1].entries();
        let [large, small] = larger_first(is_first_larger, patterns);
        let rows = large.shape.rows();
        let common = Marks::new(cx, small.entries(), |bits, counts| {
            if small.entries() == 0 {
                return cx.zero(bits);
            }
            let mark = kernels::MarkCommonEntries {
                large: gpu_pattern(large),
                small: gpu_pattern(small),
                rows,
                entries: small.entries(),
                bits,
                counts,
            };
            cx.launch(tile_threads(small.entries() + 1), mark)
        })?;
        let write_offsets = kernels::EntrySumOffsets {
            large: gpu_pattern(large),
            small: gpu_pattern(small),
            rows,
            bits: common.bits.view(),
            starts: common.starts.view(),
            offsets,
        };
        cx.launch(rows.max(1), write_offsets)?;
        let repeats = common.count.expect("there are no more marks than entries");
        let union = Self {
            is_first_larger,
            common,
        };
        Ok((union, large.entries() + small.entries() - repeats))
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        terms: [BlockRows<'_, T>; 2],
        factors: [T::Sum; 2],
        mut columns: ViewMut<'_, i32>,
        mut values: ViewMut<'_, T>,
    ) -> Result<()> {
        let terms = larger_first(self.is_first_larger, terms);
        let factors = larger_first(self.is_first_larger, factors);
        for (own, other) in [(0, 1), (1, 0)] {
            let entries = terms[own].values.len();
            let sum = kernels::EntrySum {
                own_factor: factors[own],
                other_factor: factors[other],
                own: gpu_entries(terms[own]),
                other: gpu_entries(terms[other]),
                common_bits: self.common.bits.view(),
                common_starts: self.common.starts.view(),
                columns: columns.by_ref(),
                values: values.by_ref(),
                rows: terms[own].shape.rows(),
                entries,
                is_smaller: own == 1,
            };
            let kernel = instance::<T>(kernels::SUM_ENTRIES);
            cx.launch_kernel(kernel, tile_threads(entries), &sum)?;
        }
        Ok(())
    }
}
