//! The serializer.

use minicbor::data::{IanaTag, Int, Tag};
use serde::{Serialize, ser};

use super::{Error, Result, SOME};

/// What an allocator adds to a block, on average.
const ALLOCATION: usize = 16;

/// Appends values to its bytes.
#[derive(Default)]
pub(crate) struct Encoder {
    pub bytes: Vec<u8>,
    /// About how much memory the strings and collections in those values own.
    pub owned: usize,
}

/// Appends one of minicbor's items, which cannot fail on a `Vec`.
macro_rules! item {
    ($encoder:expr, $($call:tt)*) => {
        _ = minicbor::Encoder::new(&mut $encoder.bytes).$($call)*
    };
}

impl Encoder {
    #[inline]
    pub fn put(&mut self, value: &(impl Serialize + ?Sized)) -> Result {
        value.serialize(self)
    }

    #[inline]
    pub fn put_integer(&mut self, value: i64) {
        item!(self, i64(value));
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.owned = 0;
    }

    fn bignum(&mut self, tag: IanaTag, magnitude: u128) {
        item!(self, tag(tag));
        item!(self, bytes(&magnitude.to_be_bytes()[magnitude.leading_zeros() as usize / 8..]));
    }

    /// A variant with data is a map of one entry.
    #[inline]
    fn variant(&mut self, name: &str) {
        item!(self, map(1));
        item!(self, str(name));
    }
}

macro_rules! primitives {
    ($($serialize:ident $primitive:ident;)*) => {$(
        #[inline]
        fn $serialize(self, value: $primitive) -> Result {
            item!(self, $primitive(value));
            Ok(())
        }
    )*};
}

impl<'e> ser::Serializer for &'e mut Encoder {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Collection<'e>;
    type SerializeMap = Collection<'e>;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    primitives! {
        serialize_bool bool; serialize_f32 f32; serialize_f64 f64;
        serialize_i8 i8; serialize_i16 i16; serialize_i32 i32; serialize_i64 i64;
        serialize_u8 u8; serialize_u16 u16; serialize_u32 u32; serialize_u64 u64;
    }

    fn serialize_i128(self, value: i128) -> Result {
        match Int::try_from(value) {
            Ok(value) => item!(self, int(value)),
            Err(_) if value < 0 => self.bignum(IanaTag::NegBignum, !value as u128),
            Err(_) => self.bignum(IanaTag::PosBignum, value as u128),
        }
        Ok(())
    }

    fn serialize_u128(self, value: u128) -> Result {
        match u64::try_from(value) {
            Ok(value) => item!(self, u64(value)),
            Err(_) => self.bignum(IanaTag::PosBignum, value),
        }
        Ok(())
    }

    fn serialize_char(self, value: char) -> Result {
        item!(self, str(value.encode_utf8(&mut [0; 4])));
        Ok(())
    }

    #[inline]
    fn serialize_str(self, value: &str) -> Result {
        self.owned += ALLOCATION + value.len();
        item!(self, str(value));
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        self.owned += ALLOCATION + value.len();
        item!(self, bytes(value));
        Ok(())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        item!(self, null());
        Ok(())
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        const NULL: u8 = 0xf6;
        const TWO_BYTE_TAG: u8 = 0xd9;
        let start = self.bytes.len();
        self.put(value)?;
        if matches!(self.bytes.get(start), Some(&(NULL | TWO_BYTE_TAG))) {
            let inner = self.bytes.split_off(start);
            item!(self, tag(Tag::new(SOME)));
            self.bytes.extend(inner);
        }
        Ok(())
    }

    #[inline]
    fn serialize_unit(self) -> Result {
        item!(self, undefined());
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, name: &str) -> Result {
        item!(self, str(name));
        Ok(())
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        self.put(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        name: &str,
        value: &T,
    ) -> Result {
        self.variant(name);
        self.put(value)
    }

    #[inline]
    fn serialize_seq(self, length: Option<usize>) -> Result<Collection<'e>> {
        match length {
            Some(length) => item!(self, array(length as u64)),
            None => item!(self, begin_array()),
        }
        Ok(Collection::new(self, length))
    }

    #[inline]
    fn serialize_map(self, length: Option<usize>) -> Result<Collection<'e>> {
        match length {
            Some(length) => item!(self, map(length as u64)),
            None => item!(self, begin_map()),
        }
        Ok(Collection::new(self, length))
    }

    #[inline]
    fn serialize_tuple(self, length: usize) -> Result<Self> {
        item!(self, array(length as u64));
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Result<Self> {
        self.serialize_tuple(length)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, name: &str, length: usize) -> Result<Self> {
        self.variant(name);
        self.serialize_tuple(length)
    }

    #[inline]
    fn serialize_struct(self, _: &str, length: usize) -> Result<Self> {
        item!(self, map(length as u64));
        Ok(self)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, name: &str, length: usize) -> Result<Self> {
        self.variant(name);
        self.serialize_struct("", length)
    }
}

/// A list or a map.
pub(crate) struct Collection<'e> {
    encoder: &'e mut Encoder,
    needs_end: bool,
}

impl<'e> Collection<'e> {
    #[inline]
    fn new(encoder: &'e mut Encoder, length: Option<usize>) -> Self {
        encoder.owned += if length == Some(0) { 0 } else { 2 * ALLOCATION };
        Self { encoder, needs_end: length.is_none() }
    }

    #[inline]
    fn put<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        // Collections grow by doubling, so they are two thirds full.
        self.encoder.owned += size_of_val(value) * 3 / 2;
        self.encoder.put(value)
    }

    #[inline]
    fn finish(self) -> Result {
        if self.needs_end {
            item!(self.encoder, end());
        }
        Ok(())
    }
}

macro_rules! lists {
    ($($trait:ident for $type:ty: $($method:ident),* then $end:expr;)*) => {$(
        impl ser::$trait for $type {
            type Ok = ();
            type Error = Error;

            $(
                #[inline]
                fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                    self.put(value)
                }
            )*

            #[inline]
            fn end(self) -> Result {
                $end(self)
            }
        }
    )*};
}

lists! {
    SerializeSeq for Collection<'_>: serialize_element then Collection::finish;
    SerializeMap for Collection<'_>: serialize_key, serialize_value then Collection::finish;
    SerializeTuple for &mut Encoder: serialize_element then |_| Ok(());
    SerializeTupleStruct for &mut Encoder: serialize_field then |_| Ok(());
    SerializeTupleVariant for &mut Encoder: serialize_field then |_| Ok(());
}

macro_rules! structs {
    ($($trait:ident),*) => {$(
        impl ser::$trait for &mut Encoder {
            type Ok = ();
            type Error = Error;

            #[inline]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Result {
                item!(self, str(name));
                self.put(value)
            }

            #[inline]
            fn end(self) -> Result {
                Ok(())
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);
