//! The embedded engine: one thread that polls the inputs in rounds and hands each batch to the
//! job's closure.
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
mod report;
mod worker;

use std::any::Any;
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::Instant;

pub use batch::{Batch, Step};
pub(crate) use batch::{Place, Turn};
pub(crate) use blueprint::{Blueprint, Intake, Timing};
use clients::Seats;
pub(crate) use control::Control;
pub(crate) use input::{Party, Phase};
pub(crate) use outlet::Destination;
use pace::Pace;
use report::Reporter;
pub(crate) use worker::Worker;

use crate::sources::lines::{Chunk, READ_SIZE};
use crate::wiring::{Flow, Halt};
use crate::{Activity, Error, Graph, Result};

/// The job's closure, with its state.
pub(crate) type Body<'a> = dyn for<'b> FnMut(&'b Batch<'b>) -> Flow + 'a;
pub(crate) type StopSignal<'a> = Pin<Box<dyn Future<Output = ()> + Send + 'a>>;

/// How long the end of a job waits for a `reader` that is blocked in a read.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(100);

/// Fills in the graph's element types, by a call of `body` that stops after the declarations.
pub(crate) fn describe(blueprint: &mut Blueprint, body: &mut Body<'_>) {
    let passing = vec![Timing::Passes; blueprint.timings.len()];
    let worker = Worker::new(Control::new(blueprint.graph.clone(), 1), 0, &passing, Vec::new());
    let graph: RefCell<Graph> = RefCell::new(std::mem::take(&mut blueprint.graph));
    let _halted = body(&Batch { description: Some(&graph), ..Batch::empty(&worker) });
    blueprint.graph = graph.into_inner();
}

pub(crate) struct Engine<'a> {
    worker: Worker,
    /// One for each input.
    intakes: Vec<Intake>,
    seats: Seats,
    /// Where every reader's bytes land before they are decoded.
    bytes: Vec<u8>,
    pace: Pace,
    reporter: Reporter,
    stop_signals: Vec<StopSignal<'a>>,
}

impl<'a> Engine<'a> {
    pub fn new(blueprint: Blueprint, stop_signals: Vec<StopSignal<'a>>) -> Self {
        let pace = Pace::new(&blueprint.graph, blueprint.batch_limit);
        let control = Control::new(blueprint.graph, 1);
        let worker = Worker::new(control, 0, &blueprint.timings, blueprint.outlets);
        worker.failure.replace(blueprint.refusal);
        let mut intakes = Vec::new();
        for input in blueprint.inputs {
            let party = match input.intake {
                Intake::Clients(_) => Party::Listener { clients: 0 },
                _ => Party::Alone,
            };
            worker.add_input(input.node, input.name, party);
            intakes.push(input.intake);
        }
        let reads = intakes.iter().any(|intake| !matches!(intake, Intake::None));
        let bytes = vec![0; if reads { READ_SIZE } else { 0 }];
        let mut reporter = Reporter::new(&worker);
        reporter.publish(&worker);
        Self { worker, intakes, seats: Seats::default(), bytes, pace, reporter, stop_signals }
    }

    pub fn control(&self) -> Arc<Control> {
        Arc::clone(&self.worker.control)
    }

