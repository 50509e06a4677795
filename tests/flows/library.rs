//! The flows that the tests call.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use dataflow::Window;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event<'a> {
    pub time: i64,
    pub key: &'a str,
    pub value: i64,
}

fn is_wanted(event: &Event<'_>, least: i64) -> bool {
    event.value >= least
}

dataflow::flow! {
    /// The events of lines such as `1000,a,5`.
    pub fn events<'a>(lines: Stream<&'a str>, least: i64) -> Timed<Event<'a>> {
        lines
            -> fields::<(i64, &'a str, i64)>(b',')
            -> map(|(time, key, value)| Event { time, key, value })
            -> filter(move |event| is_wanted(event, least))
            -> timestamps(|event| event.time, lag = 1s)
    }

    pub fn totals(events: Timed<Event<'_>>, size: Duration) -> Timed<(String, Window, i64)> {
        events
            -> key_by(|event| event.key)
            -> window(tumbling(size), late = drop)
            -> sum(|event| event.value)
    }

    /// A source, which calls other flows.
    pub fn totals_of(path: &Path) -> Timed<(String, Window, i64)> {
        file(path) -> self::events(0) -> self::totals(10s)
    }

    /// Each key whose events stop for 5s, and when.
    pub fn silences(events: Timed<Event<'_>>) -> Timed<(String, i64)> {
        events
            -> key_by(|event| event.key)
            -> process(
                0,
                |last, event, ctx| {
                    *last = event.time;
                    ctx.set_timer(event.time + 5000);
                },
                on_timer = |last, ctx| {
                    if ctx.time() == *last + 5000 {
                        ctx.emit((ctx.key().clone(), *last));
                    }
                },
            )
    }

    pub fn matched(left: Timed<Event<'_>>, right: Timed<Event<'_>>) -> Timed<(i64, i64)> {
        let left = left
            -> map(|event| (event.key.to_owned(), event.time))
            -> key_by(|it| it.0.clone());
        let right = right
            -> map(|event| (event.key.to_owned(), event.time))
            -> key_by(|it| it.0.clone());
        interval_join(left, right, 1ms..=1s, late = drop)
            -> map(|(_, left, right)| (left.1, right.1))
    }

    pub fn numbers(lines: Stream<&str>) -> (Stream<i64>, Stream<String>) {
        let good = lines -> parse::<i64>(errors = bad);
        (good, bad -> map(|bad| bad.cause.to_string()))
    }

    pub fn numbered<T>(records: Stream<T>) -> Stream<(u64, T)> {
        records
            -> process(0, |seen, record, ctx| {
                *seen += 1;
                ctx.emit((*seen, record));
            })
    }

    pub fn first<T>(records: Stream<T>, n: usize) -> Stream<T> {
        records -> take(n)
    }

    pub fn keep<T: Send>(records: Stream<T>, kept: &Mutex<Vec<T>>) {
        records -> for_each(|record| kept.lock().unwrap().push(record))
    }

    pub fn save(numbers: Stream<i64>, path: &Path) {
        numbers -> write(path)
    }
}

/// Lines for `events`, of which some are late.
pub fn log(lines: std::ops::Range<i64>) -> String {
    let late = |n: i64| if n % 97 == 0 { 30_000 } else { 0 };
    lines.map(|n| format!("{},k{},{}\n", 40_000 + n * 100 - late(n), n * n % 61, n % 10)).collect()
}
