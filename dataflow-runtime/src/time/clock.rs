//! How an operator learns the time of its input, and passes it on.

use std::time::Duration;

use tokio::time::Instant;

use super::{BEGINNING, Motion, Progress};
use crate::engine::Timing;
use crate::wiring::Step;

impl Step<'_> {
    /// The progress of this node's inputs, which have been advanced before it.
    pub(crate) fn input_progress(self) -> Progress {
        let nodes = &self.worker().nodes;
        let inputs = nodes[self.id].clocks.iter().map(|&clock| nodes[clock].progress.get());
        let progress = inputs.reduce(Progress::merge).unwrap_or(Progress::ENDED);
        if self.worker().is_primed.get() {
            progress
        } else {
            Progress { sole: progress.sole, ..Progress::START }
        }
    }

    /// Whether another step's late records come here, with the watermarks of their own sources.
    fn follows_late_stream(self) -> bool {
        let (graph, states) = (self.worker().graph(), &self.worker().nodes);
        let nearest = graph.nearest_upstream(self.id, |node, _| {
            matches!(node.kind, "late" | "timestamps" | "arrival_time")
                || states[node.id].timing == Timing::Originates
        });
        nearest.iter().any(|&id| graph.nodes[id].kind == "late")
    }

    pub(crate) fn publish(self, progress: Progress) {
        self.worker().nodes[self.id].progress.set(Progress { clear_at: None, ..progress });
    }

    /// After publishing, says by which watermark all that this step holds is out: `None` if it
    /// holds nothing. A source acknowledges its records by this.
    pub(crate) fn holds_until(self, watermark: Option<i64>) {
        let clear_at = Some(watermark.unwrap_or(BEGINNING));
        self.worker().nodes[self.id].progress.update(|progress| Progress { clear_at, ..progress });
    }

    /// Has the job advanced at `deadline`, though no record arrives.
    pub(crate) fn wake_at(self, deadline: Instant) {
        let earliest = &self.worker().deadline;
        earliest.set(Some(earliest.get().map_or(deadline, |other| other.min(deadline))));
    }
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
            !*self.follows_late_stream.get_or_insert_with(|| step.follows_late_stream());
        self.watermark = self.watermark.max(self.input.watermark_at(step.worker().now.get()));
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
        super::has_passed(self.watermark.max(own_watermark), time)
    }

    /// Tells the next steps that everything up to the watermark has been emitted. `due` is the
    /// watermark at which the operator next has something to do.
    pub fn publish(&self, step: Step<'_>, due: Option<i64>, sole: bool) {
        let now = step.worker().now.get();
        let mut output = Progress { watermark: self.watermark, sole, ..self.input };
        match (self.input.motion, due) {
            (Motion::Idle { advances: true, .. } | Motion::Ticking, Some(due)) => {
                // Results are still to come, so the next steps must wait for them.
                output.motion = Motion::Ticking;
                let wait = Duration::from_millis(
                    due.saturating_sub(self.input.watermark_at(now)).max(1).unsigned_abs(),
                );
                now.checked_add(wait).into_iter().for_each(|deadline| step.wake_at(deadline));
            }
            (Motion::Idle { advances: true, .. }, None) => output.watermark = self.input.watermark,
            _ => {}
        }
        step.worker().nodes[step.id].due.set(due);
        step.publish(output);
    }
}
