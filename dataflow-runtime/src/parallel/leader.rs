//! Worker 0: the embedded engine, which starts a round whenever it has something to do.

use std::time::Duration;

use tokio::time::Instant;

use super::hand::Hand;
use super::letters::{Chunk, ChunkId, Letter, Offer, Orders};
use super::shift::{Duty, Site};
use crate::Error;
use crate::checkpoint::{Keeper, Part};
use crate::engine::{Batch, Choice, Engine, Worker};
use crate::wiring::{Flow, Halt};

/// Long enough that waiting for the slowest worker costs little.
const LONGEST_DRAW: Duration = Duration::from_millis(16);
const SHORTEST_DRAW: Duration = Duration::from_micros(1);
/// When the steps after an exchange take longer, as a slow sink does, the next round draws less.
/// Waiting does not count: behind a slow network, smaller rounds would be no shorter.
const LONGEST_ROUND: Duration = Duration::from_millis(100);
/// What an input does in one round has reached every operator two rounds later.
const ROUNDS_TO_SETTLE: u32 = 2;

pub(super) struct Leader<'a> {
    hand: Hand<'a>,
    /// How many workers share the leader's process.
    local_workers: usize,
    led_batches: u64,
    time_to_draw: Duration,
    unsettled: u32,
    keeper: Option<Keeper>,
}

impl<'a> Leader<'a> {
    pub fn new(hand: Hand<'a>, local_workers: usize) -> Self {
        Self {
            hand,
            local_workers,
            led_batches: 0,
            time_to_draw: LONGEST_DRAW / 64,
            unsettled: 1,
            keeper: None,
        }
    }

    /// Hands every worker its share of the checkpoint.
    pub fn resume(&mut self, worker: &Worker, keeper: Keeper, parts: &[Part]) -> Flow {
        let sites = &self.hand.layout.sites;
        let shared = parts
            .iter()
            .filter(|part| matches!(sites[keeper.stateful[part.step]], Site::Spread | Site::Keyed));
        for to in 1..self.hand.post.workers() {
            self.hand.post.send(
                to,
                Letter::Resume(keeper.stateful.clone(), shared.clone().cloned().collect()),
            );
        }
        self.hand.collect(worker)?;
        self.hand.restore(worker, keeper.stateful.clone(), parts);
        self.keeper = Some(keeper);
        Ok(())
    }

    pub fn run(mut self, engine: &mut Engine<'_>) -> Flow {
        let mut turns = Vec::new();
        let mut rounds_since_end = 0;
        while rounds_since_end < ROUNDS_TO_SETTLE {
            rounds_since_end += u32::from(engine.has_ended());
            engine.start_round(self.unsettled > 0 || rounds_since_end > 0, &mut turns);
            self.unsettled =
                if turns.is_empty() { self.unsettled.saturating_sub(1) } else { ROUNDS_TO_SETTLE };
            self.round(engine, &turns, rounds_since_end == ROUNDS_TO_SETTLE)?;
        }
        self.dismiss()
    }

    pub fn dismiss(self) -> Flow {
        (1..self.hand.post.workers()).for_each(|to| self.hand.post.send(to, Letter::Dismissal));
        self.hand.post.collect().map(drop)
    }

