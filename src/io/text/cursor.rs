//! A place in a chunk of whole lines, and the numbers there.

use fast_float2::FastFloat;

use super::digits::plain_integer;
use crate::io::quoted;

/// `f32` or `f64`.
pub(in crate::io) trait Real: FastFloat + Into<f64> {}

impl Real for f32 {}
impl Real for f64 {}

pub(super) fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0b | 0x0c)
}

/// Only `next_line` moves past the end of a line. Errors are problems with the line.
#[derive(Clone, Copy)]
pub(in crate::io) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline(always)]
    pub fn peek(&self) -> u8 {
        self.0.first().copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    pub fn skip_spaces(&mut self) {
        while self.peek() <= b' ' && is_space(self.peek()) {
            self.0 = &self.0[1..];
        }
    }

    /// Moves past `byte`, which is no line break, if it comes next.
    #[inline(always)]
    pub fn accept(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.0 = &self.0[usize::from(found)..];
        found
    }

    /// Whether only white space is left of the line. It skips that.
    #[inline(always)]
    pub fn at_end(&mut self) -> bool {
        self.skip_spaces();
        is_break(self.peek())
    }

    /// Takes the bytes before the first that `ends`, or the rest of the line.
    #[inline(always)]
    pub fn until(&mut self, ends: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self
            .0
            .iter()
            .position(|&byte| is_break(byte) || ends(byte))
            .unwrap_or(self.0.len());
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    /// What is left of the line, without its end.
    pub fn rest(mut self) -> &'a [u8] {
        self.until(|_| false)
    }

    #[inline(always)]
    pub fn next_line(&mut self) {
        self.until(|_| false);
        self.0 = match self.0 {
            [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => rest,
            rest => rest,
        };
    }

    /// The next word, which is empty at the end of the line.
    #[inline(always)]
    pub fn word(&mut self) -> &'a [u8] {
        self.skip_spaces();
        self.until(is_space)
    }

    pub fn words(mut self) -> impl Iterator<Item = &'a [u8]> {
        std::iter::repeat_with(move || self.word()).take_while(|word| !word.is_empty())
    }

    /// The next word, which `what` names if it is missing.
    pub fn expect_word(&mut self, what: &str) -> Result<&'a [u8], String> {
        Some(self.word())
            .filter(|word| !word.is_empty())
            .ok_or_else(|| format!("the line ends before its {what}"))
    }

    /// Moves past so many bytes if a word ends there.
    #[inline(always)]
    fn end_word(&mut self, length: usize) -> bool {
        self.0 = match &self.0[length..] {
            [b' ', rest @ ..] => rest,
            rest @ ([b'\t'..=b'\r', ..] | []) => rest,
            _ => return false,
        };
        true
    }

    /// A 64-bit integer, or else the word that is none.
    #[inline(always)]
    pub fn integer(&mut self, what: &str) -> Result<Result<i64, &'a [u8]>, String> {
        self.skip_spaces();
        if let Some((length, value)) = plain_integer(self.0)
            && self.end_word(length)
        {
            return Ok(Ok(value));
        }
        let word = self.expect_word(what)?;
        Ok(integer(word).ok_or(word))
    }

    /// A number, rounded once to `F` unless it is past the range of that.
    #[inline(always)]
    pub fn real<F: Real>(&mut self, what: &str) -> Result<f64, String> {
        self.skip_spaces();
        match fast_float2::parse_partial::<F, _>(self.0) {
            Ok((value, length)) if value.into().is_finite() && self.end_word(length) => {
                Ok(value.into())
            }
            _ => unusual_real::<F>(self.expect_word(what)?),
        }
    }
}

#[inline(always)]
pub(in crate::io) fn integer(word: &[u8]) -> Option<i64> {
    let short = || {
        word.iter().try_fold(0, |value, byte| {
            byte.is_ascii_digit()
                .then(|| 10 * value + i64::from(byte - b'0'))
        })
    };
    (1..=18)
        .contains(&word.len())
        .then(short)
        .flatten()
        .or_else(|| str::from_utf8(word).ok()?.parse().ok())
}

/// A whole word as a number. The error is the problem with it.
pub(in crate::io) fn real(word: &[u8]) -> Result<f64, String> {
    match fast_float2::parse::<f64, _>(word) {
        Ok(value) if value.is_finite() => Ok(value),
        _ => unusual_real::<f64>(word),
    }
}

#[cold]
fn unusual_real<F: Real>(word: &[u8]) -> Result<f64, String> {
    // Fortran writes the exponent of a double with a D.
    let spelled: Vec<_> = word
        .iter()
        .map(|&byte| {
            if matches!(byte, b'd' | b'D') {
                b'e'
            } else {
                byte
            }
        })
        .collect();
    let narrow = fast_float2::parse::<F, _>(&spelled)
        .ok()
        .map(F::into)
        .filter(|value| value.is_finite());
    match narrow.or_else(|| fast_float2::parse::<f64, _>(&spelled).ok()) {
        Some(value) if value.is_infinite() && word.iter().any(u8::is_ascii_digit) => Err(format!(
            "{} is too large for double precision",
            quoted(word)
        )),
        Some(value) => Ok(value),
        None if word.contains(&b',') => Err(format!(
            "{} has a comma; write decimals with a point",
            quoted(word)
        )),
        None => Err(format!("{} is not a number", quoted(word))),
    }
}

/// Whether a line opens with one of the `marks` of a comment.
#[inline(always)]
pub(in crate::io) fn is_comment(line: Cursor<'_>, marks: &[u8]) -> bool {
    // What a spreadsheet leaves in place of a number only looks like a comment.
    const SPREADSHEET_ERRORS: [&str; 6] =
        ["#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NUM!", "#NAME?"];
    marks.contains(&line.peek())
        && !SPREADSHEET_ERRORS
            .iter()
            .any(|error| line.0.starts_with(error.as_bytes()))
}
