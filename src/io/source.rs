//! Where a reader's bytes come from, and how the caller watches it.

use std::cell::Cell;
use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::limit::{IDLE_LINE_BYTES, Limit};
use super::names::{self, Names};
use crate::error::{Error, Result, reserve};

/// The bytes between reports.
const REPORT_INTERVAL: u64 = 1 << 18;

/// What errors call a source or a target that has no path.
pub(super) const STREAM_NAME: &str = "the stream";

/// How far a read has come, in the bytes of the file as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes read so far.
    pub bytes_read: u64,
    /// The size of the file, if it is known.
    pub total_bytes: Option<u64>,
}

type Watcher<'a> = Box<dyn FnMut(Progress) -> ControlFlow<()> + 'a>;

/// A file or a stream to read. Any path converts into one.
pub struct Source<'a> {
    name: PathBuf,
    reader: Option<Box<dyn Read + 'a>>,
    length: Option<u64>,
    watcher: Option<Watcher<'a>>,
    limit: Limit,
    names: &'static Names,
}

impl<P: AsRef<Path>> From<P> for Source<'_> {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().into(),
            reader: None,
            length: None,
            watcher: None,
            limit: Limit::default(),
            names: &names::RUST,
        }
    }
}

impl<'a> Source<'a> {
    /// The rest of `reader`, which is `length` bytes if that is known.
    pub fn reader(reader: impl Read + 'a, length: Option<u64>) -> Self {
        Self {
            reader: Some(Box::new(reader)),
            length,
            ..STREAM_NAME.into()
        }
    }

    /// Calls `watcher` on the reading thread at the start, after every 256 KiB, and at the end. If
    /// it breaks, the read fails with [`Error::Cancelled`].
    pub fn with_progress(self, watcher: impl FnMut(Progress) -> ControlFlow<()> + 'a) -> Self {
        Self {
            watcher: Some(Box::new(watcher)),
            ..self
        }
    }

    /// Lifts the default limit on a read's memory, which is 128 MiB and 256 bytes for each byte of the
    /// file as it is stored.
    pub fn trusting_sizes(mut self) -> Self {
        self.limit.trusts_sizes = true;
        self
    }

    /// Sets a limit on the read's memory, in place of the default. It holds even if sizes are trusted.
    pub fn with_max_bytes(mut self, bytes: u64) -> Self {
        self.limit.max_bytes = Some(bytes);
        self
    }

    pub(crate) fn with_names(self, names: &'static Names) -> Self {
        Self { names, ..self }
    }

    pub(super) fn names(&self) -> &'static Names {
        self.names
    }

    /// Opens the source for `body`. A failure of the source itself outranks what a decoder makes of
    /// it.
    pub(super) fn read<R>(
        self,
        body: impl FnOnce(&mut Input<'_, 'a>, &Origin) -> Result<R>,
    ) -> Result<R> {
        let Self {
            name,
            reader,
            mut length,
            watcher,
            limit,
            names,
        } = self;
        let bytes = match reader {
            Some(reader) => Bytes::Stream(reader),
            None => {
                let file = File::open(&name).map_err(|source| Error::Io {
                    path: name.clone(),
                    source,
                })?;
                length = file
                    .metadata()
                    .ok()
                    .filter(|metadata| metadata.is_file())
                    .map(|metadata| metadata.len());
                if length.is_some() {
                    Bytes::File(file)
                } else {
                    Bytes::Stream(Box::new(file))
                }
            }
        };
        let origin = Origin {
            name,
            length,
            limit: Cell::new(limit),
            idle_lines: Cell::new(0),
            names,
            bytes_read: Cell::new(0),
            failure: Cell::new(None),
        };
        let mut input = Input {
            bytes,
            origin: &origin,
            watcher,
            reported: 0,
        };
        input.report()?;
        let result = body(&mut input, &origin);
        origin.failure.take().map_or(Ok(()), Err)?;
        let result = result?;
        origin.bytes_read.update(|read| length.unwrap_or(read));
        input.report().map(|()| result)
    }
}

impl fmt::Debug for Source<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Source({})", self.name.display())
    }
}

/// What a parser knows of its source.
pub(super) struct Origin {
    pub name: PathBuf,
    pub length: Option<u64>,
    pub names: &'static Names,
    limit: Cell<Limit>,
    idle_lines: Cell<u64>,
    bytes_read: Cell<u64>,
    failure: Cell<Option<Error>>,
}

