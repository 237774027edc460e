//! A product that runs within its owner's turn, as solvers need.

use num_complex::Complex64;

use super::analysis::Analysis;
use super::{Operands, SpmvOptions};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::Storage;

/// Its owner keeps its runs apart, and waits for them before dropping it.
pub(crate) struct Operator {
    analysis: Analysis,
    workspace: Option<RawBuffer>,
}

impl Operator {
    /// Checks and analyses a matrix that `work` covers.
    pub fn new(matrix: &Storage, options: &SpmvOptions, work: &Work<'_>) -> Result<Self> {
        let analysis = Analysis::new(matrix, options, work, None)?;
        let workspace =
            analysis.workspace_bytes().map(|bytes| RawBuffer::private(matrix.device(), bytes)).transpose()?;
        Ok(Self { analysis, workspace })
    }

    /// Whether the library has left the pattern alone since this was made.
    pub fn is_current(&self, matrix: &Storage) -> bool {
        self.analysis.values.is_current(matrix)
    }

    /// Follows the library's writes to the values, and with `suspect` any others.
    pub fn update(&self, matrix: &Storage, suspect: bool, work: &Work<'_>) -> Result<()> {
        self.analysis.values.update(matrix, suspect, work)
    }

    /// y = alpha A x + beta y.
    ///
    /// # Safety
    /// It is current, x and y fit and are apart, and the turn covers them and the matrix.
    pub unsafe fn apply(
        &self,
        x: &RawBuffer,
        y: &RawBuffer,
        [alpha, beta]: [Complex64; 2],
        work: &Work<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promises.
        unsafe {
            self.analysis.launch(
                &Operands { x, y, alpha, beta },
                self.workspace.as_ref().map_or(0, RawBuffer::address),
                work,
            )
        }
    }
}
