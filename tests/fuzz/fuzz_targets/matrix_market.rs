//! Whatever is read is a valid matrix, and is the same after being written and read again.
#![no_main]

use ashlar::{
    Complex64, CsrMatrix, Device, SparseMatrix, Target, f16, read_matrix_market,
    read_matrix_market_dense, write_matrix_market,
};
use ashlar_fuzz::{accepted, source};

fn text(matrix: &CsrMatrix<Complex64>) -> Vec<u8> {
    let mut text = Vec::new();
    write_matrix_market(Target::writer(&mut text), matrix, &Default::default()).unwrap();
    text
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    accepted(read_matrix_market_dense::<f16>(
        Device::cpu(),
        source(bytes),
    ));
    if let Some(matrix) = accepted(read_matrix_market(Device::cpu(), source(bytes))) {
        matrix.validate().unwrap();
        let first = text(&matrix);
        assert_eq!(
            text(&read_matrix_market(Device::cpu(), source(&first).trusting_sizes()).unwrap()),
            first
        );
    }
});
