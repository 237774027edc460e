//! Reading Matrix Market files.

use ashlar::{
    Complex64, CsrMatrix, Error, Result, Scalar, Source, f16, read_matrix_market,
    read_matrix_market_dense, read_matrix_market_vector,
};

use crate::support::oracle::Dense;
use crate::support::{Folder, assert_fails, device, gzip, source};

fn read_bytes<T: Scalar>(bytes: &[u8]) -> Result<CsrMatrix<T>> {
    read_matrix_market(device(), Folder::new().file("größe.mtx", bytes))
}

/// `text` follows the banner's first three words, and has ` / ` for line breaks.
fn file(text: &str) -> String {
    format!(
        "%%MatrixMarket matrix coordinate {}\n",
        text.replace(" / ", "\n")
    )
}

/// `text` follows the banner's first word.
fn any_file(text: &str) -> Vec<u8> {
    format!("%%MatrixMarket {}\n", text.replace(" / ", "\n")).into_bytes()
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
        (
            "real general / 2 2 3 / 2 2 1.5 / 1 2 -1D1 / 2 2 +.25",
            real([0.0, -10.0, 0.0, 1.75]),
        ),
        (
            "integer symmetric / 2 2 2 / 2 1 3 / 1 1 4",
            real([4.0, 3.0, 3.0, 0.0]),
        ),
        (
            "pattern symmetric / 2 2 1 / 1 2",
            real([0.0, 1.0, 1.0, 0.0]),
        ),
        (
            "real skew-symmetric / 2 2 1 / 2 1 3",
            real([0.0, -3.0, 3.0, 0.0]),
        ),
        (
            "real skew-symmetric / 2 2 1 / 1 1 3",
            real([3.0, 0.0, 0.0, 0.0]),
        ),
        (
            "complex hermitian / 2 2 1 / 2 1 1 2",
            [(0.0, 0.0), (1.0, -2.0), (1.0, 2.0), (0.0, 0.0)],
        ),
        (
            "complex symmetric / 2 2 1 / 2 1 1 2",
            [(0.0, 0.0), (1.0, 2.0), (1.0, 2.0), (0.0, 0.0)],
        ),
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
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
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
        (
            "quaternion general / 1 1 0",
            "line 1: the field is `quaternion`",
        ),
        (
            "complex general / 1 1 0",
            "line 1: the file holds complex values",
        ),
        (
            "real general / % only",
            "line 2: the file ends before its size line",
        ),
        (
            "real general / 1 3000000000 0",
            "line 2: the number of columns is `3000000000`",
        ),
        (
            "real symmetric / 2 3 0",
            "line 2: the banner declares a symmetry, but the matrix is 2 x 3",
        ),
        (
            "real general / 2 2 2000000000 / 1 1 1",
            "line 2: the size line promises 2000000000 entries",
        ),
        (
            "real general / 2 2 2 / 1 1 1",
            "line 3: the file ends after 1 of its 2 entries",
        ),
        (
            "real general / 2000000000 2 1 / 1 1 1",
            "line 2: a 2000000000 x 2 matrix of 1 value(s) would need",
        ),
        (
            "real general / 2 2 1 / 1 1 1.5x",
            "line 3: `1.5x` is not a number",
        ),
        ("real general / 2 2 1 / 1.0 1 1", "line 3: the row is `1.0`"),
        (
            "real general / 2 2 1 / 1 1 1 / 2 2 1",
            "line 4: the file has more than the 1 entries",
        ),
        ("real general / 2 2 1 / 0 1 1", "line 3: the row is `0`"),
        ("real general / 2 2 1 / 1 3 1", "line 3: the column is `3`"),
        (
            "real general / 2 2 1 / 1 1",
            "line 3: the line ends before its value",
        ),
        (
            "real general / 2 2 1 / 1 1 1 2",
            "line 3: `2` is one item more",
        ),
        (
            "real general / 2 2 1 / 1 1 1,5",
            "line 3: `1,5` has a comma",
        ),
        (
            "real general / 2 2 1 / 1 1 1e999",
            "line 3: `1e999` is too large",
        ),
        (
            "real general / 2 2 1 / 1 1 1e6",
            "line 3: 1e6 is too large for f16",
        ),
        (
            "integer general / 2 2 1 / 1 1 1.5",
            "line 3: the banner says integer",
        ),
        (
            "real symmetric / 2 2 2 / 1 2 1 / 2 1 1",
            "line 4: the banner declares a symmetry, but entries lie on both sides",
        ),
    ] {
        assert_fails(
            read_bytes::<f16>(file(text).replace('\n', "\r\n").as_bytes()),
            expected,
        );
    }
    assert_fails(read_bytes::<f64>(b""), "line 1: expected a banner");
    assert_fails(
        read_bytes::<f64>(&vec![b'x'; 3 << 20]),
        "the line is longer than",
    );
    let packed = gzip(file("real general / 1 1 1 / 1 1 1").as_bytes());
    assert_fails(
        read_bytes::<f64>(&packed[..packed.len() - 3]),
        "damaged or cut short",
    );
    assert!(matches!(
        read_matrix_market::<f64>(device(), "no-such-file.mtx"),
        Err(Error::Io { .. })
    ));
}

