//! Decides whether the smallest pivot is more than the rounding error that has gathered in it.
//!
//! Inverse iteration finds the vectors v and w on which the factors F are nearest to singular. Then w' F v is the last
//! pivot that an elimination would meet, and w' A v what it should have been. That is a sum with a term for each entry
//! of A. The matrix is singular if the sum is no larger than the difference of the two, which is the error of the
//! elimination.
//!
//! In single precision the entries were rounded too, and that error can only be estimated. A pivot within it is
//! singular if v moves some unknowns as a loose body. If v fades towards a support instead, the roundings may have
//! cancelled, so the matrix is solved with a warning.
//!
//! So a matrix may be far too ill-conditioned for its own precision, and still be solved. Each connected part is
//! examined by itself, so that one cannot hide another.

use super::analysis::{Analysis, COLUMNS, ROWS, Side};
use super::engine::{Batch, Engine};
use super::host::System;
use crate::arithmetic::conjugate;
use crate::dense::number::{Number, size_key};
use crate::device::Context;
use crate::error::{Result, collected, filled};
use crate::reorder::adjacency::{Groups, scramble};

/// A solution for noise must grow so much for the matrix to be examined, in double and in single precision. A singular
/// matrix of 10^8 rows stays below that once in several thousand times.
pub(super) fn suspicious_growth(is_single: bool) -> f64 {
    match is_single {
        true => 1e-4 / f64::from(f32::EPSILON),
        false => 1e-9 / f64::EPSILON,
    }
}

/// How the smallest pivot compares with its rounding error. The worst comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Soundness {
    Sound,
    Doubtful,
    Singular,
}

/// The soundness of the worst part, and the unknown that is least determined there. The engine holds a solution for
/// noise.
pub(super) fn examine<N: Number>(
    cx: &Context<'_>,
    engine: &mut dyn Engine<N>,
    analysis: &Analysis,
    system: &System<N>,
) -> Result<(Soundness, usize)> {
    let rows = parts(analysis, ROWS)?;
    let columns = parts(analysis, COLUMNS)?;
    let mut v = filled(N::zero(), analysis.size())?;
    engine.store_scaled(cx, &mut v)?;
    normalize(&mut v, &columns)?;

    // Solves with the conjugate of a vector. Hermitian factors solve with their transpose by conjugating twice.
    let mut iterate = |from: &[N], is_transposed: bool| -> Result<Vec<N>> {
        let is_mirrored = is_transposed && analysis.options.is_hermitian();
        let mut vector = collected(from.iter().map(|value| value.conjugate_if(!is_mirrored)))?;
        engine.load_scaled(cx, Some(&vector))?;
        engine.step(
            cx,
            analysis,
            Batch::single(is_transposed && analysis.is_lu()),
            None,
        )?;
        engine.store_scaled(cx, &mut vector)?;
        vector
            .iter_mut()
            .for_each(|value| *value = value.conjugate_if(is_mirrored));
        Ok(vector)
    };
    let mut w = iterate(&v, true)?;
    normalize(&mut w, &rows)?;
    let mut v = iterate(&w, false)?;
    let growths = normalize(&mut v, &columns)?;

    // Now F v = conj(w) / growth in each part.
    let mut worst = (Soundness::Sound, 0);
    for (part, growth) in growths.into_iter().enumerate() {
        if growth < suspicious_growth(system.is_single) {
            continue;
        }
        let soundness = judge_part(analysis, system, rows.members(part), [&w, &v], growth)?;
        if soundness > worst.0 {
            worst = (soundness, place_of_largest(&v, columns.members(part)));
        }
    }
    Ok(worst)
}

/// The rows, or the columns, under each root of the tree.
fn parts(analysis: &Analysis, side: Side) -> Result<Groups> {
    let tree = &analysis.tree;
    let roots = tree.levels.last().cloned().unwrap_or_default();
    let mut part_of = filled(0, tree.fronts.len())?;
    for (number, front) in tree.fronts.iter().enumerate().rev() {
        part_of[number] = front
            .parent
            .map_or_else(|| (number - roots.start) as u32, |parent| part_of[parent]);
    }
    let positions = analysis.numbering(side).positions.iter();
    let numbers = positions.map(|&position| part_of[tree.front_at[position as usize] as usize]);
    Groups::from_numbers(collected(numbers)?, roots.len())
}

fn place_of_largest<N: Number>(vector: &[N], members: &[u32]) -> usize {
    let places = members.iter().map(|&member| member as usize);
    places
        .max_by_key(|&place| size_key(vector[place].size()))
        .expect("a part has a member")
}

