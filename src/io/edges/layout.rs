//! What the first lines of a text say about its edges. Where they allow two readings, it is refused.

use super::ids::{id, is_failed_number};
use super::records::{Records, SPACES};
use super::{EdgeTableOptions, numeric};
use crate::error::Result;
use crate::io::names::Names;
use crate::io::text::{Cursor, Text, is_comment};
use crate::io::{matrix_market, quoted, quoted_line};

pub(super) const COMMENTS: &[u8] = b"#%";

/// What headers call the two ends, in lower case and with only letters and digits.
const END_NAMES: [[&str; 2]; 10] = [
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

/// Words that suggest a source and a target. They never choose a column, but they
/// stop one from being taken for the other end.
const END_HINTS: [&[&str]; 2] = [
    &["source", "src", "from", "origin"],
    &["target", "tgt", "dst", "dest", "to"],
];

type Fields = Vec<Vec<u8>>;

pub(super) struct Layout {
    pub delimiter: u8,
    pub fields: usize,
    /// The fields of the source and of the target.
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    pub header: Option<Fields>,
    /// The last comment before the first record, with its line.
    pub comment: Option<(u64, Vec<u8>)>,
}

/// What comes before the first record.
#[derive(Default)]
struct Preamble {
    /// Spreadsheets may name their delimiter on a line of its own.
    delimiter: Option<u8>,
    comment: Option<(u64, Vec<u8>)>,
}

impl Preamble {
    /// Leaves the text at its first record, or at its end.
    fn read(text: &mut Text<'_>) -> Result<Self> {
        let mut preamble = Self::default();
        while text.find_record()? {
            let line = text.line().rest().trim_ascii_start();
            if matrix_market::has_banner(text) {
                return Err(text.invalid(
                    "this is a Matrix Market banner; read the file as that, with the banner as its first line",
                ));
            } else if is_comment(Cursor(line), COMMENTS) {
                preamble.comment = Some((text.line_number(), line.to_vec()));
            } else if let Some(&[delimiter, ..]) = line.strip_prefix(b"sep=") {
                preamble.delimiter = Some(delimiter);
            } else if !line.iter().all(|byte| b",;| \t\"".contains(byte)) {
                break;
            }
            text.skip_line();
        }
        Ok(preamble)
    }
}

impl Layout {
    /// Leaves the text after any header. There is none if the text has no record.
    pub fn read(text: &mut Text<'_>, options: &EdgeTableOptions<'_>) -> Result<Option<Self>> {
        let Preamble { delimiter, comment } = Preamble::read(text)?;
        if !text.find_record()? {
            return Ok(None);
        }
        let origin = text.origin;
        let line_number = text.line_number();
        let line = text.line().rest().to_vec();
        let refuse = |problem: String| {
            origin.invalid(
                Some(line_number),
                format!("{problem}. The line is {}", quoted_line(&line)),
            )
        };
        let delimiter = options
            .delimiter
            .map(|given| given as u8)
            .or(delimiter)
            .unwrap_or_else(|| delimiter_of(&line));
        let mut records = Records::new(delimiter);
        let mut first = leading_fields(&mut records, &line);
        let has_header = has_header(&first, options);
        if has_header != Some(false) {
            records.read(text)?;
            first = records.fields().map(Vec::from).collect();
        }
        if first.len() < 2 {
            let Names {
                read_table,
                delimiter,
                ..
            } = origin.names;
            return Err(refuse(format!(
                "the line has one field, but an edge needs a source and a target; {read_table} takes a {delimiter}"
            )));
        }

        // Some programs write their header as a comment.
        let commented = comment
            .as_ref()
            .map(|(_, line)| leading_fields(&mut records, &line[1..]));
        let commented = commented.filter(|names| {
            names.len() == first.len() && names.iter().all(|name| id(name).is_none())
        });
        let mut layout = Self {
            delimiter,
            fields: first.len(),
            ends: [0, 1],
            weight: None,
            header: None,
            comment,
        };
        let chosen = match (has_header, commented) {
            (Some(true), _) => layout.choose_by_name(first, options, origin.names),
            (_, Some(names))
                if options.has_header != Some(false) && has_wanted_names(&names, options) =>
            {
                match has_header {
                    Some(false) => layout.choose_by_name(names, options, origin.names),
                    _ => Err(ask_for_header(origin.names)),
                }
            }
            (Some(false), commented) => layout.choose_by_number(commented, options, origin.names),
            (None, _)
                if first.len() == 2
                    && next_has_two_ids(text, &mut records)?
                    && !options.has_names() =>
            {
                layout.choose_by_name(first, options, origin.names)
            }
            (None, _) => Err(ask_for_header(origin.names)),
        };
        chosen.map_err(refuse)?;
        if layout.ends[0] == layout.ends[1]
            || layout
                .weight
                .is_some_and(|weight| layout.ends.contains(&weight))
        {
            let Names {
                source,
                target,
                weight,
                ..
            } = origin.names;
            return Err(refuse(format!(
                "{source}, {target} and {weight} must be different columns"
            )));
        }
        Ok(Some(layout))
    }

    /// Refuses a line with another number of fields than the first.
    pub fn expect_fields(&self, fields: usize) -> Result<(), String> {
        if fields == self.fields {
            return Ok(());
        }
        let may_be_from_r = self.header.is_some() && fields == self.fields + 1;
        let advice = if may_be_from_r {
            "; R's write.table needs row.names = FALSE"
        } else {
            ""
        };
        Err(format!(
            "the line has {fields} field(s), but the first has {}{advice}",
            self.fields
        ))
    }

    fn choose_by_name(
        &mut self,
        header: Fields,
        options: &EdgeTableOptions<'_>,
        names: &Names,
    ) -> Result<(), String> {
        let place = |option: &str, wanted: &str| {
            let mut places =
                (0..header.len()).filter(|&place| header[place] == wanted.trim().as_bytes());
            match (places.next(), places.next()) {
                (Some(place), None) => Ok(place),
                (None, _) => Err(format!(
                    "{option} is {}, but the header has no such column",
                    quoted(wanted.as_bytes())
                )),
                _ => Err(format!(
                    "{option} is {}, but two columns have that name",
                    quoted(wanted.as_bytes())
                )),
            }
        };
        self.weight = options
            .weight
            .map(|weight| place(names.weight, weight))
            .transpose()?;
        self.ends = match options.source.zip(options.target) {
            Some((source, target)) => [place(names.source, source)?, place(names.target, target)?],
            None => match usual_ends(&header)[..] {
                [ends] => ends,
                [] if header.len() == 2 && !has_misplaced_hint(&header) => [0, 1],
                _ => {
                    return Err(ask_for_columns(
                        "the header does not say which fields are the ends of an edge",
                        names,
                    ));
                }
            },
        };
        self.header = Some(header);
        Ok(())
    }

    fn choose_by_number(
        &mut self,
        comment: Option<Fields>,
        options: &EdgeTableOptions<'_>,
        names: &Names,
    ) -> Result<(), String> {
        let place = |option: &str, wanted: &str| {
            wanted
                .trim()
                .parse()
                .ok()
                .filter(|&place| place < self.fields)
                .ok_or_else(|| {
                    let given = quoted(wanted.as_bytes());
                    format!(
                        "{option} is {given}, but with no header it must be a number from 0 to {}",
                        self.fields - 1
                    )
                })
        };
        self.weight = options
            .weight
            .map(|weight| place(names.weight, weight))
            .transpose()?;
        match options.source.zip(options.target) {
            Some((source, target)) => {
                self.ends = [place(names.source, source)?, place(names.target, target)?]
            }
            None if options.has_header.is_none()
                && comment.is_some_and(|words| has_misplaced_hint(&words)) =>
            {
                return Err(ask_for_columns(
                    "the comment before it may name the fields in another order",
                    names,
                ));
            }
            None => {}
        }
        Ok(())
    }
}

fn ask_for_columns(
    problem: &str,
    Names {
        read_table,
        source,
        target,
        ..
    }: &Names,
) -> String {
    format!("{problem}; give {read_table} their columns, as {source} and {target}")
}

fn ask_for_header(
    Names {
        read_table,
        has_header,
        source,
        target,
        ..
    }: &Names,
) -> String {
    format!(
        "the line may be a header or an edge; tell {read_table} which with {has_header}, or give it the columns as \
         {source} and {target}"
    )
}

/// The delimiter of a first line.
fn delimiter_of(line: &[u8]) -> u8 {
    let unquoted = || {
        line.split(|&byte| byte == b'"')
            .step_by(2)
            .flatten()
            .copied()
    };
    let has_tab = unquoted().any(|byte| byte == b'\t');
    let starts_with_ids = Cursor(line)
        .words()
        .take(2)
        .filter(|word| id(word).is_some())
        .count()
        == 2;
    let first_break = line
        .trim_ascii_start()
        .iter()
        .find(|byte| byte.is_ascii_whitespace());
    match unquoted().find(|byte| b",;|".contains(byte)) {
        // White space is the delimiter if it separates two ids, whatever comes after.
        _ if starts_with_ids
            && (first_break != Some(&b'\t') || numeric::is_plain(line, SPACES)) =>
        {
            SPACES
        }
        _ if has_tab => b'\t',
        other => other.unwrap_or(SPACES),
    }
}

/// The fields of one line. If it ends within quotes, that field is left empty.
fn leading_fields(records: &mut Records, line: &[u8]) -> Fields {
    // NetworkX ends a line with a dictionary of attributes.
    let dictionary = numeric::dictionary_start(line, records.delimiter);
    let is_complete = records.split(&line[..dictionary.unwrap_or(line.len())]);
    let last = (!is_complete || dictionary.is_some()).then(Vec::new);
    records.fields().map(Vec::from).chain(last).collect()
}

/// Whether the first record is a header, if it or the options settle that.
fn has_header(first: &Fields, options: &EdgeTableOptions<'_>) -> Option<bool> {
    let number = |given: Option<&str>, usual: usize| {
        given.map_or(Some(usual), |given| given.trim().parse().ok())
    };
    let is_id = |place: Option<usize>| place.and_then(|place| id(first.get(place)?)).is_some();
    let is_edge = is_id(number(options.source, 0)) && is_id(number(options.target, 1));
    match options.has_header {
        Some(given) => Some(given),
        None if options.has_names() => {
            Some(has_wanted_names(first, options) || !first.iter().any(|field| id(field).is_some()))
        }
        None if is_edge => Some(false),
        None if options.source.is_none()
            && options.weight.is_none()
            && !usual_ends(first).is_empty() =>
        {
            Some(true)
        }
        // A number that is no id is refused with its cause.
        None if options.source.is_none()
            && first
                .iter()
                .take(2)
                .all(|field| id(field).is_some() || is_failed_number(field)) =>
        {
            Some(false)
        }
        None => None,
    }
}

/// Whether a header has the columns that the options name, or else the usual ones.
fn has_wanted_names(header: &Fields, options: &EdgeTableOptions<'_>) -> bool {
    let has = |wanted: &str| header.iter().any(|name| name == wanted.trim().as_bytes());
    let mut given = [options.source, options.target, options.weight]
        .into_iter()
        .flatten();
    given.all(has) && (options.source.is_some() || !usual_ends(header).is_empty())
}

fn next_has_two_ids(text: &mut Text<'_>, records: &mut Records) -> Result<bool> {
    text.comments = COMMENTS;
    Ok(text.find_record()?
        && records.split(text.line().rest())
        && records
            .fields()
            .map(id)
            .map(|id| id.is_some())
            .eq([true; 2]))
}

fn plain(name: &[u8]) -> Vec<u8> {
    name.iter()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .map(u8::to_ascii_lowercase)
        .collect()
}

/// Every pair of fields that have the usual names of a source and its target.
fn usual_ends(header: &Fields) -> Vec<[usize; 2]> {
    let names = Vec::from_iter(header.iter().map(|name| plain(name)));
    let places = |wanted: &str| {
        Vec::from_iter(
            (0..names.len())
                .filter(|&place| names[place] == wanted.as_bytes())
                .take(2),
        )
    };
    let mut pairs = Vec::new();
    for [sources, targets] in END_NAMES.map(|ends| ends.map(places)) {
        pairs.extend(
            sources
                .iter()
                .flat_map(|&source| targets.iter().map(move |&target| [source, target])),
        );
    }
    pairs
}

/// Whether a name suggests a source elsewhere than first, or a target elsewhere than second.
fn has_misplaced_hint(header: &Fields) -> bool {
    let suggests = |name: &[u8], end: usize| {
        let has_word = |hint: &&str| {
            words(name).iter().any(|word| {
                word == hint.as_bytes() || hint.len() > 2 && word.starts_with(hint.as_bytes())
            })
        };
        END_HINTS[end].iter().any(has_word)
    };
    let is_named = |end: usize| header.iter().any(|name| suggests(name, end));
    // A sentence may have one such word by chance.
    let is_header = header.len() == 2 || is_named(0) && is_named(1);
    is_header && (0..2).any(|end| is_named(end) && !suggests(&header[end], end))
}

/// The words of a name such as `dst_id` or `toNode`, in lower case.
fn words(name: &[u8]) -> Fields {
    let parts = name.split(|byte| !byte.is_ascii_alphabetic());
    let words = parts
        .flat_map(|part| part.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())));
    words.map(<[u8]>::to_ascii_lowercase).collect()
}
