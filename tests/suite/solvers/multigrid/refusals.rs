//! What multigrid cannot treat.

use ashlar::{DenseLayout, DenseView, Multigrid, MultigridOptions, Result, rigid_body_modes};

use super::{Model, plain};
use crate::support::{assert_fails, buffer, device};

fn set_up(model: &Model, set: impl FnOnce(&mut MultigridOptions<f64>)) -> Result<Multigrid<f64>> {
    let mut options = MultigridOptions::default();
    set(&mut options);
    Multigrid::new(&model.upload(), &options, None)
}

#[test]
fn an_indefinite_matrix_is_sent_to_other_solvers() {
    let laplace = || Model::laplace(&[30, 30]);
    let mut saddle = laplace().beside(&Model::new(1));
    saddle.add(900, 7, 1.0);
    saddle.add(7, 900, 1.0);
    let negative = laplace().scaled(|_, _| (-1.0).into());
    let cases = [
        (saddle, "row 900 has a zero on the diagonal"),
        (laplace().beside(&negative), "diagonal has both signs"),
        (laplace().grounded(900, -0.3), "this one is indefinite"),
    ];
    for (model, reason) in cases {
        assert_fails(set_up(&model, |_| {}), reason);
        assert_fails(set_up(&model, |_| {}), "use the direct solver, or Minres");
    }
}

#[test]
fn values_that_are_not_finite_are_refused() {
    for model in [
        Model::laplace(&[3, 3]),
        Model::laplace(&[30, 30]),
        Model::truss(&[4, 4, 9], 1.0).0,
    ] {
        for (column, value) in [
            (4, f64::NAN),
            (4, f64::INFINITY),
            (5, f64::NAN),
            (5, f64::INFINITY),
        ] {
            let mut model = model.clone();
            model.add(4, column, value);
            assert_fails(set_up(&model, |_| {}), "an infinity or a NaN");
        }
    }
}

#[test]
fn a_failed_refresh_leaves_nothing_stale_to_apply() {
    let model = Model::laplace(&[30, 30]);
    let a = model.upload::<f64>();
    let multigrid = plain(&a);
    let apply = || {
        multigrid
            .cycle()
            .apply(&buffer(&[1.0; 900]), &buffer(&[0.0; 900]), None)
    };
    a.values().copy_from_host(&[f64::NAN], None).unwrap();
    assert_fails(multigrid.refresh(), "NaN");
    assert_fails(apply(), "NaN");
    a.values()
        .copy_from(&model.upload().values(), None)
        .unwrap();
    apply().unwrap();
}

#[test]
fn options_are_checked() {
    let model = Model::laplace(&[10, 10]);
    let with_blocks = |size| set_up(&model, |options| options.block_size = Some(size));
    assert_fails(
        with_blocks(0),
        "block_size is 0, but multigrid takes 1 to 8",
    );
    assert_fails(with_blocks(10), "takes 1 to 8");
    assert_fails(with_blocks(3), "does not divide the matrix's 100 rows");
    let with_modes = |rows: usize, cols: usize, value: f64| {
        let values = buffer(&vec![value; rows * cols]);
        let modes = DenseView::new(&values, rows, cols, DenseLayout::RowMajor, None).unwrap();
        set_up(&model, |options| options.near_null_space = Some(modes))
    };
    assert_fails(with_modes(99, 1, 1.0), "near_null_space is 99 x 1");
    assert_fails(
        with_modes(100, 9, 1.0),
        "has 9 columns, but may have 1 to 8",
    );
    assert_fails(with_modes(100, 2, 0.0), "is all zeros");
    assert_fails(
        with_modes(100, 2, f64::NAN),
        "near_null_space holds an infinity or a NaN",
    );
}

#[test]
fn coordinates_are_checked() {
    let modes = |coordinates: &[f64], dimensions| {
        rigid_body_modes(device(), coordinates, dimensions, false)
    };
    assert_fails(modes(&[0.0; 4], 4), "must be 2 or 3");
    assert_fails(modes(&[0.0; 4], 3), "has 4 values, which is not 3 for each");
    assert_eq!(modes(&[], 3).unwrap().rows(), 0);
    assert_fails(modes(&[0.0, f64::NAN], 2), "has NaN at 1");
}
