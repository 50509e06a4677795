//! The second half of the job's closure: the segments from sink to source, the feeding of the
//! batch, and the advancing of time.
//!
//! A run of simple steps is one flat segment, not one closure around the next, because rustc's
//! time grows steeply with the depth of closures.
//!
//! Each call of a flow starts a level: what precedes it is wired in its callback. See the runtime's
//! `job/flows/call.rs`.

use std::collections::VecDeque;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};

use super::{Expander, Scope, code, generated};
use crate::job::{Side, Site};
use crate::steps::{Form, Role};

/// A segment that stands for more steps than this, once inlined, is called through `dyn`.
const MAX_WEIGHT: usize = 32;
/// The same, for all the copies of a segment that has many callers.
const MAX_TOTAL_WEIGHT: usize = 256;

pub(super) fn wire(expander: &Expander<'_>, scope: &Scope) -> TokenStream {
    let is_loop = scope.first().is_some_and(|&id| expander.job.is_in_loop(id));
    Wirer::new(expander).level(scope, expander.has_flows && !is_loop, expander.job.flow.is_some())
}

/// Code that takes `record` and `stamp` to the sinks.
#[derive(Default)]
struct Route {
    statements: VecDeque<TokenStream>,
    /// An expression of type `Flow`.
    tail: TokenStream,
    weight: usize,
}

/// An arm of the `match` that feeds a batch in: sources or exchanges, and the code that feeds them.
type Arm = (Vec<usize>, TokenStream);

struct Wirer<'e> {
    expander: &'e Expander<'e>,
    /// For each node, its consumers and which of their inputs it is. Side outputs are none.
    consumers: Vec<Vec<(usize, usize)>>,
    /// For each node, whether a `take` downstream may halt it.
    may_halt: Vec<bool>,
    /// For each wired step, the route from its input on.
    routes: Vec<Route>,
    /// For each combiner and side output, the weight of its segment.
    weights: Vec<usize>,
    segments: TokenStream,
    arms: Vec<Arm>,
}

impl<'e> Wirer<'e> {
    fn new(expander: &'e Expander<'e>) -> Self {
        let nodes = &expander.job.nodes;
        let (mut consumers, mut may_halt) =
            (vec![Vec::new(); nodes.len()], vec![false; nodes.len()]);
        for (id, node) in nodes.iter().enumerate().rev() {
            // There may be a `take` on the other side of an exit.
            may_halt[id] |= node.kind == "take" || node.form() == Form::Exit;
            for (position, edge) in node.inputs.iter().enumerate().rev() {
                may_halt[edge.from] |= may_halt[id];
                if node.role() != Role::SideOutput
                    && !matches!(node.form(), Form::Call | Form::Entry)
                {
                    consumers[edge.from].insert(0, (id, position));
                }
            }
        }
        let (routes, weights) =
            (nodes.iter().map(|_| Route::default()).collect(), vec![1; nodes.len()]);
        Self {
            expander,
            consumers,
            may_halt,
            routes,
            weights,
            segments: TokenStream::new(),
            arms: Vec::new(),
        }
    }

