//! Tables of edges, and files that allow more than one reading.

use ashlar::{EdgeList, EdgeListFormat, EdgeTableOptions, Result, SparseMatrix, f16};
use proptest::prelude::*;

use crate::support::entries::stored;
use crate::support::{Folder, assert_fails, device, seeded, source};

fn read(name: &str, text: &str) -> Result<EdgeList> {
    EdgeList::read(Folder::new().file(name, text), EdgeListFormat::Auto)
}

fn read_table<'a>(
    text: impl AsRef<[u8]>,
    set: impl FnOnce(&mut EdgeTableOptions<'a>),
) -> Result<EdgeList> {
    let mut options = EdgeTableOptions::default();
    set(&mut options);
    EdgeList::read_table(source(text.as_ref()), &options)
}

fn columns<'a>(names: &'a [&str]) -> impl FnOnce(&mut EdgeTableOptions<'a>) {
    move |options| {
        options.source = Some(names[0]);
        options.target = Some(names[1]);
        options.weight = names.get(2).copied();
    }
}

/// Each edge as `source>target`, by names or ids.
#[track_caller]
fn edges(list: Result<EdgeList>) -> Vec<String> {
    let list = list.unwrap();
    let name = |&vertex: &i32| match list.vertex_names() {
        Some(names) => names[vertex as usize].clone(),
        None => list.vertex_ids()[vertex as usize].to_string(),
    };
    let ends = list.sources().iter().zip(list.targets());
    ends.map(|(source, target)| format!("{}>{}", name(source), name(target)))
        .collect()
}

#[track_caller]
fn weighted(list: &EdgeList, symmetric: bool) -> Vec<(usize, usize, f64)> {
    let entries = stored(&list.to_weighted_csr::<f64>(device(), symmetric).unwrap());
    entries
        .into_iter()
        .map(|((row, column), value)| (row, column, value.re))
        .collect()
}

#[test]
fn a_file_with_one_reading_is_read() {
    for (name, text) in [
        ("w.tsv", "1\t2\t0.5"),
        ("w.tsv", "# weights\n1\t2\t1\n"),
        ("a.tsv", "source\ttarget\twhen\n1\t2\t2020-01-01 10:00:00\n"),
        ("a.tsv", "road\tsource\ttarget\tweight\nRoute 66\t1\t2\t\n"),
        ("a.csv", "#time,source,target\n100,1,2\n"),
        ("a.csv", "1,2,\"two\nlines\"\n"),
        ("a.csv", "1e+00,2.000000\n"),
        ("a.txt", "# columns: time source target\n100 1 2\n"),
        ("a.csv", "# time src dst\n# made by a program\n100,1,2\n"),
        ("a.txt", "# target source\n# ------\n2 1\n"),
        ("a.txt", "# made by hand\n1 2 3\n"),
        ("a.txt", "\"from\" \"to\"\n\"7\" 1 2\n"),
        ("a.csv", "source,target,\n1,2,\n#3,4\n"),
        ("a.csv", "from;to;note, if any\n1;2;\n"),
        ("a.txt", "1\t\t2\n"),
    ] {
        assert_eq!(edges(read(name, text)), ["1>2"], "{text}");
        assert_eq!(
            edges(EdgeList::read(
                source(text.as_bytes()),
                EdgeListFormat::Auto
            )),
            ["1>2"],
            "{text}"
        );
    }
    assert_eq!(edges(read("a.csv", "to,from\nbob,alice\n")), ["alice>bob"]);
    let commented =
        "% made by hand\n%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n";
    assert_fails(
        read("a.txt", commented),
        "line 2: this is a Matrix Market banner",
    );
}

#[test]
fn only_the_exact_form_of_graph_challenge_has_its_target_first() {
    let directed = read("a.tsv", "1\t2\t1\n1\t3\t1\n").unwrap();
    assert!(directed.warning().unwrap().contains("EdgeListFormat::Text"));
    assert_eq!(edges(Ok(directed)), ["2>1", "3>1"]);
    assert_eq!(read("a.tsv", "1\t2\t1\n2\t1\t1\n").unwrap().warning(), None);
    let last_differs = "1\t2\t1\n".repeat(300_000) + "1\t2\t2\n";
    assert_eq!(edges(read("a.tsv", &last_differs))[0], "1>2");
}

