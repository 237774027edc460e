//! Finds a table's delimiter and its header. Where the first line allows two readings, the error is
//! the problem.

use super::column_names::{places_of, usual_ends};
use super::ids::{id, is_failed_number};
use super::preamble::{Preamble, has_text_at_mark};
use super::records::{Fields, Records, SPACES, dictionary_start};
use super::{EdgeTableOptions, numeric};
use crate::io::names::Names;
use crate::io::text::Cursor;

pub(super) fn delimiter_of(
    line: &[u8],
    options: &EdgeTableOptions<'_>,
    names: &Names,
) -> Result<u8, String> {
    let line = &line[..dictionary_start(line).unwrap_or(line.len())];
    let has = |wanted: &u8| {
        line.split(|&byte| byte == b'"')
            .step_by(2)
            .any(|unquoted| unquoted.contains(wanted))
    };
    let starts_with_ids = Cursor(line)
        .words()
        .take(2)
        .filter(|word| id(word).is_some())
        .count()
        == 2;
    if has(&b'\t') {
        // Tabs are mere white space among numbers that spaces separate too, and before the second of
        // two numbers.
        let cells = || line.split(|&byte| byte == b'\t').map(<[u8]>::trim_ascii);
        let has_spaced_cell = cells().any(|cell| cell.contains(&b' '));
        let is_aligned_pair =
            Cursor(line).words().count() == 2 && cells().take(2).any(<[u8]>::is_empty);
        let are_spaces = starts_with_ids
            && (is_aligned_pair || has_spaced_cell && numeric::is_plain(line, SPACES));
        return Ok(if are_spaces { SPACES } else { b'\t' });
    }
    let candidates = Vec::from_iter(b",;|".iter().copied().filter(has));
    let gives_ends = |&&delimiter: &&u8| {
        let fields = Records::new(delimiter).fields_of(line);
        is_edge(&fields, options) || has_wanted_names(&fields, options)
    };
    match candidates[..] {
        _ if starts_with_ids => Ok(SPACES),
        [] => Ok(SPACES),
        [only] => Ok(only),
        _ => match Vec::from_iter(candidates.iter().filter(gives_ends))[..] {
            [&only] => Ok(only),
            _ => Err(format!(
                "the line has several characters that may separate its fields; tell {} which with {}",
                names.read_table, names.delimiter
            )),
        },
    }
}

pub(super) enum Header {
    Absent,
    FirstRecord,
    /// It is the first record if the next is two ids. Otherwise that is unknown.
    AboveIds,
    Comment(Fields),
}

/// Where the header is, given the fields of the first record.
pub(super) fn find(
    first: &Fields,
    preamble: &Preamble,
    records: &mut Records,
    options: &EdgeTableOptions<'_>,
    names: &Names,
) -> Result<Header, String> {
    if options.has_header == Some(false) {
        return Ok(Header::Absent);
    }
    if has_wanted_names(first, options)
        && (options.has_header.is_some() || !is_edge(first, options))
    {
        return Ok(Header::FirstRecord);
    }
    let mut commented = preamble
        .comments
        .iter()
        .rev()
        .filter_map(|comment| comment.names(records, first.len()));
    if let Some((header, _)) = commented.find(|(header, _)| has_wanted_names(header, options)) {
        return Ok(Header::Comment(header));
    }
    if options.has_header == Some(true) {
        let last = preamble
            .comments
            .back()
            .filter(|comment| has_text_at_mark(&comment.line));
        return match last.and_then(|comment| comment.names(records, first.len())) {
            None => Ok(Header::FirstRecord),
            Some((header, _)) if is_edge(first, options) => Ok(Header::Comment(header)),
            Some(_) => Err(ask_for_columns(
                "the header may be this line or the comment before it",
                names,
            )),
        };
    }
    if options.has_names() {
        return Ok(Header::FirstRecord);
    }

    // pandas numbers the columns that have no names, after an unnamed index.
    let is_numbering = first[0].is_empty()
        && (0..)
            .zip(&first[1..])
            .all(|(number, name)| id(name) == Some(number));
    let is_number = |field: &Vec<u8>| id(field).is_some() || is_failed_number(field);
    let has_dictionary = first.last().is_some_and(|last| last == Records::DICTIONARY);
    if has_dictionary || is_edge(first, options) && !is_numbering {
        Ok(Header::Absent)
    } else if options.source.is_none() && first[..2].iter().all(is_number) {
        // A number that is no id is refused later, with its cause.
        Ok(Header::Absent)
    } else if options.source.is_none() && first.len() == 2 && !first.iter().any(is_number) {
        Ok(Header::AboveIds)
    } else {
        Err(ask_for_header(options, names))
    }
}

/// Whether the fields that would be the ends, if there were no header, are ids.
fn is_edge(fields: &Fields, options: &EdgeTableOptions<'_>) -> bool {
    [(options.source, 0), (options.target, 1)]
        .into_iter()
        .all(|(given, usual)| {
            let place = given.map_or(Some(usual), |given| given.trim().parse::<usize>().ok());
            place.and_then(|place| id(fields.get(place)?)).is_some()
        })
}

/// Whether a header has the columns that the options name, or else the usual ones.
fn has_wanted_names(header: &Fields, options: &EdgeTableOptions<'_>) -> bool {
    let has = |wanted: &str| !places_of(header, wanted).is_empty();
    // A number is a name only where there is known to be a header.
    let are_names = options.has_names()
        || options.has_header == Some(true)
        || options.columns().next().is_none();
    are_names
        && options.columns().all(has)
        && (options.source.is_some() || !usual_ends(header).is_empty())
}

pub(super) fn ask_for_columns(problem: &str, names: &Names) -> String {
    let Names {
        read_table,
        source,
        target,
        ..
    } = names;
    format!("{problem}; give {read_table} the columns of the ends, as {source} and {target}")
}

pub(super) fn ask_for_header(options: &EdgeTableOptions<'_>, names: &Names) -> String {
    let Names {
        read_table,
        has_header,
        source,
        target,
        ..
    } = names;
    let problem =
        format!("the line may be a header or an edge; tell {read_table} which with {has_header}");
    match options.source {
        Some(_) => format!("{problem}. Under a header, columns go by their names"),
        None => format!("{problem}, or give it the columns as {source} and {target}"),
    }
}
