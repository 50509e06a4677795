//! Adds `write_files` to a plan, declares it, and chooses how its records are encoded.

use std::fmt::Display;
use std::io::{self, Write as _};

use dataflow_core::{Encode, FileFormat, Route};

use super::plan::{Node, Plan};
use crate::connectors::setup::{PartFiles, PartWriter};
use crate::protocol::{Choice, Flow, Output, Routing, Step, Stream, Tag, WriterKey};
use crate::text::CANNOT_FORMAT;
use crate::typing::Printable;

/// The state of `write_files`.
pub struct PartSink<F>(WriterKey<PartWriter<F>>);

impl<F> Clone for PartSink<F> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T, F> Routing<T> for PartSink<F> {
    fn route(&self) -> Option<fn(&T) -> Route> {
        Some(|_| Route::Here)
    }
}

impl Plan<'_> {
    /// Records to part files.
    pub fn write_parts<F: FileFormat>(
        &mut self,
        node: Node,
        mut sink: PartFiles<F>,
    ) -> PartSink<F> {
        // The source forgets what has been prepared, and no checkpoint would find an open part again.
        if !self.has_checkpoints && self.sources.iter().any(|source| source.acknowledges) {
            sink.roll_at_once();
        }
        PartSink(self.write_to(node, sink))
    }
}

impl<T, K> Stream<T, K> {
    /// Declares `write_files`.
    #[inline(always)]
    pub fn write_files<'b, F: FileFormat, P: Display, W: Encoding<T, F>>(
        self,
        step: Step<'b>,
        sink: &'b mut PartSink<F>,
        mut path: impl FnMut(&T) -> P,
        _: Choice<(T, F), W>,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        let output = Output::new(step, &sink.0);
        move |record| {
            let encode = |format: &mut F, staged: &mut _| W::encode(format, &record, staged);
            output.with(|writer, cx| writer.write(path(&record), encode, cx))
        }
    }
}

/// The default format: a line for each record, by `Display`, or else by `Debug`.
#[derive(Default)]
pub struct LineFormat(String);

impl FileFormat for LineFormat {
    const EXTENSION: &'static str = "txt";
}

impl<T: Printable> Encode<T> for LineFormat {
    fn encode(&mut self, record: &T, staged: &mut Vec<u8>) -> io::Result<()> {
        self.0.clear();
        record.debug(&mut self.0).map_err(|_| io::Error::other(CANNOT_FORMAT))?;
        writeln!(staged, "{}", self.0)
    }
}

/// A way to encode a `T` in the format `F`.
pub trait Encoding<T, F> {
    fn encode(format: &mut F, record: &T, staged: &mut Vec<u8>) -> io::Result<()>;
}

#[derive(Default)]
pub struct ByFormat;

impl<T, F: Encode<T>> Encoding<T, F> for ByFormat {
    #[inline]
    fn encode(format: &mut F, record: &T, staged: &mut Vec<u8>) -> io::Result<()> {
        format.encode(record, staged)
    }
}

#[derive(Default)]
pub struct ByDisplay;

impl<T: Display> Encoding<T, LineFormat> for ByDisplay {
    #[inline]
    fn encode(_: &mut LineFormat, record: &T, staged: &mut Vec<u8>) -> io::Result<()> {
        writeln!(staged, "{record}")
    }
}

/// Picks the `Encoding` by method resolution, as in `protocol/owning.rs`.
pub trait PickEncoding {
    /// An `Encoding`.
    type Way: Default;

    /// The way.
    #[inline(always)]
    fn dataflow_encoding(&self) -> Self::Way {
        Default::default()
    }
}

impl<T: Display> PickEncoding for &Tag<(T, LineFormat)> {
    type Way = ByDisplay;
}

impl<T, F> PickEncoding for Tag<(T, F)> {
    type Way = ByFormat;
}

/// Makes the choice of `write_files`.
#[doc(hidden)]
#[macro_export]
macro_rules! __part_encoding {
    ($choice:ident) => {{
        use $crate::wiring::PickEncoding as _;
        $choice.is((&&$choice.tag()).dataflow_encoding())
    }};
}
