//! Helpers that every part of the suite shares.

pub mod allocations;
pub mod entries;
pub mod exact;
pub mod oracle;
pub mod shapes;

use std::fmt::Debug;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use ashlar::{
    Buffer, Complex64, Device, Element, Operation, Result, Scalar, Source, SparseMatrix,
    SpmvOptions, SpmvPlan, Target, spmv,
};
use flate2::{Compression, write::GzEncoder};
use num_traits::{One, Zero};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

pub fn device() -> Device {
    Device::preferred().unwrap()
}

/// Begins a test whose subject only a GPU has, so that it cannot pass on the CPU.
pub fn require_gpu() {
    let reason = Device::selection_reason().unwrap();
    assert_eq!(
        device().backend(),
        ashlar::Backend::Cuda,
        "there is no GPU: {reason}"
    );
}

pub fn buffer<T: Element>(values: &[T]) -> Buffer<T> {
    Buffer::from_slice(device(), values).unwrap()
}

pub fn nan<T: Scalar>() -> T {
    T::from_complex(Complex64::new(f64::NAN, f64::NAN))
}

/// y = A x, queued on the default stream.
pub fn multiply_into<T: Scalar>(
    a: &impl SparseMatrix<T>,
    x: &Buffer<T>,
    y: &Buffer<T>,
) -> Result<()> {
    spmv(a, x, y, One::one(), Zero::zero(), Operation::None, None)
}

/// A x, written over NaNs.
pub fn product<T: Scalar>(a: &impl SparseMatrix<T>, x: &[T]) -> Vec<T> {
    let y = buffer(&vec![nan(); a.rows()]);
    multiply_into(a, &buffer(x), &y).unwrap();
    y.to_vec().unwrap()
}

pub fn options(set: impl FnOnce(&mut SpmvOptions)) -> SpmvOptions {
    let mut options = SpmvOptions::default();
    set(&mut options);
    options
}

/// Checks a plan against `exact`, its matrix times x: once over NaNs, and once with factors.
#[track_caller]
pub fn check_plan<T: Scalar>(plan: &SpmvPlan<T>, x: &Buffer<T>, exact: &[Complex64], what: &str) {
    let start = Random(0).integers::<T>(exact.len());
    let factors = [Complex64::new(2.0, 1.0), Complex64::new(-3.0, 2.0)].map(T::Sum::from_complex);
    for ([alpha, beta], y) in [
        (
            [One::one(), Zero::zero()],
            buffer(&vec![nan(); exact.len()]),
        ),
        (factors, buffer(&start)),
    ] {
        plan.execute(x, &y, alpha, beta, None).unwrap();
        for (row, value) in y.to_vec().unwrap().into_iter().enumerate() {
            let expected =
                alpha.to_complex() * exact[row] + beta.to_complex() * start[row].to_complex();
            assert_eq!(
                value,
                T::from_complex(expected),
                "row {row} of {what}: {plan:?}"
            );
        }
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(expected),
        "`{message}` does not contain `{expected}`"
    );
}

/// Settings for property tests: seeded, and with no files left behind.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// A new folder with a name that is not ASCII, which goes when it is dropped.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("ashlar-größe-").unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path().join(name), bytes).unwrap();
        self.path().join(name)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The bytes that `write` sends to a stream.
pub fn written(write: impl FnOnce(Target<'_>) -> Result<()>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(Target::writer(&mut bytes)).map(|()| bytes)
}

pub fn source(bytes: &[u8]) -> Source<'_> {
    Source::reader(bytes, None)
}

/// The bits of values, so that NaNs and the signs of zeros compare too.
pub fn bits<T: Scalar>(values: &[T]) -> Vec<[u64; 2]> {
    let part = |part: f64| {
        if part.is_nan() {
            u64::MAX
        } else {
            part.to_bits()
        }
    };
    values
        .iter()
        .map(|value| [value.to_complex().re, value.to_complex().im].map(part))
        .collect()
}

/// A small seeded generator.
pub struct Random(pub u64);

impl Random {
    /// The numbers below `count`, in a random order.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut numbers = Vec::from_iter(0..count);
        for last in (1..count).rev() {
            numbers.swap(last, self.below(last + 1));
        }
        numbers
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    /// Whole numbers from -3 to 3, whose sums are exact in every type.
    pub fn integers<T: Scalar>(&mut self, count: usize) -> Vec<T> {
        (0..count)
            .map(|_| {
                T::from_complex(Complex64::new(
                    self.below(7) as f64 - 3.0,
                    self.below(7) as f64 - 3.0,
                ))
            })
            .collect()
    }

    /// Fractions, whose sums depend on their order.
    pub fn fractions(&mut self, count: usize) -> Vec<f32> {
        (0..count)
            .map(|_| self.below(1 << 24) as f32 / 8388607.0 - 1.0)
            .collect()
    }
}

/// Defines a module with one test for each element type.
macro_rules! for_each_scalar {
    ($check:ident) => {
        $crate::support::for_each_scalar!($check: f32 f32, f64 f64, c32 ashlar::Complex32,
            c64 ashlar::Complex64,
            f16 ashlar::f16, bf16 ashlar::bf16);
    };
    ($check:ident: $($name:ident $type:ty),*) => {
        mod $check {
            $(#[test]
            fn $name() {
                super::$check::<$type>();
            })*
        }
    };
}
pub(crate) use for_each_scalar;

/// The same for the types that solvers take.
macro_rules! for_each_solvable {
    ($check:ident) => {
        $crate::support::for_each_scalar!($check: f32 f32, f64 f64, c32 ashlar::Complex32, c64 ashlar::Complex64);
    };
}
pub(crate) use for_each_solvable;
