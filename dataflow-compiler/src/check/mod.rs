//! Reports the steps that lack event time or a key, the sources that cannot replay, and the
//! closures that cannot fit their step.

mod branches;
mod checkpoint;
mod closures;
mod flows;
mod tuples;

pub(crate) use closures::uses_try;

use crate::diagnostic::Diagnostics;
use crate::job::{BoundCall, Job, Node, Side, Time};
use crate::steps::{Form, KeyRule, Role, TimeRule};

const GIVE_TIME: &str =
    "`timestamps(|record| millis, lag = 1s)`, or `arrival_time` for the wall clock";

pub(crate) fn check(job: &mut Job, errors: &mut Diagnostics) {
    branches::check(job, errors);
    checkpoint::check(job, errors);

    let key_is_needed = needed_keys(&job.nodes);
    for (id, is_needed) in key_is_needed.into_iter().enumerate() {
        let (before, node) = (&job.nodes[..id], &job.nodes[id]);
        let (time, keyed) =
            (time_of(node, before, errors), is_keyed(node, before, is_needed, errors));
        let key_used_by = key_user(node, before, errors).filter(|_| !keyed);
        check_idleness(&node.call, errors);
        flows::check(node, before, errors);
        let time_from = flows::time_from(id, node, before);
        let node = &mut job.nodes[id];
        node.time_from = time_from;
        (node.time, node.keyed, node.key_used_by) = (time, keyed, key_used_by);
    }
    closures::check(&job.nodes, errors);
    tuples::check(&job.nodes, errors);
}

/// What time does once every input is idle decides which records are late, so the job must say.
fn check_idleness(call: &BoundCall, errors: &mut Diagnostics) {
    match (call.given("idle"), call.given("all_idle")) {
        (Some(idle), None) => errors
            .add(call.place.narrow(idle), "`idle` must say what time does when all inputs are idle")
            .help(
                "add `all_idle = wait`, so that time stands still and a backlog is not late, or \
                 `all_idle = advance`, so that the wall clock closes windows and fires timers",
            ),
        (None, Some(all_idle)) => errors
            .add(call.place.narrow(all_idle), "`all_idle` does nothing, since no input can be idle")
            .help("add `idle = 1min`, or remove `all_idle`"),
        _ => {}
    }
}

/// After a mistake it returns the best time, so that the steps downstream report nothing.
fn time_of(node: &Node, before: &[Node], errors: &mut Diagnostics) -> Time {
    if let Some(time) = flows::time_at_end(node, before) {
        return time;
    }
    let time = |from: usize| before[from].time;
    let input = node.inputs.iter().map(|edge| time(edge.from)).min().unwrap_or(Time::None);
    let untimed = node.inputs.iter().find(|edge| time(edge.from) == Time::None);
    let is_timed = |from: usize| time(from) != Time::None && before[from].time_from.is_none();
    let timed = node.inputs.iter().find(|edge| is_timed(edge.from));
    let call = &node.call;

    if call.step.time == TimeRule::KeepsFirst {
        return time(node.inputs[0].from);
    }
    if let Some(ttl) = call.given("ttl") {
        if call.window.is_some() {
            errors
                .add(call.place.narrow(ttl), "`ttl` is for an aggregate that has no window")
                .help("remove it, or the `window` before it");
        } else if input == Time::None && !call.needs_time() {
            errors
                .add(
                    call.place.narrow(ttl),
                    "`ttl` needs event time, but this stream has no timestamps",
                )
                .help(format_args!("before `{}`, add {GIVE_TIME}", node.kind));
            return Time::NeverLate;
        }
    }
    if call.needs_time() {
        let (what, place) = match &call.window {
            Some(window) if node.role() == Role::Step => {
                (format!("a `{}` window", window.step.name()), window.place)
            }
            _ => (format!("`{}`", node.kind), call.place),
        };
        match untimed {
            Some(edge) if node.role() == Role::Pair => {
                errors
                    .add(
                        edge.place,
                        format_args!(
                            "{what} needs event time, but `{}` has no timestamps",
                            edge.text
                        ),
                    )
                    .help(format_args!("add {GIVE_TIME}"));
            }
            Some(_) => errors
                .add(
                    place,
                    format_args!("{what} needs event time, but this stream has no timestamps"),
                )
                .help(format_args!("before it, add {GIVE_TIME}")),
            None if input != Time::NeverLate && matches!(call.side, Side::Unsaid) => {
                errors.add(place, format_args!("{what} must say what happens to late records"))
                    .help("add `late = drop` to drop and count them, or `late = name` to make them a stream");
            }
            None => {}
        }
        return if input == Time::MayIdle { input } else { Time::NeverLate };
    }
    if let Some((untimed, timed)) = untimed.zip(timed) {
        let (verb, with, without) = (node.kind, &timed.text, &untimed.text);
        errors
            .add(
                untimed.place,
                format_args!(
                    "cannot {verb} `{with}`, which has event time, and `{without}`, which has none"
                ),
            )
            .help(format_args!(
                "no window after it could fire; give `{without}` event time too, with {GIVE_TIME}"
            ));
        return Time::NeverLate;
    }
    if let Some(on_timer) = call.given("on_timer").filter(|_| input == Time::None) {
        errors
            .add(
                call.place.narrow(on_timer),
                "timers need event time, but this stream has no timestamps",
            )
            .help(format_args!("before `process`, add {GIVE_TIME}"));
        return Time::NeverLate;
    }
    match call.step.time {
        TimeRule::Gives if call.given("idle").is_some() => Time::MayIdle,
        TimeRule::Gives => Time::MayBeLate,
        TimeRule::GivesPunctual => Time::NeverLate,
        _ if node.kind == "early" => Time::None,
        _ if node.kind == "late" => input.min(Time::MayBeLate),
        // A record that `timestamps` refuses keeps the time that it had.
        _ if node.role() == Role::SideOutput => match &before[node.inputs[0].from] {
            owner if owner.call.step.time == TimeRule::Gives => time(owner.inputs[0].from),
            _ => input,
        },
        _ => input,
    }
}

