//! Counts the words that two TCP servers send, and prints a word's count each time it grows.
//!
//! It starts the two servers itself.

use std::io::{self, Write};
use std::net::TcpListener;
use std::thread;

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    let first = server("to be or\nnot to be\n")?;
    let second = server("to see or not\n")?;
    dataflow! {
        socket("127.0.0.1", first) | socket("127.0.0.1", second)
            -> words
            -> key_by(|word| *word)
            -> count
            -> map(|(word, count)| format!("{word}: {count}"))
            -> print
    }
    .run()
}

/// Returns the port of a server that sends `text` and hangs up.
fn server(text: &'static str) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.accept()?.0.write_all(text.as_bytes()));
    Ok(port)
}
