//! Writes the Rust side of the kernels' declarations, and the assertions with which nvcc checks
//! their layout.

use std::fmt::Write;

use heck::{ToShoutySnakeCase, ToUpperCamelCase};

use crate::Result;
use crate::declarations::{Declarations, Field, Kind, Record, Role};
use crate::table::Value;

/// A value of the element type gets room for the widest, so that all instances of a template have
/// one layout.
const VALUE_BYTES: usize = 16;

/// A C++ type of numbers, its Rust type and its size.
const NUMBERS: [(&str, &str, usize); 10] = [
    ("char", "u8", 1),
    ("unsigned short", "u16", 2),
    ("int", "i32", 4),
    ("unsigned", "u32", 4),
    ("i64", "i64", 8),
    ("u64", "u64", 8),
    ("float", "f32", 4),
    ("double", "f64", 8),
    ("int2", "[i32; 2]", 8),
    ("Wide", "num_complex::Complex64", 16),
];

/// How a field appears in Rust.
struct Mirrored {
    /// None if the field's value follows from the element type.
    rust_type: Option<String>,
    /// The plain value to write. With none, the field encodes itself.
    encoded: Option<String>,
    bytes: usize,
    alignment: usize,
}

/// A record with the offset of each field.
struct Layout {
    fields: Vec<(usize, Mirrored)>,
    /// Whether it has sums of its element type, which integers lack.
    needs_scalar: bool,
    bytes: usize,
    alignment: usize,
}

impl Layout {
    /// The struct's generic parameters, with and without their bounds.
    fn generics(&self) -> (String, String) {
        let types = Vec::from_iter(
            self.fields
                .iter()
                .filter_map(|(_, field)| field.rust_type.as_deref()),
        )
        .join(" ");
        let mentions = |name: &str| {
            types
                .split(|c: char| !c.is_alphanumeric() && c != '\'')
                .any(|word| word == name)
        };
        let element = if self.needs_scalar {
            "T: Scalar"
        } else {
            "T: Element"
        };
        let all = [("'a", "'a"), ("S", "S: Element"), ("T", element)];
        let (names, bounds): (Vec<_>, Vec<_>) =
            all.into_iter().filter(|(name, _)| mentions(name)).unzip();
        (
            format!("<{}>", bounds.join(", ")),
            format!("<{}>", names.join(", ")),
        )
    }
}

impl Declarations {
    /// The source of src/device/cuda/kernels.rs.
    pub fn rust_source(&self) -> Result<String> {
        let mut source = String::new();
        for record in &self.records {
            writeln!(
                source,
                "/// `{}` in kernels/{}.cuh.",
                record.name, record.header
            )?;
            match record.role {
                Role::Data => self.write_data(record, &mut source)?,
                _ => self.write_arguments(record, &mut source)?,
            }
        }
        for family in &self.families {
            writeln!(
                source,
                "pub(crate) const {}: Family = {family:?};",
                family.function.to_shouty_snake_case()
            )?;
        }
        let families = Vec::from_iter(
            self.families
                .iter()
                .map(|family| family.function.to_shouty_snake_case()),
        );
        writeln!(
            source,
            "const FAMILIES: &[Family] = &[{}];",
            families.join(", ")
        )?;
        writeln!(
            source,
            "const PLAIN: &[Plain] = &{:?};",
            self.plain_kernels()
        )?;
        Ok(source)
    }

    /// CUDA C++ that compiles only if a kernel's argument, and each struct in it, has the layout
    /// that Rust gives it.
    pub fn layout_assertions(&self, (name, value): (&str, Option<Value>)) -> Result<String> {
        let record = self
            .records
            .iter()
            .find(|record| record.name == name)
            .ok_or_else(|| format!("{name} is not marked"))?;
        let cpp_type = match value {
            Some(value) if record.is_template => format!("{name}<{}>", value.cpp),
            _ => name.into(),
        };
        let is_struct = !matches!(record.role, Role::Kernel(_));
        let layout = self.layout(record)?;
        let mut source = String::new();
        if is_struct {
            writeln!(
                source,
                "static_assert(sizeof({cpp_type}) == {});",
                layout.bytes
            )?;
        }
        for (field, (offset, _)) in record.fields.iter().zip(&layout.fields) {
            if is_struct {
                writeln!(
                    source,
                    "static_assert(offsetof({cpp_type}, {}) == {offset});",
                    field.name
                )?;
            }
            if let Some(inner) = self.find(&field.base_type) {
                let value = value.or(Some(Value::U8));
                source += &self.layout_assertions((&inner.name, value))?;
            }
        }
        Ok(source)
    }

