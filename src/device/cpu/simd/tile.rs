//! The innermost loop of a dense product of doubles: one tile, from two packed strips.
//!
//! Each sum takes its terms in order, so AVX2 and AVX-512 give the same bits.

use super::InstructionSet;

pub(crate) const TILE_ROWS: usize = 24;
pub(crate) const TILE_COLUMNS: usize = 8;

type Tile = [[f64; TILE_ROWS]; TILE_COLUMNS];

/// Sets each column j of the tile to the sum of `left[k]` times `right[k][j]`.
#[inline]
pub(crate) fn multiply_tile(
    left: &[[f64; TILE_ROWS]],
    right: &[[f64; TILE_COLUMNS]],
    tile: &mut Tile,
) {
    match InstructionSet::best() {
        InstructionSet::Portable => portable(left, right, tile),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the processor has the instructions.
        InstructionSet::Avx2 if is_x86_feature_detected!("avx512f") => unsafe {
            x86::avx512(left, right, tile)
        },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: `best` found the instructions.
        InstructionSet::Avx2 => unsafe { x86::avx2(left, right, tile) },
    }
}

fn portable(left: &[[f64; TILE_ROWS]], right: &[[f64; TILE_COLUMNS]], tile: &mut Tile) {
    const ROWS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 4 };
    const COLUMNS: usize = 4;
    for top in (0..TILE_ROWS).step_by(ROWS) {
        for first in (0..TILE_COLUMNS).step_by(COLUMNS) {
            let mut sums = [[0.0; ROWS]; COLUMNS];
            for (left, right) in left.iter().zip(right) {
                for (sums, &factor) in sums.iter_mut().zip(&right[first..]) {
                    for (sum, &value) in sums.iter_mut().zip(&left[top..]) {
                        // Without the instruction, a fused product is a slow call.
                        *sum = match cfg!(target_arch = "aarch64") {
                            true => value.mul_add(factor, *sum),
                            false => *sum + value * factor,
                        };
                    }
                }
            }
            for (column, sums) in tile[first..].iter_mut().zip(sums) {
                column[top..top + ROWS].copy_from_slice(&sums);
            }
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::{TILE_COLUMNS, TILE_ROWS, Tile};

    /// A kernel that keeps three vectors for each of so many columns in registers.
    macro_rules! kernel {
        ($name:ident, $features:literal, $lanes:literal, $columns:literal,
            $load:ident, $store:ident, $splat:ident, $multiply_add:ident) => {
            #[target_feature(enable = $features)]
            pub fn $name(
                left: &[[f64; TILE_ROWS]],
                right: &[[f64; TILE_COLUMNS]],
                tile: &mut Tile,
            ) {
                for top in (0..TILE_ROWS).step_by(3 * $lanes) {
                    for first in (0..TILE_COLUMNS).step_by($columns) {
                        let mut sums = [[$splat(0.0); 3]; $columns];
                        for (left, right) in left.iter().zip(right) {
                            let mut values = [$splat(0.0); 3];
                            for part in 0..3 {
                                // SAFETY: the slice is one vector.
                                values[part] = unsafe {
                                    $load(left[top + part * $lanes..][..$lanes].as_ptr())
                                };
                            }
                            for column in 0..$columns {
                                let factor = $splat(right[first + column]);
                                for part in 0..3 {
                                    sums[column][part] =
                                        $multiply_add(values[part], factor, sums[column][part]);
                                }
                            }
                        }
                        for column in 0..$columns {
                            for part in 0..3 {
                                let target =
                                    &mut tile[first + column][top + part * $lanes..][..$lanes];
                                // SAFETY: the slice is one vector.
                                unsafe { $store(target.as_mut_ptr(), sums[column][part]) };
                            }
                        }
                    }
                }
            }
        };
    }

    kernel!(
        avx2,
        "avx2,fma",
        4,
        4,
        _mm256_loadu_pd,
        _mm256_storeu_pd,
        _mm256_set1_pd,
        _mm256_fmadd_pd
    );
    kernel!(
        avx512,
        "avx512f",
        8,
        8,
        _mm512_loadu_pd,
        _mm512_storeu_pd,
        _mm512_set1_pd,
        _mm512_fmadd_pd
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_gives_the_product() {
        let left: [_; 5] = std::array::from_fn(|k| std::array::from_fn(|row| (7 * k + row) as f64));
        let right: [_; 5] =
            std::array::from_fn(|k| std::array::from_fn(|column| (k * column) as f64 - 3.0));
        let expected: Tile = std::array::from_fn(|column| {
            std::array::from_fn(|row| (0..5).map(|k| left[k][row] * right[k][column]).sum())
        });
        let check = |kernel: &dyn Fn(&mut Tile)| {
            let mut tile = [[f64::NAN; TILE_ROWS]; TILE_COLUMNS];
            kernel(&mut tile);
            assert_eq!(tile, expected);
        };
        check(&|tile| multiply_tile(&left, &right, tile));
        check(&|tile| portable(&left, &right, tile));
        #[cfg(target_arch = "x86_64")]
        if InstructionSet::best() == InstructionSet::Avx2 {
            // SAFETY: `best` found the instructions.
            check(&|tile| unsafe { x86::avx2(&left, &right, tile) });
        }
    }
}
