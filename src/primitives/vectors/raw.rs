//! The vector operations with their element type erased: checked for callers, and unchecked within a turn.

use num_complex::Complex64;

use super::{cpu, cuda};
use crate::device::{RawBuffer, Stream, Use, Work};
use crate::error::{Error, Result};
use crate::primitives::check::{Indices, inspect};
use crate::primitives::indices::Gather;
use crate::scalar::{ElementType, with_scalar};

/// What becomes of x\[i\] and y\[i\].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Map {
    /// alpha.
    Fill,
    /// alpha x.
    Scale,
    /// alpha x + beta y.
    Axpby,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Dot,
    Sum,
    Norm,
}

/// The bounds of the numbers whose squares are summed as they are, and the factor that brings the others near 1.
pub(super) const USUAL: [f64; 2] = [power_of_two(-480), power_of_two(480)];
pub(super) const RESCALE: f64 = power_of_two(600);

/// The exponent is that of a normal number.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

fn expect_scalars(parameter: &'static str, vector: &RawBuffer) -> Result<()> {
    match vector.element() {
        element if element.is_scalar() => Ok(()),
        other => {
            Err(Error::argument(parameter, format!("holds {other}, but must hold real or complex numbers")))
        }
    }
}

/// Refuses an output that overlaps an input, unless the two have the same elements.
fn expect_same_or_apart(
    parameter: &'static str,
    output: &RawBuffer,
    input: (&str, &RawBuffer, usize),
) -> Result<()> {
    let len = input.2;
    if output.extent(len) == input.1.extent(len) {
        Ok(())
    } else {
        output.expect_apart(parameter, len, input)
    }
}

impl Map {
    /// An operand that the operation lacks repeats the one before it.
    pub fn call(
        self,
        factors: [Complex64; 2],
        vectors @ [x, y, result]: [&RawBuffer; 3],
        stream: Option<&Stream>,
    ) -> Result<()> {
        let (device, element, len) = (x.device(), x.element(), x.len());
        let output = if self == Self::Axpby { "y" } else { "result" };
        expect_scalars("x", x)?;
        y.expect("y", device, element, len)?;
        result.expect(output, device, element, len)?;
        expect_same_or_apart(output, result, ("x", x, len))?;
        expect_same_or_apart(output, result, ("y", y, len))?;
        element.expect_factor(if self == Self::Fill { "constant" } else { "alpha" }, factors[0])?;
        element.expect_factor("beta", factors[1])?;
        let work =
            Work::begin(Stream::resolve(stream, device)?, [Use::read(x), Use::read(y), Use::write(result)])?;
        // SAFETY: all was just checked.
        unsafe { self.run(factors, vectors, len, &work)? };
        work.finish()
    }

    /// # Safety
    /// The vectors hold `len` scalars of one type under the turn. The result is an input, or apart from it.
    pub unsafe fn run(
        self,
        factors: [Complex64; 2],
        vectors: [&RawBuffer; 3],
        len: usize,
        work: &Work<'_>,
    ) -> Result<()> {
        let map = if self == Self::Axpby && factors[1] == Complex64::ZERO { Self::Scale } else { self };
        // SAFETY: the caller's promises.
        unsafe {
            match work.queue() {
                Some(queue) => cuda::map(map, factors, vectors, len, queue)?,
                None => {
                    with_scalar!(vectors[0].element(), T => cpu::map::<T>(map, factors, vectors.map(RawBuffer::address), len))
                }
            }
        }
        Ok(())
    }
}

impl Reduction {
    /// With one operand, `y` repeats it.
    pub fn call(self, x: &RawBuffer, y: &RawBuffer, stream: Option<&Stream>) -> Result<Complex64> {
        expect_scalars("x", x)?;
        y.expect("y", x.device(), x.element(), x.len())?;
        let work = Work::begin(Stream::resolve(stream, x.device())?, [x, y].map(Use::read))?;
        work.forbid_capture("bring a sum to the host")?;
        // SAFETY: all was just checked.
        unsafe { self.run(x, y, x.len(), &work) }
    }

    /// # Safety
    /// Both hold `len` scalars of one type, under the turn.
    pub unsafe fn run(self, x: &RawBuffer, y: &RawBuffer, len: usize, work: &Work<'_>) -> Result<Complex64> {
        // SAFETY: the caller's promise.
        let parts = unsafe {
            match work.queue() {
                Some(queue) => cuda::reduce(self, x, y, len, work, queue)?,
                None => {
                    with_scalar!(x.element(), T => cpu::reduce::<T>(self, x.host_slice(len), y.host_slice(len)))
                }
            }
        };
        let sums = [0, 1, 2].map(|i| parts.iter().fold(0.0, |sum, part| sum + part[i]));
        if self != Self::Norm {
            return Ok(Complex64::new(sums[0], sums[1]));
        }
        let [tiny, usual, huge] = sums.map(f64::sqrt);
        Ok((tiny / RESCALE).hypot(usual).hypot(huge * RESCALE).into())
    }
}

pub(crate) fn gather(
    source: &RawBuffer,
    indices: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let (device, count) = (source.device(), indices.len());
    if source.element() == ElementType::U8 {
        return Err(Error::argument("source", "holds bytes, which cannot be gathered"));
    }
    indices.expect("indices", device, ElementType::I32, count)?;
    result.expect("result", device, source.element(), count)?;
    result.expect_apart("result", count, ("source", source, source.len()))?;
    result.expect_apart("result", count, ("indices", indices, count))?;
    let work = Work::begin(
        Stream::resolve(stream, device)?,
        [Use::read(source), Use::read(indices), Use::write(result)],
    )?;
    let bound = source.len().min(i32::MAX as usize);
    indices.remember(("indices", bound), || {
        work.forbid_capture("check indices; gather by them once before the capture")?;
        let held = Indices::Held(&work, indices, count);
        let Some(place) = inspect(held.emptied(), held, bound)?.bad_index else { return Ok([0; 2]) };
        Err(Error::range(
            "indices",
            format!("has {} at {place}, but source has {bound} elements", held.at(place)?),
        ))
    })?;
    // SAFETY: all was just checked.
    unsafe {
        Gather { order: Some(indices.clone()), count, unit: 1, conjugate: false }
            .run(&work, source, result)?
    };
    work.finish()
}

pub(crate) fn convert(source: &RawBuffer, result: &RawBuffer, stream: Option<&Stream>) -> Result<()> {
    let (device, len, [from, to]) = (source.device(), source.len(), [source, result].map(RawBuffer::element));
    expect_scalars("source", source)?;
    expect_scalars("result", result)?;
    result.expect("result", device, to, len)?;
    if from.is_complex() && !to.is_complex() {
        return Err(Error::argument("result", format!("holds {to}, which would lose the imaginary parts")));
    }
    expect_same_or_apart("result", result, ("source", source, len))?;
    let work = Work::begin(Stream::resolve(stream, device)?, [Use::read(source), Use::write(result)])?;
    // SAFETY: all was just checked.
    unsafe {
        match work.queue() {
            Some(queue) => cuda::convert(source, result, queue)?,
            None => {
                with_scalar!(from, A => with_scalar!(to, B => cpu::convert::<A, B>(source.address(), result.address(), len)))
            }
        }
    }
    work.finish()
}
