//! Sparse linear algebra on NVIDIA GPUs and on the CPU.
//!
//! ```
//! use ashlar::{BsrMatrix, BsrShape, Buffer, Device, Operation, spmv};
//!
//! // One block row that holds one 2x2 block, in block column 1.
//! let device = Device::preferred()?;
//! let a = BsrMatrix::from_slices(device, BsrShape::new(1, 2, 2, 2), &[0, 1], &[1], &[1.0, 2.0, 3.0, 4.0])?;
//! let x = Buffer::from_slice(device, &[0.0, 0.0, 1.0, 10.0])?;
//! let y = Buffer::<f64>::zeros(device, 2)?;
//! spmv(&a, &x, &y, 1.0, 0.0, Operation::None, None)?;
//! assert_eq!(y.to_vec()?, [21.0, 43.0]);
//! # Ok::<(), ashlar::Error>(())
//! ```

// Imports run one way, in the order that tests/imports checks.
mod arithmetic;
pub mod dense;
mod device;
mod distributed;
mod error;
#[cfg(test)]
mod fault_tests;
mod ffi;
mod graph;
mod io;
mod matrix;
mod operator;
mod ops;
mod primitives;
mod ranks;
pub mod reorder;
mod scalar;
mod solvers;
#[cfg(test)]
mod time_slice_tests;

pub use device::{
    Allocator, Backend, Buffer, Device, Dim3, Event, Grid, Grid1D, Grid2D, PinnedBuffer, Stream,
    set_default_allocator,
};
pub use distributed::DistributedMatrix;
pub use error::{Error, FaultKind, Result};
#[cfg(feature = "inventory")]
#[doc(hidden)]
pub use ffi::inventory;
pub use graph::triangles::{TriangleAlgorithm, TriangleCounter};
pub use half::{bf16, f16};
pub use io::edges::{EdgeList, EdgeListFormat, EdgeTableOptions};
pub use io::matrix_market::{
    MatrixMarketField, MatrixMarketOptions, MatrixMarketSymmetry, read_matrix_market,
    read_matrix_market_dense, read_matrix_market_vector, write_matrix_market,
    write_matrix_market_dense,
};
pub use io::npz::{read_npz, write_npz};
pub use io::{Progress, Source, Target};
pub use matrix::{
    AnyMatrix, BlockOrder, BsrMatrix, BsrShape, CooMatrix, CscMatrix, CsrMatrix, DenseLayout,
    DenseView, SparseMatrix,
};
pub use num_complex::{Complex32, Complex64};
pub use operator::{CallbackResult, LinearOperator};
pub use ops::algebra;
pub use ops::assembly::dirichlet::{DirichletConditions, apply_dirichlet};
pub use ops::assembly::plan::AssemblyPlan;
pub use ops::convert::dense::{block_diagonal, diagonal, to_dense};
pub use ops::sddmm::sddmm;
pub use ops::spgemm::{BsrSpgemmPlan, SpgemmPlan, masked_spgemm, spgemm, spgemm_bsr};
pub use ops::spmm::{SpmmOptions, SpmmPlan, spmm};
pub use ops::spmv::{
    BlockScanAlgorithm, CacheLoadModifier, MergePathPolicy, Operation, SpmvAlgorithm, SpmvOptions,
    SpmvPlan, spmv,
};
pub use ops::trisolve::{Diagonal, Triangle, Triangular, spsm, spsv};
pub use primitives::segments::{
    CsrLightKernel, CudaFunctions, LightThreadsMapping, SegmentReduction,
};
pub use primitives::vectors;
pub use ranks::{Communicator, Traffic};
pub use scalar::{Element, ElementType, Scalar};
pub use solvers::automatic::{SolveOptions, SolveReport, solve, solve_slices, solve_with_progress};
pub use solvers::direct::{
    Determinant, DirectPhase, DirectProgress, DirectSolver, DirectSolverOptions, Inertia,
    MatrixStructure, MatrixView, Reordering,
};
pub use solvers::krylov::{
    IterativeSolver, IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus,
};
pub use solvers::least_squares::{LeastSquaresOptions, least_squares, least_squares_of_operator};
pub use solvers::monitor::SolveProgress;
pub use solvers::multigrid::{Multigrid, MultigridOptions, rigid_body_modes};
pub use solvers::{Preconditioner, eigen};
