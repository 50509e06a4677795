//! Reads an object as if it were a file.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::bucket::{Bucket, Object, invalid};

/// Requests double from the first size to the second: a look at the start of an object is cheap,
/// and a long read needs few of them.
const REQUEST_BYTES: (u64, u64) = (64 << 10, 8 << 20);

/// One version of an object. If that is replaced, reads fail, and never mix the two.
pub struct Download {
    bucket: Bucket,
    object: Object,
    position: u64,
    /// The answer to the last request, and where in the object it starts.
    buffer: (u64, Vec<u8>),
}

impl Download {
    /// Starts at the first byte. It fetches nothing yet.
    pub fn new(bucket: Bucket, object: Object) -> Self {
        Self { bucket, object, position: 0, buffer: (0, Vec::new()) }
    }

    /// What it reads.
    pub fn object(&self) -> &Object {
        &self.object
    }

    /// Fetches a range with one request, and leaves the position as it is.
    pub fn range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        self.bucket.read_version(&self.object.key, self.object.version.as_deref(), Some(range))
    }
}

impl Read for Download {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (start, length) = (self.buffer.0, self.buffer.1.len() as u64);
        if !(start..start + length).contains(&self.position) {
            let end =
                self.position.saturating_add((length * 2).clamp(REQUEST_BYTES.0, REQUEST_BYTES.1));
            self.buffer = (self.position, self.range(self.position..end.min(self.object.size))?);
        }
        let count = (&self.buffer.1[(self.position - self.buffer.0) as usize..]).read(bytes)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Download {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.object.size.checked_add_signed(offset),
        };
        self.position = position.ok_or_else(|| invalid("cannot seek before the start"))?;
        Ok(self.position)
    }
}
