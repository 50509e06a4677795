//! Adds the workers' sheets up to [`Metrics`].

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ledger::{Report, locked};
use super::stopwatch::Stopwatch;
use super::{
    Activity, CheckpointMetrics, EventTime, Failure, InputMetrics, InputState, JobState, Ledger,
    Metrics, Sheet, Spread, StepMetrics, TimeReport, WorkerMetrics,
};
use crate::secrets::public_address;
use crate::time::{BEGINNING, END};
use crate::{Graph, Role};

const IDLE_AFTER: Duration = Duration::from_secs(1);

/// A copy of one worker's sheet.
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

impl Ledger {
    pub fn read(&self, graph: &Graph) -> Metrics {
        let (state, now) = self.ended.get().copied().unwrap_or((JobState::Running, Instant::now()));
        let readings: Vec<_> = self.sheets.iter().map(|sheet| read(sheet, graph, now)).collect();
        let unexplained = || Failure { step: None, message: "the job failed".to_owned() };
        let failure = (state == JobState::Failed)
            .then(|| self.failure.get().cloned().unwrap_or_else(unexplained));
        Metrics {
            id: self.id.clone(),
            name: graph.name.clone(),
            state,
            failure,
            elapsed: now - self.started,
            steps: steps(graph, &readings, self.failure.get().and_then(|failure| failure.step)),
            inputs: inputs(&readings, state, now),
            workers: readings.iter().map(|reading| worker(&reading.stopwatch)).collect(),
            checkpoint: locked(&self.checkpoint)
                .map(|(checkpoint, at)| CheckpointMetrics { age: now - at, ..checkpoint }),
        }
    }
}

fn read(sheet: &Sheet, graph: &Graph, now: Instant) -> Reading {
    let mut counts: Vec<Counts> = Vec::with_capacity(graph.nodes.len());
    for (node, counters) in graph.nodes.iter().zip(&sheet.counters) {
        let inputs = node.inputs.iter().map(|&input| counts[input]);
        let records_in = match node.role {
            Role::SideOutput => inputs.map(|input| input.late + input.bad).sum(),
            // Its input may go on for another branch, once it has had its fill.
            _ if node.kind == "take" => counters.emitted.get(),
            _ => inputs.map(|input| input.records_out).fold(0, u64::saturating_add),
        };
        let records_out = match node.role {
            Role::Sink => 0,
            Role::Source => counters.emitted.get(),
            _ if node.counts => counters.emitted.get(),
            _ => records_in.saturating_sub(counters.bad.get()),
        };
        let (late, bad) = (counters.late.get(), counters.bad.get());
        counts.push(Counts { records_in, records_out, late, bad });
    }
    let mut stopwatch = locked(&sheet.stopwatch).clone();
    stopwatch.book(now);
    Reading { counts, stopwatch, report: sheet.report().clone() }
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
            inputs: node.inputs.clone(),
            records_in: total(|counts| counts.records_in),
            records_out: total(|counts| counts.records_out),
            records_by_worker: counts.clone().map(handled).collect(),
            late,
            bad,
            dropped: if has_side_output(graph, node.id) { 0 } else { lost },
            blocked: readings.iter().map(|reading| reading.stopwatch.blocked[node.id]).sum(),
            event_time,
        }
    });
    steps.collect()
}

/// Whether a node's late or bad records have a stream of their own, which is then the next node.
pub(crate) fn has_side_output(graph: &Graph, node: usize) -> bool {
    graph.nodes.get(node + 1).is_some_and(|next| next.role == Role::SideOutput)
}

/// One for each node. What holds a `timestamps` step back, holds back the steps after it.
fn event_times(graph: &Graph, readings: &[Reading]) -> Vec<Option<EventTime>> {
    let mut reports: Vec<Vec<&TimeReport>> = vec![Vec::new(); graph.nodes.len()];
    for report in readings.iter().flat_map(|reading| &reading.report.times) {
        reports[report.node].push(report);
    }
    let mut spreads: Vec<Option<Spread<Arc<str>>>> = Vec::new();
    let times = graph.nodes.iter().zip(reports).map(|(node, reports)| {
        let own = reports.iter().filter_map(|report| report.spread.clone());
        let inherited = node.inputs.iter().filter_map(|&input| spreads[input].clone());
        let spread = match node.kind {
            "timestamps" | "arrival_time" => own.reduce(Spread::merge),
            _ => inherited.reduce(Spread::merge),
        };
        spreads.push(spread.clone());
        let watermark = reports.iter().map(|report| report.watermark).min()?;
        (watermark != END).then(|| EventTime {
            watermark: Some(watermark).filter(|&watermark| watermark != BEGINNING),
            due: reports.iter().filter_map(|report| report.due).min(),
            held_by: spread.as_ref().map(|spread| public_address(&spread.slowest)),
            behind: spread.and_then(|spread| spread.width()),
        })
    });
    times.collect()
}

/// Several workers may each read a part of one input.
fn inputs(readings: &[Reading], job: JobState, now: Instant) -> Vec<InputMetrics> {
    let mut inputs = BTreeMap::new();
    for Reading { report, stopwatch, .. } in readings {
        // A worker that is held up has not looked, so it does not know that an input is silent.
        let looked = if stopwatch.activity == Activity::Waiting { Some(now) } else { report.at };
        for part in &report.inputs {
            let silence = looked.filter(|_| part.is_waiting).map(|looked| looked - part.heard_at);
            let state = match part.state {
                _ if job != JobState::Running => InputState::Ended,
                InputState::Reading if silence >= Some(IDLE_AFTER) => InputState::Idle,
                state => state,
            };
            let input = inputs.entry((part.node, part.round)).or_insert_with(|| InputMetrics {
                step: part.node,
                name: public_address(&part.name),
                state,
                records: 0,
                bytes: None,
                size: None,
                clients: None,
            });
            input.state = input.state.min(state);
            input.records += part.volume.records;
            input.bytes = input.bytes.into_iter().chain(part.volume.bytes).reduce(|a, b| a + b);
            input.size = input.size.max(part.volume.size);
            input.clients = input.clients.max(part.clients);
        }
    }
    inputs.into_values().collect()
}

fn worker(stopwatch: &Stopwatch) -> WorkerMetrics {
    let &Stopwatch { activity, waiting, computing, .. } = stopwatch;
    WorkerMetrics { activity, waiting, computing, blocked: stopwatch.blocked.iter().sum() }
}
