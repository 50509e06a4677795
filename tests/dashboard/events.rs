//! The `tracing` events.

use std::io::Write as _;
use std::net::TcpStream;
use std::sync::LazyLock;

use crate::recorder::Recorder;
use crate::support::{Server, eventually};
use dataflow::dataflow;

/// Starts recording, and returns a way to find the events that have all of some words.
fn record() -> impl Fn(&[&str]) -> Vec<String> {
    static RECORDER: LazyLock<Recorder> = LazyLock::new(|| {
        let recorder = Recorder::default();
        tracing::subscriber::set_global_default(recorder.subscriber()).unwrap();
        recorder
    });
    let recorder = &*RECORDER;
    |words| recorder.find(words)
}

#[test]
fn dropped_records_are_traced_without_their_text() {
    let find = record();
    let job = dataflow! {
        elements("5000", "hunter2", "1")
            -> parse::<i64>(errors = drop)
            -> timestamps(|time| *time)
            -> window(tumbling(1s), late = drop)
            -> count
            -> collect
    };
    job.run().unwrap();
    for (step, reason) in [("step=1 ", r#"reason="bad""#), ("step=3 ", r#"reason="late""#)] {
        let events = find(&["dropped records", file!(), step, reason, "count=1 "]);
        assert_eq!(events.len(), 1, "{reason}");
        assert!(!events[0].contains("hunter2"));
    }
}

#[test]
fn a_reconnect_is_traced() {
    let (find, server) = (record(), Server::new());
    let port = server.port;
    let job = dataflow! { socket("127.0.0.1", port, retries = 1) -> collect }.spawn();
    for line in ["a\n", "b\n"] {
        server.greet(line);
    }
    assert_eq!(job.join().unwrap(), ["a", "b"]);
    assert!(!find(&["reconnecting", &server.address()]).is_empty());
}

#[test]
fn a_closed_client_is_traced() {
    let (find, address) = (record(), Server::new().address());
    let own = address.clone();
    let job = dataflow! { listen(own) -> collect }.spawn();
    let mut client = eventually(|| TcpStream::connect(&address).ok());
    client.write_all(b"\xff\xff\xff\n").unwrap();
    let name = client.local_addr().unwrap().to_string();
    for words in ["not valid UTF-8", "a client is closed"] {
        eventually(|| find(&[&name, words]).pop());
    }
    job.cancel();
}
