//! Cuts a matrix's nodes into compact groups, with kernels/subdomains/grow.cuh. It depends on the
//! pattern alone.

use super::nodes::Nodes;
use crate::device::cuda::{Shape, kernels};
use crate::device::{Array, Context};
use crate::error::Result;
use crate::primitives::indices::{Gather, Scatter, count_from, offsets_from_rows};
use crate::primitives::sort;

/// These mirror kernels/subdomains/layout.cuh and grow.cuh.
const MOST_BLOCKS: usize = 14336;
const MOST_ROWS: [usize; 3] = [1024, 1024, 768];
const MOST_LEVELS: usize = 48;
const GROWTH_NODES: usize = 1024;

/// The levels that are queued before the host looks at their sizes.
const LEVELS_AT_ONCE: usize = 6;

/// The nodes in compact groups, most of which fit one subdomain.
pub(super) struct Groups {
    pub offsets: Array<i32>,
    pub members: Array<i32>,
    /// Of each node among the members.
    pub places: Array<i32>,
    pub most_elements: usize,
}

impl Groups {
    /// `None` if the graph is no mesh: its cells fill up within a few steps, and are all surface.
    pub fn new(cx: &Context<'_>, nodes: Nodes<'_>, most_elements: usize) -> Result<Option<Self>> {
        let count = nodes.count();
        let mean_row = nodes.blocks().div_ceil(count);
        // A row weighs its blocks and a few more, and takes about 0.4 of that in elements. Short rows
        // weigh more, so that a subdomain does not get too many.
        let most_weight = MOST_BLOCKS.min(most_elements * 11 / 5);
        let least_weight = most_weight.div_ceil(MOST_ROWS[nodes.dim - 1] * 15 / 16);
        let row_weight = (least_weight + 1).saturating_sub(mean_row).max(3);
        // Cells vary in size. Means from 45 to 65% of the most gave products of one speed.
        let spacing = (most_weight * 55 / 100 / (mean_row + row_weight)).max(1);
        let cells = count.div_ceil(spacing);
        if cells >= 1 << 24 {
            return Ok(None);
        }
        let mut labels = cx.array(count)?;
        let seed = kernels::SeedCells {
            nodes: count,
            spacing,
            labels: labels.view_mut(),
        };
        cx.launch(count, seed)?;

        let mut weights = cx.zeros(cells * MOST_LEVELS)?;
        let mut level_sizes = cx.zeros::<i32>(MOST_LEVELS)?;
        let mut levels = 0;
        while levels < MOST_LEVELS {
            let more = if levels == 0 { 2 } else { 1 } * LEVELS_AT_ONCE;
            for level in levels..levels + more {
                let grow = kernels::GrowCells {
                    rows: nodes.on_gpu(),
                    level,
                    row_weight,
                    labels: labels.view_mut(),
                    weights: weights.view_mut(),
                    level_sizes: level_sizes.view_mut(),
                };
                cx.launch(Shape::blocks(count.div_ceil(GROWTH_NODES)), grow)?;
            }
            levels += more;
            let sizes = cx.download(level_sizes.view())?;
            if expands_like_a_tree(&sizes, nodes.blocks() / count) {
                return Ok(None);
            }
            if (sizes[levels - 1] as usize) < count / 128 {
                break;
            }
        }

        let mut core_levels = cx.array(cells)?;
        let mut part_weights = cx.array(2 * cells)?;
        let split = kernels::SplitCells {
            weights: weights.view(),
            cells,
            levels,
            most_weight,
            core_levels: core_levels.view_mut(),
            part_weights: part_weights.view_mut(),
        };
        cx.launch(cells, split)?;
        let label = kernels::LabelParts {
            rows: nodes.on_gpu(),
            core_levels: core_levels.view(),
            levels,
            row_weight,
            spacing,
            labels: labels.view_mut(),
            part_weights: part_weights.view_mut(),
        };
        cx.launch(count, label)?;

        let mut parts = cx.download(part_weights.view())?;
        let group_count = pack(&mut parts, most_weight as i32);
        let mut keys = cx.array(count)?;
        let gather = Gather {
            order: labels.view(),
            unit: 1,
        };
        gather.run(cx, cx.upload(&parts)?.view(), keys.view_mut())?;
        let sorted = sort::stable(cx, keys.view(), group_count)?;
        let offsets = offsets_from_rows(cx, sorted.keys.view(), group_count)?;
        let mut numbers = sorted.keys;
        count_from(cx, 0, 1, numbers.view_mut())?;
        let mut places = labels;
        let members = sorted.partners;
        let scatter = Scatter {
            places: members.view(),
            may_repeat: false,
        };
        scatter.run(cx, numbers.view(), places.view_mut())?;
        Ok(Some(Self {
            offsets,
            members,
            places,
            most_elements,
        }))
    }
}

/// Replaces each part's weight with the number of its group, and counts the groups. Those weigh
/// nearly `most_weight` each, so that thread blocks fill their shared memory. Each part goes where
/// it fits best among the latest few groups, which keeps neighbours in x near each other.
fn pack(parts: &mut [i32], most_weight: i32) -> usize {
    const OPEN_GROUPS: usize = 6;
    // The room that is left in each, and its number.
    let mut open = [(-1, 0); OPEN_GROUPS];
    let mut groups = 0;
    for part in parts.iter_mut().filter(|weight| **weight > 0) {
        let fitting = (0..OPEN_GROUPS).filter(|&place| open[place].0 >= *part);
        let place = fitting
            .min_by_key(|&place| open[place].0)
            .unwrap_or_else(|| {
                let fullest = (0..OPEN_GROUPS)
                    .min_by_key(|&place| open[place].0)
                    .unwrap_or(0);
                open[fullest] = (most_weight, groups);
                groups += 1;
                fullest
            });
        open[place].0 -= *part;
        *part = open[place].1;
    }
    groups as usize
}

/// In a mesh, the neighbours of a node are mostly each other's, or share theirs. In a random graph
/// nearly every edge leads to a new node, until there are none.
fn expands_like_a_tree(level_sizes: &[i32], mean_row: usize) -> bool {
    mean_row > 7 && 3 * level_sizes[2] as usize > 2 * mean_row * level_sizes[1] as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fill_groups_and_only_a_heavy_one_overfills_its_own() {
        let mut parts = [6, 7, 0, 3, 4, 25, 1];
        assert_eq!(pack(&mut parts, 10), 4);
        assert_eq!(parts, [0, 1, 0, 1, 0, 2, 3]);
    }
}
