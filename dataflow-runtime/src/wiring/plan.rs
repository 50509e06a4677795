//! What an expansion builds before any record flows.

use std::fmt::Display;
use std::time::Duration;

use super::{Batch, Flow};
use crate::engine::{Blueprint, Destination, Intake, Timing};
use crate::sources::lines::{Lines, Origin};
use crate::{Error, ErrorKind, Job, Role};

/// A job in the making: its graph, inputs and outputs.
pub struct Plan {
    file: &'static str,
    pub(crate) blueprint: Blueprint,
}

/// A handle on a [`Transformation`](crate::Transformation).
#[derive(Clone, Copy)]
pub struct Node(pub(crate) usize);

impl Plan {
    /// Starts the plan of a job that is written in `file`.
    pub fn new(file: &'static str) -> Self {
        Self { file, blueprint: Blueprint::default() }
    }

    /// Adds a source.
    pub fn source(&mut self, kind: &'static str, text: &'static str, line: u32) -> Node {
        self.add(Role::Source, &[], kind, text, line)
    }

    /// Adds a union of any number of streams.
    pub fn union(&mut self, inputs: &[Node], text: &'static str, line: u32) -> Node {
        self.combiner(inputs, "union", text, line)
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
        let id = self.blueprint.graph.add(role, inputs, kind, text, "_".into(), (self.file, line));
        self.blueprint.timings.push(Timing::Passes);
        Node(id)
    }

    /// What a step's state is made with.
    pub fn at(&mut self, node: Node) -> Setup<'_> {
        Setup { blueprint: &mut self.blueprint, node: node.0 }
    }

    /// Has the engine read `lines` for a source.
    pub fn read(&mut self, source: Node, lines: Lines<impl Origin>) {
        lines.add_to(&mut self.at(source));
    }

    /// Completes the job. The engine calls `run` for each batch, and `finish` at the end.
    pub fn job<'a, S, T, F>(self, state: S, run: F, finish: fn(Unblamed<S>) -> T) -> Job<'a, T>
    where
        S: Send + 'a,
        T: 'a,
        F: for<'b> FnMut(&'b Batch<'b>, &'b mut S) -> Flow + Send + 'a,
    {
        Job::new(self.blueprint, state, run, finish)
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

/// Lets a step tell the engine what it needs, and refuse its arguments.
pub struct Setup<'p> {
    blueprint: &'p mut Blueprint,
    node: usize,
}

impl Setup<'_> {
    /// Makes the job fail with `cause` before it opens anything.
    pub(crate) fn refuse(&mut self, cause: impl Display) {
        let error =
            Error::new(ErrorKind::Config, cause).in_step(&self.blueprint.graph.nodes[self.node]);
        self.blueprint.refusal.get_or_insert(error);
    }

    /// `duration` in milliseconds, which are the unit of event time.
    pub(crate) fn millis(&mut self, what: &str, duration: Duration) -> i64 {
        if !duration.subsec_nanos().is_multiple_of(1_000_000) {
            self.refuse(format_args!("{what} must be whole milliseconds, but is {duration:?}"));
        }
        self.note_size(format!("{what} {duration:?}"));
        i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
    }

    /// As [`Self::millis`], for a duration that cannot be zero.
    pub(crate) fn positive_millis(&mut self, what: &str, duration: Duration) -> i64 {
        if duration.is_zero() {
            self.refuse(format_args!("{what} must be at least 1ms, but is 0"));
        }
        self.millis(what, duration).max(1)
    }

    /// `count`, which cannot be zero.
    pub(crate) fn positive(&mut self, what: &str, count: usize) -> usize {
        if count == 0 {
            self.refuse(format_args!("{what} must be at least 1, but is 0"));
        }
        self.note_size(format!("{what} {count}"));
        count.max(1)
    }

    fn note_size(&mut self, size: String) {
        self.blueprint.graph.nodes[self.node].sizes.insert(size);
    }

    /// Refuses windows of which one record would fall in too many.
    pub(crate) fn limit_overlap(&mut self, windows: u64) {
        const LIMIT: u64 = 1_000_000;
        if windows > LIMIT {
            self.refuse(format_args!(
                "each record would fall in {windows} windows; the limit is {LIMIT}"
            ));
        }
    }

    pub(crate) fn timing(&mut self, timing: Timing) {
        self.blueprint.timings[self.node] = timing;
    }

    /// Adds an input that the job's closure polls itself, because only it knows the item type.
    pub(crate) fn polled_input(&mut self) {
        let name = self.blueprint.graph.nodes[self.node].input_name();
        self.input(name, Intake::None);
    }

    pub(crate) fn input(&mut self, name: String, intake: Intake) {
        self.blueprint.add_input(self.node, name, intake);
    }

    /// Says that this step drops every line in which `finder` finds nothing.
    pub(crate) fn requires_needle(&mut self, finder: &memchr::memmem::Finder<'static>) {
        self.blueprint.needles.add(self.node, finder);
    }

    /// Adds an outlet, and returns its index.
    pub(crate) fn outlet(&mut self, destination: impl Destination + 'static) -> usize {
        self.blueprint.add_outlet(self.node, Box::new(destination))
    }
}
