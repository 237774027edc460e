//! Numbers at the start of some bytes, in the forms that fill large files. Loops over single digits would
//! mispredict their ends on every line, so these take eight bytes at a time.

use fast_float2::FastFloat;

/// `f32` or `f64`.
pub(in crate::io) trait Real: FastFloat + Into<f64> {
    /// The value of this type that is nearest to `whole`.
    fn round(whole: i64) -> f64;
}

impl Real for f32 {
    fn round(whole: i64) -> f64 {
        (whole as f32).into()
    }
}

impl Real for f64 {
    fn round(whole: i64) -> f64 {
        whole as f64
    }
}

/// The powers of five that fit 64 bits.
const FIVES: [u64; 28] = {
    let (mut powers, mut exponent) = ([1; 28], 1);
    while exponent < powers.len() {
        powers[exponent] = 5 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The next eight bytes as digits, and a word whose lowest set bit is in the first byte that is none.
#[inline(always)]
fn next_eight(bytes: &[u8]) -> Option<(u64, u64)> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(*bytes.first_chunk()?) ^ (EACH * u64::from(b'0'));
    Some((digits, (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80)))
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn value_of(digits: u64) -> u64 {
    let hundreds = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let myriads = (hundreds.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    myriads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// Appends the digits at the start of `bytes` to `value`, and moves past them. It gives up if the value might
/// overflow, or the bytes end too soon to tell.
#[inline(always)]
fn append_digits(bytes: &mut &[u8], mut value: u64) -> Option<u64> {
    loop {
        let (digits, stops) = next_eight(bytes)?;
        if stops != 0 {
            let length = stops.trailing_zeros() as usize / 8;
            *bytes = &bytes[length..];
            return value
                .checked_mul(FIVES[length] << length)?
                .checked_add(value_of(digits << 8 << (56 - 8 * length)));
        }
        if value >= u64::MAX / 100_000_000 {
            return None;
        }
        (value, *bytes) = (value * 100_000_000 + value_of(digits), &bytes[8..]);
    }
}

/// The length and the value of the digits at the start, if there are any.
#[inline(always)]
pub(super) fn plain_integer(bytes: &[u8]) -> Option<(usize, i64)> {
    let mut rest = bytes;
    let value = append_digits(&mut rest, 0)?.try_into().ok()?;
    (rest.len() < bytes.len()).then_some((bytes.len() - rest.len(), value))
}

/// Takes the digits at the start, with a short cut for a single one, which is usual before a point and in an exponent.
#[inline(always)]
fn few_digits(bytes: &mut &[u8]) -> Option<u64> {
    match **bytes {
        [digit @ b'0'..=b'9', 0..b'0', ..] => {
            *bytes = &bytes[1..];
            Some((digit - b'0').into())
        }
        _ => append_digits(bytes, 0),
    }
}

/// Moves past a sign, and says whether it is a minus.
#[inline(always)]
fn sign(bytes: &mut &[u8]) -> Option<bool> {
    let first = *bytes.first()?;
    *bytes = &bytes[usize::from((first == b'-') | (first == b'+'))..];
    Some(first == b'-')
}

/// The length and the value of a decimal whose digits fit 64 bits and end at most 27 places after the point.
///
/// Such a number is a ratio of two 64-bit integers times a power of two, so one division rounds it exactly.
/// That takes half the time of a general parser, which the caller uses for the rest.
#[inline(always)]
pub(super) fn plain_real<F: Real>(bytes: &[u8]) -> Option<(usize, f64)> {
    let mut rest = bytes;
    let is_negative = sign(&mut rest)?;
    let (mut digits, mut places) = (few_digits(&mut rest)?, 0);
    if let Some(fraction) = rest.strip_prefix(b".") {
        rest = fraction;
        digits = append_digits(&mut rest, digits)?;
        places = (fraction.len() - rest.len()) as i64;
    }
    if let [b'e' | b'E', exponent @ ..] = rest {
        rest = exponent;
        let is_negative = sign(&mut rest)?;
        rest.first().filter(|first| first.is_ascii_digit())?;
        let exponent = i64::from(u16::try_from(few_digits(&mut rest)?).ok()?);
        places += if is_negative { exponent } else { -exponent };
    }
    if places < 0 {
        (digits, places) =
            (digits.checked_mul(10u64.checked_pow(places.unsigned_abs().try_into().ok()?)?)?, 0);
    }
    let (divisor, up) = (*FIVES.get(places as usize)?, 63 - digits.checked_ilog2()?);
    let (dividend, normal) = (u128::from(digits << up) << 62, u128::from(divisor << divisor.leading_zeros()));
    // The quotient has at least 62 bits, so its last can stand for any remainder.
    let quotient = (dividend / normal) as i64;
    let quotient = quotient | i64::from(quotient as u128 * normal != dividend);
    let exponent = i64::from(divisor.leading_zeros()) - i64::from(up) - 62 - places;
    let scale = f64::from_bits(u64::from(is_negative) << 63 | ((1023 + exponent) as u64) << 52);
    Some((bytes.len() - rest.len(), F::round(quotient) * scale))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_are_those_of_the_standard_parser() {
        let (mut state, mut taken) = (1u64, 0);
        let mut draw = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state ^ state >> 32
        };
        for _ in 0..100_000 {
            // Halfway between two doubles or two floats, or nearly, and then any digits.
            let ties = [53, 24]
                .map(|bits| ((draw() >> (64 - bits) | 1 << (bits - 1)) * 2 + 1) * 125 + draw() % 3 - 1);
            let (digits, exponent) = ((draw() >> (draw() % 64)).to_string(), (draw() % 40) as i64 - 25);
            let (whole, fraction) = digits.split_at(draw() as usize % (digits.len() + 1));
            assert_eq!(
                plain_integer(format!("{digits}:       ").as_bytes()),
                digits.parse().ok().map(|value| (digits.len(), value))
            );
            for text in [
                format!("{}e-3", ties[0]),
                format!("{}E-03", ties[1]),
                format!("-{whole}.{fraction}e{exponent:+}"),
            ] {
                let line = format!("{text}\n        ");
                if let Some(found) = plain_real::<f64>(line.as_bytes()) {
                    assert_eq!(found, (text.len(), text.parse().unwrap()), "{text}");
                    assert_eq!(
                        plain_real::<f32>(line.as_bytes()).unwrap().1,
                        text.parse::<f32>().unwrap().into(),
                        "{text}"
                    );
                    taken += 1;
                }
            }
        }
        assert!(taken > 250_000);
        for text in ["", ".", "-", "e5", "1e", "1e+", "1e99999999999999999999", "1.5e9223372036854775807"] {
            assert_eq!(plain_real::<f64>(format!("{text}\n        ").as_bytes()), None, "{text}");
        }
    }
}
