//! Event time and keys on their way through other steps, and windows after windows.

use std::collections::BTreeMap;

use dataflow::{Either, dataflow};

use crate::case::{cases, ms};
use crate::{model, sorted, span};

/// The second window says nothing of late records, so one would fail the job.
macro_rules! windows_after {
    ($test:ident, $model:ident, |$case:ident| $($window:tt)*) => {
        #[test]
        fn $test() {
            for $case in cases(1..=3) {
                let mut totals = BTreeMap::<_, u64>::new();
                for (_, first, events) in model::$model(&$case, |e| e.name.clone()).groups {
                    for second in model::windows_of(first.end - 1, 30, 10, 0) {
                        *totals.entry(second).or_default() += events.len() as u64;
                    }
                }
                $case.check(
                    |$case| job! {
                        union(for input in 0..$case.inputs.len() { stream($case.stream(input)) })
                            -> timestamps(|e| e.time, lag = ms($case.lag)) -> key_by(|e| &e.name)
                            -> window($($window)*, late = drop) -> count
                            -> window(sliding(30ms, 10ms)) -> sum(|result| result.2) -> collect
                    },
                    |in_order| in_order,
                    totals.into_iter().collect(),
                );
            }
        }
    };
}

windows_after!(after_tumbling, tumbling, |case| tumbling(ms(case.size), offset = ms(case.offset)));
windows_after!(after_sliding, sliding, |case| sliding(
    ms(case.size),
    ms(case.every),
    offset = ms(case.offset)
));
windows_after!(after_sessions, sessions, |case| session(ms(case.size)));

#[test]
fn a_late_stream_can_be_windowed_again() {
    for case in cases(2..=3) {
        let late = model::tumbling(&case, |_| String::new()).late;
        let stamped = model::stamped(&case.inputs, case.lag);
        let saved = stamped.iter().filter(|(event, watermark)| {
            late.contains(&event.id) && event.time + 20 - 1 > *watermark
        });
        case.check(
            |case| {
                job! {
                    union(for input in 0..case.inputs.len() { stream(case.stream(input)) })
                        -> timestamps(|e| e.time, lag = ms(case.lag))
                        -> window(tumbling(ms(case.size), offset = ms(case.offset)), late = late)
                        -> count -> for_each(|_| {});
                    late -> key_by(|e| e.id) -> window(session(20ms), late = drop) -> count
                        -> map(|(id, ..)| id) -> collect
                }
            },
            sorted,
            saved.map(|(event, _)| event.id).collect(),
        );
    }
}

#[test]
fn late_records_of_a_fast_input_do_not_fire_timers_early() {
    for case in cases(2..=3) {
        case.check(
            |case| {
                job! {
                    union(for input in 0..case.inputs.len() { stream(case.stream(input)) })
                        -> timestamps(|e| e.time) -> in_time_order(late = late) -> for_each(|_| {});
                    // A timer is ahead of every watermark that its record's input has had.
                    late -> key_by(|e| e.id)
                        -> process((), |_, _, ctx| ctx.set_timer(ctx.time() + 50), on_timer = |_, ctx| ctx.emit(*ctx.key()))
                        -> in_time_order(late = drop) -> collect
                }
            },
            sorted,
            model::punctual(&case.inputs, 0).1,
        );
    }
}

#[test]
fn partial_count_windows_are_judged_by_their_own_input() {
    for limit in [1, 2, 64] {
        // The partial group of key 0 comes last, with the time 0.
        let job = dataflow! {
            iter(0..41_i64)
                -> key_by(|n| (*n).min(1))
                -> window(count(2))
                -> max(|n| *n)
                -> timestamps(|(_, last)| *last)
                -> in_time_order(late = late)
                -> for_each(|_| {});
            late -> collect
        };
        assert_eq!(job.batch_limit(limit).run().unwrap(), [(0, 0)]);
    }
}

#[test]
fn time_and_key_survive_steps() {
    let job = dataflow! {
        elements((1, "a b"), (12, "c"), (13, "d e f"))
            -> timestamps(|e| e.0)
            -> key_by(|e| e.0 % 2)
            -> map(|e| e.1)
            -> inspect(|_| {})
            -> filter(|_| true)
            -> filter_map(Some)
            -> flat_map(|text| [text, text])
            -> words
            -> take(100)
            -> window(tumbling(10ms), late = drop)
            -> count
            -> collect
    };
    let expected = [(0, span(10, 20), 2), (1, span(0, 10), 4), (1, span(10, 20), 6)];
    assert_eq!(sorted(job.run().unwrap()), expected);
}

#[test]
fn time_survives_connect_and_running_aggregates() {
    let job = dataflow! {
        let totals = elements(1, 5) -> timestamps(|n| *n) -> sum(|n| *n);
        let letters = elements(('x', 3), ('y', 7)) -> timestamps(|e| e.1) -> map(|e| e.0);
        connect(totals, letters) -> in_time_order(late = drop) -> collect
    };
    let expected = [Either::Left(1), Either::Right('x'), Either::Left(6), Either::Right('y')];
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn results_have_their_times_and_no_key() {
    let job = dataflow! {
        let a = elements(1, 2, 3) -> timestamps(|n| *n) -> key_by(|_| 'k');
        let b = elements(2) -> timestamps(|n| *n) -> key_by(|_| 'k');
        union(
            a -> window(tumbling(10ms), late = drop) -> count -> map(|_| "tumbling"),
            a -> window(session(5ms), late = drop) -> count -> map(|_| "session"),
            a -> window(count(2)) -> count -> map(|_| "count"),
            a -> window(all) -> count -> map(|_| "all"),
            window_join(a, b, tumbling(20ms), late = drop) -> take(1) -> map(|_| "window_join"),
            latest_join(a, b, late = drop) -> take(1) -> map(|_| "latest_join"),
        )
        -> key_by(|_| ())
        -> process((), |_, name, ctx| ctx.emit((ctx.time(), name, *ctx.key())))
        -> collect
    };
    let expected = [
        (1, "latest_join", ()),
        (2, "count", ()),
        (7, "session", ()),
        (9, "tumbling", ()),
        (19, "window_join", ()),
        (i64::MAX - 1, "all", ()),
        (i64::MAX - 1, "count", ()),
    ];
    let expected = expected.map(|(time, name, key)| (time, name.to_owned(), key));
    assert_eq!(sorted(job.run().unwrap()), expected);
}
