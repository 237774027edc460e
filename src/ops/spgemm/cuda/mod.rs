//! The launches of kernels/spgemm.

mod pattern;
mod values;

pub(super) use pattern::{Bins, count};
pub(super) use values::{Run, Schedule};

use super::Factors;
use crate::device::cuda::table::WARP;
use crate::device::cuda::{Function, Launch};
use crate::error::Result;

/// A launch with a warp, and so much shared memory, for each task. On an H100, one to eight warps to a block ran
/// within 4% of each other.
fn warps(function: Function, tasks: usize, shared_bytes: usize) -> Result<Launch> {
    const WARPS: usize = 2;
    Ok(Launch { shared_bytes: WARPS * shared_bytes, ..Launch::new(function, tasks * WARP, WARPS * WARP)? })
}

impl Factors<'_, '_> {
    fn addresses(self) -> [usize; 4] {
        [&self.a.offsets, &self.a.columns, &self.b.offsets, &self.b.columns].map(|array| array.address())
    }
}
