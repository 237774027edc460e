//! Permutes the rows so that the product of the diagonal is largest, after Duff and Koster.
//!
//! An entry costs minus its logarithm. Each row that is left over is matched along a shortest path of
//! reduced costs, which Dijkstra's method finds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::{Result, collected, filled};
use crate::reorder::adjacency::NONE;
use crate::solvers::direct::pattern::Lines;
use crate::solvers::direct::progress::Watch;

/// Costs are whole multiples of this part of a power of two. So sums are exact, and like entries tie.
const STEPS: f64 = 16.0;

/// The cost of a zero, and the distance of a column that has not been reached.
const FAR: i64 = i64::MAX;

pub(in crate::solvers::direct) struct Matched {
    /// The row of each column. Rows that cannot be matched take the columns that are left.
    pub rows: Vec<u32>,
    /// The first of those. The matrix is then singular.
    pub unmatched_column: Option<usize>,
}

pub(in crate::solvers::direct) fn heaviest(
    rows: &Lines,
    sizes: &[f64],
    watch: &Watch<'_>,
) -> Result<Matched> {
    let cost = |&size: &f64| {
        if size > 0.0 {
            (-STEPS * size.log2()).round() as i64
        } else {
            FAR
        }
    };
    let mut matching = Matching {
        rows,
        costs: collected(sizes.iter().map(cost))?,
        row_prices: filled(0, rows.len())?,
        column_of: filled(NONE, rows.len())?,
        columns: filled(Column::default(), rows.len())?,
    };
    matching.match_cheaply();
    let mut search = Search::default();
    for row in 0..rows.len() {
        if matching.column_of[row] == NONE {
            matching.augment(row, &mut search);
            watch.poll()?;
        }
    }
    let mut left = (0..rows.len() as u32).filter(|&row| matching.column_of[row as usize] == NONE);
    let rows = collected(matching.columns.iter().map(|column| match column.row {
        NONE => left.next().expect("as many rows are left as columns"),
        row => row,
    }))?;
    Ok(Matched {
        rows,
        unmatched_column: matching
            .columns
            .iter()
            .position(|column| column.row == NONE),
    })
}

#[derive(Clone, Copy)]
struct Column {
    row: u32,
    price: i64,
    distance: i64,
    reached_from: u32,
    /// Its distance is final. It stays set if no free column can be reached through this one.
    is_closed: bool,
}

impl Default for Column {
    fn default() -> Self {
        Self {
            row: NONE,
            price: FAR,
            distance: FAR,
            reached_from: NONE,
            is_closed: false,
        }
    }
}

#[derive(Default)]
struct Search {
    /// Among equal distances, the column that was reached first comes first.
    queue: BinaryHeap<Reverse<(i64, usize)>>,
    reached: Vec<usize>,
}

/// An entry's cost is never below the prices of its row and its column, and equals them if it is matched.
struct Matching<'a> {
    rows: &'a Lines,
    costs: Vec<i64>,
    row_prices: Vec<i64>,
    column_of: Vec<u32>,
    columns: Vec<Column>,
}

impl Matching<'_> {
    /// The column and the reduced cost of each entry of a row that is not zero.
    fn reduced_costs(&self, row: usize) -> impl Iterator<Item = (usize, i64)> {
        let entries = self
            .rows
            .entries(row)
            .filter(|&(entry, _)| self.costs[entry] != FAR);
        entries.map(move |(entry, column)| {
            (
                column,
                self.costs[entry] - self.row_prices[row] - self.columns[column].price,
            )
        })
    }

    fn join(&mut self, row: usize, column: usize) {
        self.column_of[row] = column as u32;
        self.columns[column].row = row as u32;
    }

    /// Sets the first prices, and matches entries that cost nothing beyond them: diagonal ones first.
    fn match_cheaply(&mut self) {
        for (&column, &cost) in self.rows.indices.iter().zip(&self.costs) {
            let price = &mut self.columns[column as usize].price;
            *price = cost.min(*price);
        }
        for row in 0..self.rows.len() {
            self.row_prices[row] = self
                .reduced_costs(row)
                .map(|entry| entry.1)
                .min()
                .unwrap_or(0);
            if self.reduced_costs(row).any(|entry| entry == (row, 0)) {
                self.join(row, row);
            }
        }
        for row in 0..self.rows.len() {
            let is_free =
                |&(column, cost): &(usize, i64)| cost == 0 && self.columns[column].row == NONE;
            let free = self.reduced_costs(row).find(is_free);
            if let Some((column, _)) = free.filter(|_| self.column_of[row] == NONE) {
                self.join(row, column);
            }
        }
    }

    /// The nearest free column to a row, if it has one.
    fn search(&mut self, start: usize, search: &mut Search) -> Option<usize> {
        let mut nearest = None;
        let mut shortest = FAR;
        let mut row = start;
        let mut distance = 0;
        loop {
            for (entry, index) in self.rows.entries(row) {
                let column = &mut self.columns[index];
                if column.is_closed || self.costs[entry] == FAR {
                    continue;
                }
                let further = distance + self.costs[entry] - self.row_prices[row] - column.price;
                if further >= column.distance.min(shortest) {
                    continue;
                }
                column.distance = further;
                column.reached_from = row as u32;
                if column.row == NONE {
                    nearest = Some(index);
                    shortest = further;
                } else {
                    search.queue.push(Reverse((further, search.reached.len())));
                }
                search.reached.push(index);
            }
            let column = loop {
                match search.queue.pop() {
                    Some(Reverse((distance, place))) if distance < shortest => {
                        if !self.columns[search.reached[place]].is_closed {
                            break &mut self.columns[search.reached[place]];
                        }
                    }
                    _ => return nearest,
                }
            };
            column.is_closed = true;
            row = column.row as usize;
            distance = column.distance;
        }
    }

    fn augment(&mut self, start: usize, search: &mut Search) {
        search.queue.clear();
        search.reached.clear();
        let Some(mut end) = self.search(start, search) else {
            return;
        };
        let shortest = self.columns[end].distance;
        self.row_prices[start] += shortest;
        for &index in &search.reached {
            let column = &mut self.columns[index];
            if std::mem::take(&mut column.is_closed) {
                column.price -= shortest - column.distance;
                self.row_prices[column.row as usize] += shortest - column.distance;
            }
            column.distance = FAR;
        }
        while end != NONE as usize {
            let row = self.columns[end].reached_from as usize;
            let earlier = self.column_of[row] as usize;
            self.join(row, end);
            end = earlier;
        }
    }
}
