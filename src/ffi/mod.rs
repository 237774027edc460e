//! The C ABI. Doc comments on its items become those of bindings/ashlar.h, whose preamble states the
//! rules that all functions share; those rules are the safety contract of every function here.
#![allow(clippy::missing_safety_doc, reason = "the header's preamble is the contract")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "each rests on the header's rules for pointers")]
#![allow(clippy::too_many_arguments, reason = "C has no builders")]
#![allow(
    dead_code,
    reason = "some constants, and the type that `#[ffi]` adds to a function, are for generators"
)]

mod allocator;
mod arguments;
mod assembly;
mod buffer;
mod channels;
mod convert;
mod dense;
mod device;
mod direct;
mod edges;
mod event;
mod files;
mod grid;
mod guard;
mod handles;
#[cfg(feature = "inventory")]
pub mod inventory;
mod iterative;
mod matrix;
mod products;
mod sddmm;
mod segments;
mod spgemm;
mod spmm;
mod spmv;
mod spmv_options;
mod stream;
mod triangles;
mod trisolve;
mod vectors;
