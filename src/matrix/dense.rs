//! Dense matrices, as views of buffers.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use super::{Storage, check_size};
use crate::device::{Buffer, Context, Pod, RawBuffer, View, ViewMut};
use crate::error::{Error, Result};
use crate::scalar::Scalar;

/// How a dense matrix is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DenseLayout {
    /// Column by column.
    #[default]
    ColumnMajor,
    /// Row by row.
    RowMajor,
}

/// A dense matrix in a [`View`] or a [`ViewMut`], from its first element to its last.
#[derive(Clone, Copy)]
pub(crate) struct Dense<V> {
    pub values: V,
    pub rows: usize,
    pub cols: usize,
    /// The distance from one row to the next.
    pub row_step: usize,
    pub col_step: usize,
}

impl<V> Dense<V> {
    /// The same sizes and steps, over other values.
    pub fn with_values<W>(&self, values: W) -> Dense<W> {
        Dense {
            values,
            rows: self.rows,
            cols: self.cols,
            row_step: self.row_step,
            col_step: self.col_step,
        }
    }

    /// The place of an element among the values.
    pub fn place(&self, row: usize, column: usize) -> usize {
        row * self.row_step + column * self.col_step
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            row_step: self.col_step,
            col_step: self.row_step,
            ..self
        }
    }
}

impl<'a, T: Pod> Dense<View<'a, T>> {
    /// Some of the columns of a matrix that has rows. There is at least one.
    pub fn slice_columns(self, columns: Range<usize>) -> Self {
        let last = self.place(self.rows - 1, columns.end - 1);
        Self {
            values: self.values.slice(self.place(0, columns.start)..=last),
            cols: columns.len(),
            ..self
        }
    }

    /// The starts of `cols` vectors of one length, which lie end to end. There is at least one.
    pub fn columns(vectors: View<'a, T>, rows: usize, cols: usize) -> Self {
        let col_step = vectors.len() / cols;
        Self {
            values: vectors.slice(..(cols - 1) * col_step + rows),
            rows,
            cols,
            row_step: 1,
            col_step,
        }
    }
}

impl<'a, T: Pod> Dense<ViewMut<'a, T>> {
    /// Some columns of a matrix that has rows.
    pub fn slice_columns(&mut self, columns: Range<usize>) -> Dense<ViewMut<'_, T>> {
        let places = self.place(0, columns.start)..=self.place(self.rows - 1, columns.end - 1);
        let whole = self.by_ref();
        Dense {
            values: whole.values.slice(places),
            cols: columns.len(),
            ..whole
        }
    }

    pub fn columns_mut(vectors: ViewMut<'a, T>, rows: usize, cols: usize) -> Self {
        let col_step = vectors.len() / cols;
        Self {
            values: vectors.slice(..(cols - 1) * col_step + rows),
            rows,
            cols,
            row_step: 1,
            col_step,
        }
    }

    pub fn view(&self) -> Dense<View<'_, T>> {
        self.with_values(self.values.view())
    }

    /// Lends the matrix out for a shorter time.
    pub fn by_ref(&mut self) -> Dense<ViewMut<'_, T>> {
        let sizes = self.with_values(());
        sizes.with_values(self.values.by_ref())
    }
}

/// A dense matrix with its element type erased. Its buffer is long enough, and holds scalars.
#[derive(Clone)]
pub(crate) struct RawDense {
    pub buffer: RawBuffer,
    pub rows: usize,
    pub cols: usize,
    pub layout: DenseLayout,
    /// From the start of one line to the next. Lines are columns or rows, as the layout says.
    pub stride: usize,
}

impl RawDense {
    pub fn new(
        buffer: &RawBuffer,
        rows: usize,
        cols: usize,
        layout: DenseLayout,
        stride: Option<usize>,
    ) -> Result<Self> {
        check_size("rows", rows, 0)?;
        check_size("cols", cols, 0)?;
        let mut dense = Self {
            buffer: buffer.clone(),
            rows,
            cols,
            layout,
            stride: 0,
        };
        let length = dense.lines().1;
        dense.stride = stride.unwrap_or(length);
        if dense.stride < length {
            return Err(Error::range(
                "leading_dimension",
                format!("is {}, but must be at least {length}", dense.stride),
            ));
        }
        if dense.lines().0 <= 1 {
            // Nothing bounds a stride that is never used.
            dense.stride = length;
        }
        if !buffer.element().is_scalar() {
            let problem = format!(
                "holds {}, but must hold real or complex numbers",
                buffer.element()
            );
            return Err(Error::argument("buffer", problem));
        }
        buffer.expect("buffer", buffer.device(), buffer.element(), dense.extent())?;
        Ok(dense)
    }

