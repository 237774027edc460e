//! The entry points of the vector operations, with the element type erased. They check the caller's
//! arguments.

use num_complex::Complex64;

use super::typed::{Map, Operand, Reduction};
use crate::device::{Access, Context, IndexCheck, RawBuffer, Stream, View};
use crate::error::{Error, Result};
use crate::primitives::check::first_out_of_range;
use crate::primitives::indices::{Gather, Scatter, count_from};
use crate::scalar::{Element, ElementType, Scalar, with_number, with_scalar};

pub(crate) fn expect_scalars(parameter: &'static str, vector: &RawBuffer) -> Result<()> {
    match vector.element() {
        element if element.is_scalar() => Ok(()),
        other => Err(Error::argument(
            parameter,
            format!("holds {other}, but must hold real or complex numbers"),
        )),
    }
}

pub(super) fn expect_numbers(parameter: &'static str, vector: &RawBuffer) -> Result<()> {
    if vector.element() == ElementType::U8 {
        return Err(Error::argument(
            parameter,
            "holds bytes, but must hold numbers",
        ));
    }
    Ok(())
}

pub(super) fn expect_ordered(parameter: &'static str, vector: &RawBuffer) -> Result<()> {
    if vector.element().is_complex() {
        return Err(Error::argument(
            parameter,
            "holds complex numbers, which have no order",
        ));
    }
    expect_scalars(parameter, vector)
}

/// Refuses an output that overlaps an input, unless the two have the same elements.
pub(super) fn expect_same_or_apart(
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
        match self {
            Self::Minimum | Self::Maximum => expect_ordered("x", x)?,
            _ => expect_scalars("x", x)?,
        }
        y.expect("y", device, element, len)?;
        result.expect(output, device, element, len)?;
        let takes_longer = matches!(
            self,
            Self::Fill | Self::Scale | Self::Axpby | Self::Multiply | Self::Divide
        );
        for (parameter, other) in [("y", y), (output, result)] {
            if !takes_longer && other.len() != len {
                let problem = format!("has {} elements, but x has {len}", other.len());
                return Err(Error::argument(parameter, problem));
            }
        }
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

pub(super) fn operand<'c, T: Element>(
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

/// Fills a buffer of integers.
pub(crate) fn fill_integers(x: &RawBuffer, value: i64, stream: Option<&Stream>) -> Result<()> {
    let element = x.element();
    if !matches!(element, ElementType::I32 | ElementType::I64) {
        return Err(Error::argument(
            "x",
            format!("holds {element}, but must hold i32 or i64"),
        ));
    }
    if element == ElementType::I32 && i32::try_from(value).is_err() {
        return Err(Error::range(
            "constant",
            format!("is {value}, which {element} cannot hold"),
        ));
    }
    Context::run(
        Stream::resolve(stream, x.device())?,
        [Access::write(x)],
        |cx| match element {
            ElementType::I32 => count_from(cx, value as i32, 0, cx.write(x, x.len())?),
            _ => count_from(cx, value, 0, cx.write(x, x.len())?),
        },
    )
}

pub(crate) fn gather(
    source: &RawBuffer,
    indices: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let count = indices.len();
    let buffers = [source, indices, result];
    with_checked_indices(
        buffers,
        count,
        ("source", source.len()),
        stream,
        |cx, order| {
            with_number!(source.element(), |T| {
                let gather = Gather { order, unit: 1 };
                gather.run::<T>(cx, cx.read(source, source.len())?, cx.write(result, count)?)
            })
        },
    )
}

pub(crate) fn scatter(
    source: &RawBuffer,
    indices: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let count = indices.len();
    if source.len() != count || count > i32::MAX as usize {
        let problem = format!("has {} elements, but indices has {count}", source.len());
        return Err(Error::argument("source", problem));
    }
    let buffers = [source, indices, result];
    with_checked_indices(
        buffers,
        result.len(),
        ("result", result.len()),
        stream,
        |cx, places| {
            with_number!(source.element(), |T| {
                let scatter = Scatter {
                    places,
                    may_repeat: true,
                };
                scatter.run::<T>(cx, cx.read(source, count)?, cx.write(result, result.len())?)
            })
        },
    )
}

/// Checks the arguments of a gather or a scatter, which writes within the first `written` elements
/// of the result. The indices are places in the buffer that has this name and length.
fn with_checked_indices(
    [source, indices, result]: [&RawBuffer; 3],
    written: usize,
    (indexed, length): (&str, usize),
    stream: Option<&Stream>,
    body: impl FnOnce(&Context<'_>, View<'_, i32>) -> Result<()>,
) -> Result<()> {
    let device = source.device();
    let count = indices.len();
    expect_numbers("source", source)?;
    indices.expect("indices", device, ElementType::I32, count)?;
    result.expect("result", device, source.element(), written)?;
    result.expect_apart("result", written, ("source", source, source.len()))?;
    result.expect_apart("result", written, ("indices", indices, count))?;
    let accesses = [
        Access::read(source),
        Access::read(indices),
        Access::write(result),
    ];
    Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
        let places = cx.read(indices, count)?;
        let bound = length.min(i32::MAX as usize);
        indices.check_once(IndexCheck::Below(bound), || {
            cx.forbid_capture("check indices; gather by them once before the capture")?;
            let Some((place, index)) = first_out_of_range(cx, places, bound)? else {
                return Ok(0..bound);
            };
            let problem = format!("has {index} at {place}, but {indexed} has {bound} elements");
            Err(Error::range("indices", problem))
        })?;
        body(cx, places)
    })
}
