//! The least and the greatest element of a real vector.

use super::raw::expect_ordered;
use crate::device::cpu::map_parts;
use crate::device::cuda::kernels;
use crate::device::cuda::table::MAX_THREADS;
use crate::device::{Access, Context, RawBuffer, Stream, View};
use crate::error::Result;
use crate::scalar::{Scalar, with_scalar};

const CHUNK: usize = 1 << 15;
const SIGN: u64 = 1 << 63;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    /// It is NaN if any element is. It waits for the device.
    pub fn call(self, x: &RawBuffer, stream: Option<&Stream>) -> Result<f64> {
        expect_ordered("x", x)?;
        let negates = self == Self::Least;
        let key = Context::run(
            Stream::resolve(stream, x.device())?,
            [Access::read(x)],
            |cx| {
                cx.forbid_capture("bring an element to the host")?;
                with_scalar!(x.element(), |T| greatest_key::<T>(
                    cx,
                    cx.read(x, x.len())?,
                    negates
                ))
            },
        )?;
        let greatest = f64::from_bits(if key & SIGN == 0 { !key } else { key ^ SIGN });
        Ok(if negates { -greatest } else { greatest })
    }
}

/// Keys are integers that sort as the values do, with every NaN last.
fn greatest_key<T: Scalar>(cx: &Context<'_>, x: View<'_, T>, negates: bool) -> Result<u64> {
    if cx.is_gpu() {
        let length = x.len();
        let threads = length.min(8 * MAX_THREADS * cx.limits().multiprocessors);
        let [key] = cx.counters(|greatest| {
            cx.launch(
                threads,
                kernels::GreatestElement {
                    x,
                    length,
                    negates,
                    greatest,
                },
            )
        })?;
        return Ok(key);
    }
    let key = |value: &T| {
        let value = value.to_complex().re;
        let bits = if negates { -value } else { value }.to_bits();
        match bits & SIGN {
            _ if value.is_nan() => u64::MAX,
            0 => bits | SIGN,
            _ => !bits,
        }
    };
    let keys = map_parts(x.host().chunks(CHUNK), |chunk| {
        chunk.iter().map(key).fold(0, u64::max)
    });
    Ok(keys.fold(0, u64::max))
}
