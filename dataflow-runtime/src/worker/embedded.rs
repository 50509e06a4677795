//! A job without `#![parallel]`: one task runs the whole graph, so no record waits between stages.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::{
    ChunkId, Deployment, Epoch, Process, Reporter, Scheduler, Sizing, Snapshot, Split, Stages,
    Start, Upkeep, Worker,
};
use crate::metrics::Activity;
use crate::protocol::{AnyBatch, Body, Call, Event, Flow, Halt, Result, Task, Trigger};
use crate::state::Archive;

/// Batches grow until one takes half a millisecond, which bounds what a quiet input waits for a
/// busy one. Their bytes stay in the processor's cache.
const SIZING: Sizing =
    Sizing { time: Duration::from_micros(500), records: 1 << 16, bytes: 128 << 10 };

/// Runs the job to its end. This thread must not be driving a tokio runtime.
pub(crate) fn run_embedded(deployment: Deployment<'_>, body: &mut Body<'_>) -> Result<()> {
    deployment.run((0, 1), |process| {
        let task = process.task((0, 0), None);
        let mut stages = Embedded {
            process,
            reporter: RefCell::new(Reporter::new(&task, true)),
            task,
            body: RefCell::new(body),
            upkeep: RefCell::default(),
            activity: Cell::new(0),
            wants_snapshot: Cell::new(false),
            snapshot: Cell::new(None),
        };
        let scheduler = Scheduler::new(process, SIZING, 0);
        let _task_says_why = Worker::run(process, scheduler, &mut stages, |_, start| {
            start.map(Arc::new).ok_or(Halt::Job)
        });
        stages.task.take_failure().map_or(Ok(()), Err)
    })
}

struct Embedded<'a, 'b, 'c> {
    process: &'a Process<'a>,
    task: Task<'a>,
    body: RefCell<&'b mut Body<'c>>,
    reporter: RefCell<Reporter>,
    upkeep: RefCell<Upkeep>,
    activity: Cell<u64>,
    wants_snapshot: Cell<bool>,
    snapshot: Cell<Option<Snapshot>>,
}

impl Embedded<'_, '_, '_> {
    fn call(&self, trigger: Trigger<'_>) -> Flow {
        let call = Call::new(&self.task, trigger);
        self.task.run(&call, || self.body.borrow_mut()(&call))
    }
}

impl<'a> Stages<'a> for Embedded<'a, '_, '_> {
    const HAS_LATER_STAGES: bool = false;

    fn reader(&self) -> &Task<'a> {
        &self.task
    }

    fn completed(&self) -> &Task<'a> {
        &self.task
    }

    fn completed_epochs(&self) -> Epoch {
        Epoch { generation: u64::MAX, number: 0 }
    }

    fn is_first_in_process(&self) -> bool {
        true
    }

    fn describe_state(&self) -> Flow<Vec<(usize, Option<String>)>> {
        Archive::describe(&self.task, *self.body.borrow_mut())
    }

    fn restore(&mut self, start: &Start) -> Flow {
        let upkeep = start.restore(self.process, (&self.task, *self.body.get_mut()), 1)?;
        self.upkeep = RefCell::new(upkeep);
        Ok(())
    }

    fn open(&mut self, _: &Start) -> Flow {
        self.process.open_writers(&mut self.task)?;
        self.call(Trigger::Tick)?;
        self.task.prime();
        Ok(())
    }

    fn room(&self) -> usize {
        usize::MAX
    }

    fn next_chunk_id(&self) -> ChunkId {
        ChunkId::default()
    }

    fn enter(&self, _: ChunkId) {
        self.activity.update(|count| count + 1);
    }

    fn feed(&self, split: &Split, records: &Arc<dyn AnyBatch + 'a>) -> Flow {
        self.call(Trigger::Read(split.chunk(&**records)))
    }

    fn note(&self, _: &Split, event: Event) -> Flow {
        self.task.apply(&event);
        Ok(())
    }

    fn pass_failure_on(&self) -> Flow {
        Err(Halt::Job)
    }

    fn advance(&self, _: &dyn Fn() -> bool) -> Flow {
        let (task, is_saving) = (&self.task, self.wants_snapshot.take());
        task.saving(is_saving, || self.call(Trigger::Tick))?;
        task.flush()?;
        task.end_inputs_of_writers()?;
        let (mut upkeep, mut body) = (self.upkeep.borrow_mut(), self.body.borrow_mut());
        if !is_saving {
            return upkeep.poll(task, *body);
        }
        let deliveries = upkeep.freeze(task, *body)?.into();
        self.snapshot.set(Some(Snapshot::new(task, deliveries, self.process.prepare(task)?)));
        Ok(())
    }

    fn sleep(&self, is_busy: bool, deadline: Option<Instant>) {
        let (task, unparker) = (&self.task, &self.process.control.unparkers[0]);
        let is_busy = is_busy || self.wants_snapshot.get() || self.upkeep.borrow().is_busy();
        self.reporter.borrow_mut().publish(task);
        let wait = async {
            match deadline.into_iter().chain(task.deadline()).min() {
                _ if is_busy => {}
                Some(deadline) => {
                    drop(tokio::time::timeout_at(deadline, unparker.unparked()).await)
                }
                None => unparker.unparked().await,
            }
            let now = Instant::now();
            // Yielding makes tokio poll for I/O, so that no input with data is still waiting.
            tokio::task::yield_now().await;
            now
        };
        let activity = if is_busy { Activity::Computing } else { Activity::Waiting };
        let now = task.recorder().during(activity, || task.runtime().block_on(wait));
        task.set_woken(self.process.splits.woken(), now);
        let is_due =
            unparker.take_advance_request() || task.deadline().is_some_and(|due| due <= now);
        self.activity.update(|count| count + u64::from(is_due));
        if !is_busy {
            self.reporter.borrow_mut().publish(task);
        }
    }

    fn watermark_of(&self, split: &Split) -> Option<i64> {
        self.task.inputs()[split.input].watermark.get()
    }

    fn activity(&self) -> u64 {
        self.activity.get()
    }

    fn start_snapshot(&self) {
        self.wants_snapshot.set(true);
    }

    fn take_snapshot(&self) -> Option<Snapshot> {
        self.snapshot.take()
    }

    fn has_taken_last_snapshot(&self) -> bool {
        false
    }

    fn close(&self, has_ended: bool) -> Flow {
        if self.task.starts_draining(self.task.failed_at()) {
            let _halted = self.call(Trigger::Tick);
        }
        self.reporter.borrow_mut().publish(&self.task);
        self.process.close_writers(&self.task, has_ended)
    }
}
