//! The types in the signatures.

use std::marker::PhantomData;

use super::options::words::{outer, yields};
use crate::Window;
use crate::wiring::mpsc;

/// A stream of records of type `T`. `K` is its [`Keying`], and `W` its [`Windowing`].
pub struct Stream<T, K = NoKey, W = NoWindow>(PhantomData<(T, K, W)>);

impl<T, K, W> Clone for Stream<T, K, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, K, W> Copy for Stream<T, K, W> {}

/// Whether a stream has a key, which decides the shape of an aggregate's results.
pub trait Keying {
    /// The key, or `()`.
    type Key;
    /// `(Key, V)`, or `V` with no key.
    type With<V>;
    /// `(Key, Window, V)`, or `(Window, V)` with no key.
    type WithWindow<V>;
}

/// The stream has no key.
pub struct NoKey;

impl Keying for NoKey {
    type Key = ();
    type With<V> = V;
    type WithWindow<V> = (Window, V);
}

/// The stream has a key of type `K`, from [`key_by`](super::steps::key_by).
pub struct Key<K>(PhantomData<K>);

impl<K> Keying for Key<K> {
    type Key = K;
    type With<V> = (K, V);
    type WithWindow<V> = (K, Window, V);
}

/// The windows that a stream is in, between [`window`](super::steps::window) and its aggregate.
pub trait Windowing {
    /// The record that an aggregate yields for the value `V`.
    type Result<K: Keying, V>;
}

/// With no window, an aggregate yields its result so far for every record: `V` or `(Key, V)`.
pub struct NoWindow;

impl Windowing for NoWindow {
    type Result<K: Keying, V> = K::With<V>;
}

/// Windows by event time. An aggregate yields `(Window, V)` or `(Key, Window, V)` for each.
pub struct TimeWindows;

impl Windowing for TimeWindows {
    type Result<K: Keying, V> = K::WithWindow<V>;
}

/// `count` and `all` windows. An aggregate yields `V` or `(Key, V)` for each.
pub struct UntimedWindows;

impl Windowing for UntimedWindows {
    type Result<K: Keying, V> = K::With<V>;
}

/// The receiver of a tokio `mpsc` channel of `T`, bounded or not.
pub trait Receiver<T> {}

impl<T> Receiver<T> for mpsc::Receiver<T> {}

impl<T> Receiver<T> for mpsc::UnboundedReceiver<T> {}

/// A word after [`outer =`](super::options::outer).
pub trait Outer {
    /// The left side of a result: `A`, or an `Option` of it.
    type Left<A>;
    /// The right side: `B`, or an `Option` of it.
    type Right<B>;
}

impl Outer for outer::neither {
    type Left<A> = A;
    type Right<B> = B;
}

impl Outer for outer::left {
    type Left<A> = A;
    type Right<B> = Option<B>;
}

impl Outer for outer::right {
    type Left<A> = Option<A>;
    type Right<B> = B;
}

impl Outer for outer::both {
    type Left<A> = Option<A>;
    type Right<B> = Option<B>;
}

/// A word after [`yields =`](super::options::yields).
pub trait Yields {
    /// What `kafka` then yields.
    type Record<'batch>;
}

impl Yields for yields::text {
    type Record<'batch> = &'batch str;
}

impl Yields for yields::bytes {
    type Record<'batch> = &'batch [u8];
}

#[cfg(feature = "kafka")]
impl Yields for yields::messages {
    type Record<'batch> = crate::KafkaMessage<'batch>;
}
