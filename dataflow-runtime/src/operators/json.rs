//! `json` and `to_json`: one JSON text a record. They keep order, time and key.

mod finite;
mod writer;

use std::marker::PhantomData;

use dataflow_core::BadRecord;
use finite::Finite;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use writer::JsonWriter;

use super::convert::{Convert, not_a};
use crate::metrics::Tally;
use crate::protocol::{Flow, Next, Rejects, Stamp, Step, Stream};
use crate::text::Line;
use crate::text::json_reader::JsonReader;

/// A line from which a `U` can be read. Only a borrowed line can be borrowed from.
#[diagnostic::on_unimplemented(
    message = "cannot read `{U}` from JSON in a stream of `{Self}`",
    label = "this needs a stream of text, and a type with `#[derive(serde::Deserialize)]`",
    note = "a type that borrows needs a stream of `&str`"
)]
pub trait Json<U>: Line {
    fn read(&self, reader: &mut JsonReader<'_>) -> serde_json::Result<U>;
}

#[diagnostic::do_not_recommend]
impl<'a, U: Deserialize<'a>> Json<U> for &'a str {
    #[inline(always)]
    fn read(&self, reader: &mut JsonReader<'_>) -> serde_json::Result<U> {
        reader.read(self)
    }
}

macro_rules! json {
    ($($line:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, U: DeserializeOwned> Json<U> for $line {
            #[inline(always)]
            fn read(&self, reader: &mut JsonReader<'_>) -> serde_json::Result<U> {
                reader.read(self)
            }
        }
    )*};
}

json!(String, &'a String, &'a &'a str, std::borrow::Cow<'a, str>, Box<str>);
json!(std::rc::Rc<str>, std::sync::Arc<str>);

impl<T, K> Stream<T, K> {
    /// Declares `json`.
    #[inline(always)]
    pub fn json<U>(self, step: Step<'_>) -> (ReadJson<'_, T, U>, Stream<U, K>)
    where
        T: Json<U>,
    {
        let (reader, types) = (JsonReader::new(step.batch_text()), PhantomData);
        (ReadJson { step, values: step.tally(), reader, types }, step.yields())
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
        let mut writer = Some(JsonWriter::new(step.batch_text()));
        self.convert(step, move |record| {
            if let Some(text) = writer.as_mut().and_then(|writer| writer.write(&record)) {
                return Ok(text.to_owned());
            }
            // The other records of the batch are likely alike.
            writer = None;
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

pub struct ReadJson<'b, T, U> {
    step: Step<'b>,
    values: Tally<'b>,
    reader: JsonReader<'b>,
    types: PhantomData<fn(T) -> U>,
}

impl<T, U> Rejects for ReadJson<'_, T, U> {
    type Rejected = BadRecord;
}

impl<T, U> ReadJson<'_, T, U> {
    #[inline(always)]
    pub fn push<K>(
        &mut self,
        line: T,
        stamp: Stamp<'_, K>,
        next: &mut impl Next<U, K>,
        errors: &mut impl Next<BadRecord>,
    ) -> Flow
    where
        T: Json<U>,
    {
        if line.text().trim_ascii_start().is_empty() {
            return Ok(());
        }
        match self.step.call(
            #[inline(always)]
            || line.read(&mut self.reader),
        ) {
            Ok(value) => {
                self.values.add(1);
                next(value, stamp)
            }
            Err(error) => self.step.reject(
                self.step.bad_text(line.text(), explain::<U>(&error)),
                stamp,
                errors,
            ),
        }
    }
}
