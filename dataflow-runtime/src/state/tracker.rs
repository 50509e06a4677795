//! Follows which entries of a hash table have changed, by their positions.
//!
//! A snapshot only marks those as pending. They are encoded a few at a time between batches, or
//! else just before their next change, so the job never waits for all of them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use super::backend::Meter;
use super::bits::Bits;
use super::changelog::{Changelog, Entry, Target};
use super::changes::Verify;
use super::codec::Codec;
use super::spilled::Spilled;
use super::{EVERYTHING, Origins, Routed, Upkeep};
use crate::cbor::{Encoder, Result};
use crate::sys::lock;

/// What the tables of one container share. Only its own worker ever locks it.
pub(super) struct Backing {
    pub log: Changelog,
    pub spilled: Spilled,
    /// Counts the restarts and evictions, after which a table's arrivals are counted anew.
    pub generation: u64,
}

impl Backing {
    pub fn new(meter: Arc<Meter>, verify: Verify, generation: u64) -> Arc<Mutex<Self>> {
        let spilled = Spilled::new(Arc::clone(&meter));
        Arc::new(Mutex::new(Self { log: Changelog::new(meter, verify), spilled, generation }))
    }
}

/// A table's entries by position. Some positions may be empty.
pub(super) trait Slots<K, V> {
    fn positions(&self) -> usize;

    fn at(&self, position: usize) -> Option<(&K, &V)>;

    /// The memory that it would need for so many entries.
    fn bytes_for(&self, entries: usize) -> usize;
}

/// The same without its types, so that the tracker is compiled once.
pub(super) trait Entries {
    fn positions(&self) -> usize;

    /// `None` for an empty position. The other methods need a full one.
    fn route(&self, position: usize) -> Option<u64>;

    fn place(&self, position: usize) -> u64;

    fn write_key(&self, position: usize, encoder: &mut Encoder) -> Result;

    fn write_value(&self, position: usize, encoder: &mut Encoder, origins: &Origins) -> Result;

    /// About how much memory the entry owns elsewhere.
    fn owned_bytes(&self, position: usize, origins: &Origins) -> Result<usize>;

    fn bytes_for(&self, entries: usize) -> usize;
}

pub(super) struct Typed<'a, K, V>(&'a dyn Slots<K, V>, Codec<K, V>);

impl<K, V> Typed<'_, K, V> {
    fn full(&self, position: usize) -> (&K, &V) {
        self.0.at(position).expect("the position is full")
    }
}

impl<K: Routed, V> Entries for Typed<'_, K, V> {
    fn positions(&self) -> usize {
        self.0.positions()
    }

    fn route(&self, position: usize) -> Option<u64> {
        self.0.at(position).map(|(key, _)| key.route())
    }

    fn place(&self, position: usize) -> u64 {
        self.full(position).0.place()
    }

    fn write_key(&self, position: usize, encoder: &mut Encoder) -> Result {
        (self.1.write_key)(self.full(position).0, encoder)
    }

    fn write_value(&self, position: usize, encoder: &mut Encoder, origins: &Origins) -> Result {
        (self.1.write_value)(self.full(position).1, encoder, origins)
    }

    fn owned_bytes(&self, position: usize, origins: &Origins) -> Result<usize> {
        let (key, value) = self.full(position);
        self.1.owned_bytes(key, value, origins)
    }

    fn bytes_for(&self, entries: usize) -> usize {
        self.0.bytes_for(entries)
    }
}

/// What a table has beside its entries in a job with `#![checkpoint]`.
pub(super) struct Tracking<K, V> {
    pub tracker: Tracker,
    pub codec: Codec<K, V>,
}

impl<K, V> Tracking<K, V> {
    pub fn over<'a>(
        &'a mut self,
        slots: &'a dyn Slots<K, V>,
    ) -> (&'a mut Tracker, Typed<'a, K, V>) {
        (&mut self.tracker, Typed(slots, self.codec))
    }
}

/// One entry of a table, with its arrival if the table keeps those.
pub(super) struct Located<'a> {
    entries: &'a dyn Entries,
    position: usize,
    route: u64,
    arrival: Option<u64>,
}

impl Entry for Located<'_> {
    fn route(&self) -> u64 {
        self.route
    }

    fn write_key(&self, encoder: &mut Encoder) -> Result {
        self.entries.write_key(self.position, encoder)
    }

    fn write_value(&self, encoder: &mut Encoder, origins: &Origins) -> Result {
        self.arrival.iter().try_for_each(|arrival| encoder.put(arrival))?;
        self.entries.write_value(self.position, encoder, origins)
    }
}

