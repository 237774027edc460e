//! Fails each device allocation of every operation in turn.

use crate::device::faults::{LIVE, SUCCESSES_LEFT};
use crate::*;

/// 3 x 3 blocks on a ring, with one full row and column. It is symmetric and definite.
struct Inputs {
    rows: Vec<i32>,
    columns: Vec<i32>,
    values: Vec<f64>,
    csr: CsrMatrix<f64>,
    bsr: BsrMatrix<f64>,
    /// Unsorted, with repeats.
    coo: CooMatrix<f64>,
    x: Buffer<f64>,
    y: Buffer<f64>,
    stream: Stream,
}

impl Inputs {
    fn new(nodes: i32) -> Result<Self> {
        let device = Device::preferred()?;
        let pairs = (0..nodes).flat_map(|i| {
            [
                (i, (i + 1) % nodes),
                ((i + 1) % nodes, i),
                (0, i),
                (i, 0),
                (i, i),
            ]
        });
        let (rows, columns): (Vec<_>, Vec<_>) = pairs
            .flat_map(|(i, j)| (0..9).map(move |k| (3 * i + k / 3, 3 * j + k % 3)))
            .unzip();
        let values: Vec<_> = rows
            .iter()
            .zip(&columns)
            .map(|(row, column)| {
                if row == column {
                    f64::from(9 * nodes)
                } else {
                    -1.0
                }
            })
            .collect();
        let size = 3 * nodes as usize;
        let csr = CsrMatrix::from_triplets(device, size, size, &rows, &columns, &values)?;
        let [row_buffer, column_buffer] = [
            Buffer::from_slice(device, &rows)?,
            Buffer::from_slice(device, &columns)?,
        ];
        Ok(Self {
            coo: CooMatrix::new(
                size,
                size,
                &row_buffer,
                &column_buffer,
                &Buffer::from_slice(device, &values)?,
                None,
            )?,
            bsr: csr.to_bsr(3, 3, BlockOrder::RowMajor)?,
            x: Buffer::from_slice(device, &values[..4 * size])?,
            y: Buffer::zeros(device, 4 * size)?,
            stream: Stream::new(device)?,
            rows,
            columns,
            values,
            csr,
        })
    }

    fn dense(&self, buffer: &Buffer<f64>) -> Result<DenseView<f64>> {
        DenseView::new(buffer, self.csr.rows(), 4, DenseLayout::ColumnMajor, None)
    }

    /// Keeps a result's first values in y, so that it is compared.
    fn keep(&self, values: Buffer<f64>) -> Result<()> {
        self.y
            .copy_from(&values.slice(0, values.len().min(self.y.len()))?, None)
    }

    fn iterate(&self, method: KrylovMethod, preconditioner: Preconditioner) -> Result<()> {
        let options = IterativeSolverOptions {
            method,
            preconditioner,
            max_iterations: 2,
            ..Default::default()
        };
        IterativeSolver::new(&self.coo, &options, Some(&self.stream))?
            .solve(&self.x, &self.y)
            .map(drop)
    }

    fn count(&self, algorithm: TriangleAlgorithm) -> Result<()> {
        let wide = |ids: &[i32]| ids.iter().map(|&id| i64::from(id)).collect::<Vec<_>>();
        let counter = TriangleCounter::new(self.csr.device(), algorithm);
        counter.set_edges(&wide(&self.rows), &wide(&self.columns))?;
        let counts = [
            counter.count()? as f64,
            counter.clustering_coefficients()?[1],
        ];
        self.y.copy_from_host(&counts, None)
    }
}

type Attempt = fn(&Inputs) -> Result<()>;

