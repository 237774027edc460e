//! Counting triangles.

mod cuda;
mod products;
mod wedges;

use std::fmt;
use std::sync::Mutex;

use wedges::Wedges;

use super::lower::Lower;
use super::numbering::{Numbered, VertexIds, check_edge_count};
use crate::device::{Access, Array, Buffer, Context, Device, RawBuffer, ViewMut, lock};
use crate::error::{Error, Result, collected, filled};
use crate::io::Source;
use crate::io::edges::{EdgeListFormat, Listed};
use crate::matrix::{SparseMatrix, Storage};
use crate::ops::assembly::triplets::expect_length;
use crate::ops::convert::{converting, entry_rows};
use crate::scalar::ElementType::I64;
use crate::scalar::{Scalar, with_scalar};

/// How triangles are counted. L is the strict lower triangle of the adjacency matrix, with the
/// vertices in the order of decreasing degree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TriangleAlgorithm {
    /// The fastest, which is `Intersection`.
    #[default]
    Auto,
    /// Forms L L, in batches of rows of up to 384 MiB, and sums it at the positions of L.
    SpGemm,
    /// Forms L L only at the positions of L.
    MaskedSpGemm,
    /// Intersects the rows of L, and forms no product.
    Intersection,
}

/// Counts the triangles of an undirected graph exactly, on one device.
///
/// Edges may come in any order and direction; loops and repeats are dropped. The counter takes a
/// copy of them, and each new set replaces the last. Every query runs the set-up if that is
/// missing.
pub struct TriangleCounter {
    device: Device,
    algorithm: TriangleAlgorithm,
    graph: Mutex<Graph>,
}

/// Every call waits for its work, so no queued work uses these arrays.
#[expect(clippy::large_enum_variant, reason = "a counter has one")]
enum Graph {
    Missing,
    /// The sources, and then as many targets.
    Ids(Array<i64>),
    Numbered(Numbered),
    Ready(ReadyGraph),
}

struct ReadyGraph {
    ids: VertexIds,
    lower: Lower,
    wedges: Option<Wedges>,
}

impl TriangleCounter {
    /// A counter with no graph yet.
    pub fn new(device: Device, algorithm: TriangleAlgorithm) -> Self {
        Self {
            device,
            algorithm,
            graph: Mutex::new(Graph::Missing),
        }
    }

