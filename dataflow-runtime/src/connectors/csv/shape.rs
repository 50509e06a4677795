//! Asks a type which columns it wants.

use dataflow_core::record::{Record, RecordType, is_derived};
use serde::de::value::{Error, MapDeserializer};
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, Visitor,
};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// A struct, with the names of its fields and their aliases.
    Fields(&'static [&'static str]),
    /// A struct with `#[serde(flatten)]`, which does not tell the names of its fields.
    Flattened,
    Map,
    /// So many values by position. A lone value counts as a tuple of one.
    Tuple(usize),
    /// Any number of values by position.
    Sequence,
}

impl Shape {
    pub fn of<R: RecordType>() -> Self {
        Findings::of::<R>().shape
    }

    pub fn has_names(self) -> bool {
        !matches!(self, Self::Tuple(_) | Self::Sequence)
    }

    /// The names that it tells.
    pub fn fields(self) -> &'static [&'static str] {
        if let Self::Fields(fields) = self { fields } else { &[] }
    }

    /// How many cells it takes from a file with no header, if it tells.
    pub fn width(self) -> Option<usize> {
        match self {
            Self::Fields(fields) => Some(fields.len()),
            Self::Tuple(width) => Some(width),
            Self::Flattened | Self::Map | Self::Sequence => None,
        }
    }
}

/// The names of the fields and their aliases, if the type is a derived struct.
pub(super) fn derived_fields<R: RecordType>() -> Option<&'static [&'static str]> {
    let Findings { shape, is_derived } = Findings::of::<R>();
    is_derived.then(|| shape.fields())
}

struct Findings {
    shape: Shape,
    is_derived: bool,
}

impl Findings {
    fn of<R: RecordType>() -> Self {
        let mut findings = Self { shape: Shape::Tuple(1), is_derived: false };
        let _always_an_error = Record::<R>::deserialize(Probe(&mut findings));
        findings
    }
}

struct Probe<'s>(&'s mut Findings);

impl Probe<'_> {
    fn finds<T>(self, shape: Shape) -> Result<T, Error> {
        self.0.shape = shape;
        Err(Error::custom("a probe has no value"))
    }
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        let unchanged = self.0.shape;
        self.finds(unchanged)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Error> {
        self.0.is_derived = is_derived::<V>();
        self.finds(Shape::Fields(fields))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.shape = Shape::Map;
        visitor.visit_map(self)
    }

    /// A struct's keys are identifiers, and a map's are not.
    fn deserialize_identifier<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.finds(Shape::Flattened)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, _: V) -> Result<V::Value, Error> {
        self.finds(Shape::Tuple(len))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        len: usize,
        _: V,
    ) -> Result<V::Value, Error> {
        self.finds(Shape::Tuple(len))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.finds(Shape::Sequence)
    }

    fn deserialize_option<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        self.finds(Shape::Sequence)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct enum ignored_any
    }
}

impl<'de> MapAccess<'de> for Probe<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        seed.deserialize(Probe(self.0)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(Probe(self.0))
    }
}

/// Whether the type has no use for a column of this name, so that it need not be offered.
pub(super) fn ignores<R: RecordType>(name: &str) -> bool {
    let mut is_ignored = false;
    let column = MapDeserializer::new([(name, Offer(&mut is_ignored))].into_iter());
    let _lacks_the_other_columns = Record::<R>::deserialize(column);
    is_ignored
}

/// A cell that notes whether it is ignored.
struct Offer<'o>(&'o mut bool);

impl<'de> IntoDeserializer<'de> for Offer<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Offer<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("a probe has no value"))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        *self.0 = true;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
    }
}
