//! The records of a table, split by the csv-core library. A quoted field may span lines.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::error::Result;
use crate::io::text::{MAX_LINE, Text};

/// As a delimiter, this stands for any run of spaces and tabs.
pub(super) const SPACES: u8 = b' ';

pub(super) type Fields = Vec<Vec<u8>>;

/// Where the dictionary of attributes starts, with which NetworkX ends a line.
pub(super) fn dictionary_start(line: &[u8]) -> Option<usize> {
    let is_start = |three: &[u8]| matches!(three, b" {'" | b" {}");
    line.trim_ascii_end()
        .ends_with(b"}")
        .then(|| line.windows(3).position(is_start))?
}

pub(super) struct Records {
    pub delimiter: u8,
    reader: Reader,
    /// The fields of the last record, end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
    used_bytes: usize,
    used_ends: usize,
}

impl Records {
    /// Such a dictionary is one field, which reads as this.
    pub const DICTIONARY: &[u8] = b"{}";

    pub fn new(delimiter: u8) -> Self {
        Self {
            delimiter,
            reader: ReaderBuilder::new().delimiter(delimiter).build(),
            bytes: vec![0; 256],
            ends: vec![0; 16],
            used_bytes: 0,
            used_ends: 0,
        }
    }

    /// Reads the record that starts on the current line, which is not blank, and moves past it.
    pub fn read(&mut self, text: &mut Text<'_>) -> Result<()> {
        let first_line = text.line_number();
        self.used_bytes = 0;
        self.used_ends = 0;
        loop {
            let is_complete = self.add_line(text.line().rest());
            text.skip_line();
            if is_complete {
                return Ok(());
            }
            if self.used_bytes > MAX_LINE || !text.has_line()? {
                return Err(text
                    .origin
                    .invalid(Some(first_line), "a quoted field does not end"));
            }
        }
    }

    /// Reads one line alone, and says whether it is a whole record.
    pub fn split(&mut self, line: &[u8]) -> bool {
        self.used_bytes = 0;
        self.used_ends = 0;
        let is_complete = self.add_line(line);
        if !is_complete {
            self.reader.reset();
        }
        is_complete
    }

    /// The fields of one line. If it ends within quotes, that field is left empty.
    pub fn fields_of(&mut self, line: &[u8]) -> Fields {
        let open = (!self.split(line)).then(Vec::new);
        self.fields().map(Vec::from).chain(open).collect()
    }

    fn add_line(&mut self, line: &[u8]) -> bool {
        if self.delimiter == SPACES && line.contains(&b'\t') {
            let spaced = Vec::from_iter(
                line.iter()
                    .map(|&byte| if byte == b'\t' { SPACES } else { byte }),
            );
            return self.add_line(&spaced);
        }
        match dictionary_start(line).filter(|_| self.delimiter == SPACES) {
            Some(start) => {
                self.add(&line[..=start]) || self.add(Self::DICTIONARY) || self.add(b"\n")
            }
            None => self.add(line) || self.add(b"\n"),
        }
    }

    /// Says whether the record has ended.
    fn add(&mut self, mut input: &[u8]) -> bool {
        while !input.is_empty() {
            let (result, read, written, ended) = self.reader.read_record(
                input,
                &mut self.bytes[self.used_bytes..],
                &mut self.ends[self.used_ends..],
            );
            input = &input[read..];
            self.used_bytes += written;
            self.used_ends += ended;
            match result {
                ReadRecordResult::OutputFull => self.bytes.resize(2 * self.bytes.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::Record | ReadRecordResult::End => return true,
            }
        }
        false
    }

    /// The fields of the last record, without the white space around them.
    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        let ends = &self.ends[..self.used_ends];
        let starts = [0].into_iter().chain(ends.iter().copied());
        let fields = starts
            .zip(ends)
            .map(|(start, &end)| self.bytes[start..end].trim_ascii());
        fields.filter(|field| self.delimiter != SPACES || !field.is_empty())
    }

    /// One field of the last record, which `what` names if it is missing or empty.
    pub fn expect_field(&self, what: &str, place: usize) -> Result<&[u8], String> {
        let field = self.fields().nth(place).filter(|field| !field.is_empty());
        field.ok_or_else(|| format!("the {what} is missing"))
    }

    /// Spreadsheets save an empty row as its delimiters.
    pub fn is_empty(&self) -> bool {
        self.fields().all(<[u8]>::is_empty)
    }
}
