//! The stages of a parallel job, on timely. Every worker runs the same loop and the same closure.
//!
//! The compiler cuts the graph into stages at every exchange, and each worker has a task for each
//! stage. The first is fed what the worker reads. Each later one is fed by a timely channel:
//!
//! - Reads fall into epochs ([`epochs`]). A task sends what it has made of an epoch in one
//!   [`message`] to each worker, and then moves its timestamp on.
//! - A task takes an epoch once its channel's frontier has passed it. It merges the [`runs`] of
//!   records by rank, which is one worker's order, and then advances its operators.
//! - Several epochs are on their way at once, as far as [`admission`] allows. A task that has much
//!   to send moves its timestamp to the rank that it has reached, and runs the later stages until
//!   they have caught up.

mod admission;
mod crossing;
mod driving;
mod encoding;
mod epochs;
mod exchange;
mod exchange_core;
mod failing;
mod fingerprint;
mod first_stage;
mod flat;
mod header;
mod later_stages;
mod launch;
mod message;
mod moved;
mod network;
mod optional;
mod peers;
mod pipeline;
mod port;
mod runs;

pub(crate) use launch::run_process;
pub(crate) use pipeline::StageBody;
pub use port::Port;

/// What an expansion with `#![parallel]` calls.
pub(crate) mod setup {
    pub use super::Port;
    pub use super::crossing::{IsDebug, IsSend, Lacks};
    pub use super::exchange::Target;
    pub use super::optional::{IsSerde, advances, announced_watermark, next_source};
    pub use crate::{__optional_transport as optional_transport, __transport as transport};
}
