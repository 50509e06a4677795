//! Starts and ends the workers of one process.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use dataflow_core::{Ending, Error};
use timely::communication::AllocatorBuilder;
use tokio::sync::Notify;

use super::epochs::EpochClock;
use super::network::Network;
use super::peers::Peers;
use super::pipeline::{Pipeline, StageBody};
use crate::cluster::Cluster;
use crate::graph::{Graph, Timing, Transformation};
use crate::protocol::{Control, Halt, Result, race};
use crate::sys::lock;
use crate::worker::{
    Deployment, Process, Scheduler, Sizing, Worker, with_subscriber, worker_thread,
};

/// Stops workers from waiting for one that will never answer.
pub(super) struct Abort {
    control: Arc<Control>,
    is_raised: AtomicBool,
    cause: Mutex<Option<Error>>,
}

impl Abort {
    /// Ends the job, with an error if there is a `cause`. The first counts.
    pub fn raise(&self, cause: Option<Error>) {
        if let Some(cause) = cause {
            self.control.end(Ending::Failed);
            lock(&self.cause).get_or_insert(cause);
        }
        self.is_raised.store(true, Ordering::Release);
        self.control.unpark_all();
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Acquire)
    }
}

/// Runs this process's part of a job. `bodies` has, for each worker, the closure of each stage.
pub(crate) fn run_process(
    deployment: Deployment<'_>,
    cluster: Option<Cluster>,
    bodies: Vec<Vec<StageBody<'_>>>,
) -> Result<()> {
    let control = Arc::clone(&deployment.control);
    let abort =
        Arc::new(Abort { control, is_raised: AtomicBool::new(false), cause: Mutex::new(None) });
    let Some((peers, allocators)) = Peers::join(&deployment, cluster, bodies.len(), &abort)? else {
        return Ok(());
    };
    let deployment = Deployment { requests: peers.requests(), ..deployment };
    let outcome = deployment.run(peers.place(), |process| {
        let (clock, has_ended) = (EpochClock::default(), Notify::new());
        let cannot_start =
            |error| abort.raise(Some(Error::io("cannot start a worker's thread", error)));
        let first_error = thread::scope(|scope| {
            // Workers wait in timely, so another thread drives their sockets and timers.
            let drive = with_subscriber(|| {
                process
                    .runtime
                    .block_on(race(has_ended.notified(), peers.pass_stop_on(process.control)))
            });
            thread::Builder::new()
                .name("dataflow-io".into())
                .spawn_scoped(scope, drive)
                .map_or_else(cannot_start, drop);
            let first_error = thread::scope(|scope| {
                let mut workers = bodies.into_iter().zip(allocators);
                let (first, allocator) = workers.next()?;
                for (bodies, allocator) in workers {
                    let work = with_subscriber(|| {
                        run_worker(process, (&clock, &abort), allocator, bodies)
                            .into_iter()
                            .for_each(|error| abort.raise(Some(error)));
                    });
                    worker_thread(&process.control.graph)
                        .spawn_scoped(scope, work)
                        .map_or_else(cannot_start, drop);
                }
                run_worker(process, (&clock, &abort), allocator, first)
            });
            has_ended.notify_one();
            first_error
        });
        first_error.or_else(|| lock(&abort.cause).take()).map_or(Ok(()), Err)
    });
    peers.leave(outcome, !abort.is_raised())
}

/// Returns the worker's error, if it has one to report.
fn run_worker<'a>(
    process: &'a Process<'a>,
    (clock, abort): (&EpochClock, &Abort),
    allocator: AllocatorBuilder,
    bodies: Vec<StageBody<'_>>,
) -> Option<Error> {
    let _entered = process.runtime.enter();
    // Dropped during a panic, it would take timely's threads with it.
    let network = RefCell::new(Network::new(allocator, bodies.len()));
    let work = || {
        let mut pipeline = Pipeline::new(process, (clock, abort), &network, bodies);
        let scheduler = Scheduler::new(process, sizing(&process.control.graph), pipeline.local);
        let flow = Worker::run(process, scheduler, &mut pipeline, Pipeline::share);
        (flow, pipeline.take_error())
    };
    let (flow, error) = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        (Err(Halt::Job), Some(Error::panicked("a worker panicked", &*panic)))
    });
    if flow.is_err() {
        abort.raise(None);
    }
    error
}

/// Chunks are larger than on one worker, since each costs more. A combiner that sends its partial
/// results after each chunk does better with larger ones still.
fn sizing(graph: &Graph) -> Sizing {
    let combines = |node: &Transformation| {
        node.behavior.stage == 0
            && node.behavior.yields_state
            && (node.behavior.timing == Timing::Passes || node.behavior.is_order_seen)
    };
    let bytes = if graph.nodes.iter().any(combines) { 2 << 20 } else { 256 << 10 };
    Sizing { time: Duration::from_millis(4), records: 1 << 17, bytes }
}
