//! The library's `reference` module, from the table and each row's signature and docs.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Error, FnArg, ForeignItemFn, Pat, Token};

use crate::steps::{Parameter, Section, Step};

/// Expands `section: entries`, where an entry is a documented function with no body.
///
/// It is an error if the entries are not the section's rows, or take other parameters.
pub fn reference(input: TokenStream) -> TokenStream {
    let all = |input: ParseStream<'_>| {
        let name: Ident = input.parse()?;
        input.parse::<Token![:]>()?;
        let mut entries = Vec::new();
        while !input.is_empty() {
            entries.push(input.parse()?);
        }
        match Section::ALL.into_iter().find(|section| name == section.name()) {
            Some(section) => rows(&name, section, &entries),
            None => options(&name, &entries),
        }
    };
    all.parse2(input).unwrap_or_else(Error::into_compile_error)
}

fn rows(name: &Ident, section: Section, entries: &[ForeignItemFn]) -> syn::Result<TokenStream> {
    let functions = paired(name, entries, section.rows().map(|row| (row.name(), row)))?;
    let functions = functions.into_iter().map(|(entry, row)| {
        check_parameters(entry, section, row)?;
        Ok(function(entry, &facts(row)))
    });
    functions.collect()
}

/// Each option, then a module for each row with its options, and one for each option with its words.
fn options(name: &Ident, entries: &[ForeignItemFn]) -> syn::Result<TokenStream> {
    let rows = || Section::ALL.into_iter().flat_map(Section::rows);
    // A parameter that is a word has an entry too, since its words need docs.
    let words_of =
        |row: &'static Step| row.parameters.iter().filter(|it| !it.kind.words().is_empty());
    let named = |row: &'static Step| row.options.iter().chain(words_of(row));
    let options = rows().flat_map(named).map(|option| (option.name, option));
    let options = paired(name, entries, options)?;
    let functions = options.iter().map(|(entry, option)| {
        let takers =
            rows().filter(|row| named(row).any(|it| it.name == option.name)).map(Step::name);
        function(entry, &format!("An option of `{}`.", takers.collect::<Vec<_>>().join("`, `")))
    });
    let sections = Section::ALL.map(|section| {
        let rows = section.rows().map(|row| {
            let name = format_ident!("{}", row.name());
            let options = row.options.iter().map(|option| format_ident!("{}", option.name));
            quote!(pub mod #name { #(pub use crate::reference::options::#options;)* })
        });
        quote!(pub mod #section { #(#rows)* })
    });
    let words = options.iter().map(|(entry, option)| words(entry, option));
    Ok(quote! {
        #(#functions)*
        #[doc(hidden)]
        pub mod of { #(#sections)* }
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub mod words { #(#words)* }
    })
}

/// The words that an option takes, each with the option's docs.
fn words(ForeignItemFn { attrs, sig, .. }: &ForeignItemFn, option: &Parameter) -> TokenStream {
    let (name, docs) = (&sig.ident, quote!(#(#attrs)*));
    let words = option.kind.words().iter().map(|word| format_ident!("{word}"));
    quote!(pub mod #name { #(#docs pub struct #words;)* })
}

/// Each entry with the item of the table that has its name.
fn paired<'e, T>(
    section: &Ident,
    entries: &'e [ForeignItemFn],
    table: impl Iterator<Item = (&'static str, &'static T)>,
) -> syn::Result<Vec<(&'e ForeignItemFn, &'static T)>> {
    let table: Vec<_> = table.collect();
    let has_entry = |name: &str| entries.iter().any(|entry| entry.sig.ident == name);
    if let Some((name, _)) = table.iter().find(|(name, _)| !has_entry(name)) {
        let message = format!("`{name}` is in the table of steps, so add its signature and docs");
        return Err(Error::new_spanned(section, message));
    }
    let pairs = entries.iter().map(|entry| {
        let name = &entry.sig.ident;
        let found = table.iter().find(|(known, _)| name == known).map(|&(_, item)| (entry, item));
        found.ok_or_else(|| Error::new_spanned(name, "this is not in the table of steps"))
    });
    pairs.collect()
}

fn check_parameters(entry: &ForeignItemFn, section: Section, row: &Step) -> syn::Result<()> {
    let streams: &[&str] = match section {
        Section::Steps | Section::Sinks => &["input"],
        Section::Combiners => &["a", "b"],
        _ => &[],
    };
    let expected: Vec<_> =
        streams.iter().copied().chain(row.signature().map(|parameter| parameter.name)).collect();
    let found = entry.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) if let Pat::Ident(name) = &*typed.pat => Some(name.ident.to_string()),
        _ => None,
    });
    if found.eq(expected.iter().copied()) {
        return Ok(());
    }
    let message = format!("by the table of steps, its parameters are ({})", expected.join(", "));
    Err(Error::new_spanned(&entry.sig.ident, message))
}

/// What the table says of a row, as a paragraph.
fn facts(row: &Step) -> String {
    let mut text = format!("Written `{}`.", row.usage);
    let links = row
        .options
        .iter()
        .map(|Parameter { name, .. }| format!("[`{name}`](crate::reference::options::{name}())"));
    if !row.options.is_empty() {
        text += &format!(" Options: {}.", links.collect::<Vec<_>>().join(", "));
    }
    if let Some(feature) = row.feature {
        text += &format!(" Needs the feature `{feature}`.");
    }
    text
}

fn function(ForeignItemFn { attrs, sig, .. }: &ForeignItemFn, facts: &str) -> TokenStream {
    // rustdoc takes one space from the start of each line, as it follows `///`.
    let facts = format!(" {facts}");
    quote! {
        #(#attrs)*
        #[doc = ""]
        #[doc = #facts]
        #[allow(unused_variables)]
        pub #sig { crate::reference::sketch::placeholder() }
    }
}
