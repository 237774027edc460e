//! Whatever is read is a valid matrix. Checksums would hide the arrays from the fuzzer, so an input
//! that does not start as an archive is taken as the arrays of one, with `NEXT` between them.
#![no_main]

use std::io::{Cursor, Write};

use ashlar::{Complex32, Device, SparseMatrix, read_npz};
use ashlar_fuzz::{accepted, source};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

fn archive(mut rest: &[u8]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for name in [
        "format", "shape", "data", "indptr", "indices", "row", "col", "coords", "offsets",
    ] {
        let end = rest
            .windows(4)
            .position(|mark| mark == b"NEXT")
            .unwrap_or(rest.len());
        if end > 0 {
            zip.start_file(
                format!("{name}.npy"),
                SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
            )
            .unwrap();
            zip.write_all(&rest[..end]).unwrap();
        }
        rest = rest.get(end + 4..).unwrap_or_default();
    }
    zip.finish().unwrap().into_inner()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let bytes = if bytes.starts_with(b"PK") {
        bytes.to_vec()
    } else {
        archive(bytes)
    };
    if let Some(matrix) = accepted(read_npz::<Complex32>(Device::cpu(), source(&bytes))) {
        matrix.validate().unwrap();
    }
});
