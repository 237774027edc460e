//! The scan and the sort against the standard library, on the preferred device.

use super::{scan, sort};
use crate::device::{Context, Device};

fn draws(len: usize, bound: usize) -> Vec<i32> {
    (0..len as u64)
        .map(|i| ((i * i + 7).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) as usize % bound)
        .map(|draw| draw as i32)
        .collect()
}

#[test]
fn the_scan_sums_across_tiles_and_levels() {
    let device = Device::preferred().unwrap();
    for len in [1, 31, 4095, 4096, 4097, 4096 * 4096 + 5] {
        let counts = draws(len, 9);
        let sums = Context::run(device.default_stream().unwrap(), [], |cx| {
            let mut array = cx.upload(&counts)?;
            scan::exclusive(cx, array.view_mut())?;
            cx.download(array.view())
        });
        let sums = sums.unwrap();
        assert!(
            sums[0] == 0 && (1..len).all(|i| sums[i] == sums[i - 1] + counts[i - 1]),
            "{len} counts"
        );
    }
}

#[test]
fn the_sort_is_stable() {
    let device = Device::preferred().unwrap();
    for (len, bound) in [
        (1, 1),
        (33, 2),
        (4096, 256),
        (4097, 257),
        (70_000, 70_000),
        (30_000, 1 << 25),
    ] {
        let keys = draws(len, bound);
        let pairs = Context::run(device.default_stream().unwrap(), [], |cx| {
            let sorted = sort::stable(cx, cx.upload(&keys)?.view(), bound)?;
            Ok(cx
                .download(sorted.keys.view())?
                .into_iter()
                .zip(cx.download(sorted.partners.view())?))
        });
        let pairs = pairs.unwrap();
        let mut expected: Vec<_> = keys.into_iter().zip(0..).collect();
        expected.sort_unstable();
        assert!(pairs.eq(expected), "{len} keys below {bound}");
    }
}
