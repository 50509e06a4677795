//! `send_to(host, port)`: lines to a TCP server.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::AsyncWrite;
use tokio::net::TcpStream;

use super::line_sink::{Destination, Opened};
use super::net::{Address, Host, back_off, poll_receive};

/// How long the end of the job waits for the server to close its side, which shows that it has
/// read everything.
const LINGER: Duration = Duration::from_secs(1);
/// The same for a server that replies: a reply to a closed socket would discard what is unsent.
const LINGER_FOR_REPLIES: Duration = Duration::from_secs(30);

/// A TCP server, which is tried again so often if it is not up yet.
pub struct Server {
    address: Address,
    retries: u64,
}

pub struct Link {
    stream: TcpStream,
    has_replied: bool,
    /// Whether the job has given up in the middle of a write.
    is_abandoned: bool,
}

impl Server {
    pub fn new(host: &(impl Host + ?Sized), port: u16, retries: u64) -> Self {
        Self { address: Address::new(host, port), retries }
    }
    async fn connect(&self) -> io::Result<Link> {
        let (mut retries, mut delay) = (self.retries, Duration::ZERO);
        loop {
            match self.address.connect().await {
                Ok(stream) => {
                    // Lines are batched already.
                    stream.set_nodelay(true)?;
                    return Ok(Link { stream, has_replied: false, is_abandoned: false });
                }
                Err(error) if retries == 0 => {
                    return Err(io::Error::new(error.kind(), self.address.explain(error)));
                }
                Err(_) => (retries, delay) = (retries - 1, back_off(delay)),
            }
            tokio::time::sleep(delay).await;
        }
    }
}

impl Link {
    /// Discards replies, on which the server would otherwise block. Ready when they end.
    fn poll_replies(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut discarded = [0; 8192];
        while ready!(poll_receive(&mut self.stream, cx, &mut discarded))? > 0 {
            self.has_replied = true;
        }
        Poll::Ready(Ok(()))
    }

    fn poll_send(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let _still_open = self.poll_replies(cx)?;
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }
}

impl Destination for Server {
    type Opened = Link;

    fn name(&self) -> String {
        self.address.to_string()
    }

    fn open(&mut self, cx: &dataflow_core::Context<'_>) -> io::Result<Link> {
        cx.block_on(self.connect()).map_err(|_| io::ErrorKind::Interrupted)?
    }
}

impl Opened for Link {
    type Written = ();

    fn write(&mut self, unwritten: &mut &[u8], cx: &dataflow_core::Context<'_>) -> io::Result<()> {
        while !unwritten.is_empty() && !self.is_abandoned {
            match cx.block_on(poll_fn(|cx| self.poll_send(cx, unwritten))) {
                Ok(count) => *unwritten = &unwritten[count?..],
                Err(_) => self.is_abandoned = true,
            }
        }
        Ok(())
    }

    fn written(&mut self, _: &dataflow_core::Context<'_>) -> io::Result<()> {
        Ok(())
    }

    fn close(&mut self, cx: &dataflow_core::Context<'_>) -> io::Result<()> {
        if self.is_abandoned {
            return Ok(());
        }
        socket2::SockRef::from(&self.stream).shutdown(std::net::Shutdown::Write)?;
        // In short waits, of which a job that has been stopped gives up none.
        for _ in 0..=LINGER_FOR_REPLIES.div_duration_f64(LINGER) as u32 {
            match cx.block_on(async {
                tokio::time::timeout(LINGER, poll_fn(|cx| self.poll_replies(cx))).await
            }) {
                Ok(Ok(closed)) => return closed,
                Ok(Err(_)) if self.has_replied => {}
                _ => break,
            }
        }
        Ok(())
    }
}
