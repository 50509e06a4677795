//! Keys.
//!
//! `key_by` writes each record's key into a reused [`Slot`], in its owned form. Later steps see a
//! reference to it, and copy it only to add it to a [`Table`](super::Table). So a look-up allocates nothing.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::long::Long;
use super::{Text, route_of};
use crate::protocol::{NoKey, Own, Tag};
use crate::sys::hints::prefetch;
use crate::text::BatchText;
use crate::time::Window;

/// The form in which a key is stored, and how it appears in results.
pub trait Key: Hash + Eq + Clone {
    /// What users see.
    type Owned;
    /// `(K, V)`, or `V` with no key.
    type With<V>;
    /// `(K, Window, V)`, or `(Window, V)` with no key.
    type WithWindow<V>;
    /// The one key of a stream that has none.
    const ABSENT: Option<Self> = None;

    /// See [`Routed::route`].
    #[inline(always)]
    fn stable_hash(&self) -> u64 {
        route_of(self)
    }

    /// See [`Routed::known_owned_bytes`].
    fn owned_bytes(&self) -> Option<usize> {
        None
    }

    /// Whether it is known to keep its contents elsewhere in memory.
    #[inline(always)]
    fn is_long(&self) -> bool {
        false
    }

    /// How many pointers lead to its contents, one after another, as far as that is known.
    #[inline(always)]
    fn indirections(&self) -> usize {
        std::mem::needs_drop::<Self>().into()
    }

    /// Prefetches what the pointer of this level leads to. It reads what those before it lead to.
    #[inline(always)]
    fn prefetch(&self, _level: usize) {
        self.hash(&mut Prefetcher);
    }

    fn into_owned(self) -> Self::Owned;
    fn with<V>(self, value: V) -> Self::With<V>;
    fn with_window<V>(self, window: Window, value: V) -> Self::WithWindow<V>;
}

/// A key's `Hash` shows where its strings and lists are, without reading them.
struct Prefetcher;

impl Hasher for Prefetcher {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        prefetch(bytes);
    }

    fn finish(&self) -> u64 {
        0
    }
}

/// The key of a table that may be saved or spilled.
pub(crate) trait Routed: Hash + Eq + Clone {
    /// A hash that is the same in every process and release, which picks the key's group.
    fn route(&self) -> u64;

    /// Its place among keys that fire together, and in the store. The high bits of the route pick
    /// the worker, so they are rotated away: one worker's keys would all come before the next one's.
    #[inline(always)]
    fn place(&self) -> u64 {
        self.route().rotate_left(32)
    }

    /// The memory that it owns, if its encoding would give a wrong idea of that.
    fn known_owned_bytes(&self) -> Option<usize>;
}

impl<K: Key> Routed for K {
    #[inline(always)]
    fn route(&self) -> u64 {
        self.stable_hash()
    }

    fn known_owned_bytes(&self) -> Option<usize> {
        self.owned_bytes()
    }
}

/// A key and a time, for state that would be too large as one entry of its key.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct At<K>(pub K, pub i64);

impl<K: Key> Routed for At<K> {
    fn route(&self) -> u64 {
        self.0.route()
    }

    fn place(&self) -> u64 {
        route_of(&(self.0.route(), self.1))
    }

    fn known_owned_bytes(&self) -> Option<usize> {
        self.0.owned_bytes()
    }
}

impl Key for NoKey {
    type Owned = ();
    type With<V> = V;
    type WithWindow<V> = (Window, V);
    const ABSENT: Option<Self> = Some(Self);

    fn into_owned(self) {}

    #[inline(always)]
    fn with<V>(self, value: V) -> V {
        value
    }

    #[inline(always)]
    fn with_window<V>(self, window: Window, value: V) -> (Window, V) {
        (window, value)
    }
}

