//! Orders a small part by minimum degree, on a matrix of bits.
//!
//! Degrees count the neighbours in the separators around the part too, since those fill in as well.

use super::LARGEST_LEAF;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::reorder::adjacency::{Adjacency, NONE};

/// The most vertices of a part and its surroundings. Further ones are not counted.
const MOST_VERTICES: usize = 1024;
const SLOTS: usize = 2 * MOST_VERTICES;

/// A row of bits is made of these, so that it is whole vectors.
type Bits = [u64; 4];
const BITS: usize = 8 * size_of::<Bits>();

/// Numbers vertices as they are met.
struct Numbering {
    table: [(u32, u16); SLOTS],
    count: usize,
}

impl Numbering {
    #[inline]
    fn number(&mut self, vertex: u32) -> Option<usize> {
        let mut slot = (vertex.wrapping_mul(0x9e37_79b9) >> (32 - SLOTS.ilog2())) as usize;
        while self.table[slot].0 != vertex {
            if self.table[slot].0 != NONE {
                slot = (slot + 1) % SLOTS;
            } else if self.count < MOST_VERTICES {
                self.table[slot] = (vertex, self.count as u16);
                self.count += 1;
            } else {
                return None;
            }
        }
        Some(self.table[slot].1.into())
    }
}

/// Puts some vertices of a graph in order.
// Its tables must not become part of each frame of the recursion.
#[inline(never)]
pub(super) fn order(graph: &Adjacency, vertices: &mut [u32]) {
    const { assert!(LARGEST_LEAF <= BITS) };
    let mut numbering = Numbering {
        table: [(NONE, 0); SLOTS],
        count: 0,
    };
    let mut rows = [[Bits::default(); MOST_VERTICES / BITS]; LARGEST_LEAF];
    for &vertex in &*vertices {
        numbering.number(vertex);
    }
    for (row, &vertex) in rows.iter_mut().zip(&*vertices) {
        for &neighbour in graph.neighbours(vertex as usize).iter().chain([&vertex]) {
            if let Some(number) = numbering.number(neighbour) {
                row.as_flattened_mut()[number / 64] |= 1 << (number % 64);
            }
        }
    }
    let width = numbering.count.div_ceil(BITS);
    with_fused_multiply_add(
        #[inline(always)]
        || eliminate(&mut rows[..vertices.len()], width, vertices),
    );
}

/// Each row has its own bit set, and uses its first `width` vectors.
#[inline(always)]
fn eliminate(rows: &mut [[Bits; MOST_VERTICES / BITS]], width: usize, vertices: &mut [u32]) {
    // A key is a degree, and then a row.
    let key = |row: &[Bits], number: usize| {
        let degree: u32 = row[..width]
            .as_flattened()
            .iter()
            .map(|word| word.count_ones())
            .sum();
        degree << 16 | number as u32
    };
    let mut labels = [0; LARGEST_LEAF];
    labels[..vertices.len()].copy_from_slice(vertices);
    let mut keys = [u32::MAX; LARGEST_LEAF];
    for (number, row) in rows.iter().enumerate() {
        keys[number] = key(row, number);
    }
    for vertex in vertices {
        let pivot = keys.iter().fold(u32::MAX, |least, &key| least.min(key)) as u16 as usize;
        *vertex = labels[pivot];
        keys[pivot] = u32::MAX;
        let mut clique = rows[pivot];
        clique[0][pivot / 64] ^= 1 << (pivot % 64);
        for (word, mut bits) in clique[0].into_iter().enumerate() {
            while bits != 0 {
                let neighbour = 64 * word + bits.trailing_zeros() as usize;
                bits &= bits - 1;
                let Some(row) = rows.get_mut(neighbour) else {
                    break;
                };
                for (own, new) in row[..width].iter_mut().zip(&clique) {
                    *own = std::array::from_fn(|word| own[word] | new[word]);
                }
                row[0][pivot / 64] ^= 1 << (pivot % 64);
                keys[neighbour] = key(row, neighbour);
            }
        }
    }
}
