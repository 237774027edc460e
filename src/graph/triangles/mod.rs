//! Counting triangles.

mod cuda;
mod products;
mod wedges;

use std::fmt;
use std::sync::Mutex;

use wedges::Wedges;

use super::lower::Lower;
use super::numbering::{Numbered, VertexIds, check_edge_count};
use crate::device::{Buffer, Device, RawBuffer, Use, Work, lock};
use crate::error::{Error, Result, filled};
use crate::io::Source;
use crate::io::edges::{EdgeListFormat, Listed};
use crate::matrix::{SparseMatrix, Storage};
use crate::ops::assembly::triplets::expect_length;
use crate::ops::convert::{entry_rows, reading};
use crate::scalar::ElementType::I64;
use crate::scalar::Scalar;

/// How triangles are counted. L is the strict lower triangle of the adjacency matrix, with the vertices in the
/// order of falling degree.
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
/// Edges may come in any order and direction; loops and repeats are dropped. The counter takes a copy of them, and
/// each new set replaces the last. Every query runs the set-up if that is missing.
pub struct TriangleCounter {
    device: Device,
    algorithm: TriangleAlgorithm,
    graph: Mutex<Graph>,
}

/// Every call waits for its work, so these buffers need no turn.
#[expect(clippy::large_enum_variant, reason = "a counter has one")]
enum Graph {
    Missing,
    /// So many sources, and then as many targets.
    Ids(RawBuffer, usize),
    Numbered(Numbered),
    Ready(Lower, Option<Wedges>),
}

impl TriangleCounter {
    /// A counter with no graph yet.
    pub fn new(device: Device, algorithm: TriangleAlgorithm) -> Self {
        Self { device, algorithm, graph: Mutex::new(Graph::Missing) }
    }

