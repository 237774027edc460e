//! Tables whose fields may hold text. Ends are kept as they are written, until the whole table shows
//! whether they are numbers or names.

use super::ids::id;
use super::layout::Layout;
use super::preamble::{COMMENTS, has_text_at_mark};
use super::records::{Records, SPACES};
use super::spellings::{Spellings, Vertices};
use super::{EdgeTableOptions, doubtful_comment, too_many_edges};
use crate::error::{Error, Result, collected, reserve};
use crate::io::names::Names;
use crate::io::quoted;
use crate::io::text::{Cursor, Text, is_comment, real};
use crate::matrix::MAX_INDEX;

/// The memory of an edge, and that of a vertex beside its text, with their growth.
const EDGE_BYTES: u128 = 32;
const VERTEX_BYTES: u128 = 160;

pub(crate) struct Table {
    /// The places of the sources and of the targets among the vertices.
    pub ends: [Vec<i32>; 2],
    pub weights: Option<Vec<f64>>,
    /// One list for both ends, or for a bipartite graph one for each.
    pub vertices: Vec<Vertices>,
}

impl Table {
    /// The ids of the sources and of the targets, in a graph that is not bipartite.
    pub fn ids(&self) -> Result<[Vec<i64>; 2]> {
        let id = |&vertex: &i32| match &self.vertices[0] {
            Vertices::Ids(ids) => ids[vertex as usize],
            Vertices::Names(_) => vertex.into(),
        };
        let [sources, targets] = self
            .ends
            .each_ref()
            .map(|ends| collected(ends.iter().map(id)));
        Ok([sources?, targets?])
    }
}

/// The lines of the first comments that could also be edges, between ids and between names.
#[derive(Default)]
struct DoubtfulComments {
    among_ids: Option<u64>,
    among_names: Option<u64>,
}

impl DoubtfulComments {
    fn note(&mut self, records: &mut Records, layout: &Layout, line: &[u8], number: u64) {
        // Between spaces, a mark that stands alone is no field.
        if (layout.delimiter != SPACES || has_text_at_mark(line))
            && records.split(line)
            && let Ok(ends) = ends_of(records, layout)
        {
            self.among_names.get_or_insert(number);
            if ends.iter().all(|end| id(end).is_some()) {
                self.among_ids.get_or_insert(number);
            }
        }
    }
}

