//! Fixed unknowns whose values change.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::{Buffer, Complex64, CsrMatrix, DirichletConditions, Scalar, SparseMatrix};

use crate::solvers::krylov::{small, sparse};
use crate::support::{Random, assert_fails, buffer, for_each_scalar, product};

const SIZE: usize = 6;
const UNKNOWNS: [i32; 3] = [4, 1, 4];

fn column<T: Scalar>(a: &dyn SparseMatrix<T>, number: usize) -> Vec<T> {
    let unit = buffer(&Vec::from_iter(
        (0..SIZE).map(|i| if i == number { T::one() } else { T::zero() }),
    ));
    let y = buffer(&[T::zero(); SIZE]);
    ashlar::spmv(
        a,
        &unit,
        &y,
        num_traits::one(),
        num_traits::zero(),
        ashlar::Operation::None,
        None,
    )
    .unwrap();
    y.to_vec().unwrap()
}

fn new_values_give_the_right_load_in_every_format<T: Scalar>() {
    let mut random = Random(50);
    let mut entries = random.integers::<T>(SIZE * SIZE);
    entries
        .iter_mut()
        .step_by(SIZE + 1)
        .for_each(|diagonal| *diagonal = T::from_complex(5.0.into()));
    let entry = |r: usize, c: usize| entries[r * SIZE + c];
    let is_fixed = |i: usize| UNKNOWNS.contains(&(i as i32));
    let csr = || sparse::<T>(SIZE, |r, c| entry(r, c).to_complex());
    let formats: [Box<dyn SparseMatrix<T>>; 5] = [
        Box::new(csr()),
        Box::new(csr().to_csc().unwrap()),
        Box::new(csr().to_coo().unwrap()),
        Box::new(csr().to_bsr(2, 2, RowMajor).unwrap()),
        Box::new(csr().to_bsr(3, 2, ColumnMajor).unwrap()),
    ];
    for a in formats {
        let mass = csr();
        let conditions = DirichletConditions::new(&*a, &UNKNOWNS, None).unwrap();
        conditions.eliminate(&mass, T::one(), None).unwrap();
        for c in 0..SIZE {
            let expected = |diagonal: T| {
                Vec::from_iter((0..SIZE).map(|r| match is_fixed(r) || is_fixed(c) {
                    true if r == c => diagonal,
                    true => T::zero(),
                    false => entry(r, c),
                }))
            };
            assert_eq!(column(&*a, c), expected(entry(c, c)));
            assert_eq!(column(&mass, c), expected(T::one()));
        }
        for _ in 0..3 {
            let values = random.integers::<T>(3);
            let load = random.integers::<T>(SIZE);
            let rhs = buffer(&load);
            conditions.apply(&values, &rhs, None).unwrap();
            let expected = (0..SIZE).map(|r| match r {
                1 => entry(1, 1) * values[1],
                4 => entry(4, 4) * values[2],
                _ => load[r] - entry(r, 1) * values[1] - entry(r, 4) * values[2],
            });
            assert_eq!(rhs.to_vec().unwrap(), Vec::from_iter(expected));
        }
    }
}
for_each_scalar!(new_values_give_the_right_load_in_every_format);

#[test]
fn a_matrix_that_was_assembled_again_must_be_refreshed_and_no_other_may_be() {
    for is_exposed in [false, true] {
        let a = small([[2.0, -1.0], [-1.0, 2.0]]);
        let conditions = DirichletConditions::new(&a, &[0], None).unwrap();
        let load = |value: f64| {
            let rhs = buffer(&[0.0; 2]);
            conditions
                .apply(&[value], &rhs, None)
                .and_then(|()| rhs.to_vec())
        };
        let values = match is_exposed {
            // SAFETY: the matrix outlives the wrapper, and every call on either waits.
            true => unsafe { Buffer::wrap(a.values().device(), a.values().expose(), 4) }.unwrap(),
            false => a.values(),
        };
        assert_fails(conditions.refresh(None), "assemble the matrix again");
        assert_eq!(load(3.0).unwrap(), [6.0, 3.0]);
        values
            .copy_from_host(&[2.0, -2.0, -2.0, 4.0], None)
            .unwrap();
        assert_fails(load(3.0), "refresh them first");
        conditions.refresh(None).unwrap();
        assert_eq!(load(3.0).unwrap(), [6.0, 6.0]);
    }
}

