//! Solves with the factors on the host.
//!
//! Each front has a vector with an element for each of its rows, for every right-hand side. Going up the
//! tree, it adds what its children have left. Coming down, it copies its border from its parent.

use std::ops::Range;

use super::factors::{Factors, FrontState};
use super::slots::{Pair, Slot};
use super::update::subtract_columns;
use crate::arithmetic::quotient;
use crate::dense::number::Number;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::device::cpu::{for_each_chunk, for_each_item};
use crate::solvers::direct::analysis::{Analysis, Side};

/// The threads share a front whose factor has so many entries, a block of its pivots at a time. A task takes some
/// of the rows below that block on the way up, and some of its pivots on the way down.
const LEAST_SHARED: usize = 1 << 18;
const BLOCK: usize = 128;
const TASK_ROWS: usize = 256;
const TASK_PIVOTS: usize = 8;

pub(super) struct Substitution<'a, N> {
    pub analysis: &'a Analysis,
    pub factors: &'a Factors<N>,
    /// The side to go up through, and the one to come down through.
    pub sides: [Side; 2],
    /// The right-hand sides.
    pub count: usize,
}

impl<N: Number> Substitution<'_, N> {
    /// `work` has `count` elements for each row of every front. It is left with the solutions.
    pub fn run(&self, right_sides: &[&[N]], work: &mut [N]) {
        let levels = 0..self.factors.levels.len();
        for level in levels.clone() {
            let (earlier, own) = work.split_at_mut(self.start_of(level));
            self.for_each_front(
                level,
                own,
                #[inline(always)]
                |front, vectors| self.forward(front, right_sides, earlier, vectors),
            );
        }
        for level in levels.rev() {
            let end = self.start_of(level + 1);
            let (own, later) = work.split_at_mut(end);
            self.for_each_front(
                level,
                &mut own[self.start_of(level)..],
                #[inline(always)]
                |front, vectors| self.backward(front, later, end, vectors),
            );
        }
    }

    /// One element of one solution.
    #[inline]
    pub fn solution(&self, work: &[N], unknown: usize, column: usize) -> N {
        let side = self.sides[1];
        let position = self.analysis.numbering(side).positions[unknown] as usize;
        let number = self.analysis.tree.front_at[position] as usize;
        let state = &self.factors.states[number];
        let row = state.inherited + position - self.analysis.tree.fronts[number].first;
        work[state.row_start * self.count + column * state.rows + self.place(state, side, row)]
    }

    fn start_of(&self, level: usize) -> usize {
        let fronts = self.analysis.tree.levels.get(level);
        self.count
            * fronts.map_or(self.factors.rows(), |fronts| {
                self.factors.states[fronts.start].row_start
            })
    }

    fn for_each_front(
        &self,
        level: usize,
        mut work: &mut [N],
        task: impl Fn(usize, &mut [N]) + Sync,
    ) {
        let states = &self.factors.states;
        let tasks = &self.factors.tasks[self.factors.levels[level].clone()];
        let shares = tasks.iter().map_while(move |fronts| {
            let last = &states[fronts.end - 1];
            let rows = last.row_start + last.rows - states[fronts.start].row_start;
            Some((fronts.clone(), work.split_off_mut(..self.count * rows)?))
        });
        for_each_item(tasks.len(), shares, |(fronts, mut work)| {
            with_fused_multiply_add(
                #[inline(always)]
                || {
                    for front in fronts {
                        let len = self.count * states[front].rows;
                        task(
                            front,
                            work.split_off_mut(..len).expect("each front has its rows"),
                        );
                    }
                },
            );
        });
    }

    /// Where pivoting has put a row of a front.
    #[inline(always)]
    fn place(&self, state: &FrontState, side: Side, row: usize) -> usize {
        match row < state.summed {
            true => self.factors.slots[state.slot_start + row].places[side] as usize,
            false => row,
        }
    }

    /// Calls `visit` with each row that a front has not eliminated, and its place in the parent.
    #[inline(always)]
    fn for_each_shared_row(
        &self,
        front: usize,
        parent: usize,
        side: Side,
        mut visit: impl FnMut(usize, usize),
    ) {
        let tree = &self.analysis.tree;
        let state = &self.factors.states[front];
        let parent = &self.factors.states[parent];
        for (row, target) in (state.outcome.eliminated..state.summed).zip(state.bequest..) {
            visit(row, self.place(parent, side, target));
        }
        for (row, &target) in (state.summed..).zip(&tree.maps[tree.fronts[front].border.clone()]) {
            visit(
                row,
                self.place(parent, side, parent.inherited + target as usize),
            );
        }
    }

    #[inline(always)]
    fn forward(&self, number: usize, right_sides: &[&[N]], earlier: &[N], vectors: &mut [N]) {
        let side = self.sides[0];
        let front = &self.analysis.tree.fronts[number];
        let state = &self.factors.states[number];
        let unknowns = &self.analysis.numbering(side).order[front.positions()];
        vectors.fill(N::zero());
        for (column, vector) in vectors.chunks_exact_mut(state.rows).enumerate() {
            for (row, &unknown) in (state.inherited..).zip(unknowns) {
                vector[self.place(state, side, row)] = right_sides[column][unknown as usize];
            }
            for child in front.children.clone() {
                let FrontState {
                    row_start, rows, ..
                } = self.factors.states[child];
                let left = &earlier[row_start * self.count + column * rows..];
                self.for_each_shared_row(child, number, side, |row, place| {
                    vector[place] += left[row]
                });
            }
        }

        let factor = state.factor(&self.factors.values, side);
        for block in blocks(state) {
            // Only a large front leaves the rows below a block to other threads.
            let end = if is_large(state) {
                block.end
            } else {
                state.rows
            };
            for pivot in block.clone() {
                let column = &factor.column(pivot)[1..];
                for vector in vectors.chunks_exact_mut(state.rows) {
                    let known = vector[pivot];
                    let sums = vector[pivot + 1..end].iter_mut().zip(column);
                    sums.for_each(|(sum, &value)| *sum -= value * known);
                }
            }
            for vector in vectors
                .chunks_exact_mut(state.rows)
                .filter(|_| end < state.rows)
            {
                let (known, below) = vector.split_at_mut(end);
                for_each_chunk(below, TASK_ROWS, |rows, sums| {
                    with_fused_multiply_add(
                        #[inline(always)]
                        || {
                            subtract_columns(sums, block.clone(), |pivot| {
                                (factor.below(end + rows.start, pivot), known[pivot])
                            })
                        },
                    );
                });
            }
        }
        let slots = &self.factors.slots[state.slots()][..state.outcome.eliminated];
        for vector in vectors.chunks_exact_mut(state.rows) {
            divide(slots, self.analysis.options.is_hermitian(), vector);
        }
    }

    /// `later` is the work from `skipped` on.
    #[inline(always)]
    fn backward(&self, number: usize, later: &[N], skipped: usize, vectors: &mut [N]) {
        let side = self.sides[1];
        let state = &self.factors.states[number];
        if let Some(parent) = self.analysis.tree.fronts[number].parent {
            let FrontState {
                row_start, rows, ..
            } = self.factors.states[parent];
            for (column, vector) in vectors.chunks_exact_mut(state.rows).enumerate() {
                let known = &later[row_start * self.count + column * rows - skipped..];
                self.for_each_shared_row(number, parent, side, |row, place| {
                    vector[row] = known[place]
                });
            }
        }
        let is_hermitian = self.analysis.options.is_hermitian();
        let factor = state.factor(&self.factors.values, side);
        for block in blocks(state).rev() {
            let end = if is_large(state) {
                block.end
            } else {
                state.rows
            };
            for vector in vectors
                .chunks_exact_mut(state.rows)
                .filter(|_| end < state.rows)
            {
                let (own, known) = vector[block.start..].split_at_mut(block.len());
                for_each_chunk(own, TASK_PIVOTS, |pivots, sums| {
                    with_fused_multiply_add(
                        #[inline(always)]
                        || {
                            for (pivot, sum) in pivots.zip(sums) {
                                *sum -= dot(
                                    factor.below(end, block.start + pivot),
                                    known,
                                    is_hermitian,
                                );
                            }
                        },
                    );
                });
            }
            for pivot in block.rev() {
                let column = &factor.column(pivot)[1..end - pivot];
                for vector in vectors.chunks_exact_mut(state.rows) {
                    let sum = dot(column, &vector[pivot + 1..end], is_hermitian);
                    vector[pivot] -= sum;
                }
            }
        }
    }
}

