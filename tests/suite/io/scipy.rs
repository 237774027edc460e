//! Files that SciPy makes and opens during the test, through tests/scipy/exchange.py.

use std::process::Command;
use std::{env, fs};

use ashlar::{
    AnyMatrix, BlockOrder, Complex64, MatrixMarketOptions, Scalar, f16, read_matrix_market,
    read_npz, write_matrix_market, write_npz,
};

use crate::support::oracle::Dense;
use crate::support::shapes::Sample;
use crate::support::{Folder, Random, device};

/// Each line of its output is a file's name, its format, its rows, and then its values' parts, row
/// by row.
fn exchange(verb: &str, folder: &Folder) -> Vec<(String, String, Dense)> {
    let python = env::var_os("ASHLAR_PYTHON").expect("ASHLAR_PYTHON names a Python that has SciPy");
    let output = Command::new(python)
        .args(["-c", include_str!("../../scipy/exchange.py"), verb])
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let describe = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let rows: usize = words[2].parse().unwrap();
        let parts: Vec<f64> = words[3..]
            .iter()
            .map(|word| word.parse().unwrap())
            .collect();
        let cols = parts.len() / 2 / rows;
        (
            words[0].into(),
            words[1].into(),
            Dense::from_fn(rows, cols, |r, c| {
                Complex64::new(parts[2 * (r * cols + c)], parts[2 * (r * cols + c) + 1])
            }),
        )
    };
    let files: Vec<_> = String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(describe)
        .collect();
    assert!(files.len() > 20 && files.len() == fs::read_dir(folder.path()).unwrap().count());
    files
}

fn format_of<T>(matrix: &AnyMatrix<T>) -> &'static str {
    match matrix {
        AnyMatrix::Csr(_) => "csr",
        AnyMatrix::Csc(_) => "csc",
        AnyMatrix::Coo(_) => "coo",
        _ => "bsr",
    }
}

#[test]
#[ignore = "needs ASHLAR_PYTHON"]
fn what_scipy_saves_is_read() {
    let folder = Folder::new();
    for (name, format, expected) in exchange("save", &folder) {
        let path = folder.path().join(&name);
        let a = if name.ends_with(".npz") {
            let a = read_npz::<Complex64>(device(), path).unwrap();
            assert_eq!(format_of(&a), format.replace("dia", "csr"));
            a.to_csr()
        } else {
            read_matrix_market(device(), path)
        };
        assert_eq!(Dense::from_csr(&a.unwrap()), expected, "{name}");
    }
}

#[test]
#[ignore = "needs ASHLAR_PYTHON"]
fn what_is_written_scipy_loads() {
    fn write<T: Scalar>(folder: &Folder, lengths: &[usize]) -> Dense {
        let sample = Sample::<T>::new((2, 3, BlockOrder::ColumnMajor), lengths, &mut Random(70));
        for (number, a) in sample.in_every_format().iter().enumerate() {
            let stem = format!("{}-{number}-{}", lengths.len(), format_of(a));
            write_npz(
                folder.path().join(format!("{stem}.npz")),
                a,
                number % 2 == 0,
            )
            .unwrap();
            write_matrix_market(
                folder.path().join(stem + [".mtx", ".mtx.gz"][number % 2]),
                a,
                &MatrixMarketOptions::default(),
            )
            .unwrap();
        }
        sample.dense()
    }
    let folder = Folder::new();
    let expected = [
        write::<f64>(&folder, &[0]),
        write::<f64>(&folder, &[3, 9]),
        write::<f16>(&folder, &[1, 0, 4]),
        write::<Complex64>(&folder, &[2; 4]),
        write::<ashlar::Complex32>(&folder, &[2; 5]),
    ];
    for (name, format, dense) in exchange("load", &folder) {
        assert_eq!(
            dense,
            expected[name[..1].parse::<usize>().unwrap() - 1],
            "{name}"
        );
        assert!(!name.ends_with(".npz") || name.contains(&format), "{name}");
    }
}
