//! Turns a value that cannot be moved into bytes, and makes sure that it comes back whole.
//!
//! A user's serde derive often describes an input format, and is no faithful copy. So such a value
//! goes as MessagePack, with its field and variant names, and its copy must have the fingerprint of
//! the original. The standard library's types are faithful, and go unchecked as postcard.
//! A [flat](super::flat) struct goes as postcard too, with a fingerprint that needs no `Debug`.

use std::any::type_name;
use std::cell::OnceCell;
use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::{fingerprint, flat};
use crate::graph::short_type_name;
use crate::state::struct_with_skipped_field;

/// An error says why the value cannot cross.
type Result<T> = std::result::Result<T, String>;

/// A type's `Debug`, if it has one. Only that sees the fields which serde skips.
pub(super) type AsDebug<T> = Option<for<'v> fn(&'v T) -> &'v (dyn Debug + 'v)>;

/// The serde bounds of a type as values, so that a type which lacks them gives one error.
pub struct Codec<'b, T> {
    /// The type as users know it.
    name: &'static str,
    debug: AsDebug<T>,
    pub(super) write_plain: fn(&T, &mut Vec<u8>) -> postcard::Result<()>,
    read_plain: fn(&mut &'b [u8]) -> postcard::Result<T>,
    write_checked: fn(&T, AsDebug<T>, &'b Trial, &mut Vec<u8>) -> Result<()>,
    read_checked: fn(&mut &'b [u8], AsDebug<T>) -> Result<T>,
    struct_with_skipped_field: fn() -> Option<&'static str>,
}

/// How the values of one type are encoded.
pub(super) enum Encoding {
    Plain,
    Checked(Trial),
    /// It has no `Debug`, and this struct in it has a field that serde leaves out.
    Refused(&'static str),
}

/// Finds out from a type's first value whether it can go in the flat form.
#[derive(Default)]
pub(super) struct Trial {
    /// Kept, since the copy that is read from them may borrow for as long as a record.
    bytes: OnceCell<Vec<u8>>,
    is_flat: OnceCell<bool>,
}

impl Trial {
    #[cold]
    fn passes<'b, T: Serialize + Deserialize<'b>>(&'b self, value: &T, debug: AsDebug<T>) -> bool {
        let reads_back = || {
            let bytes = postcard::to_stdvec(value).ok()?;
            let copy: T = postcard::from_bytes(self.bytes.get_or_init(|| bytes)).ok()?;
            Some(
                fingerprint::of(&copy, debug).ok()?.hash
                    == fingerprint::of(value, debug).ok()?.hash,
            )
        };
        flat::is_flat(value, debug.map(|debug| debug(value))) && reads_back() == Some(true)
    }
}

impl<'b, T: Serialize + Deserialize<'b>> Codec<'b, T> {
    #[inline(always)]
    pub(super) fn new(name: &'static str, debug: AsDebug<T>) -> Self {
        Self {
            name,
            debug,
            write_plain: |value, bytes| encode(value, bytes),
            read_plain: decode,
            write_checked,
            read_checked,
            struct_with_skipped_field: struct_with_skipped_field::<T>,
        }
    }
}

impl<'b, T> Codec<'b, T> {
    #[cold]
    pub(super) fn encoding(self) -> Encoding {
        let checked = Encoding::Checked(Trial::default());
        match self.debug {
            _ if is_from(type_name::<T>(), &["dataflow_core", env!("CARGO_CRATE_NAME")]) => {
                Encoding::Plain
            }
            Some(_) => checked,
            None => (self.struct_with_skipped_field)().map_or(checked, Encoding::Refused),
        }
    }

    #[inline(always)]
    pub(super) fn write(
        self,
        value: &T,
        encoding: &'b Encoding,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let written = match encoding {
            Encoding::Plain => (self.write_plain)(value, bytes).map_err(|error| error.to_string()),
            Encoding::Checked(trial) => (self.write_checked)(value, self.debug, trial, bytes),
            Encoding::Refused(name) => Err(format!(
                "serde skips a field of `{}`, and without `Debug` its loss cannot be checked",
                short_type_name(name)
            )),
        };
        written.map_err(|cause| explain(self.name, &cause))
    }

    #[inline(always)]
    pub(super) fn read(self, encoding: &Encoding, bytes: &mut &'b [u8]) -> Result<T> {
        let read = match encoding {
            Encoding::Plain => (self.read_plain)(bytes).map_err(|error| error.to_string()),
            _ => (self.read_checked)(bytes, self.debug),
        };
        read.map_err(|cause| explain(self.name, &cause))
    }
}

#[cold]
fn explain(name: &str, cause: &str) -> String {
    format!(
        "a `{}` cannot cross whole to another worker: {cause}. Its `Deserialize` must give back \
             what its `Serialize` wrote, so `map` it to a type without `skip` or `deserialize_with`",
        short_type_name(name)
    )
}

/// Whether every path in a type's name leads into the standard library or one of `others`.
pub(super) fn is_from(type_name: &str, others: &[&str]) -> bool {
    let is_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut crates = type_name.split(|c| !is_path(c)).filter_map(|path| path.split_once("::"));
    crates.all(|(name, _)| matches!(name, "core" | "alloc" | "std") || others.contains(&name))
}

/// The first byte of a checked value. Its fingerprint follows.
mod form {
    /// Postcard.
    pub const FLAT: u8 = 0;
    /// Postcard, since MessagePack writes `Some(None)` as it does `None`.
    pub const UNNAMED: u8 = 1;
    /// A length, and MessagePack.
    pub const NAMED: u8 = 2;
}

#[inline(always)]
fn write_checked<'b, T: Serialize + Deserialize<'b>>(
    value: &T,
    debug: AsDebug<T>,
    trial: &'b Trial,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    if *trial.is_flat.get_or_init(|| trial.passes(value, debug))
        && let fingerprint = fingerprint::of(value, None)?
        && !fingerprint.has_skipped_field
    {
        bytes.push(form::FLAT);
        bytes.extend_from_slice(&fingerprint.hash.to_le_bytes());
        return encode(value, bytes).map_err(|error| error.to_string());
    }
    write_any(value, debug, bytes)
}

#[inline(never)]
fn write_any<T: Serialize>(value: &T, debug: AsDebug<T>, bytes: &mut Vec<u8>) -> Result<()> {
    let fingerprint = fingerprint::of(value, debug)?;
    bytes.push(if fingerprint.has_some_null { form::UNNAMED } else { form::NAMED });
    bytes.extend_from_slice(&fingerprint.hash.to_le_bytes());
    if fingerprint.has_some_null {
        return encode(value, bytes).map_err(|error| error.to_string());
    }
    let start = bytes.len();
    bytes.extend([0; size_of::<u32>()]);
    // `tag` and `flatten` read as a human-readable format does, whichever this is.
    let serializer = rmp_serde::Serializer::new(&mut *bytes);
    let serializer = &mut serializer.with_struct_map().with_human_readable();
    value.serialize(serializer).map_err(|error| error.to_string())?;
    let (length, encoded) = bytes[start..].split_at_mut(size_of::<u32>());
    let encoded = u32::try_from(encoded.len()).map_err(|_| "it is over 4 GiB")?;
    length.copy_from_slice(&encoded.to_le_bytes());
    Ok(())
}

#[inline(always)]
fn read_checked<'b, T>(bytes: &mut &'b [u8], debug: AsDebug<T>) -> Result<T>
where
    T: Serialize + Deserialize<'b>,
{
    let (&[form, expected @ ..], rest): (&[u8; 9], _) =
        bytes.split_first_chunk().ok_or("it is cut short")?;
    *bytes = rest;
    let value = match form {
        form::NAMED => read_named(bytes),
        _ => decode(bytes).map_err(|error| error.to_string()),
    };
    let value = value.map_err(|cause| format!("it does not read back ({cause})"))?;
    if fingerprint::of(&value, debug.filter(|_| form != form::FLAT))?.hash.to_le_bytes() != expected
    {
        return Err("it reads back as another value".to_owned());
    }
    Ok(value)
}

