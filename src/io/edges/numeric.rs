//! Plain lists of numbers, which are parsed on all threads.
//!
//! Every line must have as many fields as the first, so that an adjacency list or a line of sizes is
//! refused and not taken for edges.

use super::ids::id;
use super::layout::Layout;
use super::preamble::COMMENTS;
use super::records::{Records, SPACES, dictionary_start};
use super::{Ids, offer_names};
use crate::error::Result;
use crate::io::names::Names;
use crate::io::quoted;
use crate::io::text::{Cursor, Refusal, Text};

/// Whether a line holds numbers alone, apart from such a dictionary.
pub(super) fn is_plain(line: &[u8], delimiter: u8) -> bool {
    let line = &line[..dictionary_start(line).unwrap_or(line.len())];
    let is_break = |byte: &u8| *byte == delimiter || delimiter == SPACES && *byte == b'\t';
    let is_in_number = |byte: &u8| byte.is_ascii_digit() || b"+-.,eE".contains(byte);
    line.split(is_break)
        .map(<[u8]>::trim_ascii)
        .all(|field| field.iter().all(is_in_number) && (delimiter == SPACES || !field.is_empty()))
}

#[derive(Default)]
struct Part {
    ids: Ids,
    has_other_weight: bool,
    empty_rows: u64,
    /// Made for the first line that needs it, since that takes microseconds.
    records: Option<Records>,
}

/// The edges from the current line on, and whether every third field is 1.
pub(super) fn read(text: &mut Text<'_>, layout: &Layout) -> Result<(Ids, bool)> {
    text.comments = COMMENTS;
    let origin = text.origin;
    let names = origin.names;
    let mut all = Part::default();
    let take = |part: &mut Part| {
        let last = part.ids.len().saturating_sub(1);
        all.has_other_weight |= part.has_other_weight;
        let allowed = origin.allow_idle_lines(std::mem::take(&mut part.empty_rows));
        allowed.map_err(|problem| Refusal::Record(0, problem))?;
        all.ids
            .append(&mut part.ids, origin)?
            .map_err(|problem| Refusal::Record(last, problem))
    };
    text.records(|line, part| parse(layout, names, line, part), take)?;
    Ok((all.ids, !all.has_other_weight))
}

#[inline(always)]
fn parse(
    layout: &Layout,
    names: &Names,
    line: &mut Cursor<'_>,
    part: &mut Part,
) -> Result<(), String> {
    let whole = *line;
    let mut ends = [None; 2];
    let mut fields = 0;
    loop {
        let field = match (layout.delimiter, line.peek()) {
            (_, b'"') => return parse_with_care(layout, names, whole.rest(), part),
            (SPACES, b'{') => line.until(|_| false),
            (SPACES, _) => line.word(),
            (delimiter, _) => line.until(|byte| byte == delimiter).trim_ascii(),
        };
        if fields == layout.ends[0] || fields == layout.ends[1] {
            ends[usize::from(fields == layout.ends[1])] = id(field);
        }
        part.has_other_weight |= fields == 2 && field != b"1";
        fields += 1;
        let has_more = match layout.delimiter {
            SPACES => !line.at_end(),
            delimiter => line.accept(delimiter),
        };
        if !has_more {
            break;
        }
    }
    match ends {
        [Some(source), Some(target)] if fields == layout.fields => part.ids.push(source, target),
        _ => return parse_with_care(layout, names, whole.rest(), part),
    }
    Ok(())
}

/// Takes a line that has quotes or is empty, or else says what is wrong with it.
#[cold]
fn parse_with_care(
    layout: &Layout,
    names: &Names,
    line: &[u8],
    part: &mut Part,
) -> Result<(), String> {
    let read_table = names.read_table;
    let records = part
        .records
        .get_or_insert_with(|| Records::new(layout.delimiter));
    // Some lists separate the numbers of one line by tabs, and those of the next by spaces.
    let tabbed;
    let line = match layout.delimiter == b'\t' && !line.contains(&b'\t') {
        true => {
            tabbed = Vec::from_iter(Cursor(line).words()).join(&b'\t');
            &tabbed
        }
        false => line,
    };
    if !records.split(line) {
        return Err(format!(
            "a quoted field does not end on its line; {read_table} takes those"
        ));
    }
    if records.is_empty() {
        part.empty_rows += 1;
        return Ok(());
    }
    layout.expect_fields(records)?;
    let [source, target] =
        [("source", layout.ends[0]), ("target", layout.ends[1])].map(|(what, place)| {
            let field = records.expect_field(what, place)?;
            id(field).ok_or_else(|| {
                format!(
                    "the {what} is {}, which is not a 64-bit integer; {}",
                    quoted(field),
                    offer_names(names)
                )
            })
        });
    part.ids.push(source?, target?);
    part.has_other_weight |= records.fields().nth(2) != Some(b"1");
    Ok(())
}
