//! Compiles the kernels into fatbins, one for each unit and target, and lists those and the kernel
//! sources for embedding. It also writes the kernels' arguments as Rust types, and the list of C
//! functions for the bindings.
//!
//! docs/c-and-rust.md describes the environment variables that steer it.

mod declarations;
#[path = "../bindings/exports.rs"]
mod exports;
mod mirror;
mod nvcc;
mod ptx_names;
#[allow(dead_code, reason = "the library uses the rest")]
mod table;
#[allow(dead_code, reason = "the library uses the rest")]
mod target;

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use declarations::Declarations;
use nvcc::Nvcc;
use table::Kernel;
use target::Target;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Turing, Ampere and Ada, Hopper, and both kinds of Blackwell.
const USUAL_ARCHITECTURES: [u32; 5] = [75, 80, 90, 100, 120];

/// Jetson Orin, which only Arm programs meet.
const ARM_ARCHITECTURE: u32 = 87;

/// This PTX serves all later architectures.
const PTX_ARCHITECTURE: u32 = 90;

/// The kernels of one unit, for one target.
struct Job<'a> {
    target: Target,
    unit: &'a str,
    source: &'a str,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    for variable in ["NVCC", "NVCC_CCBIN", "ASHLAR_CUDA_ARCHS", "ASHLAR_XZ"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        // Worker threads outlive a dlclose, so their code has to as well.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete,-soname,libashlar.so");
    }
    if env::var("CARGO_CFG_TARGET_OS")? == "macos" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libashlar.dylib");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    if env::var_os("CARGO_FEATURE_INVENTORY").is_some() {
        println!("cargo::rerun-if-changed=src/ffi");
        fs::write(
            out.join("inventory.rs"),
            exports::inventory(Path::new("src/ffi"))?,
        )?;
    }
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("kernels");
    let asked = env::var("ASHLAR_CUDA_ARCHS").ok();
    let nvcc = if asked.as_deref() == Some("none") {
        None
    } else {
        Nvcc::find()?
    };
    let targets = match (&nvcc, asked) {
        (None, _) => Vec::new(),
        (Some(nvcc), None) => default_targets(nvcc)?,
        (Some(nvcc), Some(asked)) => asked_targets(nvcc, &asked)?,
    };

    let mut declarations = Declarations::default();
    for header in headers(&root)? {
        let source = fs::read_to_string(root.join(&header))?;
        declarations.read(header.leak().trim_end_matches(".cuh"), &source)?;
    }
    fs::write(out.join("declarations.rs"), declarations.rust_source()?)?;

    let units = unit_sources(&declarations)?;
    let jobs: Vec<_> = targets
        .iter()
        .flat_map(|&target| {
            units.iter().map(move |(unit, source)| Job {
                target,
                unit,
                source,
            })
        })
        .collect();
    if let Some(nvcc) = &nvcc {
        compile_all(nvcc, &jobs, &root, &out)?;
    }

    let architectures: Vec<_> = targets
        .iter()
        .filter_map(|target| {
            if let Target::Machine(number) = target {
                Some(number)
            } else {
                None
            }
        })
        .collect();
    let mut list = String::new();
    writeln!(
        list,
        "pub const TOOLKIT: u32 = {};",
        nvcc.map_or(0, |nvcc| nvcc.version)
    )?;
    writeln!(
        list,
        "pub const ARCHITECTURES: &[u32] = &{architectures:?};"
    )?;
    writeln!(
        list,
        "pub static FATBINS: &[(Target, &str, &Aligned<[u8]>)] = &["
    )?;
    for job @ Job { target, unit, .. } in &jobs {
        writeln!(
            list,
            "    (Target::{target:?}, {unit:?}, &Aligned(*include_bytes!({:?}))),",
            job.fatbin(&out)
        )?;
    }
    list.push_str("];\npub static HEADERS: &[(&str, &str)] = &[\n");
    for header in headers(&root)? {
        writeln!(
            list,
            "    ({header:?}, include_str!({:?})),",
            root.join(&header)
        )?;
    }
    Ok(fs::write(out.join("embedded.rs"), list + "];\n")?)
}

