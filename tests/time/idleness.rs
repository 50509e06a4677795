//! Silent inputs, on a clock that the tests control. Results are paired with the second they came.

use dataflow::dataflow;

use crate::clock::{Clock, MUCH_LATER};
use crate::span;

type Script<'s> = (&'s [(u64, i64)], u64);

/// Counts two inputs in windows of 10 s. Returns each result's second, start and count, and the
/// late records. Both places of `timestamps` and all batch sizes must agree.
fn windows_of(a: Script<'_>, b: Script<'_>) -> (Vec<(u64, i64, u64)>, Vec<i64>) {
    macro_rules! run {
        ($limit:expr, |$a:ident, $b:ident| $($timed:tt)*) => {{
            let clock = Clock::default();
            let [$a, $b] = [a, b].map(|(times, end)| clock.script(times.to_vec(), end));
            let job = dataflow! {
                $($timed)* -> window(tumbling(10s), late = late) -> count
                    -> map(|(window, count)| (clock.seconds(), window.start, count)) -> collect;
                late -> collect
            };
            job.batch_limit($limit).run().unwrap()
        }};
    }
    let outcomes = [1, 64].map(|limit| {
        [
            run!(limit, |a, b| stream(a) | stream(b) -> timestamps(|t| *t, idle = 2s, all_idle = advance)),
            run!(limit, |a, b| (stream(a) -> timestamps(|t| *t, idle = 2s, all_idle = advance))
                | (stream(b) -> timestamps(|t| *t, idle = 2s, all_idle = advance))),
        ]
    });
    outcomes.as_flattened().iter().for_each(|outcome| assert_eq!(*outcome, outcomes[0][0]));
    outcomes[0][0].clone()
}

const SILENT: Script<'_> = (&[], MUCH_LATER);

#[test]
fn one_event_fires_when_every_input_is_silent() {
    // Idle after 2 s, and then 9 s to the end of the window.
    assert_eq!(windows_of((&[(0, 1000)], MUCH_LATER), SILENT), (vec![(11, 0, 1)], vec![]));
}

#[test]
fn an_input_that_runs_dry_within_a_batch_goes_idle() {
    for count in 1..20 {
        let burst = vec![(0, 1000); count];
        assert_eq!(windows_of((&burst, MUCH_LATER), SILENT).0, [(11, 0, count as u64)]);
    }
}

#[test]
fn a_silent_input_stops_holding_time_back_and_its_old_records_are_late() {
    let busy = [(0, 1000), (1, 11_000), (2, 12_000), (3, 13_000), (4, 14_000), (5, 15_000)];
    let outcome = windows_of((&busy, 6), (&[(4, 500), (4, 10_500)], 6));
    assert_eq!(outcome, (vec![(2, 0, 1), (6, 10_000, 6)], vec![500]));
}

#[test]
fn ended_is_not_idle() {
    let outcome = windows_of((&[], 0), (&[(0, 1000), (5, 2000)], 6));
    assert_eq!(outcome, (vec![(6, 0, 2)], vec![]));
}

#[test]
fn an_input_that_never_speaks_does_not_hold_back_one_that_has_ended() {
    let outcome = windows_of((&[(0, 1000), (0, 15_000)], 0), SILENT);
    assert_eq!(outcome, (vec![(2, 0, 1), (7, 10_000, 1)], vec![]));
}

#[test]
fn time_goes_on_from_the_moment_an_input_ends() {
    let live: Vec<_> = (0..=61).map(|second| (second, second as i64 * 1000)).collect();
    let (results, late) = windows_of((&live, 61), (&[(63, 63_000)], 64));
    assert_eq!((results.last(), late), (Some(&(64, 60_000, 3)), vec![]));
}

#[test]
fn without_idle_a_silent_input_holds_every_window() {
    let clock = Clock::default();
    let job = dataflow! {
        stream(clock.script([(0, 1000), (1, 50_000)], 2))
            | stream(clock.script(None::<(u64, i64)>, 500))
            -> timestamps(|t| *t)
            -> window(tumbling(10s), late = drop)
            -> count
            -> map(|_| clock.seconds())
            -> collect
    };
    assert_eq!(job.run().unwrap(), [500, 500]);
}

#[test]
fn blocked_is_not_idle() {
    for limit in [1, 3, 64] {
        let clock = Clock::default();
        // The second input has nothing when the first stall begins, and is far behind.
        let ahead = clock.script((0..40).map(|n| (0, 100_000 + n * 100)), 0);
        let behind = clock.script((0..40).map(|n| (n.min(1) as u64, n * 100)), 1);
        let job = dataflow! {
            let times = stream(behind) | stream(ahead)
                -> timestamps(|t| *t, idle = 1s, all_idle = advance);
            times -> for_each(|_| clock.stall(3));
            times -> in_time_order(late = late) -> window(all) -> count -> collect;
            late -> collect
        };
        assert_eq!(job.batch_limit(limit).run().unwrap(), (vec![80], vec![]));
    }
}

