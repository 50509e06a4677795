//! One worker's part in a round. The leader has such a part too.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::task::Waker;

use tokio::time::Instant;

use super::appetite::Appetite;
use super::buffers::Buffers;
use super::letters::{ChunkId, Failure, Letter, Orders, Report};
use super::lock;
use super::moved::Backing;
use super::post::Post;
use super::runs::{Inbox, Outbox, Run};
use super::shift::{Desk, Duty, Reached, Shift, Site};
use super::supply::Supplies;
use crate::engine::{self, Batch, Timing, Turn, Worker};
use crate::metrics::TimeReport;
use crate::time::{Motion, Progress};
use crate::wiring::Flow;
use crate::{Activity, Role, Transformation};

/// The job's closure, with one worker's state.
pub(super) type Body<'a> = dyn for<'b> FnMut(&'b Batch<'b>, Shift<'b>) -> Flow + 'a;

/// What every worker of a process knows of the job.
pub(super) struct Layout {
    pub sites: Vec<Site>,
    /// How many workers each process has.
    pub local_workers: usize,
    pub supplies: Supplies,
    #[cfg(feature = "kafka")]
    pub topics: super::topics::Topics,
    /// `None` in the leader's process.
    pub leader_waker: Option<Waker>,
    pub batch_limit: Option<usize>,
}

pub(super) struct Hand<'a> {
    pub post: &'a mut Post,
    pub layout: &'a Layout,
    pub(super) body: &'a mut Body<'a>,
    pub desk: Desk,
    pub appetite: Appetite,
    /// For each worker, the records that the next report carries.
    runs: Vec<Vec<Run>>,
    /// The rest of the next report, which is the same for all.
    report: Report,
    /// Those that workers have reported. The job ends with this round if there are any.
    pub failures: Vec<Failure>,
    /// The watermark that all chunks so far have reached, by origin and `timestamps` step.
    watermarks: HashMap<usize, Vec<(usize, i64)>>,
    /// That of the records which the current call moves.
    backing: Backing,
    pub buffers: Buffers,
    #[cfg(feature = "kafka")]
    pub messages: crate::kafka::Messages,
    /// How many records' worth this worker has drawn in the last round.
    pub drawn: usize,
    pub rounds: usize,
    /// The nodes whose state a checkpoint holds.
    pub(super) stateful: Vec<usize>,
}

impl<'a> Hand<'a> {
    pub fn new(
        post: &'a mut Post,
        layout: &'a Layout,
        worker: &Worker,
        body: &'a mut Body<'a>,
    ) -> Self {
        let workers = post.workers();
        let first_local = post.index() - post.index() % layout.local_workers;
        let mut nodes = worker.graph().nodes.iter();
        let outboxes = |node: &Transformation| {
            let count = if node.kind == "exchange" { workers } else { 0 };
            Vec::from_iter(std::iter::repeat_with(Outbox::default).take(count)).into()
        };
        let desk = Desk {
            workers,
            local_workers: first_local..first_local + layout.local_workers,
            outboxes: nodes.clone().map(outboxes).collect(),
            encodings: vec![Default::default(); nodes.len()],
            ..Desk::default()
        };
        let combines_by_chunk = |node: &Transformation| {
            node.kind == "combine"
                && (worker.nodes[node.id].timing == Timing::Passes || node.keeps_key_order)
        };
        Self {
            post,
            layout,
            body,
            desk,
            appetite: Appetite::new(layout.batch_limit, nodes.any(combines_by_chunk)),
            runs: vec![Vec::new(); workers],
            report: Report::default(),
            failures: Vec::new(),
            watermarks: HashMap::new(),
            backing: Backing::default(),
            buffers: Buffers::default(),
            #[cfg(feature = "kafka")]
            messages: Default::default(),
            drawn: 0,
            rounds: 0,
            stateful: Vec::new(),
        }
    }

    pub fn is_first_in_process(&self) -> bool {
        self.post.index().is_multiple_of(self.layout.local_workers)
    }

