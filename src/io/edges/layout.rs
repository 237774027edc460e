//! Where a text has its edges. If its first lines allow two readings, it is refused.

use super::column_names::{confirm_order, deny_order, places_of, usual_ends};
use super::header::{self, Header, ask_for_columns, ask_for_header, delimiter_of};
use super::ids::id;
use super::preamble::{COMMENTS, Preamble};
use super::records::{Fields, Records};
use super::{EdgeTableOptions, doubtful_comment};
use crate::error::Result;
use crate::io::names::Names;
use crate::io::text::Text;
use crate::io::{quoted, quoted_line};

/// A header whose names are given is sought below up to so many lines of titles.
const MOST_TITLES: usize = 16;

pub(super) struct Layout {
    pub delimiter: u8,
    /// The number of fields on the first line.
    pub fields: usize,
    /// The same without the empty ones at its end.
    pub filled_fields: usize,
    /// The fields of the source and of the target.
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    pub header: Option<Fields>,
    pub preamble: Preamble,
    /// What was assumed about the header.
    pub warning: Option<String>,
}

impl Layout {
    /// Leaves the text after any header. There is none if the text has no record.
    pub fn read(text: &mut Text<'_>, options: &EdgeTableOptions<'_>) -> Result<Option<Self>> {
        let preamble = Preamble::read(text, options)?;
        if !text.find_record()? {
            let refusal = preamble
                .doubtful_line()
                .map(|line| doubtful_comment(text.origin, line));
            return refusal.map_or(Ok(None), Err);
        }
        let mut titles = vec![text.line().rest().to_vec()];
        let first = Self::from_line(text, preamble, options);
        if first.is_ok() || !options.has_names() || options.has_header == Some(false) {
            return first.map(Some);
        }
        while titles.len() <= MOST_TITLES && text.find_record()? {
            let line = text.line().rest().to_vec();
            let Ok(layout) = Self::from_line(text, Preamble::default(), options) else {
                titles.push(line);
                continue;
            };
            // A line with as many fields as the header may be an edge.
            let mut records = Records::new(layout.delimiter);
            if titles
                .iter()
                .all(|title| filled(&records.fields_of(title)) < layout.filled_fields)
            {
                return Ok(Some(layout));
            }
            break;
        }
        first.map(Some)
    }

