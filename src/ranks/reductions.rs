//! Values that all ranks combine, in an order that follows from their number alone.
//!
//! Neighbouring ranks join first, then neighbouring pairs, and so on, with the lower one always on
//! the left. So every rank gets the same bits, in every run, after about log2(ranks) messages.

use smallvec::SmallVec;

use super::Ranks;
use super::link::Messages;
use crate::device::{Pod, bytes_of, bytes_of_mut, lock};
use crate::error::{Result, filled};

/// One step of a reduction, with another rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Send(usize),
    /// It combines what it receives with its own.
    Join(usize),
    SendAndJoin(usize),
    /// It takes the result.
    Take(usize),
}

/// The first ranks pair up until a power of two is left, and those double recursively.
fn steps(rank: usize, size: usize) -> SmallVec<[Step; 16]> {
    let groups = 1 << size.ilog2();
    let pairs = size - groups;
    let is_paired = rank < 2 * pairs;
    if is_paired && rank % 2 == 1 {
        return [Step::Send(rank - 1), Step::Take(rank - 1)]
            .into_iter()
            .collect();
    }
    let group = if is_paired { rank / 2 } else { rank - pairs };
    let leader = |group: usize| group + group.min(pairs);
    let doubling = (0..size.ilog2()).map(|level| Step::SendAndJoin(leader(group ^ 1 << level)));
    (is_paired.then_some(Step::Join(rank + 1)).into_iter())
        .chain(doubling)
        .chain(is_paired.then_some(Step::Send(rank + 1)))
        .collect()
}

impl Ranks {
    /// Replaces each value with the combination of all ranks'.
    pub fn reduce<T: Pod>(&self, values: &mut [T], combine: impl Fn(T, T) -> T) -> Result<()> {
        let Some(link) = self.0.as_ref().filter(|_| !values.is_empty()) else {
            return Ok(());
        };
        lock(&link.traffic).reductions += 1;
        let mut theirs = filled(T::zeroed(), values.len())?;
        for step in steps(link.rank, link.size) {
            let mut messages = Messages::default();
            if let Step::Send(rank) | Step::SendAndJoin(rank) = step {
                messages.sends.push((rank, bytes_of(values)));
            }
            if let Step::Join(rank) | Step::SendAndJoin(rank) | Step::Take(rank) = step {
                messages.receives.push((rank, bytes_of_mut(&mut theirs)));
            }
            link.transfer(messages, &mut || Ok(()))?;
            let pairs = values.iter_mut().zip(&theirs);
            match step {
                Step::Send(_) => {}
                Step::Take(_) => values.copy_from_slice(&theirs),
                Step::SendAndJoin(rank) if rank < link.rank => {
                    pairs.for_each(|(own, &other)| *own = combine(other, *own));
                }
                _ => pairs.for_each(|(own, &other)| *own = combine(*own, other)),
            }
        }
        Ok(())
    }

    /// The same for one value.
    pub fn combined<T: Pod>(&self, value: T, combine: fn(T, T) -> T) -> Result<T> {
        let mut values = [value];
        self.reduce(&mut values, combine).map(|()| values[0])
    }

    pub fn sum(&self, count: usize) -> Result<usize> {
        Ok(self.combined(count as u64, u64::saturating_add)? as usize)
    }

    pub fn max(&self, count: usize) -> Result<usize> {
        Ok(self.combined(count as u64, u64::max)? as usize)
    }

    pub fn any(&self, holds: bool) -> Result<bool> {
        Ok(self.max(holds.into())? != 0)
    }

    /// The norm of a vector, from that of each rank's part.
    pub fn norm(&self, of_part: f64) -> Result<f64> {
        self.combined(of_part, f64::hypot)
    }

    /// Fails if any rank has failed before it came here.
    pub fn barrier(&self) -> Result<()> {
        self.max(0).map(drop)
    }

    /// Completes an array of which each rank has filled in its own elements. The rest are zeros.
    pub fn complete(&self, bytes: &mut [u8]) -> Result<()> {
        self.reduce(bytes, |a, b| a | b)
    }

    /// The items of all ranks, in their order. Each rank has so many of the `total`, from `first` on.
    pub fn gather<T: Pod>(&self, own: &[T], first: usize, total: usize) -> Result<Vec<T>> {
        let mut all = filled(T::zeroed(), total)?;
        all[first..][..own.len()].copy_from_slice(own);
        self.complete(bytes_of_mut(&mut all)).map(|()| all)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{HashMap, VecDeque};

    use super::*;

    /// Each rank starts with a list of itself, and joining puts lists end to end.
    #[test]
    fn every_rank_joins_all_in_their_order() {
        for size in 2..70 {
            let mut lists = Vec::from_iter((0..size).map(|rank| vec![rank]));
            let mut left =
                Vec::from_iter((0..size).map(|rank| VecDeque::from_iter(steps(rank, size))));
            let mut mail = HashMap::new();
            for rank in (0..size).cycle().take(64 * size) {
                let (other, takes) = match left[rank].pop_front() {
                    None => continue,
                    Some(step @ (Step::Send(other) | Step::SendAndJoin(other))) => {
                        assert_eq!(mail.insert((rank, other), lists[rank].clone()), None);
                        if step == Step::SendAndJoin(other) {
                            left[rank].push_front(Step::Join(other));
                        }
                        continue;
                    }
                    Some(Step::Join(other)) => (other, false),
                    Some(Step::Take(other)) => (other, true),
                };
                match mail.remove(&(other, rank)) {
                    None if takes => left[rank].push_front(Step::Take(other)),
                    None => left[rank].push_front(Step::Join(other)),
                    Some(theirs) if takes => lists[rank] = theirs,
                    Some(theirs) if other < rank => drop(lists[rank].splice(0..0, theirs)),
                    Some(theirs) => lists[rank].extend(theirs),
                }
            }
            assert!(mail.is_empty());
            assert_eq!(lists, vec![Vec::from_iter(0..size); size]);
        }
    }
}
