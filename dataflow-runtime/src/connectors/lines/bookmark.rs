//! A place in a file of lines, for a checkpoint.
//!
//! Decoded text does not tell which bytes it came from. So a bookmark is the start of a line at
//! which a read began, and a number of lines after it.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use serde::{Deserialize, Serialize};

use super::Mark;
use crate::connectors::disk::{Contents, KnownBytes};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bookmark {
    /// Where a line starts, and how many come before it.
    pub(in crate::connectors) offset: u64,
    pub(super) lines_before: u64,
    pub(in crate::connectors) lines_read: u64,
    /// The encoding that the start of the file has shown.
    pub(super) encoding: String,
    pub(in crate::connectors) bytes_read: u64,
    /// The checksum of the known bytes.
    identity: u32,
    /// About how many of `bytes_read` have not been handed out.
    #[serde(default)]
    pub(in crate::connectors) unread: u64,
    /// Whether all of the file has been handed out.
    #[serde(default)]
    pub(in crate::connectors) is_at_end: bool,
    /// See [`Mark::stored`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stored: Option<(u64, u32)>,
    /// For CSV: the line at which the search for the header was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(in crate::connectors) header_by: Option<u64>,
}

/// Follows the bytes that are read, to know where a line starts.
#[derive(Default)]
pub(super) struct Marker {
    pub position: u64,
    last: Option<u8>,
    /// Where the last line that has begun starts.
    line_start: u64,
    offset: u64,
    lines_before: u64,
}

impl Marker {
    /// At the start of a line.
    pub fn at(offset: u64, lines_before: u64) -> Self {
        Self { position: offset, last: None, line_start: offset, offset, lines_before }
    }

    /// Notes a read, before which `lines` whole lines had come.
    pub fn note(&mut self, bytes: &[u8], lines: u64, encoding: &'static Encoding) {
        (self.offset, self.lines_before) = (self.line_start, lines);
        let (start, previous) = (self.position, self.last);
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
        (self.position, self.last) = (start + bytes.len() as u64, bytes.last().copied());
    }

    pub fn bookmark(&self, lines_read: u64, encoding: &'static Encoding, mark: Mark) -> Bookmark {
        Bookmark {
            offset: self.offset,
            lines_before: self.lines_before,
            lines_read,
            encoding: encoding.name().to_owned(),
            ..Bookmark::at(mark)
        }
    }
}

impl Bookmark {
    /// One that only knows its file.
    pub(in crate::connectors) fn at(Mark { bytes_read, identity, stored }: Mark) -> Self {
        Self { bytes_read, identity, stored, ..Self::default() }
    }

    pub(in crate::connectors) fn mark(&self) -> Mark {
        Mark { bytes_read: self.bytes_read, identity: self.identity, stored: self.stored }
    }

    /// After the lines that end within the first `length` bytes.
    pub(in crate::connectors) fn after(
        contents: &mut Contents,
        length: u64,
        encoding: &'static Encoding,
    ) -> io::Result<Self> {
        let (mut marker, mut decoder, mut lines) = (Marker::default(), encoding.new_decoder(), 0);
        let (mut bytes, mut text) = (vec![0; 64 << 10], String::new());
        while let count @ 1.. = contents.take(length - marker.position).read(&mut bytes)? {
            text.clear();
            text.reserve(decoder.max_utf8_buffer_length(count).unwrap_or_default());
            let _has_room = decoder.decode_to_string(&bytes[..count], &mut text, false);
            marker.note(&bytes[..count], lines, decoder.encoding());
            lines += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
        }
        let bookmark = marker.bookmark(lines, decoder.encoding(), Mark::of(&contents.known));
        Ok(Self { header_by: Some(lines), ..bookmark })
    }

    /// Whether `contents` begin with what was read. `None` if they are shorter.
    pub(in crate::connectors) fn fits(&self, contents: &mut Contents) -> io::Result<Option<bool>> {
        let is_long_enough = contents.skip_to(self.bytes_read)?;
        Ok(is_long_enough.then(|| contents.known.checksum() == self.identity))
    }

    /// Fails unless this is the file in which it was made, or that has only grown and can still
    /// be read.
    pub(in crate::connectors) fn check(&self, path: &Path, is_finished: bool) -> io::Result<()> {
        let (file, (read, identity)) =
            (std::fs::File::open(path)?, self.stored.unwrap_or((self.bytes_read, self.identity)));
        let length = file.metadata()?.len();
        let cause = if length < read {
            format!("it has been shortened to {length} bytes, after {read} were read")
        } else if KnownBytes::of(&file, read)?.checksum() != identity {
            "it has been replaced".to_owned()
        } else if is_finished && self.is_at_end && length > read {
            format!("it has grown from {read} to {length} bytes since the job finished")
        } else {
            return Ok(());
        };
        Err(io::Error::other(cause))
    }
}
