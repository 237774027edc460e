//! Columns in bands, for an x that is gathered at random and does not stay in L2. The bands are
//! multiplied one after another, each as a matrix of its own, and add to y in that order.

use std::ops::Range;

use num_traits::One;

use super::product_arguments;
use super::tiled::Tiled;
use crate::device::cuda::kernels;
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::rearrange::{Arrangement, PatternCopy};
use crate::ops::spmv::select::{self, Statistics};
use crate::ops::spmv::{SpmvAlgorithm, Vectors};
use crate::primitives::indices::{Gather, offsets_from_rows, rows_from_offsets, span};
use crate::primitives::sort;
use crate::scalar::Scalar;

struct Band {
    /// Among the arrangement's.
    entries: Range<usize>,
    offsets: Array<i32>,
    tiled: Tiled,
}

/// Bands with no entries are left out.
pub(super) struct Bands(Vec<Band>);

impl Bands {
    /// Sorts the arrangement's single entries by band. Also says what was chosen.
    pub fn new(
        cx: &Context<'_>,
        arrangement: &mut Arrangement,
        stored: Pattern<'_>,
        statistics: &Statistics,
        count: usize,
    ) -> Result<(Self, String)> {
        let pattern = arrangement.pattern(stored);
        let shape = pattern.shape;
        let entries = pattern.blocks();
        let mut keys = cx.array(entries)?;
        let find = kernels::FindBands {
            columns: pattern.columns,
            entries,
            width: shape.block_cols.div_ceil(count),
            bands: keys.view_mut(),
        };
        cx.launch(entries, find)?;
        let sorted = sort::stable(cx, keys.view(), count)?;
        let starts = cx.download(offsets_from_rows(cx, sorted.keys.view(), count)?.view())?;

        // The keys have done their work, so their memory takes the sorted rows and columns.
        let mut rows = keys;
        let mut columns = sorted.keys;
        let gather = Gather {
            order: sorted.partners.view(),
            unit: 1,
        };
        gather.run(cx, pattern.columns, columns.view_mut())?;
        let unsorted_rows = rows_from_offsets(cx, pattern.offsets, entries)?;
        gather.run(cx, unsorted_rows.view(), rows.view_mut())?;
        drop(unsorted_rows);

        let band_of = |entries: Range<usize>| {
            let offsets =
                offsets_from_rows(cx, rows.view().slice(entries.clone()), shape.block_rows)?;
            let pattern = Pattern {
                shape,
                offsets: offsets.view(),
                columns: columns.view().slice(entries.clone()),
            };
            let statistics = Statistics {
                blocks: entries.len(),
                longest_row: statistics.longest_row.min(entries.len()),
                ..*statistics
            };
            let choice = select::for_gpu(&statistics, SpmvAlgorithm::Auto, cx.limits())?;
            Ok(Band {
                tiled: Tiled::new(cx, pattern, true, &statistics, choice, false)?,
                entries,
                offsets,
            })
        };
        let ranges = (0..count).map(|band| span(&starts, band));
        let bands = ranges.filter(|entries| !entries.is_empty()).map(band_of);
        let bands = bands.collect::<Result<Vec<_>>>()?;

        arrangement.reorder_blocks(cx, sorted.partners)?;
        arrangement.copy = Some(PatternCopy {
            offsets: None,
            columns: Some(columns),
        });
        let why = format!(
            "{} band(s) of columns, as x does not fit in L2; the first by {}",
            bands.len(),
            bands[0].tiled.describe()
        );
        Ok((Self(bands), why))
    }

    pub fn bytes(&self) -> usize {
        let bands = self.0.iter();
        bands
            .map(|band| band.offsets.bytes() + band.tiled.bytes())
            .sum()
    }

    pub fn workspace_bytes(&self) -> usize {
        let bands = self.0.iter();
        bands.fold(0, |most, band| most.max(band.tiled.workspace_bytes))
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        sorted: BlockRows<'_, T>,
        mut vectors: Vectors<'_, T>,
        mut workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        for band in &self.0 {
            let rows = BlockRows {
                shape: sorted.shape,
                offsets: band.offsets.view(),
                columns: sorted.columns.slice(band.entries.clone()),
                values: sorted.values.slice(band.entries.clone()),
            };
            let own = Vectors {
                y: vectors.y.by_ref(),
                ..vectors
            };
            band.tiled
                .run(cx, product_arguments(rows, own), workspace.by_ref())?;
            vectors.beta = One::one();
        }
        Ok(())
    }
}
