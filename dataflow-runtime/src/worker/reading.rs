//! The one read path: a worker locks a split, reads a batch, and feeds it to its first stage.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, MutexGuard, TryLockError};
use std::task::Waker;
use std::time::Instant;

use dataflow_core::Status;

use super::scheduler::Turn;
use super::splits::State;
use super::{PlannedSource, Split, Stages, Worker};
use crate::protocol::{
    AnyBatch, AnyValue, Caller, Event, Flow, InputKind, Phase, ReadReport, Result,
};
use crate::sys::lock;

/// A worker's batches, by their type. One serves every read, unless records that have gone to
/// another worker still borrow from it.
#[derive(Default)]
pub(super) struct BatchPool<'a>(HashMap<u64, Vec<Arc<dyn AnyBatch + 'a>>>);

impl<'a> BatchPool<'a> {
    fn take(&mut self, source: &'a PlannedSource<'a>) -> Arc<dyn AnyBatch + 'a> {
        let batches = self.0.entry(source.batch_type).or_default();
        match batches.iter_mut().rposition(|batch| Arc::get_mut(batch).is_some()) {
            Some(free) => batches.remove(free),
            None => source.source.new_batch(),
        }
    }

    fn give_back(&mut self, source: &PlannedSource<'_>, batch: Arc<dyn AnyBatch + 'a>) {
        self.0.entry(source.batch_type).or_default().push(batch);
    }
}

impl<'a, S: Stages<'a>> Worker<'_, 'a, S> {
    pub(super) fn take_turn(&mut self, Turn { split, is_ahead }: Turn) -> Flow {
        let state = match split.state.try_lock() {
            Ok(state) => state,
            // Another worker is reading it, and this one has other splits to go to.
            Err(TryLockError::WouldBlock) if !self.turns.is_empty() => return Ok(()),
            Err(_) => lock(&split.state),
        };
        if !self.is_due(&split) {
            return Ok(());
        }
        if let InputKind::Enumerator { .. } = split.kind {
            return self.enumerate(&split, state);
        }
        let source = &self.process.job.sources[split.source];
        let (limit, mut batch) =
            (self.scheduler.limit(is_ahead, self.stages.room()), self.batches.take(source));
        let flow = self.read(&split, state, &mut batch, limit);
        self.batches.give_back(source, batch);
        flow
    }

    fn read(
        &mut self,
        split: &Split,
        mut state: MutexGuard<'_, State>,
        batch: &mut Arc<dyn AnyBatch + 'a>,
        limit: (usize, usize),
    ) -> Flow {
        let (source, id) = (&self.process.job.sources[split.source], self.stages.next_chunk_id());
        let records =
            Arc::get_mut(batch).expect("the pool gives only batches that nothing borrows from");
        let is_wanted = self.stages.reader().node(split.node).is_wanted();
        let status = self.call(split, |cx| {
            records.clear();
            if let State::Unopened(position) = &mut *state
                && is_wanted
            {
                source.source.open(split.input, &split.name, position.take(), cx)?;
                *state = State::Open;
            }
            let starts_closing =
                self.is_closing(split) && !split.is_draining.swap(true, Ordering::AcqRel);
            if !is_wanted || starts_closing && !source.source.drain(split.input) {
                return Ok(Status::Ended);
            }
            source.source.read(split.input, records, &cx.with_limits(limit.0, limit.1))
        });
        if batch.may_block() && !source.is_lazy {
            *lock(&split.awaits) = Some(id.epoch);
        }
        // The next worker may read while this one feeds, unless feeding is reading.
        let state = if source.is_lazy {
            Err(state)
        } else {
            let report = self.settle(split, &mut state, &status);
            drop(state);
            Ok(report)
        };

        self.stages.enter(id);
        let emitted = &self.stages.reader().recorder().counters[split.node].emitted;
        let (before, started) = (emitted.get(), Instant::now());
        let (mut fed, length) = (Ok(()), batch.len() as u64);
        if length > 0 {
            fed = self.stages.feed(split, batch);
            // This is the system's clock, even where a test has paused tokio's.
            self.scheduler.record(started.elapsed());
        }
        let status = status.map(|status| batch.status().unwrap_or(status));
        let report = state.unwrap_or_else(|mut state| self.settle(split, &mut state, &status));
        let records = emitted.get() - before;
        let is_cut_short = records < length && !self.stages.reader().node(split.node).is_wanted();
        let report = report.and_then(|report| match is_cut_short && !source.is_lazy {
            true => Ok(ReadReport { position: self.position_in(split, &**batch)?, ..report }),
            // Nothing was read, and the reader may be ahead of where the `take` has stopped.
            false if !is_wanted => Ok(ReadReport { position: None, ..report }),
            false => Ok(report),
        });
        let noted = report.map(|report| {
            let report = ReadReport { records, ..report };
            if report.phase == Phase::Ended {
                self.assigner.note_end(split);
            }
            self.stages.note(split, Event::Read(report))
        });
        fed?;
        status.and(noted).map_err(|error| self.stages.reader().fail(split.node, error))?
    }

    /// The position after the last record that a `take` has let through, if the reader can tell.
    /// That after the whole batch would acknowledge records that no step has seen.
    fn position_in(&self, split: &Split, batch: &dyn AnyBatch) -> Result<Option<AnyValue>> {
        let (source, state) = (&self.process.job.sources[split.source], lock(&split.state));
        if !source.keeps_positions() || !matches!(*state, State::Open) {
            return Ok(None);
        }
        self.call(split, |_| Ok(source.source.position_in(split.input, batch)))
    }

    /// Calls a split's connector. A wake that comes after this has begun counts for the next read.
    pub(super) fn call<R>(
        &self,
        split: &Split,
        code: impl FnOnce(&dataflow_core::Context<'_>) -> dataflow_core::Result<R>,
    ) -> Result<R> {
        let (source, waker) =
            (&self.process.job.sources[split.source], Waker::from(Arc::clone(&split.signal)));
        let caller = self.stages.reader().caller(split.node, source.spawns, source.is_checkpointed);
        split.signal.clear();
        Caller { waker: &waker, ..caller }.call(|| format!("cannot read {}", split.name), code)
    }

    /// Notes how a read has left a split, and closes it if that was its last.
    pub(super) fn settle(
        &self,
        split: &Split,
        state: &mut State,
        status: &Result<Status>,
    ) -> Result<ReadReport> {
        let (process, source) = (self.process, &self.process.job.sources[split.source]);
        let is_interrupted = self.is_closing(split) && process.control.is_stopping();
        let phase = match status {
            Ok(Status::More) => Phase::Ready,
            Ok(Status::CaughtUp) => Phase::Waiting,
            Ok(Status::Pending) | Err(_) => Phase::Pending,
            Ok(Status::Ended) if is_interrupted && process.has_checkpoints() => Phase::Suspended,
            Ok(Status::Ended) => Phase::Ended,
        };
        if !split.has_more.swap(phase == Phase::Ready, Ordering::AcqRel) && phase == Phase::Ready {
            process.control.unpark_all();
        }
        let observed =
            process.caller(source.spawns, source.is_checkpointed).call(String::new, |_| {
                let is_open = matches!(state, State::Open);
                let observed =
                    is_open.then(|| source.source.observe(split.input, source.keeps_positions()));
                if phase.is_closed() || status.is_err() {
                    process.close_split(split, state);
                }
                Ok(observed)
            });
        let (volume, position) = observed?.unzip();
        Ok(ReadReport {
            input: split.input,
            phase,
            records: 0,
            volume,
            position: position.flatten(),
        })
    }
}