/// Reads the records from the current line on. Without `options`, ends must be all numbers or all
/// names, and no record starts with the mark of a comment.
pub(super) fn read(
    text: &mut Text<'_>,
    layout: &Layout,
    options: Option<&EdgeTableOptions<'_>>,
) -> Result<Table> {
    let origin = text.origin;
    let is_bipartite = options.is_some_and(|options| options.bipartite);
    let has_decimal_comma = options.is_some_and(|options| options.decimal_comma);
    let takes_marked_records = options.is_some() && layout.header.is_some();
    let mut records = Records::new(layout.delimiter);
    let mut spellings =
        Vec::from_iter((0..=usize::from(is_bipartite)).map(|_| Spellings::default()));
    let mut ends = [Vec::new(), Vec::new()];
    let mut weights = Vec::new();
    let mut bytes = 0;
    let mut doubtful = DoubtfulComments::default();
    let leading = layout.preamble.comments.iter();
    for comment in
        leading.filter(|comment| layout.header.is_none() && has_text_at_mark(&comment.line))
    {
        doubtful.note(&mut records, layout, &comment.line, comment.line_number);
    }
    while text.find_record()? {
        let line = text.line_number();
        let start = text.line().rest().trim_ascii_start();
        if is_comment(Cursor(start), COMMENTS) {
            let is_record = takes_marked_records
                && has_text_at_mark(start)
                && records.split(start)
                && layout.expect_fields(&records).is_ok();
            if !is_record {
                doubtful.note(&mut records, layout, start, line);
                text.skip_idle_line()?;
                continue;
            }
        }
        records.read(text)?;
        let refuse = |problem: String| origin.invalid(Some(line), problem);
        // A record takes longer than its memory suggests, so it counts as an idle line too.
        origin.allow_idle_lines(1).map_err(refuse)?;
        if records.is_empty() {
            continue;
        }
        let own_ends = ends_of(&records, layout).map_err(refuse)?;
        let weight = layout
            .weight
            .map(|place| weight_of(&records, place, has_decimal_comma, origin.names));
        let weight = weight.transpose().map_err(refuse)?;
        for (end, field) in own_ends.into_iter().enumerate() {
            let known = &mut spellings[if is_bipartite { end } else { 0 }].0;
            let number = match known.get(field) {
                Some(&(number, _)) => number,
                None => {
                    bytes += VERTEX_BYTES + 2 * field.len() as u128;
                    known.try_reserve(1).map_err(|_| Error::host_memory(0))?;
                    let number =
                        i32::try_from(known.len()).map_err(|_| refuse(too_many_edges()))?;
                    known.insert(field.into(), (number, line));
                    number
                }
            };
            reserve(&mut ends[end], 1)?;
            ends[end].push(number);
        }
        reserve(&mut weights, usize::from(weight.is_some()))?;
        weights.extend(weight);
        bytes += EDGE_BYTES;
        if ends[0].len() > MAX_INDEX {
            return Err(refuse(too_many_edges()));
        }
        origin
            .allow_so_far(bytes, || format!("{} edges", ends[0].len()))
            .map_err(refuse)?;
    }

    let mut vertices = Vec::new();
    for (side, known) in spellings.into_iter().enumerate() {
        let (sorted, places) = known.sort(origin, options)?;
        let own = if is_bipartite {
            &mut ends[side..=side]
        } else {
            &mut ends[..]
        };
        own.iter_mut()
            .flatten()
            .for_each(|end| *end = places[*end as usize]);
        vertices.push(sorted);
    }
    let has_ids = |side: &Vertices| matches!(side, Vertices::Ids(ids) if !ids.is_empty());
    let doubtful = if vertices.iter().all(has_ids) {
        doubtful.among_ids
    } else {
        doubtful.among_names
    };
    if let Some(line) = doubtful {
        return Err(doubtful_comment(origin, line));
    }
    Ok(Table {
        ends,
        weights: layout.weight.map(|_| weights),
        vertices,
    })
}

/// The ends of the last record. The error is the problem with it.
fn ends_of<'a>(records: &'a Records, layout: &Layout) -> Result<[&'a [u8]; 2], String> {
    layout.expect_fields(records)?;
    let ends = [
        records.expect_field("source", layout.ends[0])?,
        records.expect_field("target", layout.ends[1])?,
    ];
    let repeats = |header: &Vec<Vec<u8>>| layout.ends.map(|place| &header[place][..]) == ends;
    if layout.header.as_ref().is_some_and(repeats) && id(ends[0]).is_none() {
        return Err("the line repeats the header".into());
    }
    Ok(ends)
}

fn weight_of(
    records: &Records,
    place: usize,
    has_decimal_comma: bool,
    names: &Names,
) -> Result<f64, String> {
    let written = records.expect_field("weight", place)?;
    let refuse = |problem: &str| Err(format!("the weight is {}, {problem}", quoted(written)));
    let option = names.decimal_comma;
    if written == Records::DICTIONARY {
        return refuse("a dictionary; save the graph with NetworkX's write_weighted_edgelist");
    }
    if has_decimal_comma && written.contains(&b'.') {
        return refuse(&format!("which has a point, though {option} is set"));
    }
    if !has_decimal_comma && written.contains(&b',') {
        return refuse(&format!("and if that comma is decimal, set {option}"));
    }
    let weight = if has_decimal_comma {
        let with_point = written
            .iter()
            .map(|&byte| if byte == b',' { b'.' } else { byte });
        real(&Vec::from_iter(with_point))
    } else {
        real(written)
    };
    match weight.map_err(|problem| format!("the weight {problem}"))? {
        weight if weight.is_nan() => refuse("which is not a number"),
        weight => Ok(weight),
    }
}