    /// Takes the current line for the first record. Where columns are given by name, it moves past
    /// the line even if it fails.
    fn from_line(
        text: &mut Text<'_>,
        preamble: Preamble,
        options: &EdgeTableOptions<'_>,
    ) -> Result<Self> {
        let origin = text.origin;
        let names = origin.names;
        let line_number = text.line_number();
        let line = text.line().rest().to_vec();
        let refuse = |problem: String| {
            origin.invalid(
                Some(line_number),
                format!("{problem}. The line is {}", quoted_line(&line)),
            )
        };
        let (mut records, mut first, place) =
            match Self::parse_first_line(&line, &preamble, options, names) {
                Ok(found) => found,
                Err(problem) => {
                    text.skip_line();
                    return Err(refuse(problem));
                }
            };
        if matches!(place, Header::FirstRecord | Header::AboveIds) {
            records.read(text)?;
            first = records.fields().map(Vec::from).collect();
            // Under a header that needs ids below it, a line that starts with # or % is a comment.
            text.comments = if matches!(place, Header::AboveIds) {
                COMMENTS
            } else {
                b""
            };
            text.find_record()?;
            text.comments = b"";
            let next = records.fields_of(text.line().rest());
            if matches!(place, Header::AboveIds)
                && !next.iter().map(|field| id(field).is_some()).eq([true; 2])
            {
                return Err(refuse(ask_for_header(options, names)));
            }
            // R's write.table quotes the names of the rows, and gives their column no name.
            let has_row_names = line.starts_with(b"\"") && text.line().peek() == b'"';
            if has_row_names && filled(&next) == first.len() + 1 {
                first.insert(0, Vec::new());
            }
        }
        let mut layout = Self {
            delimiter: records.delimiter,
            fields: first.len(),
            filled_fields: filled(&first),
            ends: [0, 1],
            weight: None,
            header: None,
            preamble,
            warning: None,
        };
        match place {
            Header::Absent => layout.choose_by_number(&mut records, options, names),
            Header::Comment(header) => layout.choose_by_name(header, options, names),
            Header::FirstRecord | Header::AboveIds => layout.choose_by_name(first, options, names),
        }
        .map_err(refuse)?;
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
            } = names;
            return Err(refuse(format!(
                "{source}, {target} and {weight} must be different columns"
            )));
        }
        Ok(layout)
    }

    /// A reader for the records, the fields of the first, and the place of the header.
    fn parse_first_line(
        line: &[u8],
        preamble: &Preamble,
        options: &EdgeTableOptions<'_>,
        names: &Names,
    ) -> Result<(Records, Fields, Header), String> {
        let given = options
            .delimiter
            .map(|given| given as u8)
            .or(preamble.delimiter);
        let mut records =
            Records::new(given.map_or_else(|| delimiter_of(line, options, names), Ok)?);
        let first = records.fields_of(line);
        if first.len() < 2 {
            let Names {
                read_table,
                delimiter,
                ..
            } = names;
            return Err(format!(
                "the line has one field, but an edge needs a source and a target; tell {read_table} what \
                 separates them with {delimiter}"
            ));
        }
        let place = header::find(&first, preamble, &mut records, options, names)?;
        let has_row_name = matches!(line, [b'"', b'1', b'"', _, next, ..] if *next != b'"');
        if has_row_name && first.len() > 2 && options.source.is_none() {
            return Err(ask_for_columns(
                "the first field may be R's name for the row",
                names,
            ));
        }
        Ok((records, first, place))
    }

    /// Whether the ends are all that a line has.
    pub fn has_ends_alone(&self) -> bool {
        self.fields == 2
            || self
                .header
                .as_ref()
                .is_some_and(|header| filled(header) == 2)
    }

    /// Refuses a record with another number of fields than the first, apart from empty ones at the
    /// end.
    pub fn expect_fields(&self, records: &Records) -> Result<(), String> {
        let fields = records.fields().count();
        if fields >= self.filled_fields && records.fields().skip(self.fields).all(<[u8]>::is_empty)
        {
            return Ok(());
        }
        let may_be_from_r = self.header.is_some() && fields == self.fields + 1;
        let advice = if may_be_from_r {
            "; R's write.table needs quote = TRUE or row.names = FALSE"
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
            let problem = match places_of(&header, wanted)[..] {
                [place] => return Ok(place),
                [] => "the header has no such column",
                _ => "two columns have that name",
            };
            Err(format!(
                "{option} is {}, but {problem}",
                quoted(wanted.as_bytes())
            ))
        };
        self.ends = match options.source.zip(options.target) {
            Some((source, target)) => [place(names.source, source)?, place(names.target, target)?],
            None => match usual_ends(&header)[..] {
                [ends] => ends,
                [] if header.len() == 2 && !deny_order(&header) => {
                    let doubt = "the header does not say which end is the source, so the first was taken for it";
                    self.warning = (!confirm_order(&header)).then(|| ask_for_columns(doubt, names));
                    [0, 1]
                }
                _ => {
                    return Err(ask_for_columns(
                        "the header does not say which fields are the ends of an edge",
                        names,
                    ));
                }
            },
        };
        self.weight = options
            .weight
            .map(|weight| place(names.weight, weight))
            .transpose()?;
        self.header = Some(header);
        Ok(())
    }

    fn choose_by_number(
        &mut self,
        records: &mut Records,
        options: &EdgeTableOptions<'_>,
        names: &Names,
    ) -> Result<(), String> {
        let place = |option: &str, wanted: &str| {
            let number = wanted
                .trim()
                .parse()
                .ok()
                .filter(|&place| place < self.fields);
            number.ok_or_else(|| {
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
        if let Some((source, target)) = options.source.zip(options.target) {
            self.ends = [place(names.source, source)?, place(names.target, target)?];
            return Ok(());
        }
        // A comment with the delimiter between its words is a header, and is held to a header's rule.
        let casts_doubt = |(words, is_delimited): (Fields, bool)| {
            deny_order(&words) || is_delimited && words.len() > 2 && !confirm_order(&words)
        };
        let mut commented = self
            .preamble
            .comments
            .iter()
            .filter_map(|comment| comment.names(records, self.fields));
        if options.has_header.is_none() && commented.any(casts_doubt) {
            return Err(ask_for_columns(
                "a comment before it may name the fields in another order",
                names,
            ));
        }
        Ok(())
    }
}

/// The number of fields up to the last that is not empty.
fn filled(fields: &Fields) -> usize {
    fields
        .iter()
        .rposition(|field| !field.is_empty())
        .map_or(0, |last| last + 1)
}
