//! Picks the type of a union by its first three inputs, so that an error blames the odd one.

use std::ops::Deref;

use crate::protocol::Stream;

/// Its method `winner` is the one below if the second and third input agree. If they do not,
/// method resolution goes on to that of [`First`].
pub struct Majority<A, B, C, K>(First<A, K>, Stream<(B, C)>);

/// The first input.
pub struct First<A, K>(Stream<A, K>);

impl<A, K> Stream<A, K> {
    /// Compares this, the first input of a union, with the next two.
    #[inline(always)]
    pub fn majority<B, C, L, M>(self, _: Stream<B, L>, _: Stream<C, M>) -> Majority<A, B, C, K> {
        Majority(First(self), Stream::new())
    }
}

impl<A, T, K> Majority<A, T, T, K> {
    /// A stream of the second and third input's records, with the first one's key.
    #[inline(always)]
    pub fn winner(&self) -> Stream<T, K> {
        Stream::new()
    }
}

impl<A, B, C, K> Deref for Majority<A, B, C, K> {
    type Target = First<A, K>;

    #[inline(always)]
    fn deref(&self) -> &First<A, K> {
        &self.0
    }
}

impl<A, K> First<A, K> {
    /// The first input.
    #[inline(always)]
    pub fn winner(&self) -> Stream<A, K> {
        self.0
    }
}