#[inline(always)]
fn is_large(state: &FrontState) -> bool {
    state.factor_len() >= LEAST_SHARED
}

/// The pivots of a front, in blocks.
#[inline(always)]
fn blocks(state: &FrontState) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let pivots = state.outcome.eliminated;
    (0..pivots.div_ceil(BLOCK)).map(move |block| block * BLOCK..pivots.min((block + 1) * BLOCK))
}

/// Solves with D.
#[inline(always)]
fn divide<N: Number>(slots: &[Slot<N>], is_hermitian: bool, vector: &mut [N]) {
    let mut pivot = 0;
    while let Some(slot) = slots.get(pivot) {
        if !slot.starts_pair() {
            vector[pivot] = quotient(vector[pivot], slot.diagonal);
            pivot += 1;
            continue;
        }
        let inverse = Pair::new(
            slot.diagonal,
            slot.below,
            slots[pivot + 1].diagonal,
            is_hermitian,
        )
        .inverse();
        let [first, second] = [vector[pivot], vector[pivot + 1]];
        vector[pivot] = inverse.first * first + inverse.above * second;
        vector[pivot + 1] = inverse.below * first + inverse.second * second;
        pivot += 2;
    }
}

#[inline(always)]
fn dot<N: Number>(column: &[N], vector: &[N], is_conjugated: bool) -> N {
    const LANES: usize = 8;
    let (columns, last_column) = column.as_chunks::<LANES>();
    let (vectors, last_vector) = vector.as_chunks::<LANES>();
    let mut sums = [N::zero(); LANES];
    for (column, vector) in columns.iter().zip(vectors) {
        sums = std::array::from_fn(|lane| {
            sums[lane] + column[lane].conjugate_if(is_conjugated) * vector[lane]
        });
    }
    let halves: [N; LANES / 2] = std::array::from_fn(|lane| sums[lane] + sums[lane + LANES / 2]);
    let whole = (halves[0] + halves[2]) + (halves[1] + halves[3]);
    let rest = last_column.iter().zip(last_vector);
    rest.fold(whole, |sum, (value, &known)| {
        sum + value.conjugate_if(is_conjugated) * known
    })
}