    fn write_data(&self, record: &Record, source: &mut String) -> Result<()> {
        let layout = self.layout(record)?;
        let name = &record.name;
        if layout.bytes != layout.fields.iter().map(|(_, field)| field.bytes).sum() {
            return Err(format!("{name} has padding, so it cannot be copied as bytes").into());
        }
        writeln!(
            source,
            "#[derive(Clone, Copy, Debug, Default, PartialEq)]\n#[repr(C, align({}))]",
            layout.alignment
        )?;
        writeln!(source, "pub(crate) struct {name} {{")?;
        for (field, (_, mirrored)) in record.fields.iter().zip(&layout.fields) {
            writeln!(
                source,
                "    pub {}: {},",
                field.name,
                mirrored.rust_type.as_deref().unwrap_or_default()
            )?;
        }
        writeln!(
            source,
            "}}\n// SAFETY: it holds numbers, with no padding.\nunsafe impl Pod for {name} {{}}"
        )?;
        Ok(writeln!(
            source,
            "const _: () = assert!(size_of::<{name}>() == {});",
            layout.bytes
        )?)
    }

    fn write_arguments(&self, record: &Record, source: &mut String) -> Result<()> {
        let layout = self.layout(record)?;
        let name = record.name.to_upper_camel_case();
        let (bounds, parameters) = layout.generics();
        let fields = || record.fields.iter().zip(&layout.fields);

        writeln!(
            source,
            "#[derive(Default)]\npub(crate) struct {name}{bounds} {{"
        )?;
        for (field, (_, mirrored)) in fields() {
            if let Some(rust_type) = &mirrored.rust_type {
                writeln!(source, "    pub {}: {rust_type},", field.name)?;
            }
        }
        let offsets = match record.role {
            Role::Kernel(_) => layout.fields.iter().map(|(offset, _)| *offset).collect(),
            _ => vec![0],
        };
        let value = if record.is_template {
            "Some(kernel_value(T::TYPE))"
        } else {
            "None"
        };
        writeln!(
            source,
            "}}\nimpl{bounds} Arguments for {name}{parameters} {{"
        )?;
        writeln!(source, "    const NAME: &'static str = {:?};", record.name)?;
        writeln!(source, "    const VALUE: Option<Value> = {value};")?;
        writeln!(source, "    const BYTES: usize = {};", layout.bytes)?;
        writeln!(
            source,
            "    const PARAMETERS: &'static [usize] = &{offsets:?};"
        )?;
        writeln!(
            source,
            "    #[inline]\n    fn encode(&self, bytes: &mut [u8]) {{"
        )?;
        for (field, (offset, mirrored)) in fields() {
            match &mirrored.encoded {
                Some(value) => writeln!(source, "        put(bytes, {offset}, {value});")?,
                None => writeln!(
                    source,
                    "        self.{}.encode(&mut bytes[{offset}..]);",
                    field.name
                )?,
            }
        }
        writeln!(source, "    }}\n}}")?;
        if let Role::Kernel(plain) = record.role {
            writeln!(
                source,
                "impl{bounds} PlainKernel for {name}{parameters} {{ const KERNEL: Plain = \
                 {plain:?}; }}"
            )?;
        }
        Ok(())
    }

    /// The marked struct that a type such as `Product<T>` names.
    fn find(&self, cpp_type: &str) -> Option<&Record> {
        let name = cpp_type.split('<').next()?;
        self.records.iter().find(|record| record.name == name)
    }

    fn layout(&self, record: &Record) -> Result<Layout> {
        let mut layout = Layout {
            fields: Vec::new(),
            needs_scalar: false,
            bytes: 0,
            alignment: record.alignment,
        };
        for field in &record.fields {
            let mirrored = self.mirror(field, record.role)?.ok_or_else(|| {
                format!(
                    "{} of {} has the type {}, which common/declare.cuh does not list",
                    field.name, record.name, field.base_type
                )
            })?;
            let alignment = mirrored.alignment.max(field.alignment);
            let offset = layout.bytes.next_multiple_of(alignment);
            layout.bytes = offset + mirrored.bytes;
            layout.alignment = layout.alignment.max(alignment);
            let inner = self
                .find(&field.base_type)
                .map(|inner| self.layout(inner))
                .transpose()?;
            layout.needs_scalar |=
                field.base_type == "Sum<T>" || inner.is_some_and(|inner| inner.needs_scalar);
            layout.fields.push((offset, mirrored));
        }
        layout.bytes = layout.bytes.next_multiple_of(layout.alignment);
        Ok(layout)
    }

