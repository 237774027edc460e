//! Planned products in subdomains.

use std::cmp::Ordering;

use ashlar::{Backend, BlockOrder, Complex64, Operation, Scalar, SparseMatrix, SpmvPlan};

use super::{
    Entries, HALF, WHOLE, assert_says, check, mesh, plan_for, symmetric, times, unsymmetric,
};
use crate::support::allocations::ALLOCATIONS;
use crate::support::{
    Random, assert_fails, bits, buffer, check_plan, device, for_each_solvable, options, require_gpu,
};

fn half_storage_follows_new_values<T: Scalar>() {
    for unknowns in 1..=4 {
        let mut entries = mesh::<T>(unknowns, true);
        let a = entries.upload();
        let plan = plan_for(&a);
        assert_says(&plan, HALF);
        check(&plan, &entries);
        let matrix_bytes = 4 * entries.offsets.len() + entries.values.len() * (4 + size_of::<T>());
        assert!(10 * plan.workspace_bytes() <= 7 * matrix_bytes);

        let values: [(&dyn Fn(usize, usize) -> Complex64, _); 3] = [
            (&symmetric, HALF),
            (&unsymmetric, "broke the symmetry"),
            (&symmetric, ""),
        ];
        for (value, expected) in values {
            entries = entries.with_values(value);
            a.values().copy_from_host(&entries.values, None).unwrap();
            check(&plan, &entries);
            assert_says(&plan, expected);
        }
    }
}
for_each_solvable!(half_storage_follows_new_values);

#[test]
fn one_changed_value_is_never_missed() {
    for unknowns in [1, 3] {
        let mut entries = mesh::<f32>(unknowns, true);
        let a = entries.upload();
        let mut random = Random(7);
        for _ in 0..6 {
            a.values().copy_from_host(&entries.values, None).unwrap();
            let earlier = plan_for(&a);
            let entry = random.below(entries.values.len());
            entries.values[entry] += 1.0;
            a.values().copy_from_host(&entries.values, None).unwrap();
            check(&earlier, &entries);
            check(&plan_for(&a), &entries);
            entries.values[entry] -= 1.0;
        }
    }
}

#[test]
fn stored_blocks_of_any_size_and_order_are_halved() {
    let by_rows = BlockOrder::RowMajor;
    let by_columns = BlockOrder::ColumnMajor;
    for (dim, order) in [
        (2, by_columns),
        (3, by_rows),
        (4, by_columns),
        (5, by_rows),
        (6, by_columns),
    ] {
        // Flat, so that few blocks cross between subdomains; and large, so that bytes count.
        let values = if device().backend() == Backend::Cuda {
            9e6
        } else {
            4.4e6
        };
        let side = (values / (5 * dim * dim) as f64).sqrt() as usize;
        let mut entries = Entries::<f64>::new(side * side * dim, side * side * dim, |row, _| {
            let node = row / dim;
            let nodes = [
                node.wrapping_sub(side),
                node.wrapping_sub(1),
                node,
                node + 1,
                node + side,
            ];
            let nodes = nodes.into_iter().filter(|&other| other < side * side);
            nodes
                .flat_map(|other| other * dim..(other + 1) * dim)
                .collect()
        })
        .with_values(symmetric);
        let a = entries.upload().to_bsr(dim, dim, order).unwrap();
        let plan = plan_for(&a);
        // As single entries, 5x5 blocks would take too much of the matrix's memory.
        assert_says(&plan, if dim == 5 { "" } else { HALF });
        check(&plan, &entries);
        entries = entries.with_values(unsymmetric);
        let changed = entries.upload().to_bsr(dim, dim, order).unwrap();
        a.values().copy_from(&changed.values(), None).unwrap();
        check(&plan, &entries);
    }
}

