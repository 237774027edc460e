//! The launches of kernels/solvers/krylov.cuh.

use std::marker::PhantomData;

use crate::device::Context;
use crate::device::cuda::table::MAX_THREADS;
use crate::device::cuda::{Launch, Shape, instance, kernels};
use crate::error::Result;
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
    element: PhantomData<T>,
}

impl<T: Scalar> Launches<T> {
    pub fn new(cx: &Context<'_>, len: usize) -> Result<Self> {
        let tiles = (len * size_of::<T>()).div_ceil(TILE_BYTES);
        let shape = Shape::blocks(tiles.min(RESIDENT_BLOCKS * cx.limits().multiprocessors));
        let prepare = |family| {
            cx.prepare(instance::<T>(family), shape)
                .map(Launch::overlapping)
        };
        Ok(Self {
            dot: prepare(kernels::KRYLOV_DOT)?,
            update: prepare(kernels::KRYLOV_UPDATE)?,
            advance: prepare(kernels::KRYLOV_ADVANCE)?,
            project: prepare(kernels::KRYLOV_PROJECT)?,
            subtract: prepare(kernels::KRYLOV_SUBTRACT)?,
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
