//! Graphs as lists of edges.

mod binary;
mod delimited;
pub(crate) mod renumber;

use std::path::Path;
use std::sync::Arc;

use super::text::Text;
use super::{Source, matrix_market};
use crate::device::{Context, Device};
use crate::error::{Error, Result, append, filled, reserve};
use crate::matrix::{BsrShape, CsrMatrix, Format, MAX_INDEX, Storage};
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::Entries;
use crate::scalar::Scalar;

/// How a file lists edges. Any of them may be gzipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EdgeListFormat {
    /// `Bel` if the path ends in `.bel`; `MatrixMarket` if there is a banner; `GraphChallenge` if
    /// the path ends in `.tsv` and the lines have three fields and no header; otherwise `Text`.
    #[default]
    Auto,
    /// SNAP text or CSV: the source, the target and any other fields, unless a header names them
    /// otherwise.
    Text,
    /// Text with the target first and the source second.
    GraphChallenge,
    /// Records of three little-endian 64-bit integers: the target, the source and a weight.
    Bel,
    /// A square matrix, whose entry (i, j) is an edge from i to j. Its vertices count from 1, and
    /// all exist. A symmetric file has each edge in both directions.
    MatrixMarket,
}

/// The directed edges of a graph, with its vertices numbered in the order of their ids.
#[derive(Clone, Debug)]
pub struct EdgeList {
    vertex_ids: Vec<i64>,
    /// The numbers of the sources and of the targets.
    ends: [Vec<i32>; 2],
}

#[expect(
    clippy::len_without_is_empty,
    reason = "a list with no edges may still have vertices"
)]
impl EdgeList {
    /// Reads a file of edges. Ids are any 64-bit integers, and weights are ignored.
    ///
    /// # Errors
    /// [`Error::InvalidFile`] names the line and the cause when the file is malformed or ambiguous.
    pub fn read<'a>(source: impl Into<Source<'a>>, format: EdgeListFormat) -> Result<Self> {
        let (vertex_ids, ends) = match Listed::read(source.into(), format)? {
            Listed::Ids([sources, targets]) => renumber::in_order([&sources, &targets])?,
            Listed::Matrix(vertices, ends) => {
                let mut ids = filled(0, vertices)?;
                ids.iter_mut()
                    .zip(1..)
                    .for_each(|(id, number)| *id = number);
                (ids, ends)
            }
        };
        if vertex_ids.len() > MAX_INDEX {
            return Err(Error::argument(
                "source",
                format!("has more than {MAX_INDEX} vertices"),
            ));
        }
        Ok(Self { vertex_ids, ends })
    }

    /// The number of edges as listed, loops and repeats too.
    pub fn len(&self) -> usize {
        self.ends[0].len()
    }

    /// The ids of the vertices, sorted. Row and column i of the matrix stand for the i-th.
    pub fn vertex_ids(&self) -> &[i64] {
        &self.vertex_ids
    }

    /// The adjacency matrix: a 1 at (source, target) for each distinct edge, and if `symmetric` at
    /// (target, source).
    pub fn to_csr<T: Scalar>(&self, device: Device, symmetric: bool) -> Result<CsrMatrix<T>> {
        self.adjacency::<T>(device, symmetric)
            .map(CsrMatrix::from_storage)
    }

    pub(crate) fn adjacency<T: Scalar>(
        &self,
        device: Device,
        symmetric: bool,
    ) -> Result<Arc<Storage>> {
        let [sources, targets] = &self.ends;
        let count = self.len() << usize::from(symmetric);
        if count > MAX_INDEX {
            return Err(Error::argument(
                "symmetric",
                format!("asks for {count} entries, and {MAX_INDEX} is the most"),
            ));
        }
        let mut both = [Vec::new(), Vec::new()];
        if symmetric {
            for (list, parts) in both
                .iter_mut()
                .zip([[sources, targets], [targets, sources]])
            {
                reserve(list, count)?;
                parts.into_iter().try_for_each(|part| append(list, part))?;
            }
        }
        let [rows, columns] = if symmetric { &both } else { &self.ends };
        let vertices = self.vertex_ids.len();
        Context::run_and_wait(device.default_stream()?, [], |cx| {
            let rows = cx.import(rows)?;
            let columns = cx.import(columns)?;
            let entries = Entries {
                rows: rows.view(),
                columns: columns.view(),
                row_count: vertices,
                col_count: vertices,
                has_sorted_columns: false,
            };
            let pattern = entries.distinct(cx)?;
            let mut ones = cx.result(pattern.columns.len())?;
            cx.copy_from_host(&filled(T::one(), ones.len())?, ones.view_mut())?;
            CanonicalRows::owned(BsrShape::csr(vertices, vertices), pattern, ones)
                .publish(cx, Format::Csr)
        })
    }
}

/// The sources and the targets as a file lists them.
pub(crate) enum Listed {
    Ids([Vec<i64>; 2]),
    /// So many vertices, numbered from 0. Their ids count from 1.
    Matrix(usize, [Vec<i32>; 2]),
}

impl Listed {
    pub fn read(source: Source<'_>, format: EdgeListFormat) -> Result<Self> {
        source.read(|input, origin| {
            let (extension, is_named_gz) = extension(&origin.name);
            if format == EdgeListFormat::Bel || format == EdgeListFormat::Auto && extension == "bel"
            {
                // The first id of a plain file may look like the start of gzip.
                return Ok(Self::Ids(
                    binary::read(input, origin, is_named_gz || extension != "bel")?.0,
                ));
            }
            let text = &mut Text::open(input, origin)?;
            if format == EdgeListFormat::MatrixMarket || matrix_market::has_banner(text) {
                return matrix_market::read_graph(text)
                    .map(|(vertices, ends)| Self::Matrix(vertices, ends));
            }
            Ok(Self::Ids(
                delimited::read(text, format, extension == "tsv")?.0,
            ))
        })
    }
}

/// The ids of the sources and of the targets.
#[derive(Default)]
struct Ids([Vec<i64>; 2]);

impl Ids {
    fn push(&mut self, source: i64, target: i64) {
        self.0[0].push(source);
        self.0[1].push(target);
    }

    /// Moves the edges of `part` here, unless that would make too many.
    fn append(&mut self, part: &mut Self) -> Result<bool> {
        if self.0[0].len() + part.0[0].len() > MAX_INDEX {
            return Ok(false);
        }
        self.0
            .iter_mut()
            .zip(&mut part.0)
            .try_for_each(|(all, part)| append(all, part).map(|()| part.clear()))?;
        Ok(true)
    }
}

fn too_many_edges() -> String {
    format!("the file has more than {MAX_INDEX} edges")
}

/// A path's extension before any `.gz`, in lower case, and whether it has that.
fn extension(path: &Path) -> (String, bool) {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let inner = name.strip_suffix(".gz");
    (
        inner
            .unwrap_or(&name)
            .rsplit_once('.')
            .map_or("", |parts| parts.1)
            .into(),
        inner.is_some(),
    )
}
