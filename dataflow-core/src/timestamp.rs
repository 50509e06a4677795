//! The types that `timestamps` takes as a record's time.

use std::time::{SystemTime, UNIX_EPOCH};

/// An instant that can be an event time.
///
/// | Feature | Adds |
/// |---|---|
/// | `chrono` | `DateTime`, in any zone |
/// | `jiff` | `Timestamp` and `ZonedDateTime` |
/// | `time` | `OffsetDateTime` and `UtcDateTime` |
#[diagnostic::on_unimplemented(
    message = "`timestamps` needs `i64` milliseconds or an instant, not `{Self}`",
    label = "this closure must return a time",
    note = "convert another integer with `as i64`. A `SystemTime` works as it is, and so do the \
            instants of chrono, jiff and time, with the feature of that name"
)]
pub trait Timestamp {
    /// Milliseconds since 1970, rounded down.
    fn millis(&self) -> i64;
}

fn from_nanos(nanos: i128) -> i64 {
    nanos.div_euclid(1_000_000).clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

macro_rules! timestamps {
    ($($(#[$gate:meta])? [$($generics:tt)*] $type:ty: |$instant:ident| $millis:expr;)*) => {$(
        $(#[$gate])?
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Timestamp for $type {
            #[inline(always)]
            fn millis(&self) -> i64 {
                let $instant = self;
                $millis
            }
        }
    )*};
}

timestamps! {
    [] i64: |millis| *millis;
    [T: Timestamp] &T: |instant| T::millis(instant);
    [] SystemTime: |instant| from_nanos(match instant.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    });
    #[cfg(feature = "chrono")]
    [Zone: chrono::TimeZone] chrono::DateTime<Zone>: |instant| instant.timestamp_millis();
    #[cfg(feature = "jiff")]
    [] jiff::Timestamp: |instant| from_nanos(instant.as_nanosecond());
    #[cfg(feature = "jiff")]
    [] jiff::ZonedDateTime: |instant| instant.timestamp().millis();
    #[cfg(feature = "time")]
    [] time::OffsetDateTime: |instant| from_nanos(instant.unix_timestamp_nanos());
    #[cfg(feature = "time")]
    [] time::UtcDateTime: |instant| from_nanos(instant.unix_timestamp_nanos());
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn instants_round_down_on_both_sides_of_1970() {
        let span = Duration::from_micros(1500);
        assert_eq!([(UNIX_EPOCH - span).millis(), (UNIX_EPOCH + span).millis()], [-2, 1]);
        #[cfg(feature = "chrono")]
        assert_eq!(chrono::DateTime::from_timestamp_micros(-1500).unwrap().millis(), -2);
        #[cfg(feature = "jiff")]
        assert_eq!(jiff::Timestamp::from_microsecond(-1500).unwrap().millis(), -2);
        #[cfg(feature = "time")]
        assert_eq!((time::OffsetDateTime::UNIX_EPOCH - span).millis(), -2);
    }
}
