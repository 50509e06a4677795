//! `socket(host, port)`: lines from a TCP server.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use dataflow_core::Error;
use tokio::net::TcpStream;

use super::lines::{ByteSource, Read};
use super::net::{Address, Host, NEGATIVE_RETRIES, back_off, poll_receive};
use super::text::{LineSource, Transport};

/// Lines from a TCP server, until it closes.
pub fn socket(host: &(impl Host + ?Sized), port: u16) -> LineSource<TcpServer> {
    LineSource::new(TcpServer { address: Address::new(host, port), retries: Some(0) })
}

impl<F> LineSource<TcpServer, F> {
    /// How often in all to try again, after a refusal, a reset or a close.
    pub fn retries(mut self, retries: impl TryInto<u64>) -> Self {
        self.transport.retries = retries.try_into().ok();
        self
    }
}

pub struct TcpServer {
    address: Address,
    /// `None` if the number was negative.
    retries: Option<u64>,
}

impl Transport for TcpServer {
    fn name(&self) -> String {
        self.address.to_string()
    }

    fn open(&mut self, _: &str) -> Box<dyn ByteSource> {
        let (address, retries) = (self.address.clone(), self.retries.unwrap_or(0));
        Box::new(Socket {
            address,
            retries,
            delay: Duration::ZERO,
            was_closed: false,
            link: Link::Down,
        })
    }

    fn refusal(&self) -> Option<String> {
        self.retries.is_none().then(|| NEGATIVE_RETRIES.into())
    }
}

struct Socket {
    address: Address,
    retries: u64,
    /// The wait before the next attempt.
    delay: Duration,
    /// Whether the last connection ended in good order, so that nothing is known to be lost.
    was_closed: bool,
    link: Link,
}

enum Link {
    Down,
    Connecting(Pin<Box<dyn Future<Output = Result<TcpStream, Error>> + Send>>),
    Up(TcpStream),
}

impl Socket {
    /// Spends a retry, if one is left.
    fn retry(&mut self) -> bool {
        self.link = Link::Down;
        self.delay = back_off(self.delay);
        if self.retries > 0 {
            tracing::warn!(target: "dataflow", input = %self.address, delay = ?self.delay, "reconnecting");
        }
        self.retries.checked_sub(1).map(|left| self.retries = left).is_some()
    }

    fn after_read(&mut self, read: io::Result<usize>) -> Result<Read, Error> {
        if let Ok(count @ 1..) = read {
            self.delay = Duration::ZERO;
            return Ok(Read::Bytes(count));
        }
        self.was_closed = read.is_ok();
        match read {
            Ok(_) if self.retry() => Ok(Read::Break),
            Err(_) if self.retry() => Ok(Read::Lost),
            Ok(_) => Ok(Read::End),
            Err(error) => {
                Err(Error::io(format_args!("lost the connection to {}", self.address), error))
            }
        }
    }
}

impl ByteSource for Socket {
    fn is_connecting(&self) -> bool {
        !matches!(self.link, Link::Up(_))
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        loop {
            match &mut self.link {
                Link::Down => {
                    let (address, delay) = (self.address.clone(), self.delay);
                    self.link = Link::Connecting(Box::pin(async move {
                        if !delay.is_zero() {
                            tokio::time::sleep(delay).await;
                        }
                        address.connect().await.map_err(|error| address.explain(error))
                    }));
                }
                Link::Connecting(attempt) => match ready!(attempt.as_mut().poll(cx)) {
                    Ok(stream) => self.link = Link::Up(stream),
                    Err(_) if self.retry() => {}
                    Err(_) if self.was_closed => return Poll::Ready(Ok(Read::End)),
                    Err(cause) => return Poll::Ready(Err(cause)),
                },
                Link::Up(stream) => {
                    let read = ready!(poll_receive(stream, cx, buffer));
                    return Poll::Ready(self.after_read(read));
                }
            }
        }
    }
}
