//! Stages a record, and adds to the [`Shape`] what is new in it. All that Parquet could not hold
//! is refused here, before a checkpoint has the record.

use std::any::type_name;
use std::mem::{self, discriminant};

use serde::ser::{self, Error as _, Impossible, Serialize, Serializer};

use super::shape::{Field, Leaf, Shape};
use super::{END, NULL, PRESENT};
use crate::decimal;

/// Only a message.
type Error = serde::de::value::Error;
type Outcome<T = ()> = Result<T, Error>;

pub(super) struct Output<'o> {
    pub bytes: &'o mut Vec<u8>,
    pub has_grown: &'o mut bool,
    /// How many structs, lists and maps there have been, which gives each a number of its own.
    pub compounds: &'o mut u64,
}

impl<'o> Output<'o> {
    pub fn record(&mut self, shape: &mut Shape, record: &impl Serialize) -> Outcome {
        record.serialize(Value { output: self, shape, is_record: true })
    }

    fn value(&mut self, shape: &mut Shape, value: &(impl Serialize + ?Sized)) -> Outcome {
        value.serialize(Value { output: self, shape, is_record: false })
    }

    /// The contents of a value that is text or a number, for what serde spells as one.
    fn plain(&mut self, value: &(impl Serialize + ?Sized)) -> Outcome<String> {
        let (mut shape, start, had_grown) = (Shape::Unknown, self.bytes.len(), *self.has_grown);
        self.value(&mut shape, value)?;
        *self.has_grown = had_grown;
        let staged = self.bytes.split_off(start);
        match (shape, staged.last_chunk()) {
            (Shape::Leaf(Leaf::Text), _) => Ok(String::from_utf8_lossy(&staged[5..]).into_owned()),
            (Shape::Leaf(Leaf::Signed(_)), Some(&bits)) => Ok(i64::from_le_bytes(bits).to_string()),
            (Shape::Leaf(Leaf::Unsigned(_)), Some(&bits)) => {
                Ok(u64::from_le_bytes(bits).to_string())
            }
            (shape, _) => {
                Err(Error::custom(format_args!("{} cannot name a column", shape.describe())))
            }
        }
    }
}

struct Value<'v, 'o> {
    output: &'v mut Output<'o>,
    shape: &'v mut Shape,
    is_record: bool,
}

impl<'v, 'o> Value<'v, 'o> {
    /// Starts a value whose shape, if that is not known yet, is `new`.
    fn start(&mut self, new: Shape) -> Outcome {
        match (&*self.shape, &new) {
            (Shape::Unknown, _) => (*self.shape, *self.output.has_grown) = (new, true),
            (Shape::Leaf(known), Shape::Leaf(leaf)) if known == leaf => {}
            (known, _)
                if discriminant(known) == discriminant(&new) && !matches!(new, Shape::Leaf(_)) => {}
            (known, _) => {
                let (new, known) = (new.describe(), known.describe());
                return Err(Error::custom(format_args!(
                    "it is {new} here, but was {known} before"
                )));
            }
        }
        self.output.bytes.push(PRESENT);
        Ok(())
    }

    #[inline]
    fn leaf(mut self, leaf: Leaf, parts: &[&[u8]]) -> Outcome {
        self.start(Shape::Leaf(leaf))?;
        parts.iter().for_each(|part| self.output.bytes.extend_from_slice(part));
        Ok(())
    }

    fn decimal(self, units: Option<i128>, scale: usize) -> Outcome {
        let fits = |units: &i128| units.unsigned_abs() < 10_u128.pow(decimal::PRECISION.into());
        match units.filter(fits).filter(|_| scale <= decimal::PRECISION.into()) {
            Some(units) => self.leaf(Leaf::Decimal(scale as u8), &[&units.to_be_bytes()]),
            None => Err(Error::custom("it has more than 38 digits")),
        }
    }

