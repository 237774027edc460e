//! The integration suite. It runs on the device that `ASHLAR_DEVICE` names, and fails if that is
//! missing.
//!
//! Tests that need more are ignored, and `scripts/test` runs those for which the machine has what
//! it takes. `data::` needs `ASHLAR_TEST_DATA`, `scipy::` an `ASHLAR_PYTHON` that has SciPy,
//! `gpu::` and `shared_memory_paths` a GPU, and `huge::` 5 GB of memory. tests/mpi/run runs
//! `distributed::` on several ranks.

// These mirror src/.
mod dense;
mod device;
mod distributed;
mod graph;
mod io;
mod ops;
mod primitives;
mod reorder;
mod solvers;

// These cut across it.
mod data;
mod dissection;
mod errors;
mod gpu;
mod huge;
mod known_faults;
mod released;
mod repeatability;

mod support;
