//! The triangles suite. It times the count alone on both sides, and reports Ashlar's set-up apart.

use ashlar::{Buffer, TriangleAlgorithm, TriangleCounter};

use super::{Gpu, address};
use crate::Result;
use crate::patterns::{Generator, Pattern};
use crate::report::{Measurement, Planning, Way};
use crate::suites::Runner;
use crate::timing::long_call;

/// The scales, and their published counts.
const GRAPHS: [(u32, u64); 3] = [(18, 82_902_306), (20, 423_774_148), (22, 2_111_662_710)];

impl Gpu {
    pub fn triangles(&self, runner: &mut Runner) -> Result<()> {
        for (scale, expected) in GRAPHS {
            let case = Generator::Rmat(scale).name();
            let device = self.stream.device();
            if !case.contains(&runner.only) {
                continue;
            }
            let oriented = oriented(&runner.pattern(Generator::Rmat(scale)));
            let sources: Vec<_> = oriented
                .offsets
                .windows(2)
                .zip(0i64..)
                .flat_map(|(ends, row)| (ends[0]..ends[1]).map(move |_| row))
                .collect();
            let targets: Vec<_> = oriented
                .columns
                .iter()
                .map(|&column| i64::from(column))
                .collect();
            let (peer_ms, peer_count) = self.plain_count(&oriented, &sources)?;
            let sources = Buffer::from_slice(device, &sources)?;
            let targets = Buffer::from_slice(device, &targets)?;
            let set_up = |algorithm| {
                let counter = TriangleCounter::new(device, algorithm);
                counter.set_edge_buffers(&sources, &targets)?;
                counter.setup_data().map(|()| counter)
            };
            let measure = |algorithm| -> Result<_> {
                let (count, bytes) = self.peak_memory(|| Ok(set_up(algorithm)?.count()?))?;
                let counter = set_up(algorithm)?;
                Ok((
                    long_call(&self.stream, || Ok(()), || Ok(counter.count().map(drop)?))?,
                    count.abs_diff(expected) as f64,
                    bytes,
                ))
            };
            let (ms, error, bytes) = measure(TriangleAlgorithm::Auto)?;
            let setup_ms = long_call(
                &self.stream,
                || Ok(()),
                || Ok(set_up(TriangleAlgorithm::Auto).map(drop)?),
            )?;
            let mut description = format!(
                "{:.1} bytes an edge at the peak",
                bytes as f64 / sources.len() as f64
            );
            let mut ways = vec![Way {
                name: "plain-kernel",
                ms: peer_ms,
                error: peer_count.abs_diff(expected) as f64,
                is_peer: true,
            }];
            let others = [
                ("ashlar-masked", TriangleAlgorithm::MaskedSpGemm),
                ("ashlar-spgemm", TriangleAlgorithm::SpGemm),
            ];
            for (name, algorithm) in others.into_iter().filter(|_| scale == 18) {
                let (ms, error, bytes) = measure(algorithm)?;
                description += &format!("; {name} {} MB", bytes / 1_000_000);
                ways.push(Way {
                    name,
                    ms,
                    error,
                    is_peer: false,
                });
            }
            println!("{case}: {description}");
            let plan = Some(Planning {
                description,
                ms: setup_ms,
                memory: bytes as f64 / (16 * sources.len()) as f64,
            });
            runner.report.add(
                "triangles",
                Measurement {
                    case,
                    device,
                    ms,
                    error,
                    floor_ms: None,
                    plan,
                    ways,
                },
            )?;
        }
        runner.report.summarise();
        Ok(())
    }

    fn plain_count(&self, oriented: &Pattern, sources: &[i64]) -> Result<(f64, u64)> {
        let device = self.stream.device();
        let edges: Vec<_> = sources
            .iter()
            .zip(&oriented.columns)
            .map(|(source, &target)| source << 32 | i64::from(target))
            .collect();
        let edges = Buffer::from_slice(device, &edges)?;
        let total = Buffer::<i64>::zeros(device, 1)?;
        let offsets = Buffer::from_slice(device, &oriented.offsets)?;
        let columns = Buffer::from_slice(device, &oriented.columns)?;
        let arguments = [
            sources.len() as u64,
            address(&edges),
            address(&offsets),
            address(&columns),
            address(&total),
        ];
        let ms = long_call(
            &self.stream,
            || Ok(total.clear(None)?),
            || self.launch_on(2 * self.blocks, c"plain_triangles", &arguments),
        )?;
        Ok((ms, total.to_vec()?[0] as u64))
    }
}

/// Each edge of a symmetric pattern, from its end of lower degree.
fn oriented(graph: &Pattern) -> Pattern {
    let row = |vertex: usize| {
        &graph.columns[graph.offsets[vertex] as usize..graph.offsets[vertex + 1] as usize]
    };
    graph.filtered(|vertex, other| (row(vertex).len(), vertex) < (row(other).len(), other))
}