#[inline(never)]
fn read_named<'b, T: Deserialize<'b>>(bytes: &mut &'b [u8]) -> Result<T> {
    let length = decode(bytes).map_err(|error| error.to_string())?;
    let encoded = bytes.split_off(..u32::from_le_bytes(length) as usize).unwrap_or_default();
    let deserializer = rmp_serde::Deserializer::from_read_ref(encoded);
    T::deserialize(&mut deserializer.with_human_readable()).map_err(|error| error.to_string())
}

#[inline(always)]
pub(super) fn encode(value: &impl Serialize, bytes: &mut Vec<u8>) -> postcard::Result<()> {
    postcard::serialize_with_flavor(value, Appending(bytes))
}

#[inline(always)]
pub(super) fn decode<'b, T: Deserialize<'b>>(bytes: &mut &'b [u8]) -> postcard::Result<T> {
    let value;
    (value, *bytes) = postcard::take_from_bytes(bytes)?;
    Ok(value)
}

/// Where postcard writes. Most of its pieces are numbers of a few bytes, too short for a `memcpy`.
struct Appending<'v>(&'v mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appending<'_> {
    type Output = ();

    #[inline(always)]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline(always)]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        match bytes.len() {
            ..=4 => bytes.iter().for_each(|&byte| self.0.push(byte)),
            _ => self.0.extend_from_slice(bytes),
        }
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}
