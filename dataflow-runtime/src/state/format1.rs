//! Reads state in checkpoint format 1: postcard, which has no names, with each list's entries as
//! `Some` and its end as `None`. A text described each step's types, and they must still fit it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shape::shape_of;
use super::{Cause, Groups, Origins, Outcome, Routed, Saved, SavedKey, group_of};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Format1State {
    /// The step's setting and types, such as `no window, state u64, keys str`.
    pub description: String,
    /// What each worker has saved.
    pub parts: Vec<Vec<u8>>,
}

/// One worker's part.
pub struct Format1<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) description: &'a str,
    pub(super) groups: Groups,
    pub(super) origins: &'a Origins,
}

impl<'a> Format1<'a> {
    /// Fails unless `what` was saved with the type `T`.
    pub(crate) fn holds<T: Saved>(&self, what: &str) -> Outcome {
        let (then, now) = (self.description, format!("{what} {}", shape_of::<T>()));
        match format!(", {then}, ").contains(&format!(", {now}, ")) {
            true => Ok(()),
            false => Err(Cause::Format1(format!("it was saved with {then}; now it has {now}"))),
        }
    }

    pub(crate) fn next<T: DeserializeOwned>(&mut self) -> Outcome<T> {
        #[cfg(feature = "checkpoint")]
        if let Ok((value, rest)) = postcard::take_from_bytes(self.bytes) {
            self.bytes = rest;
            return Ok(value);
        }
        Err(Cause::Format1("it reads back differently".into()))
    }

    pub(crate) fn highest<T: DeserializeOwned + Ord + Copy>(&mut self, value: &mut T) -> Outcome {
        self.next().map(|saved: T| *value = saved.max(*value))
    }

    pub(crate) fn each<E: DeserializeOwned>(&mut self, mut restore: impl FnMut(E)) -> Outcome {
        while let Some(entry) = self.next()? {
            restore(entry);
        }
        Ok(())
    }

    /// As [`Self::each`], for entries that start with a key. It skips other workers' keys.
    pub(crate) fn keyed<K: SavedKey, E: DeserializeOwned>(
        &mut self,
        mut restore: impl FnMut(K, E),
    ) -> Outcome {
        self.holds::<K>("keys")?;
        let groups = self.groups;
        self.each(|(key, entry): (K, E)| {
            if groups.contains(group_of(key.route())) {
                restore(key, entry);
            }
        })
    }

    /// What turns a saved number into its origin. For one that is gone, any will do.
    pub(crate) fn origins(&self) -> impl Fn(u64) -> usize + use<'a> {
        let origins = self.origins;
        |number| origins.origin_of(number).unwrap_or_default()
    }

    pub(crate) fn origin_of(&self, number: u64) -> Option<usize> {
        self.origins.origin_of(number)
    }
}
