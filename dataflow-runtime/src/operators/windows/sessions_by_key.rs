//! The open sessions of every key, and the timers that close them.
//!
//! Timers are not looked at between records. A session that is over stays where it is until the
//! next firing, unless its key's next record finds it so and sets it aside. A busy key therefore
//! costs one timer for a batch, and not one for each gap.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::protocol::Flow;
use crate::state::{
    AsIs, Format1, Key, Keyed, Outcome, Persist, Routed, Saved, SavedKey, StateVisitor, Timeline,
    Timers,
};
use crate::time::{BEGINNING, END, Window, has_passed};

/// Room for the sessions that a few batches set aside. Only a burst is given back.
const KEPT_ROOM: usize = 1 << 14;

pub(super) struct ByKey<K, S> {
    sessions: Keyed<K, Sessions<S>>,
    /// Each key has one that is no later than its first session's end.
    timers: Timers<K>,
    /// The sessions that records have set aside.
    closed: Vec<(K, Window, S)>,
    /// The highest watermark of any record, if no firing has reached that yet.
    pub unfired: i64,
    /// For `early` results: the key and time of each record that has been added since the last advance.
    pub added: Option<Vec<(K, i64)>>,
}

/// One key's sessions. Most keys never have two at once, and so need no allocation.
enum Sessions<S> {
    One((Window, S)),
    /// Each is at its start, and has its end.
    Many(Timeline<(i64, S)>),
}

impl<S> Sessions<S> {
    fn first_end(&self) -> Option<i64> {
        match self {
            Self::One((only, _)) => Some(only.end),
            Self::Many(all) => all.first().map(|(_, (end, _))| *end),
        }
    }

    fn as_many(&mut self) -> &mut Timeline<(i64, S)> {
        if let Self::One(_) = self
            && let Self::One((only, state)) =
                std::mem::replace(self, Self::Many(Timeline::default()))
        {
            self.as_many().insert(only.start, (only.end, state));
        }
        let Self::Many(sessions) = self else { unreachable!("it has just been made so") };
        sessions
    }
}

/// The last time in a session. One that is cut off at the end of `i64` holds that time too.
#[inline(always)]
pub(super) fn last_time(end: i64) -> i64 {
    if end == END { END } else { end - 1 }
}

#[inline(always)]
fn is_over(end: i64, watermark: i64) -> bool {
    has_passed(watermark, last_time(end))
}

impl<K, S> Default for ByKey<K, S> {
    fn default() -> Self {
        let (sessions, timers) = Default::default();
        Self { sessions, timers, closed: Vec::new(), unfired: BEGINNING, added: None }
    }
}

impl<K: Key, S> ByKey<K, S> {
    /// Extends the one session that `window` touches, if it starts within it, and returns its state.
    #[inline(always)]
    fn continued(&mut self, key: &K, window: Window, watermark: i64) -> Option<&mut S> {
        let (start, end, total) = match self.sessions.get_mut(key)? {
            Sessions::One((only, total)) => (only.start, &mut only.end, total),
            Sessions::Many(sessions) => {
                sessions.last_until(window.end).map(|(start, (end, total))| (start, end, total))?
            }
        };
        (start <= window.start && window.start <= *end && !is_over(*end, watermark)).then(|| {
            *end = window.end.max(*end);
            total
        })
    }

    #[inline]
    pub fn is_spilled(&self) -> bool {
        self.sessions.is_spilled()
    }

    /// A time before which no session is over.
    pub fn earliest(&self) -> Option<i64> {
        let closed = self.closed.iter().map(|(_, window, _)| last_time(window.end));
        closed.chain(self.timers.earliest()).min()
    }

    /// The open session that `time` falls in.
    pub fn holding(&mut self, key: &K, time: i64) -> Option<(Window, &S)> {
        let (start, (end, state)) = self.sessions.get_mut(key)?.as_many().last_until(time)?;
        let is_held = time <= last_time(*end) && !is_over(*end, self.unfired);
        is_held.then_some((Window { start, end: *end }, state))
    }

    /// Whether `window` overlaps or adjoins a session that is still open at `watermark`.
    pub fn touches(&mut self, key: &K, window: Window, watermark: i64) -> bool {
        let last = self.sessions.get_mut(key).and_then(|its| its.as_many().last_until(window.end));
        last.is_some_and(|(_, (end, _))| *end >= window.start && !is_over(*end, watermark))
    }

    /// Opens a session, or merges it with those that it touches at `watermark`.
    #[inline(always)]
    pub fn add(
        &mut self,
        key: &K,
        (window, watermark): (Window, i64),
        state: S,
        mut merge: impl FnMut(&mut S, S),
    ) {
        if let Some(added) = &mut self.added {
            added.push((key.clone(), window.start));
        }
        match self.continued(key, window, watermark) {
            Some(total) => merge(total, state),
            None => self.add_elsewhere(key, (window, watermark), state, merge),
        }
    }

