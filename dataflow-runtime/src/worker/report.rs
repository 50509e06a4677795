//! Tells the metrics what a task knows of the inputs and of event time.

use std::sync::Arc;
use std::time::Instant;

use crate::graph::Timing;
use crate::metrics::{InputReport, InputState, Recorder, StepTime};
use crate::protocol::{Duty, Input, InputKind, Phase, Task};
use crate::time::Motion;

pub(crate) struct Reporter {
    /// The nodes of its task that give records event time, or wait for it.
    timed: Vec<usize>,
    /// Whether it also reports the inputs, and traces the records that are dropped.
    is_main: bool,
    /// For each node, how many of its late and bad records have been traced.
    traced: Vec<u64>,
}

impl Reporter {
    pub fn new(task: &Task<'_>, is_main: bool) -> Self {
        let (mut has_time, mut timed) = (Vec::new(), Vec::new());
        for node in &task.graph().nodes {
            let timing = node.behavior.timing;
            has_time.push(
                timing == Timing::Assigns || node.inputs.iter().any(|&input| has_time[input]),
            );
            let is_here = matches!(task.node(node.id).duty, Duty::Runs | Duty::Merges);
            if has_time[node.id] && timing >= Timing::Assigns && is_here {
                timed.push(node.id);
            }
        }
        Self { timed, is_main, traced: vec![0; has_time.len()] }
    }

    pub fn publish(&mut self, task: &Task<'_>) {
        if self.is_main {
            self.trace_dropped(task);
            Self::publish_inputs(task.recorder(), &task.inputs());
        }
        if !self.timed.is_empty() {
            self.publish_times(task);
        }
    }

    fn publish_times(&self, task: &Task<'_>) {
        let (mut report, now) = (task.recorder().report(), Instant::now());
        for &id in &self.timed {
            let (node, progress) = (task.node(id), task.node(id).progress.get());
            let time = StepTime {
                watermark: progress.watermark_at(tokio::time::Instant::now()),
                due: node.due.get(),
                follows_clock: matches!(
                    progress.motion,
                    Motion::Ticking | Motion::Idle { advances: true, .. }
                ),
                is_idle: matches!(progress.motion, Motion::Idle { .. }),
            };
            // A step that has not been advanced since still has the time of then.
            if report.times.get(&id).is_none_or(|(earlier, _)| *earlier != time) {
                report.times.insert(id, (time, now));
            }
            if task.worker() == 0 {
                report.origins.entry(id).or_default().clone_from(&node.origin_times.borrow());
            }
        }
    }

    pub fn publish_inputs(recorder: &Recorder, inputs: &[Input]) {
        let (mut report, now) = (recorder.report(), Instant::now());
        report.at = Some(now);
        report.inputs.resize(inputs.len(), None);
        // A source is as ready as the readiest of its splits.
        let is_source =
            |input: &&Input| matches!(input.kind, InputKind::Whole | InputKind::Enumerator { .. });
        let mut phases: Vec<Phase> =
            inputs.iter().take_while(is_source).map(|input| input.phase).collect();
        for (source, split) in inputs.iter().filter_map(|input| Some((input.kind.source()?, input)))
        {
            phases[source] = phases[source].min(split.phase);
        }
        for (index, (input, known)) in inputs.iter().zip(&mut report.inputs).enumerate() {
            match phases.get(index) {
                None if input.phase == Phase::Ended => *known = None,
                phase => update(known, input, *phase.unwrap_or(&input.phase), now),
            }
        }
    }

    fn trace_dropped(&mut self, task: &Task<'_>) {
        let (graph, recorders) = (task.graph(), &task.control().registry.recorders);
        for node in &graph.nodes {
            let counters = recorders.iter().map(|recorder| &recorder.counters[node.id]);
            let late: u64 = counters.clone().map(|counters| counters.late.get()).sum();
            let total = late + counters.map(|counters| counters.bad.get()).sum::<u64>();
            let count = total - std::mem::replace(&mut self.traced[node.id], total);
            if count > 0
                && task.control().registry.failed_step() != Some(node.id)
                && !graph.has_side_output(node.id)
            {
                let (step, kind, at) = (node.id, node.kind, node.location());
                let reason = if late > 0 { "late" } else { "bad" };
                tracing::warn!(target: "dataflow", step, kind, at, reason, count, "dropped records");
            }
        }
    }
}

/// It runs for each split in each round, so it copies a name only when that is new.
fn update(known: &mut Option<InputReport>, input: &Input, phase: Phase, now: Instant) {
    let earlier = known.take().filter(|earlier| Arc::ptr_eq(&earlier.name, &input.name));
    let unchanged =
        earlier.as_ref().filter(|it| (it.records, it.volume) == (input.records, input.volume));
    *known = Some(InputReport {
        node: input.node,
        source: input.kind.source(),
        heard_at: unchanged.map_or(now, |earlier| earlier.heard_at),
        name: earlier.map_or_else(|| Arc::clone(&input.name), |earlier| earlier.name),
        state: match phase {
            Phase::Suspended | Phase::Ended => InputState::Ended,
            _ if input.volume.is_connecting => InputState::Connecting,
            _ => InputState::Reading,
        },
        is_waiting: phase != Phase::Ready,
        records: input.records,
        volume: input.volume,
        open_splits: matches!(input.kind, InputKind::Enumerator { .. })
            .then_some(input.open_splits),
        accepts_clients: input.kind == InputKind::Enumerator { accepts_clients: true },
    });
}
