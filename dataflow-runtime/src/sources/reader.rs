//! `reader(name, r)`: lines from any `io::Read`.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::task::JoinHandle;

use super::lines::{ByteSource, Lines, Read};

/// The lines of `reader`, which messages call `name`.
pub fn reader(
    name: &(impl AsRef<str> + ?Sized),
    reader: impl io::Read + Send + 'static,
) -> Lines<Reader> {
    Lines::new(Reader { name: name.as_ref().to_owned(), reader: Blocking::from_reader(reader) })
}

pub struct Reader {
    name: String,
    reader: Blocking,
}

impl ByteSource for Reader {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn poll_read(&mut self, cx: &mut Context<'_>, buffer: &mut [u8]) -> Poll<Result<Read, String>> {
        let count = self.reader.poll_read(cx, buffer);
        count
            .map_ok(Read::from_count)
            .map_err(|error| format!("cannot read {}: {error}", self.name))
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
}

impl Blocking {
    pub fn from_reader(reader: impl io::Read + Send + 'static) -> Self {
        Self { parts: Some(Parts { reader: Box::new(reader), bytes: Vec::new() }), reading: None }
    }

    /// `buffer` must not shrink while a read is pending.
    pub fn poll_read(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if let Some(mut parts) = self.parts.take() {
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
        let reading = self.reading.as_mut().expect("a read is under way while the parts are away");
        let (parts, read) = ready!(Pin::new(reading).poll(cx))?;
        let count = read?;
        buffer[..count].copy_from_slice(&self.parts.insert(parts).bytes[..count]);
        Poll::Ready(Ok(count))
    }
}
