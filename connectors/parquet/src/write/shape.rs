//! The types that the records have shown so far, and the schema that follows from them.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::Type;
use serde::{Deserialize, Serialize};

use crate::decimal::PRECISION;

#[derive(Default, Serialize, Deserialize)]
pub(super) enum Shape {
    /// It has only been null.
    #[default]
    Unknown,
    Leaf(Leaf),
    List(Box<Shape>),
    Map(Box<[Shape; 2]>),
    Struct(Vec<Field>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Field {
    pub name: String,
    pub shape: Shape,
    /// The number of the last struct that had it, to notice one that has it twice.
    #[serde(skip)]
    pub seen_in: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Leaf {
    Bool,
    /// With so many bits.
    Signed(i8),
    Unsigned(i8),
    F32,
    F64,
    Text,
    Bytes,
    /// With this scale.
    Decimal(u8),
    Timestamp,
}

impl Shape {
    /// What a type's name tells of its shape. serde says nothing of what a `None` or an empty `Vec`
    /// would hold, and a column that has no type in one file cannot be read together with the next.
    pub fn of_type(name: &str) -> Self {
        let name = name.trim_start_matches('&');
        let (path, inner) =
            name.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((name, ""));
        let (krate, last) = (path.split("::").next(), path.rsplit("::").next());
        let bits = |digits: &str| if digits == "size" { Some(64) } else { digits.parse().ok() };
        let leaf = match (krate.unwrap_or_default(), last.unwrap_or_default()) {
            ("core", "Option") | ("alloc", "Box" | "Rc" | "Arc") => return Self::of_type(inner),
            ("alloc", "Cow") => return Self::of_type(inner.trim_start_matches("'_, ")),
            ("alloc", "Vec") => return Self::List(Box::new(Self::of_type(inner))),
            ("alloc", "String") | ("str" | "char", _) => Some(Leaf::Text),
            ("std", "SystemTime") => Some(Leaf::Timestamp),
            ("dataflow_parquet", "Decimal") => inner.parse().ok().map(Leaf::Decimal),
            ("i128" | "u128", _) => Some(Leaf::Decimal(0)),
            ("bool", _) => Some(Leaf::Bool),
            ("f32", _) => Some(Leaf::F32),
            ("f64", _) => Some(Leaf::F64),
            _ if let Some(digits) = name.strip_prefix('i') => bits(digits).map(Leaf::Signed),
            _ => name.strip_prefix('u').and_then(bits).map(Leaf::Unsigned),
        };
        leaf.map_or(Self::Unknown, Self::Leaf)
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Unknown => "nothing".into(),
            Self::Leaf(Leaf::Signed(bits)) => format!("i{bits}"),
            Self::Leaf(Leaf::Unsigned(bits)) => format!("u{bits}"),
            Self::Leaf(leaf) => format!("{leaf:?}").to_lowercase(),
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
            Self::Struct(_) => "a struct".into(),
        }
    }

    /// The fields of a struct. Parquet has none without any, so such a one counts as unknown.
    pub fn fields(&self) -> Option<&[Field]> {
        match self {
            Self::Struct(fields) if !fields.is_empty() => Some(fields),
            _ => None,
        }
    }

    /// How many columns it has.
    pub fn width(&self) -> usize {
        match self {
            Self::List(item) => item.width(),
            Self::Map(entry) => entry.iter().map(Self::width).sum(),
            _ => self.fields().map_or(1, |fields| fields.iter().map(|it| it.shape.width()).sum()),
        }
    }

    /// The schema of records with this shape. One that is no struct has the column `value`.
    pub fn schema(&self) -> Result<Type> {
        let fields = match self.fields() {
            Some(fields) => types(fields)?,
            None => vec![self.to_type("value", Repetition::OPTIONAL)?],
        };
        Type::group_type_builder("schema").with_fields(fields).build()
    }

    fn to_type(&self, name: &str, repetition: Repetition) -> Result<Arc<Type>> {
        let group = |name, repetition, logical, fields| {
            let builder = Type::group_type_builder(name).with_repetition(repetition);
            builder.with_logical_type(logical).with_fields(fields).build().map(Arc::new)
        };
        let repeated = |logical, inner, fields| {
            let entry = group(inner, Repetition::REPEATED, None, fields)?;
            group(name, repetition, Some(logical), vec![entry])
        };
        let integer = |bits, is_signed| {
            let physical = if bits > 32 { Physical::INT64 } else { Physical::INT32 };
            (physical, Some(LogicalType::integer(bits, is_signed)))
        };
        let (physical, logical) = match *self {
            _ if let Some(fields) = self.fields() => {
                return group(name, repetition, None, types(fields)?);
            }
            Self::List(ref item) => {
                let item = item.to_type("element", Repetition::OPTIONAL)?;
                return repeated(LogicalType::List, "list", vec![item]);
            }
            Self::Map(ref entry) => {
                let key = entry[0].to_type("key", Repetition::REQUIRED)?;
                let value = entry[1].to_type("value", Repetition::OPTIONAL)?;
                return repeated(LogicalType::Map, "key_value", vec![key, value]);
            }
            // Readers refuse a map whose keys have no type, even if it is always empty.
            Self::Unknown if repetition == Repetition::REQUIRED => {
                (Physical::BYTE_ARRAY, Some(LogicalType::String))
            }
            Self::Unknown | Self::Struct(_) => (Physical::INT32, Some(LogicalType::Unknown)),
            Self::Leaf(Leaf::Bool) => (Physical::BOOLEAN, None),
            Self::Leaf(Leaf::Signed(bits)) => integer(bits, true),
            Self::Leaf(Leaf::Unsigned(bits)) => integer(bits, false),
            Self::Leaf(Leaf::F32) => (Physical::FLOAT, None),
            Self::Leaf(Leaf::F64) => (Physical::DOUBLE, None),
            Self::Leaf(Leaf::Text) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Self::Leaf(Leaf::Bytes) => (Physical::BYTE_ARRAY, None),
            Self::Leaf(Leaf::Timestamp) => {
                (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS)))
            }
            Self::Leaf(Leaf::Decimal(scale)) => {
                let logical = LogicalType::decimal(scale.into(), PRECISION.into());
                (Physical::FIXED_LEN_BYTE_ARRAY, Some(logical))
            }
        };
        let mut builder = Type::primitive_type_builder(name, physical);
        if let Self::Leaf(Leaf::Decimal(scale)) = *self {
            builder =
                builder.with_length(16).with_precision(PRECISION.into()).with_scale(scale.into());
        }
        builder.with_repetition(repetition).with_logical_type(logical).build().map(Arc::new)
    }
}

fn types(fields: &[Field]) -> Result<Vec<Arc<Type>>> {
    fields.iter().map(|field| field.shape.to_type(&field.name, Repetition::OPTIONAL)).collect()
}
