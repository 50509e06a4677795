//! `send_to(host, port)`: lines to a TCP server.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::AsyncWrite;
use tokio::net::TcpStream;

use super::lines::LineSink;
use crate::engine::{Destination, Worker};
use crate::net::{Address, Host, back_off, poll_receive};
use crate::wiring::Setup;

/// How long the end of the job waits for the server to close its side, which shows that it has
/// read everything.
const LINGER: Duration = Duration::from_secs(1);
/// The same for a server that replies: a reply to a closed socket would discard what is unsent.
const LINGER_FOR_REPLIES: Duration = Duration::from_secs(30);

/// Lines to a TCP server, which is tried again so often if it is not up yet.
pub fn send_to(
    setup: Setup<'_>,
    host: &(impl Host + ?Sized),
    port: u16,
    retries: impl TryInto<u64>,
) -> LineSink {
    let (address, retries) = (Address::new(host, port), retries.try_into().unwrap_or(0));
    LineSink::new(setup, Server { address, retries, link: None })
}

struct Server {
    address: Address,
    retries: u64,
    /// `None` before the job runs, and once it has halted in the middle of a write.
    link: Option<Link>,
}

struct Link {
    stream: TcpStream,
    has_replied: bool,
}

impl Server {
    async fn connect(&self) -> io::Result<Link> {
        let (mut retries, mut delay) = (self.retries, Duration::ZERO);
        loop {
            match self.address.connect().await {
                Ok(stream) => {
                    // Lines are batched already.
                    stream.set_nodelay(true)?;
                    return Ok(Link { stream, has_replied: false });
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

    async fn finish(mut self) -> io::Result<()> {
        poll_fn(|cx| Pin::new(&mut self.stream).poll_shutdown(cx)).await?;
        for patience in [LINGER, LINGER_FOR_REPLIES] {
            match tokio::time::timeout(patience, poll_fn(|cx| self.poll_replies(cx))).await {
                Ok(closed) => return closed,
                Err(_) if self.has_replied => {}
                Err(_) => break,
            }
        }
        Ok(())
    }
}

impl Destination for Server {
    fn name(&self) -> String {
        self.address.to_string()
    }

    fn open(&mut self, worker: &Worker) -> io::Result<()> {
        let connected = worker.wait_for_sink(Duration::ZERO, self.connect());
        self.link = Some(connected.ok_or(io::ErrorKind::Interrupted)??);
        Ok(())
    }

    fn write(&mut self, unwritten: &mut &[u8], worker: &Worker) -> io::Result<()> {
        while let Some(mut link) = self.link.take_if(|_| !unwritten.is_empty()) {
            let sending = poll_fn(|cx| link.poll_send(cx, unwritten));
            if let Some(count) = worker.wait_for_sink(Duration::ZERO, sending).transpose()? {
                (self.link, *unwritten) = (Some(link), &unwritten[count..]);
            }
        }
        Ok(())
    }

    fn close(&mut self, _: bool, worker: &Worker) -> io::Result<()> {
        self.link.take().and_then(|link| worker.wait_for(link.finish())).unwrap_or(Ok(()))
    }
}
