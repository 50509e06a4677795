//! `listen(address)`: lines from every client that connects.

use std::collections::HashMap;
use std::net::{self, IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;
use std::{io, mem};

use dataflow_core::{Enumerator, Error, Splits, Status};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::Sleep;

use super::lines::{ByteSource, Read};
use super::net::{Address, keep_alive, poll_receive};
use super::text::{LineSource, Position, Transport};
use crate::sys::lock;

const MAX_CLIENTS: usize = 10_000;
/// What all clients together read in one turn each.
const READ_BUDGET: usize = 8 << 20;
/// The unfinished lines of all clients may take this much, or four times `max_line`.
const UNFINISHED_BUDGET: usize = 64 << 20;
/// So many clients are let in at a time, so that a flood of them starves no input.
const ADMITTED_AT_ONCE: usize = 128;
/// How many clients the system keeps waiting.
const BACKLOG: u32 = 4096;
/// The wait after a failure to accept, as when the process has no file descriptor left.
const PAUSE: Duration = Duration::from_millis(100);

/// Where to listen.
#[diagnostic::on_unimplemented(
    message = "expected an address to listen on, found `{Self}`",
    label = "expected text such as \"127.0.0.1:9000\", a `SocketAddr` or a `std::net::TcpListener`"
)]
pub trait Endpoint {
    fn port(&self) -> Port;
}

/// A port that is not yet listened on.
pub enum Port {
    Named(String),
    Bound(io::Result<net::TcpListener>),
}

macro_rules! endpoint {
    ($($endpoint:ty),* => |$value:pat_param| $port:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Endpoint for $endpoint {
            fn port(&self) -> Port {
                let $value = self;
                $port
            }
        }
    )*};
}

endpoint!(str, String, SocketAddr, net::SocketAddrV4, net::SocketAddrV6
    => |address| Port::Named(address.to_string()));
endpoint!((&str, u16), (String, u16), (IpAddr, u16), (net::Ipv4Addr, u16), (net::Ipv6Addr, u16)
    => |(host, port)| Port::Named(Address::new(host, *port).to_string()));
endpoint!(net::TcpListener => |listener| Port::Bound(listener.try_clone()));

#[diagnostic::do_not_recommend]
impl<E: Endpoint + ?Sized> Endpoint for &E {
    fn port(&self) -> Port {
        E::port(self)
    }
}

impl Port {
    fn name(&self) -> String {
        match self {
            Self::Named(address) => address.clone(),
            Self::Bound(listener) => {
                let address = listener.as_ref().ok().and_then(|bound| bound.local_addr().ok());
                address.map_or("a bound socket".into(), |address| address.to_string())
            }
        }
    }

