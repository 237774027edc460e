//! The product of a mesh's matrix in subdomains, which gather x once and store half of what is
//! symmetric. See kernels/subdomains/layout.cuh.

mod groups;
mod layout;
mod nodes;

use groups::Groups;
use layout::{LONGEST_ROW, Layout};
use nodes::Nodes;

use super::{prepare, product_arguments, scatter};
use crate::device::cuda::table::Family;
use crate::device::cuda::{Launch, Shape, instance, kernels};
use crate::device::{Array, Context, OptionalArray};
use crate::error::Result;
use crate::matrix::check::validate_pattern;
use crate::matrix::{BlockRows, Format};
use crate::ops::rearrange::find_block_dim;
use crate::ops::spmv::{Symmetry, Vectors, select};
use crate::scalar::Scalar;

/// The kernels for nodes of one, two and three unknowns.
const PRODUCTS: [Family; 3] = [
    kernels::SPMV_SUBDOMAINS_1,
    kernels::SPMV_SUBDOMAINS_2,
    kernels::SPMV_SUBDOMAINS_3,
];
const FILLS: [Family; 3] = [
    kernels::FILL_SUBDOMAINS_1,
    kernels::FILL_SUBDOMAINS_2,
    kernels::FILL_SUBDOMAINS_3,
];

/// These mirror kernels/subdomains/layout.cuh and product.cuh.
const NOT_SYMMETRIC: i32 = 1;
const NEITHER: i32 = 3;
const HEADER_BYTES: usize = 128;

/// The shared memory of a thread block, for each size of node. Hopper's multiprocessors then hold
/// four or three, and keep 60 KiB of L1 for the loads in flight. With 28, they were 18% slower.
const SHARED_BYTES: [usize; 3] = [48 << 10, 64 << 10, 64 << 10];

/// Half and whole storage are kept only if they take less than this percentage of the matrix's memory.
const MOST_HALF_PERCENT: usize = 70;
const MOST_WHOLE_PERCENT: usize = 120;

/// The rows whose symmetry is sampled.
const SAMPLES: usize = 1024;

pub(crate) struct Subdomains<T> {
    dim: usize,
    layout: Layout,
    values: Array<T>,
    /// What the pairs of blocks have been found not to be, as the kernels read it.
    state: Array<i32>,
    symmetry: Symmetry,
    product: Launch,
}

