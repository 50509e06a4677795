//! How one step's state is described, restored and saved, all by one list of its parts.

use std::fmt::Display;
use std::time::Instant;

use super::archive::{StepSnapshot, TableSnapshot};
use super::changelog::Sweep;
use super::codec::{check_same, unreadable};
use super::opening::{Opening, ReadRows};
use super::{Cause, Format1, Items, Origins, Saved, Upkeep};
use crate::cbor::{self, Decoder};

pub(crate) type Outcome<T = ()> = Result<T, Cause>;

/// State that lasts through a restart.
pub trait Persist {
    /// Shows each of its parts to `visitor`, always in the same order.
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome;

    /// Adds what one worker has saved in format 1. A step that is newer has nothing there.
    fn read_format_1(&mut self, _old: &mut Format1<'_>) -> Outcome {
        Ok(())
    }
}

/// State that has the user's own, which `migrate` converts.
pub trait Migrates: Persist {
    type State: Saved;
}

/// Where a step's state goes to, or comes from.
pub struct StateVisitor<'s> {
    pub(super) mode: Mode<'s>,
    pub(super) origins: &'s Origins,
}

pub(super) enum Mode<'s> {
    /// Gets the step's setting.
    Describe(&'s mut Option<String>),
    Open {
        /// The values of each worker that saved some.
        values: Vec<Items<'s>>,
        tables: std::collections::HashMap<String, ReadRows>,
        /// What the openings of all its tables have in common.
        opening: Opening<'s>,
    },
    Freeze(&'s mut StepSnapshot),
    Sweep(Instant, std::slice::IterMut<'s, TableSnapshot>),
    Weigh,
}

/// What a container is to do.
pub(crate) enum Visit<'a> {
    Open(Opening<'a>),
    Upkeep(Upkeep<'a>),
    Nothing,
}

impl<'s> StateVisitor<'s> {
    /// The arguments of the step on which the meaning of its state depends.
    pub(crate) fn setting(&mut self, text: impl Display) {
        if let Mode::Describe(setting) = &mut self.mode {
            **setting = Some(text.to_string());
        }
    }

    pub(crate) fn origins(&self) -> &'s Origins {
        self.origins
    }

    pub(crate) fn is_opening(&self) -> bool {
        matches!(self.mode, Mode::Open { .. })
    }

    /// Says that the step's values are worth keeping, even if its tables are empty.
    pub(crate) fn has_results(&mut self) {
        if let Mode::Freeze(snapshot) = &mut self.mode {
            snapshot.has_results = true;
        }
    }

    /// Saves a small value whole. To restore, `merge` gets that of each worker.
    pub(crate) fn values<T: Saved>(
        &mut self,
        save: impl FnOnce() -> T,
        mut merge: impl FnMut(T),
    ) -> Outcome {
        match &mut self.mode {
            Mode::Freeze(snapshot) => snapshot.values.put(&save())?,
            Mode::Open { values, .. } => {
                for items in values.iter_mut().filter(|items| !items.is_empty()) {
                    merge(items.next()?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A value that one worker has.
    pub(crate) fn value<T: Saved + Clone>(&mut self, value: &mut T) -> Outcome {
        let mut restored = None;
        self.values(|| value.clone(), |saved| restored = Some(saved))?;
        restored.into_iter().for_each(|saved| *value = saved);
        Ok(())
    }

    /// A value that only grows, of which each worker may have its own.
    pub(crate) fn highest<T: Saved + Ord + Copy>(&mut self, value: &mut T) -> Outcome {
        let own = *value;
        self.values(|| own, |saved| *value = saved.max(*value))
    }

    /// The user's state of a stream that has no key.
    pub(crate) fn state<S: Saved>(&mut self, state: &mut Option<S>) -> Outcome {
        match &mut self.mode {
            Mode::Freeze(snapshot) => {
                snapshot.values.put(&state.is_some())?;
                let Some(state) = state else { return Ok(()) };
                let bytes = cbor::to_vec(state)?;
                let again: S = Decoder::new(&bytes).next().map_err(unreadable)?;
                check_same(&bytes, &cbor::to_vec(&again)?)?;
                snapshot.values.bytes.extend(bytes);
                snapshot.has_results = true;
            }
            Mode::Open { values, .. } => {
                for items in values {
                    if items.next()? {
                        *state = Some(items.state()?);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A container whose entries are saved as rows. If it `has_arrivals`, each value starts with one.
    pub(crate) fn table(&mut self, name: &'static str, has_arrivals: bool) -> Visit<'_> {
        match &mut self.mode {
            Mode::Describe(_) => Visit::Nothing,
            Mode::Open { tables, opening, .. } => {
                Visit::Open(Opening { rows: tables.remove(name), ..*opening })
            }
            Mode::Freeze(snapshot) => {
                snapshot.tables.push(TableSnapshot { name, has_arrivals, changes: None });
                Visit::Upkeep(Upkeep::Freeze)
            }
            Mode::Sweep(deadline, tables) => match tables.next() {
                Some(TableSnapshot { changes: changes @ None, .. }) => {
                    Visit::Upkeep(Upkeep::Sweep(Sweep { deadline: *deadline, changes }))
                }
                _ => Visit::Nothing,
            },
            Mode::Weigh => Visit::Upkeep(Upkeep::Weigh),
        }
    }

    /// A container that is not saved, but may be spilled.
    pub(super) fn index(&mut self) -> Visit<'_> {
        match &self.mode {
            Mode::Open { opening, .. } => Visit::Open(Opening { rows: None, ..*opening }),
            Mode::Weigh => Visit::Upkeep(Upkeep::Weigh),
            _ => Visit::Nothing,
        }
    }
}

/// How many records `take` has still to take.
impl Persist for usize {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.setting(format_args!("a limit of {self}"));
        visitor.has_results();
        visitor.value(self)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.next().map(|left| *self = left)
    }
}

/// The latest time that `arrival_time` has given.
impl Persist for i64 {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        visitor.highest(self)
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.highest(self)
    }
}