impl Origin {
    pub fn invalid(&self, line: Option<u64>, problem: impl Into<String>) -> Error {
        Error::InvalidFile {
            path: self.name.clone(),
            line,
            problem: problem.into(),
        }
    }

    pub fn damaged(&self, line: Option<u64>, cause: impl fmt::Display) -> Error {
        self.invalid(line, format!("the file is damaged or cut short: {cause}"))
    }

    /// Notes that the file holds an array of values, which needs so many bytes.
    pub fn declare_array(&self, needed: u128) {
        self.limit.set(self.limit.get().with_array(needed));
    }

    /// Counts more blank lines, comments or empty rows. The error is the problem.
    pub fn allow_idle_lines(&self, more: u64) -> Result<(), String> {
        self.idle_lines.set(self.idle_lines.get() + more);
        let bytes = self.idle_lines.get() * IDLE_LINE_BYTES;
        self.limit
            .get()
            .allow_expansion(bytes, self.bytes_read.get(), self.names)
    }

    /// Refuses `what` if the limit for the whole file does not allow so many bytes. Where its length
    /// is unknown, what has been read counts. The error is the problem.
    pub fn allow(&self, needed: u128, what: impl Fn() -> String) -> Result<(), String> {
        let stored = self.bytes_read.get().max(self.length.unwrap_or(0));
        self.limit.get().allow(needed, stored, self.names, what)
    }

    /// The same for what the bytes that have been read so far gave.
    pub fn allow_so_far(&self, needed: u128, what: impl Fn() -> String) -> Result<(), String> {
        self.limit
            .get()
            .allow(needed, self.bytes_read.get(), self.names, what)
    }

    /// Fails the read if the bytes that have been read so far may not expand to so many.
    pub fn allow_expansion(&self, expanded: u64) -> io::Result<()> {
        self.limit
            .get()
            .allow_expansion(expanded, self.bytes_read.get(), self.names)
            .map_err(|problem| {
                self.failure.set(Some(self.invalid(None, problem)));
                ErrorKind::Other.into()
            })
    }
}

enum Bytes<'a> {
    File(File),
    Stream(Box<dyn Read + 'a>),
}

pub(super) struct Input<'o, 'a> {
    bytes: Bytes<'a>,
    origin: &'o Origin,
    watcher: Option<Watcher<'a>>,
    reported: u64,
}

impl Input<'_, '_> {
    pub fn can_seek(&self) -> bool {
        matches!(self.bytes, Bytes::File(_))
    }

    /// The rest, in memory.
    pub fn slurp(&mut self) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        loop {
            let allowed = self.origin.allow(all.len() as u128, || "the stream".into());
            allowed.map_err(|problem| self.origin.invalid(None, problem))?;
            reserve(&mut all, REPORT_INTERVAL as usize)?;
            match self.take(REPORT_INTERVAL).read_to_end(&mut all) {
                Ok(0) => return Ok(all),
                Ok(_) => {}
                Err(error) => return Err(self.origin.damaged(None, error)),
            }
        }
    }

    fn report(&mut self) -> Result<()> {
        self.reported = self.origin.bytes_read.get();
        let total_bytes = self.origin.length;
        let progress = Progress {
            bytes_read: self.reported.min(total_bytes.unwrap_or(u64::MAX)),
            total_bytes,
        };
        match self.watcher.as_mut().map(|watcher| watcher(progress)) {
            Some(ControlFlow::Break(())) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    fn read_and_report(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.origin.failure.take().map_or(Ok(()), Err)?;
        if self.origin.bytes_read.get() - self.reported >= REPORT_INTERVAL {
            self.report()?;
        }
        loop {
            let read = match &mut self.bytes {
                Bytes::File(file) => file.read(buffer),
                Bytes::Stream(reader) => reader.read(buffer),
            };
            match read {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(source) => {
                    return Err(Error::Io {
                        path: self.origin.name.clone(),
                        source,
                    });
                }
                Ok(count) => {
                    self.origin.bytes_read.update(|read| read + count as u64);
                    return Ok(count);
                }
            }
        }
    }
}

impl Read for Input<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_and_report(buffer).map_err(|failure| {
            self.origin.failure.set(Some(failure));
            ErrorKind::Other.into()
        })
    }
}

impl Seek for Input<'_, '_> {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        match &mut self.bytes {
            Bytes::File(file) => file.seek(place),
            Bytes::Stream(_) => Err(ErrorKind::NotSeekable.into()),
        }
    }
}
