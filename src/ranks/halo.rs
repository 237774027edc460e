//! The exchange that brings a rank the values of its ghosts.

use super::{Numbering, Ranks, Routes};
use crate::device::cuda::kernels;
use crate::device::{Array, Context, Pinned, Pod, View, ViewMut, bytes_of, bytes_of_mut};
use crate::error::{Result, collected};
use crate::primitives::indices::Gather;
use crate::scalar::Element;

/// Which of its items a rank sends, and where those of its ghosts arrive.
pub(crate) struct Halo {
    routes: Routes,
    sent: Array<i32>,
    /// For each ghost, its place among the items that are received.
    arrivals: Array<i32>,
}

/// Vectors that lie evenly spaced, with `unit` elements for each item.
#[derive(Clone, Copy)]
pub(crate) struct Columns<'a, T> {
    pub values: View<'a, T>,
    pub unit: usize,
    pub count: usize,
}

/// The ghosts' values on the device. Each arrival has an item of every vector.
#[derive(Clone, Copy)]
pub(crate) struct Ghosts<'a, T> {
    pub values: View<'a, T>,
    pub arrivals: View<'a, i32>,
}

/// Room for what is sent and received, which grows as it must. Several halos may share it.
pub(crate) struct Staging<T> {
    /// A GPU writes the first part of it, and copies the second to `received`.
    on_host: Option<Pinned<T>>,
    received: Option<Array<T>>,
}

impl<T> Default for Staging<T> {
    fn default() -> Self {
        Self {
            on_host: None,
            received: None,
        }
    }
}

impl<T: Pod> Staging<T> {
    /// So many elements on the host, which queued work may still be using.
    pub fn on_host(&mut self, cx: &Context<'_>, len: usize) -> Result<&mut Pinned<T>> {
        self.on_host.take_if(|own| own.len() < len);
        match &mut self.on_host {
            Some(own) => Ok(own),
            none => Ok(none.insert(cx.pinned(len)?)),
        }
    }
}

impl Halo {
    pub fn new(cx: &Context<'_>, ranks: &Ranks, numbering: &Numbering) -> Result<Self> {
        let ghosts = numbering.ghosts();
        let partition = &numbering.partition;
        let mut wanted = collected(ghosts.iter().copied())?;
        wanted.sort_unstable();
        let arrival = |ghost: &u64| wanted.partition_point(|other| other < ghost) as i32;
        let arrivals = collected(ghosts.iter().map(arrival))?;
        let requests = Routes::new(ranks, wanted.iter().map(|&node| partition.owner(node)))?;
        let asked = requests.carry(&wanted, 1)?;
        let first = partition.own().start;
        let sent = collected(asked.iter().map(|node| (node - first) as i32))?;
        Self::from_lists(cx, requests.reversed(), &sent, &arrivals)
    }

    pub fn from_lists(
        cx: &Context<'_>,
        routes: Routes,
        sent: &[i32],
        arrivals: &[i32],
    ) -> Result<Self> {
        Ok(Self {
            routes,
            sent: cx.upload(sent)?,
            arrivals: cx.upload(arrivals)?,
        })
    }

    /// The same for ghosts that take these of the items that arrive.
    pub fn with_arrivals(self, cx: &Context<'_>, arrivals: &[i32]) -> Result<Self> {
        let arrivals = cx.upload(arrivals)?;
        Ok(Self { arrivals, ..self })
    }

    pub fn routes(&self) -> &Routes {
        &self.routes
    }

    pub fn arrivals(&self) -> View<'_, i32> {
        self.arrivals.view()
    }

    pub fn bytes(&self) -> usize {
        self.sent.bytes() + self.arrivals.bytes()
    }

    /// The items that are sent, on the host. It waits.
    pub fn sent_items<T: Element>(
        &self,
        cx: &Context<'_>,
        own: View<'_, T>,
        unit: usize,
    ) -> Result<Vec<T>> {
        let order = self.sent.view();
        let mut sent = cx.array(order.len() * unit)?;
        Gather { order, unit }.run(cx, own, sent.view_mut())?;
        cx.download(sent.view())
    }

    /// Writes the items of the ghosts, in their order. It waits, and is meant for a set-up.
    pub fn fetch<T: Element>(
        &self,
        cx: &Context<'_>,
        own: View<'_, T>,
        unit: usize,
        ghosts: ViewMut<'_, T>,
    ) -> Result<()> {
        let received = self.routes.carry(&self.sent_items(cx, own, unit)?, unit)?;
        let order = self.arrivals.view();
        Gather { order, unit }.run(cx, cx.import(&received)?.view(), ghosts)
    }

    /// A rank's own items, and then those of its ghosts.
    pub fn extended<T: Element>(
        &self,
        cx: &Context<'_>,
        own: View<'_, T>,
        unit: usize,
    ) -> Result<Array<T>> {
        let mut all = cx.array(own.len() + self.arrivals.len() * unit)?;
        cx.copy(own, all.view_mut())?;
        self.fetch(cx, own, unit, all.view_mut().slice(own.len()..))?;
        Ok(all)
    }

    /// Brings the ghosts' values of x while `local_work` runs. On a GPU that only queues its work.
    pub fn exchange<'s, T: Element>(
        &'s self,
        cx: &Context<'_>,
        staging: &'s mut Staging<T>,
        x: Columns<'_, T>,
        local_work: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Ghosts<'s, T>> {
        let item = x.unit * x.count;
        let item_bytes = item * size_of::<T>();
        let sent_len = self.sent.len() * item;
        let received_len = self.routes.received_count() * item;
        staging.received.take_if(|own| own.len() < received_len);
        if staging.received.is_none() {
            staging.received = Some(cx.array(received_len)?);
        }
        staging.on_host(cx, sent_len + received_len)?;
        let Staging {
            on_host: Some(on_host),
            received: Some(received),
        } = staging
        else {
            unreachable!("both were just made")
        };

        self.pack(cx, x, on_host.view_mut().slice(..sent_len))?;
        if cx.is_gpu() {
            let packed = cx.mark()?;
            local_work()?;
            let (sent, arriving) = on_host.after(packed)?.split_at_mut(sent_len);
            let arriving = bytes_of_mut(arriving);
            (self.routes).exchange(bytes_of(sent), arriving, item_bytes, &mut || Ok(()))?;
            let arrived = on_host.view().slice(sent_len..sent_len + received_len);
            cx.copy(arrived, received.view_mut())?;
        } else {
            let sent = bytes_of(on_host.view().host());
            let arriving = bytes_of_mut(received.host_mut());
            (self.routes).exchange(sent, arriving, item_bytes, local_work)?;
        }
        Ok(Ghosts {
            values: received.view(),
            arrivals: self.arrivals.view(),
        })
    }

    fn pack<T: Element>(
        &self,
        cx: &Context<'_>,
        x: Columns<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        let step = x.values.len() / x.count;
        if cx.is_gpu() {
            let words_of_element = size_of::<T>() / size_of::<u32>();
            let words = target.len() * words_of_element;
            let pack = kernels::PackHalo {
                source: x.values.cast(),
                items: self.sent.view(),
                words,
                unit: x.unit * words_of_element,
                vectors: x.count,
                step: step * words_of_element,
                target: target.cast(),
            };
            return cx.launch(words, pack);
        }
        let values = x.values.host();
        let mut targets = target.host().chunks_exact_mut(x.unit);
        for &item in self.sent.host() {
            for (vector, target) in (0..x.count).zip(&mut targets) {
                target.copy_from_slice(&values[vector * step + item as usize * x.unit..][..x.unit]);
            }
        }
        Ok(())
    }
}
