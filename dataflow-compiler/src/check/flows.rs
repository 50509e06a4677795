//! Event time and keys at the ends of flows.

use crate::diagnostic::Diagnostics;
use crate::job::{Node, Time};
use crate::steps::{Form, Role, TimeRule};

/// The time of a node at the end of a flow. What comes out of one may always be late.
pub(super) fn time_at_end(node: &Node, before: &[Node]) -> Option<Time> {
    match node.form() {
        Form::Entry | Form::Call => Some(Time::MayBeLate),
        Form::Exit => Some(before[node.inputs[0].from].time),
        _ => None,
    }
}

/// See [`Node::time_from`].
pub(super) fn time_from(id: usize, node: &Node, before: &[Node]) -> Option<usize> {
    let gives = |node: &Node| node.call.step.time != TimeRule::Keeps || node.call.needs_time();
    let mut inputs = node.inputs.iter().map(|edge| &before[edge.from]);
    match inputs.clone().next() {
        _ if node.form() == Form::Entry => (!node.promises_time).then_some(id),
        Some(owner)
            if node.role() == Role::SideOutput && owner.call.step.time == TimeRule::Gives =>
        {
            before[owner.inputs[0].from].time_from
        }
        Some(first) if node.call.step.time == TimeRule::KeepsFirst => first.time_from,
        Some(first) if !gives(node) && inputs.all(|it| it.time_from.is_some()) => first.time_from,
        _ => None,
    }
}

pub(super) fn check(node: &Node, before: &[Node], errors: &mut Diagnostics) {
    for edge in &node.inputs {
        let input = &before[edge.from];
        let parameter = input.time_from.map(|from| &before[from]).filter(|it| it.inputs.is_empty());
        if let Some(Node { text, .. }) = parameter.filter(|_| node.asks_for_time()) {
            errors
                .add(
                    node.call.place,
                    format_args!("this needs event time, but the flow does not ask it of `{text}`"),
                )
                .help(format_args!("declare `{text}: Timed<…>`, or add `timestamps` in the flow"));
        }
        if node.form() != Form::Exit {
            continue;
        }
        if node.promises_time && input.time == Time::None {
            errors
                .add(edge.place, "this flow promises event time, but its result has no timestamps")
                .help(format_args!("add {}, or declare it as `Stream<…>`", super::GIVE_TIME));
        }
        if input.kind == "key_by" && input.name.is_none() {
            errors
                .add(input.call.place, "this key is never used, since keys do not cross a flow")
                .help("move `key_by` to the same side as the step that works by the key");
        }
    }
}
