//! Reads an object on a server from a position to its end, a range at a time.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dataflow_core::Ranges;

/// Requests double from the first size to the second: a look at the start of an object is cheap,
/// and a long read needs few of them.
const MIN_REQUEST: u64 = 64 << 10;
const MAX_REQUEST: u64 = 8 << 20;

pub(super) struct Download {
    object: Arc<dyn Ranges>,
    /// Shared with the thread that reports progress.
    position: Arc<AtomicU64>,
    /// The answer to the last request, and where in the object it starts.
    buffer: (u64, Vec<u8>),
}

impl Download {
    pub fn new(object: Arc<dyn Ranges>, position: Arc<AtomicU64>) -> Self {
        Self { object, position, buffer: (0, Vec::new()) }
    }

    pub fn go_to(&mut self, position: u64) {
        self.position.store(position, Ordering::Relaxed);
    }
}

impl Read for Download {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (position, size) = (self.position.load(Ordering::Relaxed), self.object.size());
        if position >= size {
            return Ok(0);
        }
        let (start, length) = (self.buffer.0, self.buffer.1.len() as u64);
        if !(start..start + length).contains(&position) {
            let end = position.saturating_add((length * 2).clamp(MIN_REQUEST, MAX_REQUEST));
            self.buffer = (position, self.object.range(position..end.min(size))?);
        }
        let count = (&self.buffer.1[(position - self.buffer.0) as usize..]).read(bytes)?;
        self.go_to(position + count as u64);
        Ok(count)
    }
}
