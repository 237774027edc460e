//! Connected components, by a forest in which every parent is lower than its child.

use crate::device::cuda::kernels;
use crate::device::{Array, Context, Stream, View};
use crate::error::Result;
use crate::matrix::{Format, Pattern, Storage};
use crate::ops::algebra::numbered_rows;
use crate::ops::convert::converting;
use crate::primitives::indices::{count_from, span};
use crate::primitives::row_spans::RowSpans;
use crate::scalar::with_scalar;

pub(crate) fn components(a: &Storage, stream: Option<&Stream>) -> Result<Vec<i32>> {
    a.expect_exactly_square("a")?;
    converting(a, stream, |cx| {
        with_scalar!(a.element(), |T| {
            let rows = numbered_rows::<T>(cx, ("a", a), a.format == Format::Csc)?;
            cx.download(labels(cx, rows.view().pattern())?.view())
        })
    })
}

/// For each row of a square pattern, the lowest of its component.
pub(super) fn labels(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Array<i32>> {
    let rows = pattern.shape.rows();
    let mut parents = cx.array(rows)?;
    count_from(cx, 0, 1, parents.view_mut())?;
    if !cx.is_gpu() {
        label_on_host(pattern, parents.host_mut());
        return Ok(parents);
    }
    let height = pattern.shape.row_block_dim;
    let width = pattern.shape.col_block_dim;
    let spans = RowSpans::new(cx, pattern.offsets, [height, width], View::default(), rows)?;
    let join = kernels::JoinRows {
        spans: spans.on_gpu(),
        offsets: pattern.offsets,
        columns: pattern.columns,
        height,
        width,
        parents: parents.view_mut(),
    };
    cx.launch(spans.threads(), join)?;
    let mut labels = cx.array(rows)?;
    cx.launch(
        rows,
        kernels::LabelRoots {
            parents: parents.view_mut(),
            vertices: rows,
            labels: labels.view_mut(),
        },
    )?;
    Ok(labels)
}

fn label_on_host(pattern: Pattern<'_>, parents: &mut [i32]) {
    let (offsets, columns) = pattern.host();
    let height = pattern.shape.row_block_dim;
    let width = pattern.shape.col_block_dim;
    for row in 0..parents.len() {
        let blocks = columns[span(offsets, row / height)].iter();
        let neighbours =
            blocks.flat_map(|&column| column as usize * width..(column as usize + 1) * width);
        // The first row of a block row meets all of its columns. The others need only one.
        let mut root = find_root(parents, row);
        for neighbour in neighbours.take(if row % height == 0 { usize::MAX } else { 1 }) {
            let other = find_root(parents, neighbour);
            parents[root.max(other)] = root.min(other) as i32;
            root = root.min(other);
        }
    }
    // A parent is lower, so it already has its label.
    for vertex in 0..parents.len() {
        parents[vertex] = parents[parents[vertex] as usize];
    }
}

/// It halves the path as it goes.
fn find_root(parents: &mut [i32], mut vertex: usize) -> usize {
    while parents[vertex] as usize != vertex {
        parents[vertex] = parents[parents[vertex] as usize];
        vertex = parents[vertex] as usize;
    }
    vertex
}
