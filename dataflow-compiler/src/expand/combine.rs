//! Unions, `connect` and the inputs of joins: the checks that their inputs agree.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::{Expander, code, generated};
use crate::job::Edge;
use crate::steps::{Form, KeyRule, Role};

impl Expander<'_> {
    /// The stream of all that enters a combiner.
    pub(super) fn combined(&self, id: usize) -> Ident {
        if self.node(id).form() == Form::Through {
            self.stream(id)
        } else {
            self.numbered("sides", id)
        }
    }

    pub(super) fn combine(&self, id: usize) -> TokenStream {
        let (node, span, step, combined) =
            (self.node(id), self.span(id), self.step(id), self.combined(id));
        let first = &node.inputs[0];
        let (first_stream, unkeyed) = (self.stream(first.from), self.unkeyed(id, first));
        let (mut stream, mut checks) = (code!(span=> #first_stream #unkeyed), TokenStream::new());
        if self.goes_by_majority(id) {
            let [second, third] = [1, 2].map(|position| self.stream(node.inputs[position].from));
            stream.extend(code!(span=> .majority(#second, #third).winner()));
            checks.extend(self.type_check(id, 0));
        }
        if node.role() == Role::Union {
            stream.extend(code!(span=> .union(#step)));
        }
        for (position, edge) in node.inputs.iter().enumerate().skip(1) {
            let other = self.stream(edge.from);
            match self.type_proof(id, position) {
                _ if node.role() == Role::Pair => {
                    stream.extend(code!(span=> .connect(#step, #other)))
                }
                Some(_) if self.first_alike(id, position) == position => {
                    checks.extend(self.type_check(id, position))
                }
                Some(_) => checks.extend(code!(span=> let _ = #other;)),
                None => stream.extend(code!(span=> .and(#other))),
            }
            if let Some(proof) = self.key_proof(id, position) {
                let operand = self.operand(edge);
                checks.extend(
                    code!(generated(edge.place.start)=> let #proof = #combined.same_key(#operand);),
                );
            }
        }
        code!(span=> let #combined = #stream; #checks)
    }

    /// The record and stamp with which input number `position` enters a combiner.
    pub(super) fn entering(&self, id: usize, position: usize, record: &TokenStream) -> TokenStream {
        let (node, rt, stamp) = (self.node(id), &self.rt, &self.stamp);
        let record = match (node.role(), self.type_proof(id, position)) {
            (Role::Pair, _) if position == 0 => quote!(#rt::Either::Left(#record)),
            (Role::Pair, _) => quote!(#rt::Either::Right(#record)),
            (_, Some(proof)) => quote!(#proof(#record)),
            (_, None) => record.clone(),
        };
        let key = self.key_proof(id, position).map(|proof| quote!(.cast(#proof)));
        let unkeyed = self.unkeyed(id, &node.inputs[position]);
        quote!(#record, #stamp #key #unkeyed)
    }

    fn keeps_keys(&self, id: usize) -> bool {
        self.node(id).keyed || self.node(id).call.step.key == KeyRule::Needs
    }

    fn unkeyed(&self, id: usize, edge: &Edge) -> Option<TokenStream> {
        (self.node(edge.from).keyed && !self.keeps_keys(id)).then(|| quote!(.unkeyed()))
    }

    /// Records pass through the proof that their type is the union's, so if it is not, nothing but
    /// the proof is an error. Sources of lines share one.
    fn type_proof(&self, id: usize, position: usize) -> Option<Ident> {
        let position = self.first_alike(id, position);
        let is_needed =
            self.node(id).role() == Role::Union && (position > 0 || self.goes_by_majority(id));
        is_needed.then(|| self.numbered(&format!("operand_{position}_of"), id))
    }

    /// Whether a union's first input may be the odd one of three, and so cannot give it its type.
    fn goes_by_majority(&self, id: usize) -> bool {
        self.node(id).inputs.len() >= 3 && [1, 2].iter().all(|&at| self.first_alike(id, at) > 0)
    }

    /// The first input that is known to have the type of input number `position`.
    fn first_alike(&self, id: usize, position: usize) -> usize {
        let inputs = &self.node(id).inputs;
        let is_lines = |edge: &Edge| self.node(edge.from).form() == Form::Lines;
        inputs.iter().position(is_lines).filter(|_| is_lines(&inputs[position])).unwrap_or(position)
    }

    fn key_proof(&self, id: usize, position: usize) -> Option<Ident> {
        (position > 0 && self.keeps_keys(id))
            .then(|| self.numbered(&format!("key_{position}_of"), id))
    }

    /// An input's stream, as an expression that spans the whole operand.
    fn operand(&self, edge: &Edge) -> TokenStream {
        let (rt, stream) =
            (Ident::new(&self.rt.to_string(), edge.place.start), self.stream(edge.from));
        let argument = code!(edge.place.end=> (#stream));
        code!(edge.place.start=> #rt::operand #argument)
    }

    /// A trait of its own for each operand lets the error quote two operands. After an error the
    /// type of the union is unknown, so that the steps after it add none.
    fn type_check(&self, id: usize, position: usize) -> TokenStream {
        let (inputs, union, proof) =
            (&self.node(id).inputs, self.combined(id), self.type_proof(id, position));
        let edge = &inputs[position];
        let text = |at: usize| inputs[at].text.replace('{', "{{").replace('}', "}}");
        let others = match position {
            0 => format!("`{}`", text(1)),
            3.. if self.goes_by_majority(id) => "the union".to_owned(),
            _ => format!("`{}`", text(0)),
        };
        let label = "this is a stream of `{Self}`";
        let types = format!("{others} holds `{{T}}`, but `{}` holds `{{Self}}`", text(position));
        let fixes = "convert one side with `map`, as in `a | (b -> map(…))`, or keep both types with `connect(a, b)`";
        let (rt, operand) = (&self.rt, self.operand(edge));
        // rustc gives the function a label of its own, unless it spans the same as the operand.
        let function = Ident::new("proof", edge.place.end);
        let arguments = code!(edge.place.end=> (#union, #operand));
        let call = code!(edge.place.start=> SameType::#function #arguments);
        code! {generated(edge.place.start)=>
            let (#proof, #union) = {
                #[diagnostic::on_unimplemented(
                    message = "cannot union streams of different types: `{T}` and `{Self}`",
                    label = #label,
                    note = #types,
                    note = #fixes
                )]
                trait SameType<T>: ::core::marker::Sized {
                    type Union<K>;
                    fn proof<K, L>(_: #rt::Stream<T, K>, _: #rt::Stream<Self, L>) -> (fn(Self) -> T, Self::Union<K>);
                }
                #[diagnostic::do_not_recommend]
                impl<T> SameType<T> for T {
                    type Union<K> = #rt::Stream<T, K>;
                    fn proof<K, L>(#union: #rt::Stream<T, K>, _: #rt::Stream<T, L>) -> (fn(T) -> T, #rt::Stream<T, K>) {
                        (::core::convert::identity, #union)
                    }
                }
                #call
            };
        }
    }
}
