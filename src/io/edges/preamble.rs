//! What comes before the first record of a text.

use std::collections::VecDeque;

use super::EdgeTableOptions;
use super::ids::id;
use super::records::{Fields, Records, SPACES};
use crate::error::Result;
use crate::io::matrix_market;
use crate::io::names::Names;
use crate::io::text::{Cursor, Text, is_comment};

pub(super) const COMMENTS: &[u8] = b"#%";

/// So many comments before the first record are searched for a header, each up to so many bytes.
const KEPT_COMMENTS: usize = 64;
const LONGEST_KEPT: usize = 4096;

pub(super) struct Comment {
    pub line_number: u64,
    /// It starts with its mark.
    pub line: Vec<u8>,
}

/// Whether a comment's text follows its mark at once, as in a name such as `#topic`.
pub(super) fn has_text_at_mark(comment: &[u8]) -> bool {
    comment
        .get(1)
        .is_some_and(|next| !next.is_ascii_whitespace() && !COMMENTS.contains(next))
}

impl Comment {
    /// The names of so many columns, if it could list them, and whether it has their delimiter.
    pub fn names(&self, records: &mut Records, fields: usize) -> Option<(Fields, bool)> {
        let marks = self
            .line
            .iter()
            .take_while(|byte| COMMENTS.contains(byte))
            .count();
        let mut text = Cursor(&self.line[marks..]);
        // A label such as `columns:` may come first.
        if { text }.word().ends_with(b":") {
            text.word();
        }
        let are_names =
            |names: &Fields| names.len() == fields && names.iter().all(|name| id(name).is_none());
        let delimited = Some(records.fields_of(text.rest().trim_ascii_start())).filter(are_names);
        match delimited {
            Some(names) => Some((
                names,
                records.delimiter != SPACES || text.rest().contains(&b'\t'),
            )),
            None => Some(text.words().map(Vec::from).collect())
                .filter(are_names)
                .map(|names| (names, false)),
        }
    }
}

#[derive(Default)]
pub(super) struct Preamble {
    /// Spreadsheets may name their delimiter on a line of its own.
    pub delimiter: Option<u8>,
    pub comments: VecDeque<Comment>,
}

impl Preamble {
    /// Leaves the text at its first record, or at its end.
    pub fn read(text: &mut Text<'_>, options: &EdgeTableOptions<'_>) -> Result<Self> {
        let mut preamble = Self::default();
        while text.find_record()? {
            let line = text.line().rest().trim_ascii();
            if is_comment(Cursor(line), COMMENTS) {
                if matrix_market::has_banner(text) {
                    return Err(text.invalid(
                        "this is a Matrix Market banner; read the file as that, with the banner as its first line",
                    ));
                }
                if line.starts_with(b"% bip ") && !options.bipartite {
                    let Names {
                        read_table,
                        bipartite,
                        ..
                    } = text.origin.names;
                    return Err(text.invalid(format!(
                        "`% bip` is KONECT's mark of a bipartite graph; read it with {read_table} and {bipartite}"
                    )));
                }
                if preamble.comments.len() == KEPT_COMMENTS {
                    preamble.comments.pop_front();
                }
                let line = line[..line.len().min(LONGEST_KEPT)].to_vec();
                preamble.comments.push_back(Comment {
                    line_number: text.line_number(),
                    line,
                });
            } else if let Some(&[delimiter, ..]) = text.line().rest().strip_prefix(b"sep=") {
                preamble.delimiter = Some(delimiter);
            } else if !line.iter().all(|byte| b",;| \t\"".contains(byte)) {
                break;
            }
            text.skip_idle_line()?;
        }
        Ok(preamble)
    }

    /// The line of a comment that may be an edge, in a text that has nothing else. One such comment
    /// may be the header of an empty table.
    pub fn doubtful_line(&self) -> Option<u64> {
        let has_fields = |comment: &&Comment| {
            has_text_at_mark(&comment.line)
                && comment.line.iter().any(|byte| b",;|\t".contains(byte))
        };
        self.comments
            .iter()
            .filter(has_fields)
            .nth(1)
            .map(|comment| comment.line_number)
    }
}
