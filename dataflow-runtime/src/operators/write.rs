//! Hands records to a sink's writer: as they are, in their owned form, converted, or as lines.

use std::fmt;

use dataflow_core::Write;

use crate::protocol::{Flow, Next, Output, Stamp, Step, Stream, WriterKey};
use crate::text::{CANNOT_FORMAT, WriteLine};

/// The state of a sink of lines.
pub struct LineSink<W> {
    pub(crate) writer: WriterKey<W>,
    pub(crate) prefix: String,
}

impl<W> LineSink<W> {
    /// Starts each line with `label> `.
    pub fn label(self, label: impl fmt::Display) -> Self {
        Self { prefix: format!("{label}> "), ..self }
    }
}

impl<W> Clone for LineSink<W> {
    fn clone(&self) -> Self {
        Self { writer: self.writer, prefix: self.prefix.clone() }
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `write_to`.
    #[inline(always)]
    pub fn write_to<'b, W: Write<T>>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<W>,
    ) -> impl FnMut(T) -> Flow {
        self.write_owned(step, writer, |record| record)
    }

    /// Declares a sink that takes records in their owned form.
    #[inline(always)]
    pub fn write_owned<'b, O, W: Write<O>>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<W>,
        own: impl Fn(T) -> O,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, writer);
        #[inline(always)]
        move |record| output.write(own(record))
    }

    /// Declares a sink, such as `postgres`, that takes what a closure of the user's makes of each record.
    #[inline(always)]
    pub fn write_mapped<'b, M, W: Write<M>>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<W>,
        mut map: impl FnMut(T) -> M,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, writer);
        move |record| output.write(step.call(|| map(record)))
    }

    /// Declares a sink that writes each record as a line, by `show`.
    #[inline(always)]
    pub fn write_lines<'b, W: WriteLine>(
        self,
        step: Step<'b>,
        sink: &'b mut LineSink<W>,
        show: impl Fn(&T, &mut String) -> fmt::Result,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let (output, prefix) = (Output::new(step, &sink.writer), sink.prefix.as_str());
        #[inline(always)]
        move |record| {
            output.with(
                #[inline(always)]
                |writer, cx| {
                    writer.write_line(
                        cx,
                        #[inline(always)]
                        |line| {
                            if !prefix.is_empty() {
                                line.push_str(prefix);
                            }
                            show(&record, line)
                        },
                    )
                },
            )
        }
    }

    /// Declares a sink that has a kind of record of its own, which `encode` makes.
    #[inline(always)]
    pub fn write_encoded<'b, M, W: Write<M>>(
        self,
        step: Step<'b>,
        writer: &'b mut WriterKey<W>,
        mut encode: impl FnMut(&T) -> Result<M, fmt::Error>,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, writer);
        move |record| {
            output.write(step.call(|| encode(&record)).map_err(|_| step.fail(CANNOT_FORMAT))?)
        }
    }

    /// Declares the first half of such a sink, where an exchange comes between the two.
    #[inline(always)]
    pub fn encode<M>(
        self,
        step: Step<'_>,
        encode: impl FnMut(&T) -> Result<M, fmt::Error>,
    ) -> (Encode<'_, impl FnMut(&T) -> Result<M, fmt::Error>>, Stream<M>) {
        (Encode { step, encode }, step.yields())
    }
}

pub struct Encode<'b, F> {
    step: Step<'b>,
    encode: F,
}

impl<F> Encode<'_, F> {
    #[inline(always)]
    pub fn push<T, K, M>(&mut self, record: T, stamp: Stamp<'_, K>, next: &mut impl Next<M>) -> Flow
    where
        F: FnMut(&T) -> Result<M, fmt::Error>,
    {
        let encoded = self.step.call(|| (self.encode)(&record));
        next(encoded.map_err(|_| self.step.fail(CANNOT_FORMAT))?, stamp.unkeyed())
    }
}
