//! A graph's edges on the host, and their matrices.

use std::sync::Arc;

use super::read::{Listed, Notes, read, read_table};
use super::spellings::Vertices;
use super::table::Table;
use super::{EdgeListFormat, EdgeTableOptions, renumber};
use crate::device::{Context, Device};
use crate::error::{Error, Result, append, collected, filled, reserve};
use crate::io::names::Names;
use crate::io::{Source, nearest};
use crate::matrix::{BsrShape, CsrMatrix, Format, MAX_INDEX, Storage};
use crate::ops::assembly::triplets;
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::{Compressed, Entries};
use crate::scalar::Scalar;

/// The directed edges of a graph, with its vertices numbered in the order of their ids or names. A
/// bipartite graph has its sources first, and then its targets.
#[derive(Clone, Debug)]
pub struct EdgeList {
    vertex_ids: Vec<i64>,
    vertex_names: Option<Vec<String>>,
    /// The vertices that are sources, if the graph is bipartite.
    source_vertices: Option<usize>,
    /// The numbers of the sources and of the targets.
    ends: [Vec<i32>; 2],
    weights: Weights,
    warning: Option<String>,
}

#[derive(Clone, Debug)]
enum Weights {
    Read(Vec<f64>),
    /// The file has none.
    Ones,
    /// The file may have some. This says how to read them.
    Unread(String),
}

