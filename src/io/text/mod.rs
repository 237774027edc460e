//! Text files with a record on each line, and any line ends. A header is read line by line. The
//! rest is cut into chunks of whole lines, which are parsed on all threads and taken in order.

mod cursor;
mod decode;
mod digits;

use std::io::Read;
use std::sync::Mutex;

pub(super) use cursor::{Cursor, integer, is_comment, real};
pub(super) use decode::unzipped;

use super::source::Origin;
use crate::device::cpu::for_each_task_beside;
use crate::device::lock;
use crate::error::{Error, Result};

/// The longest line, in bytes. It stops a file with no line ends from filling memory.
pub(super) const MAX_LINE: usize = 1 << 20;

/// A batch of chunks stays in a last-level cache between being read and being parsed.
const CHUNK: usize = 1 << 16;
const BATCH: usize = 32;

/// Why a chunk cannot be taken.
pub(super) enum Refusal {
    /// The record's number within the chunk, and its problem.
    Record(usize, String),
    Other(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// A chunk, and what parsing it gave: its part, and the lines before any problem.
#[derive(Default)]
struct ParsedChunk<P> {
    chunk: Vec<u8>,
    part: P,
    lines: u64,
    records: u64,
    problem: Option<String>,
}

pub(super) struct Text<'a> {
    pub origin: &'a Origin,
    /// The most bytes that the text can have, if that is known.
    pub most_bytes: Option<u64>,
    /// The bytes that open a comment line.
    pub comments: &'static [u8],
    input: Box<dyn Read + 'a>,
    /// The start of a line that the last chunk cut.
    carry: Vec<u8>,
    chunk: Vec<u8>,
    /// Where the current line starts in the chunk, and the lines before it.
    place: usize,
    lines_before: u64,
}

impl Text<'_> {
    /// Gives `body` the text at its first line that is not blank.
    pub fn read<R>(
        input: impl Read,
        origin: &Origin,
        body: impl FnOnce(&mut Text<'_>) -> Result<R>,
    ) -> Result<R> {
        let (input, ratio) =
            unzipped(Box::new(input), origin).map_err(|error| origin.damaged(Some(1), error))?;
        decode::with_text(input, origin, |input| {
            let mut text = Text {
                origin,
                most_bytes: origin.length.map(|length| length.saturating_mul(ratio)),
                comments: b"",
                input,
                carry: Vec::new(),
                chunk: Vec::new(),
                place: 0,
                lines_before: 0,
            };
            text.find_record()?;
            body(&mut text)
        })
    }

    /// The number of the current line, from 1.
    pub fn line_number(&self) -> u64 {
        self.lines_before + 1
    }

    /// The current line, which is empty at the end of the file.
    pub fn line(&self) -> Cursor<'_> {
        Cursor(&self.chunk[self.place..])
    }

    pub fn skip_line(&mut self) {
        let mut cursor = self.line();
        cursor.next_line();
        self.place = self.chunk.len() - cursor.0.len();
        self.lines_before += 1;
    }

    /// Skips a line that holds nothing. Such lines count against the read's limit.
    pub fn skip_idle_line(&mut self) -> Result<()> {
        self.origin
            .allow_idle_lines(1)
            .map_err(|problem| self.invalid(problem))?;
        self.skip_line();
        Ok(())
    }

    /// Moves on until the current line is neither blank nor a comment; false at the end of the
    /// file.
    pub fn find_record(&mut self) -> Result<bool> {
        while self.has_line()? {
            if is_record(&mut self.line(), self.comments) {
                return Ok(true);
            }
            self.skip_idle_line()?;
        }
        Ok(false)
    }

    /// Whether there is a current line, even a blank one. It reads on if it must.
    #[inline]
    pub fn has_line(&mut self) -> Result<bool> {
        if self.line().0.is_empty() {
            let mut chunk = std::mem::take(&mut self.chunk);
            self.place = 0;
            self.fill(&mut chunk)
                .map_err(|problem| self.origin.invalid(Some(self.line_number()), problem))?;
            self.chunk = chunk;
        }
        Ok(!self.line().0.is_empty())
    }

    /// An error about the current line, or at the end of the file about the last.
    pub fn invalid(&self, problem: impl Into<String>) -> Error {
        let line = self.lines_before + u64::from(!self.line().0.is_empty());
        self.origin.invalid(Some(line.max(1)), problem)
    }

