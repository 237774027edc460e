//! Whether a matrix is Hermitian, and where the mirror image of each block lies.
//!
//! The test reads each entry once and searches for none. It scales the matrix to a unit diagonal,
//! gives entries (i, j) and (j, i) the same random weight, and adds them with the signs under which
//! they cancel in a Hermitian matrix. Rows that are not coupled count for nothing, so a Dirichlet row
//! whose column was left alone passes. A wrong verdict would only slow convergence.

use super::nodes::{NodeRows, TASK_NODES, for_each_row, with_known_size};
use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::indices::tile_threads;
use crate::scalar::Scalar;

/// Terms are counted in integers, so that their order does not matter. So many make 1.
const QUANTUM: f64 = (1 << 26) as f64;

/// The root mean square of the asymmetry that passes for rounding.
const MOST_ASYMMETRY: f64 = 1e-6;

pub(super) fn is_hermitian<T: Scalar>(
    cx: &Context<'_>,
    a: BlockRows<'_, T>,
    weights: View<'_, f64>,
) -> Result<bool> {
    let sum = if cx.is_gpu() {
        let (threads, rows) = NodeRows::new(a.pattern()).shared(4);
        let sums: [u64; WARP] = cx.counters(|sums| {
            let arguments = kernels::SymmetryProbe {
                rows,
                values: a.values,
                weights,
                block_dim: a.shape.row_block_dim,
                quantum: QUANTUM,
                sums,
            };
            cx.launch_kernel(instance::<T>(kernels::PROBE_SYMMETRY), threads, &arguments)
        })?;
        sums.into_iter().fold(0, u64::wrapping_add) as i64
    } else {
        probe_on_cpu(a, weights.host())
    };
    Ok((sum as f64 / QUANTUM).abs() <= MOST_ASYMMETRY * (a.values.len() as f64).sqrt())
}

fn probe_on_cpu<T: Scalar>(a: BlockRows<'_, T>, weights: &[f64]) -> i64 {
    let n = a.shape.row_block_dim;
    let rows = NodeRows::new(a.pattern()).host();
    let values = a.values.host();
    let term = |i: usize, j: usize, value: T| {
        let value = value.to_complex();
        let odd_part = f64::from(j.cmp(&i) as i8) * value.re + value.im;
        let scaled = (odd_part * (weights[i] * weights[j])).clamp(-4.0, 4.0);
        (scaled * pair_noise(i as u32, j as u32) * QUANTUM) as i64
    };
    let sums = map_parts(ranges(a.shape.block_rows, TASK_NODES), |nodes| {
        let mut sum = 0i64;
        for node in nodes {
            for (block, column) in rows.blocks(node) {
                with_known_size!(n, {
                    for r in 0..n {
                        for c in 0..n {
                            let value = values[(block * n + r) * n + c];
                            sum = sum.wrapping_add(term(node * n + r, column * n + c, value));
                        }
                    }
                });
            }
        }
        sum
    });
    sums.fold(0, i64::wrapping_add)
}

/// From -1 to 1, and the same for both orders of the unknowns.
fn pair_noise(row: u32, column: u32) -> f64 {
    let hash = (row.min(column).wrapping_mul(0x9e37_79b1)).wrapping_add(row.max(column));
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    f64::from(hash as i32) / f64::from(1u32 << 31)
}

/// For each block (i, j), the place of block (j, i), or -1.
pub(super) struct Mirrors {
    pub places: Array<i32>,
    pub are_all_stored: bool,
}

impl Mirrors {
    pub fn new(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Self> {
        let mut places = cx.array(pattern.blocks())?;
        let rows = NodeRows::whole(pattern);
        let are_all_stored = if cx.is_gpu() {
            let [any_missing] = cx.counters(|any_missing| {
                let find = kernels::FindMirrors {
                    rows: rows.with_lanes(1).1,
                    blocks: pattern.blocks(),
                    mirrors: places.view_mut(),
                    any_missing,
                };
                cx.launch(tile_threads(pattern.blocks()), find)
            })?;
            any_missing == 0
        } else {
            let rows = rows.host();
            for_each_row(places.host_mut(), rows.offsets, 1, |node, places| {
                for (place, (_, column)) in places.iter_mut().zip(rows.blocks(node)) {
                    *place = rows.find(column, node).map_or(-1, |mirror| mirror as i32);
                }
            });
            !places.host().contains(&-1)
        };
        Ok(Self {
            places,
            are_all_stored,
        })
    }
}
