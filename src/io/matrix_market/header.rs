//! The banner and the size line of a Matrix Market file.

use crate::error::Result;
use crate::io::text::{Text, integer};
use crate::io::{COMPLEX_AS_REAL, quoted, quoted_line};
use crate::matrix::MAX_INDEX;
use crate::scalar::Scalar;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

/// The symmetry that a Matrix Market file declares. With any but `General` it stores one triangle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixMarketSymmetry {
    /// None.
    #[default]
    General,
    /// The matrix equals its transpose.
    Symmetric,
    /// The matrix is the negative of its transpose.
    SkewSymmetric,
    /// The matrix equals its conjugate transpose.
    Hermitian,
}

use MatrixMarketSymmetry as Symmetry;

impl Symmetry {
    /// The value across the diagonal from `value`.
    pub(super) fn mirror<T: Scalar>(self, value: T) -> T {
        match self {
            Self::SkewSymmetric => -value,
            Self::Hermitian => T::from_complex(value.to_complex().conj()),
            _ => value,
        }
    }

    /// The first row that is stored of a column.
    pub(super) fn first_row(self, column: usize) -> usize {
        match self {
            Self::General => 0,
            Self::SkewSymmetric => column + 1,
            _ => column,
        }
    }

    pub(super) fn word(self) -> &'static str {
        word_for(&SYMMETRIES, self)
    }
}

const FIELDS: [(&str, Field); 6] = [
    ("real", Field::Real),
    ("integer", Field::Integer),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
    ("double", Field::Real),
    ("unsigned-integer", Field::Integer),
];
const SYMMETRIES: [(&str, Symmetry); 4] = [
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::SkewSymmetric),
    ("hermitian", Symmetry::Hermitian),
];
const FORMATS: [(&str, bool); 2] = [("coordinate", false), ("array", true)];
const OBJECTS: [(&str, bool); 2] = [("matrix", false), ("vector", true)];

fn word_for<V: PartialEq>(table: &[(&'static str, V)], value: V) -> &'static str {
    table
        .iter()
        .find(|row| row.1 == value)
        .expect("the table has every value")
        .0
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// A vector is a matrix of one column, whose lines leave the column out.
    pub is_vector: bool,
    pub is_array: bool,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    /// The number of data lines.
    pub entries: usize,
}

pub(in crate::io) fn has_banner(text: &Text<'_>) -> bool {
    matches!(
        &text.line().word().to_ascii_lowercase()[..],
        b"%%matrixmarket" | b"%matrixmarket"
    )
}

impl Header {
    /// Leaves the text at the size line. `complex_allowed` says whether the caller can hold complex
    /// values.
    pub fn read(text: &mut Text<'_>, complex_allowed: bool) -> Result<Self> {
        let mut header = Self::from_banner(text).map_err(|problem| text.invalid(problem))?;
        if header.field == Field::Complex && !complex_allowed {
            return Err(text.invalid(COMPLEX_AS_REAL));
        }
        text.comments = b"%";
        if !text.find_record()? {
            return Err(text.invalid("the file ends before its size line"));
        }
        header
            .read_sizes(text)
            .map_err(|problem| text.invalid(problem))?;
        Ok(header)
    }

    fn from_banner(text: &Text<'_>) -> Result<Self, String> {
        fn choose<V: Copy>(what: &str, word: &[u8], table: &[(&str, V)]) -> Result<V, String> {
            let found = table
                .iter()
                .find(|row| word.eq_ignore_ascii_case(row.0.as_bytes()));
            found.map(|row| row.1).ok_or_else(|| {
                let known: Vec<_> = table.iter().take(4).map(|row| row.0).collect();
                format!(
                    "the {what} is {}; expected one of {}",
                    quoted(word),
                    known.join(", ")
                )
            })
        }
        let words: Vec<_> = text.line().words().take(6).collect();
        let (true, [_, object, format, field, symmetry]) = (has_banner(text), &words[..]) else {
            return Err(format!(
                "expected a banner such as `%%MatrixMarket matrix coordinate real general`, but the line is {}",
                quoted_line(text.line().rest())
            ));
        };
        let is_vector = choose("object", object, &OBJECTS)?;
        let is_array = choose("format", format, &FORMATS)?;
        let field = choose("field", field, &FIELDS)?;
        let symmetry = choose("symmetry", symmetry, &SYMMETRIES)?;
        if is_vector && symmetry != Symmetry::General {
            return Err("a vector has no symmetry; declare it general".into());
        }
        if is_array && field == Field::Pattern {
            return Err("an array needs values, so its field cannot be pattern".into());
        }
        Ok(Self {
            is_vector,
            is_array,
            field,
            symmetry,
            rows: 0,
            cols: 1,
            entries: 0,
        })
    }

    fn read_sizes(&mut self, text: &Text<'_>) -> Result<(), String> {
        let sizes = [
            ("rows", &mut self.rows, true),
            ("columns", &mut self.cols, !self.is_vector),
            ("entries", &mut self.entries, !self.is_array),
        ];
        let sizes: Vec<_> = sizes.into_iter().filter(|size| size.2).collect();
        let words: Vec<_> = text.line().words().take(4).collect();
        if words.len() != sizes.len() {
            let names: Vec<_> = sizes.iter().map(|size| size.0).collect();
            return Err(format!(
                "the size line must have these numbers and no others: {}",
                names.join(", ")
            ));
        }
        for ((what, size, _), word) in sizes.into_iter().zip(words) {
            let problem = || {
                format!(
                    "the number of {what} is {}; it must be from 0 to {MAX_INDEX}",
                    quoted(word)
                )
            };
            *size = integer(word)
                .filter(|&size| size as u64 <= MAX_INDEX as u64)
                .ok_or_else(problem)? as usize;
        }
        let Self {
            rows,
            cols,
            symmetry,
            ..
        } = *self;
        if symmetry != Symmetry::General && rows != cols {
            return Err(format!(
                "the banner declares a symmetry, but the matrix is {rows} x {cols}"
            ));
        }
        if self.is_array {
            self.entries = Self::array_entries(rows, cols, symmetry);
        }
        // A line has at least one digit and its end.
        if text
            .most_bytes
            .is_some_and(|bytes| self.entries as u64 > bytes / 2)
        {
            return Err(format!(
                "the size line promises {} entries, which a file of this size cannot hold",
                self.entries
            ));
        }
        Ok(())
    }

    pub fn array_entries(rows: usize, cols: usize, symmetry: Symmetry) -> usize {
        match symmetry {
            Symmetry::General => rows * cols,
            Symmetry::SkewSymmetric => rows * rows.saturating_sub(1) / 2,
            _ => rows * (rows + 1) / 2,
        }
    }

    /// The banner and the size line of a matrix.
    pub fn lines(&self) -> String {
        let format = word_for(&FORMATS, self.is_array);
        let field = word_for(&FIELDS, self.field);
        let entries = if self.is_array {
            String::new()
        } else {
            format!(" {}", self.entries)
        };
        format!(
            "%%MatrixMarket matrix {format} {field} {}\n{} {}{entries}\n",
            self.symmetry.word(),
            self.rows,
            self.cols
        )
    }
}
