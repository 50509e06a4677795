//! What an expansion builds before any record flows.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use dataflow_core::{Batch, Error, ErrorKind, Lines, OpenUrl, Position, Reader, Sink, Source};

use super::Job;
use super::watch::Serve;
use crate::connectors::{LineSource, LineWriter, OpenStandard, Standard};
use crate::graph::Role;
use crate::protocol::{
    Body, Call, Control, Draft, Flow, Needles, Setup, Task, Trigger, TypeKey, WriterKey,
};
use crate::worker::{LateControl, Offloaded, PlannedSink, PlannedSource};

/// A job in the making: its graph, sources and sinks. `'a` is how long those live.
#[derive(Default)]
pub struct Plan<'a> {
    file: &'static str,
    pub(super) draft: Draft,
    pub(super) sources: Vec<PlannedSource<'a>>,
    pub(super) sinks: Vec<PlannedSink<'a>>,
    /// The writer of each standard stream, in each stage.
    pub(super) standard_streams: HashMap<(Standard, usize), WriterKey<LineWriter<OpenStandard>>>,
    pub(super) control: LateControl,
    #[cfg(feature = "checkpoint")]
    pub(super) checkpoint: Option<crate::checkpoint::Settings>,
    pub(super) has_checkpoints: bool,
    /// The sources that say `replay = false`.
    pub(super) without_replay: HashSet<usize>,
    /// How many workers this process runs, if the job is parallel.
    pub(super) workers: Option<usize>,
    pub(super) serve: Option<Serve>,
    open_url: Option<OpenUrl>,
}

/// A handle on a [`Transformation`](crate::Transformation).
#[derive(Clone, Copy)]
pub struct Node(pub(super) usize);

type BatchOf<S> = <<S as Source>::Reader as Reader>::Batch;

/// The graph.
impl Plan<'_> {
    /// Starts the plan of a job that is written in `file`. If the program has their features,
    /// `serve` starts a dashboard, and `open_url` opens an `s3://` place.
    pub fn new(file: &'static str, serve: Option<Serve>, open_url: Option<OpenUrl>) -> Self {
        Self { file, serve, open_url, ..Self::default() }
    }

    /// Adds a source.
    pub fn source(&mut self, kind: &'static str, text: &'static str, line: u32) -> Node {
        self.add(Role::Source, &[], kind, text, line)
    }

    /// Adds a union of any number of streams.
    pub fn union(&mut self, inputs: &[Node], text: &'static str, line: u32) -> Node {
        let node = self.combiner(inputs, "union", text, line);
        self.draft.graph.mark_union(node.0);
        node
    }

    /// Adds a `connect` or a join.
    pub fn combiner(
        &mut self,
        inputs: &[Node],
        kind: &'static str,
        text: &'static str,
        line: u32,
    ) -> Node {
        self.add(Role::Combiner, inputs, kind, text, line)
    }

    /// Adds a step.
    pub fn step(&mut self, input: Node, kind: &'static str, text: &'static str, line: u32) -> Node {
        self.add(Role::Step, &[input], kind, text, line)
    }

    /// Adds the stream of the records that `of` finds late or bad.
    pub fn side(&mut self, of: Node, kind: &'static str, text: &'static str, line: u32) -> Node {
        self.add(Role::SideOutput, &[of], kind, text, line)
    }

    /// Adds a sink.
    pub fn sink(&mut self, input: Node, kind: &'static str, text: &'static str, line: u32) -> Node {
        self.add(Role::Sink, &[input], kind, text, line)
    }

    fn add(
        &mut self,
        role: Role,
        inputs: &[Node],
        kind: &'static str,
        text: &'static str,
        line: u32,
    ) -> Node {
        let inputs = inputs.iter().map(|input| input.0).collect();
        Node(self.draft.graph.add(role, inputs, kind, text, "_".into(), (self.file, line)))
    }

    /// Keeps a node's arguments off pages and metrics, since they are records or state.
    pub fn hide_arguments(&mut self, node: Node) {
        self.draft.graph.hide_arguments(node.0);
    }

    /// Notes whether the branch of an `if` that has these nodes is the chosen one.
    pub fn choose(&mut self, is_chosen: bool, nodes: &[Node]) {
        nodes.iter().for_each(|&node| self.at(node).behavior().is_left_out = !is_chosen);
    }

    /// `id = "…"`.
    pub fn identify(&mut self, node: Node, id: &'static str) {
        self.at(node).behavior().id = Some(id.to_owned());
    }

    /// What a step's state is made with.
    pub fn at(&mut self, node: Node) -> Setup<'_> {
        Setup { draft: &mut self.draft, node: node.0 }
    }
}

/// Sources and sinks.
impl<'a> Plan<'a> {
    /// Has a node read a built-in source of lines.
    pub fn read<O>(&mut self, node: Node, lines: LineSource<O>)
    where
        LineSource<O>: Source<Reader: Reader<Batch = Lines>> + 'a,
    {
        self.add_source(node, lines, TypeKey::LINES);
    }

