//! Graphs in files.

use interoptopus::ffi;

use super::arguments::{self, Output, choice};
use super::channels::{self, AshlarSource};
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use crate::error::Result;
use crate::io::edges::{EdgeList, EdgeListFormat as Format};
use crate::scalar::with_scalar;

/// Edge format: BEL if the path ends in ".bel"; MATRIX_MARKET if there is a banner; GRAPH_CHALLENGE
/// if the path ends in ".tsv" and the lines have three fields and no header; otherwise TEXT. Any
/// may be gzipped.
pub const ASHLAR_EDGES_AUTO: i32 = 0;
/// Edge format: SNAP text or CSV, with the source and the target first unless a header names them
/// otherwise.
pub const ASHLAR_EDGES_TEXT: i32 = 1;
/// Edge format: text with the target first and the source second.
pub const ASHLAR_EDGES_GRAPH_CHALLENGE: i32 = 2;
/// Edge format: records of three little-endian 64-bit integers: the target, the source and a
/// weight.
pub const ASHLAR_EDGES_BEL: i32 = 3;
/// Edge format: a square matrix, whose vertices count from 1.
pub const ASHLAR_EDGES_MATRIX_MARKET: i32 = 4;

/// The directed edges of a graph, on the host, with its vertices numbered in the order of their
/// ids.
#[ffi(opaque)]
pub struct AshlarEdgeList {}

impl Handle for AshlarEdgeList {
    type Object = EdgeList;
    const NOUN: &'static str = "an edge list";
}

pub(super) fn edge_format(code: i32) -> Result<Format> {
    choice(
        "format",
        code,
        "ASHLAR_EDGES_",
        &[
            Format::Auto,
            Format::Text,
            Format::GraphChallenge,
            Format::Bel,
            Format::MatrixMarket,
        ],
    )
}

/// Reads a file of edges. `format` is an ASHLAR_EDGES_ constant. Ids are any 64-bit integers.
#[ffi]
pub unsafe fn ashlar_edge_list_read(
    source: *const AshlarSource,
    format: i32,
    list: *mut *mut AshlarEdgeList,
) -> i32 {
    guard(|| unsafe {
        Output::new("list", list)?.give(EdgeList::read(
            channels::source(source)?,
            edge_format(format)?,
        )?)
    })
}

/// Gives the number of edges as listed, the number of vertices, and their ids, sorted. The ids last
/// until the list is destroyed.
#[ffi]
pub unsafe fn ashlar_edge_list_describe(
    list: *const AshlarEdgeList,
    edges: *mut i64,
    vertices: *mut i64,
    vertex_ids: *mut *const i64,
) -> i32 {
    guard(|| unsafe {
        let outputs = (
            Output::new("edges", edges)?,
            Output::new("vertices", vertices)?,
            Output::new("vertex_ids", vertex_ids)?,
        );
        let list = handles::get("list", list)?;
        outputs.0.set(list.len() as i64)?;
        outputs.1.set(list.vertex_ids().len() as i64)?;
        outputs.2.set(list.vertex_ids().as_ptr())
    })
}

/// Gives a new CSR matrix with a 1 at (source, target) for each distinct edge, and if `symmetric`
/// is not 0 at (target, source).
#[ffi]
pub unsafe fn ashlar_edge_list_to_csr(
    list: *const AshlarEdgeList,
    device: i32,
    element_type: i32,
    symmetric: i32,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let matrix = unsafe { Output::new("matrix", matrix) }?;
        let list = handles::get("list", list)?;
        let device = arguments::device(device)?;
        matrix.give(with_scalar!(arguments::scalar_type(element_type)?, |T| {
            list.adjacency::<T>(device, symmetric != 0)
        })?)
    })
}

/// Destroys a list's handle.
#[ffi]
pub fn ashlar_edge_list_destroy(list: *mut AshlarEdgeList) -> i32 {
    guard(|| handles::destroy("list", list))
}
