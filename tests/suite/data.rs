//! Public matrices with reference products, from the folder that `ASHLAR_TEST_DATA` names.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{env, fs};

use ashlar::{
    BlockOrder, Buffer, Complex64, CsrMatrix, EdgeList, EdgeListFormat, Error, KrylovMethod,
    MatrixStructure, MatrixView, Preconditioner, Scalar, SolveResult, SparseMatrix,
    TriangleCounter, diagonal, read_matrix_market,
};

use crate::graph::triangles::ALGORITHMS;
use crate::solvers::{direct, krylov};
use crate::support::{buffer, device, product};

type Row = HashMap<String, String>;

fn folder() -> PathBuf {
    env::var_os("ASHLAR_TEST_DATA")
        .expect("ASHLAR_TEST_DATA names the data folder")
        .into()
}

fn table(name: &str) -> Vec<Row> {
    let text = fs::read_to_string(folder().join(name)).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let header: Vec<_> = lines.next().unwrap().collect();
    let rows: Vec<_> = lines
        .map(|cells| header.iter().cloned().zip(cells).collect())
        .collect();
    assert!(!rows.is_empty());
    rows
}

fn tabled_vector<T: Scalar>(len: usize) -> Vec<T> {
    (0..len)
        .map(|j| T::from_complex((1.0 + (j % 7) as f64 / 8.0).into()))
        .collect()
}

fn check_product<T: Scalar>(a: &impl SparseMatrix<T>, row: &Row, tolerance: f64) {
    let number = |name: &str| row[name].parse::<f64>().unwrap();
    let x = tabled_vector(a.cols());
    let y: Vec<_> = product(a, &x).into_iter().map(T::to_complex).collect();
    let norm = y.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
    let slack = tolerance
        * number(if row.contains_key("absy_norm2") {
            "absy_norm2"
        } else {
            "y_norm2"
        });
    assert!(
        (norm - number("y_norm2")).abs() <= slack,
        "{}: {norm}",
        row["file"]
    );
    let error =
        y.iter().sum::<Complex64>() - Complex64::new(number("y_sum_re"), number("y_sum_im"));
    assert!(
        error.norm() <= slack * (y.len() as f64).sqrt(),
        "{}: {error}",
        row["file"]
    );
}

fn check_sizes<T: Scalar>(a: &CsrMatrix<T>, row: &Row) {
    assert_eq!(
        [a.rows(), a.cols(), a.nnz()],
        ["rows", "cols", "entries"].map(|name| row[name].parse().unwrap()),
        "{}",
        row["file"]
    );
}

