//! Reading Matrix Market files.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

use ashlar::{Complex64, CsrMatrix, Error, Result, Scalar, f16, read_matrix_market};
use flate2::{Compression, write::GzEncoder};

use crate::oracle::Dense;
use crate::support::{assert_fails, device};

fn read_bytes<T: Scalar>(bytes: &[u8]) -> Result<CsrMatrix<T>> {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let path = env::temp_dir().join(format!(
        "ashlar-größe-{}-{}.mtx",
        process::id(),
        NEXT.fetch_add(1, Ordering::Relaxed)
    ));
    fs::write(&path, bytes).unwrap();
    let matrix = read_matrix_market(device(), &path);
    fs::remove_file(path).unwrap();
    matrix
}

/// `text` follows the banner's first three words, and has ` / ` for line breaks.
fn file(text: &str) -> String {
    format!("%%MatrixMarket matrix coordinate {}\n", text.replace(" / ", "\n"))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn two_by_two(entries: [(f64, f64); 4]) -> Dense {
    Dense::from_fn(2, 2, |row, column| {
        Complex64::new(entries[2 * row + column].0, entries[2 * row + column].1)
    })
}

#[test]
fn every_field_and_symmetry_is_read() {
    let real = |entries: [f64; 4]| entries.map(|re| (re, 0.0));
    for (text, expected) in [
        ("real general / 2 2 3 / 2 2 1.5 / 1 2 -1D1 / 2 2 +.25", real([0.0, -10.0, 0.0, 1.75])),
        ("integer symmetric / 2 2 2 / 2 1 3 / 1 1 4", real([4.0, 3.0, 3.0, 0.0])),
        ("pattern symmetric / 2 2 1 / 1 2", real([0.0, 1.0, 1.0, 0.0])),
        ("real skew-symmetric / 2 2 1 / 2 1 3", real([0.0, -3.0, 3.0, 0.0])),
        ("real skew-symmetric / 2 2 1 / 1 1 3", real([3.0, 0.0, 0.0, 0.0])),
        ("complex hermitian / 2 2 1 / 2 1 1 2", [(0.0, 0.0), (1.0, -2.0), (1.0, 2.0), (0.0, 0.0)]),
        ("complex symmetric / 2 2 1 / 2 1 1 2", [(0.0, 0.0), (1.0, 2.0), (1.0, 2.0), (0.0, 0.0)]),
        ("real general / 2 2 0", real([0.0; 4])),
    ] {
        assert_eq!(
            Dense::from_csr(&read_bytes::<Complex64>(file(text).as_bytes()).unwrap()),
            two_by_two(expected),
            "{text}"
        );
    }
}

#[test]
fn files_are_read_as_they_are_really_saved() {
    let text = file("real general / % größe /  / 2 2 2 /  / 1 1 1.5 / 2 1 -2");
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let (first, second) = text.as_bytes().split_at(30);
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.replace(' ', "\t").to_uppercase().into_bytes(),
        format!("\u{feff}{}", text.trim_end()).into_bytes(),
        utf16(&format!("\u{feff}{text}"), u16::to_le_bytes),
        utf16(&text, u16::to_be_bytes),
        [gzip(first), gzip(second)].concat(),
    ] {
        assert_eq!(
            Dense::from_csr(&read_bytes::<f32>(&bytes).unwrap()),
            two_by_two([(1.5, 0.0), (0.0, 0.0), (-2.0, 0.0), (0.0, 0.0)])
        );
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    for (text, expected) in [
        ("quaternion general / 1 1 0", "line 1: the field is `quaternion`"),
        ("complex general / 1 1 0", "line 1: the file holds complex values"),
        ("real general / % only", "line 2: the file ends before its size line"),
        ("real general / 1 3000000000 0", "line 2: the number of columns is `3000000000`"),
        ("real symmetric / 2 3 0", "line 2: the banner declares a symmetry, but the matrix is 2 x 3"),
        ("real general / 2 2 2000000000 / 1 1 1", "line 3: the file ends after 1 of its 2000000000 entries"),
        ("real general / 2 2 1 / 1 1 1 / 2 2 1", "line 4: the file has more than the 1 entries"),
        ("real general / 2 2 1 / 0 1 1", "line 3: the row is `0`"),
        ("real general / 2 2 1 / 1 3 1", "line 3: the column is `3`"),
        ("real general / 2 2 1 / 1 1", "line 3: the line ends before its value"),
        ("real general / 2 2 1 / 1 1 1 2", "line 3: `2` is one item more"),
        ("real general / 2 2 1 / 1 1 1,5", "line 3: `1,5` has a comma"),
        ("real general / 2 2 1 / 1 1 1e999", "line 3: `1e999` is too large"),
        ("real general / 2 2 1 / 1 1 1e6", "line 3: 1e6 is too large for f16"),
        ("integer general / 2 2 1 / 1 1 1.5", "line 3: the banner says integer"),
        (
            "real symmetric / 2 2 2 / 1 2 1 / 2 1 1",
            "line 4: the banner declares a symmetry, but entries lie on both sides",
        ),
    ] {
        assert_fails(read_bytes::<f16>(file(text).replace('\n', "\r\n").as_bytes()), expected);
    }
    assert_fails(read_bytes::<f64>(b""), "line 1: expected a banner");
    assert_fails(read_bytes::<f64>(&vec![b'x'; 3 << 20]), "the line is longer than");
    let packed = gzip(file("real general / 1 1 1 / 1 1 1").as_bytes());
    assert_fails(read_bytes::<f64>(&packed[..packed.len() - 3]), "damaged or cut short");
    assert!(matches!(read_matrix_market::<f64>(device(), "no-such-file.mtx"), Err(Error::Io { .. })));
}
