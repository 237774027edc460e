//! How strongly nodes are connected.
//!
//! A block's strength is its norm once the matrix has a unit diagonal. If the matrix is not Hermitian,
//! that of its mirror image is added, so that both ends agree. Each block then gets a grade of one
//! byte: its strength as a share of the strongest in its row, and a bit if it is strong for both ends.
//!
//! A single entry of a Hermitian matrix opposes smooth error if it has the diagonal's sign, and is then
//! never strong. Stretched quadrilaterals and hexahedra have large ones along their long sides, which
//! the corners' entries only cancel. So they raise a floor, from which the row's strengths count.

use super::coarsening::Fine;
use super::nodes::{NodeRows, for_each_node, for_each_row, with_known_size};
use crate::arithmetic::wide_product;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::scalar::Scalar;

/// The bit of a strong connection, and the grade of a row's strongest without it.
pub(super) const STRONG: u8 = 128;
pub(super) const TOP_GRADE: u8 = 127;

/// A strong connection has this share of the strongest at either end. With 0.1, jumps in the
/// coefficients took a fifth more iterations; with 0.35, the levels grew by a twentieth.
const THRESHOLD: f32 = 0.25;

/// The floor is this share of the strongest opposing entry, up to that share of the strongest other.
/// Both just clear the corners of a stretched element.
const FLOOR_OF_OPPOSING: f32 = 0.5;
const HIGHEST_FLOOR: f32 = 0.3;

pub(super) struct Connections {
    /// One for each block. Zero means no connection. Those of dense rows are not set.
    pub grades: Array<u8>,
    /// One for each node.
    pub has_strong: Array<u8>,
}

impl Connections {
    pub fn new<T: Scalar>(cx: &Context<'_>, fine: &Fine<'_, T>) -> Result<Self> {
        let a = fine.a.all;
        let rows = NodeRows::new(a.pattern());
        let mut strengths = Strengths {
            of_blocks: cx.array(a.blocks())?,
            floors: cx.array(rows.count())?,
            cuts: cx.array(rows.count())?,
        };
        let mut connections = Self {
            grades: cx.array(a.blocks())?,
            has_strong: cx.array(rows.count())?,
        };
        if !cx.is_gpu() {
            strengths.measure_on_cpu(fine);
            connections.grade_on_cpu(rows, &strengths);
            return Ok(connections);
        }
        strengths.measure_on_gpu(cx, fine)?;
        let (threads, shared) = rows.shared(4);
        let grade = kernels::GradeConnections {
            rows: shared,
            strengths: strengths.of_blocks.view(),
            floors: strengths.floors.view(),
            cuts: strengths.cuts.view(),
            threshold: THRESHOLD.into(),
            grades: connections.grades.view_mut(),
            has_strong: connections.has_strong.view_mut(),
        };
        cx.launch(threads, grade).map(|()| connections)
    }

    fn grade_on_cpu(&mut self, rows: NodeRows<'_>, strengths: &Strengths) {
        let rows = rows.host();
        let floors = strengths.floors.host();
        let cuts = strengths.cuts.host();
        let strengths = strengths.of_blocks.host();
        for_each_row(self.grades.host_mut(), rows.offsets, 1, |node, grades| {
            let floor = floors[node];
            let cut = cuts[node];
            let range = (cut - floor) / THRESHOLD;
            for (grade, (block, column)) in grades.iter_mut().zip(rows.blocks(node)) {
                let strength = strengths[block];
                let is_strong = strength >= cut.max(cuts[column]);
                let share = (f32::from(TOP_GRADE) * ((strength - floor) / range)).ceil() as u8;
                *grade = match strength.abs() > 0.0 {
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

struct Strengths {
    /// Those of opposing entries are negative.
    of_blocks: Array<f32>,
    /// For each node, the strength that counts for nothing, and the least that is strong.
    floors: Array<f32>,
    cuts: Array<f32>,
}

/// The first mode says which entries oppose. It is absent where that has no meaning.
fn signing_modes<'a, T: Scalar>(fine: &Fine<'a, T>) -> View<'a, T> {
    match fine.a.all.shape.block_size() == 1 && fine.mirrors.present().is_none() {
        true => fine.modes.values.view(),
        false => View::default(),
    }
}

impl Strengths {
    fn measure_on_gpu<T: Scalar>(&mut self, cx: &Context<'_>, fine: &Fine<'_, T>) -> Result<()> {
        let a = fine.a.all;
        let blocks_per_lane = if a.shape.block_size() == 1 { 4 } else { 1 };
        let (threads, rows) = NodeRows::new(a.pattern()).shared(blocks_per_lane);
        let measure = kernels::BlockStrengths {
            rows,
            values: a.values,
            weights: fine.measures.weights.view(),
            mirrors: fine.mirrors,
            modes: signing_modes(fine),
            block_dim: a.shape.row_block_dim,
            mode_count: fine.modes.count,
            sign: fine.sign,
            threshold: THRESHOLD.into(),
            floor_of_opposing: FLOOR_OF_OPPOSING.into(),
            highest_floor: HIGHEST_FLOOR.into(),
            strengths: self.of_blocks.view_mut(),
            floors: self.floors.view_mut(),
            cuts: self.cuts.view_mut(),
        };
        cx.launch_kernel(instance::<T>(kernels::MEASURE_STRENGTHS), threads, &measure)
    }

    fn measure_on_cpu<T: Scalar>(&mut self, fine: &Fine<'_, T>) {
        let n = fine.a.all.shape.row_block_dim;
        let k = fine.modes.count;
        let rows = NodeRows::new(fine.a.all.pattern()).host();
        let values = fine.a.all.values.host();
        let weights = fine.measures.weights.host();
        let mirrors = fine.mirrors.host();
        let modes = signing_modes(fine).host();
        let scaled_norm = |block: usize, row: usize, column: usize| {
            with_known_size!(n, {
                let own = &values[block * n * n..][..n * n];
                weighted_norm(own, &weights[row * n..][..n], &weights[column * n..][..n])
            })
        };
        let opposes = |entry: usize, row: usize, column: usize| {
            let energy =
                wide_product(modes[row * k], modes[column * k]) * values[entry].to_complex();
            fine.sign * energy.re > 0.0
        };
        for_each_row(
            self.of_blocks.host_mut(),
            rows.offsets,
            1,
            |node, strengths| {
                for (strength, (block, column)) in strengths.iter_mut().zip(rows.blocks(node)) {
                    let own = scaled_norm(block, node, column);
                    *strength = match mirrors.get(block) {
                        _ if column == node => 0.0,
                        Some(&mirror) if mirror >= 0 => {
                            own + scaled_norm(mirror as usize, column, node)
                        }
                        _ if !modes.is_empty() && opposes(block, node, column) => -own,
                        _ => own,
                    };
                }
            },
        );

        let strengths = self.of_blocks.host();
        let strongest = |node: usize, sign: f32| {
            let signed = strengths[rows.span(node)].iter().map(|own| sign * own);
            signed.fold(0.0, f32::max)
        };
        for_each_node(self.floors.host_mut(), 1, |node, floor| {
            let highest = HIGHEST_FLOOR * strongest(node, 1.0);
            floor[0] = highest.min(FLOOR_OF_OPPOSING * strongest(node, -1.0));
        });
        let floors = self.floors.host();
        for_each_node(self.cuts.host_mut(), 1, |node, cut| {
            cut[0] = floors[node] + THRESHOLD * (strongest(node, 1.0) - floors[node]);
        });
    }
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
