//! The algebra suite: operands in other forms than the result's, and orders. It has no peer, and
//! shows time and memory.

use ashlar::reorder::reverse_cuthill_mckee;
use ashlar::{AnyMatrix, BlockOrder, CsrMatrix, Device, SparseMatrix, algebra, vectors};

use super::{Gpu, distance, times};
use crate::Result;
use crate::patterns::Generator;
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

impl Gpu {
    pub fn algebra(&self, runner: &mut Runner) -> Result<()> {
        let mut matrix = |generator| self.upload::<f64>(&runner.pattern(generator))?.to_csr();
        let solid = matrix(Generator::Fem3(50))?;
        let mesh = matrix(Generator::Mesh27(100))?;
        let graph = matrix(Generator::Rmat(20))?;
        // These lie on either side of the width below which the host finds the order.
        let thin = matrix(Generator::Band(24))?;
        let thick = matrix(Generator::Band(40))?;
        let blocks = solid.to_bsr(3, 3, BlockOrder::RowMajor)?;
        let terms = [
            ("fem3-bsr", AnyMatrix::Bsr(blocks)),
            ("mesh27-csc", AnyMatrix::Csc(mesh.to_csc()?)),
            ("rmat20-csc", AnyMatrix::Csc(graph.to_csc()?)),
        ];
        for (name, a) in terms {
            let case = format!("{name}+identity");
            if case.contains(&runner.only) {
                runner
                    .report
                    .add("algebra", self.measure_shift(case, &a)?)?;
            }
        }
        let graphs = [
            ("fem3", &solid),
            ("mesh27", &mesh),
            ("rmat20", &graph),
            ("band24", &thin),
            ("band40", &thick),
        ];
        for (name, a) in graphs {
            let case = format!("{name}-order");
            if case.contains(&runner.only) {
                runner.report.add("algebra", self.measure_order(case, a)?)?;
            }
        }
        Ok(())
    }

    /// A + I, beside converting A first.
    fn measure_shift(&self, case: String, a: &AnyMatrix<f64>) -> Result<Measurement> {
        let identity = algebra::identity(a.device(), a.rows(), None)?;
        let x = self.noise(a.cols())?;
        let exact = times(a, &x)?;
        vectors::axpby(1.0, &x, 1.0, &exact, None)?;
        let measure = |name, add: &dyn Fn() -> Result<CsrMatrix<f64>>| -> Result<Way> {
            let (sum, peak) = self.peak_memory(add)?;
            let result = 4 * sum.rows() + 12 * sum.nnz();
            let [result, peak] = [result, peak].map(|bytes| bytes / 1_000_000);
            println!("{case}, {name}: a result of {result} MB; {peak} MB at the peak");
            Ok(Way {
                name,
                ms: long_call(&self.stream, || Ok(()), || add().map(drop))?,
                error: distance(&times(&sum, &x)?, &exact)?,
                is_peer: false,
            })
        };
        let add = |a: &dyn SparseMatrix<f64>| Ok(algebra::add(1.0, a, 1.0, &identity, None)?);
        let direct = measure("ashlar", &|| add(a))?;
        let converted = measure("ashlar-converted", &|| add(&a.to_csr()?))?;
        Ok(Measurement {
            case,
            device: a.device(),
            ms: direct.ms,
            error: direct.error,
            floor_ms: None,
            plan: None,
            ways: vec![converted],
        })
    }

    /// The reverse Cuthill-McKee order, beside the CPU's, which must be the same.
    fn measure_order(&self, case: String, a: &CsrMatrix<f64>) -> Result<Measurement> {
        let on_host = CsrMatrix::from_slices(
            Device::cpu(),
            a.rows(),
            a.cols(),
            &a.row_offsets().to_vec()?,
            &a.col_indices().to_vec()?,
            &a.values().to_vec()?,
        )?;
        let order = |a: &CsrMatrix<f64>| Ok(reverse_cuthill_mckee(a, None)?);
        let time = |a| long_call(&self.stream, || Ok(()), || order(a).map(drop));
        let (found, peak) = self.peak_memory(|| order(a))?;
        println!("{case}: {} MB at the peak", peak / 1_000_000);
        Ok(Measurement {
            case,
            device: a.device(),
            ms: time(a)?,
            error: f64::from(found != order(&on_host)?),
            floor_ms: None,
            plan: None,
            ways: vec![Way {
                name: "ashlar-cpu",
                ms: time(&on_host)?,
                error: 0.0,
                is_peer: false,
            }],
        })
    }
}
