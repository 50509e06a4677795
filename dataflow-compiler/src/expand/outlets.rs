//! Where an operator sends records: when it is given one, and when time advances.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::{Expander, code};
use crate::job::Side;
use crate::steps::Form;

impl Expander<'_> {
    /// What an operator sends its records to, and those that it rejects.
    pub(super) fn outlets(&self, id: usize) -> TokenStream {
        let (after, rejected) = (self.after(id), self.rejected(id).into_iter());
        let early = self.early(id).map(|early| self.after(early)).into_iter();
        code!(self.span(id)=> &mut #after #(, &mut #rejected)* #(, &mut #early)*)
    }

    /// The node that is the stream of a window's early results.
    pub(super) fn early(&self, id: usize) -> Option<usize> {
        self.node(id).call.early.as_ref()?;
        self.job.nodes.iter().position(|node| node.kind == "early" && node.inputs[0].from == id)
    }

    pub(super) fn rejected(&self, id: usize) -> Option<TokenStream> {
        let (call, step, span) = (&self.node(id).call, self.step(id), self.span(id));
        Some(match (&call.side, call.side_option()?) {
            (Side::Named(_), _) => self.after(id + 1).into_token_stream(),
            (Side::Drop, _) if self.node(id).combiner.is_some() => {
                code!(span=> #step.dropping_partials())
            }
            (Side::Drop, _) => code!(span=> #step.dropping()),
            (Side::Unsaid, "late") => code!(span=> #step.never_late()),
            (Side::Unsaid, _) => code!(span=> #step.failing()),
        })
    }

    /// The statement that lets a node emit what is due, if it holds records back.
    pub(super) fn advance(&self, id: usize, may_halt: bool) -> Option<TokenStream> {
        let (node, rt, span, operator) =
            (self.node(id), &self.rt, self.span(id), self.operator(id));
        let outlets = (node.form() != Form::Stamp).then(|| self.outlets(id));
        let advance = code!(span=> #operator.advance(#outlets));
        let statement = if may_halt {
            code!(span=> #rt::proceed(#advance)?;)
        } else {
            code!(span=> #advance?;)
        };
        node.advances().then(|| self.when_due(id, statement))
    }
}
