//! One worker's part in a round. The leader has such a part too.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::draw::{Appetite, SharedInput};
use super::letters::{Chunk, ChunkId, Failure, Letter, Offer, Orders, Report, Run};
use super::post::Post;
use super::shift::{Desk, Duty, Reached, Shift, Site};
use crate::engine::{self, Batch, Phase, Timing, Turn, Worker};
use crate::metrics::TimeReport;
use crate::sources::lines::READ_SIZE;
use crate::time::Progress;
use crate::wiring::Flow;
use crate::{Activity, Role};

/// The job's closure, with one worker's state.
pub(super) type Body<'a> = dyn for<'b> FnMut(&'b Batch<'b>, Shift<'b>) -> Flow + 'a;

/// What every worker of a process knows of the job.
pub(super) struct Layout {
    pub sites: Vec<Site>,
    /// One for each input of the plan; `None` if only the leader reads it. In other processes, none.
    pub inputs: Vec<Option<SharedInput>>,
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
    pub bytes: Vec<u8>,
    /// Kept from round to round for its memory.
    chunk: Chunk,
    /// How many records' worth this worker has drawn in the last round.
    pub drawn: usize,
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
        let outbox = |kind| vec![Vec::new(); if kind == "exchange" { workers } else { 0 }].into();
        let outboxes = worker.graph().nodes.iter().map(|node| outbox(node.kind)).collect();
        Self {
            post,
            layout,
            body,
            desk: Desk { outboxes, ..Desk::default() },
            appetite: Appetite::new(layout.batch_limit),
            runs: vec![Vec::new(); workers],
            report: Report::default(),
            failures: Vec::new(),
            watermarks: HashMap::new(),
            bytes: vec![0; READ_SIZE],
            chunk: Chunk::default(),
            drawn: 0,
            stateful: Vec::new(),
        }
    }

    /// The life of a worker other than the leader.
    pub fn follow(mut self, worker: &Worker) -> Flow {
        loop {
            let orders = match self.collect(worker)?.pop() {
                Some(Letter::Orders(orders)) => orders,
                Some(Letter::Resume(stateful, parts)) => {
                    self.restore(worker, stateful, &parts);
                    continue;
                }
                _ => return Ok(()),
            };
            worker.is_saving.set(orders.saves);
            worker.now.set(Instant::now());
            // As on the leader, a round starts with an empty batch, for what time has done.
            self.desk.order.set(0);
            self.run(&Batch::empty(worker), Duty::Draw, ChunkId::Released);
            self.work(worker, orders)?;
            if !self.layout.inputs.is_empty() {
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
        for chunk in &orders.chunks {
            self.run_lines(worker, chunk);
        }
        self.draw(worker, &orders.offers, orders.time_to_draw);
        self.desk.rounds.update(|rounds| rounds + 1);
        let mut reports = self.exchange_reports(worker, Site::Spread)?;
        let earlier = self.note_watermarks(&reports);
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
        Ok(reports)
    }

    /// Draws from the offered inputs in turn, until they or the time have run out.
    fn draw(&mut self, worker: &Worker, offers: &[Offer], time: Duration) {
        let started = std::time::Instant::now();
        let (mut offers, mut chunk) = (offers.to_vec(), std::mem::take(&mut self.chunk));
        let (mut next, mut undrawn) = (self.post.index(), offers.len());
        self.drawn = 0;
        while !offers.is_empty() && self.report.failure.is_none() {
            let left = time.saturating_sub(started.elapsed());
            if left <= time / 16 && undrawn == 0 {
                break;
            }
            (next, undrawn) = (next % offers.len(), undrawn.saturating_sub(1));
            let (limit, before) = (self.appetite.limit(left), std::time::Instant::now());
            let input = self.layout.inputs[offers[next].input].as_ref();
            let limit = input.map_or(limit, |input| input.portion(limit));
            if self.draw_once(worker, offers[next], limit, &mut chunk) {
                self.appetite.record(limit, before.elapsed());
                self.drawn += limit;
                next += 1;
            } else {
                offers.remove(next);
            }
        }
        self.chunk = chunk;
    }

    /// Runs one chunk of an input. Returns whether it may have more.
    pub fn draw_once(
        &mut self,
        worker: &Worker,
        offer: Offer,
        limit: usize,
        chunk: &mut Chunk,
    ) -> bool {
        let Some(input) = &self.layout.inputs[offer.input] else { return false };
        let mut drawing = input.lock();
        if !drawing.has_more() {
            return false;
        }
        if drawing.is_lines() {
            let drawn = drawing.draw_lines(offer, limit, &mut self.bytes, chunk);
            drop(drawing);
            self.run_lines(worker, chunk);
            drawn.unwrap_or_else(|cause| self.fail_after(worker, chunk, &cause));
        } else if offer.closing {
            drawing.phase = Phase::Ended;
            return false;
        } else {
            drop(drawing);
            let turn =
                Turn { input: offer.input, node: offer.node, round: 0, limit, closing: false };
            self.desk.order.set(0);
            let flow = self.call(&Batch { turn: Some(turn), ..Batch::empty(worker) }, Duty::Draw);
            let drawn = self.desk.drawn.take();
            let number = drawn.map_or(u64::MAX, |drawn| drawn.number);
            self.finish_call(worker, flow, ChunkId::Drawn { input: offer.input, number });
            let mut drawing = input.lock();
            drawing.records += drawn.map_or(0, |drawn| drawn.records);
            drawing.is_paused |= drawn.is_none_or(|drawn| drawn.pauses);
            if drawn.is_some_and(|drawn| drawn.ended) {
                drawing.phase = Phase::Ended;
            }
        }
        input.lock().has_more()
    }

    /// Fails the job, once the lines of `chunk` have gone through.
    pub fn fail_after(&mut self, worker: &Worker, chunk: &Chunk, cause: &str) {
        self.desk.order.set(i64::MAX);
        self.finish_call(worker, Err(worker.fail_openly(chunk.node, cause)), chunk.id());
    }

    fn run_lines(&mut self, worker: &Worker, chunk: &Chunk) {
        let turn =
            Some(Turn { input: chunk.input, node: chunk.node, round: 0, limit: 1, closing: false });
        self.desk.order.set(0);
        if !chunk.text.is_empty() {
            let batch = Batch { turn, text: &chunk.text, ..Batch::empty(worker) };
            batch.line.set(chunk.lines_before);
            self.run(&batch, Duty::Draw, chunk.id());
        }
        if let Some(bad) = &chunk.rejected {
            self.run(
                &Batch { turn, rejected: Some(bad), ..Batch::empty(worker) },
                Duty::Draw,
                chunk.id(),
            );
        }
    }

    /// Calls the closure, unless this worker has failed, and files what it has sent under `chunk`.
    pub fn run(&mut self, batch: &Batch<'_>, duty: Duty, chunk: ChunkId) {
        if self.report.failure.is_none() {
            let flow = self.call(batch, duty);
            self.finish_call(batch.worker, flow, chunk);
        }
    }

    fn call(&mut self, batch: &Batch<'_>, duty: Duty) -> Flow {
        let shift = Shift::new(duty, &self.desk);
        engine::guarded(batch, || (self.body)(batch, shift))
    }

    /// The closure, for the embedded engine to call. [`Self::finish_call`] must follow.
    pub fn lead<'b>(&'b mut self, batch: &'b Batch<'b>) -> Flow {
        (self.body)(batch, Shift::new(Duty::Lead, &self.desk))
    }

    pub fn finish_call(&mut self, worker: &Worker, flow: Flow, chunk: ChunkId) {
        for (exchange, outbox) in self.desk.outboxes.iter_mut().enumerate() {
            let filled = self
                .runs
                .iter_mut()
                .zip(outbox.get_mut())
                .filter(|(_, records)| !records.is_empty());
            filled.for_each(|(runs, records)| {
                runs.push(Run { exchange, chunk, records: std::mem::take(records) })
            });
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
            let message = worker.failure.take().map(|error| error.to_string());
            self.report.failure.get_or_insert(Failure { cutoff: self.desk.cutoff(chunk), message });
        }
    }

    pub fn has_failed(&self) -> bool {
        self.report.failure.is_some()
    }

    /// Sends what the steps up to `site` have made, and takes in what other workers' have.
    fn exchange_reports(&mut self, worker: &Worker, site: Site) -> Flow<Vec<Report>> {
        let mut report = std::mem::take(&mut self.report);
        let published = (0..worker.nodes.len()).filter(|&id| self.publishes(worker, id, site));
        report.progress = published.map(|id| (id, worker.nodes[id].progress.get())).collect();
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

    /// Whether this worker's report after `site` has a node's progress.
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
    fn note_watermarks(&mut self, reports: &[Report]) -> HashMap<ChunkId, Vec<(usize, i64)>> {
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
        let mut runs: Vec<Run> = reports
            .iter_mut()
            .flat_map(|report| report.runs.extract_if(.., |run| sites[run.exchange] == site))
            .collect();
        runs.sort_by_key(|run| (run.chunk, run.exchange));
        for group in runs.chunk_by(|a, b| (a.chunk, a.exchange) == (b.chunk, b.exchange)) {
            let Run { exchange, chunk, .. } = group[0];
            let last_orders =
                self.failures.iter().map(|failure| failure.cutoff.last_order_in(chunk));
            let Some(last_order) =
                last_orders.min().unwrap_or(Some(i64::MAX)).filter(|_| !self.has_failed())
            else {
                continue;
            };
            let records: Vec<&[u8]> = group.iter().map(|run| &run.records[..]).collect();
            let watermarks = earlier.get(&chunk).map_or(&[][..], Vec::as_slice);
            let shift = Shift {
                runs: &records,
                watermarks,
                last_order,
                ..Shift::new(Duty::Deliver, &self.desk)
            };
            let turn = Turn { input: 0, node: exchange, round: 0, limit: 1, closing: false };
            let batch = Batch { turn: Some(turn), ..Batch::empty(worker) };
            let flow = engine::guarded(&batch, || (self.body)(&batch, shift));
            self.finish_call(worker, flow, chunk);
        }
        if self.failures.is_empty() {
            self.desk.order.set(i64::MAX);
            self.run(&Batch::empty(worker), Duty::Advance(site), ChunkId::Released);
        }
        self.report.busy = started.elapsed();
    }
}