pub(super) struct Tracker {
    /// The entries that the log has, or that are pending, and any empty positions.
    pub unchanged: Bits,
    /// The entries of the snapshot that have yet to be encoded.
    pending: Bits,
    /// The entries whose removal the log and the store must be told of.
    saved: Bits,
    /// For each position, a number that orders the keys by their arrival, if that order is kept.
    pub arrivals: Option<Vec<u64>>,
    next_arrival: u64,
    /// Whether its entries have come in the order of their arrivals.
    pub is_in_order: bool,
    pub entries: usize,
    /// The time and number in the addresses of its entries.
    pub pane: (i64, i64),
    /// Whether the store may have entries of this table.
    pub has_spilled: bool,
    /// The places of the entries that have been removed since the store was written.
    pub removed: HashSet<u64>,
    /// Its part of the meter, and how many more entries may come before it is weighed again.
    bytes: usize,
    until_weighing: usize,
    pub meter: Arc<Meter>,
    pub backing: Arc<Mutex<Backing>>,
}

impl Tracker {
    pub fn new(backing: &Arc<Mutex<Backing>>, pane: (i64, i64), keeps_arrivals: bool) -> Self {
        let shared = lock(backing);
        let mut tracker = Self {
            unchanged: Bits::default(),
            pending: Bits::default(),
            saved: Bits::default(),
            arrivals: keeps_arrivals.then(Vec::new),
            next_arrival: shared.generation << 32,
            is_in_order: true,
            entries: 0,
            pane,
            has_spilled: shared.spilled.may_have(pane),
            removed: HashSet::new(),
            bytes: 0,
            until_weighing: 16,
            meter: Arc::clone(&shared.log.meter),
            backing: Arc::clone(backing),
        };
        tracker.meter.update(&mut tracker.bytes, 2 * size_of::<Self>());
        tracker
    }

    /// The tracker of the same table, once that has been emptied.
    pub fn anew(&self) -> Self {
        Self::new(&self.backing, self.pane, self.arrivals.is_some())
    }

