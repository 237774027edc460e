//! The linear systems of the solver suites, in f64. A name is a family and a size, such as beam-50.
//! beam-50-shuffled is the same with its nodes renumbered.

mod elements;
mod stencils;

use std::ops::Range;
use std::path::Path;

use ashlar::{CsrMatrix, DenseView, Device, SparseMatrix, rigid_body_modes};
use rayon::prelude::*;

use crate::Result;
use crate::patterns::{Pattern, mix};

/// The standard problems, with the number of entries and the Frobenius norm that each must have.
pub const STANDARD: [(&str, usize, f64); 8] = [
    ("poisson-200", 55_760_000, 1.8323755074e4),
    ("plane-2000", 19_992_000, 8.9438246852e3),
    ("jumps-160", 28_518_400, 2.8163334308e7),
    ("layers-160", 28_518_400, 9.0489314576e3),
    ("convection-160", 28_518_400, 1.9483094288e4),
    ("tets-128", 30_821_882, 9.7171044966e3),
    ("beam-50", 65_560_446, 6.1731651167e3),
    ("stokes-40", 2_073_600, 2.9654004789e3),
];

/// A square matrix in compressed rows with sorted columns.
pub struct Problem {
    /// Only a file's may differ from the rows.
    cols: usize,
    offsets: Vec<i32>,
    columns: Vec<i32>,
    values: Vec<f64>,
    /// For elasticity, those of each node.
    pub coordinates: Vec<f64>,
}

/// The columns and values of one row, in any order.
type Row = Vec<(usize, f64)>;

/// From 0 to 1.
fn noise(seed: usize) -> f64 {
    (mix((seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)) >> 11) as f64 / (1u64 << 53) as f64
}

impl Problem {
    pub fn new(name: &str) -> Result<Self> {
        if let Some(plain) = name.strip_suffix("-shuffled") {
            let problem = Self::new(plain)?;
            return Ok(match plain.starts_with("beam") {
                true => problem.shuffled::<3>(),
                false => problem.shuffled::<1>(),
            });
        }
        let unknown = || format!("there is no problem {name}");
        let (family, size) = name.split_once('-').ok_or_else(unknown)?;
        let n = size.parse().map_err(|_| unknown())?;
        let problem = match family {
            "poisson" => stencils::laplace(n, &[1.0; 3]),
            "plane" => stencils::laplace(n, &[1.0; 2]),
            "layers" => stencils::laplace(n, &[1e-3, 1.0, 1.0]),
            "jumps" => stencils::jumps(n),
            "convection" => stencils::convection(n),
            "stokes" => stencils::stokes(n),
            "tets" => elements::laplace([n, n, n]),
            "beam" => elements::elasticity([4 * n, n, n]),
            _ => return Err(unknown().into()),
        };
        if let Some(&(_, entries, norm)) = STANDARD.iter().find(|standard| standard.0 == name) {
            let found = problem
                .values
                .par_iter()
                .map(|value| value * value)
                .sum::<f64>()
                .sqrt();
            if problem.values.len() != entries || (found / norm - 1.0).abs() > 1e-9 {
                return Err(format!(
                    "{name} has {} entries and the norm {found:e}",
                    problem.values.len()
                )
                .into());
            }
        }
        Ok(problem)
    }

    /// Any problem, and a short name for it. `text` is its name, or its file, or that and after a comma the file of
    /// its nodes.
    pub fn named(text: &str) -> Result<(String, Self)> {
        let Some((stem, _)) = text.split_once(".mtx") else {
            return Ok((text.into(), Self::new(text)?));
        };
        let problem = match text.split_once(',') {
            Some((matrix, points)) => Self::read(matrix)?.with_points(points)?,
            None => Self::read(text)?,
        };
        let stem = Path::new(stem).file_name().unwrap_or_default();
        Ok((stem.to_string_lossy().into(), problem))
    }

