//! A connected cluster: heartbeats, requests to process 0, failure and orderly shutdown.
//!
//! Each peer has a receiving thread and a heartbeat thread, and neither waits for a worker.
//! Only the receiving thread gives a peer up; it then closes the socket, which frees any writer.
//! The first failure that a process learns of is passed on unchanged to all its peers, so that
//! they blame the process at fault, and not the next one to leave.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use timely::communication::allocator::zero_copy::initialize::CommsGuard;

use super::frame::{Header, Kind, MAX_PAYLOAD, Opener, Sealer};
use super::handshake::Peer;
use super::rendezvous::Rendezvous;
use super::stream::{Inbox, PeerStream};
use super::{Cluster, ClusterError, Event};
use crate::protocol::{Answer, Requests};
use crate::sys::lock;

/// How many heartbeats in a row a peer must miss to be given up.
const HEARTBEATS: u32 = 6;
/// How often process 0 is sent metrics. Rates over a few seconds are then smooth.
const BETWEEN_METRICS: Duration = Duration::from_millis(100);

/// Encodes this process's metrics as of now.
type EncodeMetrics = Arc<dyn Fn() -> Vec<u8> + Send + Sync>;

/// This process's connections. Drop the workers first: the link waits for them.
pub(crate) struct Link {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
    timely_threads: Option<CommsGuard>,
    rendezvous: Option<Rendezvous>,
    /// The connection to process 0, unless this is it.
    first: Option<Arc<Connection>>,
}

struct Shared {
    cluster: Cluster,
    on_event: Arc<dyn Fn(Event) + Send + Sync>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The cluster is complete, so failures are events.
    started: bool,
    /// The local workers have ended well.
    succeeded: bool,
    failure: Option<ClusterError>,
    /// The peers that have yet to be told to stop.
    to_stop: Vec<usize>,
    closings: Vec<Closing>,
    /// In process 0: what answers requests.
    serving: Option<Answer>,
    /// In the others: the answer to the open request, until it is taken.
    answer: Option<Vec<u8>>,
    metrics: Option<EncodeMetrics>,
}

/// How far the orderly end of one connection has come.
#[derive(Clone, Copy, Default)]
struct Closing {
    /// Timely has written its last byte.
    flushed: bool,
    goodbye_sent: bool,
    goodbye_received: bool,
}

impl Link {
    pub(super) fn new(
        cluster: Cluster,
        rendezvous: Rendezvous,
        on_event: Arc<dyn Fn(Event) + Send + Sync>,
    ) -> Self {
        let closings = vec![Closing::default(); cluster.hosts.len()];
        let state = Mutex::new(State { closings, ..State::default() });
        let shared = Arc::new(Shared { cluster, on_event, state, changed: Condvar::new() });
        Self {
            shared,
            threads: Vec::new(),
            timely_threads: None,
            rendezvous: Some(rendezvous),
            first: None,
        }
    }

    /// Starts to watch a peer, and returns timely's view of it.
    pub(super) fn attach(&mut self, peer: Peer) -> io::Result<PeerStream> {
        let Peer { process, socket, sealer, opener, .. } = peer;
        socket.set_read_timeout(Some(self.shared.cluster.peer_timeout))?;
        let sealer = Mutex::new(sealer);
        let connection =
            Arc::new(Connection { shared: self.shared.clone(), process, socket, sealer });
        let (stream, inbox) = PeerStream::new(connection.clone());
        let named = |verb| thread::Builder::new().name(format!("dataflow-{verb}-{process}"));
        let sender = connection.clone();
        self.first = self.first.take().or_else(|| (process == 0).then(|| connection.clone()));
        self.threads.push(named("heartbeat").spawn(move || sender.send_heartbeats())?);
        self.threads.push(named("receive").spawn(move || connection.receive(opener, inbox))?);
        Ok(stream)
    }

    pub(super) fn start(&mut self, timely_threads: CommsGuard) {
        self.timely_threads = Some(timely_threads);
        let earlier = self.shared.update(|state| {
            state.started = true;
            state.failure.clone()
        });
        if let Some(failure) = earlier {
            (self.shared.on_event)(Event::Failed(failure));
        }
    }

    pub(super) fn failure(&self) -> Option<ClusterError> {
        self.shared.state().failure.clone()
    }

    /// The index of this process, and how many there are.
    pub fn place(&self) -> (usize, usize) {
        (self.shared.cluster.process, self.shared.cluster.hosts.len())
    }

    pub fn requests(&self) -> Arc<dyn Requests> {
        Arc::new(LinkRequests {
            shared: self.shared.clone(),
            first: Mutex::new(self.first.clone()),
        })
    }

    /// Sends process 0 these metrics with each heartbeat, and once more before the goodbye. It gets
    /// them as an [`Event::Metrics`].
    pub fn send_metrics(&self, metrics: EncodeMetrics) {
        self.shared.state().metrics = Some(metrics);
    }

