//! Finds a separator by the multilevel method, or as a level of a search, whichever suits the graph.

use super::refine::{Cut, Refiner};
use super::{levels, multilevel};
use crate::device::cpu::map_parts;
use crate::error::Result;
use crate::reorder::adjacency::Adjacency;

/// A level wins clearly below this share of the other cut's cost. At 0.95, a mesh from gmsh was taken for a grid and
/// filled in a tenth more.
const CLEAR_WIN: f64 = 0.9;

/// Smaller parts of an irregular graph do not try levels again. That costs 2% more fill, and a third less time.
const SMALLEST_CONTEST: usize = 20_000;

/// What the cuts around a part have shown of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Texture {
    Unknown,
    Irregular,
    /// A level has won clearly, once.
    LikelyGrid,
    /// Twice in a row, so nothing else is tried.
    Grid,
}

/// The side of each vertex, and the texture of the parts.
pub(super) fn find(graph: &Adjacency, texture: Texture, seed: u64) -> Result<(Vec<u8>, Texture)> {
    let total = graph.weights.iter().map(|&weight| i64::from(weight)).sum();
    let by_coarsening = || multilevel::cut(graph, total, seed, &mut Refiner::new(graph.len())?);
    let by_searching = || {
        let mut cut = levels::cut(graph, total)?;
        Refiner::new(graph.len())?.refine(graph, &mut cut);
        Ok(cut)
    };
    if texture == Texture::Irregular && graph.len() < SMALLEST_CONTEST {
        return Ok((by_coarsening()?.sides, texture));
    }
    if texture == Texture::Grid {
        // A search may have found only a small component, or a level that holds most of the graph.
        let cut = by_searching()?;
        if cut.is_balanced() {
            return Ok((cut.sides, texture));
        }
    }

    let methods: [&(dyn Fn() -> Result<Cut> + Sync); 2] = [&by_coarsening, &by_searching];
    let mut cuts = map_parts(methods, |method| method());
    let mut next = || cuts.next().expect("each method gives a cut");
    let [coarsened, searched] = [next()?, next()?];
    let texture = match (searched.cost() < CLEAR_WIN * coarsened.cost(), texture) {
        (false, _) => Texture::Irregular,
        (true, Texture::Unknown | Texture::Irregular) => Texture::LikelyGrid,
        (true, Texture::LikelyGrid | Texture::Grid) => Texture::Grid,
    };
    let best = if searched.cost() < coarsened.cost() {
        searched
    } else {
        coarsened
    };
    Ok((best.sides, texture))
}
