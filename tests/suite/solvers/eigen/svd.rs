//! Singular triplets.

use ashlar::eigen::{self, SvdResult};
use ashlar::{Complex64, CsrMatrix, LinearOperator, Scalar, SolveStatus};

use super::support::{Problem, assert_orthonormal, callback, columns, distance, is_single};
use crate::solvers::multigrid::models::links;
use crate::support::oracle::Dense;
use crate::support::{assert_fails, device, for_each_solvable};

/// A row for each link of a grid. Its singular values are the roots of the Laplacian's eigenvalues.
fn incidence<T: Scalar>(sides: &[usize]) -> (CsrMatrix<T>, Vec<f64>) {
    let links = links(sides);
    let is_complex = T::from_complex(Complex64::I).to_complex() == Complex64::I;
    let entry = |(row, node, sign): (usize, usize, f64)| {
        let phase = Complex64::I.powu(u32::from(is_complex) * ((row + node) % 4) as u32);
        (row as i32, node as i32, T::from_complex(sign * phase))
    };
    let entries = (links.iter().enumerate())
        .flat_map(|(row, link)| [(row, link.0, 1.0), (row, link.1, -1.0)]);
    let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries.map(entry).collect();
    let a = CsrMatrix::from_triplets(
        device(),
        links.len(),
        sides.iter().product(),
        &rows,
        &columns,
        &values,
    );
    let mut exact = Vec::from_iter(Problem::grid(sides).values.iter().map(|value| value.sqrt()));
    exact.sort_by(|a, b| b.total_cmp(a));
    (a.unwrap(), exact)
}

#[track_caller]
fn assert_triplets<T: Scalar>(a: &CsrMatrix<T>, found: &SvdResult<T>, exact: &[f64]) {
    let limit = exact[0] * if is_single::<T>() { 1e-3 } else { 1e-6 };
    assert!(found.converged(), "{}", found.description);
    let [u, v] = [&found.u, &found.v].map(columns);
    assert_orthonormal::<T>(&u, &u);
    assert_orthonormal::<T>(&v, &v);
    let dense = Dense::from_csr(a);
    for (triplet, &value) in found.values.iter().enumerate() {
        assert!(
            (value - exact[triplet]).abs() <= limit,
            "{:?}",
            found.values
        );
        assert!(distance(&dense.times(&v[triplet]), value, &u[triplet]) <= limit);
    }
}

fn tall_and_wide_matrices_have_the_same_repeated_values<T: Scalar>() {
    let (tall, exact) = incidence::<T>(&[6, 6, 6]);
    for a in [tall.transpose().unwrap(), tall] {
        let found = eigen::svd(&a, 18, &Default::default(), None).unwrap();
        assert_triplets(&a, &found, &exact);
        let mut options = eigen::EigenOptions::default();
        options.guess = Some(found.v);
        let found = eigen::svd_of_operator(&callback(&a), 4, &options, None, None).unwrap();
        assert_triplets(&a, &found, &exact);
    }
}
for_each_solvable!(tall_and_wide_matrices_have_the_same_repeated_values);

#[test]
fn values_past_the_rank_are_zero() {
    let (tiny, exact) = incidence::<f64>(&[3, 3]);
    assert_triplets(
        &tiny,
        &eigen::svd(&tiny, 9, &Default::default(), None).unwrap(),
        &exact,
    );
    let a = CsrMatrix::from_triplets(
        device(),
        300,
        200,
        &[7, 7, 250],
        &[1, 2, 9],
        &[3.0, 4.0, -2.0],
    )
    .unwrap();
    assert_triplets(
        &a,
        &eigen::svd(&a, 4, &Default::default(), None).unwrap(),
        &[5.0, 2.0, 0.0, 0.0],
    );
}

#[test]
fn it_needs_an_adjoint_and_stops_at_its_limit() {
    let (a, _) = incidence::<f64>(&[20, 20]);
    let mut options = eigen::EigenOptions::default();
    options.max_iterations = 3;
    let found = eigen::svd(&a, 5, &options, None).unwrap();
    assert_eq!(
        (found.status, found.iterations),
        (SolveStatus::IterationLimit, 3)
    );
    let copy = LinearOperator::<f64>::from_fn(device(), 9, 9, |x, y, stream| {
        Ok(y.copy_from(x, Some(stream))?)
    });
    assert_fails(
        eigen::svd_of_operator(&copy.unwrap(), 1, &options, None, None),
        "no adjoint",
    );
}