    /// Takes the edges of a file, as [`EdgeList::read`](crate::EdgeList::read) reads them. A vertex
    /// with a name has the id that a list would give it.
    pub fn read_data<'a>(
        &self,
        source: impl Into<Source<'a>>,
        format: EdgeListFormat,
    ) -> Result<()> {
        match Listed::read(source.into(), format)? {
            Listed::Ids([sources, targets]) => self.set_edges(&sources, &targets),
            Listed::Matrix(graph) => self.replace([], |cx| {
                let [rows, columns] = &graph.ends;
                Numbered::from_host(cx, graph.vertices, VertexIds::From(1), rows, columns)
                    .map(Graph::Numbered)
            }),
            Listed::Table(table) => {
                let [sources, targets] = table.ids()?;
                self.set_edges(&sources, &targets)
            }
        }
    }

    /// Takes an edge for each pair of ids, of which there may be 2^30 - 1.
    pub fn set_edges(&self, sources: &[i64], targets: &[i64]) -> Result<()> {
        expect_length("targets", targets.len(), "sources", sources.len())?;
        check_edge_count("sources", sources.len())?;
        self.replace([], |cx| {
            let mut ids = cx.array(2 * sources.len())?;
            cx.copy_from_host(sources, ids.view_mut())?;
            cx.copy_from_host(targets, ids.view_mut().slice(sources.len()..))?;
            Ok(Graph::Ids(ids))
        })
    }

    /// The same from buffers on the counter's device.
    pub fn set_edge_buffers(&self, sources: &Buffer<i64>, targets: &Buffer<i64>) -> Result<()> {
        self.set_raw_edges(sources.raw(), targets.raw())
    }

    pub(crate) fn set_raw_edges(&self, sources: &RawBuffer, targets: &RawBuffer) -> Result<()> {
        sources.expect("sources", self.device, I64, 0)?;
        targets.expect("targets", self.device, I64, 0)?;
        expect_length("targets", targets.len(), "sources", sources.len())?;
        let count = sources.len();
        check_edge_count("sources", count)?;
        self.replace([sources, targets].map(Access::read), |cx| {
            let mut ids = cx.array(2 * count)?;
            cx.copy(cx.read(sources, count)?, ids.view_mut())?;
            cx.copy(cx.read(targets, count)?, ids.view_mut().slice(count..))?;
            Ok(Graph::Ids(ids))
        })
    }

    /// Takes an edge for each value of a square matrix that is not zero. A vertex's id is its row.
    pub fn set_matrix<T: Scalar>(&self, matrix: &(impl SparseMatrix<T> + ?Sized)) -> Result<()> {
        self.set_raw_matrix(matrix.storage())
    }

    pub(crate) fn set_raw_matrix(&self, matrix: &Storage) -> Result<()> {
        self.device.expect("matrix", matrix.device())?;
        matrix.expect_square("matrix")?;
        let numbered = converting(matrix, None, |cx| {
            with_scalar!(matrix.element(), |T| Numbered::from_matrix(
                cx,
                entry_rows::<T>(cx, matrix, false)?.view()
            ))
        })?;
        *lock(&self.graph) = Graph::Numbered(numbered);
        Ok(())
    }

    /// Numbers the vertices, cleans the edges and orients them, on the device.
    pub fn setup_data(&self) -> Result<()> {
        self.with_graph(self.intersects(), |_, _| Ok(()))
    }

    /// The number of triangles.
    pub fn count(&self) -> Result<u64> {
        self.with_graph(self.intersects(), |cx, graph| {
            match graph.wedges.as_ref().filter(|_| self.intersects()) {
                Some(wedges) => wedges.count(cx, &graph.lower, ViewMut::default()),
                None => {
                    let batch_entries = (self.algorithm == TriangleAlgorithm::SpGemm)
                        .then_some(products::BATCH_ENTRIES);
                    products::count(cx, &graph.lower, batch_entries)
                }
            }
        })
    }

    /// The number of distinct edges that are no loops.
    pub fn num_edges(&self) -> Result<usize> {
        self.with_graph(false, |_, graph| Ok(graph.lower.edges))
    }

    /// The number of vertices.
    pub fn num_vertices(&self) -> Result<usize> {
        self.with_graph(false, |_, graph| Ok(graph.lower.vertices))
    }

    /// The ids of the vertices, sorted. The results for each vertex are in this order.
    pub fn vertex_ids(&self) -> Result<Vec<i64>> {
        self.with_graph(false, |cx, graph| match &graph.ids {
            VertexIds::Listed(ids) => cx.download(ids.view()),
            &VertexIds::From(first) => {
                let mut ids = filled(0, graph.lower.vertices)?;
                ids.iter_mut()
                    .zip(first..)
                    .for_each(|(id, number)| *id = number);
                Ok(ids)
            }
        })
    }

    /// The triangles at each vertex. They are found by intersection, whatever the algorithm.
    pub fn count_per_vertex(&self) -> Result<Vec<u64>> {
        self.per_vertex(|triangles, _| triangles)
    }

    /// For each vertex, the share of the pairs of its neighbours that an edge joins; 0 with fewer
    /// than two.
    pub fn clustering_coefficients(&self) -> Result<Vec<f64>> {
        self.per_vertex(|triangles, degree| {
            if degree < 2 {
                0.0
            } else {
                triangles as f64 / (degree * (degree - 1) / 2) as f64
            }
        })
    }

    /// What `result` makes of each vertex's triangles and degree.
    fn per_vertex<R>(&self, result: impl Fn(u64, u64) -> R) -> Result<Vec<R>> {
        self.with_graph(true, |cx, ReadyGraph { lower, wedges, .. }| {
            let mut counts = cx.zeros(lower.vertices)?;
            wedges
                .as_ref()
                .expect("they were asked for")
                .count(cx, lower, counts.view_mut())?;
            let counts = cx.download(counts.view())?;
            let ranks = cx.download(lower.ranks.view())?;
            let degrees = cx.download(lower.degrees.view())?;
            collected(
                ranks
                    .into_iter()
                    .zip(degrees)
                    .map(|(rank, degree)| result(counts[rank as usize], degree as u64)),
            )
        })
    }

    fn intersects(&self) -> bool {
        matches!(
            self.algorithm,
            TriangleAlgorithm::Auto | TriangleAlgorithm::Intersection
        )
    }

    fn replace(
        &self,
        accesses: impl IntoIterator<Item = Access>,
        make: impl FnOnce(&Context<'_>) -> Result<Graph>,
    ) -> Result<()> {
        let graph = Context::run_and_wait(self.device.default_stream()?, accesses, |cx| make(cx))?;
        *lock(&self.graph) = graph;
        Ok(())
    }

    /// Runs the missing stages of the set-up, and then `query`. A stage that fails leaves the one
    /// before it.
    fn with_graph<R>(
        &self,
        needs_wedges: bool,
        query: impl FnOnce(&Context<'_>, &ReadyGraph) -> Result<R>,
    ) -> Result<R> {
        let mut graph = lock(&self.graph);
        Context::run_and_wait(self.device.default_stream()?, [], |cx| {
            loop {
                match &mut *graph {
                    Graph::Missing => {
                        return Err(Error::InvalidOperation(
                            "the counter has no graph yet; give it a file, edges or a matrix"
                                .into(),
                        ));
                    }
                    Graph::Ids(ids) => {
                        *graph = Graph::Numbered(Numbered::from_ids(cx, ids.view())?)
                    }
                    Graph::Numbered(numbered) => {
                        let lower = Lower::new(cx, numbered)?;
                        let ids = std::mem::replace(&mut numbered.ids, VertexIds::From(0));
                        *graph = Graph::Ready(ReadyGraph {
                            ids,
                            lower,
                            wedges: None,
                        });
                    }
                    Graph::Ready(ReadyGraph {
                        lower,
                        wedges: wedges @ None,
                        ..
                    }) if needs_wedges => *wedges = Some(Wedges::new(cx, lower)?),
                    Graph::Ready(ready) => return query(cx, ready),
                }
            }
        })
    }
}

impl fmt::Debug for TriangleCounter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "TriangleCounter({:?} on {})",
            self.algorithm, self.device
        )
    }
}
