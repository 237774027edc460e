//! How the set-up walks a level's pattern, on either device. A node is a block row.

use std::ops::Range;

use crate::device::cpu::{for_each_chunk, map_parts};
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::matrix::{BsrShape, MAX_INDEX, Pattern};
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::scalar::Scalar;

/// The most unknowns of a node, and so the most modes too.
pub(super) const LARGEST_NODE: usize = 8;

/// The nodes of one CPU task.
pub(super) const TASK_NODES: usize = 2048;

/// A row is dense if it has more blocks than this, and so many times the mean.
const LEAST_DENSE_ROW: usize = 1024;
const DENSE_RATIO: usize = 16;

/// A canonical pattern whose dense rows look empty. Those would keep the other threads waiting, and
/// would fill in the coarse levels.
#[derive(Clone, Copy)]
pub(super) struct NodeRows<'a> {
    pub pattern: Pattern<'a>,
    /// The rows that are walked. Those of ghosts may follow them.
    count: usize,
    longest: usize,
}

impl<'a> NodeRows<'a> {
    pub fn new(pattern: Pattern<'a>) -> Self {
        let longest = LEAST_DENSE_ROW.max(DENSE_RATIO * pattern.mean_row_length());
        Self {
            pattern,
            count: pattern.shape.block_rows,
            longest: longest.min(MAX_INDEX),
        }
    }

    /// With the dense rows as they are.
    pub fn whole(pattern: Pattern<'a>) -> Self {
        Self {
            pattern,
            count: pattern.shape.block_rows,
            longest: MAX_INDEX,
        }
    }

    pub fn first(self, count: usize) -> Self {
        Self { count, ..self }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The threads of a kernel in which a lane takes about `blocks_per_lane` of a row, and its view
    /// of the rows.
    pub fn shared(&self, blocks_per_lane: usize) -> (usize, kernels::NodeRows<'a>) {
        self.with_lanes(self.pattern.mean_row_length().div_ceil(blocks_per_lane))
    }

    /// The same with at least so many lanes to a node, up to a warp.
    pub fn with_lanes(&self, lanes: usize) -> (usize, kernels::NodeRows<'a>) {
        let lanes = lanes.next_power_of_two().min(WARP);
        let rows = kernels::NodeRows {
            offsets: self.pattern.offsets,
            columns: self.pattern.columns,
            nodes: self.count(),
            lanes_log2: lanes.ilog2() as usize,
            longest: self.longest,
        };
        (self.count() * lanes, rows)
    }

    pub fn host(&self) -> HostRows<'a> {
        let (offsets, columns) = self.pattern.host();
        HostRows {
            offsets,
            columns,
            longest: self.longest,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct HostRows<'a> {
    pub offsets: &'a [i32],
    pub columns: &'a [i32],
    longest: usize,
}

impl HostRows<'_> {
    pub fn is_dense(&self, node: usize) -> bool {
        span(self.offsets, node).len() > self.longest
    }

    #[inline(always)]
    pub fn span(&self, node: usize) -> Range<usize> {
        let blocks = span(self.offsets, node);
        if blocks.len() > self.longest {
            blocks.start..blocks.start
        } else {
            blocks
        }
    }

    /// The place and the column of each block of a row.
    #[inline(always)]
    pub fn blocks(&self, node: usize) -> impl Iterator<Item = (usize, usize)> {
        let blocks = self.span(node);
        let columns = self.columns[blocks.clone()].iter();
        blocks.zip(columns.map(|&column| column as usize))
    }

    /// The place of a block, even in a dense row.
    pub fn find(&self, row: usize, column: usize) -> Option<usize> {
        let blocks = span(self.offsets, row);
        let found = self.columns[blocks.clone()].binary_search(&(column as i32));
        found.ok().map(|place| blocks.start + place)
    }
}

/// Runs `task` on each node's `unit` items, on any threads.
pub(super) fn for_each_node<T: Send>(
    items: &mut [T],
    unit: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) {
    for_each_chunk(items, TASK_NODES * unit, |range, chunk| {
        (range.start / unit..)
            .zip(chunk.chunks_exact_mut(unit))
            .for_each(|(node, own)| task(node, own));
    });
}

/// The same for an array with `unit` items for each block under these offsets.
pub(super) fn for_each_row<T: Send>(
    items: &mut [T],
    offsets: &[i32],
    unit: usize,
    task: impl Fn(usize, &mut [T]) + Sync,
) {
    let parts = row_parts(offsets);
    let targets = split_by_rows(items, offsets, &parts, unit);
    map_parts(parts.iter().zip(targets), |(part, mut rest)| {
        for row in part.clone() {
            let own = rest.split_off_mut(..span(offsets, row).len() * unit);
            task(row, own.expect("the part holds its rows"));
        }
    })
    .for_each(drop);
}

/// A pattern that the hierarchy owns.
pub(super) struct OwnedPattern {
    pub shape: BsrShape,
    pub rows: Compressed,
}

impl OwnedPattern {
    pub fn view(&self) -> Pattern<'_> {
        Pattern {
            shape: self.shape,
            offsets: self.rows.offsets.view(),
            columns: self.rows.columns.view(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.rows.offsets.bytes() + self.rows.columns.bytes()
    }
}

/// The top half of a number's modulus. These keys order as the moduli do, with NaN last, so kernels
/// can take their maxima as integers.
pub(super) fn size_key(size: f64) -> u32 {
    (size.abs().to_bits() >> 32) as u32
}

/// The size that has this key, to six digits.
pub(super) fn size_of_key(key: u32) -> f64 {
    f64::from_bits(u64::from(key) << 32)
}

#[inline(always)]
pub(super) fn from_real<T: Scalar>(value: f64) -> T {
    T::from_complex(value.into())
}

#[inline(always)]
pub(super) fn sum_of<T: Scalar>(count: usize, term: impl Fn(usize) -> T) -> T {
    (0..count).fold(T::zero(), |sum, i| sum + term(i))
}

/// Evaluates `$body` with `$n` as a constant if it is 1, so that its loops vanish.
macro_rules! with_known_size {
    ($n:ident, $body:expr) => {
        if $n == 1 {
            let $n = 1;
            $body
        } else {
            $body
        }
    };
}
pub(super) use with_known_size;
