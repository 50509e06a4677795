//! State and timers.

use std::collections::BTreeSet;

use dataflow::dataflow;

use crate::case::{cases, ms};
use crate::model;

#[test]
fn timers_fire_between_the_records_of_one_input_as_in_flink() {
    for case in cases(1..=1) {
        // Each entry is a time, with the number of records seen if it is a timer's.
        let (mut expected, mut timers) = (Vec::new(), BTreeSet::new());
        let mut previous = i64::MIN;
        for (seen, (event, watermark)) in model::stamped(&case.inputs, case.lag).iter().enumerate()
        {
            if std::mem::replace(&mut previous, *watermark) < *watermark {
                let due = timers.extract_if(..=*watermark, |_| true);
                expected.extend(due.map(|time| (time, Some(seen))));
            }
            expected.push((event.time, None));
            timers.remove(&(event.time + case.every));
            timers.insert(event.time + case.size);
        }
        expected.extend(timers.into_iter().map(|time| (time, Some(case.inputs[0].len()))));
        case.check(
            |case| {
                job! {
                    stream(case.stream(0)) -> timestamps(|e| e.time, lag = ms(case.lag))
                        -> process(
                            0_usize,
                            |seen, event, ctx| {
                                *seen += 1;
                                ctx.emit((ctx.time(), None));
                                ctx.cancel_timer(event.time + case.every);
                                ctx.set_timer(event.time + case.size);
                            },
                            on_timer = |seen, ctx| ctx.emit((ctx.time(), Some(*seen))),
                        ) -> collect
                }
            },
            |in_order| in_order,
            expected,
        );
    }
}

#[test]
fn forget_resets_the_state_and_cancels_the_timers() {
    let job = dataflow! {
        elements((1, "a"), (2, "b"), (3, "a"), (4, "a"))
            -> timestamps(|e| e.0)
            -> key_by(|e| e.1)
            -> process(
                0,
                |seen, _, ctx| {
                    *seen += 1;
                    ctx.set_timer(ctx.time() + 10);
                    if *seen == 2 {
                        ctx.forget();
                    }
                },
                on_timer = |seen, ctx| ctx.emit(format!("{} {} {seen}", ctx.key(), ctx.time())),
            )
            -> collect
    };
    assert_eq!(job.run().unwrap(), ["b 12 1", "a 14 1"]);
}

#[test]
fn a_repeating_timer_can_stop_when_the_input_ends() {
    for limit in [1, 64] {
        let job = dataflow! {
            elements(0, 35)
                -> timestamps(|t| *t)
                -> process(
                    (),
                    |_, time, ctx|
                        if time == 0 {
                            ctx.set_timer(10)
                        },
                    on_timer = |_, ctx| {
                        ctx.emit(ctx.time());
                        if !ctx.input_ended() {
                            ctx.set_timer(ctx.time() + 10);
                        }
                    }
                )
                -> collect
        };
        assert_eq!(job.batch_limit(limit).run().unwrap(), [10, 20, 30, 40]);
    }
}

#[test]
fn a_timer_that_repeats_for_ever_is_an_error() {
    // With three records, the partial group's result takes time almost to its end.
    for records in [2, 3] {
        let job = dataflow! {
            iter(0..records)
                -> timestamps(|t| *t)
                -> window(count(2))
                -> count
                -> process(
                    (),
                    |_, _, ctx| ctx.set_timer(10),
                    on_timer = |_, ctx| {
                        ctx.emit(());
                        ctx.set_timer(ctx.time() + 10);
                    }
                )
                -> for_each(|_| {})
        };
        let message = job.run().unwrap_err().to_string();
        assert!(message.contains("if !ctx.input_ended()"), "{message}");
    }
}
