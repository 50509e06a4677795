//! What `#![checkpoint]` asks of sources, and the options that are for checkpoints.

use std::collections::HashSet;

use crate::diagnostic::Diagnostics;
use crate::job::{Job, Node};
use crate::steps::Role;

pub(super) fn check(job: &Job, errors: &mut Diagnostics) {
    let mut ids = HashSet::new();
    for node @ Node { call, .. } in &job.nodes {
        if job.checkpoint.is_some() && node.role() == Role::Source {
            check_replay(node, errors);
        }
        if let Some(id) = call.id.as_ref().filter(|id| !ids.insert(id.value())) {
            errors
                .add(call.place.narrow(id), format_args!("two steps have the id {:?}", id.value()))
                .help("give each its own; after a window, each aggregate is a step");
        }
        let is_session = call.window.as_ref().is_some_and(|window| window.step.name() == "session");
        if let Some(migration) = call.migration.as_ref().filter(|_| is_session) {
            errors
                .add(call.place.narrow(migration), "a `fold` over sessions has no state to migrate")
                .help(
                    "it keeps a session's records until that closes, so its type may change freely",
                );
        }
    }
}

fn check_replay(Node { call, kind, .. }: &Node, errors: &mut Diagnostics) {
    if !call.step.replays && !call.is_fleeting {
        let message =
            format!("`{kind}` cannot replay its records after a crash, as `#![checkpoint]` needs");
        errors.add(call.place, message).help(format_args!(
            "read a file, or write `{kind}(…, replay = false)` \
             to accept the loss of what came since the last checkpoint"
        ));
    }
}
