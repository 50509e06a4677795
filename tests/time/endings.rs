//! `take`, `stop` and `cancel`, while windows are open.

use std::sync::mpsc;

use dataflow::{JobHandle, Window, dataflow};
use futures::{StreamExt, stream};

use crate::span;

/// A job that has read all it will get, and has fired the first of two windows.
fn with_an_open_window() -> JobHandle<Vec<(Window, u64)>> {
    let (fired, has_fired) = mpsc::channel();
    let job = dataflow! {
        stream(stream::iter([1, 2, 11]).chain(stream::pending()))
            -> timestamps(|t| *t)
            -> window(tumbling(10ms), late = drop)
            -> count
            -> inspect(move |_| fired.send(()).unwrap_or_default())
            -> collect
    };
    let job = job.spawn();
    has_fired.recv().unwrap();
    job
}

#[test]
fn stop_fires_open_windows() {
    let job = with_an_open_window();
    job.stop();
    assert_eq!(job.join().unwrap(), [(span(0, 10), 2), (span(10, 20), 1)]);
}

#[test]
fn cancel_fires_nothing() {
    let job = with_an_open_window();
    job.cancel();
    assert_eq!(job.join().unwrap(), [(span(0, 10), 2)]);
}

#[test]
fn take_before_a_window_closes_it() {
    let job = dataflow! {
        let times = iter(0..) -> timestamps(|t| *t) -> take(15);
        times -> window(tumbling(10ms), late = drop) -> count -> collect;
        times -> window(session(5ms), late = drop) -> count -> collect;
        times -> window(count(4)) -> count -> collect;
        times -> window(all) -> count -> collect
    };
    let tumbling = vec![(span(0, 10), 10), (span(10, 20), 5)];
    assert_eq!(job.run().unwrap(), (tumbling, vec![(span(0, 19), 15)], vec![4, 4, 4, 3], vec![15]));
}

#[test]
fn take_after_a_window_ends_an_endless_job() {
    let job = dataflow! {
        iter(0..)
            -> timestamps(|t| *t)
            -> window(sliding(20ms, 10ms), late = drop)
            -> count
            -> take(2)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [(span(-10, 10), 10), (span(0, 20), 20)]);
}

#[test]
fn a_taken_input_holds_no_time_back() {
    let job = dataflow! {
        (iter(std::iter::repeat(0)) -> take(3)) | iter(0..)
            -> timestamps(|t| *t)
            -> window(tumbling(10ms), late = drop)
            -> count
            -> take(2)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [(span(0, 10), 13), (span(10, 20), 10)]);
}

/// Lines of times, of which every other one is late.
fn half_late() -> std::io::Cursor<String> {
    std::io::Cursor::new((1..=500).map(|n| format!("{}\n0\n", n * 10)).collect())
}

#[test]
fn take_on_the_results_leaves_the_late_stream_whole() {
    let job = dataflow! {
        reader("times", half_late())
            -> parse::<i64>
            -> timestamps(|t| *t)
            -> window(tumbling(10ms), late = late)
            -> count
            -> take(1)
            -> collect;
        late -> window(all) -> count -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![(span(10, 20), 1)], vec![500]));
}

#[test]
fn take_on_the_late_stream_leaves_the_results_whole() {
    let job = dataflow! {
        reader("times", half_late())
            -> parse::<i64>
            -> timestamps(|t| *t)
            -> window(tumbling(10ms), late = late)
            -> count
            -> window(all)
            -> count
            -> collect;
        late -> take(1) -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![500], vec![0]));
}

#[test]
fn a_result_may_come_before_any_input_is_read() {
    let job = dataflow! {
        elements(1) -> take(0) -> window(all) -> count -> timestamps(|n| *n as i64) -> collect
    };
    assert_eq!(job.run().unwrap(), [0]);
}
