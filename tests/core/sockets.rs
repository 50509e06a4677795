//! Servers that are late, close, refuse or reset.

use std::io::Write;
use std::time::Duration;
use std::{fs, thread};

use dataflow::dataflow;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use crate::support::{HOST, assert_fails, listener, reserved_port, serve_and_wait};

#[test]
fn a_refusal_says_how_to_start_a_server_though_another_input_is_quiet() {
    let ((_reserved, closed), (_quiet, quiet)) = (reserved_port(), listener());
    let job = dataflow! { socket(HOST, quiet) | socket(HOST, closed) -> collect };
    let (address, command) = (format!("{HOST}:{closed}"), format!("nc -lk {closed}"));
    assert_fails(job.run(), &[&address, &command, "retries", "socket(HOST, closed)"]);
}

#[test]
fn an_unknown_host_is_named() {
    let job = dataflow! { socket("no..such.host", 8888) -> collect };
    assert_fails(job.run(), &["cannot connect to no..such.host:8888"]);
}

#[tokio::test]
async fn retries_wait_for_a_server_that_starts_late() {
    let (reserved, port) = reserved_port();
    let job = dataflow! { socket(HOST, port, retries = 100) -> take(1) -> collect }.spawn();
    tokio::time::sleep(Duration::from_millis(300)).await;
    let (mut client, _) = reserved.listen(1).unwrap().accept().await.unwrap();
    client.write_all(b"at last\n").await.unwrap();
    assert_eq!(job.await.unwrap(), ["at last"]);
}

#[test]
fn a_line_does_not_span_two_connections() {
    let (listener, port) = listener();
    thread::spawn(move || {
        for text in ["ab", "cd\n"] {
            listener.accept().unwrap().0.write_all(text.as_bytes()).unwrap();
        }
    });
    assert_eq!(
        dataflow! { socket(HOST, port, retries = 1) -> collect }.run().unwrap(),
        ["ab", "cd"]
    );
}

#[tokio::test]
async fn a_reset_fails_the_job_after_flushing_and_closes_the_quiet_input() {
    let ((reserved, port), (quiet, quiet_server)) = (reserved_port(), serve_and_wait("quiet\n"));
    let (listener, output) = (reserved.listen(1).unwrap(), tempfile::NamedTempFile::new().unwrap());
    let (sender, mut seen) = mpsc::unbounded_channel();
    let job = dataflow! {
        let lines = socket(HOST, quiet) | socket(HOST, port);
        lines -> write(output.path());
        lines -> send(sender)
    };
    let job = job.spawn();
    let (mut client, _) = listener.accept().await.unwrap();
    assert_eq!(seen.recv().await.unwrap(), "quiet");
    client.write_all(b"before\n").await.unwrap();
    assert_eq!(seen.recv().await.unwrap(), "before");
    client.set_zero_linger().unwrap();
    drop(client);

    assert_fails(job.await, &[&format!("{HOST}:{port}"), "lost the connection"]);
    assert_eq!(fs::read_to_string(output.path()).unwrap(), "quiet\nbefore\n");
    quiet_server.join().unwrap();
}

#[tokio::test]
async fn half_a_line_before_a_reset_is_no_record() {
    let (reserved, port) = reserved_port();
    let (listener, (sender, mut seen)) = (reserved.listen(1).unwrap(), mpsc::unbounded_channel());
    let job = dataflow! { socket(HOST, port, retries = 1) -> send(sender) }.spawn();
    let (mut client, _) = listener.accept().await.unwrap();
    client.write_all(b"100\n12").await.unwrap();
    assert_eq!(seen.recv().await.unwrap(), "100");
    client.set_zero_linger().unwrap();
    drop(client);
    let (mut client, _) = listener.accept().await.unwrap();
    client.write_all(b"300\n").await.unwrap();
    assert_eq!(seen.recv().await.unwrap(), "300");
    job.stop();
    assert_eq!(job.metrics().steps[0].bad, 1);
    job.await.unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn every_connection_is_probed_within_a_minute() {
    let ((_source, from), (_sink, to), (own, port)) = (listener(), listener(), listener());
    let job = dataflow! { socket(HOST, from) | listen(own) -> send_to(HOST, to) }.spawn();
    let _client = std::net::TcpStream::connect((HOST, port)).unwrap();
    // A row has the local and the remote address, and then a timer: 2 is keepalive, in 10 ms.
    let is_probed = |column: usize, port: u16| {
        fs::read_to_string("/proc/net/tcp").unwrap().lines().any(|row| {
            let cells = Vec::from_iter(row.split_whitespace());
            let due = cells[5].strip_prefix("02:").map(|due| u64::from_str_radix(due, 16).unwrap());
            cells[column].ends_with(&format!(":{port:04X}")) && due.is_some_and(|due| due < 6000)
        })
    };
    crate::support::wait_until(|| is_probed(2, from) && is_probed(2, to) && is_probed(1, port));
    job.cancel();
}