    #[inline(never)]
    fn add_elsewhere(
        &mut self,
        key: &K,
        (window, watermark): (Window, i64),
        state: S,
        mut merge: impl FnMut(&mut S, S),
    ) {
        let Some(sessions) = self.sessions.get_mut(key) else {
            self.sessions.entry(key, || Sessions::One((window, state)));
            return self.timers.set(last_time(window.end), key);
        };
        // The timer of a session that is set aside is early enough for the later ones.
        if let Sessions::One(only) = sessions
            && is_over(only.0.end, watermark)
        {
            let (window, state) = std::mem::replace(only, (window, state));
            return self.closed.push((key.clone(), window, state));
        }
        let sessions = sessions.as_many();
        while let Some((start, (end, state))) =
            sessions.pop_first_if(|_, (end, _)| is_over(*end, watermark))
        {
            self.closed.push((key.clone(), Window { start, end }, state));
        }
        let mut touched =
            || sessions.remove_last_until(window.end, |_, (end, _)| *end >= window.start);
        let Some((mut start, (end, mut total))) = touched() else {
            // A later session gets its timer when the one before it closes.
            if sessions.first().is_none_or(|(first, _)| window.start < first) {
                self.timers.set(last_time(window.end), key);
            }
            return sessions.insert(window.start, (window.end, state));
        };
        // A record is one gap long, so it touches at most two sessions.
        if let Some((earlier_start, (_, earlier))) = touched() {
            let later = std::mem::replace(&mut total, earlier);
            merge(&mut total, later);
            start = earlier_start;
        }
        merge(&mut total, state);
        sessions.insert(start.min(window.start), (end.max(window.end), total));
    }

    /// Gives `emit` each session that `watermark` closes, with its last time. They come by time
    /// and then by place, so their order does not depend on which were set aside.
    #[inline(never)]
    pub fn fire(
        &mut self,
        watermark: i64,
        mut emit: impl FnMut(K, (Window, i64), S) -> Flow,
    ) -> Flow {
        let mut emit = |(key, window, state): (K, Window, S)| {
            emit(key, (window, last_time(window.end)), state)
        };
        let order = |a: &(K, Window, S), b: &(K, Window, S)| {
            a.1.end.cmp(&b.1.end).then_with(|| a.0.place().cmp(&b.0.place()))
        };
        self.closed.sort_unstable_by(|a, b| order(b, a));
        while let Some(due) = self.timers.pop_due(watermark, true) {
            for key in due.keys.into_keys() {
                let Some((window, state)) = self.close_first(&key, due.time) else { continue };
                let session = (key, window, state);
                while let Some(earlier) = self.closed.pop_if(|it| order(it, &session).is_lt()) {
                    emit(earlier)?;
                }
                emit(session)?;
            }
        }
        while let Some(session) = self.closed.pop_if(|(_, it, _)| is_over(it.end, watermark)) {
            emit(session)?;
        }
        self.closed.shrink_to(KEPT_ROOM.max(2 * self.closed.len()));
        if watermark >= self.unfired {
            self.unfired = BEGINNING;
        }
        Ok(())
    }

    /// Removes the key's first session if it is over by `time`, and sets the key's next timer.
    fn close_first(&mut self, key: &K, time: i64) -> Option<(Window, S)> {
        let is_over = |end: i64| last_time(end) <= time;
        let (closed, next_end) = match self.sessions.get_mut(key)? {
            Sessions::One((only, _)) => (None, (!is_over(only.end)).then_some(only.end)),
            Sessions::Many(all) => {
                let closed = all.pop_first_if(|_, (end, _)| is_over(*end));
                let closed = closed.map(|(start, (end, state))| (Window { start, end }, state));
                (closed, all.first().map(|(_, (end, _))| *end))
            }
        };
        if let Some(end) = next_end {
            self.timers.set(last_time(end), key);
            return closed;
        }
        match self.sessions.remove(key)? {
            (_, Sessions::One(only)) => Some(only),
            (_, Sessions::Many(_)) => closed,
        }
    }
}

impl<S: Serialize> Serialize for Sessions<S> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        match self {
            Self::One((only, state)) => serializer.collect_seq([(only.start, (only.end, state))]),
            Self::Many(sessions) => sessions.serialize(serializer),
        }
    }
}

impl<'de, S: Deserialize<'de>> Deserialize<'de> for Sessions<S> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let all = Vec::<(i64, (i64, S))>::deserialize(deserializer)?;
        Ok(match <[_; 1]>::try_from(all) {
            Ok([(start, (end, state))]) => Self::One((Window { start, end }, state)),
            Err(all) => Self::Many(Timeline::Queue(all.into())),
        })
    }
}

impl<K: SavedKey, S: Saved> Persist for ByKey<K, S> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        self.timers.persist(visitor);
        self.sessions.persist::<AsIs>(visitor, "sessions", |key, sessions| {
            sessions.first_end().inspect(|&end| self.timers.set(last_time(end), key));
        })
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.keyed(|key: K, sessions| _ = self.sessions.entry(&key, || sessions))?;
        old.keyed(|key: K, time| self.timers.set(time, &key))
    }
}
