//! Algebraic multigrid.

use std::ffi::{c_char, c_void};

use interoptopus::ffi;

use super::arguments::{self, Output, host_slice, scalar_type, size, sized_struct};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, lend, on_all_ranks};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::operator::AshlarOperator;
use super::stream::AshlarStream;
use crate::device::RawBuffer;
use crate::matrix::RawDense;
use crate::operator::{expect_solvable, with_solvable};
use crate::solvers::multigrid::{RawMultigrid, RigidBodyModes};

/// A multigrid hierarchy, for a definite matrix or one of convection and diffusion. It keeps its matrix
/// alive. It stays as it is when that gets new values, until it is refreshed.
#[ffi(opaque)]
pub struct AshlarMultigrid {}

impl Handle for AshlarMultigrid {
    type Object = RawMultigrid;
    const NOUN: &'static str = "a multigrid hierarchy";
}

/// What multigrid cannot learn from a matrix. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarMultigridOptions {
    pub struct_size: u64,
    /// Up to 8 columns that the matrix nearly annihilates away from its boundaries, which are copied.
    /// With a null buffer, each of a node's unknowns has a constant.
    pub near_null_space: AshlarDenseView,
    /// The unknowns of a node, up to 8; 0 for the size of the matrix's blocks, or of those that its
    /// entries nearly fill.
    pub block_size: i64,
}

/// The near-null space and the block size.
unsafe fn checked(
    options: *const AshlarMultigridOptions,
) -> Outcome<(Option<RawDense>, Option<usize>)> {
    if options.is_null() {
        return Ok((None, None));
    }
    let options = unsafe { sized_struct("options", options) }?;
    Ok((
        options.near_null_space.optional("near_null_space")?,
        Some(size("block_size", options.block_size)?).filter(|&dim| dim > 0),
    ))
}

/// Sets up a hierarchy, and waits for that. `options` may be null. A matrix that shows itself to be
/// indefinite, such as a saddle point, fails with a message that names the solvers for it.
#[ffi]
pub unsafe fn ashlar_multigrid_create(
    matrix: *const AshlarMatrix,
    options: *const AshlarMultigridOptions,
    stream: *const AshlarStream,
    multigrid: *mut *mut AshlarMultigrid,
) -> i32 {
    guard(|| {
        let multigrid = unsafe { Output::new("multigrid", multigrid) }?;
        let (modes, block_dim) = unsafe { checked(options) }?;
        let matrix = handles::get("matrix", matrix)?;
        let stream = handles::optional("stream", stream)?;
        let raw = RawMultigrid::new(matrix, modes.as_ref(), block_dim, stream.as_deref())?;
        multigrid.give(raw)
    })
}

/// The same for the operator of a matrix, which may be distributed. Each rank then gives its own rows of
/// any near-null space.
#[ffi]
pub unsafe fn ashlar_multigrid_from_operator(
    matrix: *const AshlarOperator,
    options: *const AshlarMultigridOptions,
    stream: *const AshlarStream,
    multigrid: *mut *mut AshlarMultigrid,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        on_all_ranks(matrix.ranks(), || {
            let multigrid = unsafe { Output::new("multigrid", multigrid) }?;
            let (modes, block_dim) = unsafe { checked(options) }?;
            let stream = handles::optional("stream", stream)?;
            let raw =
                RawMultigrid::of_operator(&matrix, modes.as_ref(), block_dim, stream.as_deref())?;
            multigrid.give(raw)
        })
    })
}

/// Takes the matrix's new values. It keeps the aggregates and the patterns of all levels.
#[ffi]
pub fn ashlar_multigrid_refresh(multigrid: *const AshlarMultigrid) -> i32 {
    guard(|| Ok(handles::get("multigrid", multigrid)?.refresh()?))
}

/// Gives the number of levels, the entries of them all over those of the matrix, and the device memory
/// that the hierarchy holds beside the matrix.
#[ffi]
pub unsafe fn ashlar_multigrid_sizes(
    multigrid: *const AshlarMultigrid,
    levels: *mut i64,
    operator_complexity: *mut f64,
    bytes: *mut i64,
) -> i32 {
    guard(|| unsafe {
        let description = handles::get("multigrid", multigrid)?.description();
        let levels = Output::new("levels", levels)?;
        let operator_complexity = Output::new("operator_complexity", operator_complexity)?;
        let bytes = Output::new("bytes", bytes)?;
        levels.set(description.level_count() as i64)?;
        operator_complexity.set(description.operator_complexity())?;
        bytes.set(description.bytes as i64)
    })
}

/// Gives the levels and their sizes, and why coarsening stopped, for people to read. The text lasts
/// until this thread next asks the library for one.
#[ffi]
pub unsafe fn ashlar_multigrid_description(
    multigrid: *const AshlarMultigrid,
    text: *mut *const c_char,
) -> i32 {
    guard(|| {
        let description = handles::get("multigrid", multigrid)?.description();
        unsafe { Output::new("text", text) }?.set(lend(&description.to_string()))
    })
}

/// Destroys a hierarchy's handle. Its operators keep working.
#[ffi]
pub fn ashlar_multigrid_destroy(multigrid: *mut AshlarMultigrid) -> i32 {
    guard(|| handles::destroy("multigrid", multigrid))
}

/// Makes the operator that runs one cycle, to precondition a solver.
#[ffi]
pub unsafe fn ashlar_operator_from_multigrid(
    multigrid: *const AshlarMultigrid,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .give(handles::get("multigrid", multigrid)?.operator()?)
    })
}

/// Gives a new buffer with the translations and rotations of a body, as the near-null space of its
/// stiffness matrix. It is row-major, with 3 columns in 2 dimensions and 6 in 3. The `length`
/// coordinates are on the host, and go node by node. Each node has its displacements. Unless
/// `rotational_unknowns` is 0 it then has its rotations, as in beams and shells. The motions turn about
/// the origin, so each rank can make the rows of its own nodes.
#[ffi]
pub unsafe fn ashlar_rigid_body_modes(
    device: i32,
    element_type: i32,
    coordinates: *const c_void,
    length: i64,
    dimensions: i64,
    rotational_unknowns: i32,
    modes: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let modes = unsafe { Output::new("modes", modes) }?;
        let device = arguments::device(device)?;
        let element = scalar_type(element_type)?;
        expect_solvable(element)?;
        let dimensions = size("dimensions", dimensions)?;
        with_solvable!(element, |T| {
            let coordinates =
                unsafe { host_slice::<T>("coordinates", coordinates.cast(), length) }?;
            let found = RigidBodyModes::new(coordinates, dimensions, rotational_unknowns != 0)?;
            modes.give(RawBuffer::upload(device, &found.values)?)
        })
    })
}
