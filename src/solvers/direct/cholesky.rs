//! faer's Cholesky factorisation, in approximate minimum degree order.

use faer::dyn_stack::MemStack;
use faer::sparse::linalg::cholesky::{
    LltRef, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::{Conj, MatMut, Par, Side};

use super::host::{Factorization, Number, scratch, too_large};
use super::system::System;
use crate::error::{Error, Result, filled};

pub(super) struct CholeskyFactor<T> {
    symbolic: SymbolicCholesky<usize>,
    values: Vec<T>,
}

impl<T: Number> CholeskyFactor<T> {
    pub fn new(system: &System<T>) -> Result<Self> {
        let symbolic = factorize_symbolic_cholesky(
            system.pattern(),
            Side::Lower,
            SymmetricOrdering::Amd,
            Default::default(),
        );
        Ok(Self {
            symbolic: symbolic.map_err(too_large)?,
            values: Vec::new(),
        })
    }
}

impl<T: Number> Factorization<T> for CholeskyFactor<T> {
    fn factorize(&mut self, system: &System<T>) -> Result<()> {
        if self.values.is_empty() {
            self.values = filled(T::default(), self.symbolic.len_val())?;
        }
        let mut memory = scratch(
            self.symbolic
                .factorize_numeric_llt_scratch::<T>(Par::Seq, Default::default()),
        )?;
        let stack = MemStack::new(&mut memory);
        self.symbolic
            .factorize_numeric_llt(
                &mut self.values,
                system.matrix(),
                Side::Lower,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .map(drop)
            .map_err(|_| {
                Error::InvalidOperation("the matrix is not positive definite as declared".into())
            })
    }

    fn solve(&self, columns: MatMut<'_, T>) -> Result<()> {
        let mut memory = scratch(
            self.symbolic
                .solve_in_place_scratch::<T>(columns.ncols(), Par::Seq),
        )?;
        LltRef::new(&self.symbolic, &self.values).solve_in_place_with_conj(
            Conj::No,
            columns,
            Par::Seq,
            MemStack::new(&mut memory),
        );
        Ok(())
    }

    fn nonzeros(&self) -> usize {
        self.symbolic.len_val()
    }
}
