//! Every kind of window, with every aggregate and kind of key, against the model.

use dataflow::Window;

use crate::case::{Event, cases, ms};
use crate::model::{self, Grouped, KeyOf, NO_WINDOW};
use crate::sorted;

type Row = (String, Window, i64);

/// Brings the shapes in which aggregates yield their results to one.
trait IntoRow {
    fn into_row(self) -> Row;
}

macro_rules! shapes {
    ($($shape:ty: $pattern:pat => $row:expr;)*) => {$(
        impl IntoRow for $shape {
            fn into_row(self) -> Row {
                let $pattern = self;
                $row
            }
        }
    )*};
}

shapes! {
    i64: value => (String::new(), NO_WINDOW, value);
    (Window, i64): (window, value) => (String::new(), window, value);
    (String, i64): (key, value) => (key, NO_WINDOW, value);
    (String, Window, i64): row => row;
    (String, u64): (key, count) => (key, NO_WINDOW, count as i64);
    (String, Window, u64): (key, window, count) => (key, window, count as i64);
    (String, Event): (key, event) => (key, NO_WINDOW, event.id);
    (String, Window, Event): (key, window, event) => (key, window, event.id);
    ((String, i64), i64): (key, value) => (format!("{key:?}"), NO_WINDOW, value);
    ((String, i64), Window, i64): (key, window, value) => (format!("{key:?}"), window, value);
}

const BY_NAME: KeyOf = |event| event.name.clone();
const BY_TUPLE: KeyOf = |event| format!("{:?}", (&event.name, event.id % 2));
const UNKEYED: KeyOf = |_| String::new();

fn expected(grouped: Grouped<'_>, aggregate: fn(&[&Event]) -> i64) -> (Vec<Row>, Vec<i64>) {
    let rows = grouped.groups.into_iter().map(|(key, at, events)| (key, at, aggregate(&events)));
    (sorted(rows.collect()), grouped.late)
}

fn tidy((results, late): (Vec<impl IntoRow>, Vec<Event>)) -> (Vec<Row>, Vec<i64>) {
    let rows = results.into_iter().map(IntoRow::into_row);
    (sorted(rows.collect()), sorted(late.iter().map(|event| event.id).collect()))
}

fn total(events: &[&Event]) -> i64 {
    events.iter().map(|event| event.value).sum()
}

fn squares(events: &[&Event]) -> i64 {
    7 + events.iter().map(|event| event.id * event.id).sum::<i64>()
}

/// One test: a kind of window with one key and one aggregate.
macro_rules! against_model {
    (
        [$model:ident, $inputs:expr, |$case:ident| [$($window:tt)*], [$($late:tt)*]]
        $test:ident, $key_of:ident [$($key:tt)*], [$($aggregate:tt)*], $naive:expr
    ) => {
        #[test]
        fn $test() {
            for case in cases($inputs) {
                let expected = expected(model::$model(&case, $key_of), $naive);
                case.check(
                    |$case| job! {
                        union(for input in 0..$case.inputs.len() { stream($case.stream(input)) })
                            -> timestamps(|e| e.time, lag = ms($case.lag))
                            $($key)* $($window)* -> $($aggregate)* -> collect;
                        $($late)* -> collect
                    },
                    tidy,
                    expected,
                );
            }
        }
    };
}

/// A module of tests for one kind of window.
macro_rules! kind {
    ($name:ident, $inputs:expr, |$case:ident| $window:tt, $late:tt) => {
        kind!($name [$name, $inputs, |$case| $window, $late]);
    };
    ($name:ident $kind:tt) => {
        mod $name {
            use super::*;

            against_model!($kind count, BY_NAME [-> key_by(|e| &e.name)], [count],
                |events| events.len() as i64);
            against_model!($kind sum, BY_NAME [-> key_by(|e| &e.name)], [sum(|e| e.value)], total);
            against_model!($kind min, BY_NAME [-> key_by(|e| e.name.as_str())], [min(|e| e.value)],
                |events| events.iter().map(|e| e.value).min().unwrap());
            against_model!($kind max, BY_NAME [-> key_by(|e| e.name.clone())], [max(|e| e.value)],
                |events| events.iter().map(|e| e.value).max().unwrap());
            against_model!($kind reduce, BY_NAME [-> key_by(|e| &e.name)],
                [reduce(|a, b| if (b.value, b.id) > (a.value, a.id) { b } else { a })],
                |events| events.iter().max_by_key(|e| (e.value, e.id)).unwrap().id);
            against_model!($kind fold_by_tuple, BY_TUPLE [-> key_by(|e| (&e.name, e.id % 2))],
                [fold(7_i64, |sum, e| sum + e.id * e.id)], squares);
            against_model!($kind unkeyed_sum, UNKEYED [], [sum(|e| e.value)], total);
            against_model!($kind unkeyed_fold, UNKEYED [],
                [fold(7_i64, |sum, e| sum + e.id * e.id)], squares);
        }
    };
}

kind!(tumbling, 1..=3,
    |case| [-> window(tumbling(ms(case.size), offset = ms(case.offset)), late = late)], [late]);
kind!(sliding, 1..=3,
    |case| [-> window(sliding(ms(case.size), ms(case.every), offset = ms(case.offset)), late = late)],
    [late]);
kind!(sessions, 1..=3, |case| [-> window(session(ms(case.size)), late = late)], [late]);
kind!(all, 0..=3, |case| [-> window(all)], [iter(None::<Event>)]);

// These see the order across a union, so they get one input.
kind!(counted, 1..=1, |case| [-> window(count(case.size as usize))], [iter(None::<Event>)]);
kind!(counted_every, 1..=1,
    |case| [-> window(count(case.size as usize, every = case.every as usize))],
    [iter(None::<Event>)]);
kind!(running, 1..=1, |case| [], [iter(None::<Event>)]);

#[test]
fn the_cases_hold_both_results_and_late_records() {
    for model in [model::tumbling, model::sliding, model::sessions] {
        let has_both = |grouped: Grouped<'_>| grouped.groups.len() > 5 && !grouped.late.is_empty();
        let rich = cases(1..=3).filter(|case| has_both(model(case, BY_NAME)));
        assert!(rich.count() as u64 > crate::seeds() / 3);
    }
}
