//! A product whose pattern is found once.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use num_complex::Complex64;

use super::phases::{Numeric, pattern_of};
use super::{Operands, reading};
use crate::device::{Access, Context, Shared, Stream};
use crate::error::Result;
use crate::matrix::cache::FixedPatterns;
use crate::matrix::check::validate_once;
use crate::matrix::{BsrMatrix, CsrMatrix, Storage, Stored};
use crate::ops::convert::CanonicalRows;
use crate::scalar::{Scalar, with_scalar};

/// The pattern of A B, for factors whose values change and whose patterns do not.
#[derive(Clone)]
pub struct SpgemmPlan<T> {
    raw: Arc<RawSpgemmPlan>,
    element: PhantomData<T>,
}

impl<T: Scalar> SpgemmPlan<T> {
    /// Finds the pattern, and keeps the factors alive.
    pub fn new(a: &CsrMatrix<T>, b: &CsrMatrix<T>) -> Result<Self> {
        Ok(Self {
            raw: Arc::new(RawSpgemmPlan::new(
                Arc::clone(a.storage()),
                Arc::clone(b.storage()),
            )?),
            element: PhantomData,
        })
    }

    /// The matrix that the plan writes. Its values are zero until the first run.
    pub fn matrix(&self) -> CsrMatrix<T> {
        CsrMatrix::from_storage(Arc::clone(&self.raw.product))
    }

    /// Queues the replacing of the matrix's values with those of alpha A B, from the factors'
    /// values as they are now. If a factor's columns are unsorted or repeat, it sorts a copy each
    /// time and waits.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`](crate::Error::InvalidOperation) if the offsets or columns of any
    /// of the three have been written since the plan was made.
    pub fn execute(&self, alpha: T::Sum, stream: Option<&Stream>) -> Result<()> {
        self.raw.execute(alpha.to_complex(), stream)
    }
}

impl<T> fmt::Debug for SpgemmPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SpgemmPlan({:?})", self.raw.product)
    }
}

/// The same for matrices of blocks, whose shapes conform.
#[derive(Clone)]
pub struct BsrSpgemmPlan<T>(SpgemmPlan<T>);

impl<T: Scalar> BsrSpgemmPlan<T> {
    /// Finds the pattern, and keeps the factors alive.
    pub fn new(a: &BsrMatrix<T>, b: &BsrMatrix<T>) -> Result<Self> {
        let raw = RawSpgemmPlan::new(Arc::clone(a.storage()), Arc::clone(b.storage()))?;
        Ok(Self(SpgemmPlan {
            raw: Arc::new(raw),
            element: PhantomData,
        }))
    }

    /// The matrix that the plan writes, in A's block order. Its values are zero until the first run.
    pub fn matrix(&self) -> BsrMatrix<T> {
        BsrMatrix::from_storage(Arc::clone(&self.0.raw.product))
    }

    /// Does what [`SpgemmPlan::execute`] does.
    pub fn execute(&self, alpha: T::Sum, stream: Option<&Stream>) -> Result<()> {
        self.0.execute(alpha, stream)
    }
}

impl<T> fmt::Debug for BsrSpgemmPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "BsrSpgemmPlan({:?})", self.0.raw.product)
    }
}

pub(crate) struct RawSpgemmPlan {
    factors: [Arc<Storage>; 2],
    are_canonical: [bool; 2],
    pub product: Arc<Storage>,
    /// Of the two factors and the product.
    patterns: FixedPatterns<3>,
    /// A [`Shared`] [`Numeric`] of their element type.
    numeric: Box<dyn Any + Send + Sync>,
}

impl RawSpgemmPlan {
    pub fn new(a: Arc<Storage>, b: Arc<Storage>) -> Result<Self> {
        reading(&a, &b, None, None, |cx| {
            with_scalar!(a.element(), |T| Self::analyse::<T>(cx, &a, &b))
        })
    }

    fn analyse<T: Scalar>(cx: &Context<'_>, a: &Arc<Storage>, b: &Arc<Storage>) -> Result<Self> {
        let are_canonical = [
            validate_once(cx, a)?.is_canonical,
            validate_once(cx, b)?.is_canonical,
        ];
        let a_rows = CanonicalRows::<T>::of(cx, a, false)?;
        let b_rows = CanonicalRows::of(cx, b, false)?;
        let operands = Operands {
            a: a_rows.view(),
            b: b_rows.view(),
        };
        let pattern = operands.pattern(cx)?;
        let numeric =
            Numeric::<T>::new(cx, operands, pattern_of(operands.shape(), &pattern), false)?;
        let values = cx.result_of_zeros::<T>(operands.value_count(&pattern))?;
        let product =
            CanonicalRows::owned(operands.shape(), pattern, values).publish(cx, a.format)?;
        cx.synchronize()?;
        Ok(Self {
            factors: [a, b].map(Arc::clone),
            are_canonical,
            patterns: FixedPatterns::of([a, b, &product]),
            product,
            numeric: Box::new(Shared::new(cx.device(), numeric)?),
        })
    }

    pub fn execute(&self, alpha: Complex64, stream: Option<&Stream>) -> Result<()> {
        let [a, b] = &self.factors;
        a.element().expect_factor("alpha", alpha)?;
        let matrices = [&**a, b, &self.product];
        let accesses = matrices
            .into_iter()
            .flat_map(Storage::reads)
            .chain([Access::write(&self.product.values)]);
        Context::run(Stream::resolve(stream, a.device())?, accesses, |cx| {
            self.patterns.expect_unchanged(matrices)?;
            with_scalar!(a.element(), |T| self
                .run::<T>(cx, Scalar::from_complex(alpha)))
        })
    }

    fn run<T: Scalar>(&self, cx: &Context<'_>, alpha: T::Sum) -> Result<()> {
        let rows = |factor: usize| {
            if self.are_canonical[factor] {
                return self.factors[factor].view(cx).map(CanonicalRows::borrowed);
            }
            cx.forbid_capture("sort a factor")?;
            CanonicalRows::of(cx, &self.factors[factor], false)
        };
        let a = rows(0)?;
        let b = rows(1)?;
        let numeric: &Shared<Numeric<T>> = self
            .numeric
            .downcast_ref()
            .expect("the plan has its matrices' element type");
        let values = cx.write(&self.product.values, self.product.value_count())?;
        numeric.read(cx)?.run(
            cx,
            Operands {
                a: a.view(),
                b: b.view(),
            },
            self.product.pattern(cx)?,
            values,
            alpha,
        )
    }
}
