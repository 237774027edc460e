//! What every reader and writer shares: paths, streams, progress and failures.

use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::{fs, iter};

use ashlar::{
    CsrMatrix, EdgeList, EdgeListFormat, Error, MatrixMarketOptions, MatrixMarketSymmetry, Result,
    Source, Target, read_matrix_market, read_npz, write_matrix_market, write_npz,
};

use crate::support::{Folder, Random, assert_fails, device, written};

fn large() -> CsrMatrix<f32> {
    let rows: Vec<_> = (0..200_000).collect();
    CsrMatrix::from_triplets(
        device(),
        rows.len(),
        rows.len(),
        &rows,
        &vec![3; rows.len()],
        &Random(50).fractions(rows.len()),
    )
    .unwrap()
}

type Reader = fn(Source<'_>) -> Result<usize>;

/// Large files of each kind, each with a reader that counts its entries.
fn files() -> Vec<(Vec<u8>, Reader)> {
    let mut zipped = MatrixMarketOptions::default();
    zipped.gzip = true;
    let entries: Reader = |source| Ok(read_matrix_market::<f32>(device(), source)?.nnz());
    vec![
        (
            written(|to| write_matrix_market(to, &large(), &MatrixMarketOptions::default()))
                .unwrap(),
            entries,
        ),
        (
            written(|to| write_matrix_market(to, &large(), &zipped)).unwrap(),
            entries,
        ),
        (
            written(|to| write_npz(to, &large(), false)).unwrap(),
            |source| Ok(read_npz::<f32>(device(), source)?.to_csr()?.nnz()),
        ),
        (b"100 200\n".repeat(200_000), |source| {
            Ok(EdgeList::read(source, EdgeListFormat::Auto)?.len())
        }),
        (b"100,200\n".repeat(200_000), |source| {
            Ok(EdgeList::read_table(source, &Default::default())?.len())
        }),
        (vec![0; 24 * 200_000], |source| {
            Ok(EdgeList::read(source, EdgeListFormat::Bel)?.len())
        }),
    ]
}

#[test]
fn reads_report_progress_and_can_be_cancelled() {
    let folder = Folder::new();
    for (bytes, read) in files() {
        let path = folder.file("file", &bytes);
        let length = bytes.len() as u64;
        let sources = || {
            [
                Source::from(&path),
                Source::reader(&bytes[..], Some(length)),
            ]
        };
        let mut reports = Vec::new();
        for index in 0..2 {
            let watcher = |progress: ashlar::Progress| {
                assert_eq!(progress.total_bytes, Some(length));
                reports.push(progress.bytes_read);
                ControlFlow::Continue(())
            };
            assert_eq!(
                read(
                    sources()
                        .into_iter()
                        .nth(index)
                        .unwrap()
                        .with_progress(watcher)
                )
                .unwrap(),
                200_000
            );
            assert!(
                reports.len() > 3
                    && reports.is_sorted()
                    && reports[0] == 0
                    && reports.last() == Some(&length),
                "{reports:?}"
            );
            reports.clear();
        }
        for source in sources() {
            let mut answers = [ControlFlow::Continue(()), ControlFlow::Break(())].into_iter();
            assert!(matches!(
                read(source.with_progress(move |_| answers.next().unwrap())),
                Err(Error::Cancelled)
            ));
        }
    }
}

/// Gives or takes so many bytes, a few at a time, and then fails.
struct Faulty<'a>(&'a [u8]);

impl Read for Faulty<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() {
            Err(io::Error::other("unplugged"))
        } else {
            (&mut self.0).take(1).read(buffer)
        }
    }
}

impl Write for Faulty<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.read(&mut bytes.to_vec())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_failing_stream_gives_its_own_error() {
    for (bytes, read) in files() {
        assert_fails(
            read(Source::reader(Faulty(&bytes[..5000]), None)),
            "the stream: unplugged",
        );
        assert_eq!(
            read(Source::reader(
                Faulty(&bytes[..9]).take(9).chain(&bytes[9..]),
                None
            ))
            .unwrap(),
            200_000
        );
    }
    let full = || Target::writer(Faulty(&[0; 100]));
    assert_fails(
        write_matrix_market(full(), &large(), &MatrixMarketOptions::default()),
        "the stream: unplugged",
    );
    assert_fails(write_npz(full(), &large(), true), "the stream: unplugged");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    let a = large();
    let mut options = MatrixMarketOptions::default();
    let path = folder.file("größe.mtx.GZ", "old");
    options.symmetry = MatrixMarketSymmetry::Symmetric;
    assert_fails(write_matrix_market(&path, &a, &options), "is not symmetric");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    for impossible in [
        folder.path().to_owned(),
        folder.path().join("missing/a.npz"),
        folder.path().join("slash.npz/"),
    ] {
        assert!(matches!(
            write_npz(impossible, &a, false),
            Err(Error::Io { .. })
        ));
    }
    write_matrix_market(&path, &a, &MatrixMarketOptions::default()).unwrap();
    assert!(fs::read(&path).unwrap().starts_with(&[0x1f, 0x8b]));
    assert!(
        fs::read_dir(folder.path())
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .eq(iter::once(path))
    );
}

#[cfg(unix)]
#[test]
fn a_rewritten_file_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let path = folder.file("a.npz", "old");
    let link = folder.path().join("link.npz");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    write_npz(&link, &large(), false).unwrap();
    assert!(link.is_symlink() && fs::read(&path).unwrap().starts_with(b"PK"));
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o640
    );
}