    /// Runs the job to its end. This thread must not be driving a tokio runtime.
    pub fn run(mut self, body: &mut Body<'_>) -> Result<()> {
        if let Some(refusal) = self.worker.failure.take() {
            self.worker.control.ledger.note_failure(None, refusal.to_string());
            return Err(refusal);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime =
            runtime.map_err(|error| Error::new(format_args!("cannot start the job: {error}")))?;
        let handle = self.worker.runtime.get_or_init(|| runtime).handle().clone();
        let entered = handle.enter();

        // Why the job halted does not matter here: if it failed, the worker holds the error.
        let _halted = self.open().and_then(|()| self.run_rounds(body));
        self.land_in_flight(body);
        self.reporter.publish(&self.worker);
        let _halted = self.close();

        drop(entered);
        if let Some(runtime) = self.worker.runtime.take() {
            runtime.shutdown_timeout(SHUTDOWN_GRACE);
        }
        self.worker.failure.take().map_or(Ok(()), Err)
    }

    fn open(&self) -> Flow {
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

    fn close(&mut self) -> Flow {
        self.intakes.clear();
        self.stop_signals.clear();
        let _halted = self.worker.flush();
        if self.worker.failure.borrow().is_some() {
            return Err(Halt::Job);
        }
        self.worker.outlets.iter().try_for_each(|outlet| outlet.borrow_mut().close(&self.worker))
    }

    fn run_rounds(&mut self, body: &mut Body<'_>) -> Flow {
        let mut turns = Vec::new();
        loop {
            self.seats.vacate(&self.worker);
            // An empty batch lets operators see the inputs that have ended or fallen silent.
            call(body, &Batch::empty(&self.worker))?;
            self.worker.flush()?;
            let ended = self.worker.inputs.borrow().iter().all(|input| input.phase == Phase::Ended);
            if ended && self.worker.in_flight.is_empty() {
                return Ok(());
            }
            self.start_round();
            self.pace.choose(&self.worker.inputs.borrow(), self.worker.rounds.get(), &mut turns);
            for &(input, limit) in &turns {
                self.measure_turn(input, limit, body)?;
            }
        }
    }

    /// Waits until there is something to do, and finds out which inputs are ready.
    fn start_round(&mut self) {
        let Worker { control, inputs, .. } = &self.worker;
        let waker = Waker::from(Arc::clone(control));
        let mut cx = Context::from_waker(&waker);
        if self.stop_signals.iter_mut().any(|signal| signal.as_mut().poll(&mut cx).is_ready()) {
            self.stop_signals.clear();
            control.stop();
        }
        let worker = &self.worker;
        let is_ready = |input: &input::Input| match input.phase {
            Phase::Ready => true,
            Phase::Waiting => is_closing(worker, input.node),
            Phase::Ended => false,
        };
        let busy = inputs.borrow().iter().any(is_ready);
        self.reporter.publish(worker);
        let wait = async {
            match worker.deadline.get() {
                _ if busy => {}
                Some(deadline) => drop(tokio::time::timeout_at(deadline, control.rung()).await),
                None => control.rung().await,
            }
            worker.now.set(Instant::now());
            // Yielding makes tokio poll for I/O, so that no input with data is still waiting.
            tokio::task::yield_now().await;
        };
        let activity = if busy { Activity::Computing } else { Activity::Waiting };
        worker.sheet.during(activity, || worker.runtime().block_on(wait));
        worker.rounds.set(worker.rounds.get() + 1);
        for input in inputs.borrow_mut().iter_mut() {
            if input.phase == Phase::Waiting && (input.signal.take() || is_ready(input)) {
                input.phase = Phase::Ready;
            }
        }
        if !busy {
            self.reporter.publish(worker);
        }
    }

    fn take_turn(&mut self, index: usize, limit: usize, body: &mut Body<'_>) -> Flow {
        let worker = &self.worker;
        let (turn, waker) = {
            let input = &mut worker.inputs.borrow_mut()[index];
            input.polls += 1;
            input.polled_at = worker.now.get();
            let (node, round) = (input.node, input.round);
            (
                Turn { input: index, node, round, limit, closing: is_closing(worker, node) },
                input.waker(),
            )
        };
        let mut cx = Context::from_waker(&waker);
        let mut batch = Batch { turn: Some(turn), ..Batch::empty(worker) };
        let party = worker.inputs.borrow()[index].party;
        let reader = match &mut self.intakes[index] {
            Intake::None => return timed(&mut self.pace, || call(body, &batch)),
            Intake::Clients(_) => return self.admit(turn, &mut cx),
            Intake::Lines(reader) => reader,
        };
        let chunk = if worker.nodes[turn.node].wanted.get() {
            reader.poll_chunk(&mut cx, &mut self.bytes[..self.seats.read_size(party)], turn)
        } else {
            Poll::Ready(Ok(Chunk::End))
        };
        match chunk {
            Poll::Pending => worker.set_phase(index, Phase::Waiting),
            Poll::Ready(Err(cause)) if party == Party::Alone => {
                return Err(worker.fail_openly(turn.node, cause));
            }
            Poll::Ready(Err(cause)) => {
                let bad = reader.abandon(cause);
                return self.dismiss(turn, bad, body);
            }
            Poll::Ready(Ok(Chunk::Incomplete)) if party == Party::Alone => {}
            Poll::Ready(Ok(Chunk::Incomplete)) => return self.ration(turn, body),
            Poll::Ready(Ok(Chunk::End)) => {
                if !turn.closing && party == Party::Alone {
                    call(body, &Batch { is_last: true, ..batch })?;
                }
                self.end_input(index);
            }
            Poll::Ready(Ok(Chunk::Bad(bad))) if party == Party::Alone => {
                call(body, &Batch { rejected: Some(&bad), ..batch })?
            }
            Poll::Ready(Ok(Chunk::Bad(bad))) => return self.dismiss(turn, bad, body),
            Poll::Ready(Ok(Chunk::Lines { text, lines_before })) => {
                batch.text = text;
                batch.line.set(lines_before);
                timed(&mut self.pace, || call(body, &batch))?;
                let lines = batch.line.get();
                reader.set_lines_read(lines);
            }
        }
        Ok(())
    }

    fn end_input(&mut self, index: usize) {
        self.intakes[index] = Intake::None;
        self.worker.set_phase(index, Phase::Ended);
        self.seats.leave(index, &self.worker);
    }
}

fn is_closing(worker: &Worker, source: usize) -> bool {
    worker.control.is_stopping() || !worker.nodes[source].wanted.get()
}

/// Uses the system's clock even where a test has paused tokio's.
fn timed(pace: &mut Pace, turn: impl FnOnce() -> Flow) -> Flow {
    let started = std::time::Instant::now();
    let flow = turn();
    pace.record(started.elapsed());
    flow
}

/// Runs the job's closure on one batch, and turns a panic into the job's error.
fn call(body: &mut Body<'_>, batch: &Batch<'_>) -> Flow {
    let worker = batch.worker;
    if worker.control.is_cancelled() {
        return Err(Halt::Job);
    }
    worker.deadline.set(None);
    catch_unwind(AssertUnwindSafe(|| body(batch))).unwrap_or_else(|panic| {
        let cause = batch.bad_record(format_args!("panicked: {}", panic_message(&*panic)));
        match worker.blamed.get() {
            Some(step) => _ = worker.fail_over(step, "a panic", cause),
            None => {
                worker.control.ledger.note_private_failure(None, "a panic", Some(&cause));
                worker.failure.borrow_mut().get_or_insert(Error::new(cause));
            }
        }
        Err(Halt::Job)
    })?;
    // A `sink` is flushed as the closure returns, too late to halt it.
    if worker.failure.borrow().is_some() { Err(Halt::Job) } else { Ok(()) }
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or_else(|| panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
