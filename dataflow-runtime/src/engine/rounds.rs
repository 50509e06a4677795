//! The engine's loop: wait for news, give each ready input a turn, and let time pass.

use tokio::time::Instant;

use super::turn::call;
use super::{Batch, Body, Choice, Engine, Phase};
use crate::Activity;
use crate::wiring::Flow;

impl Engine<'_> {
    pub(super) fn run_rounds(&mut self, body: &mut Body<'_>) -> Flow {
        let mut turns = Vec::new();
        loop {
            self.tick(body)?;
            if self.has_ended() {
                return Ok(());
            }
            self.round(&mut turns, body)?;
        }
    }

    /// Lets operators see the inputs that have ended or fallen silent, and flushes the sinks.
    pub fn tick(&mut self, body: &mut Body<'_>) -> Flow {
        self.vacate_seats();
        if !self.worker.is_primed.get() {
            call(body, &Batch::empty(&self.worker))?;
            self.worker.is_primed.set(true);
        }
        call(body, &Batch::empty(&self.worker))?;
        self.worker.flush()
    }

    /// Gives each input that is ready its turn. `turns` only lends its allocation.
    pub fn round(&mut self, turns: &mut Vec<Choice>, body: &mut Body<'_>) -> Flow {
        self.start_round(false, turns);
        turns.iter().try_for_each(|&choice| self.take_turn(choice, body))
    }

    pub fn vacate_seats(&mut self) {
        self.seats.vacate(&self.worker);
    }

    pub fn has_ended(&self) -> bool {
        let inputs = self.worker.inputs.borrow();
        inputs.iter().all(|input| matches!(input.phase, Phase::Suspended | Phase::Ended))
            && self.worker.in_flight.is_empty()
    }

    /// Waits until there is something to do, unless `busy` says that there is, and fills `turns`
    /// with the inputs to read.
    pub fn start_round(&mut self, busy: bool, turns: &mut Vec<Choice>) {
        self.stop_signals.iter().for_each(|signals| signals.poll());
        if !self.worker.suspends {
            self.worker.is_saving.set(false);
        }
        let busy = self.ready_inputs() || busy;
        self.reporter.publish(&self.worker);
        self.wait_for_news(busy);
        self.ready_inputs();
        let worker = &self.worker;
        worker.rounds.update(|rounds| rounds + 1);
        if !busy {
            self.reporter.publish(worker);
        }
        self.pace.choose(&worker.inputs.borrow(), worker.rounds.get(), turns);
    }

    /// Sleeps until an input wakes the engine or an operator's time has come, unless it is `busy`.
    fn wait_for_news(&self, busy: bool) {
        let worker = &self.worker;
        let wait = async {
            let rung = worker.control.rung();
            match worker.deadline.get() {
                _ if busy => {}
                Some(deadline) => drop(tokio::time::timeout_at(deadline, rung).await),
                None => rung.await,
            }
            worker.now.set(Instant::now());
            // Yielding makes tokio poll for I/O, so that no input with data is still waiting.
            tokio::task::yield_now().await;
        };
        let activity = if busy { Activity::Computing } else { Activity::Waiting };
        worker.sheet.during(activity, || worker.runtime().block_on(wait));
    }

    /// Makes the inputs ready that have been woken or are to be closed. Returns whether any is ready.
    fn ready_inputs(&self) -> bool {
        let (worker, mut any) = (&self.worker, false);
        worker.is_stopping.set(worker.control.is_stopping());
        for input in worker.inputs.borrow_mut().iter_mut() {
            if input.phase == Phase::Behind {
                input.polled_at = worker.now.get();
            }
            if matches!(input.phase, Phase::Waiting | Phase::Behind)
                && (input.signal.take() || worker.is_closing(input.node))
            {
                input.phase = Phase::Ready;
            }
            any |= input.phase == Phase::Ready;
        }
        any
    }
}
