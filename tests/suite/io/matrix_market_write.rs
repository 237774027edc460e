//! Writing Matrix Market files, and reading them back.

use ashlar::MatrixMarketField::{self, Auto, Integer, Pattern};
use ashlar::MatrixMarketSymmetry::{self, General, Hermitian, SkewSymmetric, Symmetric};
use ashlar::{
    BlockOrder, Complex64, CsrMatrix, DenseLayout, DenseView, MatrixMarketOptions, Result, Scalar,
    bf16, f16, read_matrix_market, read_matrix_market_dense, write_matrix_market,
    write_matrix_market_dense,
};
use proptest::prelude::*;

use crate::support::oracle::Dense;
use crate::support::shapes::Sample;
use crate::support::{Random, assert_fails, bits, buffer, device, seeded, source, written};

fn options(field: MatrixMarketField, symmetry: MatrixMarketSymmetry) -> MatrixMarketOptions {
    let mut options = MatrixMarketOptions::default();
    (options.field, options.symmetry) = (field, symmetry);
    options
}

/// The sparse and the dense file of a square matrix given by rows, with ` / ` for line breaks.
fn texts<T: Scalar>(by_rows: &[T], options: MatrixMarketOptions) -> [Result<String>; 2] {
    let side = by_rows.len().isqrt();
    let dense = DenseView::new(&buffer(by_rows), side, side, DenseLayout::RowMajor, None).unwrap();
    let sparse = CsrMatrix::from_dense(&dense, None).unwrap();
    let files = [
        written(|to| write_matrix_market(to, &sparse, &options)),
        written(|to| write_matrix_market_dense(to, &dense, &options)),
    ];
    files.map(|bytes| {
        let text = String::from_utf8(bytes?).unwrap();
        if options.field != Pattern {
            assert_eq!(
                Dense::from_csr(
                    &read_matrix_market::<T>(device(), source(text.as_bytes())).unwrap()
                ),
                Dense::from_csr(&sparse)
            );
        }
        Ok(text
            .strip_prefix("%%MatrixMarket matrix ")
            .unwrap()
            .trim_end()
            .replace('\n', " / "))
    })
}

#[test]
fn every_field_and_symmetry_is_written() {
    let both = |values: [f64; 4], field, symmetry| {
        texts(&values, options(field, symmetry)).map(Result::unwrap)
    };
    assert_eq!(
        both([1.5, 0.0, -1e-7, 1e300], Auto, General),
        [
            "coordinate real general / 2 2 3 / 1 1 1.5 / 2 1 -1e-7 / 2 2 1e300",
            "array real general / 2 2 / 1.5 / -1e-7 / 0.0 / 1e300"
        ]
    );
    assert_eq!(
        both([1.0, 2.0, 2.0, 0.0], Integer, Hermitian),
        [
            "coordinate integer symmetric / 2 2 2 / 1 1 1 / 2 1 2",
            "array integer symmetric / 2 2 / 1 / 2 / 0"
        ]
    );
    assert_eq!(
        both([0.0, -3.0, 3.0, 0.0], Auto, SkewSymmetric),
        [
            "coordinate real skew-symmetric / 2 2 1 / 2 1 3.0",
            "array real skew-symmetric / 2 2 / 3.0"
        ]
    );
    let z = |re, im| Complex64::new(re, im);
    assert_eq!(
        texts(
            &[z(1.0, 0.0), z(2.0, -3.0), z(2.0, 3.0), z(0.0, 0.0)],
            options(Auto, Hermitian)
        )
        .map(Result::unwrap),
        [
            "coordinate complex hermitian / 2 2 2 / 1 1 1.0 0.0 / 2 1 2.0 3.0",
            "array complex hermitian / 2 2 / 1.0 0.0 / 2.0 3.0 / 0.0 0.0"
        ]
    );
    let [sparse, dense] = texts(&[0.0, 1.0, 2.0, 0.0], options(Pattern, Symmetric));
    assert_eq!(
        sparse.unwrap(),
        "coordinate pattern symmetric / 2 2 1 / 2 1"
    );
    assert_fails(dense, "an array cannot be");
}

