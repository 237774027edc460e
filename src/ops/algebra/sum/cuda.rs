//! The launches of kernels/algebra/sum.cuh.

use crate::device::cuda::table::WARP;
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, BlockRows, BsrShape, Pattern};
use crate::primitives::indices::tile_threads;
use crate::primitives::scan;
use crate::scalar::Scalar;

/// A thread block takes up to so many places of the merged order, and about so many values.
const TILE_PLACES: usize = 2048;
const TILE_VALUES: usize = 8192;

/// The smaller term's places in the merged order, and which of its blocks the larger has too.
pub(super) struct Union {
    is_first_larger: bool,
    place_bits: Array<u32>,
    place_starts: Array<i32>,
    repeat_bits: Array<u32>,
    repeat_starts: Array<i32>,
}

fn sum_patterns<'a>([large, small]: [Pattern<'a>; 2]) -> kernels::SumPatterns<'a> {
    kernels::SumPatterns {
        large_offsets: large.offsets,
        large_columns: large.columns,
        small_offsets: small.offsets,
        small_columns: small.columns,
        rows: large.shape.block_rows,
        large_blocks: large.blocks(),
        small_blocks: small.blocks(),
    }
}

pub(super) fn larger_first<X>(is_first_larger: bool, [a, b]: [X; 2]) -> [X; 2] {
    if is_first_larger { [a, b] } else { [b, a] }
}

impl Union {
    /// Writes the sum's offsets, and gives the number of its blocks. If those are too many, the
    /// offsets mean nothing.
    pub fn new(
        cx: &Context<'_>,
        patterns: [Pattern<'_>; 2],
        offsets: ViewMut<'_, i32>,
    ) -> Result<(Self, usize)> {
        let is_first_larger = patterns[0].blocks() >= patterns[1].blocks();
        let patterns = larger_first(is_first_larger, patterns);
        let [large, small] = patterns.map(|pattern| pattern.blocks());
        let words = (large + small) / WARP + 1;
        let repeat_words = small / WARP + 1;
        let mut union = Self {
            is_first_larger,
            place_bits: cx.zeros(words)?,
            place_starts: cx.array(words + 1)?,
            repeat_bits: cx.zeros(repeat_words)?,
            repeat_starts: cx.zeros(repeat_words + 1)?,
        };
        let merge = kernels::MergePatterns {
            patterns: sum_patterns(patterns),
            place_bits: union.place_bits.view_mut(),
            repeat_bits: union.repeat_bits.view_mut(),
            repeat_counts: union.repeat_starts.view_mut(),
        };
        cx.launch(tile_threads(small), merge)?;
        let count = kernels::CountBits {
            bits: union.place_bits.view(),
            words,
            counts: union.place_starts.view_mut(),
        };
        cx.launch(words + 1, count)?;
        scan::exclusive(cx, union.place_starts.view_mut())?;
        scan::exclusive(cx, union.repeat_starts.view_mut())?;
        let rows = offsets.len();
        cx.launch(
            rows,
            kernels::SumOffsets {
                patterns: sum_patterns(patterns),
                marks: union.marks(),
                offsets,
            },
        )?;
        let repeats = cx.get(union.repeat_starts.view(), repeat_words)? as usize;
        Ok((union, large + small - repeats))
    }

    fn marks(&self) -> kernels::SumMarks<'_> {
        kernels::SumMarks {
            place_bits: self.place_bits.view(),
            place_starts: self.place_starts.view(),
            repeat_bits: self.repeat_bits.view(),
            repeat_starts: self.repeat_starts.view(),
        }
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        terms: [BlockRows<'_, T>; 2],
        factors: [T::Sum; 2],
        columns: ViewMut<'_, i32>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        let shape = terms[0].shape;
        let line = |own: BsrShape| match shape.order {
            order if order == own.order || shape.block_size() == 1 => 1,
            BlockOrder::RowMajor => shape.col_block_dim,
            BlockOrder::ColumnMajor => shape.row_block_dim,
        };
        let [large, small] = larger_first(self.is_first_larger, terms);
        let [large_factor, small_factor] = larger_first(self.is_first_larger, factors);
        let tile = (TILE_VALUES / shape.block_size()).clamp(1, TILE_PLACES);
        let sum = kernels::MatrixSum {
            large_factor,
            small_factor,
            patterns: sum_patterns([large.pattern(), small.pattern()]),
            marks: self.marks(),
            large_values: large.values,
            small_values: small.values,
            columns,
            values,
            block_size: shape.block_size(),
            large_line: line(large.shape),
            small_line: line(small.shape),
            tile,
        };
        let blocks = (large.blocks() + small.blocks()).div_ceil(tile);
        cx.launch_kernel(
            instance::<T>(kernels::SUM_MATRICES),
            Shape::blocks(blocks),
            &sum,
        )
    }
}
