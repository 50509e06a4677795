//! One worker's tasks, and what goes between them and the network.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use dataflow_core::{Ending, Error, ErrorKind};
use tokio::time::Instant;

use super::admission::{Credit, EpochSize, Limits};
use super::epochs::{EpochClock, Time};
use super::first_stage::Reading;
use super::later_stages::{EpochState, StageInput};
use super::launch::Abort;
use super::message::{Message, Report, TaskFailure};
use super::network::Network;
use super::port::{Connection, Port};
use super::runs::{Inbox, Outboxes};
use crate::graph::Timing;
use crate::metrics::Activity;
use crate::protocol::{AnyValue, Body, Call, Duty, Event, Flow, Halt, Task, Trigger};
use crate::time::Progress;
use crate::worker::{Epoch, Process, Reporter, Snapshot, Start, Upkeep};

/// The job's closure, with one task's state.
pub(crate) type StageBody<'a> = Box<dyn for<'b> FnMut(&'b Call<'b>, Port<'b>) -> Flow + Send + 'a>;

pub(super) struct Pipeline<'a, 'b> {
    pub process: &'a Process<'a>,
    pub clock: &'b EpochClock,
    pub abort: &'b Abort,
    pub network: &'b RefCell<Network>,
    /// This worker's numbers in the cluster and in its process, and how many workers the job has.
    pub worker: usize,
    pub local: usize,
    pub workers: usize,
    /// The job's stages, and then one with no steps, whose frontier shows what all have completed.
    pub stages: Vec<Stage<'a, 'b>>,
    pub reading: Reading,
    /// The epochs that are on their way.
    pub epochs: RefCell<BTreeMap<Epoch, EpochState>>,
    /// Each entry says when this worker last saw the epochs before that one still open. `idle`
    /// measures an input's silence up to then.
    pub closed: RefCell<VecDeque<(Epoch, Instant)>>,
    pub epoch_size: EpochSize,
    pub limits: Limits,

    pub start: Cell<Option<Arc<Start>>>,
    /// The failure to report, and the earliest time of any. No stage does work from `cutoff` on.
    pub failure: RefCell<Option<TaskFailure>>,
    pub cutoff: RefCell<Option<Time>>,
    /// How many epochs have been completed, barriers aside.
    pub activity: Cell<u64>,
    pub snapshot: Cell<Option<Snapshot>>,
    pub has_taken_last_snapshot: Cell<bool>,
}

pub(super) struct Stage<'a, 'b> {
    pub task: Task<'a>,
    body: Option<RefCell<StageBody<'b>>>,
    pub outboxes: Outboxes,
    pub credit: Credit,
    /// The last stage that it sends records to.
    pub last_receiver: usize,
    /// The epoch that it is in.
    pub epoch: Cell<Epoch>,
    /// As far as it has taken its input.
    pub frontier: RefCell<Time>,
    pub taking: RefCell<StageInput>,
    /// What it has last told the next stage.
    reported: RefCell<(Vec<Option<Progress>>, Vec<usize>)>,
    pub reporter: RefCell<Reporter>,
    pub upkeep: RefCell<Upkeep>,
    pub has_failed: Cell<bool>,
}

impl<'a, 'b> Pipeline<'a, 'b> {
    pub fn new(
        process: &'a Process<'a>,
        (clock, abort): (&'b EpochClock, &'b Abort),
        network: &'b RefCell<Network>,
        bodies: Vec<StageBody<'b>>,
    ) -> Self {
        let (worker, workers) = network.borrow().place();
        let (graph, in_process) = (&process.control.graph, workers / process.count);
        let (local, first_local) = (worker % in_process, process.index * in_process);
        process.control.unparkers[local].unpark_this_thread();
        let limits = Limits::new(process.count, in_process);
        let stages = bodies.into_iter().map(Some).chain([None]).enumerate().map(|(stage, body)| {
            let (task, credit) =
                (process.task((worker, local), Some(stage)), Credit::new(limits.budget));
            Stage {
                reporter: RefCell::new(Reporter::new(&task, (worker, stage) == (0, 1))),
                task,
                body: body.map(RefCell::new),
                outboxes: Outboxes::new(
                    graph,
                    workers,
                    first_local..first_local + in_process,
                    credit.portion(),
                ),
                credit,
                last_receiver: last_receiver(graph, stage),
                epoch: Cell::default(),
                frontier: RefCell::default(),
                taking: RefCell::default(),
                reported: RefCell::new((vec![None; graph.nodes.len()], Vec::new())),
                upkeep: RefCell::default(),
                has_failed: Cell::new(false),
            }
        });
        Self {
            process,
            clock,
            abort,
            network,
            worker,
            local,
            workers,
            stages: stages.collect(),
            reading: Reading::new(),
            epochs: RefCell::default(),
            closed: RefCell::default(),
            epoch_size: EpochSize::default(),
            limits,

            start: Cell::new(None),
            failure: RefCell::new(None),
            cutoff: RefCell::new(None),
            activity: Cell::new(0),
            snapshot: Cell::new(None),
            has_taken_last_snapshot: Cell::new(false),
        }
    }

    /// Sends every worker where the job starts from, or waits to hear that.
    pub fn share(&self, start: Option<Start>) -> Flow<Arc<Start>> {
        self.start.set(start.map(Arc::new));
        let start = loop {
            self.receive();
            if let Some(start) = self.start.take() {
                break start;
            }
            self.check_alive()?;
            self.park(None);
        };
        // It may be large, so it is encoded once for each process and shared within that.
        let in_process = self.workers / self.process.count;
        let sender_to =
            |to: usize| if to.is_multiple_of(in_process) { 0 } else { to - to % in_process };
        for to in (1..self.workers).filter(|&to| sender_to(to) == self.worker) {
            self.network.borrow_mut().send(0, to, Message::Start(Arc::clone(&start)));
        }
        self.receive();
        Ok(start)
    }

    /// It has no steps, and finishes an epoch once every stage of every worker has.
    pub fn last_stage(&self) -> &Stage<'a, 'b> {
        &self.stages[self.stages.len() - 1]
    }

    /// Runs `call` with the closure of a stage.
    pub fn with_body<R>(
        &self,
        stage: usize,
        inbox: Option<&Inbox>,
        call: impl FnOnce(&mut Body<'_>) -> R,
    ) -> Option<R> {
        let (own, apply_backpressure) = (&self.stages[stage], || self.apply_backpressure(stage));
        let mut body = own.body.as_ref()?.borrow_mut();
        Some(call(&mut |call| {
            body(call, Port(&Connection::new(stage, &own.outboxes, inbox, &apply_backpressure)))
        }))
    }

    pub fn call(&self, stage: usize, trigger: Trigger<'_>, inbox: Option<&Inbox>) -> Flow {
        let (task, call) = (&self.stages[stage].task, Call::new(&self.stages[stage].task, trigger));
        self.with_body(stage, inbox, |body| task.run(&call, || body(&call))).unwrap_or(Ok(()))
    }

    /// Has the records that a stage sends next take their ranks from `cause`, in this epoch.
    pub fn enter_rank(&self, stage: usize, epoch: Epoch, cause: &[u64]) {
        self.stages[stage].epoch.set(epoch);
        if let Some(mut rank) = self.stages[stage].task.rank().map(RefCell::borrow_mut) {
            rank.epoch = [epoch.generation, epoch.number];
            rank.enter(cause);
        }
    }

    /// The time of the next record that a stage sends.
    pub fn position(&self, stage: usize) -> Time {
        let Stage { task, epoch, .. } = &self.stages[stage];
        Time {
            epoch: epoch.get(),
            rank: task.rank().map_or(Vec::new(), |rank| rank.borrow().path().to_vec()),
        }
    }

    /// Advances a stage's operators at the end of an epoch, takes its snapshot if that is a barrier,
    /// and adds what is new to `report`.
    pub fn end_epoch(&self, stage: usize, report: &mut Report) {
        let Stage { task, reported, reporter, epoch, upkeep, .. } = &self.stages[stage];
        let is_barrier = epoch.get().is_barrier();
        let mut end = || {
            task.saving(is_barrier, || self.call(stage, Trigger::Tick, None))?;
            task.flush()?;
            task.end_inputs_of_writers()?;
            if is_barrier {
                let frozen =
                    self.with_body(stage, None, |body| upkeep.borrow_mut().freeze(task, body));
                report.delivers = frozen.transpose()?.unwrap_or_default();
                report.prepared = self.process.prepare(task)?;
                for prepared in &mut report.prepared {
                    self.encode(
                        task,
                        self.process.job.sinks[prepared.sink].node,
                        &mut prepared.value,
                    )?;
                }
            }
            Ok(())
        };
        if self.is_live(stage) {
            end().unwrap_or_else(|_: Halt| self.fail(stage));
        }
        task.prime();
        reporter.borrow_mut().publish(task);

        report.progress = self.new_progress(stage);
        let (origins, (_, in_flight)) = (task.in_flight().origins(), &mut *reported.borrow_mut());
        report.in_flight =
            (std::mem::replace(in_flight, origins) != *in_flight).then(|| in_flight.clone());
    }

    /// The progress of a stage's nodes that it has not reported yet.
    fn new_progress(&self, stage: usize) -> Vec<(usize, Progress)> {
        let Stage { task, reported, .. } = &self.stages[stage];
        let (reported, _) = &mut *reported.borrow_mut();
        let publishers = task.graph().nodes.iter().filter(|node| {
            task.node(node.id).duty == Duty::Runs && node.behavior.timing != Timing::Passes
        });
        let each = publishers.map(|node| (node.id, task.node(node.id).progress.get()));
        each.filter(|&(node, now)| reported[node].replace(now) != Some(now)).collect()
    }

    /// Lets each stage encode some of its snapshot, and keep to the memory budget.
    pub fn keep_up(&self) -> Flow {
        let mut stages = self.stages.iter().enumerate().filter(|(stage, _)| self.is_live(*stage));
        stages.try_for_each(|(stage, Stage { task, upkeep, .. })| {
            self.with_body(stage, None, |body| upkeep.borrow_mut().poll(task, body))
                .unwrap_or(Ok(()))
        })
    }

    /// In a cluster, encodes a connector's value now, so that a failure to do so names its node.
    pub fn encode(&self, task: &Task<'_>, node: usize, value: &mut AnyValue) -> Flow {
        if self.process.count > 1 {
            let refuse = |cause| {
                Error::new(
                    ErrorKind::Cluster,
                    format_args!("cannot send this connector's state: {cause}"),
                )
            };
            *value = value.encoded().map_err(|cause| task.fail(node, refuse(cause).private()))?;
        }
        Ok(())
    }

    /// Sends what a stage has made, with `report`, and moves its timestamp to `until`. Workers that
    /// get no records are sent nothing unless it is `for_all`, or has news.
    pub fn send(&self, stage: usize, mut report: Report, for_all: bool, until: &Time) {
        let (own, mut network) = (&self.stages[stage], self.network.borrow_mut());
        (report.from, report.stage, report.epoch) = (self.worker, stage, own.epoch.get());
        let (runs, bytes) = own.outboxes.take(self.workers);
        own.credit.spend(until, bytes);
        // Only worker 0 needs to know how far the last steps have come.
        let is_last = stage + 2 == self.stages.len();
        let for_all = for_all
            || report.busy.is_some()
            || report.failure.is_some()
            || report.has_news() && !is_last;
        let for_first = report.has_news() || report.delivers || !report.prepared.is_empty();
        for (to, runs) in runs.into_iter().enumerate() {
            let prepared = std::mem::take(&mut report.prepared);
            if for_all || !runs.is_empty() || to == 0 && for_first {
                network.send(
                    stage,
                    to,
                    Message::Report(Box::new(Report { runs, prepared, ..report.clone() })),
                );
            }
            for (_, event) in report.events.iter_mut().filter(|_| to == 0) {
                if let Event::Read(read) = event {
                    read.position = None;
                }
            }
        }
        network.advance(stage, until);
    }

    /// Sends what a stage has made so far, and tells the later ones how far it has come.
    pub fn send_part(&self, stage: usize, failure: Option<TaskFailure>) {
        let mut report = Report::default();
        if stage == 0 {
            self.clock.close(self.stages[0].epoch.get(), self.process.control);
            report = self.reading.report.take();
        } else {
            // Its records may need to know where their input has left off.
            report.progress = self.new_progress(stage);
        }
        self.send(stage, Report { failure, ..report }, stage == 0, &self.position(stage));
    }

    /// Backpressure: sends a stage's full outboxes, and runs the later stages until it has credit again.
    fn apply_backpressure(&self, stage: usize) -> Flow {
        self.send_part(stage, None);
        // Ranks can repeat, so what has just been sent may count as done already.
        self.stages[stage].credit.refund(&self.last_stage().frontier.borrow());
        while self.stages[stage].credit.is_exhausted() {
            self.stages[stage].task.flush()?;
            self.check_alive()?;
            if !self.run_stages(stage + 1) {
                self.park(None);
            }
        }
        Ok(())
    }

    /// Adds the messages that have come to their epochs. Returns whether there were any.
    pub fn receive(&self) -> bool {
        let messages = self.network.borrow_mut().receive();
        let has_news = !messages.is_empty();
        for message in messages {
            match message {
                Message::Start(start) => self.start.set(Some(start)),
                Message::Report(report) => self.add_report(*report),
            }
        }
        has_news
    }

    fn add_report(&self, mut report: Report) {
        let process = self.process;
        if let Some(is_finished) = report.finishes {
            process.control.end(if is_finished { Ending::Finished } else { Ending::Suspended });
        }
        if report.stage == 0 {
            self.clock.close(report.epoch, process.control);
        }
        for (_, event) in report.events.iter().filter(|_| self.local == 0 && self.worker > 0) {
            if let Event::Found(split) = event {
                process.add_split(split.clone());
            }
        }
        if let Some(failure) = report.failure.take() {
            self.learn_of(failure);
        }
        self.epochs
            .borrow_mut()
            .entry(report.epoch)
            .or_default()
            .add(report, &process.control.graph);
    }

    /// Waits for a message, a wake-up or `deadline`.
    pub fn park(&self, deadline: Option<Instant>) {
        if !self.process.control.unparkers[self.local].take_unpark() {
            let timeout =
                deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            self.stages[0]
                .task
                .recorder()
                .during(Activity::Waiting, || self.network.borrow_mut().park(timeout));
        }
    }

    /// Whether another epoch may be opened.
    pub fn has_room_for_an_epoch(&self) -> bool {
        self.epochs.borrow().len() < self.limits.epochs && self.cutoff.borrow().is_none()
    }

    /// When an operator next needs an epoch, though nothing is read.
    pub fn deadline(&self) -> Option<Instant> {
        self.stages.iter().filter_map(|stage| stage.task.deadline()).min()
    }
}

fn last_receiver(graph: &crate::graph::Graph, sender: usize) -> usize {
    let exchanges = graph.nodes.iter().filter(|node| node.behavior.is_exchange);
    let own = exchanges.filter(|node| graph.nodes[node.inputs[0]].behavior.stage == sender);
    own.map(|node| node.behavior.stage).max().unwrap_or(sender)
}
