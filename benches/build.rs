//! Compiles the benchmark's own kernels to PTX. Without nvcc the file is empty, and GPU suites say
//! so.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    const SOURCE: &str = "src/gpu/kernels.cu";
    println!("cargo::rerun-if-changed={SOURCE}");
    println!("cargo::rerun-if-env-changed=NVCC");
    println!("cargo::rerun-if-env-changed=NVCC_CCBIN");
    let ptx = Path::new(&env::var("OUT_DIR")?).join("kernels.ptx");
    let mut nvcc = Command::new(env::var("NVCC").unwrap_or_else(|_| "nvcc".into()));
    let host_compiler = env::var("NVCC_CCBIN").unwrap_or_else(|_| "g++".into());
    match nvcc
        .args([
            "-ccbin",
            &host_compiler,
            "--ptx",
            "-arch=compute_75",
            SOURCE,
            "-o",
        ])
        .arg(&ptx)
        .status()
    {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("nvcc failed with {status}").into()),
        Err(_) => Ok(fs::write(ptx, "")?),
    }
}
