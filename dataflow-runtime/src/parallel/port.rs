//! A task's connection to the other stages, for one call of the job's closure.

use std::cell::Cell;

use super::epochs::release_of;
use super::header::{Entry, Lineage};
use super::runs::{Inbox, Outboxes};
use crate::protocol::{Call, Duty, Flow, Trigger};
use crate::time::BEGINNING;
use crate::typing::{LineThatNeedsToString as Line, StateThatOutlivesTheLine as State};

/// What the closure of a parallel job is given beside its batch.
#[derive(Clone, Copy)]
pub struct Port<'b>(pub(super) &'b Connection<'b>);

pub(super) struct Connection<'b> {
    pub stage: usize,
    pub outboxes: &'b Outboxes,
    pub inbox: Option<&'b Inbox>,
    /// Sends what the outboxes hold, and waits while too much is on its way.
    pub apply_backpressure: &'b dyn Fn() -> Flow,
    /// Whether the source that has been read has been fed.
    has_fed: Cell<bool>,
    /// The last watermark that has been taken from the inbox.
    watermark: Cell<i64>,
    /// The arguments and the result of the last call of [`Inbox::watermark_before`].
    known: Cell<Option<(StepOriginChunk, i64)>>,
}

type StepOriginChunk = (usize, usize, u64);

impl<'b> Connection<'b> {
    pub fn new(
        stage: usize,
        outboxes: &'b Outboxes,
        inbox: Option<&'b Inbox>,
        apply_backpressure: &'b dyn Fn() -> Flow,
    ) -> Self {
        Self {
            stage,
            outboxes,
            inbox,
            apply_backpressure,
            has_fed: Cell::new(false),
            watermark: Cell::new(BEGINNING),
            known: Cell::new(None),
        }
    }

    /// The watermark that earlier chunks had reached. On one worker, an entry would have at least that.
    #[inline(always)]
    pub fn watermark_before(&self, inbox: &Inbox, entry: &Entry) -> i64 {
        let Lineage { clock: Some(step), origin, .. } = entry.header.lineage else {
            return BEGINNING;
        };
        let question = (step, origin, entry.rank[0]);
        match self.known.get() {
            Some((known, before)) if known == question => before,
            _ => {
                let before = inbox.watermark_before(step, origin, question.2);
                self.known.set(Some((question, before)));
                before
            }
        }
    }
}

impl<'b> Port<'b> {
    /// For the call that only describes the job.
    pub(crate) fn unconnected<R>(call: impl FnOnce(Port<'_>) -> R) -> R {
        call(Port(&Connection::new(0, &Outboxes::default(), None, &|| Ok(()))))
    }

    /// The node to feed next: the source that has been read, the exchange that has the next record,
    /// or the `process` that is to [reach](Self::watermark) a watermark first.
    #[inline]
    pub fn next_source(self, call: &Call<'_>) -> Flow<Option<usize>> {
        let Some(inbox) = self.0.inbox else {
            return call
                .source()
                .map(|source| Some(source).filter(|_| !self.0.has_fed.replace(true)));
        };
        let merge = &mut *inbox.merge.borrow_mut();
        let Some((cursor, rest)) = inbox.first(merge) else { return Ok(None) };
        let exchange = cursor.exchange;
        if !cursor.next.is_watermark {
            return Ok(Some(exchange));
        }
        self.0
            .watermark
            .set(self.0.watermark_before(inbox, &cursor.next).max(cursor.next.header.watermark));
        call.task.rank().inspect(|rank| rank.borrow_mut().enter(&cursor.next.rank));
        inbox.go_on(merge, rest);
        Ok(Some(exchange + 1))
    }

    /// See [`Self::next_source`].
    #[inline]
    pub fn watermark(self) -> i64 {
        self.0.watermark.get()
    }

    /// Whether a node is to be advanced in this call. If so, it sets the rank of what the node emits,
    /// so the caller must advance it next.
    #[inline]
    pub fn advances(self, call: &Call<'_>, node: usize) -> bool {
        let is_due = matches!(call.trigger, Trigger::Read(_) | Trigger::Tick)
            && call.task.node(node).duty != Duty::None;
        let releases = is_due && self.0.stage > 0 && call.task.failed_at().is_none();
        if let Some(rank) = call.task.rank().filter(|_| releases) {
            rank.borrow_mut().enter(&[release_of(self.0.stage, node)]);
        }
        is_due
    }

    /// As [`crate::typing::with_named_lifetimes`], in a parallel job.
    #[inline(always)]
    pub fn with_named_lifetimes<'s, H, S, F>(
        self,
        call: &'b Call<'b>,
        shared: &'b H,
        state: &'b mut S,
        body: F,
    ) -> Flow
    where
        F: for<'c> FnOnce(Line<'c>, State<'s>, &'c Call<'c>, Port<'c>, &'c H, &'c mut S) -> Flow,
    {
        body(Line::default(), State::default(), call, self, shared, state)
    }
}
