//! The built-in sources and sinks. They are written on the traits of `dataflow-core`, and know
//! nothing else of the runtime.

use dataflow_core::{Error, ErrorKind};

#[cfg(feature = "csv")]
pub(crate) mod csv;
mod eager;
mod file;
mod files;
mod follow;
mod futures_sink;
mod line_sink;
mod lines;
mod listen;
mod net;
mod output;
#[cfg(unix)]
mod pipe;
mod reader;
mod send;
mod send_to;
mod socket;
mod values;
mod write_files;

pub(crate) use futures_sink::{FuturesSink, KeepError};
pub(crate) use line_sink::{LineOutput, LineWriter};
pub(crate) use lines::LineSource;
pub(crate) use net::Host;
pub(crate) use output::{OpenFile, OpenStandard, OutputFile, Standard};
pub(crate) use send::{Channel, Sender};
pub(crate) use send_to::{Link, Server};

/// What an expansion makes sources with.
pub(crate) mod setup {
    #[cfg(feature = "csv")]
    pub use super::csv::csv;
    pub use super::eager::{Sharing, SharingSource};
    pub use super::file::{file, stdin};
    pub use super::files::files;
    pub use super::lines::Invalid;
    pub use super::listen::listen;
    pub use super::reader::reader;
    pub use super::socket::socket;
    pub use super::values::{channel, elements, interval, iter, stream};
    pub use super::write_files::{PartFiles, PartWriter};
}

/// Refuses a setting.
fn refusal(cause: impl std::fmt::Display) -> dataflow_core::BoxError {
    Error::new(ErrorKind::Config, cause).into()
}
