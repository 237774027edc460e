//! Edges as records of three 64-bit integers.

use std::io::Read;

use super::Ids;
use crate::error::Result;
use crate::io::source::Origin;
use crate::io::text::unzipped;

const RECORD: usize = 3 * size_of::<u64>();

/// The records that are read at once.
const CHUNK: usize = 1 << 13;

pub(super) fn read(input: impl Read, origin: &Origin, may_be_gzipped: bool) -> Result<Ids> {
    let damaged = |error| origin.damaged(None, error);
    let mut input: Box<dyn Read> = Box::new(input);
    if may_be_gzipped {
        input = unzipped(input, origin).map_err(damaged)?.0;
    }
    let mut all = Ids::default();
    let mut bytes = Vec::new();
    loop {
        bytes.clear();
        if input
            .by_ref()
            .take((CHUNK * RECORD) as u64)
            .read_to_end(&mut bytes)
            .map_err(damaged)?
            == 0
        {
            return Ok(all);
        }
        let mut part = Ids::default();
        let (records, rest) = bytes.as_chunks::<RECORD>();
        let refuse = |within: usize, problem: &str| {
            origin.invalid(None, format!("record {} {problem}", all.len() + within + 1))
        };
        for (within, record) in records.iter().enumerate() {
            let [target, source] =
                [0, 1].map(|field| i64::from_le_bytes(record.as_chunks().0[field]));
            if source.min(target) < 0 {
                return Err(refuse(within, "has an id of 2^63 or more"));
            }
            part.push(source, target);
        }
        if !rest.is_empty() {
            return Err(refuse(
                records.len(),
                &format!("is cut short: it has {} of its {RECORD} bytes", rest.len()),
            ));
        }
        all.append(&mut part, origin)?
            .map_err(|problem| origin.invalid(None, problem))?;
    }
}
