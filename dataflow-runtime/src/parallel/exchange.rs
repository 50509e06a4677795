//! An exchange: the way out of one stage, and the way into a later one.
//!
//! Within a process records are [moved](super::moved), and otherwise [encoded](super::encoding).

use crate::graph::Site;
use crate::protocol::{Choice, Flow, Halt, Next, Provenance, Stamp, Step, Stream, WriterKey};
use crate::state::{Key, owner, route_of};
use crate::text::CANNOT_FORMAT;
use crate::time::BEGINNING;
use dataflow_core::{Error, ErrorKind};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt;

use dataflow_core::{Route, Write};

use super::crossing::{Crosses, Debugging, Sending};
use super::encoding::{Codec, Encoding, decode, encode};
use super::header::{Header, Lineage, sibling};
use super::moved::{Moved, Mover};
use super::port::{Connection, Port};
use super::runs::Outbox;

/// Moved records are encoded ever more rarely, down to one in so many, to estimate the memory that
/// they point to.
const SAMPLE_EVERY: usize = 256;

/// Whether key and record are `Send`, and whether each is `Debug`.
type Choices<T, K, S, D, E> = (Choice<(K, T), S>, Choice<K, D>, Choice<T, E>);

/// Which worker gets a record.
pub enum Target<T> {
    /// The one that owns its key.
    Key,
    /// Worker 0.
    First,
    /// The one that has it.
    Here,
    /// The one whose writer is to have it.
    Writer(fn(&T) -> Route),
}

impl<T> Target<T> {
    /// The target for the records of a sink.
    #[inline(always)]
    pub fn of_sink<W: Write<T>>(writer: &WriterKey<W>) -> Self {
        if writer.is_parallel { Self::Writer(W::route) } else { Self::First }
    }
}

#[allow(clippy::type_complexity, reason = "each declaration returns an operator and a stream")]
impl<T, K> Stream<T, K> {
    /// Declares an exchange before a step. `U` is `T`, and `L` is `K`.
    #[inline(always)]
    pub fn exchange<'b, U, L, P, Q, S: Sending<(K, T)>, D: Debugging<K>, E: Debugging<T>>(
        self,
        step: Step<'b>,
        port: Port<'b>,
        target: Target<T>,
        _: Choices<T, K, S, D, E>,
    ) -> (Exchange<'b, T, impl Fn() -> Methods<'b, T, K, U, L>>, Stream<U, L>)
    where
        T: Crosses<'b, T, P, Same = U>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = L>,
    {
        let methods = std::convert::identity(
            #[inline(always)]
            || Methods {
                mover: Mover::new::<S>(),
                codecs: (K::codec(D::VIEW), T::codec(E::VIEW)),
                route: K::route,
                copy_key: K::clone,
                pass: |key, record| (key.pass(), record.pass()),
            },
        );
        (Exchange { core: ExchangeCore::new(step, port), target, methods }, step.yields())
    }

    /// As [`Self::exchange`], where a type that only a later step names is inferred through it.
    #[inline(always)]
    pub fn exchange_same<'b, P, Q, S: Sending<(K, T)>, D: Debugging<K>, E: Debugging<T>>(
        self,
        step: Step<'b>,
        port: Port<'b>,
        target: Target<T>,
        choices: Choices<T, K, S, D, E>,
    ) -> (Exchange<'b, T, impl Fn() -> Methods<'b, T, K, T, K>>, Self)
    where
        T: Crosses<'b, T, P, Same = T>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = K>,
    {
        self.exchange::<T, K, P, Q, S, D, E>(step, port, target, choices)
    }

    /// Declares the exchange before a sink of lines. It formats each record where that is.
    #[inline(always)]
    pub fn exchange_lines<'b, F: Fn(&T, &mut String) -> fmt::Result>(
        self,
        step: Step<'b>,
        port: Port<'b>,
        show: F,
    ) -> (LineExchange<'b, F>, Stream<&'b str>) {
        (
            LineExchange { core: ExchangeCore::new(step, port), show, line: RefCell::default() },
            step.yields(),
        )
    }
}

/// What an exchange does whatever its records are.
struct ExchangeCore<'b> {
    step: Step<'b>,
    connection: &'b Connection<'b>,
    outboxes: &'b [RefCell<Outbox>],
    /// Whether a record may borrow from its batch.
    may_borrow: bool,
    /// Set if it feeds a `process` that needs every watermark: the highest that has been sent.
    announced: Option<Cell<i64>>,
}