fn check_matrix<T: Scalar>(row: &Row, tolerance: f64) {
    let a = read_matrix_market::<T>(device(), folder().join(&row["file"])).unwrap();
    check_sizes(&a, row);
    check_product(&a, row, tolerance);
    check_product(&a.to_csc().unwrap(), row, tolerance);
    check_product(&a.to_coo().unwrap(), row, tolerance);
    let tabled = row["block"].parse().unwrap_or(2);
    let suggested = a.suggest_block_size().unwrap();
    for (height, width) in [(tabled, tabled), suggested, (3, 5)] {
        for order in [BlockOrder::RowMajor, BlockOrder::ColumnMajor] {
            check_product(&a.to_bsr(height, width, order).unwrap(), row, tolerance);
        }
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn every_matrix_gives_its_reference_product() {
    for row in table("matrices.tsv") {
        if row["field"] == "complex" {
            check_matrix::<Complex64>(&row, 1e-13);
        } else {
            check_matrix::<f64>(&row, 1e-13);
            check_matrix::<f32>(&row, 1e-5);
        }
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn every_form_is_read_or_refused() {
    for row in table("mtx-forms.tsv") {
        let read = read_matrix_market::<Complex64>(device(), folder().join(&row["file"]));
        if row["file"].contains("/invalid/") {
            assert!(
                matches!(read, Err(Error::InvalidFile { line: Some(_), .. })),
                "{}: {read:?}",
                row["file"]
            );
            continue;
        }
        let a = read.unwrap();
        if !row["entries"].is_empty() {
            check_sizes(&a, &row);
        }
        if row["y_norm2"].parse().is_ok_and(f64::is_finite) {
            check_product(&a, &row, 1e-13);
        }
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn every_graph_gives_its_edges_and_loops() {
    for row in table("graphs.tsv") {
        let list = EdgeList::read(folder().join(&row["file"]), EdgeListFormat::Auto).unwrap();
        let a = list.to_csr::<f32>(device(), true).unwrap();
        let ones = Buffer::zeros(device(), a.rows()).unwrap();
        diagonal(&a, &ones, None).unwrap();
        let loops = ones
            .to_vec()
            .unwrap()
            .into_iter()
            .filter(|&one| one == 1.0)
            .count();
        assert_eq!(
            [(a.nnz() - loops) / 2, loops],
            ["edges", "self_loops"].map(|name| row[name].parse().unwrap()),
            "{}",
            row["file"]
        );
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn every_graph_gives_its_triangles_by_each_algorithm() {
    for (row, algorithm) in table("graphs.tsv")
        .iter()
        .flat_map(|row| ALGORITHMS.map(|algorithm| (row, algorithm)))
    {
        let counter = TriangleCounter::new(device(), algorithm);
        counter
            .read_data(folder().join(&row["file"]), EdgeListFormat::Auto)
            .unwrap();
        let found = [
            counter.num_edges().unwrap() as u64,
            counter.count().unwrap(),
            counter.count_per_vertex().unwrap().iter().sum::<u64>() / 3,
        ];
        assert_eq!(
            found,
            ["edges", "triangles", "triangles"].map(|name| row[name].parse().unwrap()),
            "{}, {algorithm:?}",
            row["file"]
        );
    }
}

/// The matrix, and its product with the tabled vector.
fn system<T: Scalar>(file: &str) -> (CsrMatrix<T>, Vec<T>) {
    let a = read_matrix_market::<T>(device(), folder().join(file)).unwrap();
    let b = product(&a, &tabled_vector(a.cols()));
    (a, b)
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn definite_matrices_converge_in_their_tabled_iterations() {
    /// The table has the plain test alone, which is what an absolute tolerance makes.
    fn solved<T: Scalar>((a, b): (CsrMatrix<T>, Vec<T>)) -> [SolveResult; 2] {
        let usual = krylov::options(KrylovMethod::ConjugateGradient, Preconditioner::Jacobi);
        let square: f64 = b.iter().map(|b| b.to_complex().norm_sqr()).sum();
        let mut plain = usual;
        plain.tolerance = Some(0.0);
        plain.absolute_tolerance = 1e-8 * square.sqrt();
        [plain, usual].map(|options| krylov::solve(&a, &options, &b).0)
    }
    let rows: Vec<_> = table("matrices.tsv")
        .into_iter()
        .filter(|row| row["spd"] == "yes")
        .collect();
    assert_eq!(rows.len(), 4);
    for row in rows {
        let file = &row["file"];
        let [plain, usual] = if row["field"] == "complex" {
            solved::<Complex64>(system(file))
        } else {
            solved::<f64>(system(file))
        };
        let tabled: usize = row["pcg_iters"].parse().unwrap();
        let story = format!("{file}: {plain:?} and {usual:?}, and {tabled} are tabled");
        println!("{story}");
        assert!(
            plain.converged() && 10 * plain.iterations.abs_diff(tabled) <= tabled,
            "{story}"
        );
        // The other matrices' rows differ in size by 1e4 or more, and their small rows must be solved too.
        let most = match file.contains("bcsstk16") {
            true => tabled * 11 / 10,
            false => tabled * 3 / 2,
        };
        assert!(usual.converged() && usual.iterations <= most, "{story}");
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn hard_matrices_converge_with_ilu() {
    for name in ["sherman2", "wang4"] {
        let (a, b) = system::<f64>(&format!("matrices/{name}.mtx.gz"));
        let blocked = a.to_bsr(6, 6, BlockOrder::RowMajor).unwrap();
        for (a, method) in [&a as &dyn SparseMatrix<f64>, &blocked]
            .into_iter()
            .flat_map(|a| [(a, KrylovMethod::Gmres), (a, KrylovMethod::BiCgStab)])
        {
            let (result, _) = krylov::solve(a, &krylov::options(method, Preconditioner::Ilu0), &b);
            println!("{name}, {method:?}: {result:?}");
            assert!(
                result.converged() && result.iterations < 200,
                "{name}, {method:?}: {result:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn direct_solutions_have_small_backward_errors() {
    fn check<T: Scalar>(name: &str, structure: MatrixStructure) {
        let (a, b) = system::<T>(&format!("matrices/{name}.mtx.gz"));
        let x = buffer(&b);
        direct::solver(&a, structure, MatrixView::Full)
            .solve(&x, &x, 1)
            .unwrap();
        let x = x.to_vec().unwrap();
        let values = a.values().to_vec().unwrap();
        let size = |value: &T| value.to_complex().norm();
        let largest = |values: &[T]| values.iter().map(size).max_by(f64::total_cmp).unwrap();
        let row_sum = |ends: &[i32]| {
            values[ends[0] as usize..ends[1] as usize]
                .iter()
                .map(size)
                .sum()
        };
        let a_norm = a
            .row_offsets()
            .to_vec()
            .unwrap()
            .windows(2)
            .map(row_sum)
            .fold(0.0, f64::max);
        let residual: Vec<_> = product(&a, &x)
            .into_iter()
            .zip(&b)
            .map(|(ax, &b)| b - ax)
            .collect();
        let error = largest(&residual) / (a_norm * largest(&x) + largest(&b));
        println!("{name}: a backward error of {error:e}");
        assert!(error < 2e-15, "{name}: {error:e}");
    }
    for structure in [
        MatrixStructure::General,
        MatrixStructure::Hermitian,
        MatrixStructure::HermitianPositiveDefinite,
    ] {
        ["bcsstk14", "bcsstk16", "bcsstk18"]
            .into_iter()
            .for_each(|name| check::<f64>(name, structure));
        check::<Complex64>("mhd1280b", structure);
    }
    [
        "sherman2",
        "wang4",
        "memplus",
        "adder_dcop_05",
        "plskz362",
        "arrow",
    ]
    .into_iter()
    .for_each(|name| check::<f64>(name, MatrixStructure::General));
    check::<Complex64>("young1c", MatrixStructure::General);
}

#[test]
#[ignore = "needs ASHLAR_TEST_DATA"]
fn one_call_solves_every_square_matrix_or_explains_that_it_is_singular() {
    let square = table("matrices.tsv")
        .into_iter()
        .filter(|row| row["rows"] == row["cols"]);
    for row in square {
        let file = &row["file"];
        let is_singular = ["rajat01", "polblogs"]
            .iter()
            .any(|name| file.contains(name));
        match row["field"].as_str() {
            "complex" => check_one_call::<Complex64>(file, is_singular),
            _ => check_one_call::<f64>(file, is_singular),
        }
    }
}

fn check_one_call<T: Scalar>(file: &str, is_singular: bool) {
    let (a, mut b) = system::<T>(file);
    if is_singular {
        b = tabled_vector(b.len());
    }
    let x = buffer(&b);
    let outcome = ashlar::solve(&a, &x, &x, &Default::default(), None);
    if is_singular {
        return crate::support::assert_fails(outcome, "singular");
    }
    let report = outcome.unwrap();
    let squares = |values: &mut dyn Iterator<Item = T>| {
        values
            .map(|value| value.to_complex().norm_sqr())
            .sum::<f64>()
    };
    let ax = product(&a, &x.to_vec().unwrap());
    let residual =
        squares(&mut ax.into_iter().zip(&b).map(|(ax, &b)| b - ax)) / squares(&mut b.into_iter());
    assert!(
        report.result.converged() && residual.sqrt() < 2e-8,
        "{file}: {report:?}"
    );
}
