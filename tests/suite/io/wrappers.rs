//! Archives around a file, and formats that no reader takes.

use ashlar::{EdgeList, EdgeListFormat, SparseMatrix, read_matrix_market, read_npz};

use crate::support::{assert_fails, device, gzip, source};

const MATRIX: &[u8] = b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 5\n";
const VECTOR: &[u8] = b"%%MatrixMarket matrix array real general\n2 1\n1\n2\n";

fn archive(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        builder.append_data(&mut header, name, *bytes).unwrap();
    }
    gzip(&builder.into_inner().unwrap())
}

#[test]
fn a_download_from_suitesparse_gives_its_matrix() {
    let bytes = archive(&[
        ("pipe/README.txt", b"A pipe."),
        ("pipe/pipe_b.mtx", VECTOR),
        ("pipe/pipe.mtx", MATRIX),
        ("pipe/pipe_coord.mtx", VECTOR),
    ]);
    let a = read_matrix_market::<f64>(device(), source(&bytes)).unwrap();
    assert_eq!((a.cols(), a.values().to_vec().unwrap()), (2, vec![5.0]));
    let list = EdgeList::read(source(&bytes), EdgeListFormat::Auto).unwrap();
    assert_eq!((list.sources(), list.targets()), (&[0][..], &[1][..]));

    assert!(read_matrix_market::<f64>(device(), source(&bytes[..bytes.len() - 6])).is_err());
    let others = archive(&[("a.mtx", MATRIX), ("b.mtx", MATRIX)]);
    assert_fails(
        read_matrix_market::<f64>(device(), source(&others)),
        "unpack",
    );
}

#[test]
fn another_format_is_named_with_what_to_do() {
    let harwell_boeing =
        b"A title          KEY\n  5  1  1  3  0\nRUA   2  2  3  0\n(16I5) (16I5) (5E16.8)\n";
    for (start, format, advice) in [
        (&harwell_boeing[..], "Harwell-Boeing", "scipy.io.mmwrite"),
        (
            b"MATLAB 5.0 MAT-file, Platform: GLNXA64",
            ".mat",
            "scipy.io.mmwrite",
        ),
        (b"PK\x03\x04\x14\0", "zip", "unpack"),
        (b"BZh91AY&SY", "bz2", "unpack"),
        (b"\xfd7zXZ\0\0", "xz", "unpack"),
        (
            b"\n<!DOCTYPE html>\n<title>404</title>",
            "web page",
            "download",
        ),
    ] {
        for expected in [format, advice] {
            for bytes in [start.to_vec(), gzip(start)] {
                assert_fails(
                    read_matrix_market::<f64>(device(), source(&bytes)),
                    expected,
                );
                assert_fails(
                    EdgeList::read(source(&bytes), EdgeListFormat::Auto),
                    expected,
                );
                assert_fails(
                    EdgeList::read_table(source(&bytes), &Default::default()),
                    expected,
                );
            }
            if format != "zip" {
                assert_fails(read_npz::<f64>(device(), source(start)), expected);
            }
        }
    }
}
