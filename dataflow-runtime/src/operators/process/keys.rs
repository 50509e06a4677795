//! The state and timers of every key of a `process`.

use std::time::Duration;

use crate::cbor::{self, Encoder};
use crate::graph::Timing;
use crate::operators::clock::Clock;
use crate::operators::expiry::Expiry;
use crate::protocol::Setup;
use crate::state::{
    At, Form, Format1, Items, Key, Keyed, Migrates, Origins, Outcome, Persist, Saved, SavedKey,
    StateVisitor, Timers,
};

/// An entry lists at most so many timers, since it is searched, saved and spilled whole.
const MAX_LISTED: usize = 16;

/// The state and timers of every key.
pub fn process<K: Key, S>(mut setup: Setup<'_>, init: S) -> Keys<K, S> {
    setup.timing(Timing::Holds);
    let timers = KeyTimers { index: Timers::default(), unlisted: Keyed::default() };
    Keys { init, clock: Clock::default(), entries: Keyed::default(), timers, expiry: None }
}

pub struct Keys<K: Key, S> {
    pub(super) init: S,
    pub(super) clock: Clock,
    pub(super) entries: Keyed<K, Entry<K::Owned, S>>,
    pub(super) timers: KeyTimers<K>,
    pub(super) expiry: Option<Box<Expiry<K>>>,
}

impl<K: Key, S> Keys<K, S> {
    /// Frees a key that has had no record for so long, once it has no timer.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { expiry: Some(Box::new(Expiry::after(ttl))), ..self }
    }
}

/// Removes a key's entry, unless it has a timer. Returns whether it is gone.
pub(super) fn free<K: Key, S>(entries: &mut Keyed<K, Entry<K::Owned, S>>, key: &K) -> bool {
    let is_free = entries.get(key).is_none_or(|entry| entry.timers.is_empty());
    if is_free {
        entries.remove(key);
    }
    is_free
}

pub(super) struct Entry<K, S> {
    pub key: K,
    pub state: S,
    pub timers: OwnTimers,
    /// Whether it is only kept until its unlisted timers have passed.
    pub is_forgotten: bool,
    pub timers_after_end: u32,
    /// How many of its timers have fired since a stopped job should have ended.
    pub overdue_timers: u32,
}

impl<K, S> Entry<K, S> {
    pub fn new(key: K, state: S) -> Self {
        let timers = OwnTimers::default();
        Self { key, state, timers, is_forgotten: false, timers_after_end: 0, overdue_timers: 0 }
    }
}

/// What an entry knows of its key's timers.
#[derive(Default)]
pub(super) struct OwnTimers {
    /// Each time, and the origin of the record that set it.
    listed: Vec<(i64, usize)>,
    unlisted: usize,
    /// How often the key has been forgotten. That cannot find its unlisted timers, but voids them.
    generation: u32,
}

impl OwnTimers {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty() && self.unlisted == 0
    }

    #[inline]
    fn position(&self, time: i64) -> Option<usize> {
        self.listed.iter().position(|&(listed, _)| listed == time)
    }
}

pub(super) struct KeyTimers<K> {
    pub index: Timers<K>,
    /// The timers for which their key's list had no room.
    unlisted: Keyed<At<K>, Unlisted>,
}

struct Unlisted {
    generation: u32,
    origin: usize,
}

impl<K: Key> KeyTimers<K> {
    /// Returns whether the timer is new.
    #[inline]
    pub fn set(&mut self, (key, own): (&K, &mut OwnTimers), time: i64, origin: usize) -> bool {
        if own.position(time).is_some() {
            return false;
        }
        if own.unlisted > 0 || own.listed.len() == MAX_LISTED {
            return self.set_unlisted((key, own), time, origin);
        }
        own.listed.push((time, origin));
        self.index.set(time, key);
        true
    }

    #[inline(never)]
    fn set_unlisted(&mut self, (key, own): (&K, &mut OwnTimers), time: i64, origin: usize) -> bool {
        let (at, timer) = (At(key.clone(), time), Unlisted { generation: own.generation, origin });
        match self.unlisted.get_mut(&at) {
            Some(known) if known.generation == own.generation => return false,
            Some(void) => *void = timer,
            None if own.listed.len() < MAX_LISTED => own.listed.push((time, origin)),
            None => {
                self.unlisted.entry(&at, || timer);
                own.unlisted += 1;
            }
        }
        self.index.set(time, key);
        true
    }

