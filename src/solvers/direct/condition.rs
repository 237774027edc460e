//! Estimates the 1-norm of an inverse from a few solves, by Hager's method as Higham refined it.

use crate::arithmetic::modulus;
use crate::dense::number::Number;
use crate::error::{Result, filled};

const MOST_ROUNDS: usize = 5;

/// A lower bound, and nearly always within a factor of three. `solve` replaces a vector with its solution,
/// by the matrix or by its conjugate transpose.
pub(super) fn inverse_norm<N: Number>(
    size: usize,
    mut solve: impl FnMut(&mut [N], bool) -> Result<()>,
) -> Result<f64> {
    let real = |value: f64| N::from_complex(value.into());
    let norm = |x: &[N]| x.iter().map(|&value| modulus(value)).sum::<f64>();
    let mut x = filled(real(1.0 / size as f64), size)?;
    let mut estimate = 0.0;
    let mut last_column = None;
    for _ in 0..MOST_ROUNDS {
        solve(&mut x, false)?;
        if norm(&x) <= estimate {
            break;
        }
        estimate = norm(&x);
        // The gradient of the norm points to the column to try next.
        for value in &mut x {
            *value = match modulus(*value) {
                length if length.is_normal() => value.scaled(1.0 / length),
                _ => N::one(),
            };
        }
        solve(&mut x, true)?;
        let column = (0..size).max_by(|&a, &b| modulus(x[a]).total_cmp(&modulus(x[b])));
        if std::mem::replace(&mut last_column, column) == column {
            break;
        }
        x.fill(N::zero());
        column.into_iter().for_each(|column| x[column] = N::one());
    }

    // Alternating signs catch the matrices that mislead that search.
    for (row, value) in x.iter_mut().enumerate() {
        let length = 1.0 + row as f64 / size as f64;
        *value = real(if row % 2 == 0 { length } else { -length });
    }
    let before = norm(&x);
    solve(&mut x, false)?;
    Ok(estimate.max(norm(&x) / before))
}
