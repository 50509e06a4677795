//! Gives a batch or a writer its type back inside the job's closure.
//!
//! Workers are compiled once, so they hold these as trait objects. `Any` cannot undo that, since
//! `iter(&items)` and the like borrow. Instead each is wrapped with the number of a [`TypeKey`],
//! and no two keys with one number differ in their type, lifetimes included.
#![allow(unsafe_code, reason = "`Any` is only for types that borrow nothing")]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering};

use dataflow_core::Lines;

/// Stands for the type `T`, in which it is invariant.
pub struct TypeKey<T>(u64, PhantomData<fn(T) -> T>);

/// A value with the number of its type's key.
pub(crate) struct Keyed<T> {
    number: u64,
    value: T,
}

/// A [`Keyed`] of any type.
///
/// # Safety
///
/// Only `Keyed` may implement it.
pub(crate) unsafe trait Erased {
    fn key_number(&self) -> u64;
}

// SAFETY: it is `Keyed`.
unsafe impl<T> Erased for Keyed<T> {
    #[inline]
    fn key_number(&self) -> u64 {
        self.number
    }
}

impl<T> Keyed<T> {
    pub fn value(&self) -> &T {
        &self.value
    }

    pub fn value_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl TypeKey<Lines> {
    /// The built-in sources of lines share a key, so that they can share their code too.
    pub(crate) const LINES: Self = Self(0, PhantomData);
}

impl<T> TypeKey<T> {
    pub(crate) fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed), PhantomData)
    }

    pub(crate) fn number(self) -> u64 {
        self.0
    }

    pub(crate) fn wrap(self, value: T) -> Keyed<T> {
        Keyed { number: self.0, value }
    }

    /// The value, if this key has wrapped it.
    #[inline]
    pub(crate) fn get<E: Erased + ?Sized>(self, erased: &E) -> Option<&T> {
        // SAFETY: it is a `Keyed`, and only a key for `T` has this number.
        (erased.key_number() == self.0)
            .then(|| unsafe { &(*std::ptr::from_ref(erased).cast::<Keyed<T>>()).value })
    }

    pub(crate) fn get_mut<E: Erased + ?Sized>(self, erased: &mut E) -> Option<&mut T> {
        // SAFETY: as in `get`.
        (erased.key_number() == self.0)
            .then(|| unsafe { &mut (*std::ptr::from_mut(erased).cast::<Keyed<T>>()).value })
    }
}

impl<T> Clone for TypeKey<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for TypeKey<T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_key_finds_a_value() {
        let text = String::from("borrowed");
        let (own, other, number) =
            (TypeKey::unique(), TypeKey::<&str>::unique(), TypeKey::unique());
        let erased: [Box<dyn Erased>; 2] = [Box::new(own.wrap(&*text)), Box::new(number.wrap(7u8))];
        assert_eq!(erased.each_ref().map(|it| own.get(&**it)), [Some(&"borrowed"), None]);
        assert_eq!(erased.each_ref().map(|it| other.get(&**it)), [None, None]);
        assert_eq!(erased.each_ref().map(|it| number.get(&**it)), [None, Some(&7)]);
    }
}
