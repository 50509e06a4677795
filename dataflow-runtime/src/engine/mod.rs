//! The embedded engine: one thread that polls the inputs in rounds and hands each batch to the
//! job's closure.
//!
//! This file has its life from start to close. [`rounds`] has the loop, and [`turn`] reads one batch.
//! The closure then gets a batch's lines through `sources/lines/feed.rs`.
//!
//! tokio only drives I/O and timers. The closure runs outside it, so users' code may block.

mod batch;
mod blueprint;
mod clients;
mod control;
mod in_flight;
mod input;
mod outlet;
mod overwrite;
mod pace;
mod partitions;
mod report;
mod rounds;
#[cfg(feature = "parallel")]
mod sharing;
mod step;
mod stop_signals;
#[cfg(feature = "kafka")]
mod topics;
mod turn;
mod waiting;
mod worker;

use std::cell::RefCell;

use std::sync::Arc;
use std::time::Duration;

pub use batch::Batch;
pub(crate) use batch::{Place, Turn};
pub(crate) use blueprint::{Blueprint, Intake, Timing};
use clients::Seats;
pub(crate) use control::{Control, Host};
#[cfg(feature = "checkpoint")]
pub(crate) use input::Input;
pub(crate) use input::{Party, Phase};
pub(crate) use outlet::Destination;
pub(crate) use pace::Choice;
use pace::Pace;
#[cfg(any(feature = "kafka", feature = "parallel"))]
pub(crate) use partitions::Assignment;
#[cfg(any(feature = "checkpoint", feature = "kafka"))]
pub(crate) use partitions::Position;
use report::Reporter;
pub use step::Step;
pub(crate) use stop_signals::{StopSignal, StopSignals, refuse_if_blocked};
use turn::call;
#[cfg(feature = "checkpoint")]
pub(crate) use turn::guarded;
pub(crate) use worker::{Emitter, Worker};

use crate::sources::lines::{Buffer, Needles};
use crate::wiring::{Flow, Halt};
use crate::{Error, Graph, Result};

/// The job's closure, with its state.
pub(crate) type Body<'a> = dyn for<'b> FnMut(&'b Batch<'b>) -> Flow + 'a;

/// How long the end of a job waits for a `reader` that is blocked in a read.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(100);

/// Fills in the graph's element types, by a call of `body` that stops after the declarations.
pub(crate) fn describe(blueprint: &mut Blueprint, body: &mut Body<'_>) {
    let passing = vec![Timing::Passes; blueprint.timings.len()];
    let control = Control::new(blueprint.graph.clone(), Needles::default(), 1, None);
    let worker = Worker::new(control, 0, &passing, Vec::new());
    let graph: RefCell<Graph> = RefCell::new(std::mem::take(&mut blueprint.graph));
    let _halted = body(&Batch { description: Some(&graph), ..Batch::empty(&worker) });
    blueprint.graph = graph.into_inner();
}

pub(crate) struct Engine<'a> {
    pub worker: Worker,
    #[cfg(feature = "checkpoint")]
    pub checkpoint: Option<crate::checkpoint::Settings>,
    #[cfg(feature = "parallel")]
    pub cluster: Option<crate::Cluster>,
    #[cfg(feature = "parallel")]
    pub batch_limit: Option<usize>,
    /// One for each input, but for a topic's partitions, which may have none.
    intakes: Vec<Intake>,
    seats: Seats,
    buffer: Buffer,
    #[cfg(feature = "kafka")]
    messages: crate::kafka::Messages,
    pace: Pace,
    reporter: Reporter,
    pub stop_signals: Option<Arc<StopSignals<'a>>>,
}