/// For each node, whether a step downstream works by the key that its records have.
fn needed_keys(nodes: &[Node]) -> Vec<bool> {
    let mut needed = vec![false; nodes.len()];
    for (id, node) in nodes.iter().enumerate().rev() {
        let needs = match node.call.step.key {
            KeyRule::Uses | KeyRule::Needs | KeyRule::NeedsAndKeeps => true,
            KeyRule::Keeps => needed[id],
            KeyRule::Gives | KeyRule::Drops => false,
        };
        node.inputs.iter().for_each(|edge| needed[edge.from] |= needs);
    }
    needed
}

/// A union drops a key that nothing needs, so its inputs' keys need not agree.
fn is_keyed(node: &Node, before: &[Node], is_needed: bool, errors: &mut Diagnostics) -> bool {
    let unkeyed = node.inputs.iter().filter(|edge| !before[edge.from].keyed);
    let is_keyed = node.inputs.iter().any(|edge| before[edge.from].keyed);
    let problem = match node.call.step.key {
        KeyRule::Gives => return true,
        KeyRule::Uses | KeyRule::Drops => return false,
        KeyRule::Keeps if node.inputs.len() <= 1 || !is_keyed => return is_keyed,
        KeyRule::Keeps if !is_needed => return false,
        KeyRule::Keeps => {
            format!("another input of this {} has a key that a later step works by", node.kind)
        }
        KeyRule::NeedsAndKeeps => {
            if !is_keyed {
                errors
                    .add(node.call.place, format_args!("`{}` compares keys, but this stream has none", node.kind))
                    .help("before it, add `key_by(|record| key)`; a key lasts until an aggregate, a join or `process`");
            }
            return true;
        }
        KeyRule::Needs => format!("`{}` pairs records by key", node.kind),
    };
    for edge in unkeyed {
        errors.add(edge.place, format_args!("{problem}, but `{}` has none", edge.text)).help(
            "add `-> key_by(|record| key)`; a key lasts until an aggregate, a join or `process`",
        );
    }
    node.call.step.key == KeyRule::Keeps
}

/// The step that has used up the key of a node's records. A `process` after it would have one
/// state for all keys, which is seldom meant.
fn key_user(node: &Node, before: &[Node], errors: &mut Diagnostics) -> Option<&'static str> {
    let inputs = || node.inputs.iter().map(|edge| &before[edge.from]);
    let (is_keyed, earlier) =
        (inputs().any(|input| input.keyed), inputs().find_map(|input| input.key_used_by));
    match node.call.step.key {
        KeyRule::Uses | KeyRule::Needs if is_keyed => Some(node.kind),
        KeyRule::Uses if node.kind == "process" => {
            let message = format!("`process` has no key here, because `{}` used it up", earlier?);
            errors.add(node.call.place, message).help(
                "`key_by` again before it, or say `key_by(|_| ())` for one state over all records",
            );
            None
        }
        KeyRule::Drops if node.kind == "late" => {
            inputs().find_map(|owner| owner.key_used_by.or(owner.keyed.then_some(owner.kind)))
        }
        KeyRule::Drops if node.form() == Form::Exit => earlier.or(is_keyed.then_some("flow")),
        KeyRule::Drops if node.role() == Role::Pair => {
            inputs().next().and_then(|first| first.key_used_by.or(first.keyed.then_some(node.kind)))
        }
        KeyRule::Keeps => earlier,
        _ => None,
    }
}
