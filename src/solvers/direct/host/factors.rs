//! The factors on the host, found level by level on all threads.
//!
//! A front's rows are the pivots that its children have delayed, then its own, then its border. So its size
//! is known when its level starts, and memory is shared out then. The arrays grow only for delays.

use std::ops::Range;
use std::sync::Mutex;

use super::assembly::Assembly;
use super::elimination::{Elimination, Outcome};
use super::in_order::strips_len;
use super::packed::{Packed, entries};
use super::slots::{Pair, Slot};
use super::system::System;
use super::update::scratch_len;
use crate::dense::number::Number;
use crate::device::cpu::{TaskArrays, for_each_item, zeros};
use crate::device::lock;
use crate::error::{Error, Result, filled, reserve};
use crate::solvers::direct::analysis::{Analysis, COLUMNS, batch};
use crate::solvers::direct::engine::{Breakdown, Pivoting};
use crate::solvers::direct::pivots::PivotSummary;
use crate::solvers::direct::progress::Watch;

/// A task takes fronts until they have so many entries, counting each as `FRONT_WEIGHT` more.
const TASK_ENTRIES: usize = 1 << 15;
const FRONT_WEIGHT: usize = 200;

/// A front as it turned out.
#[derive(Clone, Copy, Default)]
pub(super) struct FrontState {
    pub rows: usize,
    /// The rows that are fully summed, and those of them that came from its children.
    pub summed: usize,
    pub inherited: usize,
    /// The row of its parent that its first delayed pivot becomes.
    pub bequest: usize,
    pub outcome: Outcome,
    /// Where its parts of the arrays start.
    pub factor_start: usize,
    pub update_start: usize,
    pub slot_start: usize,
    pub row_start: usize,
}

impl FrontState {
    /// The entries of one side's fully summed columns.
    pub fn factor_len(&self) -> usize {
        entries(self.summed, self.rows)
    }

    /// The entries of one side's other columns.
    pub fn update_len(&self) -> usize {
        entries(self.rows - self.summed, self.rows - self.summed)
    }

    pub fn slots(&self) -> Range<usize> {
        self.slot_start..self.slot_start + self.summed
    }

    pub fn factor<'a, N>(&self, values: &'a [N], side: usize) -> Packed<&'a [N]> {
        Packed::new(
            &values[self.factor_start + side * self.factor_len()..],
            self.rows,
            0,
        )
    }

    pub fn update<'a, N>(&self, updates: &'a [N], side: usize) -> Packed<&'a [N]> {
        Packed::new(
            &updates[self.update_start + side * self.update_len()..],
            self.rows,
            self.summed,
        )
    }
}

pub(super) struct Factors<N> {
    pub states: Vec<FrontState>,
    pub values: Vec<N>,
    pub slots: Vec<Slot<N>>,
    /// Runs of fronts, and for each level its runs.
    pub tasks: Vec<Range<usize>>,
    pub levels: Vec<Range<usize>>,
    /// The updates of even levels and of odd ones.
    updates: [Vec<N>; 2],
    scratch: Scratch<N>,
}

struct Scratch<N> {
    rows: usize,
    columns: TaskArrays<N>,
    packed: TaskArrays<f64>,
}

impl<N: Number> Scratch<N> {
    fn new(rows: usize) -> Self {
        Self {
            rows,
            columns: TaskArrays::new(2 * rows + strips_len(rows)),
            packed: TaskArrays::new(scratch_len::<N>(rows)),
        }
    }
}

/// The numbers in the factors and in the two arrays of updates, if no pivot is delayed.
pub(super) fn planned_lengths(analysis: &Analysis) -> [usize; 3] {
    let tree = &analysis.tree;
    let mut lengths = [
        tree.fronts
            .iter()
            .map(|front| entries(front.pivots, front.rows()))
            .sum(),
        0,
        0,
    ];
    for (number, level) in tree.levels.iter().enumerate() {
        let borders = tree.fronts[level.clone()]
            .iter()
            .map(|front| front.border.len());
        let own = &mut lengths[1 + number % 2];
        *own = borders
            .map(|rows| entries(rows, rows))
            .sum::<usize>()
            .max(*own);
    }
    lengths.map(|len| len * analysis.sides())
}

/// Lengthens an array, with an eighth to spare.
fn grow<T: Copy>(array: &mut Vec<T>, len: usize, value: T) -> Result<()> {
    if len > array.len() {
        let more = len + len / 8 - array.len();
        array
            .try_reserve_exact(more)
            .map_err(|_| Error::host_memory(len * size_of::<T>()))?;
        array.resize(array.len() + more, value);
    }
    Ok(())
}

/// What one task writes.
struct Share<'a, N> {
    fronts: Range<usize>,
    states: &'a mut [FrontState],
    values: &'a mut [N],
    updates: &'a mut [N],
    slots: &'a mut [Slot<N>],
}

