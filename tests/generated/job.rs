//! A generated job, and its text.

use std::fmt::Write;

use crate::closures::Timers;
use crate::promise::Promise;

/// Each stream comes after those that it is made from.
#[derive(Default)]
pub struct Job {
    pub streams: Vec<Stream>,
}

pub struct Stream {
    pub step: Step,
    pub inputs: Vec<usize>,
    /// Its pipeline. `$0` and `$1` stand for its inputs, `$a`, `$b` and `$c` for its sizes, and
    /// `$late` for where its late records go.
    pub text: String,
    pub promise: Promise,
    /// Whether it goes to a file, to be checked.
    pub is_written: bool,
}

/// A stream's `$a`, `$b` and `$c` in one case. Each is at least 1.
pub type Sizes = [i64; 3];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// The file that is named after this stream.
    Input,
    /// The late records of the stream just before this one.
    Late,
    Union,
    Filter,
    KeyBy(Key),
    Timestamps,
    /// A later `timestamps`, which moves each record a little.
    NewTimestamps,
    Aggregate(Window, Aggregate),
    Process,
    /// `process` with a `ttl`.
    ExpiringProcess,
    Timers(Timers),
    InTimeOrder,
    Dedup,
    /// A running sum with a `ttl`.
    Expiring,
    IntervalJoin,
    OuterIntervalJoin,
    WindowJoin(Window),
    OuterWindowJoin(Window),
    LatestJoin,
    /// `latest_join` with a `ttl`.
    ExpiringLatestJoin,
    WithLatest(Value),
    Take,
    MapAsync,
}

/// The second input of a `with_latest`. It has one record, so its arrival decides no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// One that comes at about the start.
    Constant,
    /// The count of the first input, all of which waits for it.
    Count,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    /// The record's key field.
    Number,
    /// The same, as a `String`.
    Text,
    /// A new key, from the record's value.
    Value,
    Unit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    Running,
    Tumbling,
    Sliding,
    /// A day in UTC. Most inputs start shortly before a midnight.
    Calendar,
    Session,
    Count,
    SlidingCount,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    FloatSum,
    Min,
    Max,
    Mean,
    Distinct,
    Top,
    /// `quantile` and `using`, inside `aggregate`.
    Several,
    Reduce,
    Fold,
    /// These two commute, so they can follow a union.
    AddingReduce,
    AddingFold,
}

impl Job {
    /// The body of `dataflow!`. `size` writes a size, given its place among all the streams' sizes.
    pub fn text(&self, size: impl Fn(usize) -> String) -> String {
        let mut body = String::new();
        for (id, stream) in self.streams.iter().enumerate() {
            let is_named = self.streams.get(id + 1).is_some_and(|next| next.step == Step::Late);
            let late = if is_named { format!("late{id}") } else { "drop".to_owned() };
            let mut text = stream.text.replace("$late", &late);
            for (position, input) in stream.inputs.iter().enumerate() {
                let prefix = if stream.step == Step::Late { "late" } else { "s" };
                text = text.replace(&format!("${position}"), &format!("{prefix}{input}"));
            }
            for (position, name) in ["$a", "$b", "$c"].into_iter().enumerate() {
                text = text.replace(name, &size(3 * id + position));
            }
            writeln!(body, "    let s{id} = {text};").unwrap();
            if stream.is_written {
                writeln!(body, "    s{id} -> inspect(|r| pace(r)) -> write(\"s{id}\");").unwrap();
            }
        }
        body
    }
}