    /// Removes a timer from all but the index. Returns its origin, unless it is gone or void.
    #[inline]
    pub fn take(&mut self, (key, own): (&K, &mut OwnTimers), time: i64) -> Option<usize> {
        if let Some(position) = own.position(time) {
            return Some(own.listed.swap_remove(position).1);
        }
        (own.unlisted > 0).then_some(())?;
        let (_, timer) = self.unlisted.remove(&At(key.clone(), time))?;
        own.unlisted -= 1;
        (timer.generation == own.generation).then_some(timer.origin)
    }

    pub fn cancel(&mut self, (key, own): (&K, &mut OwnTimers), time: i64) {
        self.take((key, own), time);
        self.index.cancel(time, key);
    }

    pub fn forget(&mut self, (key, own): (&K, &mut OwnTimers)) {
        own.listed.drain(..).for_each(|(time, _)| self.index.cancel(time, key));
        own.generation = own.generation.wrapping_add(1);
    }
}

/// The state, the listed timers if there are any, and the rest if it has been needed.
impl<K: Key, S: Saved> Form<K, Self> for Entry<K::Owned, S> {
    fn write(entry: &Self, encoder: &mut Encoder, origins: &Origins) -> cbor::Result {
        let OwnTimers { listed, unlisted, generation } = &entry.timers;
        let has_more = *unlisted > 0 || entry.timers_after_end > 0;
        encoder.put(&entry.state)?;
        if has_more || !listed.is_empty() {
            let numbered = listed.iter().map(|&(time, origin)| (time, origins.number_of(origin)));
            serde::Serializer::collect_seq(&mut *encoder, numbered)?;
        }
        if has_more {
            encoder.put(&(unlisted, generation, entry.is_forgotten, entry.timers_after_end))?;
        }
        Ok(())
    }

    fn read(key: &K, items: &mut Items<'_>) -> cbor::Result<Self> {
        let mut entry = Self::new(key.clone().into_owned(), items.state()?);
        let own = &mut entry.timers;
        if !items.is_empty() {
            let listed = items.next::<Vec<(i64, u64)>>()?.into_iter();
            own.listed = listed.map(|(time, origin)| (time, items.origin(origin))).collect();
        }
        if !items.is_empty() {
            (own.unlisted, own.generation, entry.is_forgotten, entry.timers_after_end) =
                items.next()?;
        }
        Ok(entry)
    }
}

impl<K> Form<K, Self> for Unlisted {
    fn write(timer: &Self, encoder: &mut Encoder, origins: &Origins) -> cbor::Result {
        encoder.put(&(timer.generation, origins.number_of(timer.origin)))
    }

    fn read(_: &K, items: &mut Items<'_>) -> cbor::Result<Self> {
        items.next().map(|(generation, origin)| Self { generation, origin: items.origin(origin) })
    }
}

impl<K: SavedKey, S: Saved> Persist for Keys<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let KeyTimers { index, unlisted } = &mut self.timers;
        self.clock.persist(visitor)?;
        index.persist(visitor);
        self.entries.persist::<Entry<K::Owned, S>>(visitor, "state", |key, entry| {
            entry.timers.listed.iter().for_each(|&(time, _)| index.set(time, key));
        })?;
        unlisted
            .persist::<Unlisted>(visitor, "timers", |At(key, time), _| index.set(*time, key))?;
        self.expiry.as_mut().map_or(Ok(()), |expiry| expiry.persist(visitor))
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<S>("state")?;
        old.keyed(|key: K, (state, _times): (S, Vec<i64>)| {
            self.entries.entry(&key, || Entry::new(key.clone().into_owned(), state));
        })?;
        self.clock.read_format_1(old)?;
        let origin_of = old.origins();
        old.keyed(|key: K, (time, origin)| {
            if let Some(entry) = self.entries.get_mut(&key) {
                self.timers.set((&key, &mut entry.timers), time, origin_of(origin));
            }
        })
    }
}

impl<K: SavedKey, S: Saved> Migrates for Keys<K, S> {
    type State = S;
}
