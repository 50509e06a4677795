//! Mistakes in a closure that show without its types, and for which rustc would know no fix.

use proc_macro2::Span;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprClosure, ExprMethodCall, Pat, ReturnType, Stmt};

use crate::diagnostic::{Diagnostics, Place};
use crate::job::{Bound, Node};
use crate::steps::{Helper, Role};
use crate::syntax::identifiers;

pub(super) fn check(nodes: &[Node], errors: &mut Diagnostics) {
    for (id, node) in nodes.iter().enumerate() {
        let before = errors.count();
        for (bound, closure) in closures(node) {
            if let Some(Mistake { place, message, help }) = wrong_arity(node, bound, closure)
                .or_else(|| misplaced_await(node, closure))
                .or_else(|| misplaced_try(node, closure))
                .or_else(|| unreturned_accumulator(node, closure))
                .or_else(|| collector_call(node, closure))
            {
                errors.add(place, message).help(help);
            }
        }
        if errors.count() == before && never_emits(node) && only_sinks_infer(id, nodes) {
            errors.add(node.call.place, "this `process` never emits a record").help(
                "yield records with `ctx.emit(record)`; for a side effect alone, use `for_each`",
            );
        }
    }
}

struct Mistake {
    place: Place,
    message: String,
    help: String,
}

fn closures(node: &Node) -> impl Iterator<Item = (&Bound, &ExprClosure)> {
    node.call.arguments.iter().filter_map(|bound| match &bound.value {
        Expr::Closure(closure) if bound.parameter.kind.is_closure() => Some((bound, closure)),
        _ => None,
    })
}

fn wrong_arity(node: &Node, bound: &Bound, closure: &ExprClosure) -> Option<Mistake> {
    let (step, found) = (node.call.step, closure.inputs.len());
    let expected = step.arity(bound.parameter).filter(|&expected| expected != found)?;
    let (name, help) = match (node.kind, bound.parameter.name) {
        (_, name @ "on_timer") => (name, "it is written `on_timer = |state, ctx| …`".to_owned()),
        (name, _) if expected > 1 || found == 0 => {
            (name, format!("it is written `{}`", step.usage))
        }
        (name @ "flat_map", _) => {
            (name, "it has no collector: return an iterator, a `Vec` or an `Option`".to_owned())
        }
        (name @ ("min" | "max"), _) => {
            (name, format!("it is written `{}`; to compare two records, use `reduce`", step.usage))
        }
        (name, _) => {
            let names: Vec<_> =
                closure.inputs.iter().map(|it| it.to_token_stream().to_string()).collect();
            (name, format!("to take a tuple apart, write `|({})|`", names.join(", ")))
        }
    };
    let plural = if expected == 1 { "" } else { "s" };
    Some(Mistake {
        place: Place { end: closure.inputs_end.span, ..node.call.place.narrow(closure) },
        message: format!(
            "expected {expected} parameter{plural} for the closure of `{name}`, found {found}"
        ),
        help,
    })
}

fn misplaced_await(node: &Node, closure: &ExprClosure) -> Option<Mistake> {
    let span = Exits::of(closure).first_await?;
    let (message, help) = match node.kind {
        "map_async" => ("this `.await` is in no `async` block".to_owned(), "write"),
        kind => (format!("the closure of `{kind}` cannot `.await`"), "await in a step of its own:"),
    };
    let help = format!("{help} `map_async(limit, |record| async move {{ … }})`");
    Some(Mistake { place: Place::at(span, node.call.place.line), message, help })
}

fn misplaced_try(node: &Node, closure: &ExprClosure) -> Option<Mistake> {
    let (span, kind) = (Exits::of(closure).first_try?, node.kind);
    let is_plain = || matches!(closure.output, ReturnType::Default) && is_plain(&closure.body);
    let earlier = "do what can fail in a `try_map(|record| Ok(…))` before it";
    let help = match kind {
        "for_each" => "use `try_for_each`, and end its closure with `Ok(())`",
        "map" if is_plain() => {
            "use `try_map(|record| Ok(…))`, or for an `Option`, `filter_map(|record| Some(…))`"
        }
        "filter" | "inspect" | "timestamps" | "sum" | "mean" | "quantile" => earlier,
        "key_by" | "min" | "max" | "fold" | "reduce" if is_plain() => earlier,
        _ => return None,
    };
    Some(Mistake {
        place: Place::at(span, node.call.place.line),
        message: format!("`{kind}` cannot fail, so its closure cannot use `?`"),
        help: help.to_owned(),
    })
}

