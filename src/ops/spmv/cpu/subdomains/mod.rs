//! Subdomains on the CPU. A thread takes one at a time, and multiplies it in its own cache.

mod blocks;
mod entries;
mod layout;
mod product;
mod values;

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use layout::Subdomain;
use product::{PIECE, Product, element_values};
pub(in crate::ops::spmv) use values::seems_symmetric;
use values::{Filling, Mirrors};

use super::Operands;
use crate::device::cpu::simd::SimdScalar;
use crate::device::cpu::{TaskArrays, for_each_chunk, map_parts, split_at_offsets, thread_count};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::ops::locality::{GroupSize, Nodes};
use crate::ops::spmv::subdomains::{Attempt, Sizes};
use crate::ops::spmv::{Symmetry, Vectors};
use crate::primitives::indices::span;

/// The mean nodes of a subdomain. Larger ones have smaller halos, and gained a tenth on two cores. But many
/// threads need many subdomains.
const MEAN_NODES: RangeInclusive<usize> = 512..=4096;
const ENOUGH_SUBDOMAINS: usize = 256;

/// A group with more is cut up, so that its halo too has 16-bit codes.
const MOST_NODES: usize = 1 << 14;

/// Halos of more than so many times the nodes show a graph that is no mesh.
const MOST_HALO_RATIO: usize = 6;

/// The limit on memory must leave room for the workspaces of so many threads.
const FEWEST_WORKSPACES: usize = 4;

pub(in crate::ops::spmv) struct Subdomains<T> {
    dim: usize,
    subdomains: Vec<Subdomain>,
    /// Where each one's values start, and then their number.
    starts: Vec<usize>,
    values: Array<T>,
    /// How a twin follows from its stored block, in half storage.
    mirrors: Option<Mirrors>,
    /// The values in the workspace of each of `threads`.
    local_values: usize,
    threads: usize,
}

impl<T: SimdScalar> Subdomains<T> {
    pub fn group_size(nodes: Nodes<'_>) -> GroupSize {
        let count = nodes.count() / ENOUGH_SUBDOMAINS;
        GroupSize::about(nodes, count.clamp(*MEAN_NODES.start(), *MEAN_NODES.end()))
    }

    /// They have no values yet.
    pub fn new(cx: &Context<'_>, attempt: Attempt<'_>) -> Result<Option<Self>> {
        let Attempt { nodes, groups, .. } = attempt;
        let is_half = attempt.symmetry.is_some();
        let offsets = groups.offsets.host();
        let members = |group| groups.members.host()[span(offsets, group)].chunks(MOST_NODES);
        let all_codes = TaskArrays::new(nodes.count());
        let subdomains = map_parts((0..offsets.len() - 1).flat_map(members), |members| {
            Subdomain::new(nodes, members, is_half, &mut all_codes.take()?)
        });
        let Some(mut subdomains) = subdomains.collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(None);
        };

        // The threads finish together if the small ones come last.
        subdomains.sort_by_key(|own| Reverse(own.blocks()));

        let dim = nodes.dim;
        let mut starts = vec![0];
        let mut value_count = 0;
        for subdomain in &subdomains {
            value_count += subdomain.blocks() * dim * dim;
            starts.push(value_count);
        }
        let most_nodes = subdomains.iter().map(|own| own.nodes.len() + 1).max();
        // Whole pages keep a thread's prefetches off the next one's lines.
        let local_values =
            (element_values(dim) * most_nodes.unwrap_or(1)).next_multiple_of(4096 / size_of::<T>());
        let bytes = table_bytes(&subdomains) + value_count * size_of::<T>();
        let workspaces = attempt.most_bytes.saturating_sub(bytes) / (local_values * size_of::<T>());
        let halo = listed_nodes(&subdomains) - nodes.count();
        if workspaces < FEWEST_WORKSPACES
            || halo > (nodes.blocks() / 4).min(MOST_HALO_RATIO * nodes.count())
        {
            return Ok(None);
        }
        Ok(Some(Self {
            dim,
            starts,
            values: cx.zeros(value_count + PIECE)?,
            mirrors: None,
            local_values,
            threads: thread_count().min(workspaces).min(subdomains.len()),
            subdomains,
        }))
    }

    /// Says whether the values have the symmetry, if there is one.
    pub fn take_values(
        &mut self,
        nodes: Nodes<'_>,
        stored: &[T],
        symmetry: Option<Symmetry>,
    ) -> Result<bool> {
        let filling = Filling {
            nodes,
            stored,
            symmetry,
        };
        let targets = split_at_offsets(self.values.host_mut(), self.starts[1..].iter().copied());
        let found = map_parts(self.subdomains.iter().zip(targets), |(own, target)| {
            filling.fill(own, target)
        });
        let mut mirrors = Mirrors::of(symmetry);
        for own in found {
            mirrors = mirrors.and(own?);
        }
        self.mirrors = symmetry.map(|_| mirrors);
        Ok(mirrors.exist())
    }

    pub fn sizes(&self) -> Sizes {
        Sizes {
            subdomains: self.subdomains.len(),
            nodes: listed_nodes(&self.subdomains),
            values: self.values.len() - PIECE,
            bytes: table_bytes(&self.subdomains) + self.values.bytes(),
        }
    }

    pub fn workspace_bytes(&self) -> usize {
        self.threads * self.local_values * size_of::<T>()
    }

    /// The vectors and the workspace are long enough.
    pub fn run(&self, vectors: Vectors<'_, T>, workspace: ViewMut<'_, u8>) {
        let operands = Operands::new(vectors);
        let workspace = workspace.slice(..self.workspace_bytes()).cast().host();
        let next = AtomicUsize::new(0);
        for_each_chunk(workspace, self.local_values, |_, local| {
            let mut number = next.fetch_add(1, Relaxed);
            while let Some(subdomain) = self.subdomains.get(number) {
                let next_number = next.fetch_add(1, Relaxed);
                // Each node is the own node of one subdomain, and each of those is drawn once.
                T::run(&Product {
                    subdomain,
                    dim: self.dim,
                    values: &self.values.host()[self.starts[number]..],
                    mirrors: self.mirrors,
                    operands: &operands,
                    next_nodes: self
                        .subdomains
                        .get(next_number)
                        .map_or(&[], |next| &next.nodes),
                    local,
                });
                number = next_number;
            }
        });
    }
}

fn listed_nodes(subdomains: &[Subdomain]) -> usize {
    subdomains.iter().map(|own| own.nodes.len()).sum()
}

fn table_bytes(subdomains: &[Subdomain]) -> usize {
    subdomains.iter().map(Subdomain::bytes).sum()
}
