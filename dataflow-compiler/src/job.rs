//! A job whose names are resolved: the graph that is checked and expanded.

use std::collections::HashSet;
use std::ops::Range;

use quote::ToTokens;
use syn::{Expr, Pat, Type};

use crate::diagnostic::Place;
use crate::steps::{Form, Parameter, Role, Step, TimeRule};
use crate::syntax::{Signature, identifiers};

/// A job that has no mistakes but those that only rustc can find.
#[derive(Default)]
pub struct Job {
    /// Each comes after its inputs. An index here is the node's id at run time too, unless
    /// the job [has flows](Self::has_flows).
    pub(crate) nodes: Vec<Node>,
    /// The branches of its `if`s. Each comes before those inside it.
    pub(crate) branches: Vec<Branch>,
    /// The setting `#![parallel]`.
    pub(crate) parallel: Option<BoundCall>,
    /// The setting `#![checkpoint]`.
    pub(crate) checkpoint: Option<BoundCall>,
    /// Its signature, if it is the body of a flow.
    pub(crate) flow: Option<Signature>,
    /// Whether it has `#![parallel]`, or is a flow that a job with that setting may call.
    pub(crate) may_be_parallel: bool,
    /// The same for `#![checkpoint]`.
    pub(crate) may_be_checkpointed: bool,
    /// Every identifier in the body, which generated names keep clear of.
    pub(crate) user_names: HashSet<String>,
}

pub(crate) struct Node {
    pub call: BoundCall,
    /// Its name in the graph.
    pub kind: &'static str,
    pub text: String,
    pub inputs: Vec<Edge>,
    /// The name that a `let` gives its stream.
    pub name: Option<String>,
    /// The types that `let`s declare for its stream.
    pub declared_types: Vec<Type>,
    pub each: Option<Each>,
    /// The innermost branch that it is in.
    pub branch: Option<usize>,
    pub time: Time,
    /// The entry that it has its event time from, if it is not known here whether that has any.
    pub time_from: Option<usize>,
    /// For a parameter or a result of this flow: whether it is declared as `Timed`.
    pub promises_time: bool,
    pub callee: Option<Callee>,
    pub keyed: bool,
    /// The step that has used up the key of its records, if they have had none since.
    pub key_used_by: Option<&'static str>,
    /// In a parallel job: how many exchanges come before it, and which workers run it.
    pub stage: usize,
    pub site: Site,
    /// Whether `#![parallel]` has added it.
    pub is_added: bool,
    /// For an exchange: which worker gets a record.
    pub target: Option<Target>,
    /// For a combiner: the aggregate that it computes parts of.
    pub combines: Option<&'static Step>,
    /// For an aggregate that merges such parts: its combiner.
    pub combiner: Option<usize>,
}

/// The flow that a node calls.
pub(crate) struct Callee {
    pub path: syn::Path,
    /// The arguments that are no streams.
    pub values: Vec<Expr>,
}

/// See the runtime's type of this name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Site {
    Single,
    Any,
    Keyed,
}

/// See the runtime's type of this name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Key,
    First,
    Here,
    FirstThenHere,
    All,
    Writer,
}

/// A use of a stream.
#[derive(Clone)]
pub(crate) struct Edge {
    pub from: usize,
    /// The operand, as it is written.
    pub place: Place,
    pub text: String,
}

/// A source that is opened any number of times: in a `union(for …)`, in a branch, or in both.
pub(crate) struct Each {
    /// The pattern and the items of its `for`.
    pub header: Option<(Pat, Expr)>,
    /// The source and the stateless steps after it.
    pub body: Range<usize>,
}

/// One branch of an `if`.
pub(crate) struct Branch {
    /// The branch that the `if` is in.
    pub outer: Option<usize>,
    /// The branches of the same `if` that come before it.
    pub earlier: Vec<usize>,
    pub condition: Expr,
    /// What that binds.
    pub variables: Vec<syn::Ident>,
    /// `if condition`, or the like.
    pub text: String,
}

/// A call whose arguments match its row of the table.
#[derive(Clone)]
pub(crate) struct BoundCall {
    pub step: &'static Step,
    pub place: Place,
    pub type_argument: Option<Type>,
    /// In the order of the row. Windows and sides are not among them.
    pub arguments: Vec<Bound>,
    pub window: Option<Box<BoundCall>>,
    /// The aggregates inside `aggregate(…)`. Their arguments follow each other in `arguments`.
    pub parts: Vec<&'static Step>,
    pub side: Side,
    /// The stream that `early` names.
    pub early: Option<syn::Ident>,
    /// Whether it is a source that says `replay = false`.
    pub is_fleeting: bool,
    pub id: Option<syn::LitStr>,
    pub migration: Option<Expr>,
}

#[derive(Clone)]
pub(crate) struct Bound {
    pub parameter: &'static Parameter,
    pub value: Expr,
    pub is_default: bool,
}

/// What happens to late or bad records.
#[derive(Clone)]
pub(crate) enum Side {
    Unsaid,
    Drop,
    /// They make a stream, whose node comes next.
    Named(syn::Ident),
}