    pub fn locate<'a>(&self, entries: &'a dyn Entries, position: usize) -> Option<Located<'a>> {
        let route = entries.route(position)?;
        let arrival = self.arrivals.as_ref().map(|arrivals| arrivals[position]);
        Some(Located { entries, position, route, arrival })
    }

    pub fn log(&self, log: &mut Changelog, target: Target, entries: &dyn Entries, position: usize) {
        self.locate(entries, position).inspect(|entry| log.put(target, self.pane, entry));
    }

    /// Must come before an unchanged entry is changed.
    #[inline(never)]
    pub fn change(&mut self, entries: &dyn Entries, position: usize) {
        self.unchanged.remove(position);
        self.encode_if_pending(entries, position);
    }

    fn encode_if_pending(&mut self, entries: &dyn Entries, position: usize) {
        if self.pending.remove(position) {
            self.log(&mut lock(&self.backing).log, Target::Frozen, entries, position);
        }
    }

    /// Must come before the entries move or leave.
    pub fn encode_pending(&mut self, log: &mut Changelog, entries: &dyn Entries) {
        while let Some(position) = self.pending.pop() {
            self.log(log, Target::Frozen, entries, position);
        }
    }

    /// Notes a key that is new.
    #[inline]
    pub fn insert(&mut self, position: usize) {
        self.entries += 1;
        self.unchanged.remove(position);
        self.pending.remove(position);
        self.next_arrival += 1;
        self.set_arrival(position, self.next_arrival);
    }

    #[inline]
    fn set_arrival(&mut self, position: usize, arrival: u64) {
        if let Some(arrivals) = &mut self.arrivals {
            if arrivals.len() <= position {
                arrivals.resize(position + 1, 0);
            }
            arrivals[position] = arrival;
        }
    }

    /// Notes that the entry which has just been inserted comes from the log or the store.
    pub fn mark_saved(&mut self, position: usize, arrival: u64, has_changed: bool) {
        self.saved.insert(position);
        if !has_changed {
            self.unchanged.insert(position);
        }
        self.set_arrival(position, arrival);
        self.is_in_order = false;
    }

    /// Must come before an entry is removed, and the last takes its position.
    pub fn remove(&mut self, entries: &dyn Entries, position: usize) {
        let last = self.entries - 1;
        self.encode_if_pending(entries, position);
        if self.saved.contains(position) {
            let entry = self.locate(entries, position);
            entry.inspect(|entry| lock(&self.backing).log.remove(self.pane, entry));
            self.removed.extend(self.has_spilled.then(|| entries.place(position)));
        }
        for bits in [&mut self.unchanged, &mut self.pending, &mut self.saved] {
            bits.shift(last, position);
        }
        self.entries = last;
    }

    /// Notes that the entries have moved, each from and to a position. None may be pending. Of
    /// the new positions, those below `empty_below` count as unchanged while they are empty.
    pub fn relocate(
        &mut self,
        empty_below: usize,
        moves: &mut dyn Iterator<Item = (usize, usize)>,
    ) {
        let before = std::mem::replace(&mut self.unchanged, Bits::below(empty_below));
        let arrivals = self.arrivals.as_mut().map(std::mem::take);
        for (from, to) in moves {
            if before.contains(from) {
                self.unchanged.insert(to)
            } else {
                _ = self.unchanged.remove(to)
            }
            arrivals.iter().for_each(|arrivals| self.set_arrival(to, arrivals[from]));
        }
    }

    /// Counts an entry that is about to come, and says whether the table must be spilled before it.
    #[inline]
    pub fn must_spill_first(&mut self, entries: &dyn Entries) -> bool {
        // A table with fewer is spilled only between batches. Otherwise a few huge values would
        // push each other out at every record.
        const FEW_ENTRIES: usize = 16;
        self.until_weighing = self.until_weighing.saturating_sub(1);
        if self.until_weighing > 0 {
            return false;
        }
        self.weigh(entries);
        self.entries + self.removed.len() >= FEW_ENTRIES && self.meter.is_far_over()
    }

    /// Brings the meter up to date, by a sample of the entries. It counts those that may come
    /// before the next weighing, so that a table is spilled instead of doubled.
    fn weigh(&mut self, entries: &dyn Entries) {
        const SAMPLES: usize = 8;
        const BETWEEN_WEIGHINGS: usize = 128 << 10;
        if !self.meter.backend.has_budget() {
            self.until_weighing = usize::MAX;
            return;
        }
        let positions = entries.positions();
        let starts = (0..SAMPLES).map(|nth| (nth * positions + self.entries) / SAMPLES);
        let full =
            |start| (start..positions).chain(0..start).find(|&at| entries.route(at).is_some());
        let owned = starts.filter(|_| self.entries > 0).filter_map(full);
        let owned = owned.map(|at| entries.owned_bytes(at, &self.meter.backend.origins));
        let each = self.meter.coded(owned.sum::<Result<usize>>()) / SAMPLES;

        self.until_weighing = (BETWEEN_WEIGHINGS / (each + 64)).min(self.entries + 16).max(1);
        let count = self.entries + self.until_weighing;
        let own = size_of::<Self>() + 16 * self.removed.len();
        let arrivals = self.arrivals.as_ref().map_or(0, |arrivals| 8 * arrivals.len());
        self.meter
            .update(&mut self.bytes, entries.bytes_for(count) + count * each + own + arrivals);
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        self.meter.update(&mut self.bytes, 0);
    }
}

/// Does the upkeep of a container's tables. Returns whether they are to be spilled.
pub(super) fn keep_up(
    backing: &Mutex<Backing>,
    upkeep: Upkeep<'_>,
    tables: &mut [(&mut Tracker, &dyn Entries)],
) -> bool {
    let Backing { log, spilled, .. } = &mut *lock(backing);
    match upkeep {
        Upkeep::Freeze => {
            for (tracker, entries) in &mut *tables {
                tracker.pending = Bits::below(entries.positions());
                tracker.pending.subtract(&tracker.unchanged);
            }
            let in_memory: usize = tables.iter().map(|(tracker, _)| tracker.entries).sum();
            let changed: usize = tables.iter().map(|(tracker, _)| tracker.pending.len()).sum();
            // Saving the rest too costs less than compacting, and frees all older files.
            let is_whole = spilled.entries == 0 && 2 * changed >= in_memory;
            for (tracker, entries) in tables {
                let all = || Bits::below(entries.positions());
                (tracker.unchanged, tracker.saved) = (all(), all());
                if is_whole {
                    tracker.pending = all();
                }
            }
            if is_whole {
                log.raise_floor(EVERYTHING);
            }
            log.freeze(in_memory as u64 + spilled.entries);
        }
        Upkeep::Sweep(sweep) => {
            let mut tables = tables.iter_mut().peekable();
            let encode_one = || {
                while let Some((tracker, entries)) = tables.peek_mut() {
                    if let Some(position) = tracker.pending.pop() {
                        tracker.log(log, Target::Frozen, *entries, position);
                        return true;
                    }
                    tables.next();
                }
                false
            };
            if sweep.run(encode_one) {
                log.hand_over(sweep);
            }
        }
        Upkeep::Weigh => {
            tables.iter_mut().for_each(|(tracker, entries)| tracker.weigh(*entries));
            return log.meter.is_over();
        }
    }
    false
}