    /// Gives every peer an [`Event::StopRequested`], without waiting for the network.
    pub fn request_stop(&self) {
        self.shared.update(|state| state.to_stop = self.shared.cluster.peers().collect());
    }

    /// Leaves the cluster, once the local workers have been dropped.
    ///
    /// After `Ok` it delivers what they sent, and waits until every peer has finished too. `Err`
    /// fails the peers, and is the only way to end one that still waits for this process's data.
    /// Either way, an error that it returns is a failure that began elsewhere.
    pub fn finish(mut self, outcome: Result<(), &str>) -> Result<(), ClusterError> {
        // Before the goodbye, after which a peer may call this address for its next job.
        self.rendezvous = None;
        let failed_first = match outcome {
            Ok(()) => {
                self.shared.update(|state| state.succeeded = true);
                false
            }
            Err(message) => self.fail(message),
        };
        self.join();
        self.failure().filter(|_| !failed_first).map_or(Ok(()), Err)
    }

    /// Returns whether this is the job's first failure.
    fn fail(&self, message: &str) -> bool {
        let failure = format!("{} failed: {message}", self.shared.cluster.name(self.place().0));
        self.shared.update(|state| state.fail(&failure.into()))
    }

    fn join(&mut self) {
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
        // The guard panics if a worker's panic has reached its threads, which must not abort.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| self.join_timely_threads()));
    }

    pub(super) fn join_timely_threads(&mut self) {
        self.timely_threads = None;
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.fail("it abandoned the job");
        self.join();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_all();
        result
    }

    fn peer_failed(&self, failure: ClusterError) {
        if self.update(|state| state.fail(&failure) && state.started) {
            (self.on_event)(Event::Failed(failure));
        }
    }
}

impl State {
    /// Keeps `failure` if it is the first, and returns whether it is.
    fn fail(&mut self, failure: &ClusterError) -> bool {
        let first = self.failure.is_none();
        self.failure.get_or_insert_with(|| failure.to_owned());
        first
    }

    fn is_closed(&self, process: usize) -> bool {
        self.closings[process].goodbye_sent && self.closings[process].goodbye_received
    }

    fn owes_goodbye(&self, process: usize) -> bool {
        self.succeeded && self.closings[process].flushed && !self.closings[process].goodbye_sent
    }
}

struct LinkRequests {
    shared: Arc<Shared>,
    /// Locked for each request, since an answer does not say which it is for.
    first: Mutex<Option<Arc<Connection>>>,
}

impl Requests for LinkRequests {
    fn ask(&self, request: &[u8]) -> io::Result<Vec<u8>> {
        let first = lock(&self.first);
        first.as_ref().ok_or(io::ErrorKind::Unsupported)?.send_in_pieces(Kind::REQUEST, request);
        let is_open = |state: &mut State| state.answer.is_none() && state.failure.is_none();
        let waited = self.shared.changed.wait_while(self.shared.state(), is_open);
        let answer = waited.unwrap_or_else(PoisonError::into_inner).answer.take();
        answer.ok_or_else(|| io::Error::other("the cluster has failed"))
    }

    fn serve(&self, answer: Option<Answer>) {
        self.shared.state().serving = answer;
    }
}

/// The connection to one peer.
pub(super) struct Connection {
    shared: Arc<Shared>,
    process: usize,
    socket: TcpStream,
    /// Held while a frame is written.
    sealer: Mutex<Sealer>,
}

impl Connection {
    /// Sends one frame of timely's stream, unless the job has failed.
    pub fn send_data(&self, bytes: &[u8]) {
        if self.shared.state().failure.is_none() {
            self.send(Kind::DATA, bytes);
        }
    }

    pub fn end_data(&self) {
        self.shared.update(|state| state.closings[self.process].flushed = true);
    }

    fn send_in_pieces(&self, kind: Kind, bytes: &[u8]) {
        bytes.chunks(MAX_PAYLOAD).for_each(|piece| self.send(Kind::PIECE, piece));
        self.send(kind, &[]);
    }

    /// Without an answer the job is ending, which the peer will hear of.
    fn answer(&self, request: &[u8]) {
        let serving = self.shared.state().serving.clone();
        serving.inspect(|answer| self.send_in_pieces(Kind::ANSWER, &answer(request)));
    }

    fn send(&self, kind: Kind, payload: &[u8]) {
        let mut sealer = lock(&self.sealer);
        let mut write = |kind, payload| (&self.socket).write_all(sealer.seal(kind, payload)?);
        // The lock is not fair, so a request to stop goes out with whichever frame is next.
        let stops =
            self.shared.state().to_stop.extract_if(.., |peer| *peer == self.process).count() > 0;
        let sent = if stops { write(Kind::STOP, &[]) } else { Ok(()) };
        if sent.and_then(|()| write(kind, payload)).is_err() {
            // What has arrived may say why, so the verdict is left to the receiving thread.
            let _ = self.socket.shutdown(Shutdown::Write);
        }
    }

