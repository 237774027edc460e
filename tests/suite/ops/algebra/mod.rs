//! Matrix algebra, against maps of entries.

mod building;
mod parts;
mod sums;
mod unsorted;
mod values;

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::{CsrMatrix, Scalar};

use crate::support::shapes::{self, Sample};
use crate::support::{Random, device};

/// Unsorted matrices with repeats, in every kind of row lengths and some blocks.
fn samples<T: Scalar>(budget: usize) -> Vec<(String, Sample<T>)> {
    let mut random = Random(300);
    let mut samples = Vec::new();
    for block in [(1, 1, RowMajor), (3, 2, RowMajor), (2, 5, ColumnMajor)] {
        let budget = budget / (block.0 * block.1);
        for (name, lengths) in shapes::row_lengths(budget) {
            let sample = Sample::new(block, &lengths, &mut random).spread(budget + 3, &mut random);
            samples.push((format!("{name}, {block:?}"), sample));
        }
    }
    samples
}

fn matrix<T: Scalar>(rows: usize, cols: usize, entries: &[(i32, i32, T)]) -> CsrMatrix<T> {
    let listed_rows = Vec::from_iter(entries.iter().map(|entry| entry.0));
    let columns = Vec::from_iter(entries.iter().map(|entry| entry.1));
    let values = Vec::from_iter(entries.iter().map(|entry| entry.2));
    CsrMatrix::from_triplets(device(), rows, cols, &listed_rows, &columns, &values).unwrap()
}

/// A matrix of ones.
fn full(rows: usize, cols: usize) -> CsrMatrix<f32> {
    let places = (0..rows * cols).map(|i| ((i / cols) as i32, (i % cols) as i32, 1.0));
    matrix(rows, cols, &Vec::from_iter(places))
}
