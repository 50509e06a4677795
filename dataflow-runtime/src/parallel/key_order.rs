//! Finds the keyed steps whose keys must stay together on one worker.
//!
//! The keys of a window fire at one time, in the order in which they first came. Only a worker that
//! has them all knows that order, and a later step's result may depend on it.

use super::Site;
use crate::Graph;
use crate::engine::Timing;

/// Marks those steps, with the exchanges and combiners that feed them.
pub(super) fn mark(graph: &mut Graph, sites: &[Site], timings: &[Timing]) {
    let mut is_order_seen = vec![false; graph.nodes.len()];
    for id in (0..graph.nodes.len()).rev() {
        let node = &mut graph.nodes[id];
        // These two yield a result when its record comes. Timers are left to the compiler.
        let fires =
            timings[id] != Timing::Passes && !matches!(node.kind, "process" | "interval_join");
        node.keeps_key_order |= sites[id] == Site::Keyed && fires && is_order_seen[id];
        let (keeps, is_seen) = (node.keeps_key_order, is_order_seen[id] || node.sees_order);
        for input in node.inputs.clone() {
            is_order_seen[input] |= is_seen;
            let input = &mut graph.nodes[input];
            input.keeps_key_order |= keeps && matches!(input.kind, "exchange" | "combine");
        }
    }
}
