//! The first stage, which is fed what its worker reads, and decides when an epoch ends.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use dataflow_core::Ending;
use tokio::time::Instant;

use super::epochs::{EPOCH_END, Time};
use super::message::{Reached, Report};
use super::moved::Backing;
use super::pipeline::Pipeline;
use crate::graph::{Role, Site};
use crate::protocol::{AnyBatch, Duty, Event, Flow, NewSplit, ReadReport, Trigger};
use crate::time::Progress;
use crate::worker::{BYTES_PER_RECORD, ChunkId, Epoch, Split};

/// What the first stage has done in the epoch that it is in.
pub(super) struct Reading {
    pub report: RefCell<Report>,
    /// How many records it has read, long ones counting as several, and when it began to.
    pub records: Cell<usize>,
    began_at: Cell<Option<Instant>>,
    chunk: Cell<u64>,
    /// Whether an operator needs an epoch, though nothing may be read.
    pub wants_epoch: Cell<bool>,
    /// When this worker last knew that the epoch was open. Inputs' silence is measured up to then.
    pub found_open_at: Cell<Instant>,
    /// The progress of all nodes as the second stage has found it, until the first takes it over.
    pub merged: Cell<Option<Vec<Progress>>>,
}

impl Reading {
    pub fn new() -> Self {
        Self {
            report: RefCell::default(),
            records: Cell::new(0),
            began_at: Cell::new(None),
            chunk: Cell::new(0),
            wants_epoch: Cell::new(false),
            found_open_at: Cell::new(Instant::now()),
            merged: Cell::new(None),
        }
    }
}

