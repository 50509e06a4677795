//! Watermarks of inputs that come and go, and of records that are in flight.

use std::io::Write;
use std::net::{Shutdown, TcpStream};

use dataflow::dataflow;

use crate::listen::{await_close, client};
use crate::map_async::dawdle;
use crate::support::{bound, output};

fn leave(client: TcpStream) {
    client.shutdown(Shutdown::Write).unwrap();
    await_close(client);
}

#[test]
fn each_client_has_a_watermark_and_the_listener_holds_nothing_back() {
    let (listener, address) = bound();
    let ((echo, mut read), (sender, mut windows)) = (output(), output());
    let _job = dataflow! {
        let times = listen(listener) -> parse::<i64> -> timestamps(|time| *time);
        times -> send(echo);
        times
            -> window(tumbling(10ms), late = drop)
            -> count
            -> map(|(window, count)| (window.start, count))
            -> send(sender);
    }
    .spawn();
    let mut behind = client(address, "1\n");
    assert_eq!(read.one(), 1);
    leave(client(address, "2\n900\n"));
    // This one takes the place of the last, but not its watermark.
    let _next = client(address, "3\n25\n");
    assert_eq!(read.take(4), [2, 900, 3, 25]);
    behind.write_all(b"4\n11\n").unwrap();
    assert_eq!(windows.one(), (0, 4));
    leave(behind);
    assert_eq!(windows.one(), (10, 1));
}

#[test]
fn with_idle_time_goes_on_after_the_last_client() {
    let ((listener, address), (sender, mut windows)) = (bound(), output());
    let _job = dataflow! {
        listen(listener)
            -> parse::<i64>
            -> timestamps(|time| *time, idle = 20ms, all_idle = advance)
            -> window(tumbling(10ms), late = drop)
            -> count
            -> send(sender)
    }
    .spawn();
    leave(client(address, "1\n2\n"));
    assert_eq!(windows.one().1, 2);
}

#[test]
fn an_ended_input_holds_time_back_while_its_records_are_in_flight() {
    let gate = &tokio::sync::Notify::new();
    let job = dataflow! {
        let slow = elements(1i64, 2)
            -> map_async(2, |time| async move {
                gate.notified().await;
                time
            });
        let fast = iter(100..1000)
            -> inspect(|time|
                if *time == 999 {
                    gate.notify_waiters()
                }
            );
        slow | fast
            -> timestamps(|time| *time)
            -> window(tumbling(10ms), late = late)
            -> count
            -> for_each(drop);
        late -> collect
    };
    assert_eq!(job.run().unwrap(), [0i64; 0]);
}

#[test]
fn a_client_whose_records_are_in_flight_keeps_its_name() {
    let ((listener, address), (sender, mut failures)) = (bound(), output());
    let (open, gate) = tokio::sync::watch::channel(false);
    let _job = dataflow! {
        listen(listener)
            -> map_async(8, move |line| {
                let mut gate = gate.clone();
                async move { gate.wait_for(|open| *open).await.map(|_| line).unwrap() }
            })
            -> parse::<u8>(errors = bad)
            -> for_each(drop);
        bad -> send(sender)
    }
    .spawn();
    let names = [(); 3].map(|()| {
        let client = client(address, "x\n");
        let name = format!("client {} of {address}", client.local_addr().unwrap());
        leave(client);
        name
    });
    open.send(true).unwrap();
    assert_eq!(names.map(Some), [(); 3].map(|()| failures.one().input));
}

#[test]
fn timestamps_after_map_async_find_nothing_late() {
    for batch_limit in [1, 7, 1000] {
        let job = dataflow! {
            iter(0..50i64) | iter(1000..1300)
                -> map_async(64, |time| async move {
                    dawdle(time as u64).await;
                    time
                })
                -> timestamps(|time| *time)
                -> in_time_order(late = drop)
                -> collect
        };
        let times = job.batch_limit(batch_limit).run().unwrap();
        assert_eq!(times, Vec::from_iter((0..50).chain(1000..1300)));
    }
}
