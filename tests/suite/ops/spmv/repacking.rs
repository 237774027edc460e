//! Plans that repack. Their matrices are too large for the dense oracle, so a plain loop over the
//! entries stands in for it.

use ashlar::{Backend, Buffer, Complex64, CsrMatrix, Operation, Scalar, SpmvOptions, SpmvPlan};

use crate::ops::spmv::products::placed;
use crate::support::{
    Random, buffer, check_plan, device, for_each_scalar, nan, options, require_gpu,
};

pub struct Entries<T> {
    pub cols: usize,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> Entries<T> {
    pub fn new(
        rows: usize,
        cols: usize,
        mut row: impl FnMut(usize, &mut Random) -> Vec<usize>,
    ) -> Self {
        let mut offsets = vec![0];
        let mut columns = Vec::new();
        let mut random = Random(26);
        for number in 0..rows {
            columns.extend(
                row(number, &mut random)
                    .into_iter()
                    .map(|column| column as i32),
            );
            offsets.push(columns.len() as i32);
        }
        Self {
            cols,
            offsets,
            values: random.integers(columns.len()),
            columns,
        }
    }

    /// The same pattern, with the value of each row and column.
    pub fn with_values(mut self, value: impl Fn(usize, usize) -> Complex64) -> Self {
        for (row, ends) in self.offsets.windows(2).enumerate() {
            for entry in ends[0] as usize..ends[1] as usize {
                self.values[entry] = T::from_complex(value(row, self.columns[entry] as usize));
            }
        }
        self
    }

    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn upload(&self) -> CsrMatrix<T> {
        // Two-byte values are misaligned too, for the kernels' element-wise paths.
        let values = placed(&self.values, usize::from(size_of::<T>() == 2));
        CsrMatrix::new(
            self.rows(),
            self.cols,
            &buffer(&self.offsets),
            &buffer(&self.columns),
            &values,
            None,
        )
        .unwrap()
    }

    /// The product, or with `transposed` that of the conjugate transpose.
    pub fn times(&self, x: &[T], transposed: bool) -> Vec<Complex64> {
        let mut y = vec![Complex64::ZERO; if transposed { self.cols } else { self.rows() }];
        for row in 0..self.rows() {
            for entry in self.offsets[row] as usize..self.offsets[row + 1] as usize {
                let column = self.columns[entry] as usize;
                let value = self.values[entry].to_complex();
                if transposed {
                    y[column] += value.conj() * x[row].to_complex()
                } else {
                    y[row] += value * x[column].to_complex()
                }
            }
        }
        y
    }

    /// Checks a plan that says `expected`, then new values, then a NaN in x.
    fn check(mut self, transposed: bool, expected: &str) {
        let a = self.upload();
        let operation = if transposed {
            Operation::ConjugateTranspose
        } else {
            Operation::None
        };
        let plan = SpmvPlan::new(&a, &options(|options| options.operation = operation)).unwrap();
        // Of two words, the first is the GPU's and the second the CPU's.
        let (on_gpu, on_cpu) = expected.split_once('|').unwrap_or((expected, expected));
        assert!(
            plan.description()
                .contains(if device().backend() == Backend::Cuda {
                    on_gpu
                } else {
                    on_cpu
                }),
            "{plan:?}"
        );
        let matrix_bytes = 4 * self.offsets.len() + self.values.len() * (4 + size_of::<T>());
        // Each band has offsets of its own.
        let offsets = usize::from(expected.starts_with("band")) * 10 * 4 * self.offsets.len();
        assert!(
            transposed || plan.workspace_bytes() <= matrix_bytes + 4 * self.values.len() + offsets,
            "{plan:?}"
        );

        let mut x = Random(27).integers::<T>(if transposed { self.rows() } else { self.cols });
        check_plan(&plan, &buffer(&x), &self.times(&x, transposed), expected);
        self.values.reverse();
        a.values().copy_from_host(&self.values, None).unwrap();
        x[0] = nan();
        let exact = self.times(&x, transposed);
        let y = Buffer::zeros(device(), exact.len()).unwrap();
        plan.try_clone()
            .unwrap()
            .execute(&buffer(&x), &y, T::one().widen(), T::zero().widen(), None)
            .unwrap();
        for (value, exact) in y.to_vec().unwrap().into_iter().zip(exact) {
            assert!(
                if exact.is_nan() {
                    value.to_complex().is_nan()
                } else {
                    value == T::from_complex(exact)
                },
                "{plan:?}"
            );
        }
    }
}

/// A band of dense blocks, stored as single entries.
pub fn hidden_blocks<T: Scalar>(block_dim: usize, block_rows: usize) -> Entries<T> {
    let row = |row: usize, _: &mut Random| {
        let blocks = [0, 1, 900, 5, 3]
            .into_iter()
            .take(row / block_dim % 6)
            .map(|step| (row / block_dim + step) % block_rows);
        blocks
            .flat_map(|block| block * block_dim..(block + 1) * block_dim)
            .collect()
    };
    Entries::new(block_rows * block_dim, block_rows * block_dim, row)
}

fn stencil<T: Scalar>() -> Entries<T> {
    const ROWS: usize = 160_003;
    Entries::new(ROWS, ROWS, |row, _| {
        [0, 1, 1, 300, 301, 70_000, 159_999, 2, 9][..9 - row % 3 / 2]
            .iter()
            .map(|step| (row + step) % ROWS)
            .collect()
    })
}

/// Half of the entries lie in a few thousand scattered columns. Rows are empty, short and giant.
fn graph<T: Scalar>(rows: usize) -> Entries<T> {
    Entries::new(rows, 3_000_000, |row, random| {
        let length = if row % 50_000 == 7 {
            90_001
        } else {
            random.below(3) * random.below(60)
        };
        (0..length)
            .map(|entry| {
                if entry % 2 == 0 {
                    random.below(4000) * 701
                } else {
                    random.below(3_000_000)
                }
            })
            .collect()
    })
}

/// No column is used more than another, and half of the panels of x are not used at all.
fn evenly_scattered<T: Scalar>() -> Entries<T> {
    Entries::new(330_001, 2_000_003, |row, random| {
        let length = if row % 9000 == 1 {
            256
        } else {
            random.below(28)
        };
        (0..length)
            .map(|_| 2_000_002 - random.below(1_000_000))
            .collect()
    })
}

fn wide<T: Scalar>(sorted: bool) -> Entries<T> {
    Entries::new(2100, 200_003, |row, random| {
        let mut columns: Vec<_> = (0..if row % 500 == 3 {
            0
        } else {
            1800 + random.below(600)
        })
            .map(|_| random.below(200_003))
            .collect();
        if sorted || row < 2000 {
            columns.sort_unstable();
        }
        columns
    })
}

fn each_packing<T: Scalar>() {
    hidden_blocks::<T>(3, 50_000).check(false, "dense 3x3");
    hidden_blocks::<T>(2, 110_000).check(true, "dense 2x2");
    stencil::<T>().check(false, "16-bit columns|diagonals");
    graph::<T>(140_000).check(false, "most used|tile(s)");
    wide::<T>(true).check(false, "panel(s)|tile(s)");
    if size_of::<T>() == 4 {
        evenly_scattered::<T>().check(false, "x copied|tile(s)");
    }
}
for_each_scalar!(each_packing);

#[test]
fn an_x_that_is_larger_than_l2_is_taken_in_bands() {
    const COLS: usize = 9_000_001;
    // One row is cut into tiles, and the columns of a whole band may be unused.
    let entries = |rows: usize, cols: usize, used: usize| {
        Entries::<f64>::new(rows, cols, |row, random| {
            let length = if row == 70 { 9000 } else { random.below(30) };
            (0..length).map(|_| cols - 1 - random.below(used)).collect()
        })
    };
    entries(300_001, COLS, COLS).check(false, "band(s)|tile(s)");
    entries(300_001, COLS, COLS / 2).check(false, "band(s)|tile(s)");

    // A transpose has moved the values once already.
    let tall =
        Entries::<Complex64>::new(COLS / 2, 300_001, |_, random| vec![random.below(300_001)]);
    tall.check(true, "band(s)|tile(s)");
}

#[test]
fn patterns_that_nearly_fit_a_packing() {
    hidden_blocks::<f32>(6, 12_000).check(true, "dense 6x6");
    let mut broken = hidden_blocks::<f32>(3, 50_000);
    let last = broken.columns.len() - 1;
    broken.columns[last] = 0;
    assert!(
        !SpmvPlan::new(&broken.upload(), &SpmvOptions::default())
            .unwrap()
            .description()
            .contains("dense")
    );
    broken.check(false, "");

    // Uneven rows near the diagonal, and a few whose tiles span too many pages to be narrow.
    let circuit = |row: usize, random: &mut Random| match row % 100_000 {
        5 => (0..5000).map(|_| random.below(400_000)).collect(),
        _ => (0..random.below(7))
            .map(|_| (row + random.below(900)) % 400_000)
            .collect(),
    };
    Entries::<f64>::new(400_000, 400_000, circuit).check(false, "16-bit columns|tile(s)");
    stencil::<f32>().check(true, "16-bit columns|diagonals");
    // A few long rows sweep an x that is larger than L2 keeps.
    let hubs = |row: usize, _: &mut Random| {
        if row % 200_000 == 9 {
            (0..90_000).map(|i| i * 25 + row % 7).collect()
        } else {
            vec![row * 2, row * 2 + 1]
        }
    };
    Entries::<f64>::new(1_000_000, 3_300_000, hubs)
        .check(false, "in the order of their columns|tile(s)");
    wide::<f32>(false).check(false, "");
    // A stencil with a few scattered rows, and long scattered rows that are no mesh.
    let spoilt = |row: usize, random: &mut Random| match row % 50_000 {
        ..16 => (0..20).map(|_| random.below(150_000)).collect(),
        _ => (0..9).map(|k| (row + k * k * 31) % 150_000).collect(),
    };
    Entries::<f64>::new(150_000, 150_000, spoilt).check(false, "tile(s)|diagonals");
    let dense = |_, random: &mut Random| (0..250).map(|_| random.below(9000)).collect();
    Entries::<f64>::new(9000, 9000, dense).check(false, "|tile(s)");
    let unpacked = SpmvPlan::new(
        &wide::<f32>(true).upload(),
        &options(|options| options.repack = false),
    )
    .unwrap();
    assert!(
        device().backend() == Backend::Cpu || unpacked.description().contains("light"),
        "{unpacked:?}"
    );
}

#[test]
fn a_refresh_copies_values_that_changed_unseen() {
    let mut entries = hidden_blocks::<f64>(3, 50_000);
    let a = entries.upload();
    let x = vec![1.0; entries.cols];
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    entries.values.reverse();
    // SAFETY: the matrix outlives the alias, and the copy through it waits.
    unsafe { Buffer::wrap(device(), a.values().expose(), a.nnz()) }
        .unwrap()
        .copy_from_host(&entries.values, None)
        .unwrap();
    plan.refresh().unwrap();
    check_plan(&plan, &buffer(&x), &entries.times(&x, false), "refreshed");
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths() {
    require_gpu();
    for entries in [
        stencil::<f32>(),
        graph(140_000),
        wide(true),
        evenly_scattered(),
    ] {
        let x = vec![1.0; entries.cols];
        let y = Buffer::zeros(device(), entries.rows()).unwrap();
        SpmvPlan::new(&entries.upload(), &SpmvOptions::default())
            .unwrap()
            .execute(&buffer(&x), &y, 1.0, 0.0, None)
            .unwrap();
        assert!(
            y.to_vec()
                .unwrap()
                .into_iter()
                .eq(entries.times(&x, false).into_iter().map(f32::from_complex))
        );
    }
    let small = Entries::<f32>::new(900, 700, |_, random| {
        (0..9).map(|_| random.below(700)).collect()
    });
    small.check(true, "transposed");
}
