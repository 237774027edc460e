//! Row sizes and accurate residuals on the CPU. A task takes a fixed number of rows.

use num_complex::Complex64;

use super::sizes::{LEAST_PENALTY, Summary};
use super::{Residual, Rounding, SplitRows};
use crate::arithmetic::{Precision, magnitude};
use crate::device::View;
use crate::device::cpu::map_parts;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::ops::canonical::HostEntries;
use crate::primitives::indices::span;
use crate::primitives::vectors::typed::power_of_two;
use crate::scalar::Scalar;

const TASK_ROWS: usize = 1024;

#[inline(always)]
fn row_length<T>(rows: &HostEntries<'_, T>, row: usize) -> usize {
    span(rows.offsets, row / rows.shape.row_block_dim).len() * rows.shape.col_block_dim
}

pub(super) fn row_sizes<T: Scalar>(rows: SplitRows<'_, T>, outputs: [&mut [T]; 3]) -> Summary {
    const NO_ROWS: Summary = Summary {
        largest: 0.0,
        smallest: f64::INFINITY,
        largest_free: 0.0,
        least_diagonal: f64::INFINITY,
        kinds: 0,
    };
    let outside = rows.outside.map(HostEntries::new);
    let rows = HostEntries::new(rows.local);
    let size_of = |value| match magnitude(value) {
        size if size.is_nan() => f64::INFINITY,
        size => size,
    };
    let [weights, decoupled, penalised] = outputs.map(|output| output.chunks_mut(TASK_ROWS));
    let tasks = weights.zip(decoupled.zip(penalised)).enumerate();
    let summaries = map_parts(tasks, |(task, (weights, (decoupled, penalised)))| {
        let mut summary = NO_ROWS;
        for (place, weight) in weights.iter_mut().enumerate() {
            let row = task * TASK_ROWS + place;
            let mut diagonal = T::zero();
            let mut others = 0.0_f64;
            rows.visit(row, 0..row_length(&rows, row), |column, value| {
                if column == row {
                    diagonal = diagonal + value;
                } else {
                    others = others.max(size_of(value));
                }
            });
            if let Some(outside) = &outside {
                let entries = 0..row_length(outside, row);
                outside.visit(row, entries, |_, value| others = others.max(size_of(value)));
            }
            let size = others.max(size_of(diagonal));
            if others == 0.0 && size.is_finite() {
                decoupled[place] = diagonal;
                summary.kinds |= match size > 0.0 {
                    true => Summary::DECOUPLED,
                    false => Summary::EMPTY,
                };
                continue;
            }
            *weight = T::from_complex((1.0 / Precision::of::<T>().bounded(size)).into());
            summary.largest = summary.largest.max(size);
            summary.smallest = summary.smallest.min(size);
            if size > LEAST_PENALTY * others {
                penalised[place] = diagonal;
                summary.kinds |= Summary::PENALISED;
            } else {
                summary.largest_free = summary.largest_free.max(size);
            }
            if diagonal.is_zero() {
                summary.kinds |= Summary::COUPLED_WITHOUT_DIAGONAL;
            } else {
                summary.least_diagonal = summary.least_diagonal.min(size_of(diagonal));
            }
        }
        summary
    });
    summaries.fold(NO_ROWS, |all, part| Summary {
        largest: all.largest.max(part.largest),
        smallest: all.smallest.min(part.smallest),
        largest_free: all.largest_free.max(part.largest_free),
        least_diagonal: all.least_diagonal.min(part.least_diagonal),
        kinds: all.kinds | part.kinds,
    })
}

/// A sum, with the rounding errors of its terms and additions beside it: Dot2 of Ogita, Rump and
/// Oishi.
#[derive(Default)]
struct CompensatedSum {
    high: f64,
    low: f64,
    /// The sum of the magnitudes of what went into `low`.
    low_sizes: f64,
}

