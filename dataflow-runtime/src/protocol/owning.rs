//! Turns `&T` into its owned form, through two levels of tuples, `Option` and `Either`.
//!
//! A trait cannot say "references become owned, all else is kept": the impls overlap. Method
//! resolution can, because it prefers the receiver that needs the fewest dereferences. So
//! [`Shape`] is looked up on `&&&&Tag<T>`, once for the value and once for each of its parts, and
//! the answers are put together into an empty value whose [`Own`] impl does the work.

use std::marker::PhantomData;

use super::Either;

/// Names a type for method resolution.
pub struct Tag<T>(PhantomData<fn() -> T>);

impl<T> Tag<T> {
    /// The tag of `value`'s type.
    #[inline(always)]
    pub fn of(_value: &T) -> Self {
        Self(PhantomData)
    }
}

impl<T> Default for Tag<T> {
    #[inline(always)]
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// A way to make a `T` outlive its batch.
pub trait Own<T>: Copy {
    /// The owned form.
    type Owned;

    /// Converts `value`.
    fn own(self, value: T) -> Self::Owned;

    /// Converts `value` into `target`, reusing its allocations.
    #[inline(always)]
    fn assign(self, value: T, target: &mut Self::Owned) {
        *target = self.own(value);
    }
}

/// Says what kind of type a [`Tag`] names, and what its parts are.
pub trait Shape {
    /// Has `whole()`, the [`Own`] that does not look into the parts, and `join(parts)`.
    type Kind: Default;
    /// The tags of the parts, padded to twelve.
    type Parts: Default;

    /// The kind and the parts.
    #[inline(always)]
    fn dataflow_shape(&self) -> (Self::Kind, Self::Parts) {
        Default::default()
    }
}

/// Declares that the tag `$tag` has the kind `$kind` and the given parts.
macro_rules! shape {
    ([$($generics:tt)*] $tag:ty => $kind:ty; $($part:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Shape for $tag {
            type Kind = $kind;
            type Parts = ($(Tag<$part>,)*);
        }
    };
}

/// Declares a kind, with the [`Own`] it has as a whole and the one it has from its parts.
macro_rules! kind {
    ($kind:ident, $whole:ident, |$parts:pat_param| -> $joined:ty $body:block) => {
        #[derive(Clone, Copy, Default)]
        pub struct $kind;

        impl $kind {
            #[inline(always)]
            pub fn whole(self) -> $whole {
                $whole
            }

            #[inline(always)]
            pub fn join<P0, P1, P2, P3, P4, P5, P6, P7, P8, P9, P10, P11>(
                self,
                $parts: (P0, P1, P2, P3, P4, P5, P6, P7, P8, P9, P10, P11),
            ) -> $joined $body
        }
    };
}

macro_rules! leaf {
    ($kind:ident, [$($generics:tt)*] $tag:ty) => {
        kind!($kind, $kind, |_| -> $kind { $kind });
        shape!([$($generics)*] $tag => $kind; () () () () () () () () () () () ());
    };
}

leaf!(Keep, [T] Tag<T>);
leaf!(Borrowed, [T: ?Sized] &Tag<&T>);
leaf!(BorrowedTwice, [T: ?Sized] &&Tag<&&T>);

impl<T: NotYetInferred> Shape for &&&Tag<T> {
    type Kind = Keep;
    type Parts = <Tag<T> as Shape>::Parts;
}

/// Nothing implements it, so its impls apply only to a type that rustc has yet to infer. Without
/// them, method resolution would take such a type for a reference.
#[diagnostic::on_unimplemented(
    message = "the type of these records must be known here, but only later code shows `{Self}`",
    label = "this step depends on whether the records are borrowed",
    note = "name the type where it arises, as in `parse::<T>()` or `mpsc::channel::<T>(…)`, or declare it: `let records: T = …;`"
)]
pub trait NotYetInferred {}

impl<T> Own<T> for Keep {
    type Owned = T;

    #[inline(always)]
    fn own(self, value: T) -> T {
        value
    }
}

impl<T: ToOwned + ?Sized> Own<&T> for Borrowed {
    type Owned = T::Owned;

    #[inline(always)]
    fn own(self, value: &T) -> T::Owned {
        value.to_owned()
    }

    #[inline(always)]
    fn assign(self, value: &T, target: &mut T::Owned) {
        value.clone_into(target);
    }
}

impl<T: ToOwned + ?Sized> Own<&&T> for BorrowedTwice {
    type Owned = T::Owned;

    #[inline(always)]
    fn own(self, value: &&T) -> T::Owned {
        Borrowed.own(*value)
    }

    #[inline(always)]
    fn assign(self, value: &&T, target: &mut T::Owned) {
        Borrowed.assign(*value, target);
    }
}

