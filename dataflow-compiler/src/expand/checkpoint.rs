//! What `#![checkpoint]` adds: the setting, and a way to each step's state.

use proc_macro2::{Literal, Span, TokenStream};

use super::{Expander, Scope, code};

impl Expander<'_> {
    /// `plan.checkpoint(…)`.
    pub(super) fn checkpoint_setting(&self) -> Option<TokenStream> {
        let values =
            self.job.checkpoint.as_ref()?.arguments.iter().map(|bound| self.written_value(bound));
        let fleeting = (0..self.job.nodes.len()).filter(|&id| self.node(id).call.is_fleeting);
        let (plan, fleeting) = (&self.plan, fleeting.map(|id| self.operator(id)));
        Some(code!(Span::mixed_site()=> #plan.checkpoint(#(#values,)* &[#(#fleeting),*]);))
    }

    /// The start of the job's closure, which is all that a call for a checkpoint runs.
    pub(super) fn archiving(&self, scope: &Scope) -> Option<TokenStream> {
        self.job.checkpoint.as_ref()?;
        let Self { rt, batch, .. } = self;
        let archive = self.local("archive", Span::mixed_site());
        let saved = scope.iter().filter(|&&id| self.node(id).call.step.is_saved).map(|&id| {
            let (archive, number, state) =
                (self.at(&archive, id), Literal::usize_unsuffixed(id), self.state(id));
            code!(self.span(id)=> #archive.keep(#number, #state)?;)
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
