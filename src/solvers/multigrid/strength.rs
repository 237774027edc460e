//! How strongly nodes are connected.
//!
//! A block's strength is its norm once the matrix has a unit diagonal. If the matrix is not Hermitian,
//! that of its mirror image is added, so that both ends agree. Each block then gets a grade of one
//! byte: its strength as a share of the strongest in its row, and a bit if it is strong for both ends.

use super::nodes::{NodeRows, for_each_node, for_each_row, with_known_size};
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::BlockRows;
use crate::scalar::Scalar;

/// The bit of a strong connection, and the grade of a row's strongest without it.
pub(super) const STRONG: u8 = 128;
pub(super) const TOP_GRADE: u8 = 127;

/// A strong connection has this share of the strongest at either end. With 0.1, jumps in the
/// coefficients took a fifth more iterations; with 0.35, the levels grew by a twentieth.
const THRESHOLD: f32 = 0.25;

pub(super) struct Connections {
    /// One for each block. Zero means no connection. Those of dense rows are not set.
    pub grades: Array<u8>,
    /// One for each node.
    pub has_strong: Array<u8>,
}

impl Connections {
    /// The mirrors are absent for a Hermitian matrix.
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        a: BlockRows<'_, T>,
        weights: View<'_, f64>,
        mirrors: View<'_, i32>,
    ) -> Result<Self> {
        let rows = NodeRows::new(a.pattern());
        let mut strengths = cx.array(a.blocks())?;
        let mut strongest = cx.array(rows.count())?;
        let mut connections = Self {
            grades: cx.array(a.blocks())?,
            has_strong: cx.array(rows.count())?,
        };
        if !cx.is_gpu() {
            measure_on_cpu(a, weights.host(), mirrors.host(), strengths.host_mut());
            connections.grade_on_cpu(rows, strengths.host(), strongest.host_mut());
            return Ok(connections);
        }
        let (threads, shared) = rows.shared(if a.shape.block_size() == 1 { 4 } else { 1 });
        let measure = kernels::BlockStrengths {
            rows: shared,
            values: a.values,
            weights,
            mirrors,
            block_dim: a.shape.row_block_dim,
            strengths: strengths.view_mut(),
            strongest: strongest.view_mut(),
        };
        cx.launch_kernel(instance::<T>(kernels::MEASURE_STRENGTHS), threads, &measure)?;
        let (threads, shared) = rows.shared(4);
        let grade = kernels::GradeConnections {
            rows: shared,
            strengths: strengths.view(),
            strongest: strongest.view(),
            threshold: THRESHOLD.into(),
            grades: connections.grades.view_mut(),
            has_strong: connections.has_strong.view_mut(),
        };
        cx.launch(threads, grade).map(|()| connections)
    }

    fn grade_on_cpu(&mut self, rows: NodeRows<'_>, strengths: &[f32], strongest: &mut [f32]) {
        let rows = rows.host();
        for_each_node(strongest, 1, |node, own| {
            own[0] = strengths[rows.span(node)]
                .iter()
                .fold(0.0, |a, &b| b.max(a));
        });
        let strongest = &*strongest;
        for_each_row(self.grades.host_mut(), rows.offsets, 1, |node, grades| {
            let own = strongest[node];
            for (grade, (block, column)) in grades.iter_mut().zip(rows.blocks(node)) {
                let strength = strengths[block];
                let is_strong = strength >= THRESHOLD * own.max(strongest[column]);
                let share = (f32::from(TOP_GRADE) * (strength / own)).ceil() as u8;
                *grade = match strength > 0.0 {
                    true => share.clamp(1, TOP_GRADE) + if is_strong { STRONG } else { 0 },
                    false => 0,
                };
            }
        });
        let grades = self.grades.host();
        for_each_node(self.has_strong.host_mut(), 1, |node, own| {
            let is_strong = |&grade: &u8| grade >= STRONG;
            own[0] = grades[rows.span(node)].iter().any(is_strong).into();
        });
    }
}

fn measure_on_cpu<T: Scalar>(
    a: BlockRows<'_, T>,
    weights: &[f64],
    mirrors: &[i32],
    strengths: &mut [f32],
) {
    let n = a.shape.row_block_dim;
    let rows = NodeRows::new(a.pattern()).host();
    let values = a.values.host();
    let scaled_norm = |block: usize, row: usize, column: usize| {
        with_known_size!(n, {
            let own = &values[block * n * n..][..n * n];
            weighted_norm(own, &weights[row * n..][..n], &weights[column * n..][..n])
        })
    };
    for_each_row(strengths, rows.offsets, 1, |node, strengths| {
        for (strength, (block, column)) in strengths.iter_mut().zip(rows.blocks(node)) {
            *strength = match mirrors.get(block) {
                _ if column == node => 0.0,
                Some(&mirror) if mirror >= 0 => {
                    scaled_norm(block, node, column) + scaled_norm(mirror as usize, column, node)
                }
                _ => scaled_norm(block, node, column),
            };
        }
    });
}

/// The Frobenius norm of a block whose rows and columns are scaled.
#[inline(always)]
fn weighted_norm<T: Scalar>(block: &[T], row_weights: &[f64], column_weights: &[f64]) -> f32 {
    let mut sum = 0.0;
    for (line, row_weight) in block.chunks_exact(column_weights.len()).zip(row_weights) {
        for (value, column_weight) in line.iter().zip(column_weights) {
            sum += (value.to_complex() * (row_weight * column_weight)).norm_sqr();
        }
    }
    (sum as f32).sqrt()
}
