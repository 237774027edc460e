//! The product of two sparse matrices, C = alpha A B.
//!
//! A symbolic phase counts each row's columns and then lists them, sorted. A numeric phase fills any sorted
//! pattern, so it serves new values and masks too. Each sum runs in the order of A's columns. Scratch grows with
//! the rows, never with the products.

mod cpu;
mod cuda;
mod plan;

use std::sync::Arc;

use num_complex::Complex64;
pub(crate) use plan::RawSpgemmPlan;
pub use plan::SpgemmPlan;

use crate::device::{RawBuffer, Stream, Temporary, Work};
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, CsrMatrix, Format, MAX_INDEX, Storage, Stored};
use crate::ops::convert::{Held, Rows};
use crate::primitives::scan;
use crate::scalar::ElementType::I32;
use crate::scalar::{Scalar, with_scalar};

/// alpha A B, with sorted, unique columns. A sum that cancels stays as a stored zero. It waits for the device.
///
/// # Errors
/// A result of more than 2^31 - 1 entries is refused before it is allocated.
pub fn spgemm<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &CsrMatrix<T>,
    alpha: T::Sum,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    multiply(a.storage(), b.storage(), None, alpha.to_complex(), stream).map(CsrMatrix::from_storage)
}

/// A B at the stored positions of `mask`, whose values play no part. The result has that pattern, sorted, with
/// zeros where A B has no entry. It waits for the device.
pub fn masked_spgemm<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &CsrMatrix<T>,
    mask: &CsrMatrix<T>,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    multiply(a.storage(), b.storage(), Some(mask.storage()), Complex64::ONE, stream)
        .map(CsrMatrix::from_storage)
}

pub(crate) fn multiply(
    a: &Storage,
    b: &Storage,
    mask: Option<&Storage>,
    alpha: Complex64,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    a.element().expect_factor("alpha", alpha)?;
    let work = begin(a, b, mask, stream)?;
    let factors = Factors { a: &Rows::of(a, false, &work)?, b: &Rows::of(b, false, &work)? };
    match mask {
        Some(mask) => factors.masked(Rows::of(mask, false, &work)?, alpha, &work)?,
        None => factors.product(alpha, &work)?,
    }
    .publish(Format::Csr, &work)
}

/// Checks the arguments, and takes a turn that reads them.
fn begin<'a>(
    a: &'a Storage,
    b: &'a Storage,
    mask: Option<&'a Storage>,
    stream: Option<&'a Stream>,
) -> Result<Work<'a>> {
    for (parameter, matrix) in [("a", a), ("b", b), ("mask", mask.unwrap_or(a))] {
        if matrix.format != Format::Csr {
            return Err(Error::argument(parameter, "must be a CSR matrix"));
        }
        matrix.values.expect(parameter, a.device(), a.element(), 0)?;
    }
    if a.cols() != b.rows() {
        return Err(Error::argument("b", format!("has {} rows, but a has {} columns", b.rows(), a.cols())));
    }
    if let Some(mask) = mask.filter(|mask| (mask.rows(), mask.cols()) != (a.rows(), b.cols())) {
        let problem =
            format!("is {} x {}, but the product is {} x {}", mask.rows(), mask.cols(), a.rows(), b.cols());
        return Err(Error::argument("mask", problem));
    }
    let work = Work::begin(
        Stream::resolve(stream, a.device())?,
        [a, b, mask.unwrap_or(a)].map(Storage::reads).as_flattened_mut(),
    )?;
    work.forbid_capture("form a sparse product").map(|()| work)
}

/// A and B in single entries, under the turn. A may be some rows of a matrix, whose offsets do not start at 0.
#[derive(Clone, Copy)]
pub(crate) struct Factors<'s, 'a> {
    pub a: &'s Rows<'a>,
    pub b: &'s Rows<'a>,
}

/// The number of entries in each row of a product.
pub(crate) struct Counted<'a> {
    /// It has one more element, which is zero.
    pub counts: Temporary<'a>,
    total: usize,
    prepared: Prepared<'a>,
}

/// What counting leaves for listing.
enum Prepared<'a> {
    Cpu(cpu::Packed),
    Cuda(cuda::Bins<'a>),
}

