//! What the caller has said about a matrix, and the checks of that.

use std::sync::Arc;

use super::centring::centre;
use super::nodes::LARGEST_NODE;
use crate::dense::copy_dense;
use crate::device::{Access, Array, Context, Stream, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{Dense, Pattern, RawDense, Storage};
use crate::operator::{RankRows, expect_solvable};
use crate::primitives::vectors::typed::{norm, power_of_two, scale};
use crate::ranks::{Part, Ranks};
use crate::scalar::Scalar;

#[derive(Clone)]
pub(crate) struct Recipe<T> {
    pub(super) block_dim: Option<usize>,
    /// The near-null space, row by row, and its columns.
    pub(super) modes: Option<(Arc<Array<T>>, usize)>,
    /// The rest of a distributed matrix. The hierarchy's own is then the local one.
    pub(super) shared: Option<RankRows>,
}

/// Refuses a matrix or a block size that no hierarchy can be made from.
pub(crate) fn expect_suitable(matrix: &Storage, block_dim: Option<usize>) -> Result<()> {
    expect_solvable(matrix.element())?;
    matrix.expect_exactly_square("matrix")?;
    match block_dim {
        Some(dim) if !(1..=LARGEST_NODE).contains(&dim) => Err(Error::range(
            "block_size",
            format!("is {dim}, but multigrid takes 1 to {LARGEST_NODE}"),
        )),
        Some(dim) if !matrix.rows().is_multiple_of(dim) => Err(Error::argument(
            "block_size",
            format!(
                "is {dim}, which does not divide the matrix's {} rows",
                matrix.rows()
            ),
        )),
        _ => Ok(()),
    }
}

/// Refuses a near-null space that does not suit the matrix.
pub(crate) fn expect_modes(matrix: &Storage, modes: &RawDense) -> Result<()> {
    const NAME: &str = "near_null_space";
    modes.expect_sizes(NAME, matrix.rows(), modes.cols)?;
    (modes.buffer).expect(NAME, matrix.device(), matrix.element(), modes.extent())?;
    if !(1..=LARGEST_NODE).contains(&modes.cols) {
        let problem = format!(
            "has {} columns, but may have 1 to {LARGEST_NODE}",
            modes.cols
        );
        return Err(Error::range(NAME, problem));
    }
    Ok(())
}

impl<T: Scalar> Recipe<T> {
    pub fn without_modes(block_dim: Option<usize>, shared: Option<&RankRows>) -> Self {
        Self {
            block_dim,
            modes: None,
            shared: shared.cloned(),
        }
    }

    /// It copies the near-null space, in a call of its own. A rank with no rows need not have one.
    pub fn with_modes(self, near_null_space: Option<&RawDense>, stream: &Stream) -> Result<Self> {
        let own_count = near_null_space.map_or(0, |modes| modes.cols);
        let count = self.ranks().max(own_count)?;
        let has_rows = self
            .shared
            .as_ref()
            .is_none_or(|rows| rows.local.rows() > 0);
        if count != own_count && has_rows {
            let problem = format!("has {own_count} columns, but {count} on another rank");
            return Err(Error::argument("near_null_space", problem));
        }
        if count == 0 {
            return Ok(self);
        }
        let part = match &self.shared {
            Some(rows) => rows.neighbours.part.clone(),
            None => Part::whole(near_null_space.map_or(0, |modes| modes.rows)),
        };
        let modes = copy_modes(stream, near_null_space, &part, count)?;
        Ok(Self {
            modes: Some((modes.into(), count)),
            ..self
        })
    }

    pub fn ranks(&self) -> &Ranks {
        let shared = self.shared.as_ref();
        shared.map_or(Ranks::alone(), |rows| &rows.neighbours.part.ranks)
    }

    pub(super) fn mode_count(&self, finest: Pattern<'_>) -> usize {
        let given = self.modes.as_ref().map(|&(_, count)| count);
        given.unwrap_or(finest.shape.row_block_dim)
    }
}

/// The columns as rows of a copy.
fn copy_modes<T: Scalar>(
    stream: &Stream,
    modes: Option<&RawDense>,
    part: &Part,
    count: usize,
) -> Result<Array<T>> {
    let reads = modes.map(|modes| Access::read(&modes.buffer));
    Context::run_and_wait(stream, reads, |cx| {
        let mut copy = cx.array(modes.map_or(0, |modes| modes.rows * modes.cols))?;
        if let Some(modes) = modes {
            let target = Dense {
                values: copy.view_mut(),
                rows: modes.rows,
                cols: modes.cols,
                row_step: modes.cols,
                col_step: 1,
            };
            copy_dense(cx, modes.read::<T>(cx)?, target)?;
        }
        if part.total > 0 {
            normalize(cx, part, copy.view_mut())?;
            centre(cx, &part.ranks, copy.view_mut(), count)?;
            normalize(cx, part, copy.view_mut())?;
        }
        Ok(copy)
    })
}

/// The set-up squares the modes, so they are brought near 1.
fn normalize<T: Scalar>(cx: &Context<'_>, part: &Part, modes: ViewMut<'_, T>) -> Result<()> {
    let problem = match part.ranks.norm(norm(cx, modes.view())?)? {
        0.0 => "is all zeros",
        size if size.is_finite() => {
            let typical = size / (part.total as f64).sqrt();
            return match (typical.log2().round() as i32).clamp(-1022, 1022) {
                0 => Ok(()),
                exponent => scale(cx, power_of_two(-exponent), modes),
            };
        }
        _ => "holds an infinity or a NaN",
    };
    Err(Error::argument("near_null_space", problem))
}
