//! Where rustc reports a capture that workers cannot share.
//!
//! It blames the job's one closure, which holds all the others. That can be given any span.

use std::collections::HashSet;

use proc_macro2::Span;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure};

use super::{Expander, generated};
use crate::job::BoundCall;

impl Expander<'_> {
    /// The only step that can have captured anything; if there are several, the setting.
    pub(super) fn span_of_captures(&self, setting: &BoundCall) -> Span {
        let mut suspects = (0..self.job.nodes.len()).filter(|&id| {
            let mut arguments = self.node(id).call.arguments.iter();
            arguments.any(|bound| matches!(&bound.value, Expr::Closure(it) if may_capture(it)))
        });
        match (suspects.next(), suspects.next()) {
            (Some(only), None) => self.span(only),
            _ => generated(setting.place.start),
        }
    }
}

fn may_capture(closure: &ExprClosure) -> bool {
    let mut names = Names::default();
    names.visit_expr_closure(closure);
    names.may_capture
}

#[derive(Default)]
struct Names {
    bound: HashSet<String>,
    may_capture: bool,
}

impl Visit<'_> for Names {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.bound.insert(binding.ident.to_string());
        visit::visit_pat_ident(self, binding);
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        let name = path.path.get_ident().map(ToString::to_string);
        self.may_capture |= name.is_some_and(|name| {
            !name.starts_with(char::is_uppercase) && !self.bound.contains(&name)
        });
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        self.may_capture = true;
    }
}
