//! An exchange: the way out of one stage, and the way into a later one.
//!
//! Within a process records are [moved](super::moved), and otherwise [encoded](super::encoding).

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;

use dataflow_core::{Error, ErrorKind, Route};

use super::crossing::{Crosses, Debugging, Sending};
use super::encoding::{Codec, Encoding, decode, encode};
use super::exchange_core::ExchangeCore;
use super::moved::Mover;
use super::port::Port;
use crate::graph::Site;
use crate::protocol::{Choice, Flow, Halt, Next, Routing, Stamp, Step, Stream};
use crate::state::{Key, Routed, owner, route_of};
use crate::text::CANNOT_FORMAT;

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
    /// Worker 0 while the step after it may have to hold records back, and then the one that has
    /// it. So all that wait are in one place and one order, on any number of workers.
    FirstThenHere,
    /// Each that runs the step after it, by these copies.
    All(fn(&T) -> T),
    /// The one whose writer is to have it.
    Writer(fn(&T) -> Route),
}

impl<T> Target<T> {
    /// The target for the records of a sink. The stream names their type, so that a sink for another
    /// gets the error of `Write`.
    #[inline(always)]
    pub fn of_sink<K>(_: Stream<T, K>, sink: &impl Routing<T>) -> Self {
        sink.route().map_or(Self::First, Self::Writer)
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

/// What an exchange needs of its keys and records, as values, so that a type which lacks the traits
/// gives one error.
pub struct Methods<'b, T, K, U, L> {
    pub(super) mover: Option<Mover<(K, T)>>,
    pub(super) codecs: (Codec<'b, K>, Codec<'b, T>),
    pub(super) route: fn(&K) -> u64,
    pub(super) copy_key: fn(&K) -> K,
    pub(super) pass: fn(K, T) -> (L, U),
}

/// The operator of an exchange.
pub struct Exchange<'b, T, M> {
    pub(super) core: ExchangeCore<'b>,
    pub(super) target: Target<T>,
    /// It returns constants, so calls through them are inlined.
    pub(super) methods: M,
}

impl<'b, T, K, U, L, M: Fn() -> Methods<'b, T, K, U, L>> Exchange<'b, T, M> {
    /// Leaves a record for the worker that is to have it.
    #[inline(always)]
    pub fn send(&self, record: T, stamp: Stamp<'_, K>) -> Flow {
        let (core, task) = (&self.core, self.core.step.task());
        let route = (self.methods)().route;
        let to = match self.target {
            Target::Key => owner(route(stamp.key), core.outboxes.len()),
            Target::First => 0,
            Target::Here => task.worker(),
            Target::FirstThenHere if task.node(core.step.id).stays_local.get() => task.worker(),
            Target::FirstThenHere => 0,
            Target::All(copy) => return self.send_to_all(record, stamp, copy),
            Target::Writer(route) => match core.step.call(|| route(&record)) {
                Route::Key(number) => owner(route_of(&number), core.outboxes.len()),
                Route::Input => stamp.origin % core.outboxes.len(),
                _ => task.worker(),
            },
        };
        self.send_to(to, record, stamp)
    }

    #[cold]
    fn send_to_all(&self, record: T, stamp: Stamp<'_, K>, copy: fn(&T) -> T) -> Flow {
        let (step, workers) = (self.core.step, self.core.outboxes.len());
        let mut others = 1..if step.behavior().site == Site::Single { 1 } else { workers };
        others.try_for_each(|to| self.send_to(to, step.call(|| copy(&record)), stamp))?;
        self.send_to(0, record, stamp)
    }

    #[inline(always)]
    fn send_to(&self, to: usize, record: T, stamp: Stamp<'_, K>) -> Flow {
        let (core, Methods { mover, copy_key, .. }) = (&self.core, (self.methods)());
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
        self.core.feed(|_, bytes, stamp| {
            // Read as bytes, since postcard's own check for UTF-8 is slower.
            let line = decode(bytes).ok().and_then(|line| simdutf8::basic::from_utf8(line).ok());
            next(line.expect("it was written as text"), stamp)
        })
    }
}
