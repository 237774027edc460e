//! From vertex ids to their ranks.

use crate::device::cpu::map_parts;
use crate::error::{Result, append, filled, reserve};

/// The ids that one task looks up.
const CHUNK: usize = 1 << 16;

/// The distinct ids, sorted, and the place among them of each end of each edge.
pub(crate) fn in_order(ids: [&[i64]; 2]) -> Result<(Vec<i64>, [Vec<i32>; 2])> {
    let all = || ids.into_iter().flatten().copied();
    let least = all().min().unwrap_or(0);
    let most = all().max().unwrap_or(0);
    let mut distinct = Vec::new();
    // A table over the range of the ids is much faster, and is used where it is no larger than the
    // edges.
    let ends = if most.abs_diff(least) < 4 * ids[0].len() as u64 {
        let mut table = filled(0, most.abs_diff(least) as usize + 1)?;
        all().for_each(|id| table[(id - least) as usize] = 1);
        reserve(
            &mut distinct,
            table.iter().filter(|&&used| used == 1).count(),
        )?;
        for (rank, id) in table
            .iter_mut()
            .zip(least..=most)
            .filter(|(used, _)| **used == 1)
        {
            *rank = distinct.len() as i32;
            distinct.push(id);
        }
        ids.map(|ids| ranks(ids, |id| table[(id - least) as usize]))
    } else {
        ids.iter().try_for_each(|ids| append(&mut distinct, ids))?;
        distinct.sort_unstable();
        distinct.dedup();
        distinct.shrink_to_fit();
        ids.map(|ids| {
            ranks(ids, |id| {
                distinct.partition_point(|&other| other < id) as i32
            })
        })
    };
    let [sources, targets] = ends;
    Ok((distinct, [sources?, targets?]))
}

fn ranks(ids: &[i64], rank: impl Fn(i64) -> i32 + Sync) -> Result<Vec<i32>> {
    let mut ranks = filled(0, ids.len())?;
    map_parts(
        ranks.chunks_mut(CHUNK).zip(ids.chunks(CHUNK)),
        |(ranks, ids)| {
            ranks
                .iter_mut()
                .zip(ids)
                .for_each(|(to, &id)| *to = rank(id));
        },
    )
    .for_each(drop);
    Ok(ranks)
}
