//! Orders and components of a matrix's graph.

use std::collections::BTreeSet;

use ashlar::reorder::{connected_components, reverse_cuthill_mckee};
use ashlar::{BlockOrder, CsrMatrix, SparseMatrix};
use proptest::prelude::*;

use crate::support::{Random, assert_fails, device, require_gpu, seeded};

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

/// The reverse Cuthill-McKee order as it is defined, with no thought for speed.
fn defined_order(vertices: usize, edges: &Edges) -> Vec<i32> {
    let mut neighbours = vec![BTreeSet::new(); vertices];
    for &(i, j) in edges.iter().filter(|(i, j)| i != j) {
        neighbours[i].insert(j);
        neighbours[j].insert(i);
    }
    let rank = |vertex: &usize| (neighbours[*vertex].len(), *vertex);
    let levels_from = |root: usize| {
        let mut seen = BTreeSet::from([root]);
        let mut levels = vec![vec![root]];
        loop {
            let mut next = Vec::new();
            for &parent in levels.last().unwrap() {
                let mut children = Vec::from_iter(neighbours[parent].iter().copied());
                children.retain(|&child| seen.insert(child));
                children.sort_by_key(rank);
                next.extend(children);
            }
            if next.is_empty() {
                return levels;
            }
            levels.push(next);
        }
    };
    let mut left = BTreeSet::from_iter(0..vertices);
    let mut order = Vec::new();
    while let Some(&lowest) = left.first() {
        let mut levels = levels_from(lowest);
        for _ in 1..8 {
            let depth = levels.len();
            levels = levels_from(levels[depth - 1].iter().copied().min_by_key(rank).unwrap());
            if levels.len() == depth {
                break;
            }
        }
        for vertex in levels.concat() {
            left.remove(&vertex);
            order.push(vertex as i32);
        }
    }
    order.reverse();
    order
}

#[track_caller]
fn assert_has_defined_order(vertices: usize, edges: &Edges) {
    let order = reverse_cuthill_mckee(&graph(vertices, edges), None).unwrap();
    assert!(order == defined_order(vertices, edges));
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
            prop_assert_eq!(reverse_cuthill_mckee(a, None).unwrap(), defined_order(60, &edges));
        }
    }

    #[test]
    fn blocks_that_are_not_square_are_ordered_as_their_entries(
        corners in prop::collection::vec((0..60usize, 0..60usize), 0..25),
        (height, width) in prop::sample::select(vec![(3, 2), (1, 4), (5, 1)]),
    ) {
        let a = graph(60, &corners).to_bsr(height, width, BlockOrder::ColumnMajor).unwrap();
        let edges = Vec::from_iter(corners.iter().flat_map(|&(i, j)| {
            let [top, left] = [i - i % height, j - j % width];
            (0..height * width).map(move |place| (top + place / width, left + place % width))
        }));
        prop_assert_eq!(reverse_cuthill_mckee(&a, None).unwrap(), defined_order(60, &edges));
    }
}

#[test]
fn graphs_without_edges_have_an_order() {
    for vertices in [0, 1, 5000] {
        assert_has_defined_order(vertices, &[]);
    }
    assert_has_defined_order(3, &[(0, 0), (2, 2)]);
}

/// Three components, each with a hub in a row and one in a column, and levels of thousands.
fn check_hubs_and_wide_levels() {
    const VERTICES: usize = 15_000;
    let mut random = Random(361);
    let mut edges = Vec::new();
    for vertex in 0..VERTICES {
        let component = vertex % 3;
        edges.push((vertex, 3 * random.below(VERTICES / 3) + component));
        match random.below(4) {
            0 => edges.push((30 + component, vertex)),
            1 => edges.push((vertex, 600 + component)),
            _ => {}
        }
    }
    assert_has_defined_order(VERTICES, &edges);
}

#[test]
fn hubs_and_wide_levels_keep_the_defined_order() {
    check_hubs_and_wide_levels();
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_orders() {
    require_gpu();
    check_hubs_and_wide_levels();
}

/// A GPU looks for the end of a search every 64 levels, and gives a thin graph up at 128.
#[test]
fn paths_of_any_depth_keep_the_defined_order() {
    for vertices in [64, 65, 128, 129] {
        let edges = shuffled(vertices, (1..vertices).map(|i| (i - 1, i)));
        assert_has_defined_order(vertices, &edges);
    }
}

/// Its 150 levels are wide enough to stay on a GPU.
#[test]
fn a_long_band_keeps_the_defined_order() {
    const VERTICES: usize = 7_200;
    let below = |i: usize| (i.saturating_sub(48)..i).map(move |j| (i, j));
    let edges = shuffled(VERTICES, (0..VERTICES).flat_map(below));
    assert_has_defined_order(VERTICES, &edges);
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
