//! Assembly and products, on whole numbers, which make comparisons exact.

use ashlar::{Complex64, DenseLayout, DenseView, DistributedMatrix, Scalar};

use super::{Model, SHARES, Shares, assert_part, part, world, zeros};
use crate::support::{Random, buffer, device, for_each_solvable};

/// Entries anywhere, with repeats, a full row and a full column. The last node's rows are empty.
fn scattered<T: Scalar>(nodes: usize, dim: usize, seed: u64) -> Model {
    let size = nodes * dim;
    let mut places = Random(1);
    let anywhere = (0..6 * size).map(|_| (places.below(size - dim), places.below(size)));
    let lines = (0..size - dim).flat_map(|i| [(0, i), (i, size - 1)]);
    let places = Vec::from_iter(anywhere.chain(lines));
    let values = Random(seed).integers::<T>(places.len());
    let mut model = Model::new(size);
    for ((row, column), value) in places.into_iter().zip(values) {
        model.add(row, column, value.to_complex());
    }
    model
}

#[track_caller]
fn assert_product<T: Scalar>(
    a: &DistributedMatrix<T>,
    model: &Model,
    own: &std::ops::Range<usize>,
) {
    let x = Random(3).integers::<T>(model.size);
    let y = zeros(own.len());
    a.operator().apply(&part(&x, own), &y, None).unwrap();
    assert_part(&y.to_vec().unwrap(), &model.times(&x), own, 0.0);
}

fn triplets_from_any_rank<T: Scalar>() {
    let world = world();
    for (nodes, dim) in [(2, 1), (4, 2), (700, 1), (150, 3), (20, 9)] {
        for shares in SHARES {
            let model = scattered::<T>(nodes, dim, 2);
            let own = world.rows(shares, model.size, dim);
            let a = world.matrix::<T>(&model, &own, dim);
            assert_eq!(a.global_rows(), model.size as u64);
            assert_eq!(
                (a.first_row(), a.operator().rows()),
                (own.start as u64, own.len())
            );
            assert_product(&a, &model, &own);

            let changed = scattered::<T>(nodes, dim, 4);
            a.set_values(&world.triplets(&changed, dim).values).unwrap();
            assert_product(&a, &changed, &own);
        }
    }
}
for_each_solvable!(triplets_from_any_rank);

#[test]
fn rows_may_have_unsorted_and_repeated_columns() {
    let world = world();
    let model = scattered::<f64>(300, 1, 2);
    for (shares, is_sorted) in [
        (Shares::Even, true),
        (Shares::Even, false),
        (Shares::Uneven, false),
    ] {
        let own = world.rows(shares, model.size, 1);
        let mut entries = model.entries.clone();
        entries.retain(|entry| own.contains(&entry.0));
        entries.sort_by_key(|entry| (entry.0, is_sorted.then_some(entry.1)));
        let before = |row: usize| entries.partition_point(|entry| entry.0 < row) as i32;
        let offsets = Vec::from_iter((own.start..=own.end).map(before));
        let columns = Vec::from_iter(entries.iter().map(|entry| entry.1 as i64));
        let values = Vec::from_iter(entries.iter().map(|entry| entry.2.re));
        let a = DistributedMatrix::new(&world, device(), &offsets, &columns, &values, 1).unwrap();
        assert_product(&a, &model, &own);

        a.set_values(&Vec::from_iter(values.iter().map(|value| -2.0 * value)))
            .unwrap();
        assert_product(&a, &model.clone().scaled(|_, _| (-2.0).into()), &own);
    }
}

#[test]
fn a_matrix_may_have_no_rows_or_no_entries() {
    let world = world();
    for size in [0, 7] {
        let model = Model::new(size);
        let own = world.rows(Shares::Even, size, 1);
        assert_product(&world.matrix::<f32>(&model, &own, 1), &model, &own);
    }
}

#[test]
fn several_columns_share_one_exchange() {
    const COLUMNS: usize = 5;
    let world = world();
    let model = scattered::<Complex64>(90, 2, 2);
    let inputs = Vec::from_iter(
        (0..COLUMNS).map(|seed| Random(seed as u64).integers::<Complex64>(model.size)),
    );
    for shares in SHARES {
        let own = world.rows(shares, model.size, 2);
        let a = world.matrix::<Complex64>(&model, &own, 2);
        let by_rows = own
            .clone()
            .flat_map(|row| inputs.iter().map(move |input| input[row]));
        let x = buffer(&Vec::from_iter(by_rows.chain([Complex64::ZERO])));
        let x = DenseView::new(&x, own.len(), COLUMNS, DenseLayout::RowMajor, None).unwrap();
        let y = zeros(own.len() * COLUMNS);
        let view = DenseView::new(&y, own.len(), COLUMNS, DenseLayout::ColumnMajor, None).unwrap();

        let start = world.traffic().messages;
        assert_product(&a, &model, &own);
        let of_one = world.traffic().messages - start;
        a.operator().apply_to_columns(&x, &view, None).unwrap();
        assert_eq!(world.traffic().messages - start, 2 * of_one);
        let y = y.to_vec().unwrap();
        for (column, input) in inputs.iter().enumerate() {
            assert_part(&y[column * own.len()..], &model.times(input), &own, 0.0);
        }
    }
}
