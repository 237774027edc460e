//! Measurements on the CPU, beside MKL.

mod mkl;
mod spmm;

use std::hint::black_box;
use std::num::NonZero;
use std::time::Duration;
use std::{env, thread};

use ashlar::{Buffer, Device, Scalar, Stream};

use crate::Result;
use crate::case::Case;
use crate::report::{Measurement, Way};
use crate::suites::Bench;
use crate::timing::{median, samples};
pub use mkl::Mkl;

/// Contenders take turns this often, so that a noisy neighbour slows them alike.
const ROUNDS: usize = 5;

/// Long enough for the last contender's threads to stop spinning.
const PAUSE: Duration = Duration::from_millis(220);

pub struct Cpu {
    stream: Stream,
    bytes_per_ms: f64,
    mkl: Option<Mkl>,
}

/// Those that Ashlar has.
pub fn threads() -> Result<usize> {
    let asked = env::var("ASHLAR_THREADS")
        .ok()
        .and_then(|text| text.trim().parse::<NonZero<usize>>().ok());
    Ok(asked.map_or_else(thread::available_parallelism, Ok)?.get())
}

impl Cpu {
    pub fn new() -> Result<Self> {
        let threads = threads()?;
        let mkl = Mkl::load(threads)
            .inspect_err(|error| println!("MKL is left out: {error}"))
            .ok();
        let stream = Stream::new(Device::cpu())?;
        let bytes_per_ms = read_bandwidth(&stream, threads)?;
        let peer = mkl
            .as_ref()
            .map_or(String::new(), |mkl| format!(", {}", mkl.version));
        println!(
            "{}: {threads} threads read {:.1} GB/s{peer}",
            Device::cpu().name(),
            bytes_per_ms / 1e6
        );
        Ok(Self {
            stream,
            bytes_per_ms,
            mkl,
        })
    }
}

/// Each thread reads one word of every cache line of its share of 1 GiB, at several places at once:
/// one stream of reads does not use all of a core's bandwidth.
fn read_bandwidth(stream: &Stream, threads: usize) -> Result<f64> {
    const BYTES: usize = 1 << 30;
    const STREAMS: usize = 4;
    // Pages of zeros that were never written would all be one page, in cache.
    let buffer = Buffer::from_slice(Device::cpu(), &vec![1_i64; BYTES / size_of::<i64>()])?;
    // SAFETY: the buffer is on the host, and nothing writes to it.
    let words = unsafe { std::slice::from_raw_parts(buffer.expose(), buffer.len()) };
    let read = || {
        thread::scope(|scope| {
            for share in words.chunks(words.len().div_ceil(threads)) {
                let part = share.len() / STREAMS;
                let across = move |at| {
                    (0..STREAMS).fold(0, |folded, stream| folded ^ share[stream * part + at])
                };
                scope.spawn(move || {
                    black_box(
                        (0..part)
                            .step_by(8)
                            .fold(0, |folded, at| folded ^ across(at)),
                    )
                });
            }
        });
        Ok(())
    };
    Ok(BYTES as f64 / median(samples(stream, read)?))
}

impl Bench for Cpu {
    fn measure<T: Scalar>(&self, case: &Case<T>) -> Result<Measurement> {
        let device = Device::cpu();
        let contender = case.contender(&Buffer::from_slice(device, &case.values())?)?;
        let products = self
            .mkl
            .as_ref()
            .map_or(Ok(Vec::new()), |mkl| mkl.prepare(case))?;

        let mut own = Vec::new();
        let mut others = vec![Vec::new(); products.len()];
        for _ in 0..ROUNDS {
            thread::sleep(PAUSE);
            own.extend(samples(&self.stream, || contender.run())?);
            for (product, times) in products.iter().zip(&mut others) {
                times.extend(samples(&self.stream, || product.run())?);
            }
        }
        let way = |(product, times): (&mkl::Product<'_, T>, _)| {
            Ok(Way {
                name: product.name,
                ms: median(times),
                error: case.error(&product.y)?,
                is_peer: product.is_peer,
            })
        };
        Ok(Measurement {
            case: case.name.clone(),
            device,
            ms: median(own),
            error: case.error(&contender.y)?,
            floor_ms: Some(case.floor_bytes() as f64 / self.bytes_per_ms),
            plan: Some(contender.planning),
            ways: products
                .iter()
                .zip(others)
                .map(way)
                .collect::<Result<_>>()?,
        })
    }
}
