//! An exchange: the way out of one site, and the way into a later one.

use serde::{Deserialize, Serialize};

use super::crossing::Crosses;
use super::shift::{Duty, Shift, Site};
use crate::engine::Place;
use crate::keys::{Key, owner};
use crate::wiring::{Flow, Halt, Next, Stamp, Step, Stream};

/// The most that one batch may send to one worker. Only an endless `flat_map` comes near it.
const MAX_RUN: usize = 1 << 30;
/// Ends each record. The format has no field names, so this is how a type that reads back other
/// than it was written is noticed.
const SEAL: [u8; 4] = [0xD7, 0x1E, 0xA9, 0x62];

/// What goes before each record's key.
#[derive(Serialize, Deserialize)]
struct Header {
    order: i64,
    place: Option<Place>,
    origin: usize,
    /// The time, how far the watermark is behind it, and the step that gave the watermark.
    time: Option<(i64, i64, Option<usize>)>,
}

impl<T, K> Stream<T, K> {
    /// Declares an exchange into `site`.
    #[inline(always)]
    pub fn exchange<'b>(
        self,
        step: Step<'b>,
        shift: Shift<'b>,
        site: Site,
    ) -> (Exchange<'b, T, K>, Self)
    where
        T: Crosses<'b>,
        K: Key + Crosses<'b>,
    {
        let codec = Codec::<T, K> {
            route: K::route,
            encode: |key, record, bytes| key.encode(bytes).and_then(|()| record.encode(bytes)),
            decode: |bytes| Ok((K::decode(bytes)?, T::decode(bytes)?)),
        };
        // It counts on the worker that receives.
        drop(step.tally());
        (Exchange { step, shift, site, codec }, step.yields())
    }
}

/// The bounds of an exchange as values, so that a type which lacks them gives one error.
struct Codec<'b, T, K> {
    route: fn(&K) -> u64,
    encode: fn(&K, &T, &mut Vec<u8>) -> postcard::Result<()>,
    decode: fn(&mut &'b [u8]) -> postcard::Result<(K, T)>,
}

pub struct Exchange<'b, T, K> {
    step: Step<'b>,
    shift: Shift<'b>,
    site: Site,
    codec: Codec<'b, T, K>,
}

impl<'b, T, K> Exchange<'b, T, K> {
    /// Leaves a record for the worker that is to have it.
    #[inline]
    pub fn send(&self, record: T, stamp: Stamp<'_, K>) -> Flow {
        let desk = self.shift.desk;
        let order = match self.shift.duty {
            Duty::Lead | Duty::Draw => desk.order.replace(desk.order.get() + 1),
            Duty::Deliver => desk.order.get(),
            Duty::Advance(_) => stamp.time,
        };
        let is_timed = (stamp.time, stamp.watermark) != (i64::MIN, i64::MIN);
        let time =
            is_timed.then_some((stamp.time, stamp.time.wrapping_sub(stamp.watermark), stamp.clock));
        let header = Header { order, place: self.step.batch.place(), origin: stamp.origin, time };

        let mut outbox = desk.outboxes[self.step.id].borrow_mut();
        let to = if self.site == Site::Keyed {
            owner((self.codec.route)(stamp.key), outbox.len())
        } else {
            0
        };
        let bytes = &mut outbox[to];
        let start = bytes.len();
        let encoded =
            header.encode(bytes).and_then(|()| (self.codec.encode)(stamp.key, &record, bytes));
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
    #[inline(always)]
    pub fn feed(&self, mut next: impl Next<T, K>) -> Flow {
        let Shift { desk, runs, watermarks, last_order, .. } = self.shift;
        let mut received = self.step.tally();
        let mut heads = Vec::with_capacity(runs.len());
        for &(mut run) in runs {
            heads.push((Header::decode(&mut run).map_err(|error| self.cannot_cross(error))?, run));
        }
        while let Some(first) = (0..heads.len()).min_by_key(|&index| heads[index].0.order) {
            let (Header { order, place, origin, time }, run) = &mut heads[first];
            if *order > last_order {
                break;
            }
            desk.order.set(*order);
            let (key, record) = self.open(run)?;
            received.add(1);
            let mut stamp = Stamp::untimed(*origin).with_key(&key);
            if let Some((time, lag, clock)) = *time {
                // The worker that drew the chunk knew nothing of the chunks before it.
                let earlier = watermarks
                    .iter()
                    .find(|(step, _)| Some(*step) == clock)
                    .map_or(i64::MIN, |(_, earlier)| *earlier);
                stamp =
                    Stamp { time, watermark: time.wrapping_sub(lag).max(earlier), clock, ..stamp };
            }
            self.step.batch.resume(
                *place,
                #[inline(always)]
                || next(record, stamp),
            )?;
            self.step.check_cancelled()?;
            if run.is_empty() {
                heads.remove(first);
            } else {
                heads[first].0 = Header::decode(run).map_err(|error| self.cannot_cross(error))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn open(&self, run: &mut &'b [u8]) -> Flow<(K, T)> {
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
