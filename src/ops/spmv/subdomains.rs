//! The product of a mesh's matrix in subdomains: compact sets of nodes, which gather x once and store
//! half of what is symmetric. Each device has a layout of its own.

use super::{Symmetry, Vectors, cpu, cuda, select};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::check::validate_pattern;
use crate::matrix::{BlockRows, Format};
use crate::ops::locality::{Groups, Nodes, scatter};
use crate::ops::rearrange::find_block_dim;

/// The most unknowns of a node, and the most nodes in a row, which are counted in a byte.
const LARGEST_NODE: usize = 4;
const LONGEST_ROW: usize = 255;

/// Half and whole storage are kept only if they take less than this percentage of the matrix's memory.
const MOST_HALF_PERCENT: usize = 70;
const MOST_WHOLE_PERCENT: usize = 120;

/// The rows whose symmetry is sampled.
pub(super) const SAMPLES: usize = 1024;

/// One way to store subdomains, which a device may refuse.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'a> {
    pub nodes: Nodes<'a>,
    pub groups: &'a Groups,
    /// What half storage relies on. Whole storage has none.
    pub symmetry: Option<Symmetry>,
    pub most_bytes: usize,
}

/// How much the subdomains hold in all.
pub(super) struct Sizes {
    pub subdomains: usize,
    /// With the halos.
    pub nodes: usize,
    pub values: usize,
    pub bytes: usize,
}

/// The ways of storing a matrix that are worth a try. There is at least one.
struct Choice<'a> {
    nodes: Nodes<'a>,
    tries_half: bool,
    tries_whole: bool,
}

impl<'a> Choice<'a> {
    /// The cheap questions come first, since most matrices fail one.
    fn new<T: SimdScalar>(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'a, T>,
        symmetry: Symmetry,
    ) -> Result<Option<Self>> {
        let backend = cx.device().backend();
        let pattern = stored.pattern();
        let stored_dim = pattern.shape.row_block_dim;
        if !select::may_suit_subdomains(pattern, T::TYPE) {
            return Ok(None);
        }
        let scatter = scatter(cx, pattern, stored_dim * size_of::<T>())?;
        let gains = select::subdomain_gains(backend, pattern, T::TYPE, scatter);
        if !gains.by_half && !gains.by_whole {
            return Ok(None);
        }

        let longest_row = validate_pattern(cx, format, pattern)?;
        let most_values = longest_row * stored_dim;
        // The CPU multiplies a stencil's diagonals with no gather, which was 1.5 to 4 times as fast.
        let has_diagonals = || !cx.is_gpu() && cpu::Diagonals::may_suit(pattern, longest_row);
        if most_values > LARGEST_NODE * LONGEST_ROW || has_diagonals() {
            return Ok(None);
        }
        let is_symmetric = gains.by_half && seems_symmetric(cx, stored, symmetry)?;
        if !is_symmetric && !gains.by_whole {
            return Ok(None);
        }

        let natural_dim = find_block_dim(cx, pattern, longest_row)?.unwrap_or(stored_dim);
        let dim = select::node_dim(backend, natural_dim);
        let Some(dim) = dim.filter(|dim| most_values <= dim * LONGEST_ROW) else {
            return Ok(None);
        };
        let nodes = Nodes { pattern, dim };
        let tries_half = is_symmetric && select::may_fit_half(backend, nodes, most_values / dim);
        let tries_whole = gains.by_whole && natural_dim == 1;
        Ok((tries_half || tries_whole).then_some(Self {
            nodes,
            tries_half,
            tries_whole,
        }))
    }
}

fn seems_symmetric<T: SimdScalar>(
    cx: &Context<'_>,
    stored: BlockRows<'_, T>,
    symmetry: Symmetry,
) -> Result<bool> {
    match cx.is_gpu() {
        true => cuda::seems_symmetric(cx, stored, symmetry),
        false => Ok(cpu::seems_symmetric(stored, symmetry)),
    }
}

enum Stored<T> {
    Cpu(cpu::Subdomains<T>),
    Cuda(Box<cuda::Subdomains<T>>),
}

pub(crate) struct Subdomains<T> {
    dim: usize,
    symmetry: Option<Symmetry>,
    stored: Stored<T>,
}

