//! Sorts more rows than memory holds: sorted runs in files, which are merged as they are read.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::backend::Meter;
use super::rows::{Blocks, put_row, sorted};
use super::{Backend, Merge};

/// Each run has a block in memory. So once there are so many of one size, they become one run.
const FAN_IN: usize = 64;

/// A sorted run on disk. It is opened anew for each block, since there may be thousands.
pub(super) struct RunFile {
    path: PathBuf,
    offset: u64,
    /// Those of the blocks that have not been read.
    lengths: std::vec::IntoIter<usize>,
}

impl RunFile {
    pub fn write(backend: &Backend, blocks: Blocks) -> io::Result<Self> {
        let mut run =
            Self { path: backend.disk()?.new_path()?, offset: 0, lengths: Default::default() };
        let mut file = BufWriter::new(File::create_new(&run.path)?);
        let write = |block: io::Result<Vec<u8>>| {
            block.and_then(|it| file.write_all(&it).map(|()| it.len()))
        };
        run.lengths = blocks.map(write).collect::<io::Result<Vec<_>>>()?.into_iter();
        file.flush().map(|()| run)
    }

    fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let (mut file, mut block) = (File::open(&self.path)?, vec![0; length]);
        file.seek(SeekFrom::Start(self.offset))?;
        self.offset += length as u64;
        file.read_exact(&mut block).map(|()| block)
    }
}

impl Iterator for RunFile {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.lengths.next().map(|length| self.read(length))
    }
}

impl Drop for RunFile {
    fn drop(&mut self) {
        let _goes_with_its_folder = fs::remove_file(&self.path);
    }
}

/// A queue of rows that yields the lowest key first. Rows with the same key become one.
pub(super) struct SortedRuns {
    meter: Arc<Meter>,
    /// Those that `first` does not see yet.
    unsorted: Vec<u8>,
    merge: Merge,
    /// The runs that `merge` may have, oldest first: each one's number there, and how often its rows
    /// have been merged. That never rises from one to the next.
    levels: Vec<(usize, u32)>,
}

impl SortedRuns {
    pub fn new(meter: &Arc<Meter>) -> Self {
        let (unsorted, merge, levels) = Default::default();
        Self { meter: Arc::clone(meter), unsorted, merge, levels }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        put_row(&mut self.unsorted, key, value);
        if self.unsorted.len() > self.meter.backend.run_bytes() {
            self.sort_to_disk();
        }
    }

    pub fn sort_to_disk(&mut self) {
        if !self.unsorted.is_empty() {
            let run = sorted(std::mem::take(&mut self.unsorted));
            self.add_to_disk(run, 0);
        }
    }

    /// For rows that are about to be read.
    pub fn sort_in_memory(&mut self) {
        if !self.unsorted.is_empty() {
            let run = sorted(std::mem::take(&mut self.unsorted));
            self.add(run, 0);
        }
    }

    fn add_to_disk(&mut self, run: Blocks, level: u32) {
        let file = self.meter.stored(RunFile::write(&self.meter.backend, run));
        self.add(Box::new(file), level);
    }

    fn add(&mut self, run: Blocks, level: u32) {
        self.meter.stored(self.merge.add(run, None));
        self.levels.push((self.merge.added(), level));
        let unfinished = BTreeSet::from_iter(self.merge.unfinished());
        self.levels.retain(|(number, _)| unfinished.contains(number));
        if let Some(start) = self.levels.len().checked_sub(FAN_IN)
            && self.levels[start].1 == level
        {
            let merged = self.merge.split_off(self.levels[start].0);
            self.add_to_disk(merged, level + 1);
        }
    }

    pub fn first(&self) -> Option<(&[u8], &[u8])> {
        self.merge.first()
    }

    pub fn advance(&mut self) {
        self.meter.stored(self.merge.advance());
    }
}

/// The bytes of a time, which compare as it does.
#[inline]
pub(super) fn time_bytes(time: i64) -> [u8; 8] {
    (time ^ i64::MIN).to_be_bytes()
}

/// The time that `bytes` start with.
#[inline]
pub(super) fn time_of(bytes: &[u8]) -> i64 {
    i64::from_be_bytes(*bytes.first_chunk().expect("the key starts with a time")) ^ i64::MIN
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::io;
    use std::path::PathBuf;
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::{FAN_IN, SortedRuns, time_bytes, time_of};
    use crate::state::backend::{Disk, Keyspace, Meter};
    use crate::state::{Backend, Origins};

    struct Folder(PathBuf, AtomicUsize);

    impl Disk for Folder {
        fn keyspace(&self) -> io::Result<Box<dyn Keyspace>> {
            Err(io::ErrorKind::Unsupported.into())
        }

        fn new_path(&self) -> io::Result<PathBuf> {
            Ok(self.0.join(self.1.fetch_add(1, Ordering::Relaxed).to_string()))
        }

        fn name(&self) -> String {
            self.0.display().to_string()
        }
    }

    #[test]
    fn act_as_an_ordered_set_and_stay_few() {
        let folder = tempfile::tempdir().unwrap();
        let disk = Box::new(Folder(folder.path().into(), AtomicUsize::new(0)));
        let backend = Backend::new(false, Some((1 << 20, disk)), Origins::default());
        let (mut runs, mut model) = (SortedRuns::new(&Meter::new(&backend, 0)), BTreeSet::new());
        let mut rng = fastrand::Rng::with_seed(1);
        let pop = |runs: &mut SortedRuns| {
            let first = runs.first().map(|(key, _)| time_of(key));
            runs.advance();
            first
        };
        for _ in 0..2 * FAN_IN * FAN_IN {
            for time in [(); 4].map(|()| rng.i64(-20_000..20_000)) {
                runs.push(&time_bytes(time), &[]);
                model.insert(time);
            }
            if rng.bool() {
                runs.sort_to_disk()
            } else {
                runs.sort_in_memory()
            }
            if rng.bool() {
                assert_eq!(pop(&mut runs), model.pop_first());
            }
            assert!(runs.merge.unfinished().count() < 3 * FAN_IN);
        }
        assert!(std::iter::from_fn(|| pop(&mut runs)).eq(model));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
