//! An exchange: the way out of one site, and the way into a later one.
//!
//! Within a process records are [moved](super::moved), and otherwise [encoded](super::encoding).

use std::cell::RefMut;

use super::crossing::{Crosses, Debugging, Sending};
use super::encoding::{Codec, DebugHash, Encoding};
use super::header::{Header, Lineage};
use super::moved::Mover;
use super::runs::{Inbox, Outbox};
use super::shift::{Duty, Shift, Site};
use crate::engine::{Emitter, Place};
use crate::keys::{Key, owner};
use crate::wiring::{Choice, Flow, Halt, Next, Stamp, Step, Stream};
use crate::{Error, ErrorKind};

/// The most that one batch may send to one worker. Only an endless `flat_map` comes near it.
const MAX_RUN: usize = 1 << 30;
/// One moved record in so many is encoded, to estimate the memory that they point to.
const SAMPLE_EVERY: usize = 4096;

/// Whether key and record are `Send`, and whether each is `Debug`.
type Choices<T, K, S, D, E> = (Choice<(K, T), S>, Choice<K, D>, Choice<T, E>);

#[allow(clippy::type_complexity, reason = "each declaration returns an operator and a stream")]
impl<T, K> Stream<T, K> {
    /// Declares an exchange to the workers that own the keys. `U` is `T`, and `L` is `K`.
    #[inline(always)]
    pub fn exchange_by_key<'b, U, L, P, Q, S: Sending<(K, T)>, D: Debugging<K>, E: Debugging<T>>(
        self,
        step: Step<'b>,
        shift: Shift<'b>,
        _: Choices<T, K, S, D, E>,
    ) -> (Exchange<'b, T, K, U, L>, Stream<U, L>)
    where
        T: Crosses<'b, T, P, Same = U>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = L>,
    {
        // It counts on the worker that receives.
        drop(step.tally());
        let exchange = Exchange {
            step,
            shift,
            site: Site::Keyed,
            is_pinned: step.worker().graph().nodes[step.id].keeps_key_order,
            mover: Mover::new::<S>(),
            codecs: (K::codec(), T::codec()),
            debug: (D::HASH, E::HASH),
            route: K::route,
            copy_key: K::clone,
            pass: |key, record| (key.pass(), record.pass()),
        };
        (exchange, step.yields())
    }

    /// Declares an exchange to the leader. A type that only a sink names is inferred through it.
    #[inline(always)]
    pub fn exchange_to_leader<'b, P, Q, S: Sending<(K, T)>, D: Debugging<K>, E: Debugging<T>>(
        self,
        step: Step<'b>,
        shift: Shift<'b>,
        choices: Choices<T, K, S, D, E>,
    ) -> (Exchange<'b, T, K, T, K>, Self)
    where
        T: Crosses<'b, T, P, Same = T>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = K>,
    {
        let (exchange, stream) = self.exchange_by_key::<T, K, P, Q, S, D, E>(step, shift, choices);
        (Exchange { site: Site::Tail, is_pinned: true, ..exchange }, stream)
    }
}

/// It holds its bounds as values, so that a type which lacks them gives one error.
pub struct Exchange<'b, T, K, U, L> {
    step: Step<'b>,
    shift: Shift<'b>,
    site: Site,
    /// Whether every record goes to the leader.
    is_pinned: bool,
    mover: Option<Mover<(K, T)>>,
    codecs: (Codec<'b, K>, Codec<'b, T>),
    debug: (DebugHash<K>, DebugHash<T>),
    route: fn(&K) -> u64,
    copy_key: fn(&K) -> K,
    pass: fn(K, T) -> (L, U),
}

impl<'b, T, K, U, L> Exchange<'b, T, K, U, L> {
    /// Leaves a record for the worker that is to have it.
    #[inline]
    pub fn send(&self, record: T, stamp: Stamp<'_, K>) -> Flow {
        let desk = self.shift.desk;
        let to = if self.is_pinned { 0 } else { owner((self.route)(stamp.key), desk.workers) };
        let (mut outbox, header) = self.address(to, stamp.unkeyed());
        let Outbox { bytes, whole, moved, moved_bytes, last } = &mut *outbox;
        last.write(header, bytes);
        match self.mover.as_ref().filter(|_| desk.local_workers.contains(&to)) {
            Some(mover) => {
                let queue = mover.queue(moved);
                *moved_bytes += size_of::<(K, T)>();
                if std::mem::needs_drop::<T>() && (queue.len() + 1).is_multiple_of(SAMPLE_EVERY) {
                    *moved_bytes += SAMPLE_EVERY * self.encoded_size(&record);
                }
                queue.push_back(((self.copy_key)(stamp.key), record));
            }
            None => self.encode(stamp.key, &record, bytes)?,
        }
        *whole = bytes.len();
        if *whole + *moved_bytes > MAX_RUN {
            *outbox = Outbox::default();
            let message = "one batch of input has made more than 1 GiB of records for one worker";
            return Err(self.step.fail_with(Error::new(ErrorKind::Limit, message)));
        }
        Ok(())
    }

