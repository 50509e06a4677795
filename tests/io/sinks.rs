use std::io::{self, BufRead, BufReader, Read};
use std::net::TcpListener;
use std::thread;

use dataflow::dataflow;
use futures::{SinkExt, StreamExt};
use tokio::sync::mpsc;

use crate::support::{assert_fails, bound, eventually, output};

#[test]
fn send_to_delivers_everything_to_a_server_that_replies() {
    let (listener, address) = bound();
    let server = thread::spawn(move || {
        let (stream, _) = listener.accept().unwrap();
        let mut received = String::new();
        for line in BufReader::new(&stream).lines() {
            let line = line.unwrap() + "\n";
            io::Write::write_all(&mut &stream, line.as_bytes()).unwrap();
            received += &line;
        }
        received
    });
    let lines = || (0..300).map(|number| number.to_string().repeat(20_000));
    dataflow! { iter(lines()) -> send_to(address.ip(), address.port()) }.run().unwrap();
    assert!(server.join().unwrap().lines().eq(lines()));
}

#[test]
fn send_to_sends_a_quiet_stream_at_once() {
    let ((listener, address), (sender, receiver)) = (bound(), mpsc::channel::<(u8, &str)>(1));
    let _job = dataflow! { channel(receiver) -> send_to("127.0.0.1", address.port()) }.spawn();
    sender.try_send((1, "a")).unwrap();
    let line = BufReader::new(listener.accept().unwrap().0).lines().next();
    assert_eq!(line.unwrap().unwrap(), "(1, \"a\")");
}

#[test]
fn send_to_fails_when_the_server_leaves() {
    let (listener, address) = bound();
    let job = dataflow! { iter(0u64..) -> send_to(address.ip(), address.port()) }.spawn();
    listener.accept().unwrap().0.read_exact(&mut [0]).unwrap();
    assert_fails(job.join(), &["cannot write to", &address.to_string()]);
}

#[test]
fn send_to_waits_for_its_server_only_with_retries() {
    let address = bound().1;
    let (host, port) = (address.ip(), address.port());
    assert_fails(dataflow! { elements(1) -> send_to(host, port) }.run(), &["retries"]);
    let retries = -1;
    let job = dataflow! { elements(1) -> send_to(host, port, retries = retries) };
    assert_fails(job.run(), &["`retries` cannot be negative"]);
    let job = dataflow! { elements(1) -> send_to(host, port, retries = 100) }.spawn();
    thread::sleep(std::time::Duration::from_millis(50));
    let (stream, _) = TcpListener::bind(address).unwrap().accept().unwrap();
    assert_eq!(io::read_to_string(stream).unwrap(), "1\n");
    job.join().unwrap();
}

#[test]
fn send_to_a_stalled_server_can_be_cancelled() {
    let (listener, address) = bound();
    let job = dataflow! { iter(0u64..) -> send_to(address.ip(), address.port()) }.spawn();
    let (stalled, _) = listener.accept().unwrap();
    stalled.peek(&mut [0]).unwrap();
    job.cancel();
    job.join().unwrap();
}

#[tokio::test]
async fn sink_waits_for_room_and_closes_at_the_end() {
    let (sender, receiver) = futures::channel::mpsc::channel(2);
    let job = dataflow! { iter(0..1000) -> sink(sender) }.spawn();
    assert_eq!(receiver.collect::<Vec<_>>().await, Vec::from_iter(0..1000));
    job.await.unwrap();
}

#[test]
fn sink_is_flushed_while_the_input_is_quiet() {
    let ((input, receiver), (sender, mut flushed)) = (mpsc::channel::<&str>(1), output());
    let forward = futures::sink::unfold(sender, |sender, line: String| async move {
        sender.send(line).map(|()| sender)
    });
    let _job = dataflow! { channel(receiver) -> sink(forward.buffer(100)) }.spawn();
    for line in ["a", "b"] {
        eventually(|| input.try_send(line).ok());
        assert_eq!(flushed.one(), line);
    }
}

#[test]
fn sink_is_flushed_before_a_failure() {
    let mut seen = Vec::new();
    let job = dataflow! { elements("1", "2", "x") -> parse::<u8> -> sink((&mut seen).buffer(100)) };
    assert_fails(job.run(), &["\"x\""]);
    assert_eq!(seen, [1, 2]);
}

#[test]
fn sink_fails_the_job_even_in_its_last_flush() {
    let full = futures::sink::unfold((), |(), _: u8| async { Err::<(), _>("the disk is full") });
    let job = dataflow! { elements(1) -> sink(full.buffer(100)) };
    assert_fails(job.run(), &["the disk is full", "in `sink("]);
}
