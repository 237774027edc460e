//! The three passes over vectors that every method is made of, and the device's side of an iteration.
//!
//! A pass takes its factors from the scalars on the device, and leaves its sums to a rule there. Once a rule has
//! stopped the cycle, passes do nothing, so the host can queue iterations ahead without changing a bit of the result.

use num_complex::Complex64;

use super::cpu;
use super::rules::{R, Rule, Scalars, Slot};
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS};
use crate::device::cuda::{Launch, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::scalar::ElementType;
use crate::solvers::with_solvable;

/// Vectors have a multiple of this many elements, so that each starts on a cache line.
pub(super) const GRAIN: usize = 32;

/// The bytes of each vector that a thread block takes at a time, and the thread blocks that fit a multiprocessor.
const TILE_BYTES: usize = 32 * MAX_THREADS;
const RESIDENT_BLOCKS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// In this order, with the parts whose vectors are given:
    ///
    /// ```text
    /// x += a u
    /// y = b y + c w + e s        if `writes_y`; with `scales_w`, d w stands for w
    /// z = d y
    /// sums: y* y, and t* y or else y* d y
    /// ```
    ///
    /// Products with d are by element, and d is ones if it is not given. At most one of s and t is given.
    Update,
    /// The coefficients become V* y, where V is the first `count` vectors from w on. They also replace column
    /// `count - 1` of R, or with `adds` are added to it.
    Project,
    /// y -= V times the coefficients. The sum is y* y.
    Subtract,
}

/// Mirrors `Pass` in kernels/krylov/passes.cuh. A vector is an address, or 0. Only u may be another of them.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Pass {
    pub x: usize,
    pub u: usize,
    pub y: usize,
    pub w: usize,
    pub s: usize,
    pub t: usize,
    pub d: usize,
    pub z: usize,
    pub scalars: usize,
    pub partials: usize,
    pub len: usize,
    pub a: Slot,
    pub b: Slot,
    pub c: Slot,
    pub e: Slot,
    pub rule: Rule,
    pub writes_y: i32,
    pub scales_w: i32,
    /// Whether it runs even after the cycle has stopped.
    pub always: i32,
    pub count: i32,
    pub adds: i32,
    pub line: i32,
}

/// The scalars, and room for the sums of each task or thread block.
pub(super) struct Passes {
    scalars: RawBuffer,
    partials: RawBuffer,
    element: ElementType,
    len: usize,
    line: usize,
    /// For each kind, on a GPU.
    launches: Vec<Launch>,
}

impl Passes {
    /// For vectors of `len` elements, and a basis of up to `columns` of them.
    pub fn new(element: ElementType, len: usize, columns: usize, work: &Work<'_>) -> Result<Self> {
        let (mut parts, mut launches) = (len.div_ceil(cpu::TASK), Vec::new());
        if let Some(queue) = work.queue() {
            parts = (len * element.size())
                .div_ceil(TILE_BYTES)
                .min(RESIDENT_BLOCKS * queue.limits().multiprocessors);
            for family in [Family::KrylovUpdate, Family::KrylovProject, Family::KrylovSubtract] {
                let function = queue.function(Kernel::Typed(family, kernel_value(element)))?;
                launches.push(Launch {
                    overlaps: true,
                    ..Launch::new(function, parts * MAX_THREADS, MAX_THREADS)?
                });
            }
        }
        let (line, numbers) = (columns + 1, |count| {
            work.temporary(ElementType::ComplexF64, count).map(|numbers| numbers.keep())
        });
        let scalars = numbers(size_of::<Scalars>() / size_of::<Complex64>() + (R + columns) * line)?;
        Ok(Self { scalars, partials: numbers(parts * line.max(2))?, element, len, line, launches })
    }

    /// Starts a cycle. It waits for the device.
    pub fn reset(&self, scalars: Scalars, work: &Work<'_>) -> Result<()> {
        // SAFETY: the buffer has room, and this waits for the copy.
        unsafe { work.copy(self.scalars.address(), &raw const scalars as usize, size_of::<Scalars>())? };
        work.stream().synchronize()
    }

    /// It waits for the device.
    pub fn read(&self, work: &Work<'_>) -> Result<Scalars> {
        let mut scalars = Scalars::new(0.0, 0);
        // SAFETY: only `reset` and the rules write the scalars, and this waits for the copy.
        unsafe { work.copy(&raw mut scalars as usize, self.scalars.address(), size_of::<Scalars>())? };
        work.stream().synchronize().map(|()| scalars)
    }

    /// # Safety
    /// The vectors have this length and type, start on multiples of the grain, and are the turn's alone. A cycle has
    /// started, and has not filled the basis.
    pub unsafe fn run(&self, kind: Kind, pass: Pass, work: &Work<'_>) -> Result<()> {
        let (scalars, partials) = (self.scalars.address(), self.partials.address());
        let pass = Pass { scalars, partials, len: self.len, line: self.line as i32, ..pass };
        let Some(queue) = work.queue() else {
            // SAFETY: the caller's promises.
            with_solvable!(self.element, T => unsafe { cpu::run::<T>(kind, &pass) });
            return Ok(());
        };
        let mut launch = self.launches[kind as usize];
        if kind == Kind::Project {
            launch.grid.num_blocks.y = (pass.count as u32).div_ceil(4);
        }
        // SAFETY: as above.
        unsafe { queue.launch(&launch, &pass) }
    }
}
