//! Chooses how the workers of a parallel job share a source of values.

use std::iter::Copied;
use std::ops::{Range, RangeInclusive};
use std::slice;

use super::eager::Eager;
use super::skipping::Skipping;
use super::values::{Items, ValueSource, Values};

/// Picks the way to share a source by its type, through method resolution.
pub trait Sharing<S> {
    /// The source that the job gets.
    type Shared;

    /// What makes that.
    fn dataflow_share(&self) -> fn(S) -> Self::Shared;
}

/// What [`Sharing`] is looked up on.
pub struct SharingSource<S>(std::marker::PhantomData<S>);

impl<S> SharingSource<S> {
    /// That of `source`'s type.
    pub fn of(_source: &S) -> Self {
        Self(std::marker::PhantomData)
    }
}

macro_rules! by_skipping {
    ($($items:ty),*) => {$(
        impl<'i, T> Sharing<ValueSource<Items<$items>>> for &&SharingSource<ValueSource<Items<$items>>> {
            type Shared = Skipping<$items>;

            fn dataflow_share(&self) -> fn(ValueSource<Items<$items>>) -> Skipping<$items> {
                |source| Skipping::new(source.0.expect("it has not been opened").0)
            }
        }
    )*};
}
by_skipping!(Range<T>, RangeInclusive<T>, slice::Iter<'i, T>, Copied<slice::Iter<'i, T>>);

impl<V: Values<Item: Send>> Sharing<ValueSource<V>> for &SharingSource<ValueSource<V>> {
    type Shared = Eager<ValueSource<V>>;

    fn dataflow_share(&self) -> fn(ValueSource<V>) -> Self::Shared {
        Eager
    }
}

/// Records that cannot leave their thread are all read by worker 0.
impl<S> Sharing<S> for SharingSource<S> {
    type Shared = S;

    fn dataflow_share(&self) -> fn(S) -> S {
        |source| source
    }
}

/// A source with lazy batches, in the form in which workers can share it.
#[doc(hidden)]
#[macro_export]
macro_rules! __shared {
    ($source:expr) => {{
        use $crate::wiring::Sharing as _;
        let source = $source;
        (&&&$crate::wiring::SharingSource::of(&source)).dataflow_share()(source)
    }};
}
