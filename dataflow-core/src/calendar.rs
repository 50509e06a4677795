//! The days, weeks, months and years of a time zone. It is here, and not in the runtime, so that only
//! this crate depends on jiff.

/// Spans of event time that follow each other without a gap, and are numbered in order.
pub trait Spans: std::fmt::Display + Send + Sync {
    /// The number of the span that holds `time`.
    fn index_of(&self, time: i64) -> i64;

    /// The first time in span `index`, which is the end of the one before. It may lie beyond `i64`.
    fn start_of(&self, index: i64) -> i128;
}

#[cfg(feature = "zones")]
pub use zoned::{Calendar, Period};

#[cfg(feature = "zones")]
mod zoned {
    use std::fmt;

    use jiff::civil::{Date, date};
    use jiff::tz::TimeZone;
    use jiff::{SignedDuration, Timestamp};

    use super::Spans;

    const DAY_SECONDS: i64 = 24 * 60 * 60;
    /// Day 0 and week 0 start on it.
    const MONDAY: Date = date(1970, 1, 5);
    /// Times beyond these dates, near the ends of jiff's range, fall in the first or the last span.
    const DATES: [Date; 2] = [date(-9000, 1, 1), date(9000, 1, 1)];

    /// The length of a calendar's spans.
    #[derive(Clone, Copy, Debug)]
    pub enum Period {
        /// From midnight to midnight.
        Day,
        /// From Monday to Monday.
        Week,
        /// From the first of a month.
        Month,
        /// From the first of January.
        Year,
    }

    /// The periods of one time zone.
    pub struct Calendar {
        period: Period,
        zone: TimeZone,
        /// The numbers of the first span and the last.
        limits: [i64; 2],
    }

    impl Period {
        fn index_of(self, date: Date) -> i64 {
            let days = date.duration_since(MONDAY).as_secs() / DAY_SECONDS;
            match self {
                Self::Day => days,
                Self::Week => days.div_euclid(7),
                Self::Month => i64::from(date.year()) * 12 + i64::from(date.month() - 1),
                Self::Year => date.year().into(),
            }
        }

        fn first_date(self, index: i64) -> Date {
            let after = |days| MONDAY.saturating_add(SignedDuration::from_secs(days * DAY_SECONDS));
            match self {
                Self::Day => after(index),
                Self::Week => after(index * 7),
                Self::Month => date(index.div_euclid(12) as i16, index.rem_euclid(12) as i8 + 1, 1),
                Self::Year => date(index as i16, 1, 1),
            }
        }
    }

    impl Calendar {
        /// The error says that no zone has this name.
        pub fn new(period: Period, zone: &str) -> Result<Self, String> {
            let zone = TimeZone::get(zone).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
                format!("{zone:?} is no time zone; write an IANA name, such as \"Europe/Berlin\" or \"UTC\"")
            })?;
            Ok(Self { period, zone, limits: DATES.map(|date| period.index_of(date)) })
        }
    }

    impl Spans for Calendar {
        fn index_of(&self, time: i64) -> i64 {
            let [first, last] = self.limits;
            let Ok(instant) = Timestamp::from_millisecond(time) else {
                return if time < 0 { first } else { last };
            };
            let index =
                self.period.index_of(self.zone.to_datetime(instant).date()).clamp(first, last);
            // Where clocks are set back across midnight, the next day has begun all the same.
            index + i64::from(self.start_of(index + 1) <= time.into())
        }

        fn start_of(&self, index: i64) -> i128 {
            match self.limits {
                [first, _] if index <= first => i64::MIN.into(),
                [_, last] if index > last => i128::from(i64::MAX) + 1,
                _ => {
                    let midnight = self.zone.to_timestamp(self.period.first_date(index).into());
                    midnight.expect("the date is within jiff's range").as_millisecond().into()
                }
            }
        }
    }

    /// As a checkpoint names it.
    impl fmt::Display for Calendar {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            let period = format!("{:?}", self.period).to_lowercase();
            write!(f, "the {period}s of {}", self.zone.iana_name().unwrap_or_default())
        }
    }
}
