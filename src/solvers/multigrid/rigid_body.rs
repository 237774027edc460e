//! The motions that strain no element of a body.

use super::nodes::from_real;
use crate::error::{Error, Result, filled};
use crate::scalar::Scalar;

/// Row-major values, with a column for each motion.
pub(crate) struct RigidBodyModes<T> {
    pub values: Vec<T>,
    pub rows: usize,
    pub cols: usize,
}

impl<T: Scalar> RigidBodyModes<T> {
    /// The translations come first. The rotations are about the centre of the nodes, which keeps them
    /// apart from the translations however far away the origin is.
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
        if coordinates.is_empty() || !coordinates.len().is_multiple_of(dimensions) {
            let problem = format!(
                "has {} values, which is not {dimensions} for each of one or more nodes",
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
        let mean = |axis| (0..nodes).map(|node| position(node, axis)).sum::<f64>() / nodes as f64;
        let centre = Vec::from_iter((0..dimensions).map(mean));
        let cols = dimensions + planes.len();
        let unknowns = if has_rotations { cols } else { dimensions };
        let mut values = filled(T::zero(), nodes * unknowns * cols)?;
        for (node, block) in values.chunks_mut(unknowns * cols).enumerate() {
            // A node's own unknowns move with the motion of the same number.
            for unknown in 0..unknowns {
                block[unknown * (cols + 1)] = T::one();
            }
            let arm = |axis: usize| position(node, axis) - centre[axis];
            for (mode, &[from, to]) in (dimensions..).zip(planes) {
                block[from * cols + mode] = from_real(-arm(to));
                block[to * cols + mode] = from_real(arm(from));
            }
        }
        Ok(Self {
            values,
            rows: nodes * unknowns,
            cols,
        })
    }
}
