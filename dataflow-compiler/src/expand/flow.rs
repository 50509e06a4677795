//! The function that a flow becomes. It takes the flow's values, and its type has the streams.

use std::collections::HashSet;

use proc_macro2::{Group, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{GenericParam, Lifetime, PatType, Type, WherePredicate};

use super::{Expander, code};
use crate::Context;
use crate::job::{Job, Time};
use crate::steps::Form;
use crate::syntax::{Function, Signature, StreamType};

impl Job {
    pub(crate) fn expand_flow(
        &self,
        function: &Function,
        context: &Context,
        has_headings: bool,
    ) -> TokenStream {
        let signature = self.flow.as_ref().expect("it was compiled as a flow");
        Expander { has_headings, ..Expander::new(self) }.flow(function, signature, &context.library)
    }
}

impl Expander<'_> {
    fn flow(
        &self,
        function: &Function,
        signature: &Signature,
        library: &TokenStream,
    ) -> TokenStream {
        let Self { rt, plan, batch, port, layout, .. } = self;
        let wiring = quote!(#library::wiring);
        let Head { item, generics, bounds, arguments, inputs, results } =
            Head::new(function, signature, &wiring, self.result_times(signature));
        let b = Lifetime::new("'batch", Span::mixed_site());

        let scope = self.outer_scope();
        let outline = self.section("The flow's part of the graph.", self.outline());
        let (handles, tasks, body) = (self.handles(), self.task_states(&scope), self.body(&scope));
        let super::parallel::TaskStates { once, each, names, shared } = tasks;
        let archiving = self.saving_in_flow(&scope);
        let [link, typed, states, run, archive, own_inputs, own_results, outline_name] =
            ["link", "typed", "states", "run", "archive", "inputs", "results", "outline"]
                .map(|name| self.local(name, Span::mixed_site()));
        let [h, s, f, a] =
            ["Shared", "State", "Run", "Archive"].map(|it| self.local(it, Span::mixed_site()));
        let (shared_name, way_out) = (self.local("shared", Span::mixed_site()), self.way_out(None));
        let [feed, before, all_inputs] =
            ["feed", "before", "all_inputs"].map(|name| self.local(name, Span::mixed_site()));
        let sharing = self.sharing_way_out(None);
        code! {Span::mixed_site()=>
            #item
            {
                use #wiring as #rt;
                #[allow(clippy::extra_unused_type_parameters, clippy::extra_unused_lifetimes)]
                fn #typed<#(#generics,)* #h, #s, #f, #a>(
                    #shared_name: #h, #states: ::std::vec::Vec<#s>, #run: #f, #archive: #a,
                ) -> ::std::vec::Vec<#rt::Instance<#h, #s, #f, #a>>
                where
                    #f: for<#b> Fn(&#b #rt::Call<#b>, #rt::Ports<#b>, &#b #h, &#b mut #s, #rt::Link<'_, #inputs, #results>) -> #rt::Flow,
                    #a: for<#b> Fn(&#b #rt::Call<#b>, &mut #s) -> #rt::Flow,
                    #(#bounds,)*
                {
                    #rt::Instance::all(#shared_name, #states, #run, #archive)
                }
                #outline
                #rt::Definition::new(#outline_name, move |#plan, #layout| {
                    #handles
                    #once
                    let #states = #plan.for_all_tasks(|#[allow(unused_variables)] #plan| (#(#each,)*));
                    #typed::<#(#arguments,)* _, _, _, _>(
                        (#(#shared,)*),
                        #states,
                        #[inline(always)]
                        move |#batch, #[allow(unused_variables)] #port, (#(#shared,)*), (#(#names,)*), #link| {
                            #[allow(unused_variables)]
                            let (#layout, (#own_inputs @ #all_inputs, #own_results)) = (&*#layout, #link.lanes());
                            #[allow(unused_variables)]
                            let #rt::Link { results: #way_out, feed: #feed, before: #before } = #link;
                            #sharing
                            #body
                        },
                        #[allow(unused_variables)]
                        move |#batch, (#(#names,)*)| { #archiving #rt::GO_ON },
                    )
                })
            }
        }
    }

    /// The marker of each result's event time.
    fn result_times(&self, signature: &Signature) -> Vec<TokenStream> {
        let results = signature.results.iter().zip(self.ends(Form::Exit, None));
        let times =
            results.map(|(ty, exit)| match (self.node(exit).time_from, self.node(exit).time) {
                _ if ty.is_timed => quote!(HasTime),
                (Some(0), _) => quote!(AsFirstInput),
                (Some(_), _) => quote!(AnyTime),
                (None, Time::None) => quote!(NoTime),
                (None, _) => quote!(HasTime),
            });
        times.collect()
    }
}

/// The function of a flow without its body, and the parts of that.
pub(crate) struct Head<'s> {
    pub item: TokenStream,
    /// Those that are no batch's lifetime, and their names.
    generics: Vec<&'s GenericParam>,
    arguments: Vec<TokenStream>,
    bounds: Vec<&'s WherePredicate>,
    /// The lanes.
    inputs: TokenStream,
    results: TokenStream,
}

