//! The banner and the size line of a Matrix Market file.

use super::{advance_to_data, quoted};
use crate::error::Result;
use crate::io::lines::Lines;
use crate::matrix::MAX_INDEX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

pub(super) struct Header {
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: usize,
    pub cols: usize,
    pub entries: usize,
}

impl Header {
    /// `complex_allowed` says whether the caller can hold complex values.
    pub fn read(lines: &mut Lines<'_>, complex_allowed: bool) -> Result<Self> {
        while lines.advance()? && lines.bytes().is_empty() {}
        let (field, symmetry) = banner(lines)?;
        if field == Field::Complex && !complex_allowed {
            return Err(lines.invalid("the file holds complex values; read it as a complex type"));
        }
        if !advance_to_data(lines)? {
            return Err(lines.invalid("the file ends before its size line"));
        }
        let words: Vec<_> = lines.words()?.take(4).collect();
        let [rows, cols, entries] = words[..] else {
            return Err(lines.invalid("the size line must have three numbers: rows, columns and entries"));
        };
        let size = |what: &str, word: &str| {
            let problem =
                || format!("the number of {what} is {}; it must be from 0 to {MAX_INDEX}", quoted(word));
            word.parse().ok().filter(|&size| size <= MAX_INDEX).ok_or_else(|| lines.invalid(problem()))
        };
        let (rows, cols, entries) = (size("rows", rows)?, size("columns", cols)?, size("entries", entries)?);
        if symmetry != Symmetry::General && rows != cols {
            return Err(
                lines.invalid(format!("the banner declares a symmetry, but the matrix is {rows} x {cols}"))
            );
        }
        Ok(Self { field, symmetry, rows, cols, entries })
    }
}

fn banner(lines: &Lines<'_>) -> Result<(Field, Symmetry)> {
    let text = String::from_utf8_lossy(lines.bytes()).to_ascii_lowercase();
    let words: Vec<_> = text.split_whitespace().take(6).collect();
    let ["%%matrixmarket" | "%matrixmarket", object, format, field, symmetry] = words[..] else {
        return Err(
            lines.invalid("expected a banner such as `%%MatrixMarket matrix coordinate real general`")
        );
    };
    let unknown = |what: &str, word: &str, expected: &str| {
        lines.invalid(format!("the {what} is {}; expected {expected}", quoted(word)))
    };
    if object != "matrix" {
        return Err(unknown("object", object, "matrix"));
    }
    if format != "coordinate" {
        return Err(unknown("format", format, "coordinate, the only one that can be read"));
    }
    let field = match field {
        "real" | "double" => Field::Real,
        "integer" => Field::Integer,
        "complex" => Field::Complex,
        "pattern" => Field::Pattern,
        other => return Err(unknown("field", other, "real, integer, complex or pattern")),
    };
    let symmetry = match symmetry {
        "general" => Symmetry::General,
        "symmetric" => Symmetry::Symmetric,
        "skew-symmetric" => Symmetry::Skew,
        "hermitian" => Symmetry::Hermitian,
        other => return Err(unknown("symmetry", other, "general, symmetric, skew-symmetric or hermitian")),
    };
    Ok((field, symmetry))
}
