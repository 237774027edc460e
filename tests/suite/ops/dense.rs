//! To and from dense matrices, and diagonals.

use ashlar::{
    BlockOrder, CsrMatrix, DenseLayout, DenseView, Scalar, SparseMatrix, block_diagonal, diagonal,
    to_dense,
};

use crate::support::oracle::Dense;
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, bits, buffer, device, for_each_scalar, nan};

fn samples<T: Scalar>() -> impl Iterator<Item = Sample<T>> {
    [
        (1, 1, BlockOrder::RowMajor),
        (3, 2, BlockOrder::RowMajor),
        (2, 5, BlockOrder::ColumnMajor),
    ]
    .into_iter()
    .flat_map(|block| {
        shapes::row_lengths(24)
            .into_iter()
            .step_by(2)
            .map(move |(_, lengths)| Sample::new(block, &lengths, &mut Random(30)))
    })
}

/// The bits of values whose zeros may have either sign.
fn unsigned_zeros<T: Scalar>(values: Vec<T>) -> Vec<[u64; 2]> {
    bits(
        &values
            .into_iter()
            .map(|value| value + T::zero())
            .collect::<Vec<_>>(),
    )
}

fn dense_copies_hold_every_value<T: Scalar>() {
    for sample in samples::<T>() {
        let oracle @ &Dense { rows, cols, .. } = &sample.dense();
        for (layout, lines, length) in [
            (DenseLayout::RowMajor, rows, cols),
            (DenseLayout::ColumnMajor, cols, rows),
        ] {
            let at = |line, along| {
                if layout == DenseLayout::RowMajor {
                    oracle.at(line, along)
                } else {
                    oracle.at(along, line)
                }
            };
            let value = |i: usize| {
                if i % (length + 3) < length {
                    T::from_complex(at(i / (length + 3), i % (length + 3)))
                } else {
                    nan()
                }
            };
            let expected = unsigned_zeros((0..lines * (length + 3)).map(value).collect());
            for a in sample.in_every_format() {
                let dense = DenseView::new(
                    &buffer(&vec![nan(); expected.len()]),
                    rows,
                    cols,
                    layout,
                    Some(length + 3),
                )
                .unwrap();
                to_dense(&a, &dense, None).unwrap();
                assert_eq!(
                    unsigned_zeros(dense.buffer().to_vec().unwrap()),
                    expected,
                    "{a:?}, {layout:?}"
                );
                let back = CsrMatrix::from_dense(&dense, None).unwrap();
                assert_eq!(&Dense::from_csr(&back), oracle);
                assert!(
                    back.values().to_vec().unwrap()[..back.nnz()]
                        .iter()
                        .all(|value| !value.is_zero())
                );
            }
        }
    }
}
for_each_scalar!(dense_copies_hold_every_value);

fn diagonal_blocks_are_padded_with_zeros<T: Scalar>() {
    for sample in samples::<T>() {
        let oracle = sample.dense();
        for (a, block_dim) in sample
            .in_every_format()
            .iter()
            .flat_map(|a| [1, 3, 4].map(|block_dim| (a, block_dim)))
        {
            let count = a.rows().min(a.cols()).next_multiple_of(block_dim) * block_dim;
            let result = buffer(&vec![nan(); count + 1]);
            if block_dim == 1 {
                diagonal(a, &result, None)
            } else {
                block_diagonal(a, block_dim, &result, None)
            }
            .unwrap();
            let value = |i: usize| {
                T::from_complex(oracle.at(
                    i / block_dim,
                    i / block_dim / block_dim * block_dim + i % block_dim,
                ))
            };
            let expected = (0..count).map(value).chain([nan()]).collect();
            assert_eq!(
                unsigned_zeros(result.to_vec().unwrap()),
                unsigned_zeros(expected),
                "{a:?}, block_dim {block_dim}"
            );
        }
    }
}
for_each_scalar!(diagonal_blocks_are_padded_with_zeros);

#[test]
fn dense_operands_are_checked_and_may_be_empty() {
    let a = CsrMatrix::from_triplets(device(), 2, 2, &[0, 1], &[0, 1], &[1.0, 2.0]).unwrap();
    let values = buffer(&[f64::NAN, -0.0, 0.0, 1.0]);
    let view =
        |rows, cols, stride| DenseView::new(&values, rows, cols, DenseLayout::ColumnMajor, stride);
    assert_fails(
        view(2, 2, Some(1)),
        "leading_dimension is 1, but must be at least 2",
    );
    assert_fails(view(2, 2, Some(3)), "buffer has 4 elements, but needs 5");
    assert_fails(
        to_dense(&a, &view(1, 2, None).unwrap(), None),
        "dense is 1 x 2, but must be 2 x 2",
    );
    assert_fails(
        diagonal(&a, &a.values(), None),
        "result overlaps the matrix's values",
    );
    assert_fails(
        block_diagonal(&a, 3, &values, None),
        "result has 4 elements, but needs 9",
    );
    assert_fails(block_diagonal(&a, 0, &values, None), "block_dim is 0");
    assert_eq!(
        CsrMatrix::from_dense(&view(2, 2, None).unwrap(), None)
            .unwrap()
            .nnz(),
        2
    );
    for (rows, cols) in [(0, 3), (3, 0), (0, 0)] {
        let empty = CsrMatrix::from_dense(&view(rows, cols, None).unwrap(), None).unwrap();
        assert_eq!((empty.rows(), empty.cols(), empty.nnz()), (rows, cols, 0));
        empty.validate().unwrap();
        to_dense(&empty, &view(rows, cols, None).unwrap(), None).unwrap();
    }
}
