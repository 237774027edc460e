//! The stages of a direct solver, from reading the pattern to solving, with the element type erased.
//!
//! Reading the matrix is quick and needs it locked. The analysis and the factorisation are long, and do not.

use num_complex::Complex64;

use super::analysis::{Analysis, Request};
use super::engine::{BATCH, Vectors};
use super::factorization::{Factorization, Way};
use super::host::{HostEngine, System};
use super::pattern::Lines;
use super::pivots::PivotSummary;
use super::progress::{DirectPhase, Watch};
use super::{DirectSolverOptions, MatrixStructure, MatrixView, cuda, host};
use crate::dense::copy_dense;
use crate::dense::number::Number;
use crate::device::cpu::ranges;
use crate::device::{Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::{Change, Stamp};
use crate::matrix::{Dense, Storage};
use crate::operator::with_solvable;
use crate::ops::convert::KeptSort;
use crate::ops::spmv::Operation;
use crate::reorder::elimination_tree::Fill;
use crate::scalar::{ElementType, Scalar};

/// The share of a GPU's whole memory that a factorisation may take. The rest is for the matrix and the driver.
const GPU_MEMORY_SHARE: f64 = 0.9;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    Empty,
    HasPattern,
    Analysed,
    HasValues,
    Factorised,
}

/// What is known of the factors. It is all zero before the analysis.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub fill: Fill,
    pub bytes: usize,
    pub perturbed_pivots: usize,
    pub description: String,
    pub warnings: Vec<String>,
}

pub(super) trait Stages: Send + Sync {
    fn stage(&self) -> Stage;

    /// Forgets what comes after a stage, and any values.
    fn go_back_to(&mut self, stage: Stage);

    fn set_permutation(&mut self, permutation: Vec<i32>);

    /// Takes the pattern if it is new. Otherwise it takes the values, if they are wanted.
    fn read(&mut self, cx: &Context<'_>, matrix: &Storage, wants_values: bool) -> Result<()>;

    /// Analyses a new pattern, or factorises new values.
    fn work(&mut self, cx: &Context<'_>, watch: &Watch<'_>) -> Result<()>;

    fn facts(&self) -> Facts;

    // The rest need factors.

    fn solve_batch(
        &mut self,
        cx: &Context<'_>,
        b: Vectors<View<'_, u8>>,
        x: Vectors<ViewMut<'_, u8>>,
        systems: (Operation, usize),
    ) -> Result<()>;

    fn pivots(&mut self, cx: &Context<'_>) -> Result<PivotSummary>;

    fn estimate_condition(&mut self, cx: &Context<'_>) -> Result<f64>;
}

pub(super) fn new(element: ElementType, options: DirectSolverOptions) -> Box<dyn Stages> {
    match element.is_complex() {
        true => Box::new(TypedStages::<Complex64>::new(element, options)),
        false => Box::new(TypedStages::<f64>::new(element, options)),
    }
}

impl dyn Stages {
    /// It writes x last, and only if it succeeds.
    pub fn solve<T: Scalar>(
        &mut self,
        cx: &Context<'_>,
        b: Dense<View<'_, T>>,
        x: Dense<ViewMut<'_, T>>,
        operation: Operation,
    ) -> Result<()> {
        let Dense { rows, cols, .. } = b;
        if rows == 0 || cols == 0 {
            return Ok(());
        }
        if b.row_step != 1 {
            let mut columns = cx.array(rows * cols)?;
            copy_dense(cx, b, Dense::columns_mut(columns.view_mut(), rows, cols))?;
            return self.solve(cx, Dense::columns(columns.view(), rows, cols), x, operation);
        }
        let mut solve_into = |mut x: Dense<ViewMut<'_, T>>| {
            ranges(cols, BATCH).try_for_each(|batch| {
                let extent = |stride| batch.start * stride..(batch.end - 1) * stride + rows;
                let known = Vectors {
                    bytes: b.values.slice(extent(b.col_step)).cast(),
                    stride: b.col_step.max(rows),
                };
                let unknown = Vectors {
                    stride: x.col_step,
                    bytes: x.values.by_ref().slice(extent(x.col_step)).cast(),
                };
                self.solve_batch(cx, known, unknown, (operation, batch.len()))
            })
        };
        if x.row_step == 1 && cols <= BATCH {
            return solve_into(x);
        }
        let mut columns = cx.array(rows * cols)?;
        solve_into(Dense::columns_mut(columns.view_mut(), rows, cols))?;
        copy_dense(cx, Dense::columns(columns.view(), rows, cols), x)
    }
}

struct TypedStages<N: Number> {
    options: DirectSolverOptions,
    is_single: bool,
    permutation: Option<Vec<i32>>,
    stage: Stage,
    /// That of the pattern.
    stamp: Option<Stamp>,
    /// For a matrix that is unsorted or has repeats.
    sort: Option<KeptSort>,
    /// A pattern that waits for its analysis, and the values if those guide it.
    pattern: Option<Lines>,
    guide: Option<HostEngine<N>>,
    /// Whether the host's engine still holds the values of the stamp.
    has_stamped_values: bool,
    factorization: Option<Factorization<N>>,
    bytes: usize,
    /// The memory that the factors would have needed on the GPU, and what that has, if it is too little.
    shortage: Option<[usize; 2]>,
}

fn canonical_values<'a, T: Scalar>(
    cx: &'a Context<'_>,
    matrix: &Storage,
    sort: &'a mut Option<KeptSort>,
) -> Result<View<'a, u8>> {
    let stored = matrix.read_values::<T>(cx)?;
    match sort {
        Some(sort) => sort.values(cx, stored).map(View::cast),
        None => Ok(stored.cast()),
    }
}

