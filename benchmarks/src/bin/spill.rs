//! `spill uniform|skewed KEYS RECORDS MEMORY`: a running count for more keys than `MEMORY` bytes
//! hold, with a checkpoint every 10 s in the current directory.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Result, bail};
use dataflow::dataflow;

/// Every other record brings the next key. The rest have any key alike, or if they are skewed,
/// one of the first 1, 2, 4 or more keys, with each of those ranges as likely.
fn key_of(n: u64, keys: u64, is_skewed: bool) -> u64 {
    let hash = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let hash = (hash ^ hash >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 1;
    let shift = if is_skewed { (hash >> 40) % 25 } else { 0 };
    let rank = if n.is_multiple_of(2) { n / 2 % keys } else { (hash % keys) >> shift };
    rank.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [skew, keys, records, memory] = &args[..] else {
        bail!("usage: uniform|skewed KEYS RECORDS MEMORY")
    };
    let (keys, records, memory): (u64, u64, u64) =
        (keys.parse()?, records.parse()?, memory.parse()?);
    let (is_skewed, sum, started) = (skew == "skewed", AtomicU64::new(0), Instant::now());
    dataflow! {
        #![checkpoint("checkpoints", every = 10s, memory = memory)]
        iter(0..records)
            -> key_by(|n| key_of(*n, keys, is_skewed))
            -> count
            -> for_each(|(_, count)| sum.store(sum.load(Relaxed) + count, Relaxed))
    }
    .run()?;
    peers::report(&format!("{records}:{}", sum.into_inner()), started.elapsed());
    Ok(())
}
