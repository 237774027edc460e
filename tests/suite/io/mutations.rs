//! A mutated file is read or refused as invalid, and what is read is a valid matrix. tests/fuzz
//! goes deeper.

use ashlar::{
    Complex64, EdgeList, EdgeListFormat, EdgeTableOptions, Error, Result, SparseMatrix,
    read_matrix_market, read_matrix_market_dense, read_npz,
};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::io::{edges, npz};
use crate::support::{device, gzip, seeded, source};

const PIECES: [&[u8]; 14] = [
    b"",
    b"0",
    b"9",
    b"-",
    b" ",
    b"\n",
    b"\r",
    b"%",
    b",",
    b"\"",
    b"e999",
    b"2147483647",
    b"\0",
    b"\xff",
];

/// Where to cut, how much, and what to put there.
type Edits = Vec<(Index, usize, Index)>;

fn edits() -> impl Strategy<Value = Edits> {
    prop::collection::vec((any::<Index>(), 0..3usize, any::<Index>()), 1..4)
}

fn mutated(bytes: &[u8], edits: &Edits) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for (place, cut, piece) in edits {
        // Most of a banner is one way to fail, so edits favour the end.
        let start = place.index(bytes.len()).max(piece.index(bytes.len()));
        bytes.splice(
            start..bytes.len().min(start + cut),
            PIECES[place.index(1 << 20) % PIECES.len()].iter().copied(),
        );
    }
    bytes
}

#[track_caller]
fn check(outcome: Result<()>) {
    assert!(
        matches!(outcome, Ok(()) | Err(Error::InvalidFile { .. })),
        "{outcome:?}"
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn matrix_market(edits in edits()) {
        for text in ["matrix coordinate complex hermitian\n3 3 2\n2 1 1 2\n3 3 1e0 0\n",
            "matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
            "vector coordinate integer general\n4 1\n2 5\n"] {
            let text = format!("%%MatrixMarket {text}").into_bytes();
            for bytes in [mutated(&text, &edits), mutated(&gzip(&text), &edits)] {
                check(read_matrix_market::<Complex64>(device(),
                    source(&bytes)).map(|a| a.validate().unwrap()));
                check(read_matrix_market_dense::<f32>(device(), source(&bytes)).map(drop));
            }
        }
    }

    #[test]
    fn npz_files(edits in edits(), which in 0..5usize) {
        for mut arrays in [npz::arrays(), npz::diagonals()] {
            let outer = mutated(&npz::archive(&arrays), &edits);
            let which = which % arrays.len();
            arrays[which].1 = mutated(&arrays[which].1, &edits);
            for bytes in [outer, npz::archive(&arrays)] {
                check(read_npz::<f64>(device(), source(&bytes)).map(|a| a.validate().unwrap()));
            }
        }
    }

    #[test]
    fn tables(edits in edits(), bipartite: bool) {
        let mut options = EdgeTableOptions::default();
        options.weight = Some("w");
        options.bipartite = bipartite;
        let bytes = mutated(b"from;to;w\n\"a;\n\";2;1.5\n2;b;3\n", &edits);
        check(EdgeList::read_table(source(&bytes), &options).map(|list| {
            list.to_weighted_csr::<f64>(device(), false).unwrap().validate().unwrap()
        }));
    }

    #[test]
    fn edge_lists(edits in edits()) {
        let binary = edges::bel(&[(1, 2), (7, 3)]);
        for (bytes, format) in [(&b"# c\n1\t2\n30 4\n"[..], EdgeListFormat::Auto),
            (b"\"from\",to,w\n1,2,\"a\"\n3,4,5\n", EdgeListFormat::Text), (&binary,
            EdgeListFormat::Bel)] {
            check(EdgeList::read(source(&mutated(bytes, &edits)),
                format).map(|list| list.to_csr::<f32>(device(),
                true).unwrap().validate().unwrap()));
        }
    }
}