/// Brings the largest element of each part to 1, and gives what those were.
fn normalize<N: Number>(vector: &mut [N], parts: &Groups) -> Result<Vec<f64>> {
    collected((0..parts.len()).map(|part| {
        let largest = vector[place_of_largest(vector, parts.members(part))].size();
        for &member in parts.members(part) {
            vector[member as usize] =
                vector[member as usize].scaled(1.0 / largest.max(f64::MIN_POSITIVE));
        }
        largest
    }))
}

fn judge_part<N: Number>(
    analysis: &Analysis,
    system: &System<N>,
    rows: &[u32],
    [w, v]: [&[N]; 2],
    growth: f64,
) -> Result<Soundness> {
    let mut pivot = N::zero();
    let mut computed = N::zero();
    let mut terms = 0.0;
    let mut roundings = Roundings::new();
    for row in rows.iter().map(|&row| row as usize) {
        let mut product = N::zero();
        for (entry, column) in analysis.rows.entries(row) {
            let value = system.values[entry];
            let term = value * v[column];
            product += term;
            terms += w[row].size() * term.size();
            if system.is_single {
                roundings.add(value, w[row] * term);
            }
        }
        pivot += w[row] * product;
        computed += w[row] * conjugate(w[row]);
    }
    let elimination_error = (pivot - computed.scaled(1.0 / growth)).size() + f64::EPSILON * terms;
    let margin = pivot.size() - elimination_error;
    Ok(if margin > roundings.error() {
        Soundness::Sound
    } else if margin > 0.0 && !moves_a_loose_body(analysis, system, rows, v)? {
        Soundness::Doubtful
    } else {
        Soundness::Singular
    })
}

/// A part floats if every row has this share of the largest motion. At a support, the softest mode of a mesh that is
/// fine enough to be in doubt has far less.
const LEAST_FLOATING_MOTION: f64 = 5e-3;

/// Some rows hang loosely from the rest if they all move so many times as far. Away from a support, motion grows
/// by a factor of four at most from one node to the next.
const LEAST_JUMP: f64 = 16.0;

/// Whether v moves a part that floats, or a piece of it that hangs by a hinge or by a lost entry. A row's motion is
/// the largest element of v, unscaled, among its unknowns.
fn moves_a_loose_body<N: Number>(
    analysis: &Analysis,
    system: &System<N>,
    rows: &[u32],
    v: &[N],
) -> Result<bool> {
    let mut motions = collected(rows.iter().map(|&row| {
        let entries = analysis.rows.entries(row as usize);
        let sizes = entries.map(|(_, column)| v[column].size() * system.scales[COLUMNS][column]);
        sizes.fold(0.0, f64::max)
    }))?;
    motions.sort_unstable_by(f64::total_cmp);
    let floats = motions[0] >= LEAST_FLOATING_MOTION * motions[motions.len() - 1];
    let hangs = motions
        .windows(2)
        .any(|pair| pair[1] > LEAST_JUMP * pair[0]);
    Ok(floats || hangs)
}

const BUCKETS: usize = 1024;

/// Estimates what rounding the entries to single precision has put in a sum of terms.
///
/// The worst case would refuse every matrix with a condition number above 10^7, so roundings are added in squares. But
/// entries with the same digits, as a regular mesh has, were rounded alike, so their terms are first summed by digits.
struct Roundings<N> {
    /// Digits that share a bucket have random signs, which keeps the sum of squares right in the mean.
    by_digits: [N; BUCKETS],
}

impl<N: Number> Roundings<N> {
    fn new() -> Self {
        Self {
            by_digits: [N::zero(); BUCKETS],
        }
    }

    fn add(&mut self, entry: N, term: N) {
        const DIGITS: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;
        const LAST_DIGITS: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS + 8)) - 1;
        let entry = entry.to_complex();
        let [real, imaginary] = [entry.re, entry.im].map(|part| part.to_bits() & DIGITS);
        // A float whose last eight bits are zeros, such as a small whole number, was most likely exact.
        if (real | imaginary) & LAST_DIGITS != 0 {
            let hash = scramble(scramble(real) ^ imaginary);
            self.by_digits[(hash >> 32) as usize % BUCKETS] +=
                if hash >> 63 == 0 { term } else { -term };
        }
    }

    fn error(&self) -> f64 {
        let variance: f64 = self.by_digits.iter().map(|sum| sum.size().powi(2)).sum();
        f64::from(f32::EPSILON) * variance.sqrt()
    }
}
