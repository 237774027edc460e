//! What counts as a vertex's number.

use crate::io::text::integer;

/// Spreadsheets round a whole number from here on, when they write it with an exponent.
const ROUNDED_FROM: u64 = 100_000_000_000;

#[inline(always)]
pub(super) fn id(field: &[u8]) -> Option<i64> {
    integer(field).or_else(|| id_as_float(field))
}

/// Data frames write `7.0`, C `7.000000`, NumPy `7.000e+00` and R `1e+05`. But `7.000` may be
/// thousands, and `7.1E+11` has been rounded.
#[cold]
fn id_as_float(field: &[u8]) -> Option<i64> {
    let Some(mark) = field
        .iter()
        .position(|byte| byte.eq_ignore_ascii_case(&b'e'))
    else {
        let (whole, fraction) = field.split_at(field.iter().position(|&byte| byte == b'.')?);
        let zeros = &fraction[1..];
        return integer(whole)
            .filter(|_| zeros.len() != 3 && zeros.iter().all(|&digit| digit == b'0'));
    };
    // With no sign after it, the letter is more likely a digit of a hexadecimal name.
    if !matches!(field.get(mark + 1), Some(b'+' | b'-')) && !field.contains(&b'.') {
        return None;
    }
    let value = fast_float2::parse::<f64, _>(field)
        .ok()
        .filter(|value| value.fract() == 0.0 && value.abs() < 1e15)? as i64;
    let digits = field[..mark]
        .iter()
        .filter(|byte| byte.is_ascii_digit())
        .count();
    let size = value.unsigned_abs();
    (size < ROUNDED_FROM || digits > size.ilog10() as usize).then_some(value)
}

/// Whether a field that is no id is more likely a damaged or missing number than a name.
pub(super) fn is_failed_number(field: &[u8]) -> bool {
    const MISSING: [&str; 8] = ["na", "n/a", "nan", "null", "none", "<na>", "\\n", "-"];
    let is_in_number = |byte: &u8| byte.is_ascii_digit() || b"+-.,eE ".contains(byte);
    let is_spreadsheet_error =
        field.starts_with(b"#") && field.iter().all(|byte| !byte.is_ascii_lowercase());
    let points = field.iter().filter(|&&byte| byte == b'.').count();
    // An address has three points, and a date two dashes.
    let is_number = field.iter().all(is_in_number)
        && field.iter().any(u8::is_ascii_digit)
        && points < 3
        && !field
            .windows(2)
            .any(|pair| pair[0].is_ascii_digit() && pair[1] == b'-');
    is_number
        || is_spreadsheet_error
        || MISSING
            .iter()
            .any(|word| field.eq_ignore_ascii_case(word.as_bytes()))
}
