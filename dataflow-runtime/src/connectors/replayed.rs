//! `iter` under `#![checkpoint]`. A resumed job skips as many values as it had read, which is right
//! only if they are the same ones. So the position holds a checksum of the first of them.

use std::any::type_name;
use std::hash::Hash;
use std::ops::{Range, RangeInclusive};
use std::task::{Context, Poll};

use serde::Serialize;

use super::checksum::{chained, checksum};
use super::sharing::SharingSource;
use super::values::{Given, Items, ValueSource, Values};

/// How many values the checksum covers.
const CHECKED: u64 = 1000;

const SAME_VALUES: &str = "`iter` must give the same values in the same order on each run";

pub struct Replayed<I: Iterator> {
    items: Items<I>,
    /// `None` for values that can be neither serialized nor hashed.
    checksum_of: Option<fn(&I::Item) -> u32>,
    checksum: u32,
    checked: u64,
}

impl<I: Iterator> Replayed<I> {
    fn source(source: Iter<I>, checksum_of: Option<fn(&I::Item) -> u32>) -> ValueSource<Self> {
        ValueSource(source.0.map(|items| Self { items, checksum_of, checksum: 0, checked: 0 }))
    }

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        let item = self.items.0.next()?;
        if self.checked < CHECKED {
            std::hint::cold_path();
            self.checksum = chained(self.checksum, self.checksum_of.map_or(0, |of| of(&item)));
            self.checked += 1;
        }
        Some(item)
    }
}

/// Whether an iterator's type has one over a hash table in it. Its items may be such tables.
fn walks_hash_table(type_name: &str) -> bool {
    ["::hash::map::", "::hash::set::", "hashbrown::map::", "hashbrown::set::"]
        .iter()
        .any(|module| type_name.split(module).skip(1).any(|name| !name.starts_with("Hash")))
}

impl<I: Iterator + Send> Values for Replayed<I> {
    type Item = I::Item;

    #[inline(always)]
    fn poll_next(&mut self, _: &mut Context<'_>) -> Poll<Option<I::Item>> {
        Poll::Ready(self.next())
    }

    fn checksum(&self) -> Option<u32> {
        self.checksum_of.map(|_| self.checksum)
    }

    /// It skips here, so that a refusal comes before any output is touched.
    fn check_replay(&mut self, given: Option<Given>) -> Result<(), String> {
        if walks_hash_table(type_name::<I>()) {
            return Err(format!(
                "{SAME_VALUES}, and a hash table does not. Sort them into a `Vec`, or use a \
                 `BTreeMap` or a `BTreeSet`"
            ));
        }
        let count = given.map_or(0, Given::count);
        let has_enough = (0..count.min(CHECKED)).all(|_| self.next().is_some())
            && (count <= CHECKED || self.items.0.nth((count - CHECKED - 1) as usize).is_some());
        match (given, self.checksum()) {
            _ if !has_enough => {
                Err(format!("{SAME_VALUES}, but it now has fewer than the {count} that were read"))
            }
            (Some(Given::Checked { checksum, .. }), Some(now)) if checksum != now => Err(format!(
                "{SAME_VALUES}, but its first {} are not those that were read, as when they come \
                 from a `HashMap` or a `HashSet`",
                self.checked
            )),
            _ => Ok(()),
        }
    }

    fn may_block(&self) -> bool {
        self.items.may_block()
    }
}

type Iter<I> = ValueSource<Items<I>>;

/// Picks the way to check an iterator by its type, through method resolution.
pub trait Replaying<S> {
    /// The source that the job gets.
    type Checked;

    /// Makes that.
    fn dataflow_replay(&self, source: S) -> Self::Checked;
}

/// A range is always the same, and workers share it faster as it is.
macro_rules! unchecked {
    ($($range:ident),*) => {$(
        impl<T> Replaying<Iter<$range<T>>> for &&&SharingSource<Iter<$range<T>>> {
            type Checked = Iter<$range<T>>;

            fn dataflow_replay(&self, source: Self::Checked) -> Self::Checked {
                source
            }
        }
    )*};
}
unchecked!(Range, RangeInclusive);

impl<I: Iterator<Item: Serialize>> Replaying<Iter<I>> for &&SharingSource<Iter<I>> {
    type Checked = ValueSource<Replayed<I>>;

    fn dataflow_replay(&self, source: Iter<I>) -> Self::Checked {
        Replayed::source(source, Some(checksum))
    }
}

impl<I: Iterator<Item: Hash>> Replaying<Iter<I>> for &SharingSource<Iter<I>> {
    type Checked = ValueSource<Replayed<I>>;

    fn dataflow_replay(&self, source: Iter<I>) -> Self::Checked {
        let hashed = |item: &I::Item| {
            let mut hasher = crc32fast::Hasher::new();
            item.hash(&mut hasher);
            hasher.finalize()
        };
        Replayed::source(source, Some(hashed))
    }
}

impl<I: Iterator> Replaying<Iter<I>> for SharingSource<Iter<I>> {
    type Checked = ValueSource<Replayed<I>>;

    fn dataflow_replay(&self, source: Iter<I>) -> Self::Checked {
        Replayed::source(source, None)
    }
}

/// An `iter`, in the form in which a resumed job can check it.
#[doc(hidden)]
#[macro_export]
macro_rules! __replayed {
    ($source:expr) => {
        match $source {
            source => {
                use $crate::wiring::Replaying as _;
                (&&&&$crate::wiring::SharingSource::of(&source)).dataflow_replay(source)
            }
        }
    };
}