/// Whether a value is, by its form, neither a `Result` nor an `Option`.
fn is_plain(value: &Expr) -> bool {
    match value {
        Expr::Tuple(_) | Expr::Struct(_) | Expr::Array(_) | Expr::Cast(_) | Expr::Lit(_) => true,
        Expr::Try(it) => matches!(&*it.expr, Expr::MethodCall(call) if is_untyped_parse(call)),
        Expr::Macro(call) => ["format", "vec"].iter().any(|name| call.mac.path.is_ident(name)),
        Expr::Block(block) => {
            matches!(block.block.stmts.last(), Some(Stmt::Expr(last, None)) if is_plain(last))
        }
        _ => false,
    }
}

/// `.parse()`, for which rustc would infer a `Result` and then miss `FromStr`.
fn is_untyped_parse(call: &ExprMethodCall) -> bool {
    call.method == "parse" && call.turbofish.is_none() && call.args.is_empty()
}

pub(crate) fn uses_try(closure: &ExprClosure) -> bool {
    Exits::of(closure).first_try.is_some()
}

/// The `?` and `.await` that belong to a closure itself, and not to a closure or block within it.
#[derive(Default)]
struct Exits {
    first_try: Option<Span>,
    first_await: Option<Span>,
}

impl Exits {
    fn of(closure: &ExprClosure) -> Self {
        let mut exits = Self::default();
        if closure.asyncness.is_none() {
            exits.visit_expr(&closure.body);
        }
        exits
    }
}

impl Visit<'_> for Exits {
    fn visit_expr(&mut self, value: &Expr) {
        match value {
            Expr::Closure(_) | Expr::Async(_) | Expr::TryBlock(_) => return,
            Expr::Try(it) => _ = self.first_try.get_or_insert(it.question_token.span),
            Expr::Await(it) => _ = self.first_await.get_or_insert(it.await_token.span),
            _ => {}
        }
        visit::visit_expr(self, value);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}

/// `fold(0, |sum, n| sum += n)`.
fn unreturned_accumulator(node: &Node, closure: &ExprClosure) -> Option<Mistake> {
    let (Expr::Binary(body), Some(Pat::Ident(first))) = (&*closure.body, closure.inputs.first())
    else {
        return None;
    };
    let (name, target) = (&first.ident, body.left.to_token_stream().into_iter().next()?);
    let assigns =
        matches!(body.op, BinOp::AddAssign(_) | BinOp::SubAssign(_) | BinOp::MulAssign(_));
    (matches!(node.kind, "fold" | "reduce") && assigns && *name == target.to_string()).then(|| {
        Mistake {
            place: node.call.place.narrow(body),
            message: format!("the closure of `{}` must return the new `{name}`", node.kind),
            help: format!(
                "write `|{name}, record| {name} + …`, or `|mut {name}, record| {{ …; {name} }}`"
            ),
        }
    })
}

/// Flink's `out.collect(record)`, which rustc would take for `Iterator::collect`.
fn collector_call(node: &Node, closure: &ExprClosure) -> Option<Mistake> {
    struct Calls<'c>(&'c syn::Ident, Option<Span>);

    impl Visit<'_> for Calls<'_> {
        fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
            let is_on_context =
                matches!(&*call.receiver, Expr::Path(it) if it.path.is_ident(self.0));
            if is_on_context && call.method == "collect" && call.args.len() == 1 {
                self.1.get_or_insert(call.method.span());
            }
            visit::visit_expr_method_call(self, call);
        }
    }

    let Pat::Ident(context) = closure.inputs.last().filter(|_| node.kind == "process")? else {
        return None;
    };
    let mut calls = Calls(&context.ident, None);
    calls.visit_expr(&closure.body);
    Some(Mistake {
        place: Place::at(calls.1?, node.call.place.line),
        message: format!("`{}` has no method `collect`", context.ident),
        help: format!("yield a record with `{}.emit(record)`", context.ident),
    })
}

/// Whether no function of a `process` uses its context.
fn never_emits(node: &Node) -> bool {
    let ignores_context = |bound: &Bound| match &bound.value {
        _ if !bound.parameter.kind.is_closure() => true,
        Expr::Closure(closure) => match closure.inputs.last() {
            Some(Pat::Wild(_)) => true,
            Some(Pat::Ident(context)) => {
                !identifiers(closure.body.to_token_stream()).contains(&context.ident.to_string())
            }
            _ => false,
        },
        _ => false,
    };
    node.kind == "process" && node.call.arguments.iter().all(ignores_context)
}

/// Whether a stream goes only to sinks that take any type, so that nothing downstream names its own.
fn only_sinks_infer(id: usize, nodes: &[Node]) -> bool {
    let mut consumers =
        nodes.iter().filter(|node| node.inputs.iter().any(|edge| edge.from == id)).peekable();
    nodes[id].declared_types.is_empty()
        && consumers.peek().is_some()
        && consumers.all(|node| node.role() == Role::Sink && node.call.step.helper != Helper::None)
}
