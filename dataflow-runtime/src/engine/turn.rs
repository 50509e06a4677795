//! One input's turn: reads a batch from it, and calls the job's closure.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::{Context, Poll};

use super::{Batch, Body, Choice, Engine, Intake, Pace, Party, Phase, Turn};
use crate::Error;
use crate::sources::lines::{Chunk, Snag};
use crate::wiring::{Flow, Halt};

/// The most that one read takes: small enough to stay in the processor's cache while it is used.
pub(super) const READ_SIZE: usize = 128 * 1024;

impl Engine<'_> {
    /// Notes that an input is about to be polled.
    pub fn begin_turn(&self, choice: Choice) -> Turn {
        let input = &mut self.worker.inputs.borrow_mut()[choice.input];
        input.polls += 1;
        input.polled_at = self.worker.now.get();
        let (node, member, limit) = (input.node, input.member, self.pace.limit(choice));
        Turn { input: choice.input, node, member, limit, closing: self.worker.is_closing(node) }
    }

    pub fn take_turn(&mut self, choice: Choice, body: &mut Body<'_>) -> Flow {
        let turn = self.begin_turn(choice);
        let emitted = |engine: &Self| engine.worker.sheet.counters[turn.node].emitted.get();
        let before = emitted(self);
        let flow = self.read(turn, body);
        self.note_volume(turn.input, emitted(self) - before);
        flow
    }

    fn read(&mut self, turn: Turn, body: &mut Body<'_>) -> Flow {
        let inputs = self.worker.inputs.borrow();
        let (party, waker) = (inputs[turn.input].party, inputs[turn.input].waker());
        drop(inputs);
        let cx = &mut Context::from_waker(&waker);
        match (self.intakes.get(turn.input), party) {
            (Some(Intake::Lines(_)), Party::Alone) => self.read_source(turn, cx, body),
            (Some(Intake::Lines(_)), _) => self.read_client(turn, cx, body),
            (Some(Intake::Clients(_)), _) => self.admit(turn, cx),
            #[cfg(feature = "kafka")]
            (Some(Intake::Topic(_)), _) => self.tend_topic(turn, cx),
            #[cfg(feature = "kafka")]
            (_, Party::Client { .. }) => self.read_partition(turn, body),
            _ => timed(&mut self.pace, || call(body, &Batch::of(&self.worker, turn))),
        }
    }

    fn read_source(&mut self, turn: Turn, cx: &mut Context<'_>, body: &mut Body<'_>) -> Flow {
        let snag = self.read_lines(turn, READ_SIZE, cx, body)?;
        let batch = Batch::of(&self.worker, turn);
        match snag {
            None | Some(Snag::Incomplete) => Ok(()),
            Some(Snag::Bad(bad)) => call(body, &Batch { rejected: Some(&bad), ..batch }),
            Some(Snag::Broken(cause)) => Err(self.worker.fail_openly(turn.node, cause)),
            Some(Snag::End) => {
                if !turn.closing {
                    call(body, &Batch { is_last: true, ..batch })?;
                }
                self.end_input(turn.input);
                Ok(())
            }
        }
    }

    /// Reads at most `most` bytes, and runs the job on the lines that this completes.
    pub(super) fn read_lines(
        &mut self,
        turn: Turn,
        most: usize,
        cx: &mut Context<'_>,
        body: &mut Body<'_>,
    ) -> Flow<Option<Snag>> {
        let is_wanted = self.worker.nodes[turn.node].wanted.get();
        let (Intake::Lines(reader), true) = (&mut self.intakes[turn.input], is_wanted) else {
            return Ok(Some(Snag::End));
        };
        match reader.poll_chunk(cx, &mut self.buffer, most, turn) {
            Poll::Pending => self.worker.set_phase(turn.input, Phase::Waiting),
            Poll::Ready(Err(snag)) => return Ok(Some(snag)),
            Poll::Ready(Ok(Chunk { text, lines_before })) => {
                let batch = Batch { text, ..Batch::of(&self.worker, turn) };
                batch.line.set(lines_before);
                timed(&mut self.pace, || call(body, &batch))?;
                reader.set_lines_read(batch.line.get());
            }
        }
        Ok(None)
    }

    pub fn end_input(&mut self, index: usize) {
        self.intakes[index] = Intake::None;
        self.worker.set_phase(index, Phase::Ended);
        self.seats.leave(index, &self.worker);
    }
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
    let _host = worker.control.host.as_ref().map(|host| host.runtime.enter());
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        Err(batch.fail(worker.blamed.get(), "a panic", Error::panicked("panicked", &*panic)))
    })?;
    // A `sink` is flushed as the closure returns, too late to halt it.
    if worker.failure.borrow().is_some() { Err(Halt::Job) } else { Ok(()) }
}
