//! The launches of kernels/vectors.

use super::typed::{Map, Operand, Reduction};
use crate::device::cuda::table::MAX_THREADS;
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

const TILE: usize = 4 * MAX_THREADS;

pub(super) fn map<T: Scalar>(
    cx: &Context<'_>,
    map: Map,
    [alpha, beta]: [T::Sum; 2],
    operands: [Operand<'_, T>; 2],
    result: ViewMut<'_, T>,
) -> Result<()> {
    let length = result.len();
    let (in_place, result) = result.aliased_on_gpu();
    let [x, y] = operands.map(|operand| {
        if let Operand::Other(view) = operand {
            view.slice(..length)
        } else {
            in_place
        }
    });
    let (x, y) = match map {
        Map::Fill => Default::default(),
        Map::Scale | Map::Abs | Map::Sqrt | Map::Reciprocal => (x, View::default()),
        _ => (x, y),
    };
    let arguments = kernels::Vectors {
        alpha,
        beta,
        x,
        y,
        result,
        sums: ViewMut::default(),
        length,
        operation: map as usize,
    };
    cx.launch_kernel(
        instance::<T>(kernels::VECTOR_MAP),
        Shape::blocks(length.div_ceil(TILE)),
        &arguments,
    )
}

/// Each thread block's sums.
pub(super) fn reduce<T: Scalar>(
    cx: &Context<'_>,
    reduction: Reduction,
    x: View<'_, T>,
    y: View<'_, T>,
) -> Result<Vec<[f64; 3]>> {
    let length = x.len();
    let blocks = length
        .div_ceil(TILE)
        .clamp(1, 4 * cx.limits().multiprocessors);
    let mut sums = cx.scratch(blocks * size_of::<[f64; 3]>())?;
    let arguments = kernels::Vectors {
        x,
        y: if reduction == Reduction::Dot {
            y.slice(..length)
        } else {
            View::default()
        },
        sums: sums.view_mut().cast(),
        length,
        operation: reduction as usize,
        ..Default::default()
    };
    cx.launch_kernel(
        instance::<T>(kernels::VECTOR_REDUCE),
        Shape::blocks(blocks),
        &arguments,
    )?;
    cx.download(arguments.sums.view().cast())
}
