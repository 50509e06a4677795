//! Works out the type of a record's owned form, by the rules of the runtime's `owned!`. That macro
//! looks at 157 parts whatever the record, which takes rust-analyzer most of a second.
//!
//! Only method resolution can tell a reference from "any other type". So each call of `step` looks
//! at one part of the record, and returns a type that says which part is next. Once there is none,
//! further calls cost little. `finish` keeps the parts that no call has reached.

use std::marker::PhantomData;
use std::ops::Deref;

use super::placeholder;
use crate::Either;
use crate::reference::{Key, Stream};

/// Starts on the records of a stream.
pub fn own_records<T, K, W>(_: Stream<T, K, W>) -> At<T, Records<K, W>> {
    placeholder()
}

/// Starts on its keys.
pub fn own_keys<T, K>(_: Stream<T, Key<K>>) -> At<K, Keys<T>> {
    placeholder()
}

/// The next part is a `T`, in the [`Place`] `P`. Its `step` is for a reference to a reference.
pub struct At<T, P>(Changing<T, P>);

/// What [`At`] falls back on, for any other `T` that [`Changes`].
pub struct Changing<T, P>(Unchanged<T, P>);

/// What that falls back on, for a `T` that is its own owned form.
pub struct Unchanged<T, P>(PhantomData<(T, P)>);

/// No part is left, and `S` is the stream.
pub struct Finished<S>(PhantomData<S>);

impl<T: ToOwned + ?Sized, P: Place<T::Owned>> At<&&T, P> {
    pub fn step(&self) -> P::Next {
        placeholder()
    }
}

impl<T, P> Deref for At<T, P> {
    type Target = Changing<T, P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Changes<P>, P> Changing<T, P> {
    pub fn step(&self) -> T::Next {
        placeholder()
    }
}

impl<T, P> Deref for Changing<T, P> {
    type Target = Unchanged<T, P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T, P: Place<T>> Unchanged<T, P> {
    pub fn step(&self) -> P::Next {
        placeholder()
    }
}

impl<S> Finished<S> {
    pub fn step(self) -> Self {
        self
    }

    pub fn finish(self) -> S {
        placeholder()
    }
}

impl<T, P> At<T, P>
where
    Self: Finish,
{
    pub fn finish(self) -> <Self as Finish>::Stream {
        placeholder()
    }
}

/// The stream that results if all parts that are left stay as they are.
pub trait Finish {
    type Stream;
}

impl<S> Finish for Finished<S> {
    type Stream = S;
}

impl<T, P: Place<T, Next: Finish>> Finish for At<T, P> {
    type Stream = <P::Next as Finish>::Stream;
}

/// A reference, or a type whose parts are looked at in the place `P`.
pub trait Changes<P> {
    type Next;
}

impl<T: ToOwned + ?Sized, P: Place<T::Owned>> Changes<P> for &T {
    type Next = P::Next;
}

/// Where a part stands, and so what comes next once it has become a `V`.
pub trait Place<V> {
    type Next;
}

/// The place of a whole record.
pub struct Records<K, W>(PhantomData<(K, W)>);

/// The place of a whole key.
pub struct Keys<T>(PhantomData<T>);

/// A place inside a `Shape` that stands in `P`. The lists of the parts that are `Done` and of those
/// `ToDo` are written `((((), A), B), C)`, and are used from the end.
pub struct In<Shape, Done, ToDo, P>(PhantomData<(Shape, Done, ToDo, P)>);

impl<V, K, W> Place<V> for Records<K, W> {
    type Next = Finished<Stream<V, K, W>>;
}

impl<V, T> Place<V> for Keys<T> {
    type Next = Finished<Stream<T, Key<V>>>;
}

impl<V, Shape, Done, Rest, T, P> Place<V> for In<Shape, Done, (Rest, T), P> {
    type Next = At<T, In<Shape, (Done, V), Rest, P>>;
}

impl<V, Shape: Join<(Done, V)>, Done, P: Place<Shape::Whole>> Place<V> for In<Shape, Done, (), P> {
    type Next = P::Next;
}

/// A place on one of the two levels whose parts are looked at.
pub trait Shallow {}

impl<K, W> Shallow for Records<K, W> {}
impl<T> Shallow for Keys<T> {}
impl<Shape, Done, ToDo, K, W> Shallow for In<Shape, Done, ToDo, Records<K, W>> {}
impl<Shape, Done, ToDo, T> Shallow for In<Shape, Done, ToDo, Keys<T>> {}

/// Puts a shape together from its list of parts, which has the first at its end.
pub trait Join<Parts> {
    type Whole;
}

pub struct Optional;
pub struct Sided;
pub struct Tuple;

impl<T, P: Shallow> Changes<P> for Option<T> {
    type Next = At<T, In<Optional, (), (), P>>;
}

impl<T> Join<((), T)> for Optional {
    type Whole = Option<T>;
}

impl<A, B, P: Shallow> Changes<P> for Either<A, B> {
    type Next = At<B, In<Sided, (), ((), A), P>>;
}

impl<A, B> Join<(((), B), A)> for Sided {
    type Whole = Either<A, B>;
}

/// Takes the types so far in order, in reverse and as a list, and then those for longer tuples.
macro_rules! tuples {
    ([$($T:ident)*] [$($Reversed:ident)*] $List:ty; $Last:ident $($More:ident)*) => {
        impl<$($T,)* $Last, P: Shallow> Changes<P> for ($($T,)* $Last,) {
            type Next = At<$Last, In<Tuple, (), $List, P>>;
        }

        impl<$($T,)* $Last> Join<($List, $Last)> for Tuple {
            type Whole = ($Last, $($Reversed,)*);
        }

        tuples!([$($T)* $Last] [$Last $($Reversed)*] ($List, $Last); $($More)*);
    };
    ($all:tt $reversed:tt $List:ty;) => {};
}

tuples!([] [] (); T0 T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11);
