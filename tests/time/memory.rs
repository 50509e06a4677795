//! Memory is given back, and look-ups allocate nothing. A job's `run` stays on the measured thread.

use allocation_counter::measure;
use dataflow::dataflow;

/// After a burst of keys has passed, as much again can be allocated without raising the peak much.
macro_rules! shrinks_again {
    ($test:ident, $($steps:tt)*) => {
        #[test]
        fn $test() {
            let keys: i64 = crate::effort::effort(20_000, 100_000);
            let peak_with = |ballast: u64| {
                let burst = (0..keys).map(|key| (key % 5, key));
                let events = burst.chain((1..2000).map(|second| (second * 1000, -1)));
                let job = dataflow! {
                    iter(events)
                        -> inspect(|event| if event.0 == 1_999_000 {
                            std::hint::black_box(Vec::<u8>::with_capacity(ballast as usize));
                        })
                        -> timestamps(|e| e.0, lag = 10ms) -> key_by(|e| e.1)
                        -> $($steps)* -> for_each(|_| {})
                };
                measure(|| job.batch_limit(256).run().unwrap()).bytes_max
            };
            const BALLAST: u64 = 1 << 27;
            let (peak, kept) = (peak_with(0), peak_with(BALLAST) - BALLAST);
            assert!(kept < peak / 10, "{kept} of {peak} bytes are kept");
        }
    };
}

shrinks_again!(sessions, window(session(100ms), late = drop) -> count);
shrinks_again!(tumbling, window(tumbling(100ms), late = drop) -> count);
shrinks_again!(sliding, window(sliding(200ms, 100ms), late = drop) -> count);
shrinks_again!(
    process,
    process(
        0,
        |_, _, ctx| ctx.set_timer(ctx.time() + 100),
        on_timer = |_, ctx| {
            ctx.emit(());
            ctx.forget();
        }
    )
);

#[test]
fn looking_a_key_up_allocates_nothing() {
    let names = ["short", "a name that is too long to be stored inline"];
    let job = dataflow! {
        // One batch, so that what the engine allocates for each does not count.
        let names = elements(names) -> flat_map(|names| names.into_iter().cycle().take(20_000));
        names -> key_by(|name| *name) -> window(all) -> count -> for_each(|_| {});
        names -> key_by(|name| (*name, 1)) -> window(all) -> count -> for_each(|_| {})
    };
    let allocations = measure(|| job.run().unwrap()).count_total;
    assert!(allocations < 200, "{allocations} allocations");
}
