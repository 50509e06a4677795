//! Decides which splits a worker reads next, and how much of each. A turn is one read of one split,
//! and a round gives each split that is ready one turn. Each worker has rounds of its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::{Process, Split};
use crate::graph::Graph;
use crate::time::BEGINNING;

/// A split that is ahead in event time yields one record in so many rounds, so it never starves.
const AHEAD_EVERY: u64 = 16;
/// What a record counts as, for a source that reads bytes.
pub(crate) const BYTES_PER_RECORD: usize = 16;

/// A split that is to be read in this round.
pub(super) struct Turn {
    pub split: Arc<Split>,
    /// Whether it is ahead in event time, and yields only one record.
    pub is_ahead: bool,
}

/// How large a batch may grow.
#[derive(Clone, Copy)]
pub(crate) struct Sizing {
    pub time: Duration,
    pub records: usize,
    pub bytes: usize,
}

pub(crate) struct Scheduler {
    /// The same for every split, so that those which are always ready get equal shares.
    limit: usize,
    sizing: Sizing,
    slowest_turn: Duration,
    rounds: u64,
    /// Workers start their rounds at different splits.
    offset: usize,
    /// For each node, the lowest id in its connected part of the graph.
    parts: Vec<usize>,
    /// One for each part.
    fronts: Vec<LowWatermark>,
}

/// The lowest watermark among the ready splits of a part.
#[derive(Clone, Copy)]
struct LowWatermark {
    now: i64,
    /// In the last round in which it had any.
    before: i64,
}

impl LowWatermark {
    /// Whether `watermark` is beyond where the slowest split is likely to be after one more round.
    fn is_passed_by(self, watermark: i64) -> bool {
        let has_history = self.before != BEGINNING;
        let stride = if has_history { self.now.saturating_sub(self.before).max(0) } else { 0 };
        watermark > self.now.saturating_add(stride)
    }
}

impl Scheduler {
    /// For the `local`th worker of a process.
    pub fn new(process: &Process<'_>, sizing: Sizing, local: usize) -> Self {
        let graph = &process.control.graph;
        Self {
            limit: 1,
            sizing: Sizing {
                records: process.job.batch_limit.unwrap_or(sizing.records).max(1),
                ..sizing
            },
            slowest_turn: Duration::ZERO,
            rounds: 0,
            offset: local,
            parts: connected_parts(graph),
            fronts: vec![LowWatermark { now: i64::MAX, before: BEGINNING }; graph.nodes.len()],
        }
    }

    /// The most records and bytes that a turn may yield.
    pub(super) fn limit(&self, is_ahead: bool, room: usize) -> (usize, usize) {
        let records = if is_ahead { 1 } else { self.limit.min(room).max(1) };
        (records, self.sizing.bytes.min(records * BYTES_PER_RECORD))
    }

    /// Fills `turns` from the splits that are `due`, each with its watermark.
    pub(super) fn plan_round(
        &mut self,
        mut due: Vec<(Arc<Split>, Option<i64>)>,
        turns: &mut VecDeque<Turn>,
    ) {
        self.rounds += 1;
        self.limit = match std::mem::take(&mut self.slowest_turn) {
            Duration::ZERO => self.limit,
            slowest if slowest > self.sizing.time => self.limit.div_ceil(2),

            // A round over many splits is long, so there are few to grow in.
            _ if due.len() > 32 => self.sizing.records.min(self.limit + self.limit / 4 + 1),
            // So many records have shown what one costs.
            slowest if self.limit > 1024 && slowest < self.sizing.time / 2 => {
                self.sizing.records.min(self.limit + self.limit / 2)
            }
            _ => self.sizing.records.min(self.limit + self.limit / 16 + 1),
        };
        for (split, _) in &due {
            let front = &mut self.fronts[self.parts[split.node]];
            if front.now != i64::MAX {
                *front = LowWatermark { now: i64::MAX, before: front.now };
            }
        }
        for (split, watermark) in &due {
            let front = &mut self.fronts[self.parts[split.node]];
            front.now = watermark.unwrap_or(i64::MAX).min(front.now);
        }
        let first = self.offset % due.len().max(1);
        due.rotate_left(first);
        for (split, watermark) in due {
            let is_ahead =
                watermark.is_some_and(|own| self.fronts[self.parts[split.node]].is_passed_by(own));
            if !is_ahead || self.rounds.is_multiple_of(AHEAD_EVERY) {
                turns.push_back(Turn { split, is_ahead });
            }
        }
    }

    /// Notes how long a batch took.
    pub(super) fn record(&mut self, turn: Duration) {
        self.slowest_turn = self.slowest_turn.max(turn);
    }
}

/// Pipelines that never meet have unrelated clocks, so neither is ahead of the other.
fn connected_parts(graph: &Graph) -> Vec<usize> {
    let mut parts: Vec<usize> = (0..graph.nodes.len()).collect();
    for node in &graph.nodes {
        for &input in &node.inputs {
            let (low, high) = (parts[input].min(parts[node.id]), parts[input].max(parts[node.id]));
            parts[..=node.id].iter_mut().filter(|part| **part == high).for_each(|part| *part = low);
        }
    }
    parts
}
