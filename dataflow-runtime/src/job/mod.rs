//! A job, and the ways to run it.

#[cfg(feature = "csv")]
pub(crate) mod csv;
pub(crate) mod flows;
mod handle;
#[cfg(feature = "parallel")]
mod parallel;
mod plan;
mod progress;
mod sinks;
mod stop_signals;
mod watch;
mod write_files;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{fmt, thread};

use dataflow_core::{Error, ErrorKind};
pub use handle::{JobFuture, JobHandle};
pub use plan::{Node, Plan, Unblamed};
use stop_signals::{StopSignal, StopSignals, refuse_if_blocked};
use tokio::runtime::Handle;
use watch::Watch;
pub use watch::{DashboardAddress, ReadMetrics, Serve};
pub use write_files::{LineFormat, PickEncoding};

use crate::graph::Graph;
use crate::protocol::{Call, Control, Draft, Flow, Result, Service};
use crate::worker::{Deployment, Reporter, run_embedded, with_subscriber, worker_thread};

/// What `dataflow!` yields: a graph that opens nothing until it runs.
///
/// `'a` is how long the locals that it borrows live. `T` is what its `collect` sinks gather, or `()`.
#[must_use = "a job does nothing until you call `.run()` or `.spawn()`, or `.await` it"]
pub struct Job<'a, T = ()> {
    plan: Plan<'a>,
    program: Box<dyn Program<T> + Send + 'a>,
    stop_signals: Vec<StopSignal<'a>>,
    dashboard: Option<String>,
    shows_progress: bool,
    batch_limit: Option<usize>,
}

/// A job that is about to run, with its dashboard up.
struct Launch<'a, T> {
    deployment: Deployment<'a>,
    refusal: Option<Error>,
    program: Box<dyn Program<T> + Send + 'a>,
    stop_signals: Vec<StopSignal<'a>>,
    watch: Watch,
    shows_progress: bool,
}

/// The expansion's closure and state, with their types hidden.
trait Program<T> {
    fn execute(self: Box<Self>, deployment: Deployment<'_>) -> Result<T>;

    /// Has it run as one of several processes, if it is parallel.
    #[cfg(feature = "parallel")]
    fn join(&mut self, _cluster: crate::cluster::Cluster) {}
}

struct Embedded<S, F, T> {
    state: S,
    run: F,
    finish: fn(S) -> T,
}

impl<S, T, F: for<'b> FnMut(&'b Call<'b>, &'b mut S) -> Flow> Program<T> for Embedded<S, F, T> {
    fn execute(self: Box<Self>, deployment: Deployment<'_>) -> Result<T> {
        let Self { mut state, mut run, finish } = *self;
        let outcome = run_embedded(deployment, &mut |call| run(call, &mut state));
        conclude(outcome, state, finish)
    }
}

/// The job's result.
fn conclude<S, T>(outcome: Result<()>, state: S, finish: impl FnOnce(S) -> T) -> Result<T> {
    let Err(error) = outcome else { return Ok(finish(state)) };
    crate::worker::drop_after_failure(state);
    Err(error)
}

impl<'a, T> Job<'a, T> {
    fn embedded<S, F>(mut plan: Plan<'a>, mut state: S, mut run: F, finish: fn(S) -> T) -> Self
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> FnMut(&'b Call<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        plan.describe(&mut |call| run(call, &mut state));
        Self::new(plan, Box::new(Embedded { state, run, finish }))
    }

    fn new(plan: Plan<'a>, program: Box<dyn Program<T> + Send + 'a>) -> Self {
        Self {
            plan,
            program,
            stop_signals: Vec::new(),
            dashboard: None,
            shows_progress: false,
            batch_limit: None,
        }
    }

    /// The transformation graph.
    pub fn graph(&self) -> Graph {
        self.plan.draft.graph.clone()
    }

    /// Names the job, in its graph, its metrics and its thread.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.plan.draft.graph.name = Some(name.into());
        self
    }

    /// Serves a live page about the job at `address`, such as `"127.0.0.1:8081"`, while it runs,
    /// and prints the link on standard error. Needs the feature `dashboard`.
    ///
    /// If the address cannot be bound, the job fails before it opens any input or output.
    pub fn dashboard(mut self, address: impl DashboardAddress) -> Self {
        self.dashboard = Some(address.to_string());
        self
    }

