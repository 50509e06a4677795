//! Sources of lines: any [`ByteSource`], decoded and cut into batches of whole lines.

mod feed;
mod reader;

use std::path::Path;
use std::task::{Context, Poll};

use encoding_rs::Encoding;
pub(crate) use reader::{Chunk, LineReader, READ_SIZE};

/// The bytes behind a source of lines. It opens itself when it is first polled.
pub trait ByteSource: Send {
    /// How messages refer to it: its path or address.
    fn name(&self) -> String;

    /// The file it reads, which the job must not also write.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Reads into `buffer`. An error is a whole message, which names the input.
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, String>>;
}

/// What a [`ByteSource`] has read.
pub enum Read {
    /// So many bytes.
    Bytes(usize),
    /// The end of one connection, which ends its last line. Another follows.
    Break,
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

/// A source of lines, with its options.
pub struct Lines<S> {
    pub(super) source: S,
    encoding: String,
    invalid: Invalid,
    max_line: usize,
}

impl<S: ByteSource + 'static> Lines<S> {
    pub(crate) fn new(source: S) -> Self {
        Self { source, encoding: "utf-8".into(), invalid: Invalid::Error, max_line: 16 << 20 }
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

    pub(crate) fn into_reader(self) -> Result<LineReader, String> {
        let label = &self.encoding;
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            format!("unknown encoding {label:?}: expected a WHATWG label, such as \"windows-1252\" or \"gbk\"")
        })?;
        Ok(LineReader::new(Box::new(self.source), encoding, self.invalid, self.max_line))
    }
}
