//! Writes bindings/ashlar.h with cbindgen and bindings/Interop.g.cs with interoptopus, from the one
//! set of exports in src/ffi. With `--check` it only compares, and fails if either file is out of
//! date.

mod csharp;
mod header;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use syn::Item;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let items_of = |module: &str| -> Result<Vec<Item>> {
        Ok(syn::parse_file(&fs::read_to_string(
            root.join(format!("src/ffi/{module}.rs")),
        )?)?
        .items)
    };
    // The header presents the modules in the order in which they are declared.
    let mut items = Vec::new();
    for item in items_of("mod")? {
        if let Item::Mod(module) = item {
            items.extend(items_of(&module.ident.to_string())?);
        }
    }
    let check = env::args().any(|argument| argument == "--check");
    for (name, text) in [
        ("ashlar.h", header::generate(&items)?),
        ("Interop.g.cs", csharp::generate(&items)?),
    ] {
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
    attributes
        .iter()
        .find(|attribute| attribute.path().is_ident("ffi"))
}
