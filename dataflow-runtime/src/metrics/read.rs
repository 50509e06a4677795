//! Adds the workers' recorders up to [`Metrics`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::registry::Report;
use super::stopwatch::Stopwatch;
use super::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, InputState, JobState, Metrics,
    Recorder, Registry, Skew, StepMetrics, TimeReport, WorkerMetrics,
};
use crate::graph::{Graph, Role, Timing};
use crate::sys::lock;
use crate::text::secrets::public_address;
use crate::time::{BEGINNING, END};

const IDLE_AFTER: Duration = Duration::from_secs(1);

/// A copy of one worker's recorder.
struct Reading {
    counts: Vec<Counts>,
    stopwatch: Stopwatch,
    report: Report,
}

#[derive(Clone, Copy)]
struct Counts {
    records_in: u64,
    records_out: u64,
    late: u64,
    bad: u64,
}

impl Registry {
    pub fn read(&self, graph: &Graph) -> Metrics {
        let (state, now) = self.ended.get().copied().unwrap_or((JobState::Running, Instant::now()));
        let readings: Vec<_> =
            self.recorders.iter().map(|recorder| read(recorder, graph, now)).collect();
        let unexplained = || Failure { step: None, message: "the job failed".to_owned() };
        let failure = (state == JobState::Failed)
            .then(|| self.failure.get().cloned().unwrap_or_else(unexplained));
        Metrics {
            id: self.id.clone(),
            name: graph.name.clone(),
            state,
            failure,
            elapsed: now - self.started,
            steps: steps(graph, &readings, self.failed_step()),
            inputs: inputs(&readings, state, now),
            workers: readings.iter().map(|reading| worker(&reading.stopwatch)).collect(),
            checkpoint: lock(&self.checkpoint)
                .map(|(checkpoint, at)| CheckpointMetrics { age: now - at, ..checkpoint }),
        }
    }
}

fn read(recorder: &Recorder, graph: &Graph, now: Instant) -> Reading {
    let mut counts: Vec<Counts> = Vec::with_capacity(graph.nodes.len());
    for (node, counters) in graph.nodes.iter().zip(&recorder.counters) {
        let inputs = node.inputs.iter().map(|&input| counts[input]);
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
        let (late, bad) = (counters.late.get(), counters.bad.get());
        counts.push(Counts { records_in, records_out, late, bad });
    }
    let mut stopwatch = lock(&recorder.stopwatch).clone();
    stopwatch.book(now);
    Reading { counts, stopwatch, report: recorder.report().clone() }
}

fn steps(graph: &Graph, readings: &[Reading], failed: Option<usize>) -> Vec<StepMetrics> {
    let steps = graph.nodes.iter().zip(event_times(graph, readings)).map(|(node, event_time)| {
        let counts = readings.iter().map(|reading| reading.counts[node.id]);
        let total = |of: fn(Counts) -> u64| counts.clone().map(of).fold(0, u64::saturating_add);
        let (late, bad) = (total(|counts| counts.late), total(|counts| counts.bad));
        let handled = |counts: Counts| match node.role {
            Role::Source => counts.records_out,
            _ => counts.records_in,
        };
        // The bad record that fails a job is in its error.
        let lost = late + if failed == Some(node.id) { bad.saturating_sub(1) } else { bad };
        StepMetrics {
            kind: node.kind,
            text: node.redacted.clone(),
            role: node.role,
            element_type: node.element_type.clone(),
            location: node.location(),
            flow: node.flow.map(|call| graph.flows[call].name),
            inputs: node.inputs.clone(),
            records_in: total(|counts| counts.records_in),
            records_out: total(|counts| counts.records_out),
            records_by_worker: counts.clone().map(handled).collect(),
            late,
            bad,
            dropped: if graph.has_side_output(node.id) { 0 } else { lost },
            blocked: readings.iter().map(|reading| reading.stopwatch.blocked[node.id]).sum(),
            event_time,
        }
    });
    steps.collect()
}

/// One for each node. What holds a `timestamps` step back, holds back the steps after it.
fn event_times(graph: &Graph, readings: &[Reading]) -> Vec<Option<EventTime>> {
    let mut reports: Vec<Vec<&TimeReport>> = vec![Vec::new(); graph.nodes.len()];
    for (&node, report) in readings.iter().flat_map(|reading| &reading.report.times) {
        reports[node].push(report);
    }
    let mut skews: Vec<Option<Skew<Arc<str>>>> = Vec::new();
    let times = graph.nodes.iter().zip(reports).map(|(node, reports)| {
        let own = reports.iter().filter_map(|report| report.skew.clone());
        let inherited = node.inputs.iter().filter_map(|&input| skews[input].clone());
        let skew = match node.behavior.timing {
            Timing::Assigns => own.reduce(Skew::merge),
            _ => inherited.reduce(Skew::merge),
        };
        skews.push(skew.clone());
        let watermark = reports.iter().map(|report| report.watermark).min()?;
        (watermark != END).then(|| EventTime {
            watermark: Some(watermark).filter(|&watermark| watermark != BEGINNING),
            due: reports.iter().filter_map(|report| report.due).min(),
            held_by: skew.as_ref().map(|skew| public_address(&skew.slowest)),
            behind: skew.and_then(|skew| skew.width()),
        })
    });
    times.collect()
}

/// Worker 0 reports them all.
fn inputs(readings: &[Reading], job: JobState, now: Instant) -> Vec<InputMetrics> {
    let Reading { report, stopwatch, .. } = &readings[0];
    // A worker that is held up has not looked, so it does not know that an input is silent.
    let looked = if stopwatch.activity == Activity::Waiting { Some(now) } else { report.at };
    let inputs = report.inputs.iter().map(|input| {
        let silence = looked.filter(|_| input.is_waiting).map(|looked| looked - input.heard_at);
        InputMetrics {
            step: input.node,
            name: public_address(&input.name),
            state: match input.state {
                _ if job != JobState::Running => InputState::Ended,
                InputState::Reading if silence >= Some(IDLE_AFTER) => InputState::Idle,
                state => state,
            },
            records: input.records,
            bytes: input.volume.bytes,
            size: input.volume.size,
            clients: input.clients,
        }
    });
    inputs.collect()
}

fn worker(stopwatch: &Stopwatch) -> WorkerMetrics {
    let &Stopwatch { activity, waiting, computing, .. } = stopwatch;
    WorkerMetrics { activity, waiting, computing, blocked: stopwatch.blocked.iter().sum() }
}
