//! Every parameter of a policy reaches the compiled kernel.

use std::collections::HashSet;

use super::*;
use crate::device::cuda::kernels::embedded;
use crate::device::cuda::ptx;
use crate::device::cuda::table::{Kernel, Value};

/// The policy's search and product, on doubles.
fn kernels(policy: &MergePathPolicy) -> [Kernel; 2] {
    [
        Kernel::FindTiles(policy.row_offsets_search_load_modifier as u8),
        Kernel::SpmvMergePath(policy.shape(), Value::F64),
    ]
}

/// Their PTX, without the names that would tell them apart.
fn compiled(policy: &MergePathPolicy) -> [String; 2] {
    let [search, product] = kernels(policy);
    let text = ptx(&(search.source() + &product.source()))
        .unwrap()
        .replace(&search.name(), "")
        .replace(&product.name(), "");
    let [_, search, product] = text.split(".entry").collect::<Vec<_>>()[..] else {
        panic!("{text}")
    };
    [search.into(), product.into()]
}

#[test]
fn the_default_policy_is_built_in() {
    assert!(
        kernels(&MergePathPolicy::default())
            .iter()
            .all(|kernel| embedded().contains(kernel))
    );
}

#[test]
#[ignore = "needs NVRTC; scripts/test runs it"]
fn nvrtc_gives_each_load_its_instruction() {
    use CacheLoadModifier::*;
    type Field = fn(&mut MergePathPolicy) -> &mut CacheLoadModifier;
    // Each field, the kernel that it shapes, and the width of its loads.
    let fields: [(Field, usize, &str); 5] = [
        (
            |policy| &mut policy.row_offsets_search_load_modifier,
            0,
            "b32",
        ),
        (|policy| &mut policy.row_offsets_load_modifier, 1, "b32"),
        (|policy| &mut policy.column_indices_load_modifier, 1, "b32"),
        (|policy| &mut policy.values_load_modifier, 1, "v2.b32"),
        (
            |policy| &mut policy.vector_values_load_modifier,
            1,
            "v2.b32",
        ),
    ];
    let plain = compiled(&MergePathPolicy::default());
    let mut seen = HashSet::new();
    for (modifier, instruction) in [
        (Ca, "ld.global.ca"),
        (Cg, "ld.global.cg"),
        (Cs, "ld.global.cs"),
        (Cv, "ld.global.cv"),
        (Ldg, "ld.global.nc"),
        (Volatile, "ld.volatile.global"),
    ] {
        for (field, kernel, width) in fields {
            let mut policy = MergePathPolicy::default();
            *field(&mut policy) = modifier;
            let text = compiled(&policy);
            let load = format!("{instruction}.{width} ");
            assert!(
                text[kernel].contains(&load) && !plain[kernel].contains(&load),
                "{policy:?}"
            );
            assert!(seen.insert(text), "{policy:?}");
        }
    }
}

#[test]
#[ignore = "needs NVRTC; scripts/test runs it"]
fn nvrtc_gives_each_shape_scan_and_staging_its_own_code() {
    let default = MergePathPolicy::default();
    let policies = [
        default,
        MergePathPolicy {
            block_threads: 96,
            ..default
        },
        MergePathPolicy {
            items_per_thread: 3,
            ..default
        },
        MergePathPolicy {
            direct_load_nonzeros: true,
            ..default
        },
        MergePathPolicy {
            scan_algorithm: BlockScanAlgorithm::Raking,
            ..default
        },
        MergePathPolicy {
            scan_algorithm: BlockScanAlgorithm::RakingMemoize,
            ..default
        },
    ];
    let products = policies.map(|policy| compiled(&policy)[1].clone());
    assert_eq!(
        products.iter().collect::<HashSet<_>>().len(),
        policies.len()
    );
    let shared_loads = |policy: usize| products[policy].matches("ld.shared").count();
    assert!(
        products[1].contains(".maxntid 96")
            && shared_loads(3) < shared_loads(0)
            && shared_loads(5) < shared_loads(4)
    );
}
