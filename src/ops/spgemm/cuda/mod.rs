//! The launches of kernels/spgemm.

mod blocks;
mod groups;
mod lookups;
mod pattern;
mod values;

pub(super) use blocks::BlockSchedule;
pub(super) use groups::Groups;
pub(super) use lookups::{look_up, suits_lookups};
pub(super) use pattern::{Bins, count};
pub(super) use values::{Schedule, tiny_rows};

use crate::device::cuda::table::WARP;
use crate::device::cuda::{Shape, kernels};
use crate::matrix::Pattern;

/// A warp, and so much shared memory, for each task. On an H100, one to eight warps to a block ran
/// within 4% of each other.
fn warps(tasks: usize, shared_bytes: usize) -> Shape {
    const WARPS: usize = 2;
    Shape::new(tasks * WARP, WARPS * WARP).with_shared_bytes(WARPS * shared_bytes)
}

fn factor_patterns<'a>(a: Pattern<'a>, b: Pattern<'a>) -> kernels::FactorPatterns<'a> {
    kernels::FactorPatterns {
        a_offsets: a.offsets,
        a_columns: a.columns,
        b_offsets: b.offsets,
        b_columns: b.columns,
    }
}