    /// The process that fetches the partition in `seat`.
    pub fn reader_of(&self, seat: usize) -> usize {
        seat % (self.post.workers() / self.layout.local_workers)
    }

    /// The life of a worker other than the leader.
    pub fn follow(mut self, worker: &Worker) -> Flow {
        loop {
            let orders = match self.collect(worker)?.pop() {
                Some(Letter::Orders(orders)) => orders,
                Some(Letter::Resume(resume)) => {
                    resume
                        .partitions
                        .iter()
                        .for_each(|&(topic, at)| worker.seat_partition(topic, at));
                    self.restore(worker, resume.stateful, &resume.parts);
                    continue;
                }
                _ => return Ok(()),
            };
            orders.assignments.iter().for_each(|at| worker.seat_partition(at.topic, at.position));
            orders
                .progress
                .iter()
                .for_each(|&(id, progress)| worker.nodes[id].progress.set(progress));
            worker.is_saving.set(orders.saves);
            worker.now.set(Instant::now());
            // As on the leader, a round starts with an empty batch, for what time has done.
            self.desk.order.set(0);
            self.run(&Batch::empty(worker), Duty::Draw, ChunkId::Released);
            self.work(worker, orders)?;
            if self.layout.leader_waker.is_none() {
                self.publish_due_times(worker);
            }
        }
    }

    /// Tells the metrics when this worker's keys next fire. The leader tells them the rest.
    fn publish_due_times(&self, worker: &Worker) {
        let keyed = (0..worker.nodes.len()).filter(|&node| self.layout.sites[node] == Site::Keyed);
        let times = keyed.filter_map(|node| {
            let (state, spread) = (&worker.nodes[node], None);
            let watermark = state.progress.get().watermark;
            Some(TimeReport { node, watermark, due: Some(state.due.get()?), spread })
        });
        worker.sheet.report().times = times.collect();
    }

    /// Waits for the other workers, and returns their letters.
    pub fn collect(&mut self, worker: &Worker) -> Flow<Vec<Letter>> {
        worker.sheet.during(Activity::Waiting, || self.post.collect())
    }

    /// Runs a round from its orders on. Returns the reports that the `Tail` is to take.
    pub fn work(&mut self, worker: &Worker, orders: Orders) -> Flow<Vec<Report>> {
        #[cfg(feature = "kafka")]
        if self.is_first_in_process() {
            self.open_partitions(worker, &orders.assignments);
        }
        for (heading, text) in orders.chunks {
            self.run_lines(worker, &heading, &text);
            self.back_moved_records(|| text);
        }
        self.draw(worker, &orders.offers, orders.time_to_draw);
        self.rounds += 1;
        let mut reports = self.exchange_reports(worker, Site::Spread)?;
        if self.is_first_in_process() {
            let drawn =
                orders.offers.iter().filter_map(|offer| self.layout.supplies.get(offer.input));
            self.report.harvests = drawn.map(|supply| lock(&supply).reap()).collect();
        }
        let earlier = self.note_watermarks(worker, &reports);
        self.deliver(worker, &mut reports, Site::Keyed, &earlier);

        if orders.saves {
            self.report.parts = self.save(worker, |site| site == Site::Keyed);
        }
        reports.extend(self.exchange_reports(worker, Site::Keyed)?);
        if self.post.index() == 0 {
            self.deliver(worker, &mut reports, Site::Tail, &earlier);
            if orders.saves {
                self.report.parts = self.save(worker, |site| site != Site::Keyed);
            }
            let last = std::mem::take(&mut self.report);
            self.failures.extend(last.failure.clone());
            reports.push(last);
        }
        worker.is_primed.set(true);
        Ok(reports)
    }

    /// Calls the closure, unless this worker has failed, and files what it has sent under `chunk`.
    pub fn run(&mut self, batch: &Batch<'_>, duty: Duty, chunk: ChunkId) {
        if self.report.failure.is_none() {
            let shift = Shift::new(duty, &self.desk);
            let flow = engine::guarded(batch, || (self.body)(batch, shift));
            self.finish_call(batch.worker, flow, chunk);
        }
    }

