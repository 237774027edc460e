//! The factors of one analysed matrix, from the fastest engine whose answers can be trusted.
//!
//! New factors must solve a system of noise to an acceptable backward error, and so must every solve. If
//! they do not, the next way is tried: the GPU, the host, and the host with strict pivoting. Only the last
//! can call a matrix singular.

mod answers;

use std::sync::Arc;

use super::MatrixStructure;
use super::analysis::{Analysis, COLUMNS, matching};
use super::cuda::GpuEngine;
use super::engine::{Batch, Breakdown, Engine, Pivoting, Sizes};
use super::host::{HostEngine, System};
use super::progress::{DirectPhase, Watch};
use super::refinement::{self, Goal};
use super::singularity::{self, Soundness};
use crate::arithmetic::Precision;
use crate::dense::number::Number;
use crate::device::{Context, View};
use crate::error::{Error, Result};

/// How the error for a singular matrix begins.
pub(crate) const SINGULAR: &str = "the matrix is singular to working precision";

/// The backward error that is put up with when no way is left, unless the matrix is not quite symmetric.
const TOLERATED_ERROR: f64 = 1e-11;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    Gpu,
    Host,
    StrictHost,
}

/// Why factors will not do.
#[derive(Clone, Copy)]
enum Flaw {
    /// It does not determine this unknown.
    Singular(usize),
    /// This unknown has a negative pivot.
    Indefinite(usize),
    /// Refinement leaves this backward error.
    Inaccurate(f64),
}

pub(super) struct Factorization<N: Number> {
    pub analysis: Analysis,
    is_single: bool,
    /// The way that new values start with, and the one that has the present factors.
    pub first_way: Way,
    pub way: Way,
    gpu: Option<GpuEngine<N>>,
    host: Option<HostEngine<N>>,
    /// A failure may leave none.
    pub has_factors: bool,
    /// One that the rounding of the entries may have moved by as much as its value.
    pub doubtful_unknown: Option<usize>,
}

impl<N: Number> Factorization<N> {
    /// `host` is an engine for this pattern, if there is one already.
    pub fn new(
        analysis: Analysis,
        is_single: bool,
        first_way: Way,
        host: Option<HostEngine<N>>,
    ) -> Self {
        Self {
            analysis,
            is_single,
            first_way,
            way: first_way,
            gpu: None,
            host: host.filter(|_| first_way != Way::Gpu),
            has_factors: false,
            doubtful_unknown: None,
        }
    }

    pub fn perturbed_pivots(&self) -> usize {
        let gpu = self
            .gpu
            .as_ref()
            .filter(|_| self.way == Way::Gpu && self.has_factors);
        gpu.map_or(0, GpuEngine::perturbed_pivots)
    }

    pub fn describe(&self) -> String {
        let method = match self.pivoting() {
            Pivoting::Positive => "Cholesky",
            _ if self.analysis.is_lu() => "LU",
            _ => "LDL",
        };
        let place = match self.way {
            Way::Gpu => "the GPU",
            Way::Host => "the host",
            Way::StrictHost => "the host, with strict pivoting",
        };
        let Analysis { tree, ordering, .. } = &self.analysis;
        let fill = self.analysis.fill();
        format!(
            "{method} on {place}, ordered by {ordering}: {} numbers in {} fronts on {} levels, {:.1e} \
             multiplications, {} delayed pivots",
            fill.entries,
            tree.fronts.len(),
            tree.levels.len(),
            fill.multiplications,
            self.delays()
        )
    }

    fn delays(&self) -> usize {
        let host = self
            .host
            .as_ref()
            .filter(|_| self.way != Way::Gpu && self.has_factors);
        host.map_or(0, HostEngine::delays)
    }

    /// Values may differ from their mirrors by so much, once they are scaled.
    fn slack(&self) -> f64 {
        let precision = if self.is_single {
            Precision::of::<f32>()
        } else {
            Precision::of::<f64>()
        };
        precision.epsilon.sqrt()
    }

