//! Nested dissection.

use ashlar::reorder::nested_dissection;
use proptest::prelude::*;

use crate::solvers::multigrid::models::{Model, links};
use crate::support::{Random, seeded};

fn graph(vertices: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Model {
    let mut model = Model::new(vertices);
    edges.into_iter().for_each(|(i, j)| model.add(i, j, 1.0));
    model
}

/// The entries of the Cholesky factor in that order, by walking each row's subtree. It checks the order too.
fn fill(model: &Model) -> usize {
    let order = nested_dissection(&model.upload::<f32>(), None).unwrap();
    assert_eq!(order.len(), model.size);
    let mut places = vec![None; model.size];
    for (place, &row) in order.iter().enumerate() {
        assert_eq!(places[row as usize].replace(place), None);
    }
    let mut earlier = vec![Vec::new(); model.size];
    for &(row, column, _) in &model.entries {
        let [i, j] = [row, column].map(|vertex| places[vertex].unwrap());
        earlier[i.max(j)].push(i.min(j));
    }
    let mut parents = vec![None; model.size];
    let mut last_rows = Vec::from_iter(0..model.size);
    let mut entries = model.size;
    for (row, columns) in earlier.into_iter().enumerate() {
        for mut column in columns {
            while last_rows[column] != row {
                last_rows[column] = row;
                entries += 1;
                column = *parents[column].get_or_insert(row);
            }
        }
    }
    entries
}

/// A grid whose nodes have scrambled numbers, with links in some directions. Each has a bit for every
/// axis that it rises on.
fn mesh(sides: &[usize], directions: &[usize]) -> Model {
    let size = sides.iter().product();
    let mut random = Random(1);
    let mut names = Vec::from_iter(0..size);
    (1..size).for_each(|i| names.swap(i, random.below(i + 1)));
    let mut next = vec![[None; 3]; size];
    links(sides)
        .into_iter()
        .for_each(|(i, j, axis)| next[i][axis] = Some(j));
    let step = |node, axes: usize| {
        (0..3)
            .filter(|axis| axes >> axis & 1 == 1)
            .try_fold(node, |node: usize, axis| next[node][axis])
    };
    let edges = (0..size).flat_map(|node| {
        directions
            .iter()
            .filter_map(move |&axes| Some((node, step(node, axes)?)))
    });
    graph(size, edges.map(|(i, j)| (names[i], names[j])))
}

#[test]
fn meshes_fill_in_about_as_much_as_under_metis() {
    // The counts are those of METIS 5.1 with its defaults.
    for (sides, directions, metis) in [
        (&[200, 200][..], &[1, 2][..], 996_769),
        (&[200, 200], &[1, 2, 3], 1_417_667),
        (&[24, 24, 24], &[1, 2, 4], 1_642_808),
        (&[24, 24, 24], &[1, 2, 3, 4, 5, 6, 7], 2_611_437),
    ] {
        let entries = fill(&mesh(sides, directions));
        assert!(
            entries < metis + metis / 8,
            "{entries} for {sides:?}, {directions:?}"
        );
    }
}

#[test]
fn stars_cliques_and_loose_vertices_do_not_fill_in() {
    const SIZE: usize = 20_000;
    assert_eq!(fill(&graph(0, [])), 0);
    assert_eq!(fill(&graph(SIZE, [])), SIZE);
    assert_eq!(
        fill(&graph(SIZE, (1..SIZE).map(|leaf| (7, leaf)))),
        2 * SIZE - 2
    );
    let stars = graph(SIZE, (0..SIZE).map(|leaf| (leaf / 500 * 500, leaf)));
    assert!(fill(&stars) < 2 * SIZE + SIZE / 10);
    let cliques = graph(
        1000,
        (0..1000).flat_map(|i| (i / 200 * 200..i).map(move |j| (i, j))),
    );
    assert_eq!(fill(&cliques), 5 * 200 * 201 / 2);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_graph_gets_an_order(vertices in 1..1500usize, edges in 0..4000usize, reach in 1..1500usize, seed: u64) {
        let mut random = Random(seed);
        let edges = (0..edges).map(|_| {
            let from = random.below(vertices);
            (from, (from + random.below(reach)) % vertices)
        });
        prop_assert!(fill(&graph(vertices, edges)) >= vertices);
    }
}
