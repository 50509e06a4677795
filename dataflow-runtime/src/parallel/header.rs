//! What goes before each record that crosses workers. It is written as its difference from the
//! one before, which most often takes nine bytes.

use serde::{Deserialize, Serialize};

use super::encoding::{decode, encode};
use crate::protocol::{Provenance, Rank};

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
    /// When writing: the [`Rank::version`] of `rank`.
    version: u64,
}

/// An entry in its short form: the place in the rank that has grown, while the later places have
/// become 0, and then that growth and the differences of number, time and watermark.
type Short = [u8; 9];

/// First bytes that no short form has.
const WATERMARK: u8 = 254;
const LONG: u8 = 255;

impl Entry {
    /// Writes the entry that comes after this one, and becomes it.
    #[inline(always)]
    pub fn write(&mut self, rank: &Rank, next: Header, is_watermark: bool, bytes: &mut Vec<u8>) {
        if is_watermark {
            bytes.push(WATERMARK);
        }
        let (last, path) = (&mut self.header, rank.path());
        let steps = [
            next.number.wrapping_sub(last.number),
            next.time.wrapping_sub(last.time),
            next.watermark.wrapping_sub(last.watermark),
        ];
        (last.number, last.time, last.watermark) = (next.number, next.time, next.watermark);
        if (self.version, last.lineage) == (rank.version(), next.lineage)
            && let (Some(old), Some(&new)) = (self.rank.last_mut(), path.last())
            && let Some(short) = short(path.len() - 1, new - *old, steps)
        {
            *old = new;
            return bytes.extend_from_slice(&short);
        }
        self.write_after_change(rank, next.lineage, steps, bytes);
    }

    #[inline(never)]
    fn write_after_change(
        &mut self,
        rank: &Rank,
        lineage: Lineage,
        steps: [i64; 3],
        bytes: &mut Vec<u8>,
    ) {
        let lineage =
            Some(lineage).filter(|&new| std::mem::replace(&mut self.header.lineage, new) != new);
        let (path, is_as_long) = (rank.path(), self.rank.len() == rank.path().len());
        let same = self.rank.iter().zip(path).take_while(|(old, new)| old == new).count();
        self.version = rank.version();
        if let (None, true, [grown, later @ ..]) = (lineage, is_as_long, &path[same..])
            && let Some(growth) = grown.checked_sub(self.rank[same])
            && let Some(short) = short(same, growth, steps)
            && later.iter().all(|&later| later == 0)
        {
            self.grow(same, growth);
            return bytes.extend_from_slice(&short);
        }
        self.rank.truncate(same);
        self.rank.extend_from_slice(&path[same..]);
        encode(&(LONG, same, &path[same..], steps, lineage), bytes).expect("numbers encode");
    }

    #[inline(always)]
    fn grow(&mut self, place: usize, growth: u64) {
        self.rank[place] += growth;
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
        let steps = match bytes.split_first_chunk::<{ size_of::<Short>() }>() {
            Some((&short @ [place @ ..WATERMARK, ..], rest)) => {
                let (growth, steps) = differences(short);
                *bytes = rest;
                self.grow(place.into(), growth);
                steps
            }
            _ => self.read_long(bytes)?,
        };
        self.header.add(steps);
        Ok(())
    }

    #[inline(never)]
    fn read_long(&mut self, bytes: &mut &[u8]) -> postcard::Result<[i64; 3]> {
        let (_long, same, changed): (u8, usize, usize) = decode(bytes)?;
        self.rank.truncate(same);
        for _ in 0..changed {
            self.rank.push(decode(bytes)?);
        }
        let (steps, lineage): (_, Option<_>) = decode(bytes)?;
        self.header.lineage = lineage.unwrap_or(self.header.lineage);
        Ok(steps)
    }
}

impl Header {
    #[inline(always)]
    pub fn add(&mut self, [number, time, watermark]: [i64; 3]) {
        self.number = self.number.wrapping_add(number);
        self.time = self.time.wrapping_add(time);
        self.watermark = self.watermark.wrapping_add(watermark);
    }
}

/// The next entry in `bytes`, if its rank has only grown at `place`: by how much, its other
/// differences, and the bytes after it.
#[inline(always)]
pub(super) fn sibling(bytes: &[u8], place: usize) -> Option<(u64, [i64; 3], &[u8])> {
    let (&short, rest): (&Short, _) = bytes.split_first_chunk()?;
    let (growth, steps) = differences(short);
    (usize::from(short[0]) == place && short[0] < WATERMARK).then_some((growth, steps, rest))
}

#[inline(always)]
fn short(place: usize, growth: u64, steps: [i64; 3]) -> Option<Short> {
    let [number, time, watermark] = steps.map(|step| step.wrapping_add(0x8000).cast_unsigned());
    let fits = place < WATERMARK.into() && (growth | number | time | watermark) >> 16 == 0;
    let mut short = [place as u8; 9];
    short[1..]
        .copy_from_slice(&(growth | number << 16 | time << 32 | watermark << 48).to_le_bytes());
    fits.then_some(short)
}

#[inline(always)]
fn differences([_place, packed @ ..]: Short) -> (u64, [i64; 3]) {
    let packed = u64::from_le_bytes(packed);
    let step = |shift: u32| i64::from((packed >> shift) as u16) - 0x8000;
    (packed & 0xffff, [step(16), step(32), step(48)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_read_back_whatever_their_steps() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut number = || [0, 0, 1, 2, 0x7fff, 0x8000, 0x10000, u64::MAX][rng.usize(..8)];
        let mut ranks: Vec<Vec<u64>> =
            (0..5000).map(|n| (0..1 + n % 3).map(|_| number()).chain([n % 5]).collect()).collect();
        ranks.sort();
        ranks.dedup();
        let entries = ranks.into_iter().map(|rank| {
            let [number, time, watermark, origin] = [(); 4].map(|()| number().cast_signed());
            let lineage = Lineage { origin: usize::from(origin == 1), ..Lineage::default() };
            (rank, Header { number, time, watermark, lineage }, origin == 2)
        });
        let (entries, mut bytes) = (Vec::from_iter(entries), Vec::new());
        let (mut written, mut read) = (Entry::default(), Entry::default());
        let mut sender = Rank::default();
        for (rank, header, flag) in &entries {
            sender.enter(&rank[..rank.len() - 1]);
            (0..rank[rank.len() - 1]).for_each(|_| sender.count());
            written.write(&sender, *header, *flag, &mut bytes);
        }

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