#[test]
fn irregular_patterns_are_multiplied_as_they_are_stored() {
    let regular = mesh::<f64>(1, true);
    let changed = |change: &dyn Fn(usize, &mut Vec<usize>)| {
        let entries = Entries::<f64>::new(regular.cols, regular.cols, |row, _| {
            let stored = regular.offsets[row] as usize..regular.offsets[row + 1] as usize;
            let mut columns = Vec::from_iter(regular.columns[stored].iter().map(|&c| c as usize));
            change(row, &mut columns);
            columns
        });
        entries.with_values(symmetric)
    };
    let is_rare = |row: usize| row % 9001 == 77;
    let is_cut_off = |node: usize| node.is_multiple_of(40);
    // Rare rows repeat their entries on one side of the diagonal.
    let with_repeats = |side: Ordering| {
        changed(&|row, columns| {
            let repeats = columns.clone().into_iter();
            columns.extend(repeats.filter(|c| is_rare(row) && c.cmp(&row) == side));
        })
    };
    // The CPU finds twins only in sorted rows.
    let if_unsorted = if device().backend() == Backend::Cuda {
        HALF
    } else {
        WHOLE
    };
    let cases = [
        (changed(&|_, columns| columns.reverse()), if_unsorted),
        // Empty rows, and rows with only a diagonal.
        (
            changed(&|row, columns| {
                columns.retain(|&c| !is_cut_off(row) && !is_cut_off(c) || c == row && row % 80 == 0)
            }),
            HALF,
        ),
        (changed(&|row, columns| columns.retain(|&c| c != row)), HALF),
        // Entries with no twin, and repeated entries.
        (
            changed(&|row, columns| columns.retain(|&c| !is_rare(row) || c >= row)),
            WHOLE,
        ),
        (
            changed(&|row, columns| columns.retain(|&c| !is_rare(row) || c <= row)),
            WHOLE,
        ),
        (with_repeats(Ordering::Less), WHOLE),
        (with_repeats(Ordering::Greater), WHOLE),
        // The longest row that subdomains take, and one that is longer.
        (
            changed(&|row, columns| {
                columns.extend(
                    (columns.len()..255)
                        .filter(|_| is_rare(row))
                        .map(|k| 500 * k),
                )
            }),
            "subdomain",
        ),
        (
            changed(&|row, columns| {
                columns.extend(
                    (columns.len()..256)
                        .filter(|_| is_rare(row))
                        .map(|k| 500 * k),
                )
            }),
            "tile(s)",
        ),
        (mesh(1, true).with_values(unsymmetric), WHOLE),
    ];
    for (entries, expected) in cases {
        let plan = plan_for(&entries.upload());
        check(&plan, &entries);
        assert_says(&plan, expected);
    }
}

/// Some nodes are tied to their neighbours' neighbours too, as the corners of quadratic elements are.
fn with_long_rows() -> Entries<f32> {
    let linear = mesh::<f32>(1, true);
    let neighbours = |node: usize| {
        let stored = linear.offsets[node] as usize..linear.offsets[node + 1] as usize;
        linear.columns[stored].iter().map(|&column| column as usize)
    };
    let is_corner = |node: usize| node.is_multiple_of(61);
    let entries = Entries::new(linear.cols, linear.cols, |row, _| {
        let far = neighbours(row).flat_map(neighbours);
        let far = far.filter(|&node| is_corner(row) || is_corner(node));
        let mut columns = Vec::from_iter(neighbours(row).chain(far));
        columns.sort_unstable();
        columns.dedup();
        columns
    });
    entries.with_values(symmetric)
}

#[test]
fn rows_of_very_different_lengths_are_halved() {
    let entries = with_long_rows();
    let plan = plan_for(&entries.upload());
    assert_says(&plan, HALF);
    check(&plan, &entries);
}

#[test]
fn a_run_allocates_nothing() {
    let a = mesh::<f32>(2, true).upload();
    let plan = plan_for(&a);
    assert_says(&plan, HALF);
    let [x, y] = [(); 2].map(|()| buffer(&vec![1.0; a.rows()]));
    // The first run in a process may look up the driver's functions.
    plan.execute(&x, &y, 1.0, 0.0, None).unwrap();
    let before = ALLOCATIONS.get();
    plan.execute(&x, &y, 1.0, 0.5, None).unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
}

