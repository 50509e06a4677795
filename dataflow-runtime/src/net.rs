//! The address of a TCP server.

use std::{fmt, io};

use tokio::net::TcpStream;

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
        TcpStream::connect((self.host.as_str(), self.port)).await
    }

    /// Words a failure of [`Self::connect`].
    pub fn explain(&self, error: &io::Error) -> String {
        let mut message = format!("cannot connect to {self}: {error}");
        if error.kind() == io::ErrorKind::ConnectionRefused {
            let port = self.port;
            message += &format!(
                ". Start a server there, as with `nc -lk {port}`, or wait for one with `retries = 10`"
            );
        }
        message
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
