//! The same input gives the same bits, and the environment steers as documented.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;

use ashlar::{Backend, BlockOrder, Device, SparseMatrix, SpmvOptions, SpmvPlan};

use crate::support::shapes::{self, Sample};
use crate::support::{Random, buffer, product};

pub const CHILD: &str = "ASHLAR_TEST_CHILD";

/// Runs the calling test in a new process with more variables, and gives the answer that it prints.
pub fn in_child(variables: &[(&str, &str)]) -> String {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command
        .args(["--exact", &test, "--nocapture", "--include-ignored"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines()
        .find_map(|line| line.split_once("answer: "))
        .unwrap_or_else(|| panic!("{text}"))
        .1
        .to_owned()
}

/// A hash of products and solutions whose sums depend on their order. Each is checked to repeat.
fn fingerprint() -> u64 {
    let mut random = Random(9);
    let mut hasher = DefaultHasher::new();
    for (height, width) in [(1, 1), (3, 3), (4, 4), (5, 7), (32, 32)] {
        for (name, lengths) in shapes::row_lengths(120_000 / (height * width)) {
            let mut sample = Sample::<f32>::new(
                (height, width, BlockOrder::ColumnMajor),
                &lengths,
                &mut random,
            );
            sample.values = random.fractions(sample.values.len());
            let a = sample.upload();
            let x = random.fractions(a.cols());
            let bits = |y: Vec<f32>| y.into_iter().map(f32::to_bits).collect::<Vec<_>>();
            let first = bits(product(&a, &x));
            let shifted = buffer(&[&[0.0], &x[..]].concat());
            let y = buffer(&vec![0.0; a.rows()]);
            let plan = SpmvPlan::new(&sample.upload(), &SpmvOptions::default()).unwrap();
            for x in [buffer(&x), shifted.slice(1, x.len()).unwrap()] {
                plan.execute(&x, &y, 1.0, 0.0, None).unwrap();
                assert!(
                    bits(y.to_vec().unwrap()) == first,
                    "{name}, {height}x{width}"
                );
            }
            first.hash(&mut hasher);
        }
    }
    crate::ops::spmv::meshes::long_result().hash(&mut hasher);
    crate::solvers::krylov::long_solutions().hash(&mut hasher);
    crate::solvers::multigrid::long_results().hash(&mut hasher);
    crate::solvers::direct::long_solutions().hash(&mut hasher);
    crate::solvers::eigen::long_results().hash(&mut hasher);
    hasher.finish()
}

#[test]
fn bits_repeat_across_calls_processes_and_thread_counts() {
    let own = fingerprint().to_string();
    if env::var_os(CHILD).is_some() {
        return println!("answer: {own}");
    }
    for threads in ["1", "3", "8"] {
        assert_eq!(
            in_child(&[("ASHLAR_THREADS", threads)]),
            own,
            "with {threads} threads"
        );
    }
}

#[test]
fn a_forced_device_is_used_or_is_an_error() {
    if env::var_os(CHILD).is_some() {
        let selection = Device::preferred()
            .map(|device| (device.backend(), Device::selection_reason().unwrap()));
        return println!("answer: {selection:?}");
    }
    let with = |device| in_child(&[("ASHLAR_DEVICE", device)]);
    assert_eq!(
        with("cpu"),
        format!(
            "Ok(({:?}, \"ASHLAR_DEVICE asks for the CPU\"))",
            Backend::Cpu
        )
    );
    assert!(with("cuda:99").starts_with("Err(NoDevice(\"ASHLAR_DEVICE asks for GPU 99, but "));
    assert!(with("abacus").contains("expected cpu, cuda or cuda:N"));
    let hidden = in_child(&[("ASHLAR_DEVICE", ""), ("CUDA_VISIBLE_DEVICES", "")]);
    assert!(
        hidden.starts_with("Ok((Cpu, ") && hidden.contains("NVIDIA driver"),
        "{hidden}"
    );
}
