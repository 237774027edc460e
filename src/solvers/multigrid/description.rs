//! What a hierarchy tells its user about itself.

use std::fmt;

use super::coarsest::LARGEST_DENSE;
use crate::scalar::ElementType;

/// Why there is no coarser level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    Small,
    Dominant,
    NoStrongConnection,
    NoShrinking,
}

#[derive(Clone)]
pub(super) struct LevelSummary {
    /// These count for all ranks.
    pub rows: usize,
    pub entries: usize,
    pub block_dim: usize,
    pub is_distributed: bool,
    /// Whether the prolongator from the next level is smoothed, if there is one.
    pub is_smoothed: bool,
}

#[derive(Clone)]
pub(crate) struct Description {
    pub(super) levels: Vec<LevelSummary>,
    pub(super) stop: Stop,
    pub(super) is_renumbered: bool,
    pub(super) is_hermitian: bool,
    pub(super) mode_count: usize,
    pub(super) cycle_type: ElementType,
    pub(super) ranks: usize,
    /// On this rank.
    pub bytes: usize,
}

impl Description {
    pub fn level_count(&self) -> usize {
        self.levels.len()
    }

    /// The entries of all levels over those of the finest.
    pub fn operator_complexity(&self) -> f64 {
        let total: usize = self.levels.iter().map(|level| level.entries).sum();
        total.max(1) as f64 / self.levels[0].entries.max(1) as f64
    }
}

impl fmt::Display for Description {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.is_hermitian {
            true => "a Hermitian matrix",
            false => "a matrix that is not Hermitian",
        };
        writeln!(
            formatter,
            "Smoothed aggregation for {kind}. Near-null vectors: {}. Cycle in {}.",
            self.mode_count, self.cycle_type
        )?;
        if self.is_renumbered {
            writeln!(
                formatter,
                "The nodes are renumbered within it, as neighbours lay far apart."
            )?;
        }
        writeln!(formatter, "Level         Rows       Entries  Block")?;
        for (depth, level) in self.levels.iter().enumerate() {
            let rows = level.rows;
            let dim = level.block_dim;
            let entries = level.entries;
            write!(formatter, "{depth:5} {rows:12} {entries:13}  {dim}x{dim}")?;
            if self.ranks > 1 && !level.is_distributed {
                write!(formatter, "  whole on each rank")?;
            }
            if !level.is_smoothed {
                write!(formatter, "  not smoothed, which would fill in")?;
            }
            writeln!(formatter)?;
        }
        writeln!(
            formatter,
            "Operator complexity {:.2}, in {:.1} MB{}.",
            self.operator_complexity(),
            self.bytes as f64 / 1e6,
            match self.ranks {
                1 => String::new(),
                ranks => format!(" on this one of {ranks} ranks"),
            }
        )?;
        write!(formatter, "Coarsening stopped because ")?;
        match self.stop {
            Stop::Small => write!(
                formatter,
                "the last level has at most {LARGEST_DENSE} rows, and is solved directly."
            ),
            Stop::Dominant => write!(
                formatter,
                "the last level's diagonal is so dominant that smoothing solves it."
            ),
            Stop::NoStrongConnection => write!(
                formatter,
                "the last level has no strong connection. It is only smoothed."
            ),
            Stop::NoShrinking => write!(
                formatter,
                "the next level would be hardly smaller. The last is only smoothed."
            ),
        }
    }
}
