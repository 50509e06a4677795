//! The protocol between operators.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

/// The key of a stream that has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NoKey;

/// Stands for a stream of `T` keyed by `K` while the steps are declared.
///
/// It is covariant, so a stream of `&'static str` can join one that borrows from the batch.
pub struct Stream<T, K = NoKey>(PhantomData<fn() -> (T, K)>);

impl<T, K> Clone for Stream<T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, K> Copy for Stream<T, K> {}

impl<T, K> Stream<T, K> {
    pub(crate) const fn new() -> Self {
        Self(PhantomData)
    }

    /// Gives a closure the signature of this stream's consumer.
    #[inline(always)]
    pub fn segment<F: FnMut(T, Stamp<'_, K>) -> Flow>(self, segment: F) -> F {
        segment
    }

    /// Hides a segment's type, which keeps the compile time of a deep graph linear.
    #[inline(always)]
    pub fn opaque<'s>(
        self,
        segment: &'s mut (dyn Next<T, K> + 's),
    ) -> &'s mut (dyn Next<T, K> + 's) {
        segment
    }

    /// The same records without their key.
    pub fn unkeyed(self) -> Stream<T> {
        Stream::new()
    }
}

/// What travels beside a record. Whatever no step reads is optimised away.
pub struct Stamp<'k, K = NoKey> {
    pub(crate) key: &'k K,
    pub(crate) time: i64,
    /// The watermark of the record's own source just before it. Lateness is judged by this, so it
    /// does not depend on how inputs interleave.
    pub(crate) watermark: i64,
    /// The input, or the window or join, that the record comes from.
    pub(crate) origin: usize,
    /// The `timestamps` step that gave the watermark, if one did.
    pub(crate) clock: Option<usize>,
}

impl<K> Clone for Stamp<'_, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Stamp<'_, K> {}

impl Stamp<'static> {
    #[inline(always)]
    pub(crate) fn untimed(origin: usize) -> Self {
        Self { key: &NoKey, time: i64::MIN, watermark: i64::MIN, origin, clock: None }
    }

    /// The stamp of a result, which no later step finds late.
    #[inline(always)]
    pub(crate) fn on_time(time: i64, origin: usize) -> Self {
        Self { time, watermark: time.saturating_sub(1), ..Self::untimed(origin) }
    }
}

impl<'k, K> Stamp<'k, K> {
    /// The same stamp, by the proof that `K` is `L`.
    #[inline(always)]
    pub fn cast<L>(self, proof: fn(&K) -> &L) -> Stamp<'k, L> {
        self.with_key(proof(self.key))
    }

    #[inline(always)]
    pub(crate) fn with_key<L>(self, key: &L) -> Stamp<'_, L> {
        let Self { time, watermark, origin, clock, .. } = self;
        Stamp { key, time, watermark, origin, clock }
    }

    /// The same stamp without its key.
    #[inline(always)]
    pub fn unkeyed(self) -> Stamp<'static> {
        self.with_key(&NoKey)
    }
}

/// Whether more records may follow.
pub type Flow<T = ()> = Result<T, Halt>;

/// More records may follow. An expansion cannot say `Ok`, which a user may have redefined.
pub const GO_ON: Flow = Ok(());

/// Why no more records may follow.
#[derive(Clone, Copy, Debug)]
pub enum Halt {
    /// The job is over. If it failed, the task holds the error.
    Job,
    /// Every sink downstream is behind a satisfied `take`.
    Branch,
}

/// Whatever consumes a stream.
pub trait Next<T, K = NoKey>: FnMut(T, Stamp<'_, K>) -> Flow {}

impl<T, K, F: FnMut(T, Stamp<'_, K>) -> Flow> Next<T, K> for F {}

/// Lets the rest of the job go on when only a branch has halted.
#[inline(always)]
pub fn proceed(flow: Flow) -> Flow {
    match flow {
        Err(Halt::Branch) => Ok(()),
        flow => flow,
    }
}
