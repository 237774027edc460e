//! The compressed rows that a product runs on: the matrix's own, or a rearranged copy.
//!
//! A transposed product runs on an explicit transpose, made by a stable sort. That needs no
//! atomics, so it repeats to the bit, and every later step serves it unchanged. COO is compressed
//! the same way.

mod blocks;
mod rows;
mod values;

pub(super) use blocks::find_block_dim;
pub(crate) use rows::ExactRows;
pub(super) use values::{ValueOrder, Values};

use crate::device::{Array, Context, OptionalArray, View};
use crate::error::Result;
use crate::matrix::check::validate_pattern;
use crate::matrix::{BsrShape, Format, Pattern};
use crate::ops::spmv::Operation;
use crate::ops::twins::find_twins;
use crate::primitives::check::inspect_offsets;
use crate::primitives::indices::{Gather, offsets_from_rows, rows_from_offsets};
use crate::primitives::sort;
use crate::scalar::ElementType;

/// How the rows of a product follow from the stored ones, which are valid.
pub(super) struct Arrangement {
    pub shape: BsrShape,
    pub blocks: usize,
    pub longest_row: usize,
    /// The pattern, unless it is the stored one.
    pub copy: Option<PatternCopy>,
    /// How the values follow from the stored ones, unless they are the same.
    pub value_order: Option<ValueOrder>,
    /// What was done, for the description.
    pub steps: Vec<String>,
}

/// A product may drop the arrays that it does not read.
pub(super) struct PatternCopy {
    pub offsets: Option<Array<i32>>,
    pub columns: Option<Array<i32>>,
}

impl Arrangement {
    /// Validates a pattern as `format` stores it, and arranges the rows of the matrix after
    /// `operation`. With `finds_blocks`, they are in any dense blocks that it holds.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        stored: Pattern<'_>,
        element: ElementType,
        operation: Operation,
        finds_blocks: bool,
    ) -> Result<Self> {
        let shape = stored.shape;
        let blocks = stored.blocks();
        let longest_row = validate_pattern(cx, format, stored)?;
        let mut arrangement = Self {
            shape,
            blocks,
            longest_row,
            copy: None,
            value_order: None,
            steps: Vec::new(),
        };
        if operation == Operation::ConjugateTranspose && element.is_complex() {
            arrangement.value_order = Some(ValueOrder {
                order: None,
                count: blocks,
                unit: shape.block_size(),
                conjugates: true,
            });
            arrangement.steps.push("conjugated".into());
        }
        let transposes = (operation != Operation::None) != (format == Format::Csc);
        if format == Format::Coo {
            arrangement.sort(cx, stored, stored.offsets, transposes)?;
        }
        // Blocks are found before a transpose, which then has fewer to sort.
        if finds_blocks {
            arrangement.form_any_blocks(cx, stored)?;
        }
        if transposes && format != Format::Coo {
            arrangement.transpose(cx, stored)?;
        }
        Ok(arrangement)
    }

    pub fn pattern<'a>(&'a self, stored: Pattern<'a>) -> Pattern<'a> {
        match &self.copy {
            Some(copy) => Pattern {
                shape: self.shape,
                offsets: copy.offsets.view(),
                columns: copy.columns.view(),
            },
            None => Pattern {
                shape: self.shape,
                ..stored
            },
        }
    }

    /// The memory of a copy of the pattern.
    pub fn bytes(&self) -> usize {
        self.copy
            .as_ref()
            .map_or(0, |copy| copy.offsets.bytes() + copy.columns.bytes())
    }

    /// The place of each value among the stored ones. It is absent if they have not moved.
    pub fn places_of_values(&self) -> View<'_, i32> {
        self.value_order
            .as_ref()
            .map(|order| order.order.view())
            .unwrap_or_default()
    }

    /// Takes the values from these places of the stored ones, in items of `unit`.
    pub fn reorder_values(&mut self, order: Array<i32>, unit: usize) {
        let conjugates = self
            .value_order
            .as_ref()
            .is_some_and(|earlier| earlier.conjugates);
        self.value_order = Some(ValueOrder {
            count: order.len(),
            order: Some(order),
            unit,
            conjugates,
        });
    }

    /// Takes the blocks from these places of the present ones.
    pub fn reorder_blocks(&mut self, cx: &Context<'_>, order: Array<i32>) -> Result<()> {
        // An earlier order has a place for each value: it is that of found blocks, or of single entries.
        match self.places_of_values().present() {
            Some(earlier) => {
                let mut composed = cx.array(earlier.len())?;
                Gather {
                    order: order.view(),
                    unit: self.shape.block_size(),
                }
                .run(cx, earlier, composed.view_mut())?;
                self.reorder_values(composed, 1);
            }
            None => self.reorder_values(order, self.shape.block_size()),
        }
        Ok(())
    }

    /// A symmetric pattern stays as it is, and only its values move.
    fn transpose(&mut self, cx: &Context<'_>, stored: Pattern<'_>) -> Result<()> {
        let pattern = self.pattern(stored);
        let Some(twins) = find_twins(cx, pattern)? else {
            let rows = rows_from_offsets(cx, pattern.offsets, self.blocks)?;
            return self.sort(cx, stored, rows.view(), true);
        };
        self.reorder_blocks(cx, twins)?;
        self.shape = self.shape.transposed();
        self.steps.push("transposed".into());
        Ok(())
    }

    /// Compresses the blocks, whose rows are `rows`, by those or, if it `transposes`, by their
    /// columns.
    fn sort(
        &mut self,
        cx: &Context<'_>,
        stored: Pattern<'_>,
        rows: View<'_, i32>,
        transposes: bool,
    ) -> Result<()> {
        let old_columns = self.pattern(stored).columns;
        let (shape, keys, others) = match transposes {
            true => (self.shape.transposed(), old_columns, rows),
            false => (self.shape, rows, old_columns),
        };
        let sorted = sort::stable(cx, keys, shape.block_rows)?;
        let offsets = offsets_from_rows(cx, sorted.keys.view(), shape.block_rows)?;
        // The sorted keys have done their work, so their memory takes the new columns.
        let mut columns = sorted.keys;
        let order = sorted.partners;
        Gather {
            order: order.view(),
            unit: 1,
        }
        .run(cx, others, columns.view_mut())?;

        self.reorder_blocks(cx, order)?;
        self.shape = shape;
        self.longest_row = inspect_offsets(cx, offsets.view())?.longest_row;
        self.copy = Some(PatternCopy {
            offsets: Some(offsets),
            columns: Some(columns),
        });
        self.steps.push(
            if transposes {
                "transposed"
            } else {
                "sorted by rows"
            }
            .into(),
        );
        Ok(())
    }
}
