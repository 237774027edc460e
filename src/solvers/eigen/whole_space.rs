//! A basis of all that a tiny problem's eigenvectors can span.

use super::pencil::Pencil;
use super::space::Block;
use crate::dense::copy_dense;
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::error::Result;
use crate::matrix::Dense;

impl<N: Number> Pencil<'_, N> {
    /// It is the identity, unless the mass is singular. There is then none, unless the massless
    /// directions may be condensed and the stiffness is positive definite on them.
    pub fn whole_basis(&mut self, may_condense: bool) -> Result<Option<Block<N>>> {
        let space = self.space;
        let rows = space.dimension;
        let mut identity: Block<N> = space.zeros(rows)?;
        let own = Small::identity(rows)?.part(space.first..space.first + space.rows, 0..rows)?;
        let on_device = space.cx.import(&own.values)?;
        let source = Dense::columns(on_device.view(), space.rows, rows);
        copy_dense(space.cx, source, space.dense_mut(identity.all_mut()))?;
        let Some(mass) = self.mass_image(identity.all())? else {
            return Ok(Some(identity));
        };

        let mass = space.gram(identity.all(), mass.all())?;
        let unit = |row: usize| match mass[(row, row)].real() {
            0.0 => 1.0,
            own => 1.0 / own.sqrt(),
        };
        let scaled = Small::from_fn(rows, rows, |i, j| {
            mass[(i, j)].scaled(unit(i)).scaled(unit(j))
        })?;
        if !scaled.is_finite() {
            return Ok(None);
        }
        let least = self.demands.stored_epsilon.powf(0.75);
        let (masses, directions) = scaled.eigenpairs()?;
        let massless = masses.partition_point(|&own| own < least);
        if massless == 0 {
            return Ok(Some(identity));
        }
        if !may_condense || masses[0] < -least || massless == rows {
            return Ok(None);
        }

        let directions = Small::from_fn(rows, rows, |i, j| directions[(i, j)].scaled(unit(i)))?;
        let basis = space.combination(identity.all(), &directions)?;
        let image = space.image(&mut *self.stiffness, basis.all())?;
        let stiffness = space.gram(basis.all(), image.all())?;
        let weights = condensed(&stiffness, massless, least)?;
        (weights.map(|weights| space.combination(basis.all(), &weights))).transpose()
    }
}

/// Static condensation of the first unknowns. Each column has 1 for one of the others, and the values
/// of the first that then bear no force.
fn condensed<N: Number>(
    stiffness: &Small<N>,
    first: usize,
    least_share: f64,
) -> Result<Option<Small<N>>> {
    let size = stiffness.rows;
    let (values, vectors) = stiffness.part(0..first, 0..first)?.eigenpairs()?;
    if values[0] <= least_share * values[first - 1].abs() {
        return Ok(None);
    }
    let forces = vectors
        .adjoint()?
        .times(&stiffness.part(0..first, first..size)?)?;
    let amounts = Small::from_fn(first, size - first, |i, j| {
        forces[(i, j)].scaled(-1.0 / values[i])
    })?;
    let mut weights = Small::zeros(size, size - first)?;
    weights.add_at((0, 0), &vectors.times(&amounts)?);
    weights.add_at((first, 0), &Small::identity(size - first)?);
    Ok(Some(weights))
}
