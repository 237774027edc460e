//! Sparse matrices as maps, which know what is stored. They share no code with the library.

use std::collections::BTreeMap;

use ashlar::{BsrMatrix, Complex64, CsrMatrix, Scalar, SparseMatrix};

use super::shapes::Sample;

pub type Entry = ((usize, usize), Complex64);
pub type Entries = BTreeMap<(usize, usize), Complex64>;

/// The entries in the order in which they are stored.
pub fn stored<T: Scalar>(a: &CsrMatrix<T>) -> Vec<Entry> {
    let offsets = a.row_offsets().to_vec().unwrap();
    let columns = a.col_indices().to_vec().unwrap();
    let values = a.values().to_vec().unwrap();
    let entries = (0..a.rows()).flat_map(|row| {
        (offsets[row] as usize..offsets[row + 1] as usize).map(move |entry| (row, entry))
    });
    entries
        .map(|(row, entry)| ((row, columns[entry] as usize), values[entry].to_complex()))
        .collect()
}

/// Sums the repeats.
pub fn summed(listed: impl IntoIterator<Item = Entry>) -> Entries {
    let mut entries = Entries::new();
    for (at, value) in listed {
        *entries.entry(at).or_default() += value;
    }
    entries
}

impl<T: Scalar> Sample<T> {
    pub fn entries(&self) -> Entries {
        let (rows, columns, values) = self.triplets();
        let listed = rows.into_iter().zip(columns).zip(values);
        summed(
            listed.map(|((row, column), value)| {
                ((row as usize, column as usize), value.to_complex())
            }),
        )
    }
}

/// Checks the pattern, its order and the values, which are first rounded to `T`.
#[track_caller]
pub fn assert_holds<T: Scalar>(
    c: &CsrMatrix<T>,
    expected: impl IntoIterator<Item = Entry>,
    what: &str,
) {
    assert_same::<T>(stored(c), expected, what);
}

/// The same for blocks.
#[track_caller]
pub fn assert_holds_blocks<T: Scalar>(c: &BsrMatrix<T>, expected: Entries, what: &str) {
    let offsets = c.row_offsets().to_vec().unwrap();
    let columns = c.col_indices().to_vec().unwrap();
    for ends in offsets.windows(2) {
        let row = &columns[ends[0] as usize..ends[1] as usize];
        assert!(row.is_sorted_by(|a, b| a < b), "{what}");
    }
    let mut values = c.values().to_vec().unwrap();
    let shape = c.shape();
    values.truncate(offsets[shape.block_rows] as usize * shape.row_block_dim * shape.col_block_dim);
    let copy = Sample {
        shape,
        offsets,
        columns,
        values,
    };
    assert_same::<T>(copy.entries().into_iter().collect(), expected, what);
}

#[track_caller]
fn assert_same<T: Scalar>(
    found: Vec<Entry>,
    expected: impl IntoIterator<Item = Entry>,
    what: &str,
) {
    let rounded = |(at, value)| (at, T::from_complex(value).to_complex());
    let expected = Vec::from_iter(expected.into_iter().map(rounded));
    let difference = found
        .iter()
        .zip(&expected)
        .find(|(found, expected)| found != expected);
    assert_eq!(difference, None, "{what}");
    assert_eq!(found.len(), expected.len(), "{what}");
}
