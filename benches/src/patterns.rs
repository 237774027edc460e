//! The sparsity patterns of the workloads.

use rayon::prelude::*;

/// Square or not, in compressed rows with sorted columns.
pub struct Pattern {
    pub cols: usize,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Pattern {
    /// The entries whose row and column `keeps` accepts.
    pub fn filtered(&self, keeps: impl Fn(usize, usize) -> bool) -> Self {
        let mut offsets = vec![0];
        let mut columns = Vec::new();
        for (row, ends) in self.offsets.windows(2).enumerate() {
            columns.extend(
                self.columns[ends[0] as usize..ends[1] as usize]
                    .iter()
                    .filter(|&&column| keeps(row, column as usize)),
            );
            offsets.push(columns.len() as i32);
        }
        Self {
            cols: self.cols,
            offsets,
            columns,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Generator {
    /// The 27-point stencil on a cube of this side.
    Mesh27(i32),
    /// The 7-point stencil.
    Mesh7(i32),
    /// Graph500's R-MAT with 2^scale vertices: ids shuffled, symmetric, without loops or repeats.
    Rmat(u32),
    /// The 27-point stencil with three unknowns a node, as single entries.
    Fem3(i32),
    /// 2^22 rows of 16 random columns.
    Uniform,
    /// 2^23 rows with a diagonal, one of 16 hubs, and about two near neighbours.
    Circuit,
    /// 4,096 rows of 16,384 random columns out of 2^20.
    Wide,
    /// 2^20 rows of 8 random columns.
    ThinUniform,
    /// The strict lower triangle of `Rmat`.
    LowerRmat(u32),
    /// So many rows and columns, with a tenth of each row chosen at random.
    Pruned(u64),
    /// 2^18 rows, with so many entries on each side of the diagonal.
    Band(u64),
}

/// The SplitMix64 finaliser. kernels.cu has the same.
pub fn mix(seed: u64) -> u64 {
    let z = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

impl Generator {
    pub fn name(self) -> String {
        match self {
            Self::Mesh27(_) => "mesh27".into(),
            Self::Mesh7(_) => "mesh7".into(),
            Self::Rmat(scale) => format!("rmat{scale}"),
            Self::Fem3(_) => "fem3".into(),
            Self::Uniform | Self::ThinUniform => "uniform".into(),
            Self::LowerRmat(scale) => format!("lower-rmat{scale}"),
            Self::Circuit => "circuit".into(),
            Self::Pruned(_) => "pruned".into(),
            Self::Wide => "wide".into(),
            Self::Band(reach) => format!("band{reach}"),
        }
    }

    pub fn generate(self) -> Pattern {
        match self {
            Self::Mesh27(side) => mesh(side, 3, 1),
            Self::Mesh7(side) => mesh(side, 1, 1),
            Self::Rmat(scale) => rmat(scale),
            Self::Fem3(side) => mesh(side, 3, 3),
            Self::Uniform => uniform(1 << 22, 1 << 22, 16),
            Self::Circuit => circuit(),
            Self::Band(reach) => band(1 << 18, reach),
            Self::Pruned(size) => pruned(size),
            Self::ThinUniform => uniform(1 << 20, 1 << 20, 8),
            Self::LowerRmat(scale) => rmat(scale).filtered(|row, column| column < row),
            Self::Wide => uniform(4096, 1 << 20, 16384),
        }
    }
}

/// Neighbours differ by one step along at most `reach` axes.
fn mesh(side: i32, reach: i32, unknowns: i32) -> Pattern {
    let steps = (0..27).map(|step| [step / 9 - 1, step / 3 % 3 - 1, step % 3 - 1]);
    let steps: Vec<[i32; 3]> = steps
        .filter(|step: &[i32; 3]| step.iter().map(|d| d.abs()).sum::<i32>() <= reach)
        .collect();
    let mut offsets = vec![0];
    let mut columns =
        Vec::with_capacity(side.pow(3) as usize * steps.len() * unknowns.pow(2) as usize);
    for node in (0..side.pow(3) * unknowns).map(|row| row / unknowns) {
        let at = [node / side / side, node / side % side, node % side];
        for step in &steps {
            let [z, y, x] = [0, 1, 2].map(|axis| at[axis] + step[axis]);
            if [z, y, x]
                .iter()
                .all(|coordinate| (0..side).contains(coordinate))
            {
                columns.extend(
                    (0..unknowns).map(|unknown| ((z * side + y) * side + x) * unknowns + unknown),
                );
            }
        }
        offsets.push(columns.len() as i32);
    }
    Pattern {
        cols: offsets.len() - 1,
        offsets,
        columns,
    }
}

fn rmat(scale: u32) -> Pattern {
    let mask = (1u64 << scale) - 1;
    let shuffle = |id: u64| {
        let id = (id * 0x9e37_79b1) & mask;
        ((id ^ id >> (scale / 2)) * 0x85eb_ca6b) & mask
    };
    let edge = |number: u64| {
        let (from, to) = (0..u64::from(scale)).fold((0, 0), |(from, to), level| {
            // The quadrants have the probabilities 0.57, 0.19, 0.19 and 0.05.
            let draw = (mix(number * 64 + level) >> 11) as f64 / (1u64 << 53) as f64;
            let quadrant = [0.57, 0.76, 0.95]
                .iter()
                .filter(|&&bound| draw >= bound)
                .count() as u64;
            (2 * from + quadrant / 2, 2 * to + quadrant % 2)
        });
        (shuffle(from), shuffle(to))
    };
    let edges = (0..16u64 << scale)
        .into_par_iter()
        .map(edge)
        .filter(|(from, to)| from != to);
    from_entries(
        1 << scale,
        1 << scale,
        edges.flat_map_iter(|(from, to)| [(from, to), (to, from)]),
    )
}

fn uniform(rows: u64, cols: u64, per_row: u64) -> Pattern {
    from_entries(
        rows,
        cols,
        (0..rows * per_row)
            .into_par_iter()
            .map(|entry| (entry / per_row, mix(entry) % cols)),
    )
}

fn pruned(size: u64) -> Pattern {
    let row = |row: u64| {
        let mut columns: Vec<_> = (0..size).collect();
        columns.sort_by_key(|column| mix(row * size + column));
        columns
            .into_iter()
            .take((size as usize + 5) / 10)
            .map(move |column| (row, column))
    };
    from_entries(size, size, (0..size).into_par_iter().flat_map_iter(row))
}

fn band(size: u64, reach: u64) -> Pattern {
    let row = |row: u64| {
        let columns = row.saturating_sub(reach)..size.min(row + reach + 1);
        columns.map(move |column| (row, column))
    };
    from_entries(size, size, (0..size).into_par_iter().flat_map_iter(row))
}

fn circuit() -> Pattern {
    const NODES: u64 = 1 << 23;
    let entry = |number: u64| {
        let node = number / 7;
        let hub = (mix(number / 7) % 16) << 19;
        match number % 7 {
            0 => Some((node, node)),
            1 => Some((node, hub)),
            2 => Some((hub, node)),
            _ => mix(number)
                .is_multiple_of(2)
                .then(|| (node, (node + NODES + mix(!number) % 2048 - 1024) % NODES)),
        }
    };
    from_entries(
        NODES,
        NODES,
        (0..7 * NODES).into_par_iter().filter_map(entry),
    )
}

/// Drops repeats.
fn from_entries(
    rows: u64,
    cols: u64,
    entries: impl ParallelIterator<Item = (u64, u64)>,
) -> Pattern {
    let mut keys: Vec<_> = entries.map(|(row, column)| row << 32 | column).collect();
    keys.par_sort_unstable();
    keys.dedup();
    let offsets = (0..=rows)
        .into_par_iter()
        .map(|row| keys.partition_point(|&key| key >> 32 < row) as i32)
        .collect();
    Pattern {
        cols: cols as usize,
        offsets,
        columns: keys.par_iter().map(|&key| key as i32).collect(),
    }
}
