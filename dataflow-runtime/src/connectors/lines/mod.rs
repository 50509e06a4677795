//! Lines: any [`ByteSource`], decoded and cut into batches of whole lines.

mod bookmark;
mod multiline;
mod reader;
mod texts;

use std::collections::VecDeque;
use std::task::{self, Poll};

pub use bookmark::Bookmark;
use dataflow_core::{BadRecord, Error, Severity};
use encoding_rs::{Decoder, DecoderResult, Encoding};
pub use multiline::Multiline;
pub use reader::LineReader;
pub use texts::Texts;

use super::disk::KnownBytes;

/// Room for what a decoder has held back from the last read.
const SLACK: usize = 16;

/// The bytes of one file or connection. It opens itself when it is first polled.
pub trait ByteSource: Send {
    /// Reads into `buffer`. An error names the input.
    fn poll_read(
        &mut self,
        cx: &mut task::Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<Result<Read, Error>>;

    /// Has a file that is not yet open start so many bytes in.
    fn start_at(&mut self, _offset: u64) {}

    /// How far it has been read, if it is a file that is open.
    fn mark(&self) -> Option<Mark> {
        None
    }

    /// How many bytes of its file have been read, and how many there are.
    fn progress(&self) -> Option<(u64, u64)> {
        None
    }

    /// Whether, having nothing now, it knows that more is on its way.
    fn is_behind(&self) -> bool {
        false
    }

    /// Whether it has no connection, and tries for one.
    fn is_connecting(&self) -> bool {
        false
    }

    /// Whether a stranger sends it. Whatever is wrong with it then ends it, and the job goes on.
    fn is_client(&self) -> bool {
        false
    }

    /// Is told how long its unfinished line is. An error says why that is too much.
    fn holds(&mut self, _unfinished: usize, _max_line: usize) -> Result<(), String> {
        Ok(())
    }
}

/// What a [`ByteSource`] has read.
pub enum Read {
    /// So many bytes.
    Bytes(usize),
    /// The end of one connection, which ends its last line. Another follows.
    Break,
    /// As `Break`, but the connection has failed, so a line that has not ended is torn.
    Lost,
    /// The end of a file whose other bytes are gone, for this cause.
    Gone(String),
    /// The end of the input.
    End,
}

impl Read {
    /// From what `io::Read::read` returns.
    pub(crate) fn from_count(count: usize) -> Self {
        if count == 0 { Self::End } else { Self::Bytes(count) }
    }
}

/// Reports [`Read::Gone`]. It has no line, since none that was read is at fault.
pub(super) fn loss(name: &str, cause: String, torn: &str) -> (BadRecord, Severity) {
    let mut loss = BadRecord::new(cause);
    (loss.input, loss.text) = (Some(name.to_owned()), quoted(torn));
    (loss, Severity::Warning("lost the end of"))
}

/// As much of a text as a bad record keeps.
pub(super) fn quoted(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| dataflow_core::shorten(text, 4096))
}

/// How far a file has been read, and what it is known again by.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub bytes_read: u64,
    pub identity: u32,
    /// The length and checksum of a compressed file itself, which are quicker to compare.
    pub stored: Option<(u64, u32)>,
}

impl Mark {
    pub(super) fn of(known: &KnownBytes) -> Self {
        Self { bytes_read: known.position, identity: known.checksum(), stored: None }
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

/// How bytes become text.
#[derive(Clone, Copy)]
pub struct Decoding {
    pub(super) encoding: &'static Encoding,
    pub(super) invalid: Invalid,
    pub(super) max_line: usize,
}

impl Decoding {
    /// Adds to `text`, and notes in `damage` where it has bytes that make their record bad.
    pub(super) fn decode(
        &self,
        decoder: &mut Decoder,
        mut bytes: &[u8],
        is_last: bool,
        text: &mut String,
        damage: &mut VecDeque<usize>,
    ) {
        loop {
            text.reserve(bytes.len() + SLACK);
            let (result, read) = decoder.decode_to_string_without_replacement(bytes, text, is_last);
            bytes = &bytes[read..];
            match result {
                DecoderResult::InputEmpty => return,
                DecoderResult::OutputFull => {}
                DecoderResult::Malformed(..) => {
                    if self.invalid == Invalid::Error {
                        damage.push_back(text.len());
                    }
                    text.push(char::REPLACEMENT_CHARACTER);
                }
            }
        }
    }
}

/// Words bytes that are not text, in `what`.
pub(super) fn not_text(what: &str, encoding: &'static Encoding) -> String {
    format!(
        "the {what} is not valid {} (name the input's encoding, as in \
         `encoding = \"windows-1252\"`, or say `invalid = replace`)",
        encoding.name()
    )
}
