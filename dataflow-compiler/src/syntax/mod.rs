//! From the body of a `dataflow!` to a tree.

mod arguments;
mod cursor;
mod parser;
mod quoted;
mod signature;
mod text;
mod tokens;
pub(crate) mod tree;

pub(crate) use arguments::bindings;
pub(crate) use parser::{parse, parse_call};
pub(crate) use quoted::Quoted;
pub(crate) use signature::{Function, Signature, StreamType, parse_functions};
pub(crate) use text::shorten;
pub(crate) use tokens::{Body, Token, identifiers};
