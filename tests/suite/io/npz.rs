//! SciPy's sparse files, without SciPy.

use std::io::{Cursor, Write};
use std::mem::discriminant;

use ashlar::{BlockOrder, Scalar, f16, read_npz, write_npz};
use proptest::prelude::*;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::entries::assert_holds;
use crate::support::oracle::Dense;
use crate::support::shapes::Sample;
use crate::support::{Random, assert_fails, device, for_each_scalar, seeded, source, written};

fn check_round_trip<T: Scalar>(sample: &Sample<T>, compressed: bool) {
    for a in sample.in_every_format() {
        let back = read_npz::<T>(
            device(),
            source(&written(|to| write_npz(to, &a, compressed)).unwrap()),
        )
        .unwrap();
        assert_eq!(discriminant(&back), discriminant(&a));
        assert_eq!(
            Dense::from_csr(&back.to_csr().unwrap()),
            sample.dense(),
            "{a:?}"
        );
    }
}

fn every_format_round_trips<T: Scalar>() {
    check_round_trip(
        &Sample::<T>::new((2, 3, BlockOrder::ColumnMajor), &[3, 0, 9], &mut Random(60)),
        true,
    );
}
for_each_scalar!(every_format_round_trips);

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn any_shape_round_trips(height in 1..5usize, width in 1..5usize,
        lengths in prop::collection::vec(0..4usize, 1..9), compressed: bool) {
        check_round_trip(&Sample::<f64>::new((height, width, BlockOrder::RowMajor), &lengths,
            &mut Random(61)), compressed);
    }
}

pub fn npy(descriptor: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

/// A 2 x 2 CSR matrix of two entries.
pub fn arrays() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("format", npy("|S3", "", b"csr")),
        ("shape", npy("|u1", "2L,", &[2, 2])),
        ("indptr", npy("|i1", "3,", &[0, 1, 2])),
        ("indices", npy(">i2", "2,", &[0, 1, 0, 0])),
        ("data", npy("|i1", "2,", &[3, 0xff])),
    ]
}

pub fn archive(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        zip.start_file(
            format!("{name}.npy"),
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
        )
        .unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    let read = |bytes: &[u8]| read_npz::<f16>(device(), source(bytes));
    let good = archive(&arrays());
    assert_eq!(
        read(&good)
            .unwrap()
            .to_csr()
            .unwrap()
            .values()
            .to_vec()
            .unwrap(),
        [3.0, -1.0].map(f16::from_f32)
    );
    for (place, bytes, expected) in [
        (
            0,
            npy("|S3", "", b"dok"),
            "the format is `dok`; save the matrix as",
        ),
        (
            1,
            npy("|u1", "3,", &[2, 2, 2]),
            "`shape` has the shape [3], but must have [2]",
        ),
        (
            1,
            npy("<u4", "2,", &[0xff; 8]),
            "4294967295 is not from 0 to",
        ),
        (
            2,
            npy("|i1", "3,", &[0, 2, 1]),
            "the stream: row_offsets[2] is 1",
        ),
        (3, npy("|i1", "2,", &[0, 2]), "col_indices[1] is 2"),
        (3, npy("<f2", "2,", &[0; 4]), "its type is no integer"),
        (
            4,
            npy("<f8", "2000000000000,", &[0; 16]),
            "promises the shape [2000000000000]",
        ),
        (
            4,
            npy("<c8", "2,", &[0; 16]),
            "the file holds complex values",
        ),
        (4, npy("|O", "2,", b"pickle"), "holds no plain numbers"),
        (
            4,
            npy("<i4", "2,", &[1; 8]),
            "is wrong at 0: 1.6843009e7 is too large for f16",
        ),
        (4, npy("|i1", "2,", &[1; 3]), "is longer than its shape"),
    ] {
        let mut changed = arrays();
        changed[place].1 = bytes;
        assert_fails(read(&archive(&changed)), expected);
    }
    assert_fails(
        read(&archive(&arrays()[1..])),
        "the archive has no array `format`",
    );
    assert_fails(read(&good[..good.len() / 2]), "not a whole zip archive");
    let mut flipped = good.clone();
    flipped[good.windows(2).position(|pair| pair == [3, 0xff]).unwrap()] = 4;
    assert_fails(read(&flipped), "damaged");
}

/// A 3 x 4 matrix with the diagonals 1 and -2.
pub fn diagonals() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("format", npy("|S3", "", b"dia")),
        ("shape", npy("|u1", "2,", &[3, 4])),
        ("offsets", npy("|i1", "2,", &[1, 0xfe])),
        ("data", npy("|i1", "2, 4", &[9, 1, 0, 3, 4, 9, 9, 9])),
    ]
}

#[test]
fn diagonals_become_rows_without_their_padding() {
    let a = read_npz::<f64>(device(), source(&archive(&diagonals()))).unwrap();
    let expected =
        [((0, 1), 1.0), ((2, 0), 4.0), ((2, 3), 3.0)].map(|(at, value)| (at, value.into()));
    assert_holds(&a.to_csr().unwrap(), expected, "diagonals");
}

#[test]
fn a_repeated_boolean_is_still_one() {
    let list = [
        ("format", npy("|S3", "", b"coo")),
        ("row", npy("|i1", "2,", &[1, 1])),
        ("col", npy("|i1", "2,", &[0, 0])),
    ];
    let rows = [
        ("format", npy("|S3", "", b"csr")),
        ("indptr", npy("|i1", "3,", &[0, 0, 2])),
        ("indices", npy("|i1", "2,", &[0, 0])),
    ];
    for arrays in [list, rows] {
        let rest = [
            ("shape", npy("|u1", "2,", &[2, 2])),
            ("data", npy("|b1", "2,", &[1, 1])),
        ];
        let a =
            read_npz::<f64>(device(), source(&archive(&[&arrays[..], &rest].concat()))).unwrap();
        assert_holds(&a.to_csr().unwrap(), [((1, 0), 1.0.into())], "booleans");
    }
}
