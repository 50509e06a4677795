//! What a column's values mean, and what each gives to a field.

use std::fmt;

use chrono::{DateTime, SecondsFormat};
use parquet::basic::{
    ConvertedType as Converted, LogicalType as Logical, TimeUnit, Type as Physical,
};
use parquet::schema::types::Type;
use serde::de::value::SeqDeserializer;
use serde::de::{Error as _, IntoDeserializer, Unexpected, Visitor};

use super::columns::Values;
use super::error::Error;
use crate::decimal;

pub(super) const MICRO: i64 = 1000;
pub(super) const MILLI: i64 = 1000 * MICRO;
const SECOND: i64 = 1000 * MILLI;
const DAY: i64 = 86_400 * SECOND;
/// The Julian day of 1 January 1970.
const EPOCH_DAY: i128 = 2_440_588;

#[derive(Clone, Copy)]
pub(super) enum Leaf {
    Plain(Physical),
    Unsigned,
    Text,
    Uuid,
    /// With this scale.
    Decimal(usize),
    /// It counts units of so many nanoseconds.
    Time(Clock, i64),
    /// Its bytes would be mistaken for others.
    Unsupported(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clock {
    Utc,
    Local,
    Date,
    OfDay,
}

/// What a field has asked for, where a value has several forms.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Any,
    Integer,
    Float,
    Sequence,
    Enum,
    SystemTime,
}

impl Leaf {
    pub fn of(column: &Type) -> Self {
        let info = column.get_basic_info();
        let nanos = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLI,
            TimeUnit::MICROS => MICRO,
            TimeUnit::NANOS => 1,
        };
        match (info.logical_type_ref(), info.converted_type()) {
            (Some(Logical::Timestamp(it)), _) => Self::Time(
                if it.is_adjusted_to_u_t_c { Clock::Utc } else { Clock::Local },
                nanos(&it.unit),
            ),
            (Some(Logical::Time(it)), _) => Self::Time(Clock::OfDay, nanos(&it.unit)),
            (Some(Logical::Uuid), _) => Self::Uuid,
            (Some(Logical::Float16), _) => Self::Unsupported("16-bit float"),
            (_, Converted::INTERVAL) => Self::Unsupported("interval"),
            (_, Converted::UTF8 | Converted::ENUM | Converted::JSON) => Self::Text,
            (_, Converted::DECIMAL) => Self::Decimal(column.get_scale().max(0) as usize),
            (_, Converted::DATE) => Self::Time(Clock::Date, DAY),
            (_, Converted::TIME_MILLIS) => Self::Time(Clock::OfDay, MILLI),
            (_, Converted::TIME_MICROS) => Self::Time(Clock::OfDay, MICRO),
            (_, Converted::TIMESTAMP_MILLIS) => Self::Time(Clock::Utc, MILLI),
            (_, Converted::TIMESTAMP_MICROS) => Self::Time(Clock::Utc, MICRO),
            (
                _,
                Converted::UINT_8 | Converted::UINT_16 | Converted::UINT_32 | Converted::UINT_64,
            ) => Self::Unsigned,
            _ if column.get_physical_type() == Physical::INT96 => Self::Time(Clock::Utc, 1),
            _ => Self::Plain(column.get_physical_type()),
        }
    }

