//! Edges as lines of fields: SNAP text, CSV and GraphChallenge.
//!
//! The first line settles the delimiter and the number of fields. Every line must agree with it, so
//! that an adjacency list or a line of sizes is refused and not taken for edges.

use super::{EdgeListFormat, Ids, too_many_edges};
use crate::error::Result;
use crate::io::quoted;
use crate::io::text::{Cursor, Refusal, Text, integer};

/// What headers call the two ends, in lower case and with only letters and digits.
const NAMES: [[&str; 2]; 10] = [
    ["source", "target"],
    ["source", "destination"],
    ["sourceid", "targetid"],
    ["src", "dst"],
    ["src", "dest"],
    ["from", "to"],
    ["fromnodeid", "tonodeid"],
    ["node1", "node2"],
    ["id1", "id2"],
    ["u", "v"],
];

#[derive(Clone, Copy)]
struct Layout {
    /// With none, fields are separated by white space.
    delimiter: Option<u8>,
    fields: usize,
    /// The fields of the source and of the target.
    ends: [usize; 2],
}

pub(super) fn read(text: &mut Text<'_>, format: EdgeListFormat, is_named_tsv: bool) -> Result<Ids> {
    text.comments = b"#%";
    let mut all = Ids::default();
    // Spreadsheets may name their delimiter on a line of its own, and save an empty row as its
    // delimiters.
    while text.find_record()? && (text.line().0.starts_with(b"sep=") || is_empty_row(text.line())) {
        text.skip_line();
    }
    if text.line().at_end() {
        return Ok(all);
    }
    let (mut layout, has_header) =
        Layout::of(text.line()).map_err(|problem| text.invalid(problem))?;
    if has_header {
        text.skip_line();
    } else if format == EdgeListFormat::GraphChallenge
        || format == EdgeListFormat::Auto && is_named_tsv && layout.fields == 3
    {
        layout.ends = [1, 0];
    }
    let take = |part: &mut Ids| match all.append(part)? {
        true => Ok(()),
        false => Err(Refusal::Record(part.0[0].len() - 1, too_many_edges())),
    };
    text.records(|line, part| layout.parse(line, part), take)?;
    Ok(all)
}

fn is_empty_row(mut line: Cursor<'_>) -> bool {
    line.until(|byte| !b",;| \t\"".contains(&byte));
    line.at_end()
}

impl Layout {
    /// The layout that a first line shows, and whether that line is a header.
    fn of(line: Cursor<'_>) -> Result<(Self, bool), String> {
        let whole = { line }.until(|_| false).trim_ascii_end();
        // White space is the separator if it separates two ids, whatever comes after.
        let starts_plainly = line
            .words()
            .take(2)
            .filter(|word| id(word).is_some())
            .count()
            == 2;
        let unquoted = whole.split(|&byte| byte == b'"').step_by(2).flatten();
        let delimiter = unquoted
            .copied()
            .find(|byte| b",;|".contains(byte))
            .filter(|_| !starts_plainly);
        let mut layout = Self {
            delimiter,
            fields: 0,
            ends: [0, 1],
        };
        let is_word = |field: &[u8]| {
            field
                .first()
                .is_some_and(|first| !b"+-.0123456789".contains(first))
        };
        // The names of a header with tabs may have spaces.
        let has_tabs = delimiter.is_none()
            && whole.contains(&b'\t')
            && line.words().all(|word| id(word).is_none());
        let mut fields = Vec::new();
        Self {
            delimiter: delimiter.or(has_tabs.then_some(b'\t')),
            ..layout
        }
        .split(&mut { line }, |_, field| fields.push(field))?;
        layout.fields = fields.len();
        if fields.len() < 2 {
            return Err("the line has one field, but an edge needs a source and a target".into());
        }
        let has_header = is_word(fields[1]) && (fields[0].is_empty() || is_word(fields[0]));
        if has_header {
            let plain = |field: &&[u8]| {
                field
                    .iter()
                    .filter(|byte| byte.is_ascii_alphanumeric())
                    .map(u8::to_ascii_lowercase)
                    .collect()
            };
            let names: Vec<Vec<u8>> = fields.iter().map(plain).collect();
            let place = |name: &str| names.iter().position(|found| found == name.as_bytes());
            let named = NAMES
                .iter()
                .find_map(|[source, target]| Some([place(source)?, place(target)?]));
            let unclear = "the header does not say which fields are the ends of an edge; name \
             them source and target";
            layout.ends = named
                .or((fields.len() == 2).then_some([0, 1]))
                .ok_or(unclear)?;
        }
        Ok((layout, has_header))
    }