const CALLS: &[(&str, Attempt)] = &[
    ("from_triplets", |i| {
        i.keep(
            CsrMatrix::from_triplets(
                i.csr.device(),
                i.csr.rows(),
                i.csr.rows(),
                &i.rows,
                &i.columns,
                &i.values,
            )?
            .values(),
        )
    }),
    ("to_csr", |i| i.keep(i.coo.to_csr()?.values())),
    ("to_csc", |i| i.keep(i.csr.to_csc()?.values())),
    ("to_coo", |i| i.keep(i.csr.to_coo()?.values())),
    ("to_bsr", |i| {
        i.keep(
            i.csr
                .to_bsr(i.csr.suggest_block_size()?.0, 2, BlockOrder::ColumnMajor)?
                .values(),
        )
    }),
    ("transpose", |i| {
        i.keep(i.bsr.transpose()?.to_csr()?.values())
    }),
    ("from_dense", |i| {
        i.keep(CsrMatrix::from_dense(&i.dense(&i.x)?, Some(&i.stream))?.values())
    }),
    ("block_diagonal", |i| {
        block_diagonal(&i.coo, 3, &i.y, Some(&i.stream))
    }),
    ("assembly", |i| {
        let plan = AssemblyPlan::new(
            i.csr.device(),
            BsrShape::new(i.csr.rows(), i.csr.rows(), 1, 1),
            &i.rows,
            &i.columns,
        )?;
        plan.assemble_from_host(&i.values)?;
        apply_dirichlet(
            &plan.matrix(),
            &Buffer::from_slice(i.csr.device(), &[1])?,
            &i.x,
            &i.y,
            Some(&i.stream),
        )
    }),
    ("matrix_market", |i| {
        let mut bytes = Vec::new();
        write_matrix_market(Target::writer(&mut bytes), &i.bsr, &Default::default())?;
        i.keep(read_matrix_market(i.csr.device(), Source::reader(&bytes[..], None))?.values())
    }),
    ("npz", |i| {
        let mut bytes = Vec::new();
        write_npz(Target::writer(&mut bytes), &i.coo, true)?;
        spmv(
            &read_npz(i.csr.device(), Source::reader(&bytes[..], None))?,
            &i.x,
            &i.y,
            1.0,
            0.0,
            Operation::None,
            None,
        )
    }),
    ("edges", |i| {
        i.keep(
            EdgeList::read(
                Source::reader(&b"1 2\n2 9\n"[..], None),
                EdgeListFormat::Auto,
            )?
            .to_csr(i.csr.device(), true)?
            .values(),
        )
    }),
    ("spmv", |i| {
        spmv(
            &i.coo,
            &i.x,
            &i.y,
            1.0,
            1.0,
            Operation::Transpose,
            Some(&i.stream),
        )
    }),
    ("spmv plan", |i| {
        let options = SpmvOptions {
            operation: Operation::Transpose,
            ..Default::default()
        };
        SpmvPlan::new(&i.csr, &options)?
            .try_clone()?
            .execute(&i.x, &i.y, 1.0, 1.0, None)
    }),
    ("spmm", |i| {
        spmm(
            &i.bsr,
            &i.dense(&i.x)?,
            &i.dense(&i.y)?,
            1.0,
            1.0,
            Operation::Transpose,
            Some(&i.stream),
        )
    }),
    ("spmm plan", |i| {
        SpmmPlan::new(&i.coo, &Default::default())?.execute(
            &i.dense(&i.x)?,
            &i.dense(&i.y)?,
            1.0,
            1.0,
            None,
        )
    }),
    ("sddmm", |i| {
        let right = DenseView::new(&i.x, 4, i.csr.rows(), DenseLayout::RowMajor, None)?;
        sddmm(&i.dense(&i.x)?, &right, &i.bsr, 1.0, 1.0, Some(&i.stream))
            .and_then(|()| i.keep(i.bsr.values()))
    }),
    ("spgemm", |i| {
        i.keep(spgemm(&i.csr, &i.csr, 1.0, Some(&i.stream))?.values())
    }),
    ("masked spgemm", |i| {
        i.keep(masked_spgemm(&i.csr, &i.csr, &i.csr, Some(&i.stream))?.values())
    }),
    ("spgemm plan", |i| {
        SpgemmPlan::new(&i.csr, &i.csr)
            .and_then(|plan| plan.execute(2.0, None).and(i.keep(plan.matrix().values())))
    }),
    ("block spgemm", |i| {
        i.keep(spgemm_bsr(&i.bsr, &i.bsr, 1.0, Some(&i.stream))?.values())
    }),
    ("add", |i| {
        i.keep(algebra::add(2.0, &i.coo, 1.0, &i.bsr, Some(&i.stream))?.values())
    }),
    ("sum plan", |i| {
        let plan = algebra::MatrixSum::new(&i.csr, &i.coo)?;
        plan.execute(2.0, 3.0, Some(&i.stream))?;
        i.keep(plan.matrix().to_csr()?.values())
    }),
    ("submatrix", |i| {
        let order = reorder::reverse_cuthill_mckee(&i.bsr, Some(&i.stream))?;
        let labels = reorder::connected_components(&i.coo, Some(&i.stream))?;
        i.keep(algebra::submatrix(&i.coo, &labels[..2], &order, Some(&i.stream))?.values())
    }),
    ("block", |i| {
        let one = algebra::identity(i.csr.device(), 1, Some(&i.stream))?;
        let product = algebra::kronecker(&one, &i.coo, Some(&i.stream))?;
        i.keep(algebra::block(&[&[Some(&product), Some(&i.bsr)]], Some(&i.stream))?.values())
    }),
    ("norms", |i| {
        let norm = algebra::norm(&i.coo, algebra::MatrixNorm::One, Some(&i.stream))?;
        let is_hermitian = algebra::is_hermitian(&i.coo, 0.0, Some(&i.stream))?;
        i.y.copy_from_host(&[norm, is_hermitian.into()], None)
    }),
    ("dense", |i| {
        let gram = Buffer::zeros(i.csr.device(), 16)?;
        let gram = DenseView::new(&gram, 4, 4, DenseLayout::RowMajor, None)?;
        let x = i.dense(&i.x)?;
        dense::multiply_adjoint(&x, &x, &gram, 1.0, 0.0, Some(&i.stream))?;
        dense::multiply(&x, &gram, &i.dense(&i.y)?, 1.0, 0.0, Some(&i.stream))
    }),
    ("triangles", |i| i.count(TriangleAlgorithm::Intersection)),
    ("triangles by spgemm", |i| {
        i.count(TriangleAlgorithm::SpGemm)
    }),
    ("triangles by mask", |i| {
        i.count(TriangleAlgorithm::MaskedSpGemm)
    }),
    ("segments", |i| {
        let offsets = i.csr.row_offsets();
        let values = i.csr.values();
        CsrLightKernel::default().reduce_all_segments(
            &offsets,
            &values,
            &i.y,
            SegmentReduction::Sum,
            Some(&i.stream),
        )
    }),
    ("vectors", |i| {
        vectors::fill(&i.y, vectors::norm(&i.x, Some(&i.stream))?, None)
    }),
    ("spsv", |i| {
        spsv(
            &i.coo,
            &i.x,
            &i.y,
            1.0,
            Triangular::default(),
            Some(&i.stream),
        )
    }),
    ("cg", |i| {
        i.iterate(KrylovMethod::ConjugateGradient, Preconditioner::Jacobi)
    }),
    ("bicgstab", |i| {
        i.iterate(KrylovMethod::BiCgStab, Preconditioner::BlockJacobi)
    }),
    ("gmres", |i| {
        i.iterate(KrylovMethod::Gmres, Preconditioner::Ilu0)
    }),
    ("multigrid", |i| {
        let size = i.csr.rows() as i32;
        let links = (1..size).flat_map(|j| {
            [
                (j, j, 1.1),
                (j - 1, j - 1, 1.0),
                (j, j - 1, -1.0),
                (j - 1, j, -0.9),
            ]
        });
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) = links.collect();
        let size = size as usize;
        let a = CsrMatrix::from_triplets(i.csr.device(), size, size, &rows, &columns, &values)?;
        let multigrid = Multigrid::new(&a, &MultigridOptions::default(), Some(&i.stream))?;
        assert!(multigrid.levels() > 1);
        a.values().copy_from_host(&[2.0], None)?;
        multigrid.refresh()?;
        let (x, y) = (i.dense(&i.x)?, i.dense(&i.y)?);
        multigrid.cycle().apply_to_columns(&x, &y, Some(&i.stream))
    }),
    ("minres", |i| {
        i.iterate(KrylovMethod::Minres, Preconditioner::None)
    }),
    ("columns", |i| {
        let options = IterativeSolverOptions {
            method: KrylovMethod::FlexibleGmres,
            max_iterations: 2,
            ..Default::default()
        };
        let solver = IterativeSolver::new(&i.csr, &options, Some(&i.stream))?;
        let size = i.csr.rows();
        let identity = LinearOperator::from_fn(i.csr.device(), size, size, |x, y, stream| {
            Ok(y.copy_from(x, Some(stream))?)
        })?;
        solver.set_preconditioner(Some(&identity))?;
        solver
            .solve_columns(&i.dense(&i.x)?, &i.dense(&i.y)?)
            .map(drop)
    }),
    ("lobpcg", |i| {
        let options = eigen::EigenOptions {
            preconditioner: Some(LinearOperator::from_matrix(&i.bsr)?),
            max_iterations: 1,
            ..Default::default()
        };
        i.keep(
            eigen::highest(&i.csr, 1, None, &options, Some(&i.stream))?
                .vectors
                .buffer(),
        )
    }),
    ("svd", |i| {
        let options = eigen::EigenOptions {
            max_iterations: 1,
            ..Default::default()
        };
        i.keep(eigen::svd(&i.csr, 1, &options, Some(&i.stream))?.u.buffer())
    }),
    ("least squares", |i| {
        let options = LeastSquaresOptions {
            max_iterations: 2,
            scale_columns: true,
            ..Default::default()
        };
        let [b, x] = [i.x.slice(0, i.csr.rows())?, i.y.slice(0, i.csr.rows())?];
        least_squares(&i.csr, &b, &x, &options, Some(&i.stream)).map(drop)
    }),
    ("dirichlet", |i| {
        let conditions = DirichletConditions::new(&i.coo.to_csr()?, &[1], Some(&i.stream))?;
        conditions.apply(&[2.0], &i.y.slice(0, i.csr.rows())?, Some(&i.stream))
    }),
    ("direct", |i| {
        DirectSolver::new(&i.coo, &Default::default(), None)?.solve(&i.x, &i.y, 4)
    }),
];

