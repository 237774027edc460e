//! Transposes of symmetric patterns, which a GPU makes without a sort.

use ashlar::{BlockOrder, Operation, SpmvPlan};

use super::{mesh, mesh_of_side, plan_for, unsymmetric};
use crate::support::{Random, buffer, check_plan, options};

#[test]
fn a_symmetric_pattern_is_transposed_with_its_values() {
    let mut entries = mesh::<f64>(1, false).with_values(unsymmetric);
    let x = Random(10).integers::<f64>(entries.cols);
    let transposing = options(|options| options.operation = Operation::Transpose);
    for _ in 0..2 {
        let a = entries.upload();
        let exact = entries.times(&x, true);
        check_plan(
            &plan_for(&a.transpose().unwrap()),
            &buffer(&x),
            &exact,
            "the transpose",
        );
        check_plan(
            &SpmvPlan::new(&a, &transposing).unwrap(),
            &buffer(&x),
            &exact,
            "a plan",
        );
        // Then one entry has no twin.
        let last_row = entries.offsets[entries.cols - 1] as usize;
        entries.columns[last_row] = 0;
    }
    let entries = mesh_of_side::<f64>(44, 2, false).with_values(unsymmetric);
    let x = Random(11).integers::<f64>(entries.cols);
    let exact = entries.times(&x, true);
    let blocks = entries
        .upload()
        .to_bsr(2, 2, BlockOrder::ColumnMajor)
        .unwrap();
    check_plan(
        &plan_for(&blocks.transpose().unwrap()),
        &buffer(&x),
        &exact,
        "blocks",
    );
    check_plan(
        &SpmvPlan::new(&blocks, &transposing).unwrap(),
        &buffer(&x),
        &exact,
        "a plan on blocks",
    );
    check_plan(
        &SpmvPlan::new(&entries.upload(), &transposing).unwrap(),
        &buffer(&x),
        &exact,
        "found blocks",
    );
}
