//! A place in a file of lines, for a checkpoint.
//!
//! Decoded text does not tell which bytes it came from. So a bookmark is the start of a line at
//! which a read began, and a number of lines after it.

use std::fs::File;
use std::io;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

use super::{KnownBytes, LineReader};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// Where a line starts, and how many come before it.
    offset: u64,
    lines_before: u64,
    pub(in crate::connectors) lines_read: u64,
    /// The encoding that the start of the file has shown.
    encoding: String,
    bytes_read: u64,
    /// The checksum of the known bytes.
    identity: u32,
    /// Whether `bytes_read` was all of the file.
    #[serde(default)]
    pub(super) is_at_end: bool,
}

#[derive(Default)]
pub(super) struct Marker {
    pub is_at_end: bool,
    known: KnownBytes,
    /// Where the last line that has begun starts.
    line_start: u64,
    offset: u64,
    lines_before: u64,
    encoding: String,
}

impl Marker {
    /// Notes a read, before which `lines` whole lines had come.
    pub fn note(&mut self, bytes: &[u8], lines: u64, encoding: &'static Encoding) {
        (self.offset, self.lines_before) = (self.line_start, lines);
        encoding.name().clone_into(&mut self.encoding);
        let (start, previous) = (self.known.position, self.known.tail.last().copied());
        let pair_ending_at = |index: usize| {
            [
                index.checked_sub(1).map_or(previous, |before| Some(bytes[before])),
                Some(bytes[index]),
            ]
        };
        let last_of = |pair: [u8; 2]| {
            (0..bytes.len()).rfind(|&index| {
                (start + index as u64) % 2 == 1 && pair_ending_at(index) == pair.map(Some)
            })
        };
        let line_break = match encoding {
            _ if encoding == UTF_16LE => last_of([b'\n', 0]),
            _ if encoding == UTF_16BE => last_of([0, b'\n']),
            _ => memchr::memrchr(b'\n', bytes),
        };
        self.line_start = line_break.map_or(self.line_start, |index| start + index as u64 + 1);
        self.known.note(bytes);
    }
}

impl Bookmark {
    /// Fails unless this is the file in which it was made, or that has only grown and can still
    /// be read.
    pub(super) fn check(&self, path: &Path, is_finished: bool) -> io::Result<()> {
        let file = File::open(path)?;
        let (length, read) = (file.metadata()?.len(), self.bytes_read);
        if length < read {
            let cause = format!("it has been shortened to {length} bytes, after {read} were read");
            return Err(io::Error::other(cause));
        }
        if KnownBytes::of(&file, read)?.checksum() != self.identity {
            return Err(io::Error::other("it has been replaced"));
        }
        if is_finished && self.is_at_end && length > read {
            let cause =
                format!("it has grown from {read} to {length} bytes since the job finished");
            return Err(io::Error::other(cause));
        }
        Ok(())
    }
}

impl LineReader {
    /// Where it is, if it keeps bookmarks.
    pub(super) fn bookmark(&self) -> Option<Bookmark> {
        let Marker { known, offset, lines_before, encoding, is_at_end, .. } =
            self.marker.as_ref()?;
        Some(Bookmark {
            offset: *offset,
            lines_before: *lines_before,
            lines_read: self.lines_read,
            encoding: encoding.clone(),
            bytes_read: known.position,
            identity: known.checksum(),
            is_at_end: *is_at_end,
        })
    }

    /// Goes on after `bookmark`. Nothing must have been read.
    pub(super) fn resume(&mut self, bookmark: &Bookmark) -> io::Result<()> {
        let Bookmark { offset, lines_before, lines_read, .. } = *bookmark;
        let path = self.source.path().ok_or(io::ErrorKind::Unsupported)?;
        bookmark.check(path, false)?;
        let known = KnownBytes::of(&File::open(path)?, offset)?;
        self.marker = Some(Marker {
            is_at_end: false,
            known,
            line_start: offset,
            offset,
            lines_before,
            encoding: bookmark.encoding.clone(),
        });
        if let Some(encoding) =
            Encoding::for_label(bookmark.encoding.as_bytes()).filter(|_| offset > 0)
        {
            self.decoder = encoding.new_decoder_without_bom_handling();
        }
        self.source.start_at(offset);
        (self.lines_read, self.bytes_read, self.skipping) =
            (lines_read, offset, lines_read - lines_before);
        Ok(())
    }
}
