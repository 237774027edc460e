//! Matrices and graphs in files. Parsing and formatting run on the host.

pub(crate) mod edges;
pub(crate) mod matrix_market;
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
    const LONGEST: usize = 40;
    let word = String::from_utf8_lossy(word);
    let shown: String = word
        .chars()
        .take(LONGEST)
        .flat_map(char::escape_debug)
        .collect();
    format!(
        "`{shown}{}`",
        if word.chars().nth(LONGEST).is_some() {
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
