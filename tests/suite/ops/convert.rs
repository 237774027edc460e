//! Conversions against the oracle.

use std::collections::{BTreeMap, BTreeSet};

use ashlar::{BlockOrder, Buffer, CsrMatrix, Scalar, SparseMatrix};

use crate::support::oracle::Dense;
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, device, for_each_scalar, require_gpu};

fn assert_sorted_and_unique(offsets: &Buffer<i32>, columns: &Buffer<i32>) {
    let columns = columns.to_vec().unwrap();
    for row in offsets.to_vec().unwrap().windows(2) {
        assert!(columns[row[0] as usize..row[1] as usize].is_sorted_by(|a, b| a < b));
    }
}

fn conversions_keep_every_entry<T: Scalar>() {
    let mut random = Random(10);
    for block in shapes::blocks()
        .step_by(13)
        .filter(|block| block.0 * block.1 < 300)
    {
        for (name, lengths) in shapes::row_lengths(40) {
            let sample = Sample::<T>::new(block, &lengths, &mut random);
            let a = sample.upload();
            let dense = sample.dense();
            let transposed =
                Dense::from_fn(dense.cols, dense.rows, |row, column| dense.at(column, row));
            assert_eq!(
                Dense::from_bsr(&a.transpose().unwrap()),
                transposed,
                "{name}, {block:?}"
            );

            let csr = a.to_csr().unwrap();
            assert_eq!(Dense::from_csr(&csr), dense, "{name}, {block:?}");
            assert_eq!(
                Dense::from_csr(&csr.transpose().unwrap()),
                transposed,
                "{name}, {block:?}"
            );
            assert_sorted_and_unique(&csr.row_offsets(), &csr.col_indices());

            let (height, width) = (1 + random.below(5), 1 + random.below(5));
            let bsr = csr.to_bsr(height, width, block.2).unwrap();
            let padded = Dense::from_fn(
                dense.rows.next_multiple_of(height),
                dense.cols.next_multiple_of(width),
                |r, c| dense.at(r, c),
            );
            assert_eq!(
                Dense::from_bsr(&bsr),
                padded,
                "{name}, {block:?} to {height}x{width}"
            );
            assert_sorted_and_unique(&bsr.row_offsets(), &bsr.col_indices());
        }
    }
}
for_each_scalar!(conversions_keep_every_entry);

#[test]
fn every_format_becomes_the_same_csr() {
    let mut random = Random(12);
    for block in [
        (1, 1, BlockOrder::RowMajor),
        (2, 3, BlockOrder::ColumnMajor),
    ] {
        for (name, lengths) in shapes::row_lengths(3000) {
            let sample = Sample::<f64>::new(block, &lengths, &mut random);
            for matrix in sample.in_every_format() {
                let csr = matrix.to_csr().unwrap();
                assert_eq!(Dense::from_csr(&csr), sample.dense(), "{name}: {matrix:?}");
                assert_sorted_and_unique(&csr.row_offsets(), &csr.col_indices());
            }
        }
    }
}

/// Distinct entries in rows of very different lengths, over several tiles.
fn scattered(
    rows: usize,
    cols: usize,
    count: usize,
) -> (BTreeMap<(usize, usize), f32>, CsrMatrix<f32>) {
    let mut random = Random(count as u64);
    let entries: BTreeMap<_, _> = (0..count)
        .map(|i| {
            let row = random.below(rows) / (1 + random.below(3) * random.below(rows));
            (
                (
                    row,
                    if i % 2 == 0 {
                        random.below(cols)
                    } else {
                        (row + random.below(40)) % cols
                    },
                ),
                i as f32 + 1.0,
            )
        })
        .collect();
    let (row_indices, col_indices): (Vec<_>, Vec<_>) = entries
        .keys()
        .map(|&(row, column)| (row as i32, column as i32))
        .unzip();
    let values: Vec<_> = entries.values().copied().collect();
    (
        entries,
        CsrMatrix::from_triplets(device(), rows, cols, &row_indices, &col_indices, &values)
            .unwrap(),
    )
}

fn nonzeros(a: &CsrMatrix<f32>) -> BTreeMap<(usize, usize), f32> {
    assert_sorted_and_unique(&a.row_offsets(), &a.col_indices());
    let offsets = a.row_offsets().to_vec().unwrap();
    let columns = a.col_indices().to_vec().unwrap();
    let values = a.values().to_vec().unwrap();
    let entries = (0..a.rows()).flat_map(|row| {
        (offsets[row] as usize..offsets[row + 1] as usize).map(move |entry| (row, entry))
    });
    entries
        .map(|(row, entry)| ((row, columns[entry] as usize), values[entry]))
        .filter(|entry| entry.1 != 0.0)
        .collect()
}

fn blocks_of(entries: &BTreeMap<(usize, usize), f32>, height: usize, width: usize) -> usize {
    entries
        .keys()
        .map(|(row, column)| (row / height, column / width))
        .collect::<BTreeSet<_>>()
        .len()
}

