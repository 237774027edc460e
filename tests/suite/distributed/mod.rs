//! Distributed matrices and their solvers, against the same problems in one process.
//!
//! Under mpiexec every rank runs the same tests, one at a time. Without it they run in a world of
//! one, and those that need more are ignored.

mod eigen;
mod faults;
mod multigrid;
mod products;
mod solvers;

use std::ops::{Deref, Range};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use ashlar::{Buffer, Communicator, Complex64, DistributedMatrix, Result, Scalar};

use crate::solvers::multigrid::models::Model;
use crate::support::{buffer, device};

/// The world, for one test. It ends the process if the test hangs, or fails beside other ranks.
struct World {
    communicator: Communicator,
    _alive: Sender<()>,
}

fn world() -> World {
    const LIMIT: Duration = Duration::from_secs(240);
    let (alive, watched) = channel::<()>();
    let test = std::thread::current();
    std::thread::spawn(move || {
        if watched.recv_timeout(LIMIT) == Err(RecvTimeoutError::Timeout) {
            eprintln!("{:?} hangs", test.name());
            std::process::abort();
        }
    });
    World {
        communicator: Communicator::world().unwrap(),
        _alive: alive,
    }
}

impl Deref for World {
    type Target = Communicator;

    fn deref(&self) -> &Communicator {
        &self.communicator
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() && self.size() > 1 {
            std::process::abort();
        }
    }
}

/// How rows are shared out.
#[derive(Clone, Copy, Debug)]
enum Shares {
    Even,
    /// Each rank has more than the one before, and the first and the fourth have none.
    Uneven,
}

const SHARES: [Shares; 2] = [Shares::Even, Shares::Uneven];

impl World {
    /// This rank's rows, in whole nodes of `dim`.
    fn rows(&self, shares: Shares, size: usize, dim: usize) -> Range<usize> {
        let weight = |rank: usize| match shares {
            Shares::Uneven if self.size() > 1 => rank * usize::from(rank != 3),
            _ => 1,
        };
        let before = |rank: usize| (0..rank).map(weight).sum::<usize>();
        let start = |rank: usize| size / dim * before(rank) / before(self.size()) * dim;
        start(self.rank())..start(self.rank() + 1)
    }

    fn is_last(&self) -> bool {
        self.rank() + 1 == self.size()
    }

    /// Each rank gives every so many of the model's entries, wherever they belong.
    fn triplets<T: Scalar>(&self, model: &Model, dim: usize) -> Triplets<T> {
        let mut triplets = Triplets::default();
        for &(row, column, value) in model.entries.iter().skip(self.rank()).step_by(self.size()) {
            triplets.rows.push((row / dim) as i64);
            triplets.columns.push((column / dim) as i64);
            let place = triplets.values.len() + row % dim * dim + column % dim;
            triplets.values.extend(vec![T::zero(); dim * dim]);
            triplets.values[place] = T::from_complex(value);
        }
        triplets
    }

    fn assemble<T: Scalar>(
        &self,
        triplets: &Triplets<T>,
        nodes: usize,
        dim: usize,
    ) -> Result<DistributedMatrix<T>> {
        let Triplets {
            rows,
            columns,
            values,
        } = triplets;
        DistributedMatrix::from_triplets(self, device(), nodes, rows, columns, values, dim)
    }

    fn matrix<T: Scalar>(
        &self,
        model: &Model,
        own: &Range<usize>,
        dim: usize,
    ) -> DistributedMatrix<T> {
        self.assemble(&self.triplets(model, dim), own.len() / dim, dim)
            .unwrap()
    }
}

#[derive(Clone, Default)]
struct Triplets<T> {
    rows: Vec<i64>,
    columns: Vec<i64>,
    values: Vec<T>,
}

/// No buffer is empty, so a rank with no rows has a spare element.
fn part<T: Scalar>(whole: &[T], own: &Range<usize>) -> Buffer<T> {
    match &whole[own.clone()] {
        [] => buffer(&[T::zero()]),
        values => buffer(values),
    }
}

fn zeros<T: Scalar>(len: usize) -> Buffer<T> {
    Buffer::zeros(device(), len.max(1)).unwrap()
}

/// Compares a rank's part with a whole vector, beside the largest element of that.
#[track_caller]
fn assert_part<T: Scalar>(found: &[T], whole: &[Complex64], own: &Range<usize>, tolerance: f64) {
    let size = whole.iter().map(|value| value.norm()).fold(0.0, f64::max);
    for (row, found) in own.clone().zip(&found[..own.len()]) {
        let error = (found.to_complex() - whole[row]).norm();
        assert!(
            error <= tolerance * size,
            "row {row}: {found:?}, not {}",
            whole[row]
        );
    }
}

fn widened<T: Scalar>(values: &[T]) -> Vec<Complex64> {
    values.iter().map(|value| value.to_complex()).collect()
}

fn is_complex<T: Scalar>() -> bool {
    T::from_complex(Complex64::I) != T::zero()
}