    fn engine(&mut self) -> (&mut dyn Engine<N>, &Analysis) {
        let engine: Option<&mut dyn Engine<N>> = match self.way {
            Way::Gpu => self.gpu.as_mut().map(|gpu| gpu as _),
            _ => self.host.as_mut().map(|host| host as _),
        };
        (engine.expect("the values come first"), &self.analysis)
    }

    fn make_host(&mut self) -> Result<()> {
        if self.host.is_none() {
            self.host = Some(HostEngine::new(System::new(
                &self.analysis.rows,
                self.is_single,
            )?));
        }
        Ok(())
    }

    /// Brings the values to the host's engine, if they are on the GPU.
    fn download(&mut self, cx: &Context<'_>) -> Result<()> {
        self.make_host()?;
        match (&self.gpu, &mut self.host) {
            (Some(gpu), Some(host)) if self.way == Way::Gpu => gpu.download(cx, host.system_mut()),
            _ => Ok(()),
        }
    }

    /// Runs `work` with the engine that has the factors, and with the scaled matrix on the host.
    fn with_system<R>(
        &mut self,
        cx: &Context<'_>,
        work: impl FnOnce(&mut dyn Engine<N>, &Analysis, &System<N>) -> Result<R>,
    ) -> Result<R> {
        self.download(cx)?;
        let host = self.host.as_ref().expect("the values were brought there");
        let system = Arc::clone(&host.system);
        let (engine, analysis) = self.engine();
        work(engine, analysis, &system)
    }

    pub fn take_values(&mut self, cx: &Context<'_>, stored: View<'_, u8>) -> Result<()> {
        self.has_factors = false;
        self.way = self.first_way;
        if self.way != Way::Gpu {
            self.make_host()?;
        } else if self.gpu.is_none() {
            self.gpu = Some(GpuEngine::new(cx, &self.analysis, self.is_single)?);
        }
        let (engine, analysis) = self.engine();
        engine.take_values(cx, analysis, stored)
    }

    pub fn factorize(&mut self, cx: &Context<'_>, watch: &Watch<'_>) -> Result<()> {
        if self.analysis.size() == 0 {
            self.has_factors = true;
            return Ok(());
        }
        self.check_values(cx)?;
        if self.analysis.lacks_a_matching {
            // Pivoting would find this out too, but perhaps only after delaying every pivot to the root.
            let match_rows = |_: &mut dyn Engine<N>, analysis: &Analysis, system: &System<N>| {
                matching::heaviest(&analysis.rows, &system.sizes()?, watch)
            };
            if let Some(unknown) = self.with_system(cx, match_rows)?.unmatched_column {
                return Err(self.error(Flaw::Singular(unknown)));
            }
        }
        let flaw = self.try_way(cx, watch)?;
        self.mend(cx, flaw, watch)?;
        watch.finish()
    }

    fn check_values(&mut self, cx: &Context<'_>) -> Result<()> {
        let slack = self.slack();
        let (engine, analysis) = self.engine();
        let faults = engine.check_values(cx, analysis, slack)?;
        if let Some((row, column)) = faults.not_finite.map(|entry| analysis.rows.locate(entry)) {
            let problem = format!("the matrix holds an infinity or a NaN at ({row}, {column})");
            return Err(Error::InvalidOperation(problem));
        }
        let Some((row, column)) = faults
            .not_symmetric
            .map(|entry| analysis.rows.locate(entry))
        else {
            return Ok(());
        };
        let symmetry = if analysis.options.is_hermitian() {
            "Hermitian"
        } else {
            "symmetric"
        };
        Err(Error::InvalidOperation(format!(
            "the matrix is not {symmetry} as declared: compare ({row}, {column}) with ({column}, {row}), \
             or name the triangle that is stored as the view"
        )))
    }

    fn next_way(&self) -> Option<Way> {
        match self.way {
            Way::Gpu => Some(Way::Host),
            Way::Host if self.pivoting() == Pivoting::Relaxed => Some(Way::StrictHost),
            _ => None,
        }
    }