    /// Reads every record from the current line on. `parse` adds one to its chunk's part; if it
    /// fails it adds nothing. `take` gets the parts in order, and empties each.
    pub fn records<P: Default + Send>(
        &mut self,
        parse: impl Fn(&mut Cursor<'_>, &mut P) -> Result<(), String> + Sync,
        mut take: impl FnMut(&mut P) -> Result<(), Refusal>,
    ) -> Result<()> {
        let chunk = std::mem::take(&mut self.chunk).split_off(std::mem::take(&mut self.place));
        let mut parsed = Vec::new();
        let mut read = vec![Mutex::new(ParsedChunk {
            chunk,
            ..ParsedChunk::default()
        })];
        let mut ending = None;
        let comments = self.comments;
        // While one batch is parsed, this thread takes the one before it and reads the next in its
        // place.
        while !read.is_empty() || !parsed.is_empty() {
            let mut outcome = Ok(());
            let mut take_and_read = || {
                outcome = parsed
                    .iter()
                    .try_for_each(|slot| self.take(&mut lock(slot), &mut take));
                if outcome.is_ok() {
                    self.refill(&mut parsed, &mut ending);
                }
            };
            for_each_task_beside(&mut take_and_read, read.len(), &|slot| {
                let ParsedChunk {
                    chunk,
                    part,
                    lines,
                    records,
                    problem,
                } = &mut *lock(&read[slot]);
                let mut count = 0;
                (*lines, *problem) = walk(chunk, comments, |cursor| {
                    parse(cursor, part).map(|()| count += 1)
                });
                *records = count;
            });
            outcome?;
            (parsed, read) = (read, parsed);
        }
        ending
            .unwrap_or(Ok(()))
            .map_err(|problem| self.origin.invalid(Some(self.lines_before + 1), problem))
    }

    fn take<P>(
        &mut self,
        slot: &mut ParsedChunk<P>,
        take: impl FnOnce(&mut P) -> Result<(), Refusal>,
    ) -> Result<()> {
        let (lines, problem) = match take(&mut slot.part) {
            Ok(()) => {
                let too_idle = self
                    .origin
                    .allow_idle_lines(slot.lines - slot.records)
                    .err();
                (slot.lines, slot.problem.take().or(too_idle))
            }
            Err(Refusal::Other(error)) => return Err(error),
            Err(Refusal::Record(record, problem)) => {
                let mut earlier = 0..record;
                (
                    walk(&slot.chunk, self.comments, |_| {
                        earlier.next().map(drop).ok_or(())
                    })
                    .0,
                    Some(problem),
                )
            }
        };
        self.lines_before += lines;
        problem.map_or(Ok(()), |problem| {
            Err(self.origin.invalid(Some(self.lines_before + 1), problem))
        })
    }

    /// Reads a batch, unless the text has had its `ending`: its end, or a problem.
    fn refill<P: Default>(
        &mut self,
        batch: &mut Vec<Mutex<ParsedChunk<P>>>,
        ending: &mut Option<Result<(), String>>,
    ) {
        let mut filled = 0;
        while filled < BATCH && ending.is_none() {
            batch.resize_with(batch.len().max(filled + 1), Mutex::default);
            let chunk = &mut lock(&batch[filled]).chunk;
            match self.fill(chunk) {
                Ok(()) if !chunk.is_empty() => filled += 1,
                last => *ending = Some(last),
            }
        }
        batch.truncate(filled);
    }

    /// Reads the next whole lines; none at the end of the file. The error is the problem with the
    /// first.
    fn fill(&mut self, chunk: &mut Vec<u8>) -> Result<(), String> {
        chunk.clear();
        chunk.append(&mut self.carry);
        loop {
            chunk.reserve(CHUNK);
            let read = self.input.by_ref().take(CHUNK as u64).read_to_end(chunk);
            if read.map_err(|error| format!("the file is damaged or cut short: {error}"))? < CHUNK {
                return Ok(());
            }
            // A carriage return at the very end may yet be followed by a line feed.
            let settled = chunk.strip_suffix(b"\r").unwrap_or(chunk);
            if let Some(last) = settled.iter().rposition(|&byte| cursor::is_break(byte)) {
                self.carry.extend(chunk.drain(last + 1..));
                return Ok(());
            }
            if settled.len() > MAX_LINE {
                return Err(format!("the line is longer than {MAX_LINE} bytes"));
            }
        }
    }
}

#[inline(always)]
fn is_record(cursor: &mut Cursor<'_>, comments: &[u8]) -> bool {
    !cursor.at_end() && (cursor.peek().is_ascii_digit() || !is_comment(*cursor, comments))
}

/// Calls `record` on each record until it fails. Gives the number of lines before that.
#[inline(always)]
fn walk<E>(
    chunk: &[u8],
    comments: &[u8],
    mut record: impl FnMut(&mut Cursor<'_>) -> Result<(), E>,
) -> (u64, Option<E>) {
    let mut cursor = Cursor(chunk);
    let mut lines = 0;
    while !cursor.0.is_empty() {
        if is_record(&mut cursor, comments)
            && let Err(error) = record(&mut cursor)
        {
            return (lines, Some(error));
        }
        cursor.next_line();
        lines += 1;
    }
    (lines, None)
}
