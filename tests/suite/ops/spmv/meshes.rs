//! Plans on the matrices of meshes, which are multiplied in subdomains.

use std::cmp::Ordering;

use ashlar::{
    Backend, BlockOrder, Buffer, Complex64, IterativeSolver, IterativeSolverOptions, KrylovMethod,
    Operation, Preconditioner, Scalar, SolveStatus, SparseMatrix, SpmvOptions, SpmvPlan,
};

use super::repacking::Entries;
use crate::support::allocations::ALLOCATIONS;
use crate::support::exact::relative_residual;
use crate::support::{
    Random, assert_fails, bits, buffer, check_plan, device, for_each_solvable, options, require_gpu,
};

const HALF: &str = "half storage";
const WHOLE: &str = "as the columns are scattered";

/// Linear tetrahedra on a cube of nodes, just large enough for subdomains. `scrambles` numbers them
/// at random.
pub fn mesh<T: Scalar>(unknowns: usize, scrambles: bool) -> Entries<T> {
    let nodes = match (unknowns, device().backend()) {
        (1, _) => 150_000,
        (_, Backend::Cuda) => 4_700_000 / (unknowns * unknowns * size_of::<T>()),
        _ => 160_000 / (unknowns * unknowns),
    };
    let side = (nodes as f64).cbrt() as usize + 2;
    mesh_of_side(side, unknowns, scrambles)
}

fn mesh_of_side<T: Scalar>(side: usize, unknowns: usize, scrambles: bool) -> Entries<T> {
    let nodes = side.pow(3);
    let places = match scrambles {
        true => Random(5).permutation(nodes),
        false => Vec::from_iter(0..nodes),
    };
    let mut numbers = vec![0; nodes];
    for (number, &place) in places.iter().enumerate() {
        numbers[place] = number;
    }
    let entries = Entries::new(nodes * unknowns, nodes * unknowns, |row, _| {
        let place = places[row / unknowns];
        let at = [place / side / side, place / side % side, place % side];
        let mut neighbours = vec![row / unknowns];
        for (axes, sign) in (1..8).flat_map(|axes| [(axes, 1), (axes, -1)]) {
            let moved =
                [0, 1, 2].map(|axis| at[axis].wrapping_add_signed(sign * (axes >> axis & 1)));
            if moved.iter().all(|&coordinate| coordinate < side) {
                neighbours.push(numbers[(moved[0] * side + moved[1]) * side + moved[2]]);
            }
        }
        neighbours.sort_unstable();
        let columns = neighbours
            .iter()
            .flat_map(|node| node * unknowns..(node + 1) * unknowns);
        columns.collect()
    });
    entries.with_values(hermitian(1))
}

/// Small whole numbers, whose sums are exact.
pub fn hermitian(seed: usize) -> impl Fn(usize, usize) -> Complex64 {
    move |row, column| {
        let mut random = Random((row.min(column) << 24 ^ row.max(column) ^ seed << 50) as u64);
        random.below(1);
        let [re, im] = [(); 2].map(|()| random.below(7) as f64 - 3.0);
        Complex64::new(re, im * (column.cmp(&row) as i32) as f64)
    }
}

fn symmetric(row: usize, column: usize) -> Complex64 {
    hermitian(2)(row.min(column), row.max(column))
}

pub fn unsymmetric(row: usize, column: usize) -> Complex64 {
    hermitian(usize::from(row < column))(row, column)
}

#[track_caller]
fn assert_says<T>(plan: &SpmvPlan<T>, expected: &str) {
    let description = format!("{plan:?}");
    assert!(description.contains(expected), "{description}");
}

fn check<T: Scalar>(plan: &SpmvPlan<T>, entries: &Entries<T>) {
    let x = Random(6).integers::<T>(entries.cols);
    check_plan(plan, &buffer(&x), &entries.times(&x, false), "a mesh");
}

fn plan_for<T: Scalar>(a: &impl SparseMatrix<T>) -> SpmvPlan<T> {
    SpmvPlan::new(a, &SpmvOptions::default()).unwrap()
}

