//! The expansion that rust-analyzer gets: a *sketch*, which has the job's types and never runs.
//!
//! The expansion for rustc cannot serve an editor. It exists only for a job with no mistakes, and
//! the user's closures stand among its variables, all of which an editor would offer. A sketch is
//! made from any tokens, and has two parts:
//!
//! 1. `names` writes a path for each place where a name of the language goes, to complete it from.
//! 2. The other modules write each pipeline as calls of the library's `reference`, and each
//!    stream as a variable. Hover and the closures' types come from these.
//!
//! To complete, rust-analyzer expands the body a second time with a marker word at the cursor. It
//! finds the marker in that expansion, and takes types from the same offset in the first one. So
//! **the code before a token must not depend on that token's text, nor on whether it is there**.
//! That is why names come first, messages come last, and a missing part gets a placeholder.

mod arguments;
mod calls;
mod cursor;
mod flows;
mod names;
mod pipelines;
mod reference;

use std::collections::HashSet;

use cursor::Cursor;
use names::Names;
use proc_macro2::{Delimiter, Ident, Span, TokenStream};
use quote::{format_ident, quote};
pub use reference::reference;

use crate::diagnostic::Diagnostics;
use crate::syntax::{Body, Token};
use crate::{Context, compile};

/// How many parts of a record, and of a key, are looked at for the owned form. A tuple counts as a
/// part itself. Each costs a method call, and most of the editor's time goes on these.
const RECORD_PARTS: usize = 16;
const KEY_PARTS: usize = 8;

/// The expression that stands for a job in an editor. It also reports the job's mistakes.
pub fn sketch(body: TokenStream, context: &Context) -> TokenStream {
    let mistakes =
        compile(body.clone(), context).err().map(|failure| failure.into_compile_errors());
    sketch_with(body, |_| TokenStream::new(), mistakes, context)
}

/// `declare` gives the statements for the streams that the body starts with.
fn sketch_with(
    body: TokenStream,
    declare: impl Fn(&mut Sketcher<'_>) -> TokenStream,
    mistakes: Option<TokenStream>,
    context: &Context,
) -> TokenStream {
    let tokens = Body::new(body, context, &mut Diagnostics::default()).tokens;
    let read = |rust_names| {
        let mut sketcher = Sketcher::new(&context.library, rust_names);
        let parameters = declare(&mut sketcher);
        (sketcher.job(parameters, &tokens, &mistakes), sketcher)
    };
    let (code, sketcher) = read(HashSet::new());
    if sketcher.rust_names.iter().any(|name| sketcher.names.is_stream(name)) {
        return read(sketcher.rust_names).0;
    }
    code
}

struct Sketcher<'c> {
    library: &'c TokenStream,
    /// The path of the module that only sketches use.
    helpers: TokenStream,
    names: Names<'c>,
    statement: Statement,
    /// Those of the `union(for …)` that is being read.
    loop_variables: Vec<Ident>,
    /// The names in the user's Rust. They are all known only on a second reading.
    rust_names: HashSet<String>,
}

/// What is known of the statement that is being read.
#[derive(Default)]
struct Statement {
    /// The streams that it reads, or has declared.
    operands: HashSet<String>,
    /// Code to go before it, and after it, for the streams that its `late` and `errors` name.
    before: TokenStream,
    after: TokenStream,
    /// The stream that `early` names, until the next aggregate settles its type.
    early: Option<Ident>,
    /// The last call of a flow in it, with all its results.
    call: Option<TokenStream>,
}

/// The code for a pipeline.
#[derive(Clone)]
struct Value {
    code: TokenStream,
    end: End,
}

/// The last step of a pipeline, where that matters to what follows.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// A `fold` after it takes owned records.
    SessionWindow,
    /// The job returns its value.
    Collect,
    OtherSink,
    /// It may have more results.
    Flow,
    Other,
}