/// What is known of a stream's event time, from worst to best.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Time {
    None,
    /// Time may run ahead of an idle input, so even results can be late.
    MayIdle,
    MayBeLate,
    NeverLate,
}

impl Job {
    /// Whether a setting forbids closures to change their captures.
    pub(crate) fn closures_are_pure(&self) -> bool {
        self.has_many_tasks() || self.checkpoint.is_some()
    }

    /// Whether its state is made for each of several tasks. A flow's always is.
    pub(crate) fn has_many_tasks(&self) -> bool {
        self.parallel.is_some() || self.flow.is_some()
    }

    /// Whether a node is in the body of an [`Each`].
    pub(crate) fn is_in_loop(&self, id: usize) -> bool {
        let next = self.nodes[id..].iter().find_map(|node| node.each.as_ref());
        next.is_some_and(|each| each.body.contains(&id))
    }

    /// The variables that `code` in a `branch` may use, each with the branch that binds it.
    pub(crate) fn variables_in(
        &self,
        branch: Option<usize>,
        code: &impl ToTokens,
    ) -> Vec<(usize, &syn::Ident)> {
        let mut names = identifiers(code.to_token_stream());
        let chain = std::iter::successors(branch, |&inner| self.branches[inner].outer);
        let all = chain.flat_map(|at| self.branches[at].variables.iter().map(move |it| (at, it)));
        all.filter(|(_, name)| names.remove(&name.to_string())).collect()
    }

    /// Whether it is a flow or calls one, so that its graph is put together at run time.
    pub(crate) fn has_flows(&self) -> bool {
        self.flow.is_some() || self.nodes.iter().any(|node| node.callee.is_some())
    }
}

impl Bound {
    /// The closure that it is, if that is written out in the step's operator.
    pub fn closure(&self) -> Option<&syn::ExprClosure> {
        let Expr::Closure(closure) = &self.value else { return None };
        self.parameter.kind.is_closure().then_some(closure)
    }
}

impl BoundCall {
    /// Its arguments that are evaluated as the job is built.
    pub fn values(&self) -> impl Iterator<Item = &Expr> {
        let all = self.window.iter().flat_map(|window| &window.arguments).chain(&self.arguments);
        let is_word = |bound: &Bound| {
            bound.parameter.kind.words().contains(&&*bound.value.to_token_stream().to_string())
        };
        let values = all.filter(move |bound| bound.closure().is_none() && !is_word(bound));
        values.map(|bound| &bound.value).chain(&self.migration)
    }

    pub fn bare(step: &'static Step, place: Place) -> Self {
        Self {
            step,
            place,
            type_argument: None,
            arguments: Vec::new(),
            window: None,
            parts: Vec::new(),
            side: Side::Unsaid,
            early: None,
            is_fleeting: false,
            id: None,
            migration: None,
        }
    }

    /// The argument for `name`, if the user gave one.
    pub fn given(&self, name: &str) -> Option<&Expr> {
        let bound =
            self.arguments.iter().find(|bound| bound.parameter.name == name && !bound.is_default);
        bound.map(|bound| &bound.value)
    }

    pub fn needs_time(&self) -> bool {
        // A combiner leaves late records to its window.
        let window = self.window.as_ref().filter(|_| self.step.form != Form::Combine);
        self.step.time == TimeRule::Needs || window.is_some_and(|window| window.needs_time())
    }

    /// `late` or `errors`, if it can reject records.
    pub fn side_option(&self) -> Option<&'static str> {
        if self.needs_time() { Some("late") } else { self.step.side_option() }
    }
}

impl Node {
    pub fn new(call: BoundCall, text: String, inputs: Vec<Edge>) -> Self {
        let (kind, declared_types) = (call.step.name(), Vec::new());
        Self {
            call,
            kind,
            text,
            inputs,
            name: None,
            declared_types,
            each: None,
            branch: None,
            time: Time::None,
            time_from: None,
            promises_time: false,
            callee: None,
            keyed: false,
            key_used_by: None,
            stage: 0,
            site: Site::Single,
            is_added: false,
            target: None,
            combines: None,
            combiner: None,
        }
    }

    /// The row of the call that its arguments were written in.
    pub fn written_step(&self) -> &'static Step {
        self.combines.unwrap_or(self.call.step)
    }

    pub fn role(&self) -> Role {
        self.call.step.role
    }

    pub fn form(&self) -> Form {
        // Records that span lines come in a batch of their own type.
        if self.call.given("multiline").is_some() { Form::Values } else { self.call.step.form }
    }

    /// Whether its inputs must have event time.
    pub fn asks_for_time(&self) -> bool {
        self.call.needs_time()
            || self.promises_time
            || ["on_timer", "ttl"].iter().any(|it| self.call.given(it).is_some())
    }

    pub fn advances(&self) -> bool {
        self.call.step.advances || self.call.window.is_some() || self.call.given("ttl").is_some()
    }
}
