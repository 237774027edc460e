//! The values of the matrix on the host, scaled by powers of two so that its rows and columns are of
//! like size.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::arithmetic::modulus;
use crate::dense::number::{Number, size_key};
use crate::device::cpu::{
    atomic_counts, for_each_chunk, for_each_item, for_each_task, ranges, zeros,
};
use crate::error::{Result, collected, filled};
use crate::primitives::vectors::typed::power_of_two;
use crate::scalar::Scalar;
use crate::solvers::direct::DirectSolverOptions;
use crate::solvers::direct::MatrixStructure::General;
use crate::solvers::direct::analysis::{COLUMNS, ROWS, Side};
use crate::solvers::direct::engine::{Faults, SCALING_ROUNDS, Sizes};
use crate::solvers::direct::pattern::Lines;

/// The rows of one task, and its entries where it takes those.
pub(super) const CHUNK: usize = 1 << 12;
const ENTRY_CHUNK: usize = 1 << 15;

pub(in crate::solvers::direct) struct System<N> {
    /// Whether the caller's values are in single precision.
    pub is_single: bool,
    /// In the order of the rows' entries.
    pub values: Vec<N>,
    /// What the rows, and the columns, were multiplied by.
    pub scales: [Vec<f64>; 2],
    /// The keys of the largest sizes in each row, and in each column.
    largest: [Vec<u64>; 2],
}

/// Calls `task` with each chunk of the rows, and with the values of those.
fn for_each_row_chunk<N: Send>(
    rows: &Lines,
    mut values: &mut [N],
    task: impl Fn(std::ops::Range<usize>, &mut [N]) + Sync,
) {
    let chunks = ranges(rows.len(), CHUNK).map(move |chunk| {
        let len = (rows.offsets[chunk.end] - rows.offsets[chunk.start]) as usize;
        (
            chunk,
            values.split_off_mut(..len).expect("each entry has a value"),
        )
    });
    for_each_item(rows.len().div_ceil(CHUNK), chunks, |(chunk, values)| {
        task(chunk, values)
    });
}

impl<N: Number> System<N> {
    pub fn new(rows: &Lines, is_single: bool) -> Result<Self> {
        Ok(Self {
            is_single,
            values: zeros(rows.indices.len())?,
            scales: [filled(1.0, rows.len())?, filled(1.0, rows.len())?],
            largest: [zeros(rows.len())?, zeros(rows.len())?],
        })
    }

    pub fn take_values<T: Scalar>(
        &mut self,
        rows: &Lines,
        stored: &[T],
        options: &DirectSolverOptions,
    ) {
        let is_hermitian = options.is_hermitian();
        for_each_chunk(&mut self.values, ENTRY_CHUNK, |entries, values| {
            for (entry, value) in entries.zip(values) {
                let source = rows.source(entry);
                let stored = stored[source.max(!source) as usize];
                *value =
                    N::from_complex(stored.to_complex()).conjugate_if(is_hermitian && source < 0);
            }
        });
        self.scales.iter_mut().for_each(|scales| scales.fill(1.0));
        for _ in 0..SCALING_ROUNDS {
            if !self.equilibrate(rows, options.structure == General) {
                break;
            }
        }
    }

    /// One round of Ruiz's scaling, which brings the largest value of each row and column near 1. Unless
    /// they are `apart`, a row and its column get the same factor. It says whether anything changed.
    fn equilibrate(&mut self, rows: &Lines, are_apart: bool) -> bool {
        let [of_rows, of_columns] = &mut self.largest;
        of_columns.fill(0);
        let column_keys = atomic_counts(of_columns);
        for_each_chunk(of_rows, CHUNK, |chunk, keys| {
            for (row, key) in chunk.zip(keys) {
                *key = 0;
                for (entry, column) in rows.entries(row) {
                    let own = size_key(self.values[entry].size());
                    *key = own.max(*key);
                    if are_apart && own > column_keys[column].load(Relaxed) {
                        column_keys[column].fetch_max(own, Relaxed);
                    }
                }
            }
        });
        let keys = [&*of_rows, if are_apart { &*of_columns } else { &*of_rows }];
        if keys
            .iter()
            .all(|keys| keys.iter().all(|&key| factor(key) == 1.0))
        {
            return false;
        }
        for_each_row_chunk(rows, &mut self.values, |chunk, values| {
            let base = rows.offsets[chunk.start] as usize;
            for row in chunk {
                let row_factor = factor(keys[ROWS][row]);
                for (entry, column) in rows.entries(row) {
                    let value = &mut values[entry - base];
                    *value = value
                        .scaled(row_factor)
                        .scaled(factor(keys[COLUMNS][column]));
                }
            }
        });
        for (scales, keys) in self.scales.iter_mut().zip(keys) {
            scales
                .iter_mut()
                .zip(keys)
                .for_each(|(scale, &key)| *scale *= factor(key));
        }
        true
    }

