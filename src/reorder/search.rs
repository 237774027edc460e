//! Breadth-first searches on a GPU, with kernels/reorder/graph.cuh and search.cuh.

use crate::device::cuda::Shape;
use crate::device::cuda::kernels::{self, QueuePart, Span};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, collected};
use crate::matrix::Pattern;
use crate::ops::canonical::gpu_pattern;
use crate::primitives::row_spans::{RowSpans, SPAN_ENTRIES};
use crate::primitives::scan;

/// The host queues so many levels before it asks whether the search has ended.
const LEVELS_AT_ONCE: usize = 64;

/// The thread blocks on each multiprocessor that share out a level.
const RESIDENT_BLOCKS: usize = 4;

/// A canonical, square pattern, and the entries that it lacks for being symmetric.
pub(super) struct Graph<'a> {
    pattern: Pattern<'a>,
    mirrored_offsets: Array<i32>,
    mirrored: Array<i32>,
}

impl<'a> Graph<'a> {
    /// The pattern's entries fit an index.
    pub fn new(cx: &Context<'_>, pattern: Pattern<'a>) -> Result<Self> {
        let vertices = pattern.shape.rows();
        let block = [pattern.shape.row_block_dim, pattern.shape.col_block_dim];
        let spans = RowSpans::new(cx, pattern.offsets, block, View::default(), vertices)?;
        let mirror = |cursors: ViewMut<'_, i32>, mirrored: ViewMut<'_, i32>| {
            let mirror = kernels::MirrorEntries {
                pattern: gpu_pattern(pattern),
                spans: spans.on_gpu(),
                cursors,
                mirrored,
            };
            cx.launch(spans.threads(), mirror)
        };
        let mut mirrored_offsets = cx.zeros(vertices + 1)?;
        mirror(mirrored_offsets.view_mut(), ViewMut::default())?;
        scan::exclusive(cx, mirrored_offsets.view_mut())?;
        let mut mirrored = cx.array(cx.get(mirrored_offsets.view(), vertices)? as usize)?;
        if mirrored.len() > 0 {
            let mut cursors = cx.array(vertices + 1)?;
            cx.copy(mirrored_offsets.view(), cursors.view_mut())?;
            mirror(cursors.view_mut(), mirrored.view_mut())?;
        }
        Ok(Self {
            pattern,
            mirrored_offsets,
            mirrored,
        })
    }

    pub fn vertices(&self) -> usize {
        self.pattern.shape.rows()
    }

    /// The length of all the lists of neighbours.
    pub fn entries(&self) -> usize {
        self.pattern.entries() + self.mirrored.len()
    }

    /// Each vertex's neighbours, other than itself.
    pub fn degrees(&self, cx: &Context<'_>) -> Result<Array<i32>> {
        let vertices = self.vertices();
        let mut degrees = cx.array(vertices)?;
        let count = kernels::CountNeighbours {
            graph: self.on_gpu(),
            vertices,
            degrees: degrees.view_mut(),
        };
        cx.launch(vertices, count).map(|()| degrees)
    }

    pub fn on_gpu(&self) -> kernels::Graph<'_> {
        kernels::Graph {
            pattern: gpu_pattern(self.pattern),
            mirrored_offsets: self.mirrored_offsets.view(),
            mirrored: self.mirrored.view(),
        }
    }
}

/// The levels of a search of every component.
pub(super) struct Search<'a> {
    graph: &'a Graph<'a>,
    /// Each vertex's distance from its root.
    pub levels: Array<i32>,
    queue: Array<Span>,
    parts: Array<QueuePart>,
}

impl<'a> Search<'a> {
    /// Makes room for searches that give up after about `most_levels`.
    pub fn new(cx: &Context<'_>, graph: &'a Graph<'a>, most_levels: usize) -> Result<Self> {
        Ok(Self {
            graph,
            levels: cx.array(graph.vertices())?,
            queue: cx.array(graph.vertices() + graph.entries() / SPAN_ENTRIES)?,
            parts: cx.array(most_levels.next_multiple_of(LEVELS_AT_ONCE) + 1)?,
        })
    }

    /// Searches from the roots, of which vertex v's is `roots[labels[v]]`. It says whether it reached
    /// every vertex before giving up.
    pub fn run(
        &mut self,
        cx: &Context<'_>,
        labels: View<'_, i32>,
        roots: View<'_, i32>,
    ) -> Result<bool> {
        let vertices = self.graph.vertices();
        cx.zero(self.parts.view_mut())?;
        let start = kernels::StartSearch {
            search: self.on_gpu(),
            labels,
            roots,
            vertices,
        };
        cx.launch(vertices, start)?;
        let shape = Shape::blocks(RESIDENT_BLOCKS * cx.limits().multiprocessors);
        for level in 0..self.parts.len() - 1 {
            let search = self.on_gpu();
            cx.launch(shape, kernels::SearchLevel { search, level })?;
            let next = level + 1;
            if next % LEVELS_AT_ONCE == 0 && cx.get(self.parts.view(), next)?.count == 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The spans of each level's vertices, as a finished search left them. A vertex without
    /// neighbours has none, but there is always a first level.
    pub fn spans_by_level(&self, cx: &Context<'_>) -> Result<Vec<View<'_, Span>>> {
        let mut parts = cx.download(self.parts.view())?;
        parts.truncate(parts.partition_point(|part| part.count > 0).max(1));
        let spans = |part: &QueuePart| {
            let first = part.first as usize;
            self.queue.view().slice(first..first + part.count as usize)
        };
        collected(parts.iter().map(spans))
    }

    fn on_gpu(&mut self) -> kernels::Search<'_> {
        kernels::Search {
            graph: self.graph.on_gpu(),
            levels: self.levels.view_mut(),
            queue: self.queue.view_mut(),
            parts: self.parts.view_mut(),
        }
    }
}
