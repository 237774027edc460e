//! One data line of a Matrix Market coordinate file.

use num_complex::Complex64;

use super::header::{Field, Header};
use super::quoted;
use crate::scalar::Scalar;

/// Its row and column count from 0.
#[derive(Clone, Copy)]
pub(super) struct Entry<T> {
    pub row: u32,
    pub column: u32,
    pub value: T,
}

impl<T: Scalar> Entry<T> {
    /// The error is the problem with the line.
    pub fn parse<'a>(mut words: impl Iterator<Item = &'a str>, header: &Header) -> Result<Self, String> {
        let mut next = |what: &str| words.next().ok_or_else(|| format!("the line ends before its {what}"));
        let row = index("row", next("row")?, header.rows)?;
        let column = index("column", next("column")?, header.cols)?;
        let exact = match header.field {
            Field::Pattern => Complex64::from(1.0),
            Field::Integer => integer(next("value")?)?.into(),
            Field::Real => real(next("value")?)?.into(),
            Field::Complex => Complex64::new(real(next("real part")?)?, real(next("imaginary part")?)?),
        };
        if let Some(extra) = words.next() {
            return Err(format!("{} is one item more than the banner's field allows", quoted(extra)));
        }
        let value = T::from_complex(exact);
        if exact.is_finite() && !value.to_complex().is_finite() {
            let largest = if exact.re.abs() < exact.im.abs() { exact.im } else { exact.re };
            return Err(format!("{largest:e} is too large for {}; read the file as a wider type", T::TYPE));
        }
        Ok(Self { row, column, value })
    }
}

fn index(what: &str, word: &str, count: usize) -> Result<u32, String> {
    match word.parse::<u32>() {
        Ok(index) if (1..=count).contains(&(index as usize)) => Ok(index - 1),
        _ => Err(format!("the {what} is {}; it must be a whole number from 1 to {count}", quoted(word))),
    }
}

fn integer(word: &str) -> Result<f64, String> {
    let value = word
        .parse::<i64>()
        .map_err(|_| format!("the banner says integer, but {} is not a 64-bit integer", quoted(word)))?;
    Ok(value as f64)
}

fn real(word: &str) -> Result<f64, String> {
    // Fortran writes the exponent of a double with a D.
    match word.parse::<f64>().or_else(|_| word.replace(['d', 'D'], "e").parse()) {
        Ok(value) if value.is_infinite() && word.contains(|letter: char| letter.is_ascii_digit()) => {
            Err(format!("{} is too large for double precision", quoted(word)))
        }
        Ok(value) => Ok(value),
        Err(_) if word.contains(',') => {
            Err(format!("{} has a comma; write decimals with a point", quoted(word)))
        }
        Err(_) => Err(format!("{} is not a number", quoted(word))),
    }
}
