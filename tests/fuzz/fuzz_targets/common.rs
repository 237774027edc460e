//! What the fuzz targets share.

use ashlar::{Error, Result, Source};

/// The bytes as a stream.
pub fn source(bytes: &[u8]) -> Source<'_> {
    Source::reader(bytes, None)
}

/// What was read, if anything. A reader may only fail by calling its file invalid.
pub fn accepted<T>(outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|error| assert!(matches!(error, Error::InvalidFile { .. }), "{error}"))
        .ok()
}
