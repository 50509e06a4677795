//! `listen(address)`: lines from every client that connects.

use std::net::{self, IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use std::{io, mem};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::Sleep;

use super::lines::{ByteSource, Format, LineReader, Lines, Origin, Read};
use crate::engine::Intake;
use crate::net::{Address, keep_alive, poll_receive};
use crate::wiring::Setup;
use crate::{Error, Result};

const MAX_CLIENTS: usize = 10_000;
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
pub fn listen(address: &(impl Endpoint + ?Sized)) -> Lines<Listen> {
    Lines::new(Listen { port: address.port(), max_clients: MAX_CLIENTS })
}

pub struct Listen {
    port: Port,
    max_clients: usize,
}

impl Lines<Listen> {
    /// How many clients are served at once. Others wait.
    pub fn max_clients(mut self, max_clients: usize) -> Self {
        self.source.max_clients = max_clients;
        self
    }
}

impl Origin for Listen {
    fn add_to(self, setup: &mut Setup<'_>, format: Format) {
        let listener = Listener {
            name: self.port.name(),
            port: Some(self.port),
            socket: None,
            max_clients: setup.positive("`max_clients`", self.max_clients),
            format,
            pause: None,
            has_warned: false,
        };
        setup.input(listener.name.clone(), Intake::Clients(Box::new(listener)));
    }
}

pub(crate) struct Listener {
    name: String,
    /// Becomes `socket` when the job runs.
    port: Option<Port>,
    socket: Option<TcpListener>,
    max_clients: usize,
    format: Format,
    pause: Option<Pin<Box<Sleep>>>,
    /// Whether it has said that clients must wait, since it last had none waiting.
    has_warned: bool,
}

impl Listener {
    /// The next client. While `connected` is at the limit, the caller must wake it.
    pub fn poll_client(
        &mut self,
        cx: &mut Context<'_>,
        connected: usize,
    ) -> Poll<Result<LineReader>> {
        if let Some(port) = self.port.take() {
            let cannot_listen =
                |error| Error::io(format_args!("cannot listen on {}", self.name), error);
            self.socket = Some(port.open().map_err(cannot_listen)?);
        }
        if connected >= self.max_clients {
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
                    let client = Client { name: format!("client {peer} of {}", self.name), stream };
                    return Poll::Ready(Ok(LineReader::new(client, self.format)));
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
            crate::warning::warn(format_args!("new clients of {} must wait: {cause}", self.name));
        }
    }
}

struct Client {
    name: String,
    stream: TcpStream,
}

impl ByteSource for Client {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read>> {
        let count = poll_receive(&mut self.stream, cx, buffer);
        count.map_ok(Read::from_count).map_err(|error| Error::io("lost the connection", error))
    }
}
