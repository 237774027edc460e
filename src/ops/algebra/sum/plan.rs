//! A sum whose pattern is found once.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use num_complex::Complex64;
use num_traits::One;

use super::{Union, expect_factors, expect_same_sizes, have_same_blocks, sum, terms};
use crate::device::{Access, Context, Shared, Stream, ViewMut};
use crate::error::Result;
use crate::matrix::cache::FixedPatterns;
use crate::matrix::check::validate_once;
use crate::matrix::{AnyMatrix, Format, SparseMatrix, Storage};
use crate::ops::algebra::reading;
use crate::ops::convert::CanonicalRows;
use crate::scalar::{Scalar, with_scalar};

/// The pattern of alpha A + beta B, for terms whose values and factors change and whose patterns do
/// not.
#[derive(Clone)]
pub struct MatrixSum<T> {
    raw: Arc<RawMatrixSum>,
    element: PhantomData<T>,
}

impl<T: Scalar> MatrixSum<T> {
    /// Finds the pattern, and keeps the terms alive.
    pub fn new(
        a: &(impl SparseMatrix<T> + ?Sized),
        b: &(impl SparseMatrix<T> + ?Sized),
    ) -> Result<Self> {
        let raw = RawMatrixSum::new([a.storage(), b.storage()].map(Arc::clone))?;
        Ok(Self {
            raw: Arc::new(raw),
            element: PhantomData,
        })
    }

    /// The matrix that the plan writes, which starts as A + B. It is BSR if both are, with blocks of
    /// one shape, and otherwise CSR.
    pub fn matrix(&self) -> AnyMatrix<T> {
        AnyMatrix::from_storage(Arc::clone(&self.raw.sum))
    }

    /// Queues the replacing of the matrix's values with those of alpha A + beta B, from the terms'
    /// values as they are now. A term that is CSC or COO, is unsorted or has repeats is converted
    /// each time.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`](crate::Error::InvalidOperation) if the offsets or columns of any
    /// of the three have been written since the plan was made.
    pub fn execute(&self, alpha: T::Sum, beta: T::Sum, stream: Option<&Stream>) -> Result<()> {
        self.raw
            .execute([alpha, beta].map(Scalar::to_complex), stream)
    }
}

impl<T> fmt::Debug for MatrixSum<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "MatrixSum({:?})", self.raw.sum)
    }
}

pub(crate) struct RawMatrixSum {
    terms: [Arc<Storage>; 2],
    pub sum: Arc<Storage>,
    /// Whether both terms can be read where they lie.
    is_direct: bool,
    patterns: FixedPatterns<3>,
    union: Shared<Union>,
}

impl RawMatrixSum {
    pub fn new([a, b]: [Arc<Storage>; 2]) -> Result<Self> {
        expect_same_sizes(&a, &b)?;
        let format = if have_same_blocks(&a, &b) {
            Format::Bsr
        } else {
            Format::Csr
        };
        reading(&[("a", &a), ("b", &b)], None, |cx| {
            let (union, sum) = with_scalar!(a.element(), |T| {
                let [a, b] = terms::<T>(cx, &a, &b)?;
                let (union, rows) = sum(cx, [a.view(), b.view()], [One::one(); 2])?;
                (union, rows.publish(cx, format)?)
            });
            let is_direct = |term: &Storage| -> Result<bool> {
                let has_rows = matches!(term.format, Format::Csr | Format::Bsr);
                Ok(has_rows && validate_once(cx, term)?.is_canonical)
            };
            cx.synchronize()?;
            Ok(Self {
                is_direct: is_direct(&a)? && is_direct(&b)?,
                patterns: FixedPatterns::of([&a, &b, &sum]),
                terms: [&a, &b].map(Arc::clone),
                sum,
                union: Shared::new(cx.device(), union)?,
            })
        })
    }

    pub fn execute(&self, factors: [Complex64; 2], stream: Option<&Stream>) -> Result<()> {
        let [a, b] = &self.terms;
        expect_factors(a, factors)?;
        let matrices = [&**a, b, &self.sum];
        let reads = matrices.into_iter().flat_map(Storage::reads);
        let accesses = reads.chain([Access::write(&self.sum.values)]);
        Context::run(Stream::resolve(stream, a.device())?, accesses, |cx| {
            self.patterns.expect_unchanged(matrices)?;
            with_scalar!(a.element(), |T| self
                .run::<T>(cx, factors.map(Scalar::from_complex)))
        })
    }

    fn run<T: Scalar>(&self, cx: &Context<'_>, factors: [T::Sum; 2]) -> Result<()> {
        let [a, b] = &self.terms;
        let [a, b] = if self.is_direct {
            [a.view(cx)?, b.view(cx)?].map(CanonicalRows::borrowed)
        } else {
            cx.forbid_capture("convert a term")?;
            terms(cx, a, b)?
        };
        let values = cx.write::<T>(&self.sum.values, self.sum.value_count())?;
        self.union.read(cx)?.run(
            cx,
            [a.view(), b.view()],
            factors,
            ViewMut::default(),
            values,
        )
    }
}
