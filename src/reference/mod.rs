//! Every source, step and sink of [`dataflow!`](crate::dataflow), with its types.
//!
//! Each is shown as a function whose first parameters are the streams that it takes, so
//! `lines -> map(f)` is [`map(lines, f)`](steps::map). The functions only describe the language:
//! a job needs no `use` of them, and they panic if they are called. An editor shows the same text.
//!
//! A line is a `&str` that borrows from the read buffer. Where a step keeps a record or a key, it
//! keeps the *owned form*: `&T` becomes `T::Owned`, through two levels of tuples, `Option` and
//! `Either`. The signatures cannot show that, so the text says where it happens.

pub mod combiners;
pub mod options;
pub mod settings;
pub mod sinks;
#[doc(hidden)]
pub mod sketch;
pub mod sources;
pub mod steps;
mod types;
pub mod windows;

pub use types::{
    Key, Keying, NoKey, NoWindow, Outer, Receiver, Stream, TimeWindows, UntimedWindows, Windowing,
    Yields,
};
