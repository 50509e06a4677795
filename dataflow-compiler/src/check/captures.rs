//! In a job that owns its captures, a closure that assigns to one must say `move`. With
//! `#![parallel]` or `#![checkpoint]`, none may.
//!
//! The expansion makes rustc refuse every such change, but in words that do not name the fix. An
//! assignment shows without types, so it is reported here first.

use std::collections::HashSet;

use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Expr, Ident};

use crate::diagnostic::Diagnostics;
use crate::job::Job;
use crate::syntax::identifiers;

pub(super) fn check(job: &Job, errors: &mut Diagnostics) {
    let closures = job.nodes.iter().flat_map(|node| {
        node.call.arguments.iter().filter_map(move |bound| match &bound.value {
            Expr::Closure(closure) if bound.parameter.kind.is_closure() => Some((node, closure)),
            _ => None,
        })
    });
    let mover = closures.clone().find(|(_, closure)| closure.capture.is_some());
    for (node, closure) in closures {
        let Some(name) = assigned_capture(closure) else { continue };
        let place = node.call.place.narrow(name);
        if job.closures_are_pure() {
            let reason = match job.parallel {
                Some(_) => "with `#![parallel]` all workers share it",
                None => "`#![checkpoint]` cannot save it",
            };
            errors.add(place, format_args!("this closure changes `{name}`, but {reason}")).help(
                "keep state in `process`, `fold` or another aggregate; \
                 for a mere side effect, use an atomic or a `Mutex`",
            );
        } else if let (Some((mover, _)), None) = (mover, closure.capture) {
            let message = format!(
                "this would change only the job's copy of `{name}`: \
                 the `move` in `{}` makes the job own all that it captures",
                mover.call.step.name()
            );
            errors.add(place, message).help(format_args!(
                "say `move` on this closure too, or remove every `move` to change your own `{name}`"
            ));
        }
    }
}

fn assigned_capture(closure: &syn::ExprClosure) -> Option<&Ident> {
    let mut uses = Uses::default();
    visit::visit_expr_closure(&mut uses, closure);
    uses.assigned.into_iter().find(|name| !uses.bound.contains(&name.to_string()))
}

#[derive(Default)]
struct Uses<'c> {
    /// The names that the closure may have bound itself.
    bound: HashSet<String>,
    /// The variables that it assigns to, or to a field of.
    assigned: Vec<&'c Ident>,
}

impl<'c> Uses<'c> {
    fn assign_to(&mut self, target: &'c Expr) {
        match target {
            Expr::Field(field) => self.assign_to(&field.base),
            Expr::Path(path) => {
                let is_local = |name: &&Ident| !name.to_string().starts_with(char::is_uppercase);
                self.assigned.extend(path.path.get_ident().filter(is_local));
            }
            _ => {}
        }
    }
}

impl<'c> Visit<'c> for Uses<'c> {
    fn visit_pat_ident(&mut self, binding: &'c syn::PatIdent) {
        self.bound.insert(binding.ident.to_string());
        visit::visit_pat_ident(self, binding);
    }

    fn visit_macro(&mut self, call: &'c syn::Macro) {
        self.bound.extend(identifiers(call.tokens.clone()));
    }

    /// An inner `move` has copies of its own.
    fn visit_expr_closure(&mut self, closure: &'c syn::ExprClosure) {
        if closure.capture.is_none() {
            visit::visit_expr_closure(self, closure);
        }
    }

    fn visit_expr_async(&mut self, block: &'c syn::ExprAsync) {
        if block.capture.is_none() {
            visit::visit_expr_async(self, block);
        }
    }

    /// An item captures nothing.
    fn visit_item(&mut self, _: &'c syn::Item) {}

    fn visit_expr_assign(&mut self, assignment: &'c syn::ExprAssign) {
        self.assign_to(&assignment.left);
        visit::visit_expr_assign(self, assignment);
    }

    fn visit_expr_binary(&mut self, binary: &'c syn::ExprBinary) {
        let operator = binary.op.to_token_stream().to_string();
        if operator.ends_with('=') && !matches!(&*operator, "==" | "!=" | "<=" | ">=") {
            self.assign_to(&binary.left);
        }
        visit::visit_expr_binary(self, binary);
    }
}
