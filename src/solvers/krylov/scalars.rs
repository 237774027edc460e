//! The scalars of an iteration, which stay on the device.
//!
//! An operation leaves its sums in slots there, and the host holds only their names. A method
//! combines those names into [`Ratio`]s, such as rho / <p, q>, and passes them to later operations,
//! which evaluate them. So each recurrence is written once, in the method, and the host never waits
//! for a value.
//!
//! A [`Test`] travels with the next operation in the same way. The first that fails leaves a
//! [`Stop`], and the operations of later iterations then do nothing. The host can therefore
//! queue iterations ahead without changing a bit of the result. kernels/solvers/scalars.cuh
//! evaluates ratios and tests on a GPU.
//!
//! With several right-hand sides, a slot holds a scalar for each, and each stops by itself.

use std::ops::{Div, Mul, Neg};

use num_complex::Complex64;

use crate::arithmetic::quotient;
use crate::device::cuda::kernels::{EncodedFormula, EncodedRatio, EncodedTest};

/// The most scalars above or below the line of a ratio.
const MOST_FACTORS: usize = 3;

type Factors = [Option<Slot>; MOST_FACTORS];

/// A scalar on the device, by the count of those that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot(usize);

impl Slot {
    /// The residual at which the cycle has converged.
    pub const TARGET: Self = Self(usize::MAX);

    /// The slot so many places further on.
    pub fn offset(self, places: usize) -> Self {
        Self(self.0 + places)
    }
}

/// The places before the ring. The first holds the [`Stop`], and in a ratio it stands for 1. The
/// second is [`Slot::TARGET`].
pub(super) const FIXED_PLACES: usize = 2;

/// The scalars of one right-hand side, among those of all.
#[derive(Clone, Copy)]
pub(super) struct Scalars<'a> {
    pub all: &'a [Complex64],
    pub column: usize,
    pub columns: usize,
}

impl Scalars<'_> {
    pub fn at(self, place: usize) -> Complex64 {
        self.all[place * self.columns + self.column]
    }
}

/// Hands out slots from a ring.
pub(super) struct SlotRing {
    /// A power of two, since a division for each scalar would slow a small solve.
    capacity: usize,
    next: usize,
}

impl SlotRing {
    /// A ring of at least so many slots.
    pub fn new(slots: usize) -> Self {
        Self {
            capacity: slots.next_power_of_two(),
            next: 0,
        }
    }

    /// The places of the device's array.
    pub fn places(&self) -> usize {
        FIXED_PLACES + self.capacity
    }

    pub fn clear(&mut self) {
        self.next = 0;
    }

    /// The first of so many adjacent slots.
    pub fn take(&mut self, count: usize) -> Slot {
        assert!(count <= self.capacity);
        if self.wrap(self.next) + count > self.capacity {
            self.next = self.next.next_multiple_of(self.capacity);
        }
        self.next += count;
        Slot(self.next - count)
    }

    /// Where a slot lies in the device's array.
    pub fn place(&self, slot: Slot) -> usize {
        if slot == Slot::TARGET {
            return 1;
        }
        assert!(
            self.next - slot.0 <= self.capacity,
            "the scalar has been overwritten"
        );
        FIXED_PLACES + self.wrap(slot.0)
    }

    fn wrap(&self, count: usize) -> usize {
        count & (self.capacity - 1)
    }

    /// The places that have been used.
    pub fn used(&self) -> usize {
        FIXED_PLACES + self.next.min(self.capacity)
    }
}

/// Plus or minus a product of scalars, over another. It is zero if a scalar below the line is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Ratio {
    sign: i32,
    numerators: Factors,
    denominators: Factors,
}

impl Ratio {
    pub const ONE: Self = Self {
        sign: 1,
        numerators: [None; _],
        denominators: [None; _],
    };
    pub const ZERO: Self = Self {
        sign: 0,
        ..Self::ONE
    };

    /// Whether it names this slot, or a later one.
    pub fn names_any_from(self, first: Slot) -> bool {
        let mut slots = self
            .numerators
            .into_iter()
            .chain(self.denominators)
            .flatten();
        slots.any(|slot| slot != Slot::TARGET && slot.0 >= first.0)
    }

    pub fn encode(self, ring: &SlotRing) -> EncodedRatio {
        let place = |slot: Option<Slot>| slot.map_or(0, |slot| ring.place(slot) as i32);
        EncodedRatio {
            sign: self.sign,
            numerators: self.numerators.map(place),
            denominators: self.denominators.map(place),
        }
    }
}

impl From<Slot> for Ratio {
    fn from(slot: Slot) -> Self {
        Self {
            numerators: [Some(slot), None, None],
            ..Self::ONE
        }
    }
}

impl Neg for Ratio {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            sign: -self.sign,
            ..self
        }
    }
}

impl Mul for Ratio {
    type Output = Self;

    /// A scalar that is both above and below the line cancels.
    fn mul(self, other: Self) -> Self {
        if self.sign == 0 || other.sign == 0 {
            return Self::ZERO;
        }
        let mut product = Self {
            sign: self.sign * other.sign,
            ..self
        };
        let mut numerators = other.numerators;
        let mut denominators = other.denominators;
        cancel(&mut product.numerators, &mut denominators);
        cancel(&mut numerators, &mut product.denominators);
        append(&mut product.numerators, numerators);
        append(&mut product.denominators, denominators);
        product
    }
}

fn cancel(numerators: &mut Factors, denominators: &mut Factors) {
    for numerator in numerators.iter_mut().filter(|factor| factor.is_some()) {
        if let Some(same) = denominators.iter_mut().find(|other| *other == numerator) {
            *same = None;
            *numerator = None;
        }
    }
}

