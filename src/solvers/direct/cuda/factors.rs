//! The factors on a GPU: the launches that form them, and those that solve with them.

use super::layout::{Lengths, TILE, lay_out};
use super::schedule::{Kind, Schedule};
use super::system::GpuSystem;
use crate::dense::number::Number;
use crate::device::cuda::kernels::{self, FrontLayout, PivotReport, TileTask};
use crate::device::cuda::{Shape, instance};
use crate::device::{Array, Context, Pod, View, ViewMut};
use crate::error::Result;
use crate::solvers::direct::analysis::{Analysis, COLUMNS, ROWS, Side};
use crate::solvers::direct::engine::Pivoting;
use crate::solvers::direct::progress::Watch;

/// The most multiplications of a launch, where doubles are fast and where they are not. Either takes well
/// under the two seconds after which Windows resets a GPU.
const LONGEST_LAUNCH: [usize; 2] = [1 << 39, 1 << 33];

/// A factorisation that reports its progress waits for the GPU after so many products of tiles.
const WORK_BETWEEN_REPORTS: usize = 1 << 19;

/// The tree, and a numbering for each side.
struct Structure {
    fronts: Array<FrontLayout>,
    borders: Array<i32>,
    maps: Array<i32>,
    bounds: Array<i32>,
    front_at: Array<i32>,
    orders: Vec<Array<i32>>,
    positions: Vec<Array<i32>>,
    tasks: Array<TileTask>,
}

impl Structure {
    fn tree(&self) -> kernels::FrontTree<'_> {
        kernels::FrontTree {
            fronts: self.fronts.view(),
            borders: self.borders.view(),
            maps: self.maps.view(),
            bounds: self.bounds.view(),
        }
    }

    fn positions(&self, side: Side) -> View<'_, i32> {
        self.positions[side % self.positions.len()].view()
    }
}

struct Values<N> {
    factors: Array<N>,
    updates: Array<N>,
    inverse_pivots: Array<N>,
}

impl<N: Number> Values<N> {
    fn on_gpu(&mut self, analysis: &Analysis) -> kernels::FrontValues<'_, N> {
        let sides = analysis.sides();
        kernels::FrontValues {
            side_factors: self.factors.len() / sides,
            side_updates: self.updates.len() / sides,
            factors: self.factors.view_mut(),
            updates: self.updates.view_mut(),
            inverse_pivots: self.inverse_pivots.view_mut(),
            sides,
            is_hermitian: analysis.options.is_hermitian(),
        }
    }
}

pub(super) struct GpuFactors<N> {
    lengths: Lengths,
    schedule: Schedule,
    structure: Structure,
    values: Values<N>,
    pub report: PivotReport,
}

/// The right-hand sides of one solve, and room for it.
pub(super) struct Solve<'a, N> {
    pub right_sides: View<'a, N>,
    pub count: usize,
    /// Either 1 or a whole batch.
    pub width: usize,
    pub sides: [Side; 2],
    pub room: ViewMut<'a, N>,
}

/// The numbers at the start of a solve's room that hold its counters of tickets.
const TICKET_ROOM: usize = 16;

impl<N: Number> GpuFactors<N> {
    pub fn new(cx: &Context<'_>, analysis: &Analysis) -> Result<Self> {
        let tree = &analysis.tree;
        let sides = analysis.sides();
        let lengths = Lengths::new(tree);
        let values = Values {
            factors: cx.array(sides * lengths.factors)?,
            updates: cx.array(sides * lengths.updates)?,
            inverse_pivots: cx.array(analysis.size())?,
        };
        let (fronts, bounds) = lay_out(tree, lengths)?;
        let longest = LONGEST_LAUNCH[usize::from(!cx.limits().has_fast_doubles())];
        let (schedule, tasks) =
            Schedule::new(tree, longest / TILE.pow(3) / sides / N::PARTS.pow(2))?;
        let numberings = || (0..sides).map(|side| analysis.numbering(side));
        let structure = Structure {
            fronts: cx.upload(&fronts)?,
            borders: cx.upload(&tree.borders)?,
            maps: cx.upload(&tree.maps)?,
            bounds: cx.upload(&bounds)?,
            front_at: cx.upload(&tree.front_at)?,
            orders: numberings()
                .map(|numbering| cx.upload(&numbering.order))
                .collect::<Result<_>>()?,
            positions: numberings()
                .map(|numbering| cx.upload(&numbering.positions))
                .collect::<Result<_>>()?,
            tasks: cx.upload(&tasks)?,
        };
        Ok(Self {
            lengths,
            schedule,
            structure,
            values,
            report: PivotReport::zeroed(),
        })
    }

