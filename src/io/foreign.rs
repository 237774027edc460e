//! Formats that users have, and that no reader here takes.

use super::names::Names;

/// The first bytes that tell them.
pub(super) const SIGNATURE_BYTES: usize = 512;

/// What a file is, and what to do with it, if its first bytes show another format.
pub(super) fn describe(start: &[u8], names: &Names) -> Option<String> {
    const UNPACK: &str = "unpack it first, since only gzip is read directly";
    const CONVERT: &str =
        "load it with SciPy, and save it with scipy.io.mmwrite or scipy.sparse.save_npz";
    let lower = start.trim_ascii_start().to_ascii_lowercase();
    let is_page = ["<!doctype", "<html", "<head>", "<?xml"]
        .iter()
        .any(|tag| lower.starts_with(tag.as_bytes()));
    let (format, advice) = match start {
        [b'P', b'K', 3, 4, ..] => {
            return Some(format!(
                "the file is a zip archive; unpack it first, save a workbook as CSV, or read a .npz with {}",
                names.read_npz
            ));
        }
        [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] => {
            ("compressed with bzip2 (bz2)", UNPACK)
        }
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("compressed with xz", UNPACK),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with zstd", UNPACK),
        [b'7', b'z', 0xbc, 0xaf, ..] => ("a 7z archive", UNPACK),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Excel workbook", "save it as CSV"),
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("a Parquet table", "save it as CSV"),
        [0x89, b'H', b'D', b'F', ..] => ("in HDF5", CONVERT),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => ("one NumPy array (.npy)", CONVERT),
        _ if start.starts_with(b"MATLAB ")
            && start[10.min(start.len())..].starts_with(b" MAT-file") =>
        {
            ("a MATLAB .mat file", CONVERT)
        }
        _ if is_page => ("a web page, in HTML or XML", "its download may have failed"),
        _ if is_harwell_boeing(start) => {
            ("in the Harwell-Boeing or Rutherford-Boeing format", CONVERT)
        }
        _ => return None,
    };
    Some(format!("the file is {format}; {advice}"))
}

/// After a title, one line counts the file's lines. The next has a code such as RUA, and the sizes.
fn is_harwell_boeing(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start).to_ascii_uppercase();
    let mut lines = text
        .lines()
        .skip(1)
        .map(|line| Vec::from_iter(line.split_whitespace()));
    let are_counts =
        |words: &[&str]| words.len() >= 3 && words.iter().all(|word| word.parse::<u64>().is_ok());
    let (Some(counts), Some(sizes)) = (lines.next(), lines.next()) else {
        return false;
    };
    sizes.split_first().is_some_and(|(code, sizes)| {
        let is_code = matches!(
            code.as_bytes(),
            [
                b'R' | b'C' | b'P' | b'I' | b'Q',
                b'S' | b'U' | b'H' | b'Z' | b'R',
                b'A' | b'E'
            ]
        );
        is_code && are_counts(&counts) && are_counts(sizes)
    })
}
