//! Writes bindings/ashlar.h with cbindgen and bindings/Interop.g.cs with interoptopus, from the one set
//! of exports in src/ffi. With `--check` it only compares, and fails if either file is out of date.

mod csharp;
mod header;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The files of src/ffi, in the order that the header presents them.
const MODULES: &[&str] = &[
    "guard",
    "arguments",
    "device",
    "grid",
    "stream",
    "event",
    "allocator",
    "buffer",
    "matrix",
    "convert",
    "dense",
    "assembly",
    "channels",
    "files",
    "edges",
    "segments",
    "products",
    "spmv_options",
    "spmv",
    "spmm",
    "sddmm",
    "spgemm",
    "vectors",
    "trisolve",
    "iterative",
    "direct",
    "triangles",
];

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut items = Vec::new();
    for module in MODULES {
        items.extend(syn::parse_file(&fs::read_to_string(root.join(format!("src/ffi/{module}.rs")))?)?.items);
    }
    let check = env::args().any(|argument| argument == "--check");
    for (name, text) in [("ashlar.h", header::generate(&items)?), ("Interop.g.cs", csharp::generate(&items)?)]
    {
        let path = root.join("bindings").join(name);
        if !check {
            fs::write(path, text)?;
        } else if fs::read_to_string(path)? != text {
            return Err(format!("bindings/{name} is out of date; run scripts/bindings").into());
        }
    }
    Ok(())
}

/// The `#[ffi]` attribute of an item, if it has one.
fn ffi_attribute(attributes: &[syn::Attribute]) -> Option<&syn::Attribute> {
    attributes.iter().find(|attribute| attribute.path().is_ident("ffi"))
}
