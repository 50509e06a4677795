//! Lets an operator act by the traits that a user's type happens to have.
//!
//! Only method resolution in the expansion can tell those (see [`super::owning`]), and only once
//! the type is known, which may take a later step. So the operator is declared with a [`Choice`]
//! whose answer rustc has yet to infer, and a macro gives the answer after the last declaration.

use std::marker::PhantomData;

use super::Tag;

/// Says that values of type `T` are handled in the way `W`.
pub struct Choice<T, W>(PhantomData<fn(T) -> (T, W)>);

/// One choice, or a tuple of them, that has not been made.
#[inline(always)]
pub fn undecided<C: Default>() -> C {
    C::default()
}

impl<T, W> Choice<T, W> {
    /// What to look the way up on.
    #[inline(always)]
    pub fn tag(self) -> Tag<T> {
        Tag::default()
    }

    /// Makes the choice.
    #[inline(always)]
    pub fn is(self, _way: W) {}
}

impl<T, W> Default for Choice<T, W> {
    #[inline(always)]
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T, W> Clone for Choice<T, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, W> Copy for Choice<T, W> {}
