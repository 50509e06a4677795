//! The call of the job's closure that does nothing but show each step's state to a visitor.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::codec::Migration;
use super::opening::Opening;
use super::persist::Mode;
use super::{
    Backend, Cause, Changes, Format1, Groups, Items, Migrates, Origins, Outcome, Persist, Saved,
    SavedState, StateVisitor, cannot_save,
};
use crate::cbor::{self, Decoder, Encoder};
use crate::protocol::{Body, Call, Flow, Halt, Task, Trigger};

/// One worker's snapshot of one step.
pub(crate) struct StepSnapshot {
    pub node: usize,
    pub groups: Groups,
    pub values: Encoder,
    /// See [`StateVisitor::has_results`].
    pub has_results: bool,
    pub tables: Vec<TableSnapshot>,
}

pub(crate) struct TableSnapshot {
    pub name: &'static str,
    pub has_arrivals: bool,
    /// `None` until they are all encoded.
    pub changes: Option<Changes>,
}

impl StepSnapshot {
    pub fn new(node: usize, groups: Groups) -> Self {
        Self { node, groups, values: Encoder::default(), has_results: false, tables: Vec::new() }
    }

    pub fn is_complete(&self) -> bool {
        self.tables.iter().all(|table| table.changes.is_some())
    }
}

/// What the job's closure shows its steps' state to.
pub(crate) struct Archive {
    /// `None` while the steps are described.
    backend: Option<Arc<Backend>>,
    request: RefCell<Request>,
    failure: Cell<Option<(usize, Cause)>>,
}

enum Request {
    /// Gets each step that has state: its node, and its setting.
    Describe(Vec<(usize, Option<String>)>),
    Open(HashMap<usize, (Groups, SavedState)>),
    Freeze(Vec<StepSnapshot>),
    Sweep(Instant, Vec<StepSnapshot>),
    Weigh,
}

impl Archive {
    /// Each step that has state: its node, and its setting.
    pub fn describe(task: &Task<'_>, body: &mut Body<'_>) -> Flow<Vec<(usize, Option<String>)>> {
        match Self::call(None, Request::Describe(Vec::new()), task, body)? {
            Request::Describe(mut steps) => {
                steps.retain(|(node, _)| !task.graph().nodes[*node].behavior.is_left_out);
                Ok(steps)
            }
            _ => Err(Halt::Job),
        }
    }

    /// Readies the state of some nodes for a run, each with its key groups and what was saved.
    pub fn open(
        backend: &Arc<Backend>,
        steps: HashMap<usize, (Groups, SavedState)>,
        (task, body): (&Task<'_>, &mut Body<'_>),
        refuse: impl FnOnce(usize, Cause) -> Halt,
    ) -> Flow {
        let archive = Self::new(Some(backend), Request::Open(steps));
        let flow = archive.show(task, body);
        archive.failure.take().map_or(flow, |(node, cause)| Err(refuse(node, cause)))
    }

    /// Takes a snapshot of these steps, which [`Self::sweep`] then completes.
    pub fn freeze(
        backend: &Arc<Backend>,
        steps: Vec<StepSnapshot>,
        (task, body): (&Task<'_>, &mut Body<'_>),
    ) -> Flow<Vec<StepSnapshot>> {
        Self::call(Some(backend), Request::Freeze(steps), task, body)?.into_snapshots()
    }

    /// Encodes more of a snapshot, until about `deadline`.
    pub fn sweep(
        backend: &Arc<Backend>,
        (steps, deadline): (Vec<StepSnapshot>, Instant),
        (task, body): (&Task<'_>, &mut Body<'_>),
    ) -> Flow<Vec<StepSnapshot>> {
        Self::call(Some(backend), Request::Sweep(deadline, steps), task, body)?.into_snapshots()
    }

    /// Measures the state, and spills what exceeds the budget.
    pub fn weigh(backend: &Arc<Backend>, (task, body): (&Task<'_>, &mut Body<'_>)) -> Flow {
        Self::call(Some(backend), Request::Weigh, task, body).map(drop)
    }

    fn new(backend: Option<&Arc<Backend>>, request: Request) -> Self {
        Self { backend: backend.cloned(), request: RefCell::new(request), failure: Cell::new(None) }
    }

    fn show(&self, task: &Task<'_>, body: &mut Body<'_>) -> Flow {
        let call = Call::new(task, Trigger::Snapshot(self));
        task.run(&call, || body(&call))
    }