    fn compound(mut self, new: Shape) -> Outcome<Compound<'v, 'o>> {
        self.start(new)?;
        *self.output.compounds += 1;
        let number = *self.output.compounds;
        Ok(Compound {
            output: self.output,
            shape: self.shape,
            number,
            next: 0,
            key: String::new(),
            micros: 0,
        })
    }
}

fn variant_with_data<T>(name: &str, variant: &str) -> Outcome<T> {
    Err(Error::custom(format_args!(
        "no column would say that this is a `{name}::{variant}`: give the enum `#[serde(tag = \"kind\")]`"
    )))
}

macro_rules! numbers {
    ($($method:ident($type:ty) as $wide:ty => $leaf:expr;)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Outcome {
            self.leaf($leaf, &[&<$wide>::from(value).to_le_bytes()])
        }
    )*};
}

impl<'v, 'o> Serializer for Value<'v, 'o> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Compound<'v, 'o>;
    type SerializeTuple = Compound<'v, 'o>;
    type SerializeTupleStruct = Compound<'v, 'o>;
    type SerializeMap = Compound<'v, 'o>;
    type SerializeStruct = Compound<'v, 'o>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    numbers! {
        serialize_bool(bool) as u64 => Leaf::Bool;
        serialize_i8(i8) as i64 => Leaf::Signed(8);
        serialize_i16(i16) as i64 => Leaf::Signed(16);
        serialize_i32(i32) as i64 => Leaf::Signed(32);
        serialize_i64(i64) as i64 => Leaf::Signed(64);
        serialize_u8(u8) as u64 => Leaf::Unsigned(8);
        serialize_u16(u16) as u64 => Leaf::Unsigned(16);
        serialize_u32(u32) as u64 => Leaf::Unsigned(32);
        serialize_u64(u64) as u64 => Leaf::Unsigned(64);
        serialize_f32(f32) as f64 => Leaf::F32;
        serialize_f64(f64) as f64 => Leaf::F64;
    }

    fn serialize_i128(self, value: i128) -> Outcome {
        self.decimal(Some(value), 0)
    }

    fn serialize_u128(self, value: u128) -> Outcome {
        self.decimal(value.try_into().ok(), 0)
    }

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Outcome {
        self.leaf(Leaf::Text, &[&(text.len() as u32).to_le_bytes(), text.as_bytes()])
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Outcome {
        self.leaf(Leaf::Bytes, &[&(bytes.len() as u32).to_le_bytes(), bytes])
    }

    fn serialize_none(self) -> Outcome {
        self.output.bytes.push(NULL);
        Ok(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        self.serialize_none()
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_none()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Outcome {
        if name != decimal::NAME {
            return value.serialize(self);
        }
        let text = self.output.plain(value)?;
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        self.decimal(format!("{whole}{fraction}").parse().ok(), fraction.len())
    }

    fn serialize_seq(self, _: Option<usize>) -> Outcome<Compound<'v, 'o>> {
        self.compound(Shape::List(Box::default()))
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Compound<'v, 'o>> {
        self.compound(Shape::Struct(Vec::new()))
    }

    fn serialize_tuple_struct(self, _: &str, length: usize) -> Outcome<Compound<'v, 'o>> {
        self.serialize_tuple(length)
    }

    /// A struct with a flattened field comes as a map of no known length.
    fn serialize_map(self, length: Option<usize>) -> Outcome<Compound<'v, 'o>> {
        match length {
            Some(_) if !self.is_record => self.compound(Shape::Map(Box::default())),
            _ => self.serialize_tuple(0),
        }
    }

    fn serialize_struct(self, name: &str, length: usize) -> Outcome<Compound<'v, 'o>> {
        match (name, length) {
            ("SystemTime", 2) => self.compound(Shape::Leaf(Leaf::Timestamp)),
            _ => self.serialize_tuple(length),
        }
    }

    fn serialize_newtype_variant<T: ?Sized>(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: &T,
    ) -> Outcome {
        variant_with_data(name, variant)
    }

    fn serialize_tuple_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Impossible<(), Error>> {
        variant_with_data(name, variant)
    }

    fn serialize_struct_variant(
        self,
        name: &str,
        _: u32,
        variant: &str,
        _: usize,
    ) -> Outcome<Impossible<(), Error>> {
        variant_with_data(name, variant)
    }
}

/// A list, a map, a struct, or the two fields of a `SystemTime`.
struct Compound<'v, 'o> {
    output: &'v mut Output<'o>,
    shape: &'v mut Shape,
    /// See [`Field::seen_in`].
    number: u64,
    /// The index of the field that is likely to come next.
    next: usize,
    /// The name of the field whose value comes next, in a struct that came as a map.
    key: String,
    /// The sum of the fields so far, in a `SystemTime`.
    micros: i64,
}

impl Compound<'_, '_> {
    fn field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Outcome {
        let Shape::Struct(fields) = self.shape else { return self.part_of_time(name, value) };
        let is_next = fields.get(self.next).is_some_and(|field| field.name == name);
        let found =
            is_next.then_some(self.next).or_else(|| fields.iter().position(|it| it.name == name));
        let index = found.unwrap_or_else(|| {
            fields.push(Field {
                name: name.into(),
                shape: Shape::of_type(type_name::<T>()),
                seen_in: 0,
            });
            *self.output.has_grown = true;
            fields.len() - 1
        });
        if mem::replace(&mut fields[index].seen_in, self.number) == self.number {
            return Err(Error::custom(format_args!("it has `{name}` twice")));
        }
        self.next = index + 1;
        let staged = u16::try_from(index).map_err(|_| Error::custom("it has too many fields"))?;
        self.output.bytes.push(PRESENT);
        self.output.bytes.extend(staged.to_le_bytes());
        let outcome = self.output.value(&mut fields[index].shape, value);
        outcome.map_err(|cause| Error::custom(format_args!("`{name}`: {cause}")))
    }

    fn part_of_time(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Outcome {
        let count = self.output.plain(value)?.parse::<i64>().ok();
        let micros = match name {
            "secs_since_epoch" => count.and_then(|seconds| seconds.checked_mul(1_000_000)),
            _ => count.and_then(|nanos| self.micros.checked_add(nanos / 1000)),
        };
        self.micros = micros.ok_or_else(|| Error::custom("the time is out of range"))?;
        Ok(())
    }

    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        match self.shape {
            Shape::List(item) => self.output.value(item, value),
            _ => self.field(&format!("_{}", self.next + 1), value),
        }
    }

    fn finish(self) -> Outcome {
        match self.shape {
            Shape::Leaf(_) => self.output.bytes.extend(self.micros.to_le_bytes()),
            _ => self.output.bytes.push(END),
        }
        Ok(())
    }
}

macro_rules! items {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Compound<'_, '_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                self.item(value)
            }

            fn end(self) -> Outcome {
                self.finish()
            }
        }
    )*};
}

items!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field
);

impl ser::SerializeStruct for Compound<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Outcome {
        self.field(name, value)
    }

    fn skip_field(&mut self, name: &str) -> Outcome {
        self.field(name, &())
    }

    fn end(self) -> Outcome {
        self.finish()
    }
}

impl ser::SerializeMap for Compound<'_, '_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        let Shape::Map(entry) = self.shape else {
            self.key = self.output.plain(key)?;
            return Ok(());
        };
        let start = self.output.bytes.len();
        self.output.value(&mut entry[0], key)?;
        match (self.output.bytes[start], &entry[0]) {
            (PRESENT, Shape::Leaf(_)) => Ok(()),
            _ => Err(Error::custom("a map's key must be text or a number")),
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        match self.shape {
            Shape::Map(entry) => self.output.value(&mut entry[1], value),
            _ => {
                let name = mem::take(&mut self.key);
                self.field(&name, value)
            }
        }
    }

    fn end(self) -> Outcome {
        self.finish()
    }
}
