//! Graphs in files.

use std::ffi::c_char;

use interoptopus::ffi;

use super::arguments::{self, Output, choice, sized_struct};
use super::channels::{self, AshlarSource};
use super::guard::{Outcome, guard};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use crate::error::{Error, Result};
use crate::io::edges::{EdgeList, EdgeListFormat as Format, EdgeTableOptions};
use crate::scalar::with_scalar;

/// Edge format: BEL if the path ends in ".bel"; MATRIX_MARKET if there is a banner; GRAPH_CHALLENGE
/// if the path ends in ".tsv" and each line is two ids and a weight of 1; otherwise TEXT. Any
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

/// Header: it must be clear from the first lines whether there is one.
pub const ASHLAR_HEADER_UNSET: i32 = 0;
/// Header: the first record names the columns.
pub const ASHLAR_HEADER_PRESENT: i32 = 1;
/// Header: the first record is an edge.
pub const ASHLAR_HEADER_ABSENT: i32 = 2;

/// Table flag: sources and targets are different things, even where their ids are equal.
pub const ASHLAR_TABLE_BIPARTITE: i32 = 1;
/// Table flag: vertices are names even where they look like numbers, as "007" does.
pub const ASHLAR_TABLE_NAMED_VERTICES: i32 = 2;
/// Table flag: weights have a decimal comma, and no point.
pub const ASHLAR_TABLE_DECIMAL_COMMA: i32 = 4;

/// Where a table has its edges. Zero it, then set `struct_size` and what is not clear from the first
/// lines.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarEdgeTable {
    pub struct_size: u64,
    /// The name of the sources' column or, with no header, its number from 0. It is UTF-8.
    pub source: *const c_char,
    /// The same for the targets. Give both or neither.
    pub target: *const c_char,
    /// The same for the weights. Without it none are read.
    pub weight: *const c_char,
    /// An ASHLAR_HEADER_ constant.
    pub header: i32,
    /// An ASCII character. A space stands for any run of spaces and tabs.
    pub delimiter: i32,
    /// The sum of any ASHLAR_TABLE_ constants.
    pub flags: i64,
}

impl AshlarEdgeTable {
    unsafe fn checked<'a>(self) -> Outcome<EdgeTableOptions<'a>> {
        let column = |name, text: *const c_char| {
            (!text.is_null())
                .then(|| unsafe { arguments::text(name, text) })
                .transpose()
        };
        let delimiter = char::from_u32(self.delimiter as u32).ok_or_else(|| {
            Error::range(
                "delimiter",
                format!("is {}, which is no character", self.delimiter),
            )
        })?;
        let flags = self.flags;
        let known =
            ASHLAR_TABLE_BIPARTITE | ASHLAR_TABLE_NAMED_VERTICES | ASHLAR_TABLE_DECIMAL_COMMA;
        if flags & !i64::from(known) != 0 {
            let problem = format!("is {flags}, which is not made of the ASHLAR_TABLE_ constants");
            return Err(Error::range("flags", problem).into());
        }
        let has = |flag: i32| flags & i64::from(flag) != 0;
        Ok(EdgeTableOptions {
            source: column("source", self.source)?,
            target: column("target", self.target)?,
            weight: column("weight", self.weight)?,
            has_header: choice(
                "header",
                self.header,
                "ASHLAR_HEADER_",
                &[None, Some(true), Some(false)],
            )?,
            delimiter: (delimiter != '\0').then_some(delimiter),
            bipartite: has(ASHLAR_TABLE_BIPARTITE),
            named_vertices: has(ASHLAR_TABLE_NAMED_VERTICES),
            decimal_comma: has(ASHLAR_TABLE_DECIMAL_COMMA),
        })
    }
}

/// The directed edges of a graph, on the host, with its vertices numbered in the order of their ids
/// or names. A bipartite graph has its sources first, and then its targets.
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

/// Reads a delimited table, such as CSV. Vertices are 64-bit integers if all are, and otherwise
/// names.
#[ffi]
pub unsafe fn ashlar_edge_list_read_table(
    source: *const AshlarSource,
    table: *const AshlarEdgeTable,
    list: *mut *mut AshlarEdgeList,
) -> i32 {
    guard(|| unsafe {
        let list = Output::new("list", list)?;
        let table = sized_struct("table", table)?.checked()?;
        list.give(EdgeList::read_table(channels::source(source)?, &table)?)
    })
}

/// Gives the numbers of the vertices that the edges leave and reach, which last until the list is
/// destroyed. Also gives how many vertices are sources, or -1 unless the graph is bipartite.
#[ffi]
pub unsafe fn ashlar_edge_list_ends(
    list: *const AshlarEdgeList,
    sources: *mut *const i32,
    targets: *mut *const i32,
    source_vertices: *mut i64,
) -> i32 {
    guard(|| unsafe {
        let sources = Output::new("sources", sources)?;
        let targets = Output::new("targets", targets)?;
        let source_vertices = Output::new("source_vertices", source_vertices)?;
        let list = handles::get("list", list)?;
        sources.set(list.sources().as_ptr())?;
        targets.set(list.targets().as_ptr())?;
        source_vertices.set(list.source_vertices().map_or(-1, |count| count as i64))
    })
}

/// Gives the UTF-8 bytes of a vertex's name, with no zero after them, or null if vertices have ids
/// alone. They last until the list is destroyed.
#[ffi]
pub unsafe fn ashlar_edge_list_vertex_name(
    list: *const AshlarEdgeList,
    vertex: i64,
    name: *mut *const c_char,
    length: *mut i64,
) -> i32 {
    guard(|| {
        let list = handles::get("list", list)?;
        let vertices = list.vertex_ids().len();
        if vertex as usize >= vertices {
            return Err(
                Error::range("vertex", format!("is {vertex}, but there are {vertices}")).into(),
            );
        }
        unsafe {
            give_text(
                ("name", name),
                length,
                list.vertex_names().map(|names| &*names[vertex as usize]),
            )
        }
    })
}

/// Gives in the same way what the read assumed, if another reading would give another graph.
#[ffi]
pub unsafe fn ashlar_edge_list_warning(
    list: *const AshlarEdgeList,
    warning: *mut *const c_char,
    length: *mut i64,
) -> i32 {
    guard(|| unsafe {
        give_text(
            ("warning", warning),
            length,
            handles::get("list", list)?.warning(),
        )
    })
}

unsafe fn give_text(
    (parameter, start): (&str, *mut *const c_char),
    length: *mut i64,
    text: Option<&str>,
) -> Outcome {
    let start = unsafe { Output::new(parameter, start) }?;
    unsafe { Output::new("length", length) }?.set(text.map_or(0, |text| text.len() as i64))?;
    start.set(text.map_or(std::ptr::null(), |text| text.as_ptr().cast()))
}

/// Gives the number of edges as listed, the number of vertices, and their ids. One with a name has
/// its number as its id. The ids last until the list is destroyed.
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
/// is not 0 at (target, source). A bipartite graph's has its sources as rows and its targets as
/// columns, unless it is symmetric.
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

/// The same with the sum of the weights of the edges in place of each 1. If it is symmetric, each
/// edge but a loop counts in both directions. In a file of ends alone each weighs 1. It fails if the
/// file has more fields, and none was read as the weight.
#[ffi]
pub unsafe fn ashlar_edge_list_to_weighted_csr(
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
            list.weighted_adjacency::<T>(device, symmetric != 0)
        })?)
    })
}

/// Destroys a list's handle.
#[ffi]
pub fn ashlar_edge_list_destroy(list: *mut AshlarEdgeList) -> i32 {
    guard(|| handles::destroy("list", list))
}