/// The source of each fatbin.
fn unit_sources(declarations: &Declarations) -> Result<BTreeMap<&'static str, String>> {
    let mut units = BTreeMap::<&str, String>::new();
    let mut checked = HashSet::new();
    for kernel in Kernel::embedded(&declarations.plain_kernels(), &declarations.families) {
        let source = units.entry(kernel.unit()).or_default();
        source.push_str(&kernel.source());
        if checked.insert(kernel.argument()) {
            source.push_str(&declarations.layout_assertions(kernel.argument())?);
        }
    }
    Ok(units)
}

/// All that this nvcc supports of the usual architectures.
fn default_targets(nvcc: &Nvcc) -> Result<Vec<Target>> {
    let mut architectures = USUAL_ARCHITECTURES.to_vec();
    if env::var("CARGO_CFG_TARGET_ARCH")? == "aarch64" {
        architectures.push(ARM_ARCHITECTURE);
        architectures.sort_unstable();
    }
    let (supported, lacking): (Vec<_>, Vec<_>) = architectures
        .into_iter()
        .partition(|number| nvcc.architectures.contains(number));
    if !lacking.is_empty() {
        println!(
            "cargo::warning={nvcc} cannot compile for the architectures {lacking:?}, so those \
             GPUs get only PTX"
        );
    }
    Ok(supported
        .into_iter()
        .map(Target::Machine)
        .chain([Target::Ptx(PTX_ARCHITECTURE)])
        .collect())
}

/// The machine code of a list like `80,90`, and PTX for later GPUs. As in CMake, `90-real` asks for
/// no PTX.
fn asked_targets(nvcc: &Nvcc, asked: &str) -> Result<Vec<Target>> {
    let mut targets = Vec::new();
    let mut ptx = None;
    for item in asked.split(',').map(str::trim) {
        let number = item
            .strip_suffix("-real")
            .unwrap_or(item)
            .parse()
            .map_err(|_| {
                format!(
                    "ASHLAR_CUDA_ARCHS is `{asked}`; expected `none` or a list like `80,90` or \
             `90-real`"
                )
            })?;
        if !nvcc.architectures.contains(&number) {
            let supported = &nvcc.architectures;
            return Err(format!(
                "ASHLAR_CUDA_ARCHS asks for {number}, but {nvcc} supports {supported:?}"
            )
            .into());
        }
        if !targets.contains(&Target::Machine(number)) {
            targets.push(Target::Machine(number));
        }
        if !item.ends_with("-real") {
            ptx = ptx.max(Some(Target::Ptx(number.min(PTX_ARCHITECTURE))));
        }
    }
    targets.extend(ptx);
    Ok(targets)
}

impl Job<'_> {
    fn fatbin(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}-{}.fatbin", self.unit, self.target.name()))
    }
}

/// Leaves each job's fatbin in `out`. It runs as many compilers at once as cargo runs jobs.
fn compile_all(nvcc: &Nvcc, jobs: &[Job<'_>], root: &Path, out: &Path) -> Result<()> {
    let cache = env::var_os("ASHLAR_KERNEL_CACHE").map_or(out.join("cache"), PathBuf::from);
    fs::create_dir_all(&cache)?;
    let waiting = Mutex::new(jobs.iter());
    let next = || waiting.lock().expect("taking a job cannot panic").next();
    let work = || -> Result<()> {
        while let Some(job) = next() {
            nvcc.compile(job.source, job.target, root, &job.fatbin(&cache))?;
            fs::write(job.fatbin(out), fs::read(job.fatbin(&cache))?)?;
        }
        Ok(())
    };
    let threads: usize = env::var("NUM_JOBS")?.parse()?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().map_err(|_| "a compile thread panicked")?)
    })
}

/// Every header, named as kernels include it.
fn headers(root: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in fs::read_dir(root)? {
        let folder = folder?;
        if folder.file_type()?.is_dir() {
            for file in fs::read_dir(folder.path())? {
                names.push(format!(
                    "{}/{}",
                    folder.file_name().display(),
                    file?.file_name().display()
                ));
            }
        }
    }
    names.retain(|name| name.ends_with(".cuh"));
    names.sort();
    Ok(names)
}
