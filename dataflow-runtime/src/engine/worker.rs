//! The state that the engine shares with the operators, all on one thread.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use tokio::runtime::Runtime;
use tokio::time::Instant;

use super::blueprint::Timing;
use super::control::Control;
use super::in_flight::InFlight;
use super::input::{Input, Party, Phase};
use super::outlet::Outlet;
use crate::error::BoxError;
use crate::metrics::{Sheet, Spread};
use crate::time::Progress;
use crate::wiring::{Flow, Halt};
use crate::{BadRecord, Error, ErrorKind, Graph, Role};

pub(crate) struct Worker {
    pub control: Arc<Control>,
    /// Its own part of the control's ledger.
    pub sheet: Arc<Sheet>,
    pub nodes: Vec<NodeState>,
    pub inputs: RefCell<Vec<Input>>,
    pub outlets: Vec<RefCell<Outlet>>,
    /// Set once the job runs.
    pub runtime: OnceCell<Runtime>,
    /// The first failure.
    pub failure: RefCell<Option<Error>>,
    /// The node at which the job failed.
    pub failed_at: Cell<Option<usize>>,
    /// The step whose closure is panicking.
    pub blamed: Cell<Option<usize>>,
    /// Set while a `process` passes on what its closure has emitted.
    pub emitter: Cell<Option<Emitter>>,
    /// When this round began. Inputs that are still waiting had nothing at that time.
    pub now: Cell<Instant>,
    pub rounds: Cell<u64>,
    /// Whether every operator has been advanced once. Until then time stands at its beginning, so
    /// that none emits to one that does not know its input yet.
    pub is_primed: Cell<bool>,
    /// When an operator next needs to be advanced, though no record arrives.
    pub deadline: Cell<Option<Instant>>,
    /// Grows when an input comes or ends, or a `take` is satisfied.
    pub topology: Cell<u64>,
    pub in_flight: InFlight,
    /// Whether the job has been told to stop, as of the start of this round.
    pub is_stopping: Cell<bool>,
    /// Whether a stop suspends the inputs, and so fires no window.
    pub suspends: bool,
    /// Whether a checkpoint or a commit follows this round, so that nothing may stay on its way.
    pub is_saving: Cell<bool>,
}

/// What an exchange needs to merge the results of timers on several workers into one worker's order.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "parallel"), expect(dead_code))]
pub(crate) struct Emitter {
    /// The `process`, if it fires timers between its records.
    pub process: Option<usize>,
    /// For a timer: the lowest watermark that would have fired it.
    pub due: Option<i64>,
}

pub(crate) struct NodeState {
    pub timing: Timing,
    /// The nearest nodes before it that publish their progress.
    pub clocks: Vec<usize>,
    pub progress: Cell<Progress>,
    /// Whether its records can still reach a sink.
    pub wanted: Cell<bool>,
    /// Whether it is a `take` that has had its fill.
    pub satisfied: Cell<bool>,
    /// How many inputs of this source have not ended.
    pub open_inputs: Cell<usize>,
    /// For the metrics: the origins that hold this `timestamps` step back.
    pub spread: Cell<Option<Spread<usize>>>,
    /// For the metrics: the watermark at which it next has something to do.
    pub due: Cell<Option<i64>>,
}

impl Worker {
    pub fn new(
        control: Arc<Control>,
        index: usize,
        timings: &[Timing],
        outlets: Vec<Outlet>,
    ) -> Self {
        let graph = &control.graph;
        let publishes =
            |id: usize| timings[id] != Timing::Passes || graph.nodes[id].role == Role::Source;
        let nodes = timings.iter().enumerate().map(|(id, &timing)| NodeState {
            timing,
            clocks: match timing {
                Timing::Passes => Vec::new(),
                // The records that `timestamps` refuses keep the time that they had.
                _ => graph.nearest_upstream(id, |node, consumer| {
                    publishes(node.id)
                        && (node.kind, consumer.role) != ("timestamps", Role::SideOutput)
                }),
            },
            // A source has ended until it is given an input, which an empty loop never does.
            progress: Cell::new(if timing == Timing::Passes {
                Progress::ENDED
            } else {
                Progress::START
            }),
            wanted: Cell::new(true),
            satisfied: Cell::new(false),
            open_inputs: Cell::new(0),
            spread: Cell::new(None),
            due: Cell::new(None),
        });
        Self {
            nodes: nodes.collect(),
            sheet: Arc::clone(&control.ledger.sheets[index]),
            control,
            inputs: RefCell::default(),
            outlets: outlets.into_iter().map(RefCell::new).collect(),
            runtime: OnceCell::new(),
            failure: RefCell::new(None),
            failed_at: Cell::new(None),
            blamed: Cell::new(None),
            emitter: Cell::new(None),
            now: Cell::new(Instant::now()),
            rounds: Cell::new(0),
            is_primed: Cell::new(false),
            deadline: Cell::new(None),
            topology: Cell::new(1),
            in_flight: InFlight::default(),
            is_stopping: Cell::new(false),
            suspends: false,
            is_saving: Cell::new(false),
        }
    }

