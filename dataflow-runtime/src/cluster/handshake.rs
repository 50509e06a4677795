//! How two processes prove that they belong to the same cluster.
//!
//! Each sends [`GREETING`] and its half of a Noise handshake keyed by the secret. The caller then
//! says who it is in an encrypted frame, which a replay of a recorded handshake cannot do, and is
//! welcomed or told why not.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io};

use sha2::{Digest, Sha256};
use snow::{Builder, HandshakeState};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Cluster;
use super::frame::{self, Header, Kind, Opener, Sealer};

/// Its number changes with the protocol, which includes timely's framing.
const GREETING: &[u8] = b"dataflow cluster 1\n";
const PATTERN: &str = "Noise_NNpsk0_25519_AESGCM_SHA256";
const WRONG_SECRET: &str = "the two processes have different secrets";

/// Either half of the handshake: an ephemeral key and a tag.
type Half = [u8; 48];

/// The answer to a half that was made with another secret.
const NO_HALF: Half = [0; _];

/// What this process tells the others of itself.
#[derive(Clone)]
pub(super) struct Identity {
    pub cluster: Cluster,
    pub workers: usize,
    job: [u8; 32],
}

impl Identity {
    pub fn new(cluster: &Cluster, job: &[u8], workers: usize) -> Self {
        Self { cluster: cluster.clone(), workers: workers.max(1), job: Sha256::digest(job).into() }
    }

    fn noise(&self) -> Result<Builder<'_>, snow::Error> {
        Builder::new(PATTERN.parse()?).prologue(GREETING)?.psk(0, &self.cluster.key)
    }

    fn hello(&self, callee: usize) -> Vec<u8> {
        let numbers = [self.cluster.hosts.len(), self.cluster.process, callee, self.workers];
        [&self.job[..], &encode(numbers)].concat()
    }

    /// Returns the index and the workers of a caller whose `hello` fits this cluster.
    fn check(&self, hello: &[u8]) -> Result<(usize, usize), String> {
        let Some(numbers) = hello.strip_prefix(&self.job) else {
            return Err("the two processes run different jobs: their text, types or inputs differ"
                .to_owned());
        };
        let [processes, caller, callee, workers] = decode(numbers).ok_or("a malformed hello")?;
        let Cluster { hosts, process, .. } = &self.cluster;
        if processes != hosts.len() {
            Err(format!("one process lists {processes} hosts, and the other {}", hosts.len()))
        } else if callee != *process || caller <= callee || caller >= processes {
            Err(format!(
                "the lists of hosts differ: process {caller} called process {callee}, \
                 and reached process {process}"
            ))
        } else {
            Ok((caller, workers))
        }
    }
}

fn encode<const N: usize>(numbers: [usize; N]) -> Vec<u8> {
    numbers.into_iter().flat_map(|number| (number as u64).to_be_bytes()).collect()
}

fn decode<const N: usize>(bytes: &[u8]) -> Option<[usize; N]> {
    let numbers = bytes.as_chunks().0.iter().map(|&word| u64::from_be_bytes(word).try_into().ok());
    numbers.collect::<Option<Vec<usize>>>()?.try_into().ok()
}

/// Why a connection did not become a [`Peer`].
pub(super) enum Rejection {
    /// The other side is a process of a cluster, but not of this one.
    Mismatch(String),
    /// The connection failed, or the other side is a stranger. Another call may succeed.
    Broken(String),
}

impl From<io::Error> for Rejection {
    fn from(error: io::Error) -> Self {
        Self::Broken(match error.kind() {
            io::ErrorKind::UnexpectedEof => "it hung up during the handshake".to_owned(),
            _ => error.to_string(),
        })
    }
}

impl From<snow::Error> for Rejection {
    fn from(error: snow::Error) -> Self {
        Self::Broken(format!("the handshake failed: {error}"))
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Mismatch(cause) | Self::Broken(cause)) = self;
        f.write_str(cause)
    }
}

/// An authenticated connection to another process of this job.
pub(super) struct Peer {
    pub process: usize,
    pub workers: usize,
    pub socket: std::net::TcpStream,
    pub sealer: Sealer,
    pub opener: Opener,
}

