//! All that follows from the pattern: the order of the pivots, and the fronts that eliminate them.

mod amalgamation;
pub(super) mod matching;
mod ordering;
mod pairing;
mod tree;

pub(super) use tree::{AssemblyTree, Front, batch};

use super::pattern::Lines;
use super::progress::Watch;
use super::{DirectSolverOptions, MatrixStructure, Reordering};
use crate::device::cpu::zeros;
use crate::error::{Result, collected};
use crate::reorder::adjacency::Adjacency;
use crate::reorder::dissection::densest_row;
use crate::reorder::elimination_tree::Fill;
use pairing::Pairing;

/// A GPU takes a matrix only if its factors need so many multiplications. Below that, the launches and
/// the copies take longer than the host does.
const LEAST_WORK_ON_GPU: f64 = 1e7;

/// Rows and columns, or the lower factor and the transpose of the upper one. A symmetric matrix has only
/// the first of each.
pub(super) type Side = usize;
pub(super) const ROWS: Side = 0;
pub(super) const COLUMNS: Side = 1;

/// An order of the rows or of the columns.
pub(super) struct Numbering {
    /// What stands at each position.
    pub order: Vec<i32>,
    /// Its inverse.
    pub positions: Vec<i32>,
}

impl Numbering {
    fn new(order: Vec<i32>) -> Result<Self> {
        let mut positions = zeros(order.len())?;
        (0..)
            .zip(&order)
            .for_each(|(position, &unknown)| positions[unknown as usize] = position);
        Ok(Self { order, positions })
    }
}

/// What the caller has said of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub options: DirectSolverOptions,
    pub permutation: Option<&'a [i32]>,
    /// The size of each entry of the scaled matrix, unless it is definite.
    pub sizes: Option<&'a [f64]>,
    pub may_use_gpu: bool,
}

pub(super) struct Analysis {
    pub options: DirectSolverOptions,
    pub rows: Lines,
    /// For LU only.
    pub columns: Option<Lines>,
    /// The most entries of a row or a column.
    pub longest_line: usize,
    column_numbering: Numbering,
    /// If the rows were matched to other columns than their own.
    row_numbering: Option<Numbering>,
    /// Whether that matching is an odd permutation.
    pub is_matching_odd: bool,
    /// Whether the values that were analysed are singular for their zeros alone.
    pub lacks_a_matching: bool,
    pub tree: AssemblyTree,
    /// The name of the ordering.
    pub ordering: &'static str,
    /// Whether the work is enough for a GPU, and the fronts were formed for one.
    pub suits_gpu: bool,
}

impl Analysis {
    /// It takes the rows only if it succeeds.
    pub fn new(
        pattern: &mut Option<Lines>,
        request: Request<'_>,
        watch: &Watch<'_>,
    ) -> Result<Self> {
        let rows = pattern.as_ref().expect("the pattern comes first");
        let options = request.options;
        let is_lu = options.structure == MatrixStructure::General;
        let columns = is_lu.then(|| rows.transposed()).transpose()?;

        let remedy = request
            .sizes
            .map(|sizes| Remedy::new(rows, sizes, &options, watch));
        let Remedy {
            pairing,
            matched_rows,
            lacks_a_matching,
        } = remedy.transpose()?.unwrap_or_default();
        let row_at = |column| {
            matched_rows
                .as_ref()
                .map_or(column, |rows| rows[column] as usize)
        };
        let graph = Adjacency::of_pattern(&rows.offsets, &rows.indices, row_at)?;
        let orderer = ordering::Orderer::new(&graph, pairing)?;
        let ordered = orderer.choose(request, columns.as_ref(), watch)?;

        let suits_gpu = request.may_use_gpu && ordered.fill.multiplications >= LEAST_WORK_ON_GPU;
        let (tree, order) = AssemblyTree::new(&ordered, suits_gpu)?;
        let row_order = matched_rows
            .as_ref()
            .map(|rows| collected(order.iter().map(|&column| rows[column as usize] as i32)));
        Ok(Self {
            options,
            longest_line: rows
                .longest()
                .max(columns.as_ref().map_or(0, Lines::longest)),
            columns,
            row_numbering: row_order.map(|order| Numbering::new(order?)).transpose()?,
            column_numbering: Numbering::new(order)?,
            is_matching_odd: matched_rows.is_some_and(is_odd),
            lacks_a_matching,
            tree,
            ordering: ordered.method,
            suits_gpu,
            rows: pattern.take().expect("the pattern comes first"),
        })
    }

