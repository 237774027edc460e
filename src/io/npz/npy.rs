//! NumPy's format for one array: a header that is a Python dictionary, and then the elements.

use std::io::{self, Read, Write};

use half::f16;
use num_complex::Complex64;

use crate::error::{Error, Result, reserve};
use crate::io::quoted;
use crate::io::source::Origin;

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy refuses longer headers too.
const LONGEST_HEADER: usize = 10_000;

/// The elements that are read or written at once.
const CHUNK: usize = 1 << 13;

/// An element, exactly, unless it is an integer that is asked for as a value.
pub(super) enum Number {
    Integer(i128),
    Inexact(Complex64),
}

/// An array whose header has been read.
pub(super) struct NpyArray<'a, R> {
    input: R,
    origin: &'a Origin,
    name: &'a str,
    /// NumPy's letter for the kind of element, and its count of bytes or characters.
    pub kind: u8,
    size: usize,
    big_endian: bool,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
}

impl<'a, R: Read> NpyArray<'a, R> {
    /// `stored` is the size that the archive gives for the header and the elements together.
    pub fn open(input: R, stored: u64, origin: &'a Origin, name: &'a str) -> Result<Self> {
        let mut array = Self {
            input,
            origin,
            name,
            kind: 0,
            size: 0,
            big_endian: false,
            fortran_order: false,
            shape: Vec::new(),
        };
        let start = array.bytes(MAGIC.len() + 2)?;
        let length_bytes = match start.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            _ => return Err(array.invalid("is not in a version of NumPy's format from 1 to 3")),
        };
        let length = array
            .bytes(length_bytes)?
            .iter()
            .rev()
            .fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > LONGEST_HEADER {
            return Err(array.invalid(format!("has a header of more than {LONGEST_HEADER} bytes")));
        }
        let header = array.bytes(length)?;
        if array.parse(&String::from_utf8_lossy(&header)).is_none() {
            return Err(array.invalid(format!(
                "holds no plain numbers or text: its header is {}",
                quoted(&header)
            )));
        }
        let bytes = array
            .shape
            .iter()
            .try_fold(array.element_bytes(), |bytes, &dim| bytes.checked_mul(dim));
        if bytes.is_none_or(|bytes| bytes as u64 > stored) {
            return Err(array.invalid(format!(
                "promises the shape {:?}, which its {stored} bytes cannot hold",
                array.shape
            )));
        }
        Ok(array)
    }

    fn parse(&mut self, header: &str) -> Option<()> {
        let after = |key: &str| {
            Some(
                header
                    .split_once(key)?
                    .1
                    .trim_start_matches(['\'', '"', ':', ' ']),
            )
        };
        let descriptor = after("descr")?.split(['\'', '"']).next()?;
        let [order @ (b'<' | b'>' | b'|' | b'='), kind, ..] = *descriptor.as_bytes() else {
            return None;
        };
        self.big_endian = order == b'>';
        self.kind = kind;
        self.size = descriptor.get(2..)?.parse::<u8>().ok()?.into();
        self.fortran_order = after("fortran_order")?.starts_with("True");
        let dims = after("shape")?
            .strip_prefix('(')?
            .split_once(')')?
            .0
            .split(',')
            .map(str::trim);
        // Python 2 marks a long integer with an L.
        let dims = dims
            .filter(|dim| !dim.is_empty())
            .map(|dim| dim.trim_end_matches('L').parse().ok());
        self.shape = dims.collect::<Option<_>>()?;
        (self.size > 0).then_some(())
    }

    pub fn invalid(&self, problem: impl AsRef<str>) -> Error {
        self.origin.invalid(
            None,
            format!("the array `{}` {}", self.name, problem.as_ref()),
        )
    }

    fn element_bytes(&self) -> usize {
        self.size * if self.kind == b'U' { 4 } else { 1 }
    }

    fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.input
            .read_exact(&mut bytes)
            .map_err(|error| self.origin.damaged(None, error))?;
        Ok(bytes)
    }

    /// The one string that the array holds, if it is ASCII.
    pub fn text(mut self) -> Result<Vec<u8>> {
        if !matches!(self.kind, b'S' | b'U') || !self.shape.is_empty() {
            return Err(self.invalid("is not one string"));
        }
        Ok(self
            .bytes(self.element_bytes())?
            .into_iter()
            .filter(|&byte| byte != 0)
            .collect())
    }

    /// Every element, in the order stored. Memory grows with what is read. The error of `convert`
    /// is a problem.
    pub fn numbers<V>(&mut self, convert: impl Fn(Number) -> Result<V, String>) -> Result<Vec<V>> {
        let kind = self.kind;
        let size = self.size;
        let big_endian = self.big_endian;
        if !matches!(
            (kind, size),
            (b'b', 1) | (b'i' | b'u', 1 | 2 | 4 | 8) | (b'f', 2 | 4 | 8) | (b'c', 8 | 16)
        ) {
            return Err(self.invalid(format!(
                "has the type {}{size}, which is no number of up to double precision",
                kind.escape_ascii()
            )));
        }
        let bits = |bytes: &[u8]| {
            let shift_in = |bits, &byte| bits << 8 | u64::from(byte);
            if big_endian {
                bytes.iter().fold(0, shift_in)
            } else {
                bytes.iter().rev().fold(0, shift_in)
            }
        };
        let real = |bytes: &[u8]| match bytes.len() {
            2 => f16::from_bits(bits(bytes) as u16).to_f64(),
            4 => f32::from_bits(bits(bytes) as u32).into(),
            _ => f64::from_bits(bits(bytes)),
        };
        let count = self.shape.iter().product::<usize>();
        let mut values = Vec::new();
        while values.len() < count {
            let bytes = self.bytes((count - values.len()).min(CHUNK) * size)?;
            reserve(&mut values, bytes.len() / size)?;
            for element in bytes.chunks_exact(size) {
                let number = match kind {
                    b'f' => Number::Inexact(real(element).into()),
                    b'c' => Number::Inexact(Complex64::new(
                        real(&element[..size / 2]),
                        real(&element[size / 2..]),
                    )),
                    b'i' => Number::Integer(
                        ((bits(element) << (64 - 8 * size)) as i64 >> (64 - 8 * size)).into(),
                    ),
                    _ => Number::Integer(bits(element).into()),
                };
                values.push(convert(number).map_err(|problem| {
                    self.invalid(format!("is wrong at {}: {problem}", values.len()))
                })?);
            }
        }
        // The archive checks its checksum at the end.
        match self
            .input
            .read(&mut [0])
            .map_err(|error| self.origin.damaged(None, error))?
        {
            0 => Ok(values),
            _ => Err(self.invalid("is longer than its shape")),
        }
    }
}

/// Writes an array in C order. `encode` adds an element's bytes as the descriptor says.
pub(super) fn write<V>(
    output: &mut dyn Write,
    descriptor: &str,
    shape: &[usize],
    elements: impl IntoIterator<Item = V>,
    encode: impl Fn(V, &mut Vec<u8>),
) -> io::Result<()> {
    let dims: String = shape.iter().map(|dim| format!("{dim},")).collect();
    let header = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({dims})}}");
    // The elements start at a multiple of 64 bytes.
    let before = MAGIC.len() + 4;
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    let padded = format!("{header:0$}\n", length - 1);
    let mut bytes = [
        MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes(),
        padded.as_bytes(),
    ]
    .concat();
    for (count, element) in elements.into_iter().enumerate() {
        encode(element, &mut bytes);
        if count % CHUNK == CHUNK - 1 {
            output.write_all(&bytes)?;
            bytes.clear();
        }
    }
    output.write_all(&bytes)
}
