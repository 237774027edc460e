//! Calls take effect in the order they were made, across streams and threads.

use std::thread;

use ashlar::{
    BsrMatrix, BsrShape, Buffer, Operation, SparseMatrix, SpmvOptions, SpmvPlan, Stream, spmv,
};

use crate::support::shapes::Sample;
use crate::support::{Random, buffer, device};

/// Moves every element of x up by one block of two, around the end.
pub fn rotation(block_rows: usize) -> BsrMatrix<f32> {
    let offsets: Vec<_> = (0..=block_rows as i32).collect();
    let columns: Vec<_> = (0..block_rows)
        .map(|row| ((row + 1) % block_rows) as i32)
        .collect();
    let shape = BsrShape::new(block_rows, block_rows, 2, 2);
    BsrMatrix::from_slices(
        device(),
        shape,
        &offsets,
        &columns,
        &[1.0, 0.0, 0.0, 1.0].repeat(block_rows),
    )
    .unwrap()
}

#[test]
fn a_chain_of_calls_that_are_never_awaited_holds() {
    for (block_rows, stream_count) in [(200_000, 3), (200_000, 1), (3000, 1)] {
        let a = rotation(block_rows);
        let streams: Vec<_> = (0..stream_count)
            .map(|_| Stream::new(device()).unwrap())
            .collect();
        let mut expected: Vec<_> = (0..a.rows()).map(|i| i as f32).collect();
        let mut x = buffer(&expected);
        let mut y = Buffer::zeros(device(), a.rows()).unwrap();
        for step in 0..60 {
            let stream = |turn: usize| Some(&streams[(step + turn) % stream_count]);
            spmv(&a, &x, &y, 1.0, 0.0, Operation::None, stream(0)).unwrap();
            if step % 10 == 9 {
                x.clear(stream(1)).unwrap();
                x.copy_from(&y, stream(2)).unwrap();
            } else {
                std::mem::swap(&mut x, &mut y);
            }
        }
        expected.rotate_left(120);
        assert!(
            x.to_vec().unwrap() == expected,
            "{block_rows} rows on {stream_count} streams"
        );
    }
}

#[test]
fn dropped_memory_is_not_reused_under_queued_work() {
    let a = rotation(200_000);
    let stream = Stream::new(device()).unwrap();
    let x = buffer(&vec![1.0; a.cols()]);
    let y = Buffer::zeros(device(), a.rows()).unwrap();
    for _ in 0..50 {
        spmv(&a, &x, &y, 1.0, 1.0, Operation::None, Some(&stream)).unwrap();
    }
    drop((a, x, stream));
    let _reuse = buffer(&vec![f32::NAN; y.len()]);
    assert!(y.to_vec().unwrap().iter().all(|&value| value == 50.0));
}

#[test]
fn threads_share_a_matrix_and_a_plan() {
    let sample = Sample::<f64>::uneven(&mut Random(8));
    let a = sample.upload();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let sample = &sample;
    let a = &a;
    let plan = &plan;
    thread::scope(|scope| {
        for seed in 0..6 {
            scope.spawn(move || {
                let stream = (seed % 3 > 0).then(|| Stream::new(device()).unwrap());
                let x = Random(seed).integers::<f64>(a.cols());
                let expected = sample.times(&x);
                let x = buffer(&x);
                let y = Buffer::zeros(device(), a.rows()).unwrap();
                for _ in 0..10 {
                    plan.execute(&x, &y, 2.0, 0.0, stream.as_ref()).unwrap();
                    // The same offsets again, which makes every cached analysis stale.
                    a.row_offsets()
                        .copy_from_host(&sample.offsets, stream.as_ref())
                        .unwrap();
                    spmv(a, &x, &y, -1.0, 1.0, Operation::None, stream.as_ref()).unwrap();
                    assert_eq!(y.to_vec().unwrap(), expected);
                }
            });
        }
    });
}
