//! What goes before each record that crosses workers. It is written as its difference from the
//! one before, which most often takes five bytes.

use super::encoding::{decode, encode};
use crate::protocol::Provenance;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    /// That of its [`Provenance`].
    pub number: i64,
    pub time: i64,
    pub watermark: i64,
    pub lineage: Lineage,
}

/// What seldom changes from one record to the next.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Lineage {
    /// Without its number.
    pub provenance: Option<Provenance>,
    pub origin: usize,
    /// The `timestamps` step that gave the watermark.
    pub clock: Option<usize>,
}

/// The last entry that has been written to a run, or the next that is to be taken from it.
#[derive(Default)]
pub(super) struct Entry {
    pub rank: Vec<u64>,
    pub header: Header,
    /// Whether no record follows: it only tells a `process` of another worker's watermark.
    pub is_watermark: bool,
}

/// First bytes. Any lower one is the place in the rank that has grown by the next byte, while the
/// later places have become 0; the other differences follow as one byte each.
const WATERMARK: u8 = 254;
const FAR: u8 = 255;

impl Entry {
    /// Writes the entry that comes after this one, and becomes it.
    #[inline(always)]
    pub fn write(&mut self, rank: &[u64], next: Header, is_watermark: bool, bytes: &mut Vec<u8>) {
        if is_watermark {
            bytes.push(WATERMARK);
        }
        let last = std::mem::replace(&mut self.header, next);
        let lineage = (next.lineage != last.lineage).then_some(next.lineage);
        let steps = [
            next.number.wrapping_sub(last.number),
            next.time.wrapping_sub(last.time),
            next.watermark.wrapping_sub(last.watermark),
        ];
        let same = self.rank.iter().zip(rank).take_while(|(old, new)| old == new).count();
        if let (None, true, Some([grown, later @ ..])) =
            (lineage, self.rank.len() == rank.len(), rank.get(same..))
            && let (Ok(place @ ..WATERMARK), Ok(growth)) =
                (u8::try_from(same), u8::try_from(grown - self.rank[same]))
            && let [Ok(number), Ok(time), Ok(watermark)] = steps.map(i8::try_from)
            && later.iter().all(|&later| later == 0)
        {
            self.grow(same, growth);
            return bytes.extend([place, growth, number as u8, time as u8, watermark as u8]);
        }
        self.write_far((same, &rank[same..], steps, lineage), bytes);
    }

    #[inline(never)]
    fn write_far(
        &mut self,
        change: (usize, &[u64], [i64; 3], Option<Lineage>),
        bytes: &mut Vec<u8>,
    ) {
        self.rank.truncate(change.0);
        self.rank.extend_from_slice(change.1);
        encode(&(FAR, change), bytes).expect("numbers encode");
    }

    #[inline(always)]
    fn grow(&mut self, place: usize, growth: u8) {
        self.rank[place] += u64::from(growth);
        for later in self.rank.iter_mut().skip(place + 1) {
            // As a test, it does not become a call of `memset`.
            if *later != 0 {
                *later = 0;
            }
        }
    }

    /// Becomes the one that comes after it in `bytes`.
    #[inline(always)]
    pub fn read(&mut self, bytes: &mut &[u8]) -> postcard::Result<()> {
        self.is_watermark = bytes.first() == Some(&WATERMARK);
        *bytes = &bytes[usize::from(self.is_watermark)..];
        let steps = match bytes.split_first_chunk() {
            Some((&[place @ ..WATERMARK, growth, number, time, watermark], rest)) => {
                *bytes = rest;
                self.grow(place.into(), growth);
                [number, time, watermark].map(|step| step.cast_signed().into())
            }
            _ => self.read_far(bytes)?,
        };
        let Header { number, time, watermark, .. } = &mut self.header;
        *number = number.wrapping_add(steps[0]);
        *time = time.wrapping_add(steps[1]);
        *watermark = watermark.wrapping_add(steps[2]);
        Ok(())
    }

    #[inline(never)]
    fn read_far(&mut self, bytes: &mut &[u8]) -> postcard::Result<[i64; 3]> {
        let (_far, same, changed): (u8, usize, usize) = decode(bytes)?;
        self.rank.truncate(same);
        for _ in 0..changed {
            self.rank.push(decode(bytes)?);
        }
        let (steps, lineage): (_, Option<_>) = decode(bytes)?;
        self.header.lineage = lineage.unwrap_or(self.header.lineage);
        Ok(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_read_back_whatever_their_steps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number = || [0, 0, 1, 2, 255, 256, u64::MAX][rng.usize(..7)];
        let mut ranks: Vec<Vec<u64>> =
            (0..5000).map(|n| (0..2 + n % 3).map(|_| number()).collect()).collect();
        ranks.sort();
        ranks.dedup();
        let entries = ranks.into_iter().map(|rank| {
            let [number, time, watermark, origin] = [(); 4].map(|()| number().cast_signed());
            let lineage = Lineage { origin: usize::from(origin == 1), ..Lineage::default() };
            (rank, Header { number, time, watermark, lineage }, origin == 2)
        });
        let (entries, mut bytes) = (Vec::from_iter(entries), Vec::new());
        let (mut written, mut read) = (Entry::default(), Entry::default());
        entries
            .iter()
            .for_each(|(rank, header, flag)| written.write(rank, *header, *flag, &mut bytes));

        let (mut rest, parts) =
            (&bytes[..], |it: &Header| (it.number, it.time, it.watermark, it.lineage.origin));
        for (rank, header, flag) in &entries {
            read.read(&mut rest).unwrap();
            assert_eq!(
                (&read.rank, parts(&read.header), read.is_watermark),
                (rank, parts(header), *flag)
            );
        }
        assert!(rest.is_empty());
    }
}
