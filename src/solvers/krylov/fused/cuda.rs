//! The launches of kernels/solvers/krylov.cuh.

use std::marker::PhantomData;

use crate::device::Context;
use crate::device::cuda::table::{Kernel, MAX_THREADS, WARP};
use crate::device::cuda::{Launch, PlainKernel, Shape, instance, kernels};
use crate::error::{Error, Result};
use crate::scalar::Scalar;

/// The bytes of each vector that a thread block takes at a time.
const TILE_BYTES: usize = 32 * MAX_THREADS;

/// The thread blocks that fit a multiprocessor.
const RESIDENT_BLOCKS: usize = kernels::KRYLOV_UPDATE.resident_blocks.unwrap();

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
        let shape = Shape::blocks(tiles.min(RESIDENT_BLOCKS * cx.limits().multiprocessors));
        let prepare_on = |shape: Shape, kernel| {
            let mut launch = cx.prepare(kernel, shape)?.overlapping();
            launch.grid.num_blocks.z = columns as u32;
            Ok::<_, Error>(launch)
        };
        let prepare = |family| prepare_on(shape, instance::<T>(family));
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

    /// The thread blocks that share a vector.
    pub fn blocks(&self) -> usize {
        self.dot.grid.num_blocks.x as usize
    }

    pub fn project(&self, basis_vectors: usize) -> Launch {
        let mut launch = self.project;
        launch.grid.num_blocks.y = basis_vectors.div_ceil(BASIS_VECTORS_PER_BLOCK) as u32;
        launch
    }
}
