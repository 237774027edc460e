//! Eigenpairs and singular triplets.

use std::ffi::{c_char, c_void};

use interoptopus::ffi;

use super::arguments::{Output, choice, size, sized_struct};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, lend, on_all_ranks};
use super::handles;
use super::iterative::{AshlarSolveProgress, AshlarSolveResult, to_c, tolerance};
use super::operator::AshlarOperator;
use super::stream::AshlarStream;
use crate::device::Stream;
use crate::solvers::eigen::{DEFAULT_MAX_ITERATIONS, RawSpectrum, Request, Wanted};
use crate::solvers::krylov::SolveResult;

/// Eigenvalues: those furthest to the left.
pub const ASHLAR_EIGEN_LOWEST: i32 = 0;
/// Eigenvalues: those furthest to the right. A mass must be definite.
pub const ASHLAR_EIGEN_HIGHEST: i32 = 1;
/// Eigenvalues: those nearest to a shift. The operators must have been made from matrices.
pub const ASHLAR_EIGEN_NEAREST: i32 = 2;

/// How far an eigensolver goes, and what may help it. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarEigenOptions {
    pub struct_size: u64,
    /// The largest relative residual that counts as converged; 0 for 1e-6, or 1e-3 in single precision; -1 to go on
    /// to the limit of rounding.
    pub tolerance: f64,
    /// 0 for 10,000.
    pub max_iterations: i64,
    /// A definite operator for LOBPCG, which is then the only method; or null.
    pub preconditioner: *const AshlarOperator,
    /// Columns near the wanted eigenvectors or right singular vectors, unless the buffer is null.
    pub guess: AshlarDenseView,
    /// For the lowest values, if multigrid is chosen, unless the buffer is null.
    pub near_null_space: AshlarDenseView,
}

unsafe fn request(
    matrix: *const AshlarOperator,
    count: i64,
    options: *const AshlarEigenOptions,
    stream: Option<&Stream>,
) -> Outcome<Request<'_>> {
    let mut request = Request {
        matrix: handles::get("matrix", matrix)?,
        count: size("count", count)?,
        tolerance: None,
        max_iterations: DEFAULT_MAX_ITERATIONS,
        preconditioner: None,
        guess: None,
        near_null_space: None,
        stream,
    };
    if !options.is_null() {
        let options = unsafe { sized_struct("options", options) }?;
        request.tolerance = tolerance(options.tolerance);
        if options.max_iterations != 0 {
            request.max_iterations = size("max_iterations", options.max_iterations)?;
        }
        request.preconditioner = handles::optional("preconditioner", options.preconditioner)?;
        request.guess = options.guess.optional("guess")?;
        request.near_null_space = options.near_null_space.optional("near_null_space")?;
    }
    Ok(request)
}

/// Where the numbers and the words of a result go.
struct Outputs {
    values: *mut f64,
    residuals: *mut f64,
    result: Output<AshlarSolveResult>,
    description: Output<*const c_char>,
}

impl Outputs {
    unsafe fn new(
        [values, residuals]: [*mut f64; 2],
        result: *mut AshlarSolveResult,
        description: *mut *const c_char,
    ) -> Outcome<Self> {
        unsafe {
            Output::new("values", values)?;
            Output::new("residuals", residuals)?;
            Ok(Self {
                values,
                residuals,
                result: Output::new("result", result)?,
                description: Output::new("description", description)?,
            })
        }
    }

    unsafe fn set(
        self,
        found: RawSpectrum,
        vectors: impl IntoIterator<Item = Output<*mut AshlarBuffer>>,
    ) -> Outcome {
        for (target, numbers) in [
            (self.values, &found.values),
            (self.residuals, &found.residuals),
        ] {
            unsafe {
                target
                    .cast::<u8>()
                    .copy_from(numbers.as_ptr().cast(), size_of_val(&numbers[..]))
            };
        }
        self.result.set(to_c(SolveResult {
            status: found.status,
            iterations: found.iterations,
            relative_residual: found.residuals.iter().copied().fold(0.0, f64::max),
        }))?;
        self.description.set(lend(&found.description))?;
        let mut pairs = vectors.into_iter().zip(found.vectors);
        pairs.try_for_each(|(output, matrix)| output.give(matrix.buffer))
    }
}

/// Finds `count` eigenpairs of a Hermitian problem K x = l M x, and waits. `wanted` is an ASHLAR_EIGEN_ constant, and
/// only ASHLAR_EIGEN_NEAREST reads the shift. `mass`, `options` and `on_progress` may be null.
///
/// `values` and `residuals` each have room for `count`, and the values rise. `vectors` gets a new column-major buffer,
/// whose columns are orthonormal under the mass. Not converging is no failure: look at the result's status. The
/// description of the methods lasts until this thread next asks the library for a text.
#[ffi]
pub unsafe fn ashlar_eigenpairs(
    matrix: *const AshlarOperator,
    mass: *const AshlarOperator,
    wanted: i32,
    shift: f64,
    count: i64,
    options: *const AshlarEigenOptions,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    stream: *const AshlarStream,
    values: *mut f64,
    residuals: *mut f64,
    vectors: *mut *mut AshlarBuffer,
    result: *mut AshlarSolveResult,
    description: *mut *const c_char,
) -> i32 {
    guard(|| {
        on_all_ranks(handles::get("matrix", matrix)?.ranks(), || unsafe {
            let outputs = Outputs::new([values, residuals], result, description)?;
            let vectors = Output::new("vectors", vectors)?;
            let choices = [Wanted::Lowest, Wanted::Highest, Wanted::Nearest(shift)];
            let wanted = choice("wanted", wanted, "ASHLAR_EIGEN_", &choices)?;
            let mass = handles::optional("mass", mass)?;
            let stream = handles::optional("stream", stream)?;
            let request = request(matrix, count, options, stream.as_deref())?;
            let found = on_progress.watch(context, |progress| {
                request.eigenpairs(wanted, mass.as_ref(), progress)
            })?;
            outputs.set(found, [vectors])
        })
    })
}

/// The same for the largest singular triplets of an operator that has an adjoint. The values fall, and `u` and `v` get
/// the left and the right vectors.
#[ffi]
pub unsafe fn ashlar_singular_triplets(
    matrix: *const AshlarOperator,
    count: i64,
    options: *const AshlarEigenOptions,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    stream: *const AshlarStream,
    values: *mut f64,
    residuals: *mut f64,
    u: *mut *mut AshlarBuffer,
    v: *mut *mut AshlarBuffer,
    result: *mut AshlarSolveResult,
    description: *mut *const c_char,
) -> i32 {
    guard(|| unsafe {
        let outputs = Outputs::new([values, residuals], result, description)?;
        let vectors = [Output::new("u", u)?, Output::new("v", v)?];
        let stream = handles::optional("stream", stream)?;
        let request = request(matrix, count, options, stream.as_deref())?;
        let found = on_progress.watch(context, |progress| request.singular_triplets(progress))?;
        outputs.set(found, vectors)
    })
}
