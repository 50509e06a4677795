//! The timers that have been spilled, in the order of their times and their keys' places.

use std::sync::Arc;

use super::backend::Meter;
use super::codec::Codec;
use super::runs::{SortedRuns, time_bytes, time_of};
use super::{AsIs, Routed, TableKey};
use crate::cbor::Encoder;

/// So many keys of one time are read at once.
const PORTION: usize = 1024;

/// So many timers may be set between two weighings.
const BETWEEN_WEIGHINGS: usize = 256;

pub(super) struct TimerRuns<K> {
    runs: SortedRuns,
    /// The time of which only some keys have been taken.
    unfinished: Option<i64>,
    meter: Arc<Meter>,
    codec: Codec<K, ()>,
    encoder: Encoder,
    /// Of the timers in memory: their part of the meter, and what a recent key owns.
    bytes: usize,
    key_bytes: usize,
    until_weighing: usize,
}

impl<K: TableKey> TimerRuns<K> {
    /// `None` if the job has no budget.
    pub fn new(meter: Arc<Meter>) -> Option<Box<Self>> {
        meter.backend.has_budget().then(|| {
            Box::new(Self {
                runs: SortedRuns::new(&meter),
                unfinished: None,
                meter,
                codec: Codec::of::<AsIs>(),
                encoder: Encoder::default(),
                bytes: 0,
                key_bytes: 0,
                until_weighing: BETWEEN_WEIGHINGS,
            })
        })
    }
}

impl<K: Routed> TimerRuns<K> {
    /// Counts a timer that has been set in memory.
    #[inline]
    pub fn is_due_for_weighing(&mut self, key: &K) -> bool {
        self.until_weighing -= 1;
        if self.until_weighing > 0 {
            return false;
        }
        let owned = self.codec.owned_bytes(key, &(), &self.meter.backend.origins);
        (self.key_bytes, self.until_weighing) = (self.meter.coded(owned), BETWEEN_WEIGHINGS);
        true
    }

    /// Returns whether the timers in memory are to be spilled.
    pub fn weigh(&mut self, timers: usize, other_bytes: usize) -> bool {
        let each = 2 * size_of::<K>() + 32 + self.key_bytes;
        self.meter.update(&mut self.bytes, timers * each + other_bytes);
        self.meter.is_over()
    }

    pub fn push(&mut self, time: i64, key: &K) {
        self.encoder.clear();
        self.encoder.bytes.extend([time_bytes(time), key.place().to_be_bytes()].as_flattened());
        self.meter.coded((self.codec.write_key)(key, &mut self.encoder));
        self.runs.push(&self.encoder.bytes, &[]);
    }

    pub fn finish_spilling(&mut self) {
        self.runs.sort_to_disk();
        self.meter.update(&mut self.bytes, 0);
    }

    /// Adds timers that are about to fire.
    pub fn join(&mut self, time: i64, keys: impl Iterator<Item = K>) {
        keys.for_each(|key| self.push(time, &key));
        self.runs.sort_in_memory();
    }

    pub fn earliest(&self) -> Option<i64> {
        self.runs.first().map(|(timer, _)| time_of(timer))
    }

    pub fn unfinished(&self) -> Option<i64> {
        self.unfinished.filter(|&time| self.earliest() == Some(time))
    }

    /// Removes a portion of the timers of the earliest time.
    pub fn pop(&mut self) -> Option<(i64, Vec<K>)> {
        let (time, mut keys) = (self.earliest()?, Vec::new());
        while keys.len() < PORTION
            && let Some((timer, _)) = self.runs.first().filter(|(it, _)| time_of(it) == time)
        {
            keys.push(self.meter.coded((self.codec.read_key)(&timer[16..])));
            self.runs.advance();
        }
        self.unfinished = self.earliest().filter(|&next| next == time);
        Some((time, keys))
    }
}
