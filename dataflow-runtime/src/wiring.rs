//! What an expansion calls, under the name `rt`. None of it is stable.

pub use std::cell::RefCell;
pub use std::option::Option::{None, Some};
pub use std::result::Result::{Err, Ok};
pub use std::time::Duration;

// For the signatures in the library's `reference`.
pub use {crate::text::Line, dataflow_core::shorten, futures_core, tokio::sync::mpsc};

#[cfg(feature = "checkpoint")]
pub use crate::checkpoint::{Contents, Entry, Inspection, Item, TableSummary, from_cbor};
pub use crate::connectors::setup::*;
pub use crate::graph::{Role, Site};
#[cfg(feature = "csv")]
pub use crate::job::csv::{csv, parse_csv};
pub use crate::job::flows::*;
pub use crate::job::{LineFormat, Node, PickEncoding, Plan, ReadMetrics, Serve, Unblamed};
pub use crate::metrics::Scope as MetricsScope;
pub use crate::operators::setup::*;
#[cfg(feature = "parallel")]
pub use crate::parallel::setup::*;
pub use crate::protocol::{
    Call, Choice, Either, ErrorSource, Fallible, Flow, GO_ON, Halt, Next, Own, PickErrorSource,
    Setup, Shape, Stamp, Step, Stream, Tag, proceed, undecided,
};
pub use crate::state::KeyKind;
pub use crate::typing::*;
pub use crate::{
    __default_error as default_error, __error_source as error_source,
    __error_sources as error_sources, __keep as keep, __key as key, __owned as owned,
    __part_encoding as part_encoding, __per_member as per_member, __replayed as replayed,
    __shared as shared, __show as show,
};
