//! The matrices of meshes, large enough for subdomains, and what their tests share.

mod products;
mod solvers;
mod transposes;

use ashlar::{Backend, Buffer, Complex64, Scalar, SparseMatrix, SpmvOptions, SpmvPlan};

use super::repacking::Entries;
use crate::support::{Random, buffer, check_plan, device};
pub use products::long_result;

const HALF: &str = "half storage";
const WHOLE: &str = "as the columns are scattered";

/// Linear tetrahedra on a cube of nodes, just large enough for subdomains. `scrambles` numbers them
/// at random.
pub fn mesh<T: Scalar>(unknowns: usize, scrambles: bool) -> Entries<T> {
    let nodes = match (unknowns, device().backend()) {
        (1, _) => 150_000,
        (_, Backend::Cuda) => 4_700_000 / (unknowns * unknowns * size_of::<T>()),
        _ => 160_000 / (unknowns * unknowns),
    };
    let side = (nodes as f64).cbrt() as usize + 2;
    mesh_of_side(side, unknowns, scrambles)
}

fn mesh_of_side<T: Scalar>(side: usize, unknowns: usize, scrambles: bool) -> Entries<T> {
    let nodes = side.pow(3);
    let places = match scrambles {
        true => Random(5).permutation(nodes),
        false => Vec::from_iter(0..nodes),
    };
    let mut numbers = vec![0; nodes];
    for (number, &place) in places.iter().enumerate() {
        numbers[place] = number;
    }
    let entries = Entries::new(nodes * unknowns, nodes * unknowns, |row, _| {
        let place = places[row / unknowns];
        let at = [place / side / side, place / side % side, place % side];
        let mut neighbours = vec![row / unknowns];
        for (axes, sign) in (1..8).flat_map(|axes| [(axes, 1), (axes, -1)]) {
            let moved =
                [0, 1, 2].map(|axis| at[axis].wrapping_add_signed(sign * (axes >> axis & 1)));
            if moved.iter().all(|&coordinate| coordinate < side) {
                neighbours.push(numbers[(moved[0] * side + moved[1]) * side + moved[2]]);
            }
        }
        neighbours.sort_unstable();
        let columns = neighbours
            .iter()
            .flat_map(|node| node * unknowns..(node + 1) * unknowns);
        columns.collect()
    });
    entries.with_values(hermitian(1))
}

/// Small whole numbers, whose sums are exact.
pub fn hermitian(seed: usize) -> impl Fn(usize, usize) -> Complex64 {
    move |row, column| {
        let mut random = Random((row.min(column) << 24 ^ row.max(column) ^ seed << 50) as u64);
        random.below(1);
        let [re, im] = [(); 2].map(|()| random.below(7) as f64 - 3.0);
        Complex64::new(re, im * (column.cmp(&row) as i32) as f64)
    }
}

fn symmetric(row: usize, column: usize) -> Complex64 {
    hermitian(2)(row.min(column), row.max(column))
}

pub fn unsymmetric(row: usize, column: usize) -> Complex64 {
    hermitian(usize::from(row < column))(row, column)
}

#[track_caller]
fn assert_says<T>(plan: &SpmvPlan<T>, expected: &str) {
    let description = format!("{plan:?}");
    assert!(description.contains(expected), "{description}");
}

fn check<T: Scalar>(plan: &SpmvPlan<T>, entries: &Entries<T>) {
    let x = Random(6).integers::<T>(entries.cols);
    check_plan(plan, &buffer(&x), &entries.times(&x, false), "a mesh");
}

fn plan_for<T: Scalar>(a: &impl SparseMatrix<T>) -> SpmvPlan<T> {
    SpmvPlan::new(a, &SpmvOptions::default()).unwrap()
}

fn times<T: Scalar>(plan: &SpmvPlan<T>, x: &[T]) -> Vec<T> {
    let y = Buffer::zeros(device(), x.len()).unwrap();
    plan.execute(&buffer(x), &y, T::one().widen(), T::zero().widen(), None)
        .unwrap();
    y.to_vec().unwrap()
}
