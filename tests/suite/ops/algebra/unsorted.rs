//! Operands of more than 2^20 blocks, which a GPU sorts in batches.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::algebra::drop_below;
use ashlar::{AnyMatrix, CsrMatrix};

use crate::support::shapes::Sample;
use crate::support::{Random, bits};

const BATCH: usize = 1 << 20;

fn arrays(a: &CsrMatrix<f32>) -> (Vec<i32>, Vec<i32>, Vec<[u64; 2]>) {
    (
        a.row_offsets().to_vec().unwrap(),
        a.col_indices().to_vec().unwrap(),
        bits(&a.values().to_vec().unwrap()),
    )
}

/// Dropping nothing must give the bits of a conversion, which sums repeats in the order stored.
#[track_caller]
fn assert_read_as_converted(a: &AnyMatrix<f32>) {
    let kept = drop_below(a, 0.0, None).unwrap();
    assert!(arrays(&kept) == arrays(&a.to_csr().unwrap()));
}

fn with_fractions(mut sample: Sample<f32>, random: &mut Random) -> Sample<f32> {
    sample.values = random.fractions(sample.values.len());
    sample
}

#[test]
fn large_operands_are_read_in_every_format() {
    let mut random = Random(370);
    let lengths = [vec![0; 9], vec![60; BATCH / 50], vec![0; 9]].concat();
    let sample = Sample::new((1, 1, RowMajor), &lengths, &mut random).spread(400, &mut random);
    for a in with_fractions(sample, &mut random).in_every_format() {
        assert_read_as_converted(&a);
    }
}

#[test]
fn a_row_of_blocks_may_be_longer_than_a_batch() {
    let mut random = Random(371);
    let lengths = [0, 0, BATCH + 5, 0, 7, 0];
    let sample = Sample::new((2, 1, ColumnMajor), &lengths, &mut random).spread(BATCH, &mut random);
    let a = with_fractions(sample, &mut random).upload();
    assert_read_as_converted(&AnyMatrix::Bsr(a));
}
