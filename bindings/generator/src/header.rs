//! The C header. `#[ffi]` adds `extern "C"` and `repr(C)` itself, and cbindgen must see them
//! written, so cbindgen reads a rewritten copy of the exports.

use std::fs;

use quote::ToTokens;
use syn::{Item, Meta, Visibility, parse_quote};

use crate::{Result, ffi_attribute};

pub fn generate(items: &[Item]) -> Result<String> {
    let source: String = items
        .iter()
        .cloned()
        .filter_map(spell_out)
        .map(|item| item.to_token_stream().to_string() + "\n")
        .collect();
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join("exports.rs");
    fs::write(&copy, source)?;

    let config = cbindgen::Config {
        language: cbindgen::Language::C,
        header: Some(include_str!("../preamble.h").trim_end().into()),
        include_guard: Some("ASHLAR_H".into()),
        no_includes: true,
        sys_includes: vec!["stdint.h".into()],
        cpp_compat: true,
        export: cbindgen::ExportConfig {
            // No function names it.
            include: vec![
                "AshlarLimitedSource".into(),
                "AshlarSymmetricSpmvOptions".into(),
            ],
            ..Default::default()
        },
        ..Default::default()
    };
    let bindings = cbindgen::Builder::new()
        .with_config(config)
        .with_src(&copy)
        .generate()?;
    let mut text = Vec::new();
    bindings.write(&mut text);
    Ok(String::from_utf8(text)?)
}

fn spell_out(item: Item) -> Option<Item> {
    match item {
        Item::Fn(mut function) if ffi_attribute(&function.attrs).is_some() => {
            function.attrs.push(parse_quote!(#[no_mangle]));
            function.sig.abi = Some(parse_quote!(extern "C"));
            Some(function.into())
        }
        Item::Struct(mut structure) if matches!(structure.vis, Visibility::Public(_)) => {
            // `#[ffi(opaque)]` gets no repr, which is how cbindgen knows an opaque type.
            if ffi_attribute(&structure.attrs)
                .is_some_and(|attribute| matches!(attribute.meta, Meta::Path(_)))
            {
                structure.attrs.push(parse_quote!(#[repr(C)]));
            }
            Some(structure.into())
        }
        Item::Const(constant) if matches!(constant.vis, Visibility::Public(_)) => {
            Some(constant.into())
        }
        _ => None,
    }
}
