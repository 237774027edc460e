//! The convert suite. Ashlar's time includes making its result and its scratch; the peer's does
//! not.

use ashlar::{BlockOrder, BsrMatrix, BsrShape, Buffer, CsrMatrix, Element, Scalar, SparseMatrix};

use super::cusparse::Matrix;
use super::cusparse_convert::{Conversion, Converter};
use super::{Gpu, address};
use crate::Result;
use crate::patterns::{Generator, Pattern};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

pub const BLOCK_DIM: usize = 3;

pub fn copy<T: Element>(buffer: &Buffer<T>) -> Result<Buffer<T>> {
    let copy = Buffer::zeros(buffer.device(), buffer.len())?;
    copy.copy_from(buffer, None)?;
    Ok(copy)
}

impl<T: Scalar> Matrix<T> {
    pub fn of_csr(a: &CsrMatrix<T>) -> Self {
        Self {
            shape: BsrShape::new(a.rows(), a.cols(), 1, 1),
            offsets: a.row_offsets(),
            columns: a.col_indices(),
            values: a.values(),
        }
    }

    pub fn of_bsr(a: &BsrMatrix<T>) -> Self {
        Self {
            shape: a.shape(),
            offsets: a.row_offsets(),
            columns: a.col_indices(),
            values: a.values(),
        }
    }

    pub fn copied(&self) -> Result<Self> {
        Ok(Self {
            shape: self.shape,
            offsets: copy(&self.offsets)?,
            columns: copy(&self.columns)?,
            values: copy(&self.values)?,
        })
    }

    pub fn addresses(&self) -> [u64; 3] {
        [
            address(&self.offsets),
            address(&self.columns),
            address(&self.values),
        ]
    }

    /// Ashlar's own copy, which stays unexposed.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        let Self {
            shape,
            offsets,
            columns,
            values,
        } = self.copied()?;
        Ok(CsrMatrix::new(
            shape.block_rows,
            shape.block_cols,
            &offsets,
            &columns,
            &values,
            None,
        )?)
    }
}

impl Gpu {
    pub fn convert(&self, runner: &mut Runner) -> Result<()> {
        for generator in [Generator::Fem3(80), Generator::Rmat(20)] {
            let pattern = runner.pattern(generator);
            self.convert_as::<f32>(runner, &generator.name(), &pattern)?;
            self.convert_as::<f64>(runner, &generator.name(), &pattern)?;
        }
        runner.report.summarise();
        Ok(())
    }

    /// A pattern with random values.
    pub fn upload<T: Scalar>(&self, pattern: &Pattern) -> Result<Matrix<T>> {
        let device = self.stream.device();
        Ok(Matrix {
            shape: BsrShape::new(pattern.offsets.len() - 1, pattern.cols, 1, 1),
            offsets: Buffer::from_slice(device, &pattern.offsets)?,
            columns: Buffer::from_slice(device, &pattern.columns)?,
            values: self.noise(pattern.columns.len())?,
        })
    }

    fn convert_as<T: Scalar>(
        &self,
        runner: &mut Runner,
        name: &str,
        pattern: &Pattern,
    ) -> Result<()> {
        let source = self.upload::<T>(pattern)?;
        let count = pattern.columns.len();
        let device = self.stream.device();
        let rows = source.shape.block_rows;
        let cols = source.shape.block_cols;
        let expected = self.audit(&source, false)?;
        // In a list, the first array has each entry's row.
        let list = Matrix {
            offsets: Buffer::zeros(device, count)?,
            ..source.copied()?
        };
        self.launch(
            c"shuffle",
            &[
                &source.addresses()[..],
                &list.addresses(),
                &[rows as u64, size_of::<T>() as u64 / 4],
            ]
            .concat(),
        )?;
        let own_list = list.copied()?;
        let csr = source.to_csr()?;
        let bsr = csr.to_bsr(BLOCK_DIM, BLOCK_DIM, BlockOrder::RowMajor)?;
        let blocks = Matrix::of_bsr(&bsr).copied()?;

        for (step, conversion, input) in [
            ("triplets", Conversion::Triplets, &list),
            ("transpose", Conversion::Transpose, &source),
            ("to-bsr", Conversion::ToBsr, &source),
            ("from-bsr", Conversion::FromBsr, &blocks),
        ] {
            let case = format!("{name}-{step}-{}", T::TYPE);
            if !case.contains(&runner.only) {
                continue;
            }
            let run = || -> Result<Matrix<T>> {
                let Matrix {
                    offsets: row_indices,
                    columns,
                    values,
                    ..
                } = &own_list;
                Ok(match conversion {
                    Conversion::Triplets => Matrix::of_csr(&CsrMatrix::from_triplet_buffers(
                        rows,
                        cols,
                        row_indices,
                        columns,
                        values,
                        None,
                    )?),
                    Conversion::Transpose => Matrix::of_csr(&csr.transpose()?),
                    Conversion::ToBsr => {
                        Matrix::of_bsr(&csr.to_bsr(BLOCK_DIM, BLOCK_DIM, BlockOrder::RowMajor)?)
                    }
                    Conversion::FromBsr => Matrix::of_csr(&bsr.to_csr()?),
                })
            };
            let ms = long_call(&self.stream, || Ok(()), || run().map(drop))?;
            let own = run()?;
            let judge =
                |result: &Matrix<T>| self.audit(result, conversion == Conversion::Transpose);
            let error = f64::from(judge(&own)? != expected);
            let mut ways = Vec::new();
            for (cusparse, &name) in self
                .cusparse
                .iter()
                .flat_map(|peer| conversion.ways().iter().map(move |way| (peer, way)))
            {
                let (ms, result) = Converter {
                    cusparse,
                    stream: &self.stream,
                    input,
                    like: &own,
                }
                .time(name)?;
                let [hash, disorder] = judge(&result)?;
                // A way that leaves its columns unsorted is shown, but does a smaller job.
                ways.push(Way {
                    name,
                    ms,
                    error: f64::from(hash != expected[0]),
                    is_peer: disorder == 0,
                });
            }
            runner.report.add(
                "convert",
                Measurement {
                    case,
                    device,
                    ms,
                    error,
                    floor_ms: None,
                    plan: None,
                    ways,
                },
            )?;
        }
        Ok(())
    }

    /// A hash of the nonzeros and their places, and the number of columns that are out of order.
    fn audit<T: Scalar>(&self, matrix: &Matrix<T>, transposed: bool) -> Result<[i64; 2]> {
        let findings = Buffer::<i64>::zeros(self.stream.device(), 2)?;
        let sizes = [
            matrix.shape.block_rows,
            matrix.shape.row_block_dim,
            size_of::<T>() / 4,
            transposed.into(),
        ];
        self.launch(
            c"audit",
            &[
                &matrix.addresses()[..],
                &sizes.map(|size| size as u64),
                &[address(&findings)],
            ]
            .concat(),
        )?;
        let findings = findings.to_vec()?;
        Ok([findings[0], findings[1]])
    }
}
