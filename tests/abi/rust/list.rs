//! Prints the public API in a rustdoc JSON file, one item to a line.

use std::error::Error;

/// Programs on stable Rust cannot name these, so none depends on them.
const UNSTABLE_TRAITS: [&str; 3] = ["Freeze for", "UnsafeUnpin for", "StructuralPartialEq for"];

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args()
        .nth(1)
        .ok_or("usage: ashlar-api RUSTDOC.json")?;
    let api = public_api::Builder::from_rustdoc_json(path)
        .omit_blanket_impls(true)
        .build()?;
    for line in api.items().map(ToString::to_string) {
        if !UNSTABLE_TRAITS.iter().any(|name| line.contains(name)) {
            println!("{line}");
        }
    }
    Ok(())
}
