//! When windows close, which input is read, and the steps that follow the wall clock.

use std::io::Write;
use std::net::TcpListener;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use dataflow::dataflow;
use futures::StreamExt;

use crate::clock::Clock;
use crate::span;

#[test]
fn a_self_union_fires_while_its_socket_is_open() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let (results, received) = mpsc::channel();
    let job = dataflow! {
        let a = socket("127.0.0.1", port) -> parse::<i64>;
        a | a
            -> timestamps(|t| *t)
            -> window(tumbling(10s), late = drop)
            -> count
            -> for_each(move |result| results.send(result).unwrap())
    };
    let job = job.spawn();
    let (mut connection, _) = server.accept().unwrap();
    connection.write_all(b"1000\n11000\n").unwrap();
    assert_eq!(received.recv_timeout(Duration::from_secs(60)), Ok((span(0, 10_000), 2)));
    drop(connection);
    job.join().unwrap();
    assert_eq!(Vec::from_iter(received), [(span(10_000, 20_000), 2)]);
}

#[test]
fn windows_align_to_the_epoch_and_lag_admits_disorder() {
    let job = dataflow! {
        elements(5000, 4500, 12_000)
            -> timestamps(|t| *t, lag = 1s)
            -> window(tumbling(5s), late = drop)
            -> count
            -> collect
    };
    let expected = [(span(0, 5000), 1), (span(5000, 10_000), 1), (span(10_000, 15_000), 1)];
    assert_eq!(job.run().unwrap(), expected);
}

#[test]
fn what_an_event_from_next_year_makes_late_is_counted() {
    const YEAR: i64 = 365 * 24 * 3600 * 1000;
    let job = dataflow! {
        elements(1000, YEAR, 2000, 3000, 4000) | elements(5000, 6000)
            -> timestamps(|t| *t, lag = 1s)
            -> window(tumbling(10s), late = drop)
            -> count
            -> collect
    };
    let job = job.spawn();
    while !job.is_finished() {
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(job.metrics().steps.iter().map(|step| step.late).sum::<u64>(), 3);
    assert_eq!(job.join().unwrap(), [(span(0, 10_000), 3), (span(YEAR, YEAR + 10_000), 1)]);
}

#[test]
fn the_input_that_is_furthest_behind_is_read_first() {
    let job = dataflow! {
        iter(1_000_000..1_010_000) | iter(0..10_000) -> timestamps(|t| *t) -> collect
    };
    let times = job.batch_limit(16).run().unwrap();
    let caught_up = times.iter().position(|&time| time == 9999).unwrap();
    let read_ahead = caught_up + 1 - 10_000;
    assert!((2..1000).contains(&read_ahead), "{read_ahead} records of the input ahead came first");
    assert_eq!(times.len(), 20_000);
}

#[test]
fn interval_ticks_from_zero_once_a_period() {
    let clock = Clock::default();
    let job = dataflow! {
        stream(clock.script([], 0).map(|()| 0)) | interval(1min)
            -> map(|tick| (tick, (clock.seconds() + 30) / 60))
            -> take(4)
            -> collect
    };
    assert_eq!(job.run().unwrap(), [(0, 0), (1, 1), (2, 2), (3, 3)]);
}

fn wall_clock() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

#[test]
fn arrival_time_is_when_a_record_came_even_if_its_source_blocks() {
    let slow = (0..20).map(|_| {
        thread::sleep(Duration::from_millis(2));
        wall_clock()
    });
    let job = dataflow! {
        iter(slow)
            -> arrival_time
            -> process((), |_, made, ctx| ctx.emit([made, ctx.time(), wall_clock()]))
            -> collect
    };
    let times = job.run().unwrap();
    assert_eq!(times.len(), 20);
    assert!(times.as_flattened().is_sorted(), "{times:?}");
}

#[test]
fn arrival_time_closes_windows_while_the_input_is_silent() {
    let job = dataflow! {
        stream(futures::stream::iter([()]).chain(futures::stream::pending()))
            -> arrival_time
            -> window(tumbling(20ms))
            -> count
            -> window(session(10ms))
            -> sum(|result| result.1)
            -> take(1)
            -> collect
    };
    let [(window, total)] = job.run().unwrap()[..] else { panic!("expected one result") };
    assert_eq!(total, 1);
    assert!(window.end <= wall_clock());
}

#[test]
fn an_ended_input_holds_time_back_while_its_records_are_in_flight() {
    let clock = Clock::default();
    let job = dataflow! {
        let slow = stream(clock.script([(0, 1000)], 0))
            -> map_async(4, |time| async move {
                tokio::time::sleep(Duration::from_secs(60)).await;
                time
            });
        slow | stream(clock.script([(1, 50_000)], 1000))
            -> timestamps(|t| *t, idle = 5s, all_idle = advance)
            -> window(tumbling(10s), late = late)
            -> count
            -> collect;
        late -> collect
    };
    let results = vec![(span(0, 10_000), 1), (span(50_000, 60_000), 1)];
    assert_eq!(job.run().unwrap(), (results, vec![]));
}

#[test]
fn each_listen_client_has_a_watermark_of_its_own() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (results, received) = mpsc::channel();
    let job = dataflow! {
        let times = listen(address.to_string()) -> parse::<i64> -> timestamps(|t| *t);
        let starts = times -> window(tumbling(10ms), late = drop) -> count -> map(|r| r.0.start);
        times | starts -> for_each(move |time| results.send(time).unwrap())
    };
    let job = job.spawn();
    let connect = || {
        let attempts = (0..6000).inspect(|_| thread::sleep(Duration::from_millis(10)));
        attempts.filter_map(|_| std::net::TcpStream::connect(address).ok()).next().unwrap()
    };
    let next = || received.recv_timeout(Duration::from_secs(60)).unwrap();
    let send = |mut client: &std::net::TcpStream, time: i64| {
        writeln!(client, "{time}").unwrap();
        assert_eq!(next(), time);
    };

    let behind = connect();
    send(&behind, 1);
    // Each client may take the place of the last, which was further ahead.
    for time in [901, 501, 101] {
        let mut client = connect();
        send(&client, time);
        client.shutdown(std::net::Shutdown::Write).unwrap();
        std::io::copy(&mut client, &mut std::io::sink()).unwrap();
    }
    send(&behind, 1001);
    assert_eq!([next(), next(), next(), next()], [0, 100, 500, 900]);
    job.cancel();
    job.join().unwrap();
}