impl<'b> ExchangeCore<'b> {
    #[inline(never)]
    fn new(step: Step<'b>, Port(connection): Port<'b>) -> Self {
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
            announced: has_timers.then_some(Cell::new(BEGINNING)),
        }
    }

    /// Leaves an entry for a worker. `write` adds its record, and returns the bytes that it takes
    /// outside the outbox's buffer.
    #[inline(always)]
    fn send(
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
        if let Some(announced) = self.announced.as_ref().filter(|it| it.get() < stamp.watermark) {
            announced.set(stamp.watermark);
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
        all.bytes.update(|bytes| bytes + outbox.bytes.len() - outbox.whole + elsewhere);
        outbox.whole = outbox.bytes.len();
        Ok(())
    }

    /// Must follow [`Self::send`].
    #[inline(always)]
    fn send_if_full(&self) -> Flow {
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
            self.connection
                .outboxes
                .bytes
                .update(|bytes| bytes + outbox.bytes.len() - outbox.whole);
            outbox.whole = outbox.bytes.len();
        }
        rank.count();
    }

    /// Has `next` take the records that come next by rank, for as long as they are this exchange's.
    #[inline(always)]
    fn feed(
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
            let (mut header, place) = (cursor.next.header, cursor.next.rank.len() - 1);
            let Lineage { provenance, origin, .. } = header.lineage;
            // The place of a chunk is never the last, so this holds for all the siblings.
            let least = self.connection.watermark_before(inbox, &cursor.next);
            let (mut moved, mut last, mut limit) =
                (cursor.moved.take(), cursor.next.rank[place], None);
            rank.borrow_mut().enter(&cursor.next.rank);
            // Most often a run has many records of one cause, which need no merging.
            let flow = loop {
                let stamp = Stamp {
                    time: header.time,
                    watermark: header.watermark.max(least),
                    ..Stamp::untimed(origin)
                };
                let flow = self.step.call.resume(
                    provenance.map(|it| Provenance { number: header.number.cast_unsigned(), ..it }),
                    #[inline(always)]
                    || next(&mut moved, &mut rest, stamp),
                );
                received.add(1);
                let flow = flow.and_then(|()| self.step.check_cancelled());
                match sibling(rest, place).filter(|_| flow.is_ok()) {
                    Some((growth, steps, after))
                        if last + growth < *limit.get_or_insert_with(|| inbox.limit(merge)) =>
                    {
                        (last, rest) = (last + growth, after);
                        header.add(steps);
                        rank.borrow_mut().enter_sibling(last);
                    }
                    _ => break flow,
                }
            };
            let cursor = merge.first();
            (cursor.next.header, cursor.next.rank[place], cursor.moved) = (header, last, moved);
            inbox.go_on(merge, rest);
            flow?;
        }
        Ok(())
    }
}

/// What an exchange needs of its keys and records, as values, so that a type which lacks the traits
/// gives one error.
pub struct Methods<'b, T, K, U, L> {
    mover: Option<Mover<(K, T)>>,
    codecs: (Codec<'b, K>, Codec<'b, T>),
    route: fn(&K) -> u64,
    copy_key: fn(&K) -> K,
    pass: fn(K, T) -> (L, U),
}

/// The operator of an exchange.
pub struct Exchange<'b, T, M> {
    core: ExchangeCore<'b>,
    target: Target<T>,
    /// It returns constants, so calls through them are inlined.
    methods: M,
}

