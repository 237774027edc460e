//! faer's LU factorisations, with partial pivoting.

use faer::dyn_stack::{MemStack, StackReq};
use faer::perm::PermRef;
use faer::sparse::linalg::lu::simplicial::{self, SimplicialLu};
use faer::sparse::linalg::lu::{LuRef, NumericLu, SymbolicLu, factorize_symbolic_lu};
use faer::sparse::linalg::{LuError, amd, qr};
use faer::{Conj, MatMut, Par};

use super::host::{Factorization, Number, scratch, too_large};
use super::system::System;
use super::{Reordering, singular};
use crate::error::{Result, filled};

/// Factors count as very sparse below this many multiplications an entry. With 13, on the circuit
/// memplus, minimum degree was 100 times as fast as COLAMD. With 145, on sherman2, it was 11 times
/// as slow.
const FEW_MULTIPLICATIONS: f64 = 40.0;

pub(super) struct LuFactors<T> {
    method: Method<T>,
    estimate: usize,
}

enum Method<T> {
    /// Column by column, in minimum degree order. Each permutation comes with its inverse.
    Sparse {
        rows: [Vec<usize>; 2],
        columns: [Vec<usize>; 2],
        factors: SimplicialLu<usize, T>,
    },
    /// In COLAMD's order, with dense kernels where they pay.
    General {
        symbolic: SymbolicLu<usize>,
        factors: NumericLu<usize, T>,
    },
}

fn permutation([forward, inverse]: &[Vec<usize>; 2]) -> PermRef<'_, usize> {
    PermRef::new_checked(forward, inverse, forward.len())
}

impl<T: Number> LuFactors<T> {
    pub fn new(system: &System<T>, reordering: Reordering) -> Result<Self> {
        let size = system.size();
        if reordering == Reordering::Auto && has_strong_diagonal(system) {
            let [mut forward, mut inverse] = [filled(0, size)?, filled(0, size)?];
            let mut memory = scratch(amd::order_scratch::<usize>(size, system.rows.len()))?;
            let work = amd::order(
                &mut forward,
                &mut inverse,
                system.pattern(),
                Default::default(),
                MemStack::new(&mut memory),
            )
            .map_err(too_large)?;
            if work.n_mult_subs_lu <= FEW_MULTIPLICATIONS * work.n_div {
                let rows = [filled(0, size)?, filled(0, size)?];
                let method = Method::Sparse {
                    rows,
                    columns: [forward, inverse],
                    factors: SimplicialLu::new(),
                };
                return Ok(Self {
                    method,
                    estimate: 2 * work.n_div as usize + size,
                });
            }
        }
        let symbolic =
            factorize_symbolic_lu(system.pattern(), Default::default()).map_err(too_large)?;
        let estimate = fill_bound(system, symbolic.col_perm())?;
        Ok(Self {
            method: Method::General {
                symbolic,
                factors: NumericLu::new(),
            },
            estimate,
        })
    }
}

/// Whether nearly every column has its largest value on the diagonal. Minimum degree assumes that
/// pivots lie there.
fn has_strong_diagonal<T: Number>(system: &System<T>) -> bool {
    let is_weak = |&column: &usize| {
        let diagonal = system.at(column, column).to_complex().l1_norm();
        system
            .column(column)
            .any(|(_, value)| value.to_complex().l1_norm() > diagonal)
    };
    (0..system.size()).filter(is_weak).count() <= system.size() / 10
}

/// George and Ng's bound on the entries of L and U: twice those of the Cholesky factor of A* A.
fn fill_bound<T: Number>(system: &System<T>, order: PermRef<'_, usize>) -> Result<usize> {
    let size = system.size();
    let pattern = system.pattern();
    let transpose = pattern.transpose().to_col_major().map_err(too_large)?;
    let requests = [
        qr::col_etree_scratch::<usize>(size, size),
        qr::postorder_scratch::<usize>(size),
        qr::column_counts_aat_scratch::<usize>(size, size),
    ];
    let mut memory = scratch(StackReq::any_of(&requests))?;
    let [mut parents, mut post, mut counts, mut first] = [
        filled(0, size)?,
        filled(0, size)?,
        filled(0, size)?,
        filled(0, size)?,
    ];
    let stack = MemStack::new(&mut memory);
    let tree = qr::col_etree(pattern, Some(order), &mut parents, stack);
    qr::postorder(&mut post, tree, stack);
    qr::column_counts_ata(
        &mut counts,
        &mut first,
        transpose.as_ref(),
        Some(order),
        tree,
        &post,
        stack,
    );
    Ok((2 * counts.iter().sum::<usize>()).saturating_sub(size))
}

impl<T: Number> Factorization<T> for LuFactors<T> {
    fn factorize(&mut self, system: &System<T>) -> Result<()> {
        let outcome = match &mut self.method {
            Method::Sparse {
                rows: [forward, inverse],
                columns,
                factors,
            } => {
                let mut memory = scratch(simplicial::factorize_simplicial_numeric_lu_scratch::<
                    usize,
                    T,
                >(system.size(), system.size()))?;
                simplicial::factorize_simplicial_numeric_lu(
                    forward,
                    inverse,
                    factors,
                    system.matrix(),
                    permutation(columns),
                    MemStack::new(&mut memory),
                )
            }
            Method::General { symbolic, factors } => {
                let mut memory = scratch(
                    symbolic.factorize_numeric_lu_scratch::<T>(Par::Seq, Default::default()),
                )?;
                symbolic
                    .factorize_numeric_lu(
                        factors,
                        system.matrix(),
                        Par::Seq,
                        MemStack::new(&mut memory),
                        Default::default(),
                    )
                    .map(drop)
            }
        };
        outcome.map_err(|error| match error {
            LuError::SymbolicSingular { .. } => singular(),
            LuError::Generic(error) => too_large(error),
        })
    }

    fn solve(&self, values: MatMut<'_, T>) -> Result<()> {
        match &self.method {
            Method::Sparse {
                rows,
                columns,
                factors,
            } => {
                let mut memory = scratch(simplicial::solve_in_place_scratch::<usize, T>(
                    values.nrows(),
                    values.ncols(),
                    Par::Seq,
                ))?;
                factors.solve_in_place_with_conj(
                    permutation(rows),
                    permutation(columns),
                    Conj::No,
                    values,
                    Par::Seq,
                    MemStack::new(&mut memory),
                );
            }
            Method::General { symbolic, factors } => {
                let mut memory =
                    scratch(symbolic.solve_in_place_scratch::<T>(values.ncols(), Par::Seq))?;
                LuRef::new_unchecked(symbolic, factors).solve_in_place_with_conj(
                    Conj::No,
                    values,
                    Par::Seq,
                    MemStack::new(&mut memory),
                );
            }
        }
        Ok(())
    }

    fn nonzeros(&self) -> usize {
        self.estimate
    }
}
