//! A naive dense matrix in double precision. It shares no code with the library.

use ashlar::{BlockOrder, BsrMatrix, BsrShape, Complex64, CsrMatrix, Scalar, SparseMatrix};

#[derive(Debug, PartialEq)]
pub struct Dense {
    pub rows: usize,
    pub cols: usize,
    entries: Vec<Complex64>,
}

impl Dense {
    pub fn from_arrays<T: Scalar>(
        shape: BsrShape,
        offsets: &[i32],
        columns: &[i32],
        values: &[T],
    ) -> Self {
        let (height, width) = (shape.row_block_dim, shape.col_block_dim);
        let mut dense = Self::from_fn(
            shape.block_rows * height,
            shape.block_cols * width,
            |_, _| 0.0.into(),
        );
        for block_row in 0..shape.block_rows {
            for block in offsets[block_row] as usize..offsets[block_row + 1] as usize {
                for (i, value) in values[block * height * width..][..height * width]
                    .iter()
                    .enumerate()
                {
                    let (r, c) = if shape.order == BlockOrder::RowMajor {
                        (i / width, i % width)
                    } else {
                        (i % height, i / height)
                    };
                    dense.entries[(block_row * height + r) * dense.cols
                        + columns[block] as usize * width
                        + c] += value.to_complex();
                }
            }
        }
        dense
    }

    pub fn from_bsr<T: Scalar>(a: &BsrMatrix<T>) -> Self {
        Self::from_arrays(
            a.shape(),
            &a.row_offsets().to_vec().unwrap(),
            &a.col_indices().to_vec().unwrap(),
            &a.values().to_vec().unwrap(),
        )
    }

    pub fn from_csr<T: Scalar>(a: &CsrMatrix<T>) -> Self {
        let shape = BsrShape::new(a.rows(), a.cols(), 1, 1);
        Self::from_arrays(
            shape,
            &a.row_offsets().to_vec().unwrap(),
            &a.col_indices().to_vec().unwrap(),
            &a.values().to_vec().unwrap(),
        )
    }

    pub fn from_fn(rows: usize, cols: usize, entry: impl Fn(usize, usize) -> Complex64) -> Self {
        Self {
            rows,
            cols,
            entries: (0..rows * cols)
                .map(|i| entry(i / cols, i % cols))
                .collect(),
        }
    }

    /// Zero outside the matrix.
    pub fn at(&self, row: usize, column: usize) -> Complex64 {
        if row < self.rows && column < self.cols {
            self.entries[row * self.cols + column]
        } else {
            0.0.into()
        }
    }

    pub fn times<T: Scalar>(&self, x: &[T]) -> Vec<Complex64> {
        let x: Vec<_> = x.iter().map(|value| value.to_complex()).collect();
        (0..self.rows)
            .map(|row| {
                (0..self.cols)
                    .map(|column| self.at(row, column) * x[column])
                    .sum()
            })
            .collect()
    }
}
