//! The names and spans of what an expansion defines.

use proc_macro2::{Ident, Literal, Span, TokenStream};

use super::{Expander, code};
use crate::job::Job;

impl Expander<'_> {
    /// Errors in code with this span point at the node, yet lints know that a macro wrote it.
    pub(super) fn span(&self, id: usize) -> Span {
        generated(self.node(id).call.place.start)
    }

    pub(super) fn local(&self, name: &str, span: Span) -> Ident {
        fresh(self.job, name.to_owned(), span)
    }

    pub(super) fn numbered(&self, name: &str, id: usize) -> Ident {
        fresh(self.job, format!("{name}_{id}"), self.span(id))
    }

    /// The node's handle while the graph is built, and its operator in the closure.
    pub(super) fn operator(&self, id: usize) -> Ident {
        self.numbered(self.node(id).kind, id)
    }

    pub(super) fn state(&self, id: usize) -> Ident {
        self.numbered(&format!("{}_state", self.node(id).kind), id)
    }

    pub(super) fn stream(&self, id: usize) -> Ident {
        match &self.node(id).name {
            Some(name) => self.numbered(&format!("{}_stream", name.trim_start_matches("r#")), id),
            None => self.numbered("records", id),
        }
    }

    /// `batch.step(id)`.
    pub(super) fn step(&self, id: usize) -> TokenStream {
        let (batch, number) = (self.at(&self.batch, id), self.number(id));
        code!(self.span(id)=> #batch.step(#number))
    }

    /// A node's id at run time.
    pub(super) fn number(&self, id: usize) -> TokenStream {
        let (layout, index) = (&self.layout, Literal::usize_unsuffixed(id));
        if self.has_flows { quote::quote!(#layout.id(#index)) } else { quote::quote!(#index) }
    }

    /// A shared local, placed at a node so that errors about it point there.
    pub(super) fn at(&self, local: &Ident, id: usize) -> Ident {
        let mut local = local.clone();
        local.set_span(self.span(id));
        local
    }

    /// The segment by which records enter a combiner.
    pub(super) fn entrance(&self, id: usize) -> Ident {
        self.numbered(&format!("into_{}", self.node(id).kind), id)
    }

    /// The segment that a node sends its records to.
    pub(super) fn after(&self, id: usize) -> Ident {
        self.numbered(&format!("after_{}", self.node(id).kind), id)
    }
}

pub(super) fn generated(place: Span) -> Span {
    Span::mixed_site().located_at(place)
}

/// Hygiene hides locals but not items, and neither in an expansion that has been printed.
pub(super) fn fresh(job: &Job, mut name: String, span: Span) -> Ident {
    while job.user_names.contains(&name) {
        name.push('_');
    }
    Ident::new(&name, span)
}
