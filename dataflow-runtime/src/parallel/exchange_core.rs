//! The part of an exchange that does not depend on its records: their headers, and their order.

use std::cell::{Cell, RefCell};

use super::header::{Entry, Header, Lineage, sibling};
use super::moved::Moved;
use super::port::{Connection, Port};
use super::runs::Outbox;
use crate::graph::Site;
use crate::protocol::{Flow, Provenance, Stamp, Step};

/// What an exchange does whatever its records are.
pub(super) struct ExchangeCore<'b> {
    pub step: Step<'b>,
    pub connection: &'b Connection<'b>,
    pub outboxes: &'b [RefCell<Outbox>],
    /// Whether a record may borrow from its batch.
    pub may_borrow: bool,
    /// Set if it feeds a `process` that needs every watermark: the highest that has been sent.
    /// A chunk's first is sent whatever it is, since other workers' chunks may have raised it.
    announced: Option<Cell<Option<i64>>>,
}

impl<'b> ExchangeCore<'b> {
    #[inline(never)]
    pub fn new(step: Step<'b>, Port(connection): Port<'b>) -> Self {
        // Tells the graph that this node counts its records. The worker that receives them does that.
        drop(step.tally());
        let nodes = &step.task().graph().nodes;
        let consumer = &nodes[step.id + 1].behavior;
        let has_timers =
            consumer.has_timers && consumer.site == Site::Keyed && step.input_progress().sole;
        Self {
            step,
            connection,
            outboxes: connection.outboxes.by_node.get(step.id).map_or(&[], Vec::as_slice),
            may_borrow: !nodes[nodes[step.id].inputs[0]].behavior.yields_state,
            announced: has_timers.then_some(Cell::new(None)),
        }
    }

    /// Leaves an entry for a worker. `write` adds its record, and returns the bytes that it takes
    /// outside the outbox's buffer.
    #[inline(always)]
    pub fn send(
        &self,
        to: usize,
        stamp: Stamp<'_>,
        write: impl FnOnce(&mut Outbox) -> Flow<usize>,
    ) -> Flow {
        let provenance = self.step.call.provenance();
        let header = Header {
            number: provenance.map_or(0, |it| it.number.cast_signed()),
            time: stamp.time,
            watermark: stamp.watermark,
            lineage: Lineage {
                provenance: provenance.map(|it| Provenance { number: 0, ..it }),
                origin: stamp.origin,
                clock: stamp.clock,
            },
        };
        if let Some(announced) =
            self.announced.as_ref().filter(|it| it.get() < Some(stamp.watermark))
        {
            announced.set(Some(stamp.watermark));
            self.announce(header);
        }
        let (all, Some(rank)) = (self.connection.outboxes, self.step.task().rank()) else {
            return Ok(());
        };
        let outbox = &mut *self.outboxes[to].borrow_mut();
        if outbox.whole == 0 {
            outbox.start();
        }
        outbox.last.write(&rank.borrow(), header, false, &mut outbox.bytes);
        let elsewhere = write(outbox)?;
        rank.borrow_mut().count();
        all.finish_entry(outbox, elsewhere);
        Ok(())
    }

    /// Must follow [`Self::send`].
    #[inline(always)]
    pub fn send_if_full(&self) -> Flow {
        if self.connection.outboxes.is_full() {
            (self.connection.apply_backpressure)()
        } else {
            Ok(())
        }
    }

    /// Tells every worker of a watermark, so that timers fire between the same records as on one worker.
    #[inline(never)]
    fn announce(&self, header: Header) {
        let Some(mut rank) = self.step.task().rank().map(RefCell::borrow_mut) else { return };
        for outbox in self.outboxes {
            let outbox = &mut *outbox.borrow_mut();
            outbox.last.write(&rank, header, true, &mut outbox.bytes);
            self.connection.outboxes.finish_entry(outbox, 0);
        }
        rank.count();
    }

    /// Has `next` take the records that come next by rank, for as long as they are this exchange's.
    #[inline(always)]
    pub fn feed(
        &self,
        mut next: impl FnMut(&mut Option<Moved>, &mut &'b [u8], Stamp<'static>) -> Flow,
    ) -> Flow {
        let (Some(inbox), Some(rank)) = (self.connection.inbox, self.step.task().rank()) else {
            return Ok(());
        };
        let (merge, mut received) = (&mut *inbox.merge.borrow_mut(), self.step.tally());
        while let Some((cursor, mut rest)) = inbox.first(merge)
            && cursor.exchange == self.step.id
            && !cursor.next.is_watermark
        {
            // The place of a chunk is never the last, so this holds for all the siblings.
            let least = self.connection.watermark_before(inbox, &cursor.next);
            let (mut siblings, mut moved) = (Siblings::of(&cursor.next), cursor.moved.take());
            rank.borrow_mut().enter(&cursor.next.rank);
            let flow = loop {
                let (provenance, stamp) = siblings.current(least);
                let flow = self.step.call.resume(
                    provenance,
                    #[inline(always)]
                    || next(&mut moved, &mut rest, stamp),
                );
                received.add(1);
                let flow = flow.and_then(|()| self.step.check_cancelled());
                if flow.is_err() || !siblings.advance(&mut rest, || inbox.limit(merge)) {
                    break flow;
                }
                rank.borrow_mut().enter_sibling(siblings.last);
            };
            let cursor = merge.first();
            siblings.store(&mut cursor.next);
            cursor.moved = moved;
            inbox.go_on(merge, rest);
            flow?;
        }
        Ok(())
    }
}

/// Entries that follow each other in a run, and whose ranks differ only in the last place. Most
/// often a run has many records of one cause, and these need no merging.
struct Siblings {
    /// That of the current entry.
    header: Header,
    /// The index of the last place of their ranks, and the current entry's number there.
    place: usize,
    last: u64,
    /// The number from which on another run comes first, once that has been looked up.
    limit: Option<u64>,
}

impl Siblings {
    #[inline(always)]
    fn of(first: &Entry) -> Self {
        let place = first.rank.len() - 1;
        Self { header: first.header, place, last: first.rank[place], limit: None }
    }

    /// What goes with the current record. Its watermark is at least `least`.
    #[inline(always)]
    fn current(&self, least: i64) -> (Option<Provenance>, Stamp<'static>) {
        let Header { number, time, watermark, lineage } = self.header;
        (
            lineage.provenance.map(|it| Provenance { number: number.cast_unsigned(), ..it }),
            Stamp { time, watermark: watermark.max(least), ..Stamp::untimed(lineage.origin) },
        )
    }

    /// Takes the header that starts `rest`, if it is a sibling's that comes next by rank.
    #[inline(always)]
    fn advance(&mut self, rest: &mut &[u8], limit: impl FnOnce() -> u64) -> bool {
        let Some((growth, steps, after)) = sibling(rest, self.place) else { return false };
        let is_next = self.last + growth < *self.limit.get_or_insert_with(limit);
        if is_next {
            (self.last, *rest) = (self.last + growth, after);
            self.header.add(steps);
        }
        is_next
    }

    /// Makes `entry` the current one, which the next header is relative to.
    #[inline(always)]
    fn store(self, entry: &mut Entry) {
        (entry.header, entry.rank[self.place]) = (self.header, self.last);
    }
}
