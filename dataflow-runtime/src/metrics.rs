//! Counts of records, which the job writes once a batch and any thread may read.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::{Graph, Role};

/// A snapshot of a job's counters, from [`JobHandle::metrics`](crate::JobHandle::metrics).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metrics {
    /// One entry for each node of the job's [`Graph`], in the same order.
    pub steps: Vec<StepMetrics>,
}

/// The counters of one node of the [`Graph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepMetrics {
    /// The node's name in the language, such as `filter`.
    pub kind: &'static str,
    /// The node's source text.
    pub text: &'static str,
    /// Records that its inputs have yielded.
    pub records_in: u64,
    /// Records that it has yielded.
    pub records_out: u64,
    /// Late records, whether dropped or sent to a named stream.
    pub late: u64,
    /// Bad records, whether dropped or sent to a named stream.
    pub bad: u64,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub emitted: Counter,
    pub late: Counter,
    pub bad: Counter,
}

/// Has one writer, so adding needs no locked instruction.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub fn add(&self, count: u64) {
        self.0.store(self.get() + count, Relaxed);
    }

    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

/// Counts in a register, and adds to its [`Counter`] when the batch ends.
pub(crate) struct Tally<'b> {
    count: u64,
    total: &'b Counter,
}

impl<'b> Tally<'b> {
    #[inline]
    pub fn new(total: &'b Counter) -> Self {
        Self { count: 0, total }
    }

    #[inline(always)]
    pub fn add(&mut self, count: u64) {
        self.count = self.count.wrapping_add(count);
    }
}

impl Drop for Tally<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.total.add(self.count);
    }
}

impl Metrics {
    pub(crate) fn read(graph: &Graph, counters: &[Counters]) -> Self {
        let mut steps: Vec<StepMetrics> = Vec::with_capacity(counters.len());
        for (node, counters) in graph.nodes.iter().zip(counters) {
            let inputs = node.inputs.iter().map(|&input| &steps[input]);
            let records_in = match node.role {
                Role::SideOutput => inputs.map(|step| step.late + step.bad).sum(),
                _ => inputs.map(|step| step.records_out).sum(),
            };
            let records_out = match node.role {
                Role::Sink => 0,
                Role::Source => counters.emitted.get(),
                _ if node.counts => counters.emitted.get(),
                _ => records_in,
            };
            let (late, bad) = (counters.late.get(), counters.bad.get());
            let (kind, text) = (node.kind, node.text);
            steps.push(StepMetrics { kind, text, records_in, records_out, late, bad });
        }
        Self { steps }
    }
}
