//! What `#![checkpoint]` adds: the setting, and a way to each step's state.

use proc_macro2::{Span, TokenStream};

use quote::quote;

use super::{Expander, Scope, code};

impl Expander<'_> {
    /// `plan.checkpoint(…)`.
    pub(super) fn checkpoint_setting(&self) -> Option<TokenStream> {
        let (rt, setting) = (&self.rt, self.job.checkpoint.as_ref()?);
        let mut values = setting.arguments.iter().map(|bound| match &bound.value {
            // Nothing would say what it is an `Option` of.
            syn::Expr::Path(word) if word.path.is_ident("None") => quote!(&#rt::None::<&str>),
            _ => self.written_value(bound),
        });
        let (place, every) = (values.next(), values.next());
        let memory = values.next().map_or(quote!(#rt::None), |bytes| quote!(#rt::Some(#bytes)));
        let fleeting = (0..self.job.nodes.len()).filter(|&id| self.node(id).call.is_fleeting);
        let (plan, fleeting) = (&self.plan, fleeting.map(|id| self.operator(id)));
        Some(
            code!(Span::mixed_site()=> #plan.checkpoint(#place, #every, #memory, &[#(#fleeting),*]);),
        )
    }

    /// The start of the job's closure, which is all that a call for a checkpoint runs.
    pub(super) fn archiving(&self, scope: &Scope) -> Option<TokenStream> {
        self.job.checkpoint.as_ref()?;
        let Self { rt, batch, .. } = self;
        let archive = self.local("archive", Span::mixed_site());
        let saved = scope.iter().filter_map(|&id| self.saving(id));
        let is_used = !self.has_flows || scope.iter().any(|&id| self.node(id).call.step.is_saved);
        let pattern = if is_used { quote!(#archive) } else { quote!(_) };
        let code = code! {Span::mixed_site()=>
            if let #rt::Some(#pattern) = #batch.archive() {
                #(#saved)*
                return #rt::GO_ON;
            }
        };
        Some(self.section("Save or restore the state.", code))
    }

    /// The same for a flow, which has a closure for it, and whose state may lack serde.
    pub(super) fn saving_in_flow(&self, scope: &Scope) -> TokenStream {
        let Self { rt, batch, .. } = self;
        let archive = self.local("archive", Span::mixed_site());
        let saved = scope.iter().filter(|_| self.job.may_be_checkpointed).filter_map(|&id| {
            let (saving, step, state) = (self.saving(id)?, self.step(id), self.state(id));
            Some(match self.node(id) {
                node if node.callee.is_some() => saving,
                node if node.call.migration.is_some() => {
                    quote!(if let #rt::Some(#archive) = #batch.archive() { #saving })
                }
                _ => code!(self.span(id)=> #rt::keep!(#step, #state)?;),
            })
        });
        saved.collect()
    }

    /// The statement that shows a node's state to `archive`, if a checkpoint has it.
    fn saving(&self, id: usize) -> Option<TokenStream> {
        let (node, span, rt, batch) = (self.node(id), self.span(id), &self.rt, &self.batch);
        let (archive, number, state) =
            (self.local("archive", span), self.number(id), self.state(id));
        Some(match &node.call.migration {
            _ if node.callee.is_some() => code!(span=> #rt::Archived::archive(#state, #batch)?;),
            _ if !node.call.step.is_saved => return None,
            Some(migrate) => code!(span=> #archive.keep_migrating(#number, #state, #migrate)?;),
            None => code!(span=> #archive.keep(#number, #state)?;),
        })
    }
}
