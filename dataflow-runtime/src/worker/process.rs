//! What the workers of one process share, from the start of the job to its end.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::Waker;
use std::time::{Duration, Instant};

use dataflow_core::{Ending, Error, ErrorKind};
use tokio::runtime::Runtime;

use super::splits::Splits;
use super::{PlannedSink, PlannedSource};
use crate::graph::Site;
use crate::protocol::{Caller, Control, Input, Requests, Result, STOP_GRACE, Task};

/// How long the end of a job waits for a thread that is blocked in a read.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(100);

/// A job that is about to run.
pub(crate) struct Deployment<'a> {
    pub control: Arc<Control>,
    pub sources: Vec<PlannedSource<'a>>,
    pub sinks: Vec<PlannedSink<'a>>,
    pub batch_limit: Option<usize>,
    pub has_checkpoints: bool,
    #[cfg(feature = "checkpoint")]
    pub checkpoint: Option<crate::checkpoint::Settings>,
    /// Set in a cluster.
    pub requests: Option<Arc<dyn Requests>>,
    /// Stops the job if a future of `stop_on` has completed.
    pub poll_stop_signals: Option<&'a (dyn Fn() + Sync)>,
}

pub(crate) struct Process<'a> {
    pub control: &'a Arc<Control>,
    pub runtime: &'a Runtime,
    pub job: &'a Deployment<'a>,
    /// Its place in the cluster, and the size of that.
    pub index: usize,
    pub count: usize,
    pub splits: Splits,
    /// Whether an enumerator has chosen where to start, which the next run might choose otherwise.
    pub(super) has_unsaved_start: AtomicBool,
    #[cfg(feature = "checkpoint")]
    pub(super) state: std::sync::OnceLock<std::io::Result<super::recovery::Shared>>,
}

impl Deployment<'_> {
    /// Starts the job's runtime, lets `work` run the workers, and closes the sources.
    pub fn run(
        self,
        (index, count): (usize, usize),
        work: impl for<'p> FnOnce(&'p Process<'p>) -> Result<()>,
    ) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::io("cannot start the job", error))?;
        let control = Arc::clone(&self.control);
        let entered = control.runtime.get_or_init(|| runtime.handle().clone()).enter();
        let outcome = {
            let process = Process {
                control: &control,
                runtime: &runtime,
                job: &self,
                index,
                count,
                splits: Splits::default(),
                has_unsaved_start: AtomicBool::new(false),
                #[cfg(feature = "checkpoint")]
                state: Default::default(),
            };
            let outcome = work(&process);
            control.end(if outcome.is_ok() { Ending::Cancelled } else { Ending::Failed });
            process.close_splits();
            let closed = self
                .sources
                .iter()
                .map(|source| process.close_source(source))
                .fold(Ok(()), Result::and);
            outcome.and(closed)
        };
        let has_async_step = self.sources.iter().any(|source| source.spawns)
            || self.sinks.iter().any(|sink| sink.spawns)
            || control.graph.nodes.iter().any(|node| node.behavior.is_async);
        if outcome.is_ok() {
            drop(self)
        } else {
            drop_after_failure(self)
        }
        if control.ending() == Some(Ending::Suspended) {
            control.registry.note_suspension();
        }
        let has_ended = matches!(control.ending(), Some(Ending::Finished | Ending::Suspended));
        // The tasks of an async step are left, since a client's connections never end.
        let outcome = outcome.and_then(|()| match has_ended && !has_async_step {
            true => await_tasks(&runtime, &control),
            false => Ok(()),
        });
        drop(entered);
        runtime.shutdown_timeout(SHUTDOWN_GRACE);
        outcome
    }

    /// The table of inputs that every task starts with.
    pub fn inputs(&self) -> Vec<Input> {
        let input = |source: &PlannedSource<'_>| {
            Input::new(source.node, Arc::clone(&source.name), source.kind)
        };
        self.sources.iter().map(input).collect()
    }
}

impl<'a> Process<'a> {
    /// A task for a worker, by its numbers in the cluster and in this process.
    pub fn task(&self, worker: (usize, usize), stage: Option<usize>) -> Task<'a> {
        Task::new(self.control, Some(self.runtime), worker, stage, self.job.inputs())
    }

    pub(super) fn has_checkpoints(&self) -> bool {
        self.job.has_checkpoints
    }

    /// Among how many processes the splits of a source are dealt out.
    pub(super) fn readers_of(&self, source: &PlannedSource<'_>) -> usize {
        let is_shared = self.control.graph.nodes[source.node].behavior.site == Site::Any;
        if is_shared && !source.is_lazy && !source.is_local { self.count } else { 1 }
    }

    pub(super) fn poll_stop_signals(&self) {
        self.job.poll_stop_signals.inspect(|poll| poll());
    }

    /// The job's side of a call to a connector that no task makes.
    pub(super) fn caller(&self, spawns: bool, is_checkpointed: bool) -> Caller<'a> {
        let (control, runtime) = (self.control, Some(self.runtime));
        Caller {
            control,
            task: None,
            runtime,
            awaited: None,
            waker: Waker::noop(),
            worker: 0,
            spawns,
            is_checkpointed,
        }
    }

    fn close_source(&self, source: &PlannedSource<'_>) -> Result<()> {
        let caller = self.caller(source.spawns, source.is_checkpointed);
        let closed = caller.call(String::new, |cx| {
            source.source.close(cx);
            Ok(())
        });
        closed.map_err(|error| self.control.graph.nodes[source.node].blame(error))
    }
}

/// Outside a tokio service, the tasks that closures spawn run on the job's runtime, and would die
/// with it.
fn await_tasks(runtime: &Runtime, control: &Control) -> Result<()> {
    let alive = || runtime.metrics().num_alive_tasks();
    let (mut fewest, mut since) = (alive(), Instant::now());
    while alive() > 0 && !control.is_cancelled() {
        if alive() < fewest {
            (fewest, since) = (alive(), Instant::now());
        } else if since.elapsed() > STOP_GRACE {
            let message = format!(
                "{fewest} tasks that closures have spawned were still running {STOP_GRACE:?} \
                 after the job. Run it inside a tokio runtime, which keeps them, or use `map_async`"
            );
            return Err(Error::new(ErrorKind::Undelivered, message));
        }
        runtime.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
    }
    Ok(())
}

/// Drops what a failed job has used. A panic in that must not hide the failure.
pub(crate) fn drop_after_failure(used: impl Sized) {
    let _only_the_first_counts =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(used)));
}
