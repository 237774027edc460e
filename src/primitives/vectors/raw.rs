//! The entry points of the vector operations, with the element type erased. They check the caller's
//! arguments.

use num_complex::Complex64;

use super::typed::{Map, Operand, Reduction};
use super::{cpu, cuda};
use crate::device::{Access, Context, IndexCheck, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::primitives::check::first_out_of_range;
use crate::primitives::indices::Gather;
use crate::scalar::{Element, ElementType, Scalar, with_scalar};

fn expect_scalars(parameter: &'static str, vector: &RawBuffer) -> Result<()> {
    match vector.element() {
        element if element.is_scalar() => Ok(()),
        other => Err(Error::argument(
            parameter,
            format!("holds {other}, but must hold real or complex numbers"),
        )),
    }
}

/// Refuses an output that overlaps an input, unless the two have the same elements.
fn expect_same_or_apart(
    parameter: &'static str,
    output: &RawBuffer,
    input: (&str, &RawBuffer, usize),
) -> Result<()> {
    let len = input.2;
    if output.coincides(input.1, len) {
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
        [x, y, result]: [&RawBuffer; 3],
        stream: Option<&Stream>,
    ) -> Result<()> {
        let device = x.device();
        let element = x.element();
        let len = x.len();
        let output = if self == Self::Axpby { "y" } else { "result" };
        expect_scalars("x", x)?;
        y.expect("y", device, element, len)?;
        result.expect(output, device, element, len)?;
        expect_same_or_apart(output, result, ("x", x, len))?;
        expect_same_or_apart(output, result, ("y", y, len))?;
        element.expect_factor(
            if self == Self::Fill {
                "constant"
            } else {
                "alpha"
            },
            factors[0],
        )?;
        element.expect_factor("beta", factors[1])?;
        let accesses = [Access::read(x), Access::read(y), Access::write(result)];
        Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
            with_scalar!(element, |T| {
                let operands = [
                    operand::<T>(cx, x, result, len)?,
                    operand(cx, y, result, len)?,
                ];
                self.run(
                    cx,
                    factors.map(Scalar::from_complex),
                    operands,
                    cx.write(result, len)?,
                )
            })
        })
    }
}

fn operand<'c, T: Element>(
    cx: &'c Context<'_>,
    input: &RawBuffer,
    result: &RawBuffer,
    len: usize,
) -> Result<Operand<'c, T>> {
    if input.coincides(result, len) {
        Ok(Operand::InPlace)
    } else {
        cx.read(input, len).map(Operand::Other)
    }
}

impl Reduction {
    /// With one operand, `y` repeats it.
    pub fn call(self, x: &RawBuffer, y: &RawBuffer, stream: Option<&Stream>) -> Result<Complex64> {
        expect_scalars("x", x)?;
        y.expect("y", x.device(), x.element(), x.len())?;
        Context::run(
            Stream::resolve(stream, x.device())?,
            [x, y].map(Access::read),
            |cx| {
                cx.forbid_capture("bring a sum to the host")?;
                with_scalar!(x.element(), |T| self.run::<T>(
                    cx,
                    cx.read(x, x.len())?,
                    cx.read(y, x.len())?
                ))
            },
        )
    }
}

pub(crate) fn gather(
    source: &RawBuffer,
    indices: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let device = source.device();
    let count = indices.len();
    if source.element() == ElementType::U8 {
        return Err(Error::argument(
            "source",
            "holds bytes, which cannot be gathered",
        ));
    }
    indices.expect("indices", device, ElementType::I32, count)?;
    result.expect("result", device, source.element(), count)?;
    result.expect_apart("result", count, ("source", source, source.len()))?;
    result.expect_apart("result", count, ("indices", indices, count))?;
    let accesses = [
        Access::read(source),
        Access::read(indices),
        Access::write(result),
    ];
    Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
        let order = cx.read(indices, count)?;
        let bound = source.len().min(i32::MAX as usize);
        indices.check_once(IndexCheck::Below(bound), || {
            cx.forbid_capture("check indices; gather by them once before the capture")?;
            let Some((place, index)) = first_out_of_range(cx, order, bound)? else {
                return Ok(0..bound);
            };
            Err(Error::range(
                "indices",
                format!("has {index} at {place}, but source has {bound} elements"),
            ))
        })?;
        let gather = Gather { order, unit: 1 };
        match source.element() {
            ElementType::I32 => gather_buffers::<i32>(cx, gather, source, result),
            ElementType::I64 => gather_buffers::<i64>(cx, gather, source, result),
            scalar => with_scalar!(scalar, |T| gather_buffers::<T>(cx, gather, source, result)),
        }
    })
}

fn gather_buffers<T: Element>(
    cx: &Context<'_>,
    gather: Gather<'_>,
    source: &RawBuffer,
    result: &RawBuffer,
) -> Result<()> {
    gather.run::<T>(
        cx,
        cx.read(source, source.len())?,
        cx.write(result, gather.order.len())?,
    )
}

pub(crate) fn convert(
    source: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let device = source.device();
    let len = source.len();
    let [from, to] = [source, result].map(RawBuffer::element);
    expect_scalars("source", source)?;
    expect_scalars("result", result)?;
    result.expect("result", device, to, len)?;
    if from.is_complex() && !to.is_complex() {
        return Err(Error::argument(
            "result",
            format!("holds {to}, which would lose the imaginary parts"),
        ));
    }
    expect_same_or_apart("result", result, ("source", source, len))?;
    Context::run(
        Stream::resolve(stream, device)?,
        [Access::read(source), Access::write(result)],
        |cx| {
            with_scalar!(from, |A| with_scalar!(to, |B| {
                let source = operand::<A>(cx, source, result, len)?;
                let result = cx.write::<B>(result, len)?;
                match cx.is_gpu() {
                    true => cuda::convert(cx, source, result)?,
                    false => cpu::convert(source, result.host()),
                }
            }));
            Ok(())
        },
    )
}
