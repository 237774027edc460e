//! The launches of kernels/solvers/krylov.cuh.

use std::marker::PhantomData;

use crate::device::Context;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, WARP};
use crate::device::cuda::{Launch, PlainKernel, Shape, instance, kernels};
use crate::error::{Error, Result};
use crate::scalar::Scalar;

/// The bytes of each vector that a thread block takes at a time.
const TILE_BYTES: usize = 32 * MAX_THREADS;

/// The vectors of a basis that one thread block projects on.
const BASIS_VECTORS_PER_BLOCK: usize = 4;

pub(super) struct Launches<T> {
    pub dot: Launch,
    pub update: Launch,
    pub advance: Launch,
    project: Launch,
    pub subtract: Launch,
    pub formulas: Launch,
    element: PhantomData<T>,
}

impl<T: Scalar> Launches<T> {
    pub fn new(cx: &Context<'_>, len: usize, columns: usize) -> Result<Self> {
        let tiles = (len * size_of::<T>()).div_ceil(TILE_BYTES);
        let prepare_on = |shape: Shape, kernel| {
            let mut launch = cx.prepare(kernel, shape)?.overlapping();
            launch.grid.num_blocks.z = columns as u32;
            Ok::<_, Error>(launch)
        };
        let prepare = |family: Family| {
            let resident = family.resident_blocks.expect("its launch bounds name them");
            let blocks = tiles.min(resident * cx.limits().multiprocessors);
            prepare_on(Shape::blocks(blocks), instance::<T>(family))
        };
        Ok(Self {
            dot: prepare(kernels::KRYLOV_DOT)?,
            update: prepare(kernels::KRYLOV_UPDATE)?,
            advance: prepare(kernels::KRYLOV_ADVANCE)?,
            project: prepare(kernels::KRYLOV_PROJECT)?,
            subtract: prepare(kernels::KRYLOV_SUBTRACT)?,
            formulas: prepare_on(
                Shape::new(WARP, WARP),
                Kernel::Plain(kernels::KrylovFormulas::KERNEL),
            )?,
            element: PhantomData,
        })
    }

    /// The most thread blocks that share a sum.
    pub fn blocks(&self) -> usize {
        let summing = [self.dot, self.update, self.project, self.subtract];
        let blocks = summing.map(|launch| launch.grid.num_blocks.x as usize);
        blocks.into_iter().fold(0, usize::max)
    }

    pub fn project(&self, basis_vectors: usize) -> Launch {
        let mut launch = self.project;
        launch.grid.num_blocks.y = basis_vectors.div_ceil(BASIS_VECTORS_PER_BLOCK) as u32;
        launch
    }
}
