//! Reading.

use std::io::{Cursor, Read, Seek};
use std::sync::Arc;

use zip::ZipArchive;
use zip::result::ZipError;

use super::npy::{NpyArray, Number};
use super::{FORMATS, diagonals};
use crate::device::{Context, CowArray, Device};
use crate::error::{Error, Result, filled};
use crate::io::limit::matrix_bytes;
use crate::io::source::Origin;
use crate::io::{COMPLEX_AS_REAL, Source, foreign, nearest, quoted};
use crate::matrix::BlockRows;
use crate::matrix::check::Valid;
use crate::matrix::{BsrShape, Format, MAX_INDEX, Parts, Storage};
use crate::ops::convert::CanonicalRows;
use crate::scalar::Scalar;

/// A matrix as the file has it. Its arrays have the lengths that its shape needs, and unchecked
/// contents.
struct Loaded<T> {
    format: Format,
    shape: BsrShape,
    arrays: Parts<Vec<i32>, Vec<T>>,
    /// Repeated booleans are true, and not a count.
    is_boolean: bool,
}

pub(crate) fn read<T: Scalar>(device: Device, source: Source<'_>) -> Result<Arc<Storage>> {
    source.read(|input, origin| {
        let loaded = match input.can_seek() {
            true => Archive::open(input, origin)?.load::<T>(),
            false => Archive::open(Cursor::new(input.slurp()?), origin)?.load(),
        };
        loaded?.upload(device).map_err(|error| match error {
            Error::InvalidMatrix(_) | Error::OutOfRange { .. } | Error::InvalidArgument { .. } => {
                origin.invalid(None, error.to_string())
            }
            other => other,
        })
    })
}

impl<T: Scalar> Loaded<T> {
    fn upload(&self, device: Device) -> Result<Arc<Storage>> {
        let Parts {
            offsets,
            columns,
            values,
        } = &self.arrays;
        let Self { format, shape, .. } = *self;
        let parts = Parts {
            offsets: &offsets[..],
            columns: &columns[..],
            values: &values[..],
        }
        .trimmed(format, shape, columns.len())?;
        Context::run_and_wait(device.default_stream()?, [], |cx| {
            let offsets = cx.import(parts.offsets)?;
            let columns = cx.import(parts.columns)?;
            let values = cx.import(parts.values)?;
            let stored = BlockRows {
                shape,
                offsets: offsets.view(),
                columns: columns.view(),
                values: values.view(),
            };
            let valid = Valid::new(cx, format, stored.pattern())?;
            let mut rows =
                CanonicalRows::from_stored(cx, format, stored, valid, format == Format::Csc)?;
            if let (true, CowArray::Owned(sums)) = (self.is_boolean, &mut rows.values) {
                let mut truths = cx.download(sums.view())?;
                truths
                    .iter_mut()
                    .filter(|sum| !sum.is_zero())
                    .for_each(|sum| *sum = T::one());
                cx.copy_from_host(&truths, sums.view_mut())?;
            }
            rows.publish(cx, format)
        })
    }
}

struct Archive<'a, R> {
    zip: ZipArchive<R>,
    origin: &'a Origin,
}

impl<'a, R: Read + Seek> Archive<'a, R> {
    fn open(mut input: R, origin: &'a Origin) -> Result<Self> {
        let mut start = Vec::new();
        let mut signature = input.by_ref().take(foreign::SIGNATURE_BYTES as u64);
        signature
            .read_to_end(&mut start)
            .map_err(|error| origin.damaged(None, error))?;
        let zip = ZipArchive::new(input).map_err(|error| {
            let other =
                foreign::describe(&start, origin.names).filter(|_| !start.starts_with(b"PK"));
            origin.invalid(
                None,
                other.unwrap_or_else(|| format!("the file is not a whole zip archive: {error}")),
            )
        })?;
        Ok(Self { zip, origin })
    }

    fn array<'s>(&'s mut self, name: &'s str) -> Result<NpyArray<'s, impl Read>> {
        let origin = self.origin;
        let entry = self
            .zip
            .by_name(&format!("{name}.npy"))
            .map_err(|error| match error {
                ZipError::FileNotFound => origin.invalid(
                    None,
                    format!(
                        "the archive has no array `{name}`; write it with scipy.sparse.save_npz"
                    ),
                ),
                other => origin.damaged(None, other),
            })?;
        let stored = entry.size();
        NpyArray::open(entry, stored, origin, name)
    }

    /// An array of indices, which has `shape`.
    fn indices(&mut self, name: &str, shape: &[usize]) -> Result<Vec<i32>> {
        let mut array = self.array(name)?;
        if array.shape != shape {
            return Err(array.invalid(format!(
                "has the shape {:?}, but must have {shape:?}",
                array.shape
            )));
        }
        let indices = array.numbers(|number| match number {
            Number::Integer(index) if (0..=MAX_INDEX as i128).contains(&index) => Ok(index as i32),
            Number::Integer(index) => Err(format!("{index} is not from 0 to {MAX_INDEX}")),
            Number::Inexact(_) => Err("its type is no integer".into()),
        })?;
        in_c_order(indices, shape, array.fortran_order)
    }

