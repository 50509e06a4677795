//! Sources of text. A [`Transport`] has the bytes of each split, and a [`Format`] makes records of them.

use std::path::Path;
use std::sync::Arc;

use dataflow_core::{
    Context, Ending, Enumerator, Error, ErrorKind, Reader, Result, Source, Split, Status, Volume,
};
use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use super::lines::{Bookmark, ByteSource, Decoding, Invalid, LineReader, Multiline};
use super::logs::{Generation, LogReader, Watcher};
use super::refusal;

/// Where the bytes of a source's splits come from.
pub trait Transport: Send {
    /// How messages refer to it: its path or address.
    fn name(&self) -> String;

    fn open(&mut self, split: &str) -> Box<dyn ByteSource>;

    /// What follows its files, if they are logs. Then nothing is opened here.
    fn watcher(&mut self) -> Option<&Watcher> {
        None
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        None
    }

    /// What is wrong with its options.
    fn refusal(&self) -> Option<String> {
        None
    }

    fn reads(&self, _path: &Path) -> bool {
        false
    }

    /// Opens a split, which must be as it was at `bookmark`.
    fn reopen(&mut self, split: &str, _bookmark: &Bookmark) -> Result<Box<dyn ByteSource>> {
        Ok(self.open(split))
    }

    /// See [`Source::resume`].
    fn resume(&mut self, _splits: &[Split<Position>], _is_finished: bool) -> Result<()> {
        Ok(())
    }
}

/// What makes records of one file or connection.
pub trait Format: Clone + Send {
    type Reader: Reader<Position = Bookmark>;

    fn open(&self, input: Input) -> Self::Reader;

    /// What is wrong with its options.
    fn refusal(&self) -> Option<String> {
        None
    }
}

/// One file or connection, to be read from `bookmark`.
pub struct Input {
    pub(super) name: String,
    pub(super) bytes: Box<dyn ByteSource>,
    pub(super) decoding: Decoding,
    pub(super) bookmark: Option<Bookmark>,
}

/// The format in which each line is a record.
#[derive(Clone)]
pub struct Plain;

impl Format for Plain {
    type Reader = LineReader;

    fn open(&self, input: Input) -> LineReader {
        LineReader::new(input)
    }
}

/// How far a split has been read.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Position {
    Log { files: Vec<Generation> },
    File(Bookmark),
}

impl Position {
    /// For a file that is not followed, though an earlier run may have followed it.
    pub(super) fn bookmark(&self) -> Result<Option<&Bookmark>> {
        match self {
            Self::File(bookmark) => Ok(Some(bookmark)),
            Self::Log { files } => Generation::of_last(files)
                .map_err(|cause| Error::new(ErrorKind::Checkpoint, cause).into()),
        }
    }
}

/// A source of text, with its options.
pub struct LineSource<T, F = Plain> {
    pub(super) transport: T,
    pub(super) format: F,
    encoding: String,
    invalid: Invalid,
    pub(super) max_line: usize,
}

impl<T> LineSource<T> {
    pub(super) fn new(transport: T) -> Self {
        let (encoding, invalid) = ("utf-8".into(), Invalid::Error);
        Self { transport, format: Plain, encoding, invalid, max_line: 16 << 20 }
    }

    pub(super) fn with_format<F>(self, format: F) -> LineSource<T, F> {
        let Self { transport, encoding, invalid, max_line, .. } = self;
        LineSource { transport, format, encoding, invalid, max_line }
    }

    /// Says which lines start a record.
    pub fn multiline<F: Fn(&str) -> bool + Send + Sync>(
        self,
        starts: F,
    ) -> LineSource<T, Multiline<F>> {
        self.with_format(Multiline(Arc::new(starts)))
    }
}

impl<T, F> LineSource<T, F> {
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

    fn decoding(&self) -> Result<Decoding> {
        let Self { encoding: label, invalid, max_line, .. } = self;
        match Encoding::for_label_no_replacement(label.as_bytes()) {
            Some(encoding) => Ok(Decoding { encoding, invalid: *invalid, max_line: *max_line }),
            None => Err(refusal(format_args!(
                "unknown encoding {label:?}: expected a WHATWG label, such as \"windows-1252\" or \"gbk\""
            ))),
        }
    }
}

impl<T: Transport, F: Format> Source for LineSource<T, F> {
    type Reader = TextReader<F>;

    const BLOCKS: bool = false;
    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = false;

    fn open(
        &mut self,
        split: &str,
        at: Option<Position>,
        cx: &Context<'_>,
    ) -> Result<Self::Reader> {
        let (decoding, replays) = (self.decoding()?, cx.is_checkpointed());
        if let Some(watcher) = self.transport.watcher() {
            let log = LogReader::open(watcher, split, self.format.clone(), decoding)?;
            return Ok(TextReader { split: Reading::Log(Box::new(log)), replays });
        }
        let bookmark = at.as_ref().map(Position::bookmark).transpose()?.flatten().cloned();
        let bytes = match &bookmark {
            Some(bookmark) => self.transport.reopen(split, bookmark)?,
            None => self.transport.open(split),
        };
        let input = Input { name: split.into(), bytes, decoding, bookmark };
        Ok(TextReader { split: Reading::Once(self.format.open(input)), replays })
    }

    fn name(&self) -> Option<String> {
        Some(self.transport.name())
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        self.transport.enumerator()
    }

    fn validate(&self) -> Result<()> {
        let cause = self.transport.refusal().or_else(|| self.format.refusal());
        cause.map_or_else(|| self.decoding().map(drop), |cause| Err(refusal(cause)))
    }

    fn reads(&self, path: &Path) -> bool {
        self.transport.reads(path)
    }

    fn resume(&mut self, splits: &[Split<Position>], cx: &Context<'_>) -> Result<()> {
        self.transport.resume(splits, cx.ending() == Some(Ending::Finished))
    }
}

pub struct TextReader<F: Format> {
    split: Reading<F>,
    /// Whether the next run reads again what this one has read and not handed out.
    replays: bool,
}

enum Reading<F: Format> {
    Once(F::Reader),
    Log(Box<LogReader<F>>),
}

impl<F: Format> Reader for TextReader<F> {
    type Batch = <F::Reader as Reader>::Batch;
    type Position = Position;

    fn read(&mut self, batch: &mut Self::Batch, cx: &Context<'_>) -> Result<Status> {
        match &mut self.split {
            Reading::Once(reader) => reader.read(batch, cx),
            Reading::Log(log) => log.read(batch, cx),
        }
    }

    fn position(&self) -> Position {
        match &self.split {
            Reading::Once(reader) => Position::File(reader.position()),
            Reading::Log(log) => log.position(),
        }
    }

    fn drain(&mut self) -> bool {
        !self.replays
            && match &mut self.split {
                Reading::Once(reader) => reader.drain(),
                Reading::Log(log) => log.drain(),
            }
    }

    fn volume(&self) -> Volume {
        match &self.split {
            Reading::Once(reader) => reader.volume(),
            Reading::Log(log) => log.volume(),
        }
    }
}