    /// Takes the edges of a file, as [`EdgeList::read`](crate::EdgeList::read) reads them.
    pub fn read_data<'a>(&self, source: impl Into<Source<'a>>, format: EdgeListFormat) -> Result<()> {
        match Listed::read(source.into(), format)? {
            Listed::Ids([sources, targets]) => self.set_edges(&sources, &targets),
            Listed::Matrix(vertices, [rows, columns]) => {
                let work = self.begin()?;
                self.replace(
                    Graph::Numbered(Numbered::from_host(
                        vertices,
                        VertexIds::From(1),
                        [&rows, &columns],
                        &work,
                    )?),
                    work,
                )
            }
        }
    }

    /// Takes an edge for each pair of ids, of which there may be 2^30 - 1.
    pub fn set_edges(&self, sources: &[i64], targets: &[i64]) -> Result<()> {
        expect_length("targets", targets.len(), "sources", sources.len())?;
        // SAFETY: both slices have that many ids.
        unsafe {
            self.copy_ids([sources, targets].map(|ids| ids.as_ptr() as usize), sources.len(), self.begin()?)
        }
    }

    /// The same from buffers on the counter's device.
    pub fn set_edge_buffers(&self, sources: &Buffer<i64>, targets: &Buffer<i64>) -> Result<()> {
        self.set_raw_edges(sources.raw(), targets.raw())
    }

    pub(crate) fn set_raw_edges(&self, sources: &RawBuffer, targets: &RawBuffer) -> Result<()> {
        sources.expect("sources", self.device, I64, 0)?;
        targets.expect("targets", self.device, I64, 0)?;
        expect_length("targets", targets.len(), "sources", sources.len())?;
        let work = Work::begin(self.device.default_stream()?, [sources, targets].map(Use::read))?;
        // SAFETY: both buffers have that many ids, under the turn.
        unsafe { self.copy_ids([sources, targets].map(RawBuffer::address), sources.len(), work) }
    }

    /// Takes an edge for each value of a square matrix that is not zero. A vertex's id is its row.
    pub fn set_matrix<T: Scalar>(&self, matrix: &(impl SparseMatrix<T> + ?Sized)) -> Result<()> {
        self.set_raw_matrix(matrix.storage())
    }

    pub(crate) fn set_raw_matrix(&self, matrix: &Storage) -> Result<()> {
        self.device.expect("matrix", matrix.device())?;
        matrix.expect_square("matrix")?;
        let work = reading(matrix, None)?;
        self.replace(Graph::Numbered(Numbered::from_matrix(entry_rows(matrix, false, &work)?, &work)?), work)
    }

    /// Numbers the vertices, cleans the edges and orients them, on the device.
    pub fn setup_data(&self) -> Result<()> {
        self.with_graph(self.intersects(), |_, _, _| Ok(()))
    }

    /// The number of triangles.
    pub fn count(&self) -> Result<u64> {
        self.with_graph(self.intersects(), |lower, wedges, work| match wedges.filter(|_| self.intersects()) {
            Some(wedges) => wedges.count(lower, None, work),
            None => products::count(
                lower,
                (self.algorithm == TriangleAlgorithm::SpGemm).then_some(products::BATCH_ENTRIES),
                work,
            ),
        })
    }

    /// The number of distinct edges that are no loops.
    pub fn num_edges(&self) -> Result<usize> {
        self.with_graph(false, |lower, _, _| Ok(lower.edges))
    }

    /// The number of vertices.
    pub fn num_vertices(&self) -> Result<usize> {
        self.with_graph(false, |lower, _, _| Ok(lower.vertices))
    }

    /// The ids of the vertices, rising. The results for each vertex are in this order.
    pub fn vertex_ids(&self) -> Result<Vec<i64>> {
        self.with_graph(false, |lower, _, work| match &lower.ids {
            VertexIds::Listed(ids) => work.download(ids, lower.vertices),
            &VertexIds::From(first) => {
                let mut ids = filled(0, lower.vertices)?;
                ids.iter_mut().zip(first..).for_each(|(id, number)| *id = number);
                Ok(ids)
            }
        })
    }

    /// The triangles at each vertex. They are found by intersection, whatever the algorithm.
    pub fn count_per_vertex(&self) -> Result<Vec<u64>> {
        self.per_vertex(|triangles, _| triangles)
    }

    /// For each vertex, the share of the pairs of its neighbours that an edge joins; 0 with fewer than two.
    pub fn clustering_coefficients(&self) -> Result<Vec<f64>> {
        self.per_vertex(
            |triangles, degree| {
                if degree < 2 { 0.0 } else { triangles as f64 / (degree * (degree - 1) / 2) as f64 }
            },
        )
    }

    /// What `result` makes of each vertex's triangles and degree.
    fn per_vertex<R: Clone + Default>(&self, result: impl Fn(u64, u64) -> R) -> Result<Vec<R>> {
        self.with_graph(true, |lower, wedges, work| {
            let (counts, vertices) = (work.zeros(I64, lower.vertices)?, lower.vertices);
            wedges.expect("they were asked for").count(lower, Some(&counts), work)?;
            let (counts, mut results) =
                (work.download::<i64>(&counts, vertices)?, filled(R::default(), vertices)?);
            let vertices = work
                .download::<i32>(&lower.ranks, vertices)?
                .into_iter()
                .zip(work.download::<i32>(&lower.degrees, vertices)?);
            results
                .iter_mut()
                .zip(vertices)
                .for_each(|(to, (rank, degree))| *to = result(counts[rank as usize] as u64, degree as u64));
            Ok(results)
        })
    }

    fn intersects(&self) -> bool {
        matches!(self.algorithm, TriangleAlgorithm::Auto | TriangleAlgorithm::Intersection)
    }

    fn begin(&self) -> Result<Work<'static>> {
        Work::begin(self.device.default_stream()?, [])
    }

    /// # Safety
    /// Each address has `count` ids, on the host or under the turn.
    unsafe fn copy_ids(&self, [sources, targets]: [usize; 2], count: usize, work: Work<'_>) -> Result<()> {
        check_edge_count("sources", count)?;
        let (ids, bytes) = (work.temporary(I64, 2 * count)?, count * size_of::<i64>());
        // SAFETY: the caller's promise, and keeping the copy waits for it.
        unsafe {
            work.copy(ids.address(), sources, bytes)?;
            work.copy(ids.address() + bytes, targets, bytes)?;
        }
        self.replace(Graph::Ids(ids.keep(), count), work)
    }

    fn replace(&self, graph: Graph, work: Work<'_>) -> Result<()> {
        work.stream().synchronize()?;
        work.finish().map(|()| *lock(&self.graph) = graph)
    }

    /// Runs the missing stages of the set-up, and then `query`. A stage that fails leaves the one before it.
    fn with_graph<R>(
        &self,
        needs_wedges: bool,
        query: impl FnOnce(&Lower, Option<&Wedges>, &Work<'_>) -> Result<R>,
    ) -> Result<R> {
        let (mut graph, work) = (lock(&self.graph), self.begin()?);
        loop {
            match &mut *graph {
                Graph::Missing => {
                    return Err(Error::InvalidOperation(
                        "the counter has no graph yet; give it a file, edges or a matrix".into(),
                    ));
                }
                Graph::Ids(ids, count) => *graph = Graph::Numbered(Numbered::from_ids(ids, *count, &work)?),
                Graph::Numbered(numbered) => *graph = Graph::Ready(Lower::new(numbered, &work)?, None),
                Graph::Ready(lower, wedges @ None) if needs_wedges => {
                    *wedges = Some(Wedges::new(lower, &work)?)
                }
                Graph::Ready(lower, wedges) => return query(lower, wedges.as_ref(), &work),
            }
            work.stream().synchronize()?;
        }
    }
}

impl fmt::Debug for TriangleCounter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "TriangleCounter({:?} on {})", self.algorithm, self.device)
    }
}
