//! Assembly in batches.

use ashlar::{AssemblyPlan, BlockOrder, BsrShape, Scalar};

use crate::support::{Random, assert_fails, bits, buffer, device, for_each_scalar};

const TRIPLETS: usize = 3000;

/// Some triplets are skipped, and a tenth of them meet in one block.
fn plan<T: Scalar>(shape: BsrShape, random: &mut Random) -> AssemblyPlan<T> {
    let mut index = |triplet: usize| {
        if triplet.is_multiple_of(10) {
            3
        } else {
            random.below(21) as i32 - 1
        }
    };
    let rows = Vec::from_iter((0..TRIPLETS).map(&mut index));
    let columns = Vec::from_iter((0..TRIPLETS).map(&mut index));
    AssemblyPlan::new(device(), shape, &rows, &columns).unwrap()
}

fn in_batches<T: Scalar>(plan: &AssemblyPlan<T>, blocks: &[T], batch: usize) -> Vec<T> {
    let size = blocks.len() / TRIPLETS;
    plan.clear(None).unwrap();
    for (number, values) in blocks.chunks(batch * size).enumerate() {
        match number % 2 {
            0 => plan.add(number * batch, &buffer(values), None),
            _ => plan.add_from_host(number * batch, values, None),
        }
        .unwrap();
    }
    plan.matrix().values().to_vec().unwrap()
}

fn batches_add_up_to_the_whole<T: Scalar>() {
    let mut random = Random(350);
    for (height, width, order) in [
        (1, 1, BlockOrder::RowMajor),
        (3, 2, BlockOrder::ColumnMajor),
    ] {
        let plan = plan::<T>(
            BsrShape::new(20, 20, height, width).with_order(order),
            &mut random,
        );
        let blocks = random.integers::<T>(TRIPLETS * height * width);
        plan.assemble_from_host(&blocks).unwrap();
        let whole = plan.matrix().values().to_vec().unwrap();
        for batch in [37, 1024, TRIPLETS] {
            assert!(
                in_batches(&plan, &blocks, batch) == whole,
                "batches of {batch}"
            );
        }
    }
}
for_each_scalar!(batches_add_up_to_the_whole);

#[test]
fn the_bits_do_not_depend_on_the_batches() {
    let mut random = Random(351);
    let plan = plan::<f32>(BsrShape::new(20, 20, 3, 3), &mut random);
    let blocks = random.fractions(9 * TRIPLETS);
    let [first, second] = [41, 2000].map(|batch| bits(&in_batches(&plan, &blocks, batch)));
    assert!(first == second);
}

#[test]
fn a_batch_that_does_not_fit_is_refused_and_adds_nothing() {
    let plan =
        AssemblyPlan::<f64>::new(device(), BsrShape::new(1, 1, 2, 1), &[0, 0], &[0, 0]).unwrap();
    plan.add_from_host(0, &[1.0, 2.0], None).unwrap();
    plan.add_from_host(2, &[], None).unwrap();
    assert_fails(plan.add_from_host(0, &[1.0; 3], None), "blocks");
    assert_fails(plan.add(1, &buffer(&[1.0; 4]), None), "the plan has 2");
    assert_fails(
        plan.add_from_host(usize::MAX, &[1.0; 2], None),
        "the plan has 2",
    );
    assert_eq!(plan.matrix().values().to_vec().unwrap(), [1.0, 2.0]);
}