    /// The closure, for the embedded engine to call. [`Self::finish_call`] must follow.
    pub fn lead<'b>(&'b mut self, batch: &'b Batch<'b>) -> Flow {
        (self.body)(batch, Shift::new(Duty::Lead, &self.desk))
    }

    pub fn finish_call(&mut self, worker: &Worker, flow: Flow, chunk: ChunkId) {
        let nodes = &worker.graph().nodes;
        for (exchange, outboxes) in self.desk.outboxes.iter_mut().enumerate() {
            for (runs, outbox) in self.runs.iter_mut().zip(outboxes.get_mut()) {
                // A partial result is state, which borrows nothing from a batch.
                let may_borrow = nodes[nodes[exchange].inputs[0]].kind != "combine";
                runs.extend(outbox.take(exchange, chunk, may_borrow.then_some(&self.backing)));
            }
        }
        self.report
            .reached
            .extend(self.desk.reached.get_mut().drain(..).map(|reached| (chunk, reached)));
        if let Some(deadline) = worker.deadline.take() {
            let wake_in = deadline - worker.now.get();
            self.report.wake_in =
                Some(self.report.wake_in.map_or(wake_in, |other| other.min(wake_in)));
        }
        if flow.is_err() {
            let failure = Failure::new(self.desk.cutoff(chunk), worker.failure.take());
            self.report.failure.get_or_insert(failure);
        }
    }

    /// Must follow each call whose batch has bytes. If it has moved records that may borrow them,
    /// those records get what `bytes` returns, and the result tells when they are done with it.
    pub fn back_moved_records<B: Any + Send + Sync>(
        &mut self,
        bytes: impl FnOnce() -> B,
    ) -> Option<Backing> {
        (Arc::strong_count(&self.backing) > 1).then(|| {
            self.backing.get_or_init(|| Box::new(bytes()));
            std::mem::take(&mut self.backing)
        })
    }

    pub fn has_failed(&self) -> bool {
        self.report.failure.is_some()
    }

    /// Sends what the steps up to `site` have made, and takes in what other workers' have.
    fn exchange_reports(&mut self, worker: &Worker, site: Site) -> Flow<Vec<Report>> {
        let mut report = std::mem::take(&mut self.report);
        report.progress = self.progress(worker, site);
        for (exchange, mut outbox) in self.desk.released.take() {
            self.runs[0].extend(outbox.take(exchange, ChunkId::Released, None));
        }
        for to in 0..if site == Site::Keyed { 1 } else { self.runs.len() } {
            let runs = std::mem::take(&mut self.runs[to]);
            let parts = std::mem::take(&mut report.parts);
            self.post.send(to, Letter::Report(Report { runs, parts, ..report.clone() }));
        }
        let reports = self.collect(worker)?.into_iter().filter_map(|letter| match letter {
            Letter::Report(report) => Some(report),
            _ => None,
        });
        let reports: Vec<Report> = reports.collect();

        self.failures.extend(reports.iter().filter_map(|report| report.failure.clone()));
        let mut merged = HashMap::<usize, Progress>::new();
        for &(id, new) in reports.iter().flat_map(|report| &report.progress) {
            // The parts of one step are merged back into its order, so they stay one source.
            merged
                .entry(id)
                .and_modify(|old| *old = Progress { sole: old.sole, ..old.merge(new) })
                .or_insert(new);
        }
        merged.into_iter().for_each(|(id, progress)| worker.nodes[id].progress.set(progress));
        Ok(reports)
    }

    /// What this worker has to tell the others of the nodes up to `site`.
    pub fn progress(&self, worker: &Worker, site: Site) -> Vec<(usize, Progress)> {
        let published = (0..worker.nodes.len()).filter(|&id| self.publishes(worker, id, site));
        published.map(|id| (id, worker.nodes[id].progress.get())).collect()
    }

    fn publishes(&self, worker: &Worker, id: usize, site: Site) -> bool {
        let node = &worker.graph().nodes[id];
        let has_progress = node.role == Role::Source || worker.nodes[id].timing != Timing::Passes;
        has_progress
            && match self.layout.sites[id] {
                Site::Head | Site::Spread => {
                    site == Site::Spread && (self.post.index() == 0 || node.kind == "combine")
                }
                own => own == site,
            }
    }

    /// Returns the watermarks that each chunk's input had reached before that chunk.
    fn note_watermarks(
        &mut self,
        worker: &Worker,
        reports: &[Report],
    ) -> HashMap<ChunkId, Vec<(usize, i64)>> {
        let mut reached: Vec<(ChunkId, Reached)> =
            reports.iter().flat_map(|report| report.reached.clone()).collect();
        reached.sort_by_key(|(chunk, _)| *chunk);
        let mut earlier = HashMap::new();
        for &(chunk, Reached { step, origin, watermark }) in &reached {
            let watermarks = self.watermarks.entry(origin).or_default();
            earlier.entry(chunk).or_insert_with(|| watermarks.clone());
            match watermarks.iter_mut().find(|(own, _)| *own == step) {
                Some((_, highest)) => *highest = watermark.max(*highest),
                None => watermarks.push((step, watermark)),
            }
            // On a sole input, steps go by their records' own watermarks. All workers must end the
            // round at the highest, or what fires on one would overtake another's.
            worker.nodes[step].progress.update(|progress| match progress.motion {
                Motion::Ended => progress,
                _ if !progress.sole => progress,
                _ => Progress {
                    watermark: watermark.max(progress.watermark),
                    motion: Motion::Active,
                    ..progress
                },
            });
        }
        if self.post.index() == 0 {
            self.desk.news.get_mut().extend(reached.into_iter().map(|(_, reached)| reached));
        }
        earlier
    }

    /// Feeds the records for `site` to their exchanges, and then advances its operators.
    fn deliver(
        &mut self,
        worker: &Worker,
        reports: &mut [Report],
        site: Site,
        earlier: &HashMap<ChunkId, Vec<(usize, i64)>>,
    ) {
        let (sites, started) = (&self.layout.sites, Instant::now());
        let runs = reports
            .iter_mut()
            .flat_map(|report| report.runs.extract_if(.., |run| sites[run.exchange] == site));
        let mut inboxes: Vec<Inbox> = runs.map(Inbox::new).collect();
        let batch_of = |inbox: &Inbox| (inbox.run.chunk, inbox.run.exchange);
        inboxes.sort_by_key(batch_of);
        let runs_of = |batch| {
            let start = inboxes.partition_point(|inbox| batch_of(inbox) < batch);
            &inboxes[start..inboxes.partition_point(|inbox| batch_of(inbox) <= batch)]
        };
        for runs in inboxes.chunk_by(|a, b| batch_of(a) == batch_of(b)) {
            let (chunk, exchange) = batch_of(&runs[0]);
            let last_orders =
                self.failures.iter().map(|failure| failure.cutoff.last_order_in(chunk));
            let Some(last_order) =
                last_orders.min().unwrap_or(Some(i64::MAX)).filter(|_| !self.has_failed())
            else {
                continue;
            };
            let is_released = chunk == ChunkId::Released;
            let shift = Shift {
                runs,
                released: if is_released { &[] } else { runs_of((ChunkId::Released, exchange)) },
                watermarks: earlier.get(&chunk).map_or(&[][..], Vec::as_slice),
                last_order,
                ..Shift::new(Duty::Deliver, &self.desk)
            };
            let turn = Turn { input: 0, node: exchange, member: 0, limit: 1, closing: false };
            let batch = Batch::of(worker, turn);
            let flow = engine::guarded(&batch, || (self.body)(&batch, shift));
            self.finish_call(worker, flow, chunk);
        }
        self.back_moved_records(|| Vec::from_iter(inboxes.into_iter().map(|inbox| inbox.run)));
        if self.failures.is_empty() {
            self.desk.order.set(i64::MAX);
            self.run(&Batch::empty(worker), Duty::Advance(site), ChunkId::Released);
        }
        self.report.busy = started.elapsed();
    }
}
