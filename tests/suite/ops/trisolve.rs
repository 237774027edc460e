//! Triangular solves. Each test picks a whole-number solution, so its right-hand side and every
//! step are exact.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::{
    BlockOrder, BsrShape, Complex64, CsrMatrix, Diagonal, Operation, Scalar, SparseMatrix,
    Triangle, Triangular, spsm, spsv,
};

use crate::ops::spmm::{assert_same, laid_out, random_dense, view};
use crate::support::oracle::Dense;
use crate::support::shapes::{self, Sample};
use crate::support::{Random, assert_fails, buffer, device, for_each_scalar, nan, require_gpu};

fn systems() -> impl Iterator<Item = Triangular> + Clone {
    let operations = [
        Operation::None,
        Operation::Transpose,
        Operation::ConjugateTranspose,
    ];
    (0..12).map(move |i| {
        Triangular::new(
            [Triangle::Lower, Triangle::Upper][i % 2],
            [Diagonal::NonUnit, Diagonal::Unit][i / 2 % 2],
            operations[i / 4],
        )
    })
}

/// A square matrix with unsorted and repeated columns, and further blocks that make its diagonal 2,
/// or 2i if it can.
fn square<T: Scalar>(
    block @ (height, width, order): (usize, usize, BlockOrder),
    lengths: &[usize],
    random: &mut Random,
) -> Sample<T> {
    let block_rows = (lengths.len()..)
        .find(|rows| rows * height % width == 0)
        .unwrap();
    let shape =
        BsrShape::new(block_rows, block_rows * height / width, height, width).with_order(order);
    let mut sample = Sample {
        shape,
        offsets: vec![0],
        columns: Vec::new(),
        values: Vec::new(),
    };
    for row in 0..block_rows {
        let own = row * height / width..=((row + 1) * height - 1) / width;
        sample.columns.extend(
            (0..lengths.get(row).copied().unwrap_or(1))
                .map(|_| random.below(shape.block_cols) as i32),
        );
        sample.columns.extend(own.map(|column| column as i32));
        sample.offsets.push(sample.columns.len() as i32);
    }
    sample.values = Sample::<T>::new(block, &[sample.columns.len()], random).values;
    let (rows, columns, _) = sample.triplets();
    let mut is_set = vec![false; block_rows * height];
    let two = T::from_complex(if T::from_complex(Complex64::I).is_zero() {
        2.0.into()
    } else {
        2.0 * Complex64::I
    });
    for i in (0..rows.len()).filter(|&i| rows[i] == columns[i]) {
        sample.values[i] = if std::mem::replace(&mut is_set[rows[i] as usize], true) {
            T::zero()
        } else {
            two
        };
    }
    sample
}

/// It thins the solution until the right-hand side is exact in `T`.
fn check<T: Scalar>(
    a: &dyn SparseMatrix<T>,
    oracle: &Dense,
    system: Triangular,
    n: usize,
    random: &mut Random,
    what: &str,
) {
    let stored = |r: usize, c: usize| match system.triangle {
        _ if r == c && system.diagonal == Diagonal::Unit => Complex64::ONE,
        Triangle::Lower if c > r => Complex64::ZERO,
        Triangle::Upper if c < r => Complex64::ZERO,
        _ => oracle.at(r, c),
    };
    let entry = |r, c| match system.operation {
        Operation::None => stored(r, c),
        Operation::Transpose => stored(c, r),
        _ => stored(c, r).conj(),
    };
    let size = oracle.rows;
    let mut x = random_dense::<T>(oracle.rows, n, random);
    let b = loop {
        let b = Dense::from_fn(size, n, |r, j| {
            (0..size)
                .map(|k| entry(r, k) * x.at(k, j))
                .sum::<Complex64>()
                / 2.0
        });
        if (0..size * n)
            .all(|i| T::from_complex(b.at(i / n, i % n)).to_complex() == b.at(i / n, i % n))
        {
            break b;
        }
        let kept: Vec<_> = (0..size).map(|_| random.below(2) as f64).collect();
        x = Dense::from_fn(size, n, |r, j| x.at(r, j) * kept[r]);
    };
    let way = random.below(4);
    let (c, whole) = view::<T>(&Dense::from_fn(size, n, |_, _| nan()), way);
    spsm(
        a,
        &view(&b, random.below(4)).0,
        &c,
        T::Sum::from_complex(2.0.into()),
        system,
        None,
    )
    .unwrap();
    assert_same(
        whole.to_vec().unwrap(),
        laid_out(&x, way),
        &format!("{what}, {system:?}, n = {n}"),
    );
}

fn every_shape_is_solved<T: Scalar>() {
    let mut random = Random(210);
    let mut systems = systems().cycle();
    for block in shapes::blocks().filter(|block| {
        block.0.max(block.1) <= 300 && (block.0 * block.1 < 1000 || block.0 == block.1)
    }) {
        let lists = shapes::row_lengths(if block.0 * block.1 == 1 {
            300
        } else {
            100 / block.0.max(block.1) + 2
        });
        let pick = random.below(lists.len());
        for (_, (name, lengths)) in lists
            .iter()
            .enumerate()
            .filter(|(i, _)| block.0 * block.1 == 1 || *i == pick)
        {
            let sample = square::<T>(block, lengths, &mut random);
            let a = sample.upload();
            let oracle = sample.dense();
            for system in systems.by_ref().take(if block.0 * block.1 == 1 {
                12
            } else {
                1 + random.below(2)
            }) {
                check(
                    &a,
                    &oracle,
                    system,
                    1 + random.below(3),
                    &mut random,
                    &format!("{name}, {block:?}"),
                );
            }
        }
    }
}
for_each_scalar!(every_shape_is_solved);

