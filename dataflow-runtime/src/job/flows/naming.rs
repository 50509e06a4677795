//! What checkpoints know the steps of a flow by.
//!
//! In a call with an `id`, each step's name starts with that. In any other, steps are known as
//! they would be in the job itself, so moving them into a flow keeps their state.

use std::collections::HashSet;

use super::joining::Joined;
use crate::job::Plan;
use crate::state::route_of;

pub(super) fn name(plan: &mut Plan<'_>, joined: &[Joined]) {
    let mut taken = HashSet::new();
    for (index, step) in joined.iter().enumerate() {
        let Some(node) = step.node else { continue };
        let id = match step.outline.id {
            Some(id) => format!("{}{id}", step.prefix),
            None if is_named_after_call(step) => name_after_call(joined, index),
            None => continue,
        };
        let behavior = &mut plan.draft.graph.nodes[node].behavior;
        if !taken.insert(id.clone()) {
            behavior.unfit_for_checkpoints = Some(format!(
                "two steps have the id {id:?}. Give each call of a flow an `id` of its own, as in \
                 `id = \"second\"`"
            ));
        }
        behavior.id = Some(id);
    }
}

fn is_named_after_call(step: &Joined) -> bool {
    step.outline.takes_id && step.outline.id.is_none() && !step.prefix.is_empty()
}

/// Its kind if no other step of the call has that, and else its text too. A number alone would
/// hand one step's state to another when a step is added.
fn name_after_call(joined: &[Joined], index: usize) -> String {
    let Joined { outline, prefix, .. } = &joined[index];
    let is_alike = |other: &&Joined| {
        is_named_after_call(other) && other.prefix == *prefix && other.outline.kind == outline.kind
    };
    let mut name = format!("{prefix}{}", outline.kind);
    if joined.iter().filter(is_alike).count() > 1 {
        name += &format!("-{:08x}", route_of(&upstream_texts(joined, index)) as u32);
    }
    let texts = upstream_texts(joined, index);
    let earlier = (0..index).filter(|&other| is_alike(&&joined[other]));
    match earlier.filter(|&other| upstream_texts(joined, other) == texts).count() {
        0 => name,
        twins => format!("{name}-{twins}"),
    }
}

/// The text of a step, and of those that lead to it within its call, without their layout.
fn upstream_texts(joined: &[Joined], index: usize) -> String {
    let within = |&input: &usize| joined[input].prefix.starts_with(&joined[index].prefix);
    let chain =
        std::iter::successors(Some(index), |&at| joined[at].inputs.first().copied().filter(within));
    let written =
        chain.map(|at| &joined[at]).filter(|it| it.node.is_some() && !it.outline.is_added);
    written.flat_map(|it| it.outline.text.split_whitespace()).collect()
}
