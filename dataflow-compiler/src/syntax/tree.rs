//! A job as it is written.

use proc_macro2::Ident;
use syn::{Expr, Pat, Type};

use crate::diagnostic::Place;

pub(crate) struct Tree {
    pub settings: Vec<Call>,
    pub statements: Vec<Statement>,
    /// Whether every statement has parsed, so that a name which seems unused is so.
    pub is_whole: bool,
}

pub(crate) struct Statement {
    pub binding: Option<Binding>,
    /// `None` if it has not parsed.
    pub pipeline: Option<Pipeline>,
}

/// `let name: Type =`.
pub(crate) struct Binding {
    pub name: Ident,
    pub place: Place,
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

/// `for pattern in items { body }`.
pub(crate) struct Loop {
    pub pattern: Pat,
    pub items: Expr,
    pub body: Pipeline,
    pub place: Place,
}

/// `name::<Type>(streams, arguments)`.
pub(crate) struct Call {
    pub name: Ident,
    pub type_argument: Option<Type>,
    /// The leading arguments of a combiner.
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
        !self.has_parentheses && self.type_argument.is_none()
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
