//! What goes before each record that crosses workers. It is written as its difference from the
//! one before, which most often takes five bytes.

use serde::{Deserialize, Serialize};

use super::encoding::{decode, encode};
use crate::engine::Place;

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// The record's place within its chunk; or, if time has released it, the watermark that has.
    pub order: i64,
    pub line: i64,
    pub time: i64,
    pub watermark: i64,
    pub lineage: Lineage,
}

/// What seldom changes from one record to the next.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lineage {
    /// Without its line.
    pub place: Option<Place>,
    pub origin: usize,
    /// The `timestamps` step that gave the watermark.
    pub clock: Option<usize>,
    /// The `process` that has emitted it, if that fires timers between its records.
    pub process: Option<usize>,
}

impl Header {
    /// Writes `next`, which comes after this one, and becomes it.
    #[inline(always)]
    pub fn write(&mut self, next: Self, bytes: &mut Vec<u8>) {
        let is_new = next.lineage != self.lineage;
        let steps = (
            next.order.wrapping_sub(self.order),
            next.line.wrapping_sub(self.line),
            next.time.wrapping_sub(self.time),
            next.watermark.wrapping_sub(self.watermark),
        );
        *self = next;
        match (steps.0.try_into(), steps.1.try_into(), steps.2.try_into(), steps.3.try_into()) {
            (Ok(order), Ok(line), Ok(time), Ok(watermark)) if !is_new => {
                bytes.extend([NEAR, order, line, time, watermark].map(i8::cast_unsigned));
            }
            _ => encode(&(FAR, steps, is_new.then_some(next.lineage)), bytes)
                .expect("numbers encode"),
        }
    }

    /// Becomes the one that comes after it in `bytes`.
    #[inline(always)]
    pub fn read(&mut self, bytes: &mut &[u8]) -> postcard::Result<()> {
        let steps =
            match bytes.split_first_chunk().map(|(near, rest)| (near.map(u8::cast_signed), rest)) {
                Some(([NEAR, order, line, time, watermark], rest)) => {
                    *bytes = rest;
                    (order.into(), line.into(), time.into(), watermark.into())
                }
                _ => {
                    let (_, steps, lineage): (i8, (i64, i64, i64, i64), Option<_>) = decode(bytes)?;
                    self.lineage = lineage.unwrap_or(self.lineage);
                    steps
                }
            };
        self.order = self.order.wrapping_add(steps.0);
        self.line = self.line.wrapping_add(steps.1);
        self.time = self.time.wrapping_add(steps.2);
        self.watermark = self.watermark.wrapping_add(steps.3);
        Ok(())
    }
}

/// The first byte: each difference follows as one byte, or as a number of any size.
const NEAR: i8 = 0;
const FAR: i8 = 1;
