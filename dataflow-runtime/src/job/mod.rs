//! A job, and the ways to run it.

mod handle;
mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fmt, thread};

pub use handle::{JobFuture, JobHandle};
use tokio::runtime::Handle;
use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;
pub use watch::DashboardAddress;
use watch::Watch;

use crate::engine::{self, Blueprint, Engine, Host, StopSignal, StopSignals};
use crate::wiring::{Batch, Flow};
use crate::{Error, Graph, Result};

/// What `dataflow!` yields: a graph that opens nothing until it runs.
///
/// `'a` is how long the locals that it borrows live. `T` is what its `collect` sinks gather, or `()`.
#[must_use = "a job does nothing until you call `.run()` or `.spawn()`, or `.await` it"]
pub struct Job<'a, T = ()> {
    blueprint: Blueprint,
    program: Box<dyn Program<T> + Send + 'a>,
    stop_signals: Vec<StopSignal<'a>>,
    dashboard: Option<String>,
}

/// A job that is about to run, with its dashboard up.
struct Launch<'a, T> {
    engine: Engine<'a>,
    program: Box<dyn Program<T> + Send + 'a>,
    stop_signals: Vec<StopSignal<'a>>,
    watch: Watch,
}

/// The expansion's closure and state, with their types hidden.
pub(crate) trait Program<T> {
    fn execute(self: Box<Self>, engine: Engine<'_>) -> Result<T>;
}

struct Expansion<S, F, T> {
    state: S,
    run: F,
    finish: fn(S) -> T,
}

impl<S, T, F: for<'b> FnMut(&'b Batch<'b>, &'b mut S) -> Flow> Program<T> for Expansion<S, F, T> {
    fn execute(self: Box<Self>, engine: Engine<'_>) -> Result<T> {
        let Self { mut state, mut run, finish } = *self;
        let outcome = engine.run(&mut |batch| run(batch, &mut state));
        conclude(outcome, state, finish)
    }
}

/// The job's result. A panic in dropping the state must not hide an earlier failure.
pub(crate) fn conclude<S, T>(
    outcome: Result<()>,
    state: S,
    finish: impl FnOnce(S) -> T,
) -> Result<T> {
    let Err(error) = outcome else { return Ok(finish(state)) };
    let _only_the_first_counts = catch_unwind(AssertUnwindSafe(|| drop(state)));
    Err(error)
}

impl<'a, T> Job<'a, T> {
    pub(crate) fn new<S, F>(
        mut blueprint: Blueprint,
        mut state: S,
        mut run: F,
        finish: fn(S) -> T,
    ) -> Self
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> FnMut(&'b Batch<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        engine::describe(&mut blueprint, &mut |batch| run(batch, &mut state));
        Self::from_program(blueprint, Box::new(Expansion { state, run, finish }))
    }

    pub(crate) fn from_program(
        blueprint: Blueprint,
        program: Box<dyn Program<T> + Send + 'a>,
    ) -> Self {
        Self { blueprint, program, stop_signals: Vec::new(), dashboard: None }
    }

    /// The transformation graph.
    pub fn graph(&self) -> Graph {
        self.blueprint.graph.clone()
    }

    /// Names the job, in its graph, its metrics and its thread.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.blueprint.graph.name = Some(name.into());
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

    /// Runs a `#![parallel]` job as one of several processes. Process 0 reads the inputs and
    /// writes the sinks, so in the others `collect` gathers nothing.
    #[cfg(feature = "parallel")]
    pub fn cluster(mut self, cluster: crate::Cluster) -> Self {
        if self.blueprint.workers.is_none() {
            let refusal = "only a job that starts with `#![parallel]` can run in a cluster";
            self.blueprint.refusal.get_or_insert(Error::new(crate::ErrorKind::Config, refusal));
        }
        self.blueprint.cluster = Some(cluster);
        self
    }

    /// Stops the job, as if its inputs had ended, when `signal` completes.
    pub fn stop_on(mut self, signal: impl Future + Send + 'a) -> Self {
        self.stop_signals.push(Box::pin(async move {
            signal.await;
        }));
        self
    }

    /// Has `observe` called at each step of saving a checkpoint, so that tests can crash there.
    #[cfg(feature = "checkpoint")]
    #[doc(hidden)]
    pub fn on_saving_step(mut self, observe: fn(crate::checkpoint::SavingStep)) -> Self {
        self.blueprint.checkpoint.iter_mut().for_each(|settings| settings.on_step = observe);
        self
    }

    /// Caps the size of batches. Results must not depend on it, which is what tests check by it.
    #[doc(hidden)]
    pub fn batch_limit(mut self, records: usize) -> Self {
        self.blueprint.batch_limit = Some(records);
        self
    }

    /// Runs the job and blocks until it ends. It needs no async runtime, and works inside one.
    pub fn run(self) -> Result<T>
    where
        T: Send,
    {
        let thread = worker_thread(&self.blueprint.graph);
        let launch = self.launch(has_spare_threads);
        let Ok(host) = Handle::try_current() else { return launch.execute() };
        let execute = with_subscriber(move || {
            if !launch.stop_signals.is_empty() && !has_spare_threads(&host) {
                engine::refuse_if_blocked(&host)?;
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
        let host = Handle::try_current().ok();
        let host = host.map(|runtime| Host { is_driven: is_driven(&runtime), runtime });
        let engine = Engine::new(self.blueprint, host);
        let watch = Watch::start(engine.control(), self.dashboard);
        Launch { engine, program: self.program, stop_signals: self.stop_signals, watch }
    }
}

impl<T> fmt::Debug for Job<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("graph", &self.blueprint.graph).finish_non_exhaustive()
    }
}

impl<T> Launch<'_, T> {
    fn execute(self) -> Result<T> {
        let Self { mut engine, program, stop_signals, watch } = self;
        let execute = || {
            StopSignals::watch(stop_signals, engine.control(), |signals| {
                engine.stop_signals = signals;
                program.execute(engine)
            })
        };
        // Records and state are also dropped outside any batch, and their `Drop` may panic.
        watch.over(|| joined(catch_unwind(AssertUnwindSafe(execute))))
    }
}

/// Lets `work` report to this thread's `tracing` subscriber from another.
pub(crate) fn with_subscriber<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let own = |current: &Dispatch| (!current.is::<NoSubscriber>()).then(|| current.clone());
    let subscriber = tracing::dispatcher::get_default(own);
    move || {
        let _default = subscriber.as_ref().map(tracing::dispatcher::set_default);
        work()
    }
}

pub(crate) fn worker_thread(graph: &Graph) -> thread::Builder {
    // As much stack as `main` has, so that a job runs alike wherever it is started.
    const STACK_SIZE: usize = 8 << 20;
    let name = graph.name().unwrap_or("dataflow").replace('\0', "");
    thread::Builder::new().name(name).stack_size(STACK_SIZE)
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
