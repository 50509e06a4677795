//! The `tracing` events.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::net::TcpStream;
use std::sync::{Mutex, Once};

use dataflow::dataflow;
use tracing::field::Field;
use tracing::{Event, Metadata, Subscriber, span};

use crate::support::{Server, eventually};

static EVENTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Recorder;

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "dataflow"
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, "{field}={value:?} ").unwrap();
        });
        EVENTS.lock().unwrap().push(line);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

/// Starts recording, and returns a way to find the events that have all of some words.
fn record() -> impl Fn(&[&str]) -> Vec<String> {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| tracing::subscriber::set_global_default(Recorder).unwrap());
    |words| {
        let mut events = EVENTS.lock().unwrap().clone();
        events.retain(|event| words.iter().all(|word| event.contains(word)));
        events
    }
}

#[test]
fn dropped_records_are_traced_without_their_text() {
    let find = record();
    let job = dataflow! {
        elements("5000", "hunter2", "1") -> parse::<i64>(errors = drop)
            -> timestamps(|time| *time) -> window(tumbling(1s), late = drop) -> count -> collect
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
