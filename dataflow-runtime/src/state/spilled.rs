//! The entries of a container that are in the embedded store.
//!
//! A table that exceeds the budget is written out whole, and starts empty. Its entries come back
//! as they are asked for, so the hot ones are soon in memory again.
//!
//! The store knows an entry by its pane and its key's hash, since equal keys need not have equal
//! bytes. The entries of one hash share a bucket, which is always read or written whole.

use std::io;
use std::sync::{Arc, Mutex};

use super::backend::{Keyspace, Meter, Put, Scan};
use super::changelog::{Entry, Target};
use super::route_of;
use super::rows::put_row;
use super::runs::{time_bytes, time_of};
use super::tracker::{Backing, Entries, Tracker};
use crate::cbor::Encoder;
use crate::sys::lock;

type StoreKey = [u8; 20];

/// The start of a [`StoreKey`] that names the pane.
const PANE: usize = 12;

fn store_key((time, number): (i64, i64), place: u64) -> StoreKey {
    let mut key = [0; 20];
    key[..8].copy_from_slice(&time_bytes(time));
    key[8..PANE].copy_from_slice(&(number as u32).to_be_bytes());
    key[PANE..].copy_from_slice(&place.to_be_bytes());
    key
}

fn parse_store_key(key: &[u8]) -> ((i64, i64), u64) {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
    ((time_of(key), number(&key[8..PANE]) as i64), number(&key[PANE..]))
}

pub(super) struct Spilled {
    /// It comes first, to be dropped before the folder that the meter keeps.
    keyspace: Option<Box<dyn Keyspace>>,
    meter: Arc<Meter>,
    /// How many entries are only here.
    pub entries: u64,
    last_pane: Option<(i64, i64)>,
    /// The buckets of closed panes, in order, which the next write removes.
    obsolete: Vec<StoreKey>,
}

impl Spilled {
    pub fn new(meter: Arc<Meter>) -> Self {
        Self { meter, keyspace: None, entries: 0, last_pane: None, obsolete: Vec::new() }
    }

    pub fn may_have(&self, pane: (i64, i64)) -> bool {
        Some(pane) <= self.last_pane
    }

    /// The rows of the keys and values in a bucket.
    pub fn read(&self, pane: (i64, i64), place: u64, bucket: &mut Vec<u8>) {
        bucket.clear();
        if let Some(keyspace) = &self.keyspace
            && self.entries > 0
            && self.meter.backend.filter().may_have(route_of(&(self.meter.node, pane)), place)
        {
            self.meter.stored(keyspace.get(&store_key(pane, place), bucket));
        }
    }

    fn scan(&self, first: StoreKey) -> Scan {
        self.keyspace.as_ref().map_or(Box::new(std::iter::empty()), |it| it.scan(&first))
    }

    /// The place and rows of each bucket of a pane, as they are now.
    pub fn buckets(&self, pane: (i64, i64)) -> impl Iterator<Item = (u64, Vec<u8>)> + use<> {
        let meter = Arc::clone(&self.meter);
        self.scan(store_key(pane, 0)).map_while(move |bucket| {
            let (key, rows) = meter.stored(bucket);
            let (its_pane, place) = parse_store_key(&key);
            (its_pane == pane).then_some((place, rows))
        })
    }

    /// The first pane after `closed` that has entries here.
    pub fn pane_after(&self, closed: (i64, i64)) -> Option<(i64, i64)> {
        let first = self.scan(store_key((closed.0, closed.1 + 1), 0)).next()?;
        Some(parse_store_key(&self.meter.stored(first).0).0)
    }

    /// Frees a bucket of a pane that has been closed, and so is never read again.
    pub fn discard(&mut self, pane: (i64, i64), place: u64) {
        self.obsolete.push(store_key(pane, place));
        if size_of_val(&*self.obsolete) > self.meter.backend.run_bytes() {
            self.write(&mut |_| Ok(()));
        }
    }

    fn write(&mut self, fill: &mut dyn FnMut(Put<'_>) -> io::Result<()>) {
        let (meter, obsolete) = (&self.meter, std::mem::take(&mut self.obsolete));
        let open = || meter.stored(meter.backend.disk().and_then(|disk| disk.keyspace()));
        meter.stored(self.keyspace.get_or_insert_with(open).write(&mut |put| {
            obsolete.iter().try_for_each(|key| put(key, &[]))?;
            fill(put)
        }));
    }
}

/// Writes tables to the store, in the order of their panes. The caller then empties them.
pub(super) fn evict(backing: &Mutex<Backing>, tables: &mut [(&mut Tracker, &dyn Entries)]) {
    let Backing { log, spilled, generation } = &mut *lock(backing);
    let meter = Arc::clone(&log.meter);
    *generation += 1;
    for (tracker, entries) in &mut *tables {
        tracker.encode_pending(log, *entries);
        let changed = (0..entries.positions()).filter(|&at| !tracker.unchanged.contains(at));
        changed.for_each(|position| tracker.log(log, Target::Next, *entries, position));
        spilled.entries += tracker.entries as u64;
        spilled.last_pane = spilled.last_pane.max(Some(tracker.pane));
    }
    let (mut encoder, mut bucket) = (Encoder::default(), Vec::new());
    spilled.write(&mut |put| {
        for (tracker, entries) in &*tables {
            let full = (0..entries.positions()).filter(|&at| entries.route(at).is_some());
            let mut places = Vec::with_capacity(tracker.entries + tracker.removed.len());
            places.extend(full.map(|at| (entries.place(at), Some(at as u32))));
            places.extend(tracker.removed.iter().map(|&place| (place, None)));
            places.sort_unstable_by_key(|&(place, _)| place);
            let (filter, table) = (meter.backend.filter(), route_of(&(meter.node, tracker.pane)));
            for alike in places.chunk_by(|a, b| a.0 == b.0) {
                filter.insert(table, alike[0].0);
                bucket.clear();
                for entry in alike.iter().filter_map(|it| tracker.locate(*entries, it.1? as usize))
                {
                    let (key, value) = encode(&entry, &mut encoder, &meter);
                    put_row(&mut bucket, key, value);
                }
                put(&store_key(tracker.pane, alike[0].0), &bucket)?;
            }
        }
        Ok(())
    });
}

/// The bytes of an entry's key and value.
pub(super) fn encode<'e>(
    entry: &impl Entry,
    encoder: &'e mut Encoder,
    meter: &Meter,
) -> (&'e [u8], &'e [u8]) {
    encoder.clear();
    meter.coded(entry.write_key(encoder));
    let key_length = encoder.bytes.len();
    meter.coded(entry.write_value(encoder, &meter.backend.origins));
    encoder.bytes.split_at(key_length)
}
