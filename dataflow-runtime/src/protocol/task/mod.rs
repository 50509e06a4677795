//! One worker's instance of one stage: what its operators share, all on one thread.

mod failure;
mod node;

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::sync::Arc;
use std::task::Waker;

use dataflow_core::Error;
use tokio::runtime::Runtime;
use tokio::time::Instant;

pub(crate) use self::failure::Unwinding;
pub(crate) use self::node::Duty;
use self::node::NodeState;
use super::in_flight::InFlight;
use super::{Call, Control, Event, Flow, Input, InputKind, OpenWriter, Rank};
use crate::graph::{Graph, Role, Timing};
use crate::metrics::Recorder;
use crate::time::{LeftOff, Progress};

/// The job's closure, with one task's state.
pub(crate) type Body<'a> = dyn for<'b> FnMut(&'b Call<'b>) -> Flow + 'a;

pub(crate) struct Task<'a> {
    control: Arc<Control>,
    /// `None` while the job is only being described.
    runtime: Option<&'a Runtime>,
    /// Its worker's number in the whole cluster.
    worker: usize,
    recorder: Arc<Recorder>,
    waker: Waker,
    nodes: Vec<NodeState>,
    inputs: RefCell<Vec<Input>>,
    /// One for each sink, if it writes here.
    writers: Vec<Option<OpenWriter<'a>>>,
    in_flight: InFlight,
    /// `None` unless the job is parallel.
    rank: Option<RefCell<Rank>>,
    /// The first failure, and the node at which it was.
    failure: RefCell<Option<Error>>,
    failed_at: Cell<Option<usize>>,
    /// Set by a failure, and by an output that is closed.
    is_halted: Cell<bool>,
    /// The step whose closure is panicking.
    blamed: Cell<Option<usize>>,
    /// When the waiting inputs were last seen to have nothing.
    now: Cell<Instant>,
    /// When an operator next needs to be advanced, though no record arrives.
    deadline: Cell<Option<Instant>>,
    /// Grows when an input comes or ends, or a `take` is satisfied.
    topology: Cell<u64>,
    /// Whether every operator has been advanced once. Until then time stands at its beginning, so
    /// that none emits to one that does not know its input yet.
    is_primed: Cell<bool>,
    /// Whether a snapshot follows this call, so that no record may stay on its way.
    is_saving: Cell<bool>,
}

impl<'a> Task<'a> {
    /// For the `local`th worker of this process, which is `worker` in the cluster. `stage` is
    /// `None` if the job is not parallel.
    pub fn new(
        control: &Arc<Control>,
        runtime: Option<&'a Runtime>,
        (worker, local): (usize, usize),
        stage: Option<usize>,
        sources: Vec<Input>,
    ) -> Self {
        let nodes = control.graph.nodes.iter();
        let nodes: Vec<_> =
            nodes.map(|node| NodeState::new(&control.graph, node, stage, worker)).collect();
        for input in &sources {
            let source = &nodes[input.node];
            source.open_inputs.update(|open| open + 1);
            source
                .progress
                .set(Progress { sole: input.kind == InputKind::Whole, ..Progress::START });
        }
        Self {
            control: Arc::clone(control),
            runtime,
            worker,
            recorder: Arc::clone(&control.registry.recorders[local]),
            waker: Waker::from(Arc::clone(&control.unparkers[local])),
            nodes,
            inputs: RefCell::new(sources),
            writers: Vec::new(),
            in_flight: InFlight::default(),
            rank: stage.map(|_| RefCell::default()),
            failure: RefCell::new(None),
            failed_at: Cell::new(None),
            is_halted: Cell::new(false),
            blamed: Cell::new(None),
            now: Cell::new(Instant::now()),
            deadline: Cell::new(None),
            topology: Cell::new(1),
            is_primed: Cell::new(false),
            is_saving: Cell::new(false),
        }
    }

    #[inline(always)]
    pub fn control(&self) -> &Arc<Control> {
        &self.control
    }

    #[inline(always)]
    pub fn graph(&self) -> &Graph {
        &self.control.graph
    }

    pub fn runtime(&self) -> &'a Runtime {
        self.runtime.expect("a job that is only described does not wait")
    }

    pub fn worker(&self) -> usize {
        self.worker
    }

    #[inline(always)]
    pub fn recorder(&self) -> &Recorder {
        &self.recorder
    }

    /// Has its operators advanced and its writers flushed.
    #[inline]
    pub fn waker(&self) -> &Waker {
        &self.waker
    }

    #[inline(always)]
    pub fn node(&self, id: usize) -> &NodeState {
        &self.nodes[id]
    }

    #[inline]
    pub fn in_flight(&self) -> &InFlight {
        &self.in_flight
    }

    #[inline(always)]
    pub fn rank(&self) -> Option<&RefCell<Rank>> {
        self.rank.as_ref()
    }

    #[inline]
    pub fn writers(&self) -> &[Option<OpenWriter<'a>>] {
        &self.writers
    }

    pub fn add_writer(&mut self, writer: Option<OpenWriter<'a>>) {
        self.writers.push(writer);
    }
}

