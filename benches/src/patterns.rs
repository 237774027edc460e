//! The sparsity patterns of the workloads.

use rayon::prelude::*;

/// Square or not, in compressed rows with sorted columns.
pub struct Pattern {
    pub cols: usize,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
}

#[derive(Clone, Copy)]
pub enum Generator {
    /// The 27-point stencil on a cube of this side.
    Mesh27(i32),
    /// The 7-point stencil.
    Mesh7(i32),
    /// Graph500's R-MAT with 2^scale vertices: ids shuffled, symmetric, without loops or repeats.
    Rmat(u32),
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
        }
    }

    pub fn generate(self) -> Pattern {
        match self {
            Self::Mesh27(side) => mesh(side, 3),
            Self::Mesh7(side) => mesh(side, 1),
            Self::Rmat(scale) => rmat(scale),
        }
    }
}

/// Neighbours differ by one step along at most `reach` axes.
fn mesh(side: i32, reach: i32) -> Pattern {
    let steps = (0..27).map(|step| [step / 9 - 1, step / 3 % 3 - 1, step % 3 - 1]);
    let steps: Vec<[i32; 3]> =
        steps.filter(|step: &[i32; 3]| step.iter().map(|d| d.abs()).sum::<i32>() <= reach).collect();
    let (mut offsets, mut columns) = (vec![0], Vec::with_capacity(side.pow(3) as usize * steps.len()));
    for node in 0..side.pow(3) {
        let at = [node / side / side, node / side % side, node % side];
        for step in &steps {
            let [z, y, x] = [0, 1, 2].map(|axis| at[axis] + step[axis]);
            if [z, y, x].iter().all(|coordinate| (0..side).contains(coordinate)) {
                columns.push((z * side + y) * side + x);
            }
        }
        offsets.push(columns.len() as i32);
    }
    Pattern { cols: offsets.len() - 1, offsets, columns }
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
            let quadrant = [0.57, 0.76, 0.95].iter().filter(|&&bound| draw >= bound).count() as u64;
            (2 * from + quadrant / 2, 2 * to + quadrant % 2)
        });
        (shuffle(from), shuffle(to))
    };
    let edges = (0..16u64 << scale).into_par_iter().map(edge).filter(|(from, to)| from != to);
    let mut edges: Vec<_> = edges.flat_map_iter(|(from, to)| [from << 32 | to, to << 32 | from]).collect();
    edges.par_sort_unstable();
    edges.dedup();
    let offsets = (0..=mask + 1).map(|row| edges.partition_point(|&edge| edge >> 32 < row) as i32).collect();
    Pattern { cols: 1 << scale, offsets, columns: edges.into_iter().map(|edge| edge as i32).collect() }
}
