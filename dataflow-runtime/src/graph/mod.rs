//! The transformation graph, which the workers, the metrics and the pictures share.

use dataflow_core::Error;

use crate::text::secrets::mask;

mod behavior;
mod dot;
mod json;
mod label;
mod mermaid;
mod plan;
mod redaction;

pub use behavior::Site;
pub(crate) use behavior::{Behavior, Timing};

/// A job's steps and the streams between them.
///
/// `Display` prints it as a plan for a terminal. [`to_mermaid`](Self::to_mermaid) and
/// [`to_dot`](Self::to_dot) draw it, and [`to_json`](Self::to_json) is for programs.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) name: Option<String>,
    /// Every transformation comes after its inputs.
    pub(crate) nodes: Vec<Transformation>,
    pub(crate) flows: Vec<FlowCall>,
}

/// One call of a flow, whose nodes are a group in a [`Graph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FlowCall {
    /// The flow's path as the call has it, such as `logs::events`.
    pub name: &'static str,
    /// The file in which the call is written.
    pub file: &'static str,
    /// The line on which the call is written.
    pub line: u32,
    /// The index in [`Graph::flows`] of the call that it is in, if it is not in the job itself.
    pub caller: Option<usize>,
}

/// One node of a [`Graph`]: a source, a union, a step or a sink.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transformation {
    /// Its index in [`Graph::nodes`].
    pub id: usize,
    /// Its place in the graph.
    pub role: Role,
    /// Its name in the language, such as `socket`, `union` or `map`.
    pub kind: &'static str,
    /// Its source text, such as `map(|n| n + 1)`, with `***` for any credentials.
    pub text: String,
    /// The type of the records it yields; for a sink, of those it takes.
    pub element_type: String,
    /// The file in which it is written.
    pub file: &'static str,
    /// The line on which it is written.
    pub line: u32,
    /// The ids of its inputs, one for each edge: a self-union names its input twice.
    pub inputs: Vec<usize>,
    /// The index in [`Graph::flows`] of the innermost call that it is in.
    pub flow: Option<usize>,
    /// Its text as pages and metrics show it, without the strings of its Rust code.
    pub(crate) redacted: String,
    pub(crate) behavior: Behavior,
}

/// The place of a [`Transformation`] in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It has no inputs.
    Source,
    /// A union, a `connect` or a join.
    Combiner,
    /// It has one input and yields a stream.
    Step,
    /// The late or bad records of its one input.
    SideOutput,
    /// It yields nothing.
    Sink,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Combiner => "combiner",
            Self::Step => "step",
            Self::SideOutput => "side_output",
            Self::Sink => "sink",
        }
    }

    /// The colour of its nodes in a picture.
    fn fill(self) -> &'static str {
        match self {
            Self::Source => "#dcf3e3",
            Self::Combiner => "#fdf0cd",
            Self::Step => "#f1f3f6",
            Self::SideOutput => "#fbe0dd",
            Self::Sink => "#dce9fb",
        }
    }
}

impl Graph {
    /// The name given by [`Job::name`](crate::Job::name).
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Every transformation, each after its inputs.
    pub fn nodes(&self) -> &[Transformation] {
        &self.nodes
    }

    /// Every call of a flow, each after its caller.
    pub fn flows(&self) -> &[FlowCall] {
        &self.flows
    }

    /// The calls that a node is in, from the outermost on.
    pub(crate) fn calls_around(&self, node: &Transformation) -> Vec<usize> {
        let calls = std::iter::successors(node.flow, |&call| self.flows[call].caller);
        let mut calls = Vec::from_iter(calls);
        calls.reverse();
        calls
    }