/// The bits of a product in subdomains, whose sums depend on their order.
pub fn long_result() -> Vec<[u64; 2]> {
    let a = mesh::<f32>(1, true).upload();
    bits(&times(&plan_for(&a), &Random(12).fractions(a.cols())))
}

#[test]
fn an_infinity_reaches_only_the_rows_that_store_its_column() {
    for unknowns in 1..=4 {
        let entries = mesh::<f64>(unknowns, true);
        let plan = plan_for(&entries.upload());
        assert_says(&plan, HALF);
        let mut x = vec![1.0; entries.cols];
        x.iter_mut().step_by(997).for_each(|x| *x = f64::INFINITY);
        for (found, exact) in times(&plan, &x).into_iter().zip(entries.times(&x, false)) {
            assert!(found == exact.re || found.is_nan() && exact.re.is_nan());
        }
    }
}

#[test]
fn separate_plans_give_the_same_bits() {
    let a = mesh::<f32>(1, true).upload();
    // Its products underflow to -0.
    let tiny = mesh::<f32>(1, true)
        .with_values(|row, column| (-1e-30 * (1 + usize::from(row < column)) as f64).into());
    for (a, x) in [
        (&a, Random(8).fractions(a.cols())),
        (&tiny.upload(), vec![1e-30; a.cols()]),
    ] {
        let first = bits(&times(&plan_for(a), &x));
        for _ in 0..3 {
            assert!(bits(&times(&plan_for(a), &x)) == first);
        }
    }
}

fn a_declared_matrix_is_its_own_adjoint<T: Scalar>() {
    let entries = mesh::<T>(1, true);
    let a = entries.upload();
    let by_columns = a.to_csc().unwrap();
    let x = Random(9).integers::<T>(entries.cols);
    let exact = entries.times(&x, false);
    let conjugated = Vec::from_iter(x.iter().map(|x| T::from_complex(x.to_complex().conj())));
    let transposed = Vec::from_iter(
        entries
            .times(&conjugated, false)
            .iter()
            .map(Complex64::conj),
    );
    for (operation, exact) in [
        (Operation::None, &exact),
        (Operation::Transpose, &transposed),
        (Operation::ConjugateTranspose, &exact),
    ] {
        let declared =
            options(|options| (options.symmetric, options.operation) = (true, operation));
        let plan = SpmvPlan::new(&a, &declared).unwrap();
        check_plan(&plan, &buffer(&x), exact, "CSR");
        if operation != Operation::Transpose {
            assert_says(&plan, "as declared");
            assert!(!plan.description().contains("transposed"), "{plan:?}");
        }
        check_plan(
            &SpmvPlan::new(&by_columns, &declared).unwrap(),
            &buffer(&x),
            exact,
            "CSC",
        );
    }
}
for_each_solvable!(a_declared_matrix_is_its_own_adjoint);

#[test]
fn a_declaration_accepts_rounding_but_not_an_oblong_matrix() {
    let rounded = |row, column| {
        symmetric(row, column)
            * if row < column {
                1.0 + f64::EPSILON
            } else {
                1.0
            }
    };
    let entries = mesh::<f64>(1, true).with_values(rounded);
    let declared = options(|options| options.symmetric = true);
    assert_says(&plan_for(&entries.upload()), WHOLE);
    let plan = SpmvPlan::new(&entries.upload(), &declared).unwrap();
    assert_says(&plan, HALF);
    let x = vec![1.0; entries.cols];
    for (found, exact) in times(&plan, &x).into_iter().zip(entries.times(&x, false)) {
        assert!((found - exact.re).abs() < 1e-13);
    }
    let oblong = Entries::<f64>::new(2, 3, |row, _| vec![row]).upload();
    assert_fails(SpmvPlan::new(&oblong, &declared), "square");
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_subdomains() {
    require_gpu();
    for entries in [
        mesh::<f32>(1, true),
        mesh(3, true),
        with_long_rows(),
        mesh(1, true).with_values(unsymmetric),
    ] {
        let plan = plan_for(&entries.upload());
        assert_says(&plan, "subdomain");
        check(&plan, &entries);
    }
}
