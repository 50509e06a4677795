//! A job inside a tokio service: it counts failed requests by path, second by second.
//!
//! A function returns the job, channels feed and drain it, and Ctrl-C stops it, which reports the
//! open windows too. The made-up traffic ends by itself after two seconds.
//! `cargo test --example service` runs its unit test.

use std::time::Duration;

use dataflow::{Job, dataflow};
use tokio::sync::mpsc::{self, Receiver, Sender};

struct Request {
    millis: i64,
    path: &'static str,
    status: u16,
}

#[derive(Debug, PartialEq)]
struct Alert {
    second: i64,
    path: String,
    failures: u64,
}

fn alerts(requests: Receiver<Request>, alerts: Sender<Alert>) -> Job<'static> {
    dataflow! {
        channel(requests)
            -> timestamps(|request| request.millis, lag = 100ms)
            -> filter(|request| request.status >= 500)
            -> key_by(|request| request.path)
            -> window(tumbling(1s), late = drop)
            -> count
            -> map(|(path, window, failures)| Alert { second: window.start / 1000, path, failures })
            -> send(alerts)
    }
}

/// Stands for the service's handlers. Sending fails once the job has stopped.
async fn serve(requests: Sender<Request>) {
    let mut ticks = tokio::time::interval(Duration::from_millis(10));
    for number in 0..200 {
        ticks.tick().await;
        let path = if number % 3 == 0 { "/checkout" } else { "/search" };
        let status = if number % 7 == 0 { 503 } else { 200 };
        if requests.send(Request { millis: number * 10, path, status }).await.is_err() {
            return;
        }
    }
}

#[tokio::main]
async fn main() -> dataflow::Result<()> {
    let ((requests, incoming), (outgoing, mut raised)) = (mpsc::channel(256), mpsc::channel(16));
    let job = alerts(incoming, outgoing).stop_on(tokio::signal::ctrl_c()).spawn();
    tokio::spawn(serve(requests));
    while let Some(Alert { second, path, failures }) = raised.recv().await {
        println!("second {second}: {failures} requests for {path} failed");
    }
    job.await
}

#[tokio::test]
async fn an_alert_comes_once_time_has_passed_its_second() {
    let ((requests, incoming), (outgoing, mut raised)) = (mpsc::channel(8), mpsc::channel(8));
    let job = alerts(incoming, outgoing).spawn();
    for (millis, status) in [(0, 500), (400, 200), (900, 503), (1200, 500)] {
        requests.send(Request { millis, path: "/", status }).await.unwrap();
    }
    assert_eq!(raised.recv().await, Some(Alert { second: 0, path: "/".into(), failures: 2 }));

    job.stop();
    assert_eq!(raised.recv().await, Some(Alert { second: 1, path: "/".into(), failures: 1 }));
    job.await.unwrap();
}
