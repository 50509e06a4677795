//! How one step's state is described, saved and restored, all by one list of its parts.

use std::fmt::Display;
use std::hash::Hash;

use dataflow_core::{Error, ErrorKind};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::archive::Origins;
use super::shape::{NEEDS_NAMES, shape_of};
use super::{Archive, Holding, Key, Part, Plain, Text, owner};
use crate::protocol::{Batch, Call, Flow, NoKey, Task};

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
    /// Shows each of its parts to `visitor`, always in the same order. To restore, this is called
    /// once for each worker that saved some.
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome;
}

/// Describes, saves or restores the state of each step that the job's closure shows it.
pub struct StateAccess<'b>(&'b Archive, &'b Task<'b>);

impl Call<'_> {
    /// Set if this call is only for a checkpoint.
    #[inline]
    pub fn archive(&self) -> Option<StateAccess<'_>> {
        let Batch::Snapshot(archive) = self.batch else { return None };
        Some(StateAccess(archive.downcast_ref()?, self.task))
    }
}

impl StateAccess<'_> {
    /// Takes the state of one node.
    #[inline(never)]
    pub fn keep(&self, node: usize, state: &mut impl Persist) -> Flow {
        let Archive { holdings, origins, saved, steps, parts } = self.0;
        let share = match holdings[node] {
            Holding::Nothing => return Ok(()),
            Holding::Whole => None,
            Holding::Share(index, workers) => Some((index, workers)),
        };
        let outcome = match (origins.stateful.binary_search(&node), saved) {
            (Err(_), _) => {
                let mut parts = Vec::new();
                let described = state.persist(&mut StateVisitor {
                    mode: Mode::Describe(&mut parts),
                    origins,
                    share,
                });
                parts.dedup();
                let shape = parts.join(", ");
                // Such a state could be saved, but never restored.
                let is_readable = !shape.contains(NEEDS_NAMES);
                steps.borrow_mut().push((node, shape));
                if is_readable { described } else { Err("its type cannot be read back".to_owned()) }
            }
            (Ok(step), None) => {
                let mut parts = parts.borrow_mut();
                let bytes = &mut parts.push_mut(Part { step, bytes: Vec::new() }).bytes;
                state.persist(&mut StateVisitor { mode: Mode::Save(bytes), origins, share })
            }
            (Ok(step), Some(saved)) => {
                saved.iter().filter(|part| part.step == step).try_for_each(|part| {
                    let mut visitor =
                        StateVisitor { mode: Mode::Restore(&part.bytes), origins, share };
                    state.persist(&mut visitor)?;
                    let is_used_up = matches!(visitor.mode, Mode::Restore([]));
                    is_used_up.then_some(()).ok_or_else(|| "it reads back differently".to_owned())
                })
            }
        };
        outcome.map_err(|cause| {
            let verb = if saved.is_some() { "restore" } else { "save" };
            let message = format!(
                "cannot {verb} this step's state ({cause}). Its encoding has no field names, so \
                 serde's `untagged`, `tag`, `flatten` and `skip_serializing_if` cannot be used"
            );
            self.1.fail(node, Error::new(ErrorKind::Checkpoint, message).private())
        })
    }
}

/// Where a step's state goes to, or comes from.
pub struct StateVisitor<'s> {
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

impl StateVisitor<'_> {
    /// An argument of the step, on which the meaning of its state depends.
    pub(crate) fn setting(&mut self, text: impl Display) {
        if let Mode::Describe(parts) = &mut self.mode {
            parts.push(text.to_string());
        }
    }

    pub(crate) fn is_restoring(&self) -> bool {
        matches!(self.mode, Mode::Restore(_))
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
        self.restore_each(|visitor, (key, entry): (K, E)| {
            if visitor.share.is_none_or(|(index, workers)| owner(key.route(), workers) == index) {
                restore(visitor, key, entry);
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
    /// so any origin will do for it.
    pub(crate) fn origin_saver(&self) -> impl Fn(usize) -> usize + use<> {
        let Origins { stateful, nodes, lasting } = self.origins.clone();
        move |origin| match origin.checked_sub(nodes) {
            Some(input) if lasting.get(input) == Some(&true) => stateful.len() + input,
            Some(_) => 0,
            None => stateful.binary_search(&origin).unwrap_or_default(),
        }
    }

    pub(crate) fn restored_origin(&self, saved: usize) -> usize {
        let Origins { stateful, nodes, .. } = self.origins;
        stateful.get(saved).copied().unwrap_or_else(|| nodes + saved - stateful.len())
    }

    #[inline]
    fn put(&mut self, _value: &impl Serialize) -> Outcome {
        match &mut self.mode {
            #[cfg(feature = "checkpoint")]
            Mode::Save(bytes) => {
                postcard::to_io(_value, bytes).map(drop).map_err(|error| error.to_string())
            }
            _ => Ok(()),
        }
    }

    /// `None` unless restoring.
    #[inline]
    fn take<T: DeserializeOwned>(&mut self) -> Result<Option<T>, String> {
        match &mut self.mode {
            #[cfg(feature = "checkpoint")]
            Mode::Restore(bytes) => {
                let value;
                (value, *bytes) =
                    postcard::take_from_bytes(bytes).map_err(|error| error.to_string())?;
                Ok(Some(value))
            }
            _ => Ok(None),
        }
    }
}
