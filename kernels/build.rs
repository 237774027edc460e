//! Compiles the kernels of table.rs into fatbins, and lists those and the kernel sources for embedding.
//!
//! `NVCC` names the compiler. `ASHLAR_CUDA_ARCHS` narrows the architectures: `80,90`, or `none`.
//! `ASHLAR_KERNEL_CACHE` names a folder that keeps fatbins for builds of other profiles and targets.
//! `ASHLAR_XZ` names xz, which packs them to less than half of what nvcc does.

#[allow(dead_code, reason = "the library uses the rest")]
mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use table::{Kernel, machine_name};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const ALL_ARCHITECTURES: &str = "75,80,90,100,120";

/// This PTX serves all later architectures.
const PTX_ARCHITECTURE: u32 = 90;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-env-changed=NVCC");
    println!("cargo::rerun-if-env-changed=ASHLAR_CUDA_ARCHS");
    println!("cargo::rerun-if-env-changed=ASHLAR_XZ");
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Worker threads outlive a dlclose, so their code has to as well.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,libashlar.so");
    }
    if env::var("CARGO_CFG_TARGET_OS")? == "macos" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libashlar.dylib");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("kernels");
    let nvcc = env::var("NVCC").unwrap_or_else(|_| "nvcc".into());
    let architectures = architectures(&nvcc)?;

    let cache = env::var_os("ASHLAR_KERNEL_CACHE").map_or(out.clone(), PathBuf::from);
    let cache = cache.join(architectures.iter().map(|number| format!("sm{number}")).collect::<String>());
    fs::create_dir_all(&cache)?;

    let mut units = BTreeMap::<&str, String>::new();
    for kernel in Kernel::embedded().into_iter().filter(|_| !architectures.is_empty()) {
        units.entry(kernel.unit()).or_default().push_str(&kernel.source());
    }
    thread::scope(|scope| {
        let (nvcc, architectures, root, cache) = (&nvcc, &architectures, &root, &cache);
        let jobs: Vec<_> = units
            .iter()
            .map(|(unit, source)| {
                scope.spawn(move || compile(nvcc, architectures, root, &cache.join(unit), source))
            })
            .collect();
        jobs.into_iter().try_for_each(|job| job.join().map_err(|_| "a compile thread panicked")?)
    })?;

    let mut list = format!("pub const ARCHITECTURES: &[u32] = &{architectures:?};\n");
    list.push_str("pub static FATBINS: &[(&str, &Aligned<[u8]>)] = &[\n");
    for unit in units.keys() {
        let path = out.join(unit).with_extension("fatbin");
        fs::write(&path, fs::read(cache.join(unit).with_extension("fatbin"))?)?;
        writeln!(list, "    ({unit:?}, &Aligned(*include_bytes!({path:?}))),")?;
    }
    list.push_str("];\npub static HEADERS: &[(&str, &str)] = &[\n");
    for header in headers(&root)? {
        writeln!(list, "    ({header:?}, include_str!({:?})),", root.join(&header))?;
    }
    Ok(fs::write(out.join("embedded.rs"), list + "];\n")?)
}

fn architectures(nvcc: &str) -> Result<Vec<u32>> {
    let asked = env::var("ASHLAR_CUDA_ARCHS").unwrap_or_else(|_| ALL_ARCHITECTURES.into());
    if asked == "none" {
        return Ok(Vec::new());
    }
    if Command::new(nvcc).arg("--version").output().is_err() {
        println!("cargo::warning={nvcc} was not found, so no kernels are embedded: a GPU will need NVRTC");
        return Ok(Vec::new());
    }
    let parsed: std::result::Result<_, _> = asked.split(',').map(|number| number.trim().parse()).collect();
    Ok(parsed
        .map_err(|_| format!("ASHLAR_CUDA_ARCHS is `{asked}`; expected `none` or a list like `80,90`"))?)
}

fn compile(nvcc: &str, architectures: &[u32], root: &Path, stem: &Path, source: &str) -> Result<()> {
    let input = stem.with_extension("cu");
    fs::write(&input, source)?;
    let ptx = architectures.iter().copied().max().unwrap_or(0).min(PTX_ARCHITECTURE);
    let (mut command, xz, fatbin) = (
        Command::new(nvcc),
        env::var_os("ASHLAR_XZ").filter(|xz| !xz.is_empty()),
        stem.with_extension("fatbin"),
    );
    if cfg!(unix) {
        command.args(["-ccbin", "g++"]);
    }
    command
        .args(["--fatbin", "-std=c++17", "-Werror", "all-warnings", "-Xfatbin"])
        .arg(if xz.is_some() { "-compress=false" } else { "-compress-all" })
        .args(
            architectures
                .iter()
                .map(|&a| machine_name(a))
                .map(|a| format!("-gencode=arch=compute_{a},code=sm_{a}")),
        )
        .arg(format!("-gencode=arch=compute_{ptx},code=compute_{ptx}"))
        .arg("-I")
        .args([root, &input])
        .arg("-o")
        .arg(&fatbin);

    // Everything that the fatbin depends on. While that is unchanged, it is kept.
    let version = Command::new(nvcc).arg("--version").output()?.stdout;
    let mut inputs = format!("{command:?}\n{}\n", String::from_utf8_lossy(&version));
    append_with_includes(root, source, &mut BTreeSet::new(), &mut inputs)?;
    let stamp = stem.with_extension("inputs");
    if fs::read_to_string(&stamp).is_ok_and(|earlier| earlier == inputs) {
        return Ok(());
    }
    fs::write(&stamp, "")?;
    let output = command.output()?;
    if !output.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&output.stderr));
        return Err(format!("{nvcc} failed on {}", input.display()).into());
    }
    if let Some(xz) = xz {
        let packed = Command::new(xz).args(["--format=lzma", "--stdout"]).arg(&fatbin).output()?;
        if !packed.status.success() {
            return Err(format!("xz failed: {}", String::from_utf8_lossy(&packed.stderr)).into());
        }
        fs::write(fatbin, packed.stdout)?;
    }
    Ok(fs::write(stamp, inputs)?)
}

fn append_with_includes(
    root: &Path,
    source: &str,
    seen: &mut BTreeSet<String>,
    text: &mut String,
) -> Result<()> {
    text.push_str(source);
    for header in source.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"')) {
        if seen.insert(header.into()) {
            append_with_includes(root, &fs::read_to_string(root.join(header))?, seen, text)?;
        }
    }
    Ok(())
}

/// Every header, named as kernels include it.
fn headers(root: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in fs::read_dir(root)? {
        let folder = folder?;
        if folder.file_type()?.is_dir() {
            for file in fs::read_dir(folder.path())? {
                names.push(format!("{}/{}", folder.file_name().display(), file?.file_name().display()));
            }
        }
    }
    names.retain(|name| name.ends_with(".cuh"));
    names.sort();
    Ok(names)
}
