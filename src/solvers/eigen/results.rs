//! Turns the pairs that a method has found into the caller's: with fixed signs, in the caller's type, and with the
//! residuals that they have there.

use super::accuracy::Accuracy;
use super::pencil::Ending;
use super::space::{Block, Space};
use crate::arithmetic::{conjugate, modulus};
use crate::dense::copy_dense;
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::View;
use crate::error::Result;
use crate::matrix::{Dense, DenseLayout, RawDense};
use crate::primitives::vectors::convert::convert_view;
use crate::primitives::vectors::random::set_random_from;
use crate::scalar::ElementType;
use crate::solvers::krylov::SolveStatus;

/// Eigenpairs or singular triplets, with their element type erased.
pub(crate) struct RawSpectrum {
    pub values: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The eigenvectors, or else U and V.
    pub vectors: Vec<RawDense>,
    pub status: SolveStatus,
    pub iterations: usize,
    pub description: String,
}

/// Weights that take some vectors in this order, each with a positive product with one fixed vector. That vector is
/// positive itself, so a mode with no change of sign comes out positive.
pub(super) fn signed_order<N: Number>(
    space: Space<'_>,
    vectors: View<'_, N>,
    order: &[usize],
) -> Result<Small<N>> {
    let mut reals = space.cx.array::<f64>(space.rows)?;
    set_random_from(space.cx, reals.view_mut(), 0, space.first)?;
    let mut fixed = space.zeros::<N>(1)?;
    convert_view(space.cx, reals.view(), fixed.all_mut().slice(..space.rows))?;
    let products = space.gram(fixed.all(), vectors)?;
    let mut weights = Small::zeros(products.cols, order.len())?;
    for (column, &source) in order.iter().enumerate() {
        let product = products[(0, source)];
        weights[(source, column)] = match modulus(product) {
            size if size.is_normal() => conjugate(product).scaled(1.0 / size),
            _ => N::one(),
        };
    }
    Ok(weights)
}

/// A new matrix of the caller's type. The block is rounded as that is.
pub(super) fn publish<N: Number>(
    space: Space<'_>,
    block: &mut Block<N>,
    element: ElementType,
) -> Result<RawDense> {
    let cx = space.cx;
    let rows = space.rows;
    let cols = block.cols();
    let mut packed = cx.result::<N>(rows * cols)?;
    copy_dense(
        cx,
        space.dense(block.all()),
        Dense::columns_mut(packed.view_mut(), rows, cols),
    )?;
    let buffer = if element == N::TYPE {
        cx.publish(packed)?
    } else {
        let mut rounded = cx.result::<N::Single>(rows * cols)?;
        convert_view(cx, packed.view(), rounded.view_mut())?;
        convert_view(cx, rounded.view(), packed.view_mut())?;
        copy_dense(
            cx,
            Dense::columns(packed.view(), rows, cols),
            space.dense_mut(block.all_mut()),
        )?;
        cx.publish(rounded)?
    };
    RawDense::new(&buffer, rows, cols, DenseLayout::ColumnMajor, None)
}

impl RawSpectrum {
    pub(super) fn new(
        vectors: Vec<RawDense>,
        accuracy: Accuracy,
        ending: Ending,
        (methods, iterations): (&[&str], usize),
    ) -> Self {
        let worst = accuracy.worst();
        let is_met = worst <= accuracy.demands.tolerance;
        let (status, outcome, advice) = match ending {
            Ending::Settled | Ending::Stalled if is_met => {
                (SolveStatus::Converged, "Converged", "")
            }
            Ending::Settled => (
                SolveStatus::Stagnated,
                "Stagnated",
                " That is the limit of rounding in this precision. Ask for a larger tolerance.",
            ),
            Ending::Stalled => (
                SolveStatus::Stagnated,
                "Stagnated",
                " The problem may be too ill-conditioned, or any preconditioner may not suit it.",
            ),
            Ending::Incomplete => (
                SolveStatus::Breakdown,
                "Broke down",
                " The pairs are accurate, but the inertia does not confirm that they are the wanted ones.",
            ),
            Ending::IterationLimit | Ending::Abandoned => (
                SolveStatus::IterationLimit,
                "Reached the iteration limit",
                "",
            ),
        };
        let zeros = match accuracy.are_all_near_zero() {
            true => " Every value is zero to within the rounding of the matrix's entries.",
            false => "",
        };
        let pairs = 0..accuracy.values.len();
        Self {
            residuals: pairs.map(|pair| accuracy.relative_residual(pair)).collect(),
            values: accuracy.values,
            vectors,
            status,
            iterations,
            description: format!(
                "Used {}. {outcome} after {iterations} iterations, at a relative residual of {worst:.1e}.\
                 {advice}{zeros}",
                methods.join(", then ")
            ),
        }
    }
}
