//! Sorts more rows than memory holds: sorted runs in files, which are merged as they are read.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;

use super::backend::Meter;
use super::rows::{Blocks, put_row, sorted};
use super::{Backend, Merge};

/// A sorted run on disk. It is opened anew for each block, since there may be thousands.
pub(super) struct RunFile {
    path: PathBuf,
    offset: u64,
    /// Those of the blocks that have not been read.
    lengths: std::vec::IntoIter<usize>,
}

impl RunFile {
    pub fn write(backend: &Backend, rows: Vec<u8>) -> io::Result<Self> {
        let mut run =
            Self { path: backend.disk()?.new_path()?, offset: 0, lengths: Default::default() };
        let mut file = BufWriter::new(File::create_new(&run.path)?);
        let write = |block: io::Result<Vec<u8>>| {
            block.and_then(|it| file.write_all(&it).map(|()| it.len()))
        };
        run.lengths = sorted(rows).map(write).collect::<io::Result<Vec<_>>>()?.into_iter();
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
}

impl SortedRuns {
    pub fn new(meter: &Arc<Meter>) -> Self {
        Self { meter: Arc::clone(meter), unsorted: Vec::new(), merge: Merge::default() }
    }

    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        put_row(&mut self.unsorted, key, value);
        if self.unsorted.len() > self.meter.backend.run_bytes() {
            self.sort_to_disk();
        }
    }

    pub fn sort_to_disk(&mut self) {
        if !self.unsorted.is_empty() {
            let run = RunFile::write(&self.meter.backend, std::mem::take(&mut self.unsorted));
            self.add(Box::new(self.meter.stored(run)));
        }
    }

    /// For rows that are about to be read.
    pub fn sort_in_memory(&mut self) {
        if !self.unsorted.is_empty() {
            let run = sorted(std::mem::take(&mut self.unsorted));
            self.add(run);
        }
    }

    fn add(&mut self, run: Blocks) {
        self.meter.stored(self.merge.add(run, None));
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
