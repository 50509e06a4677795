//! Restores one table from the rows of a checkpoint.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::backend::Meter;
use super::codec::{Codec, Migration};
use super::{Address, Backend, Format1State, Groups, Items, Merge, Outcome, Routed, group_of};
use crate::cbor::{self, Encoder};

/// Reads the rows of a table that are in some key groups.
pub(crate) type ReadRows = Box<dyn FnOnce(Groups) -> io::Result<Merge>>;

/// What a checkpoint has of one step.
#[derive(Default)]
pub(crate) struct SavedState {
    /// The values that each worker had.
    pub values: Vec<Vec<u8>>,
    pub tables: HashMap<String, ReadRows>,
    pub format_1: Option<Format1State>,
}

/// Why state cannot be saved or restored.
pub enum Cause {
    /// It does not fit the step's types.
    Type(String),
    /// The same, in format 1, which has no names by which types could differ.
    Format1(String),
    /// A key has another hash than it was saved with, and now belongs to another worker.
    Regrouped,
    Io(io::Error),
}

impl Cause {
    pub(super) fn same_key() -> Self {
        Self::Type("two of its keys are now the same".into())
    }

    pub(super) fn other_key() -> Self {
        Self::Type("it has gained or lost its key".into())
    }
}

impl From<cbor::Error> for Cause {
    fn from(error: cbor::Error) -> Self {
        Self::Type(error.to_string())
    }
}

/// A table at the start of a run.
pub(crate) struct Opening<'a> {
    pub(super) backend: &'a Arc<Backend>,
    pub(super) node: usize,
    pub(super) groups: Groups,
    pub(super) rows: Option<ReadRows>,
    pub(super) migration: Option<Migration<'a>>,
}

pub(crate) struct Restored<K, V> {
    /// The time and number in its address.
    pub at: (i64, i64),
    pub key: K,
    pub value: V,
    pub arrival: u64,
    /// Whether the next checkpoint must save it anew.
    pub has_changed: bool,
}

impl Opening<'_> {
    pub(super) fn meter(&self) -> Arc<Meter> {
        Meter::new(self.backend, self.node)
    }

    /// Gives `insert` each entry. One whose key has another hash or encoding than it was saved
    /// with gets a new address, and `remove_row` is given the old one.
    pub(super) fn restore<K: Routed, V>(
        self,
        codec: Codec<K, V>,
        has_arrivals: bool,
        mut remove_row: impl FnMut(&[u8]),
        mut insert: impl FnMut(Restored<K, V>) -> Outcome,
    ) -> Outcome {
        let Some(read) = self.rows else { return Ok(()) };
        let (mut rows, mut encoder) = (read(self.groups).map_err(Cause::Io)?, Encoder::default());
        while let Some((address, bytes)) = rows.first() {
            if !bytes.is_empty() {
                let Address { time, number, key, .. } = Address::parse(address)?;
                let in_key = |cause| Cause::Type(format!("in a key, {cause}"));
                let (key, at) = ((codec.read_key)(key).map_err(in_key)?, (time, number));
                let mut items = Items::new(bytes, &self.backend.origins);
                items.migration = self.migration;
                let arrival = if has_arrivals { items.next()? } else { 0 };
                let value = (codec.read_value)(&key, &mut items)?;

                let route = key.route();
                encoder.clear();
                Address::start(&mut encoder, route, at);
                (codec.write_key)(&key, &mut encoder)?;
                let has_moved = encoder.bytes != address;
                if has_moved {
                    self.groups.contains(group_of(route)).then_some(()).ok_or(Cause::Regrouped)?;
                    remove_row(address);
                }
                let has_changed = has_moved || items.has_migrated;
                insert(Restored { at, key, value, arrival, has_changed })?;
            }
            rows.advance().map_err(Cause::Io)?;
        }
        Ok(())
    }
}
