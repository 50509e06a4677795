//! What the runtime knows of a node. Its step says so as it is set up or declared, so that nothing
//! has to go by a step's name.

use std::collections::BTreeSet;

use super::{Graph, Role, Transformation};

#[derive(Clone, Debug, Default)]
pub(crate) struct Behavior {
    pub timing: Timing,
    /// In a parallel job, how many exchanges come before it.
    pub stage: usize,
    pub site: Site,
    pub is_union: bool,
    pub is_exchange: bool,
    /// Whether only its first input gives it records and time, while the other is looked at.
    pub has_side_input: bool,
    /// Whether it is in a branch of an `if` that has not been chosen. No record reaches it, it has
    /// no time from its inputs, and checkpoints do not know it.
    pub is_left_out: bool,
    /// Whether it counts what it yields. The others yield one record for each they take.
    pub counts: bool,
    /// Whether it stops taking records, while its input may go on for another branch.
    pub stops_early: bool,
    /// Whether it polls a user's futures.
    pub is_async: bool,
    /// Whether its records are state, which borrows nothing from a batch.
    pub yields_state: bool,
    /// Whether its results depend on the order of its records.
    pub sees_order: bool,

    /// Whether it fires timers between its records, and so must see every watermark.
    pub has_timers: bool,
    /// Whether a step downstream [sees the order](Self::sees_order) of its results.
    pub is_order_seen: bool,
    /// Whether the job has `#![checkpoint]`.
    pub is_checkpointed: bool,
    /// Its `id = "…"`.
    pub id: Option<String>,
    /// In a job with flows: why it cannot be in a job with `#![checkpoint]`.
    pub unfit_for_checkpoints: Option<String>,
    /// In a job with flows: why this exchange cannot send its records.
    pub unfit_for_workers: Option<String>,
    /// Whether `#![parallel]` has added it.
    pub is_added: bool,
    /// The values of its durations and counts, on which the processes of a cluster must agree.
    pub sizes: BTreeSet<String>,
}

/// What a node does to event time. All but the first kind publish their own progress.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub(crate) enum Timing {
    /// Nothing: its consumers look past it.
    #[default]
    Passes,
    /// It may delay or end its stream, but waits for no watermark.
    Relays,
    /// It gives records their time.
    Assigns,
    /// It holds records or state until time has passed. Its results keep their records' origin.
    Holds,
    /// As `Holds`, but it is the origin of its results, and may find records late.
    Originates,
}

/// Which workers of a parallel job run a node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Site {
    /// Worker 0.
    #[default]
    Single,
    /// Whichever has the record.
    Any,
    /// The one that owns the record's key.
    Keyed,
}

impl Graph {
    /// Works out [`Behavior::is_order_seen`], once every step has been declared.
    pub(crate) fn trace_order(&mut self) {
        for id in (0..self.nodes.len()).rev() {
            let Behavior { sees_order, is_order_seen, .. } = self.nodes[id].behavior;
            for input in self.nodes[id].inputs.clone() {
                self.nodes[input].behavior.is_order_seen |= sees_order || is_order_seen;
            }
        }
    }

    /// Whether a node is the stream of another's late records.
    pub(crate) fn is_late_stream(&self, node: &Transformation) -> bool {
        node.role == Role::SideOutput
            && self.nodes[node.inputs[0]].behavior.timing == Timing::Originates
    }

    /// Whether a node's late or bad records have a stream of their own, which is the next node.
    pub(crate) fn has_side_output(&self, node: usize) -> bool {
        self.nodes.get(node + 1).is_some_and(|next| next.role == Role::SideOutput)
    }
}
