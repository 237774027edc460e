//! Grows cells with kernels/locality/grow.cuh, and packs them into groups of like weights.

use std::ops::Range;

use super::{GroupSize, Groups, expands_like_a_tree};
use crate::device::Context;
use crate::device::cuda::{Shape, kernels};
use crate::error::Result;
use crate::ops::locality::Nodes;
use crate::primitives::indices::{Gather, Scatter, count_from, offsets_from_rows};
use crate::primitives::sort;

/// These mirror the kernels' constants.
const MOST_LEVELS: usize = 48;
const GROWTH_NODES: usize = 1024;

/// The levels that are queued before the host looks at their sizes.
const LEVELS_AT_ONCE: usize = 6;

pub(super) fn groups(
    cx: &Context<'_>,
    nodes: Nodes<'_>,
    size: GroupSize,
) -> Result<Option<Groups>> {
    let GroupSize {
        most_weight,
        row_weight,
    } = size;
    let count = nodes.count();
    let spacing = size.spacing(nodes);
    let cells = count.div_ceil(spacing);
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
        if expands_like_a_tree(nodes, sizes[1] as usize, sizes[2] as usize) {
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
    let PackedGroups { group_count, heavy } = pack(&mut parts, most_weight as i32);
    let mut keys = cx.array(count)?;
    let gather = Gather {
        order: labels.view(),
        unit: 1,
    };
    gather.run(cx, cx.upload(&parts)?.view(), keys.view_mut())?;
    let sorted = sort::stable(cx, keys.view(), group_count)?;
    let mut offsets = offsets_from_rows(cx, sorted.keys.view(), group_count)?;
    if !heavy.is_empty() {
        let mut starts = cx.download(offsets.view())?;
        heavy
            .into_iter()
            .for_each(|groups| share_evenly(&mut starts[groups.start..=groups.end]));
        offsets = cx.upload(&starts)?;
    }
    let mut numbers = sorted.keys;
    count_from(cx, 0, 1, numbers.view_mut())?;
    let mut places = labels;
    let members = sorted.partners;
    let scatter = Scatter {
        places: members.view(),
        may_repeat: false,
    };
    scatter.run(cx, numbers.view(), places.view_mut())?;
    Ok(Some(Groups {
        offsets,
        members,
        places,
    }))
}

struct PackedGroups {
    group_count: usize,
    /// The groups of each part that is too heavy for one. Such a part is given the first one's number.
    heavy: Vec<Range<usize>>,
}

/// Replaces each part's weight with the number of its group. Those weigh nearly `most_weight` each, so
/// that thread blocks fill their shared memory. Each part goes where it fits best among the latest few
/// groups, which keeps neighbours in x near each other.
fn pack(parts: &mut [i32], most_weight: i32) -> PackedGroups {
    const OPEN_GROUPS: usize = 6;
    // The room that is left in each, and its number.
    let mut open = [(-1, 0); OPEN_GROUPS];
    let mut groups = 0;
    let mut heavy = Vec::new();
    for part in parts.iter_mut().filter(|weight| **weight > 0) {
        if *part > most_weight {
            let first = groups;
            groups += (*part - 1) / most_weight + 1;
            heavy.push(first as usize..groups as usize);
            *part = first;
            continue;
        }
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
    PackedGroups {
        group_count: groups as usize,
        heavy,
    }
}

/// Spaces offsets evenly between the first and the last.
fn share_evenly(offsets: &mut [i32]) {
    let groups = offsets.len() - 1;
    let first = offsets[0];
    let members = (offsets[groups] - first) as usize;
    for (group, offset) in offsets.iter_mut().enumerate() {
        *offset = first + (members * group / groups) as i32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fill_groups_and_a_heavy_one_is_shared_among_several() {
        let mut parts = [6, 7, 0, 3, 4, 25, 1];
        let packing = pack(&mut parts, 10);
        assert_eq!(packing.group_count, 6);
        assert_eq!(packing.heavy, [Range { start: 2, end: 5 }]);
        assert_eq!(parts, [0, 1, 0, 1, 0, 2, 5]);
        let mut offsets = [10, 21, 21, 21];
        share_evenly(&mut offsets);
        assert_eq!(offsets, [10, 13, 17, 21]);
    }
}