    /// Wires and advances the nodes after the last call in `scope`, around the code for the rest.
    /// If it `has_outer` levels, `feed` feeds their sources.
    fn level(&mut self, scope: &[usize], has_levels: bool, has_outer: bool) -> TokenStream {
        let e = self.expander;
        let call = scope.iter().rposition(|&id| e.node(id).form() == Form::Call);
        let own = &scope[call.map_or(0, |at| at + 1)..];
        own.iter().rev().for_each(|&id| self.wire(id));
        let advances: Vec<_> =
            own.iter().filter_map(|&id| e.advance(id, self.may_halt[id])).collect();
        let (segments, arms) = (std::mem::take(&mut self.segments), std::mem::take(&mut self.arms));

        let Expander { rt, batch, port, layout, .. } = e;
        let [source, feed, before] =
            ["source", "feed", "before"].map(|it| e.local(it, Span::mixed_site()));
        let otherwise = if has_levels && has_outer {
            quote!(#source => #feed(#source)?,)
        } else {
            quote!(_ => {})
        };
        let matching = |arms: &[Arm], otherwise: &TokenStream| {
            let arms = arms.iter().rev().map(|(sources, feed)| {
                let sources = sources.iter().rev().map(|&id| Literal::usize_unsuffixed(id));
                match e.has_flows {
                    true => quote!(#source if #(#layout.is(#sources, #source))||* => #feed,),
                    false => quote!(#(#sources)|* => #feed,),
                }
            });
            quote!({ #(#arms)* #otherwise })
        };
        let feeder = |arms: &[Arm], otherwise: &TokenStream| {
            let arms = matching(arms, otherwise);
            code!(Span::mixed_site()=> #[inline(always)] |#source: usize| { match #source #arms #rt::GO_ON })
        };

        let (heading, middle) = match call {
            Some(at) => {
                let (id, inner) = (scope[at], self.level(&scope[..at], true, true));
                let (operator, results) = (e.operator(id), e.entering_lanes(Some(id)));
                let (way_out, sharing) = (e.way_out(Some(id)), e.sharing_way_out(Some(id)));
                let feeder = feeder(&arms, &otherwise);
                let port = if e.job.has_many_tasks() { quote!(#port) } else { quote!(#rt::None) };
                let run = code! {Span::mixed_site()=>
                    #operator.run(#port, #results, #feeder, #[inline(always)] |#[allow(unused_variables)] #way_out, #feed| { #sharing #inner })?;
                };
                ("Run the flow, which calls back for what precedes it.", run)
            }
            None if has_levels && e.job.flow.is_some() => {
                let inputs = e.entering_lanes(None);
                let [entries, of_sources, of_all, own_feed, lanes] =
                    ["entries", "feed_source", "feed_any", "own_feed", "all_inputs"]
                        .map(|it| e.local(it, Span::mixed_site()));
                let (sources, exchanged): (Vec<_>, Vec<_>) =
                    arms.into_iter().partition(|(ids, _)| e.node(ids[0]).role() == Role::Source);
                let sources = feeder(&sources, &otherwise);
                let all = feeder(&exchanged, &quote!(#source => #of_sources(#source)?,));
                let call = code! {Span::mixed_site()=>
                    let mut #entries = #lanes.segment(#inputs);
                    let (mut #of_sources, mut #of_all);
                    #of_sources = ::core::convert::identity(#sources);
                    let #own_feed: &mut #rt::Feed<'_> = if #port.is_some() {
                        #of_all = ::core::convert::identity(#all);
                        &mut #of_all
                    } else {
                        &mut #of_sources
                    };
                    #before(&mut #entries, #own_feed)?;
                };
                ("Have the caller wire what precedes the flow, and feed the batch in.", call)
            }
            None => {
                let next = match e.has_flows {
                    true => (has_levels && e.job.parallel.is_some())
                        .then(|| quote!(#rt::next_source(#port, #batch))),
                    false => scope
                        .iter()
                        .any(|&id| e.node(id).target.is_some())
                        .then(|| code!(Span::mixed_site()=> #port.next_source(#batch))),
                };
                let arms = matching(&arms, &otherwise);
                let feed = match next {
                    Some(next) => {
                        code!(Span::mixed_site()=> while let #rt::Some(#source) = #next? { match #source #arms })
                    }
                    None => code!(Span::mixed_site()=> match #batch.source()? #arms),
                };
                ("Feed the batch in at its source.", feed)
            }
        };
        let sections = [
            e.section("Wire them, from sink to source.", segments),
            e.section(heading, middle),
            e.section("Let the steps emit what is now due.", quote!(#(#advances)*)),
        ];
        code!(Span::mixed_site()=> #(#sections)* #rt::GO_ON)
    }

    fn wire(&mut self, id: usize) {
        let e = self.expander;
        let (node, span, operator) = (e.node(id), e.span(id), e.operator(id));
        let (rt, record, stamp) = (&e.rt, e.at(&e.record, id), e.at(&e.stamp, id));
        let mut route = self.onward(id);
        route.weight += 1;
        match node.form() {
            _ if node.each.is_some() => self.feed(id, route),
            Form::Lines | Form::Values => self.feed(id, route),
            Form::Exchange => {
                self.feed(id, route);
                let tail = code!(span=> #operator.send(#record, #stamp));
                self.routes[id] = Route { tail, weight: 1, ..Route::default() };
            }
            Form::OptionalExchange => {
                let after = e.after(id);
                let weight = self.segment(&after, &e.stream(id), route, 2);
                self.segments.extend(code!(span=> let #after = #rt::RefCell::new(#after);));
                self.arms
                    .push((vec![id], code!(span=> #operator.feed(&mut *#after.borrow_mut())?)));
                let next = code!(span=> #[inline(always)] |#record, #stamp| #after.borrow_mut()(#record, #stamp));
                let tail = code!(span=> #operator.send(#record, #stamp, #next));
                self.routes[id] = Route { tail, weight, ..Route::default() };
            }
            Form::Entry => _ = self.segment(&e.after(id), &e.stream(id), route, 1),
            Form::Exit => self.routes[id] = Route { tail: e.leaving(id), ..route },
            Form::Call => unreachable!("a call is between two levels"),
            Form::Map => self.step(id, code!(span=> let #record = #operator(#record);), route),
            Form::Filter => {
                self.step(id, code!(span=> let #rt::Some(#record) = #operator(#record) else { return #rt::GO_ON };), route);
            }
            Form::Stamp if let Some(rejected) = e.rejected(id) => {
                route.weight += if self.has_side(id) { self.weights[id + 1] } else { 0 };
                let refused = e.local("refused", span);
                let statement = code! {span=>
                    let #stamp = match #operator.stamp(&#record, #stamp) {
                        #rt::Ok(#stamp) => #stamp,
                        #rt::Err(#refused) => return #operator.reject(#refused, #stamp, &mut #rejected),
                    };
                };
                self.step(id, statement, route)
            }
            Form::Stamp => {
                self.step(id, code!(span=> let #stamp = #operator.stamp(&#record, #stamp);), route)
            }
            Form::Sink => {
                self.routes[id] = Route { tail: code!(span=> #operator(#record)), ..route }
            }
            Form::Through if node.role() == Role::SideOutput => {
                if self.is_guarded(node.inputs[0].from) {
                    route = self.guarded(node.inputs[0].from, id, route);
                }
                self.weights[id] = self.segment(&e.after(id), &e.stream(id), route, 2);
            }
            Form::Through => self.entrance(id, route),
            Form::Push | Form::Aggregate { .. } | Form::Combine | Form::Window => {
                let callers = 1 + usize::from(node.advances());
                let weight = self.segment(&e.after(id), &e.stream(id), route, callers);
                let weight = weight + if self.has_side(id) { self.weights[id + 1] } else { 0 };
                let outlets = e.outlets(id);
                let mut tail = code!(span=> #operator.push(#record, #stamp, #outlets));
                if node.site == Site::Keyed && node.call.given("on_timer").is_some() {
                    let port = &e.port;
                    let mut reach = code!(span=> #operator.reach(#port.watermark(), #outlets)?);
                    if e.has_flows {
                        // The segment after its exchange is alive while the watermark is fed.
                        let (shared, after) = (e.numbered("shared", id), e.after(id));
                        let lend =
                            code!(span=> let (#operator, #after) = &mut *#shared.borrow_mut(););
                        self.segments.extend(code!(span=> let #shared = #rt::RefCell::new((&mut #operator, &mut #after));));
                        reach = code!(span=> { #lend #operator.reach(#rt::announced_watermark(#port), #after)? });
                        tail = code!(span=> { #lend #operator.push(#record, #stamp, #after) });
                    }
                    self.arms.push((vec![id], reach));
                }
                let route = Route { tail, weight, ..Route::default() };
                if node.role() == Role::Pair {
                    self.entrance(id, route)
                } else {
                    self.routes[id] = route
                }
            }
        }
    }

    fn step(&mut self, id: usize, statement: TokenStream, mut onward: Route) {
        onward.statements.push_front(statement);
        self.routes[id] = onward;
    }

    /// The route from a node's output to all its consumers.
    fn onward(&mut self, id: usize) -> Route {
        let e = self.expander;
        let (record, stamp) = (&e.record, &e.stamp);
        let mut onward = Route::default();
        let consumers = self.consumers[id].clone();
        for (index, &(consumer, position)) in consumers.iter().enumerate() {
            let is_last = index + 1 == consumers.len();
            let mut route = self.delivery(consumer, position);
            if self.is_guarded(id) {
                route = self.guarded(id, consumer, route);
            } else if !is_last && !route.statements.is_empty() {
                // A filter in it returns early, which must not skip the other consumers.
                let branch = e.entrance(consumer);
                let weight = self.segment(&branch, &e.stream(id), route, 1);
                route =
                    Route { tail: quote!(#branch(#record, #stamp)), weight, ..Route::default() };
            }
            onward.weight += route.weight;
            if is_last {
                onward.statements.extend(route.statements);
                onward.tail = route.tail;
            } else {
                // All copies stand at the second use, so that rustc reports a lack of `Clone` once.
                let (second, position) = consumers[1];
                let span = generated(e.node(second).inputs[position].place.start);
                let (rt, copied, tail) = (
                    e.local(&e.rt.to_string(), span),
                    e.local(&record.to_string(), span),
                    route.tail,
                );
                onward
                    .statements
                    .push_back(code!(span=> { let #record = #rt::copy(&#copied); #tail?; }));
            }
        }
        onward
    }

    /// The route into one input of a node.
    fn delivery(&mut self, id: usize, position: usize) -> Route {
        let e = self.expander;
        if !matches!(e.node(id).role(), Role::Union | Role::Pair) {
            return std::mem::take(&mut self.routes[id]);
        }
        let (entrance, arguments) =
            (e.entrance(id), e.entering(id, position, &e.record.to_token_stream()));
        let borrow = self.is_shared(id).then(|| quote!(.borrow_mut()));
        Route {
            tail: code!(e.span(id)=> #entrance #borrow (#arguments)),
            weight: self.weights[id],
            ..Route::default()
        }
    }

    fn has_side(&self, id: usize) -> bool {
        matches!(self.expander.node(id).call.side, Side::Named(_))
    }

    /// Whether a `take` may end one of a node's branches while another goes on.
    fn is_guarded(&self, id: usize) -> bool {
        let sides = usize::from(self.has_side(id)) + self.expander.early(id).iter().len();
        self.may_halt[id] && self.consumers[id].len() + sides > 1
    }

    fn guarded(
        &self,
        id: usize,
        consumer: usize,
        Route { statements, tail, weight }: Route,
    ) -> Route {
        let (e, statements) = (self.expander, statements.iter());
        let (step, layout, batch) = (e.step(id), &e.layout, &e.batch);
        let [id, consumer] = [id, consumer].map(Literal::usize_unsuffixed);
        let send = quote!(|| { #(#statements)* #tail });
        let tail = match e.has_flows {
            true => quote!(#layout.branch(#batch, #id, #consumer, #send)),
            false => quote!(#step.branch(#consumer, #send)),
        };
        Route { tail, weight, ..Route::default() }
    }

    /// Defines a segment that is called from so many places, and returns its weight for each.
    fn segment(&mut self, name: &Ident, stream: &Ident, route: Route, callers: usize) -> usize {
        let is_heavy = route.weight > MAX_WEIGHT || route.weight * callers > MAX_TOTAL_WEIGHT;
        let (weight, span) = (route.weight, name.span());
        let closure = self.closure(route, is_heavy);
        self.segments.extend(code!(span=> let mut #name = #stream.segment(#closure);));
        if is_heavy {
            self.segments.extend(code!(span=> let mut #name = #stream.opaque(&mut #name);));
        }
        if is_heavy { 1 } else { weight }
    }

    fn closure(&self, Route { statements, tail, .. }: Route, is_heavy: bool) -> TokenStream {
        let Expander { record, stamp, .. } = self.expander;
        let (inline, statements) =
            (if is_heavy { quote!(never) } else { quote!(always) }, statements.iter());
        let body = if statements.len() == 0 {
            tail
        } else {
            code!(Span::mixed_site()=> { #(#statements)* #tail })
        };
        code!(Span::mixed_site()=> #[inline(#inline)] |#record, #stamp| #body)
    }

    /// Defines the segment by which records enter a combiner.
    fn entrance(&mut self, id: usize, route: Route) {
        let e = self.expander;
        let (rt, name, inputs) = (&e.rt, e.entrance(id), &e.node(id).inputs);
        // Sources of lines share one arm, and so one copy.
        let is_lines =
            |from: usize| e.node(from).form() == Form::Lines && self.consumers[from].len() == 1;
        let callers = inputs.iter().filter(|edge| !is_lines(edge.from)).count() + 1;
        self.weights[id] = self.segment(&name, &e.combined(id), route, callers);
        if self.is_shared(id) {
            self.segments.extend(code!(e.span(id)=> let #name = #rt::RefCell::new(#name);));
        }
    }

    /// Whether several segments, alive at once, call a combiner's entrance.
    fn is_shared(&self, id: usize) -> bool {
        let inputs = &self.expander.node(id).inputs;
        inputs.len() > 1 && !inputs.iter().all(|edge| self.is_in_arm(edge.from, id))
    }

    /// Whether a node's records are sent on by the arm of their source, and not by a segment, and
    /// that arm is on the level of `combiner`.
    fn is_in_arm(&self, mut id: usize, combiner: usize) -> bool {
        loop {
            let node = self.expander.node(id);
            match node.form() {
                _ if self.consumers[id].len() > 1 => return false,
                _ if (id..combiner).any(|at| self.expander.node(at).callee.is_some()) => {
                    return false;
                }
                Form::Map | Form::Filter | Form::Stamp => id = node.inputs[0].from,
                form => {
                    return matches!(form, Form::Lines | Form::Values | Form::Exchange)
                        || node.each.is_some();
                }
            }
        }
    }

    /// Adds the arm that feeds a source's batch down `route`.
    fn feed(&mut self, id: usize, route: Route) {
        let e = self.expander;
        let (node, span, batch, operator) =
            (e.node(id), e.span(id), e.at(&e.batch, id), e.operator(id));
        let closure = self.closure(route, false);
        let feed = match (node.form(), &node.call.side) {
            (Form::Lines, Side::Unsaid) => code!(span=> #batch.lines(#closure)?),
            (_, Side::Unsaid) => code!(span=> #operator.feed(#closure)?),
            _ => {
                let rejected = e.rejected(id);
                code!(span=> #operator.feed_or(#closure, &mut #rejected)?)
            }
        };
        let source = node.each.as_ref().map_or(id, |each| each.body.start);
        match self.arms.last_mut() {
            Some((sources, same)) if same.to_string() == feed.to_string() => sources.push(source),
            _ => self.arms.push((vec![source], feed)),
        }
    }
}
