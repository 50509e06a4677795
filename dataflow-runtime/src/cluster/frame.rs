//! Encrypted frames: a kind, a two-byte length, and a Noise message that authenticates both.

use std::io;
use std::sync::{Arc, RwLock};

use snow::StatelessTransportState;

const TAG_BYTES: usize = 16;
pub(super) const MAX_PAYLOAD: usize = u16::MAX as usize - TAG_BYTES;

/// AES-GCM's margin shrinks with the data under one key, and a stream may be endless. This is at
/// most 64 GiB.
const FRAMES_PER_KEY: u64 = if cfg!(test) { 16 } else { 1 << 20 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind(u8);

impl Kind {
    pub const HELLO: Self = Self(1);
    pub const WELCOME: Self = Self(2);
    pub const REFUSED: Self = Self(3);
    /// The next bytes of timely's stream.
    pub const DATA: Self = Self(4);
    pub const HEARTBEAT: Self = Self(5);
    pub const STOP: Self = Self(6);
    /// The sender has succeeded, and has sent all its data.
    pub const GOODBYE: Self = Self(7);
    /// The job's first failure, in words that name the process at fault.
    pub const FAILED: Self = Self(8);
    /// As `FAILED`, if that process was killed or cannot be reached.
    pub const LOST: Self = Self(9);
    /// The caller's place is taken, perhaps by its own last run, which the callee has yet to miss.
    pub const OCCUPIED: Self = Self(10);
    /// The next bytes of a request to process 0, or of its answer.
    pub const PIECE: Self = Self(11);
    /// The pieces since the last of these two were a whole request, or a whole answer.
    pub const REQUEST: Self = Self(12);
    pub const ANSWER: Self = Self(13);
    /// The next bytes of the sender's metrics. An empty frame ends them.
    pub const METRICS: Self = Self(14);
}

#[derive(Clone, Copy, Default)]
pub(super) struct Header(pub [u8; 3]);

impl Header {
    pub fn kind(self) -> Kind {
        Kind(self.0[0])
    }

    pub fn body_bytes(self) -> usize {
        u16::from_be_bytes([self.0[1], self.0[2]]).into()
    }
}

/// Written only to change a key, so the two directions work at once.
type Keys = Arc<RwLock<StatelessTransportState>>;

pub(super) fn directions(keys: StatelessTransportState) -> (Sealer, Opener) {
    let keys = Arc::new(RwLock::new(keys));
    (Sealer { keys: keys.clone(), sent: 0, frame: Vec::new() }, Opener { keys, received: 0 })
}

pub(super) struct Sealer {
    keys: Keys,
    sent: u64,
    frame: Vec<u8>,
}

impl Sealer {
    /// Returns the next frame, which holds the first [`MAX_PAYLOAD`] bytes of `payload`.
    pub fn seal(&mut self, kind: Kind, payload: &[u8]) -> io::Result<&[u8]> {
        let payload = &payload[..payload.len().min(MAX_PAYLOAD)];
        let body_bytes = payload.len() + TAG_BYTES;
        let [high, low] = (body_bytes as u16).to_be_bytes();
        let frame_bytes = size_of::<Header>() + body_bytes;
        self.frame.resize(self.frame.len().max(frame_bytes), 0);
        let (header, body) = self.frame.split_at_mut(size_of::<Header>());
        header.copy_from_slice(&[kind.0, high, low]);
        (self.keys.read().expect("rekeying does not panic"))
            .write_message_with_additional_data(self.sent, header, payload, body)
            .map_err(io::Error::other)?;
        count_frame(&mut self.sent, &self.keys, StatelessTransportState::rekey_outgoing);
        Ok(&self.frame[..frame_bytes])
    }
}

pub(super) struct Opener {
    keys: Keys,
    received: u64,
}

impl Opener {
    /// Returns the payload of the next frame.
    pub fn open(&mut self, header: Header, body: &[u8]) -> io::Result<Vec<u8>> {
        let mut payload = vec![0; body.len().saturating_sub(TAG_BYTES)];
        (self.keys.read().expect("rekeying does not panic"))
            .read_message_with_additional_data(self.received, &header.0, body, &mut payload)
            .map_err(|_| io::Error::other("a message was altered on its way"))?;
        count_frame(&mut self.received, &self.keys, StatelessTransportState::rekey_incoming);
        Ok(payload)
    }
}

fn count_frame(frames: &mut u64, keys: &Keys, rekey: fn(&mut StatelessTransportState)) {
    *frames += 1;
    if frames.is_multiple_of(FRAMES_PER_KEY) {
        rekey(&mut keys.write().expect("rekeying does not panic"));
    }
}