#[test]
fn a_file_with_two_readings_is_refused_with_its_first_line_and_the_option_to_set() {
    for (text, option) in [
        ("dst_id,src_id\n2,1\n", "EdgeTableOptions::source"),
        ("src_id,dst_id,weight\n1,2,3\n", "EdgeTableOptions::source"),
        ("userId,movieId,rating\n1,2,3\n", "EdgeTableOptions::source"),
        (
            "\"\",\"V1\",\"V2\"\n\"1\",1,2\n",
            "EdgeTableOptions::source",
        ),
        ("alice bob\n", "EdgeTableOptions::has_header"),
        ("404 Not Found\n", "EdgeTableOptions::has_header"),
        ("receiver,sender\n2,1\n", "EdgeTableOptions::source"),
        (":END_ID,:START_ID\n2,1\n", "EdgeTableOptions::source"),
        ("id,weight\n1,70\n", "EdgeTableOptions::source"),
        ("\"1\" 10 20\n", "EdgeTableOptions::source"),
        ("1,x\n1,2\n", "EdgeTableOptions::has_header"),
        ("1,\n1,2\n", "EdgeTableOptions::has_header"),
        ("Smith, J;Doe, A\n", "EdgeTableOptions::delimiter"),
        ("1:2\n", "EdgeTableOptions::delimiter"),
    ] {
        assert_fails(read("a.csv", text), option);
        assert_fails(read("a.csv", text), text.lines().next().unwrap());
    }
    for text in [
        "# dst_id src_id\n# ---\n2 1\n",
        "#day,user,item\n100,1,2\n",
        "# time user item\n100 1 2\n",
    ] {
        assert_fails(read("a.txt", text), "in another order");
    }
    assert_fails(
        read("a.txt", "% bip unweighted\n1 1\n"),
        "EdgeTableOptions::bipartite",
    );
    assert_fails(
        read_table(",0,1\n0,10,20\n", columns(&["1", "2"])),
        "EdgeTableOptions::has_header",
    );
}

#[test]
fn two_unknown_names_keep_their_order_with_a_warning() {
    let list = read("a.csv", "follower,followee\n1,2\n").unwrap();
    assert!(list.warning().unwrap().contains("EdgeTableOptions::source"));
    assert_eq!(edges(Ok(list)), ["1>2"]);
    for text in ["V1,V2\n1,2\n", "src_id,dst_id\n1,2\n"] {
        assert_eq!(read("a.csv", text).unwrap().warning(), None);
    }
}

#[test]
fn a_record_that_looks_like_a_comment_is_never_lost() {
    for (text, expected) in [
        (
            "source,target\n#ai,#ml\n#ml,#dl\n",
            &["#ai>#ml", "#ml>#dl"][..],
        ),
        (
            "channel,source,target\n#general,1,2\n# a note\ndm,2,3\n",
            &["1>2", "2>3"],
        ),
        ("colour,source,target\n#ff0000,1,2\n", &["1>2"]),
    ] {
        assert_eq!(edges(read_table(text, |_| {})), expected);
        assert_fails(
            read("a.csv", text),
            "line 2: the line may be a comment or an edge",
        );
    }
    for text in [
        "source,target\nalice,bob\n% growth,bob\n",
        "#ai,#ml\n#ml,#dl\n",
    ] {
        assert_fails(read_table(text, |_| {}), "may be a comment or an edge");
    }
    assert_fails(
        read_table("#general,1,2\ndm,2,3\n", columns(&["1", "2"])),
        "may be a comment or an edge",
    );
}

#[test]
fn an_empty_cell_between_tabs_keeps_its_place() {
    assert_fails(
        read_table("1\t2\t\t7.0\n", columns(&["0", "1", "2"])),
        "the weight is missing",
    );
    assert_fails(
        read("a.tsv", "1.0\t2\t\t7\n\t3\t5.0\t8\n"),
        "line 2: the source is missing",
    );
    assert_fails(
        read("a.tsv", "1\t2\t\n\t3\t5\n"),
        "line 2: the source is missing",
    );
    assert_eq!(
        edges(read_table("10 20 Main St\t1\t2\n", columns(&["1", "2"]))),
        ["1>2"]
    );
    for text in [
        "1\t2\t4.0\n2\t3\t\n",
        "1\t2\t3\n2\t3\t2020-01-01 10:00\n",
        "1\t2\t\n2\t3\n",
        "1\t2\n2\t3\t\n",
    ] {
        assert_eq!(edges(read("a.tsv", text)), ["1>2", "2>3"], "{text}");
    }
}

