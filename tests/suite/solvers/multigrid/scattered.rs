//! Meshes whose nodes are numbered at random, which multigrid renumbers for itself.

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient};
use ashlar::{Backend, DenseLayout, DenseView, Multigrid, MultigridOptions};

use super::cycle::cycled;
use super::{Model, assert_at_most, iterations_with, plain, with_one_mode};
use crate::support::{Random, assert_fails, bits, buffer, device, nan};

/// Just large enough to be renumbered.
const SIDE: usize = 364;

fn scattered(mut model: Model) -> Model {
    let numbers = Random(3).permutation(model.size);
    for (row, column, _) in &mut model.entries {
        *row = numbers[*row];
        *column = numbers[*column];
    }
    model
}

fn is_renumbered(multigrid: &Multigrid<f64>) -> bool {
    multigrid.description().contains("renumbered")
}

#[test]
fn only_a_scattered_mesh_is_renumbered_and_it_converges_as_fast() {
    let regular = Model::laplace(&[SIDE, SIDE]);
    let [usual, found] = [(regular.clone(), false), (scattered(regular), true)].map(|case| {
        let (model, is_scattered) = case;
        let a = model.upload::<f64>();
        let multigrid = plain(&a);
        assert_eq!(is_renumbered(&multigrid), is_scattered);
        iterations_with(&model, &a, &multigrid, ConjugateGradient)
    });
    assert_at_most(found, usual + 2);
}

#[test]
fn blocks_and_unsymmetric_patterns_are_renumbered_too() {
    let blocks = scattered(Model::laplace(&[SIDE, SIDE])).in_blocks(2);
    let a = blocks.upload::<f64>();
    let multigrid = plain(&a);
    assert_eq!(
        is_renumbered(&multigrid),
        device().backend() == Backend::Cpu
    );
    assert_at_most(
        iterations_with(&blocks, &a, &multigrid, ConjugateGradient),
        20,
    );

    let mut one_way = Model::laplace(&[SIDE, SIDE]);
    for row in 2..one_way.size {
        one_way.add(row, row, 0.1);
        one_way.add(row, row - 2, -0.1);
    }
    let one_way = scattered(one_way);
    let a = one_way.upload::<f64>();
    let multigrid = plain(&a);
    assert!(is_renumbered(&multigrid));
    assert_at_most(iterations_with(&one_way, &a, &multigrid, BiCgStab), 40);
}

#[test]
fn a_mode_keeps_the_caller_s_numbering() {
    let sign = |row: usize| if row.is_multiple_of(3) { -1.0 } else { 1.0 };
    let model = scattered(Model::laplace(&[SIDE, SIDE]));
    let model = model.scaled(|row, column| (sign(row) * sign(column)).into());
    let a = model.upload::<f64>();
    let multigrid = with_one_mode(&a, &Vec::from_iter((0..model.size).map(sign)));
    assert!(is_renumbered(&multigrid));
    assert_at_most(
        iterations_with(&model, &a, &multigrid, ConjugateGradient),
        20,
    );
}

#[test]
fn shared_memory_paths_of_columns_and_refreshes_give_the_same_bits() {
    let model = scattered(Model::laplace(&[SIDE, SIDE]));
    let size = model.size;
    let a = model.upload::<f64>();
    let multigrid = plain(&a);
    let x = Random(4).integers::<f64>(2 * size);
    let expected = Vec::from_iter(x.chunks(size).flat_map(|x| cycled(&multigrid, x)));

    // Doubling the matrix halves the results, and changes no digit.
    ashlar::vectors::scale(2.0, &a.values(), None).unwrap();
    multigrid.refresh().unwrap();
    let view = |values: &[f64]| {
        DenseView::new(&buffer(values), size, 2, DenseLayout::ColumnMajor, None).unwrap()
    };
    let y = view(&vec![nan(); x.len()]);
    multigrid
        .cycle()
        .apply_to_columns(&view(&x), &y, None)
        .unwrap();
    let doubled = Vec::from_iter(y.buffer().to_vec().unwrap().into_iter().map(|y| 2.0 * y));
    assert!(bits(&doubled) == bits(&expected));
}

#[test]
fn a_refusal_names_the_caller_s_row() {
    let model = scattered(Model::laplace(&[SIDE, SIDE]));
    let model = model.scaled(|row, column| f64::from((row, column) != (777, 777)).into());
    let options = MultigridOptions::default();
    assert_fails(
        Multigrid::new(&model.upload::<f64>(), &options, None),
        "row 777 has a zero",
    );
}
