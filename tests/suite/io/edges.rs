//! Reading edge lists.

use std::collections::BTreeSet;

use ashlar::{EdgeList, EdgeListFormat, Result};
use proptest::prelude::*;

use crate::support::{Folder, assert_fails, device, gzip, seeded, source};

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<EdgeList> {
    EdgeList::read(Folder::new().file(name, bytes), EdgeListFormat::Auto)
}

/// The distinct edges, by their ids.
fn edges(list: &EdgeList, symmetric: bool) -> Vec<(i64, i64)> {
    let a = list
        .to_csr::<f32>(device(), symmetric)
        .unwrap()
        .to_coo()
        .unwrap();
    assert!(
        a.values().to_vec().unwrap()[..a.nnz()]
            .iter()
            .all(|&value| value == 1.0)
    );
    let ends = a
        .row_indices()
        .to_vec()
        .unwrap()
        .into_iter()
        .zip(a.col_indices().to_vec().unwrap());
    ends.take(a.nnz())
        .map(|(row, column)| {
            (
                list.vertex_ids()[row as usize],
                list.vertex_ids()[column as usize],
            )
        })
        .collect()
}

pub fn bel(edges: &[(i64, i64)]) -> Vec<u8> {
    edges
        .iter()
        .flat_map(|&(source, target)| [target, source, 1])
        .flat_map(i64::to_le_bytes)
        .collect()
}

#[test]
fn every_way_of_listing_edges_gives_the_same_graph() {
    let expected = [(1, 2), (3, 1)];
    for (name, text) in [
        (
            "snap.txt",
            "# Nodes: 3\r\n# FromNodeId\tToNodeId\r\n1\t2\r\n\r\n3\t1",
        ),
        ("weights.txt", "% konect\n 1 2 0,5\n3  1 7 \n"),
        ("networkx.txt", "1 2 {'weight': 3, 'a': 1}\n3 1 {}\n"),
        ("plain.csv", "\u{feff}1,2\n3, 1\n,\n"),
        ("named.csv", "id_1,id_2\n1,2\n3,1\n"),
        ("any.csv", "\"a, b\",größe\n\"1\",\"2\"\n3.0,+1\n"),
        (
            "pandas.csv",
            ",Target,Label,Source\n0,2,\"x, \"\"y\"\"\",1\n1,1,,3\n",
        ),
        (
            "excel.csv",
            "sep=;\r\nfrom;to;weight\r\n1;2;0,5\r\n3;1;1,5\r\n;;\r\n",
        ),
        ("challenge.TSV", "2\t1\t1\n1   3   1"),
        (
            "numpy.txt",
            "1.000000000000000000e+00 2.000000000000000000e+00\n3E+00 1\n",
        ),
        ("two.tsv", "1\t2\n3\t1\n"),
        (
            "header.tsv",
            "Source ID\tTarget ID\tweight\n1\t2\t1\n3\t1\t1\n",
        ),
        (
            "graph.txt",
            "%%MatrixMarket matrix coordinate complex general\n3 3 2\n1 2 0 0\n3 1 1 1\n",
        ),
    ] {
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for list in [
            read(name, text),
            read(&format!("{name}.gz"), gzip(text.as_bytes())),
            read(name, utf16),
        ] {
            let list = list.unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(
                (list.len(), edges(&list, false)),
                (2, expected.to_vec()),
                "{name}"
            );
        }
    }
    for list in [
        read("a.bel", bel(&expected)),
        read("a.bel.gz", gzip(&bel(&expected))),
        EdgeList::read(source(b"2 1\n1 3"), EdgeListFormat::GraphChallenge),
    ] {
        assert_eq!(
            edges(&list.unwrap(), true),
            [(1, 2), (1, 3), (2, 1), (3, 1)]
        );
    }
}

#[test]
fn odd_graphs_are_read_as_they_are() {
    for empty in [
        read("a.txt", ""),
        read("a.csv", "# nothing\nsource,target\n"),
        read("a.bel", ""),
    ]
    .map(Result::unwrap)
    {
        assert_eq!(
            (empty.len(), empty.vertex_ids(), edges(&empty, true)),
            (0, &[][..], vec![])
        );
    }
    let like_gzip = [(1, 0x088b1f)];
    assert_eq!(
        edges(&read("a.bel", bel(&like_gzip)).unwrap(), false),
        like_gzip
    );
    let lonely = read(
        "a.mtx",
        "%%MatrixMarket matrix coordinate pattern symmetric\n4 4 1\n3 1\n",
    )
    .unwrap();
    assert_eq!(
        (lonely.vertex_ids(), edges(&lonely, false)),
        (&[1, 2, 3, 4][..], vec![(1, 3), (3, 1)])
    );
}

#[test]
fn an_unclear_list_is_refused_with_its_line_and_cause() {
    for (text, expected) in [
        ("5\n1 2\n", "line 1: the line has one field"),
        (
            "1 2\n# note\n2 3 4\n",
            "line 3: the line has 3 field(s), but the first has 2",
        ),
        ("a,b\n1,2\nalice,bob\n", "line 3: the source is `alice`"),
        ("1,2\n#N/A,3\n", "line 2: the source is `#N/A`"),
        ("1 1.200\n", "line 1: the target is `1.200`"),
        ("1 1.2E+11\n", "line 1: the target is `1.2E+11`"),
        ("1 2.5\n", "line 1: the target is `2.5`"),
        (
            "1 9223372036854775808\n",
            "line 1: the target is `9223372036854775808`",
        ),
        (
            "edge,left,right\n0,1,2\n",
            "line 1: the line may be a header or an edge",
        ),
        ("1,2,\"two\nlines\n", "line 1: a quoted field does not end"),
        (
            "%%MatrixMarket matrix coordinate pattern general\n2 3 0\n",
            "line 2: the matrix is 2 x 3",
        ),
    ] {
        assert_fails(read("a.csv", text), expected);
    }
    assert_fails(
        read("a.bel", &bel(&[(1, 2), (3, 4)])[..40]),
        "a.bel: record 2 is cut short",
    );
    assert_fails(
        read("a.bel", bel(&[(1, -2)])),
        "record 1 has an id of 2^63 or more",
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_ids_round_trip(ids in prop::collection::vec(any::<i64>(), 1..20),
        picks in prop::collection::vec((0..20usize, 0..20usize), 0..60),
        shift in prop::sample::select(vec![0, 59])) {
        let listed: Vec<_> = picks.iter().map(|&(a, b)| (ids[a % ids.len()] >> shift,
            ids[b % ids.len()] >> shift)).collect();
        let text: String = listed.iter().map(|(source,
            target)| format!("{source},{target}\n")).collect();
        let list = EdgeList::read(source(text.as_bytes()), EdgeListFormat::Auto).unwrap();
        prop_assert_eq!(list.len(), listed.len());
        prop_assert!(list.vertex_ids().iter().eq(listed.iter().flat_map(|(a, b)| [a,
            b]).collect::<BTreeSet<_>>()));
        prop_assert!(edges(&list,
            false).into_iter().eq(listed.into_iter().collect::<BTreeSet<_>>()));
    }
}
