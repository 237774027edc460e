//! A product whose pattern is found once.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use num_complex::Complex64;

use super::{Factors, Numeric, begin};
use crate::device::{Stream, Use, Work};
use crate::error::{Error, Result};
use crate::matrix::{CsrMatrix, Format, Storage, Stored, check};
use crate::ops::convert::Rows;
use crate::scalar::Scalar;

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
            raw: Arc::new(RawSpgemmPlan::new(Arc::clone(a.storage()), Arc::clone(b.storage()))?),
            element: PhantomData,
        })
    }

    /// The matrix that the plan writes. Its values are zero until the first run.
    pub fn matrix(&self) -> CsrMatrix<T> {
        CsrMatrix::from_storage(Arc::clone(&self.raw.product))
    }

    /// Queues the replacing of the matrix's values with those of alpha A B, from the factors' values as they are
    /// now. If a factor's columns are unsorted or repeat, it sorts a copy each time and waits.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the offsets or columns of any of the three have been written since the plan
    /// was made.
    pub fn execute(&self, alpha: T::Sum, stream: Option<&Stream>) -> Result<()> {
        self.raw.execute(alpha.to_complex(), stream)
    }
}

impl<T> fmt::Debug for SpgemmPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SpgemmPlan({:?})", self.raw.product)
    }
}

pub(crate) struct RawSpgemmPlan {
    factors: [Arc<Storage>; 2],
    are_canonical: [bool; 2],
    pub product: Arc<Storage>,
    /// Of the factors' patterns and the product's.
    versions: [[u64; 2]; 3],
    numeric: Numeric,
}

impl RawSpgemmPlan {
    pub fn new(a: Arc<Storage>, b: Arc<Storage>) -> Result<Self> {
        let work = begin(&a, &b, None, None)?;
        let are_canonical = [check::survey(&a, &work)?, check::survey(&b, &work)?];
        let rows =
            Factors { a: &Rows::of(&a, false, &work)?, b: &Rows::of(&b, false, &work)? }.pattern(&work)?;
        // SAFETY: the range is the new buffer.
        unsafe { work.zero(rows.values.address(), rows.values.bytes())? };
        let (numeric, product) = (Numeric::new(&rows, false, &work)?, rows.publish(Format::Csr, &work)?);
        let versions = [&a, &b, &product].map(|matrix| matrix.pattern_version());
        drop(work);
        Ok(Self { factors: [a, b], are_canonical, product, versions, numeric })
    }

    pub fn execute(&self, alpha: Complex64, stream: Option<&Stream>) -> Result<()> {
        let ([a, b], product) = (&self.factors, &*self.product);
        a.element().expect_factor("alpha", alpha)?;
        let own = [
            Use::write(&product.values),
            Use::read(self.numeric.table().unwrap_or(&product.offsets)),
            Use::read(&product.offsets),
        ];
        let mut uses = [a.reads(), b.reads(), product.reads(), own];
        let work = Work::begin(Stream::resolve(stream, a.device())?, uses.as_flattened_mut())?;
        if [&**a, b, product].map(Storage::pattern_version) != self.versions {
            return Err(Error::InvalidOperation(
                "a pattern has been written since the plan was made; make a new plan".into(),
            ));
        }
        let rows = |factor: usize| match self.are_canonical[factor] {
            true => Ok(Rows::borrowed(&self.factors[factor])),
            false => work
                .forbid_capture("sort a factor")
                .and_then(|()| Rows::of(&self.factors[factor], false, &work)),
        };
        self.numeric.run(Factors { a: &rows(0)?, b: &rows(1)? }, &Rows::borrowed(product), alpha, &work)?;
        work.finish()
    }
}
