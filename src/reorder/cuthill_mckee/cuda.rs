//! The order on a GPU, a level at a time, with kernels/reorder/cuthill_mckee.cuh.

use super::MOST_SEARCHES;
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::primitives::indices::{Gather, count_from, offsets_from_rows, span};
use crate::primitives::sort;
use crate::reorder::components;
use crate::reorder::search::{Graph, Search};

/// A level costs at least four launches however small it is. So a graph that has more than so many,
/// and fewer than so many entries to each, is left to the host. On an H200 a level of a band took 19
/// microseconds, and the host 12 nanoseconds an entry with the search that the GPU had given up.
const FEW_LEVELS: usize = 128;
const LEAST_LEVEL_ENTRIES: usize = 2048;

/// Up to so many vertices, comparing every pair in one launch stands in for a sort's dozen.
const NARROW_LEVEL: usize = 4096;

/// The vertices in order, unless the graph is too long and thin for a GPU.
pub(super) fn order(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Option<Array<i32>>> {
    let labels = components::labels(cx, pattern)?;
    let graph = Graph::new(cx, pattern)?;
    let by_rank = sort::stable(cx, graph.degrees(cx)?.view(), graph.vertices())?.partners;
    let Some(search) = search_from_afar(cx, &graph, labels.view(), by_rank.view())? else {
        return Ok(None);
    };
    let by_level = order_levels(cx, &graph, search, by_rank)?;
    sorted_by(cx, by_level.view(), labels.view(), graph.vertices()).map(Some)
}

/// The search from pseudo-peripheral vertices. A component whose root has stopped moving is searched
/// again with the others, to the same end.
fn search_from_afar<'a>(
    cx: &Context<'_>,
    graph: &'a Graph<'a>,
    labels: View<'_, i32>,
    by_rank: View<'_, i32>,
) -> Result<Option<Search<'a>>> {
    let vertices = graph.vertices();
    let mut search = Search::new(
        cx,
        graph,
        FEW_LEVELS.max(graph.entries() / LEAST_LEVEL_ENTRIES),
    )?;
    let mut depths = cx.zeros(vertices)?;
    let mut roots = cx.array(vertices)?;
    count_from(cx, 0, 1, roots.view_mut())?;
    for number in 1..=MOST_SEARCHES {
        if !search.run(cx, labels, roots.view())? {
            return Ok(None);
        }
        if number == MOST_SEARCHES {
            break;
        }
        let mut farthest = cx.zeros(vertices)?;
        let find = kernels::FindFarthest {
            by_rank,
            levels: search.levels.view(),
            labels,
            vertices,
            farthest: farthest.view_mut(),
        };
        cx.launch(vertices, find)?;
        let [any_moved] = cx.counters(|any_moved| {
            let move_roots = kernels::MoveRoots {
                farthest: farthest.view(),
                by_rank,
                vertices,
                depths: depths.view_mut(),
                roots: roots.view_mut(),
                any_moved,
            };
            cx.launch(vertices, move_roots)
        })?;
        if any_moved == 0 {
            break;
        }
    }
    Ok(Some(search))
}

/// The vertices by level, then by parent and then by rank, with all components mixed.
fn order_levels(
    cx: &Context<'_>,
    graph: &Graph<'_>,
    search: Search<'_>,
    by_rank: Array<i32>,
) -> Result<Array<i32>> {
    let vertices = graph.vertices();
    let spans = search.spans_by_level(cx)?;
    let members = sorted_by(cx, by_rank.view(), search.levels.view(), spans.len())?;
    drop(by_rank);
    let levels = gathered(cx, members.view(), search.levels.view())?;
    let starts = cx.download(offsets_from_rows(cx, levels.view(), spans.len())?.view())?;
    drop(levels);

    let mut order = cx.array(vertices)?;
    let mut places = cx.array(vertices)?;
    // Each starts past every place, and a root's stays there.
    let mut parent_places = cx.array(vertices)?;
    count_from(cx, vertices as i32, 0, parent_places.view_mut())?;
    for (level, spans) in spans.into_iter().enumerate() {
        let find = kernels::FindParents {
            graph: graph.on_gpu(),
            spans,
            count: spans.len(),
            levels: search.levels.view(),
            level,
            places: places.view(),
            parent_places: parent_places.view_mut(),
        };
        cx.launch(spans.len() * WARP, find)?;
        let members = members.view().slice(span(&starts, level));
        let unordered = kernels::LevelOrder {
            members,
            count: members.len(),
            first: starts[level] as usize,
            order: order.view_mut(),
            places: places.view_mut(),
        };
        let parent_places = parent_places.view();
        if members.len() <= NARROW_LEVEL {
            cx.launch(
                members.len() * WARP,
                kernels::OrderNarrowLevel {
                    unordered,
                    parent_places,
                },
            )?;
        } else {
            let sorted = sort::stable(
                cx,
                gathered(cx, members, parent_places)?.view(),
                vertices + 1,
            )?;
            let sorted = sorted.partners.view();
            cx.launch(members.len(), kernels::OrderWideLevel { unordered, sorted })?;
        }
    }
    Ok(order)
}

/// The vertices by their keys, which are below `bound`. Those with equal keys keep their order.
fn sorted_by(
    cx: &Context<'_>,
    vertices: View<'_, i32>,
    keys: View<'_, i32>,
    bound: usize,
) -> Result<Array<i32>> {
    let positions = sort::stable(cx, gathered(cx, vertices, keys)?.view(), bound)?.partners;
    gathered(cx, positions.view(), vertices)
}

fn gathered(cx: &Context<'_>, order: View<'_, i32>, source: View<'_, i32>) -> Result<Array<i32>> {
    let mut target = cx.array(order.len())?;
    Gather { order, unit: 1 }.run(cx, source, target.view_mut())?;
    Ok(target)
}
