//! The lines of a text file, however it was saved: gzipped or not, UTF-8 or UTF-16, with any line ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Result};

/// The longest line, in bytes. It stops a file with no line ends from filling memory.
const MAX_LINE: usize = 1 << 20;

const BUFFER: usize = 1 << 16;

pub(super) struct Lines<'a> {
    path: &'a Path,
    input: Box<dyn BufRead>,
    line: Vec<u8>,
    number: u64,
    /// The last line ended in a carriage return, so a line feed next belongs to it.
    after_return: bool,
}

impl<'a> Lines<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let mut lines =
            Self { path, input: Box::new(io::empty()), line: Vec::new(), number: 0, after_return: false };
        lines.input = File::open(path).and_then(decode).map_err(|error| lines.failed(error))?;
        Ok(lines)
    }

    /// Moves to the next line; false at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        self.number += 1;
        loop {
            let bytes = match self.input.fill_buf() {
                Ok(bytes) => bytes,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(self.failed(error)),
            };
            if bytes.is_empty() {
                self.number -= u64::from(self.line.is_empty());
                return Ok(!self.line.is_empty());
            }
            if std::mem::take(&mut self.after_return) && bytes[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            let end = bytes.iter().position(|&byte| byte == b'\n' || byte == b'\r');
            let taken = end.unwrap_or(bytes.len());
            self.line.extend_from_slice(&bytes[..taken]);
            self.after_return = bytes.get(taken) == Some(&b'\r');
            self.input.consume(taken + usize::from(end.is_some()));
            if self.line.len() > MAX_LINE {
                return Err(self.invalid(format!("the line is longer than {MAX_LINE} bytes")));
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }

    /// The current line, without surrounding white space.
    pub fn bytes(&self) -> &[u8] {
        self.line.trim_ascii()
    }

    /// The words of the current line.
    pub fn words(&self) -> Result<impl Iterator<Item = &str>> {
        let text = str::from_utf8(self.bytes()).map_err(|_| self.invalid("the line is not text"))?;
        Ok(text.split_whitespace())
    }

    /// An error about the current line.
    pub fn invalid(&self, problem: impl Into<String>) -> Error {
        Error::InvalidFile { path: self.path.into(), line: self.number.max(1), problem: problem.into() }
    }

    fn failed(&self, source: io::Error) -> Error {
        // The decoders' errors have no code from the operating system.
        match source.raw_os_error() {
            None if self.path.exists() => self.invalid(format!("the file is damaged or cut short: {source}")),
            _ => Error::Io { path: self.path.into(), source },
        }
    }
}

type ByteOrder = fn([u8; 2]) -> u16;

fn decode(file: File) -> io::Result<Box<dyn BufRead>> {
    let mut input: Box<dyn BufRead> = Box::new(BufReader::with_capacity(BUFFER, file));
    if input.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        input = Box::new(BufReader::with_capacity(BUFFER, MultiGzDecoder::new(input)));
    }
    let (mark, unit): (_, Option<ByteOrder>) = match input.fill_buf()? {
        [0xef, 0xbb, 0xbf, ..] => (3, None),
        [0xff, 0xfe, ..] => (2, Some(u16::from_le_bytes)),
        [0xfe, 0xff, ..] => (2, Some(u16::from_be_bytes)),
        [1..=255, 0, ..] => (0, Some(u16::from_le_bytes)),
        [0, 1..=255, ..] => (0, Some(u16::from_be_bytes)),
        _ => (0, None),
    };
    input.consume(mark);
    Ok(match unit {
        Some(unit) => Box::new(BufReader::with_capacity(BUFFER, Utf16 { input, unit })),
        None => input,
    })
}

/// Reads UTF-16 as ASCII. Anything else can only be in a comment, or wrong, and becomes a question mark.
struct Utf16 {
    input: Box<dyn BufRead>,
    unit: ByteOrder,
}

impl Read for Utf16 {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        for (count, byte) in output.iter_mut().enumerate() {
            if self.input.fill_buf()?.is_empty() {
                return Ok(count);
            }
            let mut pair = [0; 2];
            self.input.read_exact(&mut pair)?;
            *byte = u8::try_from((self.unit)(pair)).ok().filter(u8::is_ascii).unwrap_or(b'?');
        }
        Ok(output.len())
    }
}
