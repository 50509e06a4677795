//! What a user would write: the records, and the functions that steps call. The generated programs
//! and the model both use this file.

use std::collections::BTreeMap;

/// A time, a key and a value. Every stream has this type, so any step can follow any other.
pub type Record = (i64, i64, i64);

/// No record of an input file is further behind the highest time before it.
pub const MAX_DISORDER: i64 = 60;
const PRIME: i64 = 1009;
/// Every value is below this.
pub const VALUES: i64 = PRIME * PRIME;

/// A value that depends on each of `parts`, and on their order.
pub fn hash(parts: &[i64]) -> i64 {
    parts.iter().fold(1, |hash, part| (hash * 7919 + part.rem_euclid(999_983)) % VALUES)
}

/// A key or an aggregate's result, as a field of a record.
pub trait Field {
    fn field(&self) -> i64;
}

impl Field for () {
    fn field(&self) -> i64 {
        0
    }
}

impl Field for i64 {
    fn field(&self) -> i64 {
        *self
    }
}

impl Field for u64 {
    fn field(&self) -> i64 {
        self.cast_signed()
    }
}

impl Field for f64 {
    fn field(&self) -> i64 {
        self.to_bits().cast_signed()
    }
}

impl Field for Record {
    fn field(&self) -> i64 {
        self.2
    }
}

impl Field for String {
    fn field(&self) -> i64 {
        self.parse().unwrap()
    }
}

impl Field for Vec<Record> {
    fn field(&self) -> i64 {
        hash(&Vec::from_iter(self.iter().map(Field::field)))
    }
}

impl Field for (f64, i64) {
    fn field(&self) -> i64 {
        hash(&[self.0.field(), self.1])
    }
}

/// The exclusive or of the values.
pub struct Xor;

impl dataflow::Aggregate<Record> for Xor {
    type State = i64;
    type Output = i64;

    fn empty(&self) -> i64 {
        0
    }

    fn add(&self, bits: &mut i64, record: &Record) {
        *bits ^= record.2;
    }

    fn merge(&self, bits: &mut i64, other: i64) {
        *bits ^= other;
    }

    fn finish(&self, bits: &i64) -> i64 {
        *bits
    }
}

/// A key as text, short or long.
pub fn text(key: i64) -> String {
    format!("{key:0width$}", width = key as usize % 4 * 9)
}

/// A result. Its time field stays in the past, where a later `timestamps` accepts it.
pub fn record(time: i64, key: &impl Field, parts: &[i64]) -> Record {
    (time.min(2000), key.field(), hash(parts))
}

/// The result of a time window.
pub fn windowed(key: &impl Field, start: i64, end: i64, value: &impl Field) -> Record {
    record(end - 1, key, &[start, end, value.field()])
}

/// The result of an aggregate that does not tell its time.
pub fn total(key: &impl Field, value: &impl Field) -> Record {
    record(value.field() % 100, key, &[value.field()])
}

/// Stands for the left record of an outer join that has none.
pub const MISSING: Record = (0, 0, -1);

/// The result of a join.
pub fn pair(key: &impl Field, start: i64, left: Record, right: Option<Record>) -> Record {
    record(left.0, key, &[start, left.2, right.map_or(-1, |right| right.2)])
}

/// A term of a sum that rounds, so that its order shows.
pub fn fraction(record: &Record) -> f64 {
    1.0 / (record.2 % 97 + 1) as f64
}

/// Composes two values as linear functions. That is associative, but does not commute.
pub fn compose(a: Record, b: Record) -> Record {
    let (slope, offset) = (a.2 / PRIME * (b.2 / PRIME), a.2 % PRIME * (b.2 / PRIME) + b.2);
    (a.0, a.1, slope % PRIME * PRIME + offset % PRIME)
}

/// A call that is ready at once for some records, and later for others.
pub async fn echo(record: Record) -> Record {
    let mut waits = record.2 % 4;
    std::future::poll_fn(|context| {
        if waits == 0 {
            return std::task::Poll::Ready(record);
        }
        waits -= 1;
        context.waker().wake_by_ref();
        std::task::Poll::Pending
    })
    .await
}

/// What `process` keeps for a key: a hash of what it has seen, and a sum for each timer.
pub type State = (i64, BTreeMap<i64, i64>);

/// What `process` without timers emits.
pub fn history(state: &mut State, key: i64, time: i64, value: i64) -> Record {
    state.0 = hash(&[state.0, time, value]);
    record(time, &key, &[state.0])
}

/// A call on the context of `process`.
pub enum Action {
    Emit(Record),
    Set(i64),
    Cancel(i64),
    Forget,
}

/// A use of timers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timers {
    /// Sets, cancels and forgets. What it emits shows where each timer fired among the records.
    Deadlines,
    /// Each timer sets the next, until the input has ended.
    Repeating,
    /// Sums the records of a span, and emits that so many milliseconds later. It sees no order.
    Spans(i64),
}

impl Timers {
    pub fn on_record(self, state: &mut State, at: Moment, value: i64) -> Vec<Action> {
        let Moment { key, time, delay, .. } = at;
        let (seen, due) = (history(state, key, time, value), time.saturating_add(delay));
        match self {
            Self::Deadlines if value % 16 == 0 => vec![Action::Forget],
            Self::Deadlines => {
                let cancelled = state.1.pop_last().filter(|_| value % 3 == 0);
                let mut actions = Vec::from_iter(cancelled.map(|(time, _)| Action::Cancel(time)));
                actions.extend((value % 5 == 0).then_some(Action::Emit(seen)));
                state.1.insert(due, 0);
                actions.push(Action::Set(due));
                actions
            }
            Self::Repeating if state.1.is_empty() => {
                state.1.insert(due, 0);
                vec![Action::Set(due)]
            }
            Self::Repeating => Vec::new(),
            Self::Spans(wait) => {
                let due = (time - time.rem_euclid(delay)).saturating_add(delay + wait);
                *state.1.entry(due).or_default() += value;
                vec![Action::Set(due)]
            }
        }
    }

    pub fn on_timer(self, state: &mut State, at: Moment) -> Vec<Action> {
        let Moment { key, time, delay, input_ended } = at;
        match self {
            Self::Deadlines => {
                let mut actions = vec![Action::Emit(history(state, key, time, 0))];
                actions.extend((state.0 % 8 == 0).then_some(Action::Forget));
                actions
            }
            Self::Repeating => {
                let seen = history(state, key, time, input_ended.into());
                let stops = input_ended || state.0 % 8 == 0;
                let next =
                    if stops { Action::Forget } else { Action::Set(time.saturating_add(delay)) };
                vec![Action::Emit(seen), next]
            }
            Self::Spans(_) => {
                let sum = state.1.remove(&time).unwrap();
                vec![Action::Emit(record(time, &key, &[time, sum]))]
            }
        }
    }
}

/// What the context tells a closure of `process`, and the step's delay.
#[derive(Clone, Copy)]
pub struct Moment {
    pub key: i64,
    pub time: i64,
    pub input_ended: bool,
    pub delay: i64,
}