    fn load<T: Scalar>(&mut self) -> Result<Loaded<T>> {
        let origin = self.origin;
        let invalid = |problem: String| origin.invalid(None, problem);
        let name = self.array("format")?.text()?;
        if name == b"dia" {
            return self.load_diagonals();
        }
        let Some(&(format, _, [first, second])) =
            FORMATS.iter().find(|known| known.1.as_bytes() == name)
        else {
            return Err(invalid(format!(
                "the format is {}; save the matrix as csr, csc, coo, bsr or dia",
                quoted(&name)
            )));
        };
        let sizes = self.indices("shape", &[2])?;
        let (rows, cols) = (sizes[0] as usize, sizes[1] as usize);

        let mut data = self.array("data")?;
        let (count, height, width) = match (format, &data.shape[..]) {
            (Format::Bsr, &[count, height @ (1..), width @ (1..)])
                if rows % height == 0 && cols % width == 0 =>
            {
                (count, height, width)
            }
            (Format::Csr | Format::Csc | Format::Coo, &[count]) => (count, 1, 1),
            (_, other) => {
                return Err(data.invalid(format!(
                    "has the shape {other:?}, which does not suit a {rows} x {cols} matrix"
                )));
            }
        };
        let lines = if format == Format::Csc {
            cols
        } else {
            rows / height
        };
        let needed = matrix_bytes::<()>(lines, count)
            + 2 * (count * height * width) as u128 * size_of::<T>() as u128;
        origin
            .allow(needed, || {
                format!("a {rows} x {cols} matrix of {count} {}", format.nouns().0)
            })
            .map_err(invalid)?;
        let is_boolean = data.kind == b'b';
        let values = values_of(&mut data, origin)?;
        drop(data);

        let shape = if format == Format::Csc {
            BsrShape::csr(cols, rows)
        } else {
            BsrShape::new(rows / height, cols / width, height, width)
        };
        let (offsets, columns) =
            if format == Format::Coo && self.zip.index_for_name("coords.npy").is_some() {
                let mut rows = self.indices("coords", &[2, count])?;
                let mut columns = filled(0, count)?;
                columns.copy_from_slice(&rows[count..]);
                rows.truncate(count);
                (rows, columns)
            } else {
                let first_length = if format == Format::Coo {
                    count
                } else {
                    shape.block_rows + 1
                };
                (
                    self.indices(first, &[first_length])?,
                    self.indices(second, &[count])?,
                )
            };
        Ok(Loaded {
            format,
            shape,
            arrays: Parts {
                offsets,
                columns,
                values,
            },
            is_boolean,
        })
    }

    /// Diagonals become CSR.
    fn load_diagonals<T: Scalar>(&mut self) -> Result<Loaded<T>> {
        let origin = self.origin;
        let sizes = self.indices("shape", &[2])?;
        let shape = BsrShape::csr(sizes[0] as usize, sizes[1] as usize);
        let mut data = self.array("data")?;
        let [count, length] = data.shape[..] else {
            return Err(data.invalid(format!(
                "has the shape {:?}, but diagonals need two dimensions",
                data.shape
            )));
        };
        // The rows are held twice as they move to the device, and the diagonals take less than they do.
        let values = (count * length.max(1)) as u128 * (size_of::<T>() + size_of::<i32>()) as u128;
        let needed = 2 * (matrix_bytes::<T>(shape.rows(), 0) + values);
        origin.declare_array(needed);
        let what = || {
            format!(
                "a {} x {} matrix of {count} diagonals",
                shape.rows(),
                shape.cols()
            )
        };
        origin
            .allow(needed, what)
            .map_err(|problem| origin.invalid(None, problem))?;
        let is_boolean = data.kind == b'b';
        let values = values_of(&mut data, origin)?;
        drop(data);

        let mut offsets = self.array("offsets")?;
        if offsets.shape != [count] {
            return Err(offsets.invalid(format!(
                "has the shape {:?}, but must have [{count}]",
                offsets.shape
            )));
        }
        let offsets = offsets.numbers(|number| match number {
            Number::Integer(offset) => {
                i64::try_from(offset).map_err(|_| format!("{offset} is too large"))
            }
            Number::Inexact(_) => Err("its type is no integer".into()),
        })?;
        let arrays = diagonals::to_rows(shape, &offsets, length, &values)?;
        Ok(Loaded {
            format: Format::Csr,
            shape,
            arrays,
            is_boolean,
        })
    }
}

fn values_of<T: Scalar>(data: &mut NpyArray<'_, impl Read>, origin: &Origin) -> Result<Vec<T>> {
    if data.kind == b'c' && !T::TYPE.is_complex() {
        return Err(origin.invalid(None, COMPLEX_AS_REAL));
    }
    let values = data.numbers(|number| match number {
        Number::Integer(whole) => nearest::<T>((whole as f64).into()),
        Number::Inexact(exact) => nearest(exact),
    })?;
    in_c_order(values, &data.shape, data.fortran_order)
}

/// The elements with the last index running fastest, where in Fortran's order the first does.
fn in_c_order<V: Copy + Default>(
    stored: Vec<V>,
    shape: &[usize],
    fortran_order: bool,
) -> Result<Vec<V>> {
    if !fortran_order || shape.len() < 2 {
        return Ok(stored);
    }
    let mut ordered = filled(V::default(), stored.len())?;
    for (from, &element) in stored.iter().enumerate() {
        let (to, _) = shape.iter().fold((0, from), |(to, rest), &dim| {
            (to * dim + rest % dim, rest / dim)
        });
        ordered[to] = element;
    }
    Ok(ordered)
}