    pub fn positions(&self, side: Side) -> View<'_, i32> {
        self.structure.positions(side)
    }

    pub fn inverse_pivots(&self) -> View<'_, N> {
        self.values.inverse_pivots.view()
    }

    /// It waits, and leaves a report.
    pub fn factorize(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        system: &GpuSystem<N>,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<()> {
        cx.zero(self.values.factors.view_mut())?;
        let rows = system.lines(ROWS);
        let threads = rows.threads();
        let scatter = kernels::SystemScatter {
            rows,
            values: system.values.view(),
            row_positions: self.structure.positions(ROWS),
            column_positions: self.structure.positions(COLUMNS),
            front_at: self.structure.front_at.view(),
            tree: self.structure.tree(),
            fronts: self.values.on_gpu(analysis),
            takes_real_part: pivoting == Pivoting::PositiveRealPart,
        };
        cx.launch_kernel(instance::<N>(kernels::SCATTER_SYSTEM), threads, &scatter)?;
        [self.report] =
            cx.counters(|report| self.run_steps(cx, analysis, pivoting, watch, report))?;
        Ok(())
    }

    fn run_steps(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        pivoting: Pivoting,
        watch: &Watch<'_>,
        mut report: ViewMut<'_, PivotReport>,
    ) -> Result<()> {
        let whole = self
            .schedule
            .steps
            .iter()
            .map(|step| step.work)
            .sum::<usize>();
        let mut unreported = 0;
        for step in &self.schedule.steps {
            let tasks = self.structure.tasks.view().slice(step.tasks.clone());
            let values = self.values.on_gpu(analysis);
            let (family, panels) = match &step.kind {
                Kind::Diagonal => {
                    let work = kernels::DiagonalWork {
                        fronts: self.structure.fronts.view(),
                        values,
                        tasks,
                        is_definite: pivoting.is_positive(),
                        report: report.by_ref(),
                    };
                    let kernel = instance::<N>(kernels::FACTORIZE_DIAGONALS);
                    cx.launch_kernel(kernel, Shape::blocks(tasks.len()), &work)?;
                    continue;
                }
                Kind::Elimination => (kernels::ELIMINATE_TILES, 0..0),
                Kind::Update(panels) => (kernels::UPDATE_TILES, panels.clone()),
            };
            let shape = Shape::new(tasks.len() * values.sides * family.threads, family.threads);
            let work = kernels::TileWork {
                tree: self.structure.tree(),
                values,
                tasks,
                first_panel: panels.start,
                end_panel: panels.end,
                uses_tensor_cores: cx.limits().has_fast_doubles(),
            };
            cx.launch_kernel(instance::<N>(family), shape, &work)?;
            unreported += step.work;
            if !work.uses_tensor_cores {
                cx.flush()?;
            }
            if watch.has_handler() && unreported >= WORK_BETWEEN_REPORTS {
                cx.synchronize()?;
                watch.advance(std::mem::take(&mut unreported) as f64 / whole as f64)?;
            }
        }
        Ok(())
    }

    /// The numbers that a solve needs as room.
    pub fn room_len(&self, width: usize) -> usize {
        TICKET_ROOM + width * (self.lengths.rows + self.values.inverse_pivots.len())
    }

    /// Queues a solve. It gives the solutions by their positions, with `width` of them together.
    pub fn solve<'a>(
        &self,
        cx: &Context<'_>,
        analysis: &Analysis,
        solve: Solve<'a, N>,
    ) -> Result<View<'a, N>> {
        let mut room = solve.room;
        cx.zero(room.by_ref())?;
        let mut tickets = room.take_front(TICKET_ROOM).cast::<u32>();
        let (mut work, mut solution) = room.split_at(solve.width * self.lengths.rows);
        let Schedule {
            forward, backward, ..
        } = &self.schedule;
        let launches = match solve.width {
            1 => &[
                (kernels::SUBSTITUTE_SMALL, false, forward.small.clone()),
                (kernels::SUBSTITUTE_LARGE, false, forward.large.clone()),
                (kernels::SUBSTITUTE_LARGE, true, backward.large.clone()),
                (kernels::SUBSTITUTE_SMALL, true, backward.small.clone()),
            ][..],
            _ => &[
                (
                    kernels::SUBSTITUTE_BATCH,
                    false,
                    forward.small.start..forward.large.end,
                ),
                (
                    kernels::SUBSTITUTE_BATCH,
                    true,
                    backward.large.start..backward.small.end,
                ),
            ],
        };
        for (family, is_backward, tasks) in launches.iter().cloned() {
            let side = solve.sides[usize::from(is_backward)];
            let shape = Shape::new(tasks.len() * family.threads, family.threads);
            let pass = kernels::FrontSolve {
                tree: self.structure.tree(),
                factor: self
                    .values
                    .factors
                    .view()
                    .slice(side * self.lengths.factors..),
                inverse_pivots: self.inverse_pivots(),
                tasks: self.structure.tasks.view().slice(tasks),
                tickets: tickets.take_front(1),
                order: self.structure.orders[side].view(),
                right_sides: solve.right_sides,
                size: analysis.size(),
                count: solve.count,
                work: work.by_ref(),
                solution: solution.by_ref(),
                is_backward,
                is_hermitian: analysis.options.is_hermitian(),
            };
            cx.launch_kernel(instance::<N>(family), shape, &pass)?;
        }
        Ok(solution.into_view())
    }
}