    fn send_heartbeats(&self) {
        let Self { shared, process, .. } = self;
        let nothing_to_say = |state: &mut State| {
            state.failure.is_none()
                && !state.is_closed(*process)
                && !state.to_stop.contains(process)
                && !state.owes_goodbye(*process)
        };
        let interval = shared.cluster.peer_timeout / HEARTBEATS;
        let interval = if *process == 0 { interval.min(BETWEEN_METRICS) } else { interval };
        loop {
            let waited =
                shared.changed.wait_timeout_while(shared.state(), interval, nothing_to_say);
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if state.is_closed(*process) {
                break;
            }
            if let Some(failure) = state.failure.clone() {
                drop(state);
                self.send(
                    if failure.is_loss { Kind::LOST } else { Kind::FAILED },
                    failure.message.as_bytes(),
                );
                break;
            }
            let goodbye = state.owes_goodbye(*process);
            let wants_metrics = *process == 0 && !state.closings[0].goodbye_sent;
            let metrics = state.metrics.clone().filter(|_| wants_metrics);
            state.closings[*process].goodbye_sent |= goodbye;
            drop(state);
            if let Some(encoded) = metrics.map(|metrics| metrics()) {
                let pieces = encoded.chunks(MAX_PAYLOAD).chain([&[][..]]);
                pieces.for_each(|piece| self.send(Kind::METRICS, piece));
            }
            self.send(if goodbye { Kind::GOODBYE } else { Kind::HEARTBEAT }, &[]);
        }
        // Closing both ways now could reset the connection, and destroy the last frames.
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    fn receive(&self, opener: Opener, inbox: Inbox) {
        crate::sys::hints::wait_for_a_free_core();
        // The socket is closed within the scope, which frees a thread that is sending an answer.
        thread::scope(|scope| self.conclude(self.receive_until_failure(opener, inbox, scope)));
    }

    fn conclude(&self, ending: io::Result<ClusterError>) {
        let Self { shared, process, .. } = self;
        match ending {
            Ok(failure) => shared.peer_failed(failure),
            Err(_) if shared.state().is_closed(*process) => {}
            Err(error) => {
                let cause = match error.kind() {
                    io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
                        format!("it has sent nothing for {:?}", shared.cluster.peer_timeout)
                    }
                    io::ErrorKind::UnexpectedEof => "its connection closed".to_owned(),
                    _ => error.to_string(),
                };
                let message = format!("{} is lost: {cause}", shared.cluster.name(*process));
                shared.peer_failed(ClusterError { message, is_loss: true });
            }
        }
        let _ = self.socket.shutdown(Shutdown::Both);
    }

    /// Returns the failure that the peer reports, or how the connection ended.
    fn receive_until_failure<'s>(
        &'s self,
        mut opener: Opener,
        mut inbox: Inbox,
        scope: &'s thread::Scope<'s, '_>,
    ) -> io::Result<ClusterError> {
        let (mut pieces, mut metrics) = (Vec::new(), Vec::new());
        let mut socket = BufReader::new(&self.socket);
        let mut buffer = vec![0; u16::MAX.into()];
        loop {
            let mut header = Header::default();
            socket.read_exact(&mut header.0)?;
            let body = &mut buffer[..header.body_bytes()];
            socket.read_exact(body)?;
            let payload = opener.open(header, body)?;
            match header.kind() {
                Kind::DATA => inbox.deliver(payload),
                Kind::HEARTBEAT => {}
                Kind::PIECE => pieces.extend(payload),
                Kind::REQUEST => {
                    let request = std::mem::take(&mut pieces);
                    thread::Builder::new().spawn_scoped(scope, move || self.answer(&request))?;
                }
                Kind::ANSWER => {
                    self.shared.update(|state| state.answer = Some(std::mem::take(&mut pieces)));
                }
                Kind::METRICS if payload.is_empty() => {
                    let whole = std::mem::take(&mut metrics);
                    (self.shared.on_event)(Event::Metrics(self.process, whole));
                }
                Kind::METRICS => metrics.extend(payload),
                Kind::STOP => (self.shared.on_event)(Event::StopRequested),
                Kind::GOODBYE => {
                    self.shared
                        .update(|state| state.closings[self.process].goodbye_received = true);
                }
                kind @ (Kind::FAILED | Kind::LOST) => {
                    let message = String::from_utf8_lossy(&payload).into_owned();
                    return Ok(ClusterError { message, is_loss: kind == Kind::LOST });
                }
                _ => return Err(io::Error::other("it sent a message of an unknown kind")),
            }
        }
    }
}
