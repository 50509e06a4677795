//! Gives the `parquet` crate the bytes of one column or of the footer, with few large reads.

use std::io::{self, Read};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use dataflow_core::Ranges;
use parquet::errors::Result;
use parquet::file::reader::{ChunkReader, Length};

const READ_AHEAD: u64 = 2 << 20;

#[derive(Clone)]
pub(super) struct Pages {
    file: Arc<dyn Ranges>,
    /// Nothing from here on is read ahead.
    end: u64,
    /// The last read, and where it starts.
    buffer: Arc<Mutex<(u64, Bytes)>>,
    /// Where `Read` goes on.
    position: u64,
}

impl Pages {
    pub fn new(file: Arc<dyn Ranges>, end: u64) -> Self {
        Self { end: end.min(file.size()), file, buffer: Arc::default(), position: 0 }
    }

    /// At least `length` bytes from `start`.
    fn fill(&self, start: u64, length: usize) -> io::Result<Bytes> {
        let end = start.saturating_add(length as u64);
        if end > self.file.size() {
            return Err(io::Error::other("it is cut short or damaged"));
        }
        let mut buffer = self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        if start < buffer.0 || end > buffer.0 + buffer.1.len() as u64 {
            let ahead = end.max(self.end.min(start + READ_AHEAD));
            *buffer = (start, self.file.range(start..ahead)?.into());
        }
        Ok(buffer.1.slice((start - buffer.0) as usize..))
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.file.size()
    }
}

impl ChunkReader for Pages {
    type T = Self;

    fn get_read(&self, position: u64) -> Result<Self> {
        Ok(Self { position, ..self.clone() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(self.fill(start, length)?.slice(..length))
    }
}

impl Read for Pages {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = (&self.fill(self.position, 1)?[..]).read(bytes)?;
        self.position += count as u64;
        Ok(count)
    }
}
