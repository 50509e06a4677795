//! Hashes all that a value shows of itself, alike in every process, so that a copy can be checked.
//! The order within a map or a hash set does not count, since each copy has its own.

use std::any::type_name;
use std::cell::Cell;
use std::fmt::{self, Debug, Write};

use serde::de::value::Error;
use serde::ser::{self, Serialize, Serializer};

use super::encoding::AsDebug;
use crate::state::route_of as hash;

pub(super) struct Fingerprint {
    pub hash: u64,
    /// Whether it holds a `Some` of `None` or of `()`.
    pub has_some_null: bool,
    /// Whether `skip_serializing_if` has left out a field of a struct.
    pub has_skipped_field: bool,
}

/// An error is that of the value's `Serialize`.
#[inline(always)]
pub(super) fn of<T: Serialize>(value: &T, debug: AsDebug<T>) -> Result<Fingerprint, String> {
    let seen = Seen::default();
    let serialized = value.serialize(Hasher(&seen)).map_err(|error| error.to_string())?;
    let hash = debug.map_or(serialized, |debug| hash(&(serialized, of_debug(debug(value)))));
    Ok(Fingerprint {
        hash,
        has_some_null: seen.some_null.get(),
        has_skipped_field: seen.skipped_field.get(),
    })
}

/// Adds up the hashes of the pieces that `Debug` writes, so their order does not count.
fn of_debug(value: &dyn Debug) -> u64 {
    struct Pieces(u64);
    impl Write for Pieces {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0 = self.0.wrapping_add(hash(piece));
            Ok(())
        }
    }
    let mut pieces = Pieces(0);
    let _fails_alike_for_the_copy = write!(pieces, "{value:?}");
    pieces.0
}

/// The hash of `None` and of `()`.
const NULL: u64 = 0;

#[derive(Default)]
struct Seen {
    some_null: Cell<bool>,
    skipped_field: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Hasher<'c>(&'c Seen);

/// The parts of a sequence, a map or a struct so far.
struct Parts<'c> {
    hasher: Hasher<'c>,
    hash: u64,
    /// The key whose value comes next.
    key: u64,
}

impl<'c> Hasher<'c> {
    #[inline(always)]
    fn parts(self, variant: &str) -> Result<Parts<'c>, Error> {
        Ok(Parts { hasher: self, hash: of_name(variant), key: 0 })
    }
}

/// A hash of a type's or a field's name, which the compiler can work out.
#[inline(always)]
const fn of_name(name: &str) -> u64 {
    let (mut mixed, mut rest) = (0u64, name.as_bytes());
    while let [byte, later @ ..] = rest {
        (mixed, rest) = (mixed.wrapping_mul(0x100_0000_01b3) ^ *byte as u64, later);
    }
    mixed
}

macro_rules! primitives {
    ($($method:ident($value:ident: $type:ty) = $hashed:expr;)*) => {$(
        #[inline(always)]
        fn $method(self, $value: $type) -> Result<u64, Error> {
            Ok(hash(&$hashed) ^ const { of_name(stringify!($type)) })
        }
    )*};
}

impl<'c> Serializer for Hasher<'c> {
    type Ok = u64;
    type Error = Error;
    type SerializeSeq = Parts<'c>;
    type SerializeTuple = Parts<'c>;
    type SerializeTupleStruct = Parts<'c>;
    type SerializeTupleVariant = Parts<'c>;
    type SerializeMap = Parts<'c>;
    type SerializeStruct = Parts<'c>;
    type SerializeStructVariant = Parts<'c>;

    primitives! {
        serialize_bool(value: bool) = value;
        serialize_i8(value: i8) = value;
        serialize_i16(value: i16) = value;
        serialize_i32(value: i32) = value;
        serialize_i64(value: i64) = value;
        serialize_i128(value: i128) = value;
        serialize_u8(value: u8) = value;
        serialize_u16(value: u16) = value;
        serialize_u32(value: u32) = value;
        serialize_u64(value: u64) = value;
        serialize_u128(value: u128) = value;
        serialize_f32(value: f32) = value.to_bits();
        serialize_f64(value: f64) = value.to_bits();
        serialize_char(value: char) = value;
        serialize_str(value: &str) = value;
        serialize_bytes(value: &[u8]) = value;
        serialize_unit_struct(name: &'static str) = name;
    }

    fn serialize_none(self) -> Result<u64, Error> {
        Ok(NULL)
    }

    fn serialize_unit(self) -> Result<u64, Error> {
        Ok(NULL)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<u64, Error> {
        let value = value.serialize(self)?;
        self.0.some_null.update(|seen| seen || value == NULL);
        Ok(hash(&("Some", value)))
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<u64, Error> {
        Ok(hash(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<u64, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<u64, Error> {
        Ok(hash(&(variant, value.serialize(self)?)))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Result<u64, Error> {
        // Serde has one form for lists and sets, so only the collection's name tells them apart.
        let collection = type_name::<I>().split('<').next().unwrap_or_default();
        let has_order = !collection.ends_with("Set") && !collection.ends_with("Heap");
        items.into_iter().try_fold(hash("sequence"), |so_far, item| {
            let item = item.serialize(self)?;
            Ok(if has_order { hash(&(so_far, item)) } else { so_far.wrapping_add(hash(&item)) })
        })
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'c>, Error> {
        self.parts("")
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts<'c>, Error> {
        self.parts("")
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<Parts<'c>, Error> {
        self.parts(name)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Parts<'c>, Error> {
        self.parts(variant)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts<'c>, Error> {
        self.parts("")
    }

    fn serialize_struct(self, name: &str, _: usize) -> Result<Parts<'c>, Error> {
        self.parts(name)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Result<Parts<'c>, Error> {
        self.parts(variant)
    }
}

macro_rules! in_order {
    ($($Trait:ident::$method:ident($($name:ident)?);)*) => {$(
        impl ser::$Trait for Parts<'_> {
            type Ok = u64;
            type Error = Error;

            $(
                fn skip_field(&mut self, $name: &'static str) -> Result<(), Error> {
                    let _ = $name;
                    self.hasher.0.skipped_field.set(true);
                    Ok(())
                }
            )?

            #[inline(always)]
            fn $method<T: Serialize + ?Sized>(
                &mut self,
                $($name: &'static str,)?
                part: &T,
            ) -> Result<(), Error> {
                let named = self.hash $(^ of_name($name))?;
                self.hash = hash(&(named, part.serialize(self.hasher)?));
                Ok(())
            }

            fn end(self) -> Result<u64, Error> {
                Ok(self.hash)
            }
        }
    )*};
}

in_order! {
    SerializeSeq::serialize_element();
    SerializeTuple::serialize_element();
    SerializeTupleStruct::serialize_field();
    SerializeTupleVariant::serialize_field();
    SerializeStruct::serialize_field(name);
    SerializeStructVariant::serialize_field(name);
}

impl ser::SerializeMap for Parts<'_> {
    type Ok = u64;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        key.serialize(self.hasher).map(|key| self.key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.hash = self.hash.wrapping_add(hash(&(self.key, value.serialize(self.hasher)?)));
        Ok(())
    }

    fn end(self) -> Result<u64, Error> {
        Ok(self.hash)
    }
}
