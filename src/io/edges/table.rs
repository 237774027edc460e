//! Tables whose fields may hold text. Each distinct end is kept as it is written, until the whole
//! table shows whether they are numbers or names.

use std::collections::HashMap;

use super::ids::{id, is_failed_number};
use super::layout::{COMMENTS, Layout};
use super::records::Records;
use super::too_many_edges;
use crate::error::{Error, Result, collected, filled, reserve};
use crate::io::quoted;
use crate::io::source::Origin;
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

/// Distinct and sorted.
pub(crate) enum Vertices {
    Ids(Vec<i64>),
    Names(Vec<String>),
}

impl Vertices {
    pub fn len(&self) -> usize {
        match self {
            Self::Ids(ids) => ids.len(),
            Self::Names(names) => names.len(),
        }
    }
}

/// Distinct ends, each with its number in the order of arrival and its first line.
#[derive(Default)]
struct Spellings(HashMap<Box<[u8]>, (i32, u64)>);

/// Reads the records from the current line on. Unless it `takes_mixtures`, ends must be all numbers
/// or all names.
pub(super) fn read(
    text: &mut Text<'_>,
    layout: &Layout,
    is_bipartite: bool,
    takes_mixtures: bool,
) -> Result<Table> {
    let origin = text.origin;
    let mut records = Records::new(layout.delimiter);
    let mut spellings =
        Vec::from_iter((0..=usize::from(is_bipartite)).map(|_| Spellings::default()));
    let mut ends = [Vec::new(), Vec::new()];
    let mut weights = Vec::new();
    let mut bytes = 0;
    let leading = layout.comment.as_ref().filter(|_| layout.header.is_none());
    let mut doubtful_comment = leading
        .filter(|(_, line)| may_be_edge(&mut records, layout, line))
        .map(|(line, _)| *line);
    text.comments = b"";
    while text.find_record()? {
        let line = text.line_number();
        let start = text.line().rest().trim_ascii_start();
        if is_comment(Cursor(start), COMMENTS) {
            doubtful_comment = doubtful_comment
                .or_else(|| may_be_edge(&mut records, layout, start).then_some(line));
            text.skip_line();
            continue;
        }
        records.read(text)?;
        if records.is_empty() {
            continue;
        }
        let refuse = |problem: String| origin.invalid(Some(line), problem);
        let (own_ends, weight) = edge(&records, layout).map_err(refuse)?;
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
        let (sorted, places) = known.sort(origin, takes_mixtures)?;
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
    if doubtful_comment.is_some()
        && vertices
            .iter()
            .any(|side| matches!(side, Vertices::Names(_)))
    {
        let problem = "the line may be a comment or an edge; put its first field in quotes, or a space after its mark";
        return Err(origin.invalid(doubtful_comment, problem));
    }
    Ok(Table {
        ends,
        weights: layout.weight.map(|_| weights),
        vertices,
    })
}

/// Whether a comment could be an edge from a name such as `#topic`.
fn may_be_edge(records: &mut Records, layout: &Layout, line: &[u8]) -> bool {
    let is_glued = line
        .get(1)
        .is_some_and(|next| !next.is_ascii_whitespace() && !COMMENTS.contains(next));
    is_glued && records.split(line) && records.fields().count() == layout.fields
}

/// The ends and the weight of the last record. The error is the problem with it.
fn edge<'a>(records: &'a Records, layout: &Layout) -> Result<([&'a [u8]; 2], Option<f64>), String> {
    layout.expect_fields(records.fields().count())?;
    let field = |what: &str, place: usize| {
        records
            .fields()
            .nth(place)
            .filter(|field| !field.is_empty())
            .ok_or_else(|| format!("the {what} is missing"))
    };
    let ends = [
        field("source", layout.ends[0])?,
        field("target", layout.ends[1])?,
    ];
    if layout
        .header
        .as_ref()
        .is_some_and(|names| layout.ends.map(|place| &names[place][..]) == ends)
    {
        return Err("the line repeats the header".into());
    }
    let Some(place) = layout.weight else {
        return Ok((ends, None));
    };
    let written = field("weight", place)?;
    match real(written).map_err(|problem| format!("the weight {problem}"))? {
        weight if weight.is_nan() => Err(format!(
            "the weight is {}, which is not a number",
            quoted(written)
        )),
        weight => Ok((ends, Some(weight))),
    }
}

impl Spellings {
    /// The vertices, and the place among them of each spelling by its number.
    fn sort(self, origin: &Origin, takes_mixtures: bool) -> Result<(Vertices, Vec<i32>)> {
        let mut places = filled(0, self.0.len())?;
        let others = self.0.iter().filter(|(text, _)| id(text).is_none());
        let Some((first_other, &(_, line))) = others.clone().min_by_key(|(_, (number, _))| number)
        else {
            let mut ids = collected(self.0.keys().map(|text| id(text).unwrap_or_default()))?;
            ids.sort_unstable();
            ids.dedup();
            for (text, &(number, _)) in &self.0 {
                places[number as usize] =
                    ids.partition_point(|&other| Some(other) < id(text)) as i32;
            }
            return Ok((Vertices::Ids(ids), places));
        };
        let not_an_id = format!("the vertex {} is not a 64-bit integer", quoted(first_other));
        if others.clone().all(|(text, _)| is_failed_number(text)) {
            return Err(origin.invalid(
                Some(line),
                format!("{not_an_id}, and looks like a missing or damaged one"),
            ));
        }
        if !takes_mixtures && others.count() < self.0.len() {
            let problem = format!(
                "{not_an_id}, but others are; {} takes them all as names",
                origin.names.read_table
            );
            return Err(origin.invalid(Some(line), problem));
        }
        let mut sorted = collected(self.0.into_iter())?;
        sorted.sort_unstable();
        let mut names = Vec::new();
        reserve(&mut names, sorted.len())?;
        for (text, (number, line)) in sorted {
            places[number as usize] = names.len() as i32;
            names.push(String::from_utf8(text.into()).map_err(|error| {
                origin.invalid(
                    Some(line),
                    format!(
                        "the name {} is not UTF-8; save the file as that",
                        quoted(error.as_bytes())
                    ),
                )
            })?);
        }
        Ok((Vertices::Names(names), places))
    }
}
