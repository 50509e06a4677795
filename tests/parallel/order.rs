//! What fires on several workers comes out in one worker's order.

use dataflow::dataflow;

use crate::file_of;

fn times() -> tempfile::NamedTempFile {
    file_of((0..10_000).map(|n| 10 * n))
}

#[test]
fn a_session_may_follow_a_session() {
    let times = times();
    let job = dataflow! {
        #![parallel(2)]
        file(times.path())
            -> parse::<i64>
            -> timestamps(|t| *t)
            -> key_by(|t| *t)
            -> window(session(150ms), late = drop)
            -> count
            -> window(session(15ms))
            -> count
            -> map(|(_, count)| count)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [10_000]);
}

#[test]
fn timers_behind_a_count_window_learn_of_the_end_only_after_the_last_watermark() {
    macro_rules! run {
        ($limit:expr, $($setting:tt)*) => {
            dataflow! {
                $($setting)*
                elements(0, 0, 35) -> timestamps(|t| *t) -> key_by(|t| *t) -> window(count(2)) -> count
                    -> key_by(|_| 1) -> process((), |_, group, ctx| ctx.emit(group.1))
                    -> key_by(|_| 2)
                    -> process((), |_, count, ctx| if count == 2 { ctx.set_timer(10) }, on_timer = |_, ctx| {
                        ctx.emit(ctx.time());
                        if !ctx.input_ended() {
                            ctx.set_timer(ctx.time() + 10);
                        }
                    })
                    -> collect
            }
            .batch_limit($limit)
            .run()
            .unwrap()
        };
    }
    for limit in [1, 64] {
        assert_eq!(run!(limit,), [10, 20, 30, 40]);
        for workers in 1..4 {
            assert_eq!(run!(limit, #![parallel(workers)]), [10, 20, 30, 40], "{workers} workers");
        }
    }
}

#[test]
fn timers_fire_among_the_records_as_on_one_worker() {
    let times = times();
    macro_rules! run {
        ($($setting:tt)*) => {
            dataflow! {
                $($setting)*
                file(times.path()) -> parse::<i64> -> timestamps(|t| *t) -> key_by(|t| *t)
                    -> process((), |_, t, ctx| {
                        ctx.emit(("record", t));
                        ctx.set_timer(if t % 70 == 0 { t - 33 } else { t + 150 });
                    }, on_timer = |_, ctx| ctx.emit(("timer", ctx.time())))
                    -> collect
            }
            .run()
            .unwrap()
        };
    }
    assert!(run!(#![parallel(3)]) == run!());
}

#[test]
fn each_input_of_a_union_of_windows_stays_in_order_of_time() {
    let times = times();
    let job = dataflow! {
        #![parallel(3)]
        let keyed = file(times.path()) -> parse::<i64> -> timestamps(|t| *t) -> key_by(|t| *t);
        let short = keyed -> window(tumbling(10ms), late = drop) -> count;
        let long = keyed -> window(tumbling(1s), late = drop) -> count;
        short | long -> map(|(_, window, _)| window) -> collect
    };
    let (short, long): (Vec<_>, _) =
        job.run().unwrap().into_iter().partition(|window| window.end - window.start == 10);
    assert!(short.is_sorted() && long.is_sorted() && short.len() + long.len() == 20_000);
}

#[test]
fn a_step_that_sees_the_order_of_keys_sees_that_of_one_worker() {
    let times = times();
    macro_rules! run {
        ($($setting:tt)*) => {
            dataflow! {
                $($setting)*
                let keyed = file(times.path()) -> parse::<i64> -> timestamps(|t| *t) -> key_by(|t| t * 37 % 1013);
                keyed -> window(all) -> count -> window(all) -> fold(0, |hash, (key, _)| (hash * 31 + key) % 99_991) -> collect;
                keyed -> window(tumbling(5s), late = drop) -> count -> window(all) -> sum(|r| 1.1f64.powi(r.0 as i32 % 300)) -> collect;
                keyed -> window(sliding(2s, 1s), late = drop) -> count -> window(count(7)) -> max(|r| r.0) -> collect
            }
            .run()
            .unwrap()
        };
    }
    assert!(run!(#![parallel(3)]) == run!());
}
