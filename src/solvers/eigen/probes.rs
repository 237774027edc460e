//! What a few products with noise show of an operator: the sizes of its rows, and whether it is Hermitian and
//! semidefinite. Matrices and callbacks are treated alike.

use super::space::{Block, Space};
use crate::arithmetic::{conjugate, modulus};
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::View;
use crate::error::{Error, Result};
use crate::operator::Operator;
use crate::primitives::vectors::typed::{Map, axpby, fill};

const PROBES: usize = 6;

/// The mean modulus of a sum of centred random numbers, over the root of their number.
const MEAN_NOISE: f64 = 0.23;

/// The typical row is found among so many.
const SAMPLE: usize = 1000;

/// Beyond these sizes, the squares in inner products would leave the range of doubles.
const SAFE_SIZES: std::ops::Range<f64> = 1e-60..1e60;

/// The asymmetry that passes for rounding, relative to the rows' sizes, in double and in single precision.
const MOST_ASYMMETRY: [f64; 2] = [1e-7, 2e-5];

/// So many steps of conjugate gradients find a negative eigenvalue of 3% of a row's size among 10^6 others.
const CURVATURE_STEPS: usize = 40;
const LEAST_NEGATIVE_CURVATURE: f64 = 1e-4;

/// About the Euclidean norm of each row, plus the least of those, so that none is zero.
pub(super) struct RowSizes<N> {
    sizes: Block<N>,
    /// Among this rank's rows.
    pub median: f64,
    pub has_empty_row: bool,
}

/// An operator, and the name of its parameter.
pub(super) struct Probed<'a, N> {
    pub space: Space<'a>,
    pub operator: &'a mut dyn Operator<N>,
    pub name: &'static str,
}

pub(super) fn expect_safe_size(name: &'static str, size: f64) -> Result<()> {
    if SAFE_SIZES.contains(&size) {
        return Ok(());
    }
    let problem = format!("has values near {size:.0e}; scale it to lie between 1e-60 and 1e60");
    Err(Error::argument(name, problem))
}

impl<N: Number> RowSizes<N> {
    pub fn view(&self) -> View<'_, N> {
        self.sizes.all()
    }

    /// Vectors of noise, multiplied or divided by the roots of the sizes.
    pub fn noise(&self, space: Space<'_>, map: Map, count: usize, seed: u64) -> Result<Block<N>> {
        let mut roots = space.zeros(1)?;
        space.cx.copy(self.view(), roots.all_mut())?;
        Map::Sqrt.in_place(space.cx, roots.all_mut())?;
        let mut scaled = space.zeros(count)?;
        let noise = space.noise(count, seed)?;
        space.map_columns(map, (noise.all(), roots.all()), scaled.all_mut())?;
        Ok(scaled)
    }
}

impl<N: Number> Probed<'_, N> {
    pub fn row_sizes(&mut self) -> Result<RowSizes<N>> {
        let space = self.space;
        let mut products = space.image(self.operator, space.noise(PROBES, 1)?.all())?;
        Map::Abs.in_place(space.cx, products.all_mut())?;
        let weight = N::from_real(1.0 / (MEAN_NOISE * PROBES as f64));
        let mut sizes =
            space.combination(products.all(), &Small::from_fn(PROBES, 1, |_, _| weight)?)?;

        let mut found = space.cx.download(sizes.all().slice(..space.rows))?;
        if let Some(row) = found.iter().position(|size| !size.real().is_finite()) {
            let problem = format!("holds an infinity or a NaN in row {}", space.first + row);
            return Err(Error::argument(self.name, problem));
        }
        found.retain(|size| !size.is_zero());
        let least = found
            .iter()
            .map(|size| size.real())
            .fold(f64::INFINITY, f64::min);
        let least = Some(space.ranks.combined(least, f64::min)?).filter(|least| least.is_finite());
        let sample = found.iter().step_by(1 + found.len() / SAMPLE);
        let mut sample = Vec::from_iter(sample.map(|size| size.real()));
        sample.sort_by(f64::total_cmp);
        let median = sample.get(sample.len() / 2).copied().unwrap_or(1.0);
        expect_safe_size(self.name, median)?;
        let mut floor = products.part_mut(0..1);
        fill(space.cx, least.unwrap_or(1.0), floor.by_ref())?;
        axpby(space.cx, 1.0, floor.view(), 1.0, sizes.all_mut())?;
        Ok(RowSizes {
            sizes,
            median,
            has_empty_row: space.ranks.any(found.len() < space.rows)?,
        })
    }

    /// It also says whether the operator is positive on average, as a semidefinite one is.
    pub fn expect_hermitian(&mut self, sizes: &RowSizes<N>, is_single: bool) -> Result<bool> {
        let space = self.space;
        let probes = sizes.noise(space, Map::Divide, PROBES, 2)?;
        let forms = space.gram(
            probes.all(),
            space.image(self.operator, probes.all())?.all(),
        )?;

        // An operator with no symmetry at all would leave about this much.
        let typical = (space.dimension as f64).sqrt() / 12.0;
        let limit = MOST_ASYMMETRY[usize::from(is_single)] * typical;
        let mut pairs = (0..PROBES).flat_map(|j| (0..=j).map(move |i| (i, j)));
        if pairs.any(|(i, j)| modulus(forms[(i, j)] - conjugate(forms[(j, i)])) > limit) {
            let problem = "is not symmetric (Hermitian, if complex): store both triangles, and clear the \
                           columns of constrained unknowns as well as their rows";
            return Err(Error::argument(self.name, problem));
        }
        Ok((0..PROBES).all(|i| forms[(i, i)].real() >= 0.0))
    }

    /// Runs conjugate gradients on a consistent system, and looks for a direction of negative curvature.
    pub fn expect_semidefinite(&mut self, sizes: &RowSizes<N>) -> Result<()> {
        let space = self.space;
        let cx = space.cx;
        let mut z = sizes.noise(space, Map::Divide, 1, 3)?;
        let mut p = space.zeros(1)?;
        let mut q = space.zeros(1)?;
        let mut r = space.image(self.operator, z.all())?;
        let mut first = None;
        let mut rho = f64::INFINITY;
        for _ in 0..CURVATURE_STEPS {
            space.map_columns(Map::Divide, (r.all(), sizes.view()), z.all_mut())?;
            let next = space.dot(r.all(), z.all())?;
            if next <= 1e-10 * *first.get_or_insert(next) {
                break;
            }
            axpby(cx, 1.0, z.all(), next / rho, p.all_mut())?;
            rho = next;
            space.apply(self.operator, p.all(), q.all_mut())?;
            let curvature = space.dot(p.all(), q.all())?;
            if curvature < -LEAST_NEGATIVE_CURVATURE * rho {
                let problem = "is indefinite, but must be positive definite or semidefinite";
                return Err(Error::argument(self.name, problem));
            }
            if curvature <= 0.0 {
                break;
            }
            axpby(cx, -rho / curvature, q.all(), 1.0, r.all_mut())?;
        }
        Ok(())
    }
}
