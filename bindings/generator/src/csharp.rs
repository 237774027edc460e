//! The C# bindings: what interoptopus writes, made internal, and the header's constants.

use std::fmt::Write;

use interoptopus_csharp::RustLibrary;
use interoptopus_csharp::config::HeaderConfig;
use interoptopus_csharp::dispatch::Dispatch;
use quote::ToTokens;
use syn::{Item, Visibility};

use crate::{Result, ffi_attribute};

pub fn generate(items: &[Item]) -> Result<String> {
    let files = RustLibrary::builder(ashlar::inventory())
        .dll_name("ashlar")
        .dispatch(Dispatch::single_file("Ashlar.Native"))
        .headers(HeaderConfig {
            emit_version: false,
        })
        .build()
        .process()?;
    let (_, generated) = files.iter().next().ok_or("interoptopus wrote no file")?;

    let mut text = String::new();
    for line in generated.lines() {
        if line == "#nullable enable" {
            text.push_str(
                "#pragma warning disable CS0649 // Internal, an unused helper's field is never assigned\n",
            );
        }
        match line.strip_prefix("public ") {
            Some(declaration) => writeln!(text, "internal {declaration}")?,
            None => writeln!(text, "{}", line.trim_end())?,
        }
    }
    text.push_str("\ninternal static partial class Interop\n{\n");
    for item in items {
        match item {
            Item::Const(constant) if matches!(constant.vis, Visibility::Public(_)) => {
                let value = constant.expr.to_token_stream().to_string().replace(' ', "");
                writeln!(text, "    public const int {} = {value};", constant.ident)?;
            }
            Item::Fn(function) if ffi_attribute(&function.attrs).is_some() => {
                let name = &function.sig.ident;
                if !generated.contains(&format!("\"{name}\"")) {
                    return Err(format!("bindings/exports.rs did not find {name}").into());
                }
            }
            _ => {}
        }
    }
    Ok(text + "}\n")
}
