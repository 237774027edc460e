//! When subdomains beat rows. The figures quoted were measured on an H200.

use crate::matrix::{MAX_INDEX, Pattern};
use crate::scalar::ElementType;

/// Below this, the GPU has too few subdomains to hide the latency of each.
const FEWEST_ENTRIES: usize = 1 << 21;

/// From this percentage of scattered blocks, gathering x once for a subdomain pays by itself. A mesh
/// of hexahedra at 39% gained a quarter, and a 27-point stencil at 4% lost a fifth.
const LEAST_SCATTER: usize = 35;

/// Local columns leave only bytes to gain. With 60 MB of values the two ways tied.
const LEAST_VALUE_BYTES: usize = 64 << 20;

/// A subdomain spends as much on each row as on a few blocks. With 7 doubles to a row it gained 7%,
/// and with 7 floats it lost 20%.
const LEAST_ROW_BYTES: usize = 52;

/// Which ways of storing subdomains are likely to be faster than rows.
pub(in crate::ops::spmv) struct Gains {
    pub by_half: bool,
    pub by_whole: bool,
}

/// Whether a matrix is of a kind that subdomains can hold, and large enough to gain by them.
pub(in crate::ops::spmv) fn may_suit_subdomains(
    pattern: Pattern<'_>,
    element: ElementType,
) -> bool {
    let shape = pattern.shape;
    shape.block_rows == shape.block_cols
        && shape.row_block_dim == shape.col_block_dim
        && element.size() == element.sum_size()
        && (FEWEST_ENTRIES..=MAX_INDEX).contains(&pattern.entries())
}

/// `scatter` is the percentage of adjacent blocks whose piece of x lies in a sector of its own.
pub(in crate::ops::spmv) fn subdomain_gains(
    pattern: Pattern<'_>,
    element: ElementType,
    scatter: usize,
) -> Gains {
    let value_bytes = pattern.entries() * element.size();
    // Blocks gather much of a sector as they are.
    let is_scattered = scatter >= LEAST_SCATTER && pattern.shape.block_size() == 1;
    let saves_bytes = value_bytes >= LEAST_VALUE_BYTES.max(LEAST_ROW_BYTES * pattern.shape.rows());
    Gains {
        by_half: is_scattered || saves_bytes,
        by_whole: is_scattered,
    }
}
