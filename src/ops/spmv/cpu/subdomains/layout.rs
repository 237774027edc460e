//! The pattern of one subdomain on the CPU.
//!
//! It lists its own nodes and then its halo, which is the other nodes that its rows refer to. A block's
//! column is a 16-bit code: a place in that list. In half storage, a pair of blocks between two own
//! nodes is stored once, in the earlier row. A pair that crosses to another subdomain is stored twice.
//!
//! Rows are sorted by length, so that the ends of loops are predicted, and cut into slices. Step k of a
//! slice holds block k of each of its rows. In half storage, block 0 is the diagonal. A block or a row
//! that is missing has the padding's code, which is the one after the list.

use crate::error::{Result, append, collected, filled, reserve};
use crate::ops::locality::Nodes;
use crate::primitives::scan::exclusive_on_host;

/// The rows of a slice of single entries. A slice of blocks is one row.
pub(super) const ENTRY_LANES: usize = 4;

/// A row has at most 255 blocks, and may have a place for a diagonal that it lacks.
const MOST_STEPS: usize = 256;

/// Stands for the padding's code until the list is complete.
const MISSING: u16 = u16::MAX;

/// No code is past the padding's.
pub(super) struct Subdomain {
    /// The own ones are sorted.
    pub nodes: Vec<i32>,
    pub own_count: usize,
    /// The rows of a slice.
    pub lanes: usize,
    /// The code of each row's node, slice by slice.
    pub ranked: Vec<u16>,
    /// How many each slice has.
    pub steps: Vec<u16>,
    /// Step by step. One more step follows the last, so that a product can read ahead.
    pub codes: Vec<u16>,
}

/// The codes of a subdomain's rows, in the order of their nodes.
struct Rows {
    offsets: Vec<usize>,
    codes: Vec<u16>,
}

impl Subdomain {
    /// `None` if it has too many nodes for their codes, or if half storage meets a row that is not
    /// canonical. `numbers` has a zero for each node of the matrix, and is left so.
    pub fn new(
        mesh: Nodes<'_>,
        members: &[i32],
        is_half: bool,
        numbers: &mut [u16],
    ) -> Result<Option<Self>> {
        let mut nodes = collected(members.iter().copied())?;
        let rows = Rows::new(mesh, &mut nodes, is_half, numbers);
        for &node in &nodes {
            numbers[node as usize] = 0;
        }
        nodes.shrink_to_fit();
        let lanes = if mesh.dim == 1 { ENTRY_LANES } else { 1 };
        rows?
            .map(|rows| Self::in_slices(nodes, &rows, lanes))
            .transpose()
    }

    fn in_slices(nodes: Vec<i32>, rows: &Rows, lanes: usize) -> Result<Self> {
        let padding = nodes.len() as u16;
        let mut ranked = rows.by_length()?;
        let longest = |slice: &[u16]| rows.codes_of(slice[slice.len() - 1]).len() as u16;
        let steps = collected(ranked.chunks(lanes).map(longest))?;
        let step_count: usize = steps.iter().copied().map(usize::from).sum();
        let mut codes = filled(padding, (step_count + 1) * lanes)?;
        let mut first = 0;
        for (slice, &steps) in ranked.chunks(lanes).zip(&steps) {
            for (lane, &row) in slice.iter().enumerate() {
                for (step, &code) in (first..).zip(rows.codes_of(row)) {
                    codes[step * lanes + lane] = code.min(padding);
                }
            }
            first += usize::from(steps);
        }
        let own_count = ranked.len();
        append(
            &mut ranked,
            &[padding; ENTRY_LANES][..steps.len() * lanes - own_count],
        )?;
        ranked.shrink_to_fit();
        Ok(Self {
            nodes,
            own_count,
            lanes,
            ranked,
            steps,
            codes,
        })
    }

    /// With the padding.
    pub fn blocks(&self) -> usize {
        self.codes.len() - self.lanes
    }

    pub fn bytes(&self) -> usize {
        let words = self.ranked.len() + self.steps.len() + self.codes.len();
        size_of_val(&self.nodes[..]) + words * size_of::<u16>()
    }
}

impl Rows {
    /// Adds the halo to the own `nodes`. It gives each listed node a number, which is one more than its code.
    fn new(
        mesh: Nodes<'_>,
        nodes: &mut Vec<i32>,
        is_half: bool,
        numbers: &mut [u16],
    ) -> Result<Option<Self>> {
        for (&node, number) in nodes.iter().zip(1..) {
            numbers[node as usize] = number;
        }
        let own_count = nodes.len();
        let mut rows = Self {
            offsets: filled(0, own_count + 1)?,
            codes: Vec::new(),
        };
        reserve(&mut rows.codes, own_count * mesh.mean_row())?;
        let mut kept = [0; MOST_STEPS];
        for own in 0..own_count {
            mesh.prefetch_rows(&nodes[own..own_count]);
            let row = mesh.host_row(nodes[own] as usize);
            let is_unfit = is_half && !row.columns().is_sorted_by(|a, b| a < b);
            if is_unfit || nodes.len() + row.len >= usize::from(MISSING) {
                return Ok(None);
            }
            reserve(nodes, row.len)?;
            let mut length = usize::from(is_half);
            let mut has_diagonal = false;
            for column in row.columns() {
                if numbers[column] == 0 {
                    nodes.push(column as i32);
                    numbers[column] = nodes.len() as u16;
                }
                let code = numbers[column] - 1;
                kept[length] = code;
                length += usize::from(!is_half || usize::from(code) > own);
                has_diagonal |= usize::from(code) == own;
            }
            if is_half {
                kept[0] = if has_diagonal { own as u16 } else { MISSING };
            }
            append(&mut rows.codes, &kept[..length])?;
            rows.offsets[own + 1] = rows.codes.len();
        }
        Ok(Some(rows))
    }

    fn codes_of(&self, row: u16) -> &[u16] {
        &self.codes[self.offsets[usize::from(row)]..self.offsets[usize::from(row) + 1]]
    }

    /// The rows, shortest first.
    fn by_length(&self) -> Result<Vec<u16>> {
        let rows = 0..(self.offsets.len() - 1) as u16;
        let mut ranks = [0; MOST_STEPS + 1];
        for row in rows.clone() {
            ranks[self.codes_of(row).len()] += 1;
        }
        exclusive_on_host(&mut ranks);
        let mut ranked = filled(0, rows.len())?;
        for row in rows {
            let rank = &mut ranks[self.codes_of(row).len()];
            ranked[*rank as usize] = row;
            *rank += 1;
        }
        Ok(ranked)
    }
}
