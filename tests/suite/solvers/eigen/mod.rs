//! Eigenpairs and singular triplets.

mod oracle;
mod pairs;
mod statuses;
pub mod support;
mod svd;

use ashlar::eigen::Wanted;
use support::{Problem, Route};

/// The bits of vectors from each method, on problems whose work is shared out among threads.
pub fn long_results() -> Vec<u64> {
    let cube = Problem::grid(&[18, 17, 16]).shifted(0.01);
    let runs = [
        (Wanted::Lowest, Route::Multigrid),
        (Wanted::Nearest(1.0), Route::Matrices),
        (Wanted::Highest, Route::Callbacks),
    ];
    let vectors = |(wanted, route)| {
        let found = cube.solve::<f64>((wanted, 2), route, Default::default());
        found.unwrap().vectors.buffer().to_vec().unwrap()
    };
    runs.into_iter()
        .flat_map(vectors)
        .map(f64::to_bits)
        .collect()
}
