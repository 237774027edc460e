//! Plans and cached analyses: when they renew, and what they cost.

use ashlar::{BlockOrder, Buffer, CsrMatrix, SparseMatrix, SpmvOptions, SpmvPlan, Stream};

use crate::support::allocations::ALLOCATIONS;
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, buffer, device, multiply_into, options, product};

fn plan_product(plan: &SpmvPlan<f64>, x: &[f64], rows: usize) -> Vec<f64> {
    let y = Buffer::zeros(device(), rows).unwrap();
    plan.execute(&buffer(x), &y, 1.0, 0.0, None).unwrap();
    y.to_vec().unwrap()
}

/// Two matrices of equal sizes whose tiles differ.
fn rivals() -> (Sample<f64>, Sample<f64>, Vec<f64>) {
    let mut random = Random(5);
    let block = (2, 2, BlockOrder::RowMajor);
    let even = Sample::new(block, &[20; 1000], &mut random);
    let uneven = Sample::new(block, &[vec![1; 999], vec![19_001]].concat(), &mut random);
    (even, uneven, random.integers(14))
}

#[test]
fn writes_through_the_library_renew_calls_and_plans() {
    let (even, uneven, x) = rivals();
    let a = even.upload();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let clone = plan.try_clone().unwrap();
    for sample in [&even, &uneven, &even] {
        a.row_offsets()
            .copy_from(&buffer(&sample.offsets), None)
            .unwrap();
        a.col_indices()
            .copy_from_host(&sample.columns, None)
            .unwrap();
        a.values().copy_from_host(&sample.values, None).unwrap();
        assert_eq!(product(&a, &x), sample.times(&x));
        assert_eq!(plan_product(&plan, &x, a.rows()), sample.times(&x));
        assert_eq!(plan_product(&clone, &x, a.rows()), sample.times(&x));
    }
}

#[test]
fn unseen_writes_reach_plain_calls_at_once_and_plans_on_refresh() {
    let (even, uneven, x) = rivals();
    let a = even.upload();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    assert_eq!(product(&a, &x), even.times(&x));
    let offsets = a.row_offsets();
    assert!(!offsets.is_exposed());
    // SAFETY: the matrix outlives the alias, and every copy through it waits.
    let alias = unsafe { Buffer::wrap(device(), offsets.expose(), offsets.len()) }.unwrap();
    assert!(offsets.is_exposed() && alias.is_exposed());

    alias.copy_from_host(&uneven.offsets, None).unwrap();
    let expected = Sample {
        offsets: uneven.offsets,
        ..even
    }
    .times(&x);
    assert_eq!(product(&a, &x), expected);
    plan.refresh().unwrap();
    assert_eq!(plan_product(&plan, &x, a.rows()), expected);

    alias.copy_from_host(&[0, -4], None).unwrap();
    let y = Buffer::zeros(device(), a.rows()).unwrap();
    assert_fails(multiply_into(&a, &buffer(&x), &y), "row_offsets[1] is -4");
    assert_fails(plan.refresh(), "row_offsets[1] is -4");
    assert_fails(
        plan.execute(&buffer(&x), &y, 1.0, 0.0, None),
        "row_offsets[1] is -4",
    );
}

#[test]
fn buffers_may_be_filled_after_the_matrix_is_made_and_dropped_before_the_plan() {
    let offsets = buffer(&[9, 9]);
    let columns = buffer(&[9]);
    let values = buffer(&[0.0]);
    let a = CsrMatrix::new(1, 1, &offsets, &columns, &values, None).unwrap();
    offsets.copy_from_host(&[0, 1], None).unwrap();
    columns.clear(None).unwrap();
    values.copy_from_host(&[4.0], None).unwrap();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    drop((a, offsets, columns, values));
    assert_eq!(plan_product(&plan, &[2.0], 1), [8.0]);
    assert!(plan.description().starts_with("1x1 blocks of f64"));
}

#[test]
fn a_plan_holds_under_two_percent_of_its_matrix() {
    for block_dim in [1, 2, 3, 8, 11, 32] {
        for (name, lengths) in shapes::row_lengths(200_000 / (block_dim * block_dim)) {
            let sample = Sample::<f32>::new(
                (block_dim, block_dim, BlockOrder::RowMajor),
                &lengths,
                &mut Random(6),
            );
            let bytes = 4 * (sample.offsets.len() + sample.columns.len() + sample.values.len());
            let held = SpmvPlan::new(&sample.upload(), &options(|options| options.repack = false))
                .unwrap()
                .workspace_bytes();
            assert!(
                held <= 1024 || held * 50 < bytes,
                "{held} of {bytes} bytes for {name}, block_dim {block_dim}"
            );
        }
    }
}

#[test]
fn running_a_plan_allocates_nothing() {
    let a = Sample::<f64>::uneven(&mut Random(7)).upload();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let stream = Stream::new(device()).unwrap();
    assert!(plan.description().contains("cut rows"), "{plan:?}");
    let x = buffer(&vec![1.0; a.cols()]);
    let y = buffer(&vec![0.0; a.rows()]);
    // The first runs in a process start the worker threads, or look up the driver's functions.
    for stream in [Some(&stream), None] {
        plan.execute(&x, &y, 1.0, 0.0, stream).unwrap();
    }
    let before = ALLOCATIONS.get();
    assert!(before > 0);
    for round in 0..200 {
        plan.execute(&x, &y, 1.0, 0.5, (round % 3 == 0).then_some(&stream))
            .unwrap();
    }
    assert_eq!(ALLOCATIONS.get(), before);
}
