//! One product to time, and its reference result.

use std::path::Path;
use std::sync::Arc;

use ashlar::{BlockOrder, BsrMatrix, BsrShape, Buffer, Device, Scalar, SpmvOptions, SpmvPlan};
use rayon::prelude::*;

use crate::Result;
use crate::patterns::{Pattern, mix};

/// The element types that both peers take.
pub trait Real: Scalar<Sum = Self> + Into<f64> {}
impl Real for f32 {}
impl Real for f64 {}

pub const VALUE_SEED: u64 = 1 << 40;
const X_SEED: u64 = 2 << 40;

/// A random number from -1 to 1, with every bit of the type used. kernels.cu has the same.
fn noise<T: Real>(seed: u64) -> T {
    T::from_complex(((mix(seed) >> 11) as f64 / (1u64 << 52) as f64 - 1.0).into())
}

pub struct Case<T> {
    pub name: String,
    pub shape: BsrShape,
    pub pattern: Arc<Pattern>,
    /// `None` for noise from [`VALUE_SEED`] on, which a GPU can make for itself.
    pub given_values: Option<Vec<T>>,
    pub x: Vec<T>,
    reference: Vec<f64>,
}

impl Case<f64> {
    pub fn from_file(path: &str) -> Result<Self> {
        let csr = ashlar::read_matrix_market::<f64>(Device::cpu(), path)?;
        if csr.nnz() == 0 {
            return Err(format!("{path} has no entries to time").into());
        }
        let (height, width) = csr.suggest_block_size()?;
        let bsr = csr.to_bsr(height, width, BlockOrder::RowMajor)?;
        let pattern = Pattern {
            cols: bsr.shape().block_cols,
            offsets: bsr.row_offsets().to_vec()?,
            columns: bsr.col_indices().to_vec()?,
        };
        let name = Path::new(path).file_name().unwrap_or_default().display();
        Ok(Self::new(
            format!("{name}-{height}x{width}-row-f64"),
            Arc::new(pattern),
            (height, width, BlockOrder::RowMajor),
            Some(bsr.values().to_vec()?),
        ))
    }
}

impl<T: Real> Case<T> {
    pub fn new(
        name: String,
        pattern: Arc<Pattern>,
        block: (usize, usize, BlockOrder),
        given_values: Option<Vec<T>>,
    ) -> Self {
        let (height, width, order) = block;
        let shape = BsrShape::new(pattern.offsets.len() - 1, pattern.cols, height, width).with_order(order);
        let x = (0..(pattern.cols * width) as u64).into_par_iter().map(|i| noise(X_SEED + i)).collect();
        let mut case = Self { name, shape, pattern, given_values, x, reference: Vec::new() };
        let dot = |row| case.entries(row).map(|(column, value)| value.into() * case.x[column].into()).sum();
        case.reference = (0..case.rows()).into_par_iter().map(dot).collect();
        case
    }

    pub fn rows(&self) -> usize {
        self.shape.block_rows * self.shape.row_block_dim
    }

    pub fn value_count(&self) -> usize {
        self.pattern.columns.len() * self.shape.row_block_dim * self.shape.col_block_dim
    }

    fn value(&self, index: usize) -> T {
        self.given_values.as_ref().map_or_else(|| noise(VALUE_SEED + index as u64), |values| values[index])
    }

    pub fn values(&self) -> Vec<T> {
        (0..self.value_count()).into_par_iter().map(|index| self.value(index)).collect()
    }

    /// The columns and values of one row of the matrix, not of its blocks.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, T)> {
        let (height, width, Pattern { offsets, columns, .. }) =
            (self.shape.row_block_dim, self.shape.col_block_dim, &*self.pattern);
        let (first, step) = if self.shape.order == BlockOrder::RowMajor {
            (row % height * width, 1)
        } else {
            (row % height, height)
        };
        (offsets[row / height] as usize..offsets[row / height + 1] as usize).flat_map(move |block| {
            (0..width).map(move |c| {
                (columns[block] as usize * width + c, self.value(block * height * width + first + c * step))
            })
        })
    }

    pub fn matrix_bytes(&self) -> usize {
        (self.pattern.offsets.len() + self.pattern.columns.len()) * size_of::<i32>()
            + self.value_count() * size_of::<T>()
    }

    /// The matrix as given, and each vector once.
    pub fn floor_bytes(&self) -> usize {
        self.matrix_bytes() + (self.x.len() + self.rows()) * size_of::<T>()
    }

    /// A y of NaNs, so that a row left unwritten shows.
    pub fn poisoned_y(&self, device: Device) -> Result<Buffer<T>> {
        Ok(Buffer::from_slice(device, &vec![T::from_complex(f64::NAN.into()); self.rows()])?)
    }

    /// The relative error of y in the 2-norm.
    pub fn error(&self, y: &Buffer<T>) -> Result<f64> {
        let squares = y
            .to_vec()?
            .into_iter()
            .zip(&self.reference)
            .map(|(value, &exact)| ((value.into() - exact).powi(2), exact * exact));
        let (difference, size) = squares.fold((0.0, 0.0), |sums, next| (sums.0 + next.0, sums.1 + next.1));
        Ok((difference / size.max(f64::MIN_POSITIVE)).sqrt())
    }

    /// Ashlar's plan on `values`, and the milliseconds that planning takes once kernels are loaded.
    pub fn plan(&self, values: &Buffer<T>) -> Result<(SpmvPlan<T>, f64)> {
        let [offsets, columns] = [&self.pattern.offsets, &self.pattern.columns]
            .map(|indices| Buffer::from_slice(values.device(), indices));
        let matrix = BsrMatrix::new(self.shape, &offsets?, &columns?, values, None)?;
        SpmvPlan::new(&matrix, &SpmvOptions::default())?;
        let start = std::time::Instant::now();
        let plan = SpmvPlan::new(&matrix, &SpmvOptions::default())?;
        Ok((plan, start.elapsed().as_secs_f64() * 1e3))
    }
}
