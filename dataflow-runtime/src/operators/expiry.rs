//! Finds the keys that have had no record for some time, for `ttl` and `dedup`.
//!
//! Whether a key has expired is decided by the stamp of its next record. The watermark only frees
//! the keys that any later record would find expired, so results do not depend on when it moves.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::protocol::Stamp;
use crate::state::{AsIs, Key, Keyed, Outcome, Persist, SavedKey, StateVisitor, Timers};
use crate::time::{AFTER_INPUT, has_passed};

pub(super) struct Expiry<K> {
    /// A key lasts through its latest time plus this.
    reach: i64,
    keys: Keyed<K, Seen>,
    timers: Timers<K>,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    latest: i64,
    /// When the key is next looked at. A record does not move it, which would cost far more.
    timer: i64,
}

impl<K> Expiry<K> {
    /// A key lasts for so many milliseconds after that of its latest record.
    pub fn lasting(reach: i64) -> Self {
        Self { reach, keys: Keyed::default(), timers: Timers::default() }
    }

    /// A key is gone once it has had no record for `ttl`.
    pub fn after(ttl: Duration) -> Self {
        Self::lasting(i64::try_from(ttl.as_nanos().div_ceil(1_000_000)).unwrap_or(i64::MAX) - 1)
    }
}

impl<K: Key> Expiry<K> {
    #[inline]
    pub fn is_alive(&mut self, key: &K, now: i64) -> bool {
        self.keys.get(key).is_some_and(|seen| now <= seen.latest.saturating_add(self.reach))
    }

    /// Notes a record of `time` that comes `now`. Returns whether its key had expired by then.
    #[inline]
    pub fn renew(&mut self, key: &K, time: i64, now: i64) -> bool {
        let Some(seen) = self.keys.get_mut(key) else {
            let timer = time.saturating_add(self.reach);
            self.keys.entry(key, || Seen { latest: time, timer });
            self.timers.set(timer, key);
            return false;
        };
        let has_expired = now > seen.latest.saturating_add(self.reach);
        seen.latest = if has_expired { time } else { seen.latest.max(time) };
        has_expired
    }

    /// As [`Self::renew`], where records are not sorted. A late one comes at its watermark.
    #[inline]
    pub fn renew_by(&mut self, stamp: Stamp<'_, K>) -> bool {
        self.renew(stamp.key, stamp.time, stamp.time.max(stamp.watermark.saturating_add(1)))
    }

    /// Offers `free` each key that has expired. One for which it returns false is offered again later.
    #[inline]
    pub fn sweep(&mut self, watermark: i64, mut free: impl FnMut(&K) -> bool) {
        // The end of the input says nothing about how long a key has been silent.
        if watermark >= AFTER_INPUT - 1 {
            return;
        }
        while let Some(due) = self.timers.pop_due(watermark, false) {
            for key in due.keys.into_keys() {
                let seen = self.keys.get_mut(&key).filter(|seen| seen.timer == due.time);
                let Some(seen) = seen else { continue };
                seen.timer = seen.latest.saturating_add(self.reach);
                if has_passed(watermark, seen.timer) {
                    if free(&key) {
                        self.keys.remove(&key);
                        continue;
                    }
                    seen.timer = watermark.saturating_add(self.reach.max(1));
                }
                self.timers.set(seen.timer, &key);
            }
        }
    }
}

impl<K: SavedKey> Persist for Expiry<K> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        // Keys that were saved without their times would never expire.
        visitor.setting("keys that expire");
        self.timers.persist(visitor);
        self.keys.persist::<AsIs>(visitor, "expiry", |key, seen| self.timers.set(seen.timer, key))
    }
}
