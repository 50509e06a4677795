//! `try_map` and `parse`: conversions that may find a record bad. They keep order, time and key.

use std::any::type_name;
use std::fmt::Display;
use std::str::FromStr;

use dataflow_core::BadRecord;

use crate::metrics::Tally;
use crate::protocol::{Choice, ErrorSource, Flow, Next, Rejects, Stamp, Step, Stream};
use crate::text::Line;

impl<T, K> Stream<T, K> {
    /// Declares `try_map`.
    #[inline(always)]
    pub fn try_map<U, E: Display>(
        self,
        step: Step<'_>,
        mut f: impl FnMut(T) -> Result<U, E>,
        choice: Choice<E, impl ErrorSource<E>>,
    ) -> (Convert<'_, impl FnMut(T) -> Result<U, BadRecord>>, Stream<U, K>) {
        self.convert(step, move |record| {
            f(record).map_err(|cause| {
                let bad = step.call.bad_record(&cause);
                step.call.set_cause(choice.source(cause));
                bad
            })
        })
    }

    /// Declares `parse`.
    #[inline(always)]
    pub fn parse<U: FromStr<Err: Display>>(
        self,
        step: Step<'_>,
        choice: Choice<U::Err, impl ErrorSource<U::Err>>,
    ) -> (Convert<'_, impl FnMut(T) -> Result<U, BadRecord>>, Stream<U, K>)
    where
        T: Line,
    {
        self.convert(step, move |line| {
            line.text().parse().map_err(|cause| {
                let bad = step.bad_text(line.text(), not_a::<U>(&cause));
                step.call.set_cause(choice.source(cause));
                bad
            })
        })
    }

    #[inline(always)]
    pub(super) fn convert<U, F>(self, step: Step<'_>, convert: F) -> (Convert<'_, F>, Stream<U, K>)
    where
        F: FnMut(T) -> Result<U, BadRecord>,
    {
        (Convert { step, converted: step.tally(), convert }, step.yields())
    }
}

/// Words the failure to parse a `U`.
#[cold]
pub(super) fn not_a<U>(cause: impl Display) -> String {
    format!("not a valid `{}` ({cause})", crate::graph::short_type_name(type_name::<U>()))
}

impl Step<'_> {
    #[cold]
    pub(super) fn bad_text(self, text: &str, cause: impl Display) -> BadRecord {
        let mut bad = self.call.bad_record(cause);
        bad.text = Some(text.to_owned());
        bad
    }
}

pub struct Convert<'b, F> {
    step: Step<'b>,
    converted: Tally<'b>,
    convert: F,
}

impl<F> Rejects for Convert<'_, F> {
    type Rejected = BadRecord;
}

impl<F> Convert<'_, F> {
    #[inline(always)]
    pub fn push<T, U, K>(
        &mut self,
        record: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<U, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow
    where
        F: FnMut(T) -> Result<U, BadRecord>,
    {
        match self.step.call(
            #[inline(always)]
            || (self.convert)(record),
        ) {
            Ok(record) => {
                self.converted.add(1);
                next(record, stamp)
            }
            Err(bad) => self.step.reject(bad, stamp, errors),
        }
    }
}
