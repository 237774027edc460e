//! Conversions between any two element types but bytes.

use num_complex::Complex64;

use super::raw::{expect_numbers, expect_same_or_apart, operand};
use super::typed::Operand;
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::kernels;
use crate::device::{Access, Context, Pod, RawBuffer, Stream, View, ViewMut};
use crate::error::{Error, Result};
use crate::scalar::{Element, ElementType, Scalar, with_number, with_scalar};

const CHUNK: usize = 1 << 14;

pub(crate) fn convert(
    source: &RawBuffer,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    let device = source.device();
    let len = source.len();
    let [from, to] = [source, result].map(RawBuffer::element);
    expect_numbers("source", source)?;
    expect_numbers("result", result)?;
    result.expect("result", device, to, len)?;
    if from.is_complex() && !to.is_complex() {
        let problem = format!("holds {to}, which would lose the imaginary parts");
        return Err(Error::argument("result", problem));
    }
    expect_same_or_apart("result", result, ("source", source, len))?;
    let accesses = [Access::read(source), Access::write(result)];
    Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
        with_number!(from, |A| with_number!(to, |B| {
            run::<A, B>(
                cx,
                operand(cx, source, result, len)?,
                cx.write(result, len)?,
            )
        }))
    })
}

/// Fills all of `result`.
pub(crate) fn convert_view<A: Element, B: Element>(
    cx: &Context<'_>,
    source: View<'_, A>,
    result: ViewMut<'_, B>,
) -> Result<()> {
    run(cx, Operand::Other(source), result)
}

/// In place, the two types have one size.
fn run<A: Element, B: Element>(
    cx: &Context<'_>,
    source: Operand<'_, A>,
    result: ViewMut<'_, B>,
) -> Result<()> {
    let length = result.len();
    if cx.is_gpu() {
        let (in_place, target) = result.aliased_on_gpu();
        let source = match source {
            Operand::Other(view) => view,
            Operand::InPlace => in_place.cast(),
        };
        return cx.launch(
            length,
            kernels::ConvertVector {
                source,
                length,
                target,
            },
        );
    }
    for_each_chunk(result.host(), CHUNK, |range, chunk| match source {
        Operand::Other(source) => {
            let pairs = chunk.iter_mut().zip(&source.host()[range]);
            pairs.for_each(|(to, &from)| *to = converted(from));
        }
        Operand::InPlace => chunk
            .iter_mut()
            .for_each(|to| *to = converted(same_bytes::<B, A>(*to))),
    });
    Ok(())
}

#[inline(always)]
fn same_bytes<A: Element, B: Element>(value: A) -> B {
    B::from_bytes(value.as_bytes())
}

/// The integer that an element of an integer type is.
#[inline(always)]
pub(super) fn as_integer<A: Element>(value: A) -> Option<i64> {
    match A::TYPE {
        ElementType::I32 => Some(same_bytes::<A, i32>(value).into()),
        ElementType::I64 => Some(same_bytes(value)),
        _ => None,
    }
}

/// An element of any type but bytes, in double precision.
#[inline(always)]
pub(super) fn as_complex<A: Element>(value: A) -> Complex64 {
    match as_integer(value) {
        Some(whole) => (whole as f64).into(),
        None => with_scalar!(A::TYPE, |T| same_bytes::<A, T>(value).to_complex()),
    }
}

#[inline(always)]
fn converted<A: Element, B: Element>(value: A) -> B {
    let whole =
        || as_integer(value).unwrap_or_else(|| as_complex(value).re.round_ties_even() as i64);
    match B::TYPE {
        ElementType::I32 => same_bytes(whole().clamp(i32::MIN.into(), i32::MAX.into()) as i32),
        ElementType::I64 => same_bytes(whole()),
        scalar => with_scalar!(scalar, |T| {
            same_bytes(T::narrow(Scalar::from_complex(as_complex(value))))
        }),
    }
}
