//! The call of the job's closure that does nothing but show each step's state to a [`Shelf`].

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::shape::NEEDS_NAMES;
use super::shelf::{Mode, Origins, Persist, Shelf};
use crate::engine::{self, Batch, Body, Worker};
use crate::wiring::{Flow, Halt};
use crate::{Error, ErrorKind};

/// One worker's state for one step.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    /// The step's place among those that have state.
    pub step: usize,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

/// How much of a node's state a worker has.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(feature = "parallel"), expect(dead_code, reason = "one worker has it all"))]
pub(crate) enum Holding {
    Nothing,
    Whole,
    /// The keys of this worker, of so many.
    Share(usize, usize),
}

/// What the job's closure shows its steps' state to.
pub struct Archive<'a> {
    worker: &'a Worker,
    holding: &'a dyn Fn(usize) -> Holding,
    origins: Origins,
    /// What is to be restored.
    saved: Option<&'a [Part]>,
    gathered: &'a RefCell<Gathered>,
}

#[derive(Default)]
struct Gathered {
    /// Each step that has state: its node, and what the state is like.
    steps: Vec<(usize, String)>,
    parts: Vec<Part>,
}

impl<'a> Batch<'a> {
    /// Set if this call is only for a checkpoint.
    #[inline]
    pub fn archive(&self) -> Option<&'a Archive<'a>> {
        self.archive
    }
}

impl Archive<'_> {
    /// Describes, saves or restores the state of one node.
    #[inline(never)]
    pub fn keep(&self, node: usize, state: &mut impl Persist) -> Flow {
        let share = match (self.holding)(node) {
            Holding::Nothing => return Ok(()),
            Holding::Whole => None,
            Holding::Share(index, workers) => Some((index, workers)),
        };
        let (origins, mut gathered) = (&self.origins, self.gathered.borrow_mut());
        let outcome = match (origins.stateful.binary_search(&node), self.saved) {
            (Err(_), _) => {
                let mut parts = Vec::new();
                let described =
                    state.persist(&mut Shelf { mode: Mode::Describe(&mut parts), origins, share });
                parts.dedup();
                let shape = &gathered.steps.push_mut((node, parts.join(", "))).1;
                // Such a state could be saved, but never restored.
                if shape.contains(NEEDS_NAMES) {
                    Err("its type cannot be read back".to_owned())
                } else {
                    described
                }
            }
            (Ok(step), None) => {
                let bytes = &mut gathered.parts.push_mut(Part { step, bytes: Vec::new() }).bytes;
                state.persist(&mut Shelf { mode: Mode::Save(bytes), origins, share })
            }
            (Ok(step), Some(saved)) => {
                saved.iter().filter(|part| part.step == step).try_for_each(|part| {
                    let mut shelf = Shelf { mode: Mode::Restore(&part.bytes), origins, share };
                    state.persist(&mut shelf)?;
                    matches!(shelf.mode, Mode::Restore([]))
                        .then_some(())
                        .ok_or_else(|| "it reads back differently".to_owned())
                })
            }
        };
        outcome.map_err(|cause| {
            let verb = if self.saved.is_some() { "restore" } else { "save" };
            let message =
                format!("cannot {verb} this step's state ({cause}). {}", crate::UNNAMED_FIELDS);
            self.worker.fail_with(node, Error::new(ErrorKind::Checkpoint, message))
        })
    }

    /// Each step that has state: its node, and what the state is like.
    pub(super) fn describe(worker: &Worker, body: &mut Body<'_>) -> Flow<Vec<(usize, String)>> {
        Self::visit(worker, &|_| Holding::Whole, Origins::default(), None, body)
            .map(|gathered| gathered.steps)
    }

    /// Saves what this worker holds, or restores it from `saved`. `stateful` is from `describe`.
    pub(crate) fn transfer(
        worker: &Worker,
        stateful: &[usize],
        holding: &dyn Fn(usize) -> Holding,
        saved: Option<&[Part]>,
        body: &mut Body<'_>,
    ) -> Flow<Vec<Part>> {
        let origins = Origins {
            stateful: stateful.to_vec(),
            nodes: worker.nodes.len(),
            inputs: worker.planned_inputs(),
        };
        Self::visit(worker, holding, origins, saved, body).map(|gathered| gathered.parts)
    }

    fn visit(
        worker: &Worker,
        holding: &dyn Fn(usize) -> Holding,
        origins: Origins,
        saved: Option<&[Part]>,
        body: &mut Body<'_>,
    ) -> Result<Gathered, Halt> {
        let gathered = RefCell::default();
        let archive = Archive { worker, holding, origins, saved, gathered: &gathered };
        let (batch, deadline) =
            (Batch { archive: Some(&archive), ..Batch::empty(worker) }, worker.deadline.get());
        engine::guarded(&batch, || body(&batch))?;
        worker.deadline.set(deadline);
        Ok(gathered.into_inner())
    }
}
