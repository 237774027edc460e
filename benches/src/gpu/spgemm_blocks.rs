//! The spgemm-blocks suite: the products of multigrid for elasticity, in f64. Ashlar's time is the
//! whole call; the peer's is the compute step of its CSR product alone.

use ashlar::{BsrMatrix, BsrShape, BsrSpgemmPlan, Buffer, SparseMatrix, spgemm_bsr};

use super::cusparse::Matrix;
use super::{Gpu, distance, times};
use crate::Result;
use crate::patterns::{Generator, Pattern};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

/// The nodes along a side of the mesh, and of an aggregate.
const SIDE: i32 = 48;
const AGGREGATE: i32 = 3;

/// Each node's aggregate.
fn aggregates() -> Pattern {
    let coarse = SIDE / AGGREGATE;
    let aggregate = |node: i32| {
        let place = [node / SIDE / SIDE, node / SIDE % SIDE, node % SIDE];
        place
            .iter()
            .fold(0, |number, along| number * coarse + along / AGGREGATE)
    };
    Pattern {
        cols: coarse.pow(3) as usize,
        offsets: (0..=SIDE.pow(3)).collect(),
        columns: (0..SIDE.pow(3)).map(aggregate).collect(),
    }
}

impl Gpu {
    pub fn spgemm_blocks(&self, runner: &mut Runner) -> Result<()> {
        let a = self.with_blocks(&runner.pattern(Generator::Mesh27(SIDE)), 3, 3)?;
        let smaller = self.with_blocks(&runner.pattern(Generator::Mesh27(32)), 3, 3)?;
        let tentative = self.with_blocks(&aggregates(), 3, 6)?;
        let p = spgemm_bsr(&a, &tentative, 1.0, None)?;
        let r = p.transpose()?;
        let ap = spgemm_bsr(&a, &p, 1.0, None)?;
        let coarse = spgemm_bsr(&r, &ap, 1.0, None)?;
        for (case, a, b) in [
            ("square-3x3x3", &smaller, &smaller),
            ("smooth-3x3x6", &a, &tentative),
            ("ap-3x3x6", &a, &p),
            ("ra-6x3x3", &r, &a),
            ("rap-6x3x6", &r, &ap),
            ("coarse-6x6x6", &coarse, &coarse),
        ] {
            if case.contains(&runner.only) {
                runner
                    .report
                    .add("spgemm-blocks", self.measure_blocks(case, a, b)?)?;
            }
        }
        runner.report.summarise();
        Ok(())
    }

    fn with_blocks(
        &self,
        pattern: &Pattern,
        height: usize,
        width: usize,
    ) -> Result<BsrMatrix<f64>> {
        let device = self.stream.device();
        Ok(BsrMatrix::new(
            BsrShape::new(pattern.offsets.len() - 1, pattern.cols, height, width),
            &Buffer::from_slice(device, &pattern.offsets)?,
            &Buffer::from_slice(device, &pattern.columns)?,
            &super::convert::copy(&self.noise(pattern.columns.len() * height * width)?)?,
            None,
        )?)
    }

    fn measure_blocks(
        &self,
        case: &str,
        a: &BsrMatrix<f64>,
        b: &BsrMatrix<f64>,
    ) -> Result<Measurement> {
        let x = self.noise(b.cols())?;
        let exact = times(a, &times(b, &x)?)?;
        let error = |product: &dyn SparseMatrix<f64>| distance(&times(product, &x)?, &exact);
        let multiply = || Ok(spgemm_bsr(a, b, 1.0, None)?);
        let (product, bytes) = self.peak_memory(multiply)?;
        println!(
            "{case}: {} MB of values; {} MB at the peak",
            8 * product.values().len() / 1_000_000,
            bytes / 1_000_000
        );
        let ms = long_call(&self.stream, || Ok(()), || multiply().map(drop))?;
        let plan = BsrSpgemmPlan::new(a, b)?;
        let mut ways = vec![Way {
            name: "ashlar-new-values",
            ms: long_call(&self.stream, || Ok(()), || Ok(plan.execute(1.0, None)?))?,
            error: error(&plan.matrix())?,
            is_peer: false,
        }];
        if let Some(cusparse) = &self.cusparse {
            let a = Matrix::of_csr(&a.to_csr()?);
            let b = Matrix::of_csr(&b.to_csr()?);
            let (ms, product) = self.peer_product(cusparse, &a, &b)?;
            ways.push(Way {
                name: "cusparse-compute",
                ms,
                error: error(&product.to_csr()?)?,
                is_peer: true,
            });
        }
        Ok(Measurement {
            case: case.into(),
            device: self.stream.device(),
            ms,
            error: error(&product)?,
            floor_ms: None,
            plan: None,
            ways,
        })
    }
}
