//! The stages after an exchange, which take each epoch once their frontier has passed it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::epochs::{Time, release_of};
use super::message::{Reached, Report};
use super::moved::Backing;
use super::pipeline::{Pipeline, Stage};
use super::runs::{Inbox, Run};
use crate::graph::{Graph, Timing};
use crate::protocol::{Duty, Event, Phase, ReadReport, Trigger};

use crate::time::{Motion, Progress};
use crate::worker::{Epoch, Prepared, Snapshot};

/// What a worker has heard of one epoch.
#[derive(Default)]
pub(super) struct EpochState {
    /// Each with the stage that is to take it.
    runs: Vec<(usize, Run)>,
    events: Vec<(u64, Event)>,
    woken: Vec<usize>,
    reached: Vec<Reached>,
    /// The stage and the worker that report it, the node, and its progress.
    progress: Vec<(usize, usize, usize, Progress)>,
    /// Changes to the origins that a stage has in flight.
    in_flight: Vec<(usize, Vec<usize>)>,
    /// The progress of all nodes, as the last stage to finish this epoch has left it.
    inherited: Vec<Progress>,
    /// How many records this worker has read, and the longest that any task has taken.
    pub records: usize,
    busy: Duration,
    is_last: bool,
    deliveries: usize,
    prepared: Vec<Prepared>,
}

impl EpochState {
    pub fn add(&mut self, report: Report, graph: &Graph) {
        let Report { from, stage, .. } = report;
        self.runs.extend(
            report.runs.into_iter().map(|run| (graph.nodes[run.exchange].behavior.stage, run)),
        );
        self.events.extend(report.events);
        self.woken.extend(report.woken);
        self.reached.extend(report.reached);
        self.progress.extend(
            report.progress.into_iter().map(|(node, progress)| (stage, from, node, progress)),
        );
        self.in_flight.extend(report.in_flight.map(|origins| (stage, origins)));
        self.busy = self.busy.max(report.busy.unwrap_or_default());
        self.is_last |= report.finishes.is_some();
        self.deliveries += usize::from(report.delivers);
        self.prepared.extend(report.prepared);
    }
}

/// What a later stage keeps from one epoch to the next.
#[derive(Default)]
pub(super) struct StageInput {
    inbox: Inbox,
    /// For each node of the stage before, what each of its workers has last reported.
    progress: BTreeMap<usize, BTreeMap<usize, Progress>>,
    /// For each earlier stage, the origins that it has in flight.
    in_flight: BTreeMap<usize, Vec<usize>>,
    /// How long it has worked on this epoch.
    busy: Duration,
}

impl Pipeline<'_, '_> {
    /// Lets the stages from `first` on take what they can. Returns whether any frontier had moved.
    pub fn run_stages(&self, first: usize) -> bool {
        let mut has_moved = false;
        for stage in first..self.stages.len() {
            if has_moved || stage == first {
                self.receive();
            }
            has_moved |= self.run_stage(stage);
        }
        has_moved
    }

    fn run_stage(&self, stage: usize) -> bool {
        let own = &self.stages[stage];
        let Some(frontier) =
            self.network.borrow().frontier_after(stage - 1, &own.frontier.borrow())
        else {
            return false;
        };
        let is_last = stage + 1 == self.stages.len();
        let mut from = own.frontier.borrow().epoch;
        while let Some(epoch) =
            self.epochs_from(from).filter(|&epoch| Time::start_of(epoch) < frontier)
        {
            let started = Instant::now();
            let is_whole = epoch < frontier.epoch;
            self.deliver(stage, epoch, (!is_whole).then_some(&frontier.rank));
            self.finish_before_failure(stage, &frontier);
            from = epoch.next();
            let mut report = Report::default();
            if is_whole {
                self.finish_epoch(stage, epoch, &mut report);
            } else if own.task.flush().is_err() {
                self.fail(stage);
            }
            let busy = &mut own.taking.borrow_mut().busy;
            *busy += started.elapsed();
            if is_whole {
                let busy = std::mem::take(busy);
                self.epochs
                    .borrow_mut()
                    .entry(epoch)
                    .and_modify(|state| state.busy = state.busy.max(busy));
                report.busy = Some(busy).filter(|&busy| busy > self.limits.epoch_time / 4);
            }
            match is_last {
                true if is_whole => self.complete(epoch),
                true => {}
                false => {
                    self.send(stage, report, false, &Time::start_of(from).min(frontier.clone()))
                }
            }
        }
        let taken = self.stages[..stage].iter().filter(|sender| sender.last_receiver < stage);
        taken.for_each(|sender| sender.credit.refund(&frontier));
        if !is_last {
            self.network.borrow_mut().advance(stage, &frontier);
        }
        own.frontier.replace(frontier);
        true
    }

    fn epochs_from(&self, from: Epoch) -> Option<Epoch> {
        self.epochs.borrow().range(from..).next().map(|(&epoch, _)| epoch)
    }

