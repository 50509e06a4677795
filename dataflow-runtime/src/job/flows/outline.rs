//! The nodes of a job or a flow, as the compiler knows them.

use crate::graph::{Role, Site};

/// The nodes of a job that calls flows, or of one call of a flow. Each comes after its inputs.
pub struct Outline {
    pub(super) file: &'static str,
    /// A call comes with the outline of its flow.
    pub(super) nodes: Vec<(OutlineNode, Option<Outline>)>,
}

/// One node of an [`Outline`].
#[derive(Clone, Copy)]
pub struct OutlineNode {
    /// What it is.
    pub part: Part,
    /// Its name in the language.
    pub kind: &'static str,
    /// Its source text, or for a call the path of its flow.
    pub text: &'static str,
    /// The line on which it is written.
    pub line: u32,
    /// The indices of its inputs in the same outline.
    pub inputs: &'static [usize],
    /// In a parallel job, how many stages it is after its deepest input, and its site: if all its
    /// inputs are on worker 0, or else if they are in the first stage, or else.
    pub places: [(usize, Site); 3],
    /// Whether it is a `take`, which may stop what feeds it.
    pub stops_sources: bool,
    /// What it does to event time.
    pub time: TimeRule,
    /// Its `id = "…"`.
    pub id: Option<&'static str>,
    /// Whether a checkpoint may have something of it.
    pub takes_id: bool,
    /// Whether its arguments are records or state.
    pub hides_arguments: bool,
    /// Whether the user has not written it.
    pub is_added: bool,
    /// Whether it is a source that can give the same records again.
    pub replays: bool,
    /// Whether it is a source that says `replay = false`.
    pub is_fleeting: bool,
}

/// What an [`OutlineNode`] is.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// A node of the graph.
    Node(Role),
    /// A union, which is a node too.
    Union,
    /// An exchange, which becomes a node only if the node after it is in a later stage.
    Exchange,
    /// Where a stream leaves: as an argument of a call, or else as a result of this flow.
    Exit,
    /// Where a stream comes in: as a result of the call before it, or else as a parameter.
    Entry,
    /// The call of a flow. Its inputs are exits.
    Call,
}

/// What a node does to event time.
#[derive(Clone, Copy, PartialEq)]
pub enum TimeRule {
    /// It passes on any that its inputs have.
    Keeps,
    /// It passes on any that its first input has.
    KeepsFirst,
    /// It gives event time.
    Gives,
    /// It has no records, and so fits a stream with event time and one without.
    Either,
    /// Its inputs must have event time.
    Needs,
}

impl OutlineNode {
    /// What an expansion does not spell out.
    pub const PLAIN: Self = Self {
        part: Part::Node(Role::Step),
        kind: "",
        text: "",
        line: 0,
        inputs: &[],
        places: [(0, Site::Single), (0, Site::Any), (0, Site::Any)],
        stops_sources: false,
        time: TimeRule::Keeps,
        id: None,
        takes_id: false,
        hides_arguments: false,
        is_added: false,
        replays: false,
        is_fleeting: false,
    };

    /// A result of a flow whose branch has not been chosen: a source that has no input.
    pub(super) const EMPTY: Self = Self {
        part: Part::Node(Role::Source),
        kind: "empty",
        time: TimeRule::Either,
        replays: true,
        ..Self::PLAIN
    };
}

impl Outline {
    /// Starts the outline of what is written in `file`.
    pub fn new(file: &'static str) -> Self {
        Self { file, nodes: Vec::new() }
    }

    /// Adds a node that is no call.
    pub fn add(&mut self, node: OutlineNode) {
        self.nodes.push((node, None));
    }
}
