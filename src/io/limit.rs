//! How much memory a read may take.

use super::names::Names;

/// By default a read may take so much, and so much more for each stored byte. Sparse matrices
/// take up to about 100 bytes for each gzipped one, and deflate can reach several thousand.
const FREE_BYTES: u64 = 128 << 20;
const BYTES_PER_STORED_BYTE: u64 = 256;

/// Arrays of one value repeated, as stencils' diagonals and simple loads are, shrink by a thousand.
/// They are free up to so many bytes, where a header declares them in full.
const FREE_ARRAY_BYTES: u64 = 512 << 20;

/// A line that holds nothing takes about as long to pass over as so many bytes take to inflate.
pub(super) const IDLE_LINE_BYTES: u64 = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Limit {
    /// The caller's own, which takes the place of the default.
    pub max_bytes: Option<u64>,
    /// It lifts the default.
    pub trusts_sizes: bool,
    /// The file holds an array that is free.
    has_free_array: bool,
}

impl Limit {
    /// The limit for a file that declares an array of values that needs so many bytes.
    pub fn with_array(self, needed: u128) -> Self {
        Self {
            has_free_array: needed <= FREE_ARRAY_BYTES.into(),
            ..self
        }
    }

    /// The default for so many stored bytes, unless it is not in force.
    fn default_for(self, stored: u64) -> Option<u64> {
        let is_in_force = self.max_bytes.is_none() && !self.trusts_sizes;
        let free = if self.has_free_array {
            FREE_ARRAY_BYTES
        } else {
            FREE_BYTES
        };
        is_in_force.then(|| {
            stored
                .saturating_mul(BYTES_PER_STORED_BYTE)
                .saturating_add(free)
        })
    }

    /// Refuses `what`, which needs so many bytes. The error is the problem.
    pub fn allow(
        self,
        needed: u128,
        stored: u64,
        names: &Names,
        what: impl Fn() -> String,
    ) -> Result<(), String> {
        let need = || format!("{} would need about {needed} bytes of memory", what());
        let Names {
            max_bytes,
            trust_sizes,
            ..
        } = names;
        match (self.max_bytes, self.default_for(stored)) {
            (Some(most), _) if needed > most.into() => {
                Err(format!("{}, and {max_bytes} is {most}", need()))
            }
            (_, Some(most)) if needed > most.into() => Err(format!(
                "{}, and the limit for {stored} stored bytes is {most}; if that is meant, raise it with \
                 {max_bytes} or lift it with {trust_sizes}",
                need()
            )),
            _ => Ok(()),
        }
    }

    /// Text that needs no memory, such as blank lines, still takes time. So the default bounds it too.
    pub fn allow_expansion(self, expanded: u64, stored: u64, names: &Names) -> Result<(), String> {
        let Names {
            max_bytes,
            trust_sizes,
            ..
        } = names;
        match self.default_for(stored) {
            Some(most) if expanded > most => Err(format!(
                "the first {stored} stored bytes expand past the limit of {most}; if that is meant, set \
                 {max_bytes} or {trust_sizes}"
            )),
            _ => Ok(()),
        }
    }
}

/// The peak of turning so many triplets of `T` into compressed rows: the list, and the matrix.
pub(super) fn matrix_bytes<T>(rows: usize, entries: usize) -> u128 {
    let index = size_of::<i32>() as u128;
    rows as u128 * index + entries as u128 * 2 * (2 * index + size_of::<T>() as u128)
}
