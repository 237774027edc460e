//! Seeded random values, which are the same on every device.

use num_complex::Complex64;

use super::raw::expect_scalars;
use super::typed::{Map, Operand, axpby};
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::kernels;
use crate::device::{Access, Context, RawBuffer, Stream, ViewMut};
use crate::error::Result;
use crate::scalar::{ElementType, Scalar, with_scalar};

const CHUNK: usize = 1 << 14;

/// What each output adds to the generator's state.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

pub(crate) fn fill_random(x: &RawBuffer, seed: u64, stream: Option<&Stream>) -> Result<()> {
    expect_scalars("x", x)?;
    Context::run(
        Stream::resolve(stream, x.device())?,
        [Access::write(x)],
        |cx| {
            with_scalar!(x.element(), |T| set_random::<T>(
                cx,
                cx.write(x, x.len())?,
                seed
            ))
        },
    )
}

/// Makes each part of each element uniform from 0 to below 1. An element depends on the seed and
/// its place alone.
pub(crate) fn set_random<T: Scalar>(
    cx: &Context<'_>,
    target: ViewMut<'_, T>,
    seed: u64,
) -> Result<()> {
    set_random_from(cx, target, seed, 0)
}

/// The same for a part of a vector, from element `first` on.
pub(crate) fn set_random_from<T: Scalar>(
    cx: &Context<'_>,
    target: ViewMut<'_, T>,
    seed: u64,
    first: usize,
) -> Result<()> {
    // Taking no more bits than the type holds keeps a value from rounding up to 1.
    let bits = match T::TYPE {
        ElementType::BF16 => 8,
        ElementType::F16 => 11,
        ElementType::F32 | ElementType::ComplexF32 => 24,
        _ => 53,
    };
    let state = splitmix64(seed, 0).wrapping_add(STEP.wrapping_mul(2 * first as u64));
    if cx.is_gpu() {
        let length = target.len();
        return cx.launch(
            length,
            kernels::FillRandom {
                state,
                bits,
                length,
                target,
            },
        );
    }
    let fraction = |counter: usize| {
        (splitmix64(state, counter as u64) >> (64 - bits)) as f64 / (1u64 << bits) as f64
    };
    for_each_chunk(target.host(), CHUNK, |range, chunk| {
        for (i, value) in range.zip(chunk) {
            *value = T::from_complex(Complex64::new(fraction(2 * i), fraction(2 * i + 1)));
        }
    });
    Ok(())
}

/// The same from -0.5 to below 0.5. Such vectors are far from parallel to each other.
pub(crate) fn set_centred_random<T: Scalar>(
    cx: &Context<'_>,
    mut target: ViewMut<'_, T>,
    seed: u64,
) -> Result<()> {
    let mut noise = cx.array::<T>(target.len())?;
    set_random(cx, noise.view_mut(), seed)?;
    let half = [T::Sum::from_complex(Complex64::new(0.5, 0.5)); 2];
    Map::Fill.run(cx, half, [Operand::InPlace; 2], target.by_ref())?;
    axpby(cx, 1.0, noise.view(), -1.0, target)
}

/// Output number `counter` of Steele, Lea and Flood's generator.
fn splitmix64(state: u64, counter: u64) -> u64 {
    let z = state.wrapping_add((counter + 1).wrapping_mul(STEP));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}
