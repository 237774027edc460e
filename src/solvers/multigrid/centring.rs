//! Moves the rotations of a near-null space to the centre of the body, which changes no span.
//!
//! About a distant origin they are nearly translations, and rounding would lose them.

use num_complex::Complex64;
use num_traits::{One, Zero};

use crate::dense::{Combination, combine_columns, inner_products};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::Dense;
use crate::ranks::Ranks;
use crate::scalar::Scalar;

/// The modes lie row by row, and are scaled so that their squares neither overflow nor underflow.
pub(super) fn centre<T: Scalar>(
    cx: &Context<'_>,
    ranks: &Ranks,
    modes: ViewMut<'_, T>,
    count: usize,
) -> Result<()> {
    if count < 3 {
        return Ok(());
    }
    let rows = modes.len() / count;
    let modes = Dense {
        values: modes,
        rows,
        cols: count,
        row_step: count,
        col_step: 1,
    };
    let mut gram = vec![Complex64::ZERO; count * count];
    if rows > 0 {
        let mut on_device = cx.array(gram.len())?;
        let target = Dense::columns_mut(on_device.view_mut(), count, count);
        inner_products(
            cx,
            [modes.view(); 2],
            [Complex64::ONE, Complex64::ZERO],
            target,
        )?;
        cx.copy_to_host(on_device.view(), &mut gram)?;
    }
    ranks.reduce(&mut gram, |a, b| a + b)?;

    // Translations come first, and move different unknowns.
    let product = |i: usize, j: usize| gram[j * count + i];
    let is_translation =
        |&j: &usize| product(j, j).re > 0.0 && (0..j).all(|i| product(i, j).is_zero());
    let translations = (0..count).take_while(is_translation).count();
    if rows == 0 || !(2..count).contains(&translations) {
        return Ok(());
    }
    let weights = (0..count * count).map(|place| match (place / count, place % count) {
        (i, j) if i == j => T::Sum::one(),
        (i, j) if i < translations && j >= translations => {
            Scalar::from_complex(-product(i, j) / product(i, i).re)
        }
        _ => T::Sum::zero(),
    });
    let weights = Vec::from_iter(weights);
    combine_columns(
        cx,
        Combination::InPlace(&weights),
        [One::one(), Zero::zero()],
        modes,
    )
}
