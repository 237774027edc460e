//! Where a writer's bytes go.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::source::STREAM_NAME;
use crate::error::{Error, Result};

const BUFFER: usize = 1 << 16;

/// A file or a stream to write. Any path converts into one.
///
/// A file is written beside its path and then renamed, so a failure leaves an existing file as it was.
pub struct Target<'a> {
    name: PathBuf,
    writer: Option<Box<dyn Write + 'a>>,
}

impl<P: AsRef<Path>> From<P> for Target<'_> {
    fn from(path: P) -> Self {
        Self { name: path.as_ref().into(), writer: None }
    }
}

impl<'a> Target<'a> {
    /// A stream, which is flushed at the end.
    pub fn writer(writer: impl Write + 'a) -> Self {
        Self { name: STREAM_NAME.into(), writer: Some(Box::new(writer)) }
    }

    pub(super) fn is_named_gz(&self) -> bool {
        self.name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    pub(super) fn write(self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.writer {
            Some(writer) => send(writer, body),
            None => replace(&self.name, body),
        }
        .map_err(|source| Error::Io { path: self.name, source })
    }
}

impl fmt::Debug for Target<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Target({})", self.name.display())
    }
}

fn send(writer: impl Write, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER, Fuse { writer, blown: false });
    body(&mut output)?;
    output.flush()
}

fn replace(path: &Path, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    static DRAFTS: AtomicU64 = AtomicU64::new(0);
    // Opening an existing file, without cutting it, fails wherever writing it in place would.
    let permissions = match File::options().write(true).open(path) {
        Ok(file) if file.metadata()?.is_file() => Some(file.metadata()?.permissions()),
        Ok(pipe_or_device) => return send(pipe_or_device, body),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // A link stays a link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let (draft, file) = loop {
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let draft = path.with_file_name(format!(".ashlar-{}-{number}.part", std::process::id()));
        match File::create_new(&draft) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => break (draft, created?),
        }
    };
    let finish = |file: File| {
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        send(&file, body)?;
        file.sync_all()
    };
    finish(file).and_then(|()| fs::rename(&draft, &path)).inspect_err(|_| _ = fs::remove_file(&draft))
}

/// After a failure it discards everything, since encoders write their endings when they are dropped.
struct Fuse<W> {
    writer: W,
    blown: bool,
}

impl<W: Write> Write for Fuse<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.blown {
            self.writer.write_all(bytes).inspect_err(|_| self.blown = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.blown { Ok(()) } else { self.writer.flush() }
    }
}