    fn round(&mut self, engine: &mut Engine<'_>, mut turns: &[Choice], is_last: bool) -> Flow {
        let started = Instant::now();
        let saves = self
            .keeper
            .as_mut()
            .map_or(Ok(false), |keeper| Ok(keeper.is_due(&engine.worker)? || is_last))?;
        engine.worker.is_saving.set(saves);
        // A checkpoint has a round of its own, in which the leader hears the last watermarks.
        if saves {
            turns = &[];
        }
        let offers = self.lead(engine, turns);
        let worker = &engine.worker;
        let orders = Orders { offers, time_to_draw: self.time_to_draw, chunks: Vec::new(), saves };
        for to in 1..self.hand.post.workers() {
            let orders = match to < self.local_workers {
                true => orders.clone(),
                false => Orders {
                    chunks: self.draw_for_another_process(worker, &orders.offers),
                    saves,
                    ..Orders::default()
                },
            };
            self.hand.post.send(to, Letter::Orders(orders));
        }
        self.hand.collect(worker)?;
        let reports = self.hand.work(worker, orders)?;

        if let Some(failure) = self
            .hand
            .failures
            .iter()
            .min_by_key(|failure| (failure.message.is_none(), failure.cutoff))
        {
            worker.failure.replace(failure.message.as_ref().map(Error::new));
            return Err(Halt::Job);
        }
        let flushing = Instant::now();
        worker.flush()?;
        let busy = reports.iter().map(|report| report.busy).max().unwrap_or_default();
        let busy = busy + flushing.elapsed();
        let wake_in = reports.iter().filter_map(|report| report.wake_in).min();
        worker.deadline.set(wake_in.and_then(|wait| worker.now.get().checked_add(wait)));
        if let Some(keeper) = &mut self.keeper {
            if saves {
                keeper.save(
                    worker,
                    reports.into_iter().flat_map(|report| report.parts).collect(),
                    is_last,
                    started,
                )?;
            }
            keeper.set_alarm(worker);
        }
        for turn in turns {
            if let Some(Some(input)) = self.hand.layout.inputs.get(turn.input) {
                input.lock().end_round(turn.input, worker);
            }
        }
        self.time_to_draw = match busy {
            took if took > LONGEST_ROUND => {
                self.time_to_draw.mul_f64(LONGEST_ROUND.div_duration_f64(2 * took))
            }
            _ if self.hand.drawn == 0 => self.time_to_draw,
            _ => self.time_to_draw * 3 / 2,
        }
        .clamp(SHORTEST_DRAW, LONGEST_DRAW);
        Ok(())
    }

    /// Runs the `Head`, and returns the inputs that all workers are to draw from.
    fn lead(&mut self, engine: &mut Engine<'_>, turns: &[Choice]) -> Vec<Offer> {
        engine.vacate_seats();
        let chunk = self.next_led_batch();
        self.hand.run(&Batch::empty(&engine.worker), Duty::Lead, chunk);
        let mut offers = Vec::new();
        for &choice in turns {
            if self.hand.has_failed() {
                return Vec::new();
            }
            if self.hand.layout.inputs.get(choice.input).is_none_or(Option::is_none) {
                let chunk = self.next_led_batch();
                let flow = engine.measure_turn(choice, &mut |batch| self.hand.lead(batch));
                self.hand.finish_call(&engine.worker, flow, chunk);
                continue;
            }
            let turn = engine.begin_turn(choice);
            let offer = Offer { input: turn.input, node: turn.node, closing: turn.closing };
            if choice.is_ahead {
                self.hand.draw_once(&engine.worker, offer, 1, &mut Chunk::default());
            } else {
                offers.push(offer);
            }
        }
        offers
    }

    fn next_led_batch(&mut self) -> ChunkId {
        self.led_batches += 1;
        self.hand.desk.order.set(0);
        ChunkId::Led(self.led_batches)
    }

    /// As many lines as the leader itself got through in the last round.
    fn draw_for_another_process(&mut self, worker: &Worker, offers: &[Offer]) -> Vec<Chunk> {
        let limit = self.hand.appetite.limit(self.time_to_draw);
        let mut chunks = Vec::new();
        let draws = self.hand.drawn.div_ceil(limit).max(1);
        for &offer in offers
            .iter()
            .cycle()
            .skip(worker.rounds.get() as usize % offers.len().max(1))
            .take(draws)
        {
            let Some(input) = &self.hand.layout.inputs[offer.input] else { continue };
            let (mut drawing, mut chunk) = (input.lock(), Chunk::default());
            if drawing.is_lines() && drawing.has_more() {
                let drawn = drawing.draw_lines(offer, limit, &mut self.hand.bytes, &mut chunk);
                drawn.unwrap_or_else(|cause| self.hand.fail_after(worker, &chunk, &cause));
                chunks.push(chunk);
            }
        }
        chunks
    }
}
