//! The bytes of a file, however it was saved: gzipped or not, in a tar archive, UTF-8 or UTF-16.

use std::io::{self, BufReader, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::error::Result;
use crate::io::foreign::{self, SIGNATURE_BYTES};
use crate::io::source::Origin;

const BUFFER: usize = 1 << 16;

/// Deflate shrinks nothing by more than this.
const GREATEST_RATIO: u64 = 1032;

pub(super) type Bytes<'a> = Box<dyn Read + 'a>;

/// The first bytes, and a reader that gives them again.
fn peek(mut input: Bytes<'_>, count: usize) -> io::Result<(Vec<u8>, Bytes<'_>)> {
    let mut start = Vec::new();
    input.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// The bytes inside any gzip, and the most that each stored byte can stand for.
pub(in crate::io) fn unzipped<'a>(
    input: Bytes<'a>,
    origin: &'a Origin,
) -> io::Result<(Bytes<'a>, u64)> {
    let (start, input) = peek(input, 3)?;
    if start != [0x1f, 0x8b, 8] {
        return Ok((input, 1));
    }
    let input = MultiGzDecoder::new(BufReader::with_capacity(BUFFER, input));
    Ok((
        Box::new(Expansion {
            input,
            origin,
            bytes: 0,
        }),
        GREATEST_RATIO,
    ))
}

/// Counts a decompressor's output against the read's limit.
struct Expansion<'a, R> {
    input: R,
    origin: &'a Origin,
    bytes: u64,
}

impl<R: Read> Read for Expansion<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes += count as u64;
        self.origin.allow_expansion(self.bytes).map(|()| count)
    }
}

/// Gives `body` the text of a file, without a byte-order mark and in an encoding that extends ASCII.
pub(super) fn with_text<R>(
    input: Bytes<'_>,
    origin: &Origin,
    body: impl FnOnce(Bytes<'_>) -> Result<R>,
) -> Result<R> {
    let damaged = |error| origin.damaged(Some(1), error);
    let (start, input) = peek(input, SIGNATURE_BYTES).map_err(damaged)?;
    if let Some(problem) = foreign::describe(&start, origin.names) {
        return Err(origin.invalid(None, problem));
    }
    let is_tar = start
        .get(257..)
        .is_some_and(|magic| magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0"));
    if is_tar {
        return with_archived_matrix(input, origin, |matrix| {
            body(decoded(matrix).map_err(damaged)?)
        });
    }
    body(decoded(input).map_err(damaged)?)
}

fn decoded(input: Bytes<'_>) -> io::Result<Bytes<'_>> {
    let (start, input) = peek(input, 3)?;
    let unmarked = match start[..] {
        [1..=255, 0, 1..=255] => Some(UTF_16LE),
        [0, 1..=255, 0] => Some(UTF_16BE),
        _ => None,
    };
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(
        builder
            .encoding(unmarked)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input),
    ))
}

/// The SuiteSparse collection's archives have the matrix in `name/name.mtx`, beside right-hand sides
/// and coordinates.
fn with_archived_matrix<R>(
    input: Bytes<'_>,
    origin: &Origin,
    body: impl FnOnce(Bytes<'_>) -> Result<R>,
) -> Result<R> {
    let damaged = |error| origin.damaged(None, error);
    let mut archive = tar::Archive::new(input);
    let mut found = None;
    for entry in archive.entries().map_err(damaged)? {
        let entry = entry.map_err(damaged)?;
        let path = entry.path().map_err(damaged)?;
        let folder = path.parent().and_then(|folder| folder.file_name());
        if entry.header().entry_type().is_file()
            && path.extension() == Some("mtx".as_ref())
            && path.file_stem() == folder
        {
            found = Some(body(Box::new(entry))?);
            break;
        }
    }
    // gzip checks its checksum at the end.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    let problem = "the file is a tar archive with no matrix at `name/name.mtx`; unpack it first";
    found.ok_or_else(|| origin.invalid(None, problem))
}
