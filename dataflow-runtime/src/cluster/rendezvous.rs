//! The thread that calls the earlier processes and answers the later ones, and any stranger.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::handshake::{self, Identity, Peer, Rejection};

/// Past this many unfinished handshakes the oldest is dropped, so that strangers can neither use
/// up the process's file descriptors nor keep a peer waiting.
const MAX_HANDSHAKES: usize = 128;
const MAX_WARNINGS: usize = 100;
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) enum JoinEvent {
    Joined(Peer),
    /// A call failed, and will be made again.
    Retry {
        process: usize,
        cause: String,
    },
    /// A caller was turned away.
    Refused(String),
    /// This process was turned away for good.
    Excluded(String),
}

/// Dropping it closes the listener, and every connection that is not yet a peer's.
pub(super) struct Rendezvous {
    keep_open: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Rendezvous {
    pub fn open(
        listener: std::net::TcpListener,
        identity: Identity,
    ) -> io::Result<(Self, mpsc::Receiver<JoinEvent>)> {
        listener.set_nonblocking(true)?;
        let (events, receiver) = mpsc::channel();
        let joined = identity.cluster.hosts.iter().map(|_| AtomicBool::new(false)).collect();
        let handshaker =
            Arc::new(Handshaker { identity, joined, events, warnings: AtomicUsize::new(0) });
        let (keep_open, closed) = oneshot::channel();
        // The runtime lives on its own thread, because the caller may be inside another.
        let thread =
            thread::Builder::new().name("dataflow-rendezvous".to_owned()).spawn(move || {
                if let Err(error) = handshaker.work(listener, closed) {
                    handshaker.tell(JoinEvent::Excluded(format!(
                        "cannot listen for the cluster: {error}"
                    )));
                }
            })?;
        Ok((Self { keep_open: Some(keep_open), thread: Some(thread) }, receiver))
    }
}

impl Drop for Rendezvous {
    fn drop(&mut self) {
        self.keep_open = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct Handshaker {
    identity: Identity,
    joined: Vec<AtomicBool>,
    events: mpsc::Sender<JoinEvent>,
    warnings: AtomicUsize,
}

impl Handshaker {
    fn work(
        self: &Arc<Self>,
        listener: std::net::TcpListener,
        closed: oneshot::Receiver<()>,
    ) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(async {
            tokio::spawn(self.clone().answer_all(TcpListener::from_std(listener)?));
            tokio::spawn(self.clone().call_all());
            let _ = closed.await;
            Ok(())
        });
        // A lookup of a host name cannot be interrupted.
        runtime.shutdown_timeout(Duration::from_secs(1));
        outcome
    }

    /// Process 0 defines the cluster, and is called first: whoever it refuses is misconfigured.
    /// Once it has agreed, a mismatch with any other process is the fault of that one.
    async fn call_all(self: Arc<Self>) {
        let process = self.identity.cluster.process;
        if process > 0 && self.clone().call(0).await {
            for earlier in 1..process {
                tokio::spawn(self.clone().call(earlier));
            }
        }
    }

    async fn call(self: Arc<Self>, process: usize) -> bool {
        let cluster = &self.identity.cluster;
        let mut pause = FIRST_PAUSE;
        loop {
            match self.in_time(handshake::call(&self.identity, process)).await {
                Ok(peer) => {
                    self.tell(JoinEvent::Joined(peer));
                    return true;
                }
                Err(Rejection::Mismatch(cause)) if process == 0 => {
                    let (callee, caller) = (cluster.name(process), cluster.name(cluster.process));
                    self.tell(JoinEvent::Excluded(format!("{callee} refused {caller}: {cause}")));
                    return false;
                }
                Err(cause) => self.tell(JoinEvent::Retry { process, cause: cause.to_string() }),
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn answer_all(self: Arc<Self>, listener: TcpListener) {
        let mut handshakes = VecDeque::<(tokio::task::JoinHandle<()>, SocketAddr)>::new();
        loop {
            let Ok((socket, caller)) = listener.accept().await else {
                // The caller has gone already, or file descriptors are short for now.
                sleep(FIRST_PAUSE).await;
                continue;
            };
            handshakes.retain(|(task, _)| !task.is_finished());
            if handshakes.len() == MAX_HANDSHAKES
                && let Some((oldest, caller)) = handshakes.pop_front()
            {
                oldest.abort();
                self.refuse(caller, "too many handshakes are unfinished");
            }
            let handshaker = self.clone();
            let task = tokio::spawn(async move {
                let answer = handshake::answer(&handshaker.identity, &handshaker.joined, socket);
                match handshaker.in_time(answer).await {
                    Ok(peer) => handshaker.tell(JoinEvent::Joined(peer)),
                    Err(cause) => handshaker.refuse(caller, &cause.to_string()),
                }
            });
            handshakes.push_back((task, caller));
            tokio::task::yield_now().await;
        }
    }

    async fn in_time(
        &self,
        handshake: impl Future<Output = Result<Peer, Rejection>>,
    ) -> Result<Peer, Rejection> {
        let peer_timeout = self.identity.cluster.peer_timeout;
        timeout(peer_timeout, handshake).await.unwrap_or_else(|_| {
            Err(Rejection::Broken(format!("it did not finish a handshake within {peer_timeout:?}")))
        })
    }

    fn refuse(&self, caller: SocketAddr, cause: &str) {
        let cluster = &self.identity.cluster;
        let name = cluster.name(cluster.process);
        let refusal = format!("{name} refused a connection from {caller}: {cause}");
        // Strangers must not be able to fill a disk through the log.
        let warnings = self.warnings.fetch_add(1, Ordering::Relaxed) + 1;
        if warnings <= MAX_WARNINGS {
            let more =
                if warnings == MAX_WARNINGS { " (no more refusals are reported)" } else { "" };
            dataflow_core::warn(format_args!("{refusal}{more}"));
        }
        self.tell(JoinEvent::Refused(refusal));
    }

    fn tell(&self, event: JoinEvent) {
        // Nobody listens once the cluster is complete.
        let _ = self.events.send(event);
    }
}
