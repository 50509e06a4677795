//! `reader(name, r)`: lines from any `io::Read`.

use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use dataflow_core::Error;
use tokio::task::JoinHandle;

use super::lines::{ByteSource, Read};
use super::text::{LineSource, Transport};

/// The lines of `reader`, which messages call `name`.
pub fn reader(
    name: &(impl AsRef<str> + ?Sized),
    reader: impl io::Read + Send + 'static,
) -> LineSource<AnyReader> {
    LineSource::new(AnyReader { name: name.as_ref().to_owned(), reader: Some(Box::new(reader)) })
}

pub struct AnyReader {
    name: String,
    /// Here until the job opens it.
    reader: Option<Box<dyn io::Read + Send>>,
}

impl Transport for AnyReader {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn open(&mut self, _: &str) -> Box<dyn ByteSource> {
        let reader = self.reader.take().expect("its one split is opened once");
        Box::new(Reader { name: self.name(), reader: Blocking::from_reader(reader) })
    }
}

struct Reader {
    name: String,
    reader: Blocking,
}

impl ByteSource for Reader {
    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, Error>> {
        let count = self.reader.poll_read(cx, buffer);
        count
            .map_ok(Read::from_count)
            .map_err(|error| Error::io(format_args!("cannot read {}", self.name), error))
    }
}

/// Reads on another thread, so that a read which blocks holds up no other input.
pub struct Blocking {
    /// Here between reads.
    parts: Option<Parts>,
    reading: Option<JoinHandle<(Parts, io::Result<usize>)>>,
}

struct Parts {
    reader: Box<dyn io::Read + Send>,
    bytes: Vec<u8>,
    /// What has been read and not handed on. A buffer may be smaller than the one that asked for it.
    unread: Range<usize>,
}

impl Blocking {
    pub fn from_reader(reader: impl io::Read + Send + 'static) -> Self {
        let parts = Parts { reader: Box::new(reader), bytes: Vec::new(), unread: 0..0 };
        Self { parts: Some(parts), reading: None }
    }

    pub fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if let Some(mut parts) = self.parts.take_if(|parts| parts.unread.is_empty()) {
            parts.bytes.resize(buffer.len(), 0);
            self.reading = Some(tokio::task::spawn_blocking(move || {
                loop {
                    match parts.reader.read(&mut parts.bytes) {
                        Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                        read => return (parts, read),
                    }
                }
            }));
        }
        if let Some(reading) = &mut self.reading {
            let (parts, read) = ready!(Pin::new(reading).poll(cx))?;
            (self.parts, self.reading) = (Some(Parts { unread: 0..read?, ..parts }), None);
        }
        let Parts { bytes, unread, .. } = self.parts.as_mut().expect("no read is under way");
        let count = io::Read::read(&mut &bytes[unread.clone()], buffer)?;
        unread.start += count;
        Poll::Ready(Ok(count))
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;

    use super::*;

    #[test]
    fn nothing_is_lost_when_the_buffer_shrinks_during_a_read() {
        let mut reader = Blocking::from_reader(&b"0123456789"[..]);
        let (mut size, mut read) = (8, Vec::<u8>::new());
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(poll_fn(|cx| {
            loop {
                let mut buffer = vec![0; std::mem::replace(&mut size, 3)];
                match ready!(reader.poll_read(cx, &mut buffer)).unwrap() {
                    0 => return Poll::Ready(()),
                    count => read.extend(&buffer[..count]),
                }
            }
        }));
        assert_eq!(read, b"0123456789");
    }
}
