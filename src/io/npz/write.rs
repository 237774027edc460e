//! Writing.

use std::io::{self, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{FORMATS, npy};
use crate::error::Result;
use crate::io::Target;
use crate::matrix::{Format, Storage};
use crate::ops::convert::HostRows;
use crate::primitives::indices::span;
use crate::scalar::{Element, Scalar};

/// From about here on, an array needs the archive's 64-bit sizes.
const LARGE: usize = 1 << 31;

pub(crate) fn write<T: Scalar>(
    target: Target<'_>,
    matrix: &Storage,
    compressed: bool,
) -> Result<()> {
    let HostRows {
        shape,
        offsets,
        columns,
        values,
    } = &HostRows::<T>::as_stored(matrix)?;
    let (format, name, [first, second]) = *FORMATS
        .iter()
        .find(|known| known.0 == matrix.format)
        .expect("every format is listed");
    let count = columns.len();
    let height = shape.row_block_dim;
    let width = shape.col_block_dim;
    let options = SimpleFileOptions::default()
        .compression_method(if compressed {
            CompressionMethod::Deflated
        } else {
            CompressionMethod::Stored
        })
        .large_file((values.len() * size_of::<T::Sum>()).max(size_of_val(&offsets[..])) >= LARGE);

    target.write(|output| {
        let mut zip = ZipWriter::new_stream(output);
        let mut add = |name: &str, body: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            zip.start_file(format!("{name}.npy"), options)?;
            body(&mut zip)
        };
        let index = |index: i32, bytes: &mut Vec<u8>| bytes.extend(index.to_le_bytes());
        add("format", &|output| {
            npy::write(output, "|S3", &[], [name], |name, bytes| {
                bytes.extend(name.bytes())
            })
        })?;
        add("_is_array", &|output| {
            npy::write(output, "|b1", &[], [1], |flag, bytes| bytes.push(flag))
        })?;
        add("shape", &|output| {
            npy::write(
                output,
                "<i8",
                &[2],
                [matrix.rows(), matrix.cols()],
                |size, bytes| bytes.extend((size as i64).to_le_bytes()),
            )
        })?;
        add(first, &|output| match format {
            Format::Coo => {
                let rows = (0..shape.block_rows)
                    .flat_map(|row| span(offsets, row).map(move |_| row as i32));
                npy::write(output, "<i4", &[count], rows, index)
            }
            _ => npy::write(
                output,
                "<i4",
                &[offsets.len()],
                offsets.iter().copied(),
                index,
            ),
        })?;
        add(second, &|output| {
            npy::write(output, "<i4", &[count], columns.iter().copied(), index)
        })?;
        add("data", &|output| {
            let by_rows = values.chunks(height * width).flat_map(|block| {
                (0..height * width).map(|i| block[shape.place(i / width, i % width)])
            });
            let bytes = size_of::<T::Sum>();
            let parts = if T::Sum::TYPE.is_complex() { 2 } else { 1 };
            let dims = &[count, height, width][..if format == Format::Bsr { 3 } else { 1 }];
            npy::write(
                output,
                &format!("<{}{bytes}", ["f", "c"][parts - 1]),
                dims,
                by_rows,
                |value, output| {
                    for &part in &[value.to_complex().re, value.to_complex().im][..parts] {
                        if bytes / parts == 4 {
                            output.extend((part as f32).to_le_bytes())
                        } else {
                            output.extend(part.to_le_bytes())
                        }
                    }
                },
            )
        })?;
        zip.finish()?;
        Ok(())
    })
}
