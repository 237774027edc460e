//! Matrices and graphs in files. Parsing and formatting run on the host.

pub(crate) mod edges;
mod foreign;
mod limit;
pub(crate) mod matrix_market;
pub(crate) mod names;
pub(crate) mod npz;
mod source;
mod target;
mod text;

pub use source::{Progress, Source};
pub use target::Target;

use num_complex::Complex64;

use crate::scalar::Scalar;

/// A word of a file, made fit for a message.
fn quoted(word: &[u8]) -> String {
    quoted_up_to(word, 40)
}

fn quoted_line(line: &[u8]) -> String {
    quoted_up_to(line, 160)
}

fn quoted_up_to(word: &[u8], longest: usize) -> String {
    let word = String::from_utf8_lossy(word);
    let shown: String = word
        .chars()
        .take(longest)
        .map(|character| match character {
            '"' | '\'' => character.into(),
            _ => character.escape_debug().to_string(),
        })
        .collect();
    format!(
        "`{shown}{}`",
        if word.chars().nth(longest).is_some() {
            "..."
        } else {
            ""
        }
    )
}

/// The value of `T` nearest to one from a file, unless that would make it infinite.
#[inline(always)]
fn nearest<T: Scalar>(exact: Complex64) -> Result<T, String> {
    let value = T::from_complex(exact);
    let held = value.to_complex();
    match [(exact.re, held.re), (exact.im, held.im)]
        .into_iter()
        .find(|(exact, held)| held.is_infinite() && exact.is_finite())
    {
        Some((part, _)) => Err(format!(
            "{part:e} is too large for {}; read the file as a wider type",
            T::TYPE
        )),
        None => Ok(value),
    }
}

const COMPLEX_AS_REAL: &str = "the file holds complex values; read it as a complex type";
