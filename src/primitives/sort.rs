//! A stable radix sort.

use super::scan;
use crate::device::cuda::table::MAX_THREADS;
use crate::device::cuda::{Shape, kernels};
use crate::device::{Array, Context, OptionalArray, View};
use crate::error::{Result, filled};
use crate::scalar::Element;

/// The keys that one thread block takes in kernels/primitives/sort.cuh. On an H100, 12 a thread was
/// 9% slower.
const TILE: usize = 16 * MAX_THREADS;

const MOST_DIGIT_BITS: usize = 8;

/// What moves with each key and its partner.
#[derive(Clone, Copy)]
pub(crate) enum Payload<'a, T> {
    None,
    /// The place that the key came from. `T` is then `i32`.
    Positions,
    /// These must have four or eight bytes.
    Values(View<'a, T>),
}

/// Equal keys keep their order.
pub(crate) struct Sorted<T = i32> {
    pub keys: Array<i32>,
    /// Each key's partner. If the keys had none, it is the place that the key came from.
    pub partners: Array<i32>,
    pub payload: Option<Array<T>>,
}

impl<T> Sorted<T> {
    /// For sorting again, by the partners.
    pub fn keyed_by_partners(self) -> Self {
        Self {
            keys: self.partners,
            partners: self.keys,
            payload: self.payload,
        }
    }
}

/// What a GPU is to sort.
pub(crate) enum Input<'a, T> {
    /// The partners may be absent.
    Borrowed {
        keys: View<'a, i32>,
        partners: View<'a, i32>,
        payload: Payload<'a, T>,
    },
    /// Its memory is used for later passes.
    Owned(Sorted<T>),
}

impl<T: Element> Input<'_, T> {
    fn views(&self) -> (View<'_, i32>, View<'_, i32>, Payload<'_, T>) {
        match self {
            &Self::Borrowed {
                keys,
                partners,
                payload,
            } => (keys, partners, payload),
            Self::Owned(Sorted {
                keys,
                partners,
                payload,
            }) => (
                keys.view(),
                partners.view(),
                payload
                    .view()
                    .present()
                    .map_or(Payload::None, Payload::Values),
            ),
        }
    }
}

/// Sorts keys that are from 0 to below `bound`. The CPU takes a counter for each of those.
pub(crate) fn stable(cx: &Context<'_>, keys: View<'_, i32>, bound: usize) -> Result<Sorted> {
    if cx.is_gpu() {
        return radix_sort(
            cx,
            Input::Borrowed {
                keys,
                partners: View::default(),
                payload: Payload::None,
            },
            bound,
            false,
        );
    }
    let keys = keys.host();
    let mut sorted = Sorted {
        keys: cx.array(keys.len())?,
        partners: cx.array(keys.len())?,
        payload: None,
    };
    let sorted_keys = sorted.keys.host_mut();
    let positions = sorted.partners.host_mut();
    let mut starts = filled(0, bound)?;
    keys.iter().for_each(|&key| starts[key as usize] += 1);
    scan::exclusive_on_host(&mut starts);
    for (&key, from) in keys.iter().zip(0..) {
        let to = starts[key as usize] as usize;
        starts[key as usize] += 1;
        sorted_keys[to] = key;
        positions[to] = from;
    }
    Ok(sorted)
}

/// The sort on a GPU. With `gives_results`, the sorted partners and payload are
/// [results](Context::result).
pub(crate) fn radix_sort<T: Element>(
    cx: &Context<'_>,
    mut input: Input<'_, T>,
    bound: usize,
    gives_results: bool,
) -> Result<Sorted<T>> {
    let length = input.views().0.len();
    let bits = (bound.max(2) - 1).ilog2() as usize + 1;
    // Equal digits, since fewer bits give longer runs to store.
    let passes = bits.div_ceil(MOST_DIGIT_BITS);
    let digit_bits = bits.div_ceil(passes);
    let digits = 1 << digit_bits;
    let tiles = length.div_ceil(TILE);
    let shape = Shape::blocks(tiles);
    let mut starts = cx.array(digits * tiles)?;
    let mut spare = None;
    for number in 0..passes {
        let (keys, partners, payload) = input.views();
        let is_result = gives_results && number + 1 == passes;
        let mut target = match spare
            .take()
            .filter(|_| !is_result || cx.arrays_can_be_results())
        {
            Some(spare) => spare,
            None => allocate(cx, length, !matches!(payload, Payload::None), is_result)?,
        };
        let keys = keys.cast();
        let shift = number * digit_bits;
        cx.launch(
            shape,
            kernels::SortCount {
                keys,
                length,
                shift,
                digits,
                counts: starts.view_mut(),
            },
        )?;
        scan::exclusive(cx, starts.view_mut())?;
        let pass = kernels::SortPass {
            keys,
            partners: partners.cast(),
            payload: if let Payload::Values(values) = payload {
                values
            } else {
                View::default()
            },
            length,
            shift,
            digits,
            starts: starts.view(),
            sorted_keys: target.keys.view_mut().cast(),
            sorted_partners: target.partners.view_mut().cast(),
            sorted_payload: target.payload.view_mut(),
        };
        match (payload, size_of::<T>()) {
            (Payload::None, _) => cx.launch(shape, kernels::SortScatter0 { pass })?,
            (_, 4) => cx.launch(shape, kernels::SortScatter4 { pass })?,
            (_, 8) => cx.launch(shape, kernels::SortScatter8 { pass })?,
            _ => unreachable!("a payload has four or eight bytes"),
        }
        if let Input::Owned(used) = std::mem::replace(&mut input, Input::Owned(target)) {
            spare = Some(used);
        }
    }
    let Input::Owned(sorted) = input else {
        unreachable!("there is at least one pass")
    };
    Ok(sorted)
}

fn allocate<T: Element>(
    cx: &Context<'_>,
    length: usize,
    has_payload: bool,
    is_result: bool,
) -> Result<Sorted<T>> {
    Ok(Sorted {
        keys: cx.array(length)?,
        partners: if is_result {
            cx.result(length)?
        } else {
            cx.array(length)?
        },
        payload: has_payload
            .then(|| {
                if is_result {
                    cx.result(length)
                } else {
                    cx.array(length)
                }
            })
            .transpose()?,
    })
}
