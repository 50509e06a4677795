//! Sources of lines: any [`ByteSource`], decoded and cut into batches of whole lines.

mod bookmark;
mod known;
mod reader;

use std::collections::HashSet;
use std::path::Path;
use std::task::{self, Poll};

pub use bookmark::Bookmark;
use dataflow_core::{Context, Ending, Enumerator, Error, ErrorKind, Result, Source, Split};
use encoding_rs::Encoding;
pub(crate) use known::KnownBytes;
pub use reader::LineReader;

use super::refusal;

/// The bytes behind one split of lines. It opens itself when it is first polled.
pub trait ByteSource: Send {
    /// Reads into `buffer`. An error names the input.
    fn poll_read(
        &mut self,
        cx: &mut task::Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<Result<Read, Error>>;

    /// The file that it reads.
    fn path(&self) -> Option<&Path> {
        None
    }

    /// Has a file that is not yet open start so many bytes in.
    fn start_at(&mut self, _offset: u64) {}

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

/// Where the bytes of a source's splits come from.
pub trait Origin: Send {
    /// How messages refer to it: its path or address.
    fn name(&self) -> String;

    fn open(&mut self, split: &str) -> Box<dyn ByteSource>;

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Bookmark>>> {
        None
    }

    /// The splits that its enumerator would find now.
    fn files(&self) -> Vec<String> {
        Vec::new()
    }

    /// What is wrong with its options.
    fn refusal(&self) -> Option<String> {
        None
    }

    fn reads(&self, _path: &Path) -> bool {
        false
    }

    /// Whether the job can come back to it after a restart.
    fn check_replay(&self) -> Result<(), String> {
        Ok(())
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
struct Format {
    encoding: &'static Encoding,
    invalid: Invalid,
    max_line: usize,
}

/// A source of lines, with its options.
pub struct LineSource<O> {
    pub(super) origin: O,
    encoding: String,
    invalid: Invalid,
    pub(super) max_line: usize,
}

impl<O> LineSource<O> {
    pub(super) fn new(origin: O) -> Self {
        Self { origin, encoding: "utf-8".into(), invalid: Invalid::Error, max_line: 16 << 20 }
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

    fn format(&self) -> Result<Format> {
        let Self { encoding: label, invalid, max_line, .. } = self;
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) => Ok(Format { encoding, invalid: *invalid, max_line: *max_line }),
            None => Err(refusal(format_args!(
                "unknown encoding {label:?}: expected a WHATWG label, such as \"windows-1252\" or \"gbk\""
            ))),
        }
    }
}

impl<O: Origin> Source for LineSource<O> {
    type Reader = LineReader;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = false;

    fn open(&mut self, split: &str, at: Option<Bookmark>, cx: &Context<'_>) -> Result<LineReader> {
        let mut reader =
            LineReader::new(split, self.origin.open(split), self.format()?, cx.is_checkpointed());
        if let Some(bookmark) = at {
            reader.resume(&bookmark).map_err(|error| not_as_it_was(split, error))?;
        }
        Ok(reader)
    }

    fn name(&self) -> Option<String> {
        Some(self.origin.name())
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Bookmark>>> {
        self.origin.enumerator()
    }

    fn validate(&self) -> Result<()> {
        self.origin.refusal().map_or_else(|| self.format().map(drop), |cause| Err(refusal(cause)))
    }

    fn reads(&self, path: &Path) -> bool {
        self.origin.reads(path)
    }

    fn resume(&mut self, splits: &[Split<Bookmark>], cx: &Context<'_>) -> Result<()> {
        self.origin.check_replay().map_err(refusal)?;
        let is_finished = cx.ending() == Some(Ending::Finished);
        for Split { name, position, has_ended, .. } in splits {
            let bytes = self.origin.open(name);
            // A file that is not here may have been deleted once it was read, or be another
            // process's. Its reader checks it again.
            let Some((path, bookmark)) = bytes.path().zip(position.as_ref()) else { continue };
            if path.exists() || !has_ended && *name == self.origin.name() {
                bookmark.check(path, is_finished).map_err(|error| not_as_it_was(name, error))?;
            }
        }
        // A `take` may have ended the job, which then has no use for more input.
        let is_whole =
            |split: &Split<Bookmark>| split.position.as_ref().is_some_and(|it| it.is_at_end);
        if is_finished && splits.iter().all(is_whole) {
            let known = HashSet::<&String>::from_iter(splits.iter().map(|split| &split.name));
            if let Some(new) = self.origin.files().iter().find(|name| !known.contains(name)) {
                let cause = format_args!("the job has finished, and the input {new} is new since");
                return Err(Error::new(ErrorKind::Checkpoint, cause).into());
            }
        }
        Ok(())
    }
}

fn not_as_it_was(name: &str, error: std::io::Error) -> Error {
    Error::new(ErrorKind::Checkpoint, format_args!("the input {name} is not as it was: {error}"))
}