/// The parts of [`Key`] that all real keys share.
macro_rules! in_results {
    () => {
        type With<V> = (Self::Owned, V);
        type WithWindow<V> = (Self::Owned, Window, V);

        #[inline(always)]
        fn with<V>(self, value: V) -> Self::With<V> {
            (self.into_owned(), value)
        }

        #[inline(always)]
        fn with_window<V>(self, window: Window, value: V) -> Self::WithWindow<V> {
            (self.into_owned(), window, value)
        }
    };
}

impl Key for Text {
    type Owned = String;
    in_results!();

    #[inline(always)]
    fn stable_hash(&self) -> u64 {
        // A short key's bits are the words in which the hash takes its `str`.
        let short = || route_of(&(self.bits() << 1 >> 1, u8::MAX));
        self.long().map_or_else(short, |text| text.with_str(route_of))
    }

    fn owned_bytes(&self) -> Option<usize> {
        Some(self.long().map_or(0, |text| size_of::<Long>() + text.len()))
    }

    #[inline(always)]
    fn is_long(&self) -> bool {
        self.long().is_some()
    }

    #[inline(always)]
    fn indirections(&self) -> usize {
        self.long().map_or(0, |text| 1 + usize::from(!text.fits()))
    }

    #[inline(always)]
    fn prefetch(&self, level: usize) {
        match self.long() {
            Some(text) if level == 0 => prefetch(text),
            Some(text) => text.with_str(prefetch),
            None => {}
        }
    }

    #[inline]
    fn into_owned(self) -> String {
        self.into_string()
    }
}

/// Any key but a string.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Plain<O>(pub(super) O);

impl<O: Clone> Clone for Plain<O> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }

    #[inline(always)]
    fn clone_from(&mut self, source: &Self) {
        self.0.clone_from(&source.0);
    }
}

impl<O: Hash + Eq + Clone> Key for Plain<O> {
    type Owned = O;
    in_results!();

    #[inline(always)]
    fn into_owned(self) -> O {
        self.0
    }
}

/// Holds the key of the record that is on its way.
pub struct Slot<K>(Option<K>);

impl<K> Default for Slot<K> {
    fn default() -> Self {
        Self(None)
    }
}

/// Picks the form in which keys of the type that a [`Tag`] names are stored.
pub trait KeyKind {
    /// Has `store(value, own, slot)`.
    type Kind: Default;

    /// The form.
    #[inline(always)]
    fn dataflow_key(&self) -> Self::Kind {
        Default::default()
    }
}

#[derive(Default)]
pub struct AsPlain;

impl<T> KeyKind for Tag<T> {
    type Kind = AsPlain;
}

impl AsPlain {
    #[inline(always)]
    pub fn store<'s, T, O>(
        self,
        value: T,
        own: impl Own<T, Owned = O>,
        (slot, _): (&'s mut Slot<Plain<O>>, BatchText<'_>),
    ) -> &'s Plain<O> {
        match &mut slot.0 {
            Some(key) => {
                own.assign(value, &mut key.0);
                key
            }
            empty => empty.insert(Plain(own.own(value))),
        }
    }
}

#[derive(Default)]
pub struct AsText;

macro_rules! as_text {
    ($($text:ty),*) => {$(
        impl KeyKind for &Tag<$text> {
            type Kind = AsText;
        }
    )*};
}

as_text!(&str, &&str, String, &String, &&String);

impl AsText {
    #[inline(always)]
    pub fn store<'s, P>(
        self,
        value: impl AsRef<str>,
        _own: P,
        (slot, batch_text): (&'s mut Slot<Text>, BatchText<'_>),
    ) -> &'s Text {
        let key = slot.0.get_or_insert(Text::EMPTY);
        key.assign(value.as_ref(), batch_text);
        key
    }
}

/// The form in which to store a key, and the way to own it.
#[doc(hidden)]
#[macro_export]
macro_rules! __key {
    ($value:ident) => {{
        use $crate::wiring::KeyKind as _;
        ((&&$crate::wiring::Tag::of(&$value)).dataflow_key(), $crate::__owning!($value))
    }};
}
