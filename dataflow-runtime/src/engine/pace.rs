//! Decides which inputs are read in a round, and how much of each.

use std::time::Duration;

use super::input::{Input, Phase};
use crate::Graph;
use crate::time::BEGINNING;

/// Batches grow until one takes this long, which bounds what a quiet input waits for a busy one.
const TURN_TARGET: Duration = Duration::from_micros(500);
const MAX_RECORDS: usize = 1 << 16;
/// An input that is ahead in event time yields one record in so many rounds, so it never starves.
const AHEAD_EVERY: u64 = 16;

/// An input that is to be read in this round.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub input: usize,
    /// Whether it is ahead in event time, and yields only one record.
    pub is_ahead: bool,
}

pub(super) struct Pace {
    /// The same for every input, so that those which are always ready get equal shares.
    limit: usize,
    ceiling: usize,
    slowest_turn: Duration,
    /// For each node, the lowest id in its connected part of the graph.
    parts: Vec<usize>,
    /// One for each part.
    fronts: Vec<Front>,
}

/// The lowest watermark among the ready inputs of a part.
#[derive(Clone, Copy)]
struct Front {
    now: i64,
    /// In the last round in which it had any.
    before: i64,
}

impl Front {
    /// Whether an input is further ahead than the slowest is likely to come in one round.
    fn is_passed_by(self, watermark: i64) -> bool {
        let has_history = self.before != BEGINNING;
        let stride = if has_history { self.now.saturating_sub(self.before).max(0) } else { 0 };
        watermark > self.now.saturating_add(stride)
    }
}

impl Pace {
    pub fn new(graph: &Graph, ceiling: Option<usize>) -> Self {
        Self {
            limit: 1,
            ceiling: ceiling.unwrap_or(MAX_RECORDS).max(1),
            slowest_turn: Duration::ZERO,
            parts: connected_parts(graph),
            fronts: vec![Front { now: i64::MAX, before: BEGINNING }; graph.nodes.len()],
        }
    }

    /// The most records that a turn may yield.
    pub fn limit(&self, choice: Choice) -> usize {
        if choice.is_ahead { 1 } else { self.limit }
    }

    /// Fills `turns` with the inputs to read in this round.
    pub fn choose(&mut self, inputs: &[Input], round: u64, turns: &mut Vec<Choice>) {
        self.limit = match std::mem::take(&mut self.slowest_turn) {
            Duration::ZERO => self.limit,
            slowest if slowest > TURN_TARGET => self.limit.div_ceil(2),
            _ => self.ceiling.min(self.limit + self.limit / 16 + 1),
        };
        let ready = || inputs.iter().enumerate().filter(|(_, input)| input.phase == Phase::Ready);
        for (_, input) in ready() {
            let front = &mut self.fronts[self.parts[input.node]];
            if front.now != i64::MAX {
                *front = Front { now: i64::MAX, before: front.now };
            }
        }
        for (_, input) in ready() {
            let front = &mut self.fronts[self.parts[input.node]];
            front.now = input.watermark.unwrap_or(i64::MAX).min(front.now);
        }
        turns.clear();
        for (index, input) in ready() {
            let front = self.fronts[self.parts[input.node]];
            if !input.watermark.is_some_and(|own| front.is_passed_by(own)) {
                turns.push(Choice { input: index, is_ahead: false });
            } else if round.is_multiple_of(AHEAD_EVERY) {
                turns.push(Choice { input: index, is_ahead: true });
            }
        }
    }

    /// Notes how long an input took over its batch.
    pub fn record(&mut self, turn: Duration) {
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