    fn open(self) -> io::Result<TcpListener> {
        match self {
            Self::Named(name) => {
                let unknown = Err(io::Error::other("the name has no address"));
                name.to_socket_addrs()?.fold(unknown, |bound, next| bound.or_else(|_| bind(next)))
            }
            Self::Bound(listener) => {
                let listener = listener?;
                listener.set_nonblocking(true)?;
                TcpListener::from_std(listener)
            }
        }
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows it would let another process take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Lines from every client that connects.
pub fn listen(address: &(impl Endpoint + ?Sized)) -> LineSource<Listen> {
    let port = address.port();
    LineSource::new(Listen {
        name: port.name(),
        port: Some(port),
        max_clients: MAX_CLIENTS,
        clients: Arc::default(),
    })
}

pub struct Listen {
    name: String,
    /// Here until the enumerator takes it.
    port: Option<Port>,
    max_clients: usize,
    clients: Arc<Clients>,
}

/// What a listener shares with its clients.
#[derive(Default)]
struct Clients {
    /// Those that have been accepted, and not yet opened.
    accepted: Mutex<HashMap<String, Vec<TcpStream>>>,
    connected: AtomicUsize,
    /// The bytes of their unfinished lines.
    unfinished: AtomicUsize,
    /// Set while the listener is full.
    listener: Mutex<Option<Waker>>,
}

impl<F> LineSource<Listen, F> {
    /// How many clients are served at once. Others wait.
    pub fn max_clients(mut self, max_clients: usize) -> Self {
        self.transport.max_clients = max_clients;
        self
    }
}

impl Transport for Listen {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn open(&mut self, split: &str) -> Box<dyn ByteSource> {
        let mut accepted = lock(&self.clients.accepted);
        let same_name = accepted.get_mut(split).expect("the listener has accepted it");
        let stream = same_name.remove(0);
        if same_name.is_empty() {
            accepted.remove(split);
        }
        Box::new(Client { stream, unfinished: 0, all: Arc::clone(&self.clients) })
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        Some(Box::new(Listener {
            name: self.name(),
            port: self.port.take(),
            socket: None,
            max_clients: self.max_clients,
            clients: Arc::clone(&self.clients),
            pause: None,
            has_warned: false,
        }))
    }

    fn refusal(&self) -> Option<String> {
        (self.max_clients == 0).then(|| "`max_clients` must be at least 1, but is 0".into())
    }
}

struct Listener {
    name: String,
    /// Becomes `socket` when the job runs.
    port: Option<Port>,
    socket: Option<TcpListener>,
    max_clients: usize,
    clients: Arc<Clients>,
    pause: Option<Pin<Box<Sleep>>>,
    /// Whether it has said that clients must wait, since it last had none waiting.
    has_warned: bool,
}

impl Enumerator<Position> for Listener {
    fn discover(
        &mut self,
        splits: &mut Splits<Position>,
        cx: &dataflow_core::Context<'_>,
    ) -> dataflow_core::Result<Status> {
        for _ in 0..ADMITTED_AT_ONCE {
            let Poll::Ready((stream, peer)) = self.poll_client(&mut cx.task())? else {
                return Ok(Status::CaughtUp);
            };
            let name = format!("client {peer} of {}", self.name);
            let mut accepted = lock(&self.clients.accepted);
            accepted.entry(name.clone()).or_default().push(stream);
            self.clients.connected.fetch_add(1, Ordering::AcqRel);
            splits.add(name);
        }
        Ok(Status::More)
    }

    fn accepts_clients(&self) -> bool {
        true
    }
}

impl Listener {
    fn poll_client(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(TcpStream, SocketAddr), Error>> {
        if let Some(port) = self.port.take() {
            let cannot_listen =
                |error| Error::io(format_args!("cannot listen on {}", self.name), error);
            self.socket = Some(port.open().map_err(cannot_listen)?);
        }
        let connected = self.clients.connected.load(Ordering::Acquire);
        if connected >= self.max_clients {
            // Clients are read and closed on this thread, so none can leave before this is set.
            *lock(&self.clients.listener) = Some(cx.waker().clone());
            self.warn(&format!("`max_clients` is {connected}"));
            return Poll::Pending;
        }
        loop {
            if let Some(pause) = &mut self.pause {
                ready!(pause.as_mut().poll(cx));
                self.pause = None;
            }
            match self.socket.as_ref().expect("opened above").poll_accept(cx) {
                Poll::Ready(Ok((stream, peer))) => {
                    // It fails only if the client has left, which its first read reports.
                    let _has_left = keep_alive(&stream);
                    return Poll::Ready(Ok((stream, peer)));
                }
                Poll::Ready(Err(error)) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Poll::Ready(Err(error)) => {
                    self.warn(&error.to_string());
                    self.pause = Some(Box::pin(tokio::time::sleep(PAUSE)));
                }
                Poll::Pending => {
                    self.has_warned = false;
                    return Poll::Pending;
                }
            }
        }
    }

    fn warn(&mut self, cause: &str) {
        if !mem::replace(&mut self.has_warned, true) {
            dataflow_core::warn(format_args!("new clients of {} must wait: {cause}", self.name));
        }
    }
}

struct Client {
    stream: TcpStream,
    /// Its part of [`Clients::unfinished`].
    unfinished: usize,
    all: Arc<Clients>,
}

impl ByteSource for Client {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let share =
            (READ_BUDGET / self.all.connected.load(Ordering::Acquire)).max(4096).min(buffer.len());
        let count = poll_receive(&mut self.stream, cx, &mut buffer[..share]);
        count.map_ok(Read::from_count).map_err(|error| Error::io("lost the connection", error))
    }

    fn is_client(&self) -> bool {
        true
    }

    fn holds(&mut self, unfinished: usize, max_line: usize) -> Result<(), String> {
        let change = unfinished.wrapping_sub(mem::replace(&mut self.unfinished, unfinished));
        let total = self.all.unfinished.fetch_add(change, Ordering::AcqRel).wrapping_add(change);
        let budget = UNFINISHED_BUDGET.max(max_line.saturating_mul(4));
        match total > budget && unfinished > budget / self.all.connected.load(Ordering::Acquire) {
            true => {
                Err(format!("the clients' unfinished lines take more than {budget} bytes together"))
            }
            false => Ok(()),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.all.unfinished.fetch_sub(self.unfinished, Ordering::AcqRel);
        self.all.connected.fetch_sub(1, Ordering::AcqRel);
        let listener = self.all.listener.lock().ok().and_then(|mut listener| listener.take());
        listener.into_iter().for_each(Waker::wake);
    }
}
