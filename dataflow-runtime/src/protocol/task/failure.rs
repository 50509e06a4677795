//! Turns the errors and panics of a task's steps into the job's one error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dataflow_core::{BadRecord, BoxError, Ending, Error, ErrorKind};

use super::{Duty, Task};
use crate::graph::Timing;
use crate::protocol::{Call, Flow, Halt};

/// Unwinds the job's closure, for an error where none can be returned.
pub(crate) struct Unwinding {
    pub node: usize,
    pub error: Error,
}

impl Task<'_> {
    /// Runs `call` on the job's closure, and turns a panic into the job's error.
    pub fn run(&self, call: &Call<'_>, body: impl FnOnce() -> Flow) -> Flow {
        if self.control.is_cancelled() {
            return Err(Halt::Job);
        }
        let _service = self.control.service.as_ref().map(|service| service.runtime.enter());
        catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
            let panic = match panic.downcast::<Unwinding>() {
                Ok(unwinding) => return Err(self.fail(unwinding.node, unwinding.error)),
                Err(panic) => panic,
            };
            Err(call.fail(self.blamed.take(), "a panic", Error::panicked("panicked", &*panic)))
        })?;
        // Some operators write as they are dropped, too late to halt the closure.
        if self.is_halted.get() { Err(Halt::Job) } else { Ok(()) }
    }

    /// Makes `error` the job's, unless it has failed already.
    #[cold]
    pub fn fail(&self, node: impl Into<Option<usize>>, error: Error) -> Halt {
        let (node, registry) = (node.into(), &self.control.registry);
        self.is_halted.set(true);
        if error.is_quiet() {
            return Halt::Job;
        }
        match error.is_private() {
            true => registry.note_private_failure(node, "an error", None),
            false => registry.note_failure(node, error.message().to_owned()),
        }
        self.control.end(Ending::Failed);
        self.failure.borrow_mut().get_or_insert_with(|| {
            self.failed_at.set(node);
            node.iter().fold(error, |error, &node| self.graph().nodes[node].blame(error))
        });
        Halt::Job
    }

    /// Fails the job over a bad record. The metrics show `what` happened and where it came from.
    #[cold]
    pub fn fail_over(
        &self,
        node: usize,
        what: &str,
        record: BadRecord,
        source: Option<BoxError>,
    ) -> Halt {
        self.control.registry.note_private_failure(Some(node), what, Some(&record));
        self.fail(node, Error::new(ErrorKind::BadRecord, record).with_source(source).private())
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted.get()
    }

    /// Whether a tick is now to let the records before the failure of a step out of the `map_async`
    /// steps that follow it.
    pub fn starts_draining(&self, failed: Option<usize>) -> bool {
        let Some(failed) = failed else { return false };
        // A window or join before the failure would send more records after the bad one.
        let before = &self.graph().nodes[..=failed];
        let may_emit = before.iter().any(|node| {
            node.behavior.timing == Timing::Originates && self.node(node.id).duty == Duty::Runs
        });
        let drains = !may_emit && !self.in_flight().origins().is_empty();
        if drains {
            self.failed_at.set(Some(failed));
        }
        drains
    }

    pub fn failed_at(&self) -> Option<usize> {
        self.failed_at.get()
    }

    pub fn take_failure(&self) -> Option<Error> {
        self.failure.take()
    }

    /// Names the step that is panicking, unless one that it has called is named already.
    #[inline]
    pub fn blame(&self, node: usize) {
        self.blamed.update(|blamed| blamed.or(Some(node)));
    }
}
