//! Graphs as lists of edges.

mod binary;
mod column_names;
mod header;
mod ids;
mod layout;
mod list;
mod numeric;
mod preamble;
mod read;
mod records;
pub(crate) mod renumber;
mod spellings;
mod table;

pub use list::EdgeList;
pub(crate) use read::Listed;

use super::names::Names;
use super::source::Origin;
use crate::error::{Error, Result, append};
use crate::matrix::MAX_INDEX;

/// How a file lists edges. Any of them may be gzipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EdgeListFormat {
    /// `Bel` if the path ends in `.bel`; `MatrixMarket` if there is a banner; `GraphChallenge` if
    /// the path ends in `.tsv` and each line is two ids and a weight of 1; otherwise `Text`.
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

/// Where a table has its edges. What is left unset must be clear from the first lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EdgeTableOptions<'a> {
    /// The name of the sources' column or, with no header, its number from 0.
    pub source: Option<&'a str>,
    /// The same for the targets. Give both or neither.
    pub target: Option<&'a str>,
    /// The same for the weights. Without it none are read.
    pub weight: Option<&'a str>,
    /// Whether the first record names the columns.
    pub has_header: Option<bool>,
    /// An ASCII character. A space stands for any run of spaces and tabs.
    pub delimiter: Option<char>,
    /// Whether sources and targets are different things, such as users and films, even where their
    /// ids are equal.
    pub bipartite: bool,
    /// Whether vertices are names even where they look like numbers, as `007` does.
    pub named_vertices: bool,
    /// Whether weights have a decimal comma, and no point.
    pub decimal_comma: bool,
}

impl EdgeTableOptions<'_> {
    fn check(&self) -> Result<()> {
        if self.source.is_some() != self.target.is_some() {
            return Err(Error::argument(
                "table",
                "must have both the source and the target, or neither",
            ));
        }
        match self.delimiter {
            Some(given) if !given.is_ascii() || "\"\r\n".contains(given) => Err(Error::argument(
                "table",
                format!(
                    "has the delimiter {given:?}, but that must be ASCII, and no quote or line end"
                ),
            )),
            _ => Ok(()),
        }
    }

    fn columns(&self) -> impl Iterator<Item = &str> {
        [self.source, self.target, self.weight]
            .into_iter()
            .flatten()
    }

    /// Whether it gives a column by something that is no number.
    fn has_names(&self) -> bool {
        self.columns()
            .any(|column| column.trim().parse::<usize>().is_err())
    }
}

/// The ids of the sources and of the targets.
#[derive(Default)]
struct Ids([Vec<i64>; 2]);

impl Ids {
    /// The memory of an edge at the peak: its ids, their ranks, and the table that finds those.
    const EDGE_BYTES: u128 = 40;

    fn len(&self) -> usize {
        self.0[0].len()
    }

    fn push(&mut self, source: i64, target: i64) {
        self.0[0].push(source);
        self.0[1].push(target);
    }

    /// Moves the edges of `part` here. If that would make too many, the inner error is the problem.
    fn append(&mut self, part: &mut Self, origin: &Origin) -> Result<Result<(), String>> {
        let edges = self.len() + part.len();
        if edges > MAX_INDEX {
            return Ok(Err(too_many_edges()));
        }
        let allowed = origin.allow_so_far(edges as u128 * Self::EDGE_BYTES, || {
            format!("{edges} edges")
        });
        if allowed.is_ok() {
            for (all, part) in self.0.iter_mut().zip(&mut part.0) {
                append(all, part)?;
                part.clear();
            }
        }
        Ok(allowed)
    }
}

fn too_many_edges() -> String {
    format!("the file has more than {MAX_INDEX} edges")
}

fn offer_names(names: &Names) -> String {
    format!(
        "if vertices are names, tell {} with {}",
        names.read_table, names.named_vertices
    )
}

fn doubtful_comment(origin: &Origin, line: u64) -> Error {
    let read_table = origin.names.read_table;
    let problem = format!(
        "the line may be a comment or an edge; remove it or put its first field in quotes. Below a \
         header, {read_table} takes it for an edge unless a space follows its mark"
    );
    origin.invalid(Some(line), problem)
}
