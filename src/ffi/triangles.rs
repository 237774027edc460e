//! Counting triangles.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{self, Output, choice, host_length, host_slice};
use super::buffer::AshlarBuffer;
use super::channels::{self, AshlarSource};
use super::edges::edge_format;
use super::guard::{Outcome, guard};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use crate::error::Error;
use crate::graph::triangles::{TriangleAlgorithm as Algorithm, TriangleCounter};

/// Triangle algorithm: the fastest, which is ASHLAR_TRIANGLES_INTERSECTION.
pub const ASHLAR_TRIANGLES_AUTO: i32 = 0;
/// Triangle algorithm: forms L L in batches of rows, where L is the lower triangle of the adjacency
/// matrix.
pub const ASHLAR_TRIANGLES_SPGEMM: i32 = 1;
/// Triangle algorithm: forms L L only at the positions of L.
pub const ASHLAR_TRIANGLES_MASKED_SPGEMM: i32 = 2;
/// Triangle algorithm: intersects the rows of L.
pub const ASHLAR_TRIANGLES_INTERSECTION: i32 = 3;

/// Counter property: the number of triangles, which is counted each time.
pub const ASHLAR_COUNTER_TRIANGLES: i32 = 1;
/// Counter property: the number of distinct edges that are no loops.
pub const ASHLAR_COUNTER_EDGES: i32 = 2;
/// Counter property: the number of vertices.
pub const ASHLAR_COUNTER_VERTICES: i32 = 3;

/// Vertex property: its id, as int64_t. The ids are sorted, and the other properties are in their
/// order.
pub const ASHLAR_VERTEX_ID: i32 = 1;
/// Vertex property: its triangles, as int64_t.
pub const ASHLAR_VERTEX_TRIANGLES: i32 = 2;
/// Vertex property: the share of the pairs of its neighbours that an edge joins, as double; 0 with
/// fewer than two.
pub const ASHLAR_VERTEX_CLUSTERING: i32 = 3;

/// Counts the triangles of an undirected graph exactly, on one device. Edges may come in any order
/// and direction; loops and repeats are dropped. It takes a copy of them, and each new set replaces
/// the last. Every query runs the set-up if that is missing.
#[ffi(opaque)]
pub struct AshlarTriangleCounter {}

impl Handle for AshlarTriangleCounter {
    type Object = TriangleCounter;
    const NOUN: &'static str = "a triangle counter";
}

/// Creates a counter with no graph yet. `algorithm` is an ASHLAR_TRIANGLES_ constant.
#[ffi]
pub unsafe fn ashlar_triangle_counter_create(
    device: i32,
    algorithm: i32,
    counter: *mut *mut AshlarTriangleCounter,
) -> i32 {
    guard(|| {
        let algorithms = [
            Algorithm::Auto,
            Algorithm::SpGemm,
            Algorithm::MaskedSpGemm,
            Algorithm::Intersection,
        ];
        let algorithm = choice("algorithm", algorithm, "ASHLAR_TRIANGLES_", &algorithms)?;
        unsafe { Output::new("counter", counter) }?
            .give(TriangleCounter::new(arguments::device(device)?, algorithm))
    })
}

/// Takes the edges of a file. `format` is an ASHLAR_EDGES_ constant.
#[ffi]
pub unsafe fn ashlar_triangle_counter_read(
    counter: *const AshlarTriangleCounter,
    source: *const AshlarSource,
    format: i32,
) -> i32 {
    guard(|| {
        Ok(handles::get("counter", counter)?
            .read_data(unsafe { channels::source(source) }?, edge_format(format)?)?)
    })
}

/// Takes `count` edges, up to 2^30 - 1, from ids on the host.
#[ffi]
pub unsafe fn ashlar_triangle_counter_set_host_edges(
    counter: *const AshlarTriangleCounter,
    sources: *const i64,
    targets: *const i64,
    count: i64,
) -> i32 {
    guard(|| unsafe {
        Ok(handles::get("counter", counter)?.set_edges(
            host_slice("sources", sources, count)?,
            host_slice("targets", targets, count)?,
        )?)
    })
}

/// The same from two buffers of int64_t, of one length, on the counter's device.
#[ffi]
pub fn ashlar_triangle_counter_set_edges(
    counter: *const AshlarTriangleCounter,
    sources: *const AshlarBuffer,
    targets: *const AshlarBuffer,
) -> i32 {
    guard(|| {
        Ok(handles::get("counter", counter)?.set_raw_edges(
            &*handles::get("sources", sources)?,
            &*handles::get("targets", targets)?,
        )?)
    })
}

/// Takes an edge for each value of a square matrix that is not zero. A vertex's id is its row.
#[ffi]
pub fn ashlar_triangle_counter_set_matrix(
    counter: *const AshlarTriangleCounter,
    matrix: *const AshlarMatrix,
) -> i32 {
    guard(|| {
        Ok(handles::get("counter", counter)?.set_raw_matrix(&*handles::get("matrix", matrix)?)?)
    })
}

/// Numbers the vertices, cleans the edges and orients them, on the device.
#[ffi]
pub fn ashlar_triangle_counter_setup(counter: *const AshlarTriangleCounter) -> i32 {
    guard(|| Ok(handles::get("counter", counter)?.setup_data()?))
}

/// Gives the property that an ASHLAR_COUNTER_ constant names.
#[ffi]
pub unsafe fn ashlar_triangle_counter_get(
    counter: *const AshlarTriangleCounter,
    property: i32,
    result: *mut i64,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let counter = handles::get("counter", counter)?;
        result.set(match property {
            ASHLAR_COUNTER_TRIANGLES => counter.count()? as i64,
            ASHLAR_COUNTER_EDGES => counter.num_edges()? as i64,
            ASHLAR_COUNTER_VERTICES => counter.num_vertices()? as i64,
            _ => return Err(arguments::unknown("property", property, "ASHLAR_COUNTER_").into()),
        })
    })
}

/// Writes the property that an ASHLAR_VERTEX_ constant names, for every vertex, to a host array of
/// `length` elements.
#[ffi]
pub unsafe fn ashlar_triangle_counter_vertices(
    counter: *const AshlarTriangleCounter,
    property: i32,
    results: *mut c_void,
    length: i64,
) -> i32 {
    unsafe fn write<T>(values: Vec<T>, results: *mut c_void, length: usize) -> Outcome {
        if length < values.len() {
            return Err(Error::argument(
                "results",
                format!("has {length} elements, but needs {}", values.len()),
            )
            .into());
        }
        unsafe {
            std::ptr::copy_nonoverlapping(
                values.as_ptr().cast::<u8>(),
                results.cast(),
                size_of_val(&values[..]),
            )
        };
        Ok(())
    }
    guard(|| unsafe {
        let counter = handles::get("counter", counter)?;
        let length = host_length("results", results, length)?;
        match property {
            ASHLAR_VERTEX_ID => write(counter.vertex_ids()?, results, length),
            ASHLAR_VERTEX_TRIANGLES => write(counter.count_per_vertex()?, results, length),
            ASHLAR_VERTEX_CLUSTERING => write(counter.clustering_coefficients()?, results, length),
            _ => Err(arguments::unknown("property", property, "ASHLAR_VERTEX_").into()),
        }
    })
}

/// Destroys a counter's handle.
#[ffi]
pub fn ashlar_triangle_counter_destroy(counter: *mut AshlarTriangleCounter) -> i32 {
    guard(|| handles::destroy("counter", counter))
}