kind!(Optional, Keep, |parts| -> InOption<P0> { InOption(parts.0) });
shape!([T] &Tag<Option<T>> => Optional; T () () () () () () () () () () ());

#[derive(Clone, Copy)]
pub struct InOption<P>(P);

impl<T, P: Own<T>> Own<Option<T>> for InOption<P> {
    type Owned = Option<P::Owned>;

    #[inline(always)]
    fn own(self, value: Option<T>) -> Self::Owned {
        value.map(|value| self.0.own(value))
    }

    #[inline(always)]
    fn assign(self, value: Option<T>, target: &mut Self::Owned) {
        match (value, target) {
            (Some(value), Some(target)) => self.0.assign(value, target),
            (value, target) => *target = self.own(value),
        }
    }
}

kind!(Sided, Keep, |parts| -> InEither<P0, P1> { InEither(parts.0, parts.1) });
shape!([A, B] &Tag<Either<A, B>> => Sided; A B () () () () () () () () () ());

#[derive(Clone, Copy)]
pub struct InEither<P, Q>(P, Q);

impl<A, B, P: Own<A>, Q: Own<B>> Own<Either<A, B>> for InEither<P, Q> {
    type Owned = Either<P::Owned, Q::Owned>;

    #[inline(always)]
    fn own(self, value: Either<A, B>) -> Self::Owned {
        match value {
            Either::Left(left) => Either::Left(self.0.own(left)),
            Either::Right(right) => Either::Right(self.1.own(right)),
        }
    }
}

macro_rules! tuple {
    ($kind:ident; $($T:ident $P:ident $index:tt),*; $($padding:tt)*) => {
        kind!($kind, Keep, |parts| -> ($($P,)*) { ($(parts.$index,)*) });
        shape!([$($T),*] &Tag<($($T,)*)> => $kind; $($T)* $($padding)*);

        impl<$($T, $P: Own<$T>),*> Own<($($T,)*)> for ($($P,)*) {
            type Owned = ($($P::Owned,)*);

            #[inline(always)]
            fn own(self, value: ($($T,)*)) -> Self::Owned {
                ($(self.$index.own(value.$index),)*)
            }

            #[inline(always)]
            fn assign(self, value: ($($T,)*), target: &mut Self::Owned) {
                $(self.$index.assign(value.$index, &mut target.$index);)*
            }
        }
    };
}

tuple!(Tuple1; T0 P0 0; () () () () () () () () () () ());
tuple!(Tuple2; T0 P0 0, T1 P1 1; () () () () () () () () () ());
tuple!(Tuple3; T0 P0 0, T1 P1 1, T2 P2 2; () () () () () () () () ());
tuple!(Tuple4; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3; () () () () () () () ());
tuple!(Tuple5; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4; () () () () () () ());
tuple!(Tuple6; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5; () () () () () ());
tuple!(Tuple7; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6; () () () () ());
tuple!(Tuple8; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6, T7 P7 7; () () () ());
tuple!(Tuple9; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6, T7 P7 7, T8 P8 8; () () ());
tuple!(Tuple10; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6, T7 P7 7, T8 P8 8, T9 P9 9; () ());
tuple!(Tuple11; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6, T7 P7 7, T8 P8 8, T9 P9 9, T10 P10 10; ());
tuple!(Tuple12; T0 P0 0, T1 P1 1, T2 P2 2, T3 P3 3, T4 P4 4, T5 P5 5, T6 P6 6, T7 P7 7, T8 P8 8, T9 P9 9, T10 P10 10, T11 P11 11;);

/// The [`Own`] for the type that a [`Tag`] names, looking one level deeper for each `+`.
#[doc(hidden)]
#[macro_export]
macro_rules! __owning {
    (@parts $tag:expr; $deeper:tt $($index:tt)*) => {{
        let (kind, parts) = (&&&&$tag).dataflow_shape();
        kind.join(($($crate::__owning!(parts.$index; $deeper),)*))
    }};
    ($tag:expr; []) => {
        (&&&&$tag).dataflow_shape().0.whole()
    };
    ($tag:expr; [+ $($deeper:tt)*]) => {
        $crate::__owning!(@parts $tag; [$($deeper)*] 0 1 2 3 4 5 6 7 8 9 10 11)
    };
    ($value:ident) => {{
        use $crate::wiring::Shape as _;
        $crate::__owning!($crate::wiring::Tag::of(&$value); [+ +])
    }};
}

/// The owned form of a value.
#[doc(hidden)]
#[macro_export]
macro_rules! __owned {
    ($value:expr) => {{
        let value = $value;
        $crate::wiring::Own::own($crate::__owning!(value), value)
    }};
}
