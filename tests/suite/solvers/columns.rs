//! Several right-hand sides in one solve.

use std::ops::ControlFlow::{Break, Continue};

use ashlar::DenseLayout::{self, ColumnMajor, RowMajor};
use ashlar::KrylovMethod::{ConjugateGradient, Gmres};
use ashlar::Preconditioner::{BlockJacobi, Ilu0, Jacobi};
use ashlar::SolveStatus::{Converged, NotFinite};
use ashlar::{BlockOrder, Buffer, DenseView, Error, IterativeSolver, Scalar, apply_dirichlet};

use super::krylov::{METHODS, default_tolerance, grid, options, poisson, solve};
use crate::support::exact::relative_residual;
use crate::support::{Random, assert_fails, bits, buffer, for_each_solvable, nan, require_gpu};

/// Where an element lies in a matrix with a gap of one after each line.
fn place(layout: DenseLayout, [rows, cols]: [usize; 2], row: usize, col: usize) -> usize {
    if layout == RowMajor {
        row * (cols + 1) + col
    } else {
        col * (rows + 1) + row
    }
}

fn view<T: Scalar>(columns: &[Vec<T>], layout: DenseLayout) -> (Buffer<T>, DenseView<T>) {
    let sizes @ [rows, cols] = [columns[0].len(), columns.len()];
    let mut values = vec![nan(); (rows + 1) * (cols + 1)];
    for (col, column) in columns.iter().enumerate() {
        (0..rows).for_each(|row| values[place(layout, sizes, row, col)] = column[row]);
    }
    let values = buffer(&values);
    let stride = if layout == RowMajor {
        cols + 1
    } else {
        rows + 1
    };
    let view = DenseView::new(&values, rows, cols, layout, Some(stride)).unwrap();
    (values, view)
}

fn each_column_is_solved_as_if_alone<T: Scalar>() {
    const ROWS: usize = 150;
    let a = grid::<T>(ROWS, 12, 0.0);
    let mut random = Random(30);
    apply_dirichlet(
        &a,
        &buffer(&[7]),
        &buffer(&[T::one()]),
        &buffer(&[T::one(); ROWS]),
        None,
    )
    .unwrap();
    let mut b = Vec::from_iter((0..5).map(|_| random.integers::<T>(ROWS)));
    b[1].fill(T::zero());
    b[2][3] = nan();
    b[3][7] = T::from_complex(1e9.into());
    for (method, (preconditioner, layout)) in METHODS.into_iter().flat_map(|method| {
        [
            (Jacobi, ColumnMajor),
            (Ilu0, RowMajor),
            (BlockJacobi, RowMajor),
        ]
        .map(|other| (method, other))
    }) {
        let mut options = options(method, preconditioner);
        options.block_size = (preconditioner == BlockJacobi).then_some(3);
        let solver = IterativeSolver::new(&a, &options, None).unwrap();
        let (values, x) = view(&vec![vec![T::zero(); ROWS]; 5], layout);
        let results = solver.solve_columns(&view(&b, layout).1, &x).unwrap();
        let values = values.to_vec().unwrap();
        assert_eq!(
            values
                .iter()
                .filter(|value| value.to_complex().is_nan())
                .count(),
            ROWS + 6
        );
        for (col, (result, b)) in results.iter().zip(&b).enumerate() {
            let x = Vec::from_iter((0..ROWS).map(|row| values[place(layout, [ROWS, 5], row, col)]));
            let (alone, _) = solve(&a, &options, b);
            let story = format!(
                "{method:?}, {preconditioner:?}, column {col}: {result:?} against {alone:?}"
            );
            assert!(
                result.status == alone.status && result.iterations.abs_diff(alone.iterations) <= 3,
                "{story}"
            );
            match col {
                1 | 2 => assert_eq!(x, [T::zero(); ROWS], "{story}"),
                _ => assert!(
                    relative_residual(&a, b, &x) <= default_tolerance::<T>(),
                    "{story}"
                ),
            }
        }
        assert_eq!(
            [results[1].status, results[2].status],
            [Converged, NotFinite]
        );
        assert!(solver.explanation().starts_with("Column 2 is the first"));
    }
}
for_each_solvable!(each_column_is_solved_as_if_alone);

#[test]
fn many_columns_go_in_groups_and_a_cancelled_solve_writes_none() {
    let a = poisson::<f64>(9, 0.0)
        .to_bsr(3, 3, BlockOrder::RowMajor)
        .unwrap();
    let b = Vec::from_iter((0..70).map(|seed| Random(seed).integers::<f64>(81)));
    let zeros = vec![vec![0.0; 81]; 70];
    let solver = IterativeSolver::new(&a, &options(ConjugateGradient, Jacobi), None).unwrap();
    let (values, x) = view(&zeros, ColumnMajor);
    let before = bits(&values.to_vec().unwrap());
    let mut groups = 0;
    let stopped = solver.solve_columns_with_progress(&view(&b, RowMajor).1, &x, |now| {
        groups += usize::from(now.iterations == 0);
        if groups == 3 { Break(()) } else { Continue(()) }
    });
    assert!(matches!(stopped, Err(Error::Cancelled)) && bits(&values.to_vec().unwrap()) == before);

    let results = solver.solve_columns(&view(&b, RowMajor).1, &x).unwrap();
    assert!(results.len() == 70 && results.iter().all(|result| result.converged()));
    assert!(
        relative_residual(
            &poisson(9, 0.0),
            &b[69],
            &values.to_vec().unwrap()[69 * 82..]
        ) <= 1e-8
    );
    assert_fails(
        solver.solve_columns(&view(&b[..2], RowMajor).1, &x),
        "x is 81 x 70, but must be 81 x 2",
    );
    let none = DenseView::new(&values, 81, 0, ColumnMajor, None).unwrap();
    assert_eq!(solver.solve_columns(&none, &none).unwrap(), []);
}

#[test]
fn long_columns_take_several_thread_blocks_each() {
    let a = grid::<f64>(5000, 70, 0.0);
    let b = Vec::from_iter((0..3).map(|seed| Random(seed).integers::<f64>(5000)));
    for method in [ConjugateGradient, Gmres] {
        let mut options = options(method, Jacobi);
        options.max_iterations = 3;
        let solver = IterativeSolver::new(&a, &options, None).unwrap();
        let results = solver.solve_columns(
            &view(&b, ColumnMajor).1,
            &view(&vec![vec![0.0; 5000]; 3], ColumnMajor).1,
        );
        for (result, b) in results.unwrap().iter().zip(&b) {
            assert!(
                (result.relative_residual / solve(&a, &options, b).0.relative_residual - 1.0).abs()
                    < 1e-10
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_several_columns() {
    require_gpu();
    long_columns_take_several_thread_blocks_each();
}