    fn call(
        backend: Option<&Arc<Backend>>,
        request: Request,
        task: &Task<'_>,
        body: &mut Body<'_>,
    ) -> Flow<Request> {
        let archive = Self::new(backend, request);
        let flow = archive.show(task, body);
        match archive.failure.take() {
            Some((node, Cause::Type(cause))) => Err(task.fail(node, cannot_save(cause))),
            _ => flow.map(|()| archive.request.into_inner()),
        }
    }

    fn visit(
        &self,
        node: usize,
        state: &mut dyn Persist,
        migration: Option<Migration<'_>>,
    ) -> Outcome {
        let no_origins = Origins::default();
        let origins = self.backend.as_ref().map_or(&no_origins, |backend| &backend.origins);
        let mut request = self.request.borrow_mut();
        let own = |step: &&mut StepSnapshot| step.node == node;
        let mode = match (&mut *request, &self.backend) {
            (Request::Describe(steps), _) => {
                Some(Mode::Describe(&mut steps.push_mut((node, None)).1))
            }
            (Request::Open(steps), Some(backend)) => {
                let Some((groups, saved)) = steps.remove(&node) else { return Ok(()) };
                return open(
                    state,
                    saved,
                    Opening { backend, node, groups, rows: None, migration },
                );
            }
            (Request::Open(_), None) => None,
            (Request::Freeze(steps), _) => steps.iter_mut().find(own).map(Mode::Freeze),
            (Request::Sweep(deadline, steps), _) => steps
                .iter_mut()
                .find(own)
                .map(|step| Mode::Sweep(*deadline, step.tables.iter_mut())),
            (Request::Weigh, _) => Some(Mode::Weigh),
        };
        mode.map_or(Ok(()), |mode| state.persist(&mut StateVisitor { mode, origins }))
    }
}

impl Request {
    fn into_snapshots(self) -> Flow<Vec<StepSnapshot>> {
        if let Self::Freeze(steps) | Self::Sweep(_, steps) = self {
            Ok(steps)
        } else {
            Err(Halt::Job)
        }
    }
}

fn open(state: &mut dyn Persist, saved: SavedState, opening: Opening<'_>) -> Outcome {
    let SavedState { values, tables, format_1 } = saved;
    let (origins, groups) = (&opening.backend.origins, opening.groups);
    let values = Vec::from_iter(values.iter().map(|bytes| {
        let mut items = Items::new(bytes, origins);
        items.migration = opening.migration;
        items
    }));
    state.persist(&mut StateVisitor { mode: Mode::Open { values, tables, opening }, origins })?;
    let Some(old) = format_1 else { return Ok(()) };
    old.parts.into_iter().try_for_each(|bytes| {
        let mut part = Format1 { bytes: &bytes, description: &old.description, groups, origins };
        state.read_format_1(&mut part)?;
        let rest = || Cause::Format1("it reads back differently".into());
        part.bytes.is_empty().then_some(()).ok_or_else(rest)
    })
}

/// Takes the state of each step that the job's closure shows it.
pub struct StateAccess<'b>(&'b Archive);

impl Call<'_> {
    /// Set if this call is only for a checkpoint.
    #[inline]
    pub fn archive(&self) -> Option<StateAccess<'_>> {
        let Trigger::Snapshot(archive) = self.trigger else { return None };
        archive.downcast_ref().map(StateAccess)
    }
}

impl StateAccess<'_> {
    /// Takes the state of one node.
    #[inline]
    pub fn keep(&self, node: usize, state: &mut impl Persist) -> Flow {
        self.visit(node, state, None)
    }

    /// The same, for a step that says `migrate`.
    #[inline]
    pub fn keep_migrating<P: Migrates, Old: Saved>(
        &self,
        node: usize,
        state: &mut P,
        migrate: impl Fn(Old) -> P::State,
    ) -> Flow {
        let convert = |old: &mut Decoder<'_>| cbor::to_vec(&migrate(old.next_leniently()?));
        self.visit(node, state, Some(&convert))
    }

    #[inline(never)]
    fn visit(
        &self,
        node: usize,
        state: &mut dyn Persist,
        migration: Option<Migration<'_>>,
    ) -> Flow {
        self.0.visit(node, state, migration).map_err(|cause| {
            self.0.failure.set(Some((node, cause)));
            Halt::Job
        })
    }
}
