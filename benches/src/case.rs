//! One product to time, and its reference result.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use ashlar::{
    BlockOrder, BsrMatrix, BsrShape, Buffer, Complex64, CsrMatrix, Device, Operation, Scalar,
    SparseMatrix, SpmvOptions, SpmvPlan, spmv,
};
use rayon::prelude::*;

use crate::Result;
use crate::patterns::{Pattern, mix};
use crate::report::Planning;

pub const VALUE_SEED: u64 = 1 << 40;
const X_SEED: u64 = 2 << 40;

/// A random number with parts from -1 to 1. kernels.cu has the same.
fn noise<T: Scalar>(seed: u64, index: usize) -> T {
    let part = |part: usize| (mix(seed + part as u64) >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
    let is_complex = T::TYPE == ashlar::ElementType::ComplexF64;
    T::from_complex(if is_complex {
        Complex64::new(part(2 * index), part(2 * index + 1))
    } else {
        part(index).into()
    })
}

/// How Ashlar is called.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Plain,
    Planned,
    Transposed,
}

pub struct Case<T> {
    pub name: String,
    pub call: Call,
    pub shape: BsrShape,
    pub pattern: Arc<Pattern>,
    /// `None` for noise from [`VALUE_SEED`] on, which a GPU can make for itself.
    pub given_values: Option<Vec<T>>,
    /// Whether it is a symmetric matrix of single entries, which a peer may be told.
    pub is_symmetric: bool,
    pub x: Vec<T>,
    reference: Vec<Complex64>,
}

/// Ashlar's side of a case.
pub struct Contender<T: Scalar> {
    matrix: Box<dyn SparseMatrix<T>>,
    plan: Option<SpmvPlan<T>>,
    x: Buffer<T>,
    pub y: Buffer<T>,
    /// Timed once kernels are loaded. For plain calls, that of a plan that may not repack.
    pub planning: Planning,
}

impl<T: Scalar> Contender<T> {
    pub fn run(&self) -> Result<()> {
        let one = T::one().widen();
        let zero = T::zero().widen();
        Ok(match &self.plan {
            Some(plan) => plan.execute(&self.x, &self.y, one, zero, None),
            None => spmv(
                &*self.matrix,
                &self.x,
                &self.y,
                one,
                zero,
                Operation::None,
                None,
            ),
        }?)
    }
}

impl Case<f64> {
    /// A real Matrix Market file, in its suggested blocks or else as it is.
    pub fn from_file(path: &Path, in_blocks: bool) -> Result<Self> {
        let csr = ashlar::read_matrix_market::<f64>(Device::cpu(), path)?;
        if csr.nnz() == 0 {
            return Err(format!("{} has no entries to time", path.display()).into());
        }
        let (height, width) = if in_blocks {
            csr.suggest_block_size()?
        } else {
            (1, 1)
        };
        let bsr = csr.to_bsr(height, width, BlockOrder::RowMajor)?;
        let pattern = Pattern {
            cols: bsr.shape().block_cols,
            offsets: bsr.row_offsets().to_vec()?,
            columns: bsr.col_indices().to_vec()?,
        };
        let stem = path.file_prefix().unwrap_or_default().display();
        let block = (height, width, BlockOrder::RowMajor);
        let name = if height * width > 1 {
            format!("{stem}-{height}x{width}-row-f64")
        } else {
            format!("{stem}-f64")
        };
        Ok(Self::new(
            name,
            Call::Planned,
            Arc::new(pattern),
            block,
            Some(bsr.values().to_vec()?),
        ))
    }
}

impl<T: Scalar> Case<T> {
    pub fn new(
        name: String,
        call: Call,
        pattern: Arc<Pattern>,
        block: (usize, usize, BlockOrder),
        given_values: Option<Vec<T>>,
    ) -> Self {
        let (height, width, order) = block;
        let shape =
            BsrShape::new(pattern.offsets.len() - 1, pattern.cols, height, width).with_order(order);
        let mut case = Self {
            name,
            call,
            shape,
            pattern,
            given_values,
            is_symmetric: false,
            x: Vec::new(),
            reference: Vec::new(),
        };
        let length = if call == Call::Transposed {
            case.rows()
        } else {
            case.cols()
        };
        case.x = (0..length)
            .into_par_iter()
            .map(|index| noise(X_SEED, index))
            .collect();
        case.reference = if call == Call::Transposed {
            case.transposed_product()
        } else {
            case.product()
        };
        case
    }

    fn product(&self) -> Vec<Complex64> {
        let dot = |row| {
            self.entries(row)
                .map(|(column, place)| self.value(place).to_complex() * self.x[column].to_complex())
                .sum()
        };
        (0..self.rows()).into_par_iter().map(dot).collect()
    }

