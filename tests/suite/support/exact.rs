//! Residuals in exact arithmetic, unless a product overflows or underflows.

use ashlar::{Complex64, CsrMatrix, Scalar};

/// An exact sum, as doubles that do not overlap, from the smallest on: an expansion of Shewchuk's.
struct Expansion(Vec<f64>);

impl Expansion {
    fn add(&mut self, mut carry: f64) {
        self.0.retain_mut(|part| {
            let (large, small) = if part.abs() > carry.abs() {
                (*part, carry)
            } else {
                (carry, *part)
            };
            carry = large + small;
            *part = small - (carry - large);
            *part != 0.0
        });
        self.0.push(carry);
    }

    fn add_product(&mut self, a: f64, b: f64) {
        self.add(a * b);
        self.add(a.mul_add(b, -(a * b)));
    }
}

pub fn norm(values: impl IntoIterator<Item = Complex64>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |norm, value| norm.hypot(value.norm()))
}

/// |b - A x| / |b|. Only each row's exact sum is rounded.
pub fn relative_residual<T: Scalar>(a: &CsrMatrix<T>, b: &[T], x: &[T]) -> f64 {
    let offsets = a.row_offsets().to_vec().unwrap();
    let columns = a.col_indices().to_vec().unwrap();
    let values = a.values().to_vec().unwrap();
    let rows = offsets.windows(2).zip(b).map(|(ends, b)| {
        let [mut re, mut im] =
            [b.to_complex().re, b.to_complex().im].map(|part| Expansion(vec![part]));
        for entry in ends[0] as usize..ends[1] as usize {
            let value = values[entry].to_complex();
            let x = x[columns[entry] as usize].to_complex();
            re.add_product(-value.re, x.re);
            re.add_product(value.im, x.im);
            im.add_product(-value.re, x.im);
            im.add_product(-value.im, x.re);
        }
        Complex64::new(re.0.iter().sum(), im.0.iter().sum())
    });
    norm(rows) / norm(b.iter().map(|b| b.to_complex()))
}
