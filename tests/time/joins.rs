//! `in_time_order` and the joins, against the model. Input 0 is the left side; the rest the right.

use dataflow::Either;

use crate::case::{Event, cases, ms};
use crate::{model, sorted};

/// Joins the first input with the union of the others, and yields the ids of late records too.
macro_rules! joined {
    ($case:ident, $join:ident($($argument:tt)*) -> $($steps:tt)*) => {
        job! {
            let left = stream($case.stream(0))
                -> timestamps(|e| e.time, lag = ms($case.lag)) -> key_by(|e| &e.name);
            let right = union(for input in 1..$case.inputs.len() { stream($case.stream(input)) })
                -> timestamps(|e| e.time, lag = ms($case.lag)) -> key_by(|e| &e.name);
            $join(left, right, $($argument)* late = late) -> $($steps)* -> collect;
            late -> map(|(Either::Left(e) | Either::Right(e))| e.id) -> collect
        }
    };
}

fn both_sorted<T: Ord>((results, late): (Vec<T>, Vec<i64>)) -> (Vec<T>, Vec<i64>) {
    (sorted(results), sorted(late))
}

/// Splits events into the left side's and the right side's.
fn sides<'c>(events: Vec<&'c Event>, left: &[Event]) -> (Vec<&'c Event>, Vec<&'c Event>) {
    events.into_iter().partition(|event| event.id < left.len() as i64)
}

#[test]
fn in_time_order_sorts_by_time_then_input_then_position() {
    for case in cases(1..=4) {
        let (mut punctual, late) = model::punctual(&case.inputs, case.lag);
        punctual.sort_by_key(|event| event.time);
        case.check(
            |case| {
                job! {
                    union(for input in 0..case.inputs.len() { stream(case.stream(input)) })
                        -> timestamps(|e| e.time, lag = ms(case.lag))
                        -> in_time_order(late = late) -> map(|e| e.id) -> collect;
                    late -> map(|e| e.id) -> collect
                }
            },
            |(ids, late)| (ids, sorted(late)),
            (punctual.iter().map(|event| event.id).collect(), late),
        );
    }
}

/// Each pair carries the later of its two times.
macro_rules! interval_join {
    ($test:ident, |$case:ident| [$($range:tt)*], $distances:expr) => {
        #[test]
        fn $test() {
            for $case in cases(2..=3) {
                let (punctual, late) = model::punctual(&$case.inputs, $case.lag);
                let (lefts, rights) = sides(punctual, &$case.inputs[0]);
                let mut pairs = Vec::new();
                for (a, b) in lefts.iter().flat_map(|a| rights.iter().map(move |b| (a, b))) {
                    if a.name == b.name && $distances.contains(&(b.time - a.time)) {
                        pairs.push((a.name.clone(), a.id, b.id, a.time.max(b.time)));
                    }
                }
                $case.check(
                    |$case| joined!($case, interval_join($($range)*,)
                        -> key_by(|_| ()) -> process((), |_, (key, a, b), ctx| ctx.emit((key, a.id, b.id, ctx.time())))),
                    both_sorted,
                    (sorted(pairs), late),
                );
            }
        }
    };
}

interval_join!(
    interval_around,
    |case| [-ms(case.every)..=ms(case.size)],
    (-case.every..=case.size)
);
interval_join!(interval_after, |case| [3ms..ms(case.size + 3)], (3..case.size + 3));
interval_join!(interval_before, |case| [-ms(case.size + 2)..=-3ms], (-case.size - 2..=-3));

macro_rules! window_join {
    ($test:ident, $model:ident, |$case:ident| $($window:tt)*) => {
        #[test]
        fn $test() {
            for $case in cases(2..=3) {
                let grouped = model::$model(&$case, |event| event.name.clone());
                let mut pairs = Vec::new();
                for (key, window, events) in grouped.groups {
                    let (lefts, rights) = sides(events, &$case.inputs[0]);
                    for a in lefts {
                        pairs.extend(rights.iter().map(|b| (key.clone(), window, a.id, b.id)));
                    }
                }
                $case.check(
                    |$case| joined!($case, window_join($($window)*,)
                        -> map(|(key, window, a, b)| (key, window, a.id, b.id))),
                    both_sorted,
                    (sorted(pairs), grouped.late),
                );
            }
        }
    };
}

window_join!(tumbling_join, tumbling, |case| tumbling(ms(case.size), offset = ms(case.offset)));
window_join!(sliding_join, sliding, |case| sliding(
    ms(case.size),
    ms(case.every),
    offset = ms(case.offset)
));

#[test]
fn latest_join_pairs_each_left_record_in_time_order() {
    for case in cases(2..=3) {
        let (mut punctual, late) = model::punctual(&case.inputs, case.lag);
        punctual.sort_by_key(|event| event.time);
        let (lefts, _) = sides(punctual, &case.inputs[0]);
        // A late right record counts from just after its own watermark.
        let rights = model::stamped(&case.inputs[1..], case.lag);
        let mut rights = Vec::from_iter(rights.iter().map(|&(b, own)| (b.time.max(own + 1), b)));
        rights.sort_by_key(|&(from, _)| from);
        let pairs = lefts.iter().map(|a| {
            let known = rights.iter().filter(|(from, b)| b.name == a.name && *from <= a.time);
            (a.name.clone(), a.id, known.max_by_key(|(_, b)| b.time).map(|(_, b)| b.id))
        });
        // Keys have no order among themselves at one time.
        let tidy = |mut pairs: Vec<(String, i64, Option<i64>)>| {
            let time = |id: i64| case.inputs[0][id as usize].time;
            for ties in pairs.chunk_by_mut(|a, b| time(a.1) == time(b.1)) {
                ties.sort_by(|a, b| a.0.cmp(&b.0));
            }
            pairs
        };
        case.check(
            |case| joined!(case, latest_join() -> map(|(key, a, b)| (key, a.id, b.map(|b| b.id)))),
            |(pairs, late)| (tidy(pairs), sorted(late)),
            (tidy(pairs.collect()), late),
        );
    }
}