impl CompensatedSum {
    #[inline(always)]
    fn add(&mut self, term: f64, error: f64) {
        let sum = self.high + term;
        let from_term = sum - self.high;
        let lost = (self.high - (sum - from_term)) + (term - from_term);
        self.high = sum;
        self.low += lost + error;
        self.low_sizes += lost.abs() + error.abs();
    }

    #[inline(always)]
    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        self.add(product, a.mul_add(b, -product));
    }
}

/// What is lost in summing the low parts of a row of so many entries, and where the error of a
/// product underflows. It is zero if every step was exact.
fn error_bound(entries: usize, low_sizes: f64, sizes: f64) -> f64 {
    let terms = (entries + 8) as f64;
    let may_underflow = sizes > 0.0 && sizes < power_of_two(-960);
    let underflow = if may_underflow {
        f64::from_bits(2)
    } else {
        0.0
    };
    terms * (power_of_two(-51) * low_sizes + underflow)
}

pub(super) fn accurate_residual<T: Scalar>(
    rows: SplitRows<'_, T>,
    weights: View<'_, T>,
    Residual { b, x, r }: Residual<'_, T>,
    ghosts: View<'_, T>,
) -> Rounding {
    let tasks = r
        .slice(..rows.local.shape.rows())
        .host()
        .chunks_mut(TASK_ROWS);
    let outside = rows.outside.map(HostEntries::new);
    let rows = HostEntries::new(rows.local);
    let [b, x, weights] = [b, x, weights].map(|vector| vector.host());
    let both = [(rows, x), (outside.unwrap_or(rows), ghosts.host())];
    let parts = &both[..1 + usize::from(outside.is_some())];
    let join = |all: Rounding, part: Rounding| Rounding {
        error: all.error.max(part.error),
        weighted_error: all.weighted_error.max(part.weighted_error),
        terms: all.terms.max(part.terms),
        weighted_terms: all.weighted_terms.max(part.weighted_terms),
    };
    let found = map_parts(tasks.enumerate(), |(task, r)| {
        with_fused_multiply_add(
            #[inline(always)]
            || {
                let mut largest = Rounding::default();
                for (row, r) in (task * TASK_ROWS..).zip(r) {
                    let (value, rounding) = row_residual(parts, row, b[row], weights[row]);
                    *r = value;
                    largest = join(largest, rounding);
                }
                largest
            },
        )
    });
    found.fold(Rounding::default(), join)
}

/// Each part of the rows comes with its x.
#[inline(always)]
fn row_residual<T: Scalar>(
    parts: &[(HostEntries<'_, T>, &[T])],
    row: usize,
    b: T,
    weight: T,
) -> (T, Rounding) {
    let mut re = CompensatedSum::default();
    let mut im = CompensatedSum::default();
    let mut terms = 0.0;
    let mut entries = 0;
    for (rows, x) in parts {
        let length = row_length(rows, row);
        entries += length;
        rows.visit(
            row,
            0..length,
            #[inline(always)]
            |column, value| {
                terms += magnitude(value) * magnitude(x[column]);
                let a = value.to_complex();
                let x = x[column].to_complex();
                re.add_product(-a.re, x.re);
                if T::TYPE.is_complex() {
                    re.add_product(a.im, x.im);
                    im.add_product(-a.re, x.im);
                    im.add_product(-a.im, x.re);
                }
            },
        );
    }
    re.add(b.to_complex().re, 0.0);
    im.add(b.to_complex().im, 0.0);
    let exact = Complex64::new(re.high + re.low, im.high + im.low);
    let rounded = T::from_complex(exact);
    let mut error = error_bound(entries, re.low_sizes + im.low_sizes, terms);
    if magnitude(rounded) < Precision::of::<T>().least_normal {
        error += magnitude(exact - rounded.to_complex());
    }
    let weight = weight.to_complex().re;
    let rounding = Rounding {
        error,
        weighted_error: weight * error,
        terms,
        weighted_terms: weight * terms,
    };
    (rounded, rounding)
}
