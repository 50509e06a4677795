//! Flows: pipelines that are compiled once, as functions, and called from jobs and other flows.
//!
//! No macro sees the whole graph of such a job, so what the compiler does for other jobs happens as
//! this one is built:
//!
//! 1. The job and each call of a flow list their nodes in an [`Outline`].
//! 2. The plan joins the outlines into one graph, and gives each back a [`Layout`], by which it
//!    finds the ids of its nodes.
//! 3. Each makes its state, once for every task.
//!
//! [`call`] explains how a batch then goes through them.

mod call;
mod joining;
mod layout;
mod naming;
mod outline;
mod saving;
mod time;

pub use call::{
    Archived, Definition, Feed, Instance, IsFlow, Link, Ports, Run, flow, open_flow, optional_flow,
};
pub use layout::Layout;
pub use outline::{Outline, OutlineNode, Part, TimeRule};
pub use saving::Keeping;
pub use time::{
    AnyTime, AsFirstInput, HasTime, NoTime, clock_of, input_time, needs_time, result_time,
    same_time,
};