    fn pivoting(&self) -> Pivoting {
        // Cholesky's method conjugates, so it cannot take a complex symmetric matrix.
        let options = &self.analysis.options;
        match self.way {
            _ if options.is_definite() && (options.is_hermitian() || !N::TYPE.is_complex()) => {
                Pivoting::Positive
            }
            Way::StrictHost => Pivoting::Strict,
            _ => Pivoting::Relaxed,
        }
    }

    /// Goes on to further ways until the factors have no flaw.
    fn mend(&mut self, cx: &Context<'_>, mut flaw: Option<Flaw>, watch: &Watch<'_>) -> Result<()> {
        while let Some(found) = flaw {
            let next = self
                .next_way()
                .filter(|_| !matches!(found, Flaw::Indefinite(_)));
            let next = next.ok_or_else(|| self.error(found))?;
            self.download(cx)?;
            self.way = next;
            flaw = self.try_way(cx, watch)?;
        }
        Ok(())
    }

    fn try_way(&mut self, cx: &Context<'_>, watch: &Watch<'_>) -> Result<Option<Flaw>> {
        self.has_factors = false;
        self.doubtful_unknown = None;
        let pivoting = self.pivoting();
        let is_complex_definite = self.analysis.options.structure
            == MatrixStructure::SymmetricPositiveDefinite
            && pivoting != Pivoting::Positive;
        for pivoting in is_complex_definite
            .then_some(Pivoting::PositiveRealPart)
            .into_iter()
            .chain([pivoting])
        {
            watch.begin(DirectPhase::Factorization)?;
            let slack = self.slack();
            let (engine, analysis) = self.engine();
            if let Some(Breakdown { position, pivot }) =
                engine.factorize(cx, analysis, pivoting, watch)?
            {
                let unknown = analysis.numbering(COLUMNS).order[position] as usize;
                return Ok(Some(if pivot < -slack {
                    Flaw::Indefinite(unknown)
                } else {
                    Flaw::Singular(unknown)
                }));
            }
        }

        let (engine, analysis) = self.engine();
        engine.load_scaled(cx, None)?;
        let [noise, ..] = refinement::solve(
            cx,
            engine,
            analysis,
            Batch::single(false),
            Goal::Acceptable,
            0,
        )?;
        let is_tame = noise.solution < singularity::suspicious_growth(self.is_single);
        if !is_tame {
            let find = |engine: &mut dyn Engine<N>, analysis: &Analysis, system: &System<N>| {
                singularity::examine(cx, engine, analysis, system)
            };
            match self.with_system(cx, find)? {
                (Soundness::Sound, _) => {}
                (Soundness::Doubtful, unknown) => self.doubtful_unknown = Some(unknown),
                (Soundness::Singular, unknown) => return Ok(Some(Flaw::Singular(unknown))),
            }
        }
        let flaw = self.judge(&noise);
        self.has_factors = flaw.is_none();
        Ok(flaw)
    }

    fn judge(&self, sizes: &Sizes) -> Option<Flaw> {
        let may_be_unsymmetric = self
            .analysis
            .options
            .needs_symmetry_check(N::TYPE.is_complex());
        let tolerated = if may_be_unsymmetric {
            self.slack()
        } else {
            TOLERATED_ERROR
        };
        let error = sizes.backward_error();
        let will_do =
            sizes.is_acceptable(&self.analysis) || self.next_way().is_none() && error <= tolerated;
        (!will_do).then_some(Flaw::Inaccurate(error))
    }

    fn error(&self, flaw: Flaw) -> Error {
        Error::InvalidOperation(match flaw {
            Flaw::Singular(unknown) => format!(
                "{SINGULAR}{}: it does not determine unknown {unknown}, which \
                 may be in no equation, or in a part that nothing holds in place",
                if self.analysis.options.is_definite() {
                    ", and so not positive definite as declared"
                } else {
                    ""
                }
            ),
            Flaw::Indefinite(unknown) => format!(
                "the matrix is not positive definite as declared: unknown {unknown} has a negative pivot"
            ),
            Flaw::Inaccurate(error) => format!(
                "the factors are too unstable to solve with: refinement leaves a backward error of {error:.1e}; \
                 try another ordering"
            ),
        })
    }
}
