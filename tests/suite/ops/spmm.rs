//! Products with dense matrices: SpMM and SDDMM.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::{
    Buffer, Complex64, CsrMatrix, DenseLayout, DenseView, Operation, Scalar, SparseMatrix,
    SpmmOptions, SpmmPlan, bf16, f16, sddmm, spmm,
};

use crate::support::oracle::Dense;
use crate::support::shapes::{self, Sample};
use crate::support::{
    Random, assert_fails, bits, buffer, device, for_each_scalar, nan, require_gpu,
};

const WIDTHS: [usize; 9] = [1, 2, 3, 7, 8, 31, 32, 33, 513];
const FACTORS: [[Complex64; 2]; 2] = [
    [Complex64::ONE, Complex64::ZERO],
    [Complex64::new(2.0, 1.0), Complex64::new(-3.0, 2.0)],
];

pub fn random_dense<T: Scalar>(rows: usize, cols: usize, random: &mut Random) -> Dense {
    let values = random.integers::<T>(rows * cols);
    Dense::from_fn(rows, cols, |r, c| values[r * cols + c].to_complex())
}

/// The values of a matrix in one of four ways: in either layout, tight, or unaligned with NaNs
/// between its lines.
pub fn laid_out<T: Scalar>(dense: &Dense, way: usize) -> Vec<T> {
    let (lines, length) = if way.is_multiple_of(2) {
        (dense.rows, dense.cols)
    } else {
        (dense.cols, dense.rows)
    };
    let at = |line, along| {
        T::from_complex(if way.is_multiple_of(2) {
            dense.at(line, along)
        } else {
            dense.at(along, line)
        })
    };
    let line = |line| {
        (0..length)
            .map(move |along| at(line, along))
            .chain(vec![nan(); way / 2 * 3])
    };
    vec![nan(); way / 2]
        .into_iter()
        .chain((0..lines).flat_map(line))
        .chain([nan()])
        .collect()
}

pub fn view<T: Scalar>(dense: &Dense, way: usize) -> (DenseView<T>, Buffer<T>) {
    let whole = buffer(&laid_out(dense, way));
    let layout = [DenseLayout::RowMajor, DenseLayout::ColumnMajor][way % 2];
    let stride = [dense.cols, dense.rows][way % 2] + way / 2 * 3;
    (
        DenseView::new(
            &whole.slice(way / 2, whole.len() - way / 2).unwrap(),
            dense.rows,
            dense.cols,
            layout,
            Some(stride),
        )
        .unwrap(),
        whole,
    )
}

#[track_caller]
pub fn assert_same<T: Scalar>(found: Vec<T>, expected: Vec<T>, what: &str) {
    let [found, expected] = [found, expected].map(|values| {
        bits(
            &values
                .into_iter()
                .map(|value| value + T::zero())
                .collect::<Vec<_>>(),
        )
    });
    assert_eq!(
        found
            .iter()
            .zip(&expected)
            .position(|(found, expected)| found != expected),
        None,
        "{what}"
    );
}

/// Checks one product in layouts and with factors that `random` picks.
fn check_spmm<T: Scalar>(
    a: &dyn SparseMatrix<T>,
    oracle: &Dense,
    operation: Operation,
    n: usize,
    random: &mut Random,
    what: &str,
) {
    let (rows, inner) = if operation == Operation::None {
        (oracle.rows, oracle.cols)
    } else {
        (oracle.cols, oracle.rows)
    };
    let entry = |r, k| match operation {
        Operation::None => oracle.at(r, k),
        Operation::Transpose => oracle.at(k, r),
        _ => oracle.at(k, r).conj(),
    };
    let [alpha, beta] = FACTORS[random.below(2)].map(T::Sum::from_complex);
    let ways = [random.below(4), random.below(4)];
    let b = random_dense::<T>(inner, n, random);
    let c = random_dense::<T>(rows, n, random);
    let expected = Dense::from_fn(rows, n, |r, j| {
        alpha.to_complex()
            * (0..inner)
                .map(|k| entry(r, k) * b.at(k, j))
                .sum::<Complex64>()
            + beta.to_complex() * c.at(r, j)
    });
    let start = if beta.to_complex() == Complex64::ZERO {
        Dense::from_fn(rows, n, |_, _| nan())
    } else {
        c
    };
    let (c, whole) = view(&start, ways[1]);
    spmm(a, &view(&b, ways[0]).0, &c, alpha, beta, operation, None).unwrap();
    assert_same(
        whole.to_vec().unwrap(),
        laid_out(&expected, ways[1]),
        &format!("{what}, {operation:?}, n = {n}, ways {ways:?}"),
    );
}

