//! The reverse Cuthill-McKee order, from George and Liu's pseudo-peripheral vertices.
//!
//! Components come in the order of their lowest vertices. Each is searched from that vertex, and
//! then from the vertex of least degree in the last level, until a search goes no deeper. Ties go to
//! the lower vertex.

mod cpu;
mod cuda;

use crate::device::{Context, Stream};
use crate::error::{Error, Result, collected};
use crate::matrix::{BsrShape, Format, MAX_INDEX, Pattern, Storage};
use crate::ops::algebra::numbered_rows;
use crate::ops::convert::converting;
use crate::scalar::with_scalar;

/// The most searches for a start that lies further out. Meshes need two or three.
const MOST_SEARCHES: usize = 8;

pub(crate) fn order(a: &Storage, stream: Option<&Stream>) -> Result<Vec<i32>> {
    a.expect_exactly_square("a")?;
    // A square block is one vertex. Other blocks are read as single entries.
    let has_square_blocks = a.shape.row_block_dim == a.shape.col_block_dim;
    let size = if has_square_blocks {
        a.shape.row_block_dim
    } else {
        1
    };
    let vertices = converting(a, stream, |cx| {
        with_scalar!(a.element(), |T| {
            let rows = numbered_rows::<T>(cx, ("a", a), a.format == Format::Csc)?;
            let mut pattern = rows.view().pattern();
            if has_square_blocks {
                pattern.shape = BsrShape::csr(a.shape.block_rows, a.shape.block_cols);
            }
            cuthill_mckee(cx, pattern)
        })
    })?;
    let row = |place: usize| {
        vertices[vertices.len() - 1 - place / size] * size as i32 + (place % size) as i32
    };
    collected((0..a.rows()).map(row))
}

/// The vertices in the order of the search, before it is reversed.
fn cuthill_mckee(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Vec<i32>> {
    if pattern.entries() > MAX_INDEX {
        let problem = format!("has more than {MAX_INDEX} entries, in blocks that are not square");
        return Err(Error::argument("a", problem));
    }
    if !cx.is_gpu() {
        let (offsets, columns) = pattern.host();
        return cpu::order(pattern.shape, offsets, columns);
    }
    match cuda::order(cx, pattern)? {
        Some(order) => cx.download(order.view()),
        None => {
            let offsets = cx.download(pattern.offsets)?;
            cpu::order(pattern.shape, &offsets, &cx.download(pattern.columns)?)
        }
    }
}
