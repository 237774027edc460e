//! When subdomains beat rows. The figures quoted were measured on an H200, unless they are the CPU's.

use crate::device::Backend;
use crate::matrix::{MAX_INDEX, Pattern};
use crate::ops::locality::Nodes;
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

/// On two cores, half storage of blocks gained 5 to 50% from this size on. Below it, rows stay in cache.
/// Single entries gained at every size, since their gathers are dear.
const LEAST_CPU_BLOCK_BYTES: usize = 32 << 20;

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
    backend: Backend,
    pattern: Pattern<'_>,
    element: ElementType,
    scatter: usize,
) -> Gains {
    let value_bytes = pattern.entries() * element.size();
    // Blocks gather much of a sector as they are.
    let is_scattered = scatter >= LEAST_SCATTER && pattern.shape.block_size() == 1;
    let saves_bytes = match backend {
        Backend::Cpu => pattern.shape.block_size() == 1 || value_bytes >= LEAST_CPU_BLOCK_BYTES,
        _ => value_bytes >= LEAST_VALUE_BYTES.max(LEAST_ROW_BYTES * pattern.shape.rows()),
    };
    Gains {
        by_half: is_scattered || saves_bytes,
        by_whole: is_scattered,
    }
}

/// The unknowns of a node, for a matrix whose largest blocks have `natural_dim`. The CPU's rows multiply
/// any blocks faster than its subdomains multiply single entries.
pub(in crate::ops::spmv) fn node_dim(backend: Backend, natural_dim: usize) -> Option<usize> {
    let divides = |&dim: &usize| natural_dim.is_multiple_of(dim);
    match backend {
        Backend::Cpu if natural_dim > 1 => [4, 3, 2].into_iter().find(divides),
        _ => [3, 2, 1].into_iter().find(divides),
    }
}

/// Whether half storage is likely to stay within its limit of memory. A GPU's subdomains hold few long
/// rows, so that many pairs cross between them, and uneven rows of single entries need padding too.
/// Quadratic tetrahedra and hexahedra, with 25 to 28 to a row on average, took 69 to 75%.
pub(in crate::ops::spmv) fn may_fit_half(
    backend: Backend,
    nodes: Nodes<'_>,
    longest_row: usize,
) -> bool {
    let mean_row = nodes.mean_row();
    backend == Backend::Cpu || nodes.dim > 1 || mean_row < 24 || longest_row < 2 * mean_row
}
