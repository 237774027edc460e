//! Matrix Market coordinate files.

mod entry;
mod header;

use std::path::Path;
use std::sync::Arc;

use entry::Entry;
use header::{Header, Symmetry};

use super::lines::Lines;
use crate::device::Device;
use crate::error::{Result, reserve};
use crate::matrix::{BsrShape, CsrMatrix, Format, MAX_INDEX, Storage};
use crate::ops::convert::{accumulate, compress};
use crate::scalar::Scalar;

/// Reads a Matrix Market coordinate file, gzipped or not, of any field and symmetry.
///
/// The stored triangle of a symmetric file is mirrored and its diagonal kept as it is, repeated entries are summed, a pattern's entries
/// are 1, and stored zeros are kept.
///
/// # Errors
/// [`Error::InvalidFile`](crate::Error::InvalidFile) names the line and the cause when the file is
/// malformed or ambiguous, or has a value that `T` cannot hold.
pub fn read_matrix_market<T: Scalar>(device: Device, path: impl AsRef<Path>) -> Result<CsrMatrix<T>> {
    read::<T>(device, path.as_ref()).map(CsrMatrix::from_storage)
}

pub(crate) fn read<T: Scalar>(device: Device, path: &Path) -> Result<Arc<Storage>> {
    let mut lines = Lines::open(path)?;
    let header = Header::read(&mut lines, T::TYPE.is_complex())?;
    let entries = read_entries::<T>(&mut lines, &header)?;
    let locate = |item: usize| (entries[item].row as usize, entries[item].column as usize);
    let add = |item: usize, sum: &mut [T::Sum]| accumulate(&mut sum[0], entries[item].value);
    compress::<T>(BsrShape::csr(header.rows, header.cols), entries.len(), locate, add)?
        .upload(device, Format::Csr)
}

/// Memory grows with what the file holds, not with what its header promises.
fn read_entries<T: Scalar>(lines: &mut Lines<'_>, header: &Header) -> Result<Vec<Entry<T>>> {
    let (mut entries, mut stored_below) = (Vec::new(), None);
    for done in 0..header.entries {
        if !advance_to_data(lines)? {
            return Err(
                lines.invalid(format!("the file ends after {done} of its {} entries", header.entries))
            );
        }
        let entry = Entry::<T>::parse(lines.words()?, header).map_err(|problem| lines.invalid(problem))?;
        let Entry { row, column, value } = entry;
        reserve(&mut entries, 2)?;
        entries.push(entry);
        if header.symmetry != Symmetry::General && row != column {
            if *stored_below.get_or_insert(row > column) != (row > column) {
                let problem = "the banner declares a symmetry, but entries lie on both sides of the diagonal; \
                               store one triangle, or declare the matrix general";
                return Err(lines.invalid(problem));
            }
            let value = match header.symmetry {
                Symmetry::Skew => -value,
                Symmetry::Hermitian => T::from_complex(value.to_complex().conj()),
                _ => value,
            };
            entries.push(Entry { row: column, column: row, value });
        }
        if entries.len() > MAX_INDEX {
            return Err(lines.invalid(format!("the mirrored matrix has more than {MAX_INDEX} entries")));
        }
    }
    if advance_to_data(lines)? {
        return Err(
            lines.invalid(format!("the file has more than the {} entries of its size line", header.entries))
        );
    }
    Ok(entries)
}

/// Moves to the next line that is neither blank nor a comment; false at the end of the file.
fn advance_to_data(lines: &mut Lines<'_>) -> Result<bool> {
    while lines.advance()? {
        if lines.bytes().first().is_some_and(|&first| first != b'%') {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A word of the file, made fit for a message.
fn quoted(word: &str) -> String {
    const LONGEST: usize = 40;
    let shown: String = word.chars().take(LONGEST).flat_map(char::escape_debug).collect();
    format!("`{shown}{}`", if word.chars().nth(LONGEST).is_some() { "..." } else { "" })
}