#[test]
fn what_would_not_read_back_is_refused() {
    for (values, field, symmetry, expected) in [
        (
            [0.0, 1.0, 2.0, 0.0],
            Auto,
            Symmetric,
            "is not symmetric: it has",
        ),
        (
            [0.0, 1.0, 0.0, 0.0],
            Auto,
            Symmetric,
            "is not symmetric: it has",
        ),
        (
            [1.0, 0.0, 0.0, 0.0],
            Auto,
            SkewSymmetric,
            "is not skew-symmetric: it has 1.0 at (0, 0)",
        ),
        (
            [0.0, 0.5, 0.0, 0.0],
            Integer,
            General,
            "has 0.5 at (0, 1), which is not a 64-bit integer",
        ),
        (
            [1e19, 0.0, 0.0, 0.0],
            Integer,
            General,
            "not a 64-bit integer",
        ),
        (
            [f64::NAN, 0.0, 0.0, 0.0],
            Integer,
            General,
            "not a 64-bit integer",
        ),
    ] {
        texts(&values, options(field, symmetry))
            .into_iter()
            .for_each(|text| assert_fails(text, expected));
    }
    let [sparse, _] = texts(&[0.0, 1.0, 0.0, 0.0], options(Pattern, Symmetric));
    assert_fails(sparse, "it stores (0, 1), but not (1, 0)");
    texts(&[Complex64::I], options(Auto, Hermitian))
        .into_iter()
        .for_each(|text| assert_fails(text, "is not hermitian"));
}

fn check_round_trip<T: Scalar>(values: &[T], gzip: bool) {
    let mut options = MatrixMarketOptions::default();
    let count = values.len();
    options.gzip = gzip;
    let rows: Vec<_> = (0..count as i32).collect();
    let sparse =
        CsrMatrix::from_triplets(device(), count, 3, &rows, &vec![1; count], values).unwrap();
    let bytes = written(|to| write_matrix_market(to, &sparse, &options)).unwrap();
    assert_eq!(bytes.starts_with(&[0x1f, 0x8b]), gzip);
    assert_eq!(
        bits(
            &read_matrix_market::<T>(device(), source(&bytes))
                .unwrap()
                .values()
                .to_vec()
                .unwrap()
        ),
        bits(values)
    );
    let dense = DenseView::new(&buffer(values), count, 1, DenseLayout::ColumnMajor, None).unwrap();
    let bytes = written(|to| write_matrix_market_dense(to, &dense, &options)).unwrap();
    assert_eq!(
        bits(
            &read_matrix_market_dense::<T>(device(), source(&bytes))
                .unwrap()
                .buffer()
                .to_vec()
                .unwrap()
        ),
        bits(values)
    );
}

#[test]
fn every_sixteen_bit_value_round_trips() {
    check_round_trip(
        &(0..=u16::MAX).map(f16::from_bits).collect::<Vec<_>>(),
        false,
    );
    check_round_trip(
        &(0..=u16::MAX).map(bf16::from_bits).collect::<Vec<_>>(),
        true,
    );
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn any_value_round_trips(words in prop::collection::vec(any::<u64>(), 2..100), gzip: bool) {
        let doubles: Vec<_> = words.iter().copied().map(f64::from_bits).chain([-0.0, f64::MAX,
            5e-324, f64::NEG_INFINITY]).collect();
        check_round_trip(&doubles, gzip);
        check_round_trip(&words.iter().map(|&word| f32::from_bits(word as u32)).collect::<Vec<_>>(), gzip);
        check_round_trip(&doubles.windows(2).map(|pair| Complex64::new(pair[0],
            pair[1])).collect::<Vec<_>>(), gzip);
    }
}

#[test]
fn every_format_is_written_as_its_entries() {
    let sample = Sample::<f32>::new((2, 3, BlockOrder::ColumnMajor), &[3, 0, 9], &mut Random(40));
    for a in sample.in_every_format() {
        let bytes =
            written(|to| write_matrix_market(to, &a, &MatrixMarketOptions::default())).unwrap();
        assert_eq!(
            Dense::from_csr(&read_matrix_market::<f32>(device(), source(&bytes)).unwrap()),
            sample.dense()
        );
    }
}
