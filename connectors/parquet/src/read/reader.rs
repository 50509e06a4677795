//! Reads one file, a row group after another.

use std::marker::PhantomData;
use std::sync::Arc;

use dataflow_core::record::{Record, RecordType};
use dataflow_core::{Context, Ranges, Reader, Result, Status, Volume};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use serde::{Deserialize, Serialize};

use super::batch::Rows;
use super::columns::{Column, Decoder};
use super::files::Files;
use super::pages::Pages;
use super::probe::fields_of;
use super::schema::Layout;
use super::slots::{Slot, Slots};

/// Rows of about so many bytes are decoded at once on the way to a checkpoint's position.
const SKIPPED_AT_ONCE: u64 = 256 << 10;
/// A batch may always have so many bytes for each column, since each read of one has a fixed cost.
const BYTES_PER_COLUMN: usize = 4 << 10;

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
    /// Those of the current row group, and how many rows they have left.
    decoders: Vec<Option<Decoder>>,
    left: u64,
    /// About how much memory one of those rows takes.
    row_bytes: u64,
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
        let rows = metadata.row_groups().iter().map(rows_of).sum();
        if self.position.rows > 0 && self.position.extent != (file.size(), rows) {
            return Err("it has changed since the checkpoint, which has read part of it".into());
        }
        self.position.extent = (file.size(), rows);
        let schema = metadata.file_metadata().schema_descr();
        let layout = Arc::new(Layout::new(schema, fields_of::<Record<T>>())?);
        Ok(OpenFile {
            file,
            metadata,
            layout,
            decoders: Vec::new(),
            left: 0,
            row_bytes: 1,
            _slot: slot,
        })
    }
}

fn rows_of(group: &RowGroupMetaData) -> u64 {
    group.num_rows().max(0) as u64
}

impl OpenFile {
    /// The index of the row group that has the row with this index, and the row's index there.
    fn group_of(&self, mut row: u64) -> Result<(usize, u64)> {
        for (index, group) in self.metadata.row_groups().iter().enumerate() {
            match rows_of(group) {
                rows if row < rows => return Ok((index, row)),
                rows => row -= rows,
            }
        }
        Err("it has no more rows".into())
    }

    /// A reader of the `nth` wanted column, at a row of a row group.
    fn decoder(&self, nth: usize, (group, row): (usize, u64)) -> Result<Decoder> {
        let group = self.metadata.row_group(group);
        let (column, rows) = (group.column(self.layout.columns[nth]), rows_of(group) as usize);
        let (start, length) = column.byte_range();
        let pages = Arc::new(Pages::new(Arc::clone(&self.file), start + length));
        let mut decoder = Decoder::new(column, || {
            Ok(Box::new(SerializedPageReader::new(pages.clone(), column, rows, None)?))
        })?;
        let at_once = SKIPPED_AT_ONCE.div_ceil(self.row_bytes) as usize;
        for skipped in (0..row as usize).step_by(at_once) {
            decoder.read(at_once.min(row as usize - skipped), &mut Column::default())?;
        }
        Ok(decoder)
    }

    fn row_bytes(&self, group: &RowGroupMetaData) -> u64 {
        let bytes = self.layout.columns.iter().map(|&index| {
            let column = group.column(index);
            // Values that repeat take next to nothing in a page, but an index each once they are decoded.
            column.uncompressed_size().max(column.num_values().saturating_mul(4)).max(0) as u64
        });
        (bytes.fold(0, u64::saturating_add) / rows_of(group)).max(1)
    }

    /// Reads a batch of rows, from the one with the index `first` on, and returns how many.
    fn read(&mut self, first: u64, cx: &Context<'_>, columns: &mut [Column]) -> Result<u64> {
        let start = (self.left == 0).then(|| self.group_of(first)).transpose()?;
        if let Some((group, row)) = start {
            let group = self.metadata.row_group(group);
            (self.left, self.row_bytes) = (rows_of(group) - row, self.row_bytes(group));
            self.decoders.resize_with(columns.len(), || None);
        }
        let bytes = cx.byte_limit().max(columns.len().max(1) * BYTES_PER_COLUMN);
        // Even parts of the row group, so that no small batch is left at its end.
        let parts = self.left.saturating_mul(self.row_bytes) / bytes as u64;
        let rows = self.left.div_ceil(parts.max(1)).min(cx.limit() as u64);
        for (nth, column) in columns.iter_mut().enumerate() {
            if let Some(start) = start {
                // One by one, so that a column's next pages take the memory of its last ones.
                self.decoders[nth] = None;
                self.decoders[nth] = Some(self.decoder(nth, start)?);
            }
            let decoder = self.decoders[nth].as_mut().expect("its row group has been started");
            decoder.read(rows as usize, column)?;
        }
        self.left -= rows;
        Ok(rows)
    }
}

impl<T: RecordType + 'static> Reader for FileReader<T> {
    type Batch = Rows<T>;
    type Position = Position;

    fn read(&mut self, batch: &mut Rows<T>, cx: &Context<'_>) -> Result<Status> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None if let Some(slot) = self.slots.take(&self.name, cx.waker()) => self.open(slot)?,
            None => return Ok(Status::Pending),
        };
        let Position { rows: before, extent: (_, all) } = self.position;
        if before < all {
            let rows = open.read(before, cx, batch.start(&open.layout))?;
            batch.rows = before..before + rows;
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
