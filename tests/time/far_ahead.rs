//! A time far ahead of the wall clock is a bad record, and moves nothing.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dataflow::{ErrorKind, dataflow};

const HOUR: i64 = 3_600_000;

/// Times in order, of which the 11th is in microseconds.
fn times() -> impl Iterator<Item = i64> {
    (0..1000).map(|n| (1_700_000_000_000 + n) * if n == 10 { 1000 } else { 1 })
}

#[test]
fn it_fails_the_job_and_names_the_line() {
    let text = std::io::Cursor::new(String::from_iter(times().map(|time| format!("{time}\n"))));
    let job = dataflow! { reader("log", text) -> parse::<i64> -> timestamps(|t| *t) -> collect };
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRecord);
    assert!(
        error.to_string().starts_with("log, line 11: the time 1700000000010000 is more than a day")
    );
}

#[test]
fn it_shares_a_stream_with_earlier_bad_records_and_makes_none_late() {
    let job = dataflow! {
        iter(times())
            -> try_map(|t| if t % 1000 == 1 { Err("odd") } else { Ok(t) }, errors = bad)
            -> timestamps(|t| *t, errors = bad)
            -> window(tumbling(1s), late = late)
            -> count
            -> map(|(_, count)| count)
            -> collect;
        late -> collect;
        bad -> window(all) -> count -> collect
    };
    assert_eq!(job.run().unwrap(), (vec![998], vec![], vec![2]));
}

#[test]
fn it_keeps_the_event_time_that_it_had() {
    let job = dataflow! {
        elements((1, i64::MAX), (2, 9000), (3, i64::MAX))
            -> timestamps(|r| r.0)
            -> timestamps(|r| r.1, errors = bad)
            -> for_each(drop);
        bad -> window(tumbling(1s), late = drop) -> count -> collect
    };
    assert_eq!(job.batch_limit(1).run().unwrap(), [(crate::span(0, 1000), 2)]);
}

#[test]
fn max_ahead_moves_the_limit() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
    let (hours, week) = ([0, 2, 23, 25, 1000], Duration::from_secs(7 * 24 * 3600));
    let job = dataflow! {
        let hours = iter(hours);
        hours -> timestamps(|h| now + h * HOUR, errors = drop, max_ahead = 1h) -> collect;
        hours -> timestamps(|h| now + h * HOUR, errors = drop) -> collect;
        hours -> timestamps(|h| now + h * HOUR, errors = drop, max_ahead = week) -> collect;
        hours -> timestamps(|h| now + h * HOUR, max_ahead = any) -> collect
    };
    let kept = <[Vec<i64>; 4]>::from(job.run().unwrap());
    assert_eq!(kept.map(|kept| kept.len()), [1, 3, 4, 5]);
}
