//! The bytes of a file, decompressed if need be. Positions count those bytes.

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Compression, Handle, KnownBytes};

pub(crate) struct Contents {
    pub handle: Handle,
    pub compression: Option<Compression>,
    /// With how far it has read the file.
    decoder: Option<(Box<dyn Read + Send>, Arc<AtomicU64>)>,
    pub known: KnownBytes,
}

struct Compressed(Handle, Arc<AtomicU64>);

impl Read for Compressed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read_at(self.1.load(Ordering::Relaxed), buffer)?;
        self.1.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

impl Contents {
    pub fn open(handle: Handle) -> io::Result<Self> {
        let mut start = [0; Compression::MAGIC];
        let count = handle.read_at(0, &mut start)?;
        let compression = Compression::of(&start[..count]);
        let decoder = compression.map(|compression| {
            let read = Arc::<AtomicU64>::default();
            let input = Compressed(handle.clone(), Arc::clone(&read));
            let input = Box::new(BufReader::with_capacity(32 << 10, input));
            compression.decoder(input).map(|decoder| (decoder, read))
        });
        Ok(Self {
            handle,
            compression,
            decoder: decoder.transpose()?,
            known: KnownBytes::default(),
        })
    }

    /// Goes forward to `position`. Returns whether there are so many bytes.
    pub fn skip_to(&mut self, position: u64) -> io::Result<bool> {
        match position.saturating_sub(self.known.position) {
            0 => Ok(true),
            count if self.decoder.is_some() => {
                Ok(io::copy(&mut self.take(count), &mut io::sink())? == count)
            }
            _ => {
                self.known = self.handle.with(|file| KnownBytes::of(file, position))?;
                Ok(self.known.is_complete())
            }
        }
    }

    /// How many bytes of the file itself have been read.
    pub fn progress(&self) -> u64 {
        self.decoder.as_ref().map_or(self.known.position, |(_, read)| read.load(Ordering::Relaxed))
    }

    /// Whether it is a gzip file whose end says that it holds so many bytes.
    pub fn states_size(&self, size: u64) -> io::Result<bool> {
        let mut stated = [0; 4];
        self.handle.read_at(self.handle.length()?.saturating_sub(4), &mut stated)?;
        Ok(self.compression == Some(Compression::Gzip) && stated == (size as u32).to_le_bytes())
    }
}

impl Read for Contents {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &mut self.decoder {
            Some((decoder, _)) => decoder.read(buffer).map_err(explain)?,
            None => self.handle.read_at(self.known.position, buffer)?,
        };
        self.known.note(&buffer[..count]);
        Ok(count)
    }
}

fn explain(error: io::Error) -> io::Error {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match error.kind() {
        UnexpectedEof => io::Error::new(UnexpectedEof, "its compressed data is cut short"),
        InvalidData | InvalidInput => {
            io::Error::new(InvalidData, format!("its compressed data is damaged ({error})"))
        }
        _ => error,
    }
}
