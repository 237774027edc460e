//! The finest level of a distributed matrix: a rank's two matrices as one, with the rows of its ghosts.

use std::sync::Arc;

use super::finest::finest_rows;
use super::ghosts::{GhostRows, Layer, NewColumns};
use super::recipe::Recipe;
use crate::device::{Context, CowArray};
use crate::error::{Result, append, collected};
use crate::matrix::{BlockRows, BsrShape};
use crate::operator::RankRows;
use crate::ops::algebra::sum::sum_rows;
use crate::ops::convert::{CanonicalRows, expand, form};
use crate::primitives::indices::rows_from_offsets;
use crate::ranks::{Numbering, Partition, Ranks, Routes};
use crate::scalar::Scalar;

pub(super) fn shared_rows<T: Scalar>(
    cx: &Context<'_>,
    matrix: &RankRows,
    recipe: &Recipe<T>,
) -> Result<(CanonicalRows<'static, T>, Arc<Layer>)> {
    let ranks = recipe.ranks();
    let (local, dim) = local_rows(cx, matrix, recipe)?;
    let nodes = matrix.local.rows() / dim;
    let mut numbering = Numbering::new(Partition::new(ranks, nodes)?);
    let outside = outside_rows(cx, matrix, dim, &mut numbering)?;
    admit_referrers(cx, ranks, outside.view(), &mut numbering)?;
    let layer = Layer::new(cx, ranks, numbering)?;

    let shape = BsrShape::new(nodes, layer.numbering.count(), dim, dim);
    let own = match local {
        Some(local) => sum_rows(
            cx,
            [local.view(), outside.view()].map(|rows| BlockRows { shape, ..rows }),
        )?,
        None => CanonicalRows { shape, ..outside },
    };
    let columns = NewColumns::Dropped(&layer.numbering);
    let all = GhostRows::new(cx, own.view().pattern(), &layer.halo, columns)?;
    let values = all.values(cx, own.values.view())?;
    Ok((
        CanonicalRows::owned(all.pattern.shape, all.pattern.rows, values),
        layer,
    ))
}

/// The local matrix, unless it is empty, and the unknowns of a node. Those are what the rank with the
/// most rows finds, if no node then lies on two ranks.
fn local_rows<'a, T: Scalar>(
    cx: &'a Context<'_>,
    matrix: &RankRows,
    recipe: &Recipe<T>,
) -> Result<(Option<CanonicalRows<'a, T>>, usize)> {
    let ranks = recipe.ranks();
    let rows = matrix.local.rows();
    let rows_for = |recipe: &Recipe<T>| {
        (rows > 0)
            .then(|| finest_rows(cx, &matrix.local, recipe))
            .transpose()
    };
    let local = rows_for(recipe)?;
    let own_dim = local.as_ref().map_or(1, |local| local.shape.row_block_dim);
    let [_, dim] = ranks.combined([rows as u64, own_dim as u64], Ord::max)?;
    let dim = match ranks.any(!rows.is_multiple_of(dim as usize))? {
        true => 1,
        false => dim as usize,
    };
    if dim == own_dim {
        return Ok((local, dim));
    }
    drop(local);
    let agreed = Recipe {
        block_dim: Some(dim),
        ..recipe.clone()
    };
    Ok((rows_for(&agreed)?, dim))
}

/// The outside matrix in blocks of `dim`. The nodes of its columns become ghosts.
fn outside_rows<T: Scalar>(
    cx: &Context<'_>,
    matrix: &RankRows,
    dim: usize,
    numbering: &mut Numbering,
) -> Result<CanonicalRows<'static, T>> {
    let stored_dim = matrix.neighbours.block_dim;
    let stored_ghosts = matrix.neighbours.numbering.ghosts();
    let mut rows = CanonicalRows::borrowed(matrix.outside.view(cx)?);
    let has_own_blocks = dim == stored_dim;
    if !has_own_blocks {
        rows = expand(cx, rows)?;
    }

    // The stored ghosts are sorted, and so the new numbers keep each row in order.
    let mut new_columns = Vec::new();
    let pieces = if has_own_blocks { 1 } else { stored_dim };
    for &ghost in stored_ghosts {
        for unknown in (ghost * stored_dim as u64..).take(pieces) {
            let node = numbering.admit(unknown / dim as u64)?;
            let column = match has_own_blocks {
                true => node,
                false => node * dim as i32 + (unknown % dim as u64) as i32,
            };
            append(&mut new_columns, &[column])?;
        }
    }
    let stored_columns = cx.download(rows.columns.view())?;
    let columns = collected(
        stored_columns
            .iter()
            .map(|&column| new_columns[column as usize]),
    )?;
    let shape = BsrShape::new(numbering.own_count(), numbering.count(), dim, dim);
    let renumbered = CanonicalRows {
        shape: if has_own_blocks {
            shape
        } else {
            BsrShape::csr(shape.rows(), shape.cols())
        },
        offsets: CowArray::Owned(rows.offsets.into_owned(cx)?),
        columns: CowArray::Owned(cx.upload(&columns)?),
        values: CowArray::Owned(rows.values.into_owned(cx)?),
    };
    match has_own_blocks || dim == 1 {
        true => Ok(renumbered),
        false => form(cx, renumbered.view(), shape),
    }
}

/// Makes a ghost of each node whose row refers to one of this rank's, even if no row here refers to it.
fn admit_referrers<T: Scalar>(
    cx: &Context<'_>,
    ranks: &Ranks,
    outside: BlockRows<'_, T>,
    numbering: &mut Numbering,
) -> Result<()> {
    let rows = cx.download(rows_from_offsets(cx, outside.offsets, outside.blocks())?.view())?;
    let columns = cx.download(outside.columns)?;
    let reference = |(&row, &column): (&i32, &i32)| {
        let owner = numbering.partition.owner(numbering.global(column));
        (owner, numbering.global(row))
    };
    let mut references = collected(rows.iter().zip(&columns).map(reference))?;
    references.sort_unstable();
    references.dedup();
    let routes = Routes::new(ranks, references.iter().map(|&(owner, _)| owner))?;
    let referrers = routes.carry(&collected(references.iter().map(|&(_, node)| node))?, 1)?;
    referrers
        .into_iter()
        .try_for_each(|node| numbering.admit(node).map(drop))
}