impl<'b, T, K, U, L, M: Fn() -> Methods<'b, T, K, U, L>> Exchange<'b, T, M> {
    /// Leaves a record for the worker that is to have it.
    #[inline(always)]
    pub fn send(&self, record: T, stamp: Stamp<'_, K>) -> Flow {
        let (core, task) = (&self.core, self.core.step.task());
        let Methods { mover, route, copy_key, .. } = (self.methods)();
        let to = match self.target {
            Target::Key => owner(route(stamp.key), core.outboxes.len()),
            Target::First => 0,
            Target::Here => task.worker(),
            Target::Writer(route) => match core.step.call(|| route(&record)) {
                Route::Key(number) => owner(route_of(&number), core.outboxes.len()),
                Route::Input => stamp.origin % core.outboxes.len(),
                _ => task.worker(),
            },
        };
        let mover = mover.filter(|_| core.connection.outboxes.local_workers.contains(&to));
        core.send(
            to,
            stamp.unkeyed(),
            #[inline(always)]
            |outbox| {
                let Some(mover) = mover else {
                    return self.encode(stamp.key, record, &mut outbox.bytes).map(|()| 0);
                };
                let queue = mover.queue(&mut outbox.moved);
                queue.push_back((copy_key(stamp.key), record));
                let is_sample =
                    queue.len().is_multiple_of(SAMPLE_EVERY) || queue.len().is_power_of_two();
                if let Some((key, record)) =
                    queue.back().filter(|_| is_sample && std::mem::needs_drop::<(K, T)>())
                {
                    outbox.pointed_to = self.encoded_size(key, record);
                }
                core.connection.outboxes.has_borrower.update(|has| has | core.may_borrow);
                Ok(size_of::<(K, T)>() + outbox.pointed_to)
            },
        )?;
        core.send_if_full()
    }

    /// Feeds its next records to `next`, in the order in which one worker would have.
    #[inline(never)]
    pub fn feed(&self, mut next: impl Next<U, L>) -> Flow {
        let mut decoded = VecDeque::new();
        self.core.feed(
            #[inline(always)]
            |moved, bytes, stamp| {
                // Taken from a queue either way, a record's fields go straight into registers.
                let queue = match (self.methods)().mover.filter(|_| moved.is_some()) {
                    Some(mover) => mover.queue(moved),
                    None => self.decode(bytes, &mut decoded).map(|()| &mut decoded)?,
                };
                let (key, record) = queue.pop_front().expect("one for each header");
                let (key, record) = ((self.methods)().pass)(key, record);
                next(record, stamp.with_key(&key))
            },
        )
    }

    #[inline(always)]
    fn encodings(&self) -> &'b (Encoding, Encoding) {
        let (of_key, of_record) = (self.methods)().codecs;
        let known = &self.core.connection.outboxes.encodings[self.core.step.id];
        known.get_or_init(|| (of_key.encoding(), of_record.encoding()))
    }

    #[inline(never)]
    fn encode(&self, key: &K, record: T, bytes: &mut Vec<u8>) -> Flow {
        let written = self.core.step.call(|| {
            let ((of_key, of_record), codecs) = (self.encodings(), (self.methods)().codecs);
            codecs.0.write(key, of_key, bytes)?;
            codecs.1.write(&record, of_record, bytes)
        });
        written.map_err(|cause| self.cannot_cross(cause))
    }

    #[inline(never)]
    fn decode(&self, bytes: &mut &'b [u8], decoded: &mut VecDeque<(K, T)>) -> Flow {
        let read = self.core.step.call(|| {
            let ((of_key, of_record), codecs) = (self.encodings(), (self.methods)().codecs);
            decoded.push_back((codecs.0.read(of_key, bytes)?, codecs.1.read(of_record, bytes)?));
            Ok(())
        });
        // Where the next entry starts is not known.
        read.inspect_err(|_| *bytes = &[]).map_err(|cause| self.cannot_cross(cause))
    }

    #[cold]
    fn encoded_size(&self, key: &K, record: &T) -> usize {
        let (mut bytes, (of_key, of_record)) = (Vec::new(), (self.methods)().codecs);
        let _as_far_as_it_goes = self.core.step.call(|| {
            ((of_key.write_plain)(key, &mut bytes), (of_record.write_plain)(record, &mut bytes))
        });
        bytes.len()
    }

    #[cold]
    fn cannot_cross(&self, cause: String) -> Halt {
        self.core.step.fail_with(Error::new(ErrorKind::Cluster, cause))
    }
}

pub struct LineExchange<'b, F> {
    core: ExchangeCore<'b>,
    show: F,
    line: RefCell<String>,
}

impl<'b, F> LineExchange<'b, F> {
    /// Leaves a record's line for worker 0.
    #[inline]
    pub fn send<T, K>(&self, record: T, stamp: Stamp<'_, K>) -> Flow
    where
        F: Fn(&T, &mut String) -> fmt::Result,
    {
        let (step, line) = (self.core.step, &mut *self.line.borrow_mut());
        line.clear();
        step.call(|| (self.show)(&record, line)).map_err(|fmt::Error| step.fail(CANNOT_FORMAT))?;
        self.core.send(0, stamp.unkeyed(), |outbox| {
            encode(line, &mut outbox.bytes).expect("text encodes");
            Ok(0)
        })?;
        self.core.send_if_full()
    }

    /// As [`Exchange::feed`].
    #[inline(never)]
    pub fn feed(&self, mut next: impl Next<&'b str>) -> Flow {
        self.core
            .feed(|_, bytes, stamp| next(decode(bytes).expect("it was written as text"), stamp))
    }
}
