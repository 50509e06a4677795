//! The source `parquet`. Each file is a split. A reader decodes some rows of the wanted columns,
//! and the worker that has that batch makes records of them.

mod batch;
mod columns;
mod deserializer;
mod dictionary;
mod direct;
mod error;
mod files;
mod flat;
mod leaf;
mod pages;
mod probe;
mod reader;
mod schema;
mod slots;

use std::io;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use dataflow_core::record::RecordType;
use dataflow_core::{
    Context, Enumerator, Error, ErrorKind, OpenRemote, Result, Source, Splits, Status,
};

use files::Files;
use reader::{FileReader, Position};
use slots::Slots;

/// The rows of the files that a pattern names, as records of the [`RecordType`] `T`.
pub struct ParquetSource<T> {
    files: io::Result<Arc<Files>>,
    slots: Slots,
    /// A call that waits for a bucket gives up once this is gone.
    is_open: Option<Arc<()>>,
    record: PhantomData<fn() -> T>,
}

impl<T> ParquetSource<T> {
    /// It opens nothing yet.
    pub fn new(pattern: &Path, open_remote: OpenRemote) -> Self {
        let is_open = Arc::new(());
        let watcher = Arc::downgrade(&is_open);
        let give_up = Arc::new(move |_| watcher.strong_count() == 0);
        let files = Files::new(pattern, |url| open_remote(url, give_up)).map(Arc::new);
        Self { files, slots: Slots::default(), is_open: Some(is_open), record: PhantomData }
    }

    fn files(&self) -> Result<Arc<Files>> {
        Ok(Arc::clone(self.files.as_ref().map_err(|cause| Error::new(ErrorKind::Config, cause))?))
    }
}

impl<T: RecordType + 'static> Source for ParquetSource<T> {
    type Reader = FileReader<T>;

    const ACKNOWLEDGES: bool = false;
    const SPAWNS: bool = false;

    fn open(&mut self, name: &str, at: Option<Position>, _: &Context<'_>) -> Result<FileReader<T>> {
        Ok(FileReader::new(self.files()?, name, at, self.slots.clone()))
    }

    fn blocks(&self) -> bool {
        self.files.as_ref().is_ok_and(|files| files.is_remote())
    }

    fn name(&self) -> Option<String> {
        Some(self.files.as_ref().ok()?.pattern.clone())
    }

    fn enumerator(&mut self) -> Option<Box<dyn Enumerator<Position>>> {
        let files = self.files().ok()?;
        Some(Box::new(move |splits: &mut Splits<Position>, _: &Context<'_>| {
            files.find()?.into_iter().for_each(|name| splits.add(name));
            Ok(Status::Ended)
        }))
    }

    fn validate(&self) -> Result<()> {
        self.files().map(drop)
    }

    fn close(&mut self, _: &Context<'_>) {
        self.is_open = None;
    }
}
