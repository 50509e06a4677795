//! Where the nodes of one outline are in the job's graph.

use std::sync::Arc;

use super::joining::{Indices, Joined};
use crate::job::{Node, Plan};
use crate::protocol::{Call, Flow, Halt, Step, proceed};

/// Where the nodes of one [`Outline`](super::Outline) are in the job's graph.
#[derive(Clone)]
pub struct Layout {
    slots: Arc<[Slot]>,
    /// Whether the job has a `take`, and so a branch that may end before the others.
    has_take: bool,
}

struct Slot {
    node: Option<usize>,
    /// The node itself, or if it is none of the graph, the nearest that take its records.
    takers: Vec<usize>,
    callee: Option<Layout>,
}

impl Layout {
    pub(super) fn new(indices: Indices, joined: &[Joined]) -> Self {
        let mut takers = vec![Vec::new(); joined.len()];
        for (index, node) in joined.iter().enumerate().rev() {
            takers[index].extend(node.node);
            let own = takers[index].clone();
            for &input in node.inputs.iter().filter(|&&input| joined[input].node.is_none()) {
                takers[input].extend(&own);
            }
        }
        Self::of(indices, joined, &takers)
    }

    fn of(indices: Indices, joined: &[Joined], takers: &[Vec<usize>]) -> Self {
        let slots = indices.0.into_iter().map(|(index, callee)| Slot {
            node: joined[index].node,
            takers: takers[index].clone(),
            callee: callee.map(|callee| Self::of(callee, joined, takers)),
        });
        let has_take = joined.iter().any(|it| it.outline.stops_sources);
        Self { slots: slots.collect(), has_take }
    }

    /// The id in the graph of a source, step or sink.
    #[inline]
    pub fn id(&self, index: usize) -> usize {
        self.slots[index].node.expect("only exchanges and the ends of flows are left out")
    }

    /// The same, as a handle.
    pub fn node(&self, index: usize) -> Node {
        Node(self.id(index))
    }

    /// Whether this is the node of the graph that has the id `node`.
    #[inline]
    pub fn is(&self, index: usize, node: usize) -> bool {
        self.slots[index].node == Some(node)
    }

    /// The view of an exchange, if the job needs it.
    #[inline]
    pub fn exchange<'b>(&self, call: &'b Call<'b>, index: usize) -> Option<Step<'b>> {
        self.slots[index].node.map(|node| call.step(node))
    }

    pub(super) fn callee(&self, call: usize) -> Self {
        self.slots[call].callee.clone().expect("a call has an outline")
    }

    /// As [`Step::branch`], for the node at `index`.
    #[inline(always)]
    pub fn branch(
        &self,
        call: &Call<'_>,
        index: usize,
        consumer: usize,
        send: impl FnOnce() -> Flow,
    ) -> Flow {
        if !self.has_take || self.is_wanted(call, consumer) {
            proceed(send())?;
        }
        if !self.has_take || self.is_wanted(call, index) { Ok(()) } else { Err(Halt::Branch) }
    }

    fn is_wanted(&self, call: &Call<'_>, index: usize) -> bool {
        self.slots[index].takers.iter().any(|&taker| call.task.node(taker).is_wanted())
    }
}

impl Plan<'_> {
    /// How many stages a parallel job has. The second keeps the watermarks of the first, so there
    /// is always one.
    pub(crate) fn stages(&self) -> usize {
        self.draft.graph.nodes.iter().map(|node| node.behavior.stage).fold(1, usize::max) + 1
    }

    /// Makes a state for each task of this process, worker by worker.
    pub fn for_all_tasks<S>(&mut self, mut state: impl FnMut(&mut Self) -> S) -> Vec<S> {
        let tasks = self.workers.map_or(1, |workers| workers * self.stages());
        (0..tasks).map(|_| state(self)).collect()
    }
}
