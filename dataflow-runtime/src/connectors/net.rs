//! What TCP sources and sinks share.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{fmt, io};

use dataflow_core::Error;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;

pub(crate) const NEGATIVE_RETRIES: &str =
    "`retries` cannot be negative. For no limit, say `u64::MAX`";

/// The wait before the next attempt to connect, after a wait of `last`.
pub(crate) fn back_off(last: Duration) -> Duration {
    const FIRST: Duration = Duration::from_millis(250);
    const LONGEST: Duration = Duration::from_secs(2);
    (2 * last).clamp(FIRST, LONGEST)
}

/// Has the system probe a quiet connection, so that a peer which has vanished without closing it
/// is noticed within a minute. Its own settings take over two hours.
pub(crate) fn keep_alive(stream: &TcpStream) -> io::Result<()> {
    let probes = TcpKeepalive::new()
        .with_time(Duration::from_secs(20))
        .with_interval(Duration::from_secs(5))
        .with_retries(6);
    SockRef::from(stream).set_tcp_keepalive(&probes)
}

/// Reads into `buffer`, and returns the count: 0 at the end.
pub(crate) fn poll_receive(
    stream: &mut TcpStream,
    cx: &mut Context<'_>,
    buffer: &mut [u8],
) -> Poll<io::Result<usize>> {
    let mut buffer = ReadBuf::new(buffer);
    Pin::new(stream).poll_read(cx, &mut buffer).map_ok(|()| buffer.filled().len())
}

/// A host name or an IP address.
#[diagnostic::on_unimplemented(
    message = "expected a host name or an IP address, found `{Self}`",
    label = "the host comes first, as in `(\"localhost\", 8888)`"
)]
pub trait Host: fmt::Display {}

macro_rules! host {
    ($($host:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Host for $host {}
    )*};
}

host!(str, String, Box<str>, std::sync::Arc<str>, std::borrow::Cow<'_, str>);
host!(std::net::IpAddr, std::net::Ipv4Addr, std::net::Ipv6Addr);

#[diagnostic::do_not_recommend]
impl<H: Host + ?Sized> Host for &H {}

#[derive(Clone)]
pub(crate) struct Address {
    host: String,
    port: u16,
}

impl Address {
    pub fn new(host: &(impl Host + ?Sized), port: u16) -> Self {
        Self { host: host.to_string().trim_matches(['[', ']']).to_owned(), port }
    }

    pub async fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
        keep_alive(&stream).map(|()| stream)
    }

    /// Words a failure of [`Self::connect`].
    pub fn explain(&self, error: io::Error) -> Error {
        let mut message = format!("cannot connect to {self}: {error}");
        if error.kind() == io::ErrorKind::ConnectionRefused {
            let port = self.port;
            message += &format!(
                ". Start a server there, as with `nc -lk {port}`, or wait for one with `retries = 10`"
            );
        }
        Error::from(error).with_message(message)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
