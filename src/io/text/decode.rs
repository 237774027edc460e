//! The bytes of a file, however it was saved: gzipped or not, UTF-8 or UTF-16.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

const BUFFER: usize = 1 << 16;

/// Deflate shrinks nothing by more than this.
const GREATEST_RATIO: u64 = 1032;

type Bytes<'a> = Box<dyn Read + 'a>;

/// The first three bytes, and a reader that gives them again.
fn peek(mut input: Bytes<'_>) -> io::Result<(Vec<u8>, Bytes<'_>)> {
    let mut start = Vec::new();
    input.by_ref().take(3).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// The bytes inside any gzip, and the most that each stored byte can stand for.
pub(in crate::io) fn unzipped(input: Bytes<'_>) -> io::Result<(Bytes<'_>, u64)> {
    let (start, input) = peek(input)?;
    Ok(match start[..] {
        [0x1f, 0x8b, 8] => (
            Box::new(MultiGzDecoder::new(BufReader::with_capacity(BUFFER, input))),
            GREATEST_RATIO,
        ),
        _ => (input, 1),
    })
}

type ByteOrder = fn([u8; 2]) -> u16;

/// Text without its byte-order mark, in an encoding that extends ASCII.
pub(super) fn as_ascii(input: Bytes<'_>) -> io::Result<Bytes<'_>> {
    let (start, mut input) = peek(input)?;
    let (mark, unit): (_, Option<ByteOrder>) = match start[..] {
        [0xef, 0xbb, 0xbf] => (3, None),
        [0xff, 0xfe, ..] => (2, Some(u16::from_le_bytes)),
        [0xfe, 0xff, ..] => (2, Some(u16::from_be_bytes)),
        [1..=255, 0, 1..=255] => (0, Some(u16::from_le_bytes)),
        [0, 1..=255, 0] => (0, Some(u16::from_be_bytes)),
        _ => (0, None),
    };
    input.read_exact(&mut [0; 3][..mark])?;
    Ok(match unit {
        Some(unit) => Box::new(Utf16 {
            input: BufReader::with_capacity(BUFFER, input),
            unit,
        }),
        None => input,
    })
}

/// Reads UTF-16 as ASCII. Anything else can only be in a comment, or wrong, and becomes a question
/// mark.
struct Utf16<'a> {
    input: BufReader<Bytes<'a>>,
    unit: ByteOrder,
}

impl Read for Utf16<'_> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        for (count, byte) in output.iter_mut().enumerate() {
            if self.input.fill_buf()?.is_empty() {
                return Ok(count);
            }
            let mut pair = [0; 2];
            self.input.read_exact(&mut pair)?;
            *byte = u8::try_from((self.unit)(pair))
                .ok()
                .filter(u8::is_ascii)
                .unwrap_or(b'?');
        }
        Ok(output.len())
    }
}