    /// Has a node read a source that does not block, and may borrow.
    pub fn poll<S: Source + 'a>(&mut self, node: Node, source: S) -> TypeKey<BatchOf<S>> {
        self.add_source(node, source, TypeKey::unique())
    }

    /// Has a node read any source.
    pub fn read_from<S: Source + 'static>(&mut self, node: Node, source: S) -> TypeKey<BatchOf<S>> {
        if size_of::<Position<S>>() == 0 && self.is_checkpointed(node) {
            self.at(node).refuse(
                "this source has no position, so it cannot replay its records after a crash, as \
                 `#![checkpoint]` needs. Say `replay = false` to accept the loss of what came since \
                 the last checkpoint",
            );
        }
        match S::BLOCKS && !BatchOf::<S>::IS_LAZY && source.blocks() {
            true => self.poll(node, Offloaded::new(source, Arc::clone(&self.control))),
            false => self.poll(node, source),
        }
    }

    fn add_source<S: Source + 'a>(
        &mut self,
        node: Node,
        source: S,
        key: TypeKey<BatchOf<S>>,
    ) -> TypeKey<BatchOf<S>> {
        self.validate(node, source.validate());
        let member = self
            .sources
            .last()
            .filter(|last| last.node == node.0)
            .map_or(0, |last| last.member + 1);
        let place = (&self.draft.graph.nodes[node.0], member);
        self.sources.push(PlannedSource::new(source, key, place, self.is_checkpointed(node)));
        key
    }

    /// Has a node write to a sink.
    pub fn write_to<S: Sink + 'a>(&mut self, node: Node, sink: S) -> WriterKey<S::Writer> {
        self.validate(node, sink.validate());
        let key = TypeKey::unique();
        self.sinks.push(PlannedSink::new(
            sink,
            key,
            &self.draft.graph.nodes[node.0],
            self.has_checkpoints,
        ));
        WriterKey { sink: self.sinks.len() - 1, key, is_parallel: S::IS_PARALLEL }
    }

    fn is_checkpointed(&self, source: Node) -> bool {
        self.has_checkpoints && !self.without_replay.contains(&source.0)
    }

    fn validate(&mut self, node: Node, verdict: dataflow_core::Result<()>) {
        if let Err(cause) = verdict {
            self.at(node).refuse(cause);
        }
    }

    /// Completes the job. A worker calls `run` for each batch, and `finish` at the end.
    pub fn job<S, T, F>(self, state: S, run: F, finish: fn(Unblamed<S>) -> T) -> Job<'a, T>
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> FnMut(&'b Call<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        Job::embedded(self, state, run, finish)
    }

    /// Fills in what the steps' declarations know, by a call of `body` that stops after them.
    pub(super) fn describe(&mut self, body: &mut Body<'_>) {
        let control = Control::new(self.draft.graph.clone(), Needles::default(), 1, None);
        let task = Task::new(&control, None, (0, 0), None, Vec::new());
        let graph = RefCell::new(std::mem::take(&mut self.draft.graph));
        let _halted = body(&Call::new(&task, Trigger::Describe(&graph)));
        self.draft.graph = graph.into_inner();
        self.draft.graph.trace_order();
        self.refuse_unfit_steps();
    }

    /// Refuses what the compiler would have, had it known the job that a flow is called in.
    fn refuse_unfit_steps(&mut self) {
        for node in (0..self.draft.graph.nodes.len()).map(Node) {
            let behavior = self.draft.graph.nodes[node.0].behavior.clone();
            if let Some(cause) = behavior.unfit_for_checkpoints.filter(|_| behavior.is_checkpointed)
            {
                self.at(node).refuse(cause);
            }
            if let Some(cause) = behavior.unfit_for_workers {
                // The user has written the step that the exchange is for.
                let after = &self.draft.graph.nodes[node.0..];
                let step = after.iter().find(|step| !step.behavior.is_added).map(|step| step.id);
                self.at(step.map_or(node, Node)).refuse(cause);
            }
        }
    }

    /// Makes the job fail with `cause` before it opens anything.
    pub(super) fn refuse(&mut self, cause: impl std::fmt::Display) {
        self.draft.refusal.get_or_insert(Error::new(ErrorKind::Config, cause));
    }
}

#[cfg(feature = "checkpoint")]
impl<'a> Plan<'a> {
    /// `#![checkpoint(place, every = …, memory = …)]`. It comes before the sources and sinks.
    pub fn checkpoint<Form>(
        &mut self,
        place: &(impl crate::checkpoint::IntoPlace<Form> + ?Sized),
        every: Duration,
        memory: Option<u64>,
        without_replay: &[Node],
    ) {
        let place = place.place().map(|place| crate::checkpoint::Place::new(place, self.open_url));
        let memory = memory.map(|bytes| bytes.try_into().unwrap_or(usize::MAX));
        self.has_checkpoints = place.is_some();
        self.without_replay.extend(without_replay.iter().map(|node| node.0));
        if place.is_some() || memory.is_some() {
            self.checkpoint = Some(crate::checkpoint::Settings { place, every, memory });
            self.draft.graph.nodes.iter_mut().for_each(|node| node.behavior.is_checkpointed = true);
        }
    }

    /// As [`Self::job`], for a closure that keeps no state which a checkpoint would miss.
    pub fn checkpointed_job<S, T, F>(
        self,
        state: S,
        run: F,
        finish: fn(Unblamed<S>) -> T,
    ) -> Job<'a, T>
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> Fn(&'b Call<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        self.job(state, run, finish)
    }
}

/// `T`. If only one parameter names a type plainly, rustc blames an unmet bound on the part of
/// that argument which is at fault, and not on the whole call.
pub type Unblamed<T> = <T as Identity>::Same;

pub trait Identity {
    type Same;
}

impl<T> Identity for T {
    type Same = T;
}
