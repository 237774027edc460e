//! Subdomains on a GPU. See kernels/subdomains/layout.cuh.

mod layout;

use layout::Layout;

use super::{prepare, product_arguments};
use crate::device::cuda::table::Family;
use crate::device::cuda::{Launch, Shape, instance, kernels};
use crate::device::{Array, Context, OptionalArray, View};
use crate::error::Result;
use crate::matrix::BlockRows;
use crate::ops::locality::{GroupSize, Nodes};
use crate::ops::spmv::subdomains::{Attempt, SAMPLES, Sizes};
use crate::ops::spmv::{Symmetry, Vectors};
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
const MOST_BLOCKS: usize = 14336;
const MOST_ROWS: [usize; 3] = [1024, 1024, 768];

/// The shared memory of a thread block, for each size of node. Hopper's multiprocessors then hold
/// four or three, and keep 60 KiB of L1 for the loads in flight. With 28, they were 18% slower.
const SHARED_BYTES: [usize; 3] = [48 << 10, 64 << 10, 64 << 10];

pub(in crate::ops::spmv) struct Subdomains<T> {
    layout: Layout,
    values: Array<T>,
    /// What the pairs of blocks have been found not to be, as the kernels read it.
    state: Array<i32>,
    product: Launch,
}

impl<T: Scalar> Subdomains<T> {
    /// Those that fit in a thread block's shared memory.
    fn most_elements(cx: &Context<'_>, dim: usize) -> usize {
        let shared_bytes = SHARED_BYTES[dim - 1].min(cx.limits().shared_bytes) - HEADER_BYTES;
        shared_bytes / (dim * size_of::<T>())
    }

    /// A row takes about 0.4 of its weight in elements. Short rows weigh more, so that a subdomain does
    /// not get too many.
    pub fn group_size(cx: &Context<'_>, nodes: Nodes<'_>) -> GroupSize {
        let most_weight = MOST_BLOCKS.min(Self::most_elements(cx, nodes.dim) * 11 / 5);
        let least_weight = most_weight.div_ceil(MOST_ROWS[nodes.dim - 1] * 15 / 16);
        GroupSize {
            most_weight,
            row_weight: (least_weight + 1).saturating_sub(nodes.mean_row()).max(3),
        }
    }

    /// They have no values yet.
    pub fn new(cx: &Context<'_>, attempt: Attempt<'_>) -> Result<Option<Self>> {
        let Attempt { nodes, groups, .. } = attempt;
        let dim = nodes.dim;
        let is_half = attempt.symmetry.is_some();
        let Some(layout) = Layout::new(cx, nodes, groups, is_half, Self::most_elements(cx, dim))?
        else {
            return Ok(None);
        };
        let value_count = layout.totals.blocks as usize * dim * dim;
        if layout.bytes() + value_count * size_of::<T>() >= attempt.most_bytes {
            return Ok(None);
        }
        Ok(Some(Self {
            values: cx.array(value_count)?,
            // What is declared is Hermitian. Any other state is set from the values.
            state: cx.upload(&[NOT_SYMMETRIC])?,
            product: prepare_product::<T>(cx, dim, &layout)?,
            layout,
        }))
    }

    /// If the values break the symmetry, this drops its copy and says false. It takes no values after
    /// that, and multiplies the matrix's own arrays, slowly.
    pub fn take_values(
        &mut self,
        cx: &Context<'_>,
        nodes: Nodes<'_>,
        stored: View<'_, T>,
        symmetry: Option<Symmetry>,
    ) -> Result<bool> {
        if self.values.view().is_empty() {
            return Ok(false);
        }
        let compares = symmetry.is_some_and(|symmetry| symmetry != Symmetry::Declared);
        let mut state = Default::default();
        if compares {
            cx.zero(self.state.view_mut())?;
            state = self.state.view_mut();
        }
        let fill = kernels::SubdomainValues {
            rows: nodes.on_gpu(),
            stored,
            subdomains: self.layout.on_gpu(),
            lower_bits: self.layout.lower_bits.view(),
            values: self.values.view_mut(),
            state,
            slack: symmetry.map_or(0.0, |symmetry| symmetry.slack(T::TYPE)),
        };
        let totals = self.layout.totals;
        let slot_bytes = size_of::<T>() + usize::from(nodes.dim > 1);
        let shape = Shape::blocks(totals.subdomains as usize)
            .with_shared_bytes(totals.most_elements as usize * slot_bytes);
        cx.launch_kernel(instance::<T>(FILLS[nodes.dim - 1]), shape, &fill)?;
        let holds = !compares || cx.get(self.state.view(), 0)? != NEITHER;
        if !holds {
            self.values = cx.array(0)?;
        }
        Ok(holds)
    }

    pub fn sizes(&self) -> Sizes {
        Sizes {
            subdomains: self.layout.totals.subdomains as usize,
            nodes: self.layout.totals.nodes as usize,
            values: self.values.len(),
            bytes: self.layout.bytes() + self.values.bytes() + self.state.bytes(),
        }
    }

    /// `stored` has the pattern that was analysed, and the vectors are long enough.
    pub fn run(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
    ) -> Result<()> {
        let arguments = kernels::SubdomainProduct {
            product: product_arguments(stored, vectors),
            subdomains: self.layout.on_gpu(),
            values: self.values.view(),
            state: self.state.view(),
            // About those that run at once.
            lookahead: 3 * cx.limits().multiprocessors,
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
pub(in crate::ops::spmv) fn seems_symmetric<T: Scalar>(
    cx: &Context<'_>,
    stored: BlockRows<'_, T>,
    symmetry: Symmetry,
) -> Result<bool> {
    let nodes = Nodes::as_stored(stored.pattern());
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
