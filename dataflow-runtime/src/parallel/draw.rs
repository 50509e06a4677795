//! The inputs that workers share, and how much each draws at a time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::letters::{self, Offer};
use crate::engine::{Phase, Turn, Worker};
use crate::sources::lines::{BYTES_PER_RECORD, Chunk, LineReader};

/// An input that any worker of the leader's process may draw from.
pub(super) struct SharedInput {
    is_lines: bool,
    drawing: Mutex<Drawing>,
}

pub(super) struct Drawing {
    /// `None` for an iterator, which the job's closure draws from.
    reader: Option<LineReader>,
    waker: Waker,
    chunks: u64,
    pub records: u64,
    /// What has been found in this round. Nothing is drawn unless it is `Ready`.
    pub phase: Phase,
    pub is_paused: bool,
}

impl SharedInput {
    pub fn new(reader: Option<LineReader>, waker: Waker) -> Self {
        let is_lines = reader.is_some();
        let drawing = Mutex::new(Drawing {
            reader,
            waker,
            chunks: 0,
            records: 0,
            phase: Phase::Ready,
            is_paused: false,
        });
        Self { is_lines, drawing }
    }

    /// The limit for one chunk. More of an iterator's items would not fit the processor's cache.
    pub fn portion(&self, limit: usize) -> usize {
        const MAX_ITEMS: usize = 1 << 14;
        if self.is_lines { limit } else { limit.min(MAX_ITEMS) }
    }

    pub fn lock(&self) -> MutexGuard<'_, Drawing> {
        self.drawing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drawing {
    /// Tells the leader what the round has found, and gets ready for the next.
    pub fn end_round(&mut self, index: usize, worker: &Worker) {
        let phase = std::mem::replace(&mut self.phase, Phase::Ready);
        worker.set_phase(index, phase);
        let input = &mut worker.inputs.borrow_mut()[index];
        input.volume.records += std::mem::take(&mut self.records);
        (input.is_connecting, self.is_paused) = (false, false);
        self.reader.iter().for_each(|reader| input.note_reader(reader));
        self.reader.take_if(|_| phase == Phase::Ended);
    }

    pub fn is_lines(&self) -> bool {
        self.reader.is_some()
    }

    pub fn has_more(&self) -> bool {
        self.phase == Phase::Ready && !self.is_paused
    }

    /// Fills `chunk` with about `limit` records' worth of lines, or with as many as are ready.
    /// An error comes after the lines that are in `chunk`.
    pub fn draw_lines(
        &mut self,
        offer: Offer,
        limit: usize,
        bytes: &mut [u8],
        chunk: &mut letters::Chunk,
    ) -> Result<(), String> {
        chunk.text.clear();
        (chunk.input, chunk.node, chunk.number, chunk.rejected) =
            (offer.input, offer.node, self.chunks, None);
        self.chunks += 1;
        let mut cx = Context::from_waker(&self.waker);
        let mut left = limit;
        while let Some(reader) =
            self.reader.as_mut().filter(|_| self.phase == Phase::Ready && left > 0)
        {
            let turn = Turn {
                input: offer.input,
                node: offer.node,
                round: 0,
                limit: left,
                closing: offer.closing,
            };
            match reader.poll_chunk(&mut cx, bytes, turn) {
                Poll::Pending => self.phase = Phase::Waiting,
                Poll::Ready(Ok(Chunk::End)) => self.phase = Phase::Ended,
                Poll::Ready(Err(cause)) => {
                    self.is_paused = true;
                    return Err(cause);
                }
                // Another input's turn may be due.
                Poll::Ready(Ok(Chunk::Incomplete)) => left /= 2,
                Poll::Ready(Ok(Chunk::Bad(bad))) => (chunk.rejected, left) = (Some(bad), 0),
                Poll::Ready(Ok(Chunk::Lines { text, lines_before })) => {
                    if chunk.text.is_empty() {
                        chunk.lines_before = lines_before;
                    }
                    chunk.text.push_str(text);
                    left = left.saturating_sub(text.len().div_ceil(BYTES_PER_RECORD) + limit / 64);
                    let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
                    self.records += lines;
                    reader.set_lines_read(lines_before + lines);
                }
            }
        }
        Ok(())
    }
}

/// Sizes a worker's chunks, so that all workers finish a round at about the same time.
pub(super) struct Appetite {
    ceiling: usize,
    limit: usize,
    /// What the last chunk took for each record of its limit.
    seconds_per_record: f64,
}

impl Appetite {
    /// Large chunks combine better. This is 2 MiB of lines.
    const MAX_RECORDS: usize = 1 << 17;

    pub fn new(ceiling: Option<usize>) -> Self {
        Self {
            ceiling: ceiling.unwrap_or(Self::MAX_RECORDS).max(1),
            limit: 1,
            seconds_per_record: 0.0,
        }
    }

    /// The limit for a chunk that should take no longer than `time`.
    pub fn limit(&self, time: Duration) -> usize {
        let affordable = time.as_secs_f64() / self.seconds_per_record;
        (affordable as usize).clamp(1, self.limit)
    }

    pub fn record(&mut self, limit: usize, took: Duration) {
        self.seconds_per_record = took.as_secs_f64() / limit as f64;
        self.limit = self.limit.max(2 * limit).min(self.ceiling);
    }
}
