//! The data lines of a Matrix Market file.

use num_complex::Complex64;

use super::header::{Field, Header, MatrixMarketSymmetry as Symmetry};
use crate::device::cpu::reserve_huge;
use crate::error::{Result, append};
use crate::io::text::{Cursor, Refusal, Text};
use crate::io::{nearest, quoted};
use crate::matrix::MAX_INDEX;
use crate::scalar::{ElementType, Scalar};

/// The bytes of a short line in a large file.
const SHORT_LINE: usize = 8;

/// Rows and columns count from 0. A chunk of an array has only values.
#[derive(Default)]
pub(super) struct Triplets<T> {
    pub rows: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> Triplets<T> {
    /// Reads what follows the size line, where the text is, and mirrors a triangle. The zeros of an
    /// array are left out unless it `keeps_zeros`. Memory grows with what the file holds, not with
    /// what it promises. The caller will need so many bytes `beside` the entries' own.
    pub fn read(
        text: &mut Text<'_>,
        header: &Header,
        keeps_zeros: bool,
        beside: u128,
    ) -> Result<Self> {
        let origin = text.origin;
        // Sorting entries that crowd into few rows takes two more copies of them.
        let copies = if keeps_zeros { 1 } else { 3 };
        let entry_bytes = (copies * (2 * size_of::<i32>() + size_of::<T>())) as u128;
        let needed = |entries: usize| beside + entries as u128 * entry_bytes;
        if header.is_array && keeps_zeros {
            origin.declare_array(needed(header.rows * header.cols));
        }
        let matrix_with = |entries: usize| {
            format!(
                "a {} x {} matrix of {entries} value(s)",
                header.rows, header.cols
            )
        };
        // A stream of unknown length earns its allowance as it is read.
        if origin.length.is_some() {
            let entries = if header.is_array && !keeps_zeros {
                0
            } else {
                header.entries
            };
            origin
                .allow(needed(entries), || matrix_with(header.entries))
                .map_err(|problem| text.invalid(problem))?;
        }
        let mut all = Self::default();
        let mut done = 0;
        let mut stored_below = None;
        let mut position = (header.symmetry.first_row(0), 0);
        // Room is made at once for as many entries as the stored bytes could hold.
        let lines = if header.is_array {
            0
        } else {
            header
                .entries
                .min(text.origin.length.unwrap_or(0) as usize / SHORT_LINE)
        };
        let room = lines << usize::from(header.symmetry != Symmetry::General);
        reserve_huge(&mut all.rows, room)?;
        reserve_huge(&mut all.columns, room)?;
        reserve_huge(&mut all.values, room)?;
        text.skip_line();
        let take = |part: &mut Self| {
            let count = part.values.len();
            let room = header.entries - done;
            if header.symmetry != Symmetry::General {
                part.check_triangle(room, &mut stored_below)?;
            }
            if count > room {
                return Err(Refusal::Record(
                    room,
                    format!(
                        "the file has more than the {} entries of its size line",
                        header.entries
                    ),
                ));
            }
            done += count;
            if header.is_array {
                *part = part.placed(header, &mut position, keeps_zeros);
            }
            all.append(part)?;
            if header.symmetry != Symmetry::General {
                all.append(&part.mirrored(header.symmetry))?;
            }
            if all.values.len() > MAX_INDEX {
                return Err(Refusal::Record(
                    count - 1,
                    format!("the matrix has more than {MAX_INDEX} entries by this line"),
                ));
            }
            let held = all.values.len();
            let allowed = origin.allow_so_far(held as u128 * entry_bytes, || matrix_with(held));
            allowed.map_err(|problem| Refusal::Record(count.saturating_sub(1), problem))?;
            part.rows.clear();
            part.columns.clear();
            part.values.clear();
            Ok(())
        };
        text.records(|line, part: &mut Self| part.parse(line, header), take)?;
        if done < header.entries {
            return Err(text.invalid(format!(
                "the file ends after {done} of its {} entries",
                header.entries
            )));
        }
        let held = all.values.len();
        origin
            .allow(needed(held), || matrix_with(held))
            .map_err(|problem| text.invalid(problem))?;
        Ok(all)
    }

    #[inline(always)]
    fn parse(&mut self, line: &mut Cursor<'_>, header: &Header) -> Result<(), String> {
        let row = if header.is_array {
            0
        } else {
            index(line, "row", header.rows)?
        };
        let column = if header.is_array || header.is_vector {
            0
        } else {
            index(line, "column", header.cols)?
        };
        let exact = match header.field {
            Field::Pattern => Complex64::ONE,
            Field::Real => real::<T>(line, "value")?.into(),
            Field::Complex => Complex64::new(
                real::<T>(line, "real part")?,
                real::<T>(line, "imaginary part")?,
            ),
            Field::Integer => whole(line)?.into(),
        };
        if !line.at_end() {
            return Err(format!(
                "{} is one item more than the banner allows",
                quoted(line.word())
            ));
        }
        self.values.push(nearest(exact)?);
        if !header.is_array {
            self.rows.push(row);
            self.columns.push(column);
        }
        Ok(())
    }

    /// Refuses the first of `limit` entries that lies across the diagonal from those before it.
    fn check_triangle(&self, limit: usize, stored_below: &mut Option<bool>) -> Result<(), Refusal> {
        let strays = |(row, column): (&i32, &i32)| {
            row != column && *stored_below.get_or_insert(row > column) != (row > column)
        };
        let problem = "the banner declares a symmetry, but entries lie on both sides of the \
         diagonal; \
                       store one triangle, or declare the matrix general";
        let stray = self
            .rows
            .iter()
            .zip(&self.columns)
            .take(limit)
            .position(strays);
        stray.map_or(Ok(()), |record| {
            Err(Refusal::Record(record, problem.into()))
        })
    }

    /// An array's values with their places, which run down each column from `position` on.
    fn placed(
        &self,
        header: &Header,
        (row, column): &mut (usize, usize),
        keeps_zeros: bool,
    ) -> Self {
        let mut placed = Self::default();
        for &value in &self.values {
            if keeps_zeros || !value.is_zero() {
                placed.push(*row as i32, *column as i32, value);
            }
            *row += 1;
            if *row == header.rows {
                *column += 1;
                *row = header.symmetry.first_row(*column);
            }
        }
        placed
    }

    fn mirrored(&self, symmetry: Symmetry) -> Self {
        let mut mirrored = Self::default();
        for (row, column, value) in self.iter().filter(|(row, column, _)| row != column) {
            mirrored.push(column, row, symmetry.mirror(value));
        }
        mirrored
    }

    pub fn iter(&self) -> impl Iterator<Item = (i32, i32, T)> {
        self.rows
            .iter()
            .zip(&self.columns)
            .zip(&self.values)
            .map(|((&row, &column), &value)| (row, column, value))
    }

    fn push(&mut self, row: i32, column: i32, value: T) {
        self.rows.push(row);
        self.columns.push(column);
        self.values.push(value);
    }

    fn append(&mut self, part: &Self) -> Result<()> {
        append(&mut self.rows, &part.rows)?;
        append(&mut self.columns, &part.columns)?;
        append(&mut self.values, &part.values)
    }
}

#[inline(always)]
fn index(line: &mut Cursor<'_>, what: &str, count: usize) -> Result<i32, String> {
    let mut start = *line;
    match line.integer(what)? {
        Ok(index) if (1..=count as i64).contains(&index) => Ok(index as i32 - 1),
        _ => Err(format!(
            "the {what} is {}; it must be a whole number from 1 to {count}",
            quoted(start.word())
        )),
    }
}

#[inline(always)]
fn real<T: Scalar>(line: &mut Cursor<'_>, what: &str) -> Result<f64, String> {
    // Going through a double would round twice.
    if matches!(T::TYPE, ElementType::F32 | ElementType::ComplexF32) {
        line.real::<f32>(what)
    } else {
        line.real::<f64>(what)
    }
}

#[inline(always)]
fn whole(line: &mut Cursor<'_>) -> Result<f64, String> {
    let refuse = |word| {
        format!(
            "the banner says integer, but {} is not a 64-bit integer",
            quoted(word)
        )
    };
    Ok(line.integer("value")?.map_err(refuse)? as f64)
}