#[test]
fn every_format_is_solved() {
    let mut random = Random(211);
    for (block, lengths) in [
        ((3, 3, ColumnMajor), vec![4; 30]),
        ((1, 1, RowMajor), [vec![2; 300], vec![900]].concat()),
    ] {
        let sample = square::<Complex64>(block, &lengths, &mut random);
        for (a, system) in sample
            .in_every_format()
            .iter()
            .zip(systems().cycle().step_by(5))
        {
            check(a, &sample.dense(), system, 2, &mut random, "formats");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_every_format() {
    require_gpu();
    every_format_is_solved();
}

/// Row i has 1 on its diagonal and -1 at each of these distances to either side.
fn banded(size: i32, distances: &[i32]) -> CsrMatrix<f64> {
    let near = |row: i32| {
        distances
            .iter()
            .flat_map(move |distance| [row - distance, row + distance])
            .chain([row])
    };
    let entries = (0..size).flat_map(|row| {
        near(row)
            .filter(|column| (0..size).contains(column))
            .map(move |column| (row, column))
    });
    let (rows, columns): (Vec<_>, Vec<_>) = entries.unzip();
    let values: Vec<_> = rows
        .iter()
        .zip(&columns)
        .map(|(row, column)| if row == column { 1.0 } else { -1.0 })
        .collect();
    CsrMatrix::from_triplets(
        device(),
        size as usize,
        size as usize,
        &rows,
        &columns,
        &values,
    )
    .unwrap()
}

#[test]
fn a_chain_of_a_million_rows_and_wide_levels_are_solved() {
    const SIZE: usize = 1_000_000;
    let ones = buffer(&vec![1.0; SIZE]);
    let y = buffer(&vec![0.0; SIZE]);
    for distance in [1, 40_000] {
        let a = banded(SIZE as i32, &[distance as i32]);
        for system in systems().take(2) {
            spsv(&a, &ones, &y, 1.0, system, None).unwrap();
            let expected = |row| {
                1 + if system.triangle == Triangle::Lower {
                    row
                } else {
                    SIZE - 1 - row
                } / distance
            };
            assert!(
                y.to_vec()
                    .unwrap()
                    .into_iter()
                    .eq((0..SIZE).map(|row| expected(row) as f64))
            );
        }
    }
}

#[test]
fn a_nan_reaches_only_the_rows_that_need_it() {
    let a = banded(100, &[2]);
    let y = buffer(&[0.0; 100]);
    // All its bits are set, as are those of an unknown that a GPU has not found yet.
    let x = buffer(&[&[f64::from_bits(u64::MAX)], &[1.0; 99][..]].concat());
    for system in systems().step_by(2).take(2) {
        spsv(&a, &x, &y, 1.0, system, None).unwrap();
        assert!(
            y.to_vec()
                .unwrap()
                .iter()
                .enumerate()
                .all(|(row, y)| y.is_nan() == (row % 2 == 0))
        );
    }
}

#[test]
fn the_diagonal_is_checked_and_the_analysis_follows_the_matrix() {
    let a =
        CsrMatrix::from_triplets(device(), 3, 3, &[0, 1, 2], &[0, 0, 2], &[1.0, 2.0, 0.0]).unwrap();
    let (x, y) = (buffer(&[1.0; 3]), buffer(&[7.0; 3]));
    let solve = |number| {
        spsv(&a, &x, &y, 1.0, systems().nth(number).unwrap(), None).map(|()| y.to_vec().unwrap())
    };
    assert_fails(solve(0), "the diagonal entry of row 1 is missing");
    assert_eq!(y.to_vec().unwrap(), [7.0; 3]);
    assert_eq!(solve(2).unwrap(), [1.0, -1.0, 1.0]);
    a.col_indices().copy_from_host(&[0, 1], None).unwrap();
    assert_fails(solve(4), "the diagonal entry of row 2 is zero");
    a.values().copy_from_host(&[1.0, 2.0, 4.0], None).unwrap();
    assert_eq!(
        [solve(0).unwrap(), solve(4).unwrap()],
        [[1.0, 0.5, 0.25]; 2]
    );
    a.values().copy_from_host(&[0.0], None).unwrap();
    assert_fails(solve(0), "row 0 is zero");
    assert_fails(
        spsv(&a, &x, &x, 1.0, Triangular::default(), None),
        "y overlaps x",
    );
    let wide = CsrMatrix::from_triplets(device(), 2, 3, &[], &[], &[]).unwrap();
    assert_fails(
        spsv(&wide, &x, &y, 1.0, Triangular::default(), None),
        "is 2 x 3, but must be square",
    );
    spsv(
        &CsrMatrix::from_triplets(device(), 0, 0, &[], &[], &[]).unwrap(),
        &x,
        &y,
        1.0,
        Triangular::default(),
        None,
    )
    .unwrap();
}