pub(super) async fn call(identity: &Identity, process: usize) -> Result<Peer, Rejection> {
    let mut socket = TcpStream::connect(&identity.cluster.hosts[process]).await?;
    let mut noise = identity.noise()?.build_initiator()?;
    send_half(&mut socket, &next_half(&mut noise)?).await?;
    let half = receive_half(&mut socket).await?;
    if half == NO_HALF {
        return Err(Rejection::Mismatch(WRONG_SECRET.to_owned()));
    }
    noise.read_message(&half, &mut [])?;
    let mut session = Session::new(socket, noise)?;
    session.send(Kind::HELLO, &identity.hello(process)).await?;
    let (kind, reply) = session.receive().await?;
    match (kind, decode(&reply)) {
        (Kind::WELCOME, Some([workers])) => session.into_peer(process, workers),
        (Kind::OCCUPIED, _) => Err(Rejection::Broken(String::from_utf8_lossy(&reply).into_owned())),
        _ => Err(Rejection::Mismatch(String::from_utf8_lossy(&reply).into_owned())),
    }
}

/// `joined` has a flag for each process, so that none is let in twice.
pub(super) async fn answer(
    identity: &Identity,
    joined: &[AtomicBool],
    mut socket: TcpStream,
) -> Result<Peer, Rejection> {
    let half = receive_half(&mut socket).await?;
    let mut noise = identity.noise()?.build_responder()?;
    if noise.read_message(&half, &mut []).is_err() {
        send_half(&mut socket, &NO_HALF).await?;
        return Err(Rejection::Mismatch(WRONG_SECRET.to_owned()));
    }
    send_half(&mut socket, &next_half(&mut noise)?).await?;
    let mut session = Session::new(socket, noise)?;
    let (_, hello) = session.receive().await?;
    match identity.check(&hello) {
        Ok((process, _)) if joined[process].swap(true, Ordering::Relaxed) => {
            let cause = format!("another process {process} has already joined");
            session.send(Kind::OCCUPIED, cause.as_bytes()).await?;
            Err(Rejection::Broken(cause))
        }
        Ok((process, workers)) => {
            let welcomed = session.send(Kind::WELCOME, &encode([identity.workers])).await;
            welcomed.inspect_err(|_| joined[process].store(false, Ordering::Relaxed))?;
            session.into_peer(process, workers)
        }
        Err(cause) => {
            session.send(Kind::REFUSED, cause.as_bytes()).await?;
            Err(Rejection::Mismatch(cause))
        }
    }
}

fn next_half(noise: &mut HandshakeState) -> Result<Half, snow::Error> {
    let mut half = NO_HALF;
    noise.write_message(&[], &mut half)?;
    Ok(half)
}

async fn send_half(socket: &mut TcpStream, half: &Half) -> io::Result<()> {
    socket.set_nodelay(true)?;
    socket.write_all(&[GREETING, half].concat()).await
}

async fn receive_half(socket: &mut TcpStream) -> io::Result<Half> {
    for &expected in GREETING {
        if socket.read_u8().await? != expected {
            return Err(io::Error::other("it does not speak this version of the cluster protocol"));
        }
    }
    let mut half = NO_HALF;
    socket.read_exact(&mut half).await?;
    Ok(half)
}

/// A connection that is encrypted, to a process that is not yet admitted.
struct Session {
    socket: TcpStream,
    sealer: Sealer,
    opener: Opener,
}

impl Session {
    fn new(socket: TcpStream, noise: HandshakeState) -> Result<Self, snow::Error> {
        let (sealer, opener) = frame::directions(noise.into_stateless_transport_mode()?);
        Ok(Self { socket, sealer, opener })
    }

    async fn send(&mut self, kind: Kind, payload: &[u8]) -> io::Result<()> {
        self.socket.write_all(self.sealer.seal(kind, payload)?).await
    }

    async fn receive(&mut self) -> io::Result<(Kind, Vec<u8>)> {
        let mut header = Header::default();
        self.socket.read_exact(&mut header.0).await?;
        let mut body = vec![0; header.body_bytes()];
        self.socket.read_exact(&mut body).await?;
        Ok((header.kind(), self.opener.open(header, &body)?))
    }

    fn into_peer(self, process: usize, workers: usize) -> Result<Peer, Rejection> {
        let Self { socket, sealer, opener } = self;
        let socket = socket.into_std()?;
        socket.set_nonblocking(false)?;
        Ok(Peer { process, workers, socket, sealer, opener })
    }
}
