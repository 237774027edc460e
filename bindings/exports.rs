//! A part of the build script, which finds the C functions for interoptopus. The generator fails if
//! one is missed.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::Result;

/// An expression that registers every function in `folder` whose name starts with `ashlar_`.
pub fn inventory(folder: &Path) -> Result<String> {
    let mut expression = String::from("interoptopus::inventory::RustInventory::new()\n");
    let declarations = fs::read_to_string(folder.join("mod.rs"))?;
    for module in declarations
        .lines()
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
    {
        let source = fs::read_to_string(folder.join(format!("{module}.rs")))?;
        for (name, _) in source
            .split(" fn ashlar_")
            .skip(1)
            .filter_map(|rest| rest.split_once('('))
        {
            writeln!(
                expression,
                ".register(interoptopus::function!({module}::ashlar_{name}))"
            )?;
        }
    }
    Ok(expression)
}
