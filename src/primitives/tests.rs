//! The scan and the sort against the standard library, on the preferred device.

use super::{scan, sort};
use crate::device::{Device, RawBuffer, Use, Work};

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
        let buffer = RawBuffer::upload(device, &counts).unwrap();
        scan::exclusive(
            &Work::begin(device.default_stream().unwrap(), [Use::write(&buffer)]).unwrap(),
            &buffer,
            len,
        )
        .unwrap();
        let sums = buffer.to_vec::<i32>().unwrap();
        assert!(sums[0] == 0 && (1..len).all(|i| sums[i] == sums[i - 1] + counts[i - 1]), "{len} counts");
    }
}

#[test]
fn the_sort_is_stable() {
    let device = Device::preferred().unwrap();
    for (len, bound) in [(1, 1), (33, 2), (4096, 256), (4097, 257), (70_000, 70_000), (30_000, 1 << 25)] {
        let keys = draws(len, bound);
        let buffer = RawBuffer::upload(device, &keys).unwrap();
        let work = Work::begin(device.default_stream().unwrap(), [Use::read(&buffer)]).unwrap();
        let sorted = sort::stable(&work, &buffer, len, bound).unwrap();
        let mut expected: Vec<_> = keys.into_iter().zip(0..).collect();
        expected.sort_unstable();
        let pairs =
            sorted.keys.to_vec::<i32>().unwrap().into_iter().zip(sorted.order.to_vec::<i32>().unwrap());
        assert!(pairs.eq(expected), "{len} keys below {bound}");
    }
}