/// Gives the number of allocations that were failed.
fn fail_each_allocation(name: &str, call: Attempt, nodes: i32) -> usize {
    let outcome = |inputs: &Inputs| inputs.y.to_vec().unwrap();
    let expected = Inputs::new(nodes)
        .and_then(|inputs| call(&inputs).map(|()| outcome(&inputs)))
        .unwrap();
    assert!(expected.iter().any(|&value| value != 0.0), "{name}");
    let live = LIVE.get();
    (0..)
        .take_while(|&successes| {
            let inputs = Inputs::new(nodes).unwrap();
            SUCCESSES_LEFT.set(Some(successes));
            let result = call(&inputs);
            let has_failed = SUCCESSES_LEFT.take().is_none();
            if has_failed {
                assert!(
                    matches!(result, Err(Error::OutOfMemory { .. })),
                    "{name}, after {successes}: {result:?}"
                );
                assert!(
                    outcome(&inputs).iter().all(|&value| value == 0.0),
                    "{name} wrote before allocation {successes}"
                );
                call(&inputs).unwrap();
            }
            assert!(outcome(&inputs) == expected, "{name}, after {successes}");
            drop(inputs);
            assert_eq!(
                LIVE.get(),
                live,
                "{name} leaks when allocation {successes} fails"
            );
            has_failed
        })
        .count()
}