    /// The nodes in order, with the start and the end of each call around its own.
    fn grouped(&self) -> Vec<Grouped<'_>> {
        let (mut items, mut open) = (Vec::new(), Vec::new());
        for node in &self.nodes {
            let calls = self.calls_around(node);
            let common = open.iter().zip(&calls).take_while(|(a, b)| a == b).count();
            items.extend(open[common..].iter().map(|_| Grouped::End));
            items.extend(calls[common..].iter().map(|&at| Grouped::Start(at, &self.flows[at])));
            items.push(Grouped::Node(node));
            open = calls;
        }
        items.extend(open.iter().map(|_| Grouped::End));
        items
    }

    /// Adds a node after its inputs, and returns its id.
    #[doc(hidden)]
    pub fn add(
        &mut self,
        role: Role,
        inputs: Vec<usize>,
        kind: &'static str,
        text: &'static str,
        element_type: String,
        (file, line): (&'static str, u32),
    ) -> usize {
        let id = self.nodes.len();
        self.nodes.push(Transformation {
            id,
            role,
            kind,
            text: mask(text),
            redacted: mask(&redaction::redact(text, true)),
            element_type,
            file,
            line,
            inputs,
            flow: None,
            behavior: Behavior::default(),
        });
        id
    }

    /// Says that a combiner is a union, whose inputs have no sides.
    #[doc(hidden)]
    pub fn mark_union(&mut self, node: usize) {
        self.nodes[node].behavior.is_union = true;
    }

    /// Adds the call of a flow, and returns its index.
    #[doc(hidden)]
    pub fn add_call(
        &mut self,
        name: &'static str,
        (file, line): (&'static str, u32),
        caller: Option<usize>,
    ) -> usize {
        self.flows.push(FlowCall { name, file, line, caller });
        self.flows.len() - 1
    }

    /// Says which call a node is in.
    #[doc(hidden)]
    pub fn set_call(&mut self, node: usize, call: Option<usize>) {
        self.nodes[node].flow = call;
    }

    /// Keeps a node's arguments off pages and metrics, since they are records or state.
    pub(crate) fn hide_arguments(&mut self, node: usize) {
        let node = &mut self.nodes[node];
        node.redacted = redaction::redact(&node.redacted, false);
    }

    /// Every edge, as the id it leaves and the node it enters, with its label if it needs one.
    fn edges(&self) -> impl Iterator<Item = (usize, &Transformation, Option<&'static str>)> {
        self.nodes.iter().flat_map(|node| {
            let has_sides = node.role == Role::Combiner && !node.behavior.is_union;
            let mut sides = ["left", "right"].into_iter().filter(move |_| has_sides);
            node.inputs.iter().map(move |&input| (input, node, sides.next()))
        })
    }

    /// The ids of the nearest nodes before `node` at which `stop` holds, in order.
    /// `stop` is given a node and the one through which it was reached.
    pub(crate) fn nearest_upstream(
        &self,
        node: usize,
        mut stop: impl FnMut(&Transformation, &Transformation) -> bool,
    ) -> Vec<usize> {
        let mut reached = vec![false; node + 1];
        reached[node] = true;
        let mut found = Vec::new();
        for consumer in self.nodes[..=node].iter().rev() {
            if !reached[consumer.id] || consumer.behavior.is_left_out {
                continue;
            }
            let main_inputs = consumer.inputs.len() - usize::from(consumer.behavior.has_side_input);
            for &input in &consumer.inputs[..main_inputs] {
                if stop(&self.nodes[input], consumer) {
                    found.push(input);
                } else {
                    reached[input] = true;
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}

enum Grouped<'g> {
    Start(usize, &'g FlowCall),
    Node(&'g Transformation),
    End,
}

impl Transformation {
    pub(crate) fn location(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// The text, cut to fit in one line of a message.
    pub(crate) fn summary(&self) -> String {
        one_line(&self.text)
    }

    /// Makes `error` name this step.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.in_step(format!("`{}` at {}", self.summary(), self.location()))
    }

    /// What it is called where it stands for an input, which pages and metrics show.
    pub(crate) fn input_name(&self) -> String {
        one_line(&self.redacted)
    }
}

fn one_line(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    dataflow_core::shorten(&lines.join(" "), 80)
}

/// `Vec<String>` for `alloc::vec::Vec<alloc::string::String>`.
pub(crate) fn short_type_name(full: &str) -> String {
    let is_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    full.split_inclusive(|c| !is_path(c)).filter_map(|piece| piece.rsplit("::").next()).collect()
}
