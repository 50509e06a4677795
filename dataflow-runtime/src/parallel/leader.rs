//! Worker 0: the embedded engine, which starts a round whenever it has something to do.

use std::collections::HashMap;

use tokio::time::Instant;

use super::appetite::TimeToDraw;
use super::hand::Hand;
use super::letters::{ChunkId, Harvest, Letter, Offer, Orders, Report, Resume};
use super::lock;
use super::shift::{Duty, Site};
use super::team::Wakers;
use crate::checkpoint::{Keeper, Part};
use crate::engine::{Assignment, Batch, Choice, Engine, Input, Intake, Phase, Worker};
use crate::time::Motion;
use crate::wiring::{Flow, Halt};

/// What an input does in one round, or the end of a stream, has reached every operator two rounds later.
const ROUNDS_TO_SETTLE: u32 = 2;

pub(super) struct Leader<'a> {
    hand: Hand<'a>,
    /// For each input that workers share, the process that reads it.
    readers: HashMap<usize, usize>,
    distant_inputs: Wakers,
    led_batches: u64,
    time_to_draw: TimeToDraw,
    keeper: Option<Keeper>,
}

impl<'a> Leader<'a> {
    pub fn new(hand: Hand<'a>, distant_inputs: Wakers) -> Self {
        Self {
            readers: hand.layout.supplies.inputs().into_iter().map(|input| (input, 0)).collect(),
            hand,
            distant_inputs,
            led_batches: 0,
            time_to_draw: TimeToDraw::default(),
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
            let resume = Resume {
                stateful: keeper.stateful.clone(),
                parts: shared.clone().cloned().collect(),
                partitions: worker.seated_partitions(),
            };
            self.hand.post.send(to, Letter::Resume(resume));
        }
        self.hand.collect(worker)?;
        self.hand.restore(worker, keeper.stateful.clone(), parts);
        self.keeper = Some(keeper);
        Ok(())
    }