#[test]
fn a_zero_diagonal_becomes_a_typical_one_and_bad_lists_change_nothing() {
    let a = small([[9.0, 1.0, 0.0], [1.0, -7e9, 0.0], [0.0, 0.0, -7e9]]);
    a.values().copy_from_host(&[0.0], None).unwrap();
    assert_fails(
        DirichletConditions::new(&a, &[0, 3], None),
        "unknowns has 3 at 1",
    );
    assert_eq!(product(&a, &[1.0; 3]), [1.0, 1.0 - 7e9, -7e9]);
    let conditions = DirichletConditions::new(&a, &[0], None).unwrap();
    assert_eq!(product(&a, &[1.0; 3]), [-7e9; 3]);
    assert_fails(
        conditions.apply(&[], &buffer(&[0.0; 3]), None),
        "values has 0 elements, but must have 1",
    );
    assert_fails(
        conditions.apply(&[1.0], &buffer(&[0.0; 4]), None),
        "rhs has 4 elements",
    );
    assert_fails(
        conditions.eliminate(&a, 1.0, None),
        "other overlaps the matrix's values",
    );
    assert_fails(
        conditions.eliminate(&small([[1.0]]), 1.0, None),
        "other has 1 rows",
    );

    let hollow: CsrMatrix<f64> = sparse(3, |r, c| Complex64::from(f64::from(r != c)));
    assert_fails(
        DirichletConditions::new(&hollow, &[1], None),
        "stores no diagonal value for the fixed unknown 1",
    );
    assert_fails(
        conditions.eliminate(&hollow, 1.0, None),
        "other stores no diagonal value",
    );
    conditions.eliminate(&hollow, 0.0, None).unwrap();
    assert_eq!(product(&hollow, &[1.0; 3]), [0.0, 1.0, 1.0]);

    let rhs = buffer(&[1.0, 2.0, 3.0]);
    DirichletConditions::new(&hollow, &[], None)
        .unwrap()
        .apply(&[], &rhs, None)
        .unwrap();
    assert_eq!(rhs.to_vec().unwrap(), [1.0, 2.0, 3.0]);
}

#[test]
fn a_second_set_on_one_matrix_is_refused_and_harms_nothing() {
    let chain = || small([[2.0, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 2.0]]);
    let a = chain();
    let assembled = a.values().to_vec().unwrap();
    let load = |conditions: &DirichletConditions<f64>, values: &[f64]| {
        let rhs = buffer(&[0.0; 3]);
        conditions
            .apply(values, &rhs, None)
            .and_then(|()| rhs.to_vec())
    };
    let first = DirichletConditions::new(&a, &[0], None).unwrap();
    assert_fails(DirichletConditions::new(&a, &[7], None), "out of range");
    assert_fails(DirichletConditions::new(&a, &[2], None), "in one set");
    assert_eq!(load(&first, &[1.0]).unwrap(), [2.0, 1.0, 0.0]);
    assert_fails(load(&first, &[f64::MAX]), "overflows");

    drop(first);
    assert_fails(DirichletConditions::new(&a, &[0, 2], None), "in one set");
    a.values().copy_from_host(&assembled, None).unwrap();
    let both = DirichletConditions::new(&a, &[0, 2], None).unwrap();
    assert_eq!(load(&both, &[1.0, 5.0]).unwrap(), [2.0, 6.0, 10.0]);

    let other = chain();
    let rhs = buffer(&[0.0; 3]);
    ashlar::apply_dirichlet(&other, &buffer(&[0]), &buffer(&[1.0]), &rhs, None).unwrap();
    assert_fails(DirichletConditions::new(&other, &[0], None), "in one set");
}
