//! Conversions against the oracle.

use ashlar::{BlockOrder, Buffer, CsrMatrix, Scalar, SparseMatrix};

use crate::oracle::Dense;
use crate::shapes::{self, Sample};
use crate::support::{Random, assert_fails, device, for_each_scalar};

fn assert_sorted_and_unique(offsets: &Buffer<i32>, columns: &Buffer<i32>) {
    let columns = columns.to_vec().unwrap();
    for row in offsets.to_vec().unwrap().windows(2) {
        assert!(columns[row[0] as usize..row[1] as usize].is_sorted_by(|a, b| a < b));
    }
}

fn conversions_keep_every_entry<T: Scalar>() {
    let mut random = Random(10);
    for block in shapes::blocks().step_by(13).filter(|block| block.0 * block.1 < 300) {
        for (name, lengths) in shapes::row_lengths(40) {
            let sample = Sample::<T>::new(block, &lengths, &mut random);
            let (a, dense) = (sample.upload(), sample.dense());
            let transposed = Dense::from_fn(dense.cols, dense.rows, |row, column| dense.at(column, row));
            assert_eq!(Dense::from_bsr(&a.transpose().unwrap()), transposed, "{name}, {block:?}");

            let csr = a.to_csr().unwrap();
            assert_eq!(Dense::from_csr(&csr), dense, "{name}, {block:?}");
            assert_eq!(Dense::from_csr(&csr.transpose().unwrap()), transposed, "{name}, {block:?}");
            assert_sorted_and_unique(&csr.row_offsets(), &csr.col_indices());

            let (height, width) = (1 + random.below(5), 1 + random.below(5));
            let bsr = csr.to_bsr(height, width, block.2).unwrap();
            let padded = Dense::from_fn(
                dense.rows.next_multiple_of(height),
                dense.cols.next_multiple_of(width),
                |r, c| dense.at(r, c),
            );
            assert_eq!(Dense::from_bsr(&bsr), padded, "{name}, {block:?} to {height}x{width}");
            assert_sorted_and_unique(&bsr.row_offsets(), &bsr.col_indices());
        }
    }
}
for_each_scalar!(conversions_keep_every_entry);

#[test]
fn the_suggested_block_is_the_hidden_one() {
    for (height, width) in [(1, 1), (3, 3), (2, 5), (6, 1), (16, 16)] {
        let mut sample = Sample::<f64>::new((height, width, BlockOrder::RowMajor), &[3; 64], &mut Random(11));
        sample.shape.block_cols = 1000;
        sample.columns.iter_mut().zip(0..).for_each(|(column, i)| *column = i * 379 % 1000);
        assert_eq!(sample.upload().to_csr().unwrap().suggest_block_size().unwrap(), (height, width));
    }
}

#[test]
fn an_empty_matrix_becomes_one_empty_block_row() {
    let a = CsrMatrix::<f32>::from_slices(device(), 0, 0, &[0], &[], &[]).unwrap();
    let bsr = a.to_bsr(2, 3, BlockOrder::RowMajor).unwrap();
    assert_eq!((bsr.rows(), bsr.cols(), bsr.block_nnz()), (2, 3, 0));
    assert_eq!(a.suggest_block_size().unwrap(), (1, 1));
    assert_fails(a.to_bsr(0, 1, BlockOrder::RowMajor), "row_block_dim is 0");
}
