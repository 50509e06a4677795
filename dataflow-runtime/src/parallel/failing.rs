//! How the workers end after a failure, so that just the records before it reach the sinks.

use dataflow_core::Error;

use super::epochs::Time;
use super::message::TaskFailure;
use super::pipeline::{Pipeline, Stage};
use crate::protocol::{Flow, Halt, Trigger};

impl Pipeline<'_, '_> {
    /// Tells every worker that a stage has halted. It does nothing from now on but let epochs pass.
    pub fn fail(&self, stage: usize) {
        let Stage { task, has_failed, .. } = &self.stages[stage];
        if !has_failed.replace(true) {
            let (at, node) = (self.position(stage), task.failed_at());
            self.drain_async_steps(stage, &at, node);
            let _has_failed_already = task.flush();
            self.send_part(
                stage,
                Some(TaskFailure::new(at, node, task.take_failure(), self.process.index)),
            );
        }
    }

    pub fn learn_of(&self, failure: TaskFailure) {
        self.cutoff.replace(self.cutoff.take().into_iter().chain([failure.cutoff()]).min());
        if self.failure.borrow().as_ref().is_none_or(|known| failure.precedes(known)) {
            self.failure.replace(Some(failure));
        }
    }

    /// Lets a stage finish, if it has been fed all that comes before a failure and `frontier`.
    pub fn finish_before_failure(&self, stage: usize, frontier: &Time) {
        let failure = self.failure.borrow().clone().filter(|it| it.cutoff() <= *frontier);
        let is_due =
            |it: &TaskFailure| it.at.epoch == self.stages[stage].epoch.get() && self.is_live(stage);
        if let Some(failure) = failure.filter(is_due) {
            self.drain_async_steps(stage, &failure.at, failure.node);
            let _has_failed_already = self.stages[stage].task.flush();
        }
    }

    fn drain_async_steps(&self, stage: usize, at: &Time, failed: Option<usize>) {
        if self.stages[stage].task.starts_draining(failed) {
            self.enter_rank(stage, at.epoch, &[&at.rank[..], &[stage as u64]].concat());
            let _halted = self.call(stage, Trigger::Tick, None);
            self.stages[stage].has_failed.set(true);
        }
    }

    /// Whether a stage is still to do what it would do at this time.
    pub fn is_live(&self, stage: usize) -> bool {
        !self.stages[stage].has_failed.get()
            && self.cutoff.borrow().as_ref().is_none_or(|cutoff| self.position(stage) < *cutoff)
    }

    /// Fails if this worker is to leave.
    pub fn check_alive(&self) -> Flow {
        let completed = self.last_stage().frontier.borrow();
        let has_delivered =
            self.cutoff.borrow().as_ref().is_some_and(|cutoff| *cutoff <= *completed);
        let is_over = self.process.control.is_cancelled()
            || self.abort.is_raised()
            || self.worker == 0 && has_delivered;
        if is_over { Err(Halt::Job) } else { Ok(()) }
    }

    /// Why the job has failed, if this worker is the one to say.
    pub fn take_error(&self) -> Option<Error> {
        let passed_on = self.failure.take().filter(|_| self.worker == 0);
        let passed_on = passed_on.and_then(|failure| failure.take_error());
        passed_on.or_else(|| self.stages.iter().find_map(|stage| stage.task.take_failure()))
    }
}