#[test]
fn a_header_in_a_comment_costs_no_edge() {
    let with_header = |options: &mut EdgeTableOptions<'_>| options.has_header = Some(true);
    assert_eq!(
        edges(read_table("#source,target\nal,bo\n", with_header)),
        ["al>bo"]
    );
    assert_eq!(edges(read_table("#a,b\n1,2\n", with_header)), ["1>2"]);
    assert_fails(
        read_table("#a,b\nal,bo\n", with_header),
        "this line or the comment before it",
    );
    let proteins = "#node1\tnode2\tscore\nTP53\tMDM2\t0.9\n";
    assert_eq!(
        edges(read_table(proteins, columns(&["node2", "node1", "score"]))),
        ["MDM2>TP53"]
    );
}

#[test]
fn files_of_networkx_r_and_spreadsheets_are_read() {
    let networkx = "al bo {'weight': 4, 'kind': 'x'}\nbo cy {}\n";
    assert_eq!(edges(read("a.txt", networkx)), ["al>bo", "bo>cy"]);
    assert_fails(
        read_table(networkx, columns(&["0", "1", "2"])),
        "write_weighted_edgelist",
    );

    let titled = "Edges of 2024;;\n\n\"a\";\"b\";\"w\"\n1;2;0,5\n";
    let with_commas = |options: &mut EdgeTableOptions<'_>| {
        columns(&["a", "b", "w"])(options);
        options.decimal_comma = true;
    };
    assert_eq!(
        weighted(&read_table(titled, with_commas).unwrap(), false),
        [(0, 1, 0.5)]
    );
    assert_fails(read_table("a;b;w\n1;2;1.234\n", with_commas), "has a point");
    assert_fails(read_table("5;6;7\na;b;w\n1;2;3\n", with_commas), "line 1");
}

#[test]
fn what_looks_like_numbers_can_be_names() {
    for (text, expected) in [
        ("u,v\n007,7\n", "007>7"),
        ("u,v\n0704.0001,3\n", "0704.0001>3"),
    ] {
        assert_fails(read_table(text, |_| {}), "EdgeTableOptions::named_vertices");
        assert_eq!(
            edges(read_table(text, |options| options.named_vertices = true)),
            [expected]
        );
    }
}

#[test]
fn given_columns_are_read() {
    for (text, names) in [
        ("dst_id,src_id\n100000,10\n", ["src_id", "dst_id"]),
        ("\"\",\"V1\",\"V2\"\n\"1\",10,1e+05\n", ["V1", "V2"]),
        (
            "a;b;c\r\n10.000000;\"x;\r\ny\";100000\r\n;;\r\n",
            ["a", "c"],
        ),
        ("\u{feff}größe,zu\n10,100000", ["größe", "zu"]),
        ("X,x,Y\n1,10,100000\n", ["x", "y"]),
        ("x 100000 10\n", ["2", "1"]),
    ] {
        assert_eq!(
            edges(read_table(text, columns(&names))),
            ["10>100000"],
            "{text}"
        );
    }
    let with_colons = read_table("b:a c\n", |options| {
        options.has_header = Some(false);
        options.delimiter = Some(':');
    });
    assert_eq!(edges(with_colons), ["b>a c"]);
}

#[test]
fn names_stay_as_they_are_written_and_are_sorted() {
    let text = "from,to\n\"Smith, J.\",007\n7,\"say \"\"hi\"\"\"\nZoë,=1+1\n";
    let list = read_table(text, |_| {}).unwrap();
    assert_eq!(
        list.vertex_names().unwrap(),
        ["007", "7", "=1+1", "Smith, J.", "Zoë", "say \"hi\""]
    );
    assert_eq!(
        (list.sources(), list.targets()),
        (&[3, 1, 4][..], &[0, 5, 2][..])
    );
}

