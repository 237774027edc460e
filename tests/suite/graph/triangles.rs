//! Counting triangles.

use std::collections::{BTreeMap, BTreeSet};

use ashlar::TriangleAlgorithm::{self, Auto, Intersection, MaskedSpGemm, SpGemm};
use ashlar::{BlockOrder, CsrMatrix, EdgeListFormat, TriangleCounter};
use proptest::prelude::*;

use crate::support::{Random, assert_fails, buffer, device, require_gpu, seeded, source};

pub const ALGORITHMS: [TriangleAlgorithm; 3] = [SpGemm, MaskedSpGemm, Intersection];

fn counter(algorithm: TriangleAlgorithm, edges: &[(i64, i64)]) -> TriangleCounter {
    let counter = TriangleCounter::new(device(), algorithm);
    let (sources, targets): (Vec<_>, Vec<_>) = edges.iter().copied().unzip();
    counter.set_edges(&sources, &targets).unwrap();
    counter
}

/// Checks every result against intersections of sets.
fn check(edges: &[(i64, i64)], algorithms: &[TriangleAlgorithm]) {
    let mut neighbours = BTreeMap::<_, BTreeSet<_>>::new();
    for (a, b) in edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        neighbours
            .entry(a)
            .or_default()
            .extend((a != b).then_some(b));
    }
    let at = |own: &BTreeSet<i64>| {
        own.iter()
            .map(|other| neighbours[other].intersection(own).count() as u64)
            .sum::<u64>()
            / 2
    };
    let per_vertex: Vec<_> = neighbours.values().map(at).collect();
    let clustering = neighbours.values().zip(&per_vertex).map(|(own, &count)| {
        count as f64 / (own.len() * own.len().saturating_sub(1) / 2).max(1) as f64
    });
    for &algorithm in algorithms {
        let counter = counter(algorithm, edges);
        assert_eq!(
            counter.count().unwrap(),
            per_vertex.iter().sum::<u64>() / 3,
            "{algorithm:?}"
        );
        assert_eq!(
            counter.num_edges().unwrap(),
            neighbours.values().map(BTreeSet::len).sum::<usize>() / 2
        );
        assert!(counter.vertex_ids().unwrap().iter().eq(neighbours.keys()));
        assert!(counter.count_per_vertex().unwrap() == per_vertex);
        assert!(
            counter
                .clustering_coefficients()
                .unwrap()
                .into_iter()
                .eq(clustering.clone())
        );
    }
}

/// A few hubs, and many vertices of low degree.
fn skewed(vertices: usize, edges: usize) -> Vec<(i64, i64)> {
    let mut random = Random(90);
    let mut vertex = || (random.below(vertices) >> random.below(9)) as i64;
    (0..edges).map(|_| (vertex(), vertex())).collect()
}

#[test]
fn small_and_empty_graphs() {
    let with_a_loop = [(1, 2), (1, 3), (2, 3), (2, 2)];
    assert_eq!(
        counter(Auto, &with_a_loop).count_per_vertex().unwrap(),
        [1, 1, 1]
    );
    for edges in [
        &with_a_loop[..],
        &[],
        &[(5, 5)],
        &[
            (i64::MIN, i64::MAX),
            (-1, i64::MAX),
            (-1, i64::MIN),
            (i64::MAX, -1),
        ],
    ] {
        check(edges, &ALGORITHMS);
    }
}

#[test]
fn skewed_graphs_under_close_and_sparse_ids() {
    let edges = skewed(4000, 30_000);
    check(&edges, &ALGORITHMS);
    for factor in [100_003, 0x0123_4567_89ab_cdef] {
        check(
            &edges
                .iter()
                .map(|&(a, b)| (a.wrapping_mul(factor), b.wrapping_mul(factor)))
                .collect::<Vec<_>>(),
            &[Auto],
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_triangles() {
    require_gpu();
    check(&skewed(300, 3000), &[MaskedSpGemm, Intersection]);
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn any_small_graph(edges in prop::collection::vec((-9..9i64, -9..9i64), 0..90)) {
        check(&edges, &ALGORITHMS);
    }
}

#[test]
fn more_busy_vertices_than_a_bitmap_has_bits() {
    // Each vertex of a ring is joined to its next 24, so it has 48 neighbours and 3 x 276
    // triangles.
    const VERTICES: i64 = 150_000;
    let id = |vertex: i64| vertex % VERTICES * 7919 % VERTICES;
    let ring = counter(
        Auto,
        &(0..VERTICES)
            .flat_map(|a| (1..=24).map(move |step| (id(a), id(a + step))))
            .collect::<Vec<_>>(),
    );
    assert_eq!(ring.count().unwrap(), VERTICES as u64 * 276);
    assert!(
        ring.count_per_vertex()
            .unwrap()
            .into_iter()
            .all(|count| count == 3 * 276)
    );
}

pub fn check_complete_graph(algorithm: TriangleAlgorithm) {
    let complete = counter(
        algorithm,
        &(0..3000)
            .flat_map(|a| (0..a).map(move |b| (a, b)))
            .collect::<Vec<_>>(),
    );
    assert_eq!(complete.count().unwrap(), 4_495_501_000, "{algorithm:?}");
}

#[test]
fn every_source_gives_the_same_graph_and_replaces_the_last() {
    let counter = TriangleCounter::new(device(), Auto);
    assert_fails(counter.count(), "has no graph yet");
    let holds = |ids: &[i64], counts: &[u64]| {
        assert_eq!(
            (
                counter.vertex_ids().unwrap(),
                counter.count_per_vertex().unwrap()
            ),
            (ids.to_vec(), counts.to_vec())
        );
    };
    let sources = buffer(&[7i64, 8, 9]);
    counter
        .set_edge_buffers(&sources, &buffer(&[8, 9, 7]))
        .unwrap();
    sources.clear(None).unwrap();
    holds(&[7, 8, 9], &[1, 1, 1]);
    counter
        .read_data(source(b"4 5\n5 6\n"), EdgeListFormat::Auto)
        .unwrap();
    holds(&[4, 5, 6], &[0, 0, 0]);
    counter
        .read_data(
            source(b"%%MatrixMarket matrix coordinate pattern symmetric\n4 4 3\n2 1\n4 1\n4 2\n"),
            EdgeListFormat::Auto,
        )
        .unwrap();
    holds(&[1, 2, 3, 4], &[1, 1, 0, 1]);
    let a = CsrMatrix::from_triplets(
        device(),
        4,
        4,
        &[0, 3, 1, 2, 2],
        &[1, 0, 3, 0, 1],
        &[1.0, -1.0, 2.0, 0.0, 1.0],
    )
    .unwrap();
    counter.set_matrix(&a).unwrap();
    holds(&[0, 1, 2, 3], &[1, 1, 0, 1]);
    counter
        .set_matrix(&a.to_bsr(2, 2, BlockOrder::ColumnMajor).unwrap())
        .unwrap();

    assert_fails(
        counter.set_edges(&[1], &[]),
        "targets has 0 elements, but sources has 1",
    );
    assert_fails(
        counter.read_data(source(b"1 x\n"), EdgeListFormat::Auto),
        "line 1",
    );
    assert_fails(
        counter
            .set_matrix(&CsrMatrix::<f32>::from_triplets(device(), 1, 2, &[], &[], &[]).unwrap()),
        "must be square",
    );
    holds(&[0, 1, 2, 3], &[1, 1, 0, 1]);
}
