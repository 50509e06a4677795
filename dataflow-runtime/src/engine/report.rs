//! Tells the metrics, once a round, what the worker knows of its inputs and of event time.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::input::{Input, Party, Phase};
use super::{Engine, Intake, Timing, Worker};
use crate::metrics::{InputReport, TimeReport, Volume, has_side_output};
use crate::sources::lines::LineReader;
use crate::{InputState, Role};

pub(super) struct Reporter {
    /// The nodes that give records event time, or wait for it.
    timed: Vec<usize>,
    /// For each node, how many of its late and bad records have been traced.
    traced: Vec<u64>,
}

impl Reporter {
    pub fn new(worker: &Worker) -> Self {
        let (mut has_time, mut timed) = (Vec::new(), Vec::new());
        for (node, state) in worker.graph().nodes.iter().zip(&worker.nodes) {
            let stamps = matches!(node.kind, "timestamps" | "arrival_time");
            has_time.push(stamps || node.inputs.iter().any(|&input| has_time[input]));
            let relays = state.timing == Timing::Passes
                || node.role == Role::Sink
                || matches!(node.kind, "take" | "map_async" | "exchange");
            if has_time[node.id] && !relays {
                timed.push(node.id);
            }
        }
        Self { timed, traced: vec![0; has_time.len()] }
    }

    pub fn publish(&mut self, worker: &Worker) {
        self.trace_dropped(worker);
        let (inputs, now) = (worker.inputs.borrow(), Instant::now());
        let mut report = worker.sheet.report();
        report.at = Some(now);
        let own = inputs.iter().filter(|input| !matches!(input.party, Party::Client { .. }));
        for (index, input) in own.enumerate() {
            if index == report.inputs.len() {
                report.inputs.push(InputReport::new(input.node, input.member, &input.name, now));
            }
            update(&mut report.inputs[index], input, now);
        }
        let name = |origin| match worker.input_of_origin(origin) {
            Some(input) => Arc::from(inputs[input].name.as_str()),
            None => Arc::from(worker.graph().nodes[origin].input_name()),
        };
        report.times.clear();
        report.times.extend(self.timed.iter().map(|&node| {
            let state = &worker.nodes[node];
            let spread = state.spread.get().map(|spread| spread.naming(name(spread.slowest)));
            TimeReport {
                node,
                watermark: state.progress.get().watermark,
                due: state.due.get(),
                spread,
            }
        }));
    }

    fn trace_dropped(&mut self, worker: &Worker) {
        let graph = worker.graph();
        for node in &graph.nodes {
            let counters =
                worker.control.ledger.sheets.iter().map(|sheet| &sheet.counters[node.id]);
            let late: u64 = counters.clone().map(|counters| counters.late.get()).sum();
            let total = late + counters.map(|counters| counters.bad.get()).sum::<u64>();
            let traced = &mut self.traced[node.id];
            let count = total - std::mem::replace(traced, total);
            let has_failed = worker.failed_at.get() == Some(node.id);
            if count > 0 && !has_failed && !has_side_output(graph, node.id) {
                let (step, kind, at) = (node.id, node.kind, node.location());
                let reason = if late > 0 { "late" } else { "bad" };
                tracing::warn!(target: "dataflow", step, kind, at, reason, count, "dropped records");
            }
        }
    }
}

fn update(report: &mut InputReport, input: &Input, now: Instant) {
    if report.volume != input.volume {
        (report.volume, report.heard_at) = (input.volume, now);
    }
    report.is_waiting = matches!(input.phase, Phase::Waiting | Phase::Behind);
    report.state = match input.phase {
        Phase::Suspended | Phase::Ended => InputState::Ended,
        _ if input.is_connecting => InputState::Connecting,
        _ => InputState::Reading,
    };
    if !input.partitions.read.is_empty() {
        report.clients = None;
        return;
    }
    if let Party::Listener { clients } = input.party {
        report.clients = Some(clients);
    }
}

impl Engine<'_> {
    /// Notes what an input has yielded. A client's records are its listener's.
    pub fn note_volume(&self, index: usize, records: u64) {
        let party = self.worker.inputs.borrow()[index].party;
        let owner = if let Party::Client { listener } = party { listener } else { index };
        let input = &mut self.worker.inputs.borrow_mut()[owner];
        input.volume.records += records;
        match self.intakes.get(index) {
            Some(Intake::Lines(reader)) if party == Party::Alone => input.note_reader(reader),
            #[cfg(feature = "kafka")]
            Some(Intake::Topic(_)) | None => {}
            _ => input.is_connecting = false,
        }
    }
}

impl Input {
    pub fn note_reader(&mut self, reader: &LineReader) {
        self.is_connecting = reader.is_connecting();
        note_bytes(&mut self.volume, reader.bytes_read(), reader.path());
        #[cfg(feature = "checkpoint")]
        if let Some(bookmark) = reader.bookmark().filter(|at| at.lines_read >= self.resumes_after) {
            self.bookmark = Some(bookmark);
        }
    }
}

/// Asks for a file's length only when it is opened, has grown or has been replaced.
fn note_bytes(volume: &mut Volume, bytes: u64, path: Option<&Path>) {
    let before = volume.bytes.replace(bytes);
    if before.is_none_or(|before| bytes < before) || volume.size.is_some_and(|size| size < bytes) {
        let file = path.and_then(|path| path.metadata().ok()).filter(|file| file.is_file());
        volume.size = file.map(|file| file.len().max(bytes));
    }
}
