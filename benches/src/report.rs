//! Results, as a table and as lines of JSON.

use std::fs::{File, OpenOptions};
use std::io::Write;

use ashlar::Device;
use serde_json::{Map, Value, json};

use crate::Result;

/// A result further than this from the reference is wrong, whoever gave it.
pub const LARGEST_ERROR: f64 = 2e-3;

/// The same for a case whose name says that its elements are doubles.
const LARGEST_DOUBLE_ERROR: f64 = 1e-12;

/// One way that a peer's user has.
#[derive(Clone, Copy)]
pub struct Way {
    pub name: &'static str,
    pub ms: f64,
    pub error: f64,
    /// Whether the suite compares with it, or only shows it.
    pub is_peer: bool,
}

pub struct Measurement {
    pub case: String,
    pub device: Device,
    pub ms: f64,
    pub error: f64,
    pub floor_ms: Option<f64>,
    pub plan: Option<Planning>,
    pub ways: Vec<Way>,
}

/// What was done once, before the timed calls.
pub struct Planning {
    pub description: String,
    pub ms: f64,
    /// Its memory over the matrix's.
    pub memory: f64,
}

pub struct Report {
    json: Option<File>,
    /// The floor's and the peer's time over Ashlar's, for each case since the last summary.
    ratios: [Vec<f64>; 2],
}

impl Report {
    pub fn new(json: Option<&str>) -> Result<Self> {
        let open = |path| {
            OpenOptions::new()
                .create(true)
                .append(true)
                .open(path)
                .map_err(|error| format!("{path}: {error}"))
        };
        Ok(Self {
            json: json.map(open).transpose()?,
            ratios: Default::default(),
        })
    }

    pub fn add(&mut self, suite: &str, measurement: Measurement) -> Result<()> {
        self.add_with(suite, measurement, &[])
    }

    /// The same for a second view of a case, which the summary leaves out.
    pub fn add_aside(&mut self, suite: &str, measurement: Measurement) -> Result<()> {
        let ratios = self.ratios.clone();
        self.add(suite, measurement)?;
        self.ratios = ratios;
        Ok(())
    }

    /// The same, with named figures that are not times.
    pub fn add_with(
        &mut self,
        suite: &str,
        measurement: Measurement,
        figures: &[(&str, f64)],
    ) -> Result<()> {
        let Measurement {
            case,
            device,
            ms,
            error,
            floor_ms,
            plan,
            ways,
        } = measurement;
        let has_doubles = case.split('-').any(|word| ["f64", "c64"].contains(&word));
        let largest_error = if has_doubles {
            LARGEST_DOUBLE_ERROR
        } else {
            LARGEST_ERROR
        };
        let mut errors = ways
            .iter()
            .map(|way| (way.name, way.error))
            .chain([("Ashlar", error)]);
        if let Some((name, error)) =
            errors.find(|(_, error)| error.is_nan() || *error > largest_error)
        {
            return Err(
                format!("{name} gave a wrong result for {case}: its error is {error:e}").into(),
            );
        }
        let mut line =
            json!({"suite": suite, "case": case, "device": device.name(), "ms": rounded(ms)});
        print!("{case:<24} {ms:7.4} ms");
        if let Some(floor_ms) = floor_ms {
            print!(" {:4.0}% of the ceiling", 100.0 * floor_ms / ms);
            self.ratios[0].push(floor_ms / ms);
            line["floor_ms"] = rounded(floor_ms);
        }
        if let Some(best) = ways
            .iter()
            .filter(|way| way.is_peer)
            .min_by(|a, b| a.ms.total_cmp(&b.ms))
        {
            print!(" {:5.2}x", best.ms / ms);
            self.ratios[1].push(best.ms / ms);
            (line["peer"], line["peer_ms"]) = (best.name.into(), rounded(best.ms));
        }
        ways.iter()
            .for_each(|way| print!("  {} {:.4}", way.name, way.ms));
        line["error"] = rounded(error);
        if let Some(Planning {
            description,
            ms,
            memory,
        }) = plan
        {
            print!("  plan {ms:.2} ms {:.2}%", 100.0 * memory);
            (line["plan_ms"], line["plan_memory"], line["plan"]) =
                (rounded(ms), rounded(memory), description.into());
        }
        for &(name, figure) in figures {
            line[name] = rounded(figure);
            print!("  {name} {}", line[name]);
        }
        println!();
        line["ways"] = ways
            .iter()
            .map(|way| (way.name.into(), rounded(way.ms)))
            .collect::<Map<_, _>>()
            .into();
        Ok(self
            .json
            .as_mut()
            .map_or(Ok(()), |file| writeln!(file, "{line}"))?)
    }

    pub fn summarise(&mut self) {
        for (name, ratios) in ["floor", "peer"]
            .into_iter()
            .zip(std::mem::take(&mut self.ratios))
        {
            if ratios.len() > 1 {
                let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>()
                    / ratios.len() as f64)
                    .exp();
                let worst = ratios.into_iter().fold(f64::INFINITY, f64::min);
                println!(
                    "the {name}'s time over Ashlar's: geometric mean {mean:.3}, worst {worst:.3}"
                );
            }
        }
    }
}

/// Five significant digits.
fn rounded(value: f64) -> Value {
    format!("{value:.4e}").parse().unwrap_or(value).into()
}
