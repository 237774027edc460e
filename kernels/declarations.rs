//! Reads the declarations of kernels and of their arguments from the CUDA headers.
//!
//! common/declare.cuh defines the markers that this looks for, and lists the types that a
//! declaration may use.

use crate::Result;
use crate::table::{Family, Plain};

/// A parameter of a kernel, or a field of a struct.
pub struct Field {
    pub name: String,
    /// As written, without `const` or a star.
    pub base_type: String,
    pub kind: Kind,
    /// What `alignas` asks for, or 1.
    pub alignment: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Value,
    Array(usize),
    ConstPointer,
    MutPointer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Plain numbers, which arrays may hold.
    Data,
    Arguments,
    /// The parameters of this kernel.
    Kernel(Plain),
}

/// A marked struct, or the parameter list of a plain kernel.
pub struct Record {
    pub name: String,
    pub header: &'static str,
    pub role: Role,
    pub is_template: bool,
    pub alignment: usize,
    pub fields: Vec<Field>,
}

#[derive(Default)]
pub struct Declarations {
    pub records: Vec<Record>,
    pub families: Vec<Family>,
}

impl Declarations {
    /// Adds those of one header, which is named as in `spmv/product`.
    pub fn read(&mut self, header: &'static str, source: &str) -> Result<()> {
        let code_lines = source.lines().filter(|line| !line.starts_with('#'));
        let code: Vec<_> = code_lines
            .map(|line| line.split("//").next().unwrap_or(line))
            .collect();
        let code = code.join(" ");
        for (start, _) in code.match_indices("ASHLAR_") {
            let (before, rest) = code.split_at(start);
            self.read_marked(header, before, rest).ok_or_else(|| {
                let excerpt: String = rest.chars().take(100).collect();
                format!("kernels/{header}.cuh has a declaration that cannot be read: {excerpt}")
            })?;
        }
        Ok(())
    }

    pub fn plain_kernels(&self) -> Vec<Plain> {
        let kernel = |record: &Record| {
            if let Role::Kernel(plain) = record.role {
                Some(plain)
            } else {
                None
            }
        };
        self.records.iter().filter_map(kernel).collect()
    }

    /// `rest` starts with a macro of the project's, which may be a marker.
    fn read_marked(&mut self, header: &'static str, before: &str, rest: &str) -> Option<()> {
        let (marker, rest) = rest.split_at(rest.find(|c: char| !is_in_name(c))?);
        match marker {
            "ASHLAR_KERNEL" | "ASHLAR_KERNEL_WITH_BLOCKS" => {
                let (name, rest) = rest.split_once("ashlar_")?.1.split_once('(')?;
                let parameters = rest.split_once(')')?.0.split(',');
                let fields: Vec<_> = parameters.map(fields_of).collect::<Option<_>>()?;
                self.records.push(Record {
                    name: name.into(),
                    header,
                    role: Role::Kernel(Plain {
                        header,
                        name: String::leak(name.into()),
                    }),
                    is_template: false,
                    alignment: 1,
                    fields: fields.into_iter().flatten().collect(),
                });
            }
            "ASHLAR_FAMILY" => {
                let (bounds, rest) = rest.strip_prefix('(')?.split_once(')')?;
                let mut bounds = bounds.split(',').map(|bound| bound.trim().parse());
                let (function, rest) = rest.split_once("(const ")?;
                self.families.push(Family {
                    header,
                    function: String::leak(function.trim().into()),
                    argument: String::leak(rest.split_once("<T>&")?.0.into()),
                    threads: bounds.next()?.ok()?,
                    resident_blocks: bounds.next().transpose().ok()?,
                });
            }
            "ASHLAR_ARGUMENTS" | "ASHLAR_DATA" => {
                let (head, body) = rest.split_once('{')?;
                let (alignment, name) = without_alignas(head)?;
                // The fields come before any method.
                let body = body.split('}').next()?.split("__device__").next()?;
                let statements = body
                    .split(';')
                    .filter(|statement| !statement.trim().is_empty());
                let fields: Vec<_> = statements.map(fields_of).collect::<Option<_>>()?;
                self.records.push(Record {
                    name: name.into(),
                    header,
                    role: if marker == "ASHLAR_DATA" {
                        Role::Data
                    } else {
                        Role::Arguments
                    },
                    is_template: before
                        .trim_end()
                        .strip_suffix("struct")?
                        .trim_end()
                        .ends_with("<class T>"),
                    alignment,
                    fields: fields.into_iter().flatten().collect(),
                });
            }
            _ => {}
        }
        Some(())
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The alignment that a declaration starts with, or 1, and the rest of it.
fn without_alignas(declaration: &str) -> Option<(usize, &str)> {
    let Some(rest) = declaration.trim().strip_prefix("alignas(") else {
        return Some((1, declaration.trim()));
    };
    let (alignment, rest) = rest.split_once(')')?;
    Some((alignment.parse().ok()?, rest.trim()))
}

/// The fields of a declaration such as `const int* offsets` or `int rows, cols`.
fn fields_of(declaration: &str) -> Option<Vec<Field>> {
    let (alignment, declaration) = without_alignas(declaration)?;
    let mut declarators = declaration.split(',');
    let (full_type, first_name) = declarators.next()?.rsplit_once(' ')?;
    let words = full_type.trim_end_matches('*').split_whitespace();
    let base_type =
        Vec::from_iter(words.filter(|&word| word != "const" && word != "__grid_constant__"))
            .join(" ");
    let field = |declarator: &str| {
        let (name, kind) = match declarator.trim().split_once('[') {
            Some((name, length)) => (name, Kind::Array(length.strip_suffix(']')?.parse().ok()?)),
            None if !full_type.ends_with('*') => (declarator.trim(), Kind::Value),
            None if full_type.starts_with("const ") => (declarator.trim(), Kind::ConstPointer),
            None => (declarator.trim(), Kind::MutPointer),
        };
        name.chars().all(is_in_name).then(|| Field {
            name: name.into(),
            base_type: base_type.clone(),
            kind,
            alignment,
        })
    };
    std::iter::once(first_name)
        .chain(declarators)
        .map(field)
        .collect()
}
