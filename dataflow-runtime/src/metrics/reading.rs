//! A copy of one worker's figures, which may be sent to another process.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Activity, Recorder, StepTime};
use crate::graph::{Graph, Role};
use crate::sys::lock;
use crate::time::{AFTER_INPUT, BEGINNING};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reading {
    /// One for each node.
    pub steps: Vec<StepReading>,
    #[serde(with = "SentActivity")]
    pub activity: Activity,
    pub waiting: Duration,
    pub computing: Duration,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct StepReading {
    pub records_in: u64,
    pub records_out: u64,
    pub late: u64,
    pub bad: u64,
    pub blocked: Duration,
    pub time: Option<StepTime>,
}

/// Keeps serde out of the public interface of [`Activity`].
#[derive(Serialize, Deserialize)]
#[serde(remote = "Activity")]
enum SentActivity {
    Waiting,
    Computing,
    Blocked(usize),
}

impl Reading {
    pub fn of(recorder: &Recorder, graph: &Graph, now: Instant) -> Self {
        let mut stopwatch = lock(&recorder.stopwatch).clone();
        stopwatch.book(now);
        let times = recorder.report().times.clone();
        let mut steps: Vec<StepReading> = Vec::with_capacity(graph.nodes.len());
        for (node, counters) in graph.nodes.iter().zip(&recorder.counters) {
            let inputs = node.inputs.iter().map(|&input| steps[input]);
            let records_in = match node.role {
                Role::SideOutput => inputs.map(|input| input.late + input.bad).sum(),
                // Its input may go on for another branch, once it has had its fill.
                _ if node.behavior.stops_early => counters.emitted.get(),
                _ => inputs.map(|input| input.records_out).fold(0, u64::saturating_add),
            };
            let records_out = match node.role {
                Role::Sink => 0,
                Role::Source => counters.emitted.get(),
                _ if node.behavior.counts => counters.emitted.get(),
                _ => records_in.saturating_sub(counters.bad.get()),
            };
            steps.push(StepReading {
                records_in,
                records_out,
                late: counters.late.get(),
                bad: counters.bad.get(),
                blocked: stopwatch.blocked[node.id],
                time: times.get(&node.id).map(|&(time, since)| time.after(now - since)),
            });
        }
        let (activity, waiting) = (stopwatch.activity, stopwatch.waiting);
        Self { steps, activity, waiting, computing: stopwatch.computing }
    }

    /// That of a worker whose process has sent none yet.
    pub fn empty(graph: &Graph) -> Self {
        Self {
            steps: vec![StepReading::default(); graph.nodes.len()],
            activity: Activity::Waiting,
            waiting: Duration::ZERO,
            computing: Duration::ZERO,
        }
    }
}

impl StepTime {
    /// A worker sleeps until its step is due, so the wall clock's part is added here.
    fn after(self, elapsed: Duration) -> Self {
        if !self.follows_clock || self.watermark == BEGINNING {
            return self;
        }
        let moved = self.watermark.saturating_add(elapsed.as_millis() as i64);
        Self { watermark: moved.min(self.due.unwrap_or(AFTER_INPUT)).max(self.watermark), ..self }
    }
}
