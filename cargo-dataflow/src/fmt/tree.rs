//! The body of a job, with its comments and blank lines.

use std::ops::Range;

pub struct Body<'t> {
    pub statements: Vec<Statement<'t>>,
    pub end: Gap,
}

pub struct Statement<'t> {
    pub before: Gap,
    /// `let name: Type =`.
    pub binding: Option<Rust>,
    /// Comments that end the line of the `=`.
    pub after_binding: Gap,
    /// Whether `#![` and `]` surround the pipeline, which is then one call.
    pub is_setting: bool,
    pub pipeline: Pipeline<'t>,
    pub semicolons: usize,
}

/// The operands of a union, and then its steps. It is empty only before a `;` that starts a body.
pub type Pipeline<'t> = Vec<Link<'t>>;

pub struct Link<'t> {
    pub before: Gap,
    /// `->`, `|` or `∪`, or nothing in the first link.
    pub operator: &'t str,
    /// Comments between the operator and the term. All of them are inline.
    pub after_operator: Gap,
    pub term: Term<'t>,
}

pub enum Term<'t> {
    /// A name, or a call whose arguments are all Rust.
    Call(Rust),
    Combiner(Combiner<'t>),
    Parenthesized(Enclosed<'t>),
    /// A `for` loop, or an `if` and each `else`, which the last block may have no header for.
    Blocks(Vec<(Option<Rust>, Enclosed<'t>)>),
}

/// A call with pipelines among its arguments, or with no name, the results of a flow.
pub struct Combiner<'t> {
    pub name: Option<Rust>,
    pub streams: Vec<(Gap, Pipeline<'t>)>,
    /// Whether a comma follows the last stream.
    pub has_comma: bool,
    /// What follows the last stream.
    pub after: Gap,
    pub arguments: Option<Rust>,
}

/// A pipeline in brackets.
pub struct Enclosed<'t> {
    pub before: Gap,
    pub pipeline: Pipeline<'t>,
    pub after: Gap,
}

/// Text that is rustfmt's to format, with the comments in it.
#[derive(Clone)]
pub struct Rust {
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `name::<Type>(arguments)`, or the start of that.
    Call,
    /// `let name: Type =`.
    Binding,
    /// `for pattern in items` or `if condition`.
    Header,
    /// The arguments of a combiner that follow its streams.
    Arguments,
}

/// What stands between two tokens.
#[derive(Default)]
pub struct Gap {
    pub comments: Vec<Comment>,
    pub ends_with_blank_line: bool,
}

pub struct Comment {
    pub range: Range<usize>,
    pub starts_line: bool,
    pub follows_blank_line: bool,
    /// Whether it is a `/* … */` of one line.
    pub is_short: bool,
}

impl Gap {
    /// Whether there can be code on both sides of it, on one line.
    pub fn is_inline(&self) -> bool {
        self.comments.iter().all(|comment| comment.is_short && !comment.starts_line)
    }

    pub fn is_empty(&self) -> bool {
        self.comments.is_empty()
    }
}
