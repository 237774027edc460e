//! The build script's CUDA compiler: what it supports, and running it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

use crate::target::Target;
use crate::{Result, ptx_names};

const OLDEST_VERSION: u32 = 12000;

/// LZMA's settings for instructions of 16 bytes, and for text. scripts/packaging/check_kernels.py
/// finds machine code by the header that the first gives.
const MACHINE_CODE_MODEL: &str = "--lzma1=lc=0,lp=4,pb=4";
const TEXT_MODEL: &str = "--lzma1=lc=4,pb=0,nice=273";

pub struct Nvcc {
    program: String,
    /// What `--version` prints.
    banner: String,
    /// 1000 major + 10 minor.
    pub version: u32,
    /// Those that it makes machine code for.
    pub architectures: Vec<u32>,
}

impl Nvcc {
    /// The one that `NVCC` names, or the one on `PATH`. If that is missing or too old, this warns
    /// and gives none.
    pub fn find() -> Result<Option<Self>> {
        let program = env::var("NVCC").unwrap_or_else(|_| "nvcc".into());
        let ask = |option| {
            let output = Command::new(&program).arg(option).output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        };
        let go_without = |why| {
            println!(
                "cargo::warning={program} {why}, so no kernels are embedded: a GPU will need NVRTC"
            );
            Ok(None)
        };
        let Ok(banner) = ask("--version") else {
            return go_without("was not found");
        };
        let version =
            release(&banner).ok_or_else(|| format!("{program} --version names no release"))?;
        if version < OLDEST_VERSION {
            return go_without("is older than CUDA 12.0");
        }
        let listed = ask("--list-gpu-code")?;
        let mut architectures: Vec<_> = listed
            .lines()
            .filter_map(|line| line.trim().strip_prefix("sm_")?.parse().ok())
            .collect();
        architectures.sort_unstable();
        Ok(Some(Self {
            program,
            banner,
            version,
            architectures,
        }))
    }

    /// Writes `fatbin`, unless it is there and nothing that it depends on has changed. Headers are
    /// under `root`.
    pub fn compile(&self, source: &str, target: Target, root: &Path, fatbin: &Path) -> Result<()> {
        let input = fatbin.with_extension("cu");
        let xz = env::var_os("ASHLAR_XZ").filter(|xz| !xz.is_empty());
        let code = target.name();
        let mut command = Command::new(&self.program);
        if let Some(host_compiler) = env::var_os("NVCC_CCBIN").or(cfg!(unix).then(|| "g++".into()))
        {
            command.arg("-ccbin").arg(host_compiler);
        }
        command
            .args([
                "--fatbin",
                "-std=c++17",
                "-Werror",
                "all-warnings",
                "-Xfatbin",
            ])
            .arg(if xz.is_some() {
                "-compress=false"
            } else {
                "-compress-all"
            })
            .arg(format!(
                "-gencode=arch={},code={code}",
                code.replace("sm_", "compute_")
            ))
            .arg("-I")
            .args([root, &input])
            .arg("-o")
            .arg(fatbin);

        let packing = [MACHINE_CODE_MODEL, TEXT_MODEL, include_str!("ptx_names.rs")];
        let mut inputs = format!("{command:?}\n{}\n{packing:?}\n", self.banner);
        append_with_includes(root, source, &mut BTreeSet::new(), &mut inputs)?;
        let stamp = fatbin.with_extension("inputs");
        if fatbin.exists() && fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == inputs) {
            return Ok(());
        }
        fs::write(&stamp, "")?;
        fs::write(&input, source)?;
        let output = command.output()?;
        if !output.status.success() {
            eprintln!("{}", String::from_utf8_lossy(&output.stderr));
            let advice = "If it refuses the host's compiler or headers, set NVCC_CCBIN to a \
             compiler that it supports";
            return Err(format!("{self} failed on {}. {advice}", input.display()).into());
        }
        if let Some(xz) = xz {
            pack(&xz, target, fatbin)?;
        }
        Ok(fs::write(stamp, inputs)?)
    }
}

impl fmt::Display for Nvcc {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "nvcc {}.{}",
            self.version / 1000,
            self.version % 1000 / 10
        )
    }
}

/// Replaces a fatbin with an LZMA stream, which `unpacked` in src/device/cuda/modules.rs reads.
fn pack(xz: &OsStr, target: Target, fatbin: &Path) -> Result<()> {
    let mut model = MACHINE_CODE_MODEL;
    if matches!(target, Target::Ptx(_)) {
        model = TEXT_MODEL;
        let ptx = fs::read(fatbin)?;
        let relative = ptx_names::to_relative(&ptx);
        if ptx_names::from_relative(&relative) != ptx {
            return Err(format!("the names in {} cannot be rewritten", fatbin.display()).into());
        }
        fs::write(fatbin, relative)?;
    }
    let packed = Command::new(xz)
        .args(["--format=lzma", "--stdout", model])
        .arg(fatbin)
        .output()?;
    if !packed.status.success() {
        return Err(format!("xz failed: {}", String::from_utf8_lossy(&packed.stderr)).into());
    }
    Ok(fs::write(fatbin, packed.stdout)?)
}

/// The version in a banner such as "Cuda compilation tools, release 12.9, V12.9.86".
fn release(banner: &str) -> Option<u32> {
    let (number, _) = banner.split_once("release ")?.1.split_once(',')?;
    let (major, minor) = number.split_once('.')?;
    Some(1000 * major.parse::<u32>().ok()? + 10 * minor.parse::<u32>().ok()?)
}

fn append_with_includes(
    root: &Path,
    source: &str,
    seen: &mut BTreeSet<String>,
    text: &mut String,
) -> Result<()> {
    text.push_str(source);
    for header in source
        .lines()
        .filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'))
    {
        if seen.insert(header.into()) {
            append_with_includes(root, &fs::read_to_string(root.join(header))?, seen, text)?;
        }
    }
    Ok(())
}
