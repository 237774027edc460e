//! The suites: each workload runs in f32 and f64, in both block orders.

use std::cell::LazyCell;
use std::sync::Arc;

use ashlar::BlockOrder;

use crate::Result;
use crate::case::{Case, Real};
use crate::patterns::Generator::{self, Mesh7, Mesh27, Rmat};
use crate::report::{Measurement, Report};

/// A pattern, and the rows and columns of its blocks.
pub struct Workload(Generator, usize, usize);

/// About 10^8 values each.
pub const BSR_SPMV: [Workload; 11] = [
    Workload(Mesh27(100), 2, 2),
    Workload(Mesh27(80), 3, 3),
    Workload(Mesh27(64), 4, 4),
    Workload(Mesh27(56), 5, 5),
    Workload(Mesh27(50), 6, 6),
    Workload(Mesh27(40), 8, 8),
    Workload(Mesh27(26), 16, 16),
    Workload(Mesh27(17), 32, 32),
    Workload(Mesh27(88), 2, 3),
    Workload(Mesh7(120), 3, 3),
    Workload(Rmat(18), 4, 4),
];

/// A tenth of that.
pub const CPU_BSR: [Workload; 3] =
    [Workload(Mesh27(37), 3, 3), Workload(Mesh27(30), 4, 4), Workload(Mesh27(23), 6, 6)];

/// A device with its peer and its measured bandwidth.
pub trait Bench {
    fn measure<T: Real>(&self, case: &Case<T>) -> Result<Measurement>;
}

pub fn run(
    bench: &impl Bench,
    suite: &str,
    workloads: &[Workload],
    only: &str,
    report: &mut Report,
) -> Result<()> {
    for &Workload(generator, height, width) in workloads {
        let pattern = LazyCell::new(|| Arc::new(generator.generate()));
        for (order, order_name) in [(BlockOrder::RowMajor, "row"), (BlockOrder::ColumnMajor, "col")] {
            let [single, double] = ["f32", "f64"]
                .map(|element| format!("{}-{height}x{width}-{order_name}-{element}", generator.name()));
            if single.contains(only) {
                report.add(
                    suite,
                    bench.measure(&Case::<f32>::new(
                        single,
                        Arc::clone(&pattern),
                        (height, width, order),
                        None,
                    ))?,
                )?;
            }
            if double.contains(only) {
                report.add(
                    suite,
                    bench.measure(&Case::<f64>::new(
                        double,
                        Arc::clone(&pattern),
                        (height, width, order),
                        None,
                    ))?,
                )?;
            }
        }
    }
    Ok(())
}