/// Inputs.
impl Task<'_> {
    pub fn inputs(&self) -> Ref<'_, [Input]> {
        Ref::map(self.inputs.borrow(), Vec::as_slice)
    }

    pub fn apply(&self, event: &Event) {
        let changed = super::inputs::apply(&mut self.inputs.borrow_mut(), event, self.now.get());
        let Some((node, change)) = changed else { return };
        let source = &self.nodes[node];
        source.open_inputs.update(|open| open.strict_add_signed(change));
        if source.open_inputs.get() == 0 {
            source.progress.set(Progress::ENDED);
        }
        self.topology.update(|topology| topology + 1);
    }

    /// Says which of the waiting inputs have news, and when that was looked at.
    pub fn set_woken(&self, woken: impl IntoIterator<Item = usize>, now: Instant) {
        let mut inputs = RefMut::map(self.inputs.borrow_mut(), Vec::as_mut_slice);
        inputs.iter_mut().for_each(|input| input.is_woken = false);
        for index in woken {
            inputs.get_mut(index).into_iter().for_each(|input| input.is_woken = true);
        }
        self.now.set(now);
    }

    /// Whether every input is closed, and no record is on its way.
    pub fn has_ended(&self) -> bool {
        self.inputs().iter().all(|input| input.phase.is_closed()) && self.in_flight.is_empty()
    }

    /// Origins number the nodes first, then the inputs.
    #[inline]
    pub fn origin_of_input(&self, input: usize) -> usize {
        self.nodes.len() + input
    }

    pub fn input_of_origin(&self, origin: usize) -> Option<usize> {
        origin.checked_sub(self.nodes.len())
    }

    pub fn topology(&self) -> u64 {
        self.topology.get()
    }

    /// Notes that a `take` needs no more, and which nodes nothing needs any longer.
    pub fn satisfy(&self, take: usize) {
        self.nodes[take].satisfied.set(true);
        self.topology.update(|topology| topology + 1);
        let mut wanted = vec![false; self.nodes.len()];
        for (node, state) in self.graph().nodes.iter().zip(&self.nodes).rev() {
            let is_closed = state.satisfied.get() || node.behavior.is_left_out;
            let is_wanted = (wanted[node.id] || node.role == Role::Sink) && !is_closed;
            state.wanted.set(is_wanted);
            node.inputs.iter().for_each(|&input| wanted[input] |= is_wanted);
        }
    }
}

/// Time.
impl Task<'_> {
    /// The progress of a node's inputs, which have been advanced before it.
    pub fn input_progress(&self, node: usize) -> Progress {
        let inputs = self.nodes[node].clocks.iter().map(|&clock| self.nodes[clock].progress.get());
        let progress = inputs.reduce(Progress::merge).unwrap_or(Progress::ENDED);
        if self.is_primed.get() {
            progress
        } else {
            Progress { sole: progress.sole, ..Progress::START }
        }
    }

    /// Where the sole input of a node has left off. The last groups of a count window come with the
    /// end of time before the steps behind it have been advanced, so this asks those before them too.
    pub fn left_off(&self, node: usize) -> Option<LeftOff> {
        let keeps_time = |clock: usize| {
            matches!(self.graph().nodes[clock].behavior.timing, Timing::Holds | Timing::Relays)
        };
        let upstream =
            std::iter::successors(Some(node), |&node| match self.nodes[node].clocks[..] {
                [clock] if keeps_time(clock) => Some(clock),
                _ => None,
            });
        upstream.filter_map(|node| self.input_progress(node).left_off).max()
    }

    /// The progress of every node.
    pub fn progress(&self) -> Vec<Progress> {
        self.nodes.iter().map(|node| node.progress.get()).collect()
    }

    pub fn now(&self) -> Instant {
        self.now.get()
    }

    /// Has the operators advanced at `deadline`, though no record arrives.
    pub fn wake_at(&self, deadline: Instant) {
        self.deadline.update(|other| Some(other.map_or(deadline, |other| other.min(deadline))));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.get()
    }

    /// Must come before the operators are advanced, since each then asks anew.
    pub fn clear_deadline(&self) {
        self.deadline.set(None);
    }

    /// Notes that every operator has been advanced once.
    pub fn prime(&self) {
        self.is_primed.set(true);
    }

    pub fn is_saving(&self) -> bool {
        self.is_saving.get()
    }

    /// Runs `advance`, after which a snapshot is taken if `is_saving`.
    pub fn saving<R>(&self, is_saving: bool, advance: impl FnOnce() -> R) -> R {
        self.is_saving.set(is_saving);
        let result = advance();
        self.is_saving.set(false);
        result
    }
}