#[test]
fn every_operator_follows_the_wall_clock_when_idle() {
    let clock = Clock::default();
    let job = dataflow! {
        let a = stream(clock.script([(0, 1000)], MUCH_LATER))
            -> timestamps(|t| *t, lag = 3s, idle = 2s, all_idle = advance)
            -> key_by(|_| 0);
        union(
            a -> in_time_order(late = drop) -> map(|_| "sorted"),
            a -> window(session(5s), late = drop) -> count -> map(|_| "session"),
            a -> window(sliding(20s, 10s), late = drop) -> count -> map(|_| "sliding"),
            a
                -> process(
                    (),
                    |_, _, ctx| ctx.set_timer(31_000),
                    on_timer = |_, ctx| ctx.emit("timer")
                ),
            window_join(a, a, tumbling(40s), late = drop) -> map(|_| "joined"),
            a
                -> window(tumbling(10s), late = drop)
                -> count
                -> window(tumbling(1min), late = drop)
                -> count
                -> map(|_| "chained"),
        )
        -> map(|name| (clock.seconds(), name))
        -> collect
    };
    let expected = [
        (5, "sorted"),
        (10, "session"),
        (14, "sliding"),
        (24, "sliding"),
        (35, "timer"),
        (44, "joined"),
        (64, "chained"),
    ];
    assert_eq!(job.run().unwrap(), expected.map(|(second, name)| (second, name.to_owned())));
}

#[test]
fn results_given_new_timestamps_can_go_idle() {
    let clock = Clock::default();
    let job = dataflow! {
        stream(clock.script([(0, 1000), (0, 2000)], MUCH_LATER))
            -> timestamps(|t| *t)
            -> in_time_order(late = drop)
            -> timestamps(|t| *t, idle = 2s, all_idle = advance)
            -> window(tumbling(10s), late = drop)
            -> count
            -> map(|result| (clock.seconds(), result))
            -> take(1)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [(11, (span(0, 10_000), 1))]);
}

#[test]
fn time_that_waits_leaves_a_backlog_in_time() {
    let clock = Clock::default();
    let times = clock.script([(0, 100), (3, 200), (3, 900), (9, 1000)], 20);
    let job = dataflow! {
        stream(times)
            -> timestamps(|t| *t, idle = 200ms, all_idle = wait)
            -> window(tumbling(1s), late = late)
            -> count
            -> map(|(window, count)| (clock.seconds(), window.start, count))
            -> collect;
        late -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![(9, 0, 3), (20, 1000, 1)], vec![]));
}

#[test]
fn while_time_waits_an_idle_input_still_holds_nothing_back() {
    for end_of_first in [0, 30] {
        let clock = Clock::default();
        let [a, b] = [(vec![(0, 100), (0, 5000)], end_of_first), (vec![], 60)]
            .map(|(times, end)| clock.script(times, end));
        let job = dataflow! {
            stream(a) | stream(b)
                -> timestamps(|t| *t, idle = 2s, all_idle = wait)
                -> window(tumbling(1s), late = drop)
                -> count
                -> map(|(window, _)| (clock.seconds(), window.start))
                -> collect
        };
        assert_eq!(job.run().unwrap(), [(2, 0), (60, 5000)]);
    }
}

#[test]
fn a_late_update_from_an_idle_side_reaches_later_records_unless_there_is_a_newer() {
    let clock = Clock::default();
    let ticks = clock.script((0..8).map(|second| (second, 1000 * second as i64)), 8);
    let rates = clock.script([(0, (0, "first")), (4, (2990, "late")), (6, (10, "older"))], 9);
    let job = dataflow! {
        let a = stream(ticks) -> timestamps(|t| *t) -> key_by(|_| ());
        let b = stream(rates) -> timestamps(|r| r.0, idle = 1s, all_idle = wait) -> key_by(|_| ());
        latest_join(a, b, late = late) -> map(|(_, _, rate)| rate.unwrap().1) -> collect;
        late -> window(all) -> count -> collect
    };
    let (rates, late) = job.run().unwrap();
    assert_eq!(
        (&rates[2], &rates[5], &rates[7], late[0]),
        (&"first".into(), &"late".into(), &"late".into(), 2)
    );
}
