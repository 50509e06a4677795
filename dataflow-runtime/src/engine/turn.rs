//! One input's turn: reads a batch from it, and calls the job's closure.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Poll};

use super::{Batch, Body, Choice, Engine, Intake, Pace, Party, Phase, Turn, Worker};
use crate::Error;
use crate::sources::lines::Chunk;
use crate::wiring::{Flow, Halt};

impl Engine<'_> {
    /// Notes that an input is about to be polled.
    pub fn begin_turn(&self, choice: Choice) -> Turn {
        let input = &mut self.worker.inputs.borrow_mut()[choice.input];
        input.polls += 1;
        input.polled_at = self.worker.now.get();
        let (node, round, limit) = (input.node, input.round, self.pace.limit(choice));
        Turn { input: choice.input, node, round, limit, closing: is_closing(&self.worker, node) }
    }

    pub(super) fn take_turn(&mut self, choice: Choice, body: &mut Body<'_>) -> Flow {
        let (worker, index, turn) = (&self.worker, choice.input, self.begin_turn(choice));
        let waker = worker.inputs.borrow()[index].waker();
        let mut cx = Context::from_waker(&waker);
        let mut batch = Batch { turn: Some(turn), ..Batch::empty(worker) };
        let party = worker.inputs.borrow()[index].party;
        #[cfg(feature = "kafka")]
        if worker.inputs.borrow()[index].partition.is_some() {
            return self.read_partition(turn, body);
        }
        let reader = match &mut self.intakes[index] {
            #[cfg(feature = "kafka")]
            Intake::Topic(_) => return self.tend_topic(turn, &mut cx),
            #[cfg(feature = "kafka")]
            Intake::Partition(_) => unreachable!("it has had its turn"),
            Intake::None => return timed(&mut self.pace, || call(body, &batch)),
            Intake::Clients(_) => return self.admit(turn, &mut cx),
            Intake::Lines(reader) => reader,
        };
        let chunk = if worker.nodes[turn.node].wanted.get() {
            reader.poll_chunk(&mut cx, &mut self.buffer, self.seats.read_size(party), turn)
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
                reader.set_lines_read(batch.line.get());
            }
        }
        Ok(())
    }

    pub fn end_input(&mut self, index: usize) {
        self.intakes[index] = Intake::None;
        self.worker.set_phase(index, Phase::Ended);
        self.seats.leave(index, &self.worker);
    }
}

pub(super) fn is_closing(worker: &Worker, source: usize) -> bool {
    worker.is_stopping.get() || !worker.nodes[source].wanted.get()
}

/// Uses the system's clock even where a test has paused tokio's.
pub(super) fn timed(pace: &mut Pace, turn: impl FnOnce() -> Flow) -> Flow {
    let started = std::time::Instant::now();
    let flow = turn();
    pace.record(started.elapsed());
    flow
}

pub(super) fn call(body: &mut Body<'_>, batch: &Batch<'_>) -> Flow {
    guarded(batch, || body(batch))
}

/// Runs the job's closure on one batch, and turns a panic into the job's error.
pub(crate) fn guarded(batch: &Batch<'_>, run: impl FnOnce() -> Flow) -> Flow {
    let worker = batch.worker;
    if worker.control.is_cancelled() {
        return Err(Halt::Job);
    }
    worker.deadline.set(None);
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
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
