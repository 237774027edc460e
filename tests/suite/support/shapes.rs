//! The table of shapes that every operation is tried on.

use ashlar::{AnyMatrix, BlockOrder, BsrMatrix, BsrShape, CooMatrix, Scalar, SparseMatrix};

use crate::support::oracle::Dense;
use crate::support::{Random, buffer, device};

/// Columns are drawn from this few, so they are unsorted and repeat.
const BLOCK_COLS: usize = 7;

/// Every block to 9x9, and some large and odd ones, in both orders.
pub fn blocks() -> impl Iterator<Item = (usize, usize, BlockOrder)> {
    let small = (1..=9).flat_map(|height| (1..=9).map(move |width| (height, width)));
    let large = [
        (12, 12),
        (16, 16),
        (17, 13),
        (32, 32),
        (24, 40),
        (1, 300),
        (300, 1),
        (64, 64),
        (67, 35),
        (3, 1100),
        (1100, 3),
        (136, 144),
    ];
    small.chain(large).flat_map(|(height, width)| {
        [BlockOrder::RowMajor, BlockOrder::ColumnMajor].map(|order| (height, width, order))
    })
}

/// Named lists of row lengths, each with about `budget` blocks or rows.
pub fn row_lengths(budget: usize) -> Vec<(&'static str, Vec<usize>)> {
    let repeat = |length: usize, rows: usize| vec![length; rows.max(1)];
    let edges = [
        1, 2, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 512, 513, 1023, 1024,
        1025, 2047, 2048, 2049,
    ];
    let mut random = Random(budget as u64);
    vec![
        ("no entries", repeat(0, 5)),
        ("one block", vec![1]),
        (
            "short rows",
            (0..budget / 2 + 1).map(|row| 1 + row % 3).collect(),
        ),
        ("mesh rows", repeat(27, budget / 27)),
        (
            "empty runs",
            [
                repeat(0, budget / 2),
                repeat(3, 4),
                repeat(0, budget),
                vec![5],
                repeat(0, budget / 3),
            ]
            .concat(),
        ),
        (
            "one giant row",
            [vec![0, 2, budget + 9], repeat(1, 9), vec![0]].concat(),
        ),
        (
            "power law",
            (0..budget / 8 + 2)
                .map(|_| budget / 4 / (1 + random.below(budget / 2 + 1)))
                .collect(),
        ),
        (
            "warp and tile sizes",
            edges
                .into_iter()
                .filter(|&length| length <= 2 + budget / 4)
                .collect(),
        ),
    ]
}

/// A matrix on the host.
pub struct Sample<T> {
    pub shape: BsrShape,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<T>,
}

impl<T: Scalar> Sample<T> {
    /// Small whole numbers in rows of the given lengths.
    pub fn new(
        (height, width, order): (usize, usize, BlockOrder),
        lengths: &[usize],
        random: &mut Random,
    ) -> Self {
        let mut offsets = vec![0];
        lengths
            .iter()
            .for_each(|&length| offsets.push(offsets[offsets.len() - 1] + length as i32));
        let blocks = offsets[lengths.len()] as usize;
        Self {
            shape: BsrShape::new(lengths.len(), BLOCK_COLS, height, width).with_order(order),
            offsets,
            columns: (0..blocks)
                .map(|_| random.below(BLOCK_COLS) as i32)
                .collect(),
            values: random.integers(blocks * height * width),
        }
    }

    /// The same with columns drawn from so many.
    pub fn spread(mut self, block_cols: usize, random: &mut Random) -> Self {
        self.shape.block_cols = block_cols;
        self.columns.fill_with(|| random.below(block_cols) as i32);
        self
    }

    /// 3x3 blocks in short rows around a giant one, so that tiles leave carries.
    pub fn uneven(random: &mut Random) -> Self {
        Self::new(
            (3, 3, BlockOrder::RowMajor),
            &[vec![5; 300], vec![20_000], vec![2; 300]].concat(),
            random,
        )
    }

    pub fn upload(&self) -> BsrMatrix<T> {
        BsrMatrix::from_slices(
            device(),
            self.shape,
            &self.offsets,
            &self.columns,
            &self.values,
        )
        .unwrap()
    }

    /// Every stored value with its row and column, in the order stored.
    pub fn triplets(&self) -> (Vec<i32>, Vec<i32>, Vec<T>) {
        let height = self.shape.row_block_dim as i32;
        let width = self.shape.col_block_dim as i32;
        let blocks = (0..)
            .zip(self.offsets.windows(2))
            .flat_map(|(row, ends)| (ends[0]..ends[1]).map(move |block| (row, block)));
        let places = blocks.flat_map(|(row, block)| {
            (0..height * width).map(move |i| {
                let (r, c) = if self.shape.order == BlockOrder::RowMajor {
                    (i / width, i % width)
                } else {
                    (i % height, i / height)
                };
                (row * height + r, self.columns[block as usize] * width + c)
            })
        });
        let (rows, columns) = places.unzip();
        (rows, columns, self.values.clone())
    }

    /// The matrix in every format, as it is stored and sorted.
    pub fn in_every_format(&self) -> Vec<AnyMatrix<T>> {
        let bsr = self.upload();
        let (rows, columns, values) = self.triplets();
        let count = Some(values.len());
        let [rows, columns] = [rows, columns].map(|indices| buffer(&[indices, vec![0]].concat()));
        let values = buffer(&[values, vec![T::zero()]].concat());
        let list = CooMatrix::new(bsr.rows(), bsr.cols(), &rows, &columns, &values, count).unwrap();
        let csr = bsr.to_csr().unwrap();
        let csc = csr.to_csc().unwrap();
        let coo = csr.to_coo().unwrap();
        vec![
            AnyMatrix::Bsr(bsr),
            AnyMatrix::Coo(list),
            AnyMatrix::Csr(csr),
            AnyMatrix::Csc(csc),
            AnyMatrix::Coo(coo),
        ]
    }

    pub fn dense(&self) -> Dense {
        Dense::from_arrays(self.shape, &self.offsets, &self.columns, &self.values)
    }

    /// The oracle's A x.
    pub fn times(&self, x: &[T]) -> Vec<T> {
        self.dense()
            .times(x)
            .into_iter()
            .map(T::from_complex)
            .collect()
    }
}