    /// Feeds a stage the records of an epoch, or those below a rank.
    fn deliver(&self, stage: usize, epoch: Epoch, until: Option<&Vec<u64>>) {
        let own = &self.stages[stage];
        let mut inbox = std::mem::take(&mut own.taking.borrow_mut().inbox);
        if let Some(state) = self.epochs.borrow_mut().get_mut(&epoch) {
            let found = state.events.iter().filter(|(_, event)| matches!(event, Event::Found(_)));
            found.for_each(|(_, event)| own.task.apply(event));
            inbox.refill(
                state.runs.extract_if(.., |(to, _)| *to == stage).map(|(_, run)| run).collect(),
            );
            inbox.set_reached(&state.reached);
            // The rest of the progress holds only once the epoch's records are through.
            for &(.., node, reported) in state.progress.iter().filter(|(from, ..)| *from < stage) {
                own.task.node(node).progress.update(|known| Progress {
                    left_off: known.left_off.max(reported.left_off),
                    ..known
                });
            }
        }
        self.enter_rank(stage, epoch, &[0]);
        let cutoff = self.cutoff.borrow().clone().filter(|cutoff| cutoff.epoch == epoch);
        inbox.until = until.cloned().into_iter().chain(cutoff.map(|cutoff| cutoff.rank)).min();
        if !inbox.runs.is_empty() && self.is_live(stage) {
            let call = || self.call(stage, Trigger::Exchanged, Some(&inbox));
            own.outboxes
                .with_backing(Backing::new(inbox.runs.clone()), 0, call)
                .unwrap_or_else(|_| self.fail(stage));
        }
        if until.is_none() || !self.is_live(stage) {
            inbox.clear();
        }
        inbox.refill(Vec::new());
        own.taking.borrow_mut().inbox = inbox;
    }

    /// Tells a stage how the epoch has left the inputs and the earlier stages, and advances it.
    fn finish_epoch(&self, stage: usize, epoch: Epoch, report: &mut Report) {
        let own = &self.stages[stage];
        let closed_at =
            self.closed.borrow().iter().find(|(open, _)| epoch < *open).map(|(_, at)| *at);
        if let Some(state) = self.epochs.borrow_mut().get_mut(&epoch) {
            apply_reports(own, stage, state, closed_at.unwrap_or(own.task.now()));
        }
        self.enter_rank(stage, epoch, &[release_of(stage, 0)]);
        self.end_epoch(stage, report);

        // All that the earlier stages send from now on comes after this epoch.
        for node in
            (0..own.task.graph().nodes.len()).filter(|&it| own.task.node(it).stays_local.get())
        {
            self.stages[..stage]
                .iter()
                .for_each(|sender| sender.task.node(node).stays_local.set(true));
        }
        let progress = own.task.progress();
        if stage == 1 {
            // The first stage's combiners must pass this progress on, so ask for another epoch.
            let nodes = own.task.graph().nodes.iter();
            let mut combiners = nodes.filter(|node| {
                node.behavior.stage == 0
                    && node.behavior.yields_state
                    && node.behavior.timing != Timing::Passes
            });
            let is_behind = combiners.any(|node| {
                let (input, passed_on) = (
                    own.task.input_progress(node.id),
                    self.stages[0].task.node(node.id).progress.get(),
                );
                (input.watermark, input.motion == Motion::Ended)
                    != (passed_on.watermark, passed_on.motion == Motion::Ended)
            });
            self.reading.wants_epoch.update(|wants| wants || is_behind);
            self.reading.merged.set(Some(progress.clone()));
        }
        self.epochs.borrow_mut().entry(epoch).and_modify(|state| state.inherited = progress);
    }

    /// Notes that every stage of every worker has finished an epoch.
    fn complete(&self, epoch: Epoch) {
        let Some(state) = self.epochs.borrow_mut().remove(&epoch) else { return };
        while self.closed.borrow_mut().pop_front_if(|(open, _)| *open <= epoch).is_some() {}
        self.epoch_size.adjust(state.records, state.busy, self.limits.epoch_time);
        if !epoch.is_barrier() {
            self.activity.update(|activity| activity + 1);
        } else if self.cutoff.borrow().is_none() {
            self.has_taken_last_snapshot.set(state.is_last);
            let task = &self.last_stage().task;
            self.snapshot.set(
                (self.worker == 0).then(|| Snapshot::new(task, state.deliveries, state.prepared)),
            );
        }
    }
}

/// Updates the task of a stage with all that the earlier ones have reported of an epoch.
fn apply_reports(
    own: &Stage<'_, '_>,
    stage: usize,
    state: &mut EpochState,
    now: tokio::time::Instant,
) {
    let (task, StageInput { inbox, progress, in_flight, .. }) =
        (&own.task, &mut *own.taking.borrow_mut());
    for Reached { step, origin, watermark, .. } in inbox.reached.drain(..) {
        let highest = inbox.reached_before.entry((step, origin)).or_insert(watermark);
        *highest = watermark.max(*highest);
        if task.node(step).duty == Duty::Merges {
            task.node(step).reached.borrow_mut().push((origin, watermark));
        }
    }

    task.set_woken([], now);
    state.events.sort_by_key(|(chunk, _)| *chunk);
    for (_, event) in &state.events {
        task.apply(event);
        if let Event::Read(ReadReport { input, phase: Phase::Ended, .. }) = *event {
            // Another client may take its place.
            inbox.reached_before.retain(|&(_, origin), _| origin != task.origin_of_input(input));
        }
    }
    task.set_woken(state.woken.iter().copied(), now);

    for (node, &inherited) in task.graph().nodes.iter().zip(&state.inherited) {
        if node.behavior.stage < stage {
            task.node(node.id).progress.set(inherited);
        }
    }
    for &(_, worker, node, reported) in state.progress.iter().filter(|(from, ..)| from + 1 == stage)
    {
        progress.entry(node).or_default().insert(worker, reported);
    }
    for (&node, parts) in progress.iter() {
        // The parts of one step are merged back into its order, so they stay one source.
        let merged = parts
            .values()
            .copied()
            .reduce(|all, part| Progress { sole: all.sole && part.sole, ..all.merge(part) });
        task.node(node).progress.set(merged.unwrap_or(Progress::START));
    }
    in_flight.extend(state.in_flight.iter().filter(|(from, _)| *from < stage).cloned());
    task.in_flight().set_upstream(in_flight.values().flatten().copied().collect());
}