    pub fn graph(&self) -> &Graph {
        &self.control.graph
    }

    pub fn add_input(&self, node: usize, name: String, party: Party) {
        let source = &self.nodes[node];
        let member = source.open_inputs.replace(source.open_inputs.get() + 1);
        source.progress.set(Progress { sole: party == Party::Alone, ..Progress::START });
        let input = Input { party, ..Input::new(node, member, name, &self.control) };
        self.inputs.borrow_mut().push(input);
    }

    /// Counts one more client, or partition, of the input `listener`.
    pub fn count_client(&self, listener: &mut Input) {
        if let Party::Listener { clients } = &mut listener.party {
            *clients += 1;
        }
        self.nodes[listener.node].open_inputs.update(|open| open + 1);
        self.topology.update(|topology| topology + 1);
    }

    pub fn set_phase(&self, input: usize, phase: Phase) {
        let input = &mut self.inputs.borrow_mut()[input];
        let is_suspended = phase == Phase::Ended && self.suspends && self.is_stopping.get();
        input.phase = if is_suspended { Phase::Suspended } else { phase };
        if input.phase == Phase::Ended {
            let source = &self.nodes[input.node];
            source.open_inputs.set(source.open_inputs.get() - 1);
            if source.open_inputs.get() == 0 {
                source.progress.set(Progress::ENDED);
            }
            self.topology.set(self.topology.get() + 1);
        }
    }

    #[cfg(feature = "checkpoint")]
    pub fn planned_inputs(&self) -> usize {
        // A partition keeps its place through a restart, as if it had been planned.
        let lasts = |input: &Input| {
            input.partition.is_some() || !matches!(input.party, Party::Client { .. })
        };
        self.inputs.borrow().iter().rposition(lasts).map_or(0, |last| last + 1)
    }

    /// Whether a source is to yield only what it has already accepted, and end.
    pub fn is_closing(&self, source: usize) -> bool {
        self.is_stopping.get() || !self.nodes[source].wanted.get()
    }

    /// Origins number the nodes first, then the inputs.
    pub fn origin_of_input(&self, input: usize) -> usize {
        self.nodes.len() + input
    }

    pub fn input_of_origin(&self, origin: usize) -> Option<usize> {
        origin.checked_sub(self.nodes.len())
    }

    /// Notes that a `take` needs no more, and which nodes nothing needs any longer.
    pub fn satisfy(&self, take: usize) {
        self.nodes[take].satisfied.set(true);
        self.topology.set(self.topology.get() + 1);
        let mut wanted = vec![false; self.nodes.len()];
        for (node, state) in self.graph().nodes.iter().zip(&self.nodes).rev() {
            let is_wanted = (wanted[node.id] || node.role == Role::Sink) && !state.satisfied.get();
            state.wanted.set(is_wanted);
            node.inputs.iter().for_each(|&input| wanted[input] |= is_wanted);
        }
    }

    /// Fails the job with an error that cannot quote a record, so that the metrics may show it.
    #[cold]
    pub fn fail_openly(&self, node: impl Into<Option<usize>>, error: Error) -> Halt {
        let node = node.into();
        self.control.ledger.note_failure(node, error.message().to_owned());
        self.fail_with(node, error)
    }

    /// Fails the job over a bad record. The metrics show `what` happened and where it came from.
    #[cold]
    pub fn fail_over(
        &self,
        node: usize,
        what: &str,
        record: BadRecord,
        source: Option<BoxError>,
    ) -> Halt {
        self.control.ledger.note_private_failure(Some(node), what, Some(&record));
        self.fail_with(node, Error::new(ErrorKind::BadRecord, record).with_source(source))
    }

    /// Makes `error` the job's, unless it has failed already.
    #[cold]
    pub fn fail_with(&self, node: impl Into<Option<usize>>, error: Error) -> Halt {
        let node = node.into();
        self.control.ledger.note_private_failure(node, "an error", None);
        self.failure.borrow_mut().get_or_insert_with(|| {
            self.failed_at.set(node);
            node.iter().fold(error, |error, &node| error.in_step(&self.graph().nodes[node]))
        });
        Halt::Job
    }

    /// Flushes every outlet, even if one fails. One that is in use is being written already.
    pub fn flush(&self) -> Flow {
        let free = self.outlets.iter().filter_map(|outlet| outlet.try_borrow_mut().ok());
        free.map(|mut outlet| outlet.flush(self)).fold(Ok(()), Flow::and)
    }

    /// Flushes every outlet, and waits until what they have taken has arrived.
    pub fn confirm(&self) -> Flow {
        let flushed = self.flush();
        self.outlets.iter().map(|outlet| outlet.borrow_mut().confirm(self)).fold(flushed, Flow::and)
    }

    pub fn runtime(&self) -> &Runtime {
        self.runtime.get().expect("the engine starts its runtime before the first batch")
    }
}
