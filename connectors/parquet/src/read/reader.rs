//! Reads one file, a row group after another.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use dataflow_core::record::{Record, RecordType};
use dataflow_core::{Context, Ranges, Reader, Result, Status, Volume};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::serialized_reader::SerializedPageReader;
use serde::{Deserialize, Serialize};

use super::batch::Rows;
use super::columns::Decoder;
use super::files::Files;
use super::pages::Pages;
use super::probe::fields_of;
use super::schema::Layout;

/// How many files a source has open at once. Each holds a few pages of every column.
const OPEN_FILES: usize = 16;
/// The most rows that are decoded at once.
const MOST_ROWS: usize = 16_384;

/// Counts a source's open files.
#[derive(Clone, Default)]
pub(super) struct Slots(Arc<AtomicUsize>);

struct Slot(Slots);

impl Slots {
    fn take(&self) -> Option<Slot> {
        let taken =
            self.0.try_update(SeqCst, SeqCst, |open| (open < OPEN_FILES).then_some(open + 1));
        taken.ok().map(|_| Slot(self.clone()))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    rows: u64,
    /// The file's bytes and rows, by which another under its name is noticed.
    extent: (u64, u64),
}

pub struct FileReader<T> {
    files: Arc<Files>,
    name: String,
    position: Position,
    slots: Slots,
    open: Option<OpenFile>,
    record: PhantomData<fn() -> T>,
}

struct OpenFile {
    file: Arc<dyn Ranges>,
    metadata: ParquetMetaData,
    layout: Arc<Layout>,
    /// The readers of the current row group, and how many rows they have left.
    readers: Vec<Decoder>,
    left: u64,
    _slot: Slot,
}

impl<T: RecordType + 'static> FileReader<T> {
    pub(super) fn new(files: Arc<Files>, name: &str, at: Option<Position>, slots: Slots) -> Self {
        let (name, position) = (name.to_owned(), at.unwrap_or_default());
        Self { files, name, position, slots, open: None, record: PhantomData }
    }

    fn open(&mut self, slot: Slot) -> Result<OpenFile> {
        let file = self.files.open(&self.name)?;
        let metadata = ParquetMetaDataReader::new()
            .parse_and_finish(&Pages::new(Arc::clone(&file), file.size()))
            .map_err(|error| format!("it is no whole Parquet file ({error})"))?;
        let rows = metadata.row_groups().iter().map(|group| group.num_rows().max(0) as u64).sum();
        if self.position.rows > 0 && self.position.extent != (file.size(), rows) {
            return Err("it has changed since the checkpoint, which has read part of it".into());
        }
        self.position.extent = (file.size(), rows);
        let schema = metadata.file_metadata().schema_descr();
        let layout = Arc::new(Layout::new(schema, fields_of::<Record<T>>())?);
        Ok(OpenFile { file, metadata, layout, readers: Vec::new(), left: 0, _slot: slot })
    }
}

impl OpenFile {
    /// Opens the row group that has the row with this index, and goes to that row.
    fn seek(&mut self, mut row: u64) -> Result<()> {
        let mut groups = self.metadata.row_groups().iter();
        let (group, rows) = loop {
            let group = groups.next().ok_or("it has no more rows")?;
            match group.num_rows().max(0) as u64 {
                rows if row < rows => break (group, rows),
                rows => row -= rows,
            }
        };
        let open = |&index: &usize| {
            let column = group.column(index);
            let (start, length) = column.byte_range();
            let pages = Arc::new(Pages::new(Arc::clone(&self.file), start + length));
            let mut reader = Decoder::new(column, || {
                Ok(Box::new(SerializedPageReader::new(pages.clone(), column, rows as usize, None)?))
            })?;
            for skipped in (0..row as usize).step_by(MOST_ROWS) {
                reader.read(MOST_ROWS.min(row as usize - skipped))?;
            }
            Ok(reader)
        };
        self.readers = self.layout.columns.iter().map(open).collect::<Result<_>>()?;
        self.left = rows - row;
        Ok(())
    }
}

impl<T: RecordType + 'static> Reader for FileReader<T> {
    type Batch = Rows<T>;
    type Position = Position;

    fn read(&mut self, batch: &mut Rows<T>, cx: &Context<'_>) -> Result<Status> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None if let Some(slot) = self.slots.take() => self.open(slot)?,
            None => return Ok(Status::Pending),
        };
        let Position { rows: before, extent: (_, all) } = self.position;
        if before < all {
            if open.left == 0 {
                open.seek(before)?;
            }
            let rows = open.left.min(cx.limit().min(MOST_ROWS) as u64);
            let columns = open.readers.iter_mut().map(|reader| reader.read(rows as usize));
            batch.fill(
                Arc::clone(&open.layout),
                columns.collect::<Result<_>>()?,
                before..before + rows,
            );
            open.left -= rows;
            self.position.rows += rows;
        }
        self.open = Some(open).filter(|_| self.position.rows < all);
        Ok(if self.open.is_some() { Status::More } else { Status::Ended })
    }

    fn position(&self) -> Position {
        self.position
    }

    fn volume(&self) -> Volume {
        let (Position { rows, extent: (size, all) }, mut volume) =
            (self.position, Volume::default());
        if all > 0 {
            let share = u128::from(size) * u128::from(rows) / u128::from(all);
            (volume.bytes, volume.size) = (Some(share as u64), Some(size));
        }
        volume
    }
}