impl<T: SimdScalar> Subdomains<T> {
    /// `None` unless they are likely to be faster than the rows, which `format` stores compressed.
    /// It validates a matrix that may suit them, and waits for its work.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'_, T>,
        symmetry: Symmetry,
    ) -> Result<Option<Self>> {
        let Some(Choice {
            nodes,
            tries_half,
            tries_whole,
        }) = Choice::new(cx, format, stored, symmetry)?
        else {
            return Ok(None);
        };
        let size = match cx.is_gpu() {
            true => cuda::Subdomains::<T>::group_size(cx, nodes),
            false => cpu::Subdomains::<T>::group_size(nodes),
        };
        let Some(groups) = Groups::new(cx, nodes, size)? else {
            return Ok(None);
        };
        let pattern = nodes.pattern;
        let matrix_bytes =
            4 * (pattern.offsets.len() + pattern.blocks()) + size_of::<T>() * pattern.entries();
        let attempt = |symmetry, most_percent: usize| Attempt {
            nodes,
            groups: &groups,
            symmetry,
            most_bytes: matrix_bytes * most_percent / 100,
        };
        if tries_half
            && let Some(half) = Self::store(cx, stored, attempt(Some(symmetry), MOST_HALF_PERCENT))?
        {
            return Ok(Some(half));
        }
        match tries_whole {
            true => Self::store(cx, stored, attempt(None, MOST_WHOLE_PERCENT)),
            false => Ok(None),
        }
    }

    fn store(
        cx: &Context<'_>,
        rows: BlockRows<'_, T>,
        attempt: Attempt<'_>,
    ) -> Result<Option<Self>> {
        let stored = match cx.is_gpu() {
            true => cuda::Subdomains::new(cx, attempt)?.map(|own| Stored::Cuda(own.into())),
            false => cpu::Subdomains::new(cx, attempt)?.map(Stored::Cpu),
        };
        let Some(stored) = stored else {
            return Ok(None);
        };
        let mut subdomains = Self {
            dim: attempt.nodes.dim,
            symmetry: attempt.symmetry,
            stored,
        };
        let holds = subdomains.take_values(cx, rows)?;
        // Products read their tables before they wait for earlier kernels.
        cx.synchronize()?;
        Ok(holds.then_some(subdomains))
    }

    /// Copies the matrix's values, and says whether they keep the symmetry. If not, only a graph that
    /// has captured the product may run it again.
    pub fn take_values(&mut self, cx: &Context<'_>, rows: BlockRows<'_, T>) -> Result<bool> {
        let nodes = Nodes {
            pattern: rows.pattern(),
            dim: self.dim,
        };
        match &mut self.stored {
            Stored::Cpu(own) => own.take_values(nodes, rows.values.host(), self.symmetry),
            Stored::Cuda(own) => own.take_values(cx, nodes, rows.values, self.symmetry),
        }
    }

    /// Takes new values if it is sure that new subdomains for them would be the same, and says so.
    pub fn renew(&mut self, cx: &Context<'_>, rows: BlockRows<'_, T>) -> Result<bool> {
        match self.symmetry {
            // The sample also sees pairs that cross between subdomains, and are stored twice.
            Some(symmetry) => {
                Ok(seems_symmetric(cx, rows, symmetry)? && self.take_values(cx, rows)?)
            }
            None => Ok(false),
        }
    }

    fn sizes(&self) -> Sizes {
        match &self.stored {
            Stored::Cpu(own) => own.sizes(),
            Stored::Cuda(own) => own.sizes(),
        }
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        self.sizes().bytes
    }

    pub fn workspace_bytes(&self) -> usize {
        match &self.stored {
            Stored::Cpu(own) => own.workspace_bytes(),
            Stored::Cuda(_) => 0,
        }
    }

    pub fn describe(&self, stored: BlockRows<'_, T>) -> String {
        let dim = self.dim;
        let sizes = self.sizes();
        let rows = stored.shape.rows();
        let halo = 100 * (sizes.nodes * dim - rows) / rows;
        let share = 100 * sizes.values / stored.values.len();
        let why = match self.symmetry {
            None => "as the columns are scattered".into(),
            Some(Symmetry::Declared) => {
                format!("half storage of {share}% of the values, as declared symmetric")
            }
            Some(_) => format!("half storage of {share}% of the values, as they are symmetric"),
        };
        format!(
            "{dim}x{dim} blocks of {} in {} subdomain(s) with 16-bit columns and halos of {halo}%, {why}",
            T::TYPE,
            sizes.subdomains
        )
    }

    /// `stored` has the pattern that was analysed, and the values that were last taken.
    pub fn run(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        assert!(vectors.x.len() >= stored.shape.cols() && vectors.y.len() >= stored.shape.rows());
        match &self.stored {
            Stored::Cpu(own) => own.run(vectors, workspace),
            Stored::Cuda(own) => own.run(cx, stored, vectors)?,
        }
        Ok(())
    }
}
