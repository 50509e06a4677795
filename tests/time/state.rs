//! State is freed as time passes, measured by the keys and records that are alive.

use std::sync::Arc;

use dataflow::dataflow;

/// A number that counts its copies, in those of an `Arc`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Counted(i64, Arc<()>);

/// The most values alive at once must not grow with the input. No key lasts beyond 4 ms.
macro_rules! stays_flat {
    ($test:ident, |$keyed:ident| $($steps:tt)*) => {
        #[test]
        fn $test() {
            let [short, long] = [200, 2000].map(|records| {
                let (alive, mut peak, mut results) = (Arc::new(()), 0, 0);
                let job = dataflow! {
                    let $keyed = iter(0..records) | iter(0..records)
                        -> map(|time| Counted(time, Arc::clone(&alive)))
                        -> inspect(|_| peak = Arc::strong_count(&alive).max(peak))
                        -> timestamps(|e| e.0, lag = 5ms) -> key_by(|e| Counted(e.0 / 4, e.1.clone()));
                    $($steps)* -> for_each(|_| results += 1)
                };
                job.batch_limit(1).run().unwrap();
                assert!(results >= records / 4, "only {results} results");
                peak
            });
            assert_eq!(short, long);
        }
    };
}

stays_flat!(tumbling, |e| e -> window(tumbling(10ms), late = drop) -> reduce(|a, _| a));
stays_flat!(sliding_count, |e| e -> window(sliding(50ms, 10ms), late = drop) -> count);
stays_flat!(sliding_reduce, |e| e -> window(sliding(50ms, 10ms), late = drop) -> reduce(|a, _| a));
stays_flat!(sessions, |e| e -> window(session(10ms), late = drop) -> fold(0, |n, _| n + 1));
stays_flat!(count_windows, |e| e -> window(count(4)) -> reduce(|a, _| a));
stays_flat!(in_time_order, |e| e -> in_time_order(late = drop));
stays_flat!(interval_join, |e| interval_join(e, e, -5ms..=5ms, late = drop));
stays_flat!(window_join, |e| window_join(e, e, tumbling(10ms), late = drop));
stays_flat!(latest_join, |e| latest_join(e -> key_by(|e| e.0 % 7), e -> key_by(|e| e.0 % 7), late = drop));
stays_flat!(process, |e| e -> process(None, |last, e, ctx| {
    *last = Some(e);
    ctx.set_timer(ctx.time() + 10);
}, on_timer = |_, ctx| {
    ctx.emit(());
    ctx.forget();
}));
