//! Turns a value that cannot be moved into bytes, and makes sure that it comes back whole.
//!
//! A user's serde derive often describes an input format, and is no faithful copy. So such a value
//! goes as MessagePack, with its field and variant names, and its copy must have the fingerprint of
//! the original. The standard library's types are faithful, and go unchecked as postcard.

use crate::graph::short_type_name;
use std::any::type_name;

use serde::{Deserialize, Serialize};

use super::fingerprint;
use crate::state::struct_with_skipped_field;

/// An error says why the value cannot cross.
type Result<T> = std::result::Result<T, String>;

/// Hashes what `Debug` shows, if the type has it. Only that sees the fields which serde skips.
pub(super) type DebugHash<T> = Option<fn(&T) -> u64>;

/// The serde bounds of a type as values, so that a type which lacks them gives one error.
pub struct Codec<'b, T> {
    /// The type as users know it.
    name: &'static str,
    pub(super) write_plain: fn(&T, &mut Vec<u8>) -> postcard::Result<()>,
    read_plain: fn(&mut &'b [u8]) -> postcard::Result<T>,
    write_checked: fn(&T, DebugHash<T>, &mut Vec<u8>) -> Result<()>,
    read_checked: fn(&mut &'b [u8], DebugHash<T>) -> Result<T>,
    struct_with_skipped_field: fn() -> Option<&'static str>,
}

/// How the values of one type are encoded.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Plain,
    Checked,
    /// It has no `Debug`, and this struct in it has a field that serde leaves out.
    Refused(&'static str),
}

impl<'b, T: Serialize + Deserialize<'b>> Codec<'b, T> {
    #[inline(always)]
    pub(super) fn new(name: &'static str) -> Self {
        Self {
            name,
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
    pub(super) fn encoding(&self, debug: DebugHash<T>) -> Encoding {
        match debug {
            _ if is_standard(type_name::<T>()) => Encoding::Plain,
            Some(_) => Encoding::Checked,
            None => (self.struct_with_skipped_field)().map_or(Encoding::Checked, Encoding::Refused),
        }
    }

    #[inline(always)]
    pub(super) fn write(
        &self,
        value: &T,
        (encoding, debug): (Encoding, DebugHash<T>),
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let written = match encoding {
            Encoding::Plain => (self.write_plain)(value, bytes).map_err(|error| error.to_string()),
            Encoding::Checked => (self.write_checked)(value, debug, bytes),
            Encoding::Refused(name) => Err(format!(
                "serde skips a field of `{}`, and without `Debug` its loss cannot be checked",
                short_type_name(name)
            )),
        };
        written.map_err(|cause| self.explain(&cause))
    }

    #[inline(always)]
    pub(super) fn read(
        &self,
        (encoding, debug): (Encoding, DebugHash<T>),
        bytes: &mut &'b [u8],
    ) -> Result<T> {
        let read = match encoding {
            Encoding::Plain => (self.read_plain)(bytes).map_err(|error| error.to_string()),
            _ => (self.read_checked)(bytes, debug),
        };
        read.map_err(|cause| self.explain(&cause))
    }

    #[cold]
    fn explain(&self, cause: &str) -> String {
        format!(
            "a `{}` cannot cross whole to another worker: {cause}. Its `Deserialize` must give back \
             what its `Serialize` wrote, so `map` it to a type without `skip` or `deserialize_with`",
            short_type_name(self.name)
        )
    }
}

/// Whether every path in a type's name leads into the standard library or this crate.
fn is_standard(type_name: &str) -> bool {
    let is_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let mut crates = type_name.split(|c| !is_path(c)).filter_map(|path| path.split_once("::"));
    crates.all(|(name, _)| {
        matches!(name, "core" | "alloc" | "std" | "dataflow_core" | env!("CARGO_CRATE_NAME"))
    })
}

/// What goes before a checked value.
#[derive(Serialize, Deserialize)]
struct Prefix {
    has_names: bool,
    fingerprint: [u8; 8],
}

fn write_checked<T: Serialize>(value: &T, debug: DebugHash<T>, bytes: &mut Vec<u8>) -> Result<()> {
    let fingerprint = fingerprint::of(value, debug)?;
    // MessagePack writes `Some(None)` as it does `None`.
    let has_names = !fingerprint.has_some_null;
    let prefix = Prefix { has_names, fingerprint: fingerprint.hash.to_le_bytes() };
    encode(&prefix, bytes).map_err(|error| error.to_string())?;

    let start = bytes.len();
    bytes.extend([0; size_of::<u32>()]);
    if has_names {
        // `tag` and `flatten` read as a human-readable format does, whichever this is.
        let serializer = rmp_serde::Serializer::new(&mut *bytes);
        let serializer = &mut serializer.with_struct_map().with_human_readable();
        value.serialize(serializer).map_err(|error| error.to_string())?;
    } else {
        encode(value, bytes).map_err(|error| error.to_string())?;
    }
    let (length, encoded) = bytes[start..].split_at_mut(size_of::<u32>());
    let encoded = u32::try_from(encoded.len()).map_err(|_| "it is over 4 GiB")?;
    length.copy_from_slice(&encoded.to_le_bytes());
    Ok(())
}

fn read_checked<'b, T>(bytes: &mut &'b [u8], debug: DebugHash<T>) -> Result<T>
where
    T: Serialize + Deserialize<'b>,
{
    let (prefix, length): (Prefix, _) = decode(bytes).map_err(|error| error.to_string())?;
    let mut encoded = bytes.split_off(..u32::from_le_bytes(length) as usize).unwrap_or_default();
    let value = if prefix.has_names {
        let deserializer = rmp_serde::Deserializer::from_read_ref(encoded);
        T::deserialize(&mut deserializer.with_human_readable()).map_err(|error| error.to_string())
    } else {
        decode(&mut encoded).map_err(|error| error.to_string())
    };
    let value = value.map_err(|cause| format!("it does not read back ({cause})"))?;
    if fingerprint::of(&value, debug)?.hash.to_le_bytes() != prefix.fingerprint {
        return Err("it reads back as another value".to_owned());
    }
    Ok(value)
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
