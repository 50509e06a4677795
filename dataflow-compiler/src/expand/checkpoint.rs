//! What `#![checkpoint]` adds: the setting, and a way to each step's state.

use proc_macro2::{Literal, Span, TokenStream};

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
        let saved = scope.iter().filter(|&&id| self.node(id).call.step.is_saved).map(|&id| {
            let (archive, number, state) =
                (self.at(&archive, id), Literal::usize_unsuffixed(id), self.state(id));
            match &self.node(id).call.migration {
                Some(migrate) => {
                    code!(self.span(id)=> #archive.keep_migrating(#number, #state, #migrate)?;)
                }
                None => code!(self.span(id)=> #archive.keep(#number, #state)?;),
            }
        });
        let code = code! {Span::mixed_site()=>
            if let #rt::Some(#archive) = #batch.archive() {
                #(#saved)*
                return #rt::GO_ON;
            }
        };
        Some(self.section("Save or restore the state.", code))
    }
}