    fn mirror(&self, field: &Field, role: Role) -> Result<Option<Mirrored>> {
        let own = format!("self.{}", field.name);
        let base_type = field.base_type.as_str();
        let number = NUMBERS.iter().find(|number| number.0 == base_type);
        let scalar = |rust_type: Option<&str>, encoded: String, bytes| {
            Some(Mirrored {
                rust_type: rust_type.map(String::from),
                encoded: Some(encoded),
                bytes,
                alignment: bytes,
            })
        };
        Ok(match (field.kind, base_type, number) {
            (Kind::ConstPointer, ..) => self.pointee(base_type).and_then(|element| {
                scalar(
                    Some(&format!("View<'a, {element}>")),
                    format!("{own}.gpu_pointer()"),
                    8,
                )
            }),
            (Kind::MutPointer, ..) => self.pointee(base_type).and_then(|element| {
                scalar(
                    Some(&format!("ViewMut<'a, {element}>")),
                    format!("{own}.view().gpu_pointer()"),
                    8,
                )
            }),
            (Kind::Array(length), _, Some(&(_, rust_type, bytes))) => {
                scalar(Some(&format!("[{rust_type}; {length}]")), own, bytes).map(|one| Mirrored {
                    bytes: length * bytes,
                    ..one
                })
            }
            (Kind::Value, "int" | "unsigned" | "i64", Some(&(_, rust_type, bytes)))
                if role != Role::Data =>
            {
                scalar(Some("usize"), format!("{own} as {rust_type}"), bytes)
            }
            (Kind::Value, _, Some(&(_, rust_type, bytes))) => scalar(Some(rust_type), own, bytes),
            (Kind::Value, "Flag", _) => scalar(Some("bool"), format!("i32::from({own})"), 4),
            (Kind::Value, "T", _) => scalar(Some("T"), own, VALUE_BYTES),
            (Kind::Value, "Sum<T>", _) => scalar(Some("T::Sum"), own, VALUE_BYTES),
            (Kind::Value, "ElementBytes", _) => scalar(None, "size_of::<T>() as i64".into(), 8),
            (Kind::Value, "ElementTag", _) => scalar(None, "T::TYPE as i64".into(), 8),
            (Kind::Value, "SourceTag", _) => scalar(None, "S::TYPE as i64".into(), 8),
            (kind, ..) => match self.find(base_type) {
                Some(inner) => self.mirror_struct(inner, base_type, kind, own)?,
                None => None,
            },
        })
    }

    fn mirror_struct(
        &self,
        inner: &Record,
        cpp_type: &str,
        kind: Kind,
        own: String,
    ) -> Result<Option<Mirrored>> {
        let layout = self.layout(inner)?;
        let Layout {
            bytes, alignment, ..
        } = layout;
        let name = &inner.name;
        Ok(match (inner.role, kind) {
            (Role::Data, Kind::Array(length)) => Some(Mirrored {
                rust_type: Some(format!("[{name}; {length}]")),
                encoded: Some(own),
                bytes: length * bytes,
                alignment,
            }),
            (Role::Data, _) => Some(Mirrored {
                rust_type: Some(name.clone()),
                encoded: Some(own),
                bytes,
                alignment,
            }),
            (_, Kind::Value) => {
                let (_, parameters) = layout.generics();
                // A struct of bytes stands for a pattern with no values.
                let parameters = if cpp_type.ends_with("<char>") {
                    parameters.replace('T', "u8")
                } else {
                    parameters
                };
                Some(Mirrored {
                    rust_type: Some(format!("{name}{parameters}")),
                    encoded: None,
                    bytes,
                    alignment,
                })
            }
            _ => None,
        })
    }

    /// The Rust type of the elements that a pointer leads to.
    fn pointee(&self, cpp_type: &str) -> Option<String> {
        let name = match cpp_type {
            "T" | "void" => "T",
            "Sum<T>" => "T::Sum",
            "Source" => "S",
            _ => match NUMBERS.iter().find(|number| number.0 == cpp_type) {
                Some(number) => number.1,
                None => {
                    &self
                        .find(cpp_type)
                        .filter(|record| record.role == Role::Data)?
                        .name
                }
            },
        };
        Some(name.into())
    }
}
