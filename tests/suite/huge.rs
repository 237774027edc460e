//! Matrices with more than 2^31 values.

use ashlar::{BsrMatrix, BsrShape, Buffer, f16};

use crate::support::{buffer, device, product};

#[test]
#[ignore = "needs 5 GB of memory"]
fn values_past_two_to_the_31_are_reached() {
    let values = Buffer::zeros(device(), (1 << 31) + 1024).unwrap();
    let ones = buffer(&vec![f16::ONE; 1 << 20]);
    for offset in (0..1 << 31)
        .step_by(ones.len())
        .chain([values.len() - ones.len()])
    {
        values
            .slice(offset, ones.len())
            .unwrap()
            .copy_from(&ones, None)
            .unwrap();
    }
    // The last value differs, so an index that wrapped would show.
    values
        .slice(values.len() - 1, 1)
        .unwrap()
        .copy_from_host(&[f16::from_f32(2.0)], None)
        .unwrap();
    // One shape for each of the GPU's kernels.
    for (height, width, in_row) in [
        (32, 32, 1),
        (8, 8, 16),
        (2, 512, 1),
        (8, 128, 1),
        (128, 8, 0),
    ] {
        let blocks = values.len() / (height * width);
        let rows = if in_row == 0 { 1 } else { (1 << 21) + 1 };
        let offsets: Vec<_> = (0..=rows)
            .map(|row| (row * (blocks / rows)) as i32)
            .collect();
        let columns = Buffer::zeros(device(), blocks).unwrap();
        let a = BsrMatrix::new(
            BsrShape::new(rows, 1, height, width),
            &buffer(&offsets),
            &columns,
            &values,
            None,
        )
        .unwrap();
        // Scaled so that the sum of the one giant row stays finite.
        let scale = if in_row == 0 { 1.0 / 1024.0 } else { 1.0 };
        let y = product(&a, &vec![f16::from_f32(scale); width]);
        let sum = (blocks / rows * width) as f32;
        assert!(
            y[..y.len() - 1]
                .iter()
                .all(|&value| value == f16::from_f32(sum * scale)),
            "{height}x{width}"
        );
        assert_eq!(
            y[y.len() - 1],
            f16::from_f32((sum + 1.0) * scale),
            "{height}x{width}"
        );
    }
}

#[test]
#[ignore = "takes billions of steps"]
fn a_count_of_triangles_passes_32_bits() {
    crate::graph::triangles::ALGORITHMS
        .into_iter()
        .for_each(crate::graph::triangles::check_complete_graph);
}
