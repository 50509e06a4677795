//! What has changed in one table between two snapshots.

use std::io;
use std::sync::atomic::Ordering::Relaxed;

use super::rows::{Blocks, put_row, sorted};
use super::runs::RunFile;
use super::{Address, Backend, Filter, Merge};

/// The floor that removes every entry.
pub(crate) const EVERYTHING: i64 = i64::MAX;

/// Fails unless a row's key and value read back as they were written.
pub(super) type Verify = fn(&[u8], &[u8]) -> crate::cbor::Result;

pub(crate) struct Changes {
    /// The newest rows.
    rows: Vec<u8>,
    /// The others, oldest first. Each has the highest floor that was raised just after it.
    runs: Vec<(Run, i64)>,
    /// Older entries whose time is below this have left the table, and have no rows to say so.
    pub floor: i64,
    /// How many entries the table has.
    pub entries: u64,
    pub verify: Verify,
}

enum Run {
    Unsorted(Vec<u8>),
    File(RunFile),
}

/// Whether an entry of this time has left a table with this floor.
#[inline]
pub(crate) fn is_below(time: i64, floor: i64) -> bool {
    time < floor || floor == EVERYTHING
}

impl Changes {
    pub(super) fn new(verify: Verify) -> Self {
        Self { rows: Vec::new(), runs: Vec::new(), floor: i64::MIN, entries: 0, verify }
    }

    #[inline]
    pub(super) fn push(&mut self, key: &[u8], value: &[u8], backend: &Backend) -> io::Result<()> {
        put_row(&mut self.rows, key, value);
        if self.rows.len() > backend.run_bytes() { self.end_run(backend) } else { Ok(()) }
    }

    fn end_run(&mut self, backend: &Backend) -> io::Result<()> {
        let rows = std::mem::take(&mut self.rows);
        let run = if backend.has_budget() {
            backend.spooled.fetch_add(rows.len() as u64, Relaxed);
            Run::File(RunFile::write(backend, sorted(rows))?)
        } else {
            Run::Unsorted(rows)
        };
        self.runs.push((run, i64::MIN));
        Ok(())
    }

    /// Removes the entries so far whose time is below `floor`.
    pub(super) fn raise_floor(&mut self, floor: i64, backend: &Backend) -> io::Result<()> {
        if floor == EVERYTHING {
            (self.rows, self.runs) = Default::default();
        } else if !self.rows.is_empty() {
            self.end_run(backend)?;
        }
        self.runs.last_mut().into_iter().for_each(|(_, own)| *own = floor.max(*own));
        self.floor = floor.max(self.floor);
        Ok(())
    }

    /// The last change of each key, in order.
    pub fn into_sorted(mut self) -> io::Result<Merge> {
        self.runs.push((Run::Unsorted(self.rows), i64::MIN));
        let mut floor = i64::MIN;
        for (_, own) in self.runs.iter_mut().rev() {
            floor = floor.max(*own);
            *own = floor;
        }
        let mut merge = Merge::default();
        for (run, floor) in self.runs {
            let blocks: Blocks = match run {
                Run::Unsorted(rows) => sorted(rows),
                Run::File(file) => Box::new(file),
            };
            let filter: Filter = Box::new(move |row: &Address<'_>| !is_below(row.time, floor));
            merge.add(blocks, (floor > i64::MIN).then_some(filter))?;
        }
        Ok(merge)
    }
}