impl<'a> Factors<'_, 'a> {
    fn rows(self) -> usize {
        self.a.shape.block_rows
    }

    pub fn count(self, work: &Work<'a>) -> Result<Counted<'a>> {
        let counts = work.result(I32, self.rows() + 1)?;
        // SAFETY: the range is the new buffer.
        unsafe { work.zero(counts.address(), counts.bytes())? };
        let (total, prepared) = match work.queue() {
            Some(queue) => {
                cuda::count(self, &counts, work, queue).map(|(total, bins)| (total, Prepared::Cuda(bins)))?
            }
            None => {
                let packed = cpu::Packed::new(self.b)?;
                (cpu::count(self, &packed, &counts)?, Prepared::Cpu(packed))
            }
        };
        Ok(Counted { counts, total, prepared })
    }

    /// The product with its offsets, and room for the rest.
    fn allocate(self, work: &Work<'a>) -> Result<(Rows<'a>, Prepared<'a>)> {
        let Counted { counts: offsets, total, prepared } = self.count(work)?;
        if total > MAX_INDEX {
            return Err(Error::argument(
                "b",
                format!("gives a product of {total} entries, and a matrix holds at most {MAX_INDEX}"),
            ));
        }
        scan::exclusive(work, &offsets, self.rows() + 1)?;
        let (columns, values) = (work.result(I32, total)?, work.result(self.a.values.element(), total)?);
        Ok((
            Rows::made(
                BsrShape::csr(self.rows(), self.b.shape.block_cols),
                total,
                [offsets, columns, values],
            ),
            prepared,
        ))
    }

    /// The product, with room for its values.
    fn pattern(self, work: &Work<'a>) -> Result<Rows<'a>> {
        let (product, prepared) = self.allocate(work)?;
        match prepared {
            Prepared::Cuda(bins) => {
                bins.list(self, &product, false, work, work.queue().expect("only a GPU bins its rows"))?
            }
            Prepared::Cpu(packed) => cpu::list(self, &packed, &product)?,
        }
        Ok(product)
    }

    /// It waits for the device.
    pub fn product(self, alpha: Complex64, work: &Work<'a>) -> Result<Rows<'a>> {
        let Some(queue) = work.queue() else { return self.fill(self.pattern(work)?, alpha, false, work) };
        let (product, Prepared::Cuda(bins)) = self.allocate(work)? else {
            unreachable!("a GPU bins its rows")
        };
        let run = cuda::Run { factors: self, product: &product, alpha, is_masked: false };
        run.tiny_rows(&bins, queue)?;
        if !bins.are_all_tiny() {
            let schedule = cuda::Schedule::new(&product, work, queue)?;
            bins.list(self, &product, true, work, queue)?;
            run.values(&schedule, Some(&bins), queue).and(work.stream().synchronize())?;
        }
        Ok(product)
    }

    /// The product at the mask's positions. It waits for the device.
    pub fn masked(self, mask: Rows<'a>, alpha: Complex64, work: &Work<'a>) -> Result<Rows<'a>> {
        self.fill(
            Rows { values: Held::Made(work.result(self.a.values.element(), mask.blocks)?), ..mask },
            alpha,
            true,
            work,
        )
    }

    fn fill(self, product: Rows<'a>, alpha: Complex64, is_masked: bool, work: &Work<'a>) -> Result<Rows<'a>> {
        let numeric = Numeric::new(&product, is_masked, work)?;
        numeric.run(self, &product, alpha, work).and(work.stream().synchronize()).map(|()| product)
    }
}

/// How the values of one pattern are computed.
struct Numeric {
    is_masked: bool,
    schedule: Schedule,
}

enum Schedule {
    Cpu(cpu::Schedule),
    Cuda(cuda::Schedule),
}

impl Numeric {
    fn new(product: &Rows<'_>, is_masked: bool, work: &Work<'_>) -> Result<Self> {
        let schedule = match work.queue() {
            Some(queue) => Schedule::Cuda(cuda::Schedule::new(product, work, queue)?),
            None => Schedule::Cpu(cpu::Schedule::new(product)),
        };
        Ok(Self { is_masked, schedule })
    }

    /// The buffer of its own that a run reads, and that has to outlast the run.
    fn table(&self) -> Option<&RawBuffer> {
        if let Schedule::Cuda(schedule) = &self.schedule { Some(&schedule.pieces) } else { None }
    }

    /// Writes the values of the pattern that this was made for.
    fn run<'a>(
        &self,
        factors: Factors<'_, 'a>,
        product: &Rows<'a>,
        alpha: Complex64,
        work: &Work<'_>,
    ) -> Result<()> {
        match (&self.schedule, work.queue()) {
            (Schedule::Cuda(schedule), Some(queue)) => {
                cuda::Run { factors, product, alpha, is_masked: self.is_masked }.values(schedule, None, queue)
            }
            (Schedule::Cpu(schedule), None) => {
                with_scalar!(product.values.element(), T => schedule.run::<T>(factors, product, Scalar::from_complex(alpha), self.is_masked))
            }
            _ => unreachable!("a schedule runs on its own device"),
        }
    }
}
