//! How the keys and values of a table are encoded.

use std::collections::HashMap;
use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::changes::Verify;
use super::{Address, At, Key, Plain, Routed, Text, group_of};
use crate::cbor::{Decoder, Encoder, Error, Result};
use crate::protocol::NoKey;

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

/// The key of a table that is saved.
pub(crate) trait TableKey: Routed + Saved {}

impl<K: SavedKey> TableKey for K {}
impl<K: SavedKey> TableKey for At<K> {}

/// The numbers by which saved state knows origins. They last through changes to the job.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Origins {
    numbers: HashMap<usize, u64>,
    origins: HashMap<u64, usize>,
    /// Any other origin has its index plus this.
    first_new: u64,
}

impl Origins {
    pub fn starting_at(first_new: u64) -> Self {
        Self { first_new, ..Self::default() }
    }

    /// Gives `origin` the number that it had in an earlier run.
    pub fn keep(&mut self, origin: usize, number: u64) {
        self.numbers.insert(origin, number);
        self.origins.insert(number, origin);
    }

    pub fn number_of(&self, origin: usize) -> u64 {
        self.numbers.get(&origin).copied().unwrap_or(self.first_new + origin as u64)
    }

    /// `None` if the job no longer has it.
    pub fn origin_of(&self, number: u64) -> Option<usize> {
        let new = number.checked_sub(self.first_new).map(|origin| origin as usize);
        new.or_else(|| self.origins.get(&number).copied())
    }

    /// The first number that a job with so many origins does not use.
    pub fn first_unused(&self, origins: usize) -> u64 {
        self.first_new + origins as u64
    }
}

/// `migrate = …`: reads a state of the old type, and encodes it as the new one.
pub(super) type Migration<'a> = &'a dyn Fn(&mut Decoder<'_>) -> Result<Vec<u8>>;

/// Writes and reads the value of an entry, as a sequence of CBOR items.
pub(crate) trait Form<K, V> {
    fn write(value: &V, encoder: &mut Encoder, origins: &Origins) -> Result;

    fn read(key: &K, items: &mut Items<'_>) -> Result<V>;
}

/// The form of a value that is one item.
pub(crate) struct AsIs;

impl<K, V: Saved> Form<K, V> for AsIs {
    fn write(value: &V, encoder: &mut Encoder, _: &Origins) -> Result {
        encoder.put(value)
    }

    fn read(_: &K, items: &mut Items<'_>) -> Result<V> {
        items.state()
    }
}

/// What a [`Form`] reads.
pub(crate) struct Items<'a> {
    pub(super) decoder: Decoder<'a>,
    origins: &'a Origins,
    pub(super) migration: Option<Migration<'a>>,
    pub(super) has_migrated: bool,
}

impl<'a> Items<'a> {
    #[inline]
    pub(super) fn new(bytes: &'a [u8], origins: &'a Origins) -> Self {
        Self { decoder: Decoder::new(bytes), origins, migration: None, has_migrated: false }
    }

    #[inline]
    pub fn next<T: Saved>(&mut self) -> Result<T> {
        self.decoder.next()
    }

    /// The user's state, which may have to be migrated.
    #[inline]
    pub fn state<S: Saved>(&mut self) -> Result<S> {
        let Some(migrate) = self.migration else { return self.next() };
        let before = self.decoder.clone();
        self.next().or_else(|cause| {
            (self.decoder, self.has_migrated) = (before, true);
            let neither = |old| Error::new(format_args!("{cause}, and for `migrate`, {old}"));
            Decoder::new(&migrate(&mut self.decoder).map_err(neither)?).next()
        })
    }

    /// The origin that has this number. For one that is gone, any will do.
    #[inline]
    pub fn origin(&self, number: u64) -> usize {
        self.origins.origin_of(number).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.decoder.rest().is_empty()
    }
}

/// A [`Form`] as values, so that only a job with checkpoints needs its types to have serde.
pub(super) struct Codec<K, V> {
    pub write_key: fn(&K, &mut Encoder) -> Result,
    pub write_value: fn(&V, &mut Encoder, &Origins) -> Result,
    pub read_key: fn(&[u8]) -> Result<K>,
    pub read_value: fn(&K, &mut Items<'_>) -> Result<V>,
}

impl<K, V> Clone for Codec<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Codec<K, V> {}

impl<K: Routed, V> Codec<K, V> {
    /// About how much memory an entry owns beyond its own size.
    pub fn owned_bytes(&self, key: &K, value: &V, origins: &Origins) -> Result<usize> {
        let mut encoder = Encoder::default();
        if key.known_owned_bytes().is_none() && std::mem::needs_drop::<K>() {
            (self.write_key)(key, &mut encoder)?;
        }
        if std::mem::needs_drop::<V>() {
            (self.write_value)(value, &mut encoder, origins)?;
        }
        // serde does not show a `Box`, so its contents count by their encoding.
        Ok(key.known_owned_bytes().unwrap_or(0) + encoder.owned.max(encoder.bytes.len()))
    }

    /// Reads an entry that this run has written, with its arrival if it `has_arrival`.
    pub fn read(
        &self,
        (key, value): (&[u8], &[u8]),
        has_arrival: bool,
        origins: &Origins,
    ) -> Result<(K, V, u64)> {
        let (key, mut items) =
            ((self.read_key)(key).map_err(unreadable)?, Items::new(value, origins));
        let arrival = if has_arrival { items.next()? } else { 0 };
        let value = (self.read_value)(&key, &mut items).map_err(unreadable)?;
        Ok((key, value, arrival))
    }
}

impl<K: TableKey, V> Codec<K, V> {
    pub fn of<F: Form<K, V>>() -> Self {
        Self {
            write_key: |key, encoder| encoder.put(key),
            write_value: F::write,
            read_key: |bytes| Decoder::new(bytes).next(),
            read_value: F::read,
        }
    }

    /// The check of a row whose value starts with `SKIPPED` items of the container's own.
    pub fn verifier<F: Form<K, V>, const SKIPPED: usize>() -> Verify {
        |address, bytes| {
            thread_local!(static SCRATCH: std::cell::RefCell<(Encoder, Origins)> = Default::default());
            SCRATCH.with_borrow_mut(|(encoder, origins)| {
                let address = Address::parse(address)?;
                let key: K = Decoder::new(address.key).next().map_err(unreadable)?;
                if group_of(key.route()) != address.group {
                    return Err(Error::new("a key reads back as another"));
                }
                let mut items = Items::new(bytes, origins);
                (0..SKIPPED).try_for_each(|_| items.decoder.next_encoded().map(drop))?;
                let written = items.decoder.rest();
                encoder.clear();
                F::write(&F::read(&key, &mut items).map_err(unreadable)?, encoder, origins)?;
                check_same(written, &encoder.bytes)
            })
        }
    }
}

pub(super) fn unreadable(cause: Error) -> Error {
    Error::new(format_args!("its type cannot read back what it writes: {cause}"))
}

/// Compares the encodings of a value and of what was read from it. The entries of a hash table
/// may have changed places.
pub(super) fn check_same(written: &[u8], again: &[u8]) -> Result {
    let histogram = |bytes: &[u8]| {
        let mut counts = [0usize; 256];
        bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        counts
    };
    match written == again || histogram(written) == histogram(again) {
        true => Ok(()),
        false => Err(Error::new("its type reads back another value than it writes")),
    }
}