#[expect(
    clippy::len_without_is_empty,
    reason = "a list with no edges may still have vertices"
)]
impl EdgeList {
    /// Reads a file of edges that allows only one reading. Ids are any 64-bit integers, or names if a
    /// header says which columns they are in.
    ///
    /// # Errors
    /// [`Error::InvalidFile`] names the line and the cause when the file is malformed or ambiguous.
    pub fn read<'a>(source: impl Into<Source<'a>>, format: EdgeListFormat) -> Result<Self> {
        let source = source.into();
        let names = source.names();
        Self::new(read(source, format)?, names)
    }

    /// Reads a delimited table, such as CSV. Vertices are 64-bit integers if all are, and otherwise
    /// names.
    ///
    /// # Errors
    /// As for [`read`](Self::read).
    pub fn read_table<'a>(
        source: impl Into<Source<'a>>,
        table: &EdgeTableOptions<'_>,
    ) -> Result<Self> {
        table.check()?;
        let source = source.into();
        let names = source.names();
        let mut list = Self::new(read_table(source, table)?, names)?;
        list.source_vertices = list.source_vertices.or(table.bipartite.then_some(0));
        Ok(list)
    }

    fn new((listed, notes): (Listed, Notes), names: &Names) -> Result<Self> {
        let Names {
            read_table,
            weight,
            text_format,
            ..
        } = names;
        let mut list = Self {
            vertex_ids: Vec::new(),
            vertex_names: None,
            source_vertices: None,
            ends: Default::default(),
            weights: match notes.has_ends_alone {
                true => Weights::Ones,
                false => Weights::Unread(format!(
                    "no weights were read; give {read_table} their column as {weight}"
                )),
            },
            warning: notes.warning,
        };
        let mut weights = None;
        match listed {
            Listed::Ids([sources, targets]) => {
                (list.vertex_ids, list.ends) = renumber::in_order([&sources, &targets])?
            }
            Listed::Matrix(graph) => {
                list.vertex_ids = collected((0..graph.vertices).map(|vertex| vertex as i64 + 1))?;
                list.ends = graph.ends;
                list.weights =
                    Weights::Unread("the file's values are complex, so they are no weights".into());
                weights = graph.weights;
            }
            Listed::Table(mut table) => {
                weights = table.weights.take();
                list.take_table(table)?;
            }
        }
        expect_vertices(list.vertex_ids.len())?;
        if let Some(weights) = weights {
            list.weights = Weights::Read(weights);
        }
        if notes.was_reversed && !list.is_symmetric()? {
            list.warning = Some(format!(
                "the file has Graph Challenge's form, so the first id of each line was taken for the target; if it is \
                 the source, read the file as {text_format}"
            ));
        }
        Ok(list)
    }

    fn take_table(&mut self, Table { ends, vertices, .. }: Table) -> Result<()> {
        let has_names = vertices
            .iter()
            .any(|side| matches!(side, Vertices::Names(_)));
        let mut names = Vec::new();
        self.ends = ends;
        for (number, side) in vertices.into_iter().enumerate() {
            let first = self.vertex_ids.len();
            expect_vertices(first + side.len())?;
            if number == 1 {
                self.source_vertices = Some(first);
                self.ends[1]
                    .iter_mut()
                    .for_each(|target| *target += first as i32);
            }
            reserve(&mut self.vertex_ids, side.len())?;
            reserve(&mut names, if has_names { side.len() } else { 0 })?;
            match side {
                Vertices::Ids(ids) => {
                    names.extend(ids.iter().filter(|_| has_names).map(i64::to_string));
                    self.vertex_ids.extend(ids);
                }
                Vertices::Names(own) => {
                    self.vertex_ids
                        .extend((first..first + own.len()).map(|vertex| vertex as i64));
                    names.extend(own);
                }
            }
        }
        self.vertex_names = has_names.then_some(names);
        Ok(())
    }

    /// Whether each edge has its reverse.
    fn is_symmetric(&self) -> Result<bool> {
        let [sources, targets] = &self.ends;
        let distinct = |rows: &[i32], columns: &[i32]| {
            Context::run_and_wait(Device::cpu().default_stream()?, [], |cx| {
                let shape = BsrShape::csr(self.vertex_ids.len(), self.vertex_ids.len());
                distinct_entries(cx, shape, rows, columns)
            })
        };
        let [forward, backward] = [distinct(sources, targets)?, distinct(targets, sources)?];
        Ok(forward.offsets.host() == backward.offsets.host()
            && forward.columns.host() == backward.columns.host())
    }

    /// The number of edges as listed, loops and repeats too.
    pub fn len(&self) -> usize {
        self.ends[0].len()
    }

    /// The id of each vertex. One with a name has its number as its id.
    pub fn vertex_ids(&self) -> &[i64] {
        &self.vertex_ids
    }

    /// The name of each vertex, unless all have ids. They are sorted by their bytes.
    pub fn vertex_names(&self) -> Option<&[String]> {
        self.vertex_names.as_deref()
    }

    /// How many of the vertices are sources, if the graph is bipartite.
    pub fn source_vertices(&self) -> Option<usize> {
        self.source_vertices
    }

    /// The number of the vertex that each edge leaves.
    pub fn sources(&self) -> &[i32] {
        &self.ends[0]
    }

    /// The number of the vertex that each edge reaches.
    pub fn targets(&self) -> &[i32] {
        &self.ends[1]
    }

    /// What the read assumed, where another reading would give another graph.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// The adjacency matrix: a 1 at (source, target) for each distinct edge, and if `symmetric` at
    /// (target, source). A bipartite graph's has its sources as rows and its targets as columns,
    /// unless it is symmetric.
    pub fn to_csr<T: Scalar>(&self, device: Device, symmetric: bool) -> Result<CsrMatrix<T>> {
        self.adjacency::<T>(device, symmetric)
            .map(CsrMatrix::from_storage)
    }

    /// The same with the sum of the weights of the edges in place of each 1. If it is `symmetric`,
    /// each edge but a loop counts in both directions. In a file of ends alone each weighs 1.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the file has more fields, and none was read as the weight.
    pub fn to_weighted_csr<T: Scalar>(
        &self,
        device: Device,
        symmetric: bool,
    ) -> Result<CsrMatrix<T>> {
        self.weighted_adjacency::<T>(device, symmetric)
            .map(CsrMatrix::from_storage)
    }

    /// The matrix's shape, and the row and the column of each entry. An edge's two entries are
    /// neighbours, so that both halves sum in one order.
    fn entries(&self, symmetric: bool) -> Result<(BsrShape, [Vec<i32>; 2])> {
        let vertices = self.vertex_ids.len();
        let [sources, targets] = &self.ends;
        let mut rows = Vec::new();
        let mut columns = Vec::new();
        if !symmetric {
            let first_column = self.source_vertices.unwrap_or(0);
            append(&mut rows, sources)?;
            columns = collected(targets.iter().map(|&target| target - first_column as i32))?;
            let shape = BsrShape::csr(
                self.source_vertices.unwrap_or(vertices),
                vertices - first_column,
            );
            return Ok((shape, [rows, columns]));
        }
        let count = self.copies(true).sum();
        if count > MAX_INDEX {
            return Err(Error::argument(
                "symmetric",
                format!("asks for {count} entries, and {MAX_INDEX} is the most"),
            ));
        }
        reserve(&mut rows, count)?;
        reserve(&mut columns, count)?;
        for ((&source, &target), copies) in sources.iter().zip(targets).zip(self.copies(true)) {
            rows.extend(&[source, target][..copies]);
            columns.extend(&[target, source][..copies]);
        }
        Ok((BsrShape::csr(vertices, vertices), [rows, columns]))
    }

    /// The number of entries that each edge gives.
    fn copies(&self, symmetric: bool) -> impl Iterator<Item = usize> {
        let ends = self.ends[0].iter().zip(&self.ends[1]);
        ends.map(move |(source, target)| 1 + usize::from(symmetric && source != target))
    }

    pub(crate) fn adjacency<T: Scalar>(
        &self,
        device: Device,
        symmetric: bool,
    ) -> Result<Arc<Storage>> {
        let (shape, [rows, columns]) = self.entries(symmetric)?;
        Context::run_and_wait(device.default_stream()?, [], |cx| {
            let pattern = distinct_entries(cx, shape, &rows, &columns)?;
            let mut ones = cx.result(pattern.columns.len())?;
            cx.copy_from_host(&filled(T::one(), ones.len())?, ones.view_mut())?;
            CanonicalRows::owned(shape, pattern, ones).publish(cx, Format::Csr)
        })
    }

    pub(crate) fn weighted_adjacency<T: Scalar>(
        &self,
        device: Device,
        symmetric: bool,
    ) -> Result<Arc<Storage>> {
        let weights = match &self.weights {
            Weights::Read(weights) => Some(weights),
            Weights::Ones => None,
            Weights::Unread(problem) => return Err(Error::InvalidOperation(problem.clone())),
        };
        let (shape, [rows, columns]) = self.entries(symmetric)?;
        let mut values = Vec::new();
        reserve(&mut values, rows.len())?;
        for (edge, copies) in self.copies(symmetric).enumerate() {
            let weight = nearest::<T>(weights.map_or(1.0, |weights| weights[edge]).into())
                .map_err(|problem| Error::InvalidOperation(format!("the weight {problem}")))?;
            values.extend(std::iter::repeat_n(weight, copies));
        }
        triplets::from_host(device, shape, (rows.into(), columns.into(), values.into()))
    }
}

fn expect_vertices(count: usize) -> Result<()> {
    if count > MAX_INDEX {
        return Err(Error::argument(
            "source",
            format!("has more than {MAX_INDEX} vertices"),
        ));
    }
    Ok(())
}

fn distinct_entries(
    cx: &Context<'_>,
    shape: BsrShape,
    rows: &[i32],
    columns: &[i32],
) -> Result<Compressed> {
    let rows = cx.import(rows)?;
    let columns = cx.import(columns)?;
    let entries = Entries {
        rows: rows.view(),
        columns: columns.view(),
        row_count: shape.rows(),
        col_count: shape.cols(),
        has_sorted_columns: false,
    };
    entries.distinct(cx)
}