    /// The run that a record joins, and its header there.
    #[inline(always)]
    fn address(&self, to: usize, stamp: Stamp<'_>) -> (RefMut<'b, Outbox>, Header) {
        let (Shift { desk, duty, .. }, place) = (self.shift, self.step.batch.place());
        let emitter = self.step.worker().emitter.get().filter(|_| self.site == Site::Tail);
        let (order, is_released) = match (duty, emitter.and_then(|emitter| emitter.due)) {
            (Duty::Lead | Duty::Draw, _) => (desk.order.replace(desk.order.get() + 1), false),
            (_, Some(due)) => (due, true),
            (Duty::Deliver, None) => (desk.order.get(), false),
            (Duty::Advance(_), None) => (stamp.watermark, true),
        };
        let header = Header {
            order,
            line: place.map_or(0, |place| place.line.cast_signed()),
            time: stamp.time,
            watermark: stamp.watermark,
            lineage: Lineage {
                place: place.map(|place| Place { line: 0, ..place }),
                origin: stamp.origin,
                clock: stamp.clock,
                process: emitter.and_then(|Emitter { process, .. }| process),
            },
        };
        if is_released {
            return (desk.released_outbox(self.step.id, &header), header);
        }
        (RefMut::map(desk.outboxes[self.step.id].borrow_mut(), |all| &mut all[to]), header)
    }

    /// Feeds the records of one chunk to `next`, in the order in which one worker would have.
    #[inline(never)]
    pub fn feed(&self, mut next: impl Next<U, L>) -> Flow {
        let Shift { desk, runs, watermarks, last_order, .. } = self.shift;
        let mut received = self.step.tally();
        while let Some(mut inbox) = Inbox::first_of(runs.iter()) {
            let Header { order, watermark, lineage, .. } = inbox.position.borrow().header;
            if order > last_order {
                break;
            }
            desk.order.set(order);
            if lineage.process.is_some() {
                inbox = self.timer_before(lineage.process, watermark).unwrap_or(inbox);
            }
            let (Header { line, time, watermark, lineage, .. }, key, record) = self.take(inbox)?;
            received.add(1);
            // The worker that drew the chunk knew nothing of the chunks before it.
            let earlier = watermarks.iter().find(|(step, _)| Some(*step) == lineage.clock);
            let watermark = earlier.map_or(watermark, |(_, earlier)| watermark.max(*earlier));
            let (key, record) = (self.pass)(key, record);
            let stamp =
                Stamp { time, watermark, clock: lineage.clock, key: &key, origin: lineage.origin };
            self.step.batch.resume(
                lineage.place.map(|place| Place { line: line.cast_unsigned(), ..place }),
                #[inline(always)]
                || next(record, stamp),
            )?;
            self.step.check_cancelled()?;
        }
        Ok(())
    }

    /// The run with the next result of a timer that one worker would have fired by `watermark`.
    /// Here each has fired only with the next record of its own worker.
    fn timer_before(&self, process: Option<usize>, watermark: i64) -> Option<&'b Inbox> {
        Inbox::first_of(self.shift.released.iter().filter(|inbox| {
            let header = &inbox.position.borrow().header;
            header.lineage.process == process && header.order <= watermark
        }))
    }

    #[inline(always)]
    fn take(&self, inbox: &'b Inbox) -> Flow<(Header, K, T)> {
        let position = &mut *inbox.position.borrow_mut();
        let (header, mut rest) = (position.header, inbox.rest(position));
        let (key, record) = match self.mover.as_ref().filter(|_| position.moved.is_some()) {
            Some(mover) => {
                mover.queue(&mut position.moved).pop_front().expect("one for each header")
            }
            None => self.decode(&mut rest)?,
        };
        inbox.go_on(position, rest);
        Ok((header, key, record))
    }

    #[inline(always)]
    fn encodings(&self) -> ((Encoding, DebugHash<K>), (Encoding, DebugHash<T>)) {
        let find = || (self.codecs.0.encoding(self.debug.0), self.codecs.1.encoding(self.debug.1));
        let (key, record) = *self.shift.desk.encodings[self.step.id].get_or_init(find);
        ((key, self.debug.0), (record, self.debug.1))
    }

    #[inline(always)]
    fn encode(&self, key: &K, record: &T, bytes: &mut Vec<u8>) -> Flow {
        let written = self.step.call(|| {
            let (of_key, of_record) = self.encodings();
            self.codecs.0.write(key, of_key, bytes)?;
            self.codecs.1.write(record, of_record, bytes)
        });
        written.map_err(|cause| self.cannot_cross(cause))
    }

    #[inline(always)]
    fn decode(&self, bytes: &mut &'b [u8]) -> Flow<(K, T)> {
        let read = self.step.call(|| {
            let (of_key, of_record) = self.encodings();
            Ok((self.codecs.0.read(of_key, bytes)?, self.codecs.1.read(of_record, bytes)?))
        });
        read.map_err(|cause| self.cannot_cross(cause))
    }

    #[cold]
    fn encoded_size(&self, record: &T) -> usize {
        let mut bytes = Vec::new();
        let _as_far_as_it_goes = self.step.call(|| (self.codecs.1.write_plain)(record, &mut bytes));
        bytes.len()
    }

    #[cold]
    fn cannot_cross(&self, cause: String) -> Halt {
        self.step.fail_with(Error::new(ErrorKind::Cluster, cause))
    }
}