impl<'c> Sketcher<'c> {
    fn new(library: &'c TokenStream, rust_names: HashSet<String>) -> Self {
        Self {
            library,
            helpers: quote!(#library::reference::sketch),
            names: Names::new(library),
            statement: Statement::default(),
            loop_variables: Vec::new(),
            rust_names,
        }
    }

    fn job(
        &mut self,
        parameters: TokenStream,
        body: &[Token],
        mistakes: &Option<TokenStream>,
    ) -> TokenStream {
        let (code, (pattern, result)) = self.statements(Cursor::new(body));
        let (helpers, names) = (&self.helpers, self.names.block());
        quote!({
            #names
            match { #parameters #code } {
                #pattern => { #mistakes; #helpers::job(#result) }
            }
        })
    }

    /// The contents of a block whose value is what each `collect` gathers, as `(a, (b, ()))`.
    /// Then a pattern for that value, and the job's result in terms of the pattern.
    fn statements(&mut self, mut body: Cursor<'_>) -> (TokenStream, (TokenStream, TokenStream)) {
        let mut statements = Vec::new();
        while !body.is_at_end() {
            if body.eat("#") {
                body.eat("!");
                let setting = body.group(Delimiter::Bracket).map(|group| self.setting(group));
                statements.extend(setting.map(|code| (code, End::Other, Statement::default())));
            } else if body.starts_operand() {
                let Value { code, end } = self.statement(&mut body);
                statements.push((code, end, std::mem::take(&mut self.statement)));
            } else {
                body.skip();
            }
        }
        // The cursor may be about to start another.
        self.names.operand(None);

        let (mut code, mut pattern, mut results) = (quote!(()), quote!(()), Vec::new());
        for (statement, end, Statement { before, after, .. }) in statements.into_iter().rev() {
            if end == End::Collect {
                let result = Ident::new(&format!("result_{}", results.len()), Span::mixed_site());
                code = quote!(#before (#statement, { #after #code }));
                pattern = quote!((#result, #pattern));
                results.insert(0, result);
            } else {
                code = quote!(#before #statement; #after #code);
            }
        }
        (code, (pattern, quote!((#(#results),*))))
    }

    fn statement(&mut self, body: &mut Cursor<'_>) -> Value {
        if let Some(names) = body.tuple_binding() {
            return self.results(&names, body);
        }
        let Some((name, declared)) = body.binding() else { return self.pipeline(body) };
        let Value { code, end } = self.pipeline(body);
        let (variable, code) = (
            self.define(&name, if end == End::Flow { End::Other } else { end }),
            self.declared(declared, code),
        );
        Value { code: quote!(let #variable = #code), end: End::Other }
    }

    /// `let (a, b) = …`, whose pipeline ends in the call of a flow.
    fn results(&mut self, names: &[Ident], body: &mut Cursor<'_>) -> Value {
        let (helpers, Value { code: pipeline, end }) = (self.helpers.clone(), self.pipeline(body));
        let [rest, first] = ["rest", "first"].map(|it| Ident::new(it, Span::mixed_site()));
        let call = match end {
            End::Flow => self.statement.call.take().unwrap_or(pipeline),
            _ => quote!((#pipeline, #helpers::placeholder())),
        };
        let variables = Vec::from_iter(names.iter().map(|name| self.define(name, End::Other)));
        let streams = [quote!((#first, #rest))].into_iter();
        let streams = streams.chain(std::iter::repeat(quote!(#helpers::next_result(#rest))));
        let code = quote!(let (#first, #rest) = #call #(; let (#variables, #rest) = #streams)*);
        Value { code, end: End::Other }
    }

    /// The variable for a new stream. Hygiene keeps it from hiding a Rust variable of its name, but
    /// only where it might, since go-to-definition then offers the macro call as well.
    fn define(&mut self, name: &Ident, end: End) -> Ident {
        let mut variable = name.clone();
        if self.rust_names.contains(&name.to_string()) {
            variable.set_span(Span::mixed_site().located_at(name.span()));
        }
        self.names.define(&variable, end);
        variable
    }

    /// `stream`, with the type of its records if the job states one.
    fn declared(&self, ty: Option<TokenStream>, stream: TokenStream) -> TokenStream {
        let Some(ty) = ty else { return stream };
        let (helpers, ty) = (&self.helpers, if ty.is_empty() { quote!(_) } else { ty });
        then(stream, quote!(#helpers::declared::<#ty, _, _>), &[])
    }

    /// An expression of whatever type is expected.
    fn placeholder(&self) -> TokenStream {
        let helpers = &self.helpers;
        quote!(#helpers::placeholder())
    }

    /// A stream of whatever is expected. `others` are kept for the editor to look at.
    fn unknown_stream(&self, others: &[TokenStream]) -> Value {
        let helpers = &self.helpers;
        Value { code: quote!((#helpers::unknown_source(), #(#others),*).0), end: End::Other }
    }

    /// `stream`, with its records in their owned form.
    fn owned_records(&self, stream: TokenStream) -> TokenStream {
        self.owned(stream, quote!(own_records), RECORD_PARTS)
    }

    /// `stream`, with its keys in their owned form.
    fn owned_keys(&self, stream: TokenStream) -> TokenStream {
        self.owned(stream, quote!(own_keys), KEY_PARTS)
    }

    fn owned(&self, stream: TokenStream, start: TokenStream, parts: usize) -> TokenStream {
        let (helpers, steps) = (&self.helpers, vec![quote!(.step()); parts]);
        let started = then(stream, quote!(#helpers::#start), &[]);
        quote!(#started #(#steps)* .finish())
    }
}

/// `function(stream, arguments…)`, written as a chain. Nested calls are slower in rust-analyzer,
/// which goes back to the bounds of each outer call while it infers the inner ones.
fn then(mut stream: TokenStream, function: TokenStream, arguments: &[TokenStream]) -> TokenStream {
    let method = format_ident!("then_{}", arguments.len());
    stream.extend(quote!(.#method(&mut #function)(#(#arguments),*)));
    stream
}

/// The same name, but one to which no token of the user's leads.
fn unlinked(name: &Ident) -> Ident {
    located_at(name, Span::call_site())
}

fn located_at(name: &Ident, place: Span) -> Ident {
    let mut moved = name.clone();
    moved.set_span(name.span().located_at(place));
    moved
}
