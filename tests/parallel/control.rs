//! Failures, stopping, memory and the wall clock, on several workers.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use dataflow::dataflow;
use tokio::sync::mpsc;

use crate::file_of;

#[test]
fn a_bad_record_stops_the_job_after_those_before_it() {
    let file =
        file_of((1..=5_000).map(|n| if n % 3_000 == 0 { "x".into() } else { n.to_string() }));
    for workers in [1, 2, 7] {
        let seen = Mutex::new(Vec::new());
        let job = dataflow! {
            #![parallel(workers)]
            file(file.path())
                -> parse::<u32>
                -> key_by(|n| n % 10)
                -> max(|n| *n)
                -> for_each(|(_, n)| seen.lock().unwrap().push(n))
        };
        let error = job.batch_limit(20).run().unwrap_err().to_string();
        assert!(error.contains("line 3000") && error.contains("parse::<u32>"), "{error}");
        assert_eq!(seen.into_inner().unwrap(), Vec::from_iter(1..3_000));
    }
}

#[test]
fn a_failure_on_a_keys_worker_names_the_line_and_cuts_the_other_keys_there() {
    let file = file_of(1..=2_000);
    let seen = AtomicU64::new(0);
    let job = dataflow! {
        #![parallel(3)]
        file(file.path())
            -> parse::<u32>
            -> key_by(|n| n % 2)
            -> sum(|n| u8::from(n % 2 == 0))
            -> for_each(|_| {
                seen.fetch_add(1, SeqCst);
            })
    };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("line 512") && error.contains("overflows `u8`"), "{error}");
    assert_eq!(seen.into_inner(), 511);
}

#[test]
fn a_panic_or_a_missing_file_ends_the_job() {
    let job = dataflow! {
        #![parallel(3)]
        iter(0u64..) -> inspect(|n| assert!(*n != 9_000, "no")) -> for_each(drop)
    };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("panicked: no") && error.contains("inspect"), "{error}");

    let job = dataflow! {
        #![parallel(3)]
        file("no/such/file") -> for_each(drop)
    };
    assert!(job.run().unwrap_err().to_string().contains("cannot read no/such/file"));
    let none = 0;
    assert!(
        dataflow! {
            #![parallel(none)]
            elements(1) -> print
        }
        .run()
        .unwrap_err()
        .to_string()
        .contains("1 to 256")
    );
}

#[test]
fn a_blocked_sink_stops_an_endless_source_and_can_be_cancelled() {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let (sender, mut receiver) = mpsc::channel(1);
    let handle = dataflow! {
        #![parallel(3)]
        iter(0u64..)
            -> inspect(|_| {
                MADE.fetch_add(1, SeqCst);
            })
            -> key_by(|n| n % 7)
            -> count
            -> send(sender)
    }
    .spawn();
    receiver.blocking_recv().unwrap();
    // The sink cannot finish its round, so no later round can start.
    while receiver.is_empty() {
        std::thread::yield_now();
    }
    std::thread::sleep(Duration::from_millis(200));
    let made = MADE.load(SeqCst);
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(MADE.load(SeqCst), made);
    handle.cancel();
    handle.join().unwrap();
}

#[test]
fn a_quiet_socket_fires_its_windows_by_records_by_idleness_and_by_stop() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let (sender, mut results) = mpsc::unbounded_channel();
    let handle = dataflow! {
        #![parallel(3)]
        socket("127.0.0.1", port)
            -> fields::<(i64, &str)>(b',')
            -> timestamps(|e| e.0, idle = 50ms, all_idle = advance)
            -> key_by(|e| e.1)
            -> window(tumbling(1h), late = drop)
            -> count
            -> map(|(key, _, count)| (key, count))
            -> send(sender)
    }
    .spawn();
    let mut client = server.accept().unwrap().0;
    let mut next = || results.blocking_recv().unwrap();

    client.write_all(b"0,a\n1,a\n3600000,b\n").unwrap();
    assert_eq!(next(), ("a".to_owned(), 2));
    client.write_all(b"7199990,b\n").unwrap();
    assert_eq!(next(), ("b".to_owned(), 2));
    client.write_all(b"36000000,c\n").unwrap();
    while handle.metrics().steps[0].records_out < 5 {
        std::thread::yield_now();
    }
    handle.stop();
    assert_eq!(next(), ("c".to_owned(), 1));
    handle.join().unwrap();
}

#[test]
fn an_iterator_that_waits_holds_no_record_back() {
    let ((feed, items), (sender, mut results)) =
        (std::sync::mpsc::channel(), mpsc::unbounded_channel());
    // The step is slow, so that other workers come to read while it has an item.
    let slowly = |n: u8| {
        std::thread::sleep(Duration::from_millis(20));
        n + 1
    };
    let handle = dataflow! {
        #![parallel(3)]
        iter(items) -> map(slowly) -> send(sender)
    }
    .spawn();
    for n in 0..3 {
        feed.send(n).unwrap();
        assert_eq!(results.blocking_recv(), Some(n + 1));
    }
    drop(feed);
    handle.join().unwrap();
}

#[tokio::test]
async fn it_is_awaited_and_fed_by_a_channel() {
    let (sender, receiver) = mpsc::channel(4);
    tokio::spawn(async move {
        for word in ["a", "b", "a"] {
            sender.send(word).await.unwrap();
        }
    });
    let step = 10;
    let job = dataflow! {
        #![parallel]
        channel(receiver) -> key_by(|w| *w) -> sum(move |_| step) -> collect
    };
    assert_eq!(job.await.unwrap(), [("a".into(), 10), ("b".into(), 10), ("a".to_owned(), 20)]);
}

#[test]
fn a_cluster_needs_the_setting() {
    let cluster =
        dataflow::Cluster::new(["127.0.0.1:1"], 0, "a secret for the tests alone").unwrap();
    let error = dataflow! { elements(1) -> collect }.cluster(cluster).run().unwrap_err();
    assert!(error.to_string().contains("#![parallel]"), "{error}");
}
