//! What the job's closure knows of the round, beside its batch.

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::ops::Range;

use super::encoding::Encoding;
use super::header::Header;
use super::letters::{ChunkId, Cutoff};
use super::loan::Loan;
use super::runs::{Inbox, Outbox};

/// Where a node runs. Records only move down this list.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Site {
    /// On the leader, as it reads a source that cannot be shared.
    Head,
    /// On whichever worker has drawn the record's chunk.
    Spread,
    /// On the worker that owns the record's key.
    Keyed,
    /// On the leader, after an exchange.
    Tail,
}

/// Why the closure is called.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    /// The embedded engine has a batch, or time has passed.
    Lead,
    /// A worker has drawn a chunk, or has drawn its last of the round.
    Draw,
    /// An exchange has records.
    Deliver,
    /// Every record of the round has reached this site.
    Advance(Site),
}

/// One call of a parallel job's closure.
#[derive(Clone, Copy)]
pub struct Shift<'b> {
    pub(super) duty: Duty,
    pub(super) desk: &'b Desk,
    /// When delivering: the records of one chunk, from each worker that sent any.
    pub(super) runs: &'b [Inbox],
    /// When delivering: the records for the same exchange that time has released in this round.
    pub(super) released: &'b [Inbox],
    /// When delivering: for each `timestamps` step, the watermark that earlier chunks reached.
    pub(super) watermarks: &'b [(usize, i64)],
    /// When delivering: the place of the last record to deliver.
    pub(super) last_order: i64,
    /// When drawing from a source that has state.
    pub(super) loan: Option<&'b Loan<'b>>,
}

impl<'b> Shift<'b> {
    pub(super) fn new(duty: Duty, desk: &'b Desk) -> Self {
        Self {
            duty,
            desk,
            runs: &[],
            released: &[],
            watermarks: &[],
            last_order: i64::MAX,
            loan: None,
        }
    }

    /// Whether the operators of `site` are to be advanced.
    #[inline]
    pub fn advances(self, site: Site) -> bool {
        match self.duty {
            Duty::Lead => site <= Site::Spread,
            Duty::Draw => site == Site::Spread,
            Duty::Deliver => false,
            Duty::Advance(due) => site == due,
        }
    }

    pub(crate) fn is_leading(self) -> bool {
        self.duty == Duty::Lead
    }

    /// Says how far the chunk that has just been drawn has brought an origin at a `timestamps` step.
    pub(crate) fn report_watermark(self, step: usize, origin: usize, watermark: i64) {
        self.desk.reached.borrow_mut().push(Reached { step, origin, watermark });
    }

    /// On the leader: what all workers have reported for a step since it last asked.
    pub(crate) fn reported_watermarks(self, step: usize) -> Vec<(usize, i64)> {
        let mut news = self.desk.news.borrow_mut();
        let own = news.extract_if(.., |reached| reached.step == step);
        own.map(|reached| (reached.origin, reached.watermark)).collect()
    }
}

/// The watermark that one input has reached at one `timestamps` step.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Reached {
    pub step: usize,
    pub origin: usize,
    pub watermark: i64,
}

/// What the closure leaves for its worker, and the worker for the closure.
#[derive(Default)]
pub(super) struct Desk {
    /// How many workers the job has, and which of them this process runs.
    pub workers: usize,
    pub local_workers: Range<usize>,
    /// For each node that is an exchange, this chunk's records for each worker.
    pub outboxes: Vec<RefCell<Vec<Outbox>>>,
    /// The results that time has released in this round, each run with its exchange.
    pub released: RefCell<Vec<(usize, Outbox)>>,
    /// For each node that is an exchange, how its keys and records are encoded.
    pub encodings: Vec<OnceCell<(Encoding, Encoding)>>,
    /// The place within its chunk of the record that is on its way.
    pub order: Cell<i64>,
    /// The watermarks of the chunk that has just been drawn.
    pub reached: RefCell<Vec<Reached>>,
    /// On the leader: those of every chunk of the last round.
    pub news: RefCell<Vec<Reached>>,
}

impl Desk {
    /// The run for a result that time has released. The leader merges runs by their order, so where
    /// several steps feed one exchange, a result that goes back in time starts a new run.
    pub fn released_outbox(&self, exchange: usize, header: &Header) -> RefMut<'_, Outbox> {
        RefMut::map(self.released.borrow_mut(), |runs| {
            let last = runs.iter().rposition(|(own, run)| {
                *own == exchange && run.last.lineage.process == header.lineage.process
            });
            match last.filter(|&last| runs[last].1.last.order <= header.order) {
                Some(last) => &mut runs[last].1,
                None => &mut runs.push_mut((exchange, Outbox::default())).1,
            }
        })
    }

    /// Where the job is, should it fail now.
    pub fn cutoff(&self, chunk: ChunkId) -> Cutoff {
        Cutoff { chunk, order: self.order.get() }
    }
}
