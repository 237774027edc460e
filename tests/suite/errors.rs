//! Bad arguments and bad structure give errors that name them, and leave everything usable.

use ashlar::{BlockOrder, BsrMatrix, BsrShape, CsrMatrix, Operation, SpmvOptions, SpmvPlan, spmv};

use crate::support::{assert_fails, buffer, device, multiply_into, product};

#[test]
fn constructors_check_sizes() {
    let offsets = buffer(&[0, 1, 2]);
    let columns = buffer(&[0, 1]);
    let values = buffer(&[1.0f32; 8]);
    let bsr = |rows, cols, height, width, count| {
        BsrMatrix::new(
            BsrShape::new(rows, cols, height, width),
            &offsets,
            &columns,
            &values,
            count,
        )
    };
    bsr(2, 2, 2, 2, None).unwrap();
    assert_fails(bsr(0, 2, 2, 2, None), "block_rows is 0");
    assert_fails(bsr(2, 1 << 31, 2, 2, None), "block_cols is 2147483648");
    assert_fails(bsr(2, 2, 0, 2, None), "row_block_dim is 0");
    assert_fails(bsr(2, 2, 2, usize::MAX, None), "col_block_dim is");
    assert_fails(
        bsr(3, 2, 2, 2, None),
        "row_offsets has 3 elements, but needs 4",
    );
    assert_fails(
        bsr(2, 2, 1, 1, Some(3)),
        "col_indices has 2 elements, but needs 3",
    );
    assert_fails(bsr(2, 2, 2, 3, None), "values has 8 elements, but needs 12");
    assert_fails(
        CsrMatrix::new(2, 2, &offsets, &columns, &values, None),
        "col_indices has 2 elements, but needs 8",
    );
    assert_fails(
        CsrMatrix::from_slices(device(), 1, 1, &[0, -1], &[], &[0f32; 0]),
        "row_offsets[1] is -1",
    );
    assert_fails(
        CsrMatrix::from_slices(device(), 1, 1, &[0, 2], &[0, 0], &[1f32]),
        "values has 1 elements",
    );
}

#[test]
fn the_first_offender_is_named_and_nothing_is_written() {
    const ROWS: usize = 200_000;
    let good_offsets: Vec<_> = (0..=ROWS as i32).collect();
    let offsets = buffer(&good_offsets);
    let columns = buffer(&vec![0; ROWS]);
    let values = buffer(&vec![2.0; ROWS]);
    let a = CsrMatrix::new(ROWS, 3, &offsets, &columns, &values, None).unwrap();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let (x, y) = (buffer(&[1.0; 3]), buffer(&vec![7.0; ROWS]));
    let cases: [(_, &[(usize, i32)], _); 8] = [
        (
            &offsets,
            &[(0, 1)],
            "row_offsets[0] is 1, but offsets must start at 0",
        ),
        (&offsets, &[(0, -1)], "row_offsets[0] is -1"),
        (
            &offsets,
            &[(150_000, 3), (65_536, 9)],
            "row_offsets[65536] is 9, but offsets must not decrease",
        ),
        (
            &offsets,
            &[(5, i32::MAX), (6, i32::MIN)],
            "row_offsets[6] is -2147483648",
        ),
        (
            &offsets,
            &[(ROWS, ROWS as i32 + 1)],
            "the last offset must be the number of stored entries, 200000",
        ),
        (
            &offsets,
            &[(ROWS, ROWS as i32 - 1)],
            "row_offsets[200000] is 199999",
        ),
        (
            &columns,
            &[(ROWS - 1, 3)],
            "col_indices[199999] is 3, which is out of range for 3 columns",
        ),
        (
            &columns,
            &[(190_000, i32::MAX), (70_000, -1)],
            "col_indices[70000] is -1",
        ),
    ];
    for (target, edits, message) in cases {
        let before = target.to_vec().unwrap();
        for &(index, value) in edits {
            target
                .slice(index, 1)
                .unwrap()
                .copy_from_host(&[value], None)
                .unwrap();
        }
        assert_fails(multiply_into(&a, &x, &y), message);
        assert_fails(plan.execute(&x, &y, 1.0, 0.0, None), message);
        assert_fails(SpmvPlan::new(&a, &SpmvOptions::default()), message);
        assert_fails(a.to_bsr(2, 2, BlockOrder::RowMajor), message);
        assert_fails(a.transpose(), message);
        assert_fails(a.suggest_block_size(), message);
        assert_eq!(y.to_vec().unwrap(), vec![7.0; ROWS]);
        target.copy_from_host(&before, None).unwrap();
        assert_eq!(product(&a, &[1.0; 3]), vec![2.0; ROWS]);
    }
    plan.execute(&x, &y, 1.0, 0.0, None).unwrap();
    assert_eq!(y.to_vec().unwrap(), vec![2.0; ROWS]);
}

#[test]
fn operands_must_fit_and_lie_apart() {
    let a = BsrMatrix::from_slices(
        device(),
        BsrShape::new(1, 1, 2, 3),
        &[0, 1],
        &[0],
        &[1.0; 6],
    )
    .unwrap();
    let all = buffer(&[1.0; 8]);
    let part = |offset, len| all.slice(offset, len).unwrap();
    assert_fails(
        multiply_into(&a, &part(0, 2), &part(4, 2)),
        "x has 2 elements, but needs 3",
    );
    assert_fails(
        multiply_into(&a, &part(0, 3), &part(4, 1)),
        "y has 1 elements, but needs 2",
    );
    assert_fails(multiply_into(&a, &all, &all), "y overlaps x");
    assert_fails(multiply_into(&a, &part(0, 3), &part(2, 2)), "y overlaps x");
    assert_fails(
        multiply_into(&a, &all, &a.values().slice(4, 2).unwrap()),
        "y overlaps the matrix's values",
    );
    assert_fails(
        spmv(
            &a,
            &part(0, 2),
            &part(3, 2),
            1.0,
            0.0,
            Operation::Transpose,
            None,
        ),
        "y has 2 elements, but needs 3",
    );
    multiply_into(&a, &all, &part(3, 2)).unwrap();
    assert_eq!(
        all.to_vec().unwrap(),
        [1.0, 1.0, 1.0, 3.0, 3.0, 1.0, 1.0, 1.0]
    );
}
