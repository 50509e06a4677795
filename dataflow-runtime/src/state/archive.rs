//! The call of the job's closure that does nothing but describe, save or restore its state.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::graph::{Site, Transformation};
use crate::protocol::{Batch, Body, Call, Duty, Flow, Task};

/// One worker's state for one step.
#[derive(Clone)]
#[cfg_attr(feature = "checkpoint", derive(Serialize, Deserialize))]
pub(crate) struct Part {
    /// The step's place among those that have state.
    pub step: usize,
    #[cfg_attr(feature = "checkpoint", serde(with = "serde_bytes"))]
    pub(super) bytes: Vec<u8>,
}

/// How much of a node's state a task has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holding {
    Nothing,
    Whole,
    /// The keys of this worker, of so many.
    Share(usize, usize),
}

/// What the job's closure shows its steps' state to.
pub(crate) struct Archive {
    /// One for each node.
    pub(super) holdings: Vec<Holding>,
    pub(super) origins: Origins,
    /// What is to be restored.
    pub(super) saved: Option<Arc<[Part]>>,
    /// When describing, each step that has state: its node, and what the state is like.
    pub(super) steps: RefCell<Vec<(usize, String)>>,
    pub(super) parts: RefCell<Vec<Part>>,
}

/// Numbers origins so that adding a stateless step changes nothing: steps that have state come
/// first, in order, and then the inputs.
#[derive(Clone)]
pub(super) struct Origins {
    pub stateful: Vec<usize>,
    pub nodes: usize,
    /// For each input, whether it is there again after a restart.
    pub lasting: Vec<bool>,
}

impl Archive {
    /// Each step that has state: its node, and what the state is like.
    pub fn describe(task: &Task<'_>, body: &mut Body<'_>) -> Flow<Vec<(usize, String)>> {
        Ok(Self::visit(task, &[], |_| Holding::Whole, None, body)?.steps.take())
    }

    /// Saves this task's state. `stateful` is from [`Self::describe`].
    pub fn save(task: &Task<'_>, stateful: &[usize], body: &mut Body<'_>) -> Flow<Vec<Part>> {
        let holding = |node: &Transformation| match task.node(node.id).duty {
            Duty::Runs => Holding::Whole,
            Duty::Merges if task.worker() == 0 => Holding::Whole,
            _ => Holding::Nothing,
        };
        Ok(Self::visit(task, stateful, holding, None, body)?.parts.take())
    }

    /// Restores this task's share of `parts`, which any number of workers may have saved.
    pub fn restore(
        task: &Task<'_>,
        workers: usize,
        (stateful, parts): (&[usize], &Arc<[Part]>),
        body: &mut Body<'_>,
    ) -> Flow {
        let holding = |node: &Transformation| match (task.node(node.id).duty, node.behavior.site) {
            (Duty::None, _) => Holding::Nothing,
            (_, Site::Keyed) => Holding::Share(task.worker(), workers),
            _ => Holding::Whole,
        };
        Self::visit(task, stateful, holding, Some(Arc::clone(parts)), body).map(drop)
    }

    fn visit(
        task: &Task<'_>,
        stateful: &[usize],
        holding: impl Fn(&Transformation) -> Holding,
        saved: Option<Arc<[Part]>>,
        body: &mut Body<'_>,
    ) -> Flow<Self> {
        let nodes = &task.graph().nodes;
        let lasting = task.inputs().iter().map(|input| input.kind.lasts()).collect();
        let archive = Self {
            holdings: nodes.iter().map(holding).collect(),
            origins: Origins { stateful: stateful.to_vec(), nodes: nodes.len(), lasting },
            saved,
            steps: RefCell::default(),
            parts: RefCell::default(),
        };
        let call = Call::new(task, Batch::Snapshot(&archive));
        task.run(&call, || body(&call))?;
        drop(call);
        Ok(archive)
    }
}
