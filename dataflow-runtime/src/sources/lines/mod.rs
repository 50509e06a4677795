//! Sources of lines: any [`ByteSource`], decoded and cut into batches of whole lines.

#[cfg(feature = "checkpoint")]
mod bookmark;
mod feed;
mod known;
mod reader;
mod sieve;

use std::path::Path;
use std::task::{Context, Poll};

#[cfg(feature = "checkpoint")]
pub(crate) use bookmark::Bookmark;
use encoding_rs::Encoding;
pub(crate) use known::KnownBytes;
#[cfg(feature = "parallel")]
pub(crate) use reader::BYTES_PER_RECORD;
pub(crate) use reader::{Buffer, Chunk, LEAST_READ_SIZE, LineReader, Snag};
pub(crate) use sieve::Needles;

use crate::engine::Intake;
use crate::wiring::Setup;

/// The bytes behind a source of lines. It opens itself when it is first polled.
pub trait ByteSource: Send {
    /// How messages refer to it: its path or address.
    fn name(&self) -> String;

    /// The file it reads, which the job must not also write.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Whether it has no connection, and tries for one.
    fn is_connecting(&self) -> bool {
        false
    }

    /// Has a file that is not yet open start so many bytes in.
    fn start_at(&mut self, _offset: u64) {}

    /// Reads into `buffer`. An error names the input.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<crate::Result<Read>>;
}

/// What a [`ByteSource`] has read.
pub enum Read {
    /// So many bytes.
    Bytes(usize),
    /// The end of one connection, which ends its last line. Another follows.
    Break,
    /// As `Break`, but the connection has failed, so a line that has not ended is torn.
    Lost,
    /// As `Break`, but what follows is a new file, whose lines count from 1.
    Restart,
    /// The end of the input.
    End,
}

impl Read {
    /// From what `io::Read::read` returns.
    pub(crate) fn from_count(count: usize) -> Self {
        if count == 0 { Self::End } else { Self::Bytes(count) }
    }
}

/// What becomes of bytes that are not text.
#[derive(Clone, Copy, PartialEq)]
pub enum Invalid {
    /// Their line is a bad record.
    Error,
    /// They become U+FFFD.
    Replace,
}

/// How bytes become lines.
#[derive(Clone, Copy)]
pub struct Format {
    encoding: &'static Encoding,
    invalid: Invalid,
    max_line: usize,
}

/// Where a source's lines come from: one [`ByteSource`], or a listener's clients.
pub trait Origin {
    /// Hands itself to the engine.
    fn add_to(self, setup: &mut Setup<'_>, format: Format);
}

impl<S: ByteSource + 'static> Origin for S {
    fn add_to(self, setup: &mut Setup<'_>, format: Format) {
        setup.input(self.name(), Intake::Lines(LineReader::new(self, format)));
    }
}

/// A source of lines, with its options.
pub struct Lines<S> {
    pub(super) source: S,
    /// What is wrong with an option.
    pub(super) refusal: Option<&'static str>,
    encoding: String,
    invalid: Invalid,
    max_line: usize,
}

impl<S: Origin> Lines<S> {
    pub(crate) fn new(source: S) -> Self {
        Self {
            source,
            refusal: None,
            encoding: "utf-8".into(),
            invalid: Invalid::Error,
            max_line: 16 << 20,
        }
    }

    /// The WHATWG label of the encoding. A byte order mark overrides it.
    pub fn encoding(self, label: impl AsRef<str>) -> Self {
        Self { encoding: label.as_ref().to_owned(), ..self }
    }

    /// What becomes of bytes that are not text.
    pub fn invalid(self, invalid: Invalid) -> Self {
        Self { invalid, ..self }
    }

    /// The length of the longest line, in bytes of UTF-8.
    pub fn max_line(self, max_line: usize) -> Self {
        Self { max_line, ..self }
    }

    pub(crate) fn add_to(self, setup: &mut Setup<'_>) {
        let Self { source, refusal, encoding: label, invalid, max_line } = self;
        refusal.into_iter().for_each(|cause| setup.refuse(cause));
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) => source.add_to(setup, Format { encoding, invalid, max_line }),
            None => setup.refuse(format_args!(
                "unknown encoding {label:?}: expected a WHATWG label, such as \"windows-1252\" or \"gbk\""
            )),
        }
    }
}
