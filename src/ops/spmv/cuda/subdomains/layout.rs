//! Lays out subdomains from groups of nodes, with kernels/subdomains/build.cuh.

use crate::device::cuda::Shape;
use crate::device::cuda::kernels::{self, Slice, Subdomain, SubdomainTotals};
use crate::device::cuda::table::WARP;
use crate::device::{Array, Context, OptionalArray};
use crate::error::Result;
use crate::ops::locality::{Groups, Nodes};

/// The arrays of kernels/subdomains/layout.cuh.
pub(super) struct Layout {
    table: Array<Subdomain>,
    slices: Array<Slice>,
    nodes: Array<i32>,
    words: Array<u32>,
    codes: Array<u16>,
    /// Only half storage has them.
    pub lower_bits: Option<Array<u32>>,
    pub totals: SubdomainTotals,
}

impl Layout {
    /// `None` if the subdomains' halos hold more than a node for every four blocks, or if half storage
    /// meets a pattern that is not symmetric.
    pub fn new(
        cx: &Context<'_>,
        nodes: Nodes<'_>,
        groups: &Groups,
        is_half: bool,
        most_elements: usize,
    ) -> Result<Option<Self>> {
        let most_halo = nodes.blocks() / 4;
        let group_count = groups.offsets.len() - 1;
        let subdomains = 4 * group_count;
        let slices = nodes.count() / WARP + subdomains;
        let lengths = [
            subdomains,
            slices,
            nodes.count() + most_halo,
            nodes.blocks() + nodes.blocks() / 4,
        ];
        let [Ok(subdomains), Ok(slices), Ok(listed), Ok(blocks)] = lengths.map(i32::try_from)
        else {
            return Ok(None);
        };
        let room = SubdomainTotals {
            subdomains,
            slices,
            nodes: listed,
            blocks,
            most_elements: most_elements as i32,
            has_failed: 0,
        };
        let mut layout = Self {
            table: cx.array(subdomains as usize)?,
            slices: cx.array(slices as usize)?,
            nodes: cx.array(listed as usize)?,
            words: cx.array(slices as usize * WARP)?,
            // Their padding is copied below, though no kernel reads it.
            codes: cx.zeros(blocks as usize)?,
            // A row with no blocks may read the word after the last.
            lower_bits: is_half
                .then(|| cx.zeros(nodes.blocks() / 32 + 1))
                .transpose()?,
            totals: room,
        };
        let [used] = cx.counters(|used| {
            let build = kernels::SubdomainBuild {
                rows: nodes.on_gpu(),
                group_offsets: groups.offsets.view(),
                members: groups.members.view(),
                places: groups.places.view(),
                table: layout.table.view_mut(),
                slices: layout.slices.view_mut(),
                nodes: layout.nodes.view_mut(),
                words: layout.words.view_mut(),
                codes: layout.codes.view_mut(),
                lower_bits: layout
                    .lower_bits
                    .as_mut()
                    .map(Array::view_mut)
                    .unwrap_or_default(),
                used,
                room,
                is_half,
            };
            cx.launch(
                Shape::blocks(group_count),
                kernels::BuildSubdomains { build },
            )
        })?;
        if used.has_failed != 0 {
            return Ok(None);
        }
        let slices = used.slices as usize;
        Ok(Some(Self {
            table: cx.duplicate(layout.table.view().slice(..used.subdomains as usize))?,
            slices: cx.duplicate(layout.slices.view().slice(..slices))?,
            nodes: cx.duplicate(layout.nodes.view().slice(..used.nodes as usize))?,
            words: cx.duplicate(layout.words.view().slice(..slices * WARP))?,
            codes: cx.duplicate(layout.codes.view().slice(..used.blocks as usize))?,
            lower_bits: layout.lower_bits,
            totals: used,
        }))
    }

    pub fn is_half(&self) -> bool {
        self.lower_bits.is_some()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
            + self.slices.bytes()
            + self.nodes.bytes()
            + self.words.bytes()
            + self.codes.bytes()
            + self.lower_bits.bytes()
    }

    pub fn on_gpu(&self) -> kernels::Subdomains<'_> {
        kernels::Subdomains {
            table: self.table.view(),
            slices: self.slices.view(),
            nodes: self.nodes.view(),
            words: self.words.view(),
            codes: self.codes.view(),
            is_half: self.is_half(),
        }
    }
}
