//! One call of a flow, as its caller runs it.
//!
//! Records are pushed, so what follows a flow must be wired before it, and what precedes it after.
//! The caller wires what follows, and runs the flow with a [`Link`] to that. The flow declares and
//! wires its own steps, and calls back with the segment that leads into them. In the callback the
//! caller wires what precedes the flow. The innermost callback feeds the batch, and on the way out
//! each level advances its steps, which is the order of the graph.
//!
//! Closures cannot be generic, so the two sides call each other through `dyn`. The optimiser makes
//! those calls direct and fuses the levels into one loop, unless the address of a segment escapes.
//! An exchange takes such an address, so a job that is not parallel passes a literal `None` as the
//! port, by which a flow leaves its exchanges out of what it can be fed.

use std::sync::Arc;

use super::{Layout, Outline, OutlineNode};
use crate::job::Plan;
use crate::protocol::{Call, Flow, Next, Stamp, Stream};

cfg_select! {
    feature = "parallel" => {
        /// The task's port, if the job is parallel.
        pub type Ports<'b> = Option<crate::parallel::Port<'b>>;
    }
    _ => {
        /// No job is parallel.
        pub type Ports<'b> = Option<&'b std::convert::Infallible>;
    }
}

/// Feeds the source or exchange with this id, if it is in what has been wired so far.
pub type Feed<'s> = dyn FnMut(usize) -> Flow + 's;

type Before<'s, I> = dyn FnMut(&mut dyn Next<I>, &mut Feed<'_>) -> Flow + 's;

/// What a flow has of its caller for one batch. `I` and `O` are the [lanes](crate::typing::Lane)
/// of its inputs and of its results.
pub struct Link<'s, I, O> {
    /// Takes the flow's results.
    pub results: &'s mut dyn Next<O>,
    /// Feeds what follows the flow.
    pub feed: &'s mut Feed<'s>,
    /// Wires, feeds and advances what precedes the flow.
    pub before: &'s mut Before<'s, I>,
}

impl<I, O> Link<'_, I, O> {
    /// The types of the flow's inputs and results.
    #[inline(always)]
    pub fn lanes(&self) -> (Stream<I>, Stream<O>) {
        (Stream::new(), Stream::new())
    }
}

/// One task's state of a flow.
pub trait Archived {
    /// Shows it to the checkpoint that the call is for.
    fn archive(&mut self, call: &Call<'_>) -> Flow;
}

/// One task's instance of a flow, whose records may borrow for `'b`.
pub trait Run<'b, I, O>: Archived {
    /// Runs the flow for one batch.
    fn run(&'b mut self, call: &'b Call<'b>, port: Ports<'b>, link: Link<'_, I, O>) -> Flow;
}

/// The one implementation of [`Run`]. `H` is what the tasks share, and `S` a task's state.
pub struct Instance<H, S, F, A> {
    common: Arc<(H, F, A)>,
    state: S,
}

impl<H, S, F, A> Instance<H, S, F, A> {
    /// An instance for each of the `states`.
    pub fn all(shared: H, states: Vec<S>, run: F, archive: A) -> Vec<Self> {
        let common = Arc::new((shared, run, archive));
        states.into_iter().map(|state| Self { common: Arc::clone(&common), state }).collect()
    }
}

impl<H, S, F, A: for<'b> Fn(&'b Call<'b>, &mut S) -> Flow> Archived for Instance<H, S, F, A> {
    fn archive(&mut self, call: &Call<'_>) -> Flow {
        (self.common.2)(call, &mut self.state)
    }
}

impl<'b, I, O, H, S, F, A> Run<'b, I, O> for Instance<H, S, F, A>
where
    Self: Archived,
    F: Fn(&'b Call<'b>, Ports<'b>, &'b H, &'b mut S, Link<'_, I, O>) -> Flow,
{
    #[inline(always)]
    fn run(&'b mut self, call: &'b Call<'b>, port: Ports<'b>, link: Link<'_, I, O>) -> Flow {
        let (shared, run, _) = &*self.common;
        run(call, port, shared, &mut self.state, link)
    }
}

type Build<'j, R> = Box<dyn FnOnce(&mut Plan<'j>, Layout) -> Vec<R> + 'j>;

/// What the function of a flow returns. `'j` is how long its job's locals live.
#[must_use = "a flow does nothing until a job calls it, as in `dataflow! { … -> module::flow() }`"]
pub struct Definition<'j, R> {
    outline: Outline,
    build: Build<'j, R>,
}