/// It keeps the factors in order, with no gaps between them.
fn append(factors: &mut Factors, more: Factors) {
    let earlier = std::mem::take(factors);
    let mut count = 0;
    for list in [earlier, more] {
        for factor in list.into_iter().flatten() {
            assert!(count < MOST_FACTORS, "the ratio has too many factors");
            factors[count] = Some(factor);
            count += 1;
        }
    }
}

impl Div for Ratio {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let reciprocal = Self {
            numerators: other.denominators,
            denominators: other.numerators,
            ..other
        };
        self.mul(reciprocal)
    }
}

impl EncodedRatio {
    /// It takes quotients before products, so that large and small factors meet first.
    pub(super) fn evaluate(&self, scalars: Scalars<'_>) -> Complex64 {
        let mut product = Complex64::from(f64::from(self.sign));
        for (&numerator, &denominator) in self.numerators.iter().zip(&self.denominators) {
            let above = if numerator > 0 {
                scalars.at(numerator as usize)
            } else {
                Complex64::ONE
            };
            if denominator > 0 {
                let below = scalars.at(denominator as usize);
                if below == Complex64::ZERO {
                    return Complex64::ZERO;
                }
                product *= quotient(above, below);
            } else if numerator > 0 {
                product *= above;
            }
        }
        product
    }
}

/// What a ratio cannot express. Each takes and gives real numbers.
#[derive(Clone, Copy)]
pub(super) enum Function {
    Sum,
    Hypot,
    /// The square root of the first operand's modulus.
    Root,
}

impl EncodedFormula {
    pub(super) fn evaluate(&self, scalars: Scalars<'_>) -> f64 {
        let [a, b] = self.operands.map(|operand| operand.evaluate(scalars).re);
        match self.function {
            code if code == Function::Sum as i32 => a + b,
            code if code == Function::Hypot as i32 => a.hypot(b),
            _ => a.abs().sqrt(),
        }
    }
}

/// Why a cycle ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// The method's own residual has met the target.
    Converged,
    Breakdown,
    IndefiniteMatrix,
    IndefinitePreconditioner,
    /// The method's own residual has stopped falling, or has grown past all use.
    Stalled,
    /// It has taken all the iterations that it was given.
    Limit,
}

/// Why a cycle stops, and how many iterations it has then completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stop {
    pub end: End,
    pub iterations: usize,
}

impl Stop {
    const ENDS: [End; 6] = [
        End::Converged,
        End::Breakdown,
        End::IndefiniteMatrix,
        End::IndefinitePreconditioner,
        End::Stalled,
        End::Limit,
    ];

    /// The iterations are the high half. The low half is never zero.
    pub fn encode(self) -> u64 {
        (self.iterations as u64) << 32 | (1 + self.end as u64)
    }

    /// What place 0 holds for it.
    pub fn to_scalar(self) -> Complex64 {
        f64::from_bits(self.encode()).into()
    }

    pub fn decode(bits: u64) -> Option<Self> {
        let place = (bits as u32).checked_sub(1)?;
        Some(Self {
            end: Self::ENDS[place as usize],
            iterations: (bits >> 32) as usize,
        })
    }
}

/// A condition for going on. A value that is not finite is a breakdown.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub value: Ratio,
    /// Whether the value's modulus is compared, and not its real part.
    pub takes_modulus: bool,
    /// The value must be above this.
    pub bound: f64,
    pub otherwise: Stop,
}

impl Test {
    pub fn encode(&self, ring: &SlotRing) -> EncodedTest {
        EncodedTest {
            bound: self.bound,
            stop: self.otherwise.encode(),
            stop_not_finite: Stop {
                end: End::Breakdown,
                ..self.otherwise
            }
            .encode(),
            value: self.value.encode(ring),
            takes_modulus: self.takes_modulus.into(),
        }
    }
}

/// The stop that place 0 holds, or else that of the first of `tests` to fail.
pub(super) fn first_stop(scalars: Scalars<'_>, tests: &[EncodedTest]) -> Option<Stop> {
    let failure = |test: &EncodedTest| {
        let value = test.value.evaluate(scalars);
        if !value.is_finite() {
            return Stop::decode(test.stop_not_finite);
        }
        let size = match test.takes_modulus {
            0 => value.re,
            _ if value.im == 0.0 => value.re.abs(),
            _ => value.norm(),
        };
        if size > test.bound {
            None
        } else {
            Stop::decode(test.stop)
        }
    };
    Stop::decode(scalars.at(0).re.to_bits()).or_else(|| tests.iter().find_map(failure))
}

/// The sums of one pass over a vector y.
#[derive(Clone, Copy)]
pub(super) struct Sums(pub Slot);

impl Sums {
    pub const SLOTS: usize = 4;

    /// What the slots hold for these two sums.
    pub fn values(square: f64, dot: Complex64) -> [Complex64; Self::SLOTS] {
        [square.into(), square.sqrt().into(), dot, dot.re.into()]
    }

    /// The slots of the square and of the inner product, from which the others follow.
    pub fn terms(self) -> [Slot; 2] {
        [self.0, self.0.offset(2)]
    }

    /// <y, y>.
    pub fn square(self) -> Ratio {
        self.0.into()
    }

    pub fn norm(self) -> Ratio {
        self.0.offset(1).into()
    }

    /// The inner product that the operation names.
    pub fn inner_product(self) -> Ratio {
        self.0.offset(2).into()
    }

    /// Its real part, for an inner product that is real but for rounding.
    pub fn real_part(self) -> Ratio {
        self.0.offset(3).into()
    }
}
