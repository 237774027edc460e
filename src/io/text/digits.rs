//! The indices that fill large files. A loop over single digits would mispredict its end on every
//! line, so this takes eight bytes at a time.

const POWERS_OF_TEN: [u64; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

/// The next eight bytes as digits, and a word whose lowest set bit is in the first byte that is
/// none.
#[inline(always)]
fn next_eight(bytes: &[u8]) -> Option<(u64, u64)> {
    const EACH: u64 = u64::MAX / 0xff;
    let digits = u64::from_le_bytes(*bytes.first_chunk()?) ^ (EACH * u64::from(b'0'));
    Some((
        digits,
        (digits | digits.wrapping_add(EACH * 0x76)) & (EACH * 0x80),
    ))
}

/// The value of eight digits, the first in the lowest byte.
#[inline(always)]
fn value_of(digits: u64) -> u64 {
    let hundreds = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let myriads = (hundreds.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    myriads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The length and the value of the digits at the start, if there are any. It gives up if the value
/// might overflow, or the bytes end too soon to tell.
#[inline(always)]
pub(super) fn plain_integer(bytes: &[u8]) -> Option<(usize, i64)> {
    let mut length = 0;
    let mut value = 0u64;
    loop {
        let (digits, stops) = next_eight(&bytes[length..])?;
        if stops != 0 {
            let last = stops.trailing_zeros() as usize / 8;
            let tail = value_of(digits << 8 << (56 - 8 * last));
            let value = value
                .checked_mul(POWERS_OF_TEN[last])?
                .checked_add(tail)?
                .try_into()
                .ok()?;
            return (length + last > 0).then_some((length + last, value));
        }
        if value >= u64::MAX / 100_000_000 {
            return None;
        }
        value = value * 100_000_000 + value_of(digits);
        length += 8;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_integers_are_those_of_the_standard_parser() {
        for seed in 1..10_000u64 {
            let digits = (seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (seed % 64)).to_string();
            let expected = digits.parse().ok().map(|value| (digits.len(), value));
            assert_eq!(
                plain_integer(format!("{digits}:       ").as_bytes()),
                expected
            );
        }
        assert_eq!(plain_integer(b"-1        "), None);
    }
}