/// The next `len` numbers of each side.
fn take_sides<'a, N>(values: &mut &'a mut [N], len: usize, sides: usize) -> [&'a mut [N]; 2] {
    [len, len * (sides - 1)].map(|len| values.split_off_mut(..len).expect("the level was laid out"))
}

impl<N: Number> Factors<N> {
    pub fn new(analysis: &Analysis) -> Result<Self> {
        let tree = &analysis.tree;
        let [values, even, odd] = planned_lengths(analysis);
        let mut tasks = Vec::new();
        let mut levels = Vec::new();
        reserve(&mut levels, tree.levels.len())?;
        for level in &tree.levels {
            let first = tasks.len();
            reserve(&mut tasks, level.len())?;
            let weight = |front: usize| FRONT_WEIGHT + tree.fronts[front].rows().pow(2) / 2;
            batch(level.clone(), TASK_ENTRIES, weight, &mut tasks);
            levels.push(first..tasks.len());
        }
        let scratch = Scratch::new(
            tree.fronts
                .iter()
                .map(|front| front.rows())
                .max()
                .unwrap_or(0),
        );
        let most_at_once = levels.iter().map(Range::len).max().unwrap_or(0);
        scratch.columns.prepare(most_at_once)?;
        scratch.packed.prepare(most_at_once)?;
        Ok(Self {
            states: filled(FrontState::default(), tree.fronts.len())?,
            values: zeros(values)?,
            slots: filled(Slot::new(0), analysis.size())?,
            tasks,
            levels,
            updates: [zeros(even)?, zeros(odd)?],
            scratch,
        })
    }

    /// The rows of all fronts.
    pub fn rows(&self) -> usize {
        self.states
            .last()
            .map_or(0, |last| last.row_start + last.rows)
    }

