//! The built-in sources and sinks. They are written on the traits of `dataflow-core`, and know
//! nothing else of the runtime.

use dataflow_core::{Error, ErrorKind};

mod checksum;
#[cfg(feature = "csv")]
pub(crate) mod csv;
mod disk;
mod download;
mod eager;
mod file;
mod files;
mod futures_sink;
#[cfg(feature = "json")]
mod json;
mod line_sink;
mod lines;
mod listen;
mod logs;
mod net;
mod output;
mod output_file;
#[cfg(unix)]
mod pipe;
mod reader;
mod remote;
mod replayed;
mod send;
mod send_to;
mod sharing;
mod skipping;
mod socket;
mod standard;
mod text;
mod values;
mod write_files;

pub(crate) use futures_sink::{FuturesSink, KeepError};
pub(crate) use line_sink::{LineOutput, LineWriter};
pub(crate) use net::{Host, NEGATIVE_RETRIES};
pub(crate) use output_file::{OpenFile, OutputFile};
pub(crate) use send::{Channel, Sender};
pub(crate) use send_to::{Link, Server};
pub(crate) use standard::{OpenStandard, Standard};
pub(crate) use text::LineSource;

/// What an expansion makes sources with.
pub(crate) mod setup {
    pub use super::file::stdin;
    pub use super::files::{Start as From, file, files};
    #[cfg(feature = "json")]
    pub use super::json::json_file;
    pub use super::lines::Invalid;
    pub use super::listen::listen;
    pub use super::reader::reader;
    pub use super::remote::use_s3;
    pub use super::replayed::Replaying;
    pub use super::sharing::{Sharing, SharingSource};
    pub use super::socket::socket;
    pub use super::values::{channel, elements, interval, iter, stream};
    pub use super::write_files::{PartFiles, PartWriter};
}

/// Refuses a setting.
fn refusal(cause: impl std::fmt::Display) -> dataflow_core::BoxError {
    Error::new(ErrorKind::Config, cause).into()
}
