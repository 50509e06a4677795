//! Stands between clients and a server on loopback, so that a test can interrupt their link.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Proxy {
    pub port: u16,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    is_cut: AtomicBool,
    /// The request whose answer is to be lost has these bytes.
    lost_answer: Mutex<Option<&'static [u8]>>,
    clients: Mutex<Vec<TcpStream>>,
    refused: AtomicUsize,
}

impl Proxy {
    pub fn new(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let state = Arc::clone(&proxy.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let _client_sees_a_close = connect(&state, client, server_port);
            }
        });
        proxy
    }

    /// Closes every connection, and each new one until `restore`.
    pub fn cut(&self) {
        self.state.is_cut.store(true, SeqCst);
        for client in self.state.clients.lock().unwrap().drain(..) {
            let _closed_already = client.shutdown(Shutdown::Both);
        }
    }

    pub fn restore(&self) {
        self.state.is_cut.store(false, SeqCst);
    }

    /// How many connections were closed at once since the link was cut, or lost their answer.
    pub fn refused(&self) -> usize {
        self.state.refused.load(SeqCst)
    }

    /// The next request that holds `marker` reaches the server, but its answer is lost.
    pub fn lose_answer_to(&self, marker: &'static [u8]) {
        *self.state.lost_answer.lock().unwrap() = Some(marker);
    }
}

fn connect(state: &Arc<State>, client: TcpStream, server_port: u16) -> io::Result<()> {
    let mut clients = state.clients.lock().unwrap();
    if state.is_cut.load(SeqCst) {
        state.refused.fetch_add(1, SeqCst);
        return Ok(());
    }
    let server = TcpStream::connect(("127.0.0.1", server_port))?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    clients.push(client.try_clone()?);
    let loses_answer = Arc::new(AtomicBool::new(false));
    let (shared, loses) = (Arc::clone(state), Arc::clone(&loses_answer));
    relay(client.try_clone()?, server.try_clone()?, move |request| {
        let is_in = |marker: &mut &[u8]| request.windows(marker.len()).any(|it| it == *marker);
        loses.fetch_or(shared.lost_answer.lock().unwrap().take_if(is_in).is_some(), SeqCst);
        true
    });
    let state = Arc::clone(state);
    relay(server, client, move |_| {
        let is_lost = loses_answer.load(SeqCst);
        state.refused.fetch_add(is_lost.into(), SeqCst);
        !is_lost
    });
    Ok(())
}

fn relay(mut from: TcpStream, mut to: TcpStream, passes: impl Fn(&[u8]) -> bool + Send + 'static) {
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if !passes(&buffer[..count]) || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _closed_already = to.shutdown(Shutdown::Both);
    });
}
