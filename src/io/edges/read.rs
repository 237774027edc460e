//! Chooses the reader for a file of edges.

use std::path::Path;

use super::layout::Layout;
use super::table::{self, Table};
use super::{EdgeListFormat, EdgeTableOptions, Ids, binary, numeric};
use crate::error::Result;
use crate::io::Source;
use crate::io::matrix_market::{self, Graph};
use crate::io::text::Text;

/// The edges as a file lists them.
pub(crate) enum Listed {
    Ids([Vec<i64>; 2]),
    /// Its vertices are numbered from 0, and their ids count from 1.
    Matrix(Graph),
    Table(Table),
}

/// What is known of a file beside its edges.
#[derive(Default)]
pub(super) struct Notes {
    /// It has no field that could be a weight.
    pub has_ends_alone: bool,
    /// Its name and its form made it one of Graph Challenge's.
    pub was_reversed: bool,
    pub warning: Option<String>,
}

impl Notes {
    /// Of a text, which has no layout if it is empty.
    fn of(layout: Option<&Layout>) -> Self {
        Self {
            has_ends_alone: layout.is_none_or(Layout::has_ends_alone),
            was_reversed: false,
            warning: layout.and_then(|layout| layout.warning.clone()),
        }
    }
}

impl Listed {
    pub fn read(source: Source<'_>, format: EdgeListFormat) -> Result<Self> {
        read(source, format).map(|(listed, _)| listed)
    }
}

pub(super) fn read(source: Source<'_>, format: EdgeListFormat) -> Result<(Listed, Notes)> {
    source.read(|input, origin| {
        let (extension, is_named_gz) = extension(&origin.name);
        let is_named = |wanted: &str| format == EdgeListFormat::Auto && extension == wanted;
        if format == EdgeListFormat::Bel || is_named("bel") {
            // The first id of a plain file may look like the start of gzip.
            let ids = binary::read(input, origin, is_named_gz || extension != "bel")?;
            return Ok((Listed::Ids(ids.0), Notes::default()));
        }
        Text::read(input, origin, |text| {
            if format == EdgeListFormat::MatrixMarket
                || is_named("mtx")
                || matrix_market::has_banner(text)
            {
                return Ok((
                    Listed::Matrix(matrix_market::read_graph(text)?),
                    Notes::default(),
                ));
            }
            read_list(
                text,
                format == EdgeListFormat::GraphChallenge,
                is_named("tsv"),
            )
        })
    })
}

fn read_list(
    text: &mut Text<'_>,
    has_target_first: bool,
    is_named_tsv: bool,
) -> Result<(Listed, Notes)> {
    let Some(mut layout) = Layout::read(text, &EdgeTableOptions::default())? else {
        return Ok((Listed::Ids(Default::default()), Notes::of(None)));
    };
    if has_target_first && layout.header.is_none() {
        layout.ends = [1, 0];
    }
    let mut notes = Notes::of(Some(&layout));
    if !text.find_record()? || !numeric::is_plain(text.line().rest(), layout.delimiter) {
        return Ok((Listed::Table(table::read(text, &layout, None)?), notes));
    }
    let (Ids(mut ends), has_unit_weights) = numeric::read(text, &layout)?;
    let is_bare = layout.header.is_none() && layout.preamble.comments.is_empty();
    if is_named_tsv && is_bare && layout.fields == 3 && has_unit_weights {
        ends.reverse();
        notes.has_ends_alone = true;
        notes.was_reversed = true;
    }
    Ok((Listed::Ids(ends), notes))
}

pub(super) fn read_table(
    source: Source<'_>,
    options: &EdgeTableOptions<'_>,
) -> Result<(Listed, Notes)> {
    source.read(|input, origin| {
        Text::read(input, origin, |text| {
            let layout = Layout::read(text, options)?;
            let listed = match &layout {
                Some(layout) => Listed::Table(table::read(text, layout, Some(options))?),
                None => Listed::Ids(Default::default()),
            };
            Ok((listed, Notes::of(layout.as_ref())))
        })
    })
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
