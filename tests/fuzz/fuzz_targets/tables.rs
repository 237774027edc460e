//! The first two bytes choose the options. Whatever is read has its ends in range and valid matrices.
#![no_main]

use ashlar::{Device, EdgeList, EdgeTableOptions, SparseMatrix};
use ashlar_fuzz::{accepted, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&choices, text)) = bytes.split_first_chunk() else {
        return;
    };
    let choice = |shift: u8| usize::from(u16::from_le_bytes(choices) >> shift & 3);
    let mut options = EdgeTableOptions::default();
    [options.source, options.target, options.weight] = [
        [None; 3],
        [Some("a"), Some("b"), Some("w")],
        [Some("1"), Some("0"), Some("2")],
        [None, None, Some("w")],
    ][choice(0)];
    options.has_header = [None, None, Some(true), Some(false)][choice(2)];
    options.delimiter = [None, Some(' '), Some(';'), Some('#')][choice(4)];
    options.bipartite = choice(6) == 1;
    options.named_vertices = choice(8) == 1;
    options.decimal_comma = choice(8) == 2;
    let Some(list) = accepted(EdgeList::read_table(source(text), &options)) else {
        return;
    };
    let vertices = list.vertex_ids().len();
    assert!(
        list.vertex_names()
            .is_none_or(|names| names.len() == vertices)
    );
    let mut ends = list.sources().iter().chain(list.targets());
    assert!(ends.all(|&end| (end as usize) < vertices));
    let matrix = match options.weight {
        Some(_) => list.to_weighted_csr::<f64>(Device::cpu(), choice(6) == 2),
        None => list.to_csr(Device::cpu(), choice(6) == 2),
    };
    matrix.unwrap().validate().unwrap();
});
