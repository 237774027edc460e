//! The forms in which a user of cuSPARSE can hold a matrix, and the products that each allows.

use ashlar::{BlockOrder, BsrShape, Buffer, Scalar};

use super::cusparse::{Matrix, Routine};
use super::{Gpu, address};
use crate::Result;

/// The rows of a slice of ELL.
const SLICE_HEIGHTS: [(&str, usize); 2] = [("cusparse-sell32", 32), ("cusparse-sell128", 128)];

/// Sliced ELL is left out if padding would make it more than so many times as large.
const MOST_PADDING: usize = 3;

/// A way to multiply, and the matrix in the form that it takes.
pub struct Form<T> {
    pub name: &'static str,
    pub routine: Routine,
    pub matrix: Matrix<T>,
}

fn forms_of<T: Scalar>(matrix: &Matrix<T>, routines: [(&'static str, Routine); 2]) -> [Form<T>; 2] {
    routines.map(|(name, routine)| Form {
        name,
        routine,
        matrix: matrix.clone(),
    })
}

impl Gpu {
    /// The given blocks, and CSR. If the peer `may_convert`, also sliced ELL, and any dense blocks
    /// that CSR holds, in both orders.
    pub fn peer_forms<T: Scalar>(
        &self,
        given: &Matrix<T>,
        may_convert: bool,
    ) -> Result<Vec<Form<T>>> {
        let by_rows = [
            ("cusparse-bsr", Routine::GenericBsr),
            ("cusparse-bsrmv", Routine::LegacyBsr),
        ];
        let by_columns = [
            ("cusparse-bsr-col", Routine::GenericBsr),
            ("cusparse-bsrmv-col", Routine::LegacyBsr),
        ];
        let csr = self.as_csr(given)?;
        let mut forms = Vec::from(forms_of(
            &csr,
            [
                ("cusparse-csr1", Routine::Csr(2)),
                ("cusparse-csr2", Routine::Csr(3)),
            ],
        ));
        if given.values.len() > given.columns.len() {
            forms.extend(forms_of(given, by_rows));
        } else if may_convert {
            let own = csr.to_csr()?;
            let (height, width) = own.suggest_block_size()?;
            for (order, routines) in [
                (BlockOrder::RowMajor, by_rows),
                (BlockOrder::ColumnMajor, by_columns),
            ] {
                if height == width && height > 1 {
                    forms.extend(forms_of(
                        &Matrix::of_bsr(&own.to_bsr(height, width, order)?),
                        routines,
                    ));
                }
            }
        }
        for (name, height) in SLICE_HEIGHTS.into_iter().filter(|_| may_convert) {
            let routine = Routine::SlicedEll {
                height,
                entries: csr.values.len(),
            };
            forms.extend(self.sliced_ell(&csr, height)?.map(|matrix| Form {
                name,
                routine,
                matrix,
            }));
        }
        Ok(forms)
    }

    pub fn as_csr<T: Scalar>(&self, matrix: &Matrix<T>) -> Result<Matrix<T>> {
        if matrix.values.len() > matrix.columns.len() {
            self.expand(matrix)
        } else {
            Ok(matrix.clone())
        }
    }

    /// Its offsets are those of the slices.
    fn sliced_ell<T: Scalar>(&self, csr: &Matrix<T>, height: usize) -> Result<Option<Matrix<T>>> {
        let device = self.stream.device();
        let lengths = Vec::from_iter(
            csr.offsets
                .to_vec()?
                .windows(2)
                .map(|ends| ends[1] - ends[0]),
        );
        let mut places = 0;
        let mut offsets = vec![0];
        for slice in lengths.chunks(height) {
            places += height * slice.iter().copied().fold(0, i32::max) as usize;
            offsets.push(places as i32);
        }
        if places > (MOST_PADDING * csr.values.len()).min(i32::MAX as usize) {
            return Ok(None);
        }
        let ell = Matrix {
            shape: csr.shape,
            offsets: Buffer::from_slice(device, &offsets)?,
            columns: Buffer::zeros(device, places)?,
            values: Buffer::zeros(device, places)?,
        };
        let sizes = [lengths.len(), height, size_of::<T>() / 2].map(|size| size as u64);
        self.launch(
            c"slice",
            &[csr.addresses(), ell.addresses(), sizes].concat(),
        )?;
        Ok(Some(ell))
    }

    pub fn expand<T: Scalar>(&self, bsr: &Matrix<T>) -> Result<Matrix<T>> {
        let device = self.stream.device();
        let count = bsr.values.len();
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = bsr.shape;
        let shape = BsrShape::new(
            bsr.shape.block_rows * height,
            bsr.shape.block_cols * width,
            1,
            1,
        );
        let offsets = Buffer::zeros(device, shape.block_rows + 1)?;
        let columns = Buffer::zeros(device, count)?;
        let csr = Matrix {
            shape,
            offsets,
            columns,
            values: Buffer::zeros(device, count)?,
        };
        let arrays = [bsr, &csr].map(|matrix| {
            [
                address(&matrix.offsets),
                address(&matrix.columns),
                address(&matrix.values),
            ]
        });
        let sizes = [
            shape.block_rows,
            height,
            width,
            usize::from(bsr.shape.order == BlockOrder::ColumnMajor),
            size_of::<T>() / 2,
        ];
        self.launch(
            c"expand",
            &[arrays.as_flattened(), &sizes.map(|size| size as u64)].concat(),
        )?;
        Ok(csr)
    }
}
