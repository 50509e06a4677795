//! Decides which offsets the group may have: those whose records no step or sink still holds.
//!
//! A mark notes how far the partitions have been read, and then follows those records through the
//! steps that hold records back, in graph order. At each it waits for the watermark by which all
//! that the step held on its arrival is out. A job with checkpoints commits their offsets instead.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::Context;
use std::time::Duration;

use tokio::time::Sleep;

use super::agent::Offsets;
use crate::Role;
use crate::engine::{Position, Timing, Worker};
use crate::time::{BEGINNING, END};
use crate::wiring::Flow;

const EVERY: Duration = Duration::from_secs(1);
/// After so many rounds, what a step has emitted has reached the next, on whichever worker.
const ROUNDS_TO_SETTLE: u64 = 3;

#[derive(Default)]
pub(super) struct Commits {
    /// Oldest first.
    marks: VecDeque<Mark>,
    marked: Offsets,
    safe: Offsets,
    pause: Option<Pin<Box<Sleep>>>,
    /// The round in which the marks go on, if they wait for records to settle.
    settled_in: Option<u64>,
}

struct Mark {
    offsets: Offsets,
    /// How many of the holding steps it has passed.
    passed: usize,
    /// The watermark that it waits for at the next, once it has arrived there.
    awaits: Option<i64>,
}

/// What lies between a source and its sinks.
#[derive(Default)]
struct Downstream {
    holders: Vec<usize>,
    has_futures: bool,
    /// Whether a `take` has closed the source, so that what is still held reaches no sink.
    is_cut: bool,
}

impl Downstream {
    fn of(worker: &Worker, input: usize) -> Self {
        let (mut found, mut reached) = (Self::default(), vec![false; worker.nodes.len()]);
        let source = worker.inputs.borrow()[input].node;
        (reached[source], found.is_cut) = (true, !worker.nodes[source].wanted.get());
        for (node, state) in worker.graph().nodes.iter().zip(&worker.nodes) {
            if !node.inputs.iter().any(|&input| reached[input]) {
                continue;
            }
            reached[node.id] = true;
            match node.kind {
                "map_async" => found.has_futures = true,
                "timestamps" | "arrival_time" | "take" | "exchange" | "combine" => {}
                _ if state.timing == Timing::Passes || node.role == Role::Sink => {}
                _ => found.holders.push(node.id),
            }
        }
        found
    }

    fn strands_records(&self) -> bool {
        self.is_cut && (self.has_futures || !self.holders.is_empty())
    }
}

fn offsets(positions: &[Position]) -> Offsets {
    positions.iter().map(|position| (position.partition, position.offset)).collect()
}

impl Commits {
    pub fn is_busy(&self) -> bool {
        self.pause.is_some() || self.settled_in.is_some()
    }

    /// Returns offsets that have become safe.
    pub fn poll(
        &mut self,
        worker: &Worker,
        input: usize,
        cx: &mut Context<'_>,
    ) -> Flow<Option<Offsets>> {
        if self.pause.as_mut().is_some_and(|pause| pause.as_mut().poll(cx).is_pending()) {
            return Ok(None);
        }
        let has_paused = self.pause.take().is_some();
        let read = offsets(&worker.inputs.borrow()[input].partitions.read);
        let mut safe = None;
        if worker.suspends {
            safe = Some(offsets(&worker.inputs.borrow()[input].partitions.saved));
        } else if has_paused {
            if read != self.marked {
                self.marked.clone_from(&read);
                self.marks.push_back(Mark { offsets: read.clone(), passed: 0, awaits: None });
            }
            self.advance_marks(worker, input);
        } else if self.settled_in.take_if(|round| *round <= worker.rounds.get()).is_some() {
            let downstream = Downstream::of(worker, input);
            if downstream.strands_records() {
                self.marks.clear();
            }
            while let Some(mark) =
                self.marks.pop_front_if(|mark| mark.passed == downstream.holders.len())
            {
                safe = Some(mark.offsets);
            }
            for mark in self.marks.iter_mut().filter(|mark| mark.passed < downstream.holders.len())
            {
                mark.awaits.get_or_insert(clear_at(worker, downstream.holders[mark.passed]));
            }
            self.advance_marks(worker, input);
        }

        let safe = safe.filter(|safe| *safe != self.safe);
        if let Some(safe) = &safe {
            worker.confirm()?;
            self.safe.clone_from(safe);
        }
        if self.settled_in.is_none() && read != self.safe {
            self.pause = Some(Box::pin(tokio::time::sleep(EVERY)));
        }
        if self.settled_in.is_some() && Downstream::of(worker, input).has_futures {
            worker.is_saving.set(true);
        }
        if self.is_busy() {
            cx.waker().wake_by_ref();
        }
        Ok(safe)
    }

    /// Moves marks past the steps that have let their records out, and has those records settle.
    fn advance_marks(&mut self, worker: &Worker, input: usize) {
        let holders = Downstream::of(worker, input).holders;
        let mut moved = VecDeque::<Mark>::new();
        for mut mark in self.marks.drain(..) {
            let is_out = |awaited: i64| {
                let holder = holders[mark.passed];
                awaited.min(clear_at(worker, holder))
                    <= worker.nodes[holder].progress.get().watermark
            };
            if mark.awaits.is_some_and(is_out) {
                (mark.passed, mark.awaits) = (mark.passed + 1, None);
            }
            // A mark covers the records of those before it, so one that has caught up replaces them.
            let rank = |mark: &Mark| (mark.passed, mark.awaits.map(std::cmp::Reverse));
            while moved.pop_back_if(|earlier| rank(earlier) <= rank(&mark)).is_some() {}
            moved.push_back(mark);
        }
        self.marks = moved;
        if self.marks.iter().any(|mark| mark.awaits.is_none()) {
            self.settled_in = Some(worker.rounds.get() + ROUNDS_TO_SETTLE);
        }
    }

    /// What to commit as the job ends. See [`super::Topic::finish`].
    pub fn last(&self, worker: &Worker, input: usize, is_complete: bool) -> Offsets {
        let partitions = &worker.inputs.borrow()[input].partitions;
        if worker.suspends {
            offsets(&partitions.saved)
        } else if is_complete && !Downstream::of(worker, input).strands_records() {
            offsets(&partitions.read)
        } else {
            self.safe.clone()
        }
    }
}

/// The watermark by which a step will have let out all that it holds now.
fn clear_at(worker: &Worker, holder: usize) -> i64 {
    let node = &worker.nodes[holder];
    if node.wanted.get() { node.progress.get().clear_at.unwrap_or(END) } else { BEGINNING }
}