impl<'s> Head<'s> {
    /// `times` has a marker for each result.
    pub fn new(
        function: &Function,
        signature: &'s Signature,
        wiring: &TokenStream,
        times: Vec<TokenStream>,
    ) -> Self {
        let Function { attributes, visibility, signature: syn::Signature { ident, .. }, .. } =
            function;
        let [job, b] = ["'job", "'batch"].map(|name| Lifetime::new(name, Span::mixed_site()));
        let of_batch = signature.batch_lifetimes();
        let list = |lanes: Vec<(&StreamType, TokenStream)>| {
            lanes.iter().rev().fold(quote!(#wiring::NoLane), |rest, (StreamType { record, .. }, time)| {
                quote!(#wiring::Lane<#record, #wiring::#time, #rest>)
            })
        };
        let inputs = signature
            .inputs
            .iter()
            .map(|(_, ty)| (ty, if ty.is_timed { quote!(HasTime) } else { quote!(AnyTime) }));
        let (inputs, results) =
            (list(inputs.collect()), list(signature.results.iter().zip(times).collect()));
        let [inputs, results] =
            [inputs, results].map(|lanes| with_lifetime(lanes, &of_batch, &b, true));

        let is_kept = |it: &&GenericParam| !matches!(it, GenericParam::Lifetime(it) if of_batch.contains(&it.lifetime.ident.to_string()));
        let generics = Vec::from_iter(signature.generics.params.iter().filter(is_kept));
        let bounds =
            Vec::from_iter(signature.generics.where_clause.iter().flat_map(|it| &it.predicates));
        let (mut outliving, mut arguments) = (Vec::new(), Vec::new());
        for parameter in &generics {
            let (name, is_bounded) = match parameter {
                GenericParam::Lifetime(it) => (it.lifetime.to_token_stream(), true),
                GenericParam::Type(it) => (it.ident.to_token_stream(), true),
                GenericParam::Const(it) => (it.ident.to_token_stream(), false),
            };
            outliving.extend(is_bounded.then(|| name.clone()));
            arguments.push(name);
        }
        let values = signature.values.iter().map(|PatType { attrs, pat, ty, .. }| match &**ty {
            Type::ImplTrait(_) => quote!(#(#attrs)* #pat: #ty + #job),
            _ => {
                let ty = with_lifetime(ty.to_token_stream(), &HashSet::new(), &job, true);
                quote!(#(#attrs)* #pat: #ty)
            }
        });

        let written = written_signature(function);
        let item = code! {Span::mixed_site()=>
            #(#attributes)*
            #[doc = #written]
            #[allow(clippy::type_complexity, clippy::multiple_bound_locations)]
            #visibility fn #ident<#job, #(#generics),*>(#(#values),*) -> #wiring::Definition<
                #job,
                impl for<#b> #wiring::Run<#b, #inputs, #results> + ::core::marker::Send + #job,
            >
            where #(#outliving: #job,)* #(#bounds,)*
        };
        Self { item, generics, arguments, bounds, inputs, results }
    }
}

/// What rustdoc shows, since the function's own signature says little to a reader.
fn written_signature(function: &Function) -> String {
    let signature = &function.signature;
    let text = syn::parse2(quote!(#signature {})).map(|file| prettyplease::unparse(&file));
    format!(
        "\n```text\nflow {}\n```",
        text.unwrap_or_default().trim_end().trim_end_matches("{}").trim_end()
    )
}

impl Signature {
    /// The lifetimes that only streams have. They stand for that of each batch.
    pub(crate) fn batch_lifetimes(&self) -> HashSet<String> {
        let values = self.values.iter().map(|value| value.ty.to_token_stream().to_string());
        let values = values.collect::<Vec<_>>().join(" ");
        let of_values: HashSet<&str> =
            values.split(|c: char| !c.is_alphanumeric() && !"'_".contains(c)).collect();
        let declared = self.generics.lifetimes().map(|it| &it.lifetime);
        declared
            .filter(|it| !of_values.contains(&*it.to_string()))
            .map(|it| it.ident.to_string())
            .collect()
    }
}

/// Replaces the lifetimes of these `names` by `lifetime`, and if `also_elided` those left out too.
pub(crate) fn with_lifetime(
    tokens: TokenStream,
    names: &HashSet<String>,
    lifetime: &Lifetime,
    also_elided: bool,
) -> TokenStream {
    let is_mark = |tree: Option<&TokenTree>, mark| matches!(tree, Some(TokenTree::Punct(it)) if it.as_char() == mark);
    let (tokens, mut result) = (Vec::from_iter(tokens), TokenStream::new());
    for (at, tree) in tokens.iter().enumerate() {
        let before = tokens[..at].last();
        match tree {
            TokenTree::Ident(name)
                if is_mark(before, '\'')
                    && (names.contains(&name.to_string()) || also_elided && name == "_") =>
            {
                lifetime.ident.to_tokens(&mut result)
            }
            TokenTree::Punct(_)
                if also_elided
                    && is_mark(Some(tree), '&')
                    && !is_mark(tokens.get(at + 1), '\'') =>
            {
                proc_macro2::Punct::new('&', Spacing::Alone).to_tokens(&mut result);
                lifetime.to_tokens(&mut result);
            }
            TokenTree::Group(group) => {
                // The parameters of a function have lifetimes of their own.
                let is_function = matches!(before, Some(TokenTree::Ident(it)) if ["fn", "Fn", "FnMut", "FnOnce"].iter().any(|name| it == name));
                let inner =
                    with_lifetime(group.stream(), names, lifetime, also_elided && !is_function);
                let mut inner = Group::new(group.delimiter(), inner);
                inner.set_span(group.span());
                inner.to_tokens(&mut result);
            }
            _ => tree.to_tokens(&mut result),
        }
    }
    result
}