impl<'j, R> Definition<'j, R> {
    /// `build` makes an instance for each task.
    pub fn new(outline: Outline, build: impl FnOnce(&mut Plan<'j>, Layout) -> Vec<R> + 'j) -> Self {
        Self { outline, build: Box::new(build) }
    }
}

/// The call of a flow in a branch of an `if`. If that is not chosen, the flow has no nodes.
pub fn optional_flow<'j, R: 'j>(flow: Option<Definition<'j, R>>) -> Definition<'j, Option<R>> {
    match flow {
        Some(Definition { outline, build }) => Definition::new(outline, |plan, layout| {
            build(plan, layout).into_iter().map(Some).collect()
        }),
        None => Definition::new(Outline::new(""), |plan, _| plan.for_all_tasks(|_| None)),
    }
}

impl<R: Archived> Archived for Option<R> {
    fn archive(&mut self, call: &Call<'_>) -> Flow {
        self.as_mut().map_or(Ok(()), |instance| instance.archive(call))
    }
}

impl<'b, I, O, R: Run<'b, I, O>> Run<'b, I, O> for Option<R> {
    #[inline(always)]
    fn run(&'b mut self, call: &'b Call<'b>, port: Ports<'b>, link: Link<'_, I, O>) -> Flow {
        match self {
            Some(instance) => instance.run(call, port, link),
            None => (link.before)(&mut |_, _: Stamp<'_>| Ok(()), link.feed),
        }
    }
}

/// What a call with a path must return.
#[diagnostic::on_unimplemented(
    message = "a call with a path is a flow, but this returns `{Self}`",
    label = "expected a function of `dataflow::flow!`",
    note = "to call your own function on each record, write `map(…)`; to read a Rust value, `iter(…)` or `elements(…)`"
)]
pub trait IsFlow {
    /// `Self`. If it is no flow this stays unknown, so that nothing which uses it is an error too.
    type Same;

    /// Returns `self`.
    fn same(self) -> Self::Same;
}

#[diagnostic::do_not_recommend]
impl<R> IsFlow for Definition<'_, R> {
    type Same = Self;

    fn same(self) -> Self {
        self
    }
}

/// Passes what a call with a path returns.
pub fn flow<F: IsFlow<Same = Same>, Same>(definition: F) -> Same {
    definition.same()
}

/// A call that is in an outline, and has no state yet.
pub struct Unbuilt<'j, R> {
    index: usize,
    build: Build<'j, R>,
}

impl Outline {
    /// Adds the call of a flow.
    pub fn call<'j, R>(&mut self, node: OutlineNode, flow: Definition<'j, R>) -> Unbuilt<'j, R> {
        self.nodes.push((node, Some(flow.outline)));
        Unbuilt { index: self.nodes.len() - 1, build: flow.build }
    }
}

/// The instances of a call that no task has taken yet.
pub struct Instances<R>(std::vec::IntoIter<R>);

impl<R> Instances<R> {
    /// That of the next task.
    pub fn take_one(&mut self) -> R {
        self.0.next().expect("a flow has as many tasks as its caller")
    }
}

impl<'j> Plan<'j> {
    /// Makes the state of a call, whose caller has this `layout`.
    pub fn build_flow<R>(&mut self, call: Unbuilt<'j, R>, layout: &Layout) -> Instances<R> {
        Instances((call.build)(self, layout.callee(call.index)).into_iter())
    }
}

/// The operator of a call.
pub struct Calling<'b, R, I, O> {
    call: &'b Call<'b>,
    /// The flow borrows it for all of `'b`, which a closure could not lend it for.
    instance: Option<&'b mut R>,
    lanes: std::marker::PhantomData<fn(I, O)>,
}

/// Declares a call. The streams stand for the lanes of its inputs and of its results.
#[inline(always)]
pub fn open_flow<'b, I, O, R: Run<'b, I, O>>(
    call: &'b Call<'b>,
    instance: &'b mut R,
) -> (Calling<'b, R, I, O>, Stream<I>, Stream<O>) {
    if call.is_describing() {
        let _only_notes_what_cannot_be_saved = instance.archive(call);
    }
    let lanes = std::marker::PhantomData;
    (Calling { call, instance: Some(instance), lanes }, Stream::new(), Stream::new())
}

impl<'b, I, O, R: Run<'b, I, O>> Calling<'b, R, I, O> {
    /// Runs the flow with a [`Link`] of these parts.
    #[inline(always)]
    pub fn run(
        &mut self,
        port: Ports<'b>,
        mut results: impl Next<O>,
        mut feed: impl FnMut(usize) -> Flow,
        mut before: impl FnMut(&mut dyn Next<I>, &mut Feed<'_>) -> Flow,
    ) -> Flow {
        let instance = self.instance.take().expect("a flow runs once for each batch");
        let link = Link { results: &mut results, feed: &mut feed, before: &mut before };
        instance.run(self.call, port, link)
    }
}
