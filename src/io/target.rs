//! Where a writer's bytes go.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::source::STREAM_NAME;
use crate::error::{Error, Result};

const BUFFER: usize = 1 << 16;

/// A file or a stream to write. Any path converts into one.
///
/// A file is written beside its path and then renamed, so a failure leaves an existing file as it
/// was.
pub struct Target<'a> {
    name: PathBuf,
    writer: Option<Box<dyn Write + 'a>>,
}

impl<P: AsRef<Path>> From<P> for Target<'_> {
    fn from(path: P) -> Self {
        Self {
            name: path.as_ref().into(),
            writer: None,
        }
    }
}

impl<'a> Target<'a> {
    /// A stream, which is flushed at the end.
    pub fn writer(writer: impl Write + 'a) -> Self {
        Self {
            name: STREAM_NAME.into(),
            writer: Some(Box::new(writer)),
        }
    }

    pub(super) fn is_named_gz(&self) -> bool {
        self.name
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
    }

    pub(super) fn write(self, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self.writer {
            Some(writer) => send(writer, body),
            None => replace(&self.name, body),
        }
        .map_err(|source| Error::Io {
            path: self.name,
            source,
        })
    }
}

impl fmt::Debug for Target<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Target({})", self.name.display())
    }
}

fn send(writer: impl Write, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(
        BUFFER,
        StopOnError {
            writer,
            has_failed: false,
        },
    );
    body(&mut output)?;
    output.flush()
}

fn replace(path: &Path, body: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Opening an existing file, without cutting it, fails wherever writing it in place would.
    let permissions = match File::options().write(true).open(path) {
        Ok(file) if file.metadata()?.is_file() => Some(file.metadata()?.permissions()),
        Ok(pipe_or_device) => return send(pipe_or_device, body),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    // A link stays a link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let folder = path.parent().unwrap_or(&path);
    // The draft is created as any new file is, so that it gets the usual permissions. It goes if
    // anything fails.
    let draft = tempfile::Builder::new()
        .prefix(".ashlar-")
        .suffix(".part")
        .make_in(folder, |name| File::create_new(name))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    send(draft.as_file(), body)?;
    draft.as_file().sync_all()?;
    draft
        .into_temp_path()
        .persist(&path)
        .map_err(|failure| failure.error)
}

/// After a failure it discards everything, since encoders write their endings when they are
/// dropped.
struct StopOnError<W> {
    writer: W,
    has_failed: bool,
}

impl<W: Write> Write for StopOnError<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.has_failed {
            self.writer
                .write_all(bytes)
                .inspect_err(|_| self.has_failed = true)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.has_failed {
            Ok(())
        } else {
            self.writer.flush()
        }
    }
}
