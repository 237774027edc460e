//! Whatever is read, as text or as records, has rising ids and a valid adjacency matrix.
#![no_main]

use ashlar::{Device, EdgeList, EdgeListFormat, SparseMatrix};
use ashlar_fuzz::{accepted, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for format in [EdgeListFormat::Auto, EdgeListFormat::Bel] {
        if let Some(list) = accepted(EdgeList::read(source(bytes), format)) {
            assert!(list.vertex_ids().is_sorted_by(|a, b| a < b));
            list.to_csr::<f32>(Device::cpu(), true)
                .unwrap()
                .validate()
                .unwrap();
        }
    }
});
