//! One key with more shuffled records than a queue holds cheaply.

use dataflow::dataflow;

use crate::{sorted, span};

/// Pairs of times, 100 ms from one pair to the next.
fn shuffled() -> Vec<i64> {
    let mut times = Vec::from_iter((0..4000).map(|n| n / 2 * 100 + n % 2 * 10));
    fastrand::Rng::with_seed(1).shuffle(&mut times);
    times
}

#[test]
fn joins_sessions_and_timers_give_what_they_give_in_order() {
    let job = dataflow! {
        let times = iter(shuffled()) -> timestamps(|t| *t, lag = 1h) -> key_by(|_| ());
        interval_join(times, times, 1ms..=10ms, late = drop) -> map(|(_, a, b)| (a, b)) -> collect;
        times
            -> window(session(10ms), late = drop)
            -> count
            -> map(|(_, span, n)| (span, n))
            -> collect;
        times -> window(session(90ms), late = drop) -> fold(0, |n, _| n + 1) -> collect;
        times
            -> process(
                (),
                |_, t, ctx| ctx.set_timer(t),
                on_timer = |_, ctx| {
                    ctx.emit(ctx.time());
                    ctx.cancel_timer(ctx.time() + 10);
                }
            )
            -> collect
    };
    let (pairs, sessions, bridged, timers) = job.run().unwrap();
    let starts = || (0..2000).map(|pair| pair * 100);
    assert_eq!(sorted(pairs), Vec::from_iter(starts().map(|t| (t, t + 10))));
    assert_eq!(sessions, Vec::from_iter(starts().map(|t| (span(t, t + 20), 2))));
    assert_eq!(bridged, [((), span(0, 200_000), 4000)]);
    assert_eq!(timers, Vec::from_iter(starts()));
}
