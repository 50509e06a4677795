//! The inputs that the workers of one process share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use super::letters::{ChunkId, Harvest, Heading, Offer};
use super::lock;
use crate::engine::{Intake, Phase};
use crate::sources::lines::{Buffer, Chunk, Snag};

/// By the index of their input. A partition is here once it has been assigned to this process.
#[derive(Default)]
pub(super) struct Supplies(Mutex<HashMap<usize, Arc<Mutex<Supply>>>>);

pub(super) struct Supply {
    /// `Intake::None` for a source of values, which the job's closure draws from.
    pub intake: Intake,
    /// Whether the closure parses its lines with state of its own: see [`super::loan`].
    pub is_lent: bool,
    pub waker: Waker,
    pub chunks: u64,
    /// What this round has brought. Nothing more is drawn unless its phase is `Ready`.
    pub harvest: Harvest,
    pub is_paused: bool,
}

impl Supplies {
    pub fn add(&self, input: usize, intake: Intake, is_lent: bool, waker: Waker) {
        let harvest = Harvest::new(input);
        let supply = Supply { intake, is_lent, waker, chunks: 0, harvest, is_paused: false };
        lock(&self.0).insert(input, Arc::new(Mutex::new(supply)));
    }

    pub fn inputs(&self) -> Vec<usize> {
        lock(&self.0).keys().copied().collect()
    }

    pub fn get(&self, input: usize) -> Option<Arc<Mutex<Supply>>> {
        lock(&self.0).get(&input).cloned()
    }
}

impl Supply {
    pub fn has_more(&self) -> bool {
        self.harvest.phase == Phase::Ready && !self.is_paused
    }

    /// Names the next chunk.
    pub fn next_chunk(&mut self) -> ChunkId {
        self.chunks += 1;
        ChunkId::Drawn { input: self.harvest.input, number: self.chunks }
    }

    /// Ends a round, once every worker has drawn its last.
    pub fn reap(&mut self) -> Harvest {
        let next = Harvest::new(self.harvest.input);
        self.is_paused = false;
        std::mem::replace(&mut self.harvest, next)
    }

    /// About `limit` records' worth of lines, or as many as are ready.
    pub fn draw_lines<'t>(
        &mut self,
        offer: Offer,
        limit: usize,
        buffer: &'t mut Buffer,
    ) -> (Heading, crate::Result<&'t str>) {
        let mut heading = Heading { offer, id: self.next_chunk(), lines_before: 0, rejected: None };
        let Intake::Lines(reader) = &mut self.intake else { return (heading, Ok("")) };
        let mut cx = Context::from_waker(&self.waker);
        match reader.poll_chunk(&mut cx, buffer, usize::MAX, offer.turn(limit)) {
            Poll::Pending => self.harvest.phase = Phase::Waiting,
            Poll::Ready(Err(Snag::End)) => self.harvest.phase = Phase::Ended,
            Poll::Ready(Err(Snag::Incomplete)) => {}
            Poll::Ready(Err(Snag::Bad(bad))) => heading.rejected = Some(bad),
            Poll::Ready(Ok(Chunk { text, lines_before })) => {
                let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64;
                if !self.is_lent {
                    self.harvest.records += lines;
                }
                reader.set_lines_read(lines_before + lines);
                return (Heading { lines_before, ..heading }, Ok(text));
            }
            Poll::Ready(Err(Snag::Broken(cause))) => {
                self.is_paused = true;
                return (heading, Err(cause));
            }
        }
        (heading, Ok(""))
    }
}
