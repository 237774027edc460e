//! Building blocks on plain arrays, each on both devices.

pub(crate) mod check;
pub(crate) mod combine;
pub(crate) mod compress;
pub(crate) mod indices;
pub(crate) mod marks;
pub(crate) mod row_spans;
pub(crate) mod scan;
pub(crate) mod segments;
pub(crate) mod sort;
pub mod vectors;

#[cfg(test)]
mod tests;
