//! Prints the lines of two TCP servers as they arrive.
//!
//! With no arguments it starts two servers of its own. To type the lines yourself, start
//! `nc -lk 8888` and `nc -lk 9999`, and pass `localhost:8888 localhost:9999`.

use std::io::{self, Write};
use std::net::TcpListener;
use std::thread;

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    let addresses: Vec<String> = std::env::args().skip(1).collect();
    if addresses.is_empty() {
        let (a, b) = (serve("red\ngreen\nblue\n")?, serve("one\ntwo\nthree\n")?);
        return dataflow!(r#"socket("127.0.0.1", a) ∪ socket("127.0.0.1", b) -> print"#).run();
    }
    let servers = addresses.iter().map(|address| split(address)).collect::<io::Result<Vec<_>>>()?;
    dataflow! { union(for (host, port) in servers { socket(host, port) }) -> print }.run()
}

/// Sends `text` to the first client, and returns the port.
fn serve(text: &'static str) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || listener.accept()?.0.write_all(text.as_bytes()));
    Ok(port)
}

fn split(address: &str) -> io::Result<(&str, u16)> {
    let parts = address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    parts.ok_or_else(|| io::Error::other(format!("expected HOST:PORT, found {address:?}")))
}
