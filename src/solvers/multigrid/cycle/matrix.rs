//! A matrix of the cycle, and the one step that the cycle is made of.
//!
//! It holds values alone, and shares its pattern with the set-up. On a GPU they lie in planes: the first
//! value of every block, then the second, and so on. On the CPU they lie block by block.

use std::sync::{Arc, Mutex};

use super::super::ghosts::Layer;
use super::{cpu, cuda};
use crate::device::{Array, Context, View, ViewMut, lock};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::boundary::{Boundary, BoundaryTerms};
use crate::ranks::{Columns, Ranks, Staging};
use crate::scalar::Scalar;

/// A matrix of the set-up, and the diagonal blocks to multiply it by. Those may be absent.
#[derive(Clone, Copy)]
pub(in crate::solvers::multigrid) struct Scaled<'a, T> {
    pub left: View<'a, T>,
    pub matrix: BlockRows<'a, T>,
    pub right: View<'a, T>,
    /// No row has more blocks.
    pub longest_row: usize,
    /// The layer of its columns, if some are ghosts.
    pub columns: Option<&'a Arc<Layer>>,
}

impl<'a, T: Scalar> Scaled<'a, T> {
    pub fn plain(matrix: BlockRows<'a, T>, longest_row: usize) -> Self {
        Self {
            left: View::default(),
            matrix,
            right: View::default(),
            longest_row,
            columns: None,
        }
    }
}

/// y = alpha u + beta v + gamma M x, for vectors that lie end to end. u and v may be absent.
#[derive(Clone, Copy)]
pub(super) struct Step<'a, W> {
    pub u: (f64, View<'a, W>),
    pub v: (f64, View<'a, W>),
    pub x: (f64, View<'a, W>),
    pub vectors: usize,
}

impl<'a, W: Scalar> Step<'a, W> {
    pub fn product(gamma: f64, x: View<'a, W>, vectors: usize) -> Self {
        let absent = (0.0, View::default());
        Self {
            u: absent,
            v: absent,
            x: (gamma, x),
            vectors,
        }
    }

    /// Adds one of up to two terms.
    pub fn plus(self, factor: f64, term: View<'a, W>) -> Self {
        Self {
            u: (factor, term),
            v: self.u,
            ..self
        }
    }

    /// x + weight (b - M x).
    pub fn smoothing(weight: f64, b: View<'a, W>, x: View<'a, W>, vectors: usize) -> Self {
        Self::product(-weight, x, vectors)
            .plus(weight, b)
            .plus(1.0, x)
    }
}

/// Where a step's result goes.
pub(super) enum Output<'a, W> {
    Plain(ViewMut<'a, W>),
    /// Only on a GPU: to vectors in double precision, scaled back by `unit` and by the size keys.
    Widened {
        y: ViewMut<'a, f64>,
        keys: View<'a, u32>,
        unit: f64,
    },
}

impl<W: Scalar> Output<'_, W> {
    fn by_ref(&mut self) -> Output<'_, W> {
        match self {
            Self::Plain(y) => Output::Plain(y.by_ref()),
            Self::Widened { y, keys, unit } => Output::Widened {
                y: y.by_ref(),
                keys: *keys,
                unit: *unit,
            },
        }
    }
}

/// The matrices of a cycle share it, since they run one after another.
pub(super) type SharedStaging<W> = Arc<Mutex<Staging<W>>>;

pub(super) struct CycleMatrix<W> {
    values: Array<W>,
    schedule: Schedule,
    remote: Option<Remote<W>>,
}

/// What brings in the terms of other ranks.
struct Remote<W> {
    layer: Arc<Layer>,
    boundary: Boundary,
    staging: SharedStaging<W>,
}

enum Schedule {
    /// Where each task's outputs start, and the last one's end.
    Cpu(Vec<usize>),
    Cuda {
        long_rows: Array<i32>,
    },
}

impl<W: Scalar> CycleMatrix<W> {
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        source: Scaled<'_, T>,
        staging: &SharedStaging<W>,
    ) -> Result<Self> {
        let pattern = source.matrix.pattern();
        let mut values = cx.array(pattern.entries())?;
        let schedule = if cx.is_gpu() {
            cuda::convert(cx, source, values.view_mut())?;
            let long_rows = cuda::long_rows(cx, pattern, source.longest_row)?;
            Schedule::Cuda { long_rows }
        } else {
            cpu::convert(source, values.host_mut());
            Schedule::Cpu(cpu::task_bounds(pattern))
        };
        let mut remote = None;
        if let Some(layer) = source.columns {
            remote = Some(Remote {
                layer: Arc::clone(layer),
                boundary: Boundary::new(cx, pattern, layer.numbering.own_count())?,
                staging: Arc::clone(staging),
            });
        }
        Ok(Self {
            values,
            schedule,
            remote,
        })
    }

    pub fn ranks(&self) -> &Ranks {
        (self.remote.as_ref()).map_or(Ranks::alone(), |remote| &remote.layer.ranks)
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes()
            + self
                .remote
                .as_ref()
                .map_or(0, |remote| remote.boundary.bytes())
    }

    /// The pattern is the one that it was made from.
    pub fn step(
        &self,
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        step: Step<'_, W>,
        mut output: Output<'_, W>,
    ) -> Result<()> {
        let matrix = pattern.with_values(self.values.view());
        let Some(Remote {
            layer,
            boundary,
            staging,
        }) = &self.remote
        else {
            return self.local_step(cx, matrix, step, output);
        };
        let x = Columns {
            values: step.x.1,
            unit: pattern.shape.col_block_dim,
            count: step.vectors,
        };
        let mut staging = lock(staging);
        let mut local_step = || self.local_step(cx, matrix, step, output.by_ref());
        let terms = BoundaryTerms {
            ghosts: layer.halo.exchange(cx, &mut staging, x, &mut local_step)?,
            matrix,
            is_in_planes: true,
            factor: step.x.0,
            vectors: step.vectors,
        };
        match output {
            Output::Plain(y) => boundary.add(cx, terms, y),
            Output::Widened { y, keys, unit } => boundary.add_widened(cx, terms, y, (keys, unit)),
        }
    }

    /// It leaves out the columns of ghosts, which lie past the end of x.
    fn local_step(
        &self,
        cx: &Context<'_>,
        matrix: BlockRows<'_, W>,
        step: Step<'_, W>,
        output: Output<'_, W>,
    ) -> Result<()> {
        match (&self.schedule, output) {
            (Schedule::Cuda { long_rows }, output) => {
                cuda::step(cx, matrix, long_rows.view(), step, output)
            }
            (Schedule::Cpu(bounds), Output::Plain(y)) => {
                cpu::step(matrix, bounds, step, y.host());
                Ok(())
            }
            (Schedule::Cpu(_), Output::Widened { .. }) => {
                unreachable!("only a GPU widens in a step")
            }
        }
    }
}
