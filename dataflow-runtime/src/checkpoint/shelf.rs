//! How one step's state is described, saved and restored, all by one list of its parts.

use std::fmt::Display;
use std::hash::Hash;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shape::shape_of;
use crate::keys::{Key, NoKey, Plain, Text, owner};

/// An error is what is wrong with the bytes, or with a type's serde.
pub(crate) type Outcome = Result<(), String>;

/// What a checkpoint can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved in a checkpoint: it lacks `Serialize` or `Deserialize`",
    label = "this step keeps such values from one batch to the next",
    note = "add `#[derive(serde::Serialize, serde::Deserialize)]`, and let it own its fields"
)]
pub trait Saved: Serialize + DeserializeOwned {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned> Saved for T {}

/// A key that a checkpoint can hold. There is an impl for each form in which keys are stored, so
/// that an error names the user's type.
pub trait SavedKey: Key + Saved {}

impl SavedKey for NoKey {}
impl SavedKey for Text {}
impl<O: Hash + Eq + Clone + Saved> SavedKey for Plain<O> {}

/// State that lasts through a restart.
pub trait Persist {
    /// Shows each of its parts to `shelf`, always in the same order. To restore, this is called
    /// once for each worker that saved some.
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome;
}

/// The state of a sink in a parallel job, which only the leader has.
impl<P: Persist> Persist for Option<P> {
    fn persist(&mut self, shelf: &mut Shelf<'_>) -> Outcome {
        self.as_mut().map_or(Ok(()), |state| state.persist(shelf))
    }
}

/// Where a step's state goes to, or comes from.
pub struct Shelf<'s> {
    pub(super) mode: Mode<'s>,
    pub(super) origins: &'s Origins,
    /// This worker's index and the number of workers, if it is to restore only its own keys.
    pub(super) share: Option<(usize, usize)>,
}

pub(super) enum Mode<'s> {
    Describe(&'s mut Vec<String>),
    Save(&'s mut Vec<u8>),
    Restore(&'s [u8]),
}

/// Numbers origins so that adding a stateless step changes nothing: steps that have state come
/// first, in order, and then the inputs.
#[derive(Clone, Default)]
pub(super) struct Origins {
    pub stateful: Vec<usize>,
    pub nodes: usize,
    pub inputs: usize,
}

impl Shelf<'_> {
    /// An argument of the step, on which the meaning of its state depends.
    pub(crate) fn setting(&mut self, text: impl Display) {
        if let Mode::Describe(parts) = &mut self.mode {
            parts.push(text.to_string());
        }
    }

    /// Names a type that the user has chosen.
    pub(crate) fn holds<T: Saved>(&mut self, what: &str) {
        if let Mode::Describe(parts) = &mut self.mode {
            parts.push(format!("{what} {}", shape_of::<T>()));
        }
    }

    /// A value that one worker has.
    pub(crate) fn value<T: Saved>(&mut self, value: &mut T) -> Outcome {
        self.put(&*value)?;
        self.take()?.into_iter().for_each(|saved| *value = saved);
        Ok(())
    }

    /// A value that only grows, of which each worker may have its own.
    pub(crate) fn highest<T: Saved + Ord + Copy>(&mut self, value: &mut T) -> Outcome {
        let before = *value;
        self.value(value).map(|()| *value = before.max(*value))
    }

    /// Saves a list. [`Self::restore_each`] must follow, with the same entries in owned form.
    pub(crate) fn save_each<E: Serialize>(
        &mut self,
        entries: impl IntoIterator<Item = E>,
    ) -> Outcome {
        if matches!(self.mode, Mode::Save(_)) {
            entries.into_iter().try_for_each(|entry| self.put(&Some(entry)))?;
        }
        self.put(&None::<E>)
    }

    pub(crate) fn restore_each<E: DeserializeOwned>(
        &mut self,
        mut restore: impl FnMut(&Self, E),
    ) -> Outcome {
        while let Some(Some(entry)) = self.take()? {
            restore(self, entry);
        }
        Ok(())
    }

    /// As [`Self::restore_each`], for entries that start with a key. It skips other workers' keys.
    pub(crate) fn restore_keyed<K: SavedKey, E: DeserializeOwned>(
        &mut self,
        mut restore: impl FnMut(&Self, K, E),
    ) -> Outcome {
        self.holds::<K>("keys");
        self.restore_each(|shelf, (key, entry): (K, E)| {
            if shelf.share.is_none_or(|(index, workers)| owner(key.route(), workers) == index) {
                restore(shelf, key, entry);
            }
        })
    }

    /// Last parts of a state, which a checkpoint of this format need not have.
    pub(crate) fn optional(&mut self, parts: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        if matches!(self.mode, Mode::Describe(_) | Mode::Restore([])) {
            Ok(())
        } else {
            parts(self)
        }
    }

    /// What turns an origin into its saved number. A `listen` client is gone after a restart,
    /// so any lane will do for it.
    pub(crate) fn origin_saver(&self) -> impl Fn(usize) -> usize + use<> {
        let Origins { stateful, nodes, inputs } = self.origins.clone();
        move |origin| match origin.checked_sub(nodes) {
            Some(input) if input < inputs => stateful.len() + input,
            Some(_) => 0,
            None => stateful.binary_search(&origin).unwrap_or_default(),
        }
    }

    pub(crate) fn restored_origin(&self, saved: usize) -> usize {
        let Origins { stateful, nodes, .. } = self.origins;
        stateful.get(saved).copied().unwrap_or_else(|| nodes + saved - stateful.len())
    }

    #[inline]
    fn put(&mut self, value: &impl Serialize) -> Outcome {
        let Mode::Save(bytes) = &mut self.mode else { return Ok(()) };
        postcard::to_io(value, bytes).map(drop).map_err(|error| error.to_string())
    }

    /// `None` unless restoring.
    #[inline]
    fn take<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        let Mode::Restore(bytes) = &mut self.mode else { return Ok(None) };
        let value;
        (value, *bytes) = postcard::take_from_bytes(bytes).map_err(|error| error.to_string())?;
        Ok(Some(value))
    }
}
