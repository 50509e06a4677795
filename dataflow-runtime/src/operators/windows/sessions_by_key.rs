//! The open sessions of every key, and the timers that close them.

use std::collections::VecDeque;
use std::ops::Range;

use crate::Window;
use crate::keys::{Key, Table};
use crate::time::{END, Timers};
use crate::wiring::Flow;

pub(super) struct ByKey<K, S> {
    sessions: Table<K, Sessions<S>>,
    /// Each key has one that is no later than its first session's end.
    pub timers: Timers<K>,
}

/// One key's sessions. Most keys never have two at once, and so need no allocation.
enum Sessions<S> {
    One((Window, S)),
    /// In order of time.
    Many(VecDeque<(Window, S)>),
}

impl<S> Sessions<S> {
    fn as_many(&mut self) -> &mut VecDeque<(Window, S)> {
        if let Self::One(_) = self
            && let Self::One(only) = std::mem::replace(self, Self::Many(VecDeque::new()))
        {
            *self = Self::Many([only].into());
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

impl<K, S> Default for ByKey<K, S> {
    fn default() -> Self {
        Self { sessions: Table::default(), timers: Timers::default() }
    }
}

impl<K: Key, S> ByKey<K, S> {
    /// Extends the key's last session, if `window` starts within it, and returns its state.
    #[inline(always)]
    fn continued(&mut self, key: &K, window: Window) -> Option<&mut S> {
        let (open, total) = match self.sessions.get_mut(key)? {
            Sessions::One(only) => only,
            Sessions::Many(sessions) => sessions.back_mut()?,
        };
        (open.start <= window.start && window.start <= open.end).then(|| {
            open.end = open.end.max(window.end);
            total
        })
    }

    pub fn touches(&mut self, key: &K, window: Window) -> bool {
        self.sessions.get_mut(key).is_some_and(|its| !touched(its.as_many(), window).is_empty())
    }

    /// Opens a session, or merges it with those that it touches.
    #[inline(always)]
    pub fn add(&mut self, key: &K, window: Window, state: S, mut merge: impl FnMut(&mut S, S)) {
        match self.continued(key, window) {
            Some(total) => merge(total, state),
            None => self.add_elsewhere(key, window, state, merge),
        }
    }

    #[inline(never)]
    fn add_elsewhere(
        &mut self,
        key: &K,
        mut window: Window,
        state: S,
        mut merge: impl FnMut(&mut S, S),
    ) {
        let Some(sessions) = self.sessions.get_mut(key).map(Sessions::as_many) else {
            self.sessions.entry(key, || Sessions::One((window, state)));
            return self.timers.set(last_time(window.end), key, ());
        };
        let touched = touched(sessions, window);
        if touched.is_empty() {
            sessions.insert(touched.start, (window, state));
            return self.timers.set(last_time(window.end), key, ());
        }
        // A record is one gap long, so it touches at most two sessions.
        let bridged = (touched.len() > 1).then(|| sessions.remove(touched.start + 1)).flatten();
        let (open, total) = &mut sessions[touched.start];
        if let Some((later, later_total)) = bridged {
            window.end = later.end;
            merge(total, later_total);
        }
        merge(total, state);
        *open = Window { start: open.start.min(window.start), end: open.end.max(window.end) };
    }

    /// Gives `emit` each session that `watermark` closes, with its last time.
    #[inline(never)]
    pub fn fire(
        &mut self,
        watermark: i64,
        mut emit: impl FnMut(K, (Window, i64), S) -> Flow,
    ) -> Flow {
        while let Some((time, keys)) = self.timers.pop_due(watermark) {
            for (key, ()) in keys {
                if let Some((window, state)) = self.close_first(&key, time) {
                    emit(key, (window, time), state)?;
                }
            }
        }
        Ok(())
    }

    /// Removes the key's first session if it is over by `time`, and sets the key's next timer.
    fn close_first(&mut self, key: &K, time: i64) -> Option<(Window, S)> {
        let is_over = |(window, _): &mut (Window, S)| last_time(window.end) <= time;
        let (closed, next) = match self.sessions.get_mut(key)? {
            Sessions::One(only) => (None, (!is_over(only)).then_some(only.0)),
            Sessions::Many(all) => (all.pop_front_if(is_over), all.front().map(|first| first.0)),
        };
        if let Some(window) = next {
            self.timers.set(last_time(window.end), key, ());
            return closed;
        }
        match self.sessions.remove(key)? {
            (_, Sessions::One(only)) => Some(only),
            (_, Sessions::Many(_)) => closed,
        }
    }
}

/// The positions of the sessions that `window` overlaps or adjoins.
fn touched<S>(sessions: &VecDeque<(Window, S)>, window: Window) -> Range<usize> {
    let first = sessions.partition_point(|(open, _)| open.end < window.start);
    first..sessions.partition_point(|(open, _)| open.start <= window.end)
}

#[cfg(feature = "checkpoint")]
const _: () = {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::checkpoint::{Outcome, Persist, Saved, SavedKey, Shelf};

    impl<S: Serialize> Serialize for Sessions<S> {
        fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
            match self {
                Self::One(only) => serializer.collect_seq([only]),
                Self::Many(sessions) => serializer.collect_seq(sessions),
            }
        }
    }

    impl<'de, S: Deserialize<'de>> Deserialize<'de> for Sessions<S> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            VecDeque::deserialize(deserializer).map(Self::Many)
        }
    }

    impl<K: SavedKey, S: Saved> Persist for ByKey<K, S> {
        fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
            self.sessions.persist(shelf)?;
            self.timers.persist(shelf)
        }
    }
};