fn spmm_on_every_shape<T: Scalar>() {
    let mut random = Random(100);
    let mut widths = WIDTHS.into_iter().cycle();
    for block in shapes::blocks() {
        let size = block.0 * block.1;
        let lists = shapes::row_lengths(if size == 1 { 2000 } else { 4000 / size / 3 + 2 });
        let pick = random.below(lists.len());
        for (_, (name, lengths)) in lists
            .iter()
            .enumerate()
            .filter(|(i, _)| size <= 4 || *i == pick)
        {
            let sample = Sample::<T>::new(block, lengths, &mut random);
            let a = sample.upload();
            let oracle = sample.dense();
            for operation in [
                Operation::None,
                [Operation::Transpose, Operation::ConjugateTranspose][random.below(2)],
            ] {
                let n = widths
                    .find(|n| n * oracle.rows * oracle.cols < 4_000_000 || *n == 1)
                    .unwrap();
                check_spmm(
                    &a,
                    &oracle,
                    operation,
                    n,
                    &mut random,
                    &format!("{name}, {block:?}"),
                );
            }
        }
    }
}
for_each_scalar!(spmm_on_every_shape);

fn check_widths<T: Scalar>(
    blocks: &[(usize, usize, ashlar::BlockOrder)],
    lengths: &[usize],
    widths: &[usize],
) {
    let mut random = Random(101);
    for &block in blocks {
        let sample = Sample::<T>::new(block, lengths, &mut random);
        let a = sample.upload();
        let oracle = sample.dense();
        widths.iter().for_each(|&n| {
            check_spmm(
                &a,
                &oracle,
                Operation::None,
                n,
                &mut random,
                &format!("{block:?}"),
            )
        });
    }
}

#[test]
fn every_width_on_short_and_cut_rows() {
    let squares = [1, 2, 3, 4, 6, 8].map(|block_dim| (block_dim, block_dim, RowMajor));
    check_widths::<f32>(&squares, &[3, 0, 65, 700, 1], &WIDTHS);
    check_widths::<f64>(&squares, &[3, 0, 65, 700, 1], &WIDTHS);
}

#[test]
fn blocks_that_suit_tensor_cores() {
    let blocks = [
        (16, 16),
        (32, 32),
        (64, 64),
        (48, 16),
        (128, 48),
        (32, 48),
        (64, 96),
    ]
    .map(|(height, width)| [(height, width, RowMajor), (height, width, ColumnMajor)]);
    check_widths::<f16>(blocks.as_flattened(), &[3, 0, 14, 1], &[7, 8, 33, 128, 137]);
    check_widths::<bf16>(blocks.as_flattened(), &[9], &[31, 513]);
    check_widths::<f16>(blocks.as_flattened(), &[2, 5], &[256]);
    check_widths::<f64>(&blocks.as_flattened()[..8], &[3, 0, 14, 1], &[8, 33, 137]);
    // With a strip for every multiprocessor, thread blocks are at their widest.
    check_widths::<f16>(
        &[(64, 64, RowMajor), (16, 16, ColumnMajor)],
        &[1; 140],
        &[512],
    );
}