    /// The rigid-body modes of elasticity.
    pub fn near_null_space(&self, device: Device) -> Result<Option<DenseView<f64>>> {
        let modes = || rigid_body_modes(device, &self.coordinates, 3, false);
        Ok((!self.coordinates.is_empty()).then(modes).transpose()?)
    }

    /// The matrix of a Matrix Market file.
    pub fn read(path: &str) -> Result<Self> {
        let a = ashlar::read_matrix_market::<f64>(Device::cpu(), path)?;
        Ok(Self {
            cols: a.cols(),
            offsets: a.row_offsets().to_vec()?,
            columns: a.col_indices().to_vec()?,
            values: a.values().to_vec()?,
            coordinates: Vec::new(),
        })
    }

    /// Symmetric noise on a graph and its diagonal, from its strict upper triangle.
    pub fn on_graph(upper: &CsrMatrix<f64>, unknowns: usize) -> Result<Self> {
        let lower = upper.transpose()?;
        let arrays = |a: &CsrMatrix<f64>| -> Result<_> {
            Ok((a.row_offsets().to_vec()?, a.col_indices().to_vec()?))
        };
        let triangles = [arrays(&lower)?, arrays(upper)?];
        let row = |node: usize, within: usize| {
            let neighbours = triangles.iter().flat_map(|(offsets, columns)| {
                &columns[offsets[node] as usize..offsets[node + 1] as usize]
            });
            let nodes = neighbours.map(|&other| other as usize).chain([node]);
            let own = node * unknowns + within;
            let columns = nodes.flat_map(|other| other * unknowns..(other + 1) * unknowns);
            Row::from_iter(
                columns
                    .map(|column| (column, noise(own.min(column) << 32 | own.max(column)) - 0.5)),
            )
        };
        Ok(Self::from_nodes(upper.rows() * unknowns, |number| {
            [row(number / unknowns, number % unknowns)]
        }))
    }

    /// A copy of the pattern, and the values.
    pub fn to_arrays(&self) -> (Pattern, &[f64]) {
        let pattern = Pattern {
            cols: self.cols,
            offsets: self.offsets.clone(),
            columns: self.columns.clone(),
        };
        (pattern, &self.values)
    }

    /// The offsets, the global columns and the values of some rows.
    pub fn some_rows(&self, rows: Range<usize>) -> (Vec<i32>, Vec<i64>, &[f64]) {
        let offsets = &self.offsets[rows.start..=rows.end];
        let entries = offsets[0] as usize..offsets[rows.len()] as usize;
        (
            offsets.iter().map(|offset| offset - offsets[0]).collect(),
            self.columns[entries.clone()]
                .iter()
                .map(|&column| column.into())
                .collect(),
            &self.values[entries],
        )
    }

    /// Elasticity, whose nodes are the rows of a dense Matrix Market file.
    pub fn with_points(self, path: &str) -> Result<Self> {
        let points = ashlar::read_matrix_market_dense::<f64>(Device::cpu(), path)?;
        let by_axis = points.buffer().to_vec()?;
        let nodes = points.rows();
        let coordinates = (0..by_axis.len()).map(|i| by_axis[i % 3 * nodes + i / 3]);
        match points.cols() {
            3 => Ok(Self {
                coordinates: coordinates.collect(),
                ..self
            }),
            other => Err(format!("{path} has {other} columns, and needs 3").into()),
        }
    }

    /// Puts runs of 16 nodes in the order of their noise, which scatters them as a mesher does.
    fn shuffled<const ROWS: usize>(&self) -> Self {
        const RUN: usize = 16;
        let nodes = self.rows() / ROWS;
        let mut order = Vec::from_iter(0..nodes);
        order.par_sort_by(|a, b| noise(a / RUN).total_cmp(&noise(b / RUN)));
        let mut new_number = vec![0; nodes];
        for (new, &old) in order.iter().enumerate() {
            new_number[old] = new;
        }
        let renumbered = |row: usize| {
            let new_column = |column: usize| new_number[column / ROWS] * ROWS + column % ROWS;
            Row::from_iter(
                self.row(row)
                    .map(|(column, value)| (new_column(column), value)),
            )
        };
        let positions = order
            .iter()
            .filter_map(|&old| self.coordinates.chunks(3).nth(old));
        Self {
            coordinates: positions.flatten().copied().collect(),
            ..Self::from_nodes::<ROWS>(nodes, |node| {
                std::array::from_fn(|within| renumbered(order[node] * ROWS + within))
            })
        }
    }