#[test]
fn arrays_and_vectors_are_read_sparse_or_dense() {
    for (text, rows, by_columns) in [
        (
            "matrix array real general / 2 3 / 1 / 2 / 0 / 4 / 5 / 6",
            2,
            vec![1, 2, 0, 4, 5, 6],
        ),
        (
            "matrix array integer symmetric / 2 2 / 1 / 2 / 3",
            2,
            vec![1, 2, 2, 3],
        ),
        (
            "matrix array real skew-symmetric / 3 3 / 1 / 2 / 3",
            3,
            vec![0, 1, 2, -1, 0, 3, -2, -3, 0],
        ),
        ("matrix array real skew-symmetric / 1 1", 1, vec![0]),
        ("matrix array real general / 1 2 / 7 / 8", 1, vec![7, 8]),
        (
            "matrix coordinate real general / 3 1 3 / 3 1 2 / 1 1 1 / 3 1 2",
            3,
            vec![1, 0, 4],
        ),
        ("vector array real general / 2 / 7 / 8", 2, vec![7, 8]),
        (
            "vector coordinate real general / 3 1 / 2 5",
            3,
            vec![0, 5, 0],
        ),
    ] {
        let bytes = any_file(text);
        let cols = by_columns.len() / rows;
        let expected: Vec<_> = by_columns.into_iter().map(f64::from).collect();
        let dense = read_matrix_market_dense::<f64>(device(), source(&bytes)).unwrap();
        assert_eq!(
            (dense.rows(), dense.cols(), dense.buffer().to_vec().unwrap()),
            (rows, cols, expected.clone()),
            "{text}"
        );
        let sparse = read_matrix_market::<f64>(device(), source(&bytes)).unwrap();
        assert_eq!(
            Dense::from_csr(&sparse),
            Dense::from_fn(rows, cols, |r, c| expected[c * rows + r].into()),
            "{text}"
        );
        assert_eq!(
            sparse.nnz(),
            expected.iter().filter(|&&value| value != 0.0).count()
        );
        match read_matrix_market_vector::<f64>(device(), source(&bytes)) {
            vector if rows.min(cols) == 1 => {
                assert_eq!(vector.unwrap().to_vec().unwrap(), expected)
            }
            refusal => assert_fails(refusal, "line 2: the matrix is"),
        }
    }
    for (text, expected) in [
        (
            "matrix array pattern general / 1 1",
            "line 1: an array needs values",
        ),
        (
            "matrix array real general / 1 1 1 / 1",
            "line 2: the size line must have these numbers and no others: rows, columns",
        ),
        (
            "matrix array real general / 1 2 / 1 2",
            "line 3: `2` is one item more",
        ),
        (
            "matrix array real general / 0 2 / 1",
            "line 3: the file has more than the 0 entries",
        ),
        (
            "matrix array real general / 2000000000 2000000000 / 1",
            "line 3: the file ends after 1 of its",
        ),
        (
            "matrix coordinate real general / 90000 90000 0",
            "line 2: a 90000 x 90000 matrix of 0 value(s) would need",
        ),
    ] {
        assert_fails(
            read_matrix_market_dense::<f64>(device(), source(&any_file(text))),
            expected,
        );
    }
}

#[test]
fn a_float_is_rounded_once() {
    // Through a double, this lands on a tie and rounds the other way.
    let a = read_bytes::<f32>(file("real general / 1 1 1 / 1 1 7.038531e-26").as_bytes()).unwrap();
    assert_eq!(a.values().to_vec().unwrap(), [7.038531e-26f32]);
}

#[test]
fn errors_name_their_line_across_chunks_and_batches() {
    const COUNT: usize = 700_000;
    // Lines of odd and even lengths put a chunk's end between a CR and its LF somewhere.
    let lines = |odd_one: &str, stated: usize| {
        let body: String = (1..=COUNT)
            .map(|i| {
                if i == COUNT - 5 {
                    format!("% note\r\n{odd_one}\r\n")
                } else {
                    format!("{i} 1 {}\r\n", i % 1000)
                }
            })
            .collect();
        file(&format!("real symmetric / {COUNT} {COUNT} {stated}")) + &body
    };
    let read = |text: String| {
        read_matrix_market::<f64>(
            device(),
            Source::reader(text.as_bytes(), Some(text.len() as u64)),
        )
    };
    assert_eq!(read(lines("2 2 1", COUNT)).unwrap().nnz(), 2 * COUNT - 2);
    assert_fails(
        read(lines("2 2 x", COUNT)),
        &format!("line {}: `x`", COUNT - 2),
    );
    assert_fails(
        read(lines("1 2 1", COUNT)),
        &format!("line {}: the banner declares a symmetry", COUNT - 2),
    );
    assert_fails(
        read(lines("2 2 1", COUNT - 1)),
        &format!("line {}: the file has more", COUNT + 3),
    );
    assert_fails(
        read(lines("2 2 1", COUNT + 1)),
        &format!("line {}: the file ends after", COUNT + 3),
    );
}
