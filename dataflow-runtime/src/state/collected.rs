//! What `collect` has gathered. It is the job's result, so it stays in memory.

use super::changelog::{Changelog, Entry, Target};
use super::codec::Codec;
use super::{AsIs, Format1, Origins, Outcome, Persist, Routed, Saved, StateVisitor, Upkeep, Visit};
use crate::cbor::{self, Encoder};
use crate::protocol::NoKey;

/// The records, of which a snapshot saves those that are new.
pub struct Collected<O> {
    pub(crate) records: Vec<O>,
    /// The records that the snapshot has yet to encode. Those before them are saved.
    pending: std::ops::Range<usize>,
    log: Option<Box<Changelog>>,
}

impl<O> Default for Collected<O> {
    fn default() -> Self {
        Self { records: Vec::new(), pending: 0..0, log: None }
    }
}

struct Record<'a, O>(&'a O);

impl<O: Saved> Entry for Record<'_, O> {
    fn route(&self) -> u64 {
        NoKey.route()
    }

    fn write_key(&self, encoder: &mut Encoder) -> cbor::Result {
        encoder.put(&NoKey)
    }

    fn write_value(&self, encoder: &mut Encoder, _: &Origins) -> cbor::Result {
        encoder.put(self.0)
    }
}

impl<O: Saved> Persist for Collected<O> {
    fn persist(&mut self, visitor: &mut StateVisitor<'_>) -> Outcome {
        let Self { records, pending, log } = self;
        match (visitor.table("records", false), log) {
            (Visit::Open(opening), log) => {
                let verify = Codec::<NoKey, O>::verifier::<AsIs, 0>();
                *log = Some(Box::new(Changelog::new(opening.meter(), verify)));
                // Their addresses differ only in their indices, so they come in order.
                opening.restore(
                    Codec::<NoKey, O>::of::<AsIs>(),
                    false,
                    |_| {},
                    |restored| {
                        records.push(restored.value);
                        Ok(())
                    },
                )?;
                *pending = records.len()..records.len();
            }
            (Visit::Upkeep(Upkeep::Freeze), Some(log)) => {
                pending.end = records.len();
                log.freeze(records.len() as u64);
            }
            (Visit::Upkeep(Upkeep::Sweep(sweep)), Some(log)) => {
                let mut save =
                    |at: usize| log.put(Target::Frozen, (0, at as i64), &Record(&records[at]));
                if sweep.run(|| pending.next().map(&mut save).is_some()) {
                    log.hand_over(sweep);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_format_1(&mut self, old: &mut Format1<'_>) -> Outcome {
        old.holds::<O>("records")?;
        old.next().map(|records| self.records = records)
    }
}