impl<'a> Pipeline<'a, '_> {
    pub fn enter_chunk(&self, id: ChunkId) {
        self.catch_up(id.epoch);
        self.reading.began_at.update(|began_at| began_at.or_else(|| Some(Instant::now())));
        self.reading.chunk.set(id.number);
        self.enter_rank(0, id.epoch, &[id.number]);
    }

    pub fn feed_chunk(&self, split: &Split, records: &Arc<dyn AnyBatch + 'a>) -> Flow {
        let first = &self.stages[0];
        first.task.apply(&split.introduction());
        let worth = records.len().max(records.text().len() / BYTES_PER_RECORD);
        self.reading.records.update(|records| records + worth);
        let feed = || self.call(0, Trigger::Read(split.chunk(&**records)), None);
        let flow = first.outboxes.with_backing(Backing::of_batch(records), records.bytes(), feed);
        if let Some(highest) = self.gather_reached(&mut self.reading.report.borrow_mut()) {
            split.reached.fetch_max(highest, Ordering::Relaxed);
        }
        flow
    }

    pub fn note_event(&self, split: &Split, mut event: Event) -> Flow {
        let task = &self.stages[0].task;
        // The other splits are read by several workers, so only later stages know all about them.
        if split.is_pinned {
            task.apply(&event);
        }
        let (Event::Found(NewSplit { position, .. }) | Event::Read(ReadReport { position, .. })) =
            &mut event;
        position.iter_mut().try_for_each(|position| self.encode(task, split.node, position))?;
        self.reading.report.borrow_mut().events.push((self.reading.chunk.get(), event));
        Ok(())
    }

    /// Adds the watermarks that the last call has reached to `report`, and returns the highest.
    fn gather_reached(&self, report: &mut Report) -> Option<i64> {
        let (task, chunk, known) =
            (&self.stages[0].task, self.reading.chunk.get(), report.reached.len());
        for step in
            (0..task.graph().nodes.len()).filter(|&step| task.node(step).duty == Duty::Stamps)
        {
            let reached = task.node(step).reached.take().into_iter();
            report.reached.extend(reached.map(|(origin, watermark)| Reached {
                step,
                origin,
                chunk,
                watermark,
            }));
        }
        report.reached[known..].iter().map(|reached| reached.watermark).max()
    }

    /// Finishes the epochs that have been closed, and closes the open one if its time has come.
    pub fn close_epoch_if_due(&self, has_more: &dyn Fn() -> bool) {
        let (reading, now) = (&self.reading, Instant::now());
        self.catch_up(self.clock.open());
        reading.found_open_at.set(now);
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.stages.iter().for_each(|stage| stage.task.clear_deadline());
            reading.wants_epoch.set(true);
        }
        reading.wants_epoch.update(|wants| {
            self.process.control.unparkers[self.local].take_advance_request() || wants
        });
        let is_due = match reading.began_at.get() {
            Some(began_at) => {
                let is_full = reading.records.get() >= self.epoch_size.get()
                    || self.stages[0].outboxes.is_full();
                is_full
                    || now - began_at > self.limits.epoch_time
                    || !has_more()
                    || !self.has_room_for_an_epoch()
                    || self.stages[0].credit.is_exhausted()
            }
            None => reading.wants_epoch.get() && self.has_room_for_an_epoch(),
        };
        if is_due {
            self.close_epoch();
        }
    }

    /// Closes the epoch that this worker is in, and tells every worker of it.
    pub fn close_epoch(&self) {
        self.reading.wants_epoch.set(false);
        self.reading.began_at.update(|began_at| began_at.or_else(|| Some(Instant::now())));
        self.clock.close(self.stages[0].epoch.get(), self.process.control);
        self.catch_up(self.clock.open());
    }

    /// Whether there is something to do for which no message or wake-up will come.
    pub fn has_work(&self) -> bool {
        let network = self.network.borrow();
        let has_moved = |stage: usize| {
            network.frontier_after(stage - 1, &self.stages[stage].frontier.borrow()).is_some()
        };
        self.clock.open() > self.stages[0].epoch.get()
            || self.reading.began_at.get().is_some()
            || self.reading.wants_epoch.get() && self.has_room_for_an_epoch()
            || (1..self.stages.len()).any(has_moved)
    }

    /// Finishes this worker's epoch, any barriers after it, and the last epoch before `open`.
    fn catch_up(&self, open: Epoch) {
        let epoch = &self.stages[0].epoch;
        if epoch.get() < open {
            self.closed.borrow_mut().push_back((open, self.reading.found_open_at.get()));
        }
        while epoch.get() < open {
            let (own, last) =
                (epoch.get(), Epoch { number: open.number.saturating_sub(1), ..open });
            let next = match own.generation < open.generation {
                true if !own.is_barrier() => own.barrier(),
                _ => own.next().max(if own.is_barrier() && own.generation + 1 < open.generation {
                    own
                } else {
                    last
                }),
            };
            self.finish_reading(next);
            epoch.set(next);
        }
    }

    fn finish_reading(&self, next: Epoch) {
        let (first, reading, control) = (&self.stages[0], &self.reading, self.process.control);
        let (task, epoch) = (&first.task, first.epoch.get());
        // This stage sees only part of a shared input, so it takes the second stage's progress.
        // That is how a combiner learns that its input has ended.
        for (node, progress) in
            task.graph().nodes.iter().zip(reading.merged.take().unwrap_or_default())
        {
            let is_shared = node.role == Role::Source && node.behavior.site == Site::Any;
            if node.behavior.stage == 0 && (is_shared || task.node(node.id).duty != Duty::Runs) {
                task.node(node.id).progress.set(progress);
            }
        }
        let woken = self.process.splits.woken();
        task.set_woken(woken.iter().copied(), reading.found_open_at.get());
        reading.chunk.set(EPOCH_END + self.worker as u64);
        self.enter_rank(0, epoch, &[reading.chunk.get()]);

        let mut news = Report::default();
        self.end_epoch(0, &mut news);
        let Report { events, reached, .. } = reading.report.take();
        let mut report = Report { events, reached, woken, ..news };
        self.gather_reached(&mut report);
        let announces = epoch.is_barrier() && self.worker == 0;
        if announces {
            report.finishes = control
                .ending()
                .filter(|&it| it != Ending::Failed)
                .map(|it| it == Ending::Finished);
        }
        let for_all = reading.began_at.take().is_some() || announces;
        if reading.records.get() > 0 {
            self.epochs.borrow_mut().entry(epoch).or_default().records = reading.records.take();
        }
        self.send(0, report, for_all, &Time::start_of(next));
    }
}
