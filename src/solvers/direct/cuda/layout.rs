//! Where each front lies in a GPU's memory, as kernels/direct/fronts.cuh describes.

use crate::device::cuda::kernels::FrontLayout;
use crate::error::{Result, reserve};
use crate::solvers::direct::analysis::{AssemblyTree, Front};

/// Mirrors `kFrontTile`.
pub(super) const TILE: usize = 64;

impl Front {
    pub(super) fn pivot_tiles(&self) -> usize {
        self.pivots.div_ceil(TILE)
    }

    pub(super) fn tiles(&self) -> usize {
        self.pivot_tiles() + self.border.len().div_ceil(TILE)
    }

    fn tile_start(&self, tile: usize) -> usize {
        match tile.checked_sub(self.pivot_tiles()) {
            None => tile * TILE,
            Some(in_border) => self.pivots + in_border * TILE,
        }
    }

    fn factor_len(&self) -> usize {
        let panels = (0..self.pivots).step_by(TILE);
        panels
            .map(|first| TILE.min(self.pivots - first) * (self.rows() - first))
            .sum()
    }

    fn update_len(&self) -> usize {
        self.border.len() * (self.border.len() + 1) / 2
    }
}

/// The numbers that one side needs.
#[derive(Clone, Copy)]
pub(super) struct Lengths {
    pub factors: usize,
    /// Even levels put their updates at the start of this, and odd ones at its end.
    pub updates: usize,
    /// The rows of all fronts.
    pub rows: usize,
}

impl Lengths {
    pub fn new(tree: &AssemblyTree) -> Self {
        let mut updates = 0;
        let mut earlier = 0;
        for level in &tree.levels {
            let own = tree.fronts[level.clone()]
                .iter()
                .map(Front::update_len)
                .sum();
            updates = (own + std::mem::replace(&mut earlier, own)).max(updates);
        }
        Self {
            factors: tree.fronts.iter().map(Front::factor_len).sum(),
            updates,
            rows: tree.fronts.iter().map(Front::rows).sum(),
        }
    }
}

/// Each front's layout, and the bounds that those point into.
pub(super) fn lay_out(
    tree: &AssemblyTree,
    lengths: Lengths,
) -> Result<(Vec<FrontLayout>, Vec<i32>)> {
    let mut layouts = Vec::new();
    reserve(&mut layouts, tree.fronts.len())?;
    let mut bounds = Vec::new();
    let mut factor = 0;
    let mut work = 0;
    for (number, level) in tree.levels.iter().enumerate() {
        let mut updates = 0;
        for front in &tree.fronts[level.clone()] {
            let update = match number % 2 {
                0 => updates,
                _ => lengths.updates - updates - front.update_len(),
            };
            layouts.push(FrontLayout {
                factor: factor as i64,
                update: update as i64,
                border: front.border.start as i64,
                bounds: bounds.len() as i64,
                work: work as i64,
                first: front.first as i32,
                pivots: front.pivots as i32,
                rows: front.rows() as i32,
                first_child: front.children.start as i32,
                children: front.children.len() as i32,
                pivot_tiles: front.pivot_tiles() as i32,
            });
            factor += front.factor_len();
            updates += front.update_len();
            work += front.rows();
            if let Some(parent) = front.parent.map(|parent| &tree.fronts[parent]) {
                let map = &tree.maps[front.border.clone()];
                let bound = |tile| {
                    let start = parent.tile_start(tile);
                    map.partition_point(|&row| (row as usize) < start) as i32
                };
                reserve(&mut bounds, parent.tiles() + 1)?;
                bounds.extend((0..=parent.tiles()).map(bound));
            }
        }
    }
    Ok((layouts, bounds))
}
