//! How many items a rank sends to each of its neighbours, and receives from each.

use super::Ranks;
use super::link::Messages;
use crate::device::{Pod, bytes_of, bytes_of_mut};
use crate::error::{Result, filled};

/// Items lie in the order of the ranks that they go to, or come from.
#[derive(Clone, Default)]
pub(crate) struct Routes {
    pub(super) ranks: Ranks,
    /// A rank and a count that is not zero, by rising rank.
    sends: Vec<(usize, usize)>,
    receives: Vec<(usize, usize)>,
}

impl Routes {
    /// Given the rank of each item that this one sends, in rising order, finds what it receives.
    pub fn new(ranks: &Ranks, targets: impl IntoIterator<Item = usize>) -> Result<Self> {
        let mut sends: Vec<(usize, usize)> = Vec::new();
        for target in targets {
            match sends.last_mut() {
                Some((rank, count)) if *rank == target => *count += 1,
                _ => sends.push((target, 1)),
            }
        }
        let Some(link) = &ranks.0 else {
            return Ok(Self::default());
        };
        // The ranks count each other's senders, and those then say who they are.
        let mut senders = filled(0u32, link.size)?;
        sends.iter().for_each(|&(rank, _)| senders[rank] = 1);
        ranks.reduce(&mut senders, |a, b| a + b)?;
        let notices = Vec::from_iter(
            sends
                .iter()
                .map(|&(_, count)| [link.rank as u64, count as u64]),
        );
        let mut heard = filled([0u64; 2], senders[link.rank] as usize)?;
        let messages = Messages {
            sends: (sends.iter().zip(&notices))
                .map(|(&(rank, _), notice)| (rank, bytes_of(notice)))
                .collect(),
            receives: heard
                .iter_mut()
                .map(|notice| (0, bytes_of_mut(notice)))
                .collect(),
            are_notices: true,
        };
        link.transfer(messages, &mut || Ok(()))?;
        heard.sort_unstable();
        Ok(Self {
            ranks: ranks.clone(),
            sends,
            receives: (heard.iter())
                .map(|&[rank, count]| (rank as usize, count as usize))
                .collect(),
        })
    }

    /// The way back.
    pub fn reversed(self) -> Self {
        Self {
            ranks: self.ranks,
            sends: self.receives,
            receives: self.sends,
        }
    }

    /// The routes of longer items, given the length of each that is sent and received.
    pub fn with_lengths(&self, sent: &[i32], received: &[i32]) -> Self {
        let totals = |counts: &[(usize, usize)], mut lengths: &[i32]| {
            let totals = counts.iter().map(|&(rank, count)| {
                let own = lengths.split_off(..count).expect("each item has a length");
                (rank, own.iter().map(|&length| length as usize).sum())
            });
            totals.filter(|&(_, total)| total > 0).collect()
        };
        Self {
            ranks: self.ranks.clone(),
            sends: totals(&self.sends, sent),
            receives: totals(&self.receives, received),
        }
    }

    pub fn received_count(&self) -> usize {
        self.receives.iter().map(|&(_, count)| count).sum()
    }

    /// Sends items of `unit` elements, and gives those that arrive.
    pub fn carry<T: Pod>(&self, items: &[T], unit: usize) -> Result<Vec<T>> {
        let mut received = filled(T::zeroed(), self.received_count() * unit)?;
        let item_bytes = unit * size_of::<T>();
        let target = bytes_of_mut(&mut received);
        self.exchange(bytes_of(items), target, item_bytes, &mut || Ok(()))?;
        Ok(received)
    }

    /// It runs `meanwhile` while the items travel.
    pub(super) fn exchange(
        &self,
        mut sent: &[u8],
        mut received: &mut [u8],
        item_bytes: usize,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        const FITS: &str = "the buffer holds all items";
        let Some(link) = &self.ranks.0 else {
            return meanwhile();
        };
        let mut messages = Messages::default();
        for &(rank, count) in &self.sends {
            let bytes = sent.split_off(..count * item_bytes).expect(FITS);
            messages.sends.push((rank, bytes));
        }
        for &(rank, count) in &self.receives {
            let bytes = received.split_off_mut(..count * item_bytes).expect(FITS);
            messages.receives.push((rank, bytes));
        }
        link.transfer(messages, meanwhile)
    }
}
