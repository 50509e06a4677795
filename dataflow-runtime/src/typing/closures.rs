//! How an expansion calls a user's closure where a mistake in it would otherwise be hard to read.

use std::marker::PhantomData;

/// The parameters of a closure, as a tuple, and its result.
pub struct Signature<A, V>(PhantomData<fn(A) -> V>);

/// A signature for rustc to infer.
#[inline(always)]
pub fn signature<A, V>() -> Signature<A, V> {
    Signature(PhantomData)
}

/// Calls a user's closure at one lifetime, so that its result may borrow from the record.
#[inline(always)]
pub fn apply_1<A, V>(a: A, closure: impl FnOnce(A) -> V) -> V {
    closure(a)
}

/// As [`apply_1`], with two arguments.
#[inline(always)]
pub fn apply_2<A, B, V>(a: A, b: B, closure: impl FnOnce(A, B) -> V) -> V {
    closure(a, b)
}

/// As [`apply_1`], with three arguments.
#[inline(always)]
pub fn apply_3<A, B, C, V>(a: A, b: B, c: C, closure: impl FnOnce(A, B, C) -> V) -> V {
    closure(a, b, c)
}

macro_rules! signatures {
    ($(($($argument:ident: $Type:ident),*);)*) => {$(
        impl<$($Type,)* V> Signature<($($Type,)*), V> {
            /// Calls a user's closure, which infers its types from this signature.
            #[inline(always)]
            pub fn apply(&self, ($($argument,)*): ($($Type,)*), closure: impl FnOnce($($Type),*) -> V) -> V {
                closure($($argument),*)
            }
        }
    )*};
}

signatures! {
    (a: A);
    (a: A, b: B);
    (a: A, b: B, c: C);
}

/// Declares traits for closures of a kind. Given a plain `Fn` bound, rustc would
/// take the kind for granted and leave a breach to the borrow checker, in its words. Behind a trait
/// it infers the kind, but not the types: those come from the [`Signature`].
macro_rules! rules {
    ($(#[$wording:meta] $Rule:ident = $Kind:ident;)*) => {$(
        #[doc = concat!("A closure that is `", stringify!($Kind), "`.")]
        #[$wording]
        pub trait $Rule<A, V> {
            /// Calls `self`.
            fn run(&mut self, arguments: A) -> V;
        }

        #[diagnostic::do_not_recommend]
        impl<A, V, F: $Kind(A) -> V> $Rule<A, V> for F {
            #[inline(always)]
            fn run(&mut self, arguments: A) -> V {
                self(arguments)
            }
        }
    )*};
}

rules! {
    #[diagnostic::on_unimplemented(
        message = "this closure gives away a variable that it captures, but it runs for every record",
        label = "the first record would use it up",
        note = "borrow the variable with `&`, or give away a `.clone()` of it"
    )]
    Repeatable = FnMut;

    #[diagnostic::on_unimplemented(
        message = "this closure changes or gives away a variable that it captures, but the job has only a copy of it",
        label = "a `move` on another closure makes the job own all that it captures",
        note = "to change the job's copy, say `move` on this closure too; to change your own variable, remove every `move`",
        note = "to use the value, borrow it or `.clone()` it"
    )]
    Unchanging = Fn;

    #[diagnostic::on_unimplemented(
        message = "this closure changes or gives away a variable that it captures, but with `#![parallel]` all workers share it",
        label = "workers may only read a capture",
        note = "keep state in `process`, `fold` or another aggregate, and gather records with `collect`",
        note = "for a side effect, use an atomic or a `Mutex`; to use the value, borrow it or `.clone()` it"
    )]
    SharedByWorkers = Fn;

    #[diagnostic::on_unimplemented(
        message = "this closure changes or gives away a variable that it captures, but `#![checkpoint]` cannot save it",
        label = "a restart would lose the change",
        note = "keep state in `process`, `fold` or another aggregate, and gather records with `collect`",
        note = "for a side effect, use an atomic or a `Mutex`; to use the value, borrow it or `.clone()` it"
    )]
    NotSaved = Fn;

    #[diagnostic::on_unimplemented(
        message = "this closure changes or gives away a variable that it captures, but a flow's closures may only read",
        label = "the job may share this among workers, or restart from a checkpoint",
        note = "keep state in `process`, `fold` or another aggregate",
        note = "for a side effect, use an atomic or a `Mutex`; to use the value, borrow it or `.clone()` it"
    )]
    InFlow = Fn;
}

// rustc quotes these under each error. From inside the macro it would quote the other messages too.

/// Calls a closure in any job.
#[inline(always)]
pub fn repeatable<A, V>(_: &Signature<A, V>, all: A, mut closure: impl Repeatable<A, V>) -> V {
    closure.run(all)
}

/// Calls a closure that lacks `move` in a job that has one.
#[inline(always)]
pub fn unchanging<A, V>(_: &Signature<A, V>, all: A, mut closure: impl Unchanging<A, V>) -> V {
    closure.run(all)
}

/// Calls a closure in a parallel job.
#[inline(always)]
pub fn shared_by_workers<A, V>(
    _: &Signature<A, V>,
    all: A,
    mut closure: impl SharedByWorkers<A, V>,
) -> V {
    closure.run(all)
}

/// Calls a closure in a checkpointed job.
#[inline(always)]
pub fn not_saved<A, V>(_: &Signature<A, V>, all: A, mut closure: impl NotSaved<A, V>) -> V {
    closure.run(all)
}

/// Calls a closure in a flow.
#[inline(always)]
pub fn in_flow<A, V>(_: &Signature<A, V>, all: A, mut closure: impl InFlow<A, V>) -> V {
    closure.run(all)
}
