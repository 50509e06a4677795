//! Tells the metrics what a task knows of the inputs and of event time.

use std::sync::Arc;
use std::time::Instant;

use crate::graph::Timing;
use crate::metrics::{InputReport, InputState, Recorder, TimeReport};
use crate::protocol::{Duty, Input, InputKind, Phase, Task};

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
        let name = |origin| match task.input_of_origin(origin) {
            Some(input) => Arc::clone(&task.inputs()[input].name),
            None => Arc::from(task.graph().nodes[origin].input_name()),
        };
        for &id in &self.timed {
            let node = task.node(id);
            let skew = node.skew.get().map(|skew| skew.naming(name(skew.slowest)));
            let time =
                TimeReport { watermark: node.progress.get().watermark, due: node.due.get(), skew };
            task.recorder().report().times.insert(id, time);
        }
    }

    /// The splits of a source count as one input.
    pub fn publish_inputs(recorder: &Recorder, inputs: &[Input]) {
        let (mut report, now) = (recorder.report(), Instant::now());
        report.at = Some(now);
        let is_source =
            |input: &&Input| matches!(input.kind, InputKind::Whole | InputKind::Enumerator { .. });
        let mut phases: Vec<Phase> =
            inputs.iter().take_while(is_source).map(|input| input.phase).collect();
        for (source, split) in inputs.iter().filter_map(|input| Some((input.kind.source()?, input)))
        {
            phases[source] = phases[source].min(split.phase);
        }
        for (index, (input, phase)) in inputs.iter().zip(phases).enumerate() {
            let earlier = report
                .inputs
                .get(index)
                .filter(|it| (it.records, it.volume) == (input.records, input.volume));
            let accepts_clients = input.kind == InputKind::Enumerator { accepts_clients: true };
            let current = InputReport {
                node: input.node,
                name: Arc::clone(&input.name),
                state: match phase {
                    Phase::Suspended | Phase::Ended => InputState::Ended,
                    _ if input.volume.is_connecting => InputState::Connecting,
                    _ => InputState::Reading,
                },
                is_waiting: phase != Phase::Ready,
                heard_at: earlier.map_or(now, |earlier| earlier.heard_at),
                records: input.records,
                volume: input.volume,
                clients: accepts_clients.then_some(input.open_splits),
            };
            match report.inputs.get_mut(index) {
                Some(earlier) => *earlier = current,
                None => report.inputs.push(current),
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
