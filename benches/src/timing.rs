//! One way of timing, for Ashlar, its peers and the bandwidth ceiling.

use std::time::Instant;

use ashlar::{Event, Stream};

use crate::Result;

const WARM_UP_CALLS: usize = 3;
const CALLS_PER_SAMPLE: usize = 3;
const SAMPLES: usize = 15;

/// Milliseconds a call, between events on `stream`.
pub fn samples(stream: &Stream, mut call: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
    let start = Event::with_timing(stream.device())?;
    let end = Event::with_timing(stream.device())?;
    (0..WARM_UP_CALLS).try_for_each(|_| call())?;
    let sample = |_| {
        start.record(Some(stream))?;
        (0..CALLS_PER_SAMPLE).try_for_each(|_| call())?;
        end.record(Some(stream))?;
        Ok(f64::from(end.elapsed_ms(&start)?) / CALLS_PER_SAMPLE as f64)
    };
    (0..SAMPLES).map(sample).collect()
}

/// The median milliseconds of a long call, each after its own untimed `prepare`. Slow calls get
/// fewer samples.
pub fn long_call(
    stream: &Stream,
    mut prepare: impl FnMut() -> Result<()>,
    mut call: impl FnMut() -> Result<()>,
) -> Result<f64> {
    const PATIENCE_MS: f64 = 500.0;
    let start = Event::with_timing(stream.device())?;
    let end = Event::with_timing(stream.device())?;
    let mut samples = Vec::new();
    while samples.len() < 2
        || samples.len() <= SAMPLES && samples[1..].iter().sum::<f64>() < PATIENCE_MS
    {
        prepare()?;
        start.record(Some(stream))?;
        call()?;
        end.record(Some(stream))?;
        samples.push(f64::from(end.elapsed_ms(&start)?));
    }
    // The first call warms up.
    Ok(median(samples.split_off(1)))
}

/// The result, and the milliseconds by the host's clock.
pub fn timed<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
