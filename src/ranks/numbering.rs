//! Global numbers of 64 bits, and the local numbers of 32 bits that stand for them on one rank.
//!
//! A node is a block row. A rank numbers its own nodes from zero, and after them its ghosts: the
//! nodes of other ranks that its rows refer to.

use std::collections::HashMap;
use std::ops::Range;

use super::Ranks;
use crate::error::{Error, Result, append};

/// The ranges of nodes that the ranks own, one after another.
#[derive(Clone, Debug)]
pub(crate) struct Partition {
    /// Where each range starts, and the last one's end.
    starts: Vec<u64>,
    rank: usize,
}

impl Partition {
    /// Each rank has so many nodes.
    pub fn new(ranks: &Ranks, nodes: usize) -> Result<Self> {
        let counts = ranks.gather(&[nodes as u64], ranks.own(), ranks.count())?;
        Ok(Self::from_counts(0, &counts, ranks.own()))
    }

    pub fn from_counts(first: u64, counts: &[u64], rank: usize) -> Self {
        let ends = counts.iter().scan(first, |end, count| {
            *end += count;
            Some(*end)
        });
        Self {
            starts: [first].into_iter().chain(ends).collect(),
            rank,
        }
    }

    pub fn all(&self) -> Range<u64> {
        self.starts[0]..self.starts[self.starts.len() - 1]
    }

    pub fn total(&self) -> usize {
        (self.all().end - self.all().start) as usize
    }

    pub fn of_rank(&self, rank: usize) -> Range<u64> {
        self.starts[rank]..self.starts[rank + 1]
    }

    pub fn own(&self) -> Range<u64> {
        self.of_rank(self.rank)
    }

    pub fn own_count(&self) -> usize {
        (self.own().end - self.own().start) as usize
    }

    /// The local number of a node of this rank's.
    pub fn own_place(&self, node: u64) -> Option<i32> {
        let own = self.own();
        own.contains(&node).then(|| (node - own.start) as i32)
    }

    pub fn owner(&self, node: u64) -> usize {
        self.starts.partition_point(|&start| start <= node) - 1
    }
}

/// The nodes that a rank knows. A new ghost changes no earlier number.
#[derive(Clone)]
pub(crate) struct Numbering {
    pub partition: Partition,
    ghosts: Vec<u64>,
    places: HashMap<u64, i32>,
}

impl Numbering {
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            ghosts: Vec::new(),
            places: HashMap::new(),
        }
    }

    pub fn ghosts(&self) -> &[u64] {
        &self.ghosts
    }

    pub fn own_count(&self) -> usize {
        self.partition.own_count()
    }

    /// Its own nodes and its ghosts.
    pub fn count(&self) -> usize {
        self.own_count() + self.ghosts.len()
    }

    pub fn global(&self, local: i32) -> u64 {
        match (local as usize).checked_sub(self.own_count()) {
            None => self.partition.own().start + local as u64,
            Some(ghost) => self.ghosts[ghost],
        }
    }

    pub fn find(&self, node: u64) -> Option<i32> {
        let own = self.partition.own_place(node);
        own.or_else(|| self.places.get(&node).copied())
    }

    /// The local number of a node, which becomes a ghost if it is new.
    pub fn admit(&mut self, node: u64) -> Result<i32> {
        if let Some(local) = self.find(node) {
            return Ok(local);
        }
        let local = i32::try_from(self.count() + 1).map_err(|_| {
            let problem = "refers to more than 2^31 - 1 columns on one rank; use more ranks";
            Error::argument("matrix", problem)
        })? - 1;
        let exhausted = |_| Error::host_memory(size_of_val(&self.ghosts[..]));
        self.places.try_reserve(1).map_err(exhausted)?;
        append(&mut self.ghosts, &[node])?;
        self.places.insert(node, local);
        Ok(local)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BIG: u64 = 2_000_000_000;

    #[test]
    fn owners_are_found_past_32_bits_and_ranks_may_own_nothing() {
        let partition = Partition::from_counts(0, &[0, BIG, BIG, 0, 0, BIG, 7, 0], 6);
        assert_eq!(partition.total() as u64, 3 * BIG + 7);
        assert_eq!(partition.own(), 3 * BIG..3 * BIG + 7);
        let nodes = [0, BIG - 1, BIG, 2 * BIG, 1 << 32, 3 * BIG - 1, 3 * BIG + 6];
        assert_eq!(
            nodes.map(|node| partition.owner(node)),
            [1, 1, 2, 5, 5, 5, 6]
        );
    }

    #[test]
    fn nodes_that_share_their_low_bits_stay_apart() {
        let mut numbering = Numbering::new(Partition::from_counts(0, &[BIG, BIG, BIG, 7], 3));
        let own = 3 * BIG + 2;
        let nodes = [own - (1 << 32), own, 5 + (1 << 32), 5, own - (1 << 32)];
        let locals = nodes.map(|node| numbering.admit(node).unwrap());
        assert_eq!(locals, [7, 2, 8, 9, 7]);
        assert_eq!(locals.map(|local| numbering.global(local)), nodes);
        assert_eq!(numbering.find(6), None);
    }
}