    pub fn size(&self) -> usize {
        self.rows.len()
    }

    pub fn is_lu(&self) -> bool {
        self.columns.is_some()
    }

    /// The factors that are stored.
    pub fn sides(&self) -> usize {
        1 + usize::from(self.is_lu())
    }

    /// The side that a solve runs forwards through, and the one that it runs backwards through.
    pub fn sides_in_turn(&self, is_transposed: bool) -> [Side; 2] {
        match (self.is_lu(), is_transposed) {
            (false, _) => [ROWS, ROWS],
            (true, false) => [ROWS, COLUMNS],
            (true, true) => [COLUMNS, ROWS],
        }
    }

    pub fn numbering(&self, side: Side) -> &Numbering {
        let own = self.row_numbering.as_ref().filter(|_| side == ROWS);
        own.unwrap_or(&self.column_numbering)
    }

    /// The rows of the matrix, or those of its transpose.
    pub fn lines(&self, side: Side) -> &Lines {
        self.columns
            .as_ref()
            .filter(|_| side == COLUMNS)
            .unwrap_or(&self.rows)
    }

    /// The rows at the end of a front's border that are dense rows or columns of the matrix.
    pub fn dense_rows(&self, front: &Front) -> usize {
        let densest = densest_row(self.size());
        let is_dense = |&&position: &&i32| {
            let line = |side| {
                self.lines(side)
                    .span(self.numbering(side).order[position as usize] as usize)
            };
            line(ROWS).len().max(line(COLUMNS).len()) > densest
        };
        match self.longest_line > densest {
            true => self.tree.borders[front.border.clone()]
                .iter()
                .rev()
                .take_while(is_dense)
                .count(),
            false => 0,
        }
    }

    /// The numbers in the factors, and the multiplications that form them, if no pivot is delayed.
    pub fn fill(&self) -> Fill {
        let Fill {
            entries,
            multiplications,
        } = self.tree.fill;
        let size = self.size() as f64;
        Fill {
            entries: match self.is_lu() {
                true => 2.0 * entries - size,
                false if self.options.is_definite() => entries,
                // D has room below its diagonal.
                false => entries + (size - 1.0).max(0.0),
            },
            multiplications: multiplications * self.sides() as f64,
        }
    }
}

/// What is done about a weak diagonal.
#[derive(Default)]
struct Remedy {
    pairing: Option<Pairing>,
    /// The row of each column.
    matched_rows: Option<Vec<u32>>,
    lacks_a_matching: bool,
}

impl Remedy {
    /// Weak pivots get partners. Where those are hard to find, LU permutes the rows instead.
    fn new(
        rows: &Lines,
        sizes: &[f64],
        options: &DirectSolverOptions,
        watch: &Watch<'_>,
    ) -> Result<Self> {
        let mut remedy = Self::default();
        let mut pairing = Pairing::new(rows, sizes)?;
        if !pairing.is_needed() {
            return Ok(remedy);
        }
        // COLAMD's bound on the fill needs a diagonal without zeros.
        let is_lu = options.structure == MatrixStructure::General;
        if !pairing.is_complete || is_lu && options.reordering == Reordering::Colamd {
            let matched = matching::heaviest(rows, sizes, watch)?;
            remedy.lacks_a_matching = matched.unmatched_column.is_some();
            if is_lu {
                remedy.matched_rows = Some(matched.rows);
                return Ok(remedy);
            }
            pairing.follow(matched.rows)?;
        }
        remedy.pairing = Some(pairing);
        Ok(remedy)
    }
}

fn is_odd(mut permutation: Vec<u32>) -> bool {
    let mut is_odd = false;
    for place in 0..permutation.len() {
        while permutation[place] as usize != place {
            let other = permutation[place] as usize;
            permutation.swap(place, other);
            is_odd = !is_odd;
        }
    }
    is_odd
}
