//! The product of two dense matrices, sampled at a sparse one's entries.

use interoptopus::ffi;

use super::dense::AshlarDenseView;
use super::guard::guard;
use super::handles;
use super::matrix::AshlarMatrix;
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::ops::sddmm::sample;

/// Queues the setting of each stored c(i, j) to alpha (A B)(i, j) + beta c(i, j). The values are
/// not read when beta is zero.
#[ffi]
pub fn ashlar_sddmm(
    a: AshlarDenseView,
    b: AshlarDenseView,
    c: *const AshlarMatrix,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let c = handles::get("c", c)?;
        let stream = handles::optional("stream", stream)?;
        let factors = [alpha, beta].map(AshlarScalar::to_complex);
        Ok(sample(
            &a.checked("a")?,
            &b.checked("b")?,
            &c,
            factors,
            stream.as_deref(),
        )?)
    })
}