    /// The first `rows` elements of a buffer, as one column.
    pub fn column(buffer: &RawBuffer, rows: usize) -> Self {
        Self {
            buffer: buffer.clone(),
            rows,
            cols: 1,
            layout: DenseLayout::ColumnMajor,
            stride: rows,
        }
    }

    /// The number of lines, and the length of each.
    pub fn lines(&self) -> (usize, usize) {
        if self.layout == DenseLayout::RowMajor {
            (self.rows, self.cols)
        } else {
            (self.cols, self.rows)
        }
    }

    /// The elements from the first to the last.
    pub fn extent(&self) -> usize {
        match self.lines() {
            (0, _) | (_, 0) => 0,
            (lines, length) => (lines - 1)
                .saturating_mul(self.stride)
                .saturating_add(length),
        }
    }

    /// The distances from one row to the next, and from one column to the next.
    pub fn steps(&self) -> (usize, usize) {
        if self.layout == DenseLayout::RowMajor {
            (self.stride, 1)
        } else {
            (1, self.stride)
        }
    }

    /// For a call that has locked the buffer.
    pub fn read<'c, T: Scalar>(&self, cx: &'c Context<'_>) -> Result<Dense<View<'c, T>>> {
        cx.read(&self.buffer, self.extent())
            .map(|values| self.over(values))
    }

    pub fn write<'c, T: Scalar>(&self, cx: &'c Context<'_>) -> Result<Dense<ViewMut<'c, T>>> {
        cx.write(&self.buffer, self.extent())
            .map(|values| self.over(values))
    }

    fn over<V>(&self, values: V) -> Dense<V> {
        let (row_step, col_step) = self.steps();
        Dense {
            values,
            rows: self.rows,
            cols: self.cols,
            row_step,
            col_step,
        }
    }

    /// The same values as the transpose.
    pub fn transposed(&self) -> Self {
        let layout = if self.layout == DenseLayout::RowMajor {
            DenseLayout::ColumnMajor
        } else {
            DenseLayout::RowMajor
        };
        Self {
            rows: self.cols,
            cols: self.rows,
            layout,
            ..self.clone()
        }
    }

    /// Refuses other sizes than these, and another device or type than those of `matrix`.
    pub fn expect(
        &self,
        parameter: &'static str,
        matrix: &Storage,
        rows: usize,
        cols: usize,
    ) -> Result<()> {
        self.expect_sizes(parameter, rows, cols)?;
        self.buffer
            .expect(parameter, matrix.device(), matrix.element(), 0)
    }

    pub fn expect_sizes(&self, parameter: &'static str, rows: usize, cols: usize) -> Result<()> {
        if (self.rows, self.cols) != (rows, cols) {
            let problem = format!(
                "is {} x {}, but must be {rows} x {cols}",
                self.rows, self.cols
            );
            return Err(Error::argument(parameter, problem));
        }
        Ok(())
    }
}

/// A dense matrix in a buffer, which it shares.
#[derive(Clone)]
pub struct DenseView<T> {
    raw: RawDense,
    element: PhantomData<T>,
}

impl<T: Scalar> DenseView<T> {
    /// `leading_dimension` is the distance from one column to the next, or for a row-major layout
    /// from one row to the next. Without it they lie end to end.
    pub fn new(
        buffer: &Buffer<T>,
        rows: usize,
        cols: usize,
        layout: DenseLayout,
        leading_dimension: Option<usize>,
    ) -> Result<Self> {
        RawDense::new(buffer.raw(), rows, cols, layout, leading_dimension).map(Self::from_raw)
    }

    /// The buffer that holds the values.
    pub fn buffer(&self) -> Buffer<T> {
        Buffer::from_raw(self.raw.buffer.clone())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.raw.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.raw.cols
    }

    /// Whether columns or rows are contiguous.
    pub fn layout(&self) -> DenseLayout {
        self.raw.layout
    }

    /// The distance from one column to the next, or for a row-major layout from one row to the
    /// next.
    pub fn leading_dimension(&self) -> usize {
        self.raw.stride
    }

    pub(crate) fn from_raw(raw: RawDense) -> Self {
        Self {
            raw,
            element: PhantomData,
        }
    }

    pub(crate) fn raw(&self) -> &RawDense {
        &self.raw
    }
}

impl<T: Scalar> fmt::Debug for DenseView<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} x {} {:?} in {:?}",
            self.rows(),
            self.cols(),
            self.layout(),
            self.buffer()
        )
    }
}
