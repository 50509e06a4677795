//! The first part of a round: a worker draws chunks of input, and runs the `Spread` steps on them.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::hand::Hand;
use super::letters::{ChunkId, Heading, Offer};
use super::lock;
use super::shift::Duty;
use super::supply::Supply;
use crate::engine::{Batch, Intake, Phase, Worker};
use crate::sources::lines::BYTES_PER_RECORD;

impl Hand<'_> {
    /// Draws from the offered inputs in turn: from each once, and on until the time has run out.
    pub fn draw(&mut self, worker: &Worker, offers: &[Offer], time: Duration) {
        let (started, is_first) = (Instant::now(), self.is_first_in_process());
        let offers = offers.iter().filter(|offer| is_first || !offer.is_ahead);
        let mut open: Vec<_> = offers
            .filter_map(|&offer| Some((offer, self.layout.supplies.get(offer.input)?)))
            .collect();
        // Workers start at different inputs, and no input is always the last.
        let mut next = self.post.index() + self.rounds * self.layout.local_workers;
        // Inputs share a round evenly. Very many take several, so that chunks stay large.
        let (mut undrawn, share) = (open.len(), time / open.len().clamp(1, 8) as u32);
        self.drawn = 0;
        self.buffers.start_round();
        while !open.is_empty() && !self.has_failed() {
            let left = time.saturating_sub(started.elapsed());
            if (left <= time / 32 || self.buffers.are_exhausted()) && undrawn == 0 {
                break;
            }
            (next, undrawn) = (next % open.len(), undrawn.saturating_sub(1));
            let (offer, supply) = &open[next];
            let limit = if offer.is_ahead { 1 } else { self.appetite.limit(left.min(share)) };
            let before = Instant::now();
            let drawn = self.draw_once(worker, *offer, supply, limit);
            if drawn > 0 {
                self.appetite.record(limit, drawn, before.elapsed());
                self.drawn += drawn;
            }
            if offer.is_ahead || !lock(supply).has_more() {
                open.remove(next);
            } else {
                next += 1;
            }
        }
    }

    /// Runs one chunk of an input, and returns how many records' worth it had.
    fn draw_once(
        &mut self,
        worker: &Worker,
        offer: Offer,
        shared: &Mutex<Supply>,
        limit: usize,
    ) -> usize {
        let mut supply = lock(shared);
        match supply.intake {
            _ if !supply.has_more() => 0,
            Intake::Lines(_) => self.draw_lines(worker, offer, (shared, supply), limit),
            #[cfg(feature = "kafka")]
            Intake::Partition(_) => self.draw_messages(worker, offer, supply, limit),
            _ => {
                let batch = Batch::of(worker, offer.turn(limit));
                self.run_on_loan(&batch, supply.next_chunk(), (shared, supply))
            }
        }
    }

    fn draw_lines(
        &mut self,
        worker: &Worker,
        offer: Offer,
        (shared, mut supply): (&Mutex<Supply>, MutexGuard<'_, Supply>),
        limit: usize,
    ) -> usize {
        let mut buffer = self.buffers.take();
        let (heading, text) = supply.draw_lines(offer, limit, &mut buffer);
        let text = self.or_fail(worker, offer, heading.id, text);
        if supply.is_lent && !self.has_failed() {
            let is_last = supply.harvest.phase == Phase::Ended && !offer.closing;
            let batch = Batch { is_last, ..heading.batch(worker, text) };
            self.run_on_loan(&batch, heading.id, (shared, supply));
        } else {
            drop(supply);
            self.run_lines(worker, &heading, text);
        }
        let drawn = text.len().div_ceil(BYTES_PER_RECORD);
        let size = buffer.capacity();
        let mut buffer = Some(buffer);
        let backing = self.back_moved_records(|| buffer.take());
        backing.into_iter().for_each(|backing| self.buffers.lend(backing, size));
        buffer.into_iter().for_each(|buffer| self.buffers.give_back(buffer));
        drawn
    }

    /// As many lines as this worker got through in the last round.
    pub fn draw_for_another_process(
        &mut self,
        worker: &Worker,
        offers: &[Offer],
        time: Duration,
    ) -> Vec<(Heading, String)> {
        let (limit, mut chunks) = (self.appetite.limit(time), Vec::new());
        let offers = offers.iter().filter(|offer| !offer.is_ahead);
        let first = self.rounds % offers.clone().count().max(1);
        let mut buffer = self.buffers.take();
        for &offer in offers.cycle().skip(first).take(self.drawn.div_ceil(limit).max(1)) {
            let Some(supply) = self.layout.supplies.get(offer.input) else { continue };
            let mut supply = lock(&supply);
            if matches!(supply.intake, Intake::Lines(_)) && !supply.is_lent && supply.has_more() {
                let (heading, text) = supply.draw_lines(offer, limit, &mut buffer);
                let text = self.or_fail(worker, offer, heading.id, text).to_owned();
                chunks.push((heading, text));
            }
        }
        self.buffers.give_back(buffer);
        chunks
    }

    pub fn run_lines(&mut self, worker: &Worker, heading: &Heading, text: &str) {
        if !text.is_empty() || heading.rejected.is_some() {
            self.desk.order.set(0);
            self.run(&heading.batch(worker, text), Duty::Draw, heading.id);
        }
    }

    /// If an input has an error, fails the job once the records of `chunk` have gone through.
    pub fn or_fail<T: Default>(
        &mut self,
        worker: &Worker,
        offer: Offer,
        chunk: ChunkId,
        result: crate::Result<T>,
    ) -> T {
        result.unwrap_or_else(|cause| {
            self.desk.order.set(i64::MAX);
            self.finish_call(worker, Err(worker.fail_openly(offer.node, cause)), chunk);
            T::default()
        })
    }
}

impl Heading {
    fn batch<'b>(&'b self, worker: &'b Worker, text: &'b str) -> Batch<'b> {
        let batch = Batch::of(worker, self.offer.turn(1));
        batch.line.set(self.lines_before);
        Batch { text, rejected: self.rejected.as_ref(), ..batch }
    }
}
