//! The entry points, with the element type erased. They check the caller's arguments.

use num_complex::Complex64;

use super::{Combination, MOST_COLUMNS, combine_columns, inner_products, orthonormal};
use crate::device::{Access, Context, Stream};
use crate::error::{Error, Result};
use crate::matrix::RawDense;
use crate::scalar::{Scalar, with_scalar};

pub(crate) fn multiply(
    [a, b, c]: [&RawDense; 3],
    factors: [Complex64; 2],
    takes_adjoint: bool,
    stream: Option<&Stream>,
) -> Result<()> {
    let device = a.buffer.device();
    let element = a.buffer.element();
    let (rows, depth) = if takes_adjoint {
        (a.cols, a.rows)
    } else {
        (a.rows, a.cols)
    };
    b.buffer.expect("b", device, element, 0)?;
    c.buffer.expect("c", device, element, 0)?;
    b.expect_sizes("b", depth, b.cols)?;
    c.expect_sizes("c", rows, b.cols)?;
    c.buffer
        .expect_apart("c", c.extent(), ("a", &a.buffer, a.extent()))?;
    c.buffer
        .expect_apart("c", c.extent(), ("b", &b.buffer, b.extent()))?;
    element.expect_factor("alpha", factors[0])?;
    element.expect_factor("beta", factors[1])?;
    let accesses = [
        Access::read(&a.buffer),
        Access::read(&b.buffer),
        Access::write(&c.buffer),
    ];
    Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
        if c.extent() == 0 {
            return Ok(());
        }
        with_scalar!(element, |T| {
            let operands = [a.read::<T>(cx)?, b.read(cx)?];
            let c = c.write::<T>(cx)?;
            match takes_adjoint {
                true => inner_products(cx, operands, factors, c),
                false => combine_columns(
                    cx,
                    Combination::Of(operands),
                    factors.map(Scalar::from_complex),
                    c,
                ),
            }
        })
    })
}

pub(crate) fn orthonormalize(a: &RawDense, stream: Option<&Stream>) -> Result<()> {
    if a.cols > a.rows.min(MOST_COLUMNS) {
        let problem = format!(
            "is {} x {}, but may have no more columns than rows, and at most {MOST_COLUMNS}",
            a.rows, a.cols
        );
        return Err(Error::argument("a", problem));
    }
    let stream = Stream::resolve(stream, a.buffer.device())?;
    Context::run_and_wait(stream, [Access::write(&a.buffer)], |cx| {
        cx.forbid_capture("orthonormalise")?;
        if a.cols == 0 {
            return Ok(());
        }
        with_scalar!(a.buffer.element(), |T| orthonormal::orthonormalize::<T>(
            cx,
            a.write(cx)?
        ))
    })
}
