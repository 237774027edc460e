//! The integration suite. It runs on the device that `ASHLAR_DEVICE` names, and fails if that is missing.
//!
//! Tests that need more are ignored, and `scripts/test` runs those for which the machine has what it takes. `data::`
//! needs `ASHLAR_TEST_DATA`, `scipy::` an `ASHLAR_PYTHON` that has SciPy, `gpu::` and `shared_memory_paths` a GPU, and
//! `huge::` 5 GB of memory.

mod algorithms;
mod assembly;
mod buffers;
mod convert;
mod data;
mod dense;
mod direct;
mod edges;
mod errors;
mod files;
mod gpu;
mod grids;
mod huge;
mod known_faults;
mod krylov;
mod matrix_market;
mod matrix_market_write;
mod mutations;
mod npz;
mod oracle;
mod ordering;
mod plans;
mod products;
mod released;
mod repacking;
mod repeatability;
mod scipy;
mod segments;
mod shapes;
mod spgemm;
mod spmm;
mod support;
mod transposed;
mod triangles;
mod trisolve;
mod vectors;
