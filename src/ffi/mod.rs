//! The C ABI. Doc comments on its items become those of bindings/ashlar.h, whose preamble states
//! the rules that all functions share; those rules are the safety contract of every function here.
#![allow(
    clippy::missing_safety_doc,
    reason = "the header's preamble is the contract"
)]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each rests on the header's rules for pointers"
)]
#![allow(clippy::too_many_arguments, reason = "C has no builders")]
#![allow(
    dead_code,
    reason = "some constants, and the type that `#[ffi]` adds to a function, are for generators"
)]

// The header presents the modules in this order.
mod guard;

mod arguments;

mod device;
mod event;
mod grid;
mod stream;

mod allocator;
mod buffer;

mod matrix;

mod assembly;
mod convert;
mod dense;
mod dirichlet;

mod channels;
mod edges;
mod files;

mod products;
mod spmv_options;

mod spmv;

mod algebra;
mod reorder;
mod sddmm;
mod segments;
mod spgemm;
mod spmm;
mod vectors;

mod automatic;
mod direct;
mod eigen;
mod iterative;
mod least_squares;
mod multigrid;
mod operator;
mod queued_solve;
mod trisolve;

mod communicator;
mod distributed;

mod triangles;

mod handles;

/// The C ABI, described for the bindings generator. The build script finds the functions.
#[cfg(feature = "inventory")]
pub fn inventory() -> interoptopus::inventory::RustInventory {
    // No function names these structs, since each is passed by its first member.
    include!(concat!(env!("OUT_DIR"), "/inventory.rs"))
        .register(interoptopus::extra_type!(channels::AshlarLimitedSource))
        .register(interoptopus::extra_type!(
            spmv_options::AshlarSymmetricSpmvOptions
        ))
        .validate()
}
