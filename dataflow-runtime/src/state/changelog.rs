//! The changes of one container: those of the snapshot that is being taken, and those since.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::backend::Meter;
use super::changes::Verify;
use super::{Address, Changes, Origins};
use crate::cbor::{Encoder, Result};

/// What a container is asked to do between two batches.
pub(crate) enum Upkeep<'a> {
    /// To take a snapshot. It only notes what has changed, and encodes that later.
    Freeze,
    /// To encode some of that.
    Sweep(Sweep<'a>),
    /// To spill, if the budget is exceeded.
    Weigh,
}

pub(crate) struct Sweep<'a> {
    pub(super) deadline: Instant,
    /// Gets the changes once they are all encoded.
    pub(super) changes: &'a mut Option<Changes>,
}

impl Sweep<'_> {
    /// Calls `encode_one` until it has nothing left, which it returns, or the time is up.
    pub(super) fn run(&self, mut encode_one: impl FnMut() -> bool) -> bool {
        loop {
            if !(0..16).all(|_| encode_one()) {
                return true;
            }
            if Instant::now() > self.deadline {
                return false;
            }
        }
    }
}

/// Which snapshot a row belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Frozen,
    Next,
}

/// An entry, whatever its types.
pub(super) trait Entry {
    fn route(&self) -> u64;

    fn write_key(&self, encoder: &mut Encoder) -> Result;

    fn write_value(&self, encoder: &mut Encoder, origins: &Origins) -> Result;
}

pub(super) struct Changelog {
    pub meter: Arc<Meter>,
    frozen: Option<Changes>,
    next: Changes,
    encoder: Encoder,
}

impl Changelog {
    pub fn new(meter: Arc<Meter>, verify: Verify) -> Self {
        Self { meter, frozen: None, next: Changes::new(verify), encoder: Encoder::default() }
    }

    /// Saves an entry at its time and number.
    pub fn put(&mut self, target: Target, at: (i64, i64), entry: &impl Entry) {
        self.push(target, at, entry, true);
    }

    pub fn remove(&mut self, at: (i64, i64), entry: &impl Entry) {
        self.push(Target::Next, at, entry, false);
    }

    fn push(&mut self, target: Target, at: (i64, i64), entry: &impl Entry, has_value: bool) {
        let Self { meter, frozen, next, encoder } = self;
        if !meter.backend.saves {
            return;
        }
        encoder.clear();
        Address::start(encoder, entry.route(), at);
        meter.coded(entry.write_key(encoder));
        let key_length = encoder.bytes.len();
        if has_value {
            meter.coded(entry.write_value(encoder, &meter.backend.origins));
        }
        let (key, value) = encoder.bytes.split_at(key_length);
        let changes = frozen.as_mut().filter(|_| target == Target::Frozen).unwrap_or(next);
        meter.stored(changes.push(key, value, &meter.backend));
    }

    /// Removes a row of the checkpoint whose entry now has another address.
    pub fn remove_row(&mut self, address: &[u8]) {
        self.meter.stored(self.next.push(address, &[], &self.meter.backend));
    }

    /// Removes the entries whose time is below `floor`.
    pub fn raise_floor(&mut self, floor: i64) {
        self.meter.stored(self.next.raise_floor(floor, &self.meter.backend));
    }

    /// Starts the snapshot of a container that has so many entries.
    pub fn freeze(&mut self, entries: u64) {
        self.meter.backend.spooled.store(0, Relaxed);
        self.next.entries = entries;
        let next = Changes::new(self.next.verify);
        self.frozen = Some(std::mem::replace(&mut self.next, next));
    }

    /// Ends the snapshot.
    pub fn hand_over(&mut self, sweep: Sweep<'_>) {
        *sweep.changes = self.frozen.take();
    }
}
