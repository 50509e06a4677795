//! Empties a [`GrowingTable`] in order, wherever its entries are.

use std::collections::HashSet;
use std::sync::Arc;

use super::backend::Meter;
use super::codec::Codec;
use super::rows::{put_row, rows_of};
use super::runs::SortedRuns;
use super::spilled::encode;
use super::tracker::Entries;
use super::{GrowingTable, Key, Routed};
use crate::cbor::{Decoder, Encoder};
use crate::sys::lock;

/// With more entries in memory than this, it is cheaper to spill them than to tell them from their
/// older copies on disk.
const MAX_BESIDE_DISK: usize = 4096;

impl<K: Key, S> GrowingTable<K, S> {
    /// Removes every entry: `by_place`, or in the order of their arrival. It is then not tracked.
    #[inline]
    pub fn drain(&mut self, by_place: bool) -> impl Iterator<Item = (K, S)> {
        let mut sorted = None;
        if by_place || self.tracking().is_some() {
            sorted = self.sort_out(by_place);
        }
        self.take_entries(sorted)
    }

    fn take_entries(&mut self, sorted: Option<Box<Sorted<K, S>>>) -> Drain<'_, K, S> {
        self.fit();
        let large = self.large.as_mut().map(|large| large.table().table.drain());
        Drain { slots: &mut self.slots, order: self.order.drain(..), large, sorted }
    }

    /// Takes the entries out, unless they are in order where they lie.
    #[inline(never)]
    fn sort_out(&mut self, by_place: bool) -> Option<Box<Sorted<K, S>>> {
        let order = |key: &K, arrival| if by_place { key.place() } else { arrival };
        if let Some(runs) = self.drain_spilled(&mut |key, arrival| vec![order(key, arrival)]) {
            return Some(Box::new(Sorted::Disk(runs)));
        }
        let tracker = self.tracking().as_ref().map(|tracking| &tracking.tracker);
        if !by_place && tracker.is_none_or(|tracker| tracker.is_in_order) {
            self.stop_tracking();
            return None;
        }
        Some(Box::new(Sorted::Memory(self.drain_unspilled(order).into_iter())))
    }

    /// Removes every entry, sorted by what `order` makes of its key and its arrival.
    pub fn drain_by(
        &mut self,
        order: &mut dyn FnMut(&K, u64) -> Vec<u64>,
    ) -> impl Iterator<Item = (Vec<u64>, (K, S))> + use<K, S> {
        let spilled = self.drain_spilled(order);
        self.drain_unspilled(order).into_iter().chain(spilled.into_iter().flatten())
    }

    fn drain_unspilled<O: Ord>(&mut self, mut order: impl FnMut(&K, u64) -> O) -> Vec<(O, (K, S))> {
        let mut arrivals = self.stop_tracking();
        if let Some(by_slot) = arrivals.as_mut().filter(|_| self.large.is_none()) {
            *by_slot = self.order.iter().map(|&slot| by_slot[slot as usize]).collect();
        }
        let entries = self.take_entries(None).enumerate().map(|(nth, entry)| {
            (order(&entry.0, arrivals.as_ref().map_or(nth as u64, |all| all[nth])), entry)
        });
        let mut entries = Vec::from_iter(entries);
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// Tells the log that the entries leave, and returns their arrivals by position.
    fn stop_tracking(&mut self) -> Option<Vec<u64>> {
        self.encode_pending();
        let tracker = &mut self.tracking().take()?.tracker;
        lock(&tracker.backing).log.raise_floor(tracker.pane.0.saturating_add(1));
        tracker.arrivals.take()
    }

    /// `None` if every entry is in memory.
    fn drain_spilled(&mut self, order: &mut dyn FnMut(&K, u64) -> Vec<u64>) -> Option<Runs<K, S>> {
        self.tracking().as_ref().filter(|tracking| tracking.tracker.has_spilled)?;
        if self.len() > MAX_BESIDE_DISK {
            self.evict();
        }
        let codec = self.tracking().as_ref()?.codec;
        let (tracker, entries) = self.tracked()?;
        let meter = Arc::clone(&tracker.meter);
        let (mut runs, mut sort_key, mut row, mut count) =
            (SortedRuns::new(&meter), Vec::new(), Vec::new(), 0u64);
        let mut push = |(key, value): (&[u8], &[u8])| {
            let arrival = meter.coded(Decoder::new(value).next());
            sort_key.clear();
            for word in order(&meter.coded((codec.read_key)(key)), arrival) {
                sort_key.extend([1].into_iter().chain(word.to_be_bytes()));
            }
            count += 1;
            sort_key.extend([0].into_iter().chain(count.to_be_bytes()));
            row.clear();
            put_row(&mut row, key, value);
            runs.push(&sort_key, &row);
        };

        let (mut encoder, mut in_memory) = (Encoder::default(), HashSet::new());
        for position in 0..entries.positions() {
            push(encode(&tracker.locate(&entries, position)?, &mut encoder, &meter));
            in_memory.insert(entries.place(position));
        }
        let buckets = lock(&tracker.backing).spilled.buckets(tracker.pane);
        for (place, bucket) in buckets {
            let spilled = &mut lock(&tracker.backing).spilled;
            spilled.discard(tracker.pane, place);
            for entry in rows_of(&bucket).filter(|_| !in_memory.contains(&place)) {
                push(entry);
                spilled.entries -= 1;
            }
        }
        runs.sort_in_memory();
        self.stop_tracking();
        *self = Self::default();
        Some(Runs { runs, codec, meter })
    }
}

/// Entries that have been sorted on disk.
struct Runs<K, S> {
    runs: SortedRuns,
    codec: Codec<K, S>,
    meter: Arc<Meter>,
}

impl<K: Key, S> Iterator for Runs<K, S> {
    type Item = (Vec<u64>, (K, S));

    fn next(&mut self) -> Option<Self::Item> {
        let (sort_key, row) = self.runs.first()?;
        let words = sort_key.as_chunks::<9>().0.iter().take_while(|word| word[0] == 1);
        let order = words.map(|[_, word @ ..]| u64::from_be_bytes(*word)).collect();
        let entry = self.codec.read(rows_of(row).next()?, true, &self.meter.backend.origins);
        let (key, state, _) = self.meter.coded(entry);
        self.runs.advance();
        Some((order, (key, state)))
    }
}

enum Sorted<K, S> {
    Memory(std::vec::IntoIter<(u64, (K, S))>),
    Disk(Runs<K, S>),
}

struct Drain<'t, K, S> {
    slots: &'t mut [Option<(K, S)>],
    order: std::vec::Drain<'t, u32>,
    large: Option<std::vec::Drain<'t, (K, S)>>,
    sorted: Option<Box<Sorted<K, S>>>,
}

impl<K: Key, S> Iterator for Drain<'_, K, S> {
    type Item = (K, S);

    #[inline]
    fn next(&mut self) -> Option<(K, S)> {
        match (self.order.next(), self.sorted.as_deref_mut()) {
            (Some(slot), _) => self.slots[slot as usize].take(),
            (None, None) => self.large.as_mut()?.next(),
            (None, Some(Sorted::Memory(entries))) => entries.next().map(|(_, entry)| entry),
            (None, Some(Sorted::Disk(runs))) => runs.next().map(|(_, entry)| entry),
        }
    }
}

impl<K, S> Drop for Drain<'_, K, S> {
    fn drop(&mut self) {
        self.order.by_ref().for_each(|slot| self.slots[slot as usize] = None);
    }
}
