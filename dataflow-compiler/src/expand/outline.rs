//! The graph of a flow, or of a job that calls one. The runtime's `job/flows` puts it together.

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;

use super::branches::Use;
use super::parallel::variant;
use super::{Expander, code};
use crate::place::{Placement, placement};
use crate::steps::{Form, GATE, Role, TimeRule};

impl Expander<'_> {
    /// The statements that make the outline.
    pub(super) fn outline(&self) -> TokenStream {
        let (rt, outline) = (&self.rt, self.local("outline", Span::mixed_site()));
        let nodes = (0..self.job.nodes.len()).map(|id| {
            let node = self.outline_node(id);
            let Some(callee) = &self.node(id).callee else { return quote!(#outline.add(#node);) };
            let (path, span, handle) = (&callee.path, self.span(id), self.operator(id));
            let (rt, values) = (self.at(rt, id), callee.values.iter());
            let values = self.with_durations(quote!(#(#values),*));
            let arguments = code!(self.node(id).call.place.end=> (#values));
            let flow = code!(span=> #rt::flow(#path #arguments));
            let Some(branch) = self.node(id).branch else {
                return code!(span=> let #handle = #outline.call(#node, #flow););
            };
            let flow = self.in_branch(branch, Use::Call(id), &handle, flow);
            code!(span=> #flow let #handle = #outline.call(#node, #rt::optional_flow(#handle));)
        });
        let conditions = self.chooses_early().then(|| self.conditions());
        code!(Span::mixed_site()=> #conditions let mut #outline = #rt::Outline::new(::core::file!()); #(#nodes)*)
    }

    /// The handles on the nodes that are set up, once the layout is known.
    pub(super) fn handles(&self) -> TokenStream {
        let layout = &self.layout;
        let has_handle = |&id: &usize| {
            let node = self.node(id);
            let is_set_up = node.role() == Role::Source || node.kind == GATE.name();
            (node.call.step.has_state || is_set_up) && node.callee.is_none()
        };
        let handles = (0..self.job.nodes.len()).filter(has_handle).map(|id| {
            let (handle, index) = (self.operator(id), Literal::usize_unsuffixed(id));
            quote!(let #handle = #layout.node(#index);)
        });
        handles.collect()
    }

    fn outline_node(&self, id: usize) -> TokenStream {
        let (rt, node) = (&self.rt, self.node(id));
        let (call, step) = (&node.call, node.call.step);
        let part = match (node.form(), node.role()) {
            (Form::OptionalExchange, _) => quote!(Exchange),
            (Form::Entry, _) => quote!(Entry),
            (Form::Exit, _) => quote!(Exit),
            (Form::Call, _) => quote!(Call),
            (_, Role::Union) => quote!(Union),
            (_, Role::Source) => quote!(Node(#rt::Role::Source)),
            (_, Role::Pair) => quote!(Node(#rt::Role::Combiner)),
            (_, Role::Step) => quote!(Node(#rt::Role::Step)),
            (_, Role::SideOutput) => quote!(Node(#rt::Role::SideOutput)),
            (_, Role::Sink) => quote!(Node(#rt::Role::Sink)),
        };
        let (kind, text, line) = (node.kind, &node.text, Literal::u32_unsuffixed(call.place.line));
        let inputs = node.inputs.iter().map(|edge| Literal::usize_unsuffixed(edge.from));
        let placement = placement(node, &self.job.nodes);
        let places = (placement != Placement::Anywhere).then(|| {
            let places = placement.rule().map(|(later, site)| {
                let (later, site) = (Literal::usize_unsuffixed(later), variant(site));
                quote!((#later, #rt::Site::#site))
            });
            quote!(places: [#(#places),*],)
        });
        let time = match step.time {
            _ if node.asks_for_time() => Some(quote!(Needs)),
            TimeRule::Gives | TimeRule::GivesPunctual => Some(quote!(Gives)),
            TimeRule::KeepsFirst => Some(quote!(KeepsFirst)),
            _ => None,
        };
        let flags = [
            (quote!(takes_id), step.option("id").is_some()),
            (quote!(hides_arguments), step.hides_arguments),
            (quote!(stops_sources), placement == Placement::WithItsSources),
            (quote!(is_added), node.is_added),
            (quote!(replays), step.replays),
            (quote!(is_fleeting), call.is_fleeting),
        ];
        let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name);
        let (time, name) = (time.into_iter(), call.id.iter());
        quote! {
            #rt::OutlineNode {
                part: #rt::Part::#part, kind: #kind, text: #text, line: #line, inputs: &[#(#inputs),*],
                #places
                #(time: #rt::TimeRule::#time,)* #(id: #rt::Some(#name),)* #(#flags: true,)*
                ..#rt::OutlineNode::PLAIN
            }
        }
    }
}
