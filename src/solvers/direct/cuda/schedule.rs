//! The launches of a factorisation and of a solve, each with a list of tiles.
//!
//! A level's fronts take their panels in step. After panel j, counted from 1, the last s panels update the
//! next s, where s is the largest power of two that divides j. That is a recursive factorisation, so most of
//! the work is in deep products. A front's border is updated once, by all of its panels.

use std::cmp::Reverse;
use std::ops::Range;

use super::layout::TILE;
use crate::device::cuda::kernels::TileTask;
use crate::error::{Result, collected, filled, reserve};
use crate::solvers::direct::analysis::{AssemblyTree, Front};

/// Tiles are listed across so many columns at a time, so that those which run together share operands.
const BAND: usize = 8;

/// A solve gives a front few threads if neither it nor any below it has more rows.
const MOST_SMALL_ROWS: usize = 192;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    Diagonal,
    Elimination,
    /// With these panels, or as many of them as a front has.
    Update(Range<usize>),
}

pub(super) struct Step {
    pub kind: Kind,
    pub tasks: Range<usize>,
    /// Its products of two tiles.
    pub work: usize,
}

/// The tasks of one pass of a solve: those of the small fronts, and those of the large.
pub(super) struct Pass {
    pub small: Range<usize>,
    pub large: Range<usize>,
}

pub(super) struct Schedule {
    pub steps: Vec<Step>,
    pub forward: Pass,
    pub backward: Pass,
}

struct Planner<'a> {
    tree: &'a AssemblyTree,
    tasks: Vec<TileTask>,
    steps: Vec<Step>,
    /// The most work of one launch.
    most_work: usize,
}

impl Schedule {
    /// It also gives the tasks.
    pub fn new(tree: &AssemblyTree, most_work: usize) -> Result<(Self, Vec<TileTask>)> {
        let mut planner = Planner {
            tree,
            tasks: Vec::new(),
            steps: Vec::new(),
            most_work,
        };
        for level in &tree.levels {
            planner.factorize_level(level.clone())?;
        }

        let mut is_large = filled(false, tree.fronts.len())?;
        for (number, front) in tree.fronts.iter().enumerate() {
            is_large[number] =
                front.rows() > MOST_SMALL_ROWS || is_large[front.children.clone()].contains(&true);
        }
        let mut pass =
            |is_backward, wanted| planner.solve(is_backward, |front| is_large[front] == wanted);
        let forward = Pass {
            small: pass(false, false)?,
            large: pass(false, true)?,
        };
        let backward = Pass {
            large: pass(true, true)?,
            small: pass(true, false)?,
        };
        let schedule = Self {
            steps: planner.steps,
            forward,
            backward,
        };
        Ok((schedule, planner.tasks))
    }
}

fn task(front: usize, row: usize, column: usize) -> TileTask {
    TileTask {
        front: front as i32,
        row: row as i32,
        column: column as i32,
    }
}

impl Planner<'_> {
    fn factorize_level(&mut self, level: Range<usize>) -> Result<()> {
        // Long tasks start first.
        let fronts = &self.tree.fronts;
        let mut numbers = collected(level)?;
        numbers.sort_by_key(|&number| Reverse(fronts[number].pivot_tiles()));

        let first_panel = |front: &Front| 0..usize::from(!front.children.is_empty());
        self.launch(Kind::Update(0..0), &numbers, first_panel)?;
        for panel in 0..fronts[numbers[0]].pivot_tiles() {
            let active =
                &numbers[..numbers.partition_point(|&number| fronts[number].pivot_tiles() > panel)];
            let end = panel + 1;
            self.launch(Kind::Diagonal, active, |_| panel..end)?;
            self.launch(Kind::Elimination, active, |_| panel..end)?;
            let span = 1 << end.trailing_zeros();
            self.launch(Kind::Update(end - span..end), active, |front| {
                end..front.pivot_tiles().min(end + span)
            })?;
        }
        let panels = 0..fronts[numbers[0]].pivot_tiles();
        self.launch(Kind::Update(panels), &numbers, |front| {
            front.pivot_tiles()..front.tiles()
        })
    }

    /// Adds a step on some columns of tiles in each front, or several if that would be too long.
    fn launch(
        &mut self,
        kind: Kind,
        fronts: &[usize],
        columns: impl Fn(&Front) -> Range<usize>,
    ) -> Result<()> {
        let mut start = self.tasks.len();
        let mut work = 0;
        for &number in fronts {
            let front = &self.tree.fronts[number];
            let columns = columns(front);
            let (skipped, depth) = match &kind {
                Kind::Update(panels) => (0, panels.len().clamp(1, front.pivot_tiles())),
                Kind::Elimination => (1, 1),
                Kind::Diagonal => (0, 1),
            };
            let end = if kind == Kind::Diagonal {
                columns.end
            } else {
                front.tiles()
            };
            reserve(&mut self.tasks, columns.len() * (end - columns.start))?;
            for first in columns.clone().step_by(BAND) {
                for row in first + skipped..end {
                    let band = first..columns.end.min(first + BAND).min(row + 1);
                    work += band.len() * depth;
                    self.tasks
                        .extend(band.map(|column| task(number, row, column)));
                    if work >= self.most_work {
                        self.close(&kind, &mut start, &mut work)?;
                    }
                }
            }
        }
        if work > 0 {
            self.close(&kind, &mut start, &mut work)?;
        }
        Ok(())
    }

    fn close(&mut self, kind: &Kind, start: &mut usize, work: &mut usize) -> Result<()> {
        reserve(&mut self.steps, 1)?;
        self.steps.push(Step {
            kind: kind.clone(),
            tasks: std::mem::replace(start, self.tasks.len())..self.tasks.len(),
            work: std::mem::take(work),
        });
        Ok(())
    }

    /// Lists tiles after all that they need. A level's fronts go in step, so that few tasks have to wait.
    fn solve(
        &mut self,
        is_backward: bool,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<Range<usize>> {
        let start = self.tasks.len();
        let levels = &self.tree.levels;
        let tiles = |number: usize| match is_backward {
            true => self.tree.fronts[number].pivot_tiles(),
            false => self.tree.fronts[number].tiles(),
        };
        let mut active = Vec::new();
        for turn in 0..levels.len() {
            let level = &levels[if is_backward {
                levels.len() - 1 - turn
            } else {
                turn
            }];
            reserve(&mut active, level.len())?;
            active.extend(level.clone().filter(|&number| is_wanted(number)));
            let mut done = 0;
            while !active.is_empty() {
                reserve(&mut self.tasks, active.len())?;
                let next = |number| {
                    if is_backward {
                        tiles(number) - 1 - done
                    } else {
                        done
                    }
                };
                self.tasks
                    .extend(active.iter().map(|&number| task(number, next(number), 0)));
                done += 1;
                active.retain(|&number| tiles(number) > done);
            }
        }
        Ok(start..self.tasks.len())
    }
}

/// Roughly the seconds that launches and waits add to a factorisation on a fast GPU.
pub(super) fn latency(tree: &AssemblyTree) -> f64 {
    const PANEL: f64 = 30e-6;
    const CHILD: f64 = 2e-6;
    let of_level = |level: &Range<usize>| {
        let fronts = tree.fronts[level.clone()].iter();
        let panels = fronts
            .clone()
            .map(|front| front.pivots.div_ceil(TILE))
            .max()
            .unwrap_or(0);
        let children = fronts.map(|front| front.children.len()).max().unwrap_or(0);
        PANEL * panels as f64 + CHILD * children as f64
    };
    tree.levels.iter().map(of_level).sum()
}
