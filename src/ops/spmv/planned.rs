//! The analysis of a plan, which has many products to repay it. It tries subdomains before rows.

use super::analysis::with_advice;
use super::{Operation, SpmvAlgorithm, SpmvAnalysis, SpmvOptions, Subdomains, Symmetry, Vectors};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Format, Storage};

pub(super) struct PlanAnalysis<T> {
    format: Format,
    options: SpmvOptions,
    /// On a GPU they stay once there are `rows` too, since a captured graph may still launch them.
    subdomains: Option<Subdomains<T>>,
    /// What runs if there are no subdomains, or new values have broken their symmetry.
    rows: Option<SpmvAnalysis<T>>,
    pub description: String,
}

impl<T: SimdScalar> PlanAnalysis<T> {
    /// Validates and prepares a matrix as `format` stores it, and waits for that.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'_, T>,
        options: &SpmvOptions,
    ) -> Result<Self> {
        let Some(subdomains) = subdomains(cx, format, stored, options)? else {
            return Self::by_rows(cx, format, stored, options);
        };
        Ok(Self {
            format,
            options: options.clone(),
            description: subdomains.describe(stored),
            subdomains: Some(subdomains),
            rows: None,
        })
    }

    /// The same, with no subdomains.
    pub fn by_rows(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'_, T>,
        options: &SpmvOptions,
    ) -> Result<Self> {
        let rows = SpmvAnalysis::new(cx, format, stored, options)?;
        Ok(Self {
            format,
            options: options.clone(),
            description: rows.description.clone(),
            subdomains: None,
            rows: Some(rows),
        })
    }

    pub fn has_subdomains(&self) -> bool {
        self.subdomains.is_some()
    }

    /// The workspace that a run needs.
    pub fn workspace_bytes(&self) -> usize {
        match &self.rows {
            Some(rows) => rows.workspace_bytes(),
            None => self
                .subdomains
                .as_ref()
                .map_or(0, Subdomains::workspace_bytes),
        }
    }

    /// All the memory that the product needs beside its operands.
    pub fn extra_bytes(&self) -> usize {
        self.subdomains
            .as_ref()
            .map_or(0, |own| own.bytes() + own.workspace_bytes())
            + self.rows.as_ref().map_or(0, SpmvAnalysis::extra_bytes)
    }

    /// `stored` has the pattern that was analysed, and the values that were last taken.
    pub fn run(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        match (&self.rows, &self.subdomains) {
            (Some(rows), _) => rows.run(cx, stored, vectors, workspace),
            (None, Some(subdomains)) => subdomains.run(cx, stored, vectors, workspace),
            (None, None) => unreachable!("an analysis has one or the other"),
        }
    }
}

impl<T: SimdScalar> Derived for PlanAnalysis<T> {
    fn uses_values(&self) -> bool {
        self.has_subdomains() || self.rows.as_ref().is_some_and(Derived::uses_values)
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        let stored = matrix.view(cx)?;
        if let Some(rows) = &mut self.rows {
            return rows.use_values(cx, stored.values);
        }
        if let Some(subdomains) = &mut self.subdomains
            && !subdomains.take_values(cx, stored)?
        {
            let rows = SpmvAnalysis::new(cx, self.format, stored, &self.options)?;
            self.description = format!("{}; new values broke the symmetry", rows.description);
            self.rows = Some(rows);
            self.subdomains.take_if(|_| !cx.is_gpu());
        }
        Ok(())
    }
}

/// Subdomains are made from the stored rows, so the product must run along those.
fn subdomains<T: SimdScalar>(
    cx: &Context<'_>,
    format: Format,
    stored: BlockRows<'_, T>,
    options: &SpmvOptions,
) -> Result<Option<Subdomains<T>>> {
    let along_rows = match format {
        Format::Coo => false,
        Format::Csc => options.operation.on(T::TYPE) == Operation::Transpose,
        _ => options.operation == Operation::None,
    };
    if !(along_rows && options.repack && options.algorithm == SpmvAlgorithm::Auto) {
        return Ok(None);
    }
    let symmetry = match options.symmetric {
        true => Symmetry::Declared,
        false => Symmetry::Exact,
    };
    Subdomains::new(cx, format, stored, symmetry).map_err(with_advice)
}
