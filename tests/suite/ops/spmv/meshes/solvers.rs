//! Long Krylov solves, which turn to subdomains.

use ashlar::{
    Buffer, Complex64, IterativeSolver, IterativeSolverOptions, KrylovMethod, Preconditioner,
    SolveStatus, SparseMatrix, SpmvPlan,
};

use super::{HALF, mesh, plan_for};
use crate::support::exact::relative_residual;
use crate::support::{Random, bits, buffer, device};

#[test]
fn long_solves_repeat_and_meet_the_tolerance_on_the_whole_matrix() {
    let pattern = mesh::<f64>(1, true);
    let degrees = Vec::from_iter(
        pattern
            .offsets
            .windows(2)
            .map(|ends| f64::from(ends[1] - ends[0] - 1)),
    );
    let is_fixed = |row: usize| row.is_multiple_of(5000);
    let mut options = IterativeSolverOptions::default();
    options.method = KrylovMethod::ConjugateGradient;
    options.preconditioner = Preconditioner::Jacobi;
    options.tolerance = Some(1e-10);
    let b = Vec::from_iter((0..pattern.cols).map(|row| f64::from(!is_fixed(row))));
    let a = pattern.with_values(|_, _| Complex64::ONE).upload();
    let solver = IterativeSolver::new(&a, &options, None).unwrap();
    // Fixed unknowns lose their rows, and at first their columns too. Mirroring would spoil the second.
    for keeps_columns in [false, true] {
        let entries = mesh::<f64>(1, true).with_values(|row, column| match row == column {
            true if is_fixed(row) => 1e30.into(),
            true => degrees[row].into(),
            false if is_fixed(row) || is_fixed(column) && !keeps_columns => Complex64::ZERO,
            false => (-1.0 - f64::from(row < column) * f64::EPSILON).into(),
        });
        a.values().copy_from_host(&entries.values, None).unwrap();
        solver.refresh().unwrap();
        let [first, second] = [(); 2].map(|()| {
            let x = Buffer::zeros(device(), b.len()).unwrap();
            let result = solver.solve(&buffer(&b), &x).unwrap();
            assert!(
                result.status == SolveStatus::Converged && result.iterations > 150,
                "{result:?}"
            );
            x.to_vec().unwrap()
        });
        let fresh = Buffer::zeros(device(), b.len()).unwrap();
        IterativeSolver::new(&a, &options, None)
            .unwrap()
            .solve(&buffer(&b), &fresh)
            .unwrap();
        assert!(fresh.to_vec().unwrap() == first);
        assert!(first == second && relative_residual(&a, &b, &first) <= 1e-10);
    }
}

#[test]
fn a_solver_forgets_half_storage_that_a_new_one_would_not_choose() {
    let laplacian = |row, column| Complex64::from(if row == column { 14.0 } else { -1.0 });
    let mut entries = mesh::<f32>(1, true).with_values(laplacian);
    let a = entries.upload();
    let mut options = IterativeSolverOptions::default();
    options.method = KrylovMethod::ConjugateGradient;
    options.tolerance = Some(0.0);
    options.max_iterations = 132;
    let b = buffer(&Random(13).fractions(a.rows()));
    let solution = |solver: &IterativeSolver<f32>| {
        let x = Buffer::zeros(device(), a.rows()).unwrap();
        assert!(solver.solve(&b, &x).unwrap().iterations > 128);
        bits(&x.to_vec().unwrap())
    };
    let reused = IterativeSolver::new(&a, &options, None).unwrap();
    solution(&reused);

    // It looks for a pair that crosses between subdomains, and that new plans sample.
    let spacing = a.rows().div_ceil(1024) | 1;
    let is_half = |plan: &SpmvPlan<f32>| plan.description().contains(HALF);
    let splits_plans = |&row: &usize| {
        a.values().copy_from_host(&entries.values, None).unwrap();
        let earlier = plan_for(&a);
        let last = entries.offsets[row + 1] as usize - 1;
        entries.values[last] += 0.125;
        a.values().copy_from_host(&entries.values, None).unwrap();
        entries.values[last] -= 0.125;
        earlier.refresh().unwrap();
        is_half(&earlier) && !is_half(&plan_for(&a))
    };
    (0..40).map(|k| k * spacing).find(splits_plans).unwrap();
    assert!(solution(&reused) == solution(&IterativeSolver::new(&a, &options, None).unwrap()));
}
