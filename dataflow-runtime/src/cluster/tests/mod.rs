//! Clusters of threads on loopback, with real timely workers.

mod config;
mod failing;
mod joining;
mod running;

use std::cell::RefCell;
use std::net::{SocketAddr, TcpListener};
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use timely::communication::AllocatorBuilder;
use timely::dataflow::operators::vec::ToStream;
use timely::dataflow::operators::{Exchange, Inspect};
use timely::worker::Worker;

use super::handshake::Identity;
use super::{Cluster, Connected, Event, Link, build_worker, connect_on};

const SECRET: &str = "a secret of ample length";
const JOB: &[u8] = b"job";
/// Only a test that is failing waits this long.
const LONG: Duration = Duration::from_secs(60);
/// The peer timeout of the tests that must outlast it.
const SHORT: Duration = Duration::from_secs(2);

/// A process that has its port, and has yet to connect.
struct Plan {
    listener: TcpListener,
    cluster: Cluster,
    job: &'static [u8],
    workers: usize,
}

struct Process {
    allocators: Vec<AllocatorBuilder>,
    link: Link,
    events: mpsc::Receiver<Event>,
}

fn loopback() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

fn plans<const N: usize>() -> [Plan; N] {
    let listeners = [(); N].map(|()| loopback());
    let hosts = listeners.each_ref().map(|listener| listener.local_addr().unwrap());
    listeners.map(|listener| {
        let process = hosts.iter().position(|&host| host == listener.local_addr().unwrap());
        let mut cluster = Cluster::new(hosts, process.unwrap(), SECRET).unwrap();
        cluster.peer_timeout = LONG;
        Plan { listener, cluster, job: JOB, workers: 2 }
    })
}

impl Plan {
    fn address(&self) -> SocketAddr {
        self.listener.local_addr().unwrap()
    }

    fn name(&self) -> String {
        format!("process {} ({})", self.cluster.process, self.address())
    }

    /// Another process with the same settings, on a port that nobody calls.
    fn twin(&self) -> Self {
        Self { listener: loopback(), cluster: self.cluster.clone(), ..*self }
    }

    fn impatient(mut self) -> Self {
        self.cluster.peer_timeout = SHORT;
        self
    }

    fn connect(self) -> Result<Process, String> {
        let (sender, events) = mpsc::channel();
        let on_event = Arc::new(move |event| drop(sender.send(event)));
        let identity = Identity::new(&self.cluster, self.job, self.workers);
        let Connected { allocators, link } =
            connect_on(self.listener, identity, &|| false, on_event).map_err(|it| it.message)?;
        Ok(Process { allocators, link, events })
    }

    fn start(self) -> thread::JoinHandle<Process> {
        thread::spawn(|| self.connect().unwrap())
    }

    fn error(self) -> String {
        self.connect().err().expect("the process must not connect")
    }
}

fn connected<const N: usize>(plans: [Plan; N]) -> [Process; N] {
    plans.map(Plan::start).map(|thread| thread.join().unwrap())
}

fn on_threads<I: Send, T: Send>(
    inputs: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = inputs.into_iter().map(|input| scope.spawn(|| work(input))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

impl Process {
    fn run<T: Send>(&mut self, work: impl Fn(&mut Worker) -> T + Sync) -> Vec<T> {
        on_threads(self.allocators.drain(..), |allocator| {
            work(&mut build_worker(allocator, Default::default()))
        })
    }

    fn failure(&self) -> String {
        match self.events.recv_timeout(LONG).unwrap() {
            Event::Failed(failure) => failure.message,
            other => panic!("expected a failure, got {other:?}"),
        }
    }
}

/// Sends numbered texts from every worker to every worker, and returns those that arrive here.
fn start_exchange(worker: &mut Worker) -> Rc<RefCell<Vec<(u64, String)>>> {
    let received = Rc::new(RefCell::new(Vec::new()));
    let sink = received.clone();
    worker.dataflow::<u64, _, _>(|scope| {
        let records = records().to_stream(scope).exchange(|record| record.0);
        records.inspect(move |record| sink.borrow_mut().push(record.clone()));
    });
    received
}

/// The first takes several frames.
fn records() -> impl Iterator<Item = (u64, String)> {
    (0..500).map(|key| (key, key.to_string().repeat(if key == 0 { 150_000 } else { 3 })))
}

fn check_exchange(worker: &mut Worker) {
    let received = start_exchange(worker);
    while worker.has_dataflows() {
        worker.step_or_park(None);
    }
    let (index, peers) = (worker.index(), worker.peers());
    let mine = records().filter(|record| record.0 as usize % peers == index);
    let expected: Vec<_> = mine.flat_map(|record| vec![record; peers]).collect();
    received.borrow_mut().sort();
    assert!(*received.borrow() == expected, "worker {index} got the wrong records");
}

fn check_job(processes: impl IntoIterator<Item = Process>) {
    on_threads(processes, |mut process| {
        process.run(check_exchange);
        assert_eq!(process.link.finish(Ok(())), Ok(()));
        // Disconnected: no thread is left to hold the handler.
        assert_eq!(process.events.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    });
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}