    pub fn factorize(
        &mut self,
        analysis: &Analysis,
        system: &System<N>,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<Option<Breakdown>> {
        for (number, fronts) in analysis.tree.levels.iter().enumerate() {
            self.lay_out(analysis, number)?;
            self.factorize_level(analysis, system, number, pivoting, watch)?;
            for front in fronts.clone() {
                let FrontState {
                    summed, outcome, ..
                } = self.states[front];
                let is_stuck =
                    outcome.eliminated < summed && analysis.tree.fronts[front].parent.is_none();
                if let Some(pivot) = outcome.breakdown.or(is_stuck.then_some(0.0)) {
                    let position = self.position_of(analysis, front, outcome.eliminated);
                    return Ok(Some(Breakdown { position, pivot }));
                }
            }
        }
        Ok(None)
    }

    /// Sizes a level's fronts, and makes room for them.
    fn lay_out(&mut self, analysis: &Analysis, level: usize) -> Result<()> {
        let sides = analysis.sides();
        let mut update_end = 0;
        let mut last = FrontState::default();
        for number in analysis.tree.levels[level].clone() {
            let front = &analysis.tree.fronts[number];
            let mut inherited = 0;
            for child in &mut self.states[front.children.clone()] {
                child.bequest = inherited;
                inherited += child.summed - child.outcome.eliminated;
            }
            let earlier = number
                .checked_sub(1)
                .map_or(FrontState::default(), |earlier| self.states[earlier]);
            last = FrontState {
                rows: inherited + front.rows(),
                summed: inherited + front.pivots,
                inherited,
                factor_start: earlier.factor_start + sides * earlier.factor_len(),
                update_start: update_end,
                slot_start: earlier.slots().end,
                row_start: earlier.row_start + earlier.rows,
                ..FrontState::default()
            };
            self.states[number] = last;
            update_end += sides * last.update_len();
            if last.rows > self.scratch.rows {
                self.scratch = Scratch::new(last.rows + last.rows / 8);
            }
        }
        grow(
            &mut self.values,
            last.factor_start + sides * last.factor_len(),
            N::zero(),
        )?;
        grow(&mut self.slots, last.slots().end, Slot::new(0))
    }

    fn factorize_level(
        &mut self,
        analysis: &Analysis,
        system: &System<N>,
        level: usize,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<()> {
        let sides = analysis.sides();
        let (earlier, mut states) = self.states.split_at_mut(analysis.tree.levels[level].start);
        let (earlier_values, mut values) = self.values.split_at_mut(states[0].factor_start);
        let mut slots = &mut self.slots[states[0].slot_start..];
        let [even, odd] = &mut self.updates;
        let (mut updates, earlier_updates) = match level % 2 {
            0 => (&mut even[..], &*odd),
            _ => (&mut odd[..], &*even),
        };
        let assembly = Assembly {
            analysis,
            system,
            takes_real_part: pivoting == Pivoting::PositiveRealPart,
            states: earlier,
            factors: earlier_values,
            updates: earlier_updates,
        };
        let tasks = &self.tasks[self.levels[level].clone()];
        let shares = tasks.iter().map_while(move |fronts| {
            let states = states.split_off_mut(..fronts.len())?;
            let sum = |len: fn(&FrontState) -> usize| states.iter().map(len).sum::<usize>();
            Some(Share {
                fronts: fronts.clone(),
                values: values.split_off_mut(..sides * sum(FrontState::factor_len))?,
                updates: updates.split_off_mut(..sides * sum(FrontState::update_len))?,
                slots: slots.split_off_mut(..sum(|state| state.summed))?,
                states,
            })
        });
        let failure = Mutex::new(Ok(()));
        for_each_item(tasks.len(), shares, |share| {
            if let Err(error) = share.factorize(&assembly, &self.scratch, pivoting, watch) {
                *lock(&failure) = Err(error);
            }
        });
        std::mem::replace(&mut lock(&failure), Ok(()))
    }

    /// The position that the analysis gave to the column in a slot.
    fn position_of(&self, analysis: &Analysis, mut number: usize, mut slot: usize) -> usize {
        loop {
            let state = &self.states[number];
            let front = &analysis.tree.fronts[number];
            let row = self.slots[state.slot_start + slot].origins[COLUMNS] as usize;
            if row >= state.inherited {
                return front.first + row - state.inherited;
            }
            let children = &self.states[front.children.clone()];
            number =
                front.children.start + children.partition_point(|child| child.bequest <= row) - 1;
            slot = self.states[number].outcome.eliminated + row - self.states[number].bequest;
        }
    }

    /// The pivots that were eliminated in a later front than their own, counting each delay.
    pub fn delays(&self) -> usize {
        self.states.iter().map(|state| state.inherited).sum()
    }

    pub fn pivots(&self, analysis: &Analysis, system: &System<N>) -> PivotSummary {
        let exchanges = self
            .states
            .iter()
            .filter(|state| state.outcome.has_odd_row_exchanges);
        let is_odd = analysis.is_matching_odd != (exchanges.count() % 2 == 1);
        let mut summary = PivotSummary::new(system.scales.iter().flatten().copied(), is_odd);
        for state in &self.states {
            let mut slots = self.slots[state.slots()][..state.outcome.eliminated].iter();
            while let Some(slot) = slots.next() {
                match slot.starts_pair().then(|| slots.next()).flatten() {
                    Some(next) => {
                        let is_hermitian = analysis.options.is_hermitian();
                        let pair =
                            Pair::new(slot.diagonal, slot.below, next.diagonal, is_hermitian);
                        summary.add_pair(pair.first.to_complex(), pair.determinant().to_complex());
                    }
                    None => summary.add(slot.diagonal.to_complex()),
                }
            }
        }
        summary
    }
}

impl<N: Number> Share<'_, N> {
    fn factorize(
        mut self,
        assembly: &Assembly<'_, N>,
        scratch: &Scratch<N>,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<()> {
        let analysis = assembly.analysis;
        let sides = analysis.sides();
        let mut columns = scratch.columns.take()?;
        let mut packed = scratch.packed.take()?;
        for (number, state) in self.fronts.zip(self.states) {
            let FrontState { rows, summed, .. } = *state;
            let factors = take_sides(&mut self.values, state.factor_len(), sides);
            let updates = take_sides(&mut self.updates, state.update_len(), sides);
            let mut factors = factors.map(|values| Packed::new(values, rows, 0));
            let mut updates = updates.map(|values| Packed::new(values, rows, summed));
            for side in 0..sides {
                assembly.fill(number, state, side, factors[side].by_ref(), 0..summed);
                assembly.fill(number, state, side, updates[side].by_ref(), summed..rows);
            }
            let slots = self
                .slots
                .split_off_mut(..summed)
                .expect("the level was laid out");
            slots
                .iter_mut()
                .enumerate()
                .for_each(|(number, slot)| *slot = Slot::new(number));
            let (two_columns, strips) = columns.split_at_mut(2 * rows);
            let (first, second) = two_columns.split_at_mut(rows);
            let elimination = Elimination {
                sides: factors,
                slots,
                is_lu: analysis.is_lu(),
                is_hermitian: analysis.options.is_hermitian(),
                pivoting,
                dense_rows: analysis.dense_rows(&analysis.tree.fronts[number]),
                columns: [first, second],
                strips,
                scratch: &mut packed,
                outcome: Outcome::default(),
            };
            let report = |pivots: usize| match watch.has_handler() {
                true => {
                    let own = analysis.tree.fronts[number].fill().multiplications * pivots as f64
                        / summed as f64;
                    watch.advance(own / analysis.tree.fill.multiplications.max(1.0))
                }
                false => Ok(()),
            };
            state.outcome = elimination.run(updates, report)?;
        }
        Ok(())
    }
}
