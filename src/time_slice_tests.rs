//! Long launches are cut where their time runs out. Unit tests have very short slices, so that
//! happens hundreds of times here, and at other places on each run.

use crate::*;

const SIZE: i32 = 6000;

/// Rows that need their neighbours at these distances, with a full last row and column if
/// `is_bordered`.
fn matrix(device: Device, distances: &[i32], is_bordered: bool) -> Result<CsrMatrix<f64>> {
    let mut entries = Vec::new();
    for row in 0..SIZE {
        let neighbours = distances
            .iter()
            .map(|distance| row - distance)
            .filter(|&column| column >= 0);
        let border = (0..row).filter(|_| is_bordered && row == SIZE - 1);
        for column in neighbours.chain(border) {
            let value = -f64::from(1 + (row + column) % 7) / 64.0;
            entries.extend([(row, column, value), (column, row, value / 2.0)]);
        }
        entries.push((row, row, if row == SIZE - 1 { 1024.0 } else { 1.0 }));
    }
    let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
    CsrMatrix::from_triplets(
        device,
        SIZE as usize,
        SIZE as usize,
        &rows,
        &columns,
        &values,
    )
}

/// Both triangles' solutions, and two steps with ILU(0) by entries and by blocks.
fn results(a: &CsrMatrix<f64>) -> Result<Vec<f64>> {
    let b = Buffer::from_slice(
        a.device(),
        &(0..SIZE)
            .map(|row| f64::from(1 + row % 5))
            .collect::<Vec<_>>(),
    )?;
    let x = Buffer::zeros(a.device(), b.len())?;
    let mut all = Vec::new();
    for triangle in [Triangle::Lower, Triangle::Upper] {
        spsv(
            a,
            &b,
            &x,
            1.0,
            Triangular::new(triangle, Diagonal::NonUnit, Operation::None),
            None,
        )?;
        all.extend(x.to_vec()?);
    }
    let options = IterativeSolverOptions {
        preconditioner: Preconditioner::Ilu0,
        max_iterations: 2,
        ..Default::default()
    };
    let blocks = a.to_bsr(3, 3, BlockOrder::RowMajor)?;
    for matrix in [a as &dyn SparseMatrix<f64>, &blocks] {
        x.clear(None)?;
        IterativeSolver::new(matrix, &options, None)?.solve(&b, &x)?;
        all.extend(x.to_vec()?);
    }
    Ok(all)
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_results_do_not_depend_on_where_launches_end() -> Result<()> {
    let gpu = Device::preferred()?;
    assert_eq!(gpu.backend(), Backend::Cuda);
    for (distances, is_bordered) in [
        (&[1][..], false),
        (&[1, 20, 400], false),
        (&[33, 700], true),
    ] {
        let expected = results(&matrix(Device::cpu(), distances, is_bordered)?)?;
        let found = results(&matrix(gpu, distances, is_bordered)?)?;
        let is_close =
            |(found, expected): (&f64, &f64)| (found - expected).abs() <= 1e-10 * expected.abs();
        assert!(found.iter().zip(&expected).all(is_close), "{distances:?}");
        assert!(
            found == results(&matrix(gpu, distances, is_bordered)?)?,
            "{distances:?}"
        );
    }
    Ok(())
}
