//! The one error type.

use std::path::PathBuf;

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails leaves its outputs as they were, unless the device itself
/// failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number lies outside what its parameter allows.
    #[error("{parameter} {problem}")]
    #[non_exhaustive]
    OutOfRange {
        /// The parameter's name.
        parameter: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// An argument does not suit the others: too short, of another type or device, or overlapping.
    #[error("{parameter} {problem}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The parameter's name.
        parameter: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// A matrix's offsets or columns are malformed. The message names the first offender.
    #[error("{0}")]
    InvalidMatrix(String),
    /// A file's contents are malformed, or past a limit.
    #[error("{}{}: {problem}", path.display(), line.map_or(String::new(),
        |line| format!(", line {line}")))]
    #[non_exhaustive]
    InvalidFile {
        /// The file, or `the stream`.
        path: PathBuf,
        /// The line at fault, counted from 1, if the file is text.
        line: Option<u64>,
        /// What is wrong there.
        problem: String,
    },
    /// A file or a stream could not be opened, read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: std::io::Error,
    },
    /// Memory ran out. The device stays usable.
    #[error("out of memory: {} bytes were needed on {place}",
        if *bytes == 0 { "more".into() } else { bytes.to_string() })]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the request, or 0 if that is not known.
        bytes: usize,
        /// Whose memory ran out.
        place: String,
    },
    /// The device asked for does not exist or cannot be used.
    #[error("{0}")]
    NoDevice(String),
    /// The CUDA driver reported a failure.
    #[error("{call} failed: {description} (CUDA error {code})")]
    #[non_exhaustive]
    Cuda {
        /// The driver function.
        call: &'static str,
        /// CUDA's own number for the error.
        code: u32,
        /// CUDA's own words for it.
        description: String,
    },
    /// No compiled kernel suits this GPU, and none could be compiled.
    #[error("{0}")]
    NoKernel(String),
    /// The caller's CUDA source does not compile. The message holds the compiler's log.
    #[error("{0}")]
    Compile(String),
    /// A launch grid cannot be formed, or exceeds the device's limits.
    #[error("{0}")]
    InvalidGrid(String),
    /// The library does not do this.
    #[error("{0}")]
    Unsupported(String),
    /// The call is not allowed in the present state of a stream, event or plan.
    #[error("{0}")]
    InvalidOperation(String),
    /// The caller's progress callback asked to stop.
    #[error("the call was cancelled")]
    Cancelled,
    /// An operator's callback failed, with this error of its own.
    #[error("an operator's callback failed: {0}")]
    Callback(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// A call that all ranks of a communicator make has failed on another.
    #[error("on rank {rank}: {message}")]
    #[non_exhaustive]
    OnOtherRank {
        /// The lowest rank that was at fault.
        rank: usize,
        /// The kind of its error.
        kind: FaultKind,
        /// The words of its error.
        message: String,
    },
}

/// The kind of another rank's [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// [`Error::OutOfRange`].
    OutOfRange,
    /// [`Error::InvalidArgument`].
    InvalidArgument,
    /// [`Error::InvalidMatrix`].
    InvalidMatrix,
    /// [`Error::OutOfMemory`].
    OutOfMemory,
    /// [`Error::Unsupported`].
    Unsupported,
    /// [`Error::Cancelled`].
    Cancelled,
    /// Any other.
    Other,
}

impl Error {
    pub(crate) fn range(parameter: &'static str, problem: impl Into<String>) -> Self {
        Self::OutOfRange {
            parameter,
            problem: problem.into(),
        }
    }

    pub(crate) fn argument(parameter: &'static str, problem: impl Into<String>) -> Self {
        Self::InvalidArgument {
            parameter,
            problem: problem.into(),
        }
    }

    pub(crate) fn host_memory(bytes: usize) -> Self {
        Self::OutOfMemory {
            bytes,
            place: "the host".into(),
        }
    }
}

/// Makes room for `additional` more elements, or reports that memory ran out.
pub(crate) fn reserve<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    vector
        .try_reserve(additional)
        .map_err(|_| Error::host_memory(additional.saturating_mul(size_of::<T>())))
}

/// `extend_from_slice`, or an error where that would abort.
pub(crate) fn append<T: Copy>(vector: &mut Vec<T>, items: &[T]) -> Result<()> {
    reserve(vector, items.len()).map(|()| vector.extend_from_slice(items))
}

/// `vec![value; len]`, or an error where that would abort.
pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve(&mut vector, len)?;
    vector.resize(len, value);
    Ok(vector)
}

/// `collect`, or an error where that would abort.
pub(crate) fn collected<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    reserve(&mut vector, items.len())?;
    vector.extend(items);
    Ok(vector)
}
