//! What the worker's loop asks of a [`Pipeline`].

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::time::Instant;

use super::pipeline::{Pipeline, Stage};
use crate::protocol::{AnyBatch, Body, Event, Flow, Task};
use crate::state::Archive;
use crate::worker::{ChunkId, Epoch, Snapshot, Split, Stages, Start};

impl<'a> Stages<'a> for Pipeline<'a, '_> {
    const HAS_LATER_STAGES: bool = true;

    fn reader(&self) -> &Task<'a> {
        &self.stages[0].task
    }

    fn completed(&self) -> &Task<'a> {
        &self.last_stage().task
    }

    fn completed_epochs(&self) -> Epoch {
        self.last_stage().frontier.borrow().epoch
    }

    fn is_first_in_process(&self) -> bool {
        self.local == 0
    }

    fn describe_state(&self) -> Flow<Vec<(usize, Option<String>)>> {
        self.with_body(0, None, |body| Archive::describe(self.reader(), body))
            .unwrap_or(Ok(Vec::new()))
    }

    fn restore(&mut self, start: &Start) -> Flow {
        self.stages.iter().enumerate().try_for_each(|(stage, Stage { task, upkeep, .. })| {
            let restore =
                |body: &mut Body<'_>| start.restore(self.process, (task, body), self.workers);
            let restored = self.with_body(stage, None, restore);
            upkeep.replace(restored.unwrap_or_else(|| restore(&mut |_| Ok(())))?);
            Ok(())
        })
    }

    /// Nothing is read in the first epoch, which every stage spends on advancing its operators.
    fn open(&mut self, _: &Start) -> Flow {
        self.stages.iter_mut().try_for_each(|stage| self.process.open_writers(&mut stage.task))?;
        self.close_epoch();
        Ok(())
    }

    fn room(&self) -> usize {
        let is_ready = self.completed_epochs() > Epoch::default() && self.has_room_for_an_epoch();
        match is_ready && !self.stages[0].credit.is_exhausted() && !self.stages[0].has_failed.get()
        {
            true => self.epoch_size.get().saturating_sub(self.reading.records.get()),
            false => 0,
        }
    }

    fn next_chunk_id(&self) -> ChunkId {
        self.clock.next_chunk_id(self.process)
    }

    fn enter(&self, id: ChunkId) {
        self.enter_chunk(id);
    }

    fn feed(&self, split: &Split, records: &Arc<dyn AnyBatch + 'a>) -> Flow {
        self.feed_chunk(split, records)
    }

    fn note(&self, split: &Split, event: Event) -> Flow {
        self.note_event(split, event)
    }

    fn pass_failure_on(&self) -> Flow {
        self.fail(0);
        Ok(())
    }

    fn advance(&self, has_more: &dyn Fn() -> bool) -> Flow {
        self.receive();
        self.close_epoch_if_due(has_more);
        while self.run_stages(1) && self.check_alive().is_ok() {
            self.keep_up()?;
            self.close_epoch_if_due(has_more);
        }
        self.keep_up()?;
        self.check_alive()
    }

    fn sleep(&self, is_busy: bool, deadline: Option<Instant>) {
        // An epoch that has been closed meanwhile must not be taken for one that was open until now.
        let is_saving = (0..self.stages.len())
            .any(|it| self.is_live(it) && self.stages[it].upkeep.borrow().is_busy());
        if is_busy || is_saving || self.receive() || self.has_work() {
            return;
        }
        self.park(
            deadline
                .into_iter()
                .chain(self.deadline().filter(|_| self.has_room_for_an_epoch()))
                .min(),
        );
        self.reading.found_open_at.set(Instant::now());
    }

    fn watermark_of(&self, split: &Split) -> Option<i64> {
        let known = self
            .stages
            .iter()
            .filter_map(|stage| stage.task.inputs().get(split.input)?.watermark.get());
        known.max().map(|watermark| watermark.max(split.reached.load(Ordering::Relaxed)))
    }

    fn activity(&self) -> u64 {
        self.activity.get()
    }

    fn start_snapshot(&self) {
        self.clock.close(self.clock.open().barrier(), self.process.control);
    }

    fn take_snapshot(&self) -> Option<Snapshot> {
        self.snapshot.take()
    }

    fn has_taken_last_snapshot(&self) -> bool {
        self.has_taken_last_snapshot.get()
    }

    fn close(&self, has_ended: bool) -> Flow {
        // The other workers need this one's last progress.
        self.receive();
        let close = |Stage { task, reporter, .. }: &Stage<'_, '_>| {
            reporter.borrow_mut().publish(task);
            self.process.close_writers(task, has_ended)
        };
        self.stages.iter().map(close).fold(Ok(()), Flow::and)
    }
}
