use std::time::{Duration, UNIX_EPOCH};

use dataflow::{Window, dataflow};

use crate::aggregates::on_grid;
use crate::case::cases;

const HOUR: i64 = 3_600_000;
/// The start of 2024 in Berlin, which was a Monday.
const NEW_YEAR: i64 = 1_704_063_600_000;

#[test]
fn calendar_windows_follow_the_clocks() {
    let zone = String::from("Europe/Berlin");
    let job = dataflow! {
        #![parallel(2)]
        let hours = iter(0..366 * 24) -> timestamps(|hour| NEW_YEAR + hour * HOUR);
        hours -> window(calendar(day, zone = zone), late = drop) -> count -> collect;
        hours -> window(calendar(week, zone = zone), late = drop) -> count -> collect;
        hours -> window(calendar(month, zone = zone), late = drop) -> count -> collect;
        hours -> window(calendar(year, zone = "Europe/Berlin"), late = drop) -> count -> collect
    };
    let (days, weeks, months, years) = job.run().unwrap();
    // The clocks changed on days 90 and 300, counted from 0.
    let windows = |lengths: &[i64]| {
        let start = |day: i64| NEW_YEAR + (day * 24 - i64::from((91..=300).contains(&day))) * HOUR;
        let mut day = 0;
        Vec::from_iter(lengths.iter().map(|length| {
            let window = Window { start: start(day), end: start(day + length) };
            day += length;
            (window, ((start(day.min(366)) - window.start) / HOUR) as u64)
        }))
    };
    assert_eq!(days, windows(&[1; 366]));
    assert_eq!(weeks, windows(&[7; 53]));
    assert_eq!(months, windows(&[31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]));
    assert_eq!(years, windows(&[366]));
}

#[test]
fn every_time_is_in_one_local_day() {
    // Samoa skipped a day, São Paulo some midnights, and St John's went back across them.
    for (seed, zone) in [(0, "Pacific/Apia"), (1, "America/Sao_Paulo"), (2, "America/St_Johns")] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut times =
            Vec::from_iter((0..20_000).map(|_| rng.i64(1_230_000_000_000..1_330_000_000_000)));
        times.extend([i64::MIN, -1, i64::MAX - 1]);
        times.sort();
        let job = dataflow! {
            iter(times) -> timestamps(|time| *time, max_ahead = any) -> window(calendar(day, zone = zone), late = drop)
                -> aggregate(count, min(|time| *time), max(|time| *time)) -> collect
        };
        let days = job.run().unwrap();
        assert_eq!(days.iter().map(|(_, (count, ..))| count).sum::<u64>(), 20_003);
        assert!(days.iter().all(|(day, (_, first, last))| day.start <= *first && *last < day.end));
        assert!(days.is_sorted_by(|a, b| a.0.end <= b.0.start));
    }
}

#[test]
fn an_unknown_zone_is_refused() {
    let job = dataflow! { elements(1) -> arrival_time -> window(calendar(day, zone = "Berlin")) -> count -> collect };
    let error = job.run().unwrap_err();
    assert!(error.to_string().contains("\"Berlin\" is no time zone"), "{error}");
}

#[test]
fn times_may_be_instants_or_left_to_inference() {
    let job = dataflow! {
        let instants = elements(UNIX_EPOCH + Duration::from_millis(1500)) -> timestamps(|instant| *instant) -> map(|_| ());
        let parsed = elements("1999") -> timestamps(|text| text.parse().unwrap()) -> map(|_| ());
        instants | parsed -> window(tumbling(1s), late = drop) -> count -> collect
    };
    assert_eq!(job.run().unwrap(), [(Window { start: 1000, end: 2000 }, 2)]);
}

#[test]
fn early_results_leave_the_main_stream_alone() {
    for case in cases() {
        let groups = on_grid(&case.a, 90, 45, 0);
        let expected = Vec::from_iter(
            groups.iter().map(|((key, window), all)| (key.clone(), *window, all.len() as u64)),
        );
        check!(case, expected, [a],
            a -> window(sliding(90ms, 45ms), late = late, early = so_far, every = 1ms) -> count -> collect;
            late -> for_each(drop);
            so_far -> for_each(|(key, window, count)| assert!((1..=groups[&(key, window)].len() as u64).contains(&count))));
    }
}

#[tokio::test]
async fn only_changed_windows_are_reported_early() {
    macro_rules! run {
        ([$($setting:tt)*] $($window:tt)*) => {{
            let (input, of_input) = tokio::sync::mpsc::channel::<(i64, char)>(8);
            let (results, mut seen) = tokio::sync::mpsc::unbounded_channel();
            let job = dataflow! {
                $($setting)*
                channel(of_input) -> timestamps(|r| r.0) -> key_by(|r| r.1)
                    -> window($($window)*, early = so_far, every = 5ms) -> count -> collect;
                so_far -> for_each(move |(key, .., count)| results.send((key, count)).unwrap())
            };
            let script = async move {
                for (time, key, count) in [(0, 'a', 1), (1, 'b', 1), (2, 'a', 2)] {
                    input.send((time, key)).await.unwrap();
                    assert_eq!(seen.recv().await, Some((key, count)));
                }
                seen
            };
            let (totals, seen) = tokio::join!(job.into_future(), script);
            assert_eq!((totals.unwrap().len(), seen.len()), (2, 0));
        }};
    }
    run!([] tumbling(1h), late = drop);
    run!([] session(1h), late = drop);
    run!([] all);
    run!([#![parallel(2)]] tumbling(1h), late = drop);
    run!([#![parallel(2)]] session(1h), late = drop);
    run!([#![parallel(2)]] all);
}