    /// Keeps a line on standard error that says how far the job has read its files, how fast, and
    /// how long the rest will take. Nothing is shown unless that is a terminal.
    pub fn progress(mut self) -> Self {
        self.shows_progress = true;
        self
    }

    /// Runs a `#![parallel]` job as one of several processes. Only in process 0 does `collect`
    /// gather anything.
    #[cfg(feature = "parallel")]
    pub fn cluster(mut self, cluster: crate::cluster::Cluster) -> Self {
        if self.plan.workers.is_none() {
            let refusal = "only a job that starts with `#![parallel]` can run in a cluster";
            self.plan.draft.refusal.get_or_insert(Error::new(ErrorKind::Config, refusal));
        }
        self.program.join(cluster);
        self
    }

    /// Stops the job, as if its inputs had ended, when `signal` completes.
    pub fn stop_on(mut self, signal: impl Future + Send + 'a) -> Self {
        self.stop_signals.push(Box::pin(async move {
            signal.await;
        }));
        self
    }

    /// Has each read take at most so many records, which slows the job. It is for tests: with small
    /// batches, a short input is spread over workers, and has checkpoints and firings in its middle.
    pub fn batch_limit(mut self, records: usize) -> Self {
        self.batch_limit = Some(records);
        self
    }

    /// Runs the job and blocks until it ends. It needs no async runtime, and works inside one.
    pub fn run(self) -> Result<T>
    where
        T: Send,
    {
        let thread = worker_thread(&self.plan.draft.graph);
        let launch = self.launch(has_spare_threads);
        let Ok(host) = Handle::try_current() else { return launch.execute() };
        let execute = with_subscriber(move || {
            if !launch.stop_signals.is_empty() && !has_spare_threads(&host) {
                refuse_if_blocked(&host)?;
            }
            launch.execute()
        });
        // A thread that drives one tokio runtime cannot drive another.
        thread::scope(|scope| {
            let running = thread.spawn_scoped(scope, execute);
            joined(running.map_err(cannot_start)?.join())
        })
    }

    /// `is_driven` says whether the caller's runtime is sure to run for as long as the job does.
    fn launch(self, is_driven: fn(&Handle) -> bool) -> Launch<'a, T> {
        let service = Handle::try_current().ok();
        let service = service.map(|runtime| Service { is_driven: is_driven(&runtime), runtime });
        let (plan, Draft { graph, needles, refusal }) = (&self.plan.control, self.plan.draft);
        let control = plan
            .get_or_init(|| Control::new(graph, needles, self.plan.workers.unwrap_or(1), service));
        let deployment = Deployment {
            control: Arc::clone(control),
            sources: self.plan.sources,
            sinks: self.plan.sinks,
            batch_limit: self.batch_limit,
            has_checkpoints: self.plan.has_checkpoints,
            #[cfg(feature = "checkpoint")]
            checkpoint: self.plan.checkpoint,
            requests: None,
            poll_stop_signals: None,
        };
        Reporter::publish_inputs(&control.registry.recorders[0], &deployment.inputs());
        let watch = Watch::start(Arc::clone(control), self.plan.serve.zip(self.dashboard));
        Launch {
            deployment,
            refusal,
            program: self.program,
            stop_signals: self.stop_signals,
            watch,
            shows_progress: self.shows_progress,
        }
    }
}

impl<T> fmt::Debug for Job<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("graph", &self.plan.draft.graph).finish_non_exhaustive()
    }
}

impl<T> Launch<'_, T> {
    fn execute(self) -> Result<T> {
        let Self { deployment, refusal, program, stop_signals, watch, shows_progress } = self;
        let _until_the_end =
            shows_progress.then(|| progress::show(Arc::clone(&deployment.control)));
        let execute = || {
            refusal.map_or(Ok(()), Err)?;
            StopSignals::watch(stop_signals, Arc::clone(&deployment.control), |poll_stop_signals| {
                program.execute(Deployment { poll_stop_signals, ..deployment })
            })
        };
        // Records and state are also dropped outside any batch, and their `Drop` may panic.
        watch.over(|| joined(catch_unwind(AssertUnwindSafe(execute))))
    }
}

/// Whether `runtime` goes on while one of its threads is blocked.
fn has_spare_threads(runtime: &Handle) -> bool {
    runtime.metrics().num_workers() > 1
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::io("cannot start the job's thread", error)
}

fn joined<T>(outcome: thread::Result<Result<T>>) -> Result<T> {
    outcome.unwrap_or_else(|panic| Err(Error::panicked("the job panicked", &*panic)))
}
