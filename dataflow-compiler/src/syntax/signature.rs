//! The functions of a `flow!`: their signatures, with the streams set apart from the values.

use proc_macro2::{Group, Ident, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, FnArg, GenericArgument, Generics, Pat, PatType, PathArguments, ReturnType, Type,
    Visibility,
};

use crate::Context;
use crate::diagnostic::{Diagnostics, Place};

/// One function, as it is written.
pub(crate) struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: syn::Signature,
    pub body: Group,
}

pub(crate) struct Signature {
    pub generics: Generics,
    /// The parameters that are streams.
    pub inputs: Vec<(Ident, StreamType)>,
    /// The others.
    pub values: Vec<PatType>,
    pub results: Vec<StreamType>,
}

/// `Stream<T>` or `Timed<T>`.
#[derive(Clone)]
pub(crate) struct StreamType {
    pub record: Type,
    pub is_timed: bool,
    pub place: Place,
}

pub(crate) fn parse_functions(tokens: TokenStream) -> syn::Result<Vec<Function>> {
    let all = |input: ParseStream<'_>| {
        let mut functions = Vec::new();
        while !input.is_empty() {
            let (attributes, visibility) = (Attribute::parse_outer(input)?, input.parse()?);
            let signature = input.parse()?;
            if !input.peek(syn::token::Brace) {
                return Err(input.error("expected the flow's body, in braces"));
            }
            functions.push(Function { attributes, visibility, signature, body: input.parse()? });
        }
        Ok(functions)
    };
    all.parse2(tokens)
}

impl Signature {
    pub fn new(written: &syn::Signature, context: &Context, errors: &mut Diagnostics) -> Self {
        let name = written.ident.span();
        let place = Place::at(name, (context.line_of)(name));
        if written.asyncness.is_some() || written.constness.is_some() || written.abi.is_some() {
            errors
                .add(place, "a flow is a plain `fn`")
                .help("to await, use `map_async` in its body");
        }
        let (mut inputs, mut values) = (Vec::new(), Vec::new());
        for parameter in &written.inputs {
            let FnArg::Typed(parameter) = parameter else {
                errors.add(place.narrow(parameter), "a flow is no method, so it has no `self`");
                continue;
            };
            match (stream_type(&parameter.ty, place), &*parameter.pat) {
                (None, _) => values.push(parameter.clone()),
                (Some(ty), Pat::Ident(name)) => {
                    if !values.is_empty() {
                        errors.add(ty.place, "a flow's streams come before its other parameters");
                    }
                    inputs.push((name.ident.clone(), ty));
                }
                (Some(_), other) => {
                    _ = errors.add(place.narrow(other), "expected a name for the stream")
                }
            }
        }
        let results = match &written.output {
            ReturnType::Default => Vec::new(),
            ReturnType::Type(_, ty) => match &**ty {
                Type::Tuple(tuple) => tuple.elems.iter().collect(),
                one => vec![one],
            },
        };
        let results = results.into_iter().filter_map(|ty| {
            let result = stream_type(ty, place);
            if result.is_none() {
                errors
                    .add(place.narrow(ty), "expected `Stream<…>` or `Timed<…>` as a flow's result")
                    .help("a flow may also have a tuple of those, or no result");
            }
            result
        });
        Self { generics: written.generics.clone(), inputs, values, results: results.collect() }
    }
}

fn stream_type(ty: &Type, place: Place) -> Option<StreamType> {
    let segment = match ty {
        Type::Group(group) => return stream_type(&group.elem, place),
        Type::Path(path) if path.path.segments.len() == 1 => &path.path.segments[0],
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    let [GenericArgument::Type(record)] = Vec::from_iter(&arguments.args)[..] else { return None };
    let is_timed = segment.ident == "Timed";
    let stream = StreamType { record: record.clone(), is_timed, place: place.narrow(ty) };
    (is_timed || segment.ident == "Stream").then_some(stream)
}
