//! How an operator learns the time of its input, and passes it on.

use std::time::Duration;

use crate::graph::Timing;
use crate::protocol::Step;
use crate::state::{Format1, Outcome, Persist, StateVisitor};
use crate::time::{AFTER_INPUT, BEGINNING, Motion, Progress, has_passed};

/// Whether another step's late records come to `step`, with the watermarks of their own sources.
fn follows_late_stream(step: Step<'_>) -> bool {
    let graph = step.task().graph();
    let nearest = graph.nearest_upstream(step.id, |node, _| {
        graph.is_late_stream(node)
            || matches!(node.behavior.timing, Timing::Assigns | Timing::Originates)
    });
    nearest.iter().any(|&id| graph.is_late_stream(&graph.nodes[id]))
}

/// The event time of an operator that holds state until a watermark passes.
pub(crate) struct Clock {
    /// Everything up to this has been emitted. It never falls.
    pub watermark: i64,
    input: Progress,
    /// Found out at the first advance.
    follows_late_stream: Option<bool>,
}

impl Default for Clock {
    fn default() -> Self {
        Self { watermark: BEGINNING, input: Progress::START, follows_late_stream: None }
    }
}

impl Clock {
    /// Catches up with the input, and returns the watermark.
    pub fn advance(&mut self, step: Step<'_>) -> i64 {
        self.input = step.input_progress();
        // A step's results are in one order, but its late records are not.
        self.input.sole &=
            !*self.follows_late_stream.get_or_insert_with(|| follows_late_stream(step));
        let input = self.input.watermark_at(step.task().now());
        // The last two times leave together: a checkpoint's floor cannot lie between them.
        self.watermark = self.watermark.max(input - i64::from(input == AFTER_INPUT));
        self.watermark
    }

    /// See [`Progress::sole`].
    #[inline]
    pub fn input_is_sole(&self) -> bool {
        self.input.sole
    }

    /// Whether `time` has passed for a record with this watermark of its own.
    #[inline(always)]
    pub fn has_passed(&self, own_watermark: i64, time: i64) -> bool {
        has_passed(self.watermark.max(own_watermark), time)
    }

    /// Tells the next steps that everything up to the watermark has been emitted. `due` is the
    /// watermark at which the operator next has something to do.
    pub fn publish(&self, step: Step<'_>, due: Option<i64>, sole: bool) {
        let now = step.task().now();
        let mut output = Progress { watermark: self.watermark, sole, ..self.input };
        match (self.input.motion, due) {
            (Motion::Idle { advances: true, .. } | Motion::Ticking, Some(due)) => {
                // Results are still to come, so the next steps must wait for them.
                output.motion = Motion::Ticking;
                let wait = Duration::from_millis(
                    due.saturating_sub(self.input.watermark_at(now)).max(1).unsigned_abs(),
                );
                now.checked_add(wait)
                    .into_iter()
                    .for_each(|deadline| step.task().wake_at(deadline));
            }
            (Motion::Idle { advances: true, .. }, None) => output.watermark = self.input.watermark,
            _ => {}
        }
        step.task().node(step.id).due.set(due);
        step.publish(output);
    }
}

impl Persist for Clock {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.highest(&mut self.watermark)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.highest(&mut self.watermark)
    }
}