impl<N: Number> TypedStages<N> {
    fn new(element: ElementType, options: DirectSolverOptions) -> Self {
        Self {
            options,
            is_single: element != N::TYPE,
            permutation: None,
            stage: Stage::Empty,
            stamp: None,
            sort: None,
            pattern: None,
            guide: None,
            has_stamped_values: false,
            factorization: None,
            bytes: 0,
            shortage: None,
        }
    }

    fn factorization(&mut self) -> &mut Factorization<N> {
        self.factorization
            .as_mut()
            .expect("the analysis comes first")
    }

    fn read_stored<T: Scalar>(
        &mut self,
        cx: &Context<'_>,
        matrix: &Storage,
        sort: &mut Option<KeptSort>,
        wants_values: bool,
    ) -> Result<()> {
        let is_analysed = self.stage >= Stage::Analysed;
        let change = self.stamp.map_or(Change::Pattern, |stamp| {
            stamp.change(matrix, Exposed::Suspect)
        });
        self.has_stamped_values &= change == Change::None;
        if !is_analysed || change == Change::Pattern {
            let rows;
            (rows, *sort) = Lines::read::<T>(cx, matrix, &self.options)?;
            self.stamp = Some(Stamp::of(matrix));
            if !(is_analysed && self.factorization().analysis.rows == rows) {
                self.go_back_to(Stage::Empty);
                return self.take_pattern(cx, rows, canonical_values::<T>(cx, matrix, sort)?);
            }
        }
        self.stage = Stage::Analysed;
        if wants_values {
            if !std::mem::take(&mut self.has_stamped_values) {
                let values = canonical_values::<T>(cx, matrix, sort)?;
                self.factorization().take_values(cx, values)?;
            }
            self.stage = Stage::HasValues;
        }
        Ok(())
    }

    fn take_pattern(&mut self, cx: &Context<'_>, rows: Lines, values: View<'_, u8>) -> Result<()> {
        if !self.options.is_definite() {
            let mut guide = HostEngine::new(System::new(&rows, self.is_single)?);
            guide.read(cx, &rows, values, &self.options)?;
            self.guide = Some(guide);
            self.has_stamped_values = true;
        }
        self.pattern = Some(rows);
        self.stage = Stage::HasPattern;
        Ok(())
    }

