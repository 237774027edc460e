//! Orders and components of a matrix's graph.

use ashlar::reorder::{connected_components, reverse_cuthill_mckee};
use ashlar::{BlockOrder, CsrMatrix, SparseMatrix};
use proptest::prelude::*;

use crate::support::{Random, assert_fails, device, seeded};

type Edges = [(usize, usize)];

fn graph(vertices: usize, edges: &Edges) -> CsrMatrix<f32> {
    let (rows, columns): (Vec<_>, Vec<_>) =
        edges.iter().map(|&(i, j)| (i as i32, j as i32)).unzip();
    CsrMatrix::from_triplets(
        device(),
        vertices,
        vertices,
        &rows,
        &columns,
        &vec![0.0; edges.len()],
    )
    .unwrap()
}

fn shuffled(vertices: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<(usize, usize)> {
    let mut random = Random(360);
    let mut names = Vec::from_iter(0..vertices);
    (1..vertices).for_each(|i| names.swap(i, random.below(i + 1)));
    edges.map(|(i, j)| (names[i], names[j])).collect()
}

/// Lowers labels along the edges until none changes.
fn lowest_labels(vertices: usize, edges: &Edges) -> Vec<i32> {
    let mut labels = Vec::from_iter(0..vertices as i32);
    while let Some(&(i, j)) = edges.iter().find(|&&(i, j)| labels[i] != labels[j]) {
        labels[i] = labels[i].min(labels[j]);
        labels[j] = labels[i];
    }
    labels
}

/// The bandwidth under an order, which must be a permutation.
fn bandwidth(order: &[i32], edges: &Edges) -> usize {
    let mut places = vec![None; order.len()];
    for (place, &vertex) in order.iter().enumerate() {
        assert_eq!(places[vertex as usize].replace(place), None);
    }
    let widths = edges
        .iter()
        .map(|&(i, j)| places[i].unwrap().abs_diff(places[j].unwrap()));
    widths.max().unwrap_or(0)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_graph_has_its_labels_and_an_order(
        edges in prop::collection::vec((0..60usize, 0..60usize), 0..70),
    ) {
        let a = graph(60, &edges);
        let labels = lowest_labels(60, &edges);
        let formats: [&dyn SparseMatrix<f32>; 3] = [&a, &a.to_csc().unwrap(), &a.to_coo().unwrap()];
        for a in formats {
            prop_assert_eq!(&connected_components(a, None).unwrap(), &labels);
            // A component's vertices are together.
            let order = reverse_cuthill_mckee(a, None).unwrap();
            let runs = order.chunk_by(|&i, &j| labels[i as usize] == labels[j as usize]);
            prop_assert_eq!(runs.count(), (0..60).filter(|&i| labels[i] == i as i32).count());
            prop_assert!(order.len() == 60 && bandwidth(&order, &edges) < 60);
        }
    }
}

#[test]
fn a_shuffled_path_is_one_component_and_gets_a_band_of_one() {
    const VERTICES: usize = 200_000;
    let edges = shuffled(VERTICES, (1..VERTICES).map(|i| (i - 1, i)));
    let a = graph(VERTICES, &edges);
    assert!(connected_components(&a, None).unwrap() == vec![0; VERTICES]);
    assert_eq!(
        bandwidth(&reverse_cuthill_mckee(&a, None).unwrap(), &edges),
        1
    );
}

#[test]
fn a_shuffled_strip_gets_a_band_of_about_its_width() {
    let along = (20..6000).map(|i| (i - 20, i));
    let across = (0..6000).filter(|i| i % 20 > 0).map(|i| (i, i - 1));
    let edges = shuffled(6000, along.chain(across));
    assert!(
        bandwidth(
            &reverse_cuthill_mckee(&graph(6000, &edges), None).unwrap(),
            &edges
        ) <= 21
    );
}

#[test]
fn the_rows_of_a_block_stay_together() {
    let a = graph(6, &[(0, 4), (2, 2)])
        .to_bsr(2, 2, BlockOrder::RowMajor)
        .unwrap();
    assert_eq!(connected_components(&a, None).unwrap(), [0, 0, 2, 2, 0, 0]);
    let order = reverse_cuthill_mckee(&a, None).unwrap();
    assert!(
        order
            .chunks(2)
            .all(|pair| pair[0] % 2 == 0 && pair[1] == pair[0] + 1),
        "{order:?}"
    );
    // A block that is not stored joins nothing.
    let apart = graph(6, &[(0, 0)])
        .to_bsr(3, 2, BlockOrder::RowMajor)
        .unwrap();
    assert_eq!(
        connected_components(&apart, None).unwrap(),
        [0, 0, 0, 3, 4, 5]
    );
}

#[test]
fn a_matrix_that_is_not_square_is_refused() {
    let a = CsrMatrix::<f32>::from_triplets(device(), 2, 3, &[0], &[0], &[1.0]).unwrap();
    assert_fails(connected_components(&a, None), "square");
    assert_fails(reverse_cuthill_mckee(&a, None), "square");
}

#[test]
fn a_hub_joins_all_of_its_long_row() {
    let edges = Vec::from_iter(
        (0..9000)
            .step_by(2)
            .map(|i| (4000, i))
            .chain((3..2001).step_by(2).map(|i| (1, i))),
    );
    let label = |i: i32| if i % 2 == 0 || i < 2001 { i % 2 } else { i };
    assert!(
        connected_components(&graph(9000, &edges), None)
            .unwrap()
            .into_iter()
            .eq((0..9000).map(label))
    );
}