#[test]
fn a_failed_allocation_is_an_error_and_does_no_harm() {
    let failures: usize = CALLS
        .iter()
        .map(|&(name, call)| fail_each_allocation(name, call, 120))
        .sum();
    // Only a large matrix is repacked.
    let (name, plan) = CALLS.iter().find(|call| call.0 == "spmv plan").unwrap();
    let repacking = fail_each_allocation(name, *plan, 30_000);
    println!("{failures} allocations were failed, and {repacking} in repacking");
    assert!(failures > 3 * CALLS.len() && repacking > 5);
}

#[test]
fn a_clone_outlives_a_plan_s_failure_to_leave_half_storage() {
    // 3 x 3 blocks of ones on a chain, enough for half storage on either device.
    const SIZE: i32 = 1_050_000;
    let columns_of = |row: i32| (row / 3 * 3 - 3).max(0)..(row / 3 * 3 + 6).min(SIZE);
    let (rows, columns): (Vec<_>, Vec<_>) = (0..SIZE)
        .flat_map(|row| columns_of(row).map(move |column| (row, column)))
        .unzip();
    let device = Device::preferred().unwrap();
    let size = SIZE as usize;
    let mut values = vec![1.0; rows.len()];
    let a = CsrMatrix::from_triplets(device, size, size, &rows, &columns, &values).unwrap();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    assert!(plan.description().contains("half storage"), "{plan:?}");
    let clone = plan.try_clone().unwrap();
    let x = Buffer::from_slice(device, &vec![1.0; size]).unwrap();
    let y = Buffer::zeros(device, size).unwrap();

    for entry in (0..values.len()).filter(|&entry| rows[entry] < columns[entry]) {
        values[entry] = 2.0;
    }
    a.values().copy_from_host(&values, None).unwrap();
    SUCCESSES_LEFT.set(Some(0));
    let failure = plan.execute(&x, &y, 1.0, 0.0, None);
    assert!(
        matches!(failure, Err(Error::OutOfMemory { .. })),
        "{failure:?}"
    );
    clone.execute(&x, &y, 1.0, 0.0, None).unwrap();
    assert_eq!(y.to_vec().unwrap()[..4], [11.0, 10.0, 9.0, 14.0]);
}