fn check_scattered(rows: usize, cols: usize, count: usize, shapes: &[(usize, usize)]) {
    let (entries, a) = scattered(rows, cols, count);
    if cols < 1 << 20 {
        let transposed = entries
            .iter()
            .map(|(&(row, column), &value)| ((column, row), value))
            .collect();
        assert_eq!(nonzeros(&a.transpose().unwrap()), transposed);
    }
    for (&(height, width), order) in shapes.iter().zip(
        [BlockOrder::RowMajor, BlockOrder::ColumnMajor]
            .into_iter()
            .cycle(),
    ) {
        let bsr = a.to_bsr(height, width, order).unwrap();
        assert_eq!(
            bsr.block_nnz(),
            blocks_of(&entries, height, width),
            "{height}x{width}"
        );
        assert_eq!(
            nonzeros(&bsr.to_csr().unwrap()),
            entries,
            "{height}x{width}"
        );
    }
}

#[test]
fn scattered_entries_survive_blocks_and_transposes() {
    check_scattered(
        70_001,
        300_007,
        40_000,
        &[(1, 1), (3, 3), (2, 9), (32, 1), (33, 2), (1, 17)],
    );
    check_scattered(500, 400, 2048, &[(7, 5), (600, 3), (4, 500)]);
    check_scattered(3, i32::MAX as usize - 1, 5000, &[(2, 2), (1, 6)]);
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_conversions() {
    require_gpu();
    check_scattered(700, 300, 9000, &[(3, 3)]);
    assert_eq!(
        scattered(700, 3000, 3000).1.suggest_block_size().unwrap(),
        (1, 1)
    );
}

#[test]
fn the_suggested_block_has_the_fewest_bytes() {
    const BLOCK_DIMS: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32];
    let mut suggested = BTreeSet::new();
    for (rows, cols, count) in [
        (40, 50, 9000),
        (97, 61, 12_000),
        (11_000, 5, 90_000),
        (300, 300, 40_000),
        (33, 33, 30_000),
    ] {
        let (entries, a) = scattered(rows, cols, count);
        let bytes = |(height, width): (usize, usize)| {
            rows.div_ceil(height) + blocks_of(&entries, height, width) * (1 + height * width)
        };
        let best = BLOCK_DIMS
            .iter()
            .flat_map(|&height| BLOCK_DIMS.map(|width| (height, width)))
            .min_by_key(|&shape| bytes(shape))
            .unwrap();
        assert_eq!(a.suggest_block_size().unwrap(), best, "{rows} x {cols}");
        suggested.insert(best);
    }
    assert!(suggested.len() > 3, "{suggested:?}");
}

#[test]
fn a_rewritten_pattern_is_checked_and_sorted_again() {
    let a = CsrMatrix::from_triplets(device(), 1, 3, &[0, 0], &[0, 2], &[1.0, 2.0]).unwrap();
    a.validate().unwrap();
    assert_eq!(a.to_coo().unwrap().values().to_vec().unwrap(), [1.0, 2.0]);
    a.col_indices().copy_from_host(&[1, 0], None).unwrap();
    assert_eq!(a.to_coo().unwrap().values().to_vec().unwrap(), [2.0, 1.0]);
    a.col_indices().copy_from_host(&[1, 3], None).unwrap();
    assert_fails(a.validate(), "col_indices[1] is 3");
    assert_fails(a.transpose(), "col_indices[1] is 3");
}

#[test]
fn the_suggested_block_is_the_hidden_one() {
    for (height, width) in [(1, 1), (3, 3), (2, 5), (6, 1), (16, 16)] {
        let mut sample = Sample::<f64>::new(
            (height, width, BlockOrder::RowMajor),
            &[3; 64],
            &mut Random(11),
        );
        sample.shape.block_cols = 1000;
        sample
            .columns
            .iter_mut()
            .zip(0..)
            .for_each(|(column, i)| *column = i * 379 % 1000);
        assert_eq!(
            sample
                .upload()
                .to_csr()
                .unwrap()
                .suggest_block_size()
                .unwrap(),
            (height, width)
        );
    }
}

#[test]
fn an_empty_matrix_becomes_one_empty_block_row() {
    let a = CsrMatrix::<f32>::from_slices(device(), 0, 0, &[0], &[], &[]).unwrap();
    let bsr = a.to_bsr(2, 3, BlockOrder::RowMajor).unwrap();
    assert_eq!((bsr.rows(), bsr.cols(), bsr.block_nnz()), (2, 3, 0));
    assert_eq!(a.suggest_block_size().unwrap(), (1, 1));
    assert_eq!(
        (
            bsr.to_csr().unwrap().nnz(),
            a.transpose().unwrap().nnz(),
            a.to_coo().unwrap().nnz()
        ),
        (0, 0, 0)
    );
    assert_fails(a.to_bsr(0, 1, BlockOrder::RowMajor), "row_block_dim is 0");
}
