//! The limit on a read's memory.

use std::io::Read;

use ashlar::{
    EdgeList, EdgeListFormat, Result, Source, SparseMatrix, read_matrix_market,
    read_matrix_market_dense, read_npz,
};

use super::npz;
use crate::support::{assert_fails, device, gzip, source};

const BANNER: &str = "%%MatrixMarket matrix coordinate pattern general";

type Reader = fn(Source<'_>) -> Result<()>;

const MATRIX: Reader = |source| read_matrix_market::<f64>(device(), source).map(drop);
const DENSE: Reader = |source| read_matrix_market_dense::<f64>(device(), source).map(drop);
const NPZ: Reader = |source| read_npz::<f64>(device(), source).map(drop);
const EDGES: Reader = |source| EdgeList::read(source, EdgeListFormat::Auto).map(drop);
const RECORDS: Reader = |source| EdgeList::read(source, EdgeListFormat::Bel).map(drop);
const TABLE: Reader = |source| EdgeList::read_table(source, &Default::default()).map(drop);

/// A gzip file of `head`, and then so many times 4 MiB of `line`.
fn expanding(head: &str, line: &[u8], times: usize) -> Vec<u8> {
    let mut encoder = flate2::read::GzEncoder::new(
        std::io::Cursor::new(line.repeat((1 << 22) / line.len())),
        flate2::Compression::best(),
    );
    let mut member = Vec::new();
    encoder.read_to_end(&mut member).unwrap();
    [gzip(head.as_bytes()), member.repeat(times)].concat()
}

#[test]
fn a_small_file_that_asks_for_gigabytes_is_refused() {
    let rows = expanding(
        &format!("{BANNER}\n553648128 553648128 8388608\n"),
        b"1 1\n",
        8,
    );
    let few_entries = format!("{BANNER}\n553648128 553648128 1\n1 1\n").into_bytes();
    for (bytes, read) in [
        (&rows, MATRIX),
        (&few_entries, MATRIX),
        (&few_entries, DENSE),
        (&few_entries, EDGES),
    ] {
        for option in [
            "the limit for",
            "Source::with_max_bytes",
            "Source::trusting_sizes",
        ] {
            assert_fails(read(source(bytes)), option);
        }
    }
}

#[test]
fn a_stream_that_expands_without_end_is_refused_early() {
    let entries = format!("{BANNER}\n1 1 1000000000\n");
    for (head, line, read) in [
        (&entries[..], &b"1 1\n"[..], MATRIX),
        ("", b"1 1\n", EDGES),
        ("", b"\0", RECORDS),
        (&entries[..], b"\n", MATRIX),
        ("", b"#\n", EDGES),
        ("1,2\n", b",\n", EDGES),
        ("1,2\n", b",\n", TABLE),
    ] {
        let bytes = expanding(head, line, 1000);
        let mut rest = &bytes[..];
        assert_fails(
            read(Source::reader(&mut rest, None)),
            "Source::with_max_bytes",
        );
        assert!(rest.len() > bytes.len() * 3 / 4);
    }
}

#[test]
fn the_limit_is_moved_and_lifted() {
    let tall = format!("{BANNER}\n36000000 1 1\n1 1\n").into_bytes();
    assert_fails(MATRIX(source(&tall)), "the limit for");
    for moved in [
        source(&tall).trusting_sizes(),
        source(&tall).with_max_bytes(150_000_000),
    ] {
        assert_eq!(
            read_matrix_market::<f32>(device(), moved).unwrap().rows(),
            36_000_000
        );
    }

    let small = format!("{BANNER}\n9 9 2\n1 1\n2 1\n").into_bytes();
    for (bytes, read) in [
        (small.clone(), MATRIX),
        (small.clone(), DENSE),
        (small, EDGES),
        (npz::archive(&npz::arrays()), NPZ),
        (b"1 2\n".to_vec(), EDGES),
        (b"1 2\n".to_vec(), TABLE),
        (vec![0; 24], RECORDS),
    ] {
        read(source(&bytes).with_max_bytes(10_000)).unwrap();
        assert_fails(
            read(source(&bytes).trusting_sizes().with_max_bytes(16)),
            "Source::with_max_bytes is 16",
        );
    }
}

#[test]
fn arrays_that_shrink_by_a_thousand_are_read() {
    const ONES: usize = 6 << 20;
    let bytes = expanding(
        &format!("%%MatrixMarket matrix array real general\n{ONES} 1\n"),
        b"1\n",
        3,
    );
    let ones = read_matrix_market_dense::<f64>(device(), source(&bytes)).unwrap();
    assert_eq!(
        ashlar::vectors::sum(&ones.buffer(), None).unwrap(),
        ONES as f64
    );
    let more = expanding(
        "%%MatrixMarket matrix array real general\n20000 20000\n",
        b"1\n",
        200,
    );
    assert_fails(DENSE(source(&more)), "the limit for");
}
