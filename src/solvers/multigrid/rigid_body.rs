//! The motions that strain no element of a body.

use super::nodes::from_real;
use crate::error::{Error, Result, filled};
use crate::scalar::Scalar;

/// Row-major values, with a column for each motion. No buffer is empty, so no nodes give one zero.
pub(crate) struct RigidBodyModes<T> {
    pub values: Vec<T>,
    pub rows: usize,
    pub cols: usize,
}

impl<T: Scalar> RigidBodyModes<T> {
    /// The translations come first. The rotations are about the origin, so that the rows which several
    /// ranks make for their own nodes fit together.
    pub fn new(coordinates: &[T], dimensions: usize, has_rotations: bool) -> Result<Self> {
        // Each rotation turns one axis towards another.
        let planes: &[[usize; 2]] = match dimensions {
            2 => &[[0, 1]],
            3 => &[[1, 2], [2, 0], [0, 1]],
            _ => {
                let problem = format!("is {dimensions}, but must be 2 or 3");
                return Err(Error::range("dimensions", problem));
            }
        };
        if !coordinates.len().is_multiple_of(dimensions) {
            let problem = format!(
                "has {} values, which is not {dimensions} for each node",
                coordinates.len()
            );
            return Err(Error::argument("coordinates", problem));
        }
        let is_position =
            |value: &T| value.to_complex().re.is_finite() && value.to_complex().im == 0.0;
        if let Some(place) = coordinates.iter().position(|value| !is_position(value)) {
            let problem = format!(
                "has {:?} at {place}, which is no finite real number",
                coordinates[place]
            );
            return Err(Error::argument("coordinates", problem));
        }

        let nodes = coordinates.len() / dimensions;
        let position =
            |node: usize, axis: usize| coordinates[node * dimensions + axis].to_complex().re;
        let cols = dimensions + planes.len();
        let unknowns = if has_rotations { cols } else { dimensions };
        let mut values = filled(T::zero(), (nodes * unknowns * cols).max(1))?;
        for (node, block) in values.chunks_exact_mut(unknowns * cols).enumerate() {
            // A node's own unknowns move with the motion of the same number.
            for unknown in 0..unknowns {
                block[unknown * (cols + 1)] = T::one();
            }
            for (mode, &[from, to]) in (dimensions..).zip(planes) {
                block[from * cols + mode] = from_real(-position(node, to));
                block[to * cols + mode] = from_real(position(node, from));
            }
        }
        Ok(Self {
            values,
            rows: nodes * unknowns,
            cols,
        })
    }
}