    /// Each thread goes through the whole matrix for its own stretch of y.
    fn transposed_product(&self) -> Vec<Complex64> {
        let mut y = vec![Complex64::ZERO; self.cols()];
        let stretch = self.cols().div_ceil(rayon::current_num_threads());
        y.par_chunks_mut(stretch)
            .enumerate()
            .for_each(|(number, part)| {
                for (row, factor) in self.x.iter().enumerate() {
                    self.entries(row).for_each(|(column, place)| {
                        if let Some(sum) = part.get_mut(column.wrapping_sub(number * stretch)) {
                            *sum += self.value(place).to_complex() * factor.to_complex();
                        }
                    });
                }
            });
        y
    }

    pub fn rows(&self) -> usize {
        self.shape.block_rows * self.shape.row_block_dim
    }

    pub fn cols(&self) -> usize {
        self.shape.block_cols * self.shape.col_block_dim
    }

    pub fn value_count(&self) -> usize {
        self.pattern.columns.len() * self.shape.row_block_dim * self.shape.col_block_dim
    }

    pub fn value(&self, place: usize) -> T {
        self.given_values
            .as_ref()
            .map_or_else(|| noise(VALUE_SEED, place), |values| values[place])
    }

    pub fn values(&self) -> Vec<T> {
        (0..self.value_count())
            .into_par_iter()
            .map(|place| self.value(place))
            .collect()
    }

    /// The columns of one row of the matrix, not of its blocks, each with the place of its value.
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, usize)> {
        let height = self.shape.row_block_dim;
        let width = self.shape.col_block_dim;
        let Pattern {
            offsets, columns, ..
        } = &*self.pattern;
        let (first, step) = if self.shape.order == BlockOrder::RowMajor {
            (row % height * width, 1)
        } else {
            (row % height, height)
        };
        (offsets[row / height] as usize..offsets[row / height + 1] as usize).flat_map(
            move |block| {
                (0..width).map(move |c| {
                    (
                        columns[block] as usize * width + c,
                        block * height * width + first + c * step,
                    )
                })
            },
        )
    }

    fn matrix_bytes(&self) -> usize {
        (self.pattern.offsets.len() + self.pattern.columns.len()) * size_of::<i32>()
            + self.value_count() * size_of::<T>()
    }

    /// The matrix as given, and each vector once.
    pub fn floor_bytes(&self) -> usize {
        self.matrix_bytes() + (self.cols() + self.rows()) * size_of::<T>()
    }

    /// A y of NaNs, so that a row left unwritten shows.
    pub fn poisoned_y(&self, device: Device) -> Result<Buffer<T>> {
        Ok(Buffer::from_slice(
            device,
            &vec![T::from_complex(f64::NAN.into()); self.reference.len()],
        )?)
    }

    /// The relative error of y in the 2-norm.
    pub fn error(&self, y: &Buffer<T>) -> Result<f64> {
        let squares = y
            .to_vec()?
            .into_par_iter()
            .zip(&self.reference)
            .map(|(value, exact)| ((value.to_complex() - exact).norm_sqr(), exact.norm_sqr()));
        let (difference, size) = squares.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        Ok((difference / size.max(f64::MIN_POSITIVE)).sqrt())
    }

    pub fn contender(&self, values: &Buffer<T>) -> Result<Contender<T>> {
        let device = values.device();
        let offsets = Buffer::from_slice(device, &self.pattern.offsets)?;
        let columns = Buffer::from_slice(device, &self.pattern.columns)?;
        let matrix: Box<dyn SparseMatrix<T>> =
            match self.shape.row_block_dim * self.shape.col_block_dim {
                1 => Box::new(CsrMatrix::new(
                    self.rows(),
                    self.cols(),
                    &offsets,
                    &columns,
                    values,
                    None,
                )?),
                _ => Box::new(BsrMatrix::new(
                    self.shape, &offsets, &columns, values, None,
                )?),
            };
        let mut options = SpmvOptions::default();
        options.repack = self.call != Call::Plain;
        options.operation = if self.call == Call::Transposed {
            Operation::Transpose
        } else {
            Operation::None
        };
        SpmvPlan::new(&*matrix, &options)?;
        let start = Instant::now();
        let plan = SpmvPlan::new(&*matrix, &options)?;
        Ok(Contender {
            planning: Planning {
                ms: start.elapsed().as_secs_f64() * 1e3,
                memory: plan.workspace_bytes() as f64 / self.matrix_bytes() as f64,
                description: plan.description(),
            },
            plan: (self.call != Call::Plain).then_some(plan),
            matrix,
            x: Buffer::from_slice(device, &self.x)?,
            y: self.poisoned_y(device)?,
        })
    }
}
