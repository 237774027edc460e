//! A distributed matrix as the caller holds it, with its element type erased.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::layout::{Given, Layout, Patterns};
use crate::device::{Access, Backend, Context, Device, Placement, RawBuffer};
use crate::error::{Error, Result, collected};
use crate::matrix::{BsrShape, Format, MAX_INDEX, Parts, Storage, check_size};
use crate::operator::{Dimensions, Neighbours, RankRows, RawOperator, expect_solvable};
use crate::ops::boundary::Boundary;
use crate::ranks::{Halo, Part, Partition, Purpose, Ranks};
use crate::scalar::{ElementType, Scalar};

pub(crate) struct RawDistributedMatrix {
    /// On one rank it is that of an ordinary matrix.
    pub operator: Arc<RawOperator>,
    pub part: Part,
    rows: RankRows,
    layout: Layout,
}

impl RawDistributedMatrix {
    pub fn new<T: Scalar>(
        ranks: &Ranks,
        device: Device,
        given: Given<'_>,
        values: &[T],
        block_dim: usize,
    ) -> Result<Self> {
        ranks.call(|| {
            let partition = agree_on_rows(ranks, (device, T::TYPE), given, block_dim)?;
            let matrix = Self::of_zeros(ranks, (device, T::TYPE), partition, given, block_dim)?;
            matrix.write_values(values).map(|()| matrix)
        })
    }

    pub(super) fn of_zeros(
        ranks: &Ranks,
        (device, element): (Device, ElementType),
        partition: Partition,
        given: Given<'_>,
        block_dim: usize,
    ) -> Result<Self> {
        let part = Part {
            ranks: ranks.clone(),
            first: (partition.own().start - partition.all().start) as usize * block_dim,
            total: partition.total() * block_dim,
            origin: ranks.call_count(),
        };
        let (layout, patterns) = on_host(|cx| Layout::new(cx, ranks, partition, given))?;
        let nodes = patterns.numbering.own_count();
        let upload = |rows, cols: usize| {
            // No matrix of blocks is empty.
            let shape = match nodes {
                0 => BsrShape::csr(0, 0),
                _ => BsrShape::new(nodes, cols.max(1), block_dim, block_dim),
            };
            upload_pattern((device, element), shape, &patterns, rows)
        };
        let local = upload(0..nodes, nodes)?;
        let outside = upload(nodes..2 * nodes, patterns.numbering.ghosts().len())?;
        let neighbours = Context::run_and_wait(device.default_stream()?, outside.reads(), |cx| {
            Ok(Neighbours {
                part: part.clone(),
                block_dim,
                halo: Halo::new(cx, ranks, &patterns.numbering)?,
                boundary: Boundary::new(cx, outside.pattern(cx)?, 0)?,
                numbering: patterns.numbering,
            })
        })?;
        let rows = RankRows {
            local,
            outside,
            neighbours: neighbours.into(),
        };
        let operator = match ranks.are_several() {
            true => RawOperator::new(Dimensions::of(&rows.local), rows.clone())?,
            false => RawOperator::from_matrix(Arc::clone(&rows.local))?,
        };
        Ok(Self {
            operator: operator.into(),
            part,
            rows,
            layout,
        })
    }

    pub fn set_values<T: Scalar>(&self, values: &[T]) -> Result<()> {
        let ranks = &self.part.ranks;
        ranks.call(|| {
            ranks.agree(Purpose::SetValues, &[("matrix", self.part.origin)])?;
            self.write_values(values)
        })
    }

    /// No rank writes before all have their values ready.
    pub(super) fn write_values<T: Scalar>(&self, values: &[T]) -> Result<()> {
        let block_size = self.rows.neighbours.block_dim.pow(2);
        let needed = self.layout.given.saturating_mul(block_size);
        if values.len() != needed {
            let problem = format!(
                "has {} elements, but the indices need {needed}",
                values.len()
            );
            return Err(Error::argument("values", problem));
        }
        let values: Cow<'_, [T]> = on_host(|cx| self.layout.values(cx, values, block_size))?;
        let matrices = [&*self.rows.local, &*self.rows.outside];
        let accesses = matrices.map(|matrix| Access::write(&matrix.values));
        Context::run_and_wait(matrices[0].device().default_stream()?, accesses, |cx| {
            self.part.ranks.barrier()?;
            let mut rest = &*values;
            for matrix in matrices {
                let count = matrix.value_count();
                let own = rest.split_off(..count).expect("both matrices have values");
                cx.copy_from_host(own, cx.write(&matrix.values, count)?)?;
            }
            Ok(())
        })
    }
}

fn agree_on_rows(
    ranks: &Ranks,
    (device, element): (Device, ElementType),
    given: Given<'_>,
    block_dim: usize,
) -> Result<Partition> {
    expect_solvable(element)?;
    check_size("block_dim", block_dim, 1)?;
    BsrShape::check_block_dims(block_dim, block_dim)?;
    let nodes = given.own_rows()?;
    if nodes >= 1 << 30 || nodes * block_dim > MAX_INDEX {
        return Err(Error::InvalidMatrix(format!(
            "a rank holds less than 2^30 block rows and 2^31 rows, but this one has {nodes} and {}",
            nodes * block_dim
        )));
    }
    let has_triplets = matches!(given, Given::Triplets { .. });
    let shared = [
        ("the choice of rows or triplets", has_triplets.into()),
        ("block_dim", block_dim as u64),
        ("the element type", element as u64),
        // The CPU and a GPU round differently, and might not agree on when to stop.
        (
            "the kind of device",
            (device.backend() == Backend::Cpu).into(),
        ),
    ];
    ranks.agree(Purpose::MakeMatrix, &shared)?;
    Partition::new(ranks, nodes)
}

fn on_host<R>(work: impl FnOnce(&Context<'_>) -> Result<R>) -> Result<R> {
    Context::run(Device::cpu().default_stream()?, [], |cx| work(cx))
}

/// A matrix of zeros on some of the rows.
fn upload_pattern(
    (device, element): (Device, ElementType),
    shape: BsrShape,
    patterns: &Patterns,
    rows: Range<usize>,
) -> Result<Arc<Storage>> {
    let offsets = &patterns.rows.offsets.host()[rows.start..=rows.end];
    let blocks = offsets[0] as usize..offsets[rows.len()] as usize;
    let from_zero = collected(offsets.iter().map(|offset| offset - offsets[0]))?;
    let value_count = blocks.len().saturating_mul(shape.block_size());
    let parts = Parts {
        offsets: &RawBuffer::upload(device, &from_zero)?,
        columns: &RawBuffer::upload(device, &patterns.rows.columns.host()[blocks.clone()])?,
        values: &RawBuffer::zeros(device, element, value_count.max(1), Placement::Default)?,
    };
    let format = match shape.block_size() {
        1 => Format::Csr,
        _ => Format::Bsr,
    };
    Storage::new(format, shape, Some(blocks.len()), parts)
}
