//! Problems with no closed form, against SciPy's dense routines through tests/scipy/spectra.py.

use std::env;
use std::process::Command;

use ashlar::eigen::{self, Wanted};
use ashlar::{Complex64, write_matrix_market};

use super::support::{Problem, Route};
use crate::solvers::direct::support::random_model;
use crate::solvers::multigrid::models::Model;
use crate::support::Folder;

/// The eigenvalues of a matrix and a mass, or the singular values of one matrix.
fn by_scipy(models: &[&Model]) -> Vec<f64> {
    let folder = Folder::new();
    let python = env::var_os("ASHLAR_PYTHON").expect("ASHLAR_PYTHON names a Python that has SciPy");
    let mut command = Command::new(python);
    command.args(["-c", include_str!("../../../scipy/spectra.py")]);
    for (number, model) in models.iter().enumerate() {
        let path = folder.path().join(format!("{number}.mtx"));
        write_matrix_market(&path, &model.upload::<Complex64>(), &Default::default()).unwrap();
        command.arg(path);
    }
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let words = String::from_utf8(output.stdout).unwrap();
    words
        .split_whitespace()
        .map(|word| word.parse().unwrap())
        .collect()
}

mod scipy {
    use ashlar::MatrixStructure::{General, Hermitian};

    use super::*;

    #[test]
    #[ignore = "needs ASHLAR_PYTHON"]
    fn eigenvalues_agree() {
        let truss = Model::truss(&[3, 4, 15], 5.0).0;
        let size = truss.size;
        for stiffness in [truss, random_model::<Complex64>(1, size, 6, Hermitian)] {
            let mass = random_model::<Complex64>(2, size, 4, Hermitian).grounded(size, 8.0);
            let problem = Problem {
                values: by_scipy(&[&stiffness, &mass]),
                stiffness,
                mass: Some(mass),
            };
            for wanted in [Wanted::Lowest, Wanted::Highest, Wanted::Nearest(0.2)] {
                problem.check::<Complex64>(wanted, 12, Route::Matrices);
            }
        }
    }

    #[test]
    #[ignore = "needs ASHLAR_PYTHON"]
    fn singular_values_agree() {
        let model = random_model::<Complex64>(3, 500, 8, General);
        let found =
            eigen::svd(&model.upload::<Complex64>(), 15, &Default::default(), None).unwrap();
        let mut pairs = found.values.iter().zip(by_scipy(&[&model]));
        assert!(found.converged() && pairs.all(|(own, exact)| (own / exact - 1.0).abs() < 1e-9));
    }
}
