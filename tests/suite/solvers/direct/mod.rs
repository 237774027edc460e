//! The direct solver.

mod factors;
mod refusals;
pub mod support;

use ashlar::MatrixStructure::{
    self, General, Hermitian, HermitianPositiveDefinite, Symmetric, SymmetricPositiveDefinite,
};
use ashlar::MatrixView::{self, Full, Lower, Upper};
use ashlar::{Complex64, CsrMatrix, DirectSolver, DirectSolverOptions, Reordering, Scalar};

use crate::solvers::krylov::{small, sparse};
use crate::solvers::multigrid::models::Model;
use crate::support::oracle::Dense;
use crate::support::{Random, assert_fails, buffer, for_each_scalar};

pub fn solver<T: Scalar>(
    a: &CsrMatrix<T>,
    structure: MatrixStructure,
    view: MatrixView,
) -> DirectSolver<T> {
    let mut options = DirectSolverOptions::default();
    (options.structure, options.view) = (structure, view);
    DirectSolver::new(a, &options, None).unwrap()
}

/// The bits of solutions whose ordering and factors are shared out among threads.
pub fn long_solutions() -> Vec<u64> {
    let systems = [
        (Model::laplace(&[34, 34, 30]), SymmetricPositiveDefinite),
        (Model::convection(150, 10.0, 1.0), General),
        (support::saddle_point(70), Symmetric),
    ];
    let solve = |(model, structure): (Model, _)| {
        support::solved(&support::solver_of::<f64>(&model, structure), &model.load())
    };
    systems
        .into_iter()
        .flat_map(solve)
        .map(f64::to_bits)
        .collect()
}

fn every_structure_and_view_is_solved<T: Scalar>() {
    const SIZE: usize = 40;
    let noise = Random(230).integers::<T>(SIZE * SIZE);
    for structure in [
        General,
        Symmetric,
        Hermitian,
        SymmetricPositiveDefinite,
        HermitianPositiveDefinite,
    ] {
        let is_definite = matches!(
            structure,
            SymmetricPositiveDefinite | HermitianPositiveDefinite
        );
        // Those that are not definite have zeros on the diagonal.
        let entry = |r: usize, c: usize| match structure {
            _ if r == c => Complex64::from(if is_definite { 99.0 } else { 0.0 }),
            _ if r ^ c == 1 => Complex64::from(30.0),
            _ if !(r + c).is_multiple_of(5) => Complex64::ZERO,
            Symmetric | SymmetricPositiveDefinite if c > r => noise[c * SIZE + r].to_complex(),
            Hermitian | HermitianPositiveDefinite if c > r => {
                noise[c * SIZE + r].to_complex().conj()
            }
            _ => noise[r * SIZE + c].to_complex(),
        };
        let exact = &noise[..35 * SIZE];
        let b: Vec<_> = exact
            .chunks(SIZE)
            .flat_map(|x| Dense::from_fn(SIZE, SIZE, entry).times(x))
            .map(T::from_complex)
            .collect();
        for view in [Full, Lower, Upper] {
            let is_ignored =
                |r, c| structure != General && (view == Lower && c > r || view == Upper && c < r);
            let a = sparse::<T>(SIZE, |r, c| {
                if is_ignored(r, c) {
                    f64::NAN.into()
                } else {
                    entry(r, c)
                }
            });
            let x = buffer(&b);
            solver(&a, structure, view).solve(&x, &x, 35).unwrap();
            let is_close =
                |(x, exact): (&T, &T)| (x.to_complex() - exact.to_complex()).norm() < 1e-12;
            assert!(
                x.to_vec().unwrap().iter().zip(exact).all(is_close),
                "{structure:?}, {view:?}"
            );
        }
    }
}
for_each_scalar!(every_structure_and_view_is_solved: f32 f32, f64 f64, c32 ashlar::Complex32,
    c64 ashlar::Complex64);

#[test]
fn the_factors_are_a_snapshot() {
    let a = small([[2.0, 0.0], [0.0, 4.0]]);
    let b = buffer(&[8.0; 2]);
    let x = buffer(&[0.0; 2]);
    let solver = solver(&a, General, Full);
    let solve = || {
        solver
            .solve(&b, &x, 1)
            .map(|()| x.to_vec().unwrap())
            .unwrap()
    };
    assert_eq!(
        (solver.factor_nonzeros(), solve(), solver.factor_nonzeros()),
        (0, vec![4.0, 2.0], 2)
    );
    a.values().copy_from_host(&[8.0], None).unwrap();
    assert_eq!(solve(), [4.0, 2.0]);
    solver.factorize().unwrap();
    assert_eq!(solve(), [1.0, 2.0]);
    solver.set_values(&buffer(&[1.0, 2.0])).unwrap();
    assert_eq!(solve(), [8.0, 4.0]);
    // The values that were set stay in place of the matrix's own.
    a.values().copy_from_host(&[16.0], None).unwrap();
    solver.factorize().unwrap();
    assert_eq!(solve(), [8.0, 4.0]);
    a.col_indices().copy_from_host(&[1, 0], None).unwrap();
    solver.factorize().unwrap();
    assert_eq!(solve(), [4.0, 8.0]);
    assert_fails(solver.solve(&b, &x, 2), "b has 2 elements, but needs 4");
}

#[test]
fn singular_and_misdeclared_matrices_are_refused() {
    let laplacian = sparse::<f64>(200, |r, c| {
        if r == c {
            0.1 * f64::from(2 - u8::from(r % 199 == 0))
        } else {
            -0.1 * f64::from(r.abs_diff(c) == 1)
        }
        .into()
    });
    let counting = small([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    for a in [
        small([[1.0, 1.0], [1.0, 1.0]]),
        small([[1.0, 0.0], [0.0, 0.0]]),
        small([[0.0]]),
        counting,
        laplacian,
    ] {
        for reordering in [Reordering::Auto, Reordering::Colamd] {
            let mut options = DirectSolverOptions::default();
            options.reordering = reordering;
            assert_fails(
                DirectSolver::new(&a, &options, None).unwrap().factorize(),
                "singular",
            );
        }
    }
    assert_fails(
        solver(
            &small([[1.0, 2.0], [2.0, 1.0]]),
            SymmetricPositiveDefinite,
            Full,
        )
        .factorize(),
        "not positive definite",
    );
    assert_fails(
        solver(
            &sparse::<Complex64>(1, |_, _| Complex64::new(-1.0, 1.0)),
            SymmetricPositiveDefinite,
            Full,
        )
        .factorize(),
        "not positive definite",
    );
    assert_fails(
        solver(&small([[2.0, 0.0], [1.0, 2.0]]), Symmetric, Full).factorize(),
        "not symmetric as declared: compare (1, 0)",
    );
    assert_fails(
        solver(&small([[f64::INFINITY]]), General, Full).factorize(),
        "an infinity or a NaN at (0, 0)",
    );
}

#[test]
fn bad_scaling_is_not_singularity_and_a_matrix_may_be_empty() {
    let x = buffer(&[3e-150, 4e150]);
    solver(&small([[1e-150, 2e-150], [3e150, 1e150]]), General, Full)
        .solve(&x, &x, 1)
        .unwrap();
    assert!(x.to_vec().unwrap().iter().all(|x| (x - 1.0).abs() < 1e-14));
    for structure in [General, SymmetricPositiveDefinite] {
        solver(&small([]), structure, Full)
            .solve(&x, &x, 1)
            .unwrap();
    }
}