    /// `rows_of` gives the rows of each node.
    fn from_nodes<const ROWS: usize>(
        nodes: usize,
        rows_of: impl Fn(usize) -> [Row; ROWS] + Sync,
    ) -> Self {
        const TASK: usize = 4096;
        let empty = || Self {
            cols: nodes * ROWS,
            offsets: Vec::new(),
            columns: Vec::new(),
            values: Vec::new(),
            coordinates: Vec::new(),
        };
        let part = |task: usize| {
            let mut part = empty();
            for mut row in (task * TASK..nodes.min((task + 1) * TASK)).flat_map(&rows_of) {
                row.sort_by_key(|entry| entry.0);
                part.columns.extend(row.iter().map(|entry| entry.0 as i32));
                part.values.extend(row.iter().map(|entry| entry.1));
                part.offsets.push(part.columns.len() as i32);
            }
            part
        };
        let mut whole = empty();
        whole.offsets.push(0);
        for part in (0..nodes.div_ceil(TASK))
            .into_par_iter()
            .map(part)
            .collect::<Vec<_>>()
        {
            let before = whole.columns.len() as i32;
            whole
                .offsets
                .extend(part.offsets.iter().map(|end| before + end));
            whole.columns.extend(part.columns);
            whole.values.extend(part.values);
        }
        whole
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let entries = self.offsets[row] as usize..self.offsets[row + 1] as usize;
        entries.map(|entry| (self.columns[entry] as usize, self.values[entry]))
    }

    fn at(&self, row: usize, column: usize) -> f64 {
        let first = self.offsets[row] as usize;
        let found =
            self.columns[first..self.offsets[row + 1] as usize].binary_search(&(column as i32));
        found.map_or(0.0, |place| self.values[first + place])
    }

    /// To within rounding.
    pub fn is_symmetric(&self) -> bool {
        (0..self.rows()).into_par_iter().all(|row| {
            let slack = 1e-12 * self.row(row).map(|entry| entry.1.abs()).fold(0.0, f64::max);
            self.row(row)
                .all(|(column, value)| (value - self.at(column, row)).abs() <= slack)
        })
    }

    pub fn has_positive_diagonal(&self) -> bool {
        (0..self.rows()).all(|row| self.at(row, row) > 0.0)
    }

    /// It stores every diagonal entry.
    pub fn upper_triangle(&self) -> Self {
        Self::from_nodes(self.rows(), |row| {
            let above = self.row(row).filter(|entry| entry.0 > row);
            [above.chain([(row, self.at(row, row))]).collect()]
        })
    }

    /// So many right-hand sides, one after another. The first is the standard one.
    pub fn loads(&self, count: usize) -> Vec<f64> {
        (0..count * self.rows())
            .into_par_iter()
            .map(noise)
            .collect()
    }

    pub fn upload(&self, device: Device) -> Result<CsrMatrix<f64>> {
        Ok(CsrMatrix::from_slices(
            device,
            self.rows(),
            self.cols,
            &self.offsets,
            &self.columns,
            &self.values,
        )?)
    }

    /// |b - A x| / |b|.
    pub fn residual(&self, b: &[f64], x: &[f64]) -> f64 {
        let square = |(ends, b): (&[i32], &f64)| {
            let terms = (ends[0] as usize..ends[1] as usize)
                .map(|entry| self.values[entry] * x[self.columns[entry] as usize]);
            (b - terms.sum::<f64>()).powi(2)
        };
        (self.offsets.par_windows(2).zip(b).map(square).sum::<f64>()
            / b.iter().map(|b| b * b).sum::<f64>())
        .sqrt()
    }
}
