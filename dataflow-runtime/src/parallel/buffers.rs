//! A worker's read buffers. One serves every chunk, unless moved records still borrow from it.

use std::sync::Arc;

use super::moved::Backing;
use crate::sources::lines::Buffer;

/// A worker stops drawing for the round once it has lent so many bytes.
const MAX_LENT: usize = 4 << 20;

#[derive(Default)]
pub(super) struct Buffers {
    free: Vec<Buffer>,
    /// Each holds an `Option<Buffer>`.
    lent: Vec<Backing>,
    lent_bytes: usize,
}

impl Buffers {
    /// Takes back the buffers of the last round, whose records have all been delivered.
    pub fn start_round(&mut self) {
        let returned = self.lent.drain(..).filter_map(|backing| {
            *Arc::into_inner(backing)?.into_inner()?.downcast::<Option<Buffer>>().ok()?
        });
        self.free.extend(returned);
        self.lent_bytes = 0;
    }

    pub fn take(&mut self) -> Buffer {
        self.free.pop().unwrap_or_default()
    }

    pub fn give_back(&mut self, buffer: Buffer) {
        self.free.push(buffer);
    }

    /// Notes that `backing` has a buffer of so many bytes.
    pub fn lend(&mut self, backing: Backing, bytes: usize) {
        self.lent.push(backing);
        self.lent_bytes += bytes;
    }

    pub fn are_exhausted(&self) -> bool {
        self.lent_bytes > MAX_LENT
    }
}
