//! What a task does for its steps' state between batches: it encodes the snapshot that is being
//! taken, and keeps to the memory budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dataflow_core::Ending;

use crate::protocol::{Body, Flow, Task};
use crate::state::{Archive, Backend, Groups, StepSnapshot};

/// How long a task encodes before it takes another batch.
const SLICE: Duration = Duration::from_millis(1);

/// State is weighed at most so often, and less often if that takes long.
const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(5);

/// Has a task's snapshot written, and delivered to the coordinator.
pub(super) type HandOver = Box<dyn FnMut(Vec<StepSnapshot>)>;

/// `Default` is that of a job without `#![checkpoint]`.
#[derive(Default)]
pub(crate) struct Upkeep(Option<Active>);

struct Active {
    backend: Arc<Backend>,
    /// The nodes that this task saves, each with its key groups.
    steps: Vec<(usize, Groups)>,
    hand_over: Option<HandOver>,
    snapshot: Option<Vec<StepSnapshot>>,
    weigh_at: Instant,
}

impl Upkeep {
    pub(super) fn new(
        backend: Arc<Backend>,
        steps: Vec<(usize, Groups)>,
        hand_over: Option<HandOver>,
    ) -> Self {
        let has_state = !steps.is_empty();
        Self(has_state.then(|| Active {
            backend,
            steps,
            hand_over,
            snapshot: None,
            weigh_at: Instant::now(),
        }))
    }

    /// Whether it has a snapshot to encode, so that its worker must not sleep.
    pub fn is_busy(&self) -> bool {
        self.0.as_ref().is_some_and(|active| active.snapshot.is_some())
    }

    /// Starts a snapshot. Returns whether the coordinator is to wait for a delivery.
    pub fn freeze(&mut self, task: &Task<'_>, body: &mut Body<'_>) -> Flow<bool> {
        let Some(active) = self.0.as_mut().filter(|it| it.hand_over.is_some()) else {
            return Ok(false);
        };
        let steps = active.steps.iter().map(|&(node, groups)| StepSnapshot::new(node, groups));
        active.snapshot = Some(Archive::freeze(&active.backend, steps.collect(), (task, body))?);
        active.sweep(task, body)?;
        // After the last snapshot, the worker's loop ends.
        let is_last = matches!(task.control().ending(), Some(Ending::Finished | Ending::Suspended));
        while is_last && active.snapshot.is_some() {
            active.sweep(task, body)?;
        }
        Ok(true)
    }

    /// Does what is due.
    #[inline]
    pub fn poll(&mut self, task: &Task<'_>, body: &mut Body<'_>) -> Flow {
        let Some(active) = &mut self.0 else { return Ok(()) };
        active.sweep(task, body)?;
        let started = active.backend.has_budget().then(Instant::now);
        if let Some(started) = started.filter(|&now| now >= active.weigh_at) {
            Archive::weigh(&active.backend, (task, body))?;
            active.weigh_at =
                started + BETWEEN_WEIGHINGS.max(20 * started.elapsed().min(SLICE * 5));
        }
        Ok(())
    }
}

impl Active {
    fn sweep(&mut self, task: &Task<'_>, body: &mut Body<'_>) -> Flow {
        let Some(steps) = self.snapshot.take() else { return Ok(()) };
        let steps = Archive::sweep(&self.backend, (steps, Instant::now() + SLICE), (task, body))?;
        match &mut self.hand_over {
            Some(hand_over) if steps.iter().all(StepSnapshot::is_complete) => hand_over(steps),
            _ => self.snapshot = Some(steps),
        }
        Ok(())
    }
}
