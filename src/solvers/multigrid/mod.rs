//! Algebraic multigrid by smoothed aggregation, after Vaněk, Mandel and Brezina.
//!
//! set_up.rs has the pass down the levels, and cycle/ applies what it leaves.

mod aggregates;
mod centring;
mod coarsening;
mod coarsest;
mod cycle;
mod descent;
mod description;
mod diagonal;
mod finest;
mod galerkin;
mod gathering;
mod ghosts;
mod hierarchy;
mod nodes;
mod prolongator;
mod raw;
mod recipe;
mod restriction;
mod rigid_body;
mod rows;
mod set_up;
mod shared_finest;
mod smoother;
mod spanning;
mod strength;
mod symmetry;
mod tentative;

use std::fmt;
use std::sync::Arc;

pub(crate) use hierarchy::Hierarchy;
pub(crate) use raw::RawMultigrid;
pub(crate) use recipe::{Recipe, expect_modes, expect_suitable};
pub(crate) use rigid_body::RigidBodyModes;

use crate::device::{Buffer, Device, Stream};
use crate::distributed::DistributedMatrix;
use crate::error::Result;
use crate::matrix::{DenseLayout, DenseView, SparseMatrix};
use crate::operator::LinearOperator;
use crate::scalar::Scalar;

/// What multigrid cannot learn from a matrix. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MultigridOptions<T: Scalar> {
    /// Up to 8 columns that the matrix nearly annihilates away from its boundaries, such as the
    /// [`rigid_body_modes`] of elasticity. They are copied. By default each of a node's unknowns has a
    /// constant.
    pub near_null_space: Option<DenseView<T>>,
    /// The unknowns of a node, from 1 to 8. By default it is the size of the matrix's blocks, or of
    /// those that its entries nearly fill.
    pub block_size: Option<usize>,
}

impl<T: Scalar> Default for MultigridOptions<T> {
    fn default() -> Self {
        Self {
            near_null_space: None,
            block_size: None,
        }
    }
}

/// A multigrid hierarchy, for a definite matrix or one of convection and diffusion. One device gives the
/// same bits every time.
///
/// It keeps its matrix alive. It stays as it is when that gets new values, until it is
/// [refreshed](Self::refresh), and is made again when the library writes a new pattern.
pub struct Multigrid<T> {
    raw: Arc<RawMultigrid>,
    cycle: LinearOperator<T>,
}

impl<T: Scalar> Multigrid<T> {
    /// Sets up the hierarchy, and waits for that.
    ///
    /// # Errors
    /// [`Error::InvalidMatrix`](crate::Error::InvalidMatrix) for a matrix that shows itself to be
    /// indefinite, such as a saddle point. The message names the solvers that can treat it.
    pub fn new(
        matrix: &(impl SparseMatrix<T> + ?Sized),
        options: &MultigridOptions<T>,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let modes = options.near_null_space.as_ref().map(DenseView::raw);
        let raw = RawMultigrid::new(
            Arc::clone(matrix.storage()),
            modes,
            options.block_size,
            stream,
        )?;
        Self::from_raw(raw)
    }

    /// The same across all ranks, each of which gives its own rows of any near-null space.
    pub fn distributed(
        matrix: &DistributedMatrix<T>,
        options: &MultigridOptions<T>,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let modes = options.near_null_space.as_ref().map(DenseView::raw);
        let operator = matrix.operator().raw();
        Self::from_raw(RawMultigrid::of_operator(
            operator,
            modes,
            options.block_size,
            stream,
        )?)
    }

    fn from_raw(raw: Arc<RawMultigrid>) -> Result<Self> {
        let cycle = LinearOperator::from_raw(raw.operator()?);
        Ok(Self { raw, cycle })
    }

    /// The operator that runs one cycle, to [precondition](crate::IterativeSolver::set_preconditioner)
    /// a solver.
    pub fn cycle(&self) -> &LinearOperator<T> {
        &self.cycle
    }

    /// Takes the matrix's new values. It keeps the aggregates and the patterns of all levels.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
    }

    /// The number of levels, with the matrix itself.
    pub fn levels(&self) -> usize {
        self.raw.description().level_count()
    }

    /// The entries of all levels over those of the matrix.
    pub fn operator_complexity(&self) -> f64 {
        self.raw.description().operator_complexity()
    }

    /// The device memory that it holds beside the matrix.
    pub fn bytes(&self) -> usize {
        self.raw.description().bytes
    }

    /// The levels and their sizes, and why coarsening stopped, for people to read.
    pub fn description(&self) -> String {
        self.raw.description().to_string()
    }
}

impl<T> fmt::Debug for Multigrid<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Multigrid({:?})", self.cycle)
    }
}

/// The translations and rotations of a body, as the near-null space of its stiffness matrix.
///
/// The rotations are about the origin, so each rank can make the rows of its own nodes.
/// The coordinates go node by node, in 2 or 3 dimensions. Each node has its displacements, and with
/// `rotational_unknowns` then its rotations, as in beams and shells: one in the plane, or three about the
/// axes by the right-hand rule.
pub fn rigid_body_modes<T: Scalar>(
    device: Device,
    coordinates: &[T],
    dimensions: usize,
    rotational_unknowns: bool,
) -> Result<DenseView<T>> {
    let modes = RigidBodyModes::new(coordinates, dimensions, rotational_unknowns)?;
    let buffer = Buffer::from_slice(device, &modes.values)?;
    DenseView::new(&buffer, modes.rows, modes.cols, DenseLayout::RowMajor, None)
}
