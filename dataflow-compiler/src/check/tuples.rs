//! Tuple patterns that do not fit the results of an aggregate or a join. rustc would report them
//! too, but could not say why the results have the shape that they do.

use syn::{Expr, Pat, PatTuple};

use crate::diagnostic::Diagnostics;
use crate::job::Node;
use crate::steps::{Form, Role};

const GIVE_KEY: &str =
    "add `key_by(|record| key)` before it; a key lasts until an aggregate, a join or `process`";

/// The records of a stream, as the step that made them decides.
#[derive(Clone)]
struct Shape {
    step: &'static str,
    /// A name for each element of the tuple. With only one, the record is a number.
    parts: Vec<&'static str>,
}

pub(super) fn check(nodes: &[Node], errors: &mut Diagnostics) {
    let mut shapes: Vec<Option<Shape>> = Vec::new();
    for node in nodes {
        let mut input = node.inputs.first().and_then(|edge| shapes[edge.from].clone());
        // After one mistake, the steps downstream report nothing.
        if let Some(shape) = &input
            && let Some(pattern) = record_patterns(node).find(|pattern| !shape.fits(pattern))
        {
            let (message, help) = shape.mismatch(pattern.elems.len());
            errors.add(node.call.place.narrow(pattern), message).help(help);
            input = None;
        }
        shapes.push(if keeps_records(node) { input } else { results_of(node, nodes) });
    }
}

fn keeps_records(node: &Node) -> bool {
    node.role() == Role::Union
        || node.form() == Form::Stamp
        || matches!(node.kind, "filter" | "inspect" | "take" | "in_time_order" | "dedup")
}

fn results_of(node: &Node, nodes: &[Node]) -> Option<Shape> {
    let parts = match node.kind {
        "interval_join" | "latest_join" => vec!["key", "a", "b"],
        "with_latest" => vec!["a", "b"],
        "window_join" => vec!["key", "window", "a", "b"],
        kind if matches!(node.form(), Form::Aggregate { .. }) => {
            let key = nodes[node.inputs.first()?.from].keyed.then_some("key");
            let window = node.call.needs_time().then_some("window");
            // The value of another aggregate may itself be a tuple.
            if key.or(window).is_none()
                && !matches!(kind, "count" | "sum" | "mean" | "count_distinct" | "quantile")
            {
                return None;
            }
            key.into_iter().chain(window).chain(["value"]).collect()
        }
        _ => return None,
    };
    Some(Shape { step: node.kind, parts })
}

/// The tuple patterns with which a step's closure takes its records.
fn record_patterns(node: &Node) -> impl Iterator<Item = &PatTuple> {
    let arguments = node.call.arguments.iter();
    let closures = arguments.filter_map(|bound| match &bound.value {
        Expr::Closure(closure) if bound.parameter.name != "on_timer" => {
            let arity = node.call.step.arity(bound.parameter)?;
            (bound.parameter.kind.is_closure() && closure.inputs.len() == arity).then_some(closure)
        }
        _ => None,
    });
    // An accumulator or a state comes before the record.
    let records = closures.filter_map(|closure| closure.inputs.iter().take(2).next_back());
    records.filter_map(as_tuple)
}

fn as_tuple(pattern: &Pat) -> Option<&PatTuple> {
    match pattern {
        Pat::Tuple(tuple) => Some(tuple),
        Pat::Reference(inner) => as_tuple(&inner.pat),
        Pat::Type(inner) => as_tuple(&inner.pat),
        _ => None,
    }
}

impl Shape {
    fn fits(&self, pattern: &PatTuple) -> bool {
        let named = pattern.elems.iter().filter(|it| !matches!(it, Pat::Rest(_))).count();
        let has_rest = named < pattern.elems.len();
        self.parts.len() > 1 && (named == self.parts.len() || has_rest && named < self.parts.len())
    }

    /// The message and the help for a pattern of so many elements.
    fn mismatch(&self, found: usize) -> (String, String) {
        let Self { step, parts } = self;
        let pattern = match &parts[..] {
            [value] => (*value).to_owned(),
            _ => format!("({})", parts.join(", ")),
        };
        let (message, help) = (
            format!("this pattern has {found} elements, but `{step}` yields `{pattern}`"),
            format!("write `{pattern}`"),
        );
        match (found > parts.len(), parts.contains(&"key"), parts.contains(&"window")) {
            (true, false, _) => (
                format!("{message}, because its stream has no key"),
                format!("{help}, or for one result a key, {GIVE_KEY}"),
            ),
            (true, true, false) => {
                (message, format!("{help}; only the result of a time window has a `window`"))
            }
            _ => (message, help),
        }
    }
}
