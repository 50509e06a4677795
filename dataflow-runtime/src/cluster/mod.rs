//! The connections between the processes of a parallel job.
//!
//! Every pair of processes shares one TCP connection, which the later one in the list of hosts
//! opens. [`rendezvous`] dials and listens, [`handshake`] decides who gets in, [`frame`] encrypts,
//! [`link`] watches the peers, and [`stream`] is the socket that timely sees, which never fails.

mod config;
mod frame;
mod handshake;
mod link;
mod rendezvous;
mod stream;
#[cfg(test)]
mod tests;

use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use config::Cluster;
use dataflow_core::{Error, ErrorKind};
use handshake::Identity;
pub(crate) use link::Link;
use rendezvous::{JoinEvent, Rendezvous};
use stream::PeerStream;
use timely::WorkerConfig;
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, AllocatorBuilder, Hooks};
use timely::worker::Worker;

use crate::sys::hints::wait_for_a_free_core;

/// How often a process that waits for its peers looks for a cancel or a failure.
const POLL: Duration = Duration::from_millis(20);

/// What the other processes have to tell this one. It is delivered on a connection's thread, so
/// the handler must not block.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// The job has failed elsewhere. It names the process and its address, and comes at most once.
    Failed(ClusterError),
    /// Another process has called [`Link::request_stop`], possibly before [`connect`] returns.
    StopRequested,
    /// The process with this index has sent its metrics: see [`Link::send_metrics`].
    Metrics(usize, Vec<u8>),
}

/// Why a cluster cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClusterError {
    pub message: String,
    /// Whether a process was killed or cannot be reached, so that another try may succeed.
    pub is_loss: bool,
}

impl From<String> for ClusterError {
    fn from(message: String) -> Self {
        Self { message, is_loss: false }
    }
}

impl From<ClusterError> for Error {
    fn from(ClusterError { message, is_loss }: ClusterError) -> Self {
        Self::new(if is_loss { ErrorKind::ProcessLost } else { ErrorKind::Cluster }, message)
    }
}

/// This process's part of a complete cluster.
pub(crate) struct Connected {
    /// One for each local worker. Every one must go to [`build_worker`]: timely's threads panic
    /// if one is dropped unbuilt.
    pub allocators: Vec<AllocatorBuilder>,
    pub link: Link,
}

/// Waits for all the processes, which must share the fingerprint `job`. Each then runs the
/// smallest number of `workers` that any has offered.
pub(crate) fn connect(
    cluster: &Cluster,
    job: &[u8],
    workers: usize,
    cancelled: &dyn Fn() -> bool,
    on_event: Arc<dyn Fn(Event) + Send + Sync>,
) -> Result<Connected, ClusterError> {
    let listener = TcpListener::bind(&cluster.hosts[cluster.process])
        .map_err(|error| format!("{} cannot listen: {error}", cluster.name(cluster.process)))?;
    connect_on(listener, Identity::new(cluster, job, workers), cancelled, on_event)
}

fn connect_on(
    listener: TcpListener,
    identity: Identity,
    cancelled: &dyn Fn() -> bool,
    on_event: Arc<dyn Fn(Event) + Send + Sync>,
) -> Result<Connected, ClusterError> {
    let (rendezvous, events) = Rendezvous::open(listener, identity.clone())
        .map_err(|error| format!("cannot start to connect the cluster: {error}"))?;
    let mut link = Link::new(identity.cluster.clone(), rendezvous, on_event);
    let started =
        gather(&mut link, &identity, &events, cancelled).and_then(|(streams, workers)| {
            let (allocators, threads) = initialize_networking_from_sockets(
                typed_allocators(workers),
                streams,
                link.place().0,
                workers,
                // Each of timely's threads asks for its logger as it starts.
                Hooks {
                    log_fn: Arc::new(|_| {
                        wait_for_a_free_core();
                        None
                    }),
                    ..Hooks::default()
                },
            )
            .map_err(|error| format!("cannot start the cluster's threads: {error}"))?;
            link.start(threads);
            Ok(allocators.into_iter().map(AllocatorBuilder::Tcp).collect())
        });
    match started {
        Ok(allocators) => Ok(Connected { allocators, link }),
        Err(failure) => {
            link.finish(Err(&failure.message))?;
            Err(failure)
        }
    }
}

/// Returns a stream to each other process, and the number of workers that all can run.
fn gather(
    link: &mut Link,
    identity: &Identity,
    events: &mpsc::Receiver<JoinEvent>,
    cancelled: &dyn Fn() -> bool,
) -> Result<(Vec<Option<PeerStream>>, usize), ClusterError> {
    let cluster = &identity.cluster;
    let began = Instant::now();
    let mut streams: Vec<_> = cluster.hosts.iter().map(|_| None).collect();
    let mut last_errors = vec![None; streams.len()];
    let mut last_refusal = None;
    let mut workers = identity.workers;
    loop {
        if let Some(failure) = link.failure() {
            return Err(failure);
        }
        let missing: Vec<_> = cluster.peers().filter(|&peer| streams[peer].is_none()).collect();
        if missing.is_empty() {
            return Ok((streams, workers));
        }
        if cancelled() {
            return Err("the job was cancelled while its cluster was connecting".to_owned().into());
        }
        if began.elapsed() >= cluster.connect_timeout {
            let mut message =
                format!("the cluster did not connect within {:?}", cluster.connect_timeout);
            for peer in missing {
                message += &format!("\n  missing: {}", cluster.name(peer));
                message
                    .extend(last_errors[peer].iter().map(|last_error| format!(": {last_error}")));
            }
            message.extend(last_refusal.iter().map(|refusal| format!("\n  {refusal}")));
            return Err(message.into());
        }
        match events.recv_timeout(POLL) {
            Ok(JoinEvent::Joined(peer)) => {
                let process = peer.process;
                workers = workers.min(peer.workers);
                let stream = link.attach(peer).map_err(|error| {
                    format!("cannot use the connection to {}: {error}", cluster.name(process))
                })?;
                streams[process] = Some(stream);
            }
            Ok(JoinEvent::Retry { process, cause }) => last_errors[process] = Some(cause),
            Ok(JoinEvent::Refused(refusal)) => last_refusal = Some(refusal),
            Ok(JoinEvent::Excluded(message)) => return Err(message.into()),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => {
                return Err("the thread that connects the cluster has stopped".to_owned().into());
            }
        }
    }
}

fn typed_allocators(workers: usize) -> Vec<ProcessBuilder> {
    let Hooks { refill, spill, .. } = Hooks::default();
    ProcessBuilder::new_typed_vector(workers, refill, spill)
}

/// The allocators of a parallel job that has no cluster.
pub(crate) fn local_allocators(workers: usize) -> Vec<AllocatorBuilder> {
    typed_allocators(workers).into_iter().map(AllocatorBuilder::Process).collect()
}

/// Builds a worker for the calling thread, and blocks until the process's other workers are being
/// built too.
///
/// The worker may be dropped with its dataflows incomplete, but not during a panic, which would
/// spread to timely's threads: keep it outside the `catch_unwind`.
pub(crate) fn build_worker(allocator: AllocatorBuilder, config: WorkerConfig) -> Worker {
    let allocator = match allocator {
        AllocatorBuilder::Thread(_) => Allocator::Thread(Default::default()),
        AllocatorBuilder::Process(builder) => Allocator::Process(builder.build()),
        AllocatorBuilder::Tcp(builder) => Allocator::Tcp(builder.build()),
    };
    Worker::new(config, allocator, Some(Instant::now()))
}