impl<T: Scalar> Subdomains<T> {
    /// `None` unless they are likely to be faster than the rows, which `format` stores compressed.
    /// It validates a matrix that may suit them, and waits for its work.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'_, T>,
        symmetry: Symmetry,
    ) -> Result<Option<Self>> {
        let pattern = stored.pattern();
        let stored_dim = pattern.shape.row_block_dim;
        if !cx.is_gpu() || !select::may_suit_subdomains(pattern, T::TYPE) {
            return Ok(None);
        }
        let longest_row = validate_pattern(cx, format, pattern)?;
        if longest_row * stored_dim > PRODUCTS.len() * LONGEST_ROW {
            return Ok(None);
        }
        let gains = select::subdomain_gains(pattern, T::TYPE, scatter(cx, pattern, T::TYPE)?);
        let tries_half = gains.by_half && seems_symmetric(cx, stored, symmetry)?;
        if !tries_half && !gains.by_whole {
            return Ok(None);
        }
        let natural_dim = find_block_dim(cx, pattern, longest_row)?.unwrap_or(stored_dim);
        let dim = [3, 2]
            .into_iter()
            .find(|dim| natural_dim % dim == 0)
            .unwrap_or(1);
        let tries_whole = gains.by_whole && natural_dim == 1;
        if longest_row * stored_dim > dim * LONGEST_ROW || !tries_half && !tries_whole {
            return Ok(None);
        }

        let nodes = Nodes { pattern, dim };
        let shared_bytes = SHARED_BYTES[dim - 1].min(cx.limits().shared_bytes) - HEADER_BYTES;
        let Some(groups) = Groups::new(cx, nodes, shared_bytes / (dim * size_of::<T>()))? else {
            return Ok(None);
        };
        let matrix_bytes =
            4 * (pattern.offsets.len() + pattern.blocks()) + size_of::<T>() * pattern.entries();
        let attempts = [
            (tries_half, true, MOST_HALF_PERCENT),
            (tries_whole, false, MOST_WHOLE_PERCENT),
        ];
        for (_, is_half, most_percent) in attempts.into_iter().filter(|attempt| attempt.0) {
            let Some(layout) = Layout::new(cx, nodes, &groups, is_half, nodes.blocks() / 4)? else {
                continue;
            };
            let value_count = layout.totals.blocks as usize * dim * dim;
            if 100 * (layout.bytes() + value_count * size_of::<T>()) >= most_percent * matrix_bytes
            {
                continue;
            }
            let mut subdomains = Self {
                dim,
                values: cx.array(value_count)?,
                // What is declared is Hermitian. Any other state is set from the values.
                state: cx.upload(&[NOT_SYMMETRIC])?,
                symmetry,
                product: prepare_product::<T>(cx, dim, &layout)?,
                layout,
            };
            if subdomains.take_values(cx, stored)? {
                // Products read their tables before they wait for earlier kernels.
                cx.synchronize()?;
                return Ok(Some(subdomains));
            }
        }
        Ok(None)
    }

    /// Copies the matrix's values. If they break the symmetry, this drops its copy and says false.
    /// It takes no values after that, and multiplies the matrix's own arrays, slowly.
    pub fn take_values(&mut self, cx: &Context<'_>, stored: BlockRows<'_, T>) -> Result<bool> {
        if self.values.view().is_empty() {
            return Ok(false);
        }
        let nodes = Nodes {
            pattern: stored.pattern(),
            dim: self.dim,
        };
        let compares = self.layout.is_half() && self.symmetry != Symmetry::Declared;
        let mut state = Default::default();
        if compares {
            cx.zero(self.state.view_mut())?;
            state = self.state.view_mut();
        }
        let fill = kernels::SubdomainValues {
            rows: nodes.on_gpu(),
            stored: stored.values,
            subdomains: self.layout.on_gpu(),
            lower_bits: self.layout.lower_bits.view(),
            values: self.values.view_mut(),
            state,
            slack: self.symmetry.slack(T::TYPE),
        };
        let totals = self.layout.totals;
        let slot_bytes = size_of::<T>() + usize::from(self.dim > 1);
        let shape = Shape::blocks(totals.subdomains as usize)
            .with_shared_bytes(totals.most_elements as usize * slot_bytes);
        cx.launch_kernel(instance::<T>(FILLS[self.dim - 1]), shape, &fill)?;
        let holds = !compares || cx.get(self.state.view(), 0)? != NEITHER;
        if !holds {
            self.values = cx.array(0)?;
        }
        Ok(holds)
    }

    pub fn is_half(&self) -> bool {
        self.layout.is_half()
    }

    pub fn bytes(&self) -> usize {
        self.layout.bytes() + self.values.bytes() + self.state.bytes()
    }

    pub fn describe(&self, stored: BlockRows<'_, T>) -> String {
        let Self { dim, layout, .. } = self;
        let totals = layout.totals;
        let rows = stored.shape.rows();
        let halo = 100 * (totals.nodes as usize * dim - rows) / rows;
        let share = 100 * self.values.len() / stored.values.len();
        let why = match (layout.is_half(), self.symmetry) {
            (false, _) => "as the columns are scattered".into(),
            (true, Symmetry::Declared) => {
                format!("half storage of {share}% of the values, as declared symmetric")
            }
            (true, _) => format!("half storage of {share}% of the values, as they are symmetric"),
        };
        format!(
            "{dim}x{dim} blocks of {} in {} subdomain(s) with 16-bit columns and halos of {halo}%, {why}",
            T::TYPE,
            totals.subdomains
        )
    }

    /// `stored` has the pattern that was analysed, and the vectors are long enough.
    pub fn run(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
    ) -> Result<()> {
        assert!(vectors.x.len() >= stored.shape.cols() && vectors.y.len() >= stored.shape.rows());
        let arguments = kernels::SubdomainProduct {
            product: product_arguments(stored, vectors),
            subdomains: self.layout.on_gpu(),
            values: self.values.view(),
            state: self.state.view(),
        };
        cx.launch_prepared(&self.product, &arguments)
    }
}

fn prepare_product<T: Scalar>(cx: &Context<'_>, dim: usize, layout: &Layout) -> Result<Launch> {
    let totals = layout.totals;
    let shared_bytes = HEADER_BYTES + totals.most_elements as usize * dim * size_of::<T>();
    let shape = Shape::blocks(totals.subdomains as usize).with_shared_bytes(shared_bytes);
    prepare(cx, PRODUCTS[dim - 1], T::TYPE, shape)
}

/// Whether a sample of the blocks have twins and, unless that is declared, equal ones.
fn seems_symmetric<T: Scalar>(
    cx: &Context<'_>,
    stored: BlockRows<'_, T>,
    symmetry: Symmetry,
) -> Result<bool> {
    let nodes = Nodes {
        pattern: stored.pattern(),
        dim: stored.shape.row_block_dim,
    };
    let [state] = cx.counters(|state| {
        let sample = kernels::SymmetrySample {
            rows: nodes.on_gpu(),
            stored: match symmetry {
                Symmetry::Declared => Default::default(),
                _ => stored.values,
            },
            slack: symmetry.slack(T::TYPE),
            state,
            spacing: nodes.count().div_ceil(SAMPLES) | 1,
        };
        cx.launch_kernel(instance::<T>(kernels::SAMPLE_SYMMETRY), SAMPLES, &sample)
    })?;
    Ok(state != NEITHER)
}