    /// Gives `visitor` the value with this index.
    #[inline]
    pub fn visit<'de, V: Visitor<'de>>(
        self,
        (values, index): (&'de Values, usize),
        wanted: Wanted,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let count = match (self, values) {
            (_, Values::Bool(values)) => return visitor.visit_bool(values[index]),
            (_, Values::F32(values)) => return visitor.visit_f32(values[index]),
            (_, Values::F64(values)) => return visitor.visit_f64(values[index]),
            (_, Values::Bytes(values)) => {
                return self.visit_bytes(values[index].data(), wanted, visitor);
            }
            (_, Values::Indexed(indices, texts)) => {
                return self.visit_bytes(
                    texts[indices[index] as usize].as_bytes(),
                    wanted,
                    visitor,
                );
            }
            (_, Values::Fixed(values)) => {
                return self.visit_bytes(values[index].data(), wanted, visitor);
            }
            (Self::Unsigned, Values::I32(values)) => {
                return visitor.visit_u32(values[index].cast_unsigned());
            }
            (Self::Unsigned, Values::I64(values)) => {
                return visitor.visit_u64(values[index].cast_unsigned());
            }
            (_, Values::I32(values)) => values[index].into(),
            (_, Values::I64(values)) => values[index].into(),
            (_, Values::I96(values)) => {
                let [low, high, day] = [0, 1, 2].map(|at| i128::from(values[index].data()[at]));
                (day - EPOCH_DAY) * i128::from(DAY) + (high << 32 | low)
            }
        };
        match self {
            Self::Decimal(scale) => visit_decimal(count, scale, wanted, visitor),
            Self::Time(clock, unit) => clock.visit(count * i128::from(unit), wanted, visitor),
            _ => visitor.visit_i64(count as i64),
        }
    }

    fn visit_bytes<'de, V: Visitor<'de>>(
        self,
        bytes: &'de [u8],
        wanted: Wanted,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (self, wanted) {
            (Self::Unsupported(what), _) => Err(Error::invalid_type(
                Unexpected::Other(what),
                &"a type of column that can be read",
            )),
            (Self::Decimal(scale), _) => {
                let sign = if bytes.first().is_some_and(|first| *first >= 0x80) { -1 } else { 0 };
                let push =
                    |units: i128, &byte: &u8| Some(units.checked_mul(256)? | i128::from(byte));
                let units = bytes.iter().try_fold(sign, push);
                visit_decimal(
                    units.ok_or_else(|| Error::custom("it has over 38 digits"))?,
                    scale,
                    wanted,
                    visitor,
                )
            }
            (Self::Uuid, Wanted::Any) => {
                let digits = String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
                let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|range| &digits[range]);
                visitor.visit_string(groups.join("-"))
            }
            (Self::Text, _) => match str::from_utf8(bytes).map_err(Error::custom)? {
                text if wanted == Wanted::Enum => visitor.visit_enum(text.into_deserializer()),
                text => visitor.visit_borrowed_str(text),
            },
            (_, Wanted::Sequence) => visit_all(bytes.iter().copied(), visitor),
            _ => visitor.visit_borrowed_bytes(bytes),
        }
    }
}

fn visit_all<'de, V: Visitor<'de>>(
    items: impl Iterator<Item: IntoDeserializer<'de, Error>>,
    visitor: V,
) -> Result<V::Value, Error> {
    serde::Deserializer::deserialize_any(SeqDeserializer::new(items), visitor)
}

fn visit_integer<'de, V: Visitor<'de>>(number: i128, visitor: V) -> Result<V::Value, Error> {
    match (i64::try_from(number), u64::try_from(number)) {
        (Ok(number), _) => visitor.visit_i64(number),
        (_, Ok(number)) => visitor.visit_u64(number),
        _ => visitor.visit_i128(number),
    }
}

fn visit_decimal<'de, V: Visitor<'de>>(
    units: i128,
    scale: usize,
    wanted: Wanted,
    visitor: V,
) -> Result<V::Value, Error> {
    match wanted {
        Wanted::Integer if scale == 0 => visit_integer(units, visitor),
        Wanted::Float => {
            visitor.visit_f64(decimal::to_text(units, scale).parse().map_err(Error::custom)?)
        }
        _ => visitor.visit_string(decimal::to_text(units, scale)),
    }
}

impl Clock {
    fn visit<'de, V: Visitor<'de>>(
        self,
        nanos: i128,
        wanted: Wanted,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let (seconds, rest) =
            (nanos.div_euclid(SECOND.into()), nanos.rem_euclid(SECOND.into()) as u32);
        match wanted {
            Wanted::Integer => return visit_integer(nanos.div_euclid(MILLI.into()), visitor),
            Wanted::SystemTime if self != Self::OfDay => {
                let early = |_| Error::custom("serde's `SystemTime` cannot be before 1970");
                return visit_all(
                    [u64::try_from(seconds).map_err(early)?, rest.into()].into_iter(),
                    visitor,
                );
            }
            _ => {}
        }
        let time = seconds.try_into().ok().and_then(|it| DateTime::from_timestamp(it, rest));
        let time = time.ok_or_else(|| Error::custom("the time is out of range"))?;
        visitor.visit_string(match self {
            Self::Utc => time.to_rfc3339_opts(SecondsFormat::AutoSi, true),
            Self::Local => format!("{}T{}", time.date_naive(), time.time()),
            Self::Date => time.date_naive().to_string(),
            Self::OfDay => time.time().to_string(),
        })
    }
}

impl fmt::Display for Leaf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => {
                f.write_str("bytes")
            }
            Self::Plain(physical) => f.write_str(&physical.to_string().to_lowercase()),
            Self::Unsigned => f.write_str("unsigned integer"),
            Self::Text => f.write_str("text"),
            Self::Uuid => f.write_str("UUID"),
            Self::Decimal(scale) => write!(f, "decimal with {scale} places"),
            Self::Time(Clock::Utc | Clock::Local, _) => f.write_str("timestamp"),
            Self::Time(Clock::Date, _) => f.write_str("date"),
            Self::Time(Clock::OfDay, _) => f.write_str("time of day"),
            Self::Unsupported(what) => f.write_str(what),
        }
    }
}