#[test]
fn weights_are_summed() {
    let text = "u,v,w\n5,7,0.5\n7,5,2\n5,7,1e1\n7,7,-1\n";
    let list = read_table(text, columns(&["u", "v", "w"])).unwrap();
    assert_eq!(
        weighted(&list, false),
        [(0, 1, 10.5), (1, 0, 2.0), (1, 1, -1.0)]
    );
    assert_eq!(
        weighted(&list, true),
        [(0, 1, 12.5), (1, 0, 12.5), (1, 1, -1.0)]
    );
    assert_eq!(
        weighted(&read("a.txt", "1 2\n1 2\n").unwrap(), false),
        [(0, 1, 2.0)]
    );
    let matrix = "%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 3\n";
    assert_eq!(
        weighted(&read("a.mtx", matrix).unwrap(), false),
        [(0, 1, -3.0), (1, 0, 3.0)]
    );

    let unread = read("a.csv", text).unwrap();
    assert_fails(
        unread.to_weighted_csr::<f64>(device(), false),
        "EdgeTableOptions::weight",
    );
    let heavy = read_table("1,2,1e6\n", columns(&["0", "1", "2"])).unwrap();
    assert_fails(
        heavy.to_weighted_csr::<f16>(device(), false),
        "too large for f16",
    );
}

#[test]
fn a_bipartite_graph_keeps_its_sides_apart() {
    let list = read_table(
        "userId,movieId,rating\n2,2,4.5\n1,9,3\n2,1,1\n",
        |options| {
            columns(&["userId", "movieId", "rating"])(options);
            options.bipartite = true;
        },
    )
    .unwrap();
    assert_eq!(
        (list.vertex_ids(), list.source_vertices()),
        (&[1, 2, 1, 2, 9][..], Some(2))
    );
    assert_eq!(
        weighted(&list, false),
        [(0, 2, 3.0), (1, 0, 1.0), (1, 1, 4.5)]
    );
    let sizes = [false, true].map(|symmetric| {
        let a = list.to_csr::<f32>(device(), symmetric).unwrap();
        (a.rows(), a.cols(), a.nnz())
    });
    assert_eq!(sizes, [(2, 3, 3), (5, 5, 6)]);
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_cause() {
    for (text, expected) in [
        (
            &b"a,x,w\n1,2,3\n"[..],
            "line 1: EdgeTableOptions::target is `b`, but the header has no such column",
        ),
        (b"a,b,w,a\n1,2,3,4\n", "two columns have that name"),
        (b"a,b,w\n1,2,3\n1,,3\n", "line 3: the target is missing"),
        (b"a,b,w\n1,2,3\n1,NA,3\n", "line 3: the vertex `NA`"),
        (b"a,b,w\n1,2,\n", "line 2: the weight is missing"),
        (b"a;b;w\n1;2;0,5\n", "EdgeTableOptions::decimal_comma"),
        (b"a,b,w\n1,2,NaN\n", "not a number"),
        (
            b"a,b,w\n1,2,3\na,b,w\n",
            "line 3: the line repeats the header",
        ),
        (
            b"a,b,w\n1,2,3\n\"x,2,3\n4,5,6\n",
            "line 3: a quoted field does not end",
        ),
        (b"a b w\n1 1 2 3\n", "row.names = FALSE"),
        (b"a,b,w\nZo\xeb,x,3\n", "line 2: the name"),
    ] {
        assert_fails(read_table(text, columns(&["a", "b", "w"])), expected);
    }
    assert_fails(
        read_table("1,2\n", columns(&["0", "0"])),
        "must be different columns",
    );
    assert_fails(
        read_table("1,2\n", |options| options.source = Some("0")),
        "or neither",
    );
    assert_fails(
        read_table("1,2\n", |options| options.delimiter = Some('"')),
        "no quote",
    );
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_quoted_names_round_trip(
        listed in prop::collection::vec(["x[ -~é\n\t]{0,6}y"; 2], 1..20),
        delimiter in prop::sample::select(vec![',', ';', '\t', '|']),
    ) {
        let mut text = format!("source{delimiter}target\r\n");
        for ends in &listed {
            let [source, target] = ends.each_ref().map(|name| name.replace('"', "\"\""));
            text += &format!("\"{source}\"{delimiter}\"{target}\"\r\n");
        }
        let expected = Vec::from_iter(listed.iter().map(|ends| ends.join(">")));
        prop_assert_eq!(edges(read_table(text, |_| {})), expected);
    }
}