fn times<T: Scalar>(plan: &SpmvPlan<T>, x: &[T]) -> Vec<T> {
    let y = Buffer::zeros(device(), x.len()).unwrap();
    plan.execute(&buffer(x), &y, T::one().widen(), T::zero().widen(), None)
        .unwrap();
    y.to_vec().unwrap()
}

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

#[test]
fn long_solves_repeat_and_meet_the_tolerance_on_the_whole_matrix() {
    let pattern = mesh::<f64>(1, true);
    let degrees = Vec::from_iter(
        pattern
            .offsets
            .windows(2)
            .map(|ends| f64::from(ends[1] - ends[0] - 1)),
    );
    let is_fixed = |row: usize| row.is_multiple_of(5000);
    let mut options = IterativeSolverOptions::default();
    options.method = KrylovMethod::ConjugateGradient;
    options.preconditioner = Preconditioner::Jacobi;
    options.tolerance = Some(1e-10);
    let b = Vec::from_iter((0..pattern.cols).map(|row| f64::from(!is_fixed(row))));
    let a = pattern.with_values(|_, _| Complex64::ONE).upload();
    let solver = IterativeSolver::new(&a, &options, None).unwrap();
    // Fixed unknowns lose their rows, and at first their columns too. Mirroring would spoil the second.
    for keeps_columns in [false, true] {
        let entries = mesh::<f64>(1, true).with_values(|row, column| match row == column {
            true if is_fixed(row) => 1e30.into(),
            true => degrees[row].into(),
            false if is_fixed(row) || is_fixed(column) && !keeps_columns => Complex64::ZERO,
            false => (-1.0 - f64::from(row < column) * f64::EPSILON).into(),
        });
        a.values().copy_from_host(&entries.values, None).unwrap();
        solver.refresh().unwrap();
        let [first, second] = [(); 2].map(|()| {
            let x = Buffer::zeros(device(), b.len()).unwrap();
            let result = solver.solve(&buffer(&b), &x).unwrap();
            assert!(
                result.status == SolveStatus::Converged && result.iterations > 150,
                "{result:?}"
            );
            x.to_vec().unwrap()
        });
        let fresh = Buffer::zeros(device(), b.len()).unwrap();
        IterativeSolver::new(&a, &options, None)
            .unwrap()
            .solve(&buffer(&b), &fresh)
            .unwrap();
        assert!(fresh.to_vec().unwrap() == first);
        assert!(first == second && relative_residual(&a, &b, &first) <= 1e-10);
    }
}

#[test]
fn a_solver_forgets_half_storage_that_a_new_one_would_not_choose() {
    let laplacian = |row, column| Complex64::from(if row == column { 14.0 } else { -1.0 });
    let mut entries = mesh::<f32>(1, true).with_values(laplacian);
    let a = entries.upload();
    let mut options = IterativeSolverOptions::default();
    options.method = KrylovMethod::ConjugateGradient;
    options.tolerance = Some(0.0);
    options.max_iterations = 132;
    let b = buffer(&Random(13).fractions(a.rows()));
    let solution = |solver: &IterativeSolver<f32>| {
        let x = Buffer::zeros(device(), a.rows()).unwrap();
        assert!(solver.solve(&b, &x).unwrap().iterations > 128);
        bits(&x.to_vec().unwrap())
    };
    let reused = IterativeSolver::new(&a, &options, None).unwrap();
    solution(&reused);

    // It looks for a pair that crosses between subdomains, and that new plans sample.
    let spacing = a.rows().div_ceil(1024) | 1;
    let is_half = |plan: &SpmvPlan<f32>| plan.description().contains(HALF);
    let splits_plans = |&row: &usize| {
        a.values().copy_from_host(&entries.values, None).unwrap();
        let earlier = plan_for(&a);
        let last = entries.offsets[row + 1] as usize - 1;
        entries.values[last] += 0.125;
        a.values().copy_from_host(&entries.values, None).unwrap();
        entries.values[last] -= 0.125;
        earlier.refresh().unwrap();
        is_half(&earlier) && !is_half(&plan_for(&a))
    };
    (0..40).map(|k| k * spacing).find(splits_plans).unwrap();
    assert!(solution(&reused) == solution(&IterativeSolver::new(&a, &options, None).unwrap()));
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