impl Engine<'_> {
    pub fn new(blueprint: Blueprint, host: Option<Host>) -> Self {
        let pace = Pace::new(&blueprint.graph, blueprint.batch_limit);
        let control =
            Control::new(blueprint.graph, blueprint.needles, blueprint.workers.unwrap_or(1), host);
        let worker = Worker::new(control, 0, &blueprint.timings, blueprint.outlets);
        worker.failure.replace(blueprint.refusal);
        let mut intakes = Vec::new();
        for input in blueprint.inputs {
            let party = match input.intake {
                Intake::Clients(_) => Party::Listener { clients: 0 },
                #[cfg(feature = "kafka")]
                Intake::Topic(_) => Party::Listener { clients: 0 },
                _ => Party::Alone,
            };
            worker.add_input(input.node, input.name, party);
            intakes.push(input.intake);
        }
        let mut reporter = Reporter::new(&worker);
        reporter.publish(&worker);
        Self {
            worker,
            #[cfg(feature = "checkpoint")]
            checkpoint: blueprint.checkpoint,
            #[cfg(feature = "parallel")]
            cluster: blueprint.cluster,
            #[cfg(feature = "parallel")]
            batch_limit: blueprint.batch_limit,
            intakes,
            seats: Seats::default(),
            buffer: Buffer::default(),
            #[cfg(feature = "kafka")]
            messages: Default::default(),
            pace,
            reporter,
            stop_signals: None,
        }
    }

    pub fn control(&self) -> Arc<Control> {
        Arc::clone(&self.worker.control)
    }

    /// Runs the job to its end. This thread must not be driving a tokio runtime.
    pub fn run(mut self, body: &mut Body<'_>) -> Result<()> {
        self.run_with(|engine| {
            #[cfg(feature = "checkpoint")]
            if let Some(settings) = engine.checkpoint.take() {
                return crate::checkpoint::Keeper::run(settings, engine, body);
            }
            let flow = engine.open().and_then(|()| engine.run_rounds(body));
            engine.land_in_flight(body);
            flow
        })
    }

    /// Starts the runtime, lets `rounds` run the job, and closes everything.
    pub fn run_with(&mut self, rounds: impl FnOnce(&mut Self) -> Flow) -> Result<()> {
        if let Some(refusal) = self.worker.failure.take() {
            self.worker.control.ledger.note_failure(None, refusal.message().to_owned());
            return Err(refusal);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::io("cannot start the job", error))?;
        let handle = self.worker.runtime.get_or_init(|| runtime).handle().clone();
        self.worker.control.runtime.get_or_init(|| handle.clone());
        let entered = handle.enter();

        // If the job has failed, the worker holds the error.
        let flow = rounds(self);
        self.reporter.publish(&self.worker);
        let _closed = flow.and(self.close(flow.is_ok()));
        #[cfg(feature = "kafka")]
        self.finish_topics(_closed.is_ok());
        self.intakes.clear();

        drop(entered);
        if let Some(runtime) = self.worker.runtime.take() {
            runtime.shutdown_timeout(SHUTDOWN_GRACE);
        }
        self.worker.failure.take().map_or(Ok(()), Err)
    }

    pub fn open(&self) -> Flow {
        let read = self.intakes.iter().filter_map(|intake| match intake {
            Intake::Lines(reader) => reader.path(),
            _ => None,
        });
        overwrite::refuse_overwriting(&self.worker, read)?;
        self.worker.outlets.iter().try_for_each(|outlet| outlet.borrow_mut().open(&self.worker))
    }

    /// After a failure, lets the records before it out of the `map_async` steps that follow it.
    fn land_in_flight(&self, body: &mut Body<'_>) {
        let worker = &self.worker;
        let Some(failed) = worker.failed_at.get() else { return };
        // A window or join before the failure would send more records after the bad one.
        let may_emit = worker.nodes[..=failed].iter().any(|node| node.timing == Timing::Originates);
        if !worker.in_flight.is_empty() && !may_emit {
            let _halted = call(body, &Batch::empty(worker));
        }
    }

    /// `has_ended` says that nothing has halted the job.
    fn close(&mut self, has_ended: bool) -> Flow {
        let is_read =
            |intake: &&mut Intake| matches!(intake, Intake::Lines(_) | Intake::Clients(_));
        self.intakes.iter_mut().filter(is_read).for_each(|intake| *intake = Intake::None);
        let _halted = self.worker.confirm();
        if self.worker.failure.borrow().is_some() {
            return Err(Halt::Job);
        }
        let worker = &self.worker;
        let is_suspended =
            worker.inputs.borrow().iter().any(|input| input.phase == Phase::Suspended);
        let is_finished = has_ended && !is_suspended;
        worker
            .outlets
            .iter()
            .try_for_each(|outlet| outlet.borrow_mut().close(is_finished, worker))?;
        if has_ended { worker.await_tasks() } else { Ok(()) }
    }

    #[cfg(feature = "checkpoint")]
    pub fn reader(&mut self, input: usize) -> Option<&mut crate::sources::lines::LineReader> {
        match &mut self.intakes[input] {
            Intake::Lines(reader) => Some(reader),
            _ => None,
        }
    }
}
