//! Faults that users have met in other sparse libraries.

use ashlar::{
    BsrMatrix, BsrShape, CsrMatrix, DenseLayout, DenseView, Operation, Scalar, spmm, spmv,
};

use crate::support::{buffer, device, for_each_scalar, multiply_into, product};

fn numbers<T: Scalar>(values: &[f64]) -> Vec<T> {
    values
        .iter()
        .map(|&value| T::from_complex(value.into()))
        .collect()
}

fn small_products<T: Scalar>() {
    let csr = |rows, cols, offsets: &[i32], columns: &[i32], values: &[f64]| {
        CsrMatrix::from_slices(
            device(),
            rows,
            cols,
            offsets,
            columns,
            &numbers::<T>(values),
        )
        .unwrap()
    };
    let with_beta = |a: &CsrMatrix<T>, x: &[f64], y: &[f64], beta: f64| {
        let y = buffer(&numbers(y));
        let [alpha, beta] = [1.0, beta].map(|factor| T::Sum::from_complex(factor.into()));
        spmv(
            a,
            &buffer(&numbers(x)),
            &y,
            alpha,
            beta,
            Operation::None,
            None,
        )
        .unwrap();
        y.to_vec().unwrap()
    };
    let empty_row = csr(2, 2, &[0, 2, 2], &[0, 1], &[1.0, 2.0]);
    assert_eq!(
        with_beta(&empty_row, &[1.0; 2], &[f64::NAN; 2], 0.0),
        numbers(&[3.0, 0.0])
    );
    assert_eq!(
        with_beta(&csr(1, 1, &[0, 1], &[0], &[2.0]), &[3.0], &[10.0], 0.5),
        numbers(&[11.0])
    );
    assert_eq!(
        with_beta(&csr(3, 3, &[0; 4], &[], &[]), &[1.0; 3], &[9.0; 3], 0.0),
        numbers(&[0.0; 3])
    );

    let no_columns = csr(1, 0, &[0, 0], &[], &[]);
    assert_eq!(with_beta(&no_columns, &[1.0], &[5.0], 0.0), numbers(&[0.0]));
    assert_eq!(
        with_beta(&no_columns, &[1.0], &[5.0], 2.0),
        numbers(&[10.0])
    );
    assert_eq!(
        with_beta(&csr(0, 1, &[0], &[], &[]), &[1.0], &[5.0], 0.0),
        numbers(&[5.0])
    );

    let identity = csr(5, 5, &[0, 1, 2, 3, 4, 5], &[0, 1, 2, 3, 4], &[1.0; 5]);
    let x = numbers(&[1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_eq!(product(&identity, &x), x);
    let shared = buffer(&[&[T::zero()], &x[..], &[T::zero(); 9]].concat());
    let y = shared.slice(10, 5).unwrap();
    multiply_into(&identity, &shared.slice(1, 5).unwrap(), &y).unwrap();
    assert_eq!(y.to_vec().unwrap(), x);

    let by_row: Vec<_> = (0..50).map(|i| f64::from(i / 5 % 5 + 1)).collect();
    let a = BsrMatrix::from_slices(
        device(),
        BsrShape::new(1, 2, 5, 5),
        &[0, 2],
        &[0, 1],
        &numbers::<T>(&by_row),
    )
    .unwrap();
    assert_eq!(
        product(&a, &[T::one(); 10]),
        numbers(&[10.0, 20.0, 30.0, 40.0, 50.0])
    );
    let a = BsrMatrix::from_slices(
        device(),
        BsrShape::new(2, 2, 1, 1),
        &[0, 2, 3],
        &[0, 1, 1],
        &numbers::<T>(&[1.0, 2.0, 3.0]),
    );
    assert_eq!(product(&a.unwrap(), &[T::one(); 2]), numbers(&[3.0, 3.0]));

    let blocks = numbers::<T>(&[1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0]);
    let a = BsrMatrix::from_slices(
        device(),
        BsrShape::new(2, 2, 2, 2),
        &[0, 1, 2],
        &[0, 1],
        &blocks,
    )
    .unwrap();
    let [b, c] = [(); 2].map(|()| {
        DenseView::new(&buffer(&[T::one(); 8]), 4, 2, DenseLayout::RowMajor, None).unwrap()
    });
    spmm(
        &a,
        &b,
        &c,
        T::one().widen(),
        T::zero().widen(),
        Operation::None,
        None,
    )
    .unwrap();
    assert_eq!(
        c.buffer().to_vec().unwrap(),
        numbers(&[2.0, 2.0, 2.0, 2.0, 4.0, 4.0, 4.0, 4.0])
    );
}
for_each_scalar!(small_products);