    /// Values may differ from their mirrors by `slack`.
    pub fn check(&self, rows: &Lines, options: &DirectSolverOptions, slack: f64) -> Faults {
        let needs_symmetry = options.needs_symmetry_check(N::TYPE.is_complex());
        let firsts = [const { AtomicU64::new(u64::MAX) }; 2];
        for_each_task(rows.len().div_ceil(CHUNK), &|chunk| {
            for row in chunk * CHUNK..rows.len().min((chunk + 1) * CHUNK) {
                for (entry, column) in rows.entries(row) {
                    let value = self.values[entry];
                    if !value.to_complex().is_finite() {
                        firsts[0].fetch_min(entry as u64, Relaxed);
                    }
                    if needs_symmetry {
                        let across = rows
                            .find(column, row)
                            .map_or(N::zero(), |entry| self.values[entry]);
                        if (value - across.conjugate_if(options.is_hermitian())).size() > slack {
                            firsts[1].fetch_min(entry as u64, Relaxed);
                        }
                    }
                }
            }
        });
        Faults::from_firsts(firsts.map(AtomicU64::into_inner))
    }

    /// Sets r = b - A x, where `lines` are A's rows and `unknowns` is the side of the stored matrix that
    /// x belongs to.
    pub fn residual(&self, lines: &Lines, unknowns: Side, [b, x]: [&[N]; 2], r: &mut [N]) -> Sizes {
        let largest = [const { AtomicU64::new(0) }; Sizes::COUNT];
        for_each_chunk(r, CHUNK, |chunk, r| {
            let mut keys = [0; Sizes::COUNT];
            for (line, r) in chunk.zip(r) {
                let mut sum = b[line];
                let mut terms = sum.size();
                for (entry, index) in lines.entries(line) {
                    let place = if unknowns == ROWS {
                        lines.source(entry) as usize
                    } else {
                        entry
                    };
                    let term = self.values[place] * x[index];
                    sum -= term;
                    terms += term.size();
                }
                *r = sum;
                let own = x[line].size();
                let sizes = [
                    sum.size(),
                    own,
                    b[line].size(),
                    terms,
                    sum.size() / terms.max(Sizes::LEAST_TERMS),
                    own * self.scales[unknowns][line],
                ];
                keys = std::array::from_fn(|which| keys[which].max(size_key(sizes[which])));
            }
            for (largest, key) in largest.iter().zip(keys) {
                largest.fetch_max(key, Relaxed);
            }
        });
        Sizes::from_keys(largest.map(AtomicU64::into_inner))
    }

    /// The size of each entry, or zero if that is not finite.
    pub fn sizes(&self) -> Result<Vec<f64>> {
        let sizes = self.values.iter().map(|value| value.size());
        collected(sizes.map(|size| if size.is_finite() { size } else { 0.0 }))
    }

    /// The 1-norm of the matrix as it was given.
    pub fn norm(&self, rows: &Lines) -> Result<f64> {
        let mut sums = filled(0.0, rows.len())?;
        for row in 0..rows.len() {
            for (entry, column) in rows.entries(row) {
                let size = modulus(self.values[entry]);
                sums[column] += size / self.scales[ROWS][row] / self.scales[COLUMNS][column];
            }
        }
        Ok(sums.into_iter().fold(0.0, f64::max))
    }
}

/// The power of two nearest to 1 that is within a factor of two of a size's reciprocal root. Mirrored in
/// kernels/direct/system.cuh.
#[inline(always)]
fn factor(key: u64) -> f64 {
    let exponent = (key >> 52) as i32 - 1023;
    match key {
        0 => 1.0,
        _ if exponent > 1023 => 1.0,
        _ if exponent < 0 => power_of_two(-(exponent + 1) / 2),
        _ => power_of_two(-exponent / 2),
    }
}
