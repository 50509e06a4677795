//! The expansion as text for a person to read.

use std::panic::{AssertUnwindSafe, catch_unwind};

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::quote;

use crate::{Context, Flow, Job};

/// Stands for the dot of a method call while the code is laid out. It is ASCII, because rustc
/// lints every name that a macro makes, even one that it never gets.
const GLUE: &str = "Q9";

/// Tokens cannot hold a comment, so a macro call stands in for it until the code is text.
pub(crate) fn heading(text: &str) -> TokenStream {
    quote!(__heading! { #text })
}

impl Job {
    /// The expression of [`Job::expand`], formatted and with a comment over each part.
    ///
    /// It fails if the job holds Rust that does not parse, which `expand` leaves to rustc.
    pub fn print(&self, context: &Context) -> syn::Result<String> {
        let expansion = self.expand_with_headings(context);
        let text = laid_out(quote!(const _: () = #expansion;))?;
        Ok(text.map_or_else(
            || format!("{}\n", self.expand(context)),
            |item| {
                with_comments(
                    item.trim_start_matches("const _: () = ").trim_end_matches([';', '\n']),
                )
            },
        ))
    }
}

impl Flow {
    /// As [`Job::print`], for the function that this flow becomes. It is empty if that has mistakes.
    pub fn print(&self, context: &Context) -> syn::Result<String> {
        let Ok(job) = &self.job else { return Ok(String::new()) };
        let text = laid_out(job.expand_flow(&self.function, context, true))?;
        Ok(text.map_or_else(
            || format!("{}\n", job.expand_flow(&self.function, context, false)),
            |item| with_comments(item.trim_end()),
        ))
    }
}

/// `None` where prettyplease panics on syntax that it does not know. The plain tokens then serve.
fn laid_out(mut expansion: TokenStream) -> syn::Result<Option<String>> {
    let is_glued = !expansion.to_string().contains(GLUE);
    if is_glued {
        expansion = glue_calls(expansion);
    }
    let file = syn::parse2(expansion)?;
    let item = catch_unwind(AssertUnwindSafe(|| prettyplease::unparse(&file))).ok();
    Ok(item.map(|item| if is_glued { item.replace(GLUE, ".") } else { item }))
}

/// Makes one name of each `variable.method`. prettyplease would break a long call at the dot.
fn glue_calls(tokens: TokenStream) -> TokenStream {
    let is_dot = |tree: &TokenTree| matches!(tree, TokenTree::Punct(dot) if dot.as_char() == '.');
    let mut glued = Vec::new();
    for tree in tokens {
        if let [before @ .., TokenTree::Ident(variable), dot] = &glued[..]
            && let TokenTree::Ident(method) = &tree
            && let name = format!("{variable}{GLUE}{method}")
            && is_dot(dot)
            && !before.last().is_some_and(is_dot)
            && !name.contains(['#', '$'])
        {
            let name = Ident::new(&name, variable.span());
            glued.truncate(before.len());
            glued.push(name.into());
        } else if let TokenTree::Group(group) = &tree {
            let mut inner = Group::new(group.delimiter(), glue_calls(group.stream()));
            inner.set_span(group.span());
            glued.push(inner.into());
        } else {
            glued.push(tree);
        }
    }
    glued.into_iter().collect()
}

fn with_comments(code: &str) -> String {
    let (mut text, mut lines) = (String::new(), code.split('\n'));
    while let Some(line) = lines.next() {
        match line.strip_suffix("__heading! {") {
            Some(indent) => {
                let heading: String =
                    lines.by_ref().map(str::trim).take_while(|&line| line != "}").collect();
                let gap = if text.ends_with("{\n") { "" } else { "\n" };
                text += &format!("{gap}{indent}// {}\n", heading.trim_matches('"'));
            }
            None => text.extend([line, "\n"]),
        }
    }
    text
}