    /// Gives each field of a line to `visit`, with its place, and counts them.
    #[inline(always)]
    fn split<'a>(
        &self,
        line: &mut Cursor<'a>,
        mut visit: impl FnMut(usize, &'a [u8]),
    ) -> Result<usize, String> {
        for place in 0.. {
            if self.delimiter != Some(b'\t') {
                line.skip_spaces();
            }
            let field = match (line.peek(), self.delimiter) {
                (b'"', _) => in_quotes(line)?,
                // NetworkX ends a line with a dictionary of attributes.
                (b'{', None) => line.until(|_| false),
                (_, None) => line.word(),
                (_, Some(delimiter)) => line.until(|byte| byte == delimiter).trim_ascii(),
            };
            visit(place, field);
            if { *line }.at_end() {
                return Ok(place + 1);
            }
            if self
                .delimiter
                .is_some_and(|delimiter| !line.accept(delimiter))
            {
                return Err(format!("{} follows a closing quote", quoted(line.word())));
            }
        }
        unreachable!("a line ends")
    }

    #[inline(always)]
    fn parse(&self, line: &mut Cursor<'_>, part: &mut Ids) -> Result<(), String> {
        let start = *line;
        let mut ends = [&b""[..]; 2];
        let fields = self.split(line, |place, field| {
            (0..2)
                .filter(|&end| self.ends[end] == place)
                .for_each(|end| ends[end] = field);
        })?;
        match ends.map(id) {
            [Some(source), Some(target)] if fields == self.fields => part.push(source, target),
            _ if is_empty_row(start) => {}
            _ if fields != self.fields => {
                return Err(format!(
                    "the line has {fields} field(s), but the first has {}",
                    self.fields
                ));
            }
            [source, _] => {
                let (what, field) = if source.is_none() {
                    ("source", ends[0])
                } else {
                    ("target", ends[1])
                };
                return Err(format!(
                    "the {what} is {}, which is not a 64-bit integer",
                    quoted(field)
                ));
            }
        }
        Ok(())
    }
}

/// The inside of a quoted field, where a doubled quote stands for itself.
fn in_quotes<'a>(line: &mut Cursor<'a>) -> Result<&'a [u8], String> {
    let start = line.0;
    while line.accept(b'"') {
        line.until(|byte| byte == b'"');
        if !line.accept(b'"') {
            return Err("a quoted field does not end on its line".into());
        }
    }
    Ok(start[1..start.len() - line.0.len() - 1].trim_ascii())
}

#[inline(always)]
fn id(field: &[u8]) -> Option<i64> {
    integer(field).or_else(|| id_as_float(field))
}

/// Data frames write `7.0` and NumPy `7.000e+00`. But `7.000` may be thousands, and `7e+11` has
/// been rounded.
#[cold]
fn id_as_float(field: &[u8]) -> Option<i64> {
    let Some(mark) = field
        .iter()
        .position(|byte| byte.eq_ignore_ascii_case(&b'e'))
    else {
        return integer(field.strip_suffix(b".0")?);
    };
    let value = fast_float2::parse::<f64, _>(field)
        .ok()
        .filter(|value| value.fract() == 0.0 && value.abs() < 1e15)? as i64;
    let digits = field[..mark]
        .iter()
        .filter(|byte| byte.is_ascii_digit())
        .count();
    (digits > value.unsigned_abs().checked_ilog10().unwrap_or(0) as usize).then_some(value)
}
