//! A peer as timely sees it.
//!
//! Timely's threads panic at any I/O error, and at a stream that ends without its end marker. So
//! writes here always succeed, and reads give whole messages and then the marker, however the
//! connection ends. The link reports failures instead.

use std::io::{self, Cursor, Read, Write};
use std::mem;
use std::net::Shutdown;
use std::sync::{Arc, Mutex, mpsc};

use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::networking::MessageHeader;

use super::frame::MAX_PAYLOAD;
use super::link::Connection;
use crate::sys::lock;

/// The header of a message of no length.
const END_MARKER: [u8; 48] = [0; _];

/// Takes a peer's bytes as they arrive. Dropping it ends the stream after the last whole message.
pub(super) struct Inbox {
    /// The start of a message whose end has not arrived.
    partial: Vec<u8>,
    whole: mpsc::Sender<Vec<u8>>,
}

impl Inbox {
    pub fn deliver(&mut self, bytes: Vec<u8>) {
        if self.partial.is_empty() {
            self.partial = bytes;
        } else {
            self.partial.extend_from_slice(&bytes);
        }
        let mut end = 0;
        // The peer's own end marker is held back, since nothing may follow it, not even ours.
        while let Some(header) = MessageHeader::try_read(&self.partial[end..])
            && header.length > 0
        {
            end += header.required_bytes();
        }
        if end > 0 {
            let rest = self.partial.split_off(end);
            let _ = self.whole.send(mem::replace(&mut self.partial, rest));
        }
    }
}

impl Drop for Inbox {
    fn drop(&mut self) {
        let _ = self.whole.send(END_MARKER.to_vec());
    }
}

struct Incoming {
    current: Cursor<Vec<u8>>,
    next: mpsc::Receiver<Vec<u8>>,
}

#[derive(Clone)]
pub(super) struct PeerStream {
    connection: Arc<Connection>,
    incoming: Arc<Mutex<Incoming>>,
}

impl PeerStream {
    pub fn new(connection: Arc<Connection>) -> (Self, Inbox) {
        let (whole, next) = mpsc::channel();
        let incoming = Arc::new(Mutex::new(Incoming { current: Cursor::default(), next }));
        (Self { connection, incoming }, Inbox { partial: Vec::new(), whole })
    }
}

impl Read for PeerStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut incoming = lock(&self.incoming);
        if incoming.current.position() == incoming.current.get_ref().len() as u64 {
            incoming.current = Cursor::new(incoming.next.recv().unwrap_or_default());
        }
        incoming.current.read(buffer)
    }
}

impl Write for PeerStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(MAX_PAYLOAD);
        self.connection.send_data(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for PeerStream {
    fn try_clone(&self) -> io::Result<Self> {
        Ok(self.clone())
    }

    /// Timely only ever asks for blocking, which this stream always is.
    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    /// Timely calls it once, after its last write.
    fn shutdown(&self, _: Shutdown) -> io::Result<()> {
        self.connection.end_data();
        Ok(())
    }
}