    fn analyze(&mut self, cx: &Context<'_>, watch: &Watch<'_>) -> Result<()> {
        watch.begin(DirectPhase::Analysis)?;
        let sizes = self
            .guide
            .as_ref()
            .map(|guide| guide.system.sizes())
            .transpose()?;
        let request = Request {
            options: self.options,
            permutation: self.permutation.as_deref(),
            sizes: sizes.as_deref(),
            may_use_gpu: cx.is_gpu(),
        };
        let analysis = Analysis::new(&mut self.pattern, request, watch)?;

        // Unit tests give the GPU even the smallest matrices, so that they can fail each of its allocations.
        let is_tested = cfg!(test) && cx.is_gpu() && analysis.size() > 0;
        let mut way = Way::Host;
        self.bytes = host::bytes_needed::<N>(&analysis);
        if analysis.suits_gpu && cuda::pays(&analysis) || is_tested {
            let needed = cuda::bytes_needed::<N>(&analysis);
            let whole = cx.limits().memory_bytes;
            if needed as f64 <= GPU_MEMORY_SHARE * whole as f64 {
                way = Way::Gpu;
                self.bytes = needed;
            } else {
                self.shortage = Some([needed, whole]);
            }
        }
        self.has_stamped_values &= way == Way::Host;
        self.factorization = Some(Factorization::new(
            analysis,
            self.is_single,
            way,
            self.guide.take(),
        ));
        self.stage = Stage::Analysed;
        watch.finish()
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.options.structure == MatrixStructure::General
            && self.options.view != MatrixView::Full
        {
            warnings.push(format!(
                "The view {:?} is ignored and the whole matrix is read, since the structure is General.",
                self.options.view
            ));
        }
        if let Some([needed, whole]) = self.shortage {
            warnings.push(format!(
                "The factors stay on the host, which is slower: they need {needed} bytes, and the GPU has {whole}."
            ));
        }
        let factors = self.factorization.as_ref();
        let Some(factors) = factors.filter(|_| self.stage() == Stage::Factorised) else {
            return warnings;
        };
        if let Some(unknown) = factors.doubtful_unknown {
            warnings.push(format!(
                "The matrix is nearly singular in single precision: rounding its entries may have changed all \
                 digits of unknown {unknown}. Assemble it in double precision to be sure."
            ));
        }
        if factors.first_way == Way::Gpu && factors.way != Way::Gpu {
            let cause = "they need more pivoting than a GPU does";
            warnings.push(format!(
                "The factors are on the host, which is slower: {cause}."
            ));
        }
        warnings
    }
}

impl<N: Number> Stages for TypedStages<N> {
    fn stage(&self) -> Stage {
        match &self.factorization {
            Some(factorization)
                if self.stage == Stage::Factorised && !factorization.has_factors =>
            {
                Stage::Analysed
            }
            _ => self.stage,
        }
    }

    fn go_back_to(&mut self, stage: Stage) {
        self.stage = self.stage.min(stage);
        self.has_stamped_values = false;
        if stage == Stage::Empty {
            *self = Self {
                permutation: self.permutation.take(),
                is_single: self.is_single,
                stamp: self.stamp,
                ..Self::new(N::TYPE, self.options)
            };
        }
    }

    fn set_permutation(&mut self, permutation: Vec<i32>) {
        self.go_back_to(Stage::Empty);
        self.permutation = Some(permutation);
    }

    fn read(&mut self, cx: &Context<'_>, matrix: &Storage, wants_values: bool) -> Result<()> {
        self.stage = self.stage.min(Stage::Analysed);
        let mut sort = self.sort.take();
        let outcome = with_solvable!(matrix.element(), |T| {
            self.read_stored::<T>(cx, matrix, &mut sort, wants_values)
        });
        self.sort = sort;
        outcome
    }

    fn work(&mut self, cx: &Context<'_>, watch: &Watch<'_>) -> Result<()> {
        match self.stage {
            Stage::HasPattern => self.analyze(cx, watch),
            Stage::HasValues => {
                self.stage = Stage::Analysed;
                self.factorization().factorize(cx, watch)?;
                self.stage = Stage::Factorised;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn facts(&self) -> Facts {
        let mut facts = Facts {
            warnings: self.warnings(),
            ..Facts::default()
        };
        if let Some(factorization) = &self.factorization {
            facts.fill = factorization.analysis.fill();
            facts.bytes = self.bytes;
            facts.perturbed_pivots = factorization.perturbed_pivots();
            facts.description = factorization.describe();
        }
        facts
    }

    fn solve_batch(
        &mut self,
        cx: &Context<'_>,
        b: Vectors<View<'_, u8>>,
        x: Vectors<ViewMut<'_, u8>>,
        systems: (Operation, usize),
    ) -> Result<()> {
        self.factorization().solve(cx, b, x, systems)
    }

    fn pivots(&mut self, cx: &Context<'_>) -> Result<PivotSummary> {
        self.factorization().pivots(cx)
    }

    fn estimate_condition(&mut self, cx: &Context<'_>) -> Result<f64> {
        self.factorization().estimate_condition(cx)
    }
}
