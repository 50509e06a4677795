//! A job as it is written.

use proc_macro2::Ident;
use syn::{Expr, Pat, Type};

use crate::diagnostic::Place;

pub(crate) struct Tree {
    pub settings: Vec<Call>,
    pub statements: Vec<Statement>,
    /// The `(a, b)` that ends a flow with several results.
    pub results: Vec<Pipeline>,
    /// Whether every statement has parsed, so that a name which seems unused is so.
    pub is_whole: bool,
}

pub(crate) struct Statement {
    pub binding: Option<Binding>,
    /// `None` if it has not parsed.
    pub pipeline: Option<Pipeline>,
}

/// `let name: Type =`, or `let (name, others…) =`.
pub(crate) struct Binding {
    pub name: Ident,
    pub place: Place,
    pub others: Vec<Ident>,
    pub element_type: Option<Type>,
}

/// `a | b -> step -> step`.
pub(crate) struct Pipeline {
    /// At least one.
    pub operands: Vec<Operand>,
    pub steps: Vec<Call>,
    pub place: Place,
}

pub(crate) enum Operand {
    /// A name, a source or a combiner.
    Call(Box<Call>),
    Parenthesized(Pipeline),
    Loop(Box<Loop>),
}

/// `for pattern in items { body }`, or a branch of an `if`, which is a loop of at most one turn.
pub(crate) struct Loop {
    /// Its position among the branches. `items` is then its condition, and `pattern` what that binds.
    pub branch: Option<usize>,
    pub pattern: Pat,
    pub items: Expr,
    pub body: Pipeline,
    pub place: Place,
}

/// `name::<Type>(streams, arguments)`.
pub(crate) struct Call {
    pub name: Ident,
    /// All of a flow's path, of which `name` is the end.
    pub path: Option<syn::Path>,
    pub type_argument: Option<Type>,
    /// The leading arguments of a combiner, or those of a flow that may be streams.
    pub streams: Vec<Pipeline>,
    pub arguments: Vec<Argument>,
    pub has_parentheses: bool,
    pub place: Place,
}

/// `value`, or the option `name = value`.
pub(crate) struct Argument {
    pub name: Option<Ident>,
    /// `Expr::Verbatim` if it has not parsed.
    pub value: Expr,
    pub syntax_error: Option<syn::Error>,
}

impl Call {
    pub fn name_place(&self) -> Place {
        self.place.narrow(&self.name)
    }

    pub fn is_bare_name(&self) -> bool {
        !self.has_parentheses && self.path.is_none() && self.type_argument.is_none()
    }
}

impl Pipeline {
    pub fn ends_in_flow(&self) -> bool {
        match (&self.operands[..], self.steps.last()) {
            (_, Some(call)) => call.path.is_some(),
            ([Operand::Call(call)], None) => call.path.is_some(),
            _ => false,
        }
    }
}

impl Operand {
    pub fn place(&self) -> Place {
        match self {
            Self::Call(call) => call.place,
            Self::Parenthesized(pipeline) => pipeline.place,
            Self::Loop(each) => each.place,
        }
    }
}
