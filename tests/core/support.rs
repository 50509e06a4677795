//! Servers and readers for the tests.

use std::collections::VecDeque;
use std::fmt::Debug;
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub const HOST: &str = "127.0.0.1";
/// Only a job that hangs takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind((HOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// Runs `talk` with the first client, and returns the port.
pub fn server<T: Send + 'static>(
    talk: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (u16, JoinHandle<T>) {
    let (listener, port) = listener();
    (port, thread::spawn(move || talk(listener.accept().unwrap().0)))
}

/// Sends `text` and closes.
pub fn serve(text: impl Into<String>) -> u16 {
    let text = text.into();
    server(move |mut client| client.write_all(text.as_bytes()).unwrap()).0
}

/// Sends `text` and then stays quiet. Its thread ends when the client closes.
pub fn serve_and_wait(text: &'static str) -> (u16, JoinHandle<()>) {
    server(move |mut client| {
        client.write_all(text.as_bytes()).unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        match client.read(&mut [0]) {
            Ok(count) => assert_eq!(count, 0),
            Err(error) => assert_eq!(error.kind(), io::ErrorKind::ConnectionReset),
        }
    })
}

/// A port that refuses connections until its socket listens, and that no other test can take.
pub fn reserved_port() -> (tokio::net::TcpSocket, u16) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((std::net::Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

/// Gives one of its pieces for each read.
pub struct Pieces(VecDeque<VecDeque<u8>>);

impl Pieces {
    pub fn new<P: Into<Vec<u8>>>(pieces: impl IntoIterator<Item = P>) -> Self {
        let pieces = pieces.into_iter().map(|piece| VecDeque::from(piece.into()));
        Self(pieces.filter(|piece| !piece.is_empty()).collect())
    }

    pub fn random(mut bytes: &[u8], random: &mut fastrand::Rng) -> Self {
        let longest = [1, 3, 40, 5000][random.usize(..4)];
        Self::new(std::iter::from_fn(|| {
            let length = random.usize(1..=longest).min(bytes.len());
            bytes.split_off(..length).filter(|piece| !piece.is_empty())
        }))
    }
}

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(piece) = self.0.front_mut() else { return Ok(0) };
        let count = piece.read(buffer)?;
        self.0.pop_front_if(|piece| piece.is_empty());
        Ok(count)
    }
}

pub fn text(text: &str) -> Pieces {
    Pieces::new([text])
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting");
        thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: dataflow::Result<T>, phrases: &[&str]) {
    let message = result.unwrap_err().to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}
