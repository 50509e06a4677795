//! Decides which positions a source may be told are safe.
//!
//! With checkpoints they are those of the snapshot. Without, a mark notes the positions, and then
//! follows their records through the steps that hold records back, in graph order. At each it waits
//! for the watermark by which all that the step held on its arrival is out.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::sources::{AnySplit, splits_of};
use super::{Process, Snapshot};
use crate::graph::Timing;
use crate::protocol::Task;
use crate::time::{BEGINNING, END, Progress};

/// Sources, each with its splits.
pub(super) type Positions = Vec<(usize, Vec<AnySplit>)>;

/// For each source, the oldest first.
#[derive(Default)]
pub(super) struct Marks(HashMap<usize, VecDeque<Mark>>);

struct Mark {
    splits: Vec<AnySplit>,
    /// How many of the holding steps it has passed.
    passed: usize,
    /// The watermark that it waits for at the next, once it has arrived there.
    awaits: Option<i64>,
}

impl Marks {
    /// The positions that are safe once `snapshot` is committed. `task` is worker 0's first stage.
    pub fn safe_positions(
        &mut self,
        process: &Process<'_>,
        task: &Task<'_>,
        snapshot: &Snapshot,
    ) -> Positions {
        let sources =
            process.job.sources.iter().enumerate().filter(|(_, source)| source.acknowledges);
        let safe = sources.filter_map(|(index, source)| {
            let splits = splits_of(index, &snapshot.inputs);
            if process.has_checkpoints() {
                return Some((index, splits));
            }
            let marks = self.0.entry(index).or_default();
            marks.push_back(Mark { splits, passed: 0, awaits: None });
            let holders = holders(task, source.node)
                .inspect(|holders| advance(marks, holders, task, snapshot));
            let has_passed =
                |mark: &mut Mark| holders.as_ref().is_some_and(|all| mark.passed == all.len());
            Some((index, marks.pop_front_if(has_passed)?.splits))
        });
        safe.collect()
    }
}

/// The steps after a source that hold records back. `None` if a `take` has closed the source while
/// they may still have some, which then reach no sink.
fn holders(task: &Task<'_>, source: usize) -> Option<Vec<usize>> {
    let nodes = &task.graph().nodes;
    let (mut reached, mut holders, mut has_futures) = (vec![false; nodes.len()], Vec::new(), false);
    reached[source] = true;
    for node in nodes {
        if node.inputs.iter().any(|&input| reached[input]) {
            reached[node.id] = true;
            has_futures |= node.behavior.is_async;
            holders.extend((node.behavior.timing >= Timing::Holds).then_some(node.id));
        }
    }
    (task.node(source).is_wanted() || holders.is_empty() && !has_futures).then_some(holders)
}

/// Moves marks past the steps that have let their records out.
fn advance(marks: &mut VecDeque<Mark>, holders: &[usize], task: &Task<'_>, snapshot: &Snapshot) {
    for mut mark in std::mem::take(marks) {
        while let Some(&holder) = holders.get(mark.passed) {
            let Progress { watermark, clear_at, .. } = snapshot.progress[holder];
            let clear_at =
                if task.node(holder).is_wanted() { clear_at.unwrap_or(END) } else { BEGINNING };
            if clear_at.min(*mark.awaits.get_or_insert(clear_at)) > watermark {
                break;
            }
            (mark.passed, mark.awaits) = (mark.passed + 1, None);
        }
        // A mark covers the records of those before it, so one that has caught up replaces them.
        let rank = |mark: &Mark| (mark.passed, mark.awaits.map(Reverse));
        while marks.pop_back_if(|earlier| rank(earlier) <= rank(&mark)).is_some() {}
        marks.push_back(mark);
    }
}
