//! `json` and `to_json`: one JSON text a record. They keep order, time and key.

mod finite;

use dataflow_core::BadRecord;
use finite::Finite;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::convert::{Convert, not_a};
use crate::protocol::{Flow, Next, Rejects, Stamp, Step, Stream};
use crate::text::Line;

/// A line from which a `U` can be read. Only a borrowed line can be borrowed from.
#[diagnostic::on_unimplemented(
    message = "cannot read `{U}` from JSON in a stream of `{Self}`",
    label = "this needs a stream of text, and a type with `#[derive(serde::Deserialize)]`",
    note = "a type that borrows needs a stream of `&str`"
)]
pub trait Json<U>: Line {
    fn read(&self) -> serde_json::Result<U>;
}

#[diagnostic::do_not_recommend]
impl<'a, U: Deserialize<'a>> Json<U> for &'a str {
    #[inline(always)]
    fn read(&self) -> serde_json::Result<U> {
        serde_json::from_str(self)
    }
}

macro_rules! json {
    ($($line:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, U: DeserializeOwned> Json<U> for $line {
            #[inline(always)]
            fn read(&self) -> serde_json::Result<U> {
                serde_json::from_str(self)
            }
        }
    )*};
}

json!(String, &'a String, &'a &'a str, std::borrow::Cow<'a, str>, Box<str>);
json!(std::rc::Rc<str>, std::sync::Arc<str>);

impl<T, K> Stream<T, K> {
    /// Declares `json`.
    #[inline(always)]
    pub fn json<U>(
        self,
        step: Step<'_>,
    ) -> (SkipBlank<'_, impl FnMut(T) -> Result<U, BadRecord>>, Stream<U, K>)
    where
        T: Json<U>,
    {
        let (convert, stream) = self.convert(step, move |line| {
            line.read().map_err(|error| step.bad_text(line.text(), explain::<U>(&error)))
        });
        (SkipBlank(convert), stream)
    }

    /// Declares `to_json`.
    #[inline(always)]
    pub fn to_json(
        self,
        step: Step<'_>,
    ) -> (Convert<'_, impl FnMut(T) -> Result<String, BadRecord>>, Stream<String, K>)
    where
        T: Serialize,
    {
        self.convert(step, move |record| {
            serde_json::to_string(&Finite(&record)).map_err(|error| {
                step.call.bad_record(format_args!("cannot write the record as JSON ({error})"))
            })
        })
    }
}

#[cold]
fn explain<U>(error: &serde_json::Error) -> String {
    // Its "line 1" would contradict the input's line.
    let cause = error.to_string().replace(" at line 1 column ", " at column ");
    if cause.contains("expected a borrowed string") && cause.starts_with("invalid type: string") {
        return not_a::<U>(format_args!(
            "the string that ends at column {} has an escape, so it cannot be a `&str`: declare \
             the field as `String`, or as `Cow<'a, str>` with `#[serde(borrow)]`",
            error.column()
        ));
    }
    if error.is_eof() || cause.starts_with("trailing characters") {
        return not_a::<U>(format_args!("{cause}; each line must be one whole JSON text"));
    }
    not_a::<U>(cause)
}

pub struct SkipBlank<'b, F>(Convert<'b, F>);

impl<F> Rejects for SkipBlank<'_, F> {
    type Rejected = BadRecord;
}

impl<F> SkipBlank<'_, F> {
    #[inline(always)]
    pub fn push<T: Line, U, K>(
        &mut self,
        line: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<U, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow
    where
        F: FnMut(T) -> Result<U, BadRecord>,
    {
        if line.text().trim_ascii_start().is_empty() {
            return Ok(());
        }
        self.0.push(line, stamp, next, errors)
    }
}
