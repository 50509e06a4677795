//! An exchange: the way out of one site, and the way into a later one.

use super::crossing::Crosses;
use super::header::{Header, Lineage, Outbox};
use super::shift::{Duty, Shift, Site};
use crate::engine::Place;
use crate::keys::{Key, owner};
use crate::wiring::{Flow, Halt, Next, Stamp, Step, Stream};

/// The most that one batch may send to one worker. Only an endless `flat_map` comes near it.
const MAX_RUN: usize = 1 << 30;
/// Ends each record. The format has no field names, so this is how a type that reads back other
/// than it was written is noticed.
const SEAL: [u8; 4] = [0xD7, 0x1E, 0xA9, 0x62];

#[allow(clippy::type_complexity, reason = "each declaration returns an operator and a stream")]
impl<T, K> Stream<T, K> {
    /// Declares an exchange to the workers that own the keys. `U` is `T`, and `L` is `K`.
    #[inline(always)]
    pub fn exchange_by_key<'b, U, L, P, Q>(
        self,
        step: Step<'b>,
        shift: Shift<'b>,
    ) -> (Exchange<'b, T, K, U, L>, Stream<U, L>)
    where
        T: Crosses<'b, T, P, Same = U>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = L>,
    {
        let codec = Codec::<T, K, U, L> {
            route: K::route,
            encode: |key, record, bytes| key.write(bytes).and_then(|()| record.write(bytes)),
            decode: |bytes| Ok((K::read(bytes)?, T::read(bytes)?)),
        };
        // It counts on the worker that receives.
        drop(step.tally());
        (Exchange { step, shift, site: Site::Keyed, codec }, step.yields())
    }

    /// Declares an exchange to the leader. A type that only a sink names is inferred through it.
    #[inline(always)]
    pub fn exchange_to_leader<'b, P, Q>(
        self,
        step: Step<'b>,
        shift: Shift<'b>,
    ) -> (Exchange<'b, T, K, T, K>, Self)
    where
        T: Crosses<'b, T, P, Same = T>,
        K: Key + Crosses<'b, <K as Key>::Owned, Q, Same = K>,
    {
        let (exchange, stream) = self.exchange_by_key::<T, K, P, Q>(step, shift);
        (Exchange { site: Site::Tail, ..exchange }, stream)
    }
}

/// The bounds of an exchange as values, so that a type which lacks them gives one error.
struct Codec<'b, T, K, U, L> {
    route: fn(&K) -> u64,
    encode: fn(&K, &T, &mut Vec<u8>) -> postcard::Result<()>,
    decode: fn(&mut &'b [u8]) -> postcard::Result<(L, U)>,
}

pub struct Exchange<'b, T, K, U, L> {
    step: Step<'b>,
    shift: Shift<'b>,
    site: Site,
    codec: Codec<'b, T, K, U, L>,
}

impl<'b, T, K, U, L> Exchange<'b, T, K, U, L> {
    /// Leaves a record for the worker that is to have it.
    #[inline]
    pub fn send(&self, record: T, stamp: Stamp<'_, K>) -> Flow {
        let desk = self.shift.desk;
        let order = match self.shift.duty {
            Duty::Lead | Duty::Draw => desk.order.replace(desk.order.get() + 1),
            Duty::Deliver => desk.order.get(),
            Duty::Advance(_) => stamp.time,
        };
        let place = self.step.batch.place();
        let header = Header {
            order,
            line: place.map_or(0, |place| place.line.cast_signed()),
            time: stamp.time,
            watermark: stamp.watermark,
            lineage: Lineage {
                place: place.map(|place| Place { line: 0, ..place }),
                origin: stamp.origin,
                clock: stamp.clock,
            },
        };

        let mut outbox = desk.outboxes[self.step.id].borrow_mut();
        let to = if self.site == Site::Keyed {
            owner((self.codec.route)(stamp.key), outbox.len())
        } else {
            0
        };
        let Outbox { bytes, last } = &mut outbox[to];
        let start = bytes.len();
        let encoded =
            last.write(header, bytes).and_then(|()| (self.codec.encode)(stamp.key, &record, bytes));
        if let Err(error) = encoded {
            bytes.truncate(start);
            return Err(self.cannot_cross(error));
        }
        bytes.extend(SEAL);
        if bytes.len() > MAX_RUN {
            bytes.clear();
            return Err(self
                .step
                .fail("one batch of input has made more than 1 GiB of records for one worker"));
        }
        Ok(())
    }

    /// Feeds the records of one chunk to `next`, in the order in which one worker would have.
    #[inline(never)]
    pub fn feed(&self, mut next: impl Next<U, L>) -> Flow {
        let Shift { desk, runs, watermarks, last_order, .. } = self.shift;
        let mut received = self.step.tally();
        let mut heads = Vec::with_capacity(runs.len());
        for &(mut run) in runs {
            let mut header = Header::default();
            header.read(&mut run).map_err(|error| self.cannot_cross(error))?;
            heads.push((header, run));
        }
        while let Some(first) = (0..heads.len()).min_by_key(|&index| heads[index].0.order) {
            let (header, run) = &mut heads[first];
            let Header { order, line, time, watermark, lineage } = *header;
            if order > last_order {
                break;
            }
            desk.order.set(order);
            let (key, record) = self.open(run)?;
            received.add(1);
            // The worker that drew the chunk knew nothing of the chunks before it.
            let earlier = watermarks.iter().find(|(step, _)| Some(*step) == lineage.clock);
            let watermark = earlier.map_or(watermark, |(_, earlier)| watermark.max(*earlier));
            let stamp =
                Stamp { time, watermark, clock: lineage.clock, key: &key, origin: lineage.origin };
            self.step.batch.resume(
                lineage.place.map(|place| Place { line: line.cast_unsigned(), ..place }),
                #[inline(always)]
                || next(record, stamp),
            )?;
            self.step.check_cancelled()?;
            if run.is_empty() {
                heads.remove(first);
            } else {
                header.read(run).map_err(|error| self.cannot_cross(error))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn open(&self, run: &mut &'b [u8]) -> Flow<(L, U)> {
        let opened = (self.codec.decode)(run).map_err(|error| self.cannot_cross(error))?;
        *run = run
            .strip_prefix(&SEAL)
            .ok_or_else(|| self.cannot_cross("it reads back differently"))?;
        Ok(opened)
    }

    #[cold]
    fn cannot_cross(&self, cause: impl std::fmt::Display) -> Halt {
        let record = &self.step.worker().graph().nodes[self.step.id].element_type;
        self.step.fail(format_args!(
            "a `{record}` cannot cross between workers ({cause}). {}",
            crate::UNNAMED_FIELDS
        ))
    }
}