#[test]
fn floats_are_rounded_to_tf32_only_on_request() {
    let mut random = Random(105);
    for block in [
        (16, 16, RowMajor),
        (32, 32, ColumnMajor),
        (64, 48, RowMajor),
    ] {
        let mut sample = Sample::<f32>::new(block, &[3, 0, 9], &mut random);
        let whole = sample.dense();
        let n = 137;
        // TF32 rounds this factor to 1.
        sample
            .values
            .iter_mut()
            .for_each(|value| *value *= 1.0 + 1.0 / 8192.0);
        let a = sample.upload();
        let exact = sample.dense();
        let b = Dense::from_fn(whole.cols, n, |r, c| {
            if (r + 5 * c) % 61 == 0 {
                Complex64::ONE
            } else {
                Complex64::ZERO
            }
        });
        for allow_tf32 in [false, true] {
            let mut options = SpmmOptions::default();
            options.allow_tf32 = allow_tf32;
            let plan = SpmmPlan::new(&a, &options).unwrap();
            let c = view::<f32>(&Dense::from_fn(whole.rows, n, |_, _| nan()), 3);
            plan.execute(&view(&b, 0).0, &c.0, 1.0, 0.0, None).unwrap();
            let rounds = plan.description().contains("tensor cores");
            assert!(allow_tf32 || !rounds);
            let a = if rounds { &whole } else { &exact };
            let expected = Dense::from_fn(a.rows, n, |r, j| {
                (0..a.cols).map(|k| a.at(r, k) * b.at(k, j)).sum()
            });
            assert_same(
                c.1.to_vec().unwrap(),
                laid_out(&expected, 3),
                &format!("{block:?}, {allow_tf32}"),
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_spmm() {
    require_gpu();
    check_widths::<f16>(
        &[(1, 1, RowMajor), (16, 16, ColumnMajor), (64, 16, RowMajor)],
        &[3, 70],
        &[8, 9],
    );
    check_widths::<f16>(&[(64, 64, RowMajor)], &[7], &[256]);
    check_widths::<f64>(&[(32, 32, RowMajor)], &[7], &[33]);
}

fn every_format_multiplies_and_samples<T: Scalar>() {
    let mut random = Random(102);
    let mut widths = [0].into_iter().chain(WIDTHS).cycle();
    for block in [(1, 1, RowMajor), (3, 2, RowMajor), (2, 5, ColumnMajor)] {
        for (name, lengths) in shapes::row_lengths(if block.0 == 1 { 600 } else { 60 }) {
            let mut sample = Sample::<T>::new(block, &lengths, &mut random);
            let oracle = sample.dense();
            let operation = [Operation::None, Operation::ConjugateTranspose][random.below(2)];
            sample
                .in_every_format()
                .iter()
                .for_each(|a| check_spmm(a, &oracle, operation, 4, &mut random, name));

            let k = widths.next().unwrap();
            let [alpha, beta] = FACTORS[random.below(2)].map(T::Sum::from_complex);
            let a = random_dense::<T>(oracle.rows, k, &mut random);
            let b = random_dense::<T>(k, oracle.cols, &mut random);
            let dots = Dense::from_fn(oracle.rows, oracle.cols, |r, c| {
                (0..k).map(|i| a.at(r, i) * b.at(i, c)).sum()
            });
            let sampled = |r: i32, c: i32, old: T| {
                let old = if beta.to_complex() == Complex64::ZERO {
                    Complex64::ZERO
                } else {
                    old.to_complex()
                };
                T::from_complex(
                    alpha.to_complex() * dots.at(r as usize, c as usize) + beta.to_complex() * old,
                )
            };
            if beta.to_complex() == Complex64::ZERO {
                sample.values.fill(nan());
            }
            let (rows, columns, values) = sample.triplets();
            let bsr = sample.upload();
            let mut run = |c: &dyn SparseMatrix<T>| {
                sddmm(
                    &view(&a, random.below(4)).0,
                    &view(&b, random.below(4)).0,
                    c,
                    alpha,
                    beta,
                    None,
                )
                .unwrap();
            };
            let csr = bsr.to_csr().unwrap();
            let csc = csr.to_csc().unwrap();
            let coo = csr.to_coo().unwrap();
            run(&bsr);
            assert_same(
                bsr.values().to_vec().unwrap(),
                (0..values.len())
                    .map(|i| sampled(rows[i], columns[i], values[i]))
                    .collect(),
                name,
            );
            let rows = coo.row_indices().to_vec().unwrap();
            let columns = coo.col_indices().to_vec().unwrap();
            let values = coo.values().to_vec().unwrap();
            [&csr as &dyn SparseMatrix<T>, &csc, &coo]
                .into_iter()
                .for_each(run);
            for found in [csr.values(), csc.to_csr().unwrap().values(), coo.values()] {
                assert_same(
                    found.to_vec().unwrap(),
                    (0..coo.nnz())
                        .map(|i| sampled(rows[i], columns[i], values[i]))
                        .collect(),
                    name,
                );
            }
        }
    }
}
for_each_scalar!(every_format_multiplies_and_samples);

#[test]
fn a_plan_repeats_to_the_bit_in_any_layout_and_follows_its_matrix() {
    let mut random = Random(103);
    let mut options = SpmmOptions::default();
    options.operation = Operation::Transpose;
    let a = Sample::<f32>::uneven(&mut random).upload();
    let plan = SpmmPlan::new(&a, &options).unwrap();
    let values = random.fractions(a.rows() * 8);
    let b = Dense::from_fn(a.rows(), 8, |r, c| values[r * 8 + c].to_complex());
    let c = view::<f32>(&Dense::from_fn(a.cols(), 8, |_, _| nan()), 0);
    for _ in 0..2 {
        a.values()
            .copy_from_host(&random.fractions(a.values().len()), None)
            .unwrap();
        spmm(
            &a,
            &view(&b, 0).0,
            &c.0,
            1.0,
            0.0,
            Operation::Transpose,
            None,
        )
        .unwrap();
        let first = bits(&c.1.to_vec().unwrap());
        for way in 0..4 {
            plan.try_clone()
                .unwrap()
                .execute(&view(&b, way).0, &c.0, 1.0, 0.0, None)
                .unwrap();
            assert_eq!(bits(&c.1.to_vec().unwrap()), first);
        }
    }
    a.col_indices().copy_from_host(&[7], None).unwrap();
    assert_fails(
        plan.execute(&view(&b, 0).0, &c.0, 1.0, 0.0, None),
        "col_indices[0] is 7",
    );
}

#[test]
fn dense_operands_are_checked_and_may_be_empty() {
    let a = CsrMatrix::from_triplets(device(), 2, 3, &[0], &[1], &[1.0]).unwrap();
    let dense = |rows, cols| view::<f64>(&Dense::from_fn(rows, cols, |_, _| Complex64::ONE), 1).0;
    let run =
        |b: &DenseView<f64>, c: &DenseView<f64>| spmm(&a, b, c, 1.0, 0.0, Operation::None, None);
    assert_fails(
        run(&dense(2, 4), &dense(2, 4)),
        "b is 2 x 4, but must be 3 x 4",
    );
    assert_fails(
        run(&dense(3, 4), &dense(2, 5)),
        "c is 2 x 5, but must be 2 x 4",
    );
    let b = dense(3, 4);
    assert_fails(
        run(
            &b,
            &DenseView::new(&b.buffer(), 2, 4, DenseLayout::RowMajor, None).unwrap(),
        ),
        "c overlaps b",
    );
    assert_fails(
        sddmm(&dense(2, 4), &dense(5, 3), &a, 1.0, 0.0, None),
        "b is 5 x 3, but must be 4 x 3",
    );
    run(&dense(3, 0), &dense(2, 0)).unwrap();
    let no_columns = CsrMatrix::<f64>::from_triplets(device(), 2, 0, &[], &[], &[]).unwrap();
    check_spmm(
        &no_columns,
        &Dense::from_fn(2, 0, |_, _| Complex64::ZERO),
        Operation::None,
        4,
        &mut Random(104),
        "no columns",
    );
}