    pub fn run(mut self, engine: &mut Engine<'_>) -> Flow {
        let (mut turns, mut unsettled, mut rounds_since_end) = (Vec::new(), 2_u32, 0);
        // The last results may start futures, and then the job has not ended after all.
        while rounds_since_end < ROUNDS_TO_SETTLE || !engine.has_ended() {
            let has_ended = engine.has_ended() && engine.worker.is_primed.get();
            rounds_since_end = if has_ended { rounds_since_end + 1 } else { 0 };
            engine.start_round(unsettled > 0 || rounds_since_end > 0, &mut turns);
            let ended_before = ended_nodes(&engine.worker);
            self.round(engine, &turns, rounds_since_end == ROUNDS_TO_SETTLE)?;
            let has_news = !turns.is_empty() || ended_nodes(&engine.worker) > ended_before;
            unsettled = if has_news { ROUNDS_TO_SETTLE } else { unsettled.saturating_sub(1) };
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
        // Every operator is advanced once before its first record, as on one worker. A checkpoint
        // has a round of its own too, in which the leader hears the last watermarks.
        if saves || engine.worker.rounds.get() == 1 {
            turns = &[];
        }
        let assignments = self.assign_partitions(&engine.worker);
        let orders = self.give_orders(&engine.worker, turns, &assignments, saves);
        self.hand.collect(&engine.worker)?;
        self.lead(engine, turns);
        let reports = self.hand.work(&engine.worker, orders)?;
        self.conclude(engine, &reports)?;
        let worker = &engine.worker;
        if let Some(keeper) = &mut self.keeper {
            if saves {
                let parts = reports.into_iter().flat_map(|report| report.parts).collect();
                keeper.save(worker, parts, is_last, started)?;
            }
            keeper.set_alarm(worker);
        }
        Ok(())
    }

    /// Fails if any worker has. Else flushes the sinks, and prepares the next round by the reports.
    fn conclude(&mut self, engine: &mut Engine<'_>, reports: &[Report]) -> Flow {
        let failures = self.hand.failures.iter();
        if let Some(first) = failures.min_by_key(|each| (each.error.is_none(), each.cutoff)) {
            engine.worker.failure.replace(first.take_error());
            return Err(Halt::Job);
        }
        let mut harvests = reports.iter().flat_map(|report| &report.harvests);
        harvests.clone().for_each(|&harvest| self.note_harvest(engine, harvest));
        let (worker, flushing) = (&engine.worker, Instant::now());
        worker.flush()?;
        let busy = reports.iter().map(|report| report.busy).max().unwrap_or_default();
        let has_more = harvests.any(|harvest| harvest.phase == Phase::Ready);
        self.time_to_draw.adjust(has_more, busy + flushing.elapsed());
        let wake_in = reports.iter().filter_map(|report| report.wake_in).min();
        worker.deadline.set(wake_in.and_then(|wait| worker.now.get().checked_add(wait)));
        Ok(())
    }

    /// Gives each partition that has been found to a process.
    fn assign_partitions(&mut self, worker: &Worker) -> Vec<Assignment> {
        let assignments = worker.take_unassigned();
        for seat in assignments.iter().map(|assignment| assignment.position.seat) {
            let (process, waker) =
                (self.hand.reader_of(seat), worker.inputs.borrow()[seat].waker());
            self.readers.insert(seat, process);
            waker.wake_by_ref();
            lock(&self.distant_inputs).extend((process > 0).then_some(waker));
        }
        assignments
    }

    /// Sends every other worker its orders, and returns the leader's own.
    fn give_orders(
        &mut self,
        worker: &Worker,
        turns: &[Choice],
        assignments: &[Assignment],
        saves: bool,
    ) -> Orders {
        let (readers, time_to_draw) = (&self.readers, self.time_to_draw.0);
        let shared = turns.iter().filter(|choice| readers.contains_key(&choice.input));
        let offers = shared.map(|&Choice { input, is_ahead }| {
            let Input { node, member, .. } = worker.inputs.borrow()[input];
            Offer { input, node, member, closing: worker.is_closing(node), is_ahead }
        });
        let progress = self.hand.progress(worker, Site::Spread);
        let orders_for = |process| Orders {
            progress: progress.clone(),
            assignments: assignments.to_vec(),
            offers: offers.clone().filter(|offer| readers[&offer.input] == process).collect(),
            time_to_draw,
            chunks: Vec::new(),
            saves,
        };
        let own = orders_for(0);
        for to in 1..self.hand.post.workers() {
            let process = to / self.hand.layout.local_workers;
            let mut orders = orders_for(process);
            if process > 0 {
                orders.chunks =
                    self.hand.draw_for_another_process(worker, &own.offers, time_to_draw);
            }
            self.hand.post.send(to, Letter::Orders(orders));
        }
        own
    }

    /// Tells the engine what a round has found of an input.
    fn note_harvest(&self, engine: &mut Engine<'_>, harvest: Harvest) {
        let Harvest { input: index, phase, records, .. } = harvest;
        engine.note_volume(index, records);
        #[cfg(feature = "kafka")]
        if engine.worker.inputs.borrow()[index].partition.is_some() {
            return engine.note_fetch(index, phase, harvest.offset);
        }
        engine.worker.set_phase(index, phase);
        let Some(supply) = self.hand.layout.supplies.get(index) else { return };
        let intake = &mut lock(&supply).intake;
        if let Intake::Lines(reader) = intake {
            engine.worker.inputs.borrow_mut()[index].note_reader(reader);
        }
        if phase == Phase::Ended {
            *intake = Intake::None;
        }
    }

    /// Runs the `Head`, while the other workers are drawing already.
    fn lead(&mut self, engine: &mut Engine<'_>, turns: &[Choice]) {
        engine.vacate_seats();
        let chunk = self.next_led_batch();
        self.hand.run(&Batch::empty(&engine.worker), Duty::Lead, chunk);
        for &choice in turns {
            if self.readers.contains_key(&choice.input) {
                engine.begin_turn(choice);
            } else if !self.hand.has_failed() {
                let chunk = self.next_led_batch();
                let flow = engine.take_turn(choice, &mut |batch| self.hand.lead(batch));
                self.hand.finish_call(&engine.worker, flow, chunk);
                self.hand.back_moved_records(|| engine.take_buffers());
            }
        }
    }

    fn next_led_batch(&mut self) -> ChunkId {
        self.led_batches += 1;
        self.hand.desk.order.set(0);
        ChunkId::Led(self.led_batches)
    }
}

fn ended_nodes(worker: &Worker) -> usize {
    worker.nodes.iter().filter(|node| node.progress.get().motion == Motion::Ended).count()
}
